"""A quick look at every column of a wide table, to find those that deserve a closer one."""

from collections.abc import Sequence

import numpy as np

from foldwise.arrays import Array, Floats, Indices

_BANDS = 6
_BLOCK_COLUMNS = 128


def strongest_columns(
    X: Floats, is_nominal: Sequence[bool], y: Array, has_classes: bool, counts: Floats, most: int
) -> Indices:
    """The positions, in order, of the `most` columns whose bands or levels best explain `y`.

    The measure is a chi-squared statistic, less its mean and over its spread under chance.
    """
    targets = (y == np.unique(y)[:, None]) * 1.0 if has_classes else y[None]
    targets = targets - np.average(targets, axis=1, weights=counts)[:, None]
    spreads = np.sqrt(np.average(targets**2, axis=1, weights=counts))
    amounts = targets * counts / np.where(spreads > 0, spreads, 1)[:, None]
    strengths = []
    for start in range(0, X.shape[1], _BLOCK_COLUMNS):
        block = slice(start, start + _BLOCK_COLUMNS)
        columns = np.ascontiguousarray(X[:, block].T)
        bands = np.where(np.array(is_nominal[block])[:, None], columns, _bands(columns, counts))
        bands = np.where(np.isnan(columns), 0, bands + 1).astype(np.intp)
        rows, *sums = (_by_band(bands, each) for each in (counts, *amounts))
        squares = (np.square(sums).mean(axis=0) / np.where(rows > 0, rows, 1)).sum(axis=1)
        freedom = np.maximum(np.count_nonzero(rows, axis=1) - 1, 1)
        strengths.append((squares - freedom) / np.sqrt(freedom))
    return np.sort(np.argsort(-np.concatenate(strengths).round(9), kind="stable")[:most])


def _bands(columns: Floats, counts: Floats) -> Indices:
    """For (columns, rows): bands of about equal rows."""
    order = np.argsort(columns, axis=1)
    shares = counts[order].cumsum(axis=1) / counts.sum()
    bands = np.zeros(columns.shape, np.intp)
    for edge in range(1, _BANDS):
        row = np.take_along_axis(order, (shares < edge / _BANDS - 1e-9).sum(axis=1)[:, None], 1)
        bands += columns > np.take_along_axis(columns, row, axis=1)
    return bands


def _by_band(bands: Indices, amounts: Floats) -> Floats:
    """(columns, bands): the sums of the rows' amounts."""
    count, size = len(bands), int(bands.max()) + 1
    cells = bands + size * np.arange(count)[:, None]
    return np.bincount(cells.ravel(), np.tile(amounts, count), count * size).reshape(count, size)
