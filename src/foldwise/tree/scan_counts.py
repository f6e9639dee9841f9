"""The best split of a column under any criterion, from a vector of totals on each side.

A split gains `I(node) - I(left) - I(right)`, where `I` is the weight times the impurity.
"""

import math

import numpy as np

from foldwise.arrays import Array, Floats, Indices, Mask
from foldwise.runtime.jit import kernel
from foldwise.tree.frontier import ENTROPY, GINI, MISCLASSIFICATION, NO_SPLIT, SQUARED_ERROR
from foldwise.tree.presort import BLANK

MOST_LEVELS_TRIED_IN_FULL = 10

# The rows of `sums`, a work space of (5, classes) integers.
_LEFT, _RIGHT, _BLOCK, _BLANKS, _PRESENT = range(5)


@kernel(inner=True)
def _mass(sums: Array, side: int, n_present: int, criterion: int) -> float:
    """`I` for one row of `sums`; for squared error, less a term that no split changes."""
    if criterion == SQUARED_ERROR:
        return -float(sums[side, 1]) * sums[side, 1] / sums[side, 0]
    weight, largest = 0, 0
    for slot in range(n_present):
        count = sums[side, np.uint64(sums[_PRESENT, slot])]
        weight += count
        largest = max(largest, count)
    if criterion == MISCLASSIFICATION or largest == weight:
        return float(weight - largest)
    mass = 0.0
    for slot in range(n_present):
        count = sums[side, np.uint64(sums[_PRESENT, slot])]
        if criterion == GINI:
            mass += float(count) * (weight - count)
        elif count > 0:
            mass += count * math.log1p((weight - count) / count)
    return mass / weight if criterion == GINI else mass


@kernel(inner=True)
def _enter(totals: Array, index: int, criterion: int, sums: Array) -> tuple[int, int]:
    """List the node's classes and put its totals on the right. Gives their number and weight."""
    n_present, weight = 0, 0
    for label in range(totals.shape[1]):
        sums[_RIGHT, label] = totals[index, label]
        if totals[index, label] > 0 or criterion == SQUARED_ERROR:
            sums[_PRESENT, n_present] = label
            n_present += 1
            weight += totals[index, label]
    return n_present, totals[index, 0] if criterion == SQUARED_ERROR else weight


