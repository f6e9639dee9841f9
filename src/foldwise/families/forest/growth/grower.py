"""Grows the trees of a forest, a grove to a task."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from foldwise.arrays import Array, Indices
from foldwise.families.forest.grove import Grove
from foldwise.families.forest.growth.depth_first import grow_nodes
from foldwise.families.forest.growth.levels import LEVEL_FIELDS
from foldwise.families.forest.growth.ranks import rank_columns
from foldwise.families.forest.growth.records import FEW, N_BINS, NODE, PENDING, STATE
from foldwise.families.forest.growth.sorting import MOST_DIGIT_BITS
from foldwise.families.forest.growth.thresholds import set_thresholds
from foldwise.families.forest.growth.vectors import LANES
from foldwise.families.forest.sampling import Sampler
from foldwise.families.tree.growth.grower import SplitSettings
from foldwise.families.tree.growth.training_set import TrainingSet
from foldwise.families.tree.growth.working_nodes import ENTROPY, GINI, SQUARED_ERROR
from foldwise.families.tree.pruning.pruner import Limits, prune_and_shrink
from foldwise.runtime.threads import map_threads, raise_if_cancelled, resolve_jobs

_ROWS_PER_GROVE = 1 << 16
_CELLS_PER_CALL = 1 << 21


class Grower:
    """A tree depends on its seed alone, and not on the grove or the thread that grows it."""

    def __init__(
        self, training: TrainingSet, sampler: Sampler, settings: SplitSettings, limits: Limits
    ) -> None:
        self.training, self.sampler = training, sampler
        self.settings, self.limits = settings, limits
        self.columns = rank_columns(training)
        self.y = training.y.astype(np.float64)
        self.two_class_gini = training.n_classes == 2 and settings.criterion == GINI
        self.by_means = self.two_class_gini or settings.criterion == SQUARED_ERROR
        self.max_features = settings.max_features or training.X.shape[1]

    def grow(self, seeds: Indices, report: Callable[[int], None] | None = None) -> list[Grove]:
        """A tree for each seed. `report` is told of each number of trees that is finished."""

        def grow_part(part: Indices) -> list[Grove]:
            groves = self._prune(self._grow_grove(part))
            if report:
                report(len(part))
            return groves

        threads = resolve_jobs(None)
        n_parts = threads * math.ceil(len(seeds) * len(self.y) / (_ROWS_PER_GROVE * threads))
        parts = np.array_split(seeds, min(n_parts, len(seeds)))
        return [grove for groves in map_threads(grow_part, parts) for grove in groves]

    def _grow_grove(self, seeds: Indices) -> Grove:
        sampled, bounds, sample_weights, unit = self.sampler.samples(seeds, self.training.y)
        rows = np.empty((2, len(sampled)), np.uint32)
        weights, y = np.empty((2, 2, len(sampled)))
        rows[0], weights[0], y[0] = sampled, sample_weights, self.y.take(sampled)
        most_rows = int(np.diff(bounds).max())

        pending = np.zeros(len(seeds) + most_rows, PENDING)
        stacked = pending[: len(seeds)][::-1]
        stacked["start"], stacked["stop"], stacked["key"] = bounds[:-1], bounds[1:], seeds
        states = self._first_state(len(seeds))
        state = states[0]

        most_nodes = 2 * len(sampled)
        roots, nodes = np.empty(len(seeds), np.intp), np.empty(most_nodes, NODE)
        estimates = np.empty((most_nodes, self.training.n_classes or 1))
        neighbors, table = np.empty((most_nodes, 2), np.uint32), np.empty(0, np.intp)
        work, most_levels = self._work_space(most_rows), int(self.training.n_levels.max()) + 1
        while state["n_pending"]:
            raise_if_cancelled()
            if state["n_levels"] + most_levels > len(table):
                room = len(table) + most_levels + len(sampled) * (most_levels > 1)
                table = np.concatenate((table, np.empty(room, np.intp)))
            grow_nodes(
                states, _CELLS_PER_CALL, pending, rows, weights, y, *self.columns,
                roots, nodes, estimates, neighbors, table, *work,
            )  # fmt: skip
        n_nodes = state["n_nodes"]
        nodes = self._finish(nodes[:n_nodes], neighbors, unit)
        return Grove(roots, nodes, estimates[:n_nodes].copy(), table[: state["n_levels"]].copy())

    def _first_state(self, n_trees: int) -> Array:
        settings, limits = self.settings, self.limits
        states = np.zeros(1, STATE)
        state = states[0]
        state["criterion"], state["by_means"] = settings.criterion, self.by_means
        state["max_features"] = self.max_features
        # A tree of `n` leaves is less than `n` deep.
        deepest = limits.max_depth or math.inf, (limits.max_leaf_nodes or math.inf) - 1
        state["max_depth"] = min(*deepest, len(self.y))
        state["min_samples_split"] = max(limits.min_samples_split, 2 * settings.min_samples_leaf)
        state["least_rows"] = settings.min_samples_leaf if settings.min_samples_leaf > 1 else 0
        state["least_share"] = settings.min_weight_fraction_leaf
        state["n_pending"] = n_trees
        return states

    def _work_space(self, n_rows: int) -> tuple[Any, ...]:
        """The last arguments of `grow_nodes`, for nodes of up to `n_rows` rows."""
        n_classes, n_drawn = self.training.n_classes or 1, self.max_features
        n_levels = int(self.training.n_levels.max()) + 1
        n_blocks = math.ceil(n_drawn / LANES)
        n_fields = 4 if self.by_means else 4 + n_classes
        return (
            np.empty((n_rows, 2)),  # pairs
            None if self.by_means else np.empty(n_rows, np.uint32),  # slots
            np.zeros((3, n_classes + 1)),  # classes
            np.tile(np.arange(self.training.X.shape[1], dtype=np.uint32), (2, 1)),  # columns
            np.empty(n_rows, np.int64),  # entries
            np.empty(n_rows, np.int64),  # spare
            np.empty(FEW, np.uint32),  # keys
            np.empty(1 << MOST_DIGIT_BITS, np.uint32),  # tally
            np.zeros((n_blocks, FEW, LANES), np.uint32),  # few_ranks
            np.zeros(n_blocks * LANES),  # gains
            np.zeros((2 * N_BINS + 2, 2) if self.by_means else (3, N_BINS + 1)),  # sums
            np.empty((n_drawn, n_fields, N_BINS + 2)),  # histograms
            np.zeros(N_BINS + 1, np.uint8),  # marks
            np.empty((n_levels, LEVEL_FIELDS + n_classes)) if n_levels > 1 else None,  # levels
            np.empty(n_levels, np.bool_),  # goes_left
            np.empty(n_rows, np.uint8),  # sides
        )

    def _finish(self, grown: Array, neighbors: Array, unit: float) -> Array:
        """A copy of the nodes with their thresholds, and in the units that the tree engine uses."""
        nodes = grown.view(np.uint8).copy().view(NODE)  # NumPy is slow to copy records.
        set_thresholds(self.training.X, nodes, neighbors)
        nodes["weight"] *= unit
        if self.two_class_gini:
            nodes["impurity"] *= 2
        elif self.settings.criterion == ENTROPY:
            nodes["impurity"] /= math.log(2)
        return nodes

    def _prune(self, grove: Grove) -> list[Grove]:
        limits = self.limits
        if not (limits.min_impurity_decrease or limits.max_leaf_nodes or limits.ccp_alpha):
            return [grove]
        trees = grove.trees(self.training.n_classes > 0)
        return [Grove.of_tree(prune_and_shrink(tree, limits, 0.0)) for tree in trees]
