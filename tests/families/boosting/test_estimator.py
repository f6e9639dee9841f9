import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, model_selection
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import foldwise
from foldwise import HistGradientBoostingClassifier, HistGradientBoostingRegressor, InputError
from foldwise.families.boosting import path
from foldwise.families.boosting.early_stopping import rounds_before_stop
from tests.families.boosting.tables import estimator, outputs, table, target


@parametrize_with_checks([HistGradientBoostingClassifier(), HistGradientBoostingRegressor()])
def test_scikit_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("loss", ["log_loss", "squared_error"])
def test_it_has_scikit_learns_parameters_and_defaults(loss):
    ours, theirs = (estimator(library, loss).get_params() for library in (foldwise, ensemble))
    assert theirs.items() <= ours.items()


@pytest.mark.parametrize("loss", ["log_loss", "classes", "poisson", "absolute_error"])
def test_each_stage_equals_a_shorter_fit_and_a_warm_start_goes_on(loss):
    X, score = table(500)
    y, params = target(score, loss), {"subsample": 0.8, "max_features": 0.5, "random_state": 0}
    whole = estimator(foldwise, loss, max_iter=6, warmup_iter=4, **params).fit(X, y)
    growing = estimator(foldwise, loss, warm_start=True, warmup_iter=4, **params)
    methods = [m for m in ("predict", "predict_proba", "decision_function") if hasattr(whole, m)]
    stages = {method: list(getattr(whole, f"staged_{method}")(X)) for method in methods}
    for rounds in (2, 2, 3, 6):
        assert growing.set_params(max_iter=rounds).fit(X, y).n_iter_ == rounds
        for method in methods:
            assert_array_equal(getattr(growing, method)(X), stages[method][rounds - 1])
    assert_allclose(growing.feature_importances_, whole.feature_importances_)
    with pytest.raises(InputError, match="goes on from 6 rounds"):
        growing.set_params(max_iter=5).fit(X, y)


@pytest.mark.parametrize("loss", ["log_loss", "classes", "squared_error", "poisson", "gamma"])
@pytest.mark.parametrize("scoring", ["loss", None])
def test_it_stops_where_scikit_learn_does(loss, scoring):
    (X, score), (new, new_score) = table(700, blanks=False), table(300, 1, blanks=False)
    X, new = X.round().clip(-1, 1), new.round().clip(-1, 1)  # No new value lies in a gap.
    params = {"max_leaf_nodes": 4, "learning_rate": 0.25, "n_iter_no_change": 3, "tol": 1e-3}
    watched = {"X_val": new, "y_val": target(new_score, loss), "sample_weight_val": new[:, 0] + 2}
    ours, theirs = (
        estimator(each, loss, scoring=scoring, **params) for each in (foldwise, ensemble)
    )
    theirs.set_params(early_stopping=True)  # Before 1.10, its "auto" ignores `X_val`.
    for model in (ours, theirs):
        model.fit(X, target(score, loss), **watched)
    assert 3 < ours.n_iter_ == theirs.n_iter_ < 100
    assert_allclose(ours.validation_score_, theirs.validation_score_, atol=1e-5)
    assert_allclose(ours.train_score_, theirs.train_score_, atol=1e-5)


def test_rounds_that_are_sure_to_run_skip_no_stop():
    rng = np.random.default_rng(0)
    for _ in range(200):
        scores = (rng.normal(0.3, 1, 200).cumsum() * (np.arange(200) < 150)).tolist()
        stops = (n for n in range(4, 200) if max(scores[n - 3 : n]) <= scores[n - 4] + 0.1)
        length = 1
        while rounds := rounds_before_stop(scores[:length], 3, 0.1):
            length += rounds
        assert length == next(stops)


def test_held_out_rows_stop_a_fit_of_noise_and_a_lone_class_is_kept():
    X, _ = table(10_001)
    y = np.append(np.random.default_rng(0).choice(["a", "b"], len(X) - 1), "lone")
    model = HistGradientBoostingClassifier(random_state=0).fit(X, y)
    assert model.do_early_stopping_
    assert len(model.validation_score_) == len(model.train_score_) == model.n_iter_ + 1 < 25
    assert model._ensemble.cover[0] == 9001
    assert not model.set_params(max_iter=1).fit(X[1:], y[1:]).do_early_stopping_


