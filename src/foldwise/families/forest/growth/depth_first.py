"""The kernel that grows trees, one node after another."""

from foldwise.arrays import Array, Floats, Indices, Mask
from foldwise.families.forest.growth.partition import partition
from foldwise.families.forest.growth.search import random_bits, search
from foldwise.families.forest.growth.summaries import summarise_classes, summarise_means
from foldwise.families.tree.pruning.pruner import TIE
from foldwise.runtime.jit import kernel


@kernel(allocates=False, whole_folder=True)
def grow_nodes(
    states: Array, budget: int, pending: Array, ranks: Array, bins: Array, edges: Array,
    nominal: Mask, rows: Array, weights: Floats, y: Floats,
    roots: Indices, nodes: Array, estimates: Floats, neighbors: Array, table: Array,
    pairs: Floats, slots: Array | None, classes: Floats, columns: Array, entries: Array,
    spare: Array, keys: Array, tally: Array, few_ranks: Array, gains: Floats, sums: Floats,
    histograms: Floats, marks: Array, levels: Floats | None, goes_left: Mask,
) -> None:  # fmt: skip
    """Grow the `pending` nodes, until about `budget` cells were read or `table` may overflow.

    `rows`, `weights` and `y` are (2, sampled rows), and a depth uses the half of its parity.
    The third line of arguments is the result, and the rest is work space: see `Grower`.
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
        node, half, key = nodes[number], depth & 1, task["key"]
        own_weights, own_y = weights[half, start:stop], y[half, start:stop]
        if slots is None:
            summarise_means(state, own_weights, own_y, pairs, estimates[number])
        else:
            summarise_classes(state, own_weights, own_y, pairs, slots, classes, estimates[number])
        if depth == 0:
            least = state["least_share"] * state["weight"] * (1 - TIE)
            state["least_weight"] = least if least > 1 else 1.0
        state["rows"] = node["rows"] = stop - start
        node["first_child"] = node["column"] = node["start"] = node["stop"] = 0
        node["threshold"], node["blanks_right"], node["missing_seen"] = 0.0, False, False
        node["weight"], node["impurity"] = state["weight"], state["loss"] / state["weight"]
        too_small = stop - start < state["min_samples_split"] or depth == state["max_depth"]
        if too_small or state["loss"] <= 0 or state["weight"] < 2 * state["least_weight"]:
            continue

        n_drawn = search(
            state, key, ranks, bins, edges, nominal, rows[half, start:stop], pairs, slots, classes,
            columns, entries, spare, keys, tally, few_ranks, gains, sums, histograms, marks,
            levels, table,
        )  # fmt: skip
        budget -= (stop - start + 8) * n_drawn * state["n_present"]
        for place in range(n_drawn):  # A node's draw must not depend on earlier nodes.
            columns[0, place], columns[0, columns[1, place]] = place, columns[1, place]
        column = state["column"]
        if column < 0:
            continue
        middle = partition(
            state, node, ranks[column], rows, weights, y, task, table, goes_left, nominal[column],
            neighbors[number],
        )  # fmt: skip
        node["first_child"] = state["n_nodes"]
        for branch in range(2):
            child = pending[state["n_pending"] + 1 - branch]
            child["start"], child["stop"] = (middle, stop) if branch else (start, middle)
            child["depth"], child["number"] = depth + 1, state["n_nodes"] + branch
            child["key"] = random_bits(key, branch)
        state["n_pending"] += 2
        state["n_nodes"] += 2
