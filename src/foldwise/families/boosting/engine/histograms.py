"""Builds the smaller child's histogram. The larger child's is what remains of their parent's."""

import numpy as np

from foldwise.families.boosting.engine.instructions import add_and_count, prefetch
from foldwise.families.boosting.engine.workspace import CELL_STRIDE, Workspace, step

_ROWS_AHEAD = 12


@step
def add_rows(work: Workspace, task: int, block: int, n_columns: int) -> None:
    """Add the smaller child's rows to the task's `cells`, for one block of columns."""
    state, cells = work.state[0], work.cells[task]
    bins, packed = work.blocks[block], work.packed[state["output"]]
    width = np.uint64(len(bins) // len(packed))
    for shard in range(len(work.ranges)):
        ranges = work.ranges[shard, state["smaller"] - state["root"]]
        rows = work.order[ranges[0] : ranges[1]]
        for at in range(len(rows)):
            if at + _ROWS_AHEAD < len(rows):
                later = rows[at + _ROWS_AHEAD]
                prefetch(bins, later * width)
                prefetch(packed, later)
            first, amount = rows[at] * width, packed[rows[at]]
            for column in range(n_columns):
                bin = bins[first + np.uint64(column)]
                add_and_count(cells, column * CELL_STRIDE + 2 * bin, amount)


@step
def accumulate(work: Workspace, task: int, place: int, column: int) -> None:
    """Empty one column of `cells`, which is at `place` in its block, into both histograms."""
    state, start, stop = work.state[0], work.offsets[column], work.offsets[column + 1]
    cells, slot = work.cells[task, place * CELL_STRIDE :], work.nodes[state["smaller"]]["slot"]
    sums, counts = work.sums[slot, start:stop], work.counts[slot, start:stop]
    total, rows = 0, 0
    for bin in range(len(sums)):
        sums[bin] = total = total + cells[np.uint64(2 * bin)]
    for bin in range(len(sums)):
        counts[bin] = rows = rows + cells[np.uint64(2 * bin + 1)]
    for at in range(2 * len(sums)):
        cells[at] = 0
    if state["larger"] >= 0:
        slot = work.nodes[state["larger"]]["slot"]
        other_sums, other_counts = work.sums[slot, start:stop], work.counts[slot, start:stop]
        for bin in range(len(sums)):
            other_sums[bin] -= sums[bin]
            other_counts[bin] -= counts[bin]
