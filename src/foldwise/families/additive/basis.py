"""The additive model as a sparse linear one: its knots, its design matrix and its penalty.

Each column owns a run of slots: one per knot or level, and then one for blanks. A number between
two knots is shared between their slots, so that the coefficients are the curve's own values.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from foldwise.arrays import Array, Floats, Indices, Mask
from foldwise.families.additive.curves import AdditiveModel
from foldwise.families.base.effects import Effect
from foldwise.families.linear.solver.objective import Penalty


@dataclass(frozen=True)
class Knots:
    values: Floats  # (m,), in the column's units.
    ranks: Floats  # (m,), from 0 to 1: how far through the column's values each lies.
    line: Floats  # (m,), the values in standard deviations from the mean.


def place_knots(
    x: Floats, weights: Floats | None, most: int, tails: bool = False, flat: float = 0.0
) -> Knots:
    """Knots at quantiles of the values that are not blank, or at all of them if they are few.

    A spike, such as many zeros, would swallow most quantiles. So no value counts for more than
    one interval's share, and a spike's neighbours become knots too, which lets the curve jump.
    With `tails`, each outer interval gets two more: most of a skewed column's range lies there.
    Of many values, fewer than `flat` rows lie beyond each outer knot. Every weight is above zero.
    """
    known = ~np.isnan(x)
    counts: Array
    if weights is None:
        values, counts = np.unique(x[known], return_counts=True)
    else:
        values, position = np.unique(x[known], return_inverse=True)
        counts = np.bincount(position, weights[known])
    if flat and len(values) > most:
        totals = counts.cumsum()
        first, last = totals.searchsorted(flat), totals.searchsorted(totals[-1] - flat, "right")
        if last > first:
            counts = np.add.reduceat(counts, [0, *range(first + 1, last + 1)])
            values = values[first : last + 1]
    if len(values) < 2:
        return Knots(values if len(values) else np.zeros(1), np.zeros(1), np.zeros(1))
    shares = counts / counts.sum()
    if len(values) <= most:
        chosen, capped = np.arange(len(values)), np.minimum(shares, 1 / (len(values) - 1))
    else:
        capped = _capped(shares, most - 1)
        quantiles = np.linspace(0, 1, most)
        if tails and most > 2:
            outer = quantiles[1] / np.array([3, 9])
            quantiles = np.sort([*quantiles, *outer, *(1 - outer)])
        # The nudge keeps rounding from deciding a quantile that falls exactly between two values.
        chosen = np.searchsorted(np.cumsum(capped), quantiles * capped.sum() * (1 - 1e-9))
        spikes = np.flatnonzero(shares > max(2 / most, 0.1) * (1 + 1e-9))
        chosen = np.concatenate([chosen[:-1], [len(values) - 1], spikes - 1, spikes, spikes + 1])
        chosen = np.unique(chosen.clip(0, len(values) - 1))
    ranks = (np.cumsum(capped) - capped / 2)[chosen]
    knots = values[chosen]
    centred = values / np.abs(knots).max()
    centred -= shares @ centred
    line = centred[chosen] / np.sqrt(shares @ centred**2)
    return Knots(knots, (ranks - ranks[0]) / (ranks[-1] - ranks[0]), line)


def _capped(shares: Floats, intervals: int) -> Floats:
    """The shares, cut down so that none exceeds 1 / `intervals` of their new total."""
    split = np.partition(shares, -intervals)
    largest = np.sort(split[-intervals:])
    caps = (split[:-intervals].sum() + np.cumsum(largest)) / np.arange(1, intervals + 1)
    return np.minimum(shares, caps[largest <= caps * (1 + 1e-9)][-1])


def bend_precision(ranks: Floats) -> Floats:
    """P, where `bendᵀ P bend = Σ (change in bend)² / (change in rank)` from knot to knot.

    Measuring in ranks treats a skewed column like any other. A further term holds the bend's
    mean at zero, so that the effect of a blank shrinks toward the middle of the curve.
    """
    changes = np.diff(np.eye(len(ranks)), axis=0)
    return changes.T / np.maximum(np.diff(ranks), 1e-4) @ changes + (10 / len(ranks)) ** 2


@dataclass(frozen=True)
class Basis:
    """For each column, its knots or else its number of levels."""

    parts: Sequence[Knots | int]

    @cached_property
    def starts(self) -> Indices:
        """Each column's first slot, and lastly the number of slots."""
        sizes = [part if isinstance(part, int) else len(part.values) for part in self.parts]
        return np.cumsum([0, *sizes]) + np.arange(len(sizes) + 1)

    def matrix(self, X: Floats) -> Any:
        """The rows as a CSR array (rows, slots)."""
        per_row = sum(1 if isinstance(part, int) else 2 for part in self.parts)
        index = np.int32 if len(X) * per_row < 2**31 else np.int64
        slots = np.empty((len(X), per_row), dtype=index)
        shares = np.ones((len(X), per_row))
        entry = 0
        for x, part, start in zip(X.T, self.parts, self.starts, strict=False):
            if isinstance(part, int):
                slots[:, entry] = start + np.where(np.isnan(x), part, x)
                entry += 1
                continue
            size = len(part.values)
            place = np.where(np.isnan(x), size, np.interp(x, part.values, np.arange(size)))
            lower = np.floor(place)
            slots[:, entry], slots[:, entry + 1] = start + lower, start + np.ceil(place)
            # In this order, a share too small to take anything from the other becomes 0.
            shares[:, entry] -= place - lower
            shares[:, entry + 1] -= shares[:, entry]
            entry += 2
        row_starts = np.arange(len(X) + 1, dtype=index) * per_row
        matrix = sparse.csr_array(
            (shares.ravel(), slots.ravel(), row_starts), shape=(len(X), self.starts[-1])
        )
        matrix.eliminate_zeros()
        return matrix

    def centred(self, values: Floats, slot_shares: Floats) -> tuple[Floats, Floats]:
        """Slot values (..., slots) with each column's mean taken out, and the sum of those means.

        A slot without training rows gets its column's blank effect, which is itself zero, the
        column's average, if there were no blanks.
        """
        starts, sizes = self.starts[:-1], np.diff(self.starts)
        means = np.add.reduceat(values * slot_shares, starts, axis=-1)
        centred = np.where(slot_shares > 0, values - np.repeat(means, sizes, axis=-1), 0.0)
        blanks = np.repeat(centred[..., self.starts[1:] - 1], sizes, axis=-1)
        return np.where(slot_shares > 0, centred, blanks), means.sum(axis=-1)

    def model(self, intercept: Floats, values: Floats) -> AdditiveModel:
        """The record for centred slot values (scores, slots)."""
        runs = np.split(np.ascontiguousarray(values.T), self.starts[1:-1])
        effects = [
            Effect(None if isinstance(part, int) else part.values, run[:-1], run[-1])
            for part, run in zip(self.parts, runs, strict=True)
        ]
        return AdditiveModel(intercept, tuple(effects))


