"""Which rows each tree of a forest gets, and with what weights."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.arrays import Array, Floats, Indices
from foldwise.runtime.jit import kernel
from foldwise.runtime.threads import raise_if_cancelled

_DRAWS_PER_CALL = 1 << 22


@dataclass(frozen=True, eq=False)
class Sampler:
    """A bootstrap draws rows in proportion to `weights`. Without one, the trees get the weights."""

    n_rows: int
    n_draws: int | None  # None is no bootstrap.
    weights: Floats | None
    balance: bool = False  # Whether the classes of each sample get equal weight.

    def counts(self, seeds: Indices) -> Array:
        """(trees, rows): how many times each row is drawn."""
        if self.n_draws is None:
            return np.ones((len(seeds), self.n_rows), np.int32)
        counts = np.zeros((len(seeds), self.n_rows), np.int32)
        step = max(1, _DRAWS_PER_CALL // len(seeds))
        for first in range(0, self.n_draws, step):
            raise_if_cancelled()
            _draw(seeds, first, min(first + step, self.n_draws), *self._shares, counts)
        return counts

    def samples(self, seeds: Indices, y: Array) -> tuple[Indices, Indices, Floats, float]:
        """The trees' distinct rows end to end, where each tree's begin, and their weights.

        The weights are whole numbers of a unit, which is returned last.
        """
        weighs = self.n_draws is None and self.weights is not None
        amounts = self.counts(seeds)
        amounts = (amounts * self.weights if weighs else amounts).ravel()
        cells = np.flatnonzero(amounts > 0)
        firsts = np.arange(len(seeds) + 1) * self.n_rows
        bounds = cells.searchsorted(firsts)
        sizes = np.diff(bounds)
        rows, weights = cells - firsts[:-1].repeat(sizes), amounts[cells].astype(np.float64)
        if not (weighs or self.balance):
            return rows, bounds, weights, 1.0
        if self.balance:
            n_classes = int(y.max()) + 1
            tree = np.arange(len(seeds)).repeat(sizes)
            groups = tree * n_classes + y[rows]
            totals = np.bincount(groups, weights, len(seeds) * n_classes)
            n_present = np.count_nonzero(totals.reshape(-1, n_classes), axis=1)
            weights *= self.n_draws / (n_present[tree] * totals[groups])
        # A tree's total stays below 2^53, up to which floats add whole numbers exactly.
        total = self.n_draws or weights[: bounds[1]].sum()
        unit = math.ldexp(1.0, max(math.frexp(total)[1] - 52, -1074))
        return rows, bounds, np.maximum(np.rint(weights / unit), 1), unit

    @cached_property
    def _shares(self) -> tuple[Floats, Indices]:
        """The running share of the weight, and the first row to reach each of `n_rows` steps."""
        if self.weights is None:
            return np.empty(0), np.empty(0, np.intp)
        ends = self.weights.cumsum()
        ends = ends / ends[-1] * self.n_rows
        return ends, ends.searchsorted(np.arange(self.n_rows), side="right")


@kernel
def _draw(
    seeds: Indices, first: int, last: int, ends: Floats, guide: Indices, counts: Array
) -> None:
    """Add the draws `first:last` of each seed's SplitMix64 generator to `counts`."""
    n_rows = counts.shape[1]
    for tree in range(len(seeds)):
        origin = np.uint64(seeds[tree]) * np.uint64(0xD1342543DE82EF95)
        for draw in range(first, last):
            key = origin + np.uint64(draw + 1) * np.uint64(0x9E3779B97F4A7C15)
            key = (key ^ key >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
            key = (key ^ key >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
            point = np.int64(key >> np.uint64(12)) * 2.0**-52 * n_rows
            row = np.int64(point)
            if len(ends):
                row = guide[row]
                while ends[row] <= point:
                    row += 1
            counts[tree, np.uint64(row)] += 1
