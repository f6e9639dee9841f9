"""Grows the trees again on all the training rows, of which memory holds only one-byte bins."""

from copy import copy
from functools import partial
from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.core.columns import encode_columns
from foldwise.families.base.passes import Batch, Passes
from foldwise.families.boosting.binned_table import BinnedTable, bin_table
from foldwise.families.boosting.binning import Bins, bin_numbers
from foldwise.families.boosting.booster import Booster


def refit(fitted: Any, passes: Passes) -> Any:
    """The bins and the number of rounds stay as the sample chose them."""
    if getattr(fitted, "class_weight", None) is not None or fitted._loss.link == "log":
        return None
    sample = fitted._encoded(*passes.sample)
    bins, n_classes = bin_table(sample, None, fitted.max_bins).bins, sample.n_classes
    del sample
    table = _table(fitted, passes, bins, n_classes)
    loss, growth = fitted._loss, fitted._growth(fitted._columns, n_classes, fitted._seed)
    start = loss.best_constant(table.y, table.weights, n_classes)
    booster = Booster(table, loss, growth, start, low_memory=True)
    del table
    fitted = copy(fitted)
    fitted._ensemble = booster.grow(fitted.n_iter_)
    return fitted


def _table(fitted: Any, passes: Passes, bins: list[Bins], n_classes: int) -> BinnedTable:
    # The bins twice while they are laid out, two numbers for each score, the outcome and the order.
    size = 2 * len(bins) + 16 * len(fitted._ensemble.start) + 16
    batches, stop = passes.each(partial(_binned, fitted, bins), size), 0
    columns, y = np.empty((len(bins), passes.rows), np.uint8), np.empty(passes.rows)
    weights = None if passes.sample.weights is None else np.empty(passes.rows)
    for own_columns, own_y, own_weights in batches:
        start, stop = stop, stop + len(own_y)
        columns[:, start:stop], y[start:stop] = own_columns, own_y
        if weights is not None:
            weights[start:stop] = own_weights
    # Rows of weight 0 were left out.
    weights = None if weights is None else weights[:stop]
    return BinnedTable(bins, np.ascontiguousarray(columns[:, :stop]), y[:stop], weights, n_classes)


def _binned(fitted: Any, bins: list[Bins], batch: Batch) -> tuple[Array, Array, Floats | None]:
    X, y, weights = batch
    if weights is not None:
        X, y, weights = (each[weights > 0] for each in (X, y, weights))
    columns = np.empty((len(bins), len(y)), np.uint8)
    if len(y):
        X = encode_columns(fitted, X, fitted._columns)
        for column, each in zip(columns, bins, strict=True):
            if each.thresholds is None:
                codes = np.fmin(X[:, each.feature], each.n_levels).astype(np.intp)
                column[:] = codes if each.of_level is None else each.of_level[codes]
        bin_numbers(X, None, bins, columns)
    return columns, y.astype(np.uint16) if hasattr(fitted, "classes_") else y, weights
