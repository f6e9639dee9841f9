"""The charts, as Vega-Lite specifications.

Names of columns, levels and classes stay in the HTML around a chart. There they can wrap, and
Vega cannot mistake them for a field's path or an expression. The specifications are plain
dictionaries, because importing Altair takes longer than writing the page.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from foldwise.arrays import Floats, Indices, Mask
from foldwise.families.base.form import Scale
from foldwise.report.classes import BLUE, GREY, ORANGE
from foldwise.report.cut_off import Slider
from foldwise.report.words import Words
from foldwise.study.describe.charts import Density
from foldwise.study.describe.class_charts import ClassCurves
from foldwise.study.describe.leaderboard import ValidationCurve
from foldwise.study.describe.residual_charts import Residuals

Spec: TypeAlias = dict[str, Any]
Coloured: TypeAlias = Sequence[tuple[ClassCurves, str]]

_MUTED = "#5b6672"
_DASHED = {"stroke": "#8994a0", "strokeDash": [4, 4], "strokeWidth": 1}
_SHARE = {"scale": {"domain": [0, 1]}, "axis": {"format": ".0%", "values": [0, 0.25, 0.5, 0.75, 1]}}
# By default, Vega labels a flat line at 0.5 as 1, and shows rounding noise in huge numbers.
_PLAIN = {"format": ",.8~g"}
_NO_ZERO = {"scale": {"zero": False}, "axis": _PLAIN}
_WIDEST_LOG_ODDS = 25.0
_CONFIG = {
    "font": "system-ui, sans-serif",
    "view": {"stroke": None},
    "axis": {
        "domain": False,
        "gridColor": "#edf0f3",
        "labelColor": _MUTED,
        "labelFontSize": 11,
        "labelOverlap": True,
        "labelSeparation": 6,
        "tickColor": GREY,
        "tickCount": 5,
        "titleColor": _MUTED,
        "titleFontSize": 11.5,
        "titleFontWeight": "normal",
    },
}


def roc(classes: Coloured, t: Words) -> Spec:
    lines = [
        _line(_points(x=[0, *each.false_alarm_rate], y=[0, *each.recall]), colour)
        for each, colour in classes
    ]
    x, y = _axis("x", t("axis-false-alarms"), **_SHARE), _axis("y", t("axis-caught"), **_SHARE)
    return _chart([_diagonal(0, 1), *lines], x, y)


def precision_recall(classes: Coloured, t: Words) -> Spec:
    layers = []
    for each, colour in classes:
        points = _points(x=[0, *each.recall], y=[each.precision[0], *each.precision])
        layers.append(_line(points, colour, "step-before"))
    if len(classes) == 1:
        layers.append(_layer(_points(x=[0, 1], y=[classes[0][0].share] * 2), "line", **_DASHED))
    x, y = _axis("x", t("axis-caught"), **_SHARE), _axis("y", t("axis-right"), **_SHARE)
    return _chart(layers, x, y)


def calibration(classes: Coloured, t: Words) -> Spec:
    # The axes end at the largest value, or a rare class would fill only one corner.
    top = max(max(part.high, part.stated) for each, _ in classes for part in each.calibration)
    layers = [_diagonal(0, top)]
    for each, colour in classes:
        bins = each.calibration
        points = _points(x=[part.stated for part in bins], y=[part.observed for part in bins])
        if len(classes) == 1:
            ends = [{"x": part.stated, "y": part.low, "y2": part.high} for part in bins]
            layers.append(_layer(ends, "rule", color=colour, opacity=0.5))
        layers += [_line(points, colour), _layer(points, "circle", color=colour, opacity=1)]
    scale = {"scale": {"domain": [0, top]}, "axis": {"format": "~%"}}
    x, y = _axis("x", t("axis-stated"), **scale), _axis("y", t("axis-observed"), **scale)
    return _chart(layers, x, y)


def cost_curve(slider: Slider, t: Words) -> Spec:
    """The page's script sets `ratio` and `position`."""
    values = [
        {"at": at, "x": each.threshold, "misses": each.misses, "alarms": each.alarms}
        for at, each in enumerate(slider.positions)
    ]
    dot = {"type": "circle", "color": ORANGE, "size": 110, "opacity": 1}
    layers: list[Spec] = [
        {"mark": {"type": "line", "color": BLUE}},
        {"mark": dot, "transform": [{"filter": "datum.at === position"}]},
    ]
    x, y = _axis("x", t("cut-off"), **_SHARE), _axis("y", t("axis-cost"))
    return _chart(layers, x, y, height=170, width=420) | {
        "data": {"values": values},
        "transform": [{"calculate": "ratio * datum.misses + datum.alarms", "as": "y"}],
        "params": [
            {"name": "ratio", "value": slider.ratios[slider.own_ratio].cost},
            {"name": "position", "value": slider.own_position},
        ],
    }


