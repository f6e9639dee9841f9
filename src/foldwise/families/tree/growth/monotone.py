"""Grows a tree whose estimate only rises, or only falls, with some columns.

Each node has bounds. A split on such a column must have its children in order, and their middle
then bounds everything below them, as in scikit-learn.
"""

import math
from dataclasses import replace

import numpy as np

from foldwise.arrays import Array, Floats, Indices
from foldwise.families.tree.fitted.nodes import Tree
from foldwise.families.tree.growth.grower import Grower, SplitSettings
from foldwise.families.tree.growth.presort import BLANK, SortedColumns
from foldwise.families.tree.growth.training_set import TrainingSet
from foldwise.families.tree.growth.working_nodes import ENTROPY, MISCLASSIFICATION, NO_SPLIT
from foldwise.families.tree.pruning.pruner import TIE, Limits
from foldwise.runtime.jit import kernel


class MonotoneGrower(Grower):
    """A node's mean is its outcome's, or the share of the second of two classes."""

    def __init__(
        self,
        training: TrainingSet,
        columns: SortedColumns,
        settings: SplitSettings,
        limits: Limits,
        directions: Array,
    ) -> None:
        super().__init__(training, columns, settings, limits)
        self.directions, self.y = directions.astype(np.int64), training.y.astype(float)
        self.row_weights = np.array(training.row_weights(), float)
        self.bounds = np.array([[-np.inf, np.inf]])  # Of each node at the present depth.
        self.parents: Array | None = None
        self.means: list[Floats] = []  # Within their bounds, for each depth.

    def bounded(self, tree: Tree) -> Tree:
        """The grown tree. A split on another column may leave its bounds, and is brought back."""
        means = np.concatenate(self.means)[:, None]
        return replace(
            tree, estimate=np.hstack([1 - means, means]) if self.training.n_classes else means
        )

    def _summarise(self, nodes: Array, depth: int) -> tuple[Floats, Array, int]:
        values, totals, open_rows = super()._summarise(nodes, depth)
        means = values[:, -1] / nodes["weight"] if self.training.n_classes else values[:, 0]
        if self.parents is not None:
            is_split = self.parents["first_child"] > 0
            self.bounds = self.bounds[is_split].repeat(2, axis=0)
            means = means.clip(*self.bounds.T)
            directions = self.directions[self.parents["column"][is_split]]
            middles = means[::2] / 2 + means[1::2] / 2
            for direction, (lower, upper) in ((1, (0, 1)), (-1, (1, 0))):
                pairs = np.flatnonzero(directions == direction)
                self.bounds[2 * pairs + lower, 1] = self.bounds[2 * pairs + upper, 0] = middles[
                    pairs
                ]
        self.parents = nodes
        self.means.append(means.clip(*self.bounds.T))
        return values, totals, open_rows

    def _scan_numbers(
        self, which: Indices, nodes: Array, totals: Array, gains: Floats, cuts: Array
    ) -> None:
        columns, settings = self.columns, self.settings
        _scan(
            columns.entries, which, columns.row_bits, columns.rank_shift, nodes, self.bounds,
            self.directions, self.y, self.row_weights, settings.criterion,
            settings.min_samples_leaf, self.least_weight, gains, cuts,
        )  # fmt: skip


@kernel(inner=True)
def _loss(w: float, s: float, criterion: int) -> float:
    """Of rows whose outcomes add up to `s`. For Gini and squared error, less a constant."""
    if criterion == MISCLASSIFICATION:
        return min(s, w - s)
    if criterion != ENTROPY:
        return -s * s / w
    return -s * math.log(s / w) - (w - s) * math.log1p(-s / w) if 0 < s < w else 0.0


@kernel
def _scan(
    entries: Array, columns: Indices, row_bits: int, rank_shift: int, nodes: Array, bounds: Floats,
    directions: Indices, y: Floats, weights: Floats, criterion: int, least_rows: int,
    least_weight: float, gains: Floats, cuts: Array,
) -> None:  # fmt: skip
    """As `scan_means`, but it tries every cut, and passes over those that break a bound."""
    mask = (1 << row_bits) - 1
    is_squared = criterion != ENTROPY and criterion != MISCLASSIFICATION
    for index in range(len(nodes)):
        node = nodes[index]
        start, stop = node["start"] + 0, node["stop"] + 0
        for column in columns if node["open"] else columns[:0]:
            own = entries[column]
            wanted, gains[column, index] = gains[column, index] != NO_SPLIT, NO_SPLIT
            if not wanted or (own[start] ^ own[stop - 1]) >> rank_shift == 0:
                continue
            origin = y[own[start] & mask] if is_squared else 0.0  # It keeps the sums small.
            all_w, all_s, squares, blank_w, blank_s, present = 0.0, 0.0, 0.0, 0.0, 0.0, stop
            for at in range(start, stop):
                w, value = weights[own[at] & mask], y[own[at] & mask] - origin
                all_w, all_s, squares = all_w + w, all_s + w * value, squares + w * value * value
                if own[at] >= BLANK:
                    blank_w, blank_s, present = blank_w + w, blank_s + w * value, present - 1
            parent = _loss(all_w, all_s, criterion)
            whole = parent + squares if is_squared else parent
            low, high = bounds[index, 0] - origin, bounds[index, 1] - origin
            low, high = (low, high) if directions[column] else (-np.inf, np.inf)
            for blanks_left in range(1 + (present < stop) if whole > 0 else 0):
                w, s = blanks_left * blank_w, blanks_left * blank_s
                for cut in range(start + 1, min(present + 1 - blanks_left, stop)):
                    row = own[cut - 1] & mask
                    w, s = w + weights[row], s + weights[row] * (y[row] - origin)
                    rows = cut - start + blanks_left * (stop - present)
                    if (own[cut - 1] ^ own[cut]) >> rank_shift == 0 or all_w - w <= 0:
                        continue
                    left, right = s / w, (all_s - s) / (all_w - w)
                    if (
                        min(rows, stop - start - rows) < least_rows
                        or min(w, all_w - w) < least_weight
                        or min(left, right) < low
                        or max(left, right) > high
                        or directions[column] * (right - left) < 0
                    ):
                        continue
                    gain = parent - _loss(w, s, criterion) - _loss(all_w - w, all_s - s, criterion)
                    # In the node's own units, in which splits on levels are scored.
                    gain *= node["tolerance"] / TIE / whole
                    if gain > gains[column, index] + node["tolerance"]:
                        gains[column, index], cuts[column, index] = gain, 2 * cut + blanks_left
