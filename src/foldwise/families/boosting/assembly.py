"""Turns the engine's trees, which split bins, into an ensemble that splits the features."""

from collections.abc import Sequence

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.families.boosting.binning import Bins
from foldwise.families.ensemble.trees import Ensemble
from foldwise.families.tree.fitted.nodes import ANY_VALUE

_SET_BYTES = 32  # Of a set of bins, in which bin `b` is bit `b % 8` of byte `b // 8`.


class Assembler:
    def __init__(self, bins: Sequence[Bins], start: Floats) -> None:
        self._start, self._features = start, np.array([each.feature for each in bins])
        self._blank_bins = np.array([each.blank for each in bins])
        self._n_levels = np.array([each.n_levels for each in bins])
        self._level_bytes = -(-self._n_levels.max() // 8)
        self._level_bins = {
            at: each.of_level for at, each in enumerate(bins) if each.of_level is not None
        }
        self._thresholds = np.full((len(bins), 256), ANY_VALUE)
        for row, each in zip(self._thresholds, bins, strict=True):
            if each.thresholds is not None:
                row[: each.count - 1] = each.thresholds
        self._own_bins = np.packbits(np.arange(256) < self._n_levels[:, None], 1, bitorder="little")

    def assemble(self, nodes: Array, splits: Array, values: Floats) -> Ensemble:
        """`nodes` are whole rounds of trees, with `splits` for those that have children."""
        roots = np.flatnonzero(nodes["parent"] < 0)
        sizes, is_split = np.diff(roots, append=len(nodes)), nodes["first_child"] > 0
        at, columns = np.flatnonzero(is_split), splits["column"]
        right_bins = (~splits["left_bins"]).astype("<i8", copy=False).view(np.uint8)
        blanks, by_level = self._blank_bins[columns], self._n_levels[columns] > 0

        feature, blank_right = np.zeros(len(nodes), np.int32), np.zeros(len(nodes), np.uint8)
        threshold, level_set = np.zeros(len(nodes)), np.full(len(nodes), -1, np.int32)
        feature[at] = self._features[columns]
        blank_right[at] = right_bins[np.arange(len(at)), blanks >> 3] >> (blanks & 7) & 1
        threshold[at] = np.where(by_level, 0.0, self._thresholds[columns, splits["cut"]])
        at = at[by_level]
        unlike_blanks = right_bins[by_level] ^ 255 * blank_right[at, None]
        level_set[at], level_bits = self._level_sets(columns[by_level], unlike_blanks)
        return Ensemble(
            start=self._start,
            sizes=sizes,
            outputs=np.arange(len(sizes)) % len(self._start),
            column=feature,
            first_child=(nodes["first_child"] - roots.repeat(sizes)) * is_split,
            threshold=threshold,
            level_set=level_set,
            blank_right=blank_right,
            value=np.where(is_split, 0.0, values)[:, None],
            cover=nodes["rows"],
            level_bits=level_bits,
        )

    def _level_sets(self, columns: Array, bin_sets: Array) -> tuple[Array, Array]:
        """Each split's set of levels, as a row of a table. Equal splits share a row."""
        keys = np.hstack([bin_sets, columns.astype(np.int32).view(np.uint8).reshape(-1, 4)])
        _, firsts, places = np.unique(keys.view(f"V{_SET_BYTES + 4}")[:, 0], True, True)
        columns, bin_sets = columns[firsts], bin_sets[firsts]
        table = np.zeros((len(firsts), self._level_bytes), np.uint8)
        table[:, :_SET_BYTES] = (bin_sets & self._own_bins[columns])[:, : self._level_bytes]
        for column, of_level in self._level_bins.items():
            own = np.flatnonzero(columns == column)
            levels = np.unpackbits(bin_sets[own], 1, bitorder="little")[:, of_level[:-1]]
            packed = np.packbits(levels, 1, bitorder="little")
            table[own] = 0
            table[own, : packed.shape[1]] = packed
        return places, table
