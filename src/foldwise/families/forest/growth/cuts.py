"""Tries the cuts among sorted entries, and keeps the best in the state.

With weight `w` and a sum `s` of deviations from the node's mean on the left, a split gains

    s^2 * W / (w * (W - w)),   where `W` is the node's weight.

`side` is 1 if the blanks are on the left.
"""

import math
from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.families.forest.growth.records import (
    FACTOR,
    LEFT,
    ROUNDING,
    TOTAL,
    step,
)
from foldwise.families.forest.growth.summaries import loss_of_sides
from foldwise.families.tree.growth.working_nodes import (
    ENTROPY,
    MISCLASSIFICATION,
)
from foldwise.families.tree.pruning.pruner import TIE


@step
def allowed(state: Any, weight: float, rows: float) -> bool:
    """Whether a split with this left side leaves both sides large enough."""
    least_weight, least_rows = state["least_weight"], state["least_rows"]
    heavy = (weight >= least_weight) & (state["weight"] - weight >= least_weight)
    return heavy & (rows >= least_rows) & (state["rows"] - rows >= least_rows)


@step
def accept(state: Any, gain: float, column: int, cut: int, weight: float, side: int) -> None:
    state["bar"], state["column"], state["cut"] = gain + TIE * state["loss"], column, cut
    state["left_weight"], state["blanks_left"] = weight, side > 0


@step
def raise_bar(state: Any, gain: float) -> None:
    """Some cut is known to gain this much, so any that gains clearly less can be passed over."""
    bar = gain - ROUNDING * state["loss"]
    state["bar"] = bar if bar > state["bar"] else state["bar"]


@step
def scan_means(
    state: Any, column: int, entries: Array, start: int, stop: int, pairs: Floats,
    w: float, s: float, rows: float, side: int,
) -> None:  # fmt: skip
    """Try the cuts after the entries `start:stop`. `w`, `s` and `rows` are left of them already."""
    total = state["weight"]
    bar = state["bar"] / total
    for at in range(np.uint64(start), np.uint64(stop)):
        entry = entries[at]
        w += pairs[np.uint32(entry), 0]
        s += pairs[np.uint32(entry), 1]
        balance = w * (total - w)
        if (s * s > bar * balance) & (balance > 0):
            done = np.int64(at) + 1
            ends_run = done == stop or (entry ^ entries[done]) >> 32 != 0
            if ends_run & allowed(state, w, rows + (done - start)):
                accept(state, s * s * total / balance, column, entry >> 32, w, side)
                bar = state["bar"] / total


@step
def scan_classes(
    state: Any, column: int, entries: Array, start: int, stop: int, pairs: Floats,
    slots: Array, classes: Floats, rows: float, side: int,
) -> None:  # fmt: skip
    """As `scan_means`. `classes[LEFT]` and `rows` are left of the entries already.

    With class weights `L` on the left and `T` in the node, Gini gains

        sum(factor * (L * W - T * w)^2) / (W * w * (W - w))

    if each factor is 1, and factors of `W / T` bound entropy's gain. The sum is cheap to update,
    so the gain itself is computed only where it may be the best.
    """
    total, bounded = state["weight"], state["criterion"] != MISCLASSIFICATION
    w, left_left, left_all, all_all, skip_until = 0.0, 0.0, 0.0, 0.0, 0.0
    for own in range(state["n_present"]):
        factor, left, whole = classes[FACTOR, own], classes[LEFT, own], classes[TOTAL, own]
        w += left
        left_left += factor * left * left
        left_all += factor * left * whole
        all_all += factor * whole * whole
    # No unit of weight that moves left adds more than this to the gain.
    slope = math.log(total) + 1 if state["criterion"] == ENTROPY else 2.0
    for at in range(np.uint64(start), np.uint64(stop)):
        entry = entries[at]
        slot, weight = slots[np.uint32(entry)], pairs[np.uint32(entry), 0]
        amount = classes[FACTOR, slot] * weight
        left_left += amount * (2 * classes[LEFT, slot] + weight)
        left_all += amount * classes[TOTAL, slot]
        classes[LEFT, slot] += weight
        w += weight
        squares = (total * total * left_left + all_all * w * w) * (1 + ROUNDING)
        hopeless = squares - 2 * total * w * left_all < state["bar"] * total * w * (total - w)
        if (hopeless & bounded) | (w < skip_until):
            continue
        done = np.int64(at) + 1
        ends_run = done == stop or (entry ^ entries[done]) >> 32 != 0
        if ends_run & allowed(state, w, rows + (done - start)):
            gain = state["loss"] - loss_of_sides(state, classes, w)
            if gain > state["bar"]:
                accept(state, gain, column, entry >> 32, w, side)
            skip_until = w + (state["bar"] - gain) / slope


@step
def scan_column(
    state: Any, column: int, entries: Array, pairs: Floats, slots: Array | None, classes: Floats
) -> None:
    """Try every cut of a node whose entries are all sorted, with the blanks on either side."""
    count = stop = state["rows"]
    while entries[stop - 1] < 0:
        stop -= 1
    for side in range(1 + (stop < count)):
        moved = side * (count - stop)
        if slots is None:
            w, s = 0.0, 0.0
            for at in range(stop, stop + moved):
                w += pairs[np.uint32(entries[at]), 0]
                s += pairs[np.uint32(entries[at]), 1]
            scan_means(state, column, entries, 0, stop, pairs, w, s, float(moved), side)
        else:
            for slot in range(state["n_present"]):
                classes[LEFT, slot] = 0.0
            for at in range(stop, stop + moved):
                classes[LEFT, slots[np.uint32(entries[at])]] += pairs[np.uint32(entries[at]), 0]
            scan_classes(state, column, entries, 0, stop, pairs, slots, classes, float(moved), side)
