from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import foldwise
from foldwise import metrics
from foldwise.families.registry import FAMILIES
from foldwise.study.choose import comparison
from tests.made_tables import bills, codes, customers, grades

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")

LADDER = ["tree", "logistic", "additive", "pairs", "boosting"]
DEFAULTS = {*LADDER, "linear-svm", "svm", "knn", "perceptron", "mlp"}


def standings(study):
    return {row["model"]: row for row in study.summary["leaderboard"]}


@pytest.fixture(scope="module")
def held_out():
    return foldwise.fit(customers(3_000), "left", model="logistic")


def test_default_study_compares_every_family_whatever_the_jobs():
    one, many = (
        foldwise.fit(customers(300), "left", test=customers(300, seed=1), folds=3, jobs=jobs)
        for jobs in (1, 3)
    )
    rows = standings(one)
    assert rows.keys() == {*DEFAULTS, "baseline"}
    assert [step["model"] for step in one.summary["ladder"]] == LADDER
    assert (rows["baseline"]["status"], rows["boosting"]["status"]) == ("reference", "tuned")
    assert rows["baseline"]["score"] == 0.5
    assert [name for name, row in rows.items() if row["chosen"]] == [one.summary["model"]]
    assert one.summary == many.summary
    assert one.scores.equals(many.scores)


def test_reported_figures_are_those_of_rows_outside_tuning(held_out):
    unseen = held_out.scores.filter(~pl.col("used_in_tuning"))
    assert held_out.summary["protocol"]["kind"] == "holdout"
    assert len(unseen) == held_out.summary["protocol"]["rows"] == 600
    figure = held_out.summary["test"]["roc_auc"]
    expected = metrics.roc_auc_interval(unseen["actual"], unseen["p_yes"], pos_label="yes")
    assert (figure["value"], figure["low"], figure["high"]) == pytest.approx(expected)
    assert held_out.scores["p_yes"].null_count() == 0


def test_held_out_rows_take_part_in_no_choice(held_out):
    unseen = ~held_out.scores["used_in_tuning"]
    garbled = customers(3_000).with_columns(
        months=pl.when(unseen).then(73 - pl.col("months")).otherwise("months")
    )
    flags = {"model": "tree,linear-svm", "min_recall": 0.8}
    before, after = (
        foldwise.fit(table, "left", **flags).summary for table in (customers(3_000), garbled)
    )
    # The saved model's threshold is placed on its own scores, and it is fitted on every row.
    for choice in ("model", "params", "leaderboard"):
        assert before[choice] == after[choice]
    assert after["test"]["roc_auc"]["value"] < before["test"]["roc_auc"]["value"] - 0.2


def test_shipped_model_is_refitted_on_all_rows():
    study = foldwise.fit(customers(3_000), "left", model="tree")
    assert study.summary["tree"]["nodes"][0]["rows"] == 3_000


def test_scores_come_from_models_that_did_not_see_the_row():
    table = customers(300).with_columns(left=np.random.default_rng(5).integers(0, 2, 300))
    study = foldwise.fit(table, "left", model="knn", param={"n_neighbors": 1})
    assert (study.predict(table)["prediction"] == table["left"]).all()
    assert (study.scores["prediction"] == table["left"]).mean() < 0.6


def test_time_leaves_only_the_earliest_rows_unscored():
    table = customers(600).with_columns(week=np.random.default_rng(0).integers(0, 60, 600))
    scores = foldwise.fit(table, "left", model="logistic", time="week").scores
    blank = scores["p_yes"].is_null()
    assert 60 < blank.sum() < 140
    assert table["week"].filter(blank).max() < table["week"].filter(~blank).min()


def test_groups_and_duplicates_stop_a_memorising_model_from_looking_good():
    once = customers(150).with_columns(left=np.random.default_rng(5).integers(0, 2, 150))
    copies = pl.concat([once] * 3)
    near_copies = copies.with_columns(spend=pl.col("spend") + pl.int_range(450) / 1e4)
    flags = {"model": "knn", "param": {"n_neighbors": 1}, "drop": "city"}

    def auc(study):
        return study.summary["test"]["roc_auc"]["value"]

    duplicated = foldwise.fit(copies, "left", **flags)
    assert "duplicate-rows" in codes(duplicated)
    assert auc(duplicated) < 0.65
    assert auc(foldwise.fit(near_copies, "left", group="customer_id", **flags)) < 0.65


