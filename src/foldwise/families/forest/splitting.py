"""The compiled grower: depth first, with the best split among each node's drawn columns.

The tree engine keeps every column in order in every node. A forest's node looks at a few columns
only, so here a node looks up the ranks of its rows in those, and orders no more than it must.

With weight `w` and a sum `s` of deviations from the node's mean on the left, a split gains

    s^2 * W / (w * (W - w)),   where `W` is the node's weight.

A histogram of the ranks gives this gain between buckets, and bounds it within each. Only the rows
of buckets that may hold the best cut are sorted, so the split is still exact. Small nodes, and
criteria other than squared error and two-class Gini, sort all their rows.

Weights are whole numbers, so their sums are exact. An entry is `rank << 32 | position in the node`.
Indices are made unsigned in hot loops, which spares Numba's test for negative ones.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from foldwise.arrays import Array, Floats, Indices, Mask
from foldwise.families.forest.records import BLANK_RANK, FEW_BITS
from foldwise.families.tree.growth.working_nodes import (
    ENTROPY,
    GINI,
    MISCLASSIFICATION,
    SQUARED_ERROR,
)
from foldwise.families.tree.pruning.pruner import TIE
from foldwise.runtime.jit import kernel

MOST_BUCKETS = 512
MOST_DIGIT_BITS = 11
_FEW = 1 << FEW_BITS
_LOW_HALF = (1 << 32) - 1
_MOST_LEVELS_TO_TRY_ALL = 10
_ROUNDING = 1e-9  # A bound is trusted to this share of the node's loss.

# The rows of a histogram. `_RISE` adds up the positive deviations, and `_SUM` at first the others.
_WEIGHT, _ROWS, _SUM, _RISE = range(4)
# The rows of `classes`, which has a column for each class in the node.
_TOTAL, _LEFT, _FACTOR = range(3)
# The columns of `levels` are `_WEIGHT`, `_ROWS`, these, and the level's total for each class.
_CODE, _RATE, LEVEL_FIELDS = range(2, 5)


@intrinsic  # type: ignore[untyped-decorator]
def _count_below(typing_context: Any, keys: Any, key: Any) -> Any:
    """`(keys[:_FEW] < key).sum()` in a few vector instructions, which Numba's loops do not give."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(32), _FEW)
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        loaded = builder.load(builder.bitcast(data, vector.as_pointer()), align=4)
        first = builder.insert_element(vector(None), arguments[1], ir.IntType(32)(0))
        below = builder.icmp_unsigned(
            "<", loaded, builder.shuffle_vector(first, first, vector(None))
        )
        count = builder.ctpop(builder.bitcast(below, ir.IntType(_FEW)))
        return builder.zext(count, ir.IntType(64))

    return types.uint64(keys, types.uint32), generate


@kernel(inner=True, allocates=False)
def _next_key(key: Any) -> Any:
    """A step of the SplitMix64 generator."""
    key += np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ key >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ key >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return key ^ key >> np.uint64(31)


@kernel(inner=True, allocates=False)
def _summarise_means(
    state: Any, weights: Floats, y: Floats, amounts: Floats, value: Floats
) -> None:
    """Find a node's value and loss. `amounts` gets each row's weighted deviation."""
    origin = y[0]  # Measuring from one of the values keeps a large offset out of the sums.
    weight, total, highest, lowest, loss = 0.0, 0.0, 0.0, 0.0, 0.0
    for at in range(len(y)):
        step = y[at] - origin
        weight += weights[at]
        total += weights[at] * step
        highest = step if step > highest else highest
        lowest = step if step < lowest else lowest
    mean = total / weight
    for at in range(len(y) if highest > lowest else 0):
        deviation = y[at] - origin - mean
        amounts[at] = weights[at] * deviation
        loss += weights[at] * deviation * deviation
    if state["criterion"] == SQUARED_ERROR:
        value[0] = origin + mean
    else:
        ones = total + origin * weight
        value[0], value[1] = (weight - ones) / weight, ones / weight
    state["weight"], state["loss"], state["n_present"] = weight, loss, 1
    state["highest"], state["lowest"] = highest - mean, lowest - mean


