"""Finds the buckets of a column in which a node's best cut may lie.

A histogram has running totals: 0 at position 0, and the totals of buckets 1 to `b` at `b`. The
blanks' own totals follow the last bucket. `RISE` is each bucket's own. A bucket is marked
`_AT_END` if the cut after it may be the best, and `_WITHIN` if a cut inside it may.

A bin's bucket is `bin / 2^shift`, rounded up, so the blanks' bin 0 stays apart.
"""

import math
from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.families.forest.growth.cuts import allowed, raise_bar, scan_classes, scan_means
from foldwise.families.forest.growth.records import (
    LEFT,
    N_BINS,
    RISE,
    ROUNDING,
    ROWS,
    SUM,
    TOTAL,
    WEIGHT,
    step,
)
from foldwise.families.forest.growth.vectors import add_pair
from foldwise.families.tree.growth.working_nodes import (
    ENTROPY,
)
from foldwise.families.tree.pruning.pruner import TIE

_WITHIN, _AT_END = 1, 2


@step
def sum_means(
    state: Any,
    bins: Array,
    rows: Array,
    pairs: Floats,
    sums: Floats,
    histogram: Floats,
    spare: Array,
) -> bool:
    """Fill in a histogram, and raise the bar. Returns whether the rows are in several buckets.

    `sums` is zeros, before and after. It has two rows for each bucket: for rises and for falls.
    """
    shift = state["shift"]
    count, rounded_up = N_BINS >> shift, (1 << shift) - 1
    for at in range(len(rows)):  # A loop of its own, so that the waits for memory overlap.
        spare[at] = 2 * (bins[rows[at]] + rounded_up >> shift) + (pairs[at, 1] < 0)
    for at in range(len(rows)):
        add_pair(sums, spare[at], pairs, at)
    for bucket in range(count + 2):
        histogram[ROWS, bucket] = 0.0
    if state["least_rows"]:
        for at in range(len(rows)):
            histogram[ROWS, np.uint64(bins[rows[at]] + rounded_up >> shift)] += 1.0
        histogram[ROWS, count + 1], histogram[ROWS, 0] = histogram[ROWS, 0], 0.0
        for bucket in range(count):
            histogram[ROWS, bucket + 1] += histogram[ROWS, bucket]
    blank_w, blank_s = sums[0, 0] + sums[1, 0], sums[0, 1] + sums[1, 1]
    histogram[WEIGHT, count + 1], histogram[SUM, count + 1] = blank_w, blank_s
    w = s = histogram[WEIGHT, 0] = histogram[SUM, 0] = 0.0
    for bucket in range(count):
        w += sums[2 * bucket + 2, 0] + sums[2 * bucket + 3, 0]
        s += sums[2 * bucket + 2, 1] + sums[2 * bucket + 3, 1]
        histogram[WEIGHT, bucket + 1], histogram[SUM, bucket + 1] = w, s
        histogram[RISE, bucket + 1] = sums[2 * bucket + 2, 1]
    for at in range(2 * count + 2):
        sums[at, 0] = sums[at, 1] = 0.0

    # Floats that are not negative order as their bits do, and a maximum of integers is vectorised.
    total, best, divided = state["weight"], np.int64(0), False
    for side in range(1 + (blank_w > 0)):
        blank_rows = side * histogram[ROWS, count + 1]
        for bucket in range(count):
            w = histogram[WEIGHT, bucket + 1] + side * blank_w
            s = histogram[SUM, bucket + 1] + side * blank_s
            fits = allowed(state, w, histogram[ROWS, bucket + 1] + blank_rows)
            bits = np.float64(s * s / (w * (total - w)) if fits else 0.0).view(np.int64)
            best = bits if bits > best else best
            divided |= (w > 0) & (w < total)
    raise_bar(state, np.int64(best).view(np.float64) * total)
    return divided


