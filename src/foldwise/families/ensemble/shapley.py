"""Exact Shapley values of an ensemble's scores.

The game is that of TreeSHAP: where a split's column is unknown, a row goes down both branches in
the shares in which the training rows did. For a leaf and a column on its path, let `z` be the
product of those shares, and `o` be 1 if the row passes the column's tests, and else 0. Then

    the column's value = sum over leaves of  value * (o - z) * integral from 0 to 1 of
                         the product over the path's other columns of (z * (1 - t) + o * t) dt.

The product is a polynomial in `t`, so a few Gauss-Legendre points give the integral exactly. One
walk of the tree carries the product down at those points, and the leaves' sums back up.
"""

import numpy as np

from foldwise.arrays import Array, Floats, Indices
from foldwise.families.ensemble.prediction import is_among
from foldwise.families.ensemble.trees import Ensemble
from foldwise.runtime.jit import kernel
from foldwise.runtime.threads import map_threads, raise_if_cancelled

_ROWS_AT_ONCE = 128
_NODES_PER_CALL = 100_000

# What the walk keeps for each depth: the node, the column of the split that led to it, the depth
# of the last such split on the same column, and the next child to visit.
_NODE, _COLUMN, _EARLIER, _NEXT = range(4)


def expected_scores(ensemble: Ensemble) -> Floats:
    """The scores when no column is known: their mean over the training rows."""
    trees = np.arange(ensemble.n_trees).repeat(ensemble.sizes)
    shares = (ensemble.first_child == 0) * ensemble.cover / ensemble.cover[ensemble.roots[trees]]
    means = ensemble.start.copy()
    for at, values in enumerate(ensemble.value.T):
        means += np.bincount(ensemble.outputs[trees] + at, shares * values, len(means))
    return means


def shapley_values(ensemble: Ensemble, X: Floats, toward: Floats) -> Floats:
    """(rows, columns), for each row's mix of the scores. `toward` (rows, scores) has the mix."""
    return _values(ensemble, X, toward, -1, False)


def interactions(ensemble: Ensemble, X: Floats, toward: Floats, column: int) -> Floats:
    """(rows, columns): how much knowing `column` changes each other column's Shapley value."""
    return _values(ensemble, X, toward, column, True) - _values(ensemble, X, toward, column, False)


def _values(ensemble: Ensemble, X: Floats, toward: Floats, fixed: int, is_known: bool) -> Floats:
    """The `fixed` column takes no part in the game: it is always known, or never."""
    n_points = (np.minimum(ensemble.depths, X.shape[1]) + 1) // 2
    most, depth = n_points.max(initial=1), ensemble.depths.max(initial=0) + 1
    points, weights = np.zeros((2, most + 1, most))
    for count in np.unique(n_points[n_points > 0]):
        places, sizes = np.polynomial.legendre.leggauss(count)
        points[count, :count], weights[count, :count] = (places + 1) / 2, sizes / 2
    wanted = n_points > 0
    if ensemble.value.shape[1] == 1:
        wanted &= toward.any(axis=0)[ensemble.outputs]
    n_calls = 1 + len(ensemble.column) // _NODES_PER_CALL
    calls, found = np.array_split(np.flatnonzero(wanted), n_calls), np.empty(X.shape)

    def explain(low: int) -> None:
        rows = slice(low, low + _ROWS_AT_ONCE)
        values, mix = (np.array(each[rows].T, np.float64, order="C") for each in (X, toward))
        totals, size = np.zeros(values.shape), values.shape[1]
        products, sums = np.empty((2, depth, most, size))
        path, shares, passes = (
            np.empty((depth, 4), np.intp),
            np.empty(depth),
            np.empty((depth, size)),
        )
        for trees in calls:
            raise_if_cancelled()
            _walk(
                values, mix, trees, ensemble.roots, ensemble.outputs, ensemble.column,
                ensemble.first_child, ensemble.threshold, ensemble.level_set, ensemble.blank_right,
                ensemble.value, ensemble.cover, ensemble.level_bits, n_points, points, weights,
                fixed, is_known, path, shares, passes, products, sums, totals,
            )  # fmt: skip
        found[rows] = totals.T

    map_threads(explain, range(0, len(X), _ROWS_AT_ONCE))
    return found


