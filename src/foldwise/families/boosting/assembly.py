"""Turns the engine's trees, which split bins, into an ensemble that splits the features."""

from collections.abc import Sequence

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.families.boosting.binning import Bins
from foldwise.families.ensemble.trees import Ensemble
from foldwise.families.tree.fitted.nodes import ANY_VALUE


class Assembler:
    def __init__(self, bins: Sequence[Bins], start: Floats) -> None:
        self._bins, self._start = bins, start
        self._features = np.array([each.feature for each in bins])
        self._blank_bins = np.array(
            [each.count if each.of_level is None else each.of_level[-1] for each in bins]
        )
        self._is_category = np.array([each.of_level is not None for each in bins])
        self._thresholds = np.full((len(bins), 256), ANY_VALUE)
        for row, each in zip(self._thresholds, bins, strict=True):
            if each.thresholds is not None:
                row[: each.count - 1] = each.thresholds
        self._most_levels = max(
            0 if each.of_level is None else len(each.of_level) - 1 for each in bins
        )

    def assemble(self, nodes: Array, splits: Array, values: Floats) -> Ensemble:
        """`nodes` are whole rounds of trees, with `splits` for those that have children."""
        roots = np.flatnonzero(nodes["parent"] < 0)
        sizes, is_split = np.diff(roots, append=len(nodes)), nodes["first_child"] > 0
        at = np.flatnonzero(is_split)
        columns = splits["column"]
        # Bit `b % 8` of byte `b // 8` is set where bin `b` goes right.
        right_bins = (~splits["left_bins"]).astype("<i8", copy=False).view(np.uint8)
        blank_bins, by_level = self._blank_bins[columns], self._is_category[columns]

        feature, blank_right = np.zeros(len(nodes), np.int32), np.zeros(len(nodes), np.uint8)
        threshold, level_set = np.zeros(len(nodes)), np.full(len(nodes), -1, np.int32)
        feature[at] = self._features[columns]
        blank_right[at] = right_bins[np.arange(len(at)), blank_bins >> 3] >> (blank_bins & 7) & 1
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
        """Each split's set of levels, as a row of a table without repeats."""
        places, n_bytes = np.empty(len(columns), np.int32), -(-self._most_levels // 8)
        tables, n_sets = [np.empty((0, n_bytes), np.uint8)], 0
        for column in np.unique(columns):
            own, of_level = np.flatnonzero(columns == column), self._bins[column].of_level
            assert of_level is not None
            distinct, which = np.unique(bin_sets[own].view("V32")[:, 0], return_inverse=True)
            bits = np.unpackbits(distinct.view(np.uint8).reshape(-1, 32), axis=1, bitorder="little")
            bins = of_level.take(np.arange(8 * n_bytes), mode="clip")  # Spare bits go as blanks.
            tables.append(np.packbits(bits[:, bins], axis=1, bitorder="little"))
            places[own], n_sets = n_sets + which, n_sets + len(distinct)
        return places, np.concatenate(tables)