@kernel(inner=True, allocates=False)
def _loss_of_sides(state: Any, classes: Floats, left_weight: float) -> float:
    """The loss of both sides of a split. For squared error it omits a term that none changes."""
    loss, criterion = 0.0, state["criterion"]
    for right in range(2):
        weight = state["weight"] - left_weight if right else left_weight
        part, largest = 0.0, 0.0
        for slot in range(state["n_present"]):
            own = classes[_TOTAL, slot] - classes[_LEFT, slot] if right else classes[_LEFT, slot]
            if state["by_means"]:
                part -= own * own
            elif criterion == GINI:
                part += own * (weight - own)
            elif criterion == ENTROPY and own > 0:
                loss += own * math.log(weight / own)
            largest = own if own > largest else largest
        if criterion == MISCLASSIFICATION:
            loss += weight - largest
        elif weight > 0:
            loss += part / weight
    return loss


@kernel(inner=True, allocates=False)
def _summarise_classes(
    state: Any, weights: Floats, y: Floats, slots: Array, classes: Floats, value: Floats
) -> None:
    """Find a node's value and loss. `slots` gets each row's position among the node's classes."""
    for label in range(len(value)):
        value[label] = 0.0
    for at in range(len(y)):
        value[np.uint32(y[at])] += weights[at]
    weight, n_present = 0.0, 0
    for label in range(len(value)):
        classes[_TOTAL, n_present], classes[_LEFT, label] = value[label], 0.0
        classes[_FACTOR, label] = n_present  # Borrowed until the next loop.
        n_present += value[label] > 0
        weight += value[label]
    for at in range(len(y)):
        slots[at] = classes[_FACTOR, np.uint32(y[at])]
    for label in range(len(value)):
        value[label] /= weight
        classes[_FACTOR, label] = (
            weight / classes[_TOTAL, label] if state["criterion"] == ENTROPY else 1.0
        )
    state["weight"], state["n_present"] = weight, n_present
    state["loss"] = _loss_of_sides(state, classes, 0.0)


@kernel(inner=True, allocates=False)
def _look_up(ranks: Array, rows: Array, found: Array) -> tuple[int, int, bool]:
    """Find the ranks of a node's rows. Returns their range without blanks, and if there are any."""
    low, high, top = np.uint32(BLANK_RANK), np.int32(-1), np.uint32(0)
    for at in range(len(rows)):
        rank = ranks[rows[at]]
        found[at] = rank
        low = rank if rank < low else low
        top = rank if rank > top else top
        high = np.int32(rank) if np.int32(rank) > high else high  # A blank is then -1.
    return np.int64(low), np.int64(high), top == BLANK_RANK


@kernel(inner=True, allocates=False)
def _sort(entries: Array, count: int, spare: Array, keys: Array, tally: Array) -> None:
    """Put the first `count` of `spare` in `entries`, in order of rank, with blanks last."""
    if count <= _FEW:
        for at in range(_FEW):
            keys[at] = BLANK_RANK
        for at in range(count):
            keys[at] = spare[at] >> 32 << FEW_BITS | at
        for at in range(count):
            entries[_count_below(keys, keys[at])] = spare[at]
        return
    low, high, n_present, last = BLANK_RANK, 0, 0, count
    for at in range(count):
        entry = spare[at]
        if entry < 0:
            last -= 1
            entries[last] = entry
        else:
            spare[np.uint64(n_present)] = entry
            n_present += 1
            low = entry >> 32 if entry >> 32 < low else low
            high = entry >> 32 if entry >> 32 > high else high
    # A radix sort. Its digits are about as many as the rows, and all have one size.
    bits, most = 1, 6
    while high - low >> bits > 0:
        bits += 1
    while most < MOST_DIGIT_BITS and count >> most - 2:
        most += 1
    n_passes = (bits + most - 1) // most
    bits = (bits + n_passes - 1) // n_passes
    source, target, mask = spare, entries, (1 << bits) - 1
    for step in range(n_passes):
        shift, start = 32 + step * bits, 0
        for digit in range(mask + 1):
            tally[digit] = 0
        for at in range(n_present):
            tally[np.uint64(source[at] - (low << 32) >> shift & mask)] += 1
        for digit in range(mask + 1):
            tally[digit], start = start, start + tally[digit]
        for at in range(n_present):
            entry = source[at]
            own = np.uint64(entry - (low << 32) >> shift & mask)
            target[tally[own]] = entry
            tally[own] += 1
        source, target = target, source
    for at in range(0 if n_passes & 1 else n_present):
        entries[at] = spare[at]


