"""Tells ordinary values, which explain nothing about one row, from the others."""

from typing import TypeAlias

import numpy as np

from foldwise.arrays import Floats, Mask
from foldwise.table.schema import SHARES, Column, Schema

OrdinaryRange: TypeAlias = tuple[float, float]  # With both its ends.

_COMMON = 2 / 3  # A level, or a tree's range, that holds this share of the rows is ordinary.
_MIDDLE = 0.2  # Of the way from the median to each quartile: about the middle tenth of the rows.


def ordinary_cells(schema: Schema, X: Floats, bounds: Floats | None) -> Mask:
    """(rows, columns). `bounds` (2, rows, features) are those that a tree found each value in."""
    found, at = np.zeros((len(X), len(schema.columns)), bool), 0
    for place, column in enumerate(schema.columns):
        x = X[:, at]
        if (usual := ordinary_range(schema, column, bounds is not None)) is not None:
            found[:, place] = (usual[0] <= x) & (x <= usual[1])
        if bounds is not None and column.profile is not None:
            found[:, place] |= is_common_range(column, bounds[:, :, at]) & ~np.isnan(x)
        at += len(column.features)
    return found


def ordinary_range(schema: Schema, column: Column, in_tree: bool) -> OrdinaryRange | None:
    """Of the column's first feature."""
    if column.kind == "category":
        counts = [level.count for level in column.levels]
        commonest = float(np.argmax(counts))
        return (commonest, commonest) if max(counts) >= _COMMON * schema.rows else None
    if (profile := column.profile) is None:
        return None
    low, median, high = (profile.quantiles[SHARES.index(share)] for share in (0.25, 0.5, 0.75))
    if profile.two_valued:
        lower = profile.at_most[0]
        return (median, median) if max(lower, 1 - lower) >= _COMMON else None
    if in_tree:  # A median that is also a quartile is the value of a quarter of the rows or more.
        return (median, median) if median in (low, high) else None
    return median - _MIDDLE * (median - low), median + _MIDDLE * (high - median)


def is_common_range(column: Column, bounds: Floats) -> Mask:
    """For each of a number's ranges (2, rows) in a tree."""
    profile = column.profile
    assert profile is not None
    below, within = np.interp(bounds, profile.quantiles, profile.at_most, left=0)
    return np.isfinite(bounds).any(axis=0) & (within - below >= _COMMON) & (not profile.two_valued)
