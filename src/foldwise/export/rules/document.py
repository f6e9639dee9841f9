"""A readable model as plain data: `--to rules` prints it as JSON, or as text."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import msgspec
import numpy as np

from foldwise.errors import InputError
from foldwise.families.base.effects import Effects, Kind, Slope
from foldwise.families.base.encoding import Encoding
from foldwise.families.base.pairs import PairEffect
from foldwise.families.tree.fitted.conditions import Condition, LevelSet, SumRange
from foldwise.families.tree.fitted.nodes import Tree
from foldwise.families.tree.fitted.rules import describe, leaf_rules
from foldwise.metrics.decisions import DecisionRule
from foldwise.model.card_view import CardView, card_view
from foldwise.model.deployed import DeployedModel
from foldwise.table.schema import Feature, Label


class LeafRule(msgspec.Struct, frozen=True):
    conditions: list[dict[str, Any]]
    prediction: Label
    probabilities: list[float] | None  # In the order of the classes.
    rows: int


class Component(msgspec.Struct, frozen=True):
    """constant + Σ weight * column, where a column's `blank` stands in for an empty cell."""

    name: str
    constant: float
    weights: dict[str, float]
    blank: dict[str, float]


class Item(msgspec.Struct, frozen=True, omit_defaults=True):
    """`points` has a row for each of `at`, and in it a number per score.

    A "slope" has one row, the points for each unit. A "curve" is straight between its numbers and
    flat beyond them. `blank` replaces the points of a blank cell or of a new level, and
    `code_points` those of a cell that holds one of the special `codes`.
    """

    column: str
    kind: Kind
    at: list[float] | list[str]
    points: list[list[float]]
    blank: list[float]
    codes: list[float] = []
    code_points: list[list[float]] = []


class Bands(msgspec.Struct, frozen=True, omit_defaults=True):
    """A number's bands end at its `cuts`, which they include. A last band is for blanks."""

    cuts: list[float] | None = None
    levels: list[list[str]] | None = None


class PairItem(msgspec.Struct, frozen=True):
    """`points[i][j]` has a number per score, for band i of one column and band j of the other."""

    columns: list[str]
    bands: list[Bands]
    points: list[list[list[float]]]


class Scorecard(msgspec.Struct, frozen=True, omit_defaults=True):
    """Two classes have one score, the log odds of the positive one. More have a score each."""

    start: list[float]
    items: list[Item]
    pairs: list[PairItem] = []
    centred: bool = False  # Each item averages 0 over the training rows.
    link: Literal["log"] | None = None  # With "log", the prediction is exp(total).
    limits: tuple[float, float] | None = None  # The prediction is kept between them.
    unused: list[str] = []  # The columns that were dropped.


