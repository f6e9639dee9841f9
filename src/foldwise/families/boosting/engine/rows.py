"""Moves a shard's rows: into the root, down each split, and from the leaves to their scores."""

import numpy as np

from foldwise.families.boosting.engine.workspace import Workspace, step, uniform


@step
def draw_rows(work: Workspace, task: int) -> None:
    """The rows that were not drawn follow the splits too, as their scores must change."""
    settings, state, root = work.settings[0], work.state[0], work.ranges[task, 0]
    start, stop, share = work.shards[task], work.shards[task + 1], settings["row_share"]
    order, is_drawn = work.order[start:stop], work.spare[start:stop]
    packed, key = work.packed[state["output"], start:stop], settings["seed"] + 2 * state["round"]
    total, drawn = 0, 0
    if share < 1:
        for at in range(len(order)):
            is_drawn[at] = uniform(key, start + at) < share
            total += packed[at] if is_drawn[at] else 0
        for at in range(len(order)):
            order[np.uint64(drawn)] = order[np.uint64(len(order) - 1 - at + drawn)] = start + at
            drawn += is_drawn[at]
    else:
        for at in range(len(order)):
            order[at] = start + at
            total += packed[at]
        drawn = len(order)
    work.totals[task], middle = total, start + drawn
    root[0], root[1], root[2], root[3] = start, middle, middle, stop


@step
def partition(work: Workspace, task: int) -> None:
    """Each row is written to both sides and one side advances, as a branch would mispredict."""
    state, ranges = work.state[0], work.ranges[task]
    split = work.splits[state["parent"]]
    column, left_bins = split["column"], split["left_bins"]
    if len(work.columns):
        bins, stride = work.columns[column], np.uint64(1)
    else:
        width = work.blocks.shape[1] // len(work.y)
        bins, stride = work.blocks[column // width, column % width :], np.uint64(width)
    goes_left, spare = work.levels[task], work.spare[work.shards[task] :]
    for bin in range(work.offsets[column + 1] - work.offsets[column]):
        goes_left[bin] = left_bins[np.uint64(bin >> 6)] >> (bin & 63) & 1
    parent = state["parent"] - state["root"]
    left = work.nodes[state["parent"]]["first_child"] - state["root"]
    for part in range(0, 4, 2):
        start, stop = ranges[parent, part], ranges[parent, part + 1]
        rows, kept = work.order[start:stop], 0
        for at in range(len(rows)):
            row = rows[at]
            rows[np.uint64(kept)] = spare[np.uint64(at - kept)] = row
            kept += goes_left[bins[row * stride]]
        right = rows[kept:]
        for at in range(len(right)):
            right[at] = spare[at]
        ranges[left, part], ranges[left, part + 1] = start, start + kept
        ranges[left + 1, part], ranges[left + 1, part + 1] = start + kept, stop


@step
def update_scores(work: Workspace, task: int) -> None:
    state = work.state[0]
    scores, nodes = work.scores[state["output"]], work.nodes[state["root"] : state["n_nodes"]]
    for node in range(len(nodes)):
        if nodes[node]["first_child"] == 0:
            value = nodes[node]["amount"]
            ranges = work.ranges[task, node]
            for part in range(0, 4, 2):
                rows = work.order[ranges[part] : ranges[part + 1]]
                for at in range(len(rows)):
                    scores[rows[at]] += value
