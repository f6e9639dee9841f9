"""Rates and means of tested rows, with intervals and tests that allow for weights and groups."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import msgspec
import numpy as np
from scipy.special import betainc, stdtr, stdtrit

from foldwise.arrays import Array, Floats, Indices, Mask
from foldwise.metrics.intervals import critical_value, wilson
from foldwise.metrics.rows import ScoredRows


class Rate(msgspec.Struct, frozen=True):
    """A share or a mean, with its 95% interval."""

    value: float
    low: float
    high: float


class Calibration(msgspec.Struct, frozen=True):
    """The rate of the positive class, that of right decisions among more classes, or the mean."""

    observed: Rate
    expected: float
    p_value: float  # Two-sided, and not adjusted for the number of tests.


@dataclass(frozen=True)
class Tested:
    """Rows that the model never saw. Each has some weight."""

    scored: ScoredRows
    compared: ScoredRows  # For the figures that compare one row with another.
    level: float  # The nominal level of intervals that cover 95% of the time.

    def __len__(self) -> int:
        return len(self.scored.truth)

    def take(self, rows: Indices | Mask) -> "Tested":
        scored = _take(self.scored, rows)
        compared = scored if self.compared is self.scored else _take(self.compared, rows)
        return Tested(scored, compared, self.level)

    @property
    def is_binary(self) -> bool:
        return self.scored.n_classes == 2

    @cached_property
    def weights(self) -> Floats:
        """They add up to 1."""
        given = np.ones(len(self)) if self.scored.weights is None else self.scored.weights
        return given / given.sum()

    @cached_property
    def outcome(self) -> Floats:
        rows = self.scored
        if not rows.n_classes:
            return rows.truth
        return (rows.truth == (rows.positive if self.is_binary else rows.decided)).astype(float)

    @cached_property
    def expected(self) -> Floats:
        """What the model says of `outcome`."""
        rows = self.scored
        if rows.probabilities is None or rows.decided is None:
            assert rows.values is not None
            return rows.values
        chosen = rows.positive if self.is_binary else rows.decided
        return rows.probabilities[np.arange(len(self)), chosen]

    @property
    def flagged(self) -> Mask:
        return np.equal(self.scored.decided, self.scored.positive)  # type: ignore[arg-type]

    def by_unit(self, values: Floats) -> Floats:
        """Summed within groups, if there are groups."""
        if self.scored.groups is None:
            return values
        return np.bincount(np.unique(self.scored.groups, return_inverse=True)[1], values)

    def size(self, values: Array) -> float:
        """How many equal and independent rows would give as steady a mean of these values."""
        equal = 1 / (self.weights @ self.weights)
        deviations = self.weights * (values - self.weights @ values)
        if (alone := deviations @ deviations) < 1e-24:
            return float(1 / (self.by_unit(self.weights) ** 2).sum())
        return float(equal / max(float((self.by_unit(deviations) ** 2).sum() / alone), 1))

    def share(self, holds: Array) -> Rate:
        value = min(float(self.weights @ holds), 1.0)
        return Rate(value, *wilson(value, self.size(holds), critical_value(self.level)))

    def error(self, values: Floats) -> tuple[float, float]:
        """The standard error of their mean, and its degrees of freedom."""
        sums = self.by_unit(self.weights * (values - self.weights @ values))
        freedom = max(1 / (self.by_unit(self.weights) ** 2).sum() - 1, 1)
        return math.sqrt(sums @ sums * (freedom + 1) / freedom), float(freedom)

    def mean(self, values: Floats) -> Rate:
        value, (error, freedom) = float(self.weights @ values), self.error(values)
        margin = error * float(stdtrit(freedom, (1 + self.level) / 2))
        return Rate(value, value - margin, value + margin)

    def mean_p_value(self, values: Floats) -> float:
        """That their mean is 0."""
        error, freedom = self.error(values)
        return float(2 * stdtr(freedom, -abs(self.weights @ values) / error)) if error else 1.0

    def calibration(self) -> Calibration:
        """For classes, the exact binomial test of the count against the mean probability."""
        expected, residuals = float(self.weights @ self.expected), self.outcome - self.expected
        if not self.scored.n_classes:
            return Calibration(self.mean(self.outcome), expected, self.mean_p_value(residuals))
        observed, rows, chance = self.share(self.outcome), self.size(residuals), min(expected, 1)
        count = observed.value * rows
        at_least = betainc(count, rows - count + 1, chance) if count > 0 else 1.0
        at_most = betainc(rows - count, count + 1, 1 - chance) if count < rows else 1.0
        return Calibration(observed, expected, float(min(2 * at_least, 2 * at_most, 1.0)))


def _take(rows: ScoredRows, which: Indices | Mask) -> ScoredRows:
    names = ("truth", "probabilities", "scores", "decided", "values", "weights", "groups")
    own = {name: getattr(rows, name) for name in names}
    return replace(rows, **{name: each[which] for name, each in own.items() if each is not None})
