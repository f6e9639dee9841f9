"""Compares tested rows within their own fold, where the folds' base rates differ.

A model learns its fold's base rate. Pooled with the others', its scores would get credit for
telling the folds apart, which says nothing about telling rows apart.
"""

from dataclasses import replace

import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.metrics.rows import ScoredRows

_SIMILAR_SHARES = 0.05


def base_rates_differ(rows: ScoredRows, folds: Indices) -> bool:
    """`folds` gives each row's fold."""
    totals = _class_totals(rows, folds, rows.weights)
    totals = totals[totals.any(axis=1)]
    return bool(np.ptp(totals / totals.sum(axis=1, keepdims=True), axis=0).max() > _SIMILAR_SHARES)


def within_folds(rows: ScoredRows, folds: Indices) -> ScoredRows:
    """The rows for the figures that compare one row with another: the ranking metrics, and R².

    A quantity is centred on its fold's mean. Scores become ranks within the fold, with weights
    that give every fold the same mix of classes. A fold of one class compares nothing.
    """
    weights = np.ones(len(folds)) if rows.weights is None else rows.weights
    if rows.values is not None:
        means = _ratio(np.bincount(folds, weights * rows.truth), np.bincount(folds, weights))[folds]
        return replace(rows, truth=rows.truth - means, values=rows.values - means)
    assert rows.probabilities is not None
    totals = _class_totals(rows, folds, weights)
    factors = _ratio(totals.sum(axis=0) / totals.sum(), totals)
    # A fold counts for as many rows as its reweighted ones are worth, by Kish's formula.
    sizes = _ratio((factors * totals).sum(axis=1), (factors**2 * totals).sum(axis=1))
    sizes *= np.count_nonzero(totals, axis=1) > 1
    weights = weights * (factors * sizes[:, None])[folds, rows.truth]
    ranked = np.zeros(rows.probabilities.shape)
    for fold in np.flatnonzero(sizes):
        inside = folds == fold
        columns = rows.probabilities[inside].T
        ranked[inside] = np.column_stack([ranks(scores, weights[inside]) for scores in columns])
    return replace(rows, scores=ranked, weights=weights)


def ranks(scores: Floats, weights: Floats) -> Floats:
    """The share of the weight that each score beats, a tie counting half."""
    run = np.unique(scores, return_inverse=True)[1]
    tied = np.bincount(run, weights)
    return ((tied.cumsum() - tied / 2) / tied.sum())[run].round(12)


def _class_totals(rows: ScoredRows, folds: Indices, weights: Floats | None) -> Floats:
    """(folds, classes)"""
    cells, size = folds * rows.n_classes + rows.truth, (folds.max() + 1) * rows.n_classes
    return np.bincount(cells, weights, size).reshape(-1, rows.n_classes).astype(float)


def _ratio(above: Floats, below: Floats) -> Floats:
    """0 where `below` is 0."""
    return np.divide(above, below, out=np.zeros(below.shape), where=below > 0)
