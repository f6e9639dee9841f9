"""A model as a sum of one effect per column, in the table's own units.

The reasons, the report and the printed points are all read from this one description.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from foldwise.arrays import Floats
from foldwise.families.base.encoding import Encoding
from foldwise.families.base.pairs import PairEffect
from foldwise.table.schema import Feature

Kind: TypeAlias = Literal["slope", "curve", "levels"]


@dataclass(frozen=True, eq=False)
class Effect:
    """What one column adds to the scores.

    A number's curve passes through `values` at `knots`: straight between them, flat beyond.
    A category has no knots, and `values` has one row for each level's position.
    """

    knots: Floats | None  # (m,), strictly increasing, in the column's own units.
    values: Floats  # (m, scores)
    missing: Floats  # (scores,): for a blank, or a level that is not among the m.
    references: tuple[int, ...] = ()  # Levels fixed at zero, which the others are compared with.
    errors: Floats | None = None  # The standard errors of `values`, where they are known.
    codes: Floats | None = None  # (codes, scores): for the special codes. See `Effects.by_column`.

    @property
    def is_zero(self) -> bool:
        parts = self.values, self.missing, 0 if self.codes is None else self.codes
        return not any(map(np.count_nonzero, parts))

    def at(self, x: Floats) -> Floats:
        """The effect of each of `n` values, as (n, scores)."""
        size = len(self.values)
        if self.knots is None:
            positions = np.where((x >= 0) & (x < size), x, size).astype(np.intp)
            return np.vstack([self.values, self.missing]).take(positions, axis=0)
        curves = np.column_stack([np.interp(x, self.knots, curve) for curve in self.values.T])
        curves[np.isnan(x)] = self.missing
        return curves

    def kind(self, feature: Feature) -> Kind:
        """How it is shown. An ordered category may have knots, and is still shown by level."""
        return "levels" if self.knots is None or feature.levels is not None else "curve"


@dataclass(frozen=True, eq=False, kw_only=True)
class Slope(Effect):
    """A straight line, which is zero at `origin`. `values` has one row: the change per unit."""

    origin: float
    spread: float  # The standard deviation of the training values; 0 if they were all the same.

    def at(self, x: Floats) -> Floats:
        return np.where(
            np.isnan(x)[:, None], self.missing, (x - self.origin)[:, None] * self.values
        )

    def kind(self, feature: Feature) -> Kind:
        return "slope"


@dataclass(frozen=True, eq=False)
class Effects:
    """scores = start + an effect for each column that `encoding` gives + the pairs' effects."""

    encoding: Encoding
    start: Floats  # (scores,)
    columns: Sequence[Effect]
    # (columns, scores): each effect's mean over the training rows. None if they are all zero.
    means: Floats | None = None
    pairs: Sequence[PairEffect] = ()
    limits: tuple[float, float] | None = None  # A predicted quantity is kept between them.

    def by_column(
        self, features: Sequence[Feature]
    ) -> tuple[Floats, dict[int, tuple[Feature, Effect]]]:
        """The start, and each position's name, levels and effect, given the schema's features.

        The feature that holds a number's special codes is merged into that number's effect.
        """
        inputs, start = self.encoding.describe(features), self.start
        found = dict(enumerate(zip(inputs, self.columns, strict=True)))
        for at, feature in enumerate(inputs):
            if not feature.codes:
                continue
            own, coded = self.columns[at], found.pop(at + 1)[1]
            plain, codes = np.split(coded.at(np.arange(len(feature.codes) + 1.0)), [1])
            if isinstance(own, Slope):  # A line has no constant, so the start takes it.
                start, own = start + plain[0], replace(own, codes=own.missing + codes - plain)
            else:
                raised = {"values": own.values + plain, "missing": own.missing + plain[0]}
                own = replace(own, **raised, codes=own.missing + codes)
            found[at] = feature, own
        return start, found

    def unused(self, features: Sequence[Feature]) -> list[str]:
        """The columns of an additive model that have no effect, alone or in a pair."""
        inputs = self.encoding.describe(features)
        used = {inputs[at].column for pair in self.pairs for at in pair.columns}
        every = zip(inputs, self.columns, strict=True)
        used |= {feature.column for feature, effect in every if not effect.is_zero}
        names = dict.fromkeys(feature.column for feature in inputs)
        return [name for name in names if name not in used] if self.means is None else []
