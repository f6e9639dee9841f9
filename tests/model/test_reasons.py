from datetime import date

import numpy as np
import polars as pl
import pytest

import foldwise
from foldwise.errors import InputError
from foldwise.families.base.contributions import MOST_PROBED
from foldwise.families.base.encoding import Encoding, Scaled
from foldwise.families.base.scores import Affine
from foldwise.families.forest.form import ForestForm
from foldwise.families.linear.form import LinearForm
from foldwise.families.network.form import NetworkForm
from foldwise.families.tree.form import TreeForm
from foldwise.metrics.decisions import DecisionRule
from foldwise.model.reasons import contributions, reason_columns
from tests.export.models import (
    changed,
    features_of,
    mixed_tree,
    schema_of,
    staff,
    staff_model,
    tree_of,
    with_tree,
)

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.errors.FoldwiseWarning")


def explained(model, frame):
    deployed = model._deployed
    X = features_of(frame, deployed.schema)
    return X, contributions(deployed, X, deployed.outputs(X))


def score_toward_prediction(model, X):
    """A quantity, the trees' probability of the row's class, or else that class's log odds."""
    deployed = model._deployed
    outputs = deployed.outputs(X)
    if deployed.rule is None:
        return outputs[:, 0]
    is_own = np.eye(deployed.n_outputs, dtype=bool)[deployed.rule.decide(outputs)]
    if isinstance(deployed.form, TreeForm | ForestForm):
        return outputs[is_own]
    return np.log(outputs[is_own]) - np.log(outputs[~is_own]).reshape(len(X), -1).mean(axis=1)


def reasons(model, columns, count):
    scored = model.predict(pl.DataFrame(columns), reasons=count, force=True)
    return scored.select("^reason_.*$").rows()


def model_on(columns, tree, **roles):
    frame = pl.DataFrame(columns)
    frame = frame.with_columns(y=pl.Series(np.resize(["no", "yes"], frame.height)))
    model = with_tree(staff_model("tree"), tree, schema_of(frame, "y", **roles))
    return changed(model, rule=DecisionRule(positive=1, threshold=0.5))


def linear_on(weights, **fields):
    """Columns x0, x1, ... with mean 10 and deviation 2."""
    model = model_on({f"x{at}": [7.5, 9.5, 10.5, 12.5] * 5 for at in range(len(weights))}, STUMP)
    encoding = Encoding(scaled=tuple(Scaled(at, 9.5, 10.0, 2.0) for at in range(len(weights))))
    form = LinearForm(Affine.of(np.array(weights, dtype=float), 0.0), "logit")
    return changed(model, **{"encoding": encoding, "form": form} | fields)


STUMP = tree_of([(0.5, 1, 0, 0.125), (0.1, 0), (0.9, 1)])


@pytest.mark.parametrize(
    ("name", "target", "settings"),
    [
        ("tree", "left", {"miss_cost": 3}),
        ("tree", "band", {"pca": True}),
        ("tree", "pay", {}),
        ("c45", "left", {}),
        ("oblique-tree", "left", {}),
        ("logistic", "left", {}),
        ("logistic", "band", {"pca": True}),
        ("linear", "pay", {}),
        ("additive", "left", {"pca": True}),
        ("additive", "band", {}),
        *(
            (name, target, {})
            for name in ("boosting", "forest")
            for target in ("left", "band", "pay")
        ),
        ("boosting", "left", {"pca": True}),
    ],
)
def test_contributions_add_up_to_the_score(name, target, settings):
    model = staff_model(name, target, **settings)
    X, found = explained(model, staff(80, seed=1))
    assert np.count_nonzero(found.values.any(axis=0)) > 1
    np.testing.assert_allclose(
        found.base + found.values.sum(axis=1), score_toward_prediction(model, X), atol=1e-9
    )


@pytest.mark.parametrize("shared", [False, True])
def test_every_kind_of_split_adds_up(shared):
    model = with_tree(staff_model("tree"), mixed_tree(shared))
    X, found = explained(model, staff())
    scores = score_toward_prediction(model, X)
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), scores, atol=1e-12)
    assert found.values.any(axis=0).tolist()[:4] == [True, True, True, False]


def test_linear_contributions_are_measured_from_the_training_mean():
    _, found = explained(staff_model("linear", "pay"), staff())
    assert np.abs(found.values).max() > 10
    np.testing.assert_allclose(found.values.mean(axis=0), 0, atol=1e-9)


def test_a_tree_names_values_and_thresholds_for_the_rows_own_class():
    tree = tree_of(
        [
            (0.3, 1, 0, 4.65),
            *((0.7, 0, 1, {0: 0, 1: 1}), (0.2, 1, 0, 9.0)),
            *((0.95, 1), (0.6, 0), (0.05, 1), (0.25, 0)),
        ]
    )
    model = model_on({"满意度": [3.5, 8.5] * 10, "pay": ["a", "a", "b", "b"] * 5}, tree)
    found = reasons(model, {"满意度": [3.8, 3.8, 7.0, None, 4.65], "pay": [*"abaa", "new"]}, 3)
    assert found == [
        ("满意度 = 3.8 (≤ 4.65)", "pay = a", None),
        ("满意度 = 3.8 (≤ 4.65)", None, None),
        ("满意度 = 7 (> 4.65, ≤ 9)", None, None),
        ("满意度 is blank", None, None),
        ("满意度 = 4.65 (≤ 4.65)", "pay is blank or a new level", None),
    ]


