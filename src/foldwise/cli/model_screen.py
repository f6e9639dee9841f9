"""A tree's rules and a model's effects, on the terminal."""

import math
from collections.abc import Iterator

import numpy as np

from foldwise.arrays import Floats
from foldwise.cli.language import say
from foldwise.cli.screen import show, show_heading, show_rows
from foldwise.core.terminal import amount_text
from foldwise.families.base.form import Scale
from foldwise.families.base.outline import level_label, outline
from foldwise.study.describe.effects import EffectsView, EffectView, Interaction
from foldwise.study.describe.pair_view import PairView
from foldwise.study.describe.tree_view import RuleView, TreeView
from foldwise.study.describe.unanimous import Unanimous
from foldwise.study.summary import Summary

_SHOWN_POINTS = 5
_SHOWN_PAIRS = 5
_MAIN_COLUMNS, _MAIN_POINTS = 4, 3
_LONGEST_NAME = 36
_TOLERATED_SHARE = 0.05  # Of a curve's height. Points that add less are left out.
_NOTABLE_SHRINKAGE = 0.05


def show_rules(summary: Summary, tree: TreeView, most: int) -> None:
    show_heading(
        say("rules-largest" if tree.leaves > most else "rules", most=most, all=tree.leaves)
    )
    for rule in tree.rules[:most]:
        conditions = say("rule-and").join(rule.conditions) or say("always")
        show(f"  {say('rule', conditions=conditions, conclusion=_conclusion(summary, rule))}")


def _conclusion(summary: Summary, rule: RuleView) -> str:
    rows = say("report.row-count", count=rule.rows)
    if rule.decision is None:
        return f"{summary.target} = {amount_text(rule.estimate[0])}  ({rows})"
    positive, names = summary.positive_position, summary.class_names
    about = rule.decision if positive is None else positive
    rate = f'{rule.rates[about]:.0%} "{names[about]}"'
    if abs(rule.estimate[about] - rule.rates[about]) >= _NOTABLE_SHRINKAGE:
        rate += say("expect", share=rule.estimate[about])
    return f"{summary.target} = {names[rule.decision]}  ({rows}, {rate})"


def _show_title(summary: Summary, effects: EffectsView) -> None:
    positive, scale = summary.positive_position, effects.scale
    subject = say("odds" if scale == "log-odds" else "chance")
    heading = say("effects" if effects.interactions is None else "mean-effects")
    kind = "number" if not summary.classes else "classes" if positive is None else "class"
    name = summary.target if positive is None else summary.class_names[positive]
    show_heading(say(f"on-{kind}", effects=heading, subject=subject, name=name))


def show_main_effects(summary: Summary, effects: EffectsView) -> None:
    """A line for each of the strongest columns, and one for the strongest pair."""
    _show_title(summary, effects)
    rows = []
    for effect in effects.columns[:_MAIN_COLUMNS]:
        about, cases = _cases(summary, effect, effects.scale, _MAIN_POINTS)
        kind = "step" if effect.step is not None else "at" if effect.kind == "curve" else "if"
        sizes = {say("reference"): say("the-reference")}
        parts = [say(f"case-{kind}", size=sizes.get(own, own), case=c) for c, own in cases if own]
        rows.append([_short(effect.feature), about + "; ".join(parts)])
    show_rows(rows)
    if pairs := _pair_rows(summary, effects):
        show_rows(pairs[:1])
    if (weaker := len(effects.columns) - len(rows)) or not rows:
        show(f"  {say('weaker-columns' if rows else 'none-helped', count=weaker)}", "dim")


def show_effects(summary: Summary, effects: EffectsView, most: int) -> None:
    _show_title(summary, effects)
    scale, shown = effects.scale, effects.columns[:most]
    show_rows((row for effect in shown for row in _effect_rows(summary, effect, scale)), right=[2])
    if weaker := len(effects.columns) - len(shown):
        show(f"  {say('weaker-columns', count=weaker)}", "dim")
    if effects.unused:
        show(f"  {say('dropped', columns=_short(level_label(effects.unused)))}", "dim")
    if pairs := _pair_rows(summary, effects):
        show_heading(say("report.interactions"))
        show_rows(pairs[:_SHOWN_PAIRS])
        if (weaker := len(pairs) - _SHOWN_PAIRS) > 0:
            show(f"  {say('weaker-pairs', count=weaker)}", "dim")


def _pair_rows(summary: Summary, effects: EffectsView) -> list[list[str]]:
    rows = [_interaction_row(summary, pair, effects.scale) for pair in effects.interactions or ()]
    return rows + [_pair_row(summary, pair, effects.scale) for pair in effects.pairs]


def _moved_most(summary: Summary, values: Floats) -> tuple[int, str]:
    score = int(np.abs(values).max(axis=0, initial=0).argmax())
    return score, f'"{summary.class_names[score]}": ' if values.shape[1] > 1 else ""