def test_a_scorer_gets_the_model_of_each_round_and_the_users_labels():
    X, score = table(400)
    frame, y = pd.DataFrame(X).add_prefix("x"), np.where(score > 0, "yes", "no")
    seen = []

    def scorer(model, rows, labels):
        seen.append(model.n_iter_)
        assert_array_equal(model.predict_proba(rows), model.predict_proba(rows.copy()))
        return -log_loss(labels == "yes", model.predict_proba(rows))

    params = {"max_iter": 4, "early_stopping": True, "validation_fraction": None}
    model = HistGradientBoostingClassifier(scoring=scorer, **params).fit(frame, y)
    assert seen == [0, 1, 2, 3, 4]
    assert len(model.validation_score_) == 0
    assert_allclose(model.train_score_, model.set_params(scoring="loss").fit(frame, y).train_score_)


def test_a_row_of_weight_zero_is_absent_and_class_weights_multiply():
    X, score = table()
    y, kept = target(score, "log_loss"), np.arange(len(X)) % 3 > 0
    model = HistGradientBoostingClassifier(max_iter=5)
    expected = outputs(model.fit(X[kept], y[kept], 1.0 + 2 * y[kept]), X)
    model.set_params(class_weight={0: 1, 1: 3})
    assert_array_equal(outputs(model.fit(X, y, kept * 1.0), X), expected)


def shops(rows, n_levels, seed):
    """Each shop has an effect of its own. `code` is noise with nearly a level for each row."""
    rng, effects = np.random.default_rng(seed), np.random.default_rng(99).normal(size=n_levels)
    shop = rng.integers(n_levels, size=rows)
    names = {
        "shop": [f"店{at}" for at in shop],
        "code": [f"c{at}" for at in rng.integers(rows, size=rows)],
    }
    frame = pl.DataFrame({**names, "x": rng.normal(size=rows)})
    return frame, effects[shop] + frame["x"].to_numpy() + rng.normal(0, 0.5, rows)


@pytest.mark.parametrize("n_levels", [2, 40, 255, 256, 2000])
def test_text_of_any_number_of_levels_is_learned(n_levels):
    (X, y), (new, new_y) = shops(20_000, n_levels, 0), shops(5000, n_levels, 1)
    model = HistGradientBoostingRegressor(random_state=0).fit(X, y)
    # The noise, and the error in a mean of each shop's 18,000 / n_levels rows, which vary by 1.25.
    least = 0.25 + 1.25 * n_levels / 18_000
    assert np.mean((model.predict(new) - new_y) ** 2) < 1.2 * least
    assert model.is_categorical_.tolist() == [True, True, False]
    assert model.feature_importances_[1] < 0.01
    unknown = pl.DataFrame({"shop": ["new", None], "code": ["c1", "c1"], "x": [0.0, 0.0]})
    assert_array_equal(*model.predict(unknown))
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(new), model.predict(new))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_level_for_each_row_gives_nothing_away(n_classes):
    (X, score), (new, new_score) = shops(3000, 300, 0), shops(3000, 300, 1)
    y, new_y = (np.digitize(each, [0, 1, 2][: n_classes - 1]) for each in (score, new_score))
    model = HistGradientBoostingClassifier(max_iter=40, max_leaf_nodes=6)
    losses = [
        log_loss(new_y, model.fit(X[columns], y).predict_proba(new[columns]))
        for columns in (["x"], ["x", "shop"], ["x", "shop", "code"])
    ]
    assert losses[2] < 1.02 * losses[1] < 0.85 * losses[0]
    alone = model.fit(X[["code"]], y > 0).predict_proba(X[["code"]])
    assert np.quantile(np.abs(alone[:, 1] - np.mean(y > 0)), 0.9) < 0.12
    assert roc_auc_score(new_y > 0, model.predict_proba(new[["code"]])[:, 1]) < 0.54


