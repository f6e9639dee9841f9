import pickle
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.utils.estimator_checks import parametrize_with_checks

import foldwise
from foldwise import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    InputError,
    export_graphviz,
    export_text,
)
from foldwise.families.tree.fitted import routing

LARGEST = sys.float_info.max


@parametrize_with_checks([DecisionTreeClassifier(), DecisionTreeRegressor()])
def test_scikit_learns_contract(estimator, check):
    check(estimator)


def test_the_tutorials_figures(shared_data):
    table = pd.read_csv(shared_data / "tables" / "attrition.csv")
    table["工资"] = table["工资"].map({"低": 0, "中": 1, "高": 2})
    y = table.pop("离职")
    X, X_test, y, y_test = train_test_split(table, y, test_size=0.2, random_state=1)
    model = DecisionTreeClassifier(max_depth=3).fit(X, y)
    scores = model.predict_proba(X_test)[:, 1]
    assert roc_auc_score(y_test, scores) == pytest.approx(0.9684401481001393, abs=1e-15)
    assert [0.03213, 0.92857, 0.71294] in np.transpose(roc_curve(y_test, scores)).round(5).tolist()
    folds = cross_val_score(model, X, y, scoring="roc_auc", cv=5)
    assert folds.round(8).tolist() == [0.95820899, 0.9693086, 0.961101, 0.96984419, 0.9672071]
    search = foldwise.GridSearchCV(model, {"max_depth": range(1, 10)}, scoring="roc_auc", cv=5)
    assert search.fit(X, y).best_params_ == {"max_depth": 7}


@pytest.mark.parametrize(
    "values",
    [
        [1e-9, 2e-9, 3e-9, 4e-9],
        [20250311, 20250312],
        [1.7e9, 1.7e9 + 10],
        [1.6e308, 1.7e308],
        [np.nextafter(LARGEST, 0), LARGEST],
        [-LARGEST, LARGEST],
        [1.0, np.nextafter(1, 2)],
        [np.nextafter(1, 0), 1.0],
        [0.0, 5e-324],
    ],
)
def test_close_or_extreme_values_are_separated_by_the_printed_threshold(values):
    X, y = np.array(values, float)[:, None], np.repeat([0, 1], len(values) // 2)
    model = DecisionTreeClassifier().fit(X, y)
    assert (model.get_n_leaves(), model.score(X, y)) == (2, 1)
    printed = float(export_text(model).split()[3])
    assert printed == model._tree.threshold[0]
    assert X[y == 0].max() <= printed < X[y == 1].min()


def test_the_threshold_is_the_midpoint_as_a_person_writes_it():
    model = DecisionTreeClassifier().fit([[0.1], [0.2]], [0, 1])
    assert export_text(model).startswith("IF x0 <= 0.15 THEN 0")
    assert model.predict([[0.15], [np.nextafter(0.15, 1)]]).tolist() == [0, 1]


@pytest.mark.parametrize("seed", range(4))
def test_the_first_of_identical_columns_wins(seed):
    x = np.random.default_rng(seed).random(30)
    model = DecisionTreeClassifier(random_state=seed).fit(np.column_stack([x, x]), x > 0.5)
    assert model.feature_importances_.tolist() == [1, 0]


@pytest.mark.parametrize("values", [[1, 2, 3], ["a", "b", "c"]])
def test_a_column_that_is_blank_for_one_class_splits_on_is_missing(values):
    X, y = pl.DataFrame({"x": [None, None, *values]}), [0, 0, 1, 1, 1]
    assert export_text(DecisionTreeClassifier().fit(X, y)).splitlines() == [
        "IF x is not missing THEN 1 (3 rows; 1: 100.0%)",
        "IF x is missing THEN 0 (2 rows; 0: 100.0%)",
    ]


def test_a_tree_of_depth_1499_fits_predicts_saves_and_prints():
    X, y = np.arange(1500.0)[:, None], np.arange(1500) % 2
    model = pickle.loads(pickle.dumps(DecisionTreeClassifier(shrinkage=1e-9).fit(X, y)))
    model._tree.validate(1)
    assert (model.get_depth(), model.score(X, y)) == (1499, 1)
    assert export_text(model).count("\n") == 1500
    assert export_graphviz(model).count("->") == 2998
    assert model.cost_complexity_pruning_path(X, y).impurities[-1] == pytest.approx(0.5)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_text_splits_into_sets_and_unseen_levels_go_with_blanks(frame):
    X = frame({"city": ["a", "b", "c", "a", "c", None]})
    model = DecisionTreeClassifier().fit(X, ["stay", "go", "stay", "stay", "stay", "go"])
    assert export_text(model).startswith("IF city in {a, c} THEN stay")
    assert model.predict(frame({"city": ["c", "new", None]})).tolist() == ["stay", "go", "go"]


def test_blanks_go_with_the_greater_weight_where_training_had_none():
    model = DecisionTreeClassifier()
    assert model.fit([[0], [1], [2]], [0, 1, 1]).predict([[np.nan]]) == 1
    assert model.fit([[0], [1], [2]], [0, 1, 1], [5, 1, 1]).predict([[np.nan]]) == 0


def test_a_tree_can_be_restated_in_the_codes_of_its_input():
    X, y = np.array([[2.0], [5], [9], [9]]), [0, 1, 0, 0]
    model = DecisionTreeClassifier(categorical_features=[True]).fit(X, y)
    new = np.arange(11.0)[:, None]
    np.testing.assert_array_equal(
        routing.apply(model._tree_in_input_codes(), new), model.apply(new)
    )


@pytest.mark.parametrize("ensemble", [AdaBoostClassifier, BaggingClassifier])
def test_trees_work_in_ensembles(ensemble):
    X = np.random.default_rng(0).normal(size=(300, 2))
    y, tree = X.sum(axis=1) > 0, DecisionTreeClassifier(max_depth=2)
    combined = ensemble(tree, n_estimators=30, random_state=0).fit(X, y)
    assert combined.score(X, y) > tree.fit(X, y).score(X, y)


@pytest.mark.parametrize(
    "params",
    [
        {"criterion": "absolute_error"},
        {"splitter": "random"},
        {"monotonic_cst": [2, 0]},
        {"max_depth": 2.5},
        {"min_samples_split": 1},
        {"min_samples_leaf": 1.5},
        {"max_features": "auto"},
        {"max_leaf_nodes": 1},
        {"shrinkage": -1},
        {"ccp_alpha": np.nan},
        {"n_jobs": 0},
        {"class_weight": {0: 0, 1: 0}},
    ],
)
def test_a_bad_parameter_is_refused_by_name(params):
    with pytest.raises(InputError, match=next(iter(params))):
        DecisionTreeClassifier(**params).fit(np.eye(2), [0, 1])


def test_values_that_would_overflow_are_refused():
    with pytest.raises(InputError, match="infinity in column 1, row 0"):
        DecisionTreeClassifier().fit([[0, np.inf], [1, 1]], [0, 1])
    with pytest.raises(InputError, match="Rescale y"):
        DecisionTreeRegressor().fit(np.eye(2), [0, 1e200])
