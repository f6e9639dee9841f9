"""A row's reasons as formulas. They follow `model/reasons.py`, and are tested against it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from foldwise.arrays import Array, Floats
from foldwise.errors import InputError
from foldwise.expression.nodes import (
    Node,
    Operand,
    apply,
    as_node,
    blocks,
    case,
    first_filled,
    total,
    when,
)
from foldwise.expression.scores import Bands, Curve, Grid, Lookup, Points
from foldwise.expression.trees import Tree
from foldwise.families.base.contributions import toward_log_odds
from foldwise.families.base.effects import Effect, Slope
from foldwise.families.base.terms import Terms
from foldwise.messages import text
from foldwise.model.amounts import suffix_of
from foldwise.model.card_words import named_characteristics
from foldwise.model.deployed import DeployedModel
from foldwise.model.ordinary import OrdinaryRange, is_common_range, ordinary_range
from foldwise.model.phrases import ROUNDING, blank_phrase, level_phrases, number_note
from foldwise.table.schema import Column, Feature

_MOST_REASONS, _MOST_LEAVES = 10, 2000


@dataclass(frozen=True)
class _Candidate:
    """A column that may be a reason, if its strength is above 0."""

    strength: Node
    phrase: Node


@dataclass(frozen=True)
class _Contributions:
    """What each feature adds. Of a tree, also its range as text, and whether that is common."""

    values: Sequence[Node]
    notes: Sequence[Node] | None = None
    common: Sequence[Node] | None = None


def reason_nodes(
    model: DeployedModel,
    features: Sequence[Node],
    outputs: Sequence[Node],
    prediction: Node,
    count: int,
) -> dict[str, Node]:
    if not 0 < count <= _MOST_REASONS:
        raise InputError(f"--reasons is {count}. An export can give from 1 to {_MOST_REASONS}.")
    if model.form.can("as_card"):
        return _ranked(model, _of_card(model, features, outputs), as_node(0), count)
    classes = model.schema.target.labels
    chosen = case(
        ((label, at) for at, label in enumerate(classes)), 0, of=prediction.named("class")
    )
    if model.form.can("as_tree"):
        found = _of_tree(model, outputs, chosen.named("class"))
    elif model.form.can("effects"):
        found = _of_effects(model, features, chosen.named("class"))
    else:
        raise _refusal(model, "is no tree, scorecard or sum of effects")
    values = found.values
    if not classes:
        sign = when(total("effects", values) < 0, -1, 1).named("side")
        values = [(sign * each).named("effect") for each in values]
    noise = ROUNDING * total("effects", (apply("abs", each) for each in values))
    found = _Contributions(values, found.notes, found.common)
    return _ranked(model, _by_column(model, features, found), noise, count)


def _refusal(model: DeployedModel, cause: str) -> InputError:
    return InputError(
        f'--reasons cannot be exported for this "{model.name}" model, which {cause}. '
        "Leave the flag out, or get the reasons from foldwise predict."
    )


def _ranked(
    model: DeployedModel, candidates: Sequence[_Candidate], noise: Node, count: int
) -> dict[str, Node]:
    """Of equal strengths, the first column's wins."""
    strengths = [each.strength.named("strength") for each in candidates]
    phrases = [each.phrase.named("phrase") for each in candidates]
    reasons, taken = {}, list[Node]()
    for rank in range(count):
        left = [
            when(apply("or", *(own.equals(at) for own in taken)), 0, each) if taken else each
            for at, each in enumerate(strengths)
        ]
        best = apply("greatest", noise, *left).named("strongest")
        which = case(((each, at) for at, each in enumerate(left)), -1, of=best)
        taken.append(when(best > noise, which, -1).named("reason"))
        otherwise = None if rank else text("export.no-reason", model.lang)
        reasons[f"reason_{rank + 1}"] = case(
            [*enumerate(phrases)] or [(0, "")], otherwise, of=taken[-1]
        )
    return reasons


def _of_card(
    model: DeployedModel, features: Sequence[Node], outputs: Sequence[Node]
) -> list[_Candidate]:
    (points,) = (block for block in blocks(outputs) if isinstance(block, Points))
    found = []
    for named, band in zip(named_characteristics(model), points.inputs, strict=True):
        each, (*words, last) = named.characteristic, named.reasons()
        place = band if named.feature.levels is None else features[each.column]
        lost = case(enumerate(each.shortfalls().tolist()), 0, of=band)
        found.append(_Candidate(lost, case(enumerate(words), last, of=place)))
    return found


