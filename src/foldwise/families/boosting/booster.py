"""Drives the engine: lays out its memory, runs it on threads, and collects its trees."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from foldwise.arrays import Array, Floats, Indices, Mask
from foldwise.errors import InputError
from foldwise.families.boosting.assembly import Assembler
from foldwise.families.boosting.binned_table import BinnedTable
from foldwise.families.boosting.engine import workspace
from foldwise.families.boosting.engine.loop import new_board, take_part
from foldwise.families.boosting.engine.workspace import CHUNK_ROWS, QUANTILE, Workspace
from foldwise.families.boosting.losses import Loss
from foldwise.families.boosting.quantile_leaves import refit_leaves
from foldwise.families.ensemble.trees import Ensemble, joined
from foldwise.runtime.threads import map_threads, resolve_jobs

_NODES_PER_BATCH = 1 << 14
_EFFORT_PER_CALL = 100_000_000  # Python must get control back often, to notice Ctrl-C.
_LEAST_HESSIAN = 1e-3  # In a leaf, for rows whose mean weight is 1.
_CELLS_PER_THREAD = 25_000
_COLUMNS_PER_THREAD = 3


@dataclass(frozen=True, kw_only=True)
class Growth:
    """How each tree is grown. Constraints are by feature."""

    learning_rate: float = 0.1
    most_leaves: int | None = 31
    most_depth: int | None = None
    least_rows: int = 20
    l2: float = 0.0
    column_share: float = 1.0
    row_share: float = 1.0
    interaction_penalty: float = 0.0
    warmup: int = 0
    most_cuts: int | None = None
    directions: Array | None = None
    groups: Mask | None = None  # (groups, features): those that may share a path.
    most_path_features: int | None = None
    seed: int = 0


class Booster:
    """Each call of `grow` goes on from the last. So does the first from `scores`, if given.

    With `low_memory` it keeps the bins in one layout and not two, and is slower.
    """

    def __init__(
        self, table: BinnedTable, loss: Loss, growth: Growth, start: Floats,
        scores: Floats | None = None, rounds_done: int = 0, low_memory: bool = False,
    ) -> None:  # fmt: skip
        self._bins, self._weights = table.bins, table.weights
        self._loss, self._assembler = loss, Assembler(table.bins, start)
        # The engine holds gradients as float32, so it gets the outcome and the weights near 1.
        self._unit = loss.unit(table.y)
        work = _workspace(table, growth, len(start), self._unit)
        self._work = work._replace(columns=np.empty((0, 0), np.uint8)) if low_memory else work
        work.scores.T[:] = (start if scores is None else scores) / self._unit
        work.settings["loss"], work.settings["quantile"] = loss.code, loss.quantile
        work.state["round"], self._gains = rounds_done, np.zeros(len(table.bins))
        self._batch_rounds = len(work.nodes) // (len(start) * work.ranges.shape[1])

    def grow(self, rounds: int) -> Ensemble:
        """The trees of this many more rounds."""
        size = 1 if self._loss.code == QUANTILE else self._batch_rounds
        starts = range(0, max(rounds, 1), size)
        return joined([self._batch(min(size, rounds - done)) for done in starts])

    def _batch(self, rounds: int) -> Ensemble:
        work, state = self._work, self._work.state[0]
        before = work.scores[0].copy() if self._loss.code == QUANTILE else None
        state["last_round"], state["n_nodes"] = state["round"] + rounds, 0
        n_tasks = len(work.best)
        while state["round"] < state["last_round"]:
            state["effort"] = _EFFORT_PER_CALL
            map_threads(partial(take_part, work, new_board(n_tasks)), range(n_tasks))
        nodes, splits = work.nodes[: state["n_nodes"]], work.splits[: state["n_nodes"]]
        if before is not None and rounds:
            refit_leaves(work, nodes, before, self._weights)
        if not (np.isfinite(work.sizes).all() and np.isfinite(nodes["amount"]).all()) and rounds:
            raise InputError(
                f"Boosting diverged before round {state['round'] + 1:,}, and its scores overflow. "
                "Give a lower learning_rate, or some l2_regularization."
            )
        made = splits[nodes["first_child"] > 0]
        self._gains += np.bincount(made["column"], made["full_gain"], len(self._gains))
        return self._assembler.assemble(nodes, made, nodes["amount"] * self._unit)

    def gains(self, n_features: int) -> Floats:
        """What the splits on each feature have gained so far."""
        return np.bincount([each.feature for each in self._bins], self._gains, n_features)


def _workspace(table: BinnedTable, growth: Growth, n_outputs: int, unit: float) -> Workspace:
    n_columns, n_rows = table.columns.shape
    useful = min(n_columns * n_rows // _CELLS_PER_THREAD, n_columns // _COLUMNS_PER_THREAD)
    n_tasks = min(resolve_jobs(None), resolve_jobs(-1), useful) if useful > 1 else 1
    blocks, n_chunks = _blocks(table.columns, n_tasks), math.ceil(n_rows / CHUNK_ROWS)
    n_tasks = min(n_tasks, len(blocks))

    settings = _settings(table, growth)
    leaves = int(settings["most_leaves"][0])
    tree_nodes = 2 * leaves - 1
    n_nodes = tree_nodes * n_outputs * max(1, _NODES_PER_BATCH // (tree_nodes * n_outputs))
    # Depth first, and the smaller child first, leaves one open leaf for each halving of the rows.
    n_slots = min(leaves, n_rows.bit_length() + 2) if settings["depth_first"][0] else leaves
    offsets: Indices = np.cumsum([0, *(each.count + 1 for each in table.bins)])
    features = [each.feature for each in table.bins]
    directions = 0 * offsets[1:] if growth.directions is None else growth.directions[features]
    groups = np.ones((1, n_columns), bool) if growth.groups is None else growth.groups[:, features]
    weights = np.empty(0) if table.weights is None else table.weights / table.weights.mean()
    return Workspace(
        settings=settings,
        state=np.zeros(1, workspace.STATE),
        blocks=blocks,
        columns=table.columns,
        offsets=offsets,
        nominal=np.array([each.nominal for each in table.bins]),
        directions=directions.astype(np.int8),
        groups=np.ascontiguousarray(groups),
        y=table.y if unit == 1 else table.y / unit,
        weights=weights.astype(np.float32),
        shards=np.minimum(np.arange(n_tasks + 1) * n_chunks // n_tasks * CHUNK_ROWS, n_rows),
        scores=np.empty((n_outputs, n_rows)),
        packed=np.empty((n_outputs, n_rows), np.int64),
        sizes=np.empty((n_outputs, n_chunks, 3)),
        nodes=np.empty(n_nodes, workspace.NODE),
        splits=np.empty(n_nodes, workspace.SPLIT),
        order=np.empty(n_rows, np.uint32),
        spare=np.empty(n_rows, np.uint32),
        ranges=np.empty((n_tasks, tree_nodes, 4), np.int64),
        open=np.empty(n_slots, np.int64),
        free=np.empty(n_slots, np.int64),
        sums=np.empty((n_slots, offsets[-1]), np.int64),
        counts=np.empty((n_slots, offsets[-1]), np.int32),
        penalties=np.empty((2, n_columns)),
        on_path=np.empty(n_columns, bool),
        cells=np.zeros((n_tasks, workspace.BLOCK_COLUMNS * workspace.CELL_STRIDE), np.int64),
        totals=np.empty(n_tasks, np.int64),
        best=np.empty((n_tasks, 2), workspace.SPLIT),
        gains=np.empty((n_tasks, 256), np.int32),
        keys=np.empty((n_tasks, 2, CHUNK_ROWS)),
        levels=np.empty((n_tasks, 256), np.int64),
        picked_sums=np.empty((n_tasks, 256), np.int64),
        picked_counts=np.empty((n_tasks, 256), np.int32),
    )


def _settings(table: BinnedTable, growth: Growth) -> Array:
    n_rows, settings = len(table.y), np.zeros(1, workspace.SETTINGS)
    depth = min(growth.most_depth or n_rows, n_rows)
    possible = min(max(1, n_rows // growth.least_rows), 2 ** min(depth, 31))
    values = {
        "learning_rate": growth.learning_rate,
        "l2": growth.l2 / (1.0 if table.weights is None else table.weights.mean()),
        "least_hessian": _LEAST_HESSIAN,
        "least_rows": min(growth.least_rows, n_rows),
        "most_leaves": min(growth.most_leaves or possible, possible),
        "most_depth": depth,
        "most_path_columns": growth.most_path_features or len(table.bins) + 1,
        "depth_first": (growth.most_leaves or possible) >= possible,
        "monotone": growth.directions is not None and growth.directions.any(),
        "column_share": growth.column_share,
        "row_share": growth.row_share,
        "interaction_penalty": growth.interaction_penalty,
        "warmup": growth.warmup,
        "most_cuts": growth.most_cuts or 255,
        "seed": growth.seed,
    }
    for name, value in values.items():
        settings[name] = value
    return settings


def _blocks(columns: Array, n_tasks: int) -> Array:
    """The bins row by row, in blocks of columns that the tasks can share evenly."""
    n_columns, n_rows = columns.shape
    width = math.ceil(
        n_columns / (n_tasks * math.ceil(n_columns / (n_tasks * workspace.BLOCK_COLUMNS)))
    )
    blocks = np.zeros((math.ceil(n_columns / width), n_rows, width), np.uint8)

    def fill(block: int) -> None:
        own = columns[block * width : (block + 1) * width]
        for start in range(0, n_rows, 4096):
            blocks[block, start : start + 4096, : len(own)] = own[:, start : start + 4096].T

    map_threads(fill, range(len(blocks)), n_tasks)
    return blocks.reshape(len(blocks), -1)
