"""The best threshold for squared error, and for two-class Gini, which is twice that of 0s and 1s.

With weight `w` and sum `s` on the left, and `W` and `S` in the node, a split gains

    cross^2 / (W * w * (W - w)),   where cross = s * (W - w) - (S - s) * w.

Most thresholds are never tried. The totals of a block of rows are quick to add up, and they bound
`cross` within the block; if that bound cannot reach the best gain so far, the block is skipped.
"""

import math

import numpy as np

from foldwise.arrays import Array, Floats, Indices
from foldwise.runtime.jit import kernel
from foldwise.tree.frontier import NO_SPLIT
from foldwise.tree.presort import BLANK


@kernel(inner=True)
def _amounts(entry: int, amounts: Array, summed: bool, row_bits: int) -> tuple[int, int]:
    if summed:
        row = np.uint64(entry & (1 << row_bits) - 1)
        return amounts[row, 0], amounts[row, 1]
    return 1, entry >> row_bits & 1


@kernel
def scan_means(
    entries: Array, columns: Indices, row_bits: int, rank_shift: int, nodes: Array, totals: Array,
    amounts: Array, summed: bool, least_rows: int, gains: Floats, cuts: Array,
) -> None:  # fmt: skip
    """Fill in `gains` and `cuts`, both (columns, nodes), except where the gain is `NO_SPLIT`.

    A cut is twice the position of the first entry above the threshold, plus 1 if blanks go left.
    A column that cannot tie with the node's best may be given `NO_SPLIT`.
    """
    for index in range(len(nodes)):
        node = nodes[index]
        if not node["open"]:
            continue
        start, stop = np.int64(node["start"]), np.int64(node["stop"])
        total_w, total_s = totals[index, 0], totals[index, 1]
        if not summed:
            total_w += total_s
        all_w, all_s = float(total_w), float(total_s)
        unit = all_w if summed else all_w / 2
        tolerance, reached = node["tolerance"], node["reached"]
        block = max(16, int(math.sqrt(stop - start)) >> 4 << 4)

        for listed in range(len(columns)):
            column = np.uint64(columns[listed])
            if gains[column, index] == NO_SPLIT:
                continue
            present, blank_w, blank_s = stop, 0, 0
            while present > start and entries[column, np.uint64(present - 1)] >= BLANK:
                present -= 1
                dw, ds = _amounts(entries[column, np.uint64(present)], amounts, summed, row_bits)
                blank_w += dw
                blank_s += ds

            # A pass finds the greatest gain. If an earlier threshold came within the tolerance,
            # a second pass settles on the first that did. Blanks go right, and then left.
            column_gain, column_cut = NO_SPLIT, 0
            blanks_left, settling = 0, False
            best, cut = NO_SPLIT, 0
            while blanks_left <= (present < stop):
                moved = blanks_left * (stop - present)
                first = start + least_rows - moved
                last = min(stop - least_rows - moved, present - blanks_left)
                w, s = blanks_left * blank_w, blanks_left * blank_s
                floor = best - tolerance if settling else reached - 4 * tolerance
                bar = max(floor, -1.0) * unit * (1 - 1e-9)
                contested = False
                at = start
                while at < last:
                    end = min(at + block, last)
                    block_w, block_s = end - at, 0
                    if summed:
                        block_w, size = 0, 0
                        for ahead in range(np.uint64(at), np.uint64(end)):
                            row = np.uint64(entries[column, ahead] & (1 << row_bits) - 1)
                            block_w += amounts[row, 0]
                            block_s += amounts[row, 1]
                            size += abs(amounts[row, 1])
                        travel = size * all_w + block_w * abs(all_s)
                    else:
                        for ahead in range(np.uint64(at), np.uint64(end)):
                            block_s += entries[column, ahead] & 1 << row_bits
                        block_s >>= row_bits
                        travel = block_s * (all_w - all_s) + (block_w - block_s) * all_s
                    end_w, end_s = w + block_w, s + block_s
                    # `cross` travels no further than this between its values at the two ends.
                    peak = (abs((s + end_s) * all_w - (w + end_w) * all_s) + travel) / 2
                    narrowest = min(w * float(total_w - w), end_w * float(total_w - end_w))
                    following = entries[column, np.uint64(at)]
                    varies = (following ^ entries[column, np.uint64(end)]) >> rank_shift != 0
                    if varies and end >= first and peak * peak >= bar * narrowest:
                        while at < end:
                            at += 1
                            entry, following = following, entries[column, np.uint64(at)]
                            dw, ds = _amounts(entry, amounts, summed, row_bits)
                            w += dw
                            s += ds
                            if (entry ^ following) >> rank_shift == 0:
                                continue
                            left, right = float(w), float(total_w - w)
                            cross = s * right - (total_s - s) * left
                            if cross * cross < bar * (left * right):
                                continue
                            gain = cross * cross / (unit * (left * right))
                            if at < first or min(left, right) < node["least_weight"]:
                                continue
                            if settling:
                                if gain >= floor:
                                    cut, end = at, last
                                    break
                            elif gain > best and gain >= floor:
                                contested = best >= gain - tolerance
                                best, cut = gain, at
                                bar = gain * unit * (1 - 1e-9)
                    at, w, s = end, end_w, end_s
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
