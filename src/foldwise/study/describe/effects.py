"""A model's strongest effects, with what the training rows say about each, as plain data."""

import math
from typing import Literal

import msgspec
import numpy as np

from foldwise.arrays import Floats
from foldwise.families.base.effects import Effect, Effects, Kind, Slope
from foldwise.families.base.form import Scale
from foldwise.model.deployed import DeployedModel
from foldwise.table.schema import Feature

MOST_EFFECTS = 40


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
    # Where `values` are means of Shapley values: the 10th and 90th percentiles around each.
    low: list[list[float]] = []
    high: list[list[float]] = []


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


def effects_view(name: str, effects: Effects, model: DeployedModel, X: Floats) -> EffectsView:
    """`effects` are those of the family `name`, beside `model`. `X` holds training rows."""
    described = effects.described(model.schema.features)
    views = [
        _view(feature, effect, x, model.sign)
        for (feature, effect), x in zip(described, effects.encoding.transform(X).T, strict=True)
        if not isinstance(effect, Slope) or effect.spread
    ]
    strongest = sorted(views, key=lambda each: -each.strength)[:MOST_EFFECTS]
    scale: Scale = "log-odds" if model.rule else "outcome"
    return EffectsView(name, scale, strongest, centred=effects.means is None)


def _view(feature: Feature, effect: Effect, x: Floats, sign: int) -> EffectView:
    view = EffectView(
        feature.name,
        feature.column,
        effect.kind(feature),
        (sign * effect.values).tolist(),
        float(effect.at(x).std(axis=0).max()),
        blank=(sign * effect.missing).tolist() if np.isnan(x).any() else None,
    )
    if isinstance(effect, Slope):
        strength = float(np.abs(effect.values).max() * effect.spread)
        return msgspec.structs.replace(view, strength=strength, step=_round_step(effect.spread, x))
    if feature.levels is None:
        assert effect.knots is not None
        return msgspec.structs.replace(view, x=effect.knots.tolist())
    seen = np.unique(x[~np.isnan(x)])
    names = {int(code): feature.levels[int(code)] for code in seen}
    reference = next((names[code] for code in effect.references if code in names), None)
    values, levels = (sign * effect.at(seen)).tolist(), list(names.values())
    return msgspec.structs.replace(view, values=values, levels=levels, reference=reference)


def _round_step(deviation: float, x: Floats) -> float:
    """The power of ten below the column's spread, but at least 1 for whole numbers."""
    step = 10.0 ** math.floor(math.log10(deviation))
    return max(step, 1.0) if (np.nan_to_num(x) % 1 == 0).all() else step
