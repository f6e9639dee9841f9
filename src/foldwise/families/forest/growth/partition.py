"""Moves a node's rows to its children."""

from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats, Mask
from foldwise.families.forest.growth.records import BLANK_RANK, step

_LOW_HALF = (1 << 32) - 1


@step
def partition(
    state: Any, node: Any, ranks: Array, rows: Array, weights: Floats, y: Floats, task: Any,
    table: Array, goes_left: Mask, nominal: bool, neighbors: Array,
) -> int:  # fmt: skip
    """Make the best split, and return where its right side starts.

    The rows move to the other half of `rows`, `weights` and `y`. `neighbors` gets a row on each
    side of a threshold.
    """
    cut, blanks_left = state["cut"], state["blanks_left"]
    if nominal:
        node["start"], node["stop"] = state["n_levels"], state["n_levels"] + cut
        for at in range(state["n_levels"], state["n_levels"] + cut):
            goes_left[table[at] >> 1] = table[at] & 1 == 0
        state["n_levels"] += cut
    source = np.uint64(task["depth"] & 1)
    target = np.uint64(1) - source
    low, high, below, above, has_blanks = task["start"], task["stop"] - 1, 0, 1 << 62, False
    for at in range(np.uint64(task["start"]), np.uint64(task["stop"])):
        row = rows[source, at]
        rank = np.int64(ranks[row])
        blank = rank == BLANK_RANK
        left = (rank <= cut) | (blank & blanks_left)
        if nominal:
            left = blanks_left if blank else goes_left[rank]
        has_blanks |= blank
        below = np.int64(row) if rank == cut else below
        beyond = (rank - cut - 1 & _LOW_HALF) << 30 | row  # Ranks up to the cut wrap around.
        above = beyond if beyond < above else above
        to = np.uint64(high + (low - high & -np.int64(left)))  # A branch would be mispredicted.
        rows[target, to], weights[target, to] = row, weights[source, at]
        y[target, to] = y[source, at]
        low += left
        high -= not left
    neighbors[0], neighbors[1] = below, above & (1 << 30) - 1
    lighter = 2 * state["left_weight"] <= state["weight"]
    node["column"], node["missing_seen"] = state["column"], has_blanks
    node["blanks_right"] = not blanks_left if has_blanks else lighter
    return low
