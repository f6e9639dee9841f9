"""How the training table's numbers and scores were spread. It holds counts, and no rows."""

import math
from itertools import pairwise
from typing import Annotated, TypeAlias

import msgspec

from foldwise.core.findings import Finding, finding
from foldwise.table.schema import Schema

_Count: TypeAlias = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
_FEWEST_ROWS = 30
# `predict` warns of a change with a p-value below this, if it is also this share of the rate.
_FAR, _NOTABLE = 0.001, 0.15


class Spread(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A number column's filled cells. A cut is the top of its band."""

    cuts: list[float]
    counts: list[_Count]
    quantiles: list[float]  # The middles of equal slices.


class Reference(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A model's outputs for some rows, in the profile's `score_cuts` or else by decided class."""

    counts: list[_Count]
    # Of the flags (1 or 0) for two classes, or of a predicted quantity. Otherwise 0.
    mean: float
    deviation: float

    @property
    def rows(self) -> int:
        return sum(self.counts)

    def error(self, mean: float, deviation: float, rows: int) -> float:
        """The standard error of the difference from the mean of other rows, if both are alike."""
        own = self.rows
        # The last term makes this the variance of all the rows together.
        share = rows / (rows + own)
        spread = math.hypot(
            math.sqrt(share) * deviation,
            math.sqrt(1 - share) * self.deviation,
            math.sqrt(share * (1 - share)) * (mean - self.mean),
        )
        return spread * math.sqrt(1 / rows + 1 / own)

    def p_value(self, mean: float, deviation: float, rows: int, are_flags: bool) -> float:
        """That other rows have the same mean."""
        gap, error = abs(mean - self.mean), self.error(mean, deviation, rows)
        if not are_flags or not error:
            return math.erfc(gap / error / math.sqrt(2)) if error else 1.0
        # A few flags are far from a normal variable, and the likelihood ratio allows for that.
        pooled = (mean * rows + self.mean * self.rows) / (rows + self.rows)
        ratio = rows * _divergence(mean, pooled) + self.rows * _divergence(self.mean, pooled)
        return math.erfc(math.sqrt(max(ratio, 0)))


class Profile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A flexible model scores its own training rows unlike new ones.

    So it has a second reference, from held-out rows, and a table is compared with the nearer one.
    """

    numbers: dict[str, Spread]
    score_cuts: list[float]
    references: list[Reference]
    period: tuple[str, str] | None = None  # The first and the last time, under --time.

    def validate(self, schema: Schema, n_outputs: int) -> None:
        size = n_outputs if n_outputs > 2 else len(self.score_cuts) + 1
        holds = set(self.numbers) == {each.name for each in schema.columns if each.profile}
        holds &= bool(self.references) and _rises(self.score_cuts)
        for each in self.references:
            holds &= len(each.counts) == size and each.rows > 0 and each.deviation >= 0
            holds &= n_outputs != 2 or 0 <= each.mean <= 1
        for own in self.numbers.values():
            holds &= len(own.counts) == len(own.cuts) + 1 and _rises(own.cuts)
            holds &= sum(own.counts) > 0 and bool(own.quantiles)
        if not holds:
            raise ValueError("the profile does not suit the schema")

    def flagged_findings(self, flagged: int, rows: int) -> list[Finding]:
        """A warning, if the share flagged has moved far beyond chance."""
        if rows < _FEWEST_ROWS:
            return []
        now = flagged / rows
        before = min(self.references, key=lambda each: abs(each.mean - now))
        p_value = before.p_value(now, math.sqrt(now * (1 - now)), rows, are_flags=True)
        rate = min(before.mean, 1 - before.mean)
        if p_value >= _FAR or abs(now - before.mean) < _NOTABLE * rate:
            return []
        return [finding("monitor.flagged-share", "warning", now=now, before=before.mean, rows=rows)]


def _divergence(share: float, other: float) -> float:
    pairs = (share, other), (1 - share, 1 - other)
    return sum(own * math.log(own / theirs) for own, theirs in pairs if own > 0)


def _rises(cuts: list[float]) -> bool:
    return all(low < high for low, high in pairwise(cuts))
