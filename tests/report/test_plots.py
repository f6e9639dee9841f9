import numpy as np
import pytest
from altair.vegalite.v6.schema import TopLevelLayerSpec

from foldwise.report import plots
from foldwise.report.effects import drawn_effects
from foldwise.report.page import render_page
from foldwise.report.words import Words
from tests.report.studies import Parsed, summary


def shape(spec):
    return str([layer["mark"]["type"] for layer in spec["layer"]])


def test_every_kind_of_chart_is_valid_vega_lite():
    specs = [
        spec for name in ("costs", "number") for spec in Parsed(render_page(summary(name))).specs
    ]
    kinds = {(shape(spec), spec["encoding"]["y"]["title"]): spec for spec in specs}
    assert len(kinds) >= 9
    for spec in kinds.values():
        TopLevelLayerSpec.validate({"data": {"values": []}} | spec)


def test_a_curve_shows_the_odds_of_the_models_own_effect():
    found = summary("costs")
    effects = next(each for each in found.effects if each.model == "additive")
    effect = next(each for each in effects.columns if each.feature == "spend")
    curves = drawn_effects(found, effects, Words("en")).curves
    plot = next(curve.plot for curve in curves if curve.feature == "spend")
    x, y = np.transpose([[p["x"], p["y"]] for p in plot["layer"][-1]["data"]["values"]])
    np.testing.assert_allclose(np.log(y), np.interp(x, effect.x, np.ravel(effect.values)))
    assert y[-1] > 5 * y[0]


@pytest.mark.parametrize("reach", [0.0, 3.0, 1e6])
def test_any_size_of_effect_has_a_finite_axis_through_one(reach):
    log_odds = np.array([[-reach], [reach]])
    curve = plots.Drawing(np.arange(2.0), log_odds, None, [])
    spec = plots.effect_curve(curve, ["red"], "log-odds", (-reach, reach), None, Words("en"))
    axis = spec["encoding"]["y"]
    assert 1 in axis["axis"]["values"]
    assert 0 < axis["scale"]["domain"][0] < 1 < axis["scale"]["domain"][1] < np.inf
