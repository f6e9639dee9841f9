"""Intervals for predictions of a quantity, from the errors made on other rows.

Errors often grow with the prediction, so each is divided by the usual size of those near it. The
quantiles of these ratios give the interval, as in conformal prediction: no shape is assumed.
"""

from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from foldwise.arrays import Floats
from foldwise.expression.nodes import Node, apply
from foldwise.expression.scores import Curve

_MOST_GROUPS, _ROWS_PER_GROUP = 20, 100
_KEPT_QUANTILES = 2001


class Interval(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """From `prediction - below * size` to `prediction + above * size`.

    The size runs straight between the `sizes` at the `centres`, and is flat beyond them.
    """

    level: float
    centres: list[float]
    sizes: list[float]
    below: float
    above: float
    from_zero: bool  # No outcome was negative, so the interval does not reach below 0.

    def ends(self, predictions: Floats) -> tuple[Floats, Floats]:
        sizes = np.interp(predictions, self.centres, self.sizes)
        low = predictions - self.below * sizes
        if self.from_zero:
            low = np.minimum(np.maximum(low, 0.0), predictions)
        return low, predictions + self.above * sizes

    def expression(self, prediction: Node) -> tuple[Node, Node]:
        size = Curve([prediction], self.centres, self.sizes, 0.0).output().named("error size")
        low = prediction - self.below * size
        if self.from_zero:
            low = apply("least", apply("greatest", low, 0.0), prediction)
        return low, prediction + self.above * size

    def validate(self) -> None:
        numbers = np.array([*self.sizes, self.below, self.above])
        is_whole = len(self.centres) == len(self.sizes) > 0 and 0 < self.level < 1
        if not (is_whole and (numbers >= 0).all() and (np.diff(self.centres) > 0).all()):
            raise ValueError("the interval's sizes are not a curve above zero")


@dataclass(frozen=True, eq=False)
class Errors:
    """Enough about a model's errors to give an interval at any level."""

    centres: Floats
    sizes: Floats
    ratios: Floats  # Evenly spaced quantiles of error / size.
    rows: float
    from_zero: bool

    @classmethod
    def of(cls, y: Floats, predictions: Floats, counts: Floats, widening: float = 1.0) -> Self:
        errors, rows = (y - predictions) * widening, float(counts.sum())
        # Predictions that differ only by rounding stay in one group.
        grain = max(float(np.ptp(predictions)) * 1e-9, 1e-300)
        _, place = np.unique(
            ((predictions - predictions.min()) / grain).round(), return_inverse=True
        )
        own = np.bincount(place, counts)
        n_groups = int(np.clip(rows // _ROWS_PER_GROUP, 1, _MOST_GROUPS))
        middles = (own.cumsum() - own / 2) / rows
        group = np.unique((middles * n_groups).astype(np.intp), return_inverse=True)[1][place]
        shares = counts / np.bincount(group, counts)[group]
        centres, sizes = (np.bincount(group, shares * each) for each in (predictions, abs(errors)))
        centres, distinct = np.unique(centres, return_index=True)
        sizes = np.maximum(sizes[distinct], max(sizes.max() * 1e-6, 1e-300))
        ratios = errors / np.interp(predictions, centres, sizes)
        levels = np.linspace(0, 1, _KEPT_QUANTILES)
        quantiles = np.quantile(ratios, levels, weights=counts, method="inverted_cdf")
        return cls(centres, sizes, quantiles, rows, bool(y.min() >= 0))

    def interval(self, level: float) -> Interval:
        from scipy.special import ndtri

        # A new error may rank anywhere among the known ones, or beyond them all.
        rows, wanted = max(self.rows, 2.0), (1 + level) / 2
        share = min(wanted * (rows + 1) / rows, 1.0)
        low, high = np.quantile(self.ratios, [1 - share, share])
        # Too few rows to show so rare an error: stretch their range as for normal errors.
        stretch = max(float(ndtri(wanted) / ndtri(rows / (rows + 1))), 1.0)
        below, above = (max(float(each), 0.0) * stretch for each in (-low, high))
        curve = self.centres.tolist(), self.sizes.tolist()
        return Interval(level, *curve, below, above, self.from_zero)
