import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import brier_score_loss, mean_absolute_error, mean_squared_error, r2_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from foldwise import (
    FoldwiseWarning,
    InputError,
    RandomForestClassifier,
    RandomForestRegressor,
    export_text,
)
from foldwise.families.forest.growth import grower
from foldwise.families.tree.fitted import routing
from foldwise.families.tree.pruning.pruner import Limits, prune_and_shrink
from tests.families.tree.oracle import NOMINAL, awkward_table, same_tree

KINDS = [(RandomForestClassifier, 2), (RandomForestClassifier, 3), (RandomForestRegressor, 0)]


def table(n_classes, n_rows=300, weighted=False):
    return awkward_table(np.random.default_rng(n_classes), n_rows, n_classes, weighted)


def outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)[:, None]


def random_by_design(forest):
    reason = "A bootstrap of repeated rows is another sample, as in scikit-learn's forests."
    names = [f"check_sample_weight_equivalence_on_{data}_data" for data in ("dense", "sparse")]
    return dict.fromkeys(names, reason) if forest.bootstrap else {}


@parametrize_with_checks(
    [
        kind(5, bootstrap=bootstrap)
        for kind in (RandomForestClassifier, RandomForestRegressor)
        for bootstrap in (True, False)
    ],
    expected_failed_checks=random_by_design,
)
def test_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
def test_parameters_and_defaults_are_scikit_learns(kind):
    theirs = inspect.signature(getattr(ensemble, kind.__name__)).parameters
    assert {
        name: own.default for name, own in theirs.items()
    }.items() <= kind().get_params().items()


def test_test_loss_is_scikit_learns():
    X, y = make_classification(3000, 12, n_informative=6, flip_y=0.05, random_state=0)
    ours, theirs = (
        brier_score_loss(y[800:], forest.fit(X[:800], y[:800]).predict_proba(X[800:])[:, 1])
        for forest in (
            kind(60, random_state=0)
            for kind in (RandomForestClassifier, ensemble.RandomForestClassifier)
        )
    )
    assert ours == pytest.approx(theirs, rel=0.06)
    X, y = make_friedman1(3000, noise=1, random_state=0)
    ours, theirs = (
        mean_squared_error(y[500:], kind(60, random_state=0).fit(X[:500], y[:500]).predict(X[500:]))
        for kind in (RandomForestRegressor, ensemble.RandomForestRegressor)
    )
    assert ours == pytest.approx(theirs, rel=0.06)


@pytest.mark.parametrize(("kind", "n_classes"), KINDS)
def test_threads_and_groves_change_nothing(kind, n_classes, monkeypatch):
    X, y, weights = table(n_classes, 1000, weighted=True)
    forest = kind(40, random_state=0, categorical_features=NOMINAL, n_jobs=1)
    expected = outputs(forest.fit(X, y, weights), X), forest.feature_importances_
    monkeypatch.setattr(grower, "_ROWS_PER_GROVE", 3000)
    forest.set_params(n_jobs=3).fit(X, y, weights)
    assert np.array_equal(outputs(forest, X), expected[0])
    assert np.array_equal(forest.feature_importances_, expected[1])


@pytest.mark.parametrize(("kind", "n_classes"), KINDS)
def test_the_forest_is_the_mean_of_its_trees(kind, n_classes):
    X, y, _ = table(n_classes)
    X[:, 4] = X[:, 4] * 3 + 2  # Codes that are not the levels' positions.
    forest = kind(7, random_state=0, categorical_features=NOMINAL).fit(X[:200], y[:200])
    X[200::7, 4], X[201::7, 0] = 4, np.nan  # A new level, and blanks where there were none.
    trees, members = forest._trees_in_input_codes(), forest.estimators_
    assert len(forest) == len(trees) == len(list(forest)) == 7
    for tree in trees:
        tree.validate(X.shape[1])
        assert not routing.shares_rows(tree)
    assert np.array_equal(outputs(forest, X), sum(routing.predict(tree, X) for tree in trees) / 7)
    assert np.array_equal(outputs(forest, X), sum(outputs(tree, X) for tree in members) / 7)
    assert np.array_equal(outputs(forest, np.asfortranarray(X)), outputs(forest, X))
    assert np.array_equal(forest.apply(X).T, [tree.apply(X) for tree in members])
    importances = np.mean([tree.feature_importances_ for tree in members], axis=0)
    assert forest.feature_importances_ == pytest.approx(importances)


def test_a_blank_goes_with_the_greater_weight_where_training_had_none():
    X = np.arange(10.0)[:, None]
    for y, expected in ((X[:, 0] > 2, True), (X[:, 0] > 6, False)):
        forest = RandomForestClassifier(1, bootstrap=False).fit(X, y)
        assert forest.predict([[np.nan]]) == [expected]