@kernel
def scan_counts(
    entries: Array, columns: Indices, row_bits: int, rank_shift: int, nodes: Array, totals: Array,
    amounts: Array, criterion: int, least_rows: int, gains: Floats, cuts: Array, sums: Array,
) -> None:  # fmt: skip
    """As `scan_means`, for any number of classes. `amounts` is empty if there are no weights.

    Two bounds rule out a block of rows. Each class's `cross` bounds Gini's gain, and entropy's by
    way of chi-square. And since `I` never falls when rows are added, no split within a block gains
    more than leaving the block out would.
    """
    row_mask, label_mask = (1 << row_bits) - 1, (1 << rank_shift - row_bits) - 1
    weighted = len(amounts) > 0
    for index in range(len(nodes)):
        node = nodes[index]
        if not node["open"]:
            continue
        start, stop = np.int64(node["start"]), np.int64(node["stop"])
        n_present, total_w = _enter(totals, index, criterion, sums)
        all_w = float(total_w)
        parent = _mass(sums, np.int64(_RIGHT), n_present, criterion)
        tolerance, reached = node["tolerance"], node["reached"]
        block = max(4, int(math.sqrt(stop - start)) >> 1)

        for listed in range(len(columns)):
            column = np.uint64(columns[listed])
            if gains[column, index] == NO_SPLIT:
                continue
            for slot in range(n_present):
                sums[_BLANKS, sums[_PRESENT, slot]] = 0
            present, blank_w = stop, 0
            while present > start and entries[column, np.uint64(present - 1)] >= BLANK:
                present -= 1
                entry = entries[column, np.uint64(present)]
                amount = amounts[np.uint64(entry & row_mask), 0] if weighted else 1
                sums[_BLANKS, np.uint64(entry >> row_bits & label_mask)] += amount
                blank_w += amount

            column_gain, column_cut = NO_SPLIT, 0
            blanks_left, settling = 0, False
            best, cut = NO_SPLIT, 0
            while blanks_left <= (present < stop):
                moved = blanks_left * (stop - present)
                first = start + least_rows - moved
                last = min(stop - least_rows - moved, present - blanks_left)
                for slot in range(n_present):
                    label = np.uint64(sums[_PRESENT, slot])
                    sums[_LEFT, label] = blanks_left * sums[_BLANKS, label]
                    sums[_BLOCK, label] = 0
                w = blanks_left * blank_w
                floor = best - tolerance if settling else reached - 4 * tolerance
                contested = False
                # A block that is not ruled out is gone through again, a value at a time.
                at, careful_until = start, start
                while at < last:
                    careful = at < careful_until
                    limit = careful_until if careful else min(at + block, last)
                    head = entries[column, np.uint64(at)]
                    end, end_w = at, w
                    while end < limit:
                        entry = entries[column, np.uint64(end)]
                        if careful and (entry ^ head) >> rank_shift != 0:
                            break
                        amount = amounts[np.uint64(entry & row_mask), 0] if weighted else 1
                        sums[_BLOCK, np.uint64(entry >> row_bits & label_mask)] += amount
                        end_w += amount
                        end += 1
                    varies = (head ^ entries[column, np.uint64(end)]) >> rank_shift != 0
                    hopeful = varies and end >= first

                    bar = max(floor if settling else max(floor, best), 0.0) - tolerance
                    if hopeful and criterion != MISCLASSIFICATION:
                        from_w = end_w if careful else w
                        bound = 0.0
                        for slot in range(n_present):
                            label = np.uint64(sums[_PRESENT, slot])
                            all_s = float(totals[index, label])
                            ahead = 0 if careful else sums[_BLOCK, label]
                            end_s = sums[_LEFT, label] + sums[_BLOCK, label]
                            travel = ahead * (all_w - all_s) + (end_w - from_w - ahead) * all_s
                            ends = (2 * end_s - ahead) * all_w - (from_w + end_w) * all_s
                            peak = abs(ends) + travel + 1e-14 * all_w * all_s
                            bound += peak * peak * (all_w / all_s if criterion == ENTROPY else 1.0)
                        narrowest = min(
                            from_w * float(total_w - from_w), end_w * float(total_w - end_w)
                        )
                        hopeful = bound >= 4 * all_w * bar * narrowest

                    gain = parent
                    if hopeful and (careful or criterion != GINI):
                        for slot in range(n_present):
                            label = np.uint64(sums[_PRESENT, slot])
                            end_s = sums[_LEFT, label] + sums[_BLOCK, label]
                            sums[_RIGHT, label] = totals[index, label] - end_s
                            if careful:
                                sums[_LEFT, label], sums[_BLOCK, label] = end_s, 0
                        for side in range(2):
                            gain -= _mass(sums, side, n_present, criterion)
                        hopeful = gain >= bar

                    again = hopeful and not careful
                    for slot in range(n_present):
                        label = np.uint64(sums[_PRESENT, slot])
                        sums[_LEFT, label] += 0 if again else sums[_BLOCK, label]
                        sums[_BLOCK, label] = 0
                    if again:
                        careful_until = end
                        continue
                    at, w = end, end_w
                    if hopeful and gain >= floor and min(w, total_w - w) >= node["least_weight"]:
                        if settling:
                            cut = at
                            break
                        if gain > best:
                            contested = best >= gain - tolerance
                            best, cut = gain, at
                settling = contested
                if not settling:
                    cut = 2 * cut + blanks_left
                    tied = best >= column_gain - tolerance and cut < column_cut
                    if tied or best > column_gain + tolerance:
                        column_cut = cut
                    column_gain, reached = max(column_gain, best), max(reached, best)
                    blanks_left += 1
                    best = NO_SPLIT
            gains[column, index], cuts[column, index] = column_gain, column_cut
        node["reached"] = reached


@kernel(inner=True)
def _order_by_rate(rates: Floats, order: Indices, count: int) -> None:
    """A Shell sort of `order[:count]` by rate, and then by number."""
    gap = count
    while gap > 1:
        gap = (5 * gap - 1) // 11 if gap > 4 else 1
        for at in range(gap, count):
            level, to = order[at], at
            while to >= gap:
                other = order[to - gap]
                if rates[other] < rates[level] or (rates[other] == rates[level] and other < level):
                    break
                order[to] = other
                to -= gap
            order[to] = level


