"""What the summary, the page and the terminal say of boosting and of forests."""

import numpy as np
import polars as pl
import pytest

import foldwise
from foldwise.cli.study_screen import show_study
from foldwise.report.page import render_page

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")
SMALL_FOREST = {"n_estimators": 30, "min_samples_leaf": 5, "max_features": 0.6}


def table(together, rows=2600):
    """`a` adds itself, and the town "<x>" adds 2. `b` adds `together` times itself in that town."""
    rng = np.random.default_rng(0)
    (a, b, noise), town = rng.normal(size=(3, rows)), rng.choice(["<x>", "y"], rows)
    y = a + (town == "<x>") * (2 + together * b) + 0.5 * rng.normal(size=rows)
    gap = pl.Series(np.where(rng.random(rows) < 0.1, np.nan, noise), nan_to_null=True)
    return pl.DataFrame({"a": a, "b": b, "town": town, "noise": gap, "y": y})


def effects_of(frame, model="boosting", **options):
    options.setdefault("param", SMALL_FOREST if model == "forest" else None)
    study = foldwise.fit(frame, "y", model=model, folds=2, **options)
    (effects,) = study.summary["effects"]
    return effects, {each["feature"]: each for each in effects["columns"]}, study._outcome.summary


@pytest.mark.parametrize("model", ["boosting", "forest"])
def test_a_sum_of_effects_has_its_curves_narrow_bands_and_no_pair(model):
    effects, columns, summary = effects_of(table(0), model)
    a, town = columns["a"], columns["town"]
    np.testing.assert_allclose(np.ravel(a["values"]), a["x"], atol=0.25)
    assert np.median(np.subtract(a["high"], a["low"])) < 0.45
    assert town["levels"] == ["<x>", "y"]
    np.testing.assert_allclose(np.ravel(town["values"]), [1, -1], atol=0.1)
    assert abs(columns["noise"]["blank"][0]) < 0.1
    assert effects["interactions"] == []
    page = render_page(summary)
    assert "None of the four strongest columns" in page
    assert "The higher it is, the higher the prediction" in page


@pytest.mark.parametrize("model", ["boosting", "forest"])
def test_an_interaction_widens_the_band_and_is_named(model, tmp_path, capsys):
    effects, columns, summary = effects_of(table(2), model)
    pair = effects["interactions"][0]
    assert sorted(pair["features"]) == ["b", "town"]
    # The pair adds b in the one town and -b in the other, and the outcome's deviation is 2.
    assert pair["share"] == pytest.approx(0.5, abs=0.12)
    where = dict(zip(pair["features"], pair["where"], strict=True))
    agree = (where["b"]["relation"] == ">") == (where["town"]["value"] == "<x>")
    assert pair["values"][0] == pytest.approx(1.1 if agree else -1.1, abs=0.35)
    assert np.subtract(columns["b"]["high"], columns["b"]["low"]).max() > 1.5
    page = render_page(summary)
    assert 'id="interactions"' in page
    assert "<x>" not in page
    show_study(summary, tmp_path)
    assert "a further " in capsys.readouterr().out


@pytest.mark.parametrize("model", ["boosting", "forest"])
@pytest.mark.parametrize("positive", ["high", "low"])
def test_effects_are_on_the_positive_class(model, positive):
    frame = table(0).with_columns(
        y=pl.when(pl.col("y") > 1).then(pl.lit("high")).otherwise(pl.lit("low"))
    )
    effects, columns, summary = effects_of(frame, model, positive=positive, lang="zh")
    assert effects["scale"] == {"boosting": "log-odds", "forest": "probability"}[model]
    rise = columns["a"]["values"][-1][0] - columns["a"]["values"][0][0]
    assert rise * (1 if positive == "high" else -1) > 0.4
    assert "共同起作用的列" in render_page(summary)


def test_many_classes_rotated_numbers_and_a_log_link_are_drawn():
    frame = table(2)
    classes = frame.with_columns(y=pl.format("c{}", (pl.col("y").rank() - 1) * 3 // pl.len()))
    _, columns, summary = effects_of(classes, pca=True, param={"max_iter": 60, "components": 3})
    assert any(name.startswith("PC1") for name in columns)
    np.testing.assert_allclose(np.sum(columns["town"]["values"], axis=1), 0, atol=1e-9)
    assert "Columns that act together" in render_page(summary)

    amounts = table(0).with_columns((pl.col("y") / 4).exp())
    effects, columns, summary = effects_of(amounts, param={"loss": "gamma"}, monotone={"a": "up"})
    assert effects["scale"] == "log-outcome"
    np.testing.assert_allclose(np.ravel(columns["town"]["values"]), [0.25, -0.25], atol=0.03)
    page = render_page(summary)
    assert "Factor on the prediction" in page
    assert "The prediction never falls as these rise: a." in page
