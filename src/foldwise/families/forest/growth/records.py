"""The records that Python shares with the compiled grower."""

import numpy as np

from foldwise.runtime.jit import kernel

step = kernel(inner=True, allocates=False)  # Marks a part of the one kernel, `grow_nodes`.

BLANK_RANK = (1 << 32) - 1
FEW_BITS = 5  # Up to 2^5 rows are handled by comparing all pairs, several at a time.
FEW = 1 << FEW_BITS
N_BINS = 256  # Bin 0 holds a column's blanks, and the others about equally many rows each.
ROUNDING = 1e-9  # A bound is trusted to this share of the node's loss.

# The rows of a histogram. `RISE` adds up the positive deviations alone. For classes, a row for
# each takes the place of `SUM` and `RISE`.
WEIGHT, ROWS, SUM, RISE = range(4)
# The rows of `classes`, which has a column for each class in the node.
TOTAL, LEFT, FACTOR = range(3)

# A fitted node. The fields mean what those of `Tree` do.
NODE = np.dtype(
    [
        ("threshold", np.float64),
        ("first_child", np.uint32),  # 0 for a leaf.
        ("column", np.uint32),
        ("start", np.uint32),  # `start:stop` is its part of the level table; empty for a threshold.
        ("stop", np.uint32),
        ("blanks_right", np.bool_),
        ("missing_seen", np.bool_),
        ("rows", np.uint32),
        ("weight", np.float64),
        ("impurity", np.float64),
    ],
    align=True,
)

# A node that waits to be grown, with the rows `start:stop`. `key` seeds its draw of columns.
PENDING = np.dtype(
    [(name, np.int64) for name in ("start", "stop", "depth", "number")] + [("key", np.uint64)]
)

STATE = np.dtype(
    [
        # The settings.
        ("criterion", np.int64),
        ("by_means", np.bool_),  # Squared error, or two-class Gini, which is twice that of 0 and 1.
        ("max_features", np.int64),
        ("max_depth", np.int64),
        ("min_samples_split", np.int64),
        ("least_rows", np.int64),  # In a leaf. 0 stands for 1, which needs no counting.
        ("least_share", np.float64),
        # How far growth has come.
        ("n_pending", np.int64),
        ("n_trees", np.int64),
        ("n_nodes", np.int64),
        ("n_levels", np.int64),
        ("least_weight", np.float64),
        # The node that is being split.
        ("rows", np.int64),
        ("weight", np.float64),
        ("loss", np.float64),  # Its weight times its impurity.
        ("n_present", np.int64),  # Its classes.
        ("shift", np.int64),  # A bucket of its histograms is 2^shift bins.
        ("highest", np.float64),  # How far its outcomes reach above their mean,
        ("lowest", np.float64),  # and below it.
        # Its best split so far.
        ("bar", np.float64),  # The gain that another split must exceed.
        ("column", np.int64),  # -1 while there is none.
        ("cut", np.int64),  # The highest rank on the left, or the number of levels.
        ("left_weight", np.float64),
        ("blanks_left", np.bool_),
    ],
    align=True,
)
