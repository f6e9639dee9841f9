"""How uncertain each point of a curve is: its standard deviation under the fit's posterior.

A term varies along a few directions, scaled so that the prior gives each a variance of 1. Those
that the data bear on are solved together, which is how correlated columns widen each other's bands.
"""

from typing import Any

import numpy as np
from scipy import linalg, sparse

from foldwise.arrays import Floats, Indices
from foldwise.families.additive.engine.solver import Solver
from foldwise.runtime.threads import map_threads, raise_if_cancelled

_LEAST_INFORMATION = 0.1  # Beside the prior's 1.
_MOST_JOINT = 500  # The time grows with the square of this number of directions.
_BLOCK_ROWS = 2048
_TASKS = 8  # Fixed, so that the sums are the same on any number of threads.


def standard_errors(solver: Solver, starts: Indices, rows: Floats) -> Floats:
    """(scores, slots) for the columns, whose slots begin at `starts` and hold these `rows`.

    Each is of a value less its column's mean over the rows that are not blank.
    """
    shares = rows[: starts[-1]].copy()
    shares[starts[1:] - 1] = 0
    shares /= np.repeat(np.maximum(np.add.reduceat(shares, starts[:-1]), 1e-300), np.diff(starts))
    # With more classes, the counts of each are taken as independent. That holds for their ratios.
    curvatures = solver.curvature.diagonal
    variances = np.array(
        [_variances(solver, score, own, starts, shares) for score, own in enumerate(curvatures)]
    )
    if (classes := len(variances)) > 1:  # Of a class's score less the mean of all.
        variances = (1 - 2 / classes) * variances + variances.sum(axis=0) / classes**2
    return np.sqrt(np.maximum(variances, 0))


def _variances(
    solver: Solver, score: int, curvatures: Floats, starts: Indices, shares: Floats
) -> Floats:
    def column_means(values: Floats) -> Floats:
        means = np.add.reduceat(values * shares, starts[:-1], axis=-1)
        return np.repeat(means, np.diff(starts), axis=-1)

    directions, information = _directions(solver, score)
    order = np.argsort(-information, kind="stable")
    count = min(int((information > _LEAST_INFORMATION).sum()), _MOST_JOINT)
    joint = directions[:, order[:count]]
    precision = np.eye(count) + _centred_gram(solver.matrix, joint, curvatures)
    # Rounding can take an eigenvalue below the prior's 1 where there is almost no noise.
    strengths, axes = linalg.eigh(precision, check_finite=False)
    spread = (joint[: starts[-1]] @ (axes / np.sqrt(np.maximum(strengths, 1)))).T
    together = ((spread - column_means(spread)) ** 2).sum(axis=0)

    apart = directions[: starts[-1], order[count:]].multiply(
        (1 + information[order[count:]]) ** -0.5
    )
    with_mean = apart @ (apart.T @ shares)
    return together + apart.power(2).sum(axis=1) - 2 * with_mean + column_means(with_mean)


def _directions(solver: Solver, score: int) -> tuple[Any, Floats]:
    """A sparse (slots, directions), and how much the data say about each, given the other terms."""
    parts, information = [], []
    for batch, grams in zip(solver.batches, solver.grams, strict=True):
        variances, axes = np.linalg.eigh(batch.covariance())
        roots = axes * np.sqrt(np.maximum(variances, 0))[:, None]
        known, turn = np.linalg.eigh(roots.mT @ grams[score] @ roots)
        shapes = roots @ turn
        slots = np.broadcast_to(batch.slots[..., None], shapes.shape)
        numbers = np.broadcast_to(np.arange(known.size).reshape(known.shape)[:, None], shapes.shape)
        entries = shapes.ravel(), (slots.ravel(), numbers.ravel())
        parts.append(sparse.csc_array(entries, shape=(solver.matrix.shape[1], known.size)))
        information.append(np.maximum(known, 0).ravel())
    return sparse.hstack(parts, format="csc"), np.concatenate(information)


def _centred_gram(matrix: Any, directions: Any, curvatures: Floats) -> Floats:
    """The loss's second derivatives along the directions, with the intercept free to follow."""
    directions, size = directions.tocsr(), directions.shape[1]

    def add_up(starts: Indices) -> tuple[Floats, Floats]:
        gram, sums = np.zeros((size, size)), np.zeros(size)
        for start in starts:
            raise_if_cancelled()
            rows = slice(start, start + _BLOCK_ROWS)
            roots = np.sqrt(curvatures[rows])
            moves = (matrix[rows] @ directions).toarray()
            moves *= roots[:, None]
            gram += moves.T @ moves
            sums += roots @ moves
        return gram, sums

    starts = np.arange(0, len(curvatures), _BLOCK_ROWS)
    grams, sums = zip(
        *map_threads(add_up, np.array_split(starts, min(len(starts), _TASKS))), strict=True
    )
    return sum(grams) - np.outer(sum(sums), sum(sums)) / (curvatures.sum() + 1e-12)