def test_a_weighted_sum_blames_the_columns_that_push_it():
    tree = tree_of([(0.5, 1, {0: 1.0, 1: 2.0}, 31.0), (0.1, 1), (0.9, 0)])
    model = model_on({"a": [9.5, 10.0, 10.0, 10.5] * 5, "b": [10.0, 9.5, 10.5, 10.0] * 5}, tree)
    assert reasons(model, {"a": [13.0, 20.0, 50.0], "b": [12.0, 9.0, None]}, 2) == [
        ("b = 12 (median 10)", "a = 13 (median 10)"),
        ("a = 20 (median 10)", None),
        ("b is blank", None),
    ]


def test_a_linear_model_ranks_what_speaks_for_the_prediction():
    rows = {"x0": [14, 6], "x1": [9, 13], "x2": [9, 11]}
    assert reasons(linear_on([1, -1, 0.1]), rows, 3) == [
        ("x0 = 14 (average 10)", "x1 = 9 (average 10)", None),
        ("x0 = 6 (average 10)", "x1 = 13 (average 10)", None),
    ]


def test_a_row_flagged_by_a_low_cut_off_alone_is_told_so():
    model = linear_on([1, 1], rule=DecisionRule(positive=1, threshold=0.1))
    assert reasons(model, {"x0": [9], "x1": [10]}, 2) == [("no factor stands out", None)]


def test_an_outcome_is_explained_on_the_side_of_the_average_that_it_lies():
    frame = staff().head(2).with_columns(age=pl.Series([-300, 300]))
    scored = staff_model("linear", "pay").predict(frame, reasons=1, force=True)
    assert scored["prediction"].sign().to_list() == [-1, 1]
    assert scored["reason_1"].str.starts_with("age = ").all()


@pytest.mark.parametrize(
    ("training", "cell", "expected"),
    [
        (["5%", "20.5%"], "14.1%", "x = 14.1% (> 12.5%)"),
        (["0.1 kg", "2.5 kg"], "3 kg", "x = 3 kg (> 0.125 kg)"),
        (["a"] * 99 + ["b"] * 99, "b", "x = b"),
    ],
)
def test_values_keep_their_units(training, cell, expected):
    assert reasons(model_on({"x": training * 10}, STUMP), {"x": [cell]}, 1) == [(expected,)]


def test_reasons_are_in_the_language_of_the_study():
    model = changed(linear_on([1, -1]), lang="zh")
    assert reasons(model, {"x0": [14], "x1": [None]}, 2) == [("x0 = 14 (均值 10)", "x1 为空")]


def test_a_pooled_level_is_called_rare():
    model = model_on({"x": ["a"] * 600 + ["odd", "rare"]}, STUMP, categorical=("x",))
    assert reasons(model, {"x": ["odd"]}, 1) == [("x is a rare level",)]


def test_a_date_is_one_factor_that_speaks_through_its_strongest_part():
    tree = tree_of([(0.3, 1, 0, 2021.5), (0.1, 1), (0.4, 0, 1, 6.5), (0.2, 1), (0.9, 0)])
    model = model_on({"day": [date(2020 + n % 4, 1 + n % 12, 1) for n in range(60)]}, tree)
    assert reasons(model, {"day": [date(2023, 11, 1), None]}, 2) == [
        ("day (month) = 11 (> 6.5)", None),
        ("day is blank", None),
    ]


@pytest.mark.parametrize("name", ["svm", "knn", "mlp"])
def test_probing_finds_the_column_that_made_the_prediction(name):
    frame = staff().drop_nulls().head(1).with_columns(age=42)
    frame = pl.concat([frame, frame]).with_columns(pl.Series(frame.columns[2], [-3.0, 3.0]))
    scored = staff_model(name).predict(frame, reasons=1, force=True)
    assert scored["prediction"].n_unique() == 2
    assert scored["reason_1"].str.starts_with(frame.columns[2]).all()


def test_probing_costs_no_more_on_a_wide_table(monkeypatch):
    model = linear_on(np.ones(60), form=NetworkForm([Affine.of(np.full(60, 0.1), 0.0)]))
    scored_rows, predict = [], NetworkForm.predict
    monkeypatch.setattr(
        NetworkForm, "predict", lambda form, X: (scored_rows.append(len(X)), predict(form, X))[1]
    )
    X = np.full((5, 60), 10.1)
    X[:, 57] = 15
    found = reason_columns(model._deployed, X, np.tile([0.3, 0.7], (5, 1)), 1)
    assert found[0].to_list() == ["x57 = 15 (average 10)"] * 5
    assert sum(scored_rows) == 5 * (2 * MOST_PROBED + 1) + 1


def test_a_rows_reasons_do_not_depend_on_the_other_rows():
    model = staff_model("logistic")
    few = model.predict(staff(), reasons=3)
    assert model.predict(pl.concat([staff()] * 100), reasons=3).tail(few.height).equals(few)


def test_an_absurd_number_of_reasons_is_refused():
    with pytest.raises(InputError, match="Ask for 5 or fewer"):
        staff_model("tree").predict(staff(), reasons=10**9)


@pytest.mark.parametrize("name", ["tree", "logistic", "additive", "boosting", "scorecard"])
def test_an_ordinary_value_is_never_a_reason(name):
    random = np.random.default_rng(0)
    late = random.choice([-1, 0, 2], 1500, p=[0.2, 0.7, 0.1])
    debt = random.normal(size=1500)
    bad = 2 * debt + 3 * (late >= 0) + late + random.logistic(size=1500) > 4
    table = pl.DataFrame({"late": late, "debt": debt, "bad": bad})
    scored = foldwise.fit(table, "bad", model=name, positive=True).predict(table, reasons=2)
    cites_late = pl.any_horizontal(pl.col("^reason_.$").str.starts_with("late").fill_null(False))
    cited = late[scored.select(cites_late & pl.col("prediction")).to_series()]
    assert set(cited) == {2}
