"""The training rows as the engine reads them."""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array, Floats, Indices
from foldwise.families.boosting.binning import Bins, bin_numbers, find_thresholds, sample_rows
from foldwise.families.boosting.level_statistics import statistic_bins
from foldwise.families.tree.growth.training_set import TrainingSet
from foldwise.runtime.threads import map_threads

_ROWS_WORTH_THREADS = 20_000


@dataclass(frozen=True)
class BinnedTable:
    """A feature has one column of bins, or with many levels and classes one for each class."""

    bins: list[Bins]
    columns: Array  # (columns, rows) uint8
    y: Floats
    weights: Floats | None
    n_classes: int


def bin_table(training: TrainingSet, rows: Indices | None, most_bins: int) -> BinnedTable:
    """Of `rows`, or of all. None may have a weight of 0."""
    X, part = training.X, slice(None) if rows is None else rows
    y = np.require(training.y[part], np.float64, ["C", "W"])
    weights = None if training.weights is None else training.weights[part]
    sample = sample_rows(len(y))
    sample_weights = None if weights is None else weights[sample]
    sample = sample if rows is None else rows[sample]

    def describe(feature: int) -> list[tuple[Bins, Array | None]]:
        if not (n_levels := int(training.n_levels[feature])):
            thresholds = find_thresholds(X[:, feature][sample], sample_weights, most_bins)
            return [(Bins(feature, len(thresholds) + 1, thresholds), None)]
        codes = np.fmin(X[part, feature], n_levels).astype(np.intp)
        if n_levels > most_bins:
            return [
                *statistic_bins(feature, codes, n_levels, y, weights, training.n_classes, most_bins)
            ]
        return [(Bins(feature, n_levels), codes.astype(np.uint8))]

    threads = None if len(y) >= _ROWS_WORTH_THREADS else 1
    found = [each for own in map_threads(describe, range(X.shape[1]), threads) for each in own]
    bins, columns = [each for each, _ in found], np.empty((len(found), len(y)), np.uint8)
    for column, (_, filled) in zip(columns, found, strict=True):
        if filled is not None:
            column[:] = filled
    bin_numbers(X, rows, bins, columns)
    return BinnedTable(bins, columns, y, weights, training.n_classes)