def test_constraints_name_a_frames_columns_and_an_ordered_category_may_be_monotone():
    X, y = table(blanks=False)
    order = ["low", "mid", "high"]
    grade = pd.Categorical.from_codes(np.digitize(X[:, 0], [-0.5, 0.5]), order, ordered=True)
    frame = pd.DataFrame({"grade": grade, "b": X[:, 1], "town": np.where(X[:, 2] > 0, "x", "y")})
    model = HistGradientBoostingRegressor(monotonic_cst={"grade": -1}, interaction_cst=[["b"]])
    rows = frame.iloc[[0, 0, 0]].assign(grade=pd.Categorical(order, order, ordered=True))
    assert np.diff(model.fit(frame, y).predict(rows)).max() <= 0
    assert (
        np.diff(model.set_params(monotonic_cst={"grade": 1}).fit(frame, y).predict(rows)).min()
        > 0.5
    )
    with pytest.raises(InputError, match='"town", whose levels have no order'):
        model.set_params(monotonic_cst={"town": 1}).fit(frame, y)


@pytest.mark.parametrize(
    ("loss", "params", "words"),
    [
        ("log_loss", {"max_bins": 256}, "max_bins is 256"),
        ("log_loss", {"subsample": 0}, "subsample is 0"),
        ("log_loss", {"monotonic_cst": [1, 0]}, r"shape \(2,\), but X has 6 columns"),
        ("log_loss", {"monotonic_cst": [2, 0, 0, 0, 0, 0]}, 'is 2 for "x0"'),
        ("log_loss", {"monotonic_cst": {"age": 1}}, "names 'age', which is no column"),
        ("classes", {"monotonic_cst": [1, 0, 0, 0, 0, 0]}, "y has 4 classes"),
        ("log_loss", {"interaction_cst": [0, 1]}, r"interaction_cst is \[0, 1\]"),
        ("log_loss", {"interaction_cst": [[0, 6]]}, "names 6, which is no column"),
        ("log_loss", {"early_stopping": True, "validation_fraction": 1}, "cannot be set aside"),
        ("quantile", {"quantile": None}, "quantile is None"),
        ("squared_error", {"loss": "poisson"}, r"y is -\d.* in row \d+, but .* 0 or more"),
        ("poisson", {"loss": "gamma"}, "y is 0 in row .* above 0"),
        ("squared_error", {"learning_rate": 1000.0}, "diverged"),
    ],
)
def test_a_bad_parameter_is_refused_by_name(loss, params, words):
    X, score = table(100)
    with pytest.raises(InputError, match=words):
        estimator(foldwise, loss).set_params(**params).fit(X, target(score, loss))


def test_rows_to_stop_by_are_checked():
    X, score = table(100)
    model, y = HistGradientBoostingClassifier(), target(score, "log_loss")
    with pytest.raises(InputError, match="go together"):
        model.fit(X, y, X_val=X)
    with pytest.raises(InputError, match="the model's classes are"):
        model.fit(X, y, X_val=X, y_val=y + 1)
    with pytest.raises(InputError, match="X_val is for early stopping"):
        model.set_params(early_stopping=False).fit(X, y, X_val=X, y_val=y)


@pytest.mark.filterwarnings("ignore:The best candidate lies on the edge")
@pytest.mark.parametrize("loss", ["log_loss", "classes", "poisson", "quantile"])
@pytest.mark.parametrize("stops", [False, True])
def test_search_equals_separate_refits(loss, stops, monkeypatch):
    X, score = table(400)
    X[:, 5] = np.abs(X[:, 5] * 10).round()  # Some of its levels are in one fold alone.
    y, weights = target(score, loss), np.arange(len(X)) % 4
    params = {"subsample": 0.8, "categorical_features": [5], "early_stopping": stops}
    model = estimator(foldwise, loss, random_state=0, **params)
    grid = {"max_iter": [5, 1, 3], "max_leaf_nodes": [3, 6], "max_bins": [8, 255]}
    binned, bin_table = [], path.bin_table
    monkeypatch.setattr(path, "bin_table", lambda *args: binned.append(1) or bin_table(*args))
    scoring = "neg_log_loss" if loss in ("log_loss", "classes") else "r2"
    ours, theirs = (
        search(model, grid, cv=2, scoring=scoring).fit(X, y, sample_weight=weights).cv_results_
        for search in (foldwise.GridSearchCV, model_selection.GridSearchCV)
    )
    assert_allclose(ours["mean_test_score"], theirs["mean_test_score"], rtol=1e-12)
    assert len(binned) == (0 if stops else 4)  # Once for each fold and number of bins.