@dataclass(frozen=True)
class Drawing:
    """A column's curve. Where one class fills a range, a shade takes its place."""

    x: Floats
    scores: Floats  # (points, classes)
    band: Floats | None  # (points, 2)
    filled: Sequence[tuple[float, float, bool]]  # The ends, and whether the class is the positive.

    @property
    def is_drawn(self) -> Mask:
        is_outside = [(self.x < low) | (self.x > high) for low, high, _ in self.filled]
        return np.array([np.ones(len(self.x), bool), *is_outside]).all(axis=0)

    def stretches(self) -> list[Indices]:
        points = np.flatnonzero(self.is_drawn)
        gaps = np.searchsorted([low for low, _, _ in self.filled], self.x[points])
        return [points[gaps == gap] for gap in np.unique(gaps)]


def effect_curve(
    curve: Drawing, colours: Sequence[str], scale: Scale, limits: tuple[float, float],
    density: Density | None, t: Words,
) -> Spec:  # fmt: skip
    """The histogram lies below `limits`."""
    is_factor = scale in ("log-odds", "log-outcome")
    least = {"log-odds": 0.7, "log-outcome": 0.1, "probability": 0.02}.get(scale, 1e-300)
    low, high = min(limits[0], -least), max(limits[1], least)
    if is_factor:
        low, high = max(low, -_WIDEST_LOG_ODDS), min(high, _WIDEST_LOG_ODDS)

    def heights(values: Any) -> Any:
        return (np.exp(values) if is_factor else np.asarray(values)).tolist()

    x, strip = curve.x, (high - low) / 4
    floor, ends = low - strip, [float(x[0]), float(x[-1])]
    layers = []
    if density is not None and any(density.rows):
        ends = [density.edges[0], density.edges[-1]]
        tops = floor + 0.9 * strip * np.array(density.rows) / max(density.rows)
        layers.append(_bars(density.edges, heights(tops), heights(floor), GREY))
    layers.append(_layer(_points(x=ends, y=heights([0, 0])), "line", **_DASHED))
    margin = 0.5 if _is_count(ends) else ends[1] / 200 - ends[0] / 200
    for first, last, is_positive in curve.filled:
        left, right = np.clip([first - margin, last + margin], ends[0], ends[1]).tolist()
        shade = [{"x": left, "x2": right, "y": heights(low), "y2": heights(high)}]
        layers.append(_layer(shade, "rect", color=ORANGE if is_positive else BLUE, opacity=0.25))
    for own in curve.stretches():
        if curve.band is not None:
            spans = zip(x[own].tolist(), heights(curve.band[own].clip(low, high)), strict=True)
            area = [{"x": at, "y": bottom, "y2": top} for at, (bottom, top) in spans]
            layers.append(_layer(area, "area", color=colours[0], opacity=0.2))
        lines = heights(curve.scores[own].clip(low, high).T)
        for column, colour in zip(lines, colours, strict=True):
            points = _points(x=x[own].tolist(), y=column)
            is_lone = len(own) == 1
            layers.append(
                _layer(points, "circle", color=colour) if is_lone else _line(points, colour)
            )
    upward: Spec = {"domain": heights([floor, high]), "nice": False}
    labels: Spec = {"format": "+.3~%" if scale == "probability" else "+,.8~g"}
    if is_factor:
        upward["type"] = "log"
        labels = {"values": _odds_ticks(low, high), "labelExpr": "'×' + format(datum.value, ',~r')"}
    # The bars of whole numbers end at halves, which are no values of the column.
    ticks = {"grid": False} | ({"tickMinStep": 1, "format": "d"} if _is_count(ends) else _PLAIN)
    across = {"scale": {"domain": ends, "nice": False, "zero": False}, "axis": ticks}
    y = _axis("y", t(f"axis-{scale}"), scale=upward, axis=labels)
    return _chart(layers, _axis("x", None, **across), y, height=200)


