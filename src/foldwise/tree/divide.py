"""Picks each node's split, makes its children, and sums up their rows."""

import math

import numpy as np

from foldwise.arrays import Array, Floats, Mask
from foldwise.runtime.jit import kernel
from foldwise.tree.frontier import (
    ENTROPY,
    GINI,
    MISCLASSIFICATION,
    NO_SPLIT,
    SQUARED_ERROR,
    TIE,
)
from foldwise.tree.presort import BLANK


@kernel
def divide(
    entries: Array, row_bits: int, rank_shift: int, nominal: Mask, criterion: int,
    nodes: Array, first_number: int, gains: Floats, cuts: Array, level_first: Mask,
    children: Array, goes_first: Mask, members: Array, level_rows: Array,
) -> tuple[int, int]:  # fmt: skip
    """Split `nodes`, which are numbered from `first_number`, on the first of their best columns.

    Writes the `children`, each row's side in `goes_first`, and the children's entries in `members`.
    For each level of a split, `level_rows` gets twice the number of a row that has it, plus its
    branch. Returns the numbers of children and of levels.
    """
    row_mask = (1 << row_bits) - 1
    n_children, n_levels = 0, 0
    for index in range(len(nodes)):
        node = nodes[index]
        if not node["open"]:
            continue
        best = NO_SPLIT
        for column in range(len(gains)):
            best = max(best, gains[column, index])
        # Gini and entropy go on through a split that gains nothing, as XOR needs. The error rate
        # is flat so often that this would peel off one row after another.
        if best == NO_SPLIT or (criterion == MISCLASSIFICATION and best <= node["tolerance"]):
            continue
        column = 0
        while gains[column, index] < best - node["tolerance"]:
            column += 1

        start, stop = np.int64(node["start"]), np.int64(node["stop"])
        by_level = nominal[column]
        cut, blanks_first = cuts[column, index] >> 1, cuts[column, index] & 1 == 1
        low, high, rank, first = start, stop, -1, True
        for at in range(start, stop):
            entry = entries[column, np.uint64(at)]
            if not by_level:
                first = blanks_first if entry >= BLANK else at < cut
            elif entry >> rank_shift != rank:
                rank = entry >> rank_shift
                first = level_first[column, at] == level_first[column, start]
                if entry < BLANK:
                    level_rows[n_levels] = 2 * (entry & row_mask) + (not first)
                    n_levels += 1
                    node["n_levels"] += 1
            goes_first[np.uint64(entry & row_mask)] = first
            members[np.uint64(low if first else high - 1)] = entry
            low += first
            high -= not first

        node["column"], node["first_child"] = column, first_number + len(nodes) + n_children
        if not by_level:
            node["row_below"] = entries[column, cut - 1] & row_mask
            node["row_above"] = entries[column, cut] & row_mask
        has_blanks = entries[column, stop - 1] >= BLANK
        for branch in range(2):
            child = children[n_children]
            child["parent"] = first_number + index
            child["start"], child["stop"] = (low, stop) if branch else (start, low)
            child["takes_missing"] = has_blanks and first == (branch == 0)
            n_children += 1
    return n_children, n_levels


@kernel(inner=True)
def _scale(total: float) -> float:
    """The power of two that brings `total` to just under 2^60."""
    return math.ldexp(1.0, min(60 - math.frexp(total)[1], 1000))


@kernel
def summarise(
    members: Array, row_bits: int, rank_shift: int, weights: Floats, outcome: Floats,
    criterion: int, summed: bool, least_rows: int, least_weight: float,
    nodes: Array, values: Floats, totals: Array, amounts: Array,
) -> int:  # fmt: skip
    """Give new nodes their weight, value and impurity, and prepare those that may be split.

    `least_rows` is the size of the smallest node that may be. `weights` is empty if there are
    none, and `values` and `totals` come in as zeros. Returns the rows in open nodes.
    """
    row_mask, label_mask = (1 << row_bits) - 1, (1 << rank_shift - row_bits) - 1
    weighted, regression = len(weights) > 0, criterion == SQUARED_ERROR
    open_rows = 0
    for index in range(len(nodes)):
        node = nodes[index]
        start, stop = np.uint64(node["start"]), np.uint64(node["stop"])
        n_rows = node["stop"] - node["start"]
        weight, mass, mean, spread = 0.0, 0.0, 0.0, 0.0
        if regression:
            # Measuring from one of the values keeps a large offset out of the sums.
            origin = outcome[members[start] & row_mask]
            for at in range(start, stop):
                row = np.uint64(members[at] & row_mask)
                w = weights[row] if weighted else 1.0
                weight += w
                mean += w * (outcome[row] - origin)
            mean = origin + mean / weight
            for at in range(start, stop):
                row = np.uint64(members[at] & row_mask)
                deviation = abs(outcome[row] - mean)
                w = weights[row] if weighted else 1.0
                spread += w * deviation
                mass += w * deviation * deviation
            values[index, 0] = mean
        else:
            if weighted or label_mask > 1:
                for at in range(start, stop):
                    w = weights[np.uint64(members[at] & row_mask)] if weighted else 1.0
                    values[index, np.uint64(members[at] >> row_bits & label_mask)] += w
            else:
                ones = 0
                for at in range(start, stop):
                    ones += members[at] >> row_bits & label_mask
                values[index, label_mask] = ones
                values[index, 0] = n_rows - ones
            # The rest is added up apart from the largest class, which could swallow it.
            largest = 0
            for label in range(values.shape[1]):
                weight += values[index, label]
                if values[index, label] > values[index, largest]:
                    largest = label
            for label in range(values.shape[1]):
                spread += 0.0 if label == largest else values[index, label]
            for label in range(values.shape[1]):
                own = values[index, label]
                others = spread if label == largest else weight - own
                if criterion == GINI:
                    mass += own * (others / weight)
                elif criterion == ENTROPY and own > 0:
                    mass += own * math.log1p(min(others / own, 1e300))
            if criterion == MISCLASSIFICATION:
                mass = spread
            mean = values[index, label_mask & 1] / weight
        node["weight"] = weight
        node["impurity"] = mass / weight / (math.log(2.0) if criterion == ENTROPY else 1.0)
        if spread == 0 or n_rows < least_rows or weight < 2 * least_weight:
            continue

        scale = _scale(weight) if weighted else 1.0
        if summed:
            sum_scale = _scale(spread if regression else 2 * spread)
            total_w, total_s, mass = 0, 0, 0.0
            for at in range(start, stop):
                row = np.uint64(members[at] & row_mask)
                w = weights[row] if weighted else 1.0
                y = outcome[row] if regression else float(members[at] >> row_bits & 1)
                whole_w = max(1, int(w * scale + 0.5))
                whole_s = int(w * (y - mean) * sum_scale)
                amounts[row, 0], amounts[row, 1] = whole_w, whole_s
                total_w += whole_w
                total_s += whole_s
                mass += float(whole_s) * whole_s / whole_w
            totals[index, 0], totals[index, 1] = total_w, total_s
        elif weighted:
            mass *= scale
            for at in range(start, stop):
                row = np.uint64(members[at] & row_mask)
                amounts[row, 0] = max(1, int(weights[row] * scale + 0.5))
                totals[index, np.uint64(members[at] >> row_bits & label_mask)] += amounts[row, 0]
        else:
            for label in range(values.shape[1]):
                totals[index, label] = int(values[index, label])
        node["open"], node["reached"] = True, NO_SPLIT
        node["tolerance"], node["least_weight"] = TIE * mass, least_weight * scale
        open_rows += n_rows
    return open_rows
