"""Draws a node's columns, and finds the best split among them."""

from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats, Mask
from foldwise.families.forest.growth.cuts import raise_bar, scan_column
from foldwise.families.forest.growth.histograms import (
    bound_classes,
    mark_classes,
    mark_means,
    pick_marked,
    scan_marked,
    sum_classes,
    sum_means,
)
from foldwise.families.forest.growth.levels import scan_levels, sum_levels
from foldwise.families.forest.growth.records import FEW, N_BINS, ROUNDING, step
from foldwise.families.forest.growth.sorting import sort_entries
from foldwise.families.forest.growth.vectors import LANES, raise_gains
from foldwise.families.tree.growth.working_nodes import ENTROPY, MISCLASSIFICATION
from foldwise.families.tree.pruning.pruner import TIE


@step
def random_bits(key: Any, position: int) -> Any:
    """That output of the SplitMix64 generator which `key` seeds."""
    key += np.uint64(position + 1) * np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ key >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ key >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return key ^ key >> np.uint64(31)


@step
def _draw_column(key: Any, place: int, columns: Array) -> None:
    """Move a random later column to `place`. The second row notes where it was."""
    bits = np.int64(random_bits(key, place + 2) >> np.uint64(33))  # 0 and 1 seed the children.
    at, other = np.uint64(place), np.uint64(place + (bits * (columns.shape[1] - place) >> 31))
    columns[0, at], columns[0, other] = columns[0, other], columns[0, at]
    columns[1, at] = other


@step
def _survey_small(
    state: Any, drawn: Array, ranks: Array, blanks: Mask, nominal: Mask, rows: Array, pairs: Floats,
    few_ranks: Array, gains: Floats,
) -> None:  # fmt: skip
    """Find the best gain of each drawn column in a small node, and raise the bar.

    Comparing all pairs of rows, in several columns at once, is quicker here than sorting.
    """
    count, total, best = len(rows), state["weight"], 0.0
    has_blanks = False
    for place in range(len(drawn)):
        block, column = few_ranks[place // LANES], drawn[place]
        for at in range(count):
            block[at, place % LANES] = ranks[rows[at], column]
        gains[place] = -1.0
        has_blanks |= blanks[column]
    for side in range(1 + has_blanks):
        for first in range(0, len(drawn), LANES):
            block = few_ranks[first // LANES]
            for at in range(side * count):
                for lane in range(LANES):
                    block[at, lane] += 1  # A blank wraps around to 0, and so goes left.
            raise_gains(
                gains[first:],
                block,
                pairs,
                count,
                total,
                state["least_weight"],
                state["least_rows"],
            )
    for place in range(len(drawn)):
        gains[place] *= total
        best = gains[place] if gains[place] > best and not nominal[drawn[place]] else best
    raise_bar(state, best)


@step
def _choose_shift(state: Any) -> int:
    """The `shift` of the node's histograms, or -1 if they would cost more than they save."""
    count, criterion, n_present = state["rows"], state["criterion"], state["n_present"]
    # More buckets take longer to bound, and leave fewer rows to sort. Entropy's bounds are slow.
    squared = 4 * count // n_present if criterion == ENTROPY else 8 * count
    least_rows = 32 * n_present * n_present if criterion == ENTROPY else 24 * n_present
    if count <= FEW or count < least_rows or criterion == MISCLASSIFICATION:
        return -1
    shift = 0
    while (N_BINS >> shift) * (N_BINS >> shift) > squared:
        shift += 1
    return shift


@step
def search(
    state: Any, key: Any, ranks: Array, bins: Array, edges: Array, blanks: Mask, nominal: Mask,
    rows: Array, pairs: Floats, slots: Array | None, classes: Floats, columns: Array,
    entries: Array, spare: Array, keys: Array, tally: Array, few_ranks: Array, gains: Floats,
    sums: Floats, histograms: Floats, marks: Array, levels: Floats | None, table: Array,
) -> int:  # fmt: skip
    """Leave the node's best split in `state`, and return how many columns were drawn.

    As in scikit-learn, a constant column counts as drawn, but drawing goes on until one varies.
    """
    count, wanted, varied = len(rows), state["max_features"], False
    state["column"], state["shift"] = -1, _choose_shift(state)
    # A split that gains nothing is made, because XOR needs one, but not under the error rate.
    state["bar"] = state["loss"] * (TIE if state["criterion"] == MISCLASSIFICATION else -ROUNDING)
    # All columns are surveyed first, so that the best one's bar spares the others their sorting.
    summed = state["shift"] >= 0
    n_drawn = n_surveyed = wanted if summed or (slots is None and count > 2) else 0
    for place in range(n_drawn):
        _draw_column(key, place, columns)
        column = columns[0, place]
        if summed and not nominal[column]:
            if slots is None:
                varied |= sum_means(
                    state, bins[column], rows, pairs, sums, histograms[place], spare
                )
            else:
                sum_classes(state, bins[column], rows, pairs, slots, histograms[place])
                varied |= bound_classes(state, classes, histograms[place], sums)
    if slots is None and not summed:
        _survey_small(
            state, columns[0, :n_drawn], ranks, blanks, nominal, rows, pairs, few_ranks, gains
        )

    for place in range(len(bins)):
        if (place >= wanted and varied) or (state["column"] >= 0 and state["bar"] > state["loss"]):
            break
        if place == n_drawn:
            _draw_column(key, place, columns)
            n_drawn += 1
        column, n_listed = columns[0, place], count
        surveyed = place < n_surveyed and not nominal[column]
        if surveyed and summed:
            if slots is None:
                marked = mark_means(state, histograms[place], marks)
            else:
                marked = mark_classes(state, histograms[place], marks)
            if not marked:
                continue
            n_listed = pick_marked(
                state, ranks[:, column], bins[column], edges[column], rows, marks, spare
            )
        elif surveyed and state["bar"] > 0 and gains[place] <= state["bar"]:
            continue
        else:
            for at in range(count):
                spare[at] = np.int64(ranks[rows[at], column]) << 32 | at
        sort_entries(entries, n_listed, spare, keys, tally)
        varies = n_listed > 1 and (entries[0] ^ entries[n_listed - 1]) >> 32 != 0
        varied |= varies
        if surveyed and summed:
            scan_marked(
                state, column, entries, n_listed, pairs, slots, classes, histograms[place],
                edges[column], marks,
            )  # fmt: skip
        elif varies and not nominal[column]:
            scan_column(state, column, entries, pairs, slots, classes)
        elif levels is not None and varies:
            n_levels = sum_levels(state, entries, pairs, slots, levels)
            scan_levels(state, column, levels, n_levels, classes, spare, table)
    return n_drawn