@step
def mark_means(state: Any, histogram: Floats, marks: Array) -> bool:
    """Mark the buckets in which a cut may pass the bar, and return whether there are any.

    Within a bucket, `s` is at most its start plus all the rises, and at least its end minus them.
    No outcome is beyond the node's extremes, so rising or falling that far takes some weight.
    The gain is convex in `w` and `s`, so it is greatest at a corner of this region.
    """
    count, total = N_BINS >> state["shift"], state["weight"]
    bar, any_marks = state["bar"] / total, 0
    per_rise, per_fall = (1 - ROUNDING) / state["highest"], (ROUNDING - 1) / state["lowest"]
    for side in range(1 + (histogram[WEIGHT, count + 1] > 0)):
        blank_w, blank_s = side * histogram[WEIGHT, count + 1], side * histogram[SUM, count + 1]
        for bucket in range(count):
            w0, w1 = histogram[WEIGHT, bucket] + blank_w, histogram[WEIGHT, bucket + 1] + blank_w
            s0, s1 = histogram[SUM, bucket] + blank_s, histogram[SUM, bucket + 1] + blank_s
            top, bottom = s0 + histogram[RISE, bucket + 1], s1 - histogram[RISE, bucket + 1]
            up, down = (top - s0) * per_rise, (top - s1) * per_fall
            within = (
                (top * top > bar * (w0 + up) * (total - w0 - up))
                | (top * top > bar * (w1 - down) * (total - w1 + down))
                | (bottom * bottom > bar * (w0 + down) * (total - w0 - down))
                | (bottom * bottom > bar * (w1 - up) * (total - w1 + up))
                | (s0 * s0 > bar * w0 * (total - w0))
            )
            at_end = (s1 * s1 > bar * w1 * (total - w1)) & (w1 < total)
            mark = (within | at_end) * _WITHIN + at_end * _AT_END
            marks[bucket + 1] = marks[bucket + 1] & -side | mark
            any_marks |= mark
    return any_marks > 0


@step
def _class_gain(entropy: bool, left: float, w: float, whole: float, total: float) -> float:
    """One class's term of the gain, if `left` of its `whole` weight is in a left side of `w`."""
    rate = whole / total
    if entropy:
        gain = left * math.log(left / (w * rate)) if left > 0 else 0.0
        right = whole - left
        return gain + (right * math.log(right / ((total - w) * rate)) if right > 0 else 0.0)
    excess, balance = left - w * rate, w * (total - w)
    gain = excess * excess * total / balance
    return gain if balance > 0 else 0.0


@step
def sum_classes(
    state: Any, bins: Array, rows: Array, pairs: Floats, slots: Array, histogram: Floats
) -> None:
    """Fill in a histogram with a row for each class."""
    shift = state["shift"]
    count, rounded_up, n_fields = N_BINS >> shift, (1 << shift) - 1, SUM + state["n_present"]
    counts_rows = state["least_rows"] > 0
    for field in range(n_fields):
        for bucket in range(count + 2):
            histogram[field, bucket] = 0.0
    for at in range(len(rows)):
        own = np.uint64(bins[rows[at]] + rounded_up >> shift)
        histogram[SUM + slots[at], own] += pairs[at, 0]
        if counts_rows:
            histogram[ROWS, own] += 1.0
    for field in range(ROWS if counts_rows else SUM, n_fields):
        histogram[field, count + 1], histogram[field, 0], running = histogram[field, 0], 0.0, 0.0
        for bucket in range(count):
            running += histogram[field, bucket + 1]
            histogram[field, bucket + 1] = running
        for bucket in range(count + 2 if field >= SUM else 0):
            histogram[WEIGHT, bucket] += histogram[field, bucket]