def validation_curve(curve: ValidationCurve, t: Words) -> Spec:
    labels = [parameter_value(value) for value in curve.values]
    rows = zip(labels, curve.means, curve.standard_errors, strict=True)
    scored = [(label, mean, error) for label, mean, error in rows if mean is not None]
    band = [{"x": label, "y": mean - error, "y2": mean + error} for label, mean, error in scored]
    points = [{"x": label, "y": mean} for label, mean, _ in scored]
    chosen = [point for point in points if point["x"] == labels[curve.chosen]]
    layers = [
        _layer(band, "area", color=BLUE, opacity=0.15),
        _layer(points, "line", color=BLUE),
        _layer(chosen, "circle", color=ORANGE, size=110, opacity=1),
    ]
    across = {"type": "point", "domain": list(dict.fromkeys(labels))}
    x = _axis("x", curve.parameter, type="ordinal", scale=across, axis={"labelAngle": 0})
    return _chart(layers, x, _axis("y", t.metric(curve.metric), **_NO_ZERO), height=200)


def actual_by_predicted(residuals: Residuals, t: Words) -> Spec:
    predicted = [each.predicted for each in residuals.bins]
    points = _points(x=predicted, y=[each.actual for each in residuals.bins])
    layers = [
        _diagonal(min(predicted), max(predicted)),
        _layer(points, "circle", color=BLUE, size=50, opacity=1),
    ]
    x, y = _axis("x", t("axis-predicted"), **_NO_ZERO), _axis("y", t("axis-actual"), **_NO_ZERO)
    return _chart(layers, x, y)


def errors_by_predicted(residuals: Residuals, t: Words) -> Spec:
    bins = residuals.bins

    def spread(low: int, high: int, **style: Any) -> Spec:
        ends = [{"x": b.predicted, "y": b.errors[low], "y2": b.errors[high]} for b in bins]
        return _layer(ends, "rule", color=BLUE, **style)

    medians = [{"x": each.predicted, "y": each.errors[2]} for each in bins]
    layers = [
        _layer(_points(x=[bins[0].predicted, bins[-1].predicted], y=[0, 0]), "line", **_DASHED),
        spread(0, 4, opacity=0.5),
        spread(1, 3, opacity=0.5, strokeWidth=5),
        _layer(medians, "circle", color=BLUE, opacity=1),
    ]
    x, y = _axis("x", t("axis-predicted"), **_NO_ZERO), _axis("y", t("axis-error"), axis=_PLAIN)
    return _chart(layers, x, y)


def error_histogram(residuals: Residuals, t: Words) -> Spec:
    layers = [_bars(residuals.edges, residuals.rows, 0, BLUE)]
    return _chart(layers, _axis("x", t("axis-error"), axis=_PLAIN), _axis("y", t("rows")))


def parameter_value(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _is_count(ends: Sequence[float]) -> bool:
    return all(end % 1 == 0.5 and abs(end) < 10_000 for end in ends)


def _odds_ticks(low: float, high: float) -> list[float]:
    """Round multiples of the odds, about five of them, with 1 among them."""
    if high - low < 1.4:
        return [
            f for f in (0.4, 0.6, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 2, 3) if low <= math.log(f) <= high
        ]
    base = next(base for base in (2, 4, 10, 100, 1e3, 1e4) if high - low <= 6 * math.log(base))
    powers = range(math.ceil(low / math.log(base)), math.floor(high / math.log(base)) + 1)
    return [float(base) ** power for power in powers]


def _chart(layers: list[Spec], x: Spec, y: Spec, height: int = 270, width: int = 300) -> Spec:
    return {
        "width": width,
        "height": height,
        "autosize": {"type": "fit", "contains": "padding"},
        "background": "transparent",
        "config": _CONFIG,
        "encoding": {"x": x, "y": y},
        "layer": layers,
    }


def _axis(field: str, title: str | None, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", "title": title} | more


def _points(x: Iterable[float], y: Iterable[float]) -> list[Spec]:
    return [{"x": across, "y": up} for across, up in zip(x, y, strict=True)]


def _layer(values: list[Spec], mark: str, **style: Any) -> Spec:
    ends = {name: {"field": name} for name in ("x2", "y2") if values and name in values[0]}
    return {"data": {"values": values}, "mark": {"type": mark, **style}, "encoding": ends}


def _line(points: list[Spec], colour: str, interpolate: str = "linear") -> Spec:
    return _layer(points, "line", color=colour, interpolate=interpolate, order=False)


def _diagonal(low: float, high: float) -> Spec:
    return _layer(_points(x=[low, high], y=[low, high]), "line", **_DASHED)


def _bars(edges: Sequence[float], tops: Sequence[float], floor: float, colour: str) -> Spec:
    bars = zip(pairwise(edges), tops, strict=True)
    values = [{"x": left, "x2": right, "y": top, "y2": floor} for (left, right), top in bars]
    return _layer(values, "rect", color=colour, stroke="white", strokeWidth=0.5)
