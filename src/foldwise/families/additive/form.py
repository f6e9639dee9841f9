"""The stored form of an additive model."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import msgspec
import numpy as np

from foldwise.arrays import Floats
from foldwise.expression.nodes import Node, apply, total
from foldwise.expression.scores import Bands, Curve, Grid, Lookup, probabilities
from foldwise.families.additive.curves import AdditiveModel
from foldwise.families.base.contributions import from_effects
from foldwise.families.base.effects import Effect, Effects
from foldwise.families.base.encoding import Encoding
from foldwise.families.base.form import Count, Form, Matrix, Scale, Vector, require
from foldwise.families.base.pairs import PairEffect, Side
from foldwise.families.base.scores import Affine, class_probabilities, score_count
from foldwise.families.base.size import Size, numbers_in
from foldwise.table.schema import Schema

_Group = Annotated[int, msgspec.Meta(ge=-1, lt=1000)]


class StoredEffect(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The fields of an `Effect`, as lists."""

    knots: Vector | None
    values: Matrix
    missing: Vector
    errors: Matrix | None = None

    @classmethod
    def of(cls, effect: Effect, levels: Sequence[float] | None) -> Self:
        values, errors = effect.values, effect.errors
        if effect.knots is None:
            values = _by_code(values, levels, effect.missing)
            errors = None if errors is None else _by_code(errors, levels, 0.0)
        knots, spreads = (
            None if each is None else each.tolist() for each in (effect.knots, errors)
        )
        return cls(knots, values.tolist(), effect.missing.tolist(), spreads)

    def effect(self) -> Effect:
        knots = None if self.knots is None else np.array(self.knots)
        shape = len(self.values), len(self.missing)
        errors = None if self.errors is None else np.array(self.errors).reshape(shape)
        values = np.array(self.values).reshape(shape)
        return Effect(knots, values, np.array(self.missing), errors=errors)

    def expression(self, x: Node, score: int) -> Node:
        values, missing = [row[score] for row in self.values], self.missing[score]
        if self.knots is None:
            return Lookup([x], values, missing).output()
        return Curve([x], self.knots, values, missing).output()


class StoredSide(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The fields of a `Side`, as lists."""

    column: Count
    cuts: Vector | None = None
    groups: list[_Group] | None = None

    @classmethod
    def of(cls, side: Side, levels: Sequence[float] | None) -> Self:
        if side.groups is not None:
            return cls(side.column, groups=_by_code(side.groups, levels, -1).tolist())
        return cls(side.column, np.array(side.cuts).tolist())

    def side(self) -> Side:
        require((self.cuts is None) != (self.groups is None), "a pair needs cuts or groups")
        if self.groups is None:
            return Side(self.column, np.array(self.cuts))
        return Side(self.column, groups=np.array(self.groups, np.intp))

    def expression(self, inputs: Sequence[Node]) -> Node:
        bands = Bands([inputs[self.column]], self.cuts, self.groups, self.side().size - 1)
        return bands.output(type="integer")


class StoredPair(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    sides: tuple[StoredSide, StoredSide]
    values: list[Matrix]

    def pair(self) -> PairEffect:
        return PairEffect((self.sides[0].side(), self.sides[1].side()), np.array(self.values))


class AdditiveForm(Form, frozen=True, tag="additive"):
    """The intercepts, plus one curve for each encoded column, plus the pairs."""

    typical_value = "median"

    intercepts: Vector
    curves: list[StoredEffect]
    pairs: tuple[StoredPair, ...] = ()
    link: Literal["log-odds", "identity", "log"] = "log-odds"
    limits: tuple[float, float] | None = None  # A predicted quantity is kept between them.

    @classmethod
    def from_estimator(cls, estimator: Any, calibration: Affine | None) -> Self:
        model, levels = estimator._model, [column.levels for column in estimator._columns]
        curves = [StoredEffect.of(*each) for each in zip(model.effects, levels, strict=True)]
        pairs = []
        for pair in model.pairs:
            first, second = (StoredSide.of(side, levels[side.column]) for side in pair.sides)
            pairs.append(StoredPair((first, second), pair.values.tolist()))
        ending = () if hasattr(estimator, "classes_") else (estimator._loss.link, estimator._limits)
        return cls(model.intercept.tolist(), curves, tuple(pairs), *ending)

    @cached_property
    def _model(self) -> AdditiveModel:
        effects, pairs = (c.effect() for c in self.curves), (p.pair() for p in self.pairs)
        return AdditiveModel(np.array(self.intercepts), tuple(effects), tuple(pairs))

    @property
    def size(self) -> Size:
        kept, pairs = [each for each in self._model.effects if not each.is_zero], self._model.pairs
        numbers = sum(map(numbers_in, kept)) + sum(np.count_nonzero(p.values) for p in pairs)
        return Size(int(numbers), terms=len(kept), pairs=len(pairs))

    def scale(self, n_outputs: int) -> Scale:
        return "log-outcome" if self.link == "log" else super().scale(n_outputs)

    def predict(self, inputs: Floats) -> Floats:
        scores = self._model.scores(inputs)
        if self.link == "log-odds":
            return class_probabilities(scores)
        means = np.exp(scores) if self.link == "log" else scores
        return means if self.limits is None else means.clip(*self.limits)

    def validate(self, n_inputs: int, n_outputs: int) -> None:
        require((self.link == "log-odds") == (n_outputs > 1), "the link does not suit the target")
        matches = len(self.intercepts) == score_count(n_outputs)
        require(matches, "the model's outputs do not match the target's classes")
        if self.limits is not None:
            require(n_outputs == 1 and self.limits[0] <= self.limits[1], "the limits are no range")
        self._model.validate(n_inputs)

    contributions = from_effects

    def effects(self, schema: Schema, encoding: Encoding) -> Effects:
        model = self._model
        return Effects(
            encoding, model.intercept, model.effects, pairs=model.pairs, limits=self.limits
        )

    def expression(self, inputs: Sequence[Node]) -> list[Node]:
        """A column that was dropped is not read."""
        every = zip(self.curves, inputs, self._model.effects, strict=True)
        curves = [(curve, x) for curve, x, effect in every if not effect.is_zero]
        bands = [[side.expression(inputs) for side in pair.sides] for pair in self.pairs]
        scores = []
        for score, intercept in enumerate(self.intercepts):
            terms = [curve.expression(x, score) for curve, x in curves]
            for own, pair in zip(bands, self._model.pairs, strict=True):
                terms.append(Grid(own, pair.values[..., score].tolist()).output())
            scores.append(total("score", [intercept, *terms]))
        if self.link == "log-odds":
            return probabilities(scores)
        mean = apply("exp", scores[0]) if self.link == "log" else scores[0]
        if self.limits is not None:
            mean = apply("least", apply("greatest", mean, self.limits[0]), self.limits[1])
        return [mean.named("estimate")]


def _by_code(values: Any, levels: Sequence[float] | None, otherwise: Any) -> Any:
    """The estimator numbers only the levels that it saw, and the schema numbers them all."""
    codes = np.array(levels, dtype=np.intp)
    spread = np.full((int(codes.max(initial=-1)) + 1, *values.shape[1:]), otherwise)
    spread[codes] = values
    return spread
