"""Counts a card's bands and fits its points again, by passes over all the training rows."""

from copy import copy
from functools import partial
from typing import Any

import numpy as np
from msgspec import structs
from scipy import sparse
from scipy.optimize import isotonic_regression

from foldwise.arrays import Floats
from foldwise.families.base.card import Card, Characteristic
from foldwise.families.base.passes import Batch, Passes
from foldwise.families.linear.solver.by_passes import Refit
from foldwise.families.linear.solver.losses import log_loss


def refit(fitted: Any, passes: Passes) -> Any:
    """The columns and their bands stay as the sample chose them."""
    card: Card = fitted._card
    if not card.characteristics:
        return None
    ends = np.cumsum([each.size for each in card.characteristics])[:-1]
    rows, bads = (np.split(each, ends) for each in passes.total(partial(_counts, card)))
    unit = (-1 if card.positive else 1) / card.scaling.factor  # The log odds of one point.
    points = np.concatenate([each.points for each in card.characteristics])
    start = np.append(card.base - card.scaling.offset, points)[None] * unit
    every, penalties = (
        sparse.eye_array(start.size, format="csr"),
        np.append(0.0, np.ones(len(points))),
    )
    problem = Refit(
        passes, partial(_indicators, card), log_loss(2), start, every, 0 * start, penalties
    )
    if (found := problem.solve(lambda step, _: bool(np.abs(step / unit).max() < 0.5))) is None:
        return None
    base, listed = found[0, 0] / unit + card.scaling.offset, []
    for old, *counts, exact in zip(
        card.characteristics, rows, bads, np.split(found[0, 1:] / unit, ends), strict=True
    ):
        new = structs.replace(old, rows=counts[0].tolist(), bads=counts[1].tolist())
        whole = _whole_points(old, new, exact)
        base += np.average(exact - whole, weights=new.rows)
        listed.append(structs.replace(new, points=whole.astype(int).tolist()))
    fitted = copy(fitted)
    fitted._card = structs.replace(card, base=round(base), characteristics=listed)
    return fitted


def _whole_points(old: Characteristic, new: Characteristic, exact: Floats) -> Floats:
    """They rise with the evidence. Bands tie where that would reverse their order in the sample.

    So no points run against the bad rates, and a monotone column stays so.
    """
    rows, evidence = np.array(new.rows), new.evidence()[0]
    order = np.flatnonzero(rows)[evidence[rows > 0].argsort()]
    before = np.where(np.array(old.rows) > 0, old.points, np.nan)[order]
    must_tie = np.fmax.accumulate(before)[:-1] >= np.fmin.accumulate(before[::-1])[::-1][1:]
    ranks = np.append(0, np.cumsum(~must_tie))
    totals = np.bincount(ranks, rows[order])
    means = np.bincount(ranks, (rows * exact)[order]) / totals
    rising = isotonic_regression(means, weights=totals).x[ranks]
    points = np.zeros(len(rows))  # A band without rows has the average risk.
    points[order] = rising - np.interp(0.0, evidence[order], rising)
    return np.rint(points)


def _indicators(card: Card, X: Floats) -> Any:
    starts = np.cumsum([0, *(each.size for each in card.characteristics)])
    slots = np.column_stack([each.bands(X) for each in card.characteristics]) + starts[:-1]
    entries = np.ones(slots.size), slots.ravel(), np.arange(len(X) + 1) * slots.shape[1]
    return sparse.csr_array(entries, shape=(len(X), starts[-1]))


def _counts(card: Card, batch: Batch) -> Floats:
    weights = np.ones(len(batch.y)) if batch.weights is None else batch.weights
    both = np.column_stack([weights, weights * (batch.y == card.positive)])
    return (_indicators(card, batch.X).T @ both).T
