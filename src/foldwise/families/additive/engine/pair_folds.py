"""Deals rows into the folds that validate a pair, whatever their order or units."""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array, Floats, Indices

FOLDS = 5
# So many equal rows may be copies of one record, and stay together. More are taken for separate
# cases, as in a table of a few categories, which every fold must see.
_MOST_COPIES = 4
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Dealt(NamedTuple):
    """Parts of rows. A row that stands for many cases has a part in each fold."""

    rows: Indices
    folds: Indices
    shares: Floats
    copies: Floats  # How many times over its record is counted.


def deal(X: Floats, y: Array, counts: Floats) -> Dealt:
    keys = np.zeros(len(X), np.uint64)
    for x in (*X.T, y):
        ranks = np.unique(x, return_inverse=True)[1]
        keys = (keys + ranks.astype(np.uint64) + np.uint64(1)) * _MULTIPLIER
        keys ^= keys >> np.uint64(29)
    distinct, group = np.unique(keys, return_inverse=True)
    shares = np.eye(FOLDS)[(distinct >> np.uint64(32)) % np.uint64(FOLDS)]
    totals = np.bincount(group, counts)
    cases = totals.clip(max=2**53).round().astype(np.int64)
    many = cases > _MOST_COPIES
    drawn = np.random.default_rng(0).multinomial(cases[many], [1 / FOLDS] * FOLDS)
    shares[many] = drawn / cases[many, None]
    rows, folds = np.nonzero(shares[group])
    copies = np.where(many, 1, np.maximum(totals, 1))
    return Dealt(rows, folds, shares[group[rows], folds], copies[group[rows]])