def test_costs_set_the_cut_off_and_the_ranking():
    summary = foldwise.fit(customers(), "left", model="logistic", miss_cost=4).summary
    assert (summary["threshold"], summary["metric"]) == (0.2, "cost")
    (_, alarms), (misses, _) = summary["confusion"]
    assert summary["test"]["cost"]["value"] == pytest.approx((alarms + 4 * misses) / 400)


def test_cost_table_steers_several_classes():
    pairs = [(a, p, 20 if a == "b" else 1) for a in "abc" for p in "abc" if a != p]
    costs = pl.DataFrame(pairs, ["actual", "predicted", "cost"], orient="row")
    plain, costed = (
        foldwise.fit(grades(), "grade", model="logistic", costs=c) for c in (None, costs)
    )
    assert costed.summary["confusion"][1][1] > plain.summary["confusion"][1][1]


@pytest.mark.parametrize(
    ("flag", "metric"), [("min_recall", "recall"), ("min_precision", "precision")]
)
def test_a_demanded_rate_carries_over_to_unseen_rows(flag, metric):
    figure = foldwise.fit(customers(3_000), "left", model="logistic", **{flag: 0.9}).summary[
        "test"
    ][metric]
    assert figure["low"] < 0.9 < figure["high"]


def test_capacity_flags_that_share():
    study = foldwise.fit(customers(3_000), "left", model="logistic", capacity=0.1)
    assert (study.predict(customers(3_000, seed=1))["prediction"] == "yes").mean() == pytest.approx(
        0.1, abs=0.02
    )


@pytest.mark.parametrize(
    ("rare", "common", "positive"),
    [("fraud", "ok", "fraud"), (False, True, True), (-1, 1, 1), ("流失", "留存", "流失")],
)
def test_labels_come_back_as_given_and_the_positive_is_named(rare, common, positive):
    table = pl.DataFrame({"x": np.arange(100) / 7, "y": [rare] * 15 + [common] * 85})
    study = foldwise.fit(table, "y", model="tree")
    assert study.summary["positive"] == positive
    assert study.predict(table)["prediction"].equals(table["y"])


def test_positive_class_turns_every_figure_and_effect():
    yes, no = (
        foldwise.fit(customers(), "left", model="logistic", positive=p).summary
        for p in (None, "NO")
    )
    assert no["test"]["recall"]["value"] == pytest.approx(yes["test"]["specificity"]["value"])
    slopes = [
        {c["feature"]: c["values"][0][0] for c in s["effects"][0]["columns"]} for s in (yes, no)
    ]
    assert slopes[0]["months"] == pytest.approx(-slopes[1]["months"])
    assert slopes[0]["months"] < 0


@pytest.mark.parametrize("labels", ["aaaaabbbbb", "aaaaaaaabb", "aaaabbbbbc"])
def test_ten_rows_work_with_a_warning(labels):
    table = pl.DataFrame({"x": [1.5, 2, 3, 4, 2.5, 6, 7, 5.5, 9, 8], "y": list(labels)})
    study = foldwise.fit(table, "y")
    assert "few-rows" in codes(study)
    assert "family-failed" not in codes(study)
    assert len(study.predict(table)) == 10


@pytest.mark.parametrize("pca", [False, True])
def test_a_quantity_gets_regression_with_effects_in_its_units(pca):
    study = foldwise.fit(bills(), "bill", pca=pca)
    summary = study.summary
    assert (summary["task"], summary["model"], summary["metric"]) == (
        "regression",
        "linear",
        "rmse",
    )
    assert summary["test"]["rmse"]["low"] < 3 < summary["test"]["rmse"]["high"]
    effects = {each["feature"]: each for each in summary["effects"][0]["columns"]}
    assert effects["months"]["values"][0][0] == pytest.approx(2, abs=0.03)
    plan = dict(zip(effects["plan"]["levels"], effects["plan"]["values"], strict=True))
    assert (effects["plan"]["reference"], plan["yearly"][0]) == (
        "monthly",
        pytest.approx(30, abs=1.5),
    )
    assert [each["column"] for each in summary["importance"][:2]] == ["months", "plan"]


