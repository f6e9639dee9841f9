"""The saved model keeps what the summary says of it, on its own table and on fresh rows."""

import numpy as np
import polars as pl
import pytest

import foldwise
from foldwise import metrics
from foldwise.families.registry import FAMILIES
from tests.made_tables import codes, customers

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")

RULES = [{}, {"miss_cost": 4}, {"capacity": 0.3}, {"min_recall": 0.8}, {"min_precision": 0.7}]
CLASSIFIERS = [name for name, family in FAMILIES.items() if "binary" in family.tasks]


def rates(study, table):
    scored, is_positive = study.model.predict(table), (table["left"] == "yes").to_numpy()
    flagged = (scored["prediction"] == "yes").to_numpy()
    return {
        "capacity": flagged.mean(),
        "recall": flagged[is_positive].mean(),
        "precision": is_positive[flagged].mean() if flagged.any() else None,
        "roc_auc": metrics.roc_auc_score(is_positive, scored["p_yes"]),
        "excess_probability": scored["p_yes"].mean() - is_positive.mean(),
    }


def assert_keeps_the_rule(found, rule, slack=0.0):
    assert found["capacity"] <= rule.get("capacity", 1) + slack
    assert found["recall"] >= rule.get("min_recall", 0) - slack
    assert (found["precision"] or 0) >= rule.get("min_precision", 0) - slack


@pytest.mark.parametrize("model", CLASSIFIERS)
@pytest.mark.slow
def test_every_family_under_every_rule(model):
    fresh, covered = customers(5_000, seed=99), []
    for seed, rule in enumerate(RULES):
        table = customers(700 if seed % 2 else 2_600, seed)
        study = foldwise.fit(table, "left", model=model, folds=3, **rule)
        own, later, said = rates(study, table), rates(study, fresh), study.summary
        assert_keeps_the_rule(own, rule)
        # One standard error of a recall or a precision is about 0.035 on the smaller table.
        assert_keeps_the_rule(later, rule, slack=0.08)
        assert said["flagged"] in (None, pytest.approx(own["capacity"]))
        assert abs(own["excess_probability"]) < 0.02
        assert abs(later["excess_probability"]) < 0.04
        promised = study.model.evaluate(fresh)["promised"]
        assert "recall" in promised or "unsteady-cut-off" in codes(study)
        names = promised.keys() & later.keys()
        covered += [
            promised[name]["low"] <= later[name] <= promised[name]["high"] for name in names
        ]
    # A model's figures miss together, so this allows for one of the five runs.
    assert len(covered) >= 11
    assert covered.count(False) <= 3


def two_levels(rows, seed):
    """47% of the rows have one score, and the rest another."""
    random = np.random.default_rng(seed)
    is_high = random.permutation(rows) < 0.47 * rows
    left = random.random(rows) < np.where(is_high, 0.5, 0.15)
    return pl.DataFrame({"x": np.where(is_high, "a", "b"), "left": np.where(left, "yes", "no")})


@pytest.mark.parametrize("model", ["tree", "logistic"])
@pytest.mark.parametrize("capacity", [0.25, 0.35])
def test_a_capacity_below_the_first_tie_is_refused_with_the_shares_on_offer(model, capacity):
    with pytest.raises(foldwise.InputError, match=r"shares on offer are 0\.47, 1\."):
        foldwise.fit(two_levels(800, 0), "left", model=model, capacity=capacity)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "rule",
    [{}, {"capacity": 0.47}, {"min_recall": 0.3}, {"min_recall": 0.74}, {"min_precision": 0.45}],
    ids=str,
)
def test_tied_rows_are_tested_on_the_side_that_they_are_shipped(rule, seed):
    table = two_levels(800, seed)
    study = foldwise.fit(table, "left", model="tree", **rule)
    own = rates(study, table)
    assert_keeps_the_rule(own, rule)
    assert study.summary["test"]["recall"]["value"] == pytest.approx(own["recall"], abs=0.06)


def test_a_family_whose_scores_are_too_coarse_gives_way_or_is_warned_of():
    random = np.random.default_rng(0)
    x = random.random(1_500)
    left = random.random(1_500) < np.where(x > 0.7, 0.95, 0.05)
    table = pl.DataFrame({"x": x, "left": np.where(left, "yes", "no")})
    stump = {"tree.max_leaf_nodes": 2}
    study = foldwise.fit(
        table, "left", model="tree,logistic", param=stump, capacity=0.1, metric="brier"
    )
    assert (study.summary["model"], study.summary["flagged"]) == (
        "logistic",
        pytest.approx(0.1, abs=0.005),
    )
    assert "passed-over" in codes(study)
    alone = foldwise.fit(table, "left", model="tree", param=stump, capacity=0.6)
    assert "unused-capacity" in codes(alone)


def test_attrition_stays_within_a_small_capacity(shared_data):
    path = shared_data / "tables" / "attrition.csv"
    study = foldwise.fit(path, "离职", model="tree", capacity=0.02)
    assert study.predict(path)["prediction"].mean() == pytest.approx(study.summary["flagged"])
    assert study.summary["flagged"] <= 0.02


@pytest.mark.parametrize("model", [name for name in CLASSIFIERS if FAMILIES[name].calibrated])
def test_a_calibration_carries_over_to_the_saved_model_for_a_rare_class(model):
    def rare(rows, seed):
        random = np.random.default_rng(seed)
        a, b = random.normal(size=(2, rows))
        left = random.random(rows) < 1 / (1 + np.exp(3.5 - 1.2 * a - 0.6 * b))
        return pl.DataFrame({"a": a, "b": b, "left": np.where(left, "yes", "no")})

    fresh, inside = rare(10_000, 9), 0
    quick = {"svm": {"C": 1, "gamma": 0.3}}.get(model)
    for seed in range(3):
        study = foldwise.fit(rare(3_000, seed), "left", model=model, folds=3, param=quick)
        assert abs(rates(study, rare(3_000, seed))["excess_probability"]) < 0.003
        said, found = study.summary["test"]["roc_auc"], rates(study, fresh)["roc_auc"]
        inside += said["low"] <= found <= said["high"]
    assert inside >= 2