def test_a_frame_with_text_and_blanks():
    frame = pd.DataFrame({"team": ["it", "hr", None, "sales"] * 10, "hours": np.arange(40.0)})
    y = ["a", "b", "b", "a"] * 10
    forest = RandomForestClassifier(10, max_features=None, random_state=0).fit(frame, y)
    assert forest.predict(frame).tolist() == y
    assert forest.feature_importances_.tolist() == [1, 0]
    assert "team" in export_text(forest[0])
    assert forest.predict_log_proba(frame[:1]).tolist() == [[0, -np.inf]]


@pytest.mark.parametrize(("kind", "n_classes"), KINDS)
def test_out_of_bag_estimates_come_from_the_trees_that_did_not_draw_the_row(kind, n_classes):
    X, y, _ = table(n_classes)
    forest = kind(30, oob_score=True, random_state=0).fit(X, y)
    unseen = np.array([~np.isin(np.arange(len(X)), rows) for rows in forest.estimators_samples_])
    each = np.array([outputs(tree, X) for tree in forest.estimators_])
    expected = (each * unseen[:, :, None]).sum(axis=0) / unseen.sum(axis=0)[:, None]
    if n_classes:
        assert forest.oob_decision_function_ == pytest.approx(expected)
        predicted = expected.argmax(axis=1)
        assert forest.oob_score_ == np.mean(predicted == y)
    else:
        predicted = expected[:, 0]
        assert forest.oob_prediction_ == pytest.approx(predicted)
        assert forest.oob_score_ == pytest.approx(r2_score(y, predicted))
    forest.set_params(oob_score=mean_absolute_error).fit(X, y)
    assert forest.oob_score_ == pytest.approx(mean_absolute_error(y, predicted))
    assert not hasattr(forest.set_params(oob_score=False).fit(X, y), "oob_score_")


def test_rows_that_every_tree_drew_are_reported():
    X, y, _ = table(2)
    with pytest.warns(FoldwiseWarning, match="Raise n_estimators"):
        forest = RandomForestClassifier(1, oob_score=True, random_state=0).fit(X, y)
    assert not forest.oob_decision_function_[forest.estimators_samples_[0]].any()


def test_rows_are_drawn_in_proportion_to_their_weights():
    X, weights = np.arange(6.0)[:, None], np.array([0, 1, 0, 6, 3, 0])
    forest = RandomForestRegressor(2, max_samples=2000.0, random_state=0).fit(X, X[:, 0], weights)
    first, second = (np.bincount(rows, minlength=6) for rows in forest.estimators_samples_)
    assert first.sum() == 20_000
    assert first == pytest.approx(2000 * weights, rel=0.07)
    assert first.tolist() != second.tolist()


@pytest.mark.parametrize(
    ("max_samples", "n_draws"), [(None, 300), (40, 40), (0.5, 150), (1.5, 450)]
)
def test_max_samples(max_samples, n_draws):
    forest = RandomForestClassifier(2, max_samples=max_samples).fit(*table(2))
    assert [len(rows) for rows in forest.estimators_samples_] == [n_draws] * 2


def test_a_fraction_of_a_small_total_weight_is_reported():
    X, y, _ = table(2)
    with pytest.warns(FoldwiseWarning, match="only 1 of the rows"):
        RandomForestClassifier(2, max_samples=0.5).fit(X, y, np.full(len(X), 1 / len(X)))


def test_class_weights_act_on_the_draw_or_after_it():
    X, y = np.arange(4000.0)[:, None], np.arange(4000) % 10 == 0

    def drawn_and_weighed(class_weight, **params):
        forest = RandomForestClassifier(
            2, class_weight=class_weight, max_depth=1, random_state=0, **params
        ).fit(X, y)
        root = forest._trees()[1]
        assert root.weight[0] == pytest.approx(4000)
        return y[forest.estimators_samples_[1]].mean(), root.estimate[0, 1]

    assert drawn_and_weighed("balanced") == pytest.approx((0.5, 0.5), abs=0.03)
    assert drawn_and_weighed({False: 1, True: 3}) == pytest.approx((0.25, 0.25), abs=0.03)
    drawn, weighed = drawn_and_weighed("balanced_subsample")
    assert (drawn, weighed) == (pytest.approx(0.1, abs=0.02), pytest.approx(0.5))
    assert drawn_and_weighed("balanced_subsample", bootstrap=False) == pytest.approx((0.1, 0.5))


