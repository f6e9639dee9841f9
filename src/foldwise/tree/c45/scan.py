"""Compiled steps of C4.5's growth: judging every column at a node, and keeping columns sorted.

With `f(x) = x * ln(x)`, a set of weight `W` with class weights `w` has `W * entropy` equal to
`f(W) - sum(f(w))`. Entries are those of `presort`.
"""

import math
from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats, Indices, Mask
from foldwise.runtime.jit import kernel
from foldwise.tree.presort import BLANK

# A column's best split at a node, in bits. `gain` is NaN if the column offers none.
OFFER = np.dtype(
    [
        ("gain", np.float64),
        ("split_information", np.float64),
        ("row_below", np.intp),  # The rows on either side of a number's cut.
        ("row_above", np.intp),
    ]
)

_LARGEST_LEAST_SIDE = 25.0
_ROUNDING = 1e-6  # Weights this close are equal, since fractions of rows do not add up exactly.
_TIE = 1e-9  # As are gains.
_AVERAGE_SLACK = 1e-3
_LN_2 = math.log(2)


@kernel(inner=True)
def _f(x: float, of_whole: Floats) -> float:
    if 0 <= x < len(of_whole) and int(x) == x:
        return of_whole[np.uint64(x)]
    return x * math.log(x) if x > 0 else 0.0


@kernel
def offer_numbers(
    entries: Array, start: int, stop: int, row_bits: int, rank_shift: int, columns: Indices,
    portions: Array, node: Any, least: float, n_present: int, corrected: bool,
    of_whole: Floats, weight_of_row: Floats, sums: Floats, offers: Array,
) -> None:  # fmt: skip
    """Find the cut of most gain in each of `columns`, whose entries are `entries[:, start:stop]`.

    `sums` is a (3, classes) work space, and `weight_of_row` has a place for every row.
    """
    row_mask, label_mask = (1 << row_bits) - 1, (1 << rank_shift - row_bits) - 1
    total, n_classes = node["weight"], sums.shape[1]
    for label in range(n_classes):
        sums[2, label] = 0.0
    for at in range(node["start"], node["stop"]):
        portion = portions[np.uint64(at)]
        weight_of_row[np.uint64(portion["row"])] = portion["weight"]
        sums[2, np.uint64(portion["label"])] += portion["weight"]

    for listed in range(len(columns)):
        offer = offers[columns[listed]]
        offer["gain"] = math.nan
        if (entries[listed, start] ^ entries[listed, stop - 1]) >> rank_shift == 0:
            continue
        for label in range(n_classes):
            sums[0, label], sums[1, label] = 0.0, sums[2, label]  # Below the cut, and not blank.
        present, known = stop, total
        while entries[listed, present - 1] >= BLANK:
            present -= 1
            weight = weight_of_row[entries[listed, present] & row_mask]
            sums[1, entries[listed, present] >> row_bits & label_mask] -= weight
            known -= weight
        side = 0.1 * known / n_present
        side = side if side < _LARGEST_LEAST_SIDE else _LARGEST_LEAST_SIDE
        side = (side if side > least else least) - _ROUNDING

        below, n_cuts, least_mass, best_at, best_below = 0.0, 0, math.inf, start, 0.0
        for at in range(start, present - 1):
            entry = entries[listed, np.uint64(at)]
            weight = weight_of_row[np.uint64(entry & row_mask)]
            sums[0, np.uint64(entry >> row_bits & label_mask)] += weight
            below += weight
            distinct = (entry ^ entries[listed, np.uint64(at + 1)]) >> rank_shift != 0
            if distinct & (below >= side) & (known - below >= side):
                n_cuts += 1
                mass = _f(below, of_whole) + _f(known - below, of_whole)
                for label in range(n_classes):
                    part = sums[0, label]
                    mass -= _f(part, of_whole) + _f(sums[1, label] - part, of_whole)
                if mass < least_mass - _TIE * total:
                    least_mass, best_at, best_below = mass, at, below
        if n_cuts == 0:
            continue
        gain = _f(known, of_whole) - least_mass - corrected * math.log(n_cuts * 1.0)
        for label in range(n_classes):
            gain -= _f(sums[1, label], of_whole)
        if gain > _TIE * total:
            information = _f(total, of_whole) - _f(total - known, of_whole)
            information -= _f(best_below, of_whole) + _f(known - best_below, of_whole)
            offer["gain"] = gain / (total * _LN_2)
            offer["split_information"] = information / (total * _LN_2)
            offer["row_below"] = entries[listed, best_at] & row_mask
            offer["row_above"] = entries[listed, best_at + 1] & row_mask