@kernel(inner=True, allocates=False)
def _allowed(state: Any, weight: float, rows: float) -> bool:
    """Whether a split with this left side leaves both sides large enough."""
    least_weight, least_rows = state["least_weight"], state["least_rows"]
    heavy = (weight >= least_weight) & (state["weight"] - weight >= least_weight)
    return heavy & (rows >= least_rows) & (state["rows"] - rows >= least_rows)


@kernel(inner=True, allocates=False)
def _accept(state: Any, gain: float, column: int, cut: int, weight: float, side: int) -> None:
    state["bar"], state["column"], state["cut"] = gain + TIE * state["loss"], column, cut
    state["left_weight"], state["blanks_left"] = weight, side > 0


@kernel(inner=True, allocates=False)
def _scan_means(
    state: Any, column: int, entries: Array, start: int, stop: int, weights: Floats,
    amounts: Floats, w: float, s: float, rows: float, side: int,
) -> None:  # fmt: skip
    """Try the cuts after the entries `start:stop`. `w`, `s` and `rows` are left of them already."""
    total = state["weight"]
    bar = state["bar"] / total
    for at in range(np.uint64(start), np.uint64(stop)):
        entry = entries[at]
        w += weights[np.uint32(entry)]
        s += amounts[np.uint32(entry)]
        balance = w * (total - w)
        if (s * s > bar * balance) & (balance > 0):
            done = np.int64(at) + 1
            ends_run = done == stop or (entry ^ entries[done]) >> 32 != 0
            if ends_run & _allowed(state, w, rows + (done - start)):
                _accept(state, s * s * total / balance, column, entry >> 32, w, side)
                bar = state["bar"] / total


@kernel(inner=True, allocates=False)
def _scan_classes(
    state: Any, column: int, entries: Array, n_blanks: int, weights: Floats, slots: Array,
    classes: Floats, side: int,
) -> None:  # fmt: skip
    """Try every cut, with the blanks on the left if `side` is 1.

    With class weights `L` on the left and `T` in the node, Gini gains

        sum(factor * (L * W - T * w)^2) / (W * w * (W - w))

    if each factor is 1, and factors of `W / T` bound entropy's gain. The sum is cheap to update,
    so the gain itself is computed only where it may be the best.
    """
    count, total = state["rows"], state["weight"]
    w, left_left, left_all, all_all, skip_until = 0.0, 0.0, 0.0, 0.0, 0.0
    for slot in range(state["n_present"]):
        classes[_LEFT, slot] = 0.0
        all_all += classes[_FACTOR, slot] * classes[_TOTAL, slot] * classes[_TOTAL, slot]
    bounded, moved = state["criterion"] != MISCLASSIFICATION, side * n_blanks
    # No unit of weight that moves left adds more than this to the gain.
    slope = math.log(total) + 1 if state["criterion"] == ENTROPY else 2.0
    for at in range(-moved, count - n_blanks):
        entry = entries[np.uint64(at if at >= 0 else at + count)]
        slot, weight = slots[np.uint32(entry)], weights[np.uint32(entry)]
        step = classes[_FACTOR, slot] * weight
        left_left += step * (2 * classes[_LEFT, slot] + weight)
        left_all += step * classes[_TOTAL, slot]
        classes[_LEFT, slot] += weight
        w += weight
        squares = (total * total * left_left + all_all * w * w) * (1 + _ROUNDING)
        hopeless = squares - 2 * total * w * left_all < state["bar"] * total * w * (total - w)
        if (hopeless & bounded) | (w < skip_until) | (at < 0):
            continue
        if _allowed(state, w, at + 1.0 + moved) and (entry ^ entries[at + 1]) >> 32:
            gain = state["loss"] - _loss_of_sides(state, classes, w)
            if gain > state["bar"]:
                _accept(state, gain, column, entry >> 32, w, side)
            skip_until = w + (state["bar"] - gain) / slope


