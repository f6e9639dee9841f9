"""Moves a node's rows to its children."""

from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats, Mask
from foldwise.families.forest.growth.records import BLANK_RANK, FEW, N_BINS, step


@step
def sides_by_threshold(
    state: Any, ranks: Array, bins: Array, edges: Array, rows: Array, sides: Array, neighbors: Array
) -> bool:
    """Set `sides` to 1 for the rows that go left, and return whether any is blank.

    `neighbors` gets the row just below the threshold, and the one just above it. In a large node
    the bins decide for most rows, because they are in the cache and the ranks are not.
    """
    cut, blanks_left, has_blanks = state["cut"], state["blanks_left"], False
    own_bin, reach = 0, N_BINS
    if len(rows) > FEW:
        half = N_BINS >> 1
        while half:
            own_bin += half * (edges[own_bin + half - 1] <= cut)
            half >>= 1
        for at in range(len(rows)):
            sides[at] = bins[rows[at]]
        gap, lowest = np.uint8(255), np.uint8(255)
        for at in range(len(rows)):
            beyond = np.uint8(sides[at] - own_bin - 1)  # Lower bins and blanks wrap around.
            gap = beyond if beyond < gap else gap
            lowest = sides[at] if sides[at] < lowest else lowest
        reach, has_blanks = int(gap) + 1, lowest == 0
        if own_bin + reach >= N_BINS:  # No higher bin has rows, so the neighbor may be a blank.
            own_bin, reach = 0, N_BINS
    nearest = BLANK_RANK + 1
    for at in range(len(rows)):
        own = sides[at] if own_bin else 0
        left = (own < own_bin) & ((own > 0) | blanks_left)
        if np.uint64(own - own_bin) <= np.uint64(reach):
            rank = np.int64(ranks[rows[at]])
            left = (rank <= cut) | ((rank == BLANK_RANK) & blanks_left)
            has_blanks |= rank == BLANK_RANK
            if rank == cut:
                neighbors[0] = rows[at]
            if np.uint64(rank - cut - 1) < np.uint64(nearest):
                nearest, neighbors[1] = rank - cut - 1, rows[at]
        sides[at] = left
    return has_blanks


@step
def sides_by_level(
    state: Any, node: Any, ranks: Array, rows: Array, sides: Array, table: Array, goes_left: Mask
) -> bool:
    """As `sides_by_threshold`. The best division, at the end of `table`, becomes the node's."""
    node["start"], node["stop"] = state["n_levels"], state["n_levels"] + state["cut"]
    for at in range(state["n_levels"], state["n_levels"] + state["cut"]):
        goes_left[table[at] >> 1] = table[at] & 1 == 0
    state["n_levels"] += state["cut"]
    has_blanks = False
    for at in range(len(rows)):
        code = ranks[rows[at]]
        sides[at] = state["blanks_left"] if code == BLANK_RANK else goes_left[code]
        has_blanks |= code == BLANK_RANK
    return has_blanks


@step
def partition(task: Any, sides: Array, rows: Array, weights: Floats, y: Floats) -> int:
    """Move a node's rows to the other half of the arrays. Returns where the right side starts."""
    source, start = np.uint64(task["depth"] & 1), task["start"]
    target, low, high = np.uint64(1) - source, start, task["stop"] - 1
    for position in range(task["stop"] - start):
        at, left = np.uint64(start + position), np.int64(sides[position])
        to = np.uint64(high + (low - high) * left)  # A branch would be mispredicted.
        rows[target, to], weights[target, to] = rows[source, at], weights[source, at]
        y[target, to] = y[source, at]
        low += left
        high -= 1 - left
    return low
