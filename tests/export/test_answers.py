"""A model's expression, run by the evaluator and by every writer, against `predict`."""

import sys
import warnings

import numpy as np
import polars as pl
import pytest

from foldwise.errors import InputError
from foldwise.families.base.encoding import Encoding, Scaled
from foldwise.families.base.scores import Affine
from foldwise.families.network.form import NetworkForm
from foldwise.metrics.decisions import cost_rule
from foldwise.model.lowering.model import lower
from tests.export.models import (
    HOSTILE,
    chain_tree,
    changed,
    fitted,
    mixed_tree,
    on_numbers,
    schema_of,
    staff,
    staff_model,
    tree_of,
    with_tree,
)
from tests.study.test_additive import CASES, later, paired


def assert_agrees(target, model, frame):
    """Same names, same labels, probabilities within 1e-9. Returns what `predict` gave."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = model.predict(frame, force=True)
    names, rows = target.run(lower(model._deployed), frame)
    assert names == expected.columns
    assert len(rows) == frame.height
    for column, found in zip(expected, zip(*rows, strict=True), strict=True):
        if column.dtype == pl.Float64:
            np.testing.assert_allclose(found, column, rtol=1e-12, atol=1e-9)
        else:
            assert list(found) == column.to_list()
    return expected


def later_staff():
    """New rows, with an unseen city, a row of blanks and values far from the training range."""
    odd = {
        "id": [1, 2, 3, 4],
        "age": [None, 30, 10**9, -(10**9)],
        "city": [None, "Oslo", "", "ZOÉ"],
    }
    return pl.concat([staff(60, seed=1), pl.DataFrame(odd)], how="diagonal_relaxed")


@pytest.mark.parametrize(
    ("name", "outcome", "settings"),
    [
        ("tree", "left", {"miss_cost": 3}),
        ("tree", "band", {"pca": True}),
        ("tree", "pay", {}),
        ("c45", "left", {}),
        ("oblique-tree", "left", {}),
        ("optimal-tree", "left", {}),
        ("logistic", "left", {}),
        ("logistic", "band", {"pca": True}),
        ("linear-svm", "band", {}),
        ("linear", "pay", {}),
        ("additive", "left", {"pca": True}),
        ("additive", "band", {}),
        ("additive", "pay", {}),
        ("scorecard", "left", {"miss_cost": 3}),
        ("scorecard", "left", {"positive": "留存"}),
        ("mlp", "band", {}),
        ("boosting", "left", {"miss_cost": 3}),
        ("boosting", "band", {"pca": True}),
        ("boosting", "pay", {}),
        ("forest", "left", {}),
        ("forest", "band", {}),
        ("forest", "pay", {"pca": True}),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else value,
)
def test_the_expression_gives_what_predict_does(target, name, outcome, settings):
    expected = assert_agrees(target, staff_model(name, outcome, **settings), later_staff())
    assert expected["prediction"].n_unique() > 1


@pytest.mark.parametrize("params", [{"loss": "gamma"}, {"min_samples_leaf": 10_000}], ids=str)
def test_boosting_with_a_log_link_or_without_a_split(target, params):
    frame = staff().drop("left", "band").with_columns((pl.col("pay") / 300).exp())
    model = fitted(frame, "pay", "boosting", id="id", param={"max_iter": 230, **params})
    expected = assert_agrees(target, model, later_staff())
    assert (expected["prediction"].n_unique() > 1) == ("loss" in params)


@pytest.mark.parametrize("name", ["boosting", "forest"])
def test_rows_on_an_ensembles_thresholds(target, name):
    model = staff_model(name, "pay")
    form, at = (
        model._deployed.form,
        [f.name for f in model._deployed.schema.features].index(HOSTILE),
    )
    splits = zip(form.column, form.first_child, form.threshold, strict=True)
    cuts = np.unique([cut for column, child, cut in splits if child and column == at])
    values = np.concatenate([cuts[cuts < 1e300], np.nextafter(cuts[cuts < 1e300], np.inf)])
    assert len(values) > 6
    assert_agrees(
        target, model, staff(len(values), seed=2).with_columns(pl.Series(HOSTILE, values))
    )


def test_a_table_of_text_alone_scores_the_same(target):
    assert_agrees(target, staff_model("logistic"), later_staff().cast(pl.String))


@pytest.mark.parametrize("shared", [False, True])
def test_level_tables_weighted_sums_and_shared_blanks(target, shared):
    model = with_tree(staff_model("tree"), mixed_tree(shared))
    on_thresholds = pl.DataFrame({"id": 5, "age": 41, HOSTILE: [0.15, 0.0], "city": ["Zoé", "Zoe"]})
    expected = assert_agrees(
        target, model, pl.concat([later_staff(), on_thresholds], how="diagonal_relaxed")
    )
    assert expected["p_留存"].n_unique() >= 5


def test_costs_of_several_classes_decide(target):
    plain = staff_model("additive", "band")
    model = changed(plain, rule=cost_rule(np.array([[0, 1, 1], [9, 0, 9], [1, 1, 0]]), None))
    expected = assert_agrees(target, model, staff())
    assert (expected["prediction"] != plain.predict(staff())["prediction"]).any()


@pytest.mark.parametrize("as_text", [False, True])
def test_rows_on_and_beside_thresholds(target, as_text):
    random = np.random.default_rng(0)
    thresholds = [0.15, 2.5e-9, 20250311.5, 1700000005.0, 0.1 + 0.2, -1 / 3, 1.7e308, 1e-300]
    thresholds = sorted([*thresholds, *random.normal(size=20) * 10.0 ** random.integers(-9, 9, 20)])
    nodes = [(0.5, 1, 0, thresholds[0])]
    for count, threshold in enumerate(thresholds[1:]):
        nodes += [(count % 2, 0), (0.5, 1, 0, threshold)]
    model = on_numbers(tree_of([*nodes, (1, 0), (0, 1)]))
    x = np.concatenate([thresholds, np.nextafter(thresholds, np.inf)])
    frame = pl.DataFrame({"x": x}).cast(pl.String if as_text else pl.Float64)
    on, above = np.split(assert_agrees(target, model, frame)["prediction"].to_numpy(), 2)
    assert (on != above).all()


def test_short_text_on_a_threshold_is_read_as_the_same_float(target):
    model = on_numbers(tree_of([(0.5, 1, 0, 0.002877), (0, 1), (1, 0)]))
    expected = assert_agrees(target, model, pl.DataFrame({"x": ["0.002877", "0.0028771"]}))
    assert expected["prediction"].to_list() == ["a", "b"]


def test_a_split_on_being_blank(target):
    model = on_numbers(tree_of([(0.5, 1, 0, sys.float_info.max), (0, 0), (1, 1)]))
    expected = assert_agrees(target, model, pl.DataFrame({"x": [1.0, None, 1e308]}))
    assert expected["prediction"].to_list() == ["a", "b", "a"]


@pytest.mark.parametrize("name", ["logistic", "mlp", "linear"])
def test_a_row_that_predict_refuses_for_overflow_gets_no_answer(target, name):
    x = np.linspace(0, 0.1, 60)
    training = pl.DataFrame({"x": x, "y": x * 7 if name == "linear" else x > 0.05})
    model, frame = fitted(training, "y", name), pl.DataFrame({"x": [0.07, 1e308]})
    with pytest.raises(InputError, match="overflows"):
        model.predict(frame, force=True)
    if target.dialect in ("postgres", "mysql"):
        with pytest.raises(Exception, match="out of range"):
            target.run(lower(model._deployed), frame)
    else:
        usual, huge = target.run(lower(model._deployed), frame)[1]
        assert None not in usual
        assert set(huge) == {None}


def test_a_tree_of_depth_1499(target):
    frame = pl.DataFrame({"x": [0, 1, 2, 777, 1498, 1499, None]})
    expected = assert_agrees(target, on_numbers(chain_tree(1499)), frame)
    assert expected["prediction"].to_list()[:6] == ["b", "a", "b", "a", "b", "a"]


def test_a_tree_of_one_leaf_scores_every_row(target):
    assert_agrees(target, on_numbers(tree_of([(0.5, 1)])), pl.DataFrame({"x": [1.0, None]}))


def test_a_wide_layer_and_vanishing_weights(target):
    first = Affine.of(np.linspace(-1, 1, 450)[:, None], np.zeros(450))
    last = np.cos(np.arange(450)) / 10
    last[::7] = 5e-324
    encoding = Encoding(scaled=(Scaled(0, 1.0, 2.0, 3.0),))
    form = NetworkForm([first, Affine.of(last, 0.1)])
    model = changed(on_numbers(chain_tree(1)), encoding=encoding, form=form)
    assert_agrees(target, model, pl.DataFrame({"x": [-4.0, 2.5, None]}))


@pytest.mark.parametrize("labels", [[False, True], [-1, 1], [0.5, 1.5], ["<30", ">=30"]], ids=str)
def test_predictions_come_in_the_labels_own_type(target, labels):
    frame = pl.DataFrame({"x": [0.25, 1.25] * 10, "y": labels * 10})
    model = with_tree(staff_model("tree"), chain_tree(1), schema_of(frame, "y"))
    assert set(assert_agrees(target, model, frame)["prediction"]) == set(labels)


def test_names_that_the_query_also_uses(target):
    frame = pl.DataFrame({"prediction": range(20), "source": [0.25, 1.25] * 10, "y": [0, 1] * 10})
    frame = frame.with_columns(leaf_9=pl.col("prediction") * 2)
    schema = schema_of(frame, "y", ids=("prediction", "leaf_9"))
    expected = assert_agrees(target, with_tree(staff_model("tree"), chain_tree(1), schema), frame)
    assert expected.columns[:3] == ["prediction (id)", "leaf_9", "prediction"]


def test_a_row_that_only_predict_can_read_gets_no_score(target):
    expression = lower(on_numbers(chain_tree(1))._deployed)
    _, rows = target.run(expression, pl.DataFrame({"x": ["0.25", "0,25"]}))
    assert rows == [
        ("b", 0, 1),
        (None, None, None),
    ]


def test_an_ordered_category_in_a_weighted_sum(target):
    frame = pl.DataFrame(
        {"size": ["S", "M", "L", None] * 6, "x": [0.5, 1.5, 2.5] * 8, "y": [0, 1] * 12}
    )
    schema = schema_of(frame, "y", ordinal={"size": ("S", "M", "L")})
    tree = tree_of([(0.5, 1, {0: 0.3, 1: 0.1}, 0.45), (0, 1), (1, 0)])
    expected = assert_agrees(target, with_tree(staff_model("tree"), tree, schema), frame)
    assert expected["prediction"].n_unique() == 2


def test_telco_as_text(target, shared_data):
    frame = pl.read_csv(shared_data / "tables" / "telco.csv", infer_schema=False)
    frame = frame.filter((pl.col("TotalCharges") == " ") | (pl.int_range(pl.len()) < 200))
    assert_agrees(target, fitted(frame, "Churn", "logistic", param={"alpha": 1.0}), frame)


@pytest.mark.parametrize("outcome", CASES)
@pytest.mark.parametrize("as_text", [False, True])
def test_pairs_special_codes_and_intervals_agree(target, outcome, as_text):
    table = later().drop("left", "spent").with_columns(pl.col("customer_id").fill_null("new"))
    assert_agrees(target, paired(outcome).model, table.cast(pl.String) if as_text else table)