@kernel(inner=True, allocates=False)
def _fill_histogram(
    state: Any, ranks: Array, rows: Array, weights: Floats, amounts: Floats, found: Array,
    buckets: Any, histogram: Floats,
) -> bool:  # fmt: skip
    """Sum a column by bucket, and raise the bar to just under the best gain between buckets.

    Bucket `b` is at `b + 1`, and the blanks follow the last. The buckets' totals, but for `_RISE`,
    become running totals. Returns whether the column varies.
    """
    low, high, has_blanks = _look_up(ranks, rows, found)
    if high < low + (not has_blanks):
        return False
    count = int(2 * math.sqrt(len(rows)))
    count = count if count < MOST_BUCKETS else MOST_BUCKETS
    count = count if count <= high - low else high - low + 1
    scale = (count << 32) // (high - low + 1)
    buckets["low"], buckets["scale"], buckets["count"] = low, scale, count
    for field in range(4):
        for bucket in range(count + 2):
            histogram[field, bucket] = 0.0
    for at in range(len(rows)):
        rank = found[at]
        place = np.uint32(count + 1 if rank == BLANK_RANK else ((rank - low) * scale >> 32) + 1)
        found[at] = place
    for at in range(len(rows)):
        place, amount = found[at], amounts[at]
        histogram[_WEIGHT, place] += weights[at]
        histogram[np.uint64(_SUM + (amount > 0)), place] += amount
    for at in range(len(rows) if state["least_rows"] else 0):
        histogram[_ROWS, found[at]] += 1.0

    histogram[_SUM, count + 1] += histogram[_RISE, count + 1]
    w, s, n = 0.0, 0.0, 0.0
    for bucket in range(count):
        w += histogram[_WEIGHT, bucket + 1]
        s += histogram[_SUM, bucket + 1] + histogram[_RISE, bucket + 1]
        n += histogram[_ROWS, bucket + 1]
        histogram[_WEIGHT, bucket + 1], histogram[_SUM, bucket + 1] = w, s
        histogram[_ROWS, bucket + 1] = n
    total, best = state["weight"], -1.0
    for side in range(1 + has_blanks):
        blank_w, blank_s = side * histogram[_WEIGHT, count + 1], side * histogram[_SUM, count + 1]
        blank_n = side * histogram[_ROWS, count + 1]
        for bucket in range(count):
            w, s = histogram[_WEIGHT, bucket + 1] + blank_w, histogram[_SUM, bucket + 1] + blank_s
            gain = s * s / (w * (total - w))
            gain = gain if _allowed(state, w, histogram[_ROWS, bucket + 1] + blank_n) else -1.0
            best = gain if gain > best else best
    best = best * total - _ROUNDING * state["loss"]
    state["bar"] = best if best > state["bar"] else state["bar"]
    return True


@kernel(inner=True, allocates=False)
def _mark_promising(state: Any, buckets: Any, histogram: Floats, promising: Mask) -> bool:
    """Mark the buckets in which a cut may pass the bar, and return whether there are any.

    Within a bucket, `s` is at most its start plus all the rises, and at least its end minus them.
    No outcome is beyond the node's extremes, so rising or falling that far takes some weight.
    The gain is convex in `w` and `s`, so it is greatest at a corner of this region.
    """
    count, total = buckets["count"], state["weight"]
    bar = state["bar"] / total
    per_rise, per_fall = (1 - _ROUNDING) / state["highest"], (_ROUNDING - 1) / state["lowest"]
    inside = 0.0 if buckets["scale"] == 1 << 32 else 1.0  # A bucket of one rank has no cut inside.
    for bucket in range(count + 1):
        promising[bucket] = False
    any_marked = False
    for side in range(1 + (histogram[_WEIGHT, count + 1] > 0)):
        blank_w, blank_s = side * histogram[_WEIGHT, count + 1], side * histogram[_SUM, count + 1]
        for bucket in range(count):
            w0, w1 = histogram[_WEIGHT, bucket] + blank_w, histogram[_WEIGHT, bucket + 1] + blank_w
            s0, s1 = histogram[_SUM, bucket] + blank_s, histogram[_SUM, bucket + 1] + blank_s
            top, bottom = s0 + histogram[_RISE, bucket + 1], s1 - histogram[_RISE, bucket + 1]
            up, down = (top - s0) * per_rise, (top - s1) * per_fall
            high, low = top * top * inside, bottom * bottom * inside
            within = (
                (high > bar * (w0 + up) * (total - w0 - up))
                | (high > bar * (w1 - down) * (total - w1 + down))
                | (low > bar * (w0 + down) * (total - w0 - down))
                | (low > bar * (w1 - up) * (total - w1 + up))
                | (s0 * s0 > bar * w0 * (total - w0))
            )
            marked = (within & (inside > 0)) | ((s1 * s1 > bar * w1 * (total - w1)) & (w1 < total))
            promising[bucket] |= marked
            any_marked |= marked
    return any_marked


