"""Finds the ranges and levels of a column in which every training row is of one class."""

import math

import msgspec
import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.families.base.effects import Effect

_LARGE_EFFECT = math.log(10)
_FEWEST_ROWS = 20
_LEAST_SURPRISE = 10.0  # Minus the logarithm of the chance that so many random rows agree.
_MOST_RANGES = 4


class Unanimous(msgspec.Struct, frozen=True):
    """All `rows` from `low` to `high` have the class at position `label`."""

    low: float
    high: float
    rows: int
    label: int


def unanimous(effect: Effect, x: Floats, y: Indices, by_level: bool) -> list[Unanimous]:
    """For two classes. Only where the effect is large, since a ratio there says little more."""
    if np.abs(effect.values).max(initial=0) < _LARGE_EFFECT:
        return []
    known = ~np.isnan(x)
    values, position = np.unique(x[known], return_inverse=True)
    rows, seconds = np.bincount(position), np.bincount(position, y[known])
    label = np.where(seconds == rows, 1, np.where(seconds == 0, 0, -1))
    firsts = np.flatnonzero((np.diff(label, prepend=-2) != 0) | by_level)
    lasts = np.append(firsts[1:], len(values)) - 1
    toward = effect.at(values)[:, 0] * np.where(label == 1, 1, -1)
    sizes, largest = np.add.reduceat(rows, firsts), np.maximum.reduceat(toward, firsts)
    label, shares = label[firsts], np.bincount(y, minlength=2) / len(y)
    is_clear = (sizes >= _FEWEST_ROWS) & (-sizes * np.log(shares[label]) >= _LEAST_SURPRISE)
    found = np.flatnonzero((label >= 0) & is_clear & (largest >= _LARGE_EFFECT))
    if not by_level:
        found = np.sort(found[np.argsort(-sizes[found], kind="stable")[:_MOST_RANGES]])
    ends = values[firsts[found]].tolist(), values[lasts[found]].tolist()
    return list(map(Unanimous, *ends, sizes[found].tolist(), label[found].tolist()))
