"""A fitted additive model as plain data, and what it predicts.

    score(x) = intercept + Σ_j effect_j(x_j) + Σ_(j,k) pair_jk(x_j, x_k)

Two classes have one score, the log odds of the second. More classes have one score each.
"""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Floats
from foldwise.families.base.effects import Effect
from foldwise.families.base.pairs import PairEffect, Side


@dataclass(frozen=True, eq=False)
class AdditiveModel:
    """An intercept (scores,), and for each column an effect whose training mean is zero."""

    intercept: Floats
    effects: tuple[Effect, ...]
    pairs: tuple[PairEffect, ...] = ()

    def contributions(self, X: Floats) -> Floats:
        """(rows, columns, scores): each column's effect, and half of each of its pairs'."""
        parts = np.stack([each.at(x) for each, x in zip(self.effects, X.T, strict=True)], axis=1)
        for pair in self.pairs:
            parts[:, pair.columns] += pair.at(X)[:, None] / 2
        return parts

    def scores(self, X: Floats) -> Floats:
        """The intercept plus the contributions, as (rows, scores)."""
        total = np.tile(self.intercept, (len(X), 1))
        for effect, x in zip(self.effects, X.T, strict=True):
            if not effect.is_zero:
                total += effect.at(x)
        for pair in self.pairs:
            total += pair.at(X)
        return total

    def rescaled(self, factor: float, shift: float) -> "AdditiveModel":
        """The model of `factor * score + shift`."""
        effects = (
            Effect(
                each.knots,
                each.values * factor,
                each.missing * factor,
                errors=None if each.errors is None else each.errors * factor,
            )
            for each in self.effects
        )
        pairs = (PairEffect(each.sides, each.values * factor) for each in self.pairs)
        return AdditiveModel(self.intercept * factor + shift, tuple(effects), tuple(pairs))

    def validate(self, n_features: int) -> None:
        """Raise ValueError unless the record can score rows of `n_features` columns."""
        if self.intercept.ndim != 1 or not self.intercept.size:
            raise ValueError("the intercept must be a list of at least one number")
        if not np.isfinite(self.intercept).all():
            raise ValueError("the intercept is not finite")
        if len(self.effects) != n_features:
            raise ValueError(f"there are {len(self.effects)} effects for {n_features} columns")
        for position, effect in enumerate(self.effects):
            if fault := _fault(effect, self.intercept.shape):
                raise ValueError(f"effect {position} {fault}")
        for position, pair in enumerate(self.pairs):
            shape = (*(side.size for side in pair.sides), *self.intercept.shape)
            if not all(_is_sound(side, n_features) for side in pair.sides):
                raise ValueError(f"pair {position} has a column or bands that cannot be")
            if pair.values.shape != shape or not np.isfinite(pair.values).all():
                raise ValueError(f"pair {position} does not have a finite value for each cell")


def _is_sound(side: Side, n_features: int) -> bool:
    cuts = np.zeros(0) if side.cuts is None else side.cuts
    is_rising = bool(np.isfinite(cuts).all() and (cuts[1:] > cuts[:-1]).all())
    return is_rising and 0 <= side.column < n_features


def _fault(effect: Effect, scores: tuple[int, ...]) -> str | None:
    if effect.values.shape[1:] != scores or effect.missing.shape != scores:
        return "does not have one value per score"
    if not (np.isfinite(effect.values).all() and np.isfinite(effect.missing).all()):
        return "has a value that is not finite"
    errors = np.zeros(effect.values.shape) if effect.errors is None else effect.errors
    if errors.shape != effect.values.shape or not (np.isfinite(errors) & (errors >= 0)).all():
        return "does not have a standard error for each value"
    if effect.knots is None:
        return None
    if effect.knots.shape != (len(effect.values),) or not effect.knots.size:
        return "needs at least one knot, and one value per knot"
    if not (np.isfinite(effect.knots).all() and (effect.knots[1:] > effect.knots[:-1]).all()):
        return "has knots that are not finite and increasing"
    return None