def _interaction_row(summary: Summary, pair: Interaction, scale: Scale) -> list[str]:
    if not pair.where:
        return [say("and").join(map(_short, pair.features))]
    score, about = _moved_most(summary, np.array([pair.values]))
    sides = zip(pair.features, pair.where, strict=True)
    where = say("and").join(f"{_short(name)} {e.relation} {_short(e.value)}" for name, e in sides)
    return [about + say("further", size=_size(pair.values[score], scale), where=where)]


def _pair_row(summary: Summary, pair: PairView, scale: Scale) -> list[str]:
    down, across, _ = pair.clearest
    values = pair.values[down][across]
    score, about = _moved_most(summary, np.array([values]))
    sides = zip(pair.features, (pair.bands[0][down], pair.bands[1][across]), strict=True)
    where = say("and").join(
        say("is", name=_short(name), band=_short(band or say("report.blank")))
        for name, band in sides
    )
    return [about + say("further", size=_size(values[score], scale), where=where)]


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"


def _size(value: float, scale: Scale) -> str:
    if scale in ("log-odds", "log-outcome"):
        factor = math.exp(min(value, 700))
        return f"x{factor:,.0f}" if 100 <= factor < 1e9 else f"x{factor:.3g}"
    return f"{value:+z.1%}" if scale == "probability" else f"{float(f'{value:.4g}'):+,.10g}"


def _effect_rows(summary: Summary, effect: EffectView, scale: Scale) -> Iterator[list[str]]:
    """The column's name on the first, and then a case with its effect."""
    about, cases = _cases(summary, effect, scale, _SHOWN_POINTS)
    score = _moved_most(summary, np.array(effect.values))[0]
    cases += [
        (say("report.code", code=code), _size(own[score], scale))
        for code, own in effect.codes.items()
    ]
    cases += (
        [] if effect.blank is None else [(say("report.blank"), _size(effect.blank[score], scale))]
    )
    for at, (case, size) in enumerate(cases):
        yield ["", case, size] if at else [_short(effect.feature), case, size, about.rstrip(": ")]


def _cases(
    summary: Summary, effect: EffectView, scale: Scale, most: int
) -> tuple[str, list[tuple[str, str]]]:
    """The class that it moves most, if there are several, and about `most` cases with effects."""
    score, about = _moved_most(summary, np.array(effect.values))
    values = np.array(effect.values)[:, score]
    if effect.step is not None:
        return about, [
            (say("each-step", step=_amount(effect.step)), _size(values[0] * effect.step, scale))
        ]
    find = _curve_cases if effect.kind == "curve" else _level_cases
    return about, find(summary, effect, values, scale, most)


def _amount(value: float) -> str:
    return f"{float(f'{value:.6g}'):,.15g}"


def _every_row(summary: Summary, found: Unanimous) -> str:
    return say("every-row", label=_short(summary.class_names[found.label]))


def _curve_cases(
    summary: Summary, effect: EffectView, values: Floats, scale: Scale, most: int
) -> list[tuple[str, str]]:
    """The points at which the curve turns most, and the ranges that one class fills."""
    x, cases = np.array(effect.x), []
    density = summary.charts.densities.get(effect.feature)
    if density is not None and density.edges:  # As on the page, the far tails are left out.
        inside = (density.edges[0] <= x) & (x <= density.edges[-1])
        x, values = (x[inside], values[inside]) if inside.sum() > 1 else (x, values)
    for found in effect.unanimous:
        is_outside = (x < found.low) | (x > found.high)
        x, values = x[is_outside], values[is_outside]
        ends = say("to").join(dict.fromkeys(map(_amount, (found.low, found.high))))
        cases.append((found.low, ends, _every_row(summary, found)))
    if len(x):
        ranks, tolerance = np.arange(float(len(x))), _TOLERATED_SHARE * float(np.ptp(values))
        kept = outline(ranks, values[:, None], most, tolerance)[0]
        cases += [(x[at], _amount(x[at]), _size(values[at], scale)) for at in kept]
    return [(case, size) for _, case, size in sorted(cases)]


def _level_cases(
    summary: Summary, effect: EffectView, values: Floats, scale: Scale, most: int
) -> list[tuple[str, str]]:
    sizes = {at: _size(value, scale) for at, value in enumerate(values)}
    sizes |= {int(found.low): _every_row(summary, found) for found in effect.unanimous}
    others = [at for at in sizes if effect.levels[at] != effect.reference]
    strongest = sorted(sorted(others, key=lambda at: -abs(values[at]))[:most])
    cases = [] if effect.reference is None else [(_short(effect.reference), say("reference"))]
    cases += [(_short(effect.levels[at]), sizes[at]) for at in strongest]
    more = len(others) - len(strongest)
    return cases + [(say("more", count=more), "")] * (more > 0)