@kernel(inner=True, allocates=False)
def _descend(
    above: Floats, below: Floats, passed: Floats, passes: Floats, before: float, share: float,
    points: Floats, is_fixed: bool, is_known: bool,
) -> None:  # fmt: skip
    """Replace the column's factor in the product. `passed` and `before` gave its old factor."""
    for at in range(len(points)):
        t = (1.0 if is_known else 0.0) if is_fixed else points[at]
        old = before * (1 - t) + t
        still, newly = (share * (1 - t) + t) / old, share * (1 - t) / old
        already, source, target = share / before, above[at], below[at]
        for row in range(len(passes)):
            failing = newly if passed[row] else already
            target[row] = source[row] * (still if passes[row] else failing)


@kernel(inner=True, allocates=False)
def _ascend(
    below: Floats, above: Floats, passed: Floats, passes: Floats, before: float, share: float,
    points: Floats, weights: Floats, is_fixed: bool, totals: Floats,
) -> None:  # fmt: skip
    """Credit the column for a subtree, less what its earlier split will credit it for that."""
    for at in range(len(points)):
        t, weight = points[at], 0.0 if is_fixed else weights[at]
        earlier = (1 - before) / (before * (1 - t) + t)
        still = weight * ((1 - share) / (share * (1 - t) + t) - earlier)
        newly, source, target = weight * (-1 / (1 - t) - earlier), below[at], above[at]
        for row in range(len(passes)):
            failing = newly * passed[row]
            totals[row] += source[row] * (still if passes[row] else failing)
            target[row] += source[row]


@kernel(allocates=False, whole_folder=True)
def _walk(
    values: Floats, mix: Floats, trees: Indices, roots: Indices, outputs: Array, column: Array,
    first_child: Array, threshold: Floats, level_set: Array, blank_right: Array, value: Floats,
    cover: Floats, level_bits: Array, n_points: Indices, points: Floats, weights: Floats,
    fixed: int, is_known: bool, path: Indices, shares: Floats, passes: Floats,
    products: Floats, sums: Floats, totals: Floats,
) -> None:  # fmt: skip
    """Depth first, for many rows at once. `shares` and `passes` are `z` and `o` at each depth."""
    n_rows = values.shape[1]
    for tree in trees:
        count, depth = n_points[tree], 0
        ts, ws = points[count, :count], weights[count, :count]
        path[0, _NODE], path[0, _NEXT], shares[0] = roots[tree], 0, 1.0
        for at in range(count):
            for row in range(n_rows):
                passes[0, row] = products[0, at, row] = 1.0
        while True:
            node, side = path[depth, _NODE], path[depth, _NEXT]
            for at in range(count if side == 0 else 0):
                own, product = sums[depth, at], products[depth, at]
                for row in range(n_rows):
                    own[row] = 0.0
                for score in range(0 if first_child[node] else value.shape[1]):
                    amount, parts = value[node, score], mix[outputs[tree] + score]
                    for row in range(n_rows):
                        own[row] += amount * parts[row] * product[row]
            if first_child[node] == 0 or side == 2:
                if depth == 0:
                    break
                tested, earlier = path[depth, _COLUMN], path[depth, _EARLIER]
                _ascend(
                    sums[depth], sums[depth - 1], passes[earlier], passes[depth], shares[earlier],
                    shares[depth], ts, ws, tested == fixed, totals[tested],
                )  # fmt: skip
                depth -= 1
                continue
            child, tested, earlier = roots[tree] + first_child[node] + side, column[node], depth
            while earlier and path[earlier, _COLUMN] != tested:
                earlier -= 1
            path[depth, _NEXT] = side + 1
            depth += 1
            path[depth, _NODE], path[depth, _NEXT] = child, 0
            path[depth, _COLUMN], path[depth, _EARLIER] = tested, earlier
            shares[depth] = shares[earlier] * cover[child] / cover[node]
            xs, passed, passing = values[tested], passes[earlier], passes[depth]
            cut, blank = threshold[node], blank_right[node] != 0
            if level_set[node] >= 0:
                for row in range(n_rows):
                    goes_right = is_among(xs[row], level_bits[level_set[node]]) != blank
                    passing[row] = passed[row] * (goes_right == side)
            else:
                for row in range(n_rows):
                    goes_right = (xs[row] > cut) | ((xs[row] != xs[row]) & blank)
                    passing[row] = passed[row] * (goes_right == side)
            _descend(
                products[depth - 1], products[depth], passed, passing, shares[earlier],
                shares[depth], ts, tested == fixed, is_known,
            )  # fmt: skip