def _of_tree(model: DeployedModel, outputs: Sequence[Node], chosen: Node) -> _Contributions:
    """A row's contributions are those of its leaf, whose estimates also decide its class."""
    from foldwise.families.tree.contributions import of_leaves

    (block,) = (each for each in blocks(outputs) if isinstance(each, Tree))
    tree, leaves = model.form.as_tree(), np.array(list(block.leaves))
    if block.shares_rows():
        raise _refusal(model, "shares a row with a blank among several leaves")
    if model.encoding.rotation is not None or len(tree.term_column):
        raise _refusal(model, "splits on sums of columns")
    if len(leaves) > _MOST_LEAVES:
        raise _refusal(model, f"has over {_MOST_LEAVES:,} leaves")
    toward = np.ones((len(leaves), 1))
    if model.rule is not None:
        toward = np.eye(model.n_outputs)[model.rule.decide(tree.estimate[leaves])]
    terms, size = Terms.of(model.schema, model.encoding), len(model.schema.features)
    found, leaf = of_leaves(tree, terms, leaves, toward, size), block.leaf
    assert found.bounds is not None
    found.values[np.abs(found.values) <= ROUNDING * np.abs(found.base)[:, None]] = 0

    def by_leaf(values: Sequence[Operand], is_listed: Array, otherwise: Operand) -> Node:
        listed = np.flatnonzero(is_listed).tolist()
        return case(((int(leaves[at]), values[at]) for at in listed), otherwise, of=leaf)

    values, notes, common = [], [], []
    for at, (column, _) in enumerate(_described(model)):
        own, bounds = found.values[:, at], found.bounds[:, :, at]
        frame = pl.DataFrame({"low": bounds[0], "high": bounds[1]})
        texts = frame.with_columns(note=number_note(model, at, column))["note"].to_list()
        is_bounded = np.isfinite(bounds).any(axis=0)
        values.append(by_leaf(own.tolist(), own, 0.0).named("effect"))
        notes.append(by_leaf(texts, is_bounded, _plain_note(model, at, column)))
        is_common = is_common_range(column, bounds) if column.profile else own * 0
        common.append(leaf.equals(*leaves[np.flatnonzero(is_common)].tolist()))
    return _Contributions(values, notes, common)


def _of_effects(model: DeployedModel, features: Sequence[Node], chosen: Node) -> _Contributions:
    effects = model.form.effects(model.schema, model.encoding)
    if effects.encoding.passed != tuple(range(len(features))):
        raise _refusal(model, "has curves on principal components")
    mixes = toward_log_odds(np.eye(model.n_outputs))
    mixes, sign = (mixes[1:], 2 * chosen - 1) if model.n_outputs == 2 else (mixes, None)
    halves: list[list[tuple[list[Node], Floats]]] = [[] for _ in features]
    for pair in effects.pairs:
        bands = [
            Bands([features[side.column]], _listed(side.cuts), _listed(side.groups), side.size - 1)
            for side in pair.sides
        ]
        for at in pair.columns:
            halves[at].append(([each.output(type="integer") for each in bands], pair.values / 2))
    values = []
    for at, (x, effect) in enumerate(zip(features, effects.columns, strict=True)):
        by_class = []
        for mix in mixes:
            mean = 0.0 if effects.means is None else float(effects.means[at] @ mix)
            grids = (Grid(own, (half @ mix).tolist()).output() for own, half in halves[at])
            by_class.append(total("effect", [_effect(effect, x, mix) - mean, *grids]))
        value = case(enumerate(by_class[:-1]), by_class[-1], of=chosen)
        values.append((value if sign is None else sign * value).named("effect"))
    return _Contributions(values)


def _listed(values: Array | None) -> list[int] | None:
    return None if values is None else values.tolist()


def _effect(effect: Effect, x: Node, mix: Floats) -> Node:
    values, blank = (effect.values @ mix).tolist(), float(effect.missing @ mix)
    if effect.is_zero:
        return as_node(0.0)
    if isinstance(effect, Slope):
        return first_filled((x - effect.origin) * values[0], blank)
    if effect.knots is None:
        return Lookup([x], values, blank).output()
    return Curve([x], effect.knots.tolist(), values, blank).output()


def _described(model: DeployedModel) -> list[tuple[Column, Feature]]:
    return [(column, feature) for column in model.schema.columns for feature in column.features]


def _by_column(
    model: DeployedModel, features: Sequence[Node], found: _Contributions
) -> list[_Candidate]:
    """A date speaks through its strongest part, and a number through its code if it has one."""
    phrases = []
    for at, (column, feature) in enumerate(_described(model)):
        x, blank = features[at], blank_phrase(model, column)
        if feature.levels is not None:
            phrases.append(case(enumerate(level_phrases(model, column, feature)), blank, of=x))
            continue
        note = _plain_note(model, at, column) if found.notes is None else found.notes[at]
        words = apply("join", f"{feature.name} = ", _amount(x, column), note)
        phrases.append(when(x.is_blank(), blank, words))
    candidates, start = [], 0
    for column in model.schema.columns:
        own = slice(start, start + len(column.features))
        x, parts, phrase = features[start], found.values[own], phrases[start]
        if column.special:
            phrase = when(features[start + 1] > 0, phrases[start + 1], phrase)
        elif len(parts) > 1:
            strongest = apply("greatest", *parts).named("strongest part")
            phrase = case(zip(parts, phrases[own], strict=True), of=strongest)
        strength = apply("add", *parts) if len(parts) > 1 else parts[0]
        if (usual := ordinary_range(model.schema, column, found.common is not None)) is not None:
            strength = when(_within(x, usual), 0.0, strength)
        if found.common is not None:
            strength = when(found.common[start] & ~x.is_blank(), 0.0, strength)
        candidates.append(_Candidate(strength, phrase))
        start = own.stop
    return candidates


def _plain_note(model: DeployedModel, position: int, column: Column) -> str:
    unbounded = pl.DataFrame({"low": [np.inf], "high": [np.inf]})
    return unbounded.select(number_note(model, position, column)).item()


def _within(x: Node, usual: OrdinaryRange) -> Node:
    return (x >= usual[0]) & (x <= usual[1])


def _amount(x: Node, column: Column) -> Node:
    if column.number and column.number.percent:
        x = apply("round", x * 1e12) / 1e10
    return apply("join", apply("number_text", x), suffix_of(column))
