"""The loop of boosting, as a series of steps whose tasks any thread may take.

    GRADIENTS, then for each output: START, SEARCH, (PARTITION, SEARCH) for each split, UPDATE

A step can take microseconds, which is too short to wake a thread for. So threads stay in the
kernel, and watch a board. The one that ends a step's last task decides on the next step. No thread
waits for another that has not come: it takes that one's task too.
"""

import numpy as np

from foldwise.arrays import Array
from foldwise.families.boosting.engine import gradients, grower, histograms, rows
from foldwise.families.boosting.engine.instructions import atomic_add, atomic_max, atomic_read
from foldwise.families.boosting.engine.reference import reference
from foldwise.families.boosting.engine.splitting import gain_terms, search_column
from foldwise.families.boosting.engine.workspace import (
    GRADIENTS,
    PARTITION,
    SEARCH,
    START,
    UPDATE,
    Workspace,
)
from foldwise.runtime.jit import kernel, pasted

# The board holds the count of steps done, of tasks done, and of each task's turns. They lie a cache
# line apart, so that watching one does not slow down writing to another.
_LINE = 16
_STEPS, _TASKS, _TURNS = 0, _LINE, 2 * _LINE
_OVER = 1 << 62


def new_board(n_tasks: int) -> Array:
    return np.zeros(_TURNS + _LINE * n_tasks, np.int64)


@pasted
def _search(work: Workspace, task: int) -> None:
    state, n_columns = work.state[0], len(work.nominal)
    width, n_blocks = work.blocks.shape[1] // len(work.y), len(work.blocks)
    smaller, larger = work.nodes[state["smaller"]], work.nodes[state["larger"]]
    terms = gain_terms(work, smaller), gain_terms(work, larger)
    work.best[task, 0]["gain"] = work.best[task, 1]["gain"] = -np.inf
    n_tasks = len(work.best)
    for block in range(n_blocks * task // n_tasks, n_blocks * (task + 1) // n_tasks):
        first = block * width
        size = width if first + width <= n_columns else n_columns - first
        histograms.add_rows(work, task, block, size)
        for column in range(first, first + size):
            histograms.accumulate(work, task, column - first, column)
            for child in range(2):
                penalty, node = work.penalties[child, column], larger if child else smaller
                if penalty < np.inf:
                    best = work.best[task, child]
                    search_column(work, task, node, terms[child], column, penalty, best)


@pasted
def _do_task(work: Workspace, task: int) -> None:
    current = work.state[0]["step"]
    if current == GRADIENTS:
        gradients.find_gradients(work, task)
    elif current == START:
        gradients.round_gradients(work, task)
        rows.draw_rows(work, task)
    elif current == SEARCH:
        _search(work, task)
    elif current == PARTITION:
        rows.partition(work, task)
    else:
        rows.update_scores(work, task)


@pasted
def _next_step(work: Workspace) -> int:
    """Conclude the step that has ended, and prepare the one that is returned."""
    state, ended = work.state[0], work.state[0]["step"]
    if ended == START:
        grower.plant(work)
    if ended in (START, PARTITION):
        if state["n_nodes"] - state["root"] >= 2 * work.settings[0]["most_leaves"] - 1:
            return UPDATE
        for child in range(2):
            grower.set_penalties(work, child, state["larger"] if child else state["smaller"])
        state["effort"] -= (work.nodes[state["smaller"]]["rows"] + 1000) * (len(work.nominal) + 10)
        return SEARCH
    if ended == SEARCH:
        for child in range(1 if state["larger"] >= 0 else 0, -1, -1):
            grower.keep_split(work, child, state["larger"] if child else state["smaller"])
        if state["n_open"] == 0:
            return UPDATE
        grower.split_next(work)
        state["effort"] -= work.nodes[state["parent"]]["rows"]
        return PARTITION
    if ended == UPDATE:
        state["output"] += 1
        if state["output"] == len(work.scores):
            state["output"], state["round"] = 0, state["round"] + 1
            return GRADIENTS
    gradients.choose_units(work)
    return START


@kernel(allocates=False, whole_folder=True)
def take_part(workspace: Workspace, board: Array, thread: int) -> None:
    """Work until `last_round`, or until the `effort` is spent. Another call goes on from there."""
    work = reference(workspace)
    state, n_tasks, seen = work.state[0], len(work.best), -1
    while True:
        steps = atomic_read(board, _STEPS)
        if steps == _OVER:
            return
        if steps == seen:
            continue
        seen = steps
        for offset in range(n_tasks):
            task = (thread + offset) % n_tasks  # Its own first, whose data are in its cache.
            turns = _TURNS + _LINE * task
            if atomic_read(board, turns) > steps or atomic_max(board, turns, steps + 1) > steps:
                continue
            _do_task(work, task)
            if atomic_add(board, _TASKS, 1) + 1 == (steps + 1) * n_tasks:
                state["step"] = _next_step(work)
                ends = state["round"] == state["last_round"] or state["effort"] <= 0
                atomic_max(board, _STEPS, _OVER if ends else steps + 1)