@kernel(inner=True, allocates=False)
def _pick_promising(ranks: Array, rows: Array, buckets: Any, promising: Mask, spare: Array) -> int:
    """List the entries of the marked buckets in `spare`, and count them."""
    low, scale, blanks, count = buckets["low"], buckets["scale"], buckets["count"], 0
    for at in range(len(rows)):
        rank = np.int64(ranks[rows[at]])
        spare[np.uint64(count)] = rank << 32 | at
        count += promising[np.uint64(blanks if rank == BLANK_RANK else (rank - low) * scale >> 32)]
    return count


@kernel(inner=True, allocates=False)
def _scan_buckets(
    state: Any, column: int, entries: Array, count: int, weights: Floats, amounts: Floats,
    buckets: Any, histogram: Floats,
) -> None:  # fmt: skip
    """Try the cuts among the sorted entries of some buckets."""
    low, scale, blanks = buckets["low"], buckets["scale"], buckets["count"] + 1
    for side in range(1 + (histogram[_WEIGHT, blanks] > 0)):
        stop = 0
        while stop < count:
            start = stop
            first = last = ((entries[start] >> 32) - low) * scale >> 32
            while stop < count:  # Neighboring buckets are scanned as one.
                bucket = ((entries[np.uint64(stop)] >> 32) - low) * scale >> 32
                if bucket > last + 1:
                    break
                last, stop = bucket, stop + 1
            _scan_means(
                state, column, entries, start, stop, weights, amounts,
                histogram[_WEIGHT, first] + side * histogram[_WEIGHT, blanks],
                histogram[_SUM, first] + side * histogram[_SUM, blanks],
                histogram[_ROWS, first] + side * histogram[_ROWS, blanks], side,
            )  # fmt: skip


@kernel(inner=True, allocates=False)
def _sum_levels(
    state: Any, entries: Array, weights: Floats, amounts: Floats, slots: Array, levels: Floats
) -> int:
    """Give each level in the node a row of `levels`, and count them. Blanks have the code -1."""
    level, code = -1, -2
    for at in range(state["rows"]):
        position = np.uint32(entries[at])
        if entries[at] >> 32 != code:
            level, code = level + 1, entries[at] >> 32
            for field in range(LEVEL_FIELDS + state["n_present"]):
                levels[level, field] = code if field == _CODE else 0.0
        levels[level, _WEIGHT] += weights[position]
        levels[level, _ROWS] += 1.0
        if state["by_means"]:
            levels[level, LEVEL_FIELDS] += amounts[position]
        else:
            levels[level, LEVEL_FIELDS + slots[position]] += weights[position]
    return level + 1


@kernel(inner=True, allocates=False)
def _order_levels(levels: Floats, count: int, slot: int, order: Array) -> None:
    """A Shell sort of the levels by their mean, or by the rate of the class in `slot`."""
    for level in range(count):
        levels[level, _RATE] = levels[level, LEVEL_FIELDS + slot] / levels[level, _WEIGHT]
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


