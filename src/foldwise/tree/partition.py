"""Moves the rows of split nodes to their children, keeping every column sorted."""

import numpy as np

from foldwise.arrays import Array, Mask
from foldwise.runtime.jit import kernel


@kernel
def partition(
    entries: Array, row_bits: int, children: Array, goes_first: Mask, spare: Array
) -> None:
    """Divide each parent's entries stably. `children` are pairs of siblings.

    Each entry is written to both sides and only one side advances, since a branch here would be
    mispredicted half of the time.
    """
    row_mask = (1 << row_bits) - 1
    for column in range(len(entries)):
        for pair in range(len(children) >> 1):
            first, second = children[2 * pair], children[2 * pair + 1]
            if not (first["open"] or second["open"]):
                continue
            to, spared = np.int64(first["start"]), 0
            for at in range(np.uint64(first["start"]), np.uint64(second["stop"])):
                entry = entries[column, at]
                step = np.int64(goes_first[np.uint64(entry & row_mask)])
                entries[column, np.uint64(to)] = entry
                spare[np.uint64(spared)] = entry
                to += step
                spared += 1 - step
            if second["open"]:
                for index in range(spared):
                    entries[column, np.uint64(to + index)] = spare[index]
