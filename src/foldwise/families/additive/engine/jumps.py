"""Finds where a curve jumps between two knots, so that it can get a knot on each side."""

import numpy as np

from foldwise.arrays import Floats, Mask
from foldwise.families.additive.basis import Knots

# The squared z-score that a jump needs. Noise reaches it in about one column in a hundred.
_EVIDENCE = 20.0
# Where the curve already steps between two knots, only the place of the jump is in question.
_EVIDENCE_IN_STEP = 3.0


def with_jumps(knots: Knots, x: Floats, slopes: Floats, curvatures: Floats, steps: Mask) -> Knots:
    """`slopes` and `curvatures` (scores, rows) are the loss's, at a fit that has these knots.

    `steps` marks the knots after which that fit has a step.
    """
    if len(knots.values) <= 2:
        return knots
    known = ~np.isnan(x)
    values, position = np.unique(x[known], return_inverse=True)
    if len(values) <= len(knots.values):
        return knots
    slope, curvature = (
        np.array([np.bincount(position, each[known]) for each in part])
        for part in (slopes, curvatures)
    )
    place = np.interp(values, knots.values, np.arange(len(knots.values)))
    interval = np.minimum(place.astype(np.intp), len(knots.values) - 2)
    ramp = place - interval
    firsts = np.flatnonzero(np.diff(interval, prepend=-1))
    lasts = np.append(firsts[1:], len(values)) - 1
    own = firsts.searchsorted(np.arange(len(values)), "right") - 1

    def sums(amounts: Floats) -> tuple[Floats, Floats]:
        """Over the values of the same interval: all of them, and those above each."""
        running = amounts.cumsum(axis=1)
        whole = np.add.reduceat(amounts, firsts, axis=1)[:, own]
        return whole, running[:, lasts[own]] - running

    # Replacing the interval's ramp with a jump changes the scores by `above - ramp`.
    pull = sums(slope)[1] - sums(slope * ramp)[0]
    size = sums(curvature)[1] - 2 * sums(curvature * ramp)[1] + sums(curvature * ramp**2)[0]
    z_squared = (pull**2 / (np.maximum(size, 0) + 0.25)).sum(axis=0)[:-1]
    needed = np.where(steps, _EVIDENCE_IN_STEP, _EVIDENCE) + 2 * (len(slopes) - 1)
    best = [
        first + int(z_squared[first : last + 1].argmax())
        for first, last in zip(firsts, lasts, strict=True)
        if z_squared[first : last + 1].max(initial=0) > needed[interval[first]]
    ]
    if not best:
        return knots
    wider = np.union1d(knots.values, np.concatenate([values[best], values[1:][best]]))
    return Knots(
        wider, *(np.interp(wider, knots.values, each) for each in (knots.ranks, knots.line))
    )