@kernel(inner=True, allocates=False)
def _scan_levels(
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
            classes[_LEFT, slot] = 0.0
        w, rows, best_step = 0.0, 0.0, 0
        for step in range(1, 1 << count - 1 if try_all else count):
            place, sign = step - 1, 1
            if try_all:  # A Gray code: each division differs from the last by one level.
                place = 0
                while not step >> place & 1:
                    place += 1
                sign -= step >> place & 2
            w += sign * levels[order[place], _WEIGHT]
            rows += sign * levels[order[place], _ROWS]
            for slot in range(n_present):
                classes[_LEFT, slot] += sign * levels[order[place], LEVEL_FIELDS + slot]
            gain = parent - _loss_of_sides(state, classes, w)
            if not _allowed(state, w, rows):
                forbidden = gain if gain > forbidden else forbidden
            elif gain > state["bar"]:
                _accept(state, gain, column, count - has_blanks, w, 0)
                best_step = step
        for place in range(count if best_step else 0):
            left = (best_step ^ best_step >> 1) >> place & 1 == 1 if try_all else place < best_step
            code = np.int64(levels[order[place], _CODE])
            table[state["n_levels"] + order[place]] = 2 * code + (not left)
            state["blanks_left"] |= left & (code < 0)
        if (n_present > 2) & (by > 0) & (not few):
            by -= 1
        elif few & (forbidden > state["bar"]) & (not try_all):
            try_all = True
        else:
            return


@kernel(inner=True, allocates=False)
def _partition(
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


@kernel(inner=True, allocates=False)
def _draw_column(key: Any, drawn: int, columns: Array) -> Any:
    """Move a random later column to the place `drawn`. The second row notes where it was."""
    key = _next_key(key)
    other = drawn + (np.int64(key >> np.uint64(33)) * (columns.shape[1] - drawn) >> 31)
    columns[0, drawn], columns[0, other] = columns[0, other], columns[0, drawn]
    columns[1, drawn] = other
    return key


@kernel(inner=True, allocates=False)
def _search(
    state: Any, key: Any, ranks: Array, nominal: Mask, rows: Array, weights: Floats,
    amounts: Floats, slots: Array, classes: Floats, columns: Array, found: Array, entries: Array,
    spare: Array, keys: Array, tally: Array, buckets: Array, histograms: Floats, promising: Mask,
    levels: Floats, table: Array,
) -> int:  # fmt: skip
    """Leave the node's best split in `state`, and return how many columns were drawn.

    As in scikit-learn, a constant column counts as drawn, but drawing goes on until one varies.
    """
    count, wanted = len(rows), state["max_features"]
    state["column"] = -1
    state["bar"] = TIE * state["loss"] * (1 if state["criterion"] == MISCLASSIFICATION else -1000)
    n_drawn, varied = 0, False
    # All histograms come first, so that the best column's bar spares the others their sorting.
    summed = wanted if state["by_means"] and count > _FEW else 0
    for n_drawn in range(1, summed + 1):
        key = _draw_column(key, n_drawn - 1, columns)
        column, own = columns[0, n_drawn - 1], buckets[n_drawn - 1]
        own["count"] = 0
        if not nominal[column]:
            varied |= _fill_histogram(
                state, ranks[column], rows, weights, amounts, found, own, histograms[n_drawn - 1]
            )
    for place in range(len(ranks)):
        if (place >= wanted and varied) or state["bar"] > state["loss"]:
            break
        if place == n_drawn:
            key, n_drawn = _draw_column(key, place, columns), place + 1
        column, n_listed = columns[0, place], count
        in_buckets = place < summed and not nominal[column]
        if in_buckets:
            own = buckets[place]
            if not (own["count"] and _mark_promising(state, own, histograms[place], promising)):
                continue
            n_listed = _pick_promising(ranks[column], rows, own, promising, spare)
        else:
            for at in range(count):
                spare[at] = np.int64(ranks[np.uint64(column), rows[at]]) << 32 | at
        _sort(entries, n_listed, spare, keys, tally)
        if in_buckets:
            _scan_buckets(
                state,
                column,
                entries,
                n_listed,
                weights,
                amounts,
                buckets[place],
                histograms[place],
            )
            continue
        if (entries[0] ^ entries[count - 1]) >> 32 == 0:
            continue
        varied = True
        if nominal[column]:
            n_levels = _sum_levels(state, entries, weights, amounts, slots, levels)
            _scan_levels(state, column, levels, n_levels, classes, spare, table)
            continue
        stop, w, s = count, 0.0, 0.0
        while entries[stop - 1] < 0:
            stop -= 1
            w += weights[np.uint32(entries[stop])]
            s += amounts[np.uint32(entries[stop])]
        for side in range(1 + (stop < count)):
            if state["by_means"]:
                blanks = side * w, side * s, side * float(count - stop)
                _scan_means(state, column, entries, 0, stop, weights, amounts, *blanks, side)
            else:
                _scan_classes(state, column, entries, count - stop, weights, slots, classes, side)
    return n_drawn


@kernel(allocates=False)
def grow_nodes(
    states: Array, budget: int, pending: Array, ranks: Array, nominal: Mask,
    rows: Array, weights: Floats, y: Floats,
    roots: Indices, nodes: Array, estimates: Floats, neighbors: Array, table: Array,
    amounts: Floats, slots: Array, classes: Floats, columns: Array, found: Array, entries: Array,
    spare: Array, keys: Array, tally: Array, buckets: Array, histograms: Floats, promising: Mask,
    levels: Floats, goes_left: Mask,
) -> None:  # fmt: skip
    """Grow the `pending` nodes, until about `budget` cells were read or `table` may overflow.

    `rows`, `weights` and `y` are (2, sampled rows), and a depth uses the half of its parity.
    The third line of arguments is the result, and the rest is work space: see `Grower`.
    """
    state = states[0]
    while state["n_pending"] and budget > 0 and state["n_levels"] + len(levels) <= len(table):
        state["n_pending"] -= 1
        task = pending[state["n_pending"]]
        start, stop, depth, number = task["start"], task["stop"], task["depth"], task["number"]
        if depth == 0:
            number = roots[state["n_trees"]] = state["n_nodes"]
            state["n_trees"] += 1
            state["n_nodes"] += 1
        node, half, key = nodes[number], depth & 1, task["key"]
        own_weights, own_y = weights[half, start:stop], y[half, start:stop]
        if state["by_means"]:
            _summarise_means(state, own_weights, own_y, amounts, estimates[number])
        else:
            _summarise_classes(state, own_weights, own_y, slots, classes, estimates[number])
        if depth == 0:
            least = state["least_share"] * state["weight"] * (1 - TIE)
            state["least_weight"] = least if least > 1 else 1.0
        state["rows"] = node["rows"] = stop - start
        node["first_child"] = node["column"] = node["start"] = node["stop"] = 0
        node["threshold"], node["blanks_right"], node["missing_seen"] = 0.0, False, False
        node["weight"], node["impurity"] = state["weight"], state["loss"] / state["weight"]
        too_small = stop - start < state["min_samples_split"] or depth == state["max_depth"]
        if too_small or state["loss"] <= 0 or state["weight"] < 2 * state["least_weight"]:
            continue

        n_drawn = _search(
            state, key, ranks, nominal, rows[half, start:stop], own_weights, amounts, slots, classes,
            columns, found, entries, spare, keys, tally, buckets, histograms, promising, levels,
            table,
        )  # fmt: skip
        budget -= (stop - start + 8) * n_drawn * (1 if state["by_means"] else state["n_present"])
        for place in range(n_drawn):  # A node's draw must not depend on earlier nodes.
            columns[0, place], columns[0, columns[1, place]] = place, columns[1, place]
        column = state["column"]
        if column < 0:
            continue
        middle = _partition(
            state, node, ranks[column], rows, weights, y, task, table, goes_left, nominal[column],
            neighbors[number],
        )  # fmt: skip
        node["first_child"] = state["n_nodes"]
        for branch in range(2):
            child = pending[state["n_pending"] + 1 - branch]
            child["start"], child["stop"] = (middle, stop) if branch else (start, middle)
            child["depth"], child["number"] = depth + 1, state["n_nodes"] + branch
            child["key"] = _next_key(key ^ np.uint64(branch + 1))
        state["n_pending"] += 2
        state["n_nodes"] += 2
