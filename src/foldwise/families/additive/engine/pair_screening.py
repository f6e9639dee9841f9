"""A quick look at every pair of columns, to find the few that deserve a closer one.

Here and in the search, the loss is taken as quadratic around the additive fit. A cell whose rows
have slopes that sum to g and curvatures that sum to h can then gain `g² / 2h` in log likelihood.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.runtime.threads import raise_if_cancelled

_BANDS = 6  # And one more for blanks.


def cell_sums(cells: Indices, size: int, amounts: Floats) -> Floats:
    """(amounts, size) from (amounts, rows)."""
    return np.array([np.bincount(cells, each, size) for each in amounts])


def coarse_bands(bands: Indices, size: int, counts: Floats) -> Indices:
    """Fine bands, of which the last is for blanks, merged into a few of about equal rows."""
    rows = np.bincount(bands, counts, size)[:-1]
    merged = np.arange(len(rows))
    if len(rows) > _BANDS:
        middles = (rows.cumsum() - rows / 2) / rows.sum()
        merged = np.minimum((middles * _BANDS + 1e-9).astype(np.intp), _BANDS - 1)
    return np.append(merged, _BANDS)[bands]


def shortlist(
    columns: Sequence[Indices], slopes: Floats, curvatures: Floats, most: int
) -> list[tuple[int, int]]:
    """The most promising pairs of these columns of `coarse_bands`, the best first."""
    size, pairs = _BANDS + 1, list(combinations(range(len(columns)), 2))
    amounts, merits = np.vstack([slopes, curvatures]), []
    for first, own in enumerate(columns[:-1]):
        raise_if_cancelled()
        starts = own * size
        tables = [cell_sums(starts + other, size**2, amounts) for other in columns[first + 1 :]]
        g, h = np.reshape(tables, (len(tables), 2, -1, size, size)).swapaxes(0, 1)
        merits.append(_merits(g, h))
    return [pairs[at] for at in np.argsort(-np.concatenate(merits), kind="stable")[:most]]


def _merits(g: Floats, h: Floats) -> Floats:
    """For tables (pairs, scores, a, b): the gain beyond chance, of all cells or of one corner."""
    used = h.sum(axis=1) > 0
    margins = used.any(axis=1).sum(axis=1) + used.any(axis=2).sum(axis=1) - 1
    freedom = np.maximum(used.sum(axis=(1, 2)) - margins, 1) * g.shape[1]
    whole = _interaction_gains(g, h + 1) - freedom - np.sqrt(2 * freedom)
    return np.maximum(whole, corner_gains(g, h).max(axis=(1, 2)) - 2 * np.log(freedom))


def _interaction_gains(g: Floats, h: Floats) -> Floats:
    """Twice the gain of a value for each cell, beyond that of a value for each band."""
    for axis in (-1, -2, -1, -2):
        g = g - h * (g.sum(axis, keepdims=True) / h.sum(axis, keepdims=True))
    return (g**2 / h).sum(axis=(-3, -2, -1))


def corner_gains(g: Floats, h: Floats) -> Floats:
    """For tables (..., scores, a, b): twice the gain of each way to cut both sides in two."""
    sizes = _quadrants(h) + 1
    means = _quadrants(g) / sizes
    contrasts = means[0] - means[1] - means[2] + means[3]
    return (contrasts**2 / (1 / sizes).sum(axis=0)).sum(axis=-3)


def _quadrants(table: Floats) -> Floats:
    both = table.cumsum(-1).cumsum(-2)
    first, second, whole = both[..., :, -1:], both[..., -1:, :], both[..., -1:, -1:]
    parts = [both, first - both, second - both, whole - first - second + both]
    return np.array(parts)[..., :-1, :-1]
