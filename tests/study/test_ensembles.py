"""Boosting and forests in a study: their rounds, and --monotone."""

import warnings

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import foldwise
from foldwise import InputError
from foldwise.families.registry import FAMILIES
from foldwise.model.file import encode_model
from foldwise.study.choose.fits import Fits
from foldwise.study.choose.recipes import Recipe
from foldwise.study.choose.rounds import tune_rounds
from foldwise.study.choose.splits import Split
from foldwise.study.settings import Settings
from foldwise.study.tables import read_tables
from foldwise.table.options import ReadOptions, Roles

GRADES = ["low", "mid", "high"]


def loans(rows=2600, seed=0):
    """Risk rises with debt but for a dip, and an interaction of `a` and `b` adds to it."""
    rng = np.random.default_rng(seed)
    debt, (a, b), grade = (
        rng.uniform(0, 10, rows),
        rng.normal(size=(2, rows)),
        rng.integers(3, size=rows),
    )
    risk = debt / 3 - 2.0 * (abs(debt - 6) < 1) + 1.5 * a * b + (grade == 1) + rng.normal(size=rows)
    columns = {"debt": debt.round(2), "a": a, "b": b, "grade": np.take(GRADES, grade)}
    columns["shop"] = [f"s{at}" for at in rng.geometric(0.15, rows)]
    columns["day"] = np.datetime64("2025-01-01") + rng.integers(300, size=rows)
    columns |= {"risk": risk, "state": np.where(risk > 2.5, "bad", "good")}
    return pl.DataFrame(columns | {"band": np.take(GRADES, np.digitize(risk, [1, 2]))})


def only(target, rows=2600):
    return loans(rows).drop({"risk", "state", "band"} - {target})


@pytest.mark.parametrize("target", ["risk", "state", "band"])
def test_rounds_that_grow_together_equal_separate_refits_and_stop_after_the_best(target):
    tables = read_tables(only(target, 400), None, ReadOptions(), Roles(target), Settings())
    problem, rows = tables.problem, np.arange(400)
    recipe = Recipe(FAMILIES["boosting"], problem, pca=False)
    folds = [Split(rows[rows % 2 != part], (rows[rows % 2 == part],)) for part in range(2)]
    progress = []
    grid = recipe.family.grid(problem, 200)
    tuning = tune_rounds(Fits(), recipe, grid, folds, progress.append)
    assert sum(progress) == pytest.approx(1)
    assert tuning.best == tuning.scores.mean(axis=1).argmin()
    most = len(grid["max_iter"])
    assert len(tuning.candidates) == (most if target == "risk" else tuning.best + 2)
    for candidate, scores in zip(tuning.candidates, tuning.scores, strict=True):
        outputs = Fits().out_of_fold(recipe, candidate, folds)
        found = [
            problem.score(f.test, o, tuning.metric) for f, o in zip(folds, outputs, strict=True)
        ]
        assert_allclose(scores, found, rtol=1e-12)
    assert_allclose(tuning.outputs, Fits().out_of_fold(recipe, tuning.params, folds), rtol=1e-12)


def test_boosting_is_only_compared_where_others_are_named():
    named = foldwise.fit(only("risk"), "risk", model="linear,boosting").summary
    default = foldwise.fit(only("risk"), "risk", model="linear,tree").summary
    assert named["model"] == "boosting"
    assert named["test"]["r2"]["value"] > 0.6
    assert default["model"] != "boosting"
    (first, *_), (compared, *_) = named["leaderboard"], default["leaderboard"]
    assert (compared["model"], compared["status"]) == ("boosting", "reference")
    assert compared["score"] == first["score"]


@pytest.mark.parametrize(
    ("target", "positive", "output"),
    [("risk", None, "prediction"), ("state", "bad", "p_bad"), ("state", "good", "p_good")],
)
@pytest.mark.parametrize("word", ["up", "down"])
def test_monotone_holds_for_every_input_of_the_saved_model(
    tmp_path, target, positive, output, word
):
    wanted = {"debt": word, "grade": word}
    options = {"positive": positive, "ordinal": {"grade": GRADES}, "monotone": wanted}
    study = foldwise.fit(only(target), target, model="boosting", **options)
    (tmp_path / "model.json").write_bytes(encode_model(study.model._deployed))
    model, rows = foldwise.load(tmp_path), loans(30, seed=1)
    assert study.summary["monotone"] == wanted
    moved = 0.0
    for name, values in (("debt", np.arange(-1, 11, 0.05)), ("grade", GRADES)):
        grid = rows.drop(name).join(
            pl.DataFrame({name: values}), how="cross", maintain_order="left_right"
        )
        with warnings.catch_warnings(action="ignore"):
            found = model.predict(grid, force=True)[output].to_numpy().reshape(len(rows), -1)
        changes = np.diff(found) * (1 if word == "up" else -1)
        assert changes.min() >= 0
        moved += changes.sum()
    assert moved > 0


def test_a_family_that_cannot_obey_is_not_chosen_and_a_finding_says_why():
    summary = foldwise.fit(only("risk"), "risk", monotone={"DEBT": "Down"}).summary
    statuses = {row["model"]: row["status"] for row in summary["leaderboard"]}
    assert statuses == dict.fromkeys(("tree", "linear", "baseline"), "reference") | dict.fromkeys(
        ("additive", "pairs", "boosting"), "tuned"
    )
    assert statuses[summary["model"]] == "tuned"
    (said,) = (each for each in summary["findings"] if each["code"] == "not-monotone")
    assert "linear, tree" in said["message"]


@pytest.mark.parametrize(
    ("target", "options", "words"),
    [
        ("risk", {"monotone": {"debt": "rising"}}, "Write debt=up or =down"),
        ("risk", {"monotone": {"dept": "up"}}, 'names "dept".*"debt"'),
        ("risk", {"monotone": {"debt": "up", "Debt": "down"}}, "both up and down"),
        ("risk", {"monotone": {"shop": "up"}}, "no order.*--ordinal"),
        ("risk", {"monotone": {"day": "up"}}, "a date"),
        ("risk", {"monotone": "debt=up"}, "Give a dict"),
        ("risk", {"monotone": {"debt": "up"}, "pca": True}, "--pca mixes the columns"),
        ("risk", {"monotone": {"debt": "up"}, "model": "tree"}, 'and "boosting" to --model'),
        ("band", {"monotone": {"debt": "up"}}, "has 3 classes"),
    ],
)
def test_a_constraint_that_cannot_hold_is_refused(target, options, words):
    with pytest.raises(InputError, match=words):
        foldwise.fit(only(target, 200), target, **options)
