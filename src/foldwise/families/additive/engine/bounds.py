"""Holds a curve in where one class fills a range.

The rows there say only that the odds are very high, and the fit would follow them as far as its
prior lets it. Such a ratio is an artefact, and a reader would rightly distrust it.
"""

import math
from itertools import pairwise

import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.families.additive.engine.solver import Solver

_WIDEST_SPAN = math.log(90_000)  # In log odds, from a curve's lowest point to its highest.
_STRAY_SHARE = 0.02  # One class still fills a knot's rows if this share is of another.
_POSITIONS = 9
_INTERCEPT_STEPS = 3


def bounded(
    solver: Solver, intercepts: Floats, fitted: Floats, starts: Indices
) -> tuple[Floats, Floats]:
    """The intercepts and the slots' values, with the columns' effects cut to the widest span.

    Only the parts that one class fills are cut. A column whose mixed rows alone show a wider span
    is left as it is.
    """
    outcome, matrix = solver.outcome, solver.matrix
    values, scores, shifts = fitted.copy(), solver.scores, np.zeros(len(fitted))

    def changed(score: int, change: Floats) -> Floats:
        moved = scores.copy()
        moved[score] += change
        return moved

    rows = matrix.T @ outcome.counts
    for score, own in enumerate(values):
        is_class = outcome.y == (score if len(values) > 1 else 1)
        shares = matrix.T @ (outcome.counts * is_class) / np.maximum(rows, 1e-300)
        is_mixed = np.minimum(shares, 1 - shares) > _STRAY_SHARE
        for slots in (slice(*ends) for ends in pairwise(starts)):
            curve = own[slots]
            if not (offers := _cuts(curve, curve[rows[slots] > 0], curve[is_mixed[slots]])):
                continue
            part = matrix[:, slots]
            losses = [outcome.at(changed(score, part @ (cut - curve)))[0] for cut in offers]
            best = offers[int(np.argmin(losses))]
            scores = changed(score, part @ (best - curve))
            own[slots] = best
    for _ in range(_INTERCEPT_STEPS * (not np.array_equal(values, fitted))):
        moved = scores + shifts[:, None]
        curvature = outcome.loss.curvature(moved, outcome.targets, outcome.weights)
        step = outcome.at(moved)[1].sum(axis=1) / (curvature.diagonal.sum(axis=1) + 1e-9)
        shifts -= step.clip(-1, 1)
    return intercepts + shifts, values


def _cuts(curve: Floats, used: Floats, mixed: Floats) -> list[Floats]:
    """The curve cut to each of several windows of the widest span that hold its `mixed` values."""
    if np.ptp(used) <= _WIDEST_SPAN:
        return []
    lowest = max(used.min(), mixed.max(initial=-np.inf) - _WIDEST_SPAN)
    highest = min(used.max() - _WIDEST_SPAN, mixed.min(initial=np.inf))
    floors = np.linspace(lowest, highest, _POSITIONS) if lowest <= highest else ()
    return [curve.clip(floor, floor + _WIDEST_SPAN) for floor in floors]
