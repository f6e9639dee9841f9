"""Adds up an ensemble's leaves. `X` is a float64 matrix with level codes, and NaN for a blank."""

from collections.abc import Iterator, Sequence

import numpy as np

from foldwise.arrays import Array, Floats, Indices
from foldwise.families.ensemble.trees import Ensemble
from foldwise.families.tree.fitted.routing import flat_view
from foldwise.runtime.jit import kernel
from foldwise.runtime.threads import map_threads, raise_if_cancelled

_ROWS_AT_ONCE = 2048
_CELLS_AT_ONCE = 1 << 17  # Of a wide table, so that they stay in the cache.
_LEAVES_PER_CALL = 1 << 22


def predict_scores(ensemble: Ensemble, X: Floats) -> Floats:
    """(rows, scores)"""
    return next(staged_scores(ensemble, X, [ensemble.n_trees]))


def staged_scores(
    ensemble: Ensemble, X: Floats, stages: Sequence[int],
    start: Floats | None = None, rows: Indices | None = None,
) -> Iterator[Floats]:  # fmt: skip
    """The scores of `rows`, or of all, after each of these rising numbers of trees.

    `start` replaces the ensemble's.
    """
    rows = np.arange(len(X)) if rows is None else rows
    scores = np.empty((len(rows), len(ensemble.start)))
    scores[:] = ensemble.start if start is None else start
    for first, last in zip([0, *stages], stages, strict=False):
        scores = scores.copy() if first else scores
        _add_trees(ensemble, X, rows, first, last, scores)
        yield scores


def _add_trees(
    ensemble: Ensemble, X: Floats, picked: Indices, first: int, last: int, scores: Floats
) -> None:
    flat, row_step, column_step = flat_view(X)
    tile = max(1, min(len(picked), _ROWS_AT_ONCE, max(256, _CELLS_AT_ONCE // X.shape[1])))
    size = tile * int(np.clip(_LEAVES_PER_CALL // (tile * max(last - first, 1)), 1, 16))
    trees_per_call, most_nodes = _LEAVES_PER_CALL // tile, ensemble.sizes[first:last].max(initial=1)

    def add(low: int) -> None:
        values, rows = np.empty((X.shape[1], tile)), np.empty((2, tile), np.uint16)
        waiting = np.empty((most_nodes, 4), np.intp)
        for tree in range(first, last, trees_per_call):
            raise_if_cancelled()
            trees = slice(tree, min(tree + trees_per_call, last))
            _add_leaves(
                flat, row_step, column_step, picked[low : low + size], scores[low : low + size],
                ensemble.roots[trees], ensemble.outputs[trees], ensemble.column,
                ensemble.first_child, ensemble.threshold, ensemble.level_set, ensemble.blank_right,
                ensemble.value, ensemble.level_bits, values, rows, waiting,
            )  # fmt: skip

    map_threads(add, range(0, len(picked), size))


@kernel(inner=True, allocates=False)
def is_among(x: float, bits: Array) -> int:
    return bits[np.uint64(int(x) >> 3)] >> (int(x) & 7) & 1 if 0 <= x < 8 * len(bits) else 0


@kernel(allocates=False)
def _add_leaves(
    flat: Floats, row_step: int, column_step: int, picked: Indices, scores: Floats, roots: Indices,
    outputs: Array, column: Array, first_child: Array, threshold: Floats, level_set: Array,
    blank_right: Array, value: Floats, level_bits: Array, values: Floats, rows: Array,
    waiting: Indices,
) -> None:  # fmt: skip
    """Send a tile of rows down each tree together: each split divides its list of rows in two.

    That leaves no branch to mispredict for a row. The lists alternate between the two `rows`.
    """
    for low in range(0, len(scores), rows.shape[1]):
        tile = scores[low : low + rows.shape[1]]
        for row in range(len(tile)):
            first = picked[low + row] * row_step
            for at in range(len(values)):
                values[at, row] = flat[np.uint64(first + at * column_step)]
        for tree in range(len(roots)):
            for row in range(len(tile)):
                rows[0, row] = row
            node, side, start, stop, n_waiting = roots[tree], 0, 0, len(tile), 0
            while True:
                here = rows[side, start:stop]
                if first_child[node] == 0:
                    for at in range(value.shape[1]):
                        amount, score = value[node, at], np.uint64(outputs[tree] + at)
                        for row in range(len(here)):
                            tile[here[row], score] += amount
                    if n_waiting == 0:
                        break
                    n_waiting -= 1
                    node, side = waiting[n_waiting, 0], waiting[n_waiting, 1]
                    start, stop = waiting[n_waiting, 2], waiting[n_waiting, 3]
                    continue
                side = 1 - side
                there, xs, cut = rows[side, start:stop], values[column[node]], threshold[node]
                left, last = 0, len(here) - 1
                if level_set[node] >= 0:
                    bits, blank = level_bits[level_set[node]], blank_right[node]
                    for at in range(len(here)):
                        row = there[np.uint64(left)] = there[np.uint64(last - at + left)] = here[at]
                        left += is_among(xs[np.uint64(row)], bits) == blank
                elif blank_right[node]:
                    for at in range(len(here)):
                        row = there[np.uint64(left)] = there[np.uint64(last - at + left)] = here[at]
                        left += xs[np.uint64(row)] <= cut
                else:
                    for at in range(len(here)):
                        row = there[np.uint64(left)] = there[np.uint64(last - at + left)] = here[at]
                        left += not xs[np.uint64(row)] > cut
                node = roots[tree] + first_child[node]
                if left == 0:
                    node += 1
                elif left <= last:
                    waiting[n_waiting, 0], waiting[n_waiting, 1] = node + 1, side
                    waiting[n_waiting, 2], waiting[n_waiting, 3] = start + left, stop
                    stop, n_waiting = start + left, n_waiting + 1
