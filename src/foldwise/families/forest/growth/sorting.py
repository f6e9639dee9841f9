"""Puts some of a node's rows in order of their ranks in one column."""

import numpy as np

from foldwise.arrays import Array
from foldwise.families.forest.growth.records import BLANK_RANK, FEW, FEW_BITS, step
from foldwise.families.forest.growth.vectors import count_below

MOST_DIGIT_BITS = 11


@step
def sort_entries(entries: Array, count: int, spare: Array, keys: Array, tally: Array) -> None:
    """Put the first `count` of `spare` in `entries`, in order of rank, with blanks last."""
    if count <= FEW:
        for at in range(FEW):
            keys[at] = BLANK_RANK
        for at in range(count):
            keys[at] = spare[at] >> 32 << FEW_BITS | at
        for at in range(count):
            entries[count_below(keys, keys[at])] = spare[at]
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
    for turn in range(n_passes):
        shift, start = 32 + turn * bits, 0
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
