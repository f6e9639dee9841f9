"""The best division of a category's levels in two. Blanks count as a level."""

import math
from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.families.forest.growth.cuts import accept, allowed
from foldwise.families.forest.growth.records import (
    LEFT,
    ROWS,
    WEIGHT,
    step,
)
from foldwise.families.forest.growth.summaries import loss_of_sides

_MOST_LEVELS_TO_TRY_ALL = 10
# The columns of `levels` are `WEIGHT`, `ROWS`, these, and the level's sum or its weight by class.
_CODE, _RATE, LEVEL_FIELDS = range(2, 5)


@step
def sum_levels(
    state: Any, entries: Array, pairs: Floats, slots: Array | None, levels: Floats
) -> int:
    """Give each level in the node a row of `levels`, and count them. Blanks have the code -1."""
    level, code = -1, -2
    for at in range(state["rows"]):
        position = np.uint32(entries[at])
        if entries[at] >> 32 != code:
            level, code = level + 1, entries[at] >> 32
            for field in range(LEVEL_FIELDS + state["n_present"]):
                levels[level, field] = code if field == _CODE else 0.0
        levels[level, WEIGHT] += pairs[position, 0]
        levels[level, ROWS] += 1.0
        if slots is None:
            levels[level, LEVEL_FIELDS] += pairs[position, 1]
        else:
            levels[level, LEVEL_FIELDS + slots[position]] += pairs[position, 0]
    return level + 1


@step
def _order_levels(levels: Floats, count: int, slot: int, order: Array) -> None:
    """A Shell sort of the levels by their mean, or by the rate of the class in `slot`."""
    for level in range(count):
        levels[level, _RATE] = levels[level, LEVEL_FIELDS + slot] / levels[level, WEIGHT]
        order[level] = level
    gap = count
    while gap > 1:
        gap = gap // 3 + 1 if gap > 3 else 1
        for at in range(gap, count):
            level, to = order[at], at
            while to >= gap:
                other = order[to - gap]
                lead = levels[level, _RATE] - levels[other, _RATE]
                if (lead > 0) | ((lead == 0) & (other < level)):
                    break
                order[to] = other
                to -= gap
            order[to] = level


@step
def scan_levels(
    state: Any, column: int, levels: Floats, count: int, classes: Floats, order: Array, table: Array
) -> None:
    """Divide the levels in two, among the same divisions as the tree engine's `scan_levels`.

    A division that is accepted goes in `table`, as twice each level's code plus its branch.
    """
    n_present, few = state["n_present"], count <= _MOST_LEVELS_TO_TRY_ALL
    parent = 0.0 if state["by_means"] else state["loss"]
    try_all, by, forbidden = few & (n_present > 2), n_present - 1, -math.inf
    has_blanks = levels[count - 1, _CODE] < 0
    while True:
        _order_levels(levels, count, by, order)
        for slot in range(n_present):
            classes[LEFT, slot] = 0.0
        w, rows, best_move = 0.0, 0.0, 0
        for move in range(1, 1 << count - 1 if try_all else count):
            place, sign = move - 1, 1
            if try_all:  # A Gray code: each division differs from the last by one level.
                place = 0
                while not move >> place & 1:
                    place += 1
                sign -= move >> place & 2
            w += sign * levels[order[place], WEIGHT]
            rows += sign * levels[order[place], ROWS]
            for slot in range(n_present):
                classes[LEFT, slot] += sign * levels[order[place], LEVEL_FIELDS + slot]
            gain = parent - loss_of_sides(state, classes, w)
            if not allowed(state, w, rows):
                forbidden = gain if gain > forbidden else forbidden
            elif gain > state["bar"]:
                accept(state, gain, column, count - has_blanks, w, 0)
                best_move = move
        for place in range(count if best_move else 0):
            left = (best_move ^ best_move >> 1) >> place & 1 == 1 if try_all else place < best_move
            code = np.int64(levels[order[place], _CODE])
            table[state["n_levels"] + order[place]] = 2 * code + (not left)
            state["blanks_left"] |= left & (code < 0)
        if (n_present > 2) & (by > 0) & (not few):
            by -= 1
        elif few & (forbidden > state["bar"]) & (not try_all):
            try_all = True
        else:
            return
