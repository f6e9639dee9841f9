"""The default study: how far it climbs, what it stops, and the readable model that it keeps."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import foldwise
from foldwise.cli.study_screen import show_study
from foldwise.families.registry import FAMILIES
from foldwise.report.page import render_page
from foldwise.study.choose import ties
from foldwise.study.choose.recipes import Recipe
from tests.made_tables import bills, customers

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")


def standings(study):
    return {row["model"]: row for row in study.summary["leaderboard"]}


def numbers(rows, columns):
    X = np.random.default_rng(0).normal(size=(rows, columns))
    return X, pl.DataFrame(X, [f"x{at}" for at in range(columns)], orient="row")


def luck(rows):
    return np.random.default_rng(1).logistic(size=rows)


def tangled(rows=2600):
    """Three columns act together, which no pair can follow."""
    X, table = numbers(rows, 4)
    score = X[:, 3] + 3 * (X[:, :3] > -0.3).all(axis=1) + 2 * (X[:, :2] < 0).all(axis=1)
    return table.with_columns(y=score + np.sign(X[:, :3]).prod(axis=1) + luck(rows) / 2 > 1)


@pytest.fixture(scope="module")
def boosted():
    return foldwise.fit(tangled(), "y")


def test_a_step_buys_its_gain_over_the_best_below_it(boosted):
    rows, reached = standings(boosted), 0.5
    for step in boosted.summary["ladder"]:
        score = rows[step["model"]]["score"]
        assert step["gain"] == pytest.approx(score - reached)
        reached = max(reached, score)
    assert boosted.summary["model"] == "boosting"


def test_the_readable_model_is_the_one_that_the_flag_would_choose(boosted):
    alone = foldwise.fit(tangled(), "y", readable=True)
    assert boosted.summary["readable"] == {"model": alone.model.name, "test": alone.summary["test"]}
    assert boosted.readable.predict(tangled(50)).equals(alone.predict(tangled(50)))
    assert alone.readable is None
    assert standings(alone)["boosting"]["status"] == "reference"


def test_one_screen_and_the_page_say_what_the_readable_model_gives_up(boosted, capsys):
    summary = boosted._outcome.summary
    show_study(summary, "run")
    screen = capsys.readouterr().out
    own, other = summary.readable.test["roc_auc"].value, summary.test["roc_auc"].value
    words = f"gives up {round(other, 3) - round(own, 3):.3f} in AUC: {own:.3f} against {other:.3f}"
    assert all(words in each for each in (screen, render_page(summary)))
    assert "Stopped after a first look, as clearly behind: " in screen
    assert len(screen.splitlines()) <= 36


def test_the_readable_folder_is_replaced_or_removed_with_its_study(boosted, tmp_path):
    for _ in range(2):
        boosted.save(tmp_path)
    assert foldwise.load(tmp_path / "readable").name == boosted.readable.name
    promised = json.loads((tmp_path / "readable/model.json").read_bytes())["promised"]
    assert promised["roc_auc"]["low"] == boosted.summary["readable"]["test"]["roc_auc"]["low"]
    foldwise.fit(customers(), "left", model="tree").save(tmp_path)
    assert not (tmp_path / "readable").exists()


def test_a_users_own_study_in_readable_is_never_lost(boosted, tmp_path):
    own = foldwise.fit(customers(), "left", model="tree")
    own.save(tmp_path / "readable")
    own.save(tmp_path)
    with pytest.raises(foldwise.InputError, match="holds other results"):
        boosted.save(tmp_path)
    assert foldwise.load(tmp_path / "readable").name == foldwise.load(tmp_path).name == "tree"


def test_readable_needs_a_readable_family():
    with pytest.raises(foldwise.InputError, match="Add a readable one"):
        foldwise.fit(customers(), "left", model="svm,boosting", readable=True)


@pytest.mark.parametrize("rows", [600, 6_000])
def test_an_svm_wins_on_a_table_made_for_it(rows):
    X, table = numbers(rows, 8)
    centres = np.random.default_rng(1).normal(size=(40, 8))
    bumps = np.exp(-((X[:, None] - centres) ** 2).sum(axis=2) / 4) @ np.resize([1, -1], 40)
    study = foldwise.fit(table.with_columns(y=bumps > np.median(bumps)), "y")
    assert study.summary["model"] == "svm"
    assert len(standings(study)["svm"]["grid"]["C"]) > 1


def test_a_level_family_goes_on_and_a_named_parameter_tunes_in_full():
    X, table = numbers(2600, 6)
    table = table.with_columns(y=X.sum(axis=1) + luck(2600) > 0)
    usual = standings(foldwise.fit(table, "y"))
    asked = standings(foldwise.fit(table, "y", param={"knn.p": 2, "pairs.pairs": 2}))
    assert usual["logistic"]["chosen"]
    statuses = [usual[name]["status"] for name in ("linear-svm", "knn", "pairs")]
    assert statuses == ["tuned", "stopped", "untried"]
    assert asked["knn"]["status"] == asked["pairs"]["status"] == "tuned"


def test_all_tunes_every_family_that_suits():
    study = foldwise.fit(customers(200), "left", test=customers(50, 1), folds=2, model="all")
    tuned = {name for name, row in standings(study).items() if row["status"] == "tuned"}
    assert tuned == FAMILIES.keys() - {"linear"}


@pytest.mark.parametrize("terms", [{"min_recall": 0.99}, {"miss_cost": 50, "metric": "roc_auc"}])
def test_a_tie_must_be_one_in_the_users_terms(monkeypatch, terms):
    """Every AUC is made to tie. A stump still cannot tell the safest rows from the fairly safe."""
    monkeypatch.setattr(ties, "_unimportant", lambda *_: 1.0)
    X, table = numbers(4_000, 2)
    table = table.with_columns(y=4 * X[:, 0] + luck(4_000) > 0)
    settings = {"model": "tree,logistic", "param": {"tree.max_leaf_nodes": 2}, "positive": True}
    assert foldwise.fit(table, "y", **settings).summary["model"] == "tree"
    summary = foldwise.fit(table, "y", **settings, **terms).summary
    assert summary["model"] == "logistic"
    assert "passed-over" not in [each["code"] for each in summary["findings"]]


def test_a_rows_outcome_has_no_part_in_the_scores_of_its_fold():
    table = bills(150)
    changed = table.with_columns(table["bill"].clone().scatter(7, 400.0))
    first, second = (foldwise.fit(each, "bill").scores["prediction"] for each in (table, changed))
    assert first[7] == second[7]
    assert (first == second).sum() == 30


def test_outer_folds_share_their_fits(monkeypatch):
    fitted, train = [], Recipe.train

    def counted(recipe, *given):
        fitted.append(recipe.family.name)
        return train(recipe, *given)

    monkeypatch.setattr(Recipe, "train", counted)
    foldwise.fit(customers(200), "left", model="additive", jobs=1)
    assert fitted.count("additive") == 10 + 5 + 1


def test_a_default_study_does_without_scikit_learn():
    program = """import sys, foldwise
from tests.made_tables import bills, customers
foldwise.fit(customers(300), "left", test=customers(99, 1), folds=2)
foldwise.fit(bills(), "bill", test=bills(99, 1), folds=2)
sys.exit("sklearn" in sys.modules)"""
    root = __file__.rpartition("tests")[0]
    assert subprocess.run([sys.executable, "-c", program], cwd=root, check=False).returncode == 0


@pytest.mark.parametrize(
    "options",
    [
        {"model": "tree", "param": {"max_leaf_nodes": [128]}},
        {"model": "c45", "param": {"confidence": [0.5], "min_samples_leaf": [2]}},
    ],
)
def test_readable_refuses_a_tree_of_many_rules(options):
    X, table = numbers(3000, 4)
    table = table.with_columns(y=np.sin(3 * X).sum(axis=1) > 0)
    with pytest.raises(foldwise.InputError, match="too large to read"):
        foldwise.fit(table, "y", readable=True, **options)
