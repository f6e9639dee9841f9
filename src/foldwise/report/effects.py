"""A model's effects, as curves and as rows of a table, and its interactions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np
from msgspec import structs

from foldwise.arrays import Floats
from foldwise.families.base.form import Scale
from foldwise.report import plots
from foldwise.report.classes import BLUE, class_name, swatches
from foldwise.report.words import Words, clip, number
from foldwise.study.describe.effects import EffectsView, EffectView, Interaction
from foldwise.study.describe.pair_view import PairView
from foldwise.study.describe.unanimous import Unanimous
from foldwise.study.summary import Summary

_MOST_CURVES = 18
_MOST_LISTED = 30
_MOST_LEVELS = 12
_LARGEST_LOG_ODDS = 700.0  # Beyond it, the odds overflow.


@dataclass(frozen=True)
class Curve:
    feature: str
    plot: plots.Spec
    note: str


@dataclass(frozen=True)
class Term:
    """A level, a blank or a step up, with its effect on each of the classes shown."""

    label: str
    rows: int | None
    values: list[float]
    is_reference: bool = False
    spread: tuple[float, float] | None = None
    words: str = ""  # They take the place of the figures.


@dataclass(frozen=True)
class EffectTable:
    feature: str
    terms: list[Term]
    unlisted: int
    note: str = ""


@dataclass(frozen=True)
class Pair:
    name: str
    share: float
    example: str


@dataclass(frozen=True)
class HeatMap:
    down: str
    across: str
    about: str  # The class, if each has a score.
    columns: list[str]
    rows: list[tuple[str, list[float | None]]]  # None for a cell without training rows.
    largest: float  # The size of effect that gets the full colour.


@dataclass(frozen=True)
class DrawnEffects:
    model: str
    kind: str  # Part of the message keys of the heading and the explanation.
    scale: Scale
    curves: list[Curve]
    listed: list[EffectTable]
    largest: float  # The size of effect that fills a bar.
    unshown: int
    pairs: list[Pair] | None
    heat_maps: list[HeatMap]
    has_bands: bool
    unused: str


def drawn_effects(summary: Summary, effects: EffectsView, t: Words) -> DrawnEffects:
    scale = effects.scale
    ranks = {each.column: rank for rank, each in enumerate(summary.importance)}
    columns = [with_flag_levels(summary, each) for each in effects.columns]
    columns.sort(key=lambda each: ranks.get(each.column, len(ranks)))
    curved = [each for each in columns if each.kind == "curve"]
    others = [each for each in columns if each.kind != "curve"]
    listed = [_table(summary, each, t) for each in others[:_MOST_LISTED]]
    if effects.model != summary.model == summary.effects[0].model:
        # Two models divide a shared effect differently, and would seem to contradict each other.
        for at, each in enumerate(others[:_MOST_LISTED]):
            if each.feature in summary.charts.overlaps:
                words = t("overlap-elsewhere", other=clip(summary.charts.overlaps[each.feature][0]))
                listed[at] = EffectTable(
                    clip(each.feature), [Term("", None, [0.0], words=words)], 0
                )
    terms = (term for each in listed for term in each.terms if not term.words)
    sizes = (abs(value) for term in terms for value in term.values)
    kinds = ("additive", "additive-number") if effects.centred else ("odds", "number")
    kind = kinds[scale != "log-odds"]
    curves = list(_curves(summary, curved[:_MOST_CURVES], scale, t))
    unshown = len(effects.columns) - len(curves) - len(listed)
    # Odds that hardly move must not fill a bar.
    largest = max([math.log(2) * (scale == "log-odds"), *sizes]) or 1.0
    pairs = None
    if effects.interactions is not None:
        kind, pairs = "shapley", [_pair(summary, each, scale, t) for each in effects.interactions]
    banded = pairs is None and len(summary.classes) <= 2 and any(e.low for e in effects.columns)
    return DrawnEffects(
        *(effects.model, kind, scale, curves, listed, largest, unshown, pairs),
        heat_maps=[_heat_map(summary, each, scale, t) for each in effects.pairs],
        has_bands=banded,
        unused=clip(", ".join(effects.unused)),
    )


def with_flag_levels(summary: Summary, effect: EffectView) -> EffectView:
    """A number that is only ever 0 or 1 has two levels, and nothing between them."""
    density = summary.charts.densities.get(effect.feature)
    if effect.kind == "levels" or density is None or not density.levels:
        return effect
    effect = structs.replace(effect, kind="levels", levels=density.levels)
    if effect.step is not None:
        values = [[0.0] * len(effect.values[0]), effect.values[0]]
        return structs.replace(effect, step=None, values=values, reference="0")

    def at_both(rows: list[list[float]]) -> list[list[float]]:
        return np.transpose([np.interp([0, 1], effect.x, y) for y in np.transpose(rows)]).tolist()

    ends = {name: at_both(getattr(effect, name)) for name in ("values", "low", "high")}
    return structs.replace(effect, **ends)


def overlap(summary: Summary, feature: str, t: Words) -> str:
    if feature not in summary.charts.overlaps:
        return ""
    other, correlation = summary.charts.overlaps[feature]
    return t("overlap", other=clip(other), correlation=number(correlation))


def effect_size(value: float, scale: Scale) -> str:
    if scale in ("log-odds", "log-outcome"):
        factor = math.exp(min(value, _LARGEST_LOG_ODDS))
        return f"×{factor:.2f}" if 0.1 <= factor < 10 else f"×{number(factor, 2)}"
    if scale == "probability":
        return f"{value:+z.1%}".replace("-", "−")
    return f"{'+' * (value > 0)}{number(value, 3)}"


def _pair(summary: Summary, pair: Interaction, scale: Scale, t: Words) -> Pair:
    names, example = [clip(name) for name in pair.features], ""
    if pair.where:
        sides = zip(names, pair.where, strict=True)
        first, second = (f"{name} {each.relation} {clip(each.value)}" for name, each in sides)
        score = int(np.abs(pair.values).argmax())
        size = effect_size(pair.values[score], scale)
        if len(pair.values) > 1:
            size = t("effect-for-class", effect=size, label=class_name(summary, score))
        example = t("interaction-example", first=first, second=second, effect=size)
    return Pair(" × ".join(names), pair.share, example)


def _heat_map(summary: Summary, pair: PairView, scale: Scale, t: Words) -> HeatMap:
    score, has_rows = pair.clearest[2], np.array(pair.rows) > 0
    values = np.array(pair.values)[..., score]
    down, across = ([t("blank") if b is None else clip(b) for b in own] for own in pair.bands)
    about = t("pair-for-class", label=class_name(summary, score)) if summary.classes[2:] else ""
    rows = list(zip(down, np.ma.array(values, mask=~has_rows).tolist(), strict=True))
    least = math.log(2) * (scale == "log-odds")
    largest = float(np.abs(values[has_rows]).max(initial=least)) or 1.0
    return HeatMap(clip(pair.features[0]), clip(pair.features[1]), about, across, rows, largest)


def _every_row(summary: Summary, found: Unanimous, t: Words) -> str:
    return t("every-row", label=class_name(summary, found.label))


def _shown_scores(summary: Summary, values: list[list[float]]) -> Floats:
    """(points, classes shown). Only differences between classes count, so they are centred."""
    if len(summary.classes) <= 2:
        return np.array(values).reshape(-1, 1)
    scores = np.array(values).reshape(-1, len(summary.classes))
    shown = [swatch.position for swatch in swatches(summary)]
    return (scores - scores.mean(axis=1, keepdims=True))[:, shown]


def _curves(summary: Summary, effects: list[EffectView], scale: Scale, t: Words) -> Iterator[Curve]:
    drawings = [_drawing(summary, effect) for effect in effects]
    # One scale for all, so that a weak column looks flat beside a strong one.
    lines = [each.scores[each.is_drawn] for each in drawings]
    low = min((scores.min(initial=0) for scores in lines), default=0.0)
    high = max((scores.max(initial=0) for scores in lines), default=0.0)
    # A band may leave the picture where rows are few, rather than flatten every curve.
    bands = [each.band[each.is_drawn] for each in drawings if each.band is not None]
    reach = (high - low) / 4
    low = max(min([low, *(band.min(initial=0) for band in bands)]), low - reach)
    high = min(max([high, *(band.max(initial=0) for band in bands)]), high + reach)
    colours = [swatch.colour for swatch in swatches(summary)] or [BLUE]
    for effect, drawing in zip(effects, drawings, strict=True):
        density = summary.charts.densities.get(effect.feature)
        plot = plots.effect_curve(drawing, colours, scale, (low, high), density, t)
        yield Curve(clip(effect.feature), plot, t.paragraph(_notes(summary, effect, scale, t)))


def _drawing(summary: Summary, effect: EffectView) -> plots.Drawing:
    (x, scores), band = curve_points(summary, effect), None
    if effect.low and len(summary.classes) <= 2:  # The bands of several would hide each other.
        band = np.hstack([curve_points(summary, effect, e)[1] for e in (effect.low, effect.high)])
    filled = [(e.low, e.high, e.label == summary.positive_position) for e in effect.unanimous]
    return plots.Drawing(x, scores, band, filled)


def _notes(summary: Summary, effect: EffectView, scale: Scale, t: Words) -> list[str]:
    notes = [overlap(summary, effect.feature, t)]
    for found in effect.unanimous:
        low, high, label = number(found.low), number(found.high), class_name(summary, found.label)
        entry = "every-row-at" if found.low == found.high else "every-row-between"
        notes.append(t(entry, low=low, high=high, label=label, rows=found.rows))
    if len(summary.classes) <= 2:
        for code, (value,) in effect.codes.items():
            notes.append(t("effect-of-code", code=code, effect=effect_size(value, scale)))
        if effect.blank is not None:
            notes.append(t("effect-of-blank", effect=effect_size(effect.blank[0], scale)))
    return notes


def curve_points(
    summary: Summary, effect: EffectView, values: list[list[float]] | None = None
) -> tuple[Floats, Floats]:
    """x (points,) and the scores (points, classes shown), over the range of the histogram."""
    knots, scores = np.array(effect.x), _shown_scores(summary, values or effect.values)
    x, density = knots, summary.charts.densities.get(effect.feature)
    if density is not None and density.edges:
        x = np.unique(knots.clip(density.edges[0], density.edges[-1]))
    return x, np.column_stack([np.interp(x, knots, column) for column in scores.T])


def _table(summary: Summary, effect: EffectView, t: Words) -> EffectTable:
    density = summary.charts.densities.get(effect.feature)
    scores = _shown_scores(summary, effect.values)
    if effect.step is not None:
        label = t("each-step", step=number(effect.step))
        terms = [Term(label, None, (scores[0] * effect.step).tolist())]
    else:
        rows = dict(zip(density.levels, density.rows, strict=False)) if density else {}
        ends = zip(effect.low, effect.high, strict=True)
        spreads = [(low[0], high[0]) for low, high in ends if len(low) == 1]
        terms = [
            Term(clip(level), rows.get(level), values, level == effect.reference, spread)
            for level, values, spread in zip_longest(effect.levels, scores.tolist(), spreads)
        ]
        for found in effect.unanimous:
            at, words = int(found.low), _every_row(summary, found, t)
            terms[at] = replace(terms[at], words=words)
    commonest = sorted(range(len(terms)), key=lambda at: -(terms[at].rows or 0))[:_MOST_LEVELS]
    kept = [terms[at] for at in sorted(commonest)]
    for code, own in effect.codes.items():
        kept.append(Term(t("code", code=code), None, _shown_scores(summary, [own])[0].tolist()))
    if effect.blank is not None:
        values = _shown_scores(summary, [effect.blank])[0].tolist()
        kept.append(
            Term(t("blank"), density.blank if density and not effect.codes else None, values)
        )
    return EffectTable(
        clip(effect.feature), kept, len(terms) - len(commonest), overlap(summary, effect.feature, t)
    )