@pytest.mark.parametrize(
    "limits",
    [
        {"max_depth": 3},
        {"min_samples_split": 30},
        {"max_leaf_nodes": 6},
        {"ccp_alpha": 0.01},
        {"min_impurity_decrease": 0.005},
    ],
)
@pytest.mark.parametrize(("kind", "n_classes"), KINDS)
def test_limits_prune_the_unlimited_trees(kind, n_classes, limits):
    X, y, _ = table(n_classes)
    forest = kind(3, random_state=0, categorical_features=NOMINAL)
    grown = forest.fit(X, y)._trees()
    limited = forest.set_params(**limits).fit(X, y)._trees()
    for tree, whole in zip(limited, grown, strict=True):
        # The pruner runs only when one of its own limits is set.
        expected = prune_and_shrink(whole, Limits(**{"max_leaf_nodes": 10**6, **limits}), 0)
        assert 1 < tree.n_leaves == expected.n_leaves < whole.n_leaves
        assert tree.estimate == pytest.approx(expected.estimate)
        assert np.array_equal(tree.threshold, expected.threshold)
    assert np.array_equal(outputs(forest, X), sum(outputs(tree, X) for tree in forest) / 3)


def test_a_warm_start_gives_the_forest_of_one_fit():
    X, y, _ = table(3)
    params = {"random_state": 0, "oob_score": True, "categorical_features": NOMINAL}
    whole = RandomForestClassifier(40, **params).fit(X, y)
    forest = RandomForestClassifier(25, warm_start=True, **params).fit(X, y)
    assert len(forest.estimators_) == 25
    forest.set_params(n_estimators=40).fit(X, y)
    assert len(forest.estimators_) == 40
    assert all(map(same_tree, forest._trees(), whole._trees()))
    assert np.array_equal(forest.oob_decision_function_, whole.oob_decision_function_)
    with pytest.warns(FoldwiseWarning, match="adds no trees"):
        forest.fit(X, y)
    with pytest.raises(InputError, match="n_estimators is 5, but warm_start keeps the 40"):
        forest.set_params(n_estimators=5).fit(X, y)
    with pytest.raises(InputError, match="Give the same classes"):
        forest.set_params(n_estimators=50).fit(X, y + 1)
    assert np.array_equal(forest.predict_proba(X), whole.predict_proba(X))


def test_a_pickle_leaves_out_the_trees_that_were_built_on_demand():
    X, y, _ = table(2)
    forest = RandomForestClassifier(3).fit(X, y)
    before = len(pickle.dumps(forest))
    assert len(forest.estimators_) == 3
    assert len(pickle.dumps(forest)) == before
    assert same_tree(pickle.loads(pickle.dumps(forest))[2]._tree, forest[2]._tree)


def test_verbose_counts_the_trees(capsys):
    RandomForestClassifier(4, verbose=1).fit(*table(2))
    assert capsys.readouterr().err.endswith("Grown 4 of 4 trees\n")


def test_an_interrupt_within_a_tree_leaves_the_forest_unfitted(monkeypatch):
    calls, grow_nodes = [], grower.grow_nodes

    def interrupted(*arguments):
        calls.append(grow_nodes(*arguments))
        if len(calls) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(grower, "_CELLS_PER_CALL", 100)
    monkeypatch.setattr(grower, "grow_nodes", interrupted)
    forest = RandomForestRegressor(1)
    with pytest.raises(KeyboardInterrupt):
        forest.fit(*table(0))
    assert not hasattr(forest, "estimators_")


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_estimators": 0}, "n_estimators is 0"),
        ({"bootstrap": "yes"}, "bootstrap is 'yes'"),
        ({"oob_score": "auc"}, "oob_score is 'auc'"),
        ({"oob_score": True, "bootstrap": False}, "Set bootstrap=True, or oob_score=False"),
        ({"max_samples": 5, "bootstrap": False}, "Set bootstrap=True, or max_samples=None"),
        ({"max_samples": 0}, "max_samples is 0"),
        ({"max_samples": 1e12}, "draws for each tree"),
        ({"max_features": "all"}, "max_features is 'all'"),
        ({"class_weight": "even"}, "balanced_subsample"),
        ({"class_weight": {0: 0, 1: 0}}, "largest weight of a row is 0"),
        ({"criterion": "poisson"}, "criterion is 'poisson'"),
        ({"monotonic_cst": [1] * 5}, "monotonic_cst is for CART"),
        ({"verbose": -1}, "verbose is -1"),
        ({"n_jobs": 0}, "n_jobs is 0"),
    ],
)
def test_a_bad_parameter_is_named(params, message):
    with pytest.raises(InputError, match=message):
        RandomForestClassifier(**params).fit(*table(2))
