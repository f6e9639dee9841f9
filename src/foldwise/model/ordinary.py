"""Tells ordinary values, which explain nothing about one row, from the others."""

import numpy as np

from foldwise.arrays import Floats, Mask
from foldwise.table.schema import SHARES, Column, Schema

_COMMON = 2 / 3  # A level, or a tree's range, that holds this share of the rows is ordinary.
_MIDDLE = 0.2  # Of the way from the median to each quartile: about the middle tenth of the rows.


def ordinary_cells(schema: Schema, X: Floats, bounds: Floats | None) -> Mask:
    """(rows, columns). `bounds` (2, rows, features) are those that a tree found each value in."""
    found, at = np.zeros((len(X), len(schema.columns)), bool), 0
    for place, column in enumerate(schema.columns):
        if column.kind == "category":
            counts = [level.count for level in column.levels]
            if max(counts) >= _COMMON * schema.rows:
                found[:, place] = X[:, at] == np.argmax(counts)
        elif column.profile is not None:
            own = None if bounds is None else bounds[:, :, at]
            found[:, place] = _is_ordinary(column, X[:, at], own)
        at += len(column.features)
    return found


def _quartiles(column: Column) -> list[float]:
    assert column.profile is not None
    return [column.profile.quantiles[SHARES.index(share)] for share in (0.25, 0.5, 0.75)]


def middle_range(column: Column) -> tuple[float, float]:
    low, median, high = _quartiles(column)
    return median - _MIDDLE * (median - low), median + _MIDDLE * (high - median)


def _is_ordinary(column: Column, x: Floats, bounds: Floats | None) -> Mask:
    profile = column.profile
    assert profile is not None
    if profile.two_valued:
        lower = profile.at_most[0]
        return ((x == profile.quantiles[0]) & (lower >= _COMMON)) | (
            (x == profile.quantiles[-1]) & (1 - lower >= _COMMON)
        )
    if bounds is None:
        low, high = middle_range(column)
        return (low <= x) & (x <= high)
    below, within = np.interp(bounds, profile.quantiles, profile.at_most, left=0)
    is_common = np.isfinite(bounds).any(axis=0) & (within - below >= _COMMON)
    # A median that is also a quartile is the value of a quarter of the rows or more.
    low, median, high = _quartiles(column)
    return ((x == median) & (median in (low, high))) | (is_common & ~np.isnan(x))
