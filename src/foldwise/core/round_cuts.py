"""The round numbers at which a column may be cut."""

import math

import numpy as np

from foldwise.arrays import Floats

_SLICES = 40


def candidate_cuts(x: Floats, weights: Floats | None) -> Floats:
    """One round number for each fortieth of the rows. `x` has no blanks."""
    if weights is None:
        ordered = np.sort(x)
        below = np.arange(1.0, len(x) + 1)
    else:
        order = np.argsort(x)
        ordered, below = x[order], weights[order].cumsum()
    gaps = np.flatnonzero(ordered[1:] > ordered[:-1])
    if not len(gaps):
        return np.empty(0)
    slices = np.arange(len(gaps))
    if len(gaps) > _SLICES:
        slices = np.rint(below[gaps] * (_SLICES / below[-1]))
    starts = np.flatnonzero(np.diff(slices, prepend=-1))
    lows, highs = ordered[gaps[starts]], ordered[gaps[np.append(starts[1:], len(gaps)) - 1] + 1]
    return np.array(list(map(roundest, lows.tolist(), highs.tolist())))


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but not including, `high`."""
    if low <= 0 < high:
        return 0.0
    top = math.floor(math.log10(max(abs(low), abs(high))))
    for power in range(top, max(top - 16, -300), -1):
        for step in (10, 5):
            count = math.ceil(low / (step * 10.0 ** (power - 1)) - 1e-9)
            # By way of its text, so that 0.3 is the float that a file's 0.3 is.
            if low <= (number := float(f"{count * step}e{power - 1}")) < high:
                return number
    return low
