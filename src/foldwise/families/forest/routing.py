"""Sends rows down the trees of a forest. `X` holds level codes, and NaN for a blank."""

from collections.abc import Sequence

import numpy as np

from foldwise.arrays import Array, Floats, Indices, Mask
from foldwise.families.forest.grove import Grove
from foldwise.families.tree.fitted.routing import flat_view
from foldwise.runtime.jit import kernel
from foldwise.runtime.threads import map_threads, raise_if_cancelled, resolve_jobs

_ROWS_AT_ONCE = 128
_WALKS_WORTH_A_THREAD = 1 << 14
_WALKS_PER_CALL = 1 << 19
_NO_ROWS: Mask = np.empty((0, 0), np.bool_)


def apply(groves: Sequence[Grove], X: Floats) -> Indices:
    """(rows, trees): the number of each row's leaf within each tree."""

    def apply_block(rows: slice) -> Indices:
        return np.hstack([_find_leaves(grove, X, rows).T - grove.roots for grove in groves])

    return np.vstack(map_threads(apply_block, _row_blocks(groves, len(X))))


def add_estimates(
    groves: Sequence[Grove], X: Floats, sums: Floats, skipped: Sequence[Mask] | None = None
) -> None:
    """Add each tree's estimates to `sums`, in order. `skipped` is (trees, rows) for each grove."""

    def sum_block(rows: slice) -> None:
        for grove, own in zip(groves, skipped or [_NO_ROWS] * len(groves), strict=True):
            _add(_find_leaves(grove, X, rows, own), grove.estimates, sums[rows])

    map_threads(sum_block, _row_blocks(groves, len(X)))


def _find_leaves(grove: Grove, X: Floats, rows: slice, skipped: Mask = _NO_ROWS) -> Indices:
    """(trees, rows): the grove's number for each row's leaf, or -1 where it is `skipped`."""
    raise_if_cancelled()
    leaves = np.empty((len(grove), rows.stop - rows.start), np.intp)
    walking = np.empty((2, _ROWS_AT_ONCE), np.uint64)
    _descend(
        *flat_view(X), rows.start, skipped, grove.roots, grove.nodes, grove.levels, walking, leaves
    )
    return leaves


def _row_blocks(groves: Sequence[Grove], n_rows: int) -> list[slice]:
    """Even tasks. They are large, because each has to bring every tree into the cache."""
    sizes = [len(grove) for grove in groves]
    threads = resolve_jobs(None) if n_rows * sum(sizes) >= _WALKS_WORTH_A_THREAD else 1
    tasks = min(n_rows, threads * -(-n_rows * max(*sizes, 16) // (_WALKS_PER_CALL * threads)))
    return [slice(n_rows * task // tasks, n_rows * (task + 1) // tasks) for task in range(tasks)]


@kernel(allocates=False)
def _add(leaves: Indices, estimates: Floats, sums: Floats) -> None:
    """Add the estimates of (trees, rows) leaves to `sums`, one tree after another."""
    for tree in range(len(leaves)):
        for row in range(len(sums)):
            leaf = leaves[tree, row]
            for output in range(sums.shape[1] if leaf >= 0 else 0):
                sums[row, output] += estimates[np.uint64(leaf), output]


@kernel(allocates=False)
def _descend(
    flat: Floats, row_step: int, column_step: int, first_row: int, skipped: Mask,
    roots: Indices, nodes: Array, levels: Indices, walking: Array, leaves: Indices,
) -> None:  # fmt: skip
    """Move many rows a level at a time, so that their waits for memory overlap.

    `walking` lists the rows that have not arrived, and their nodes.
    """
    n_rows = leaves.shape[1]
    for tree in range(len(roots)):
        n_walking, started = 0, 0
        while n_walking or started < n_rows:
            while n_walking < _ROWS_AT_ONCE and started < n_rows:
                walking[0, n_walking], walking[1, n_walking] = started, roots[tree]
                leaves[tree, started] = -1
                n_walking += not (len(skipped) and skipped[tree, first_row + started])
                started += 1
            kept = 0
            for at in range(n_walking):
                row, number = walking[0, at], walking[1, at]
                node = nodes[number]
                cell = (first_row + np.int64(row)) * row_step + node["column"] * column_step
                x = flat[np.uint64(cell)]
                right = (x > node["threshold"]) | ((x != x) & node["blanks_right"])
                if node["stop"]:
                    low, count = np.int64(node["start"]), np.int64(node["stop"] - node["start"])
                    while count > 1:
                        half = count >> 1
                        low += half * (levels[np.uint64(low + half)] >> 1 <= x)
                        count -= half
                    known = levels[low] >> 1 == x
                    right = levels[low] & 1 == 1 if known else node["blanks_right"]
                first_child = node["first_child"]
                leaves[tree, row] = number
                walking[0, np.uint64(kept)] = row
                walking[1, np.uint64(kept)] = first_child + right
                kept += first_child > 0
            n_walking = kept