class CurvePenalty:
    """The penalty on an intercept and the `used` slots, for any `alpha` and `smoothing`.

    A curve is `slope * line + bend`, at the cost `½ alpha slope² + ½ smoothing bendᵀ P bend`.
    The cheapest way to split given values v so costs `½ vᵀ Q v`, where for `u = P line`
    `Q = smoothing (P - smoothing u uᵀ / (alpha + smoothing u · line))`.
    Every other slot costs `½ alpha v²`.
    """

    def __init__(self, basis: Basis, used: Mask) -> None:
        precisions, outers, sizes = [np.zeros((1, 1))], [np.zeros((1, 1))], [0.0]
        blocks: list[Any] = [np.ones((1, 1))]
        curved = [np.zeros(1, dtype=bool)]
        for part, own in zip(basis.parts, np.split(used, basis.starts[1:-1]), strict=True):
            plain = int(own.sum())
            if isinstance(part, Knots) and len(part.values) > 1:
                precision = bend_precision(part.ranks)
                u = precision @ part.line
                precisions.append(precision)
                outers.append(np.outer(u, u))
                sizes.append(float(u @ part.line))
                blocks.append(np.ones_like(precision))
                curved.append(np.ones(precision.size, dtype=bool))
                plain -= len(precision)
            blocks.append(sparse.eye_array(plain))
            curved.append(np.zeros(plain, dtype=bool))
        self._pattern = sparse.block_diag(blocks, format="csr")
        self._curved = np.concatenate(curved)
        self._curved[0] = True  # The intercept, as a curve that costs nothing.
        self._precisions = np.concatenate(precisions, axis=None)
        self._outers = np.concatenate(outers, axis=None)
        self._sizes = np.repeat(sizes, [outer.size for outer in outers])

    def at(self, smoothing: float, alpha: float) -> Penalty:
        Q = self._pattern.copy()
        Q.data[:] = alpha
        straight = self._outers * (smoothing / (alpha + smoothing * self._sizes))
        Q.data[self._curved] = smoothing * (self._precisions - straight)
        return Penalty(Q)
