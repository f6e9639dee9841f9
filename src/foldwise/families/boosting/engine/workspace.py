"""The records and arrays that the steps of boosting share.

A row's gradient and hessian are rounded to integers and packed into one int64, the gradient in the
upper half. One addition then adds both, and sums are exact in any order, so that the trees do not
depend on the threads. Each tree picks its own units, so that its sums just fit in 32 bits.

A histogram is kept cumulative: a bin holds the sum of all bins up to it. A column's last bin is
for blanks.

Each step has one task for each thread. A task is either a *shard*, a fixed range of the rows, or
some *blocks* of columns.
"""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array, Floats, Indices, Mask
from foldwise.runtime.jit import kernel

SQUARED_ERROR, QUANTILE, POISSON, GAMMA, BINOMIAL, MULTINOMIAL = range(6)
GRADIENTS, START, SEARCH, PARTITION, UPDATE = range(5)

CHUNK_ROWS = 512  # Floats are summed chunk by chunk, and no shard ends within a chunk.
BLOCK_COLUMNS = 16
# Words for one column in `cells`: 256 pairs, and a gap that spreads the columns over the cache.
CELL_STRIDE = 2 * 256 + 8

SETTINGS = np.dtype(
    [
        ("loss", np.int64),
        ("quantile", np.float64),
        ("learning_rate", np.float64),
        ("l2", np.float64),
        ("least_hessian", np.float64),
        ("least_rows", np.int64),
        ("most_leaves", np.int64),
        ("most_depth", np.int64),
        ("most_path_columns", np.int64),
        ("depth_first", np.bool_),
        ("monotone", np.bool_),
        ("column_share", np.float64),
        ("row_share", np.float64),
        ("interaction_penalty", np.float64),
        ("warmup", np.int64),
        ("most_cuts", np.int64),
        ("seed", np.int64),
    ],
    align=True,
)

STATE = np.dtype(
    [
        ("step", np.int64),
        ("round", np.int64),
        ("last_round", np.int64),
        ("output", np.int64),  # The class whose tree is being grown.
        ("effort", np.int64),  # About how many more cells this call may visit.
        ("root", np.int64),
        ("n_nodes", np.int64),
        ("n_open", np.int64),
        ("n_free", np.int64),
        ("n_slots", np.int64),
        ("parent", np.int64),  # The node that was split last.
        ("smaller", np.int64),  # Its children. At the root, `larger` is -1.
        ("larger", np.int64),
        ("gradient_unit", np.float64),
        ("hessian_unit", np.float64),
        ("dispersion", np.float64),  # The mean gain of a split that is made at random.
        ("caution", np.float64),  # During the warm-up it divides the learning rate. Then it is 1.
        ("l2", np.float64),  # The settings, in this tree's units.
        ("least_hessian", np.float64),
    ],
    align=True,
)

NODE = np.dtype(
    [
        ("total", np.int64),  # Packed.
        ("rows", np.int64),
        ("value", np.float64),  # Newton's step, in the tree's units.
        ("amount", np.float64),  # What it adds to a score, if it is a leaf.
        ("low", np.float64),  # What monotone constraints allow for `value`.
        ("high", np.float64),
        ("parent", np.int32),
        ("first_child", np.int32),
        ("depth", np.int32),
        ("slot", np.int32),  # Its histogram, while it may still be split.
    ],
    align=True,
)

SPLIT = np.dtype(
    [
        ("gain", np.float64),  # Less the column's penalties.
        ("full_gain", np.float64),
        ("left_total", np.int64),
        ("left_rows", np.int64),
        ("column", np.int32),
        ("cut", np.int32),  # For a number: the last bin on the left.
        ("left_bins", np.int64, 4),  # A bit for each bin.
    ],
    align=True,
)


class Workspace(NamedTuple):
    settings: Array  # (1,)
    state: Array  # (1,)
    # The table.
    blocks: Array  # (blocks, rows * width) uint8: a row's bins lie together, for histograms.
    # (columns, rows) uint8: a column's bins lie together, which speeds partitions. Or empty.
    columns: Array
    offsets: Indices  # (columns + 1,): each column's place in a histogram.
    nominal: Mask
    directions: Array  # (columns,) int8: 1, -1 or 0.
    groups: Mask  # (groups, columns): the columns that may share a path.
    y: Floats
    weights: Array  # (rows,) float32, or empty.
    shards: Indices  # (tasks + 1,)
    # The round.
    scores: Floats  # (outputs, rows)
    packed: Array  # (outputs, rows) int64
    sizes: Floats  # (outputs, chunks, 3): the sums of |gradient|, hessian and gradient squared.
    # The trees.
    nodes: Array
    splits: Array
    order: Array  # (rows,) uint32: each node's rows lie together, within each shard.
    spare: Array
    # (tasks, nodes of a tree, 4): the start and stop in `order` of the rows that were drawn, and
    # of those that were not.
    ranges: Array
    open: Array  # The leaves that have a split.
    free: Array  # The slots that can be used again.
    sums: Array  # (slots, bins) int64: packed.
    counts: Array  # (slots, bins) int32
    penalties: Floats  # (2, columns): taken off the gains of the smaller and the larger child.
    on_path: Mask  # (columns,)
    # Each task's own.
    cells: Array  # (tasks, columns of a block * CELL_STRIDE) int64: all zero between uses.
    totals: Array  # (tasks,) int64: the packed sum of the rows that were drawn.
    best: Array  # (tasks, 2): splits.
    gains: Array  # (tasks, 256) int32: the bits of float32 gains.
    keys: Floats  # (tasks, 2, CHUNK_ROWS)
    levels: Array  # (tasks, 256) int64
    # A column's histogram with its levels sorted, or at the cuts that were drawn.
    picked_sums: Array  # (tasks, 256) int64
    picked_counts: Array  # (tasks, 256) int32


step = kernel(inner=True, allocates=False)


@step
def gradient_of(packed: int) -> int:
    return packed >> 32


@step
def hessian_of(packed: int) -> int:
    return packed & 0xFFFFFFFF


@step
def uniform(key: int, index: int) -> float:
    """A random number from 0 to 1 that depends on its arguments alone. This is SplitMix64."""
    state = np.uint64(key) + np.uint64(index) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int32(state >> np.uint64(33)) * 2.0**-31