@kernel
def scan_levels(
    entries: Array, columns: Indices, row_bits: int, rank_shift: int, nodes: Array, totals: Array,
    amounts: Array, criterion: int, least_rows: int, gains: Floats, level_first: Mask, sums: Array,
    levels: Array, rates: Floats, order: Indices,
) -> None:  # fmt: skip
    """Divide the levels of each column in two, counting blanks as a level.

    `level_first` gets each level's side, at the position of its first entry. `levels`, `rates` and
    `order` are work spaces with a row per level; `levels` has four more columns than `totals`.

    With two classes or a mean, the best division cuts the levels in order of their rate. With
    more classes, or if a leaf's least size forbids that cut, every division of a few levels is
    tried. Of many levels, the cuts in order of each class's rate are.
    """
    row_mask, label_mask = (1 << row_bits) - 1, (1 << rank_shift - row_bits) - 1
    width = totals.shape[1]
    weight_at, start_at, rows_at, side_at = width, width + 1, width + 2, width + 3
    for index in range(len(nodes)):
        node = nodes[index]
        if not node["open"]:
            continue
        start, stop = np.int64(node["start"]), np.int64(node["stop"])
        n_present, total_w = _enter(totals, index, criterion, sums)
        parent = _mass(sums, np.int64(_RIGHT), n_present, criterion)

        for listed in range(len(columns)):
            column = np.uint64(columns[listed])
            if gains[column, index] == NO_SPLIT:
                continue
            count, at = 0, start
            while at < stop:
                for slot in range(n_present):
                    levels[count, sums[_PRESENT, slot]] = 0
                head, level_start, w, s = entries[column, np.uint64(at)], at, 0, 0
                while at < stop:
                    # Within a level, the entries of a class are consecutive.
                    tag, run_w = entries[column, np.uint64(at)] >> row_bits, 0
                    if (tag << row_bits ^ head) >> rank_shift != 0:
                        break
                    while at < stop and entries[column, np.uint64(at)] >> row_bits == tag:
                        row = np.uint64(entries[column, np.uint64(at)] & row_mask)
                        run_w += amounts[row, 0] if len(amounts) else 1
                        s += amounts[row, 1] if criterion == SQUARED_ERROR else 0
                        at += 1
                    levels[count, tag & label_mask] = run_w
                    w += run_w
                if criterion == SQUARED_ERROR:
                    levels[count, 0], levels[count, 1] = w, s
                levels[count, weight_at], levels[count, start_at] = w, level_start
                levels[count, rows_at] = at - level_start
                count += 1

            few = count <= MOST_LEVELS_TRIED_IN_FULL
            in_full = few and n_present > 2
            best, forbidden = NO_SPLIT, NO_SPLIT
            by = n_present - 1
            while count > 1:
                for level in range(count):
                    rates[level] = levels[level, sums[_PRESENT, by]] / levels[level, weight_at]
                    order[level], levels[level, side_at] = level, 0
                if not in_full:
                    _order_by_rate(rates, order, count)
                for slot in range(n_present):
                    label = sums[_PRESENT, slot]
                    sums[_LEFT, label], sums[_RIGHT, label] = 0, totals[index, label]
                w, rows, best_step = 0, 0, 0
                for step in range(1, 1 << count - 1 if in_full else count):
                    level = 0
                    if in_full:  # A Gray code: each division differs from the last by one level.
                        while not step >> level & 1:
                            level += 1
                    else:
                        level = order[step - 1]
                    sign = 1 - 2 * levels[level, side_at]
                    levels[level, side_at] += sign
                    w += sign * levels[level, weight_at]
                    rows += sign * levels[level, rows_at]
                    for slot in range(n_present):
                        label = sums[_PRESENT, slot]
                        sums[_LEFT, label] += sign * levels[level, label]
                        sums[_RIGHT, label] -= sign * levels[level, label]
                    gain = parent
                    for side in range(2):
                        gain -= _mass(sums, side, n_present, criterion)
                    too_few = min(rows, stop - start - rows) < least_rows
                    if too_few or min(w, total_w - w) < node["least_weight"]:
                        forbidden = max(forbidden, gain)
                    elif gain > best + node["tolerance"]:
                        best, best_step = gain, step
                if best_step:
                    for place in range(count):
                        code = best_step ^ best_step >> 1
                        left = code >> place & 1 == 1 if in_full else place < best_step
                        level_first[column, levels[order[place], start_at]] = left
                if n_present > 2 and not few and by > 0:
                    by -= 1
                elif few and not in_full and forbidden > best:
                    in_full = True
                else:
                    break
            gains[column, index] = best
