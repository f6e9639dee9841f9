"""Finds repeated rows, and tells copies from coincidences."""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array, Floats, Indices

_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Duplicates:
    """`count` rows repeat an earlier one. Independent columns would give about `by_chance`."""

    count: int
    by_chance: int
    groups: Indices  # Equal rows have equal numbers.


def excess_duplicates(X: Floats, seed: int) -> Duplicates | None:
    """The repeated rows, if they are at least 1% of all and three times what chance explains."""
    prints = _fingerprints(X)
    count = _repeats(prints)
    if not _is_excess(count, 0, len(X)):
        return None
    by_chance = _repeats(_fingerprints(X, np.random.default_rng(seed)))
    if not _is_excess(count, by_chance, len(X)):
        return None
    return Duplicates(count, by_chance, np.unique(prints, return_inverse=True)[1])


def copied_rows(X: Floats, earlier: Floats, seed: int) -> int:
    """How many rows of `X` are also among `earlier`, or 0 if chance explains that many."""
    known = _fingerprints(earlier)
    count, by_chance = (
        int(np.isin(_fingerprints(X, shuffler), known).sum())
        for shuffler in (None, np.random.default_rng(seed))
    )
    return count if _is_excess(count, by_chance, len(X)) else 0


def _is_excess(count: int, by_chance: int, n_rows: int) -> bool:
    return count >= max(0.01 * n_rows, 3 * by_chance + 5)


def merge_groups(first: Indices, second: Indices) -> Indices:
    """The finest grouping that splits no group of either."""
    from scipy.sparse import coo_array  # Slow to import, and seldom needed.
    from scipy.sparse.csgraph import connected_components

    offset = int(first.max()) + 1
    size = offset + int(second.max()) + 1
    links = coo_array((np.ones(len(first), bool), (first, second + offset)), shape=(size, size))
    return connected_components(links, directed=False)[1][first].astype(np.intp)


def _fingerprints(X: Floats, shuffler: np.random.Generator | None = None) -> Array:
    """A 64-bit hash of each row; with `shuffler`, after shuffling each column on its own."""
    prints = np.zeros(len(X), np.uint64)
    for column in X.T:
        values = column + 0.0  # Also turns -0.0 into 0.0.
        values[np.isnan(values)] = np.nan
        if shuffler is not None:
            shuffler.shuffle(values)
        prints ^= values.view(np.uint64)
        for _ in range(2):
            prints ^= prints >> np.uint64(32)
            prints *= _MIX
    return prints


def _repeats(prints: Array) -> int:
    ordered = np.sort(prints)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))