class RulesDocument(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    model: str
    target: str
    classes: list[Label]
    positive: Label | None
    threshold: float | None
    costs: Sequence[Sequence[float]] | None
    new_levels: dict[str, str] = {}  # The level that a new one counts as, where it is no blank.
    special: dict[str, list[float]] = {}  # Each column's special codes.
    components: list[Component] = []
    rules: list[LeafRule] = []
    scorecard: Scorecard | None = None
    card: CardView | None = None  # Of --model scorecard, whose points are whole numbers.


def rules_document(model: DeployedModel) -> RulesDocument:
    form, target, rule = model.form, model.schema.target, model.rule or DecisionRule()
    if not (form.can("as_tree") or form.can("effects") or form.can("as_card")):
        raise InputError(
            f'The "{model.name}" model has no rules to print. Fit again with --model tree for '
            "rules, or --model scorecard,additive for points; or see predict --reasons."
        )
    effects = form.effects(model.schema, model.encoding) if form.can("effects") else None
    return RulesDocument(
        model=model.name,
        target=target.name,
        classes=list(target.labels),
        positive=None if model.positive is None else target.labels[model.positive],
        threshold=rule.threshold,
        costs=rule.costs,
        new_levels={c.name: c.level_names[-1] for c in model.schema.columns if c.pools_new},
        special={c.name: [e.value for e in c.special] for c in model.schema.columns if c.special},
        components=_components(model.schema.features, (effects or model).encoding),
        rules=_rules(model, form.as_tree()) if form.can("as_tree") else [],
        card=card_view(model),
        scorecard=_scorecard(model, effects) if effects else None,
    )


def _components(features: Sequence[Feature], encoding: Encoding) -> list[Component]:
    inputs = encoding.describe(features)[len(encoding.passed) :]
    terms = {features[term.feature].name: term for term in encoding.scaled}
    found = []
    for component, loadings in zip(inputs, encoding.rotation or (), strict=False):
        # In NumPy, unlike plain Python, an overflow here is noticed.
        slopes = np.divide(loadings, [term.scale for term in terms.values()])
        constant = -math.fsum(slopes * [term.center for term in terms.values()])
        weights = dict(zip(terms, slopes.tolist(), strict=True))
        blank = {name: term.fill for name, term in terms.items()}
        found.append(Component(component.name, constant, weights, blank))
    return found


def _scorecard(model: DeployedModel, effects: Effects) -> Scorecard:
    """The effects as points to add up, in the table's own units."""
    features, centred, items = model.schema.features, effects.means is None, []
    start, columns = effects.by_column(features)
    for feature, effect in columns.values():
        if centred and effect.is_zero:
            continue
        at: list[float] | list[str]
        kind, values, blank = effect.kind(feature), effect.values, effect.missing
        codes = np.zeros((0, len(start))) if effect.codes is None else effect.codes
        if isinstance(effect, Slope):
            # Points are counted from 0, and not from the line's origin.
            at_origin = effect.values[0] * effect.origin
            at, start, blank, codes = [1.0], start - at_origin, blank + at_origin, codes + at_origin
        elif kind == "curve" and effect.knots is not None:
            at = effect.knots.tolist()
        else:
            at = list(feature.levels or map(str, range(len(values))))
            values = effect.at(np.arange(len(at), dtype=float))
        points, missing, coded = ((model.sign * e + 0.0).tolist() for e in (values, blank, codes))
        special = list(map(float, feature.codes))
        items.append(Item(feature.name, kind, at, points, missing, special, coded))
    inputs = effects.encoding.describe(features)
    return Scorecard(
        (model.sign * start).tolist(),
        items,
        [_pair_item(pair, inputs, model.sign) for pair in effects.pairs],
        centred,
        "log" if model.form.scale(model.n_outputs) == "log-outcome" else None,
        effects.limits,
        effects.unused(features),
    )


def _pair_item(pair: PairEffect, inputs: Sequence[Feature], sign: int) -> PairItem:
    bands = []
    for side in pair.sides:
        if (levels := inputs[side.column].levels) is None:
            bands.append(Bands(np.array(side.cuts).tolist()))
        else:
            members = side.members(len(levels))
            bands.append(Bands(levels=[[levels[at] for at in own] for own in members]))
    names = [inputs[column].name for column in pair.columns]
    return PairItem(names, bands, (sign * pair.values + 0.0).tolist())


def _rules(model: DeployedModel, tree: Tree) -> list[LeafRule]:
    inputs, labels = model.encoding.describe(model.schema.features), model.schema.target.labels
    decided = model.rule.decide(tree.estimate) if model.rule else None
    return [
        LeafRule(
            [
                {"text": describe(each, inputs, model.lang), **_fields(each, inputs)}
                for each in rule.conditions
            ],
            rule.estimate[0] if decided is None else labels[decided[rule.leaf]],
            None if decided is None else list(rule.estimate),
            rule.rows,
        )
        for rule in leaf_rules(tree)
    ]


def _fields(condition: Condition, inputs: Sequence[Feature]) -> dict[str, Any]:
    """A condition as data. `missing` is the share of a blank or new level that meets it."""
    missing = {"missing": condition.missing}
    if isinstance(condition, SumRange):
        names = (inputs[column].name for column in condition.columns)
        weights = dict(zip(names, condition.weights, strict=True))
        bounds = {"above": condition.low, "at_most": condition.high}
        ordered = {inputs[c].name: inputs[c].levels for c in condition.columns if inputs[c].levels}
        return {"sum": weights, "levels": ordered} | bounds | missing
    feature = inputs[condition.column]
    levels, named = feature.levels or (), {"column": feature.name}
    if isinstance(condition, LevelSet):
        taken, excluded = condition.levels, condition.excluded
    elif feature.levels is None:
        bounds = {"above": condition.low, "at_most": condition.high}
        return named | ({"only_missing": True} if condition.empty else bounds) | missing
    else:
        low = -math.inf if condition.low is None else condition.low
        high = math.inf if condition.high is None else condition.high
        taken = tuple(c for c in range(len(levels)) if low < c <= high and not condition.empty)
        excluded = tuple(code for code in range(len(levels)) if code not in taken)
    lists = {
        key: [level for code, level in enumerate(levels) if code in codes]
        for key, codes in (("in", set(taken)), ("not_in", set(excluded)))
    }
    return named | lists | missing