@kernel
def offer_levels(
    cells: Floats, n_levels: Indices, portions: Array, node: Any, least: float,
    of_whole: Floats, table: Floats, offers: Array,
) -> None:  # fmt: skip
    """Judge a branch per level in each category. `table` is zeros, (most levels + 1, classes)."""
    total, n_classes = node["weight"], table.shape[1]
    for column in range(len(cells)):
        count = n_levels[column]
        if count == 0:
            continue
        for at in range(node["start"], node["stop"]):
            portion = portions[np.uint64(at)]
            value = cells[column, np.uint64(portion["row"])]
            if value == value:
                table[np.uint64(value), np.uint64(portion["label"])] += portion["weight"]
        gain, information, known, n_large = 0.0, 0.0, 0.0, 0
        for level in range(count + 1):  # The last row gathers the others, and has the other sign.
            weight, mass = 0.0, 0.0
            for label in range(n_classes):
                part = table[level, label]
                table[count, label] += part
                table[level, label] = 0.0
                weight += part
                mass -= _f(part, of_whole)
            own = _f(weight, of_whole)
            if level == count:
                gain, known = gain + mass + own, weight
            else:
                gain, information = gain - mass - own, information - own
                n_large += weight >= least - _ROUNDING
        information += _f(total, of_whole) - _f(total - known, of_whole)
        offers[column]["gain"] = gain / (total * _LN_2) if n_large >= 2 else math.nan
        offers[column]["split_information"] = information / (total * _LN_2)


@kernel
def best_offer(offers: Array, averaged: Mask, by_ratio: bool) -> int:
    """The first best of the columns with at least the average gain of `averaged`; -1 if none."""
    total, count = 0.0, 0
    for column in range(len(offers)):
        if averaged[column] and offers[column]["gain"] == offers[column]["gain"]:
            total, count = total + offers[column]["gain"], count + 1
    chosen, best = -1, 0.0
    for column in range(len(offers)):
        gain = offers[column]["gain"]
        merit = gain / offers[column]["split_information"] if by_ratio else gain
        if count and gain >= total / count - _AVERAGE_SLACK and merit > best + _TIE:
            chosen, best = column, merit
    return chosen


@kernel
def share_entries(
    entries: Array, start: int, stop: int, row_bits: int, portions: Array, children: Array,
    branch_of_row: Array, cursors: Indices, divided: Array,
) -> None:  # fmt: skip
    """Copy sorted entries to `divided`, where each child gets the places of its portions."""
    origin = children[0]["start"]
    for at in range(start, stop if len(entries) else start):
        branch_of_row[np.uint64(entries[0, at] & (1 << row_bits) - 1)] = -2
    for branch in range(len(children)):
        for at in range(children[branch]["start"], children[branch]["stop"]):
            row = np.uint64(portions[np.uint64(at)]["row"])
            branch_of_row[row] = branch if branch_of_row[row] == -2 else -1  # -1 is shared.
    for listed in range(len(entries)):
        for branch in range(len(children)):
            cursors[branch] = children[branch]["start"] - origin
        for at in range(start, stop):
            entry = entries[listed, np.uint64(at)]
            taken = branch_of_row[np.uint64(entry & (1 << row_bits) - 1)]
            if taken >= 0:
                divided[listed, np.uint64(cursors[np.uint64(taken)])] = entry
                cursors[np.uint64(taken)] += 1
                continue
            for branch in range(len(children)):
                if children[branch]["share"] > 0:
                    divided[listed, cursors[branch]] = entry
                    cursors[branch] += 1
