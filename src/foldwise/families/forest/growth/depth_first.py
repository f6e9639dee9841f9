"""The kernel that grows trees, one node after another."""

from typing import Any

from foldwise.arrays import Array, Floats, Indices, Mask
from foldwise.families.forest.growth.partition import partition, sides_by_level, sides_by_threshold
from foldwise.families.forest.growth.records import step
from foldwise.families.forest.growth.search import random_bits, search
from foldwise.families.forest.growth.summaries import summarise_classes, summarise_means
from foldwise.families.tree.pruning.pruner import TIE
from foldwise.runtime.jit import kernel


@step
def _start_node(state: Any, node: Any, n_rows: int, depth: int) -> bool:
    """Record a node that was just summed up as a leaf, and return whether to try a split."""
    if depth == 0:
        least = state["least_share"] * state["weight"] * (1 - TIE)
        state["least_weight"] = least if least > 1 else 1.0
    state["rows"] = node["rows"] = n_rows
    node["first_child"] = node["column"] = node["start"] = node["stop"] = 0
    node["threshold"], node["blanks_right"], node["missing_seen"] = 0.0, False, False
    node["weight"], node["impurity"] = state["weight"], state["loss"] / state["weight"]
    large = (n_rows >= state["min_samples_split"]) & (state["weight"] >= 2 * state["least_weight"])
    return large & (depth < state["max_depth"]) & (state["loss"] > 0)


@step
def _add_children(state: Any, node: Any, pending: Array, middle: int, has_blanks: bool) -> None:
    """Record a node's split, and put its children in its place in `pending`, the left on top."""
    # Where no training row was blank, blanks go with the greater weight.
    left_is_lighter = 2 * state["left_weight"] <= state["weight"]
    node["blanks_right"] = not state["blanks_left"] if has_blanks else left_is_lighter
    node["column"], node["missing_seen"] = state["column"], has_blanks
    node["first_child"] = state["n_nodes"]
    right, left = pending[state["n_pending"]], pending[state["n_pending"] + 1]
    left["start"], left["stop"], right["start"] = right["start"], middle, middle
    left["depth"] = right["depth"] = right["depth"] + 1
    left["number"], right["number"] = state["n_nodes"], state["n_nodes"] + 1
    left["key"], right["key"] = random_bits(right["key"], 0), random_bits(right["key"], 1)
    state["n_pending"] += 2
    state["n_nodes"] += 2


@kernel(allocates=False, whole_folder=True)
def grow_nodes(
    states: Array, budget: int, pending: Array, rows: Array, weights: Floats, y: Floats,
    ranks: Array, bins: Array, edges: Array, blanks: Mask, nominal: Mask,
    roots: Indices, nodes: Array, estimates: Floats, neighbors: Array, table: Array,
    pairs: Floats, slots: Array | None, classes: Floats, columns: Array, entries: Array,
    spare: Array, keys: Array, tally: Array, few_ranks: Array, gains: Floats, sums: Floats,
    histograms: Floats, marks: Array, levels: Floats | None, goes_left: Mask, sides: Array,
) -> None:  # fmt: skip
    """Grow the `pending` nodes, until about `budget` cells were read or `table` may overflow.

    `rows`, `weights` and `y` are (2, sampled rows), and a depth uses the half of its parity.
    The second line of arguments is `RankedColumns`, the third the result, and the rest work space.
    `slots` and `levels` may be None, and Numba then does not compile the code that needs them.
    """
    state = states[0]
    while state["n_pending"] and budget > 0 and state["n_levels"] + len(goes_left) <= len(table):
        state["n_pending"] -= 1
        task = pending[state["n_pending"]]
        start, stop, depth, number = task["start"], task["stop"], task["depth"], task["number"]
        if depth == 0:
            number = roots[state["n_trees"]] = state["n_nodes"]
            state["n_trees"] += 1
            state["n_nodes"] += 1
        node, own_rows = nodes[number], rows[depth & 1, start:stop]
        own_weights, own_y = weights[depth & 1, start:stop], y[depth & 1, start:stop]
        if slots is None:
            summarise_means(state, own_weights, own_y, pairs, estimates[number])
        else:
            summarise_classes(state, own_weights, own_y, pairs, slots, classes, estimates[number])
        if not _start_node(state, node, stop - start, depth):
            continue

        n_drawn = search(
            state, task["key"], ranks, bins, edges, blanks, nominal, own_rows, pairs, slots,
            classes, columns, entries, spare, keys, tally, few_ranks, gains, sums, histograms,
            marks, levels, table,
        )  # fmt: skip
        budget -= (stop - start + 8) * n_drawn * state["n_present"]
        for place in range(n_drawn):  # A node's draw must not depend on earlier nodes.
            columns[0, place], columns[0, columns[1, place]] = place, columns[1, place]
        column = state["column"]
        if column < 0:
            continue
        own_ranks = ranks[:, column]
        if levels is not None and nominal[column]:
            has_blanks = sides_by_level(state, node, own_ranks, own_rows, sides, table, goes_left)
        else:
            has_blanks = sides_by_threshold(
                state, own_ranks, bins[column], edges[column], own_rows, sides, neighbors[number]
            )
        _add_children(state, node, pending, partition(task, sides, rows, weights, y), has_blanks)
