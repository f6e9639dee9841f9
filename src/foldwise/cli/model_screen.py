"""A tree's rules and a model's effects, on the terminal."""

import math
from functools import partial

import numpy as np

from foldwise.arrays import Floats
from foldwise.cli.screen import show, show_heading, show_rows
from foldwise.families.base.form import Scale
from foldwise.study.describe.effects import EffectsView, EffectView, Interaction
from foldwise.study.describe.tree_view import RuleView, TreeView
from foldwise.study.summary import Summary

_SHOWN_POINTS = 5
_SHOWN_MEANS, _SHOWN_PAIRS = 8, 3
_NOTABLE_SHRINKAGE = 0.05


def show_rules(summary: Summary, tree: TreeView, most: int) -> None:
    title = (
        "Rules" if tree.model == summary.model else "Rules of the best tree, which was not chosen"
    )
    part = f": the {most} largest of {tree.leaves:,}" if tree.leaves > most else ""
    show_heading(title + part)
    for rule in tree.rules[:most]:
        show(f"  IF {' AND '.join(rule.conditions) or 'always'} THEN {_conclusion(summary, rule)}")


def _conclusion(summary: Summary, rule: RuleView) -> str:
    rows = f"{rule.rows:,} row{'s' * (rule.rows != 1)}"
    if rule.decision is None:
        return f"{summary.target} = {rule.estimate[0]:.6g}  ({rows})"
    positive, names = summary.positive_position, summary.class_names
    about = rule.decision if positive is None else positive
    rate = f'{rule.rates[about]:.0%} "{names[about]}"'
    if abs(rule.estimate[about] - rule.rates[about]) >= _NOTABLE_SHRINKAGE:
        rate += f", expect {rule.estimate[about]:.0%}"
    return f"{summary.target} = {names[rule.decision]}  ({rows}, {rate})"


def show_effects(summary: Summary, effects: EffectsView, most: int) -> None:
    positive, scale = summary.positive_position, effects.scale
    subject = "odds" if scale == "log-odds" else "chance"
    heading = "Effects" if effects.interactions is None else "Mean effects"
    if not summary.classes:
        show_heading(f"{heading} on {summary.target}")
    elif positive is not None:
        show_heading(f'{heading} on the {subject} of "{summary.class_names[positive]}"')
    else:
        show_heading(f"{heading} on the {subject}, for the class that each column moves most")
    rows = []
    for effect in effects.columns[
        : most if effects.interactions is None else min(most, _SHOWN_MEANS)
    ]:
        score, about = _moved_most(summary, np.array(effect.values))
        rows.append([effect.feature, about + _effect_words(effect, score, scale)])
    show_rows(rows)
    if effects.interactions:
        show_heading("Columns that act together")
        show_rows(_pair_words(summary, pair, scale) for pair in effects.interactions[:_SHOWN_PAIRS])


def _moved_most(summary: Summary, values: Floats) -> tuple[int, str]:
    score = int(np.abs(values).max(axis=0, initial=0).argmax())
    return score, f'"{summary.class_names[score]}": ' if values.shape[1] > 1 else ""


def _pair_words(summary: Summary, pair: Interaction, scale: Scale) -> list[str]:
    words = ""
    if pair.where:
        score, about = _moved_most(summary, np.array([pair.values]))
        sides = zip(pair.features, pair.where, strict=True)
        where = " and ".join(f"{name} {each.relation} {each.value}" for name, each in sides)
        words = f"{about}a further {_size(pair.values[score], scale)} where {where}"
    return [" and ".join(pair.features), words]


def _size(value: float, scale: Scale) -> str:
    if scale in ("log-odds", "log-outcome"):
        return f"x{math.exp(min(value, 700)):.3g}"
    return f"{value:+z.1%}" if scale == "probability" else f"{float(f'{value:.4g}'):+,.10g}"


def _effect_words(effect: EffectView, score: int, scale: Scale) -> str:
    size = partial(_size, scale=scale)
    values = [row[score] for row in effect.values]
    if effect.step is not None:
        words = f"{size(values[0] * effect.step)} for each +{effect.step:,g}"
    elif effect.kind == "curve":
        shown = np.unique(np.linspace(0, len(values) - 1, _SHOWN_POINTS).round().astype(int))
        words = ", ".join(f"{size(values[at])} at {effect.x[at]:,.6g}" for at in shown)
    else:
        pairs = [p for p in zip(effect.levels, values, strict=True) if p[0] != effect.reference]
        strongest = sorted(pairs, key=lambda pair: -abs(pair[1]))[:_SHOWN_POINTS]
        words = ", ".join(f"{size(value)} if {level}" for level, value in strongest)
        words += f" and {len(pairs) - len(strongest):,} more" * (len(pairs) > len(strongest))
        words += f" (against {effect.reference})" * (effect.reference is not None)
    return words if effect.blank is None else f"{words}; {size(effect.blank[score])} if blank"