def test_weights_reach_every_family():
    table = customers(300)
    flipped = table.with_columns(
        left=pl.col("left").replace({"yes": "no", "no": "yes"}), spend=pl.col("spend") + 0.5
    )
    both = pl.concat([table.with_columns(w=20.0), flipped.with_columns(w=1.0)])
    rows = standings(
        foldwise.fit(both, "left", weight="w", group="customer_id", test=table, folds=3)
    )
    assert all(rows[name]["score"] > 0.65 for name in DEFAULTS - {"pairs"}), rows


def test_a_tiny_informative_column_is_used_beside_a_constant():
    x = np.random.default_rng(0).normal(size=200)
    table = pl.DataFrame({"constant": np.full(200, 0.1), "tiny": x * 1e-12, "y": x > 0})
    summary = foldwise.fit(table, "y", model="logistic").summary
    assert [column["name"] for column in summary["columns"]] == ["tiny"]
    assert summary["test"]["accuracy"]["value"] > 0.95


def test_a_failing_family_does_not_end_the_study():
    study = foldwise.fit(
        customers(200), "left", model="tree,logistic", param={"logistic.alpha": -1}
    )
    assert (study.summary["model"], standings(study)["logistic"]["status"]) == ("tree", "failed")
    assert "family-failed" in codes(study)


def test_costly_families_are_sampled_or_skipped_and_say_so(monkeypatch):
    for name in DEFAULTS - {"logistic"}:
        monkeypatch.setitem(FAMILIES, name, replace(FAMILIES[name], most_rows=1_000))
    monkeypatch.setitem(FAMILIES, "logistic", replace(FAMILIES["logistic"], tuning_rows=400))
    monkeypatch.setattr(comparison, "TUNING_ROWS", 1_500)
    study = foldwise.fit(customers(3_000), "left")
    rows = standings(study)
    assert (rows["svm"]["status"], rows["svm"]["limit"], rows["logistic"]["sample"]) == (
        "skipped",
        1_000,
        400,
    )
    assert study.scores["used_in_tuning"].sum() == 1_500
    assert metrics.roc_auc_score(study.scores["actual"], study.scores["p_yes"]) > 0.85


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "lfet"}, 'Did you mean "left"'),
        ({"model": "tre"}, 'Did you mean "tree"'),
        ({"model": "linear"}, "cannot predict classes"),
        ({"metric": "rmse"}, "does not suit"),
        ({"metric": "cost"}, "needs the costs"),
        ({"positive": "maybe"}, 'are "no" and "yes"'),
        ({"miss_cost": 2, "capacity": 0.1}, "Give only one"),
        ({"min_recall": 80}, "--min-recall is 80"),
        ({"model": "tree", "param": {"max_dept": 2}}, 'Did you mean "max_depth"'),
        ({"model": "tree", "param": {"max_depth": -2}}, "max_depth is -2"),
        ({"costs": pl.DataFrame({"actual": ["no"], "cost": [1]})}, "a table of costs needs"),
        ({"target": "plan", "miss_cost": 2}, "is for two classes"),
        ({"target": "spend", "capacity": 0.2}, "is read as a quantity"),
        ({"table": customers().filter(pl.col("left") == "no")}, "nothing to learn"),
        (
            {"table": pl.DataFrame({"x": [1.5, 2, 4, 3], "left": list("aaab")})},
            '"b" in only one row',
        ),
    ],
)
def test_a_bad_call_names_the_cause(arguments, message):
    with pytest.raises(foldwise.InputError, match=message):
        foldwise.fit(**{"table": customers(), "target": "left"} | arguments)
