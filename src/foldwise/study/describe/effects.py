"""A model's strongest effects, with what the training rows say about each, as plain data."""

import math
from typing import Literal

import msgspec
import numpy as np
from msgspec import structs

from foldwise.arrays import Floats, Indices
from foldwise.families.base.effects import Effect, Effects, Kind, Slope
from foldwise.families.base.form import Scale
from foldwise.model.deployed import DeployedModel
from foldwise.study.describe.pair_view import PairView, pair_view
from foldwise.study.describe.unanimous import Unanimous, unanimous
from foldwise.study.problem import Problem
from foldwise.table.schema import Feature

MOST_EFFECTS = 40
_Z = 1.959964  # For 95% bands.


class EffectView(msgspec.Struct, frozen=True, omit_defaults=True):
    """`values` has a row per point, and in it one number per score.

    A "slope" has one point, the change per unit; `step` is a round amount of the column's own
    size. A "curve" has a point at each of `x`, and "levels" one for each of `levels`.
    """

    feature: str
    column: str
    kind: Kind
    values: list[list[float]]
    strength: float  # The standard deviation of the effect over the training rows.
    step: float | None = None
    x: list[float] = []
    levels: list[str] = []
    reference: str | None = None  # The level that the others are compared with, if there is one.
    blank: list[float] | None = None  # Set if training rows had blanks.
    # A 95% band around `values`. If these are means of Shapley values, their 10th and 90th
    # percentiles.
    low: list[list[float]] = []
    high: list[list[float]] = []
    codes: dict[str, list[float]] = {}  # The effect of each special code that rows had.
    unanimous: list[Unanimous] = []  # Of levels, the ends are positions in `levels`.


class Condition(msgspec.Struct, frozen=True):
    relation: Literal["=", "≤", ">"]
    value: str


class Interaction(msgspec.Struct, frozen=True):
    """Two features that do something together which their own effects do not show."""

    features: list[str]
    share: float  # The standard deviation of their Shapley interaction, over that of the score.
    where: list[Condition]  # One for each feature: the clearest example. Empty if rows are few.
    values: list[float]  # What the pair adds to each score there, on average.


class EffectsView(msgspec.Struct, frozen=True):
    """Two classes have one score, that of the positive one. More have a score each."""

    model: str
    scale: Scale
    columns: list[EffectView]  # The strongest first, and no more than 40.
    centred: bool  # Each effect is against the average row, and not against a reference level.
    interactions: list[Interaction] | None = None  # None for a model that can have none.
    pairs: list[PairView] = []  # The strongest first.
    unused: list[str] = []  # The columns that were dropped, because they did not help.


def effects_view(
    name: str, effects: Effects, scale: Scale, model: DeployedModel, problem: Problem, X: Floats
) -> EffectsView:
    """`effects` are those of the family `name`, beside `model`. `X` is a sample of the rows."""
    features, inputs = model.schema.features, effects.encoding.transform(X)
    centred, passed, views = effects.means is None, effects.encoding.passed, []
    for at, (feature, effect) in effects.by_column(features)[1].items():
        is_constant = isinstance(effect, Slope) and not (effect.spread or feature.codes)
        if is_constant or (centred and effect.is_zero):
            continue
        code = inputs[:, at + 1] if feature.codes else np.zeros(len(X))
        found = []
        if centred and problem.n_classes == 2 and at < len(passed):
            by_level = feature.levels is not None
            found = unanimous(effect, problem.X[:, passed[at]], problem.y, by_level)
        views.append(_view(feature, effect, inputs[:, at], code.astype(int), model.sign, found))
    described = effects.encoding.describe(features)
    pairs = (pair_view(pair, described, inputs, model.sign) for pair in effects.pairs)
    return EffectsView(
        name,
        scale,
        sorted(views, key=lambda each: -each.strength)[:MOST_EFFECTS],
        centred,
        pairs=sorted(pairs, key=lambda each: -each.strength),
        unused=effects.unused(features),
    )


def _view(
    feature: Feature, effect: Effect, x: Floats, code: Indices, sign: int, found: list[Unanimous]
) -> EffectView:
    amounts, codes = effect.at(x), {}
    if effect.codes is not None:
        amounts[code > 0] = effect.codes[code[code > 0] - 1]
        held = np.unique(code[code > 0]) - 1
        codes = {feature.codes[at]: (sign * effect.codes[at]).tolist() for at in held}
    view = EffectView(
        feature.name,
        feature.column,
        effect.kind(feature),
        (sign * effect.values).tolist(),
        float(amounts.std(axis=0).max()),
        blank=(sign * effect.missing).tolist() if np.isnan(x[code == 0]).any() else None,
        codes=codes,
    )
    if isinstance(effect, Slope):
        strength = view.strength if codes else float(np.abs(effect.values).max() * effect.spread)
        return structs.replace(view, strength=strength, step=_round_step(effect.spread or 1.0, x))
    if feature.levels is None:
        assert effect.knots is not None
        points, view = effect.knots, structs.replace(view, x=effect.knots.tolist())
    else:
        points = np.union1d(x[~np.isnan(x)], [each.low for each in found])
        names = {int(at): feature.levels[int(at)] for at in points}
        reference = next((names[at] for at in effect.references if at in names), None)
        view = structs.replace(view, levels=list(names.values()), reference=reference)
        places = (float(points.searchsorted(each.low)) for each in found)
        found = [structs.replace(e, low=at, high=at) for e, at in zip(found, places, strict=True)]
    values = sign * effect.at(points)
    view = structs.replace(view, values=values.tolist(), unanimous=found)
    if effect.errors is None:
        return view
    margins = _Z * Effect(effect.knots, effect.errors, 0 * effect.missing).at(points)
    return structs.replace(view, low=(values - margins).tolist(), high=(values + margins).tolist())


def _round_step(deviation: float, x: Floats) -> float:
    """The power of ten below the column's spread, but at least 1 for whole numbers."""
    step = 10.0 ** math.floor(math.log10(deviation))
    return max(step, 1.0) if (np.nan_to_num(x) % 1 == 0).all() else step
