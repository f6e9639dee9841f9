"""What one thread does between the steps: it keeps the tree, and picks the next leaf to split."""

from typing import Any

import numpy as np

from foldwise.families.boosting.engine.workspace import (
    Workspace,
    gradient_of,
    hessian_of,
    step,
    uniform,
)

_FIRST_CAUTION = 4.0


@step
def _set_value(work: Workspace, node: Any, low: float, high: float) -> None:
    state = work.state[0]
    value = -gradient_of(node["total"]) / (hessian_of(node["total"]) + state["l2"] + 1e-100)
    node["value"], node["low"], node["high"] = low if value < low else value, low, high
    node["value"] = high if value > high else node["value"]
    rate = work.settings[0]["learning_rate"] / state["caution"]
    node["amount"] = node["value"] * (rate * state["gradient_unit"] / state["hessian_unit"])


@step
def plant(work: Workspace) -> None:
    """Start a tree from the rows that were drawn."""
    state, warmup = work.state[0], work.settings[0]["warmup"]
    root = state["root"] = state["smaller"] = state["n_nodes"]
    state["larger"], state["n_nodes"] = -1, root + 1
    state["n_open"], state["n_free"], state["n_slots"] = 0, 0, 1
    is_warm = state["round"] >= warmup
    state["caution"] = 1.0 if is_warm else _FIRST_CAUTION ** (1 - state["round"] / warmup)
    node = work.nodes[root]
    node["total"], node["rows"] = 0, 0
    for task in range(len(work.ranges)):
        node["total"] += work.totals[task]
        node["rows"] += work.ranges[task, 0, 1] - work.ranges[task, 0, 0]
    node["parent"], node["first_child"], node["depth"], node["slot"] = -1, 0, 0, 0
    _set_value(work, node, -np.inf, np.inf)
    node["amount"] = (
        0.0  # A tree without a split would add only the noise of rounding and sampling.
    )


@step
def set_penalties(work: Workspace, child: int, index: int) -> None:
    """Fill in what each column's gain must exceed at a node. Infinity rules the column out."""
    settings, state, penalties = work.settings[0], work.state[0], work.penalties[child]
    on_path, n_on_path = work.on_path, 0
    for column in range(len(penalties)):
        on_path[column], penalties[column] = False, np.inf
    if index < 0 or work.nodes[index]["depth"] >= settings["most_depth"]:
        return
    if work.nodes[index]["rows"] < 2 * settings["least_rows"]:
        return
    ancestor = work.nodes[index]["parent"]
    while ancestor >= 0:
        column = work.splits[ancestor]["column"]
        n_on_path += not on_path[column]
        on_path[column], ancestor = True, work.nodes[ancestor]["parent"]
    joining = settings["interaction_penalty"] * state["caution"] * state["dispersion"] * n_on_path
    joining = joining if n_on_path < settings["most_path_columns"] else np.inf
    for group in range(len(work.groups)):
        members, shared = work.groups[group], 0
        for column in range(len(penalties)):
            shared += members[column] & on_path[column]
        for column in range(len(penalties) if shared == n_on_path else 0):
            if members[column]:
                penalties[column] = 0.0 if on_path[column] else joining
    key = settings["seed"] + 2 * state["round"] + 1
    first = ((index - state["root"]) * len(work.scores) + state["output"]) * len(penalties)
    if settings["column_share"] < 1:
        allowed = 0
        for column in range(len(penalties)):
            allowed += penalties[column] < np.inf
        wanted = int(np.ceil(settings["column_share"] * allowed))
        for column in range(len(penalties)):
            is_allowed = penalties[column] < np.inf
            is_drawn = is_allowed & (uniform(key, first + column) * allowed < wanted)
            penalties[column] = penalties[column] if is_drawn else np.inf
            wanted -= is_drawn
            allowed -= is_allowed


@step
def keep_split(work: Workspace, child: int, index: int) -> None:
    """Open a node with the tasks' best split, or else give its histogram back."""
    state, best = work.state[0], work.best[0, child]
    for task in range(1, len(work.best)):  # Tasks are in the order of their columns.
        if work.best[task, child]["gain"] > best["gain"]:
            best = work.best[task, child]
    # A tree without a split would end the learning, so no penalty holds a root back.
    if best["gain"] > (-np.inf if index == state["root"] else 0.0):
        work.splits[index] = best
        work.open[state["n_open"]] = index
        state["n_open"] += 1
    else:
        work.free[state["n_free"]] = work.nodes[index]["slot"]
        state["n_free"] += 1


@step
def split_next(work: Workspace) -> None:
    """Give children to the open leaf that gains most.

    Without a limit on leaves the order makes no difference, and the last needs fewest histograms.
    """
    state, leaves = work.state[0], work.open
    chosen = state["n_open"] = state["n_open"] - 1
    for at in range(0 if work.settings[0]["depth_first"] else chosen):
        if work.splits[leaves[at]]["gain"] > work.splits[leaves[chosen]]["gain"]:
            chosen = at
    index = state["parent"] = leaves[chosen]
    leaves[chosen] = leaves[state["n_open"]]
    parent, split, first = work.nodes[index], work.splits[index], state["n_nodes"]
    parent["first_child"], state["n_nodes"] = first, first + 2
    for side in range(2):
        node = work.nodes[first + side]
        node["total"] = parent["total"] - split["left_total"] if side else split["left_total"]
        node["rows"] = parent["rows"] - split["left_rows"] if side else split["left_rows"]
        node["slot"] = parent["slot"]
        _set_value(work, node, parent["low"], parent["high"])
        node["parent"], node["first_child"], node["depth"] = index, 0, parent["depth"] + 1

    column, left, right = split["column"], work.nodes[first], work.nodes[first + 1]
    parts_blanks = split["cut"] + 2 == work.offsets[column + 1] - work.offsets[column]
    if work.directions[column] and not parts_blanks:
        lower, upper = (left, right) if work.directions[column] > 0 else (right, left)
        middle = (left["value"] + right["value"]) / 2
        # The scan compared the two values in float32, and they may lie the wrong way by a hair.
        _set_value(work, lower, lower["low"], middle)
        _set_value(work, upper, middle, upper["high"])
    is_right = right["rows"] < left["rows"]
    state["smaller"], state["larger"] = first + is_right, first + 1 - is_right
    if state["n_free"]:
        state["n_free"] -= 1
        work.nodes[state["smaller"]]["slot"] = work.free[state["n_free"]]
    else:
        work.nodes[state["smaller"]]["slot"] = state["n_slots"]
        state["n_slots"] += 1