@step
def bound_classes(state: Any, classes: Floats, histogram: Floats, work: Floats) -> bool:
    """Raise the bar, and return whether the rows are in several buckets.

    The histogram's last two rows get the gain after each bucket, and a bound on that within it.
    Each class's term of the gain is convex, so it is greatest at one end of the bucket, or else
    where the bucket's rows of that class all come first, or all last.
    """
    count, total, entropy = N_BINS >> state["shift"], state["weight"], state["criterion"] == ENTROPY
    terms, gains, bounds = work[0], work[1], work[2]
    best, divided, at_end, within = 0.0, False, len(histogram) - 2, len(histogram) - 1
    for side in range(1 + (histogram[WEIGHT, count + 1] > 0)):
        blank_w = side * histogram[WEIGHT, count + 1]
        for bucket in range(count):
            gains[bucket] = bounds[bucket] = 0.0
        for slot in range(state["n_present"]):
            own, whole = histogram[SUM + slot], classes[TOTAL, slot]
            blank = side * own[count + 1]
            for bucket in range(count + 1):
                w = histogram[WEIGHT, bucket] + blank_w
                terms[bucket] = _class_gain(entropy, own[bucket] + blank, w, whole, total)
            for bucket in range(count):
                before, after = own[bucket] + blank, own[bucket + 1] + blank
                w0, w1 = (
                    histogram[WEIGHT, bucket] + blank_w,
                    histogram[WEIGHT, bucket + 1] + blank_w,
                )
                first = _class_gain(entropy, after, w0 + (after - before), whole, total)
                last = _class_gain(entropy, before, w1 - (after - before), whole, total)
                inner = first if first > last else last
                outer = terms[bucket] if terms[bucket] > terms[bucket + 1] else terms[bucket + 1]
                gains[bucket] += terms[bucket + 1]
                bounds[bucket] += inner if inner > outer else outer
        for bucket in range(count):
            w = histogram[WEIGHT, bucket + 1] + blank_w
            fits = allowed(
                state, w, histogram[ROWS, bucket + 1] + side * histogram[ROWS, count + 1]
            )
            gain = gains[bucket] if fits else -math.inf
            best = gain if gain > best else best
            divided |= (w > 0) & (w < total)
            if side == 0 or gain > histogram[at_end, bucket]:
                histogram[at_end, bucket] = gain
            if side == 0 or bounds[bucket] > histogram[within, bucket]:
                histogram[within, bucket] = bounds[bucket]
    raise_bar(state, best - TIE * total)  # With very uneven weights, the terms nearly cancel.
    return divided


@step
def mark_classes(state: Any, histogram: Floats, marks: Array) -> bool:
    """As `mark_means`, from what `bound_classes` found."""
    bar, any_marks, gains, bounds = state["bar"], 0, histogram[-2], histogram[-1]
    for bucket in range(N_BINS >> state["shift"]):
        mark = (bounds[bucket] > bar) * _WITHIN + (gains[bucket] > bar) * _AT_END
        marks[bucket + 1] = mark
        any_marks |= mark
    return any_marks > 0


@step
def pick_marked(
    state: Any, ranks: Array, bins: Array, edges: Array, rows: Array, marks: Array, picked: Array
) -> int:
    """List the entries of the marked buckets, and count them."""
    shift, any_marks, count = state["shift"], False, 0
    rounded_up = (1 << shift) - 1
    for bucket in range(N_BINS >> shift):
        one_value = edges[bucket + 1 << shift] - edges[bucket << shift] == 1
        marked = marks[bucket + 1] >= (_AT_END if one_value else _WITHIN)
        marks[bucket + 1] = marked
        any_marks |= marked
    for at in range(len(rows) if any_marks else 0):
        picked[np.uint64(count)] = at
        count += marks[np.uint64(bins[rows[at]] + rounded_up >> shift)]
    for at in range(count):
        picked[at] |= np.int64(ranks[rows[np.uint64(picked[at])]]) << 32
    return count


@step
def scan_marked(
    state: Any, column: int, entries: Array, count: int, pairs: Floats, slots: Array | None,
    classes: Floats, histogram: Floats, edges: Array, marks: Array,
) -> None:  # fmt: skip
    """Try the cuts among the sorted entries of the marked buckets, a run of buckets at a time."""
    shift = state["shift"]
    blanks = (N_BINS >> shift) + 1
    for side in range(1 + (histogram[WEIGHT, blanks] > 0)):
        stop, last = 0, 0
        while stop < count:
            start = stop
            while not marks[last + 1]:
                last += 1
            before = last
            while last + 1 < blanks and marks[last + 1]:
                last += 1
            while stop < count and entries[np.uint64(stop)] >> 32 < edges[last << shift]:
                stop += 1
            rows = histogram[ROWS, before] + side * histogram[ROWS, blanks]
            if slots is None:
                w = histogram[WEIGHT, before] + side * histogram[WEIGHT, blanks]
                s = histogram[SUM, before] + side * histogram[SUM, blanks]
                scan_means(state, column, entries, start, stop, pairs, w, s, rows, side)
            else:
                for slot in range(state["n_present"]):
                    own = histogram[SUM + slot]
                    classes[LEFT, slot] = own[before] + side * own[blanks]
                scan_classes(state, column, entries, start, stop, pairs, slots, classes, rows, side)
