"""The one sort that all the trees of a forest share."""

from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array, Mask
from foldwise.errors import InputError
from foldwise.families.forest.growth.records import BLANK_RANK, FEW_BITS, N_BINS
from foldwise.families.tree.growth.presort import BLANK, blocks, presort
from foldwise.families.tree.growth.training_set import TrainingSet
from foldwise.runtime.jit import kernel
from foldwise.runtime.threads import map_threads

_MOST_ROWS = BLANK_RANK >> FEW_BITS


class RankedColumns(NamedTuple):
    ranks: Array  # (rows, columns): a value's position among the distinct ones, or a level's code.
    bins: Array  # (columns, rows): a coarse rank in one byte, so that a whole table stays in cache.
    edges: Array  # (columns, N_BINS + 1): the number of distinct values up to each bin's end.
    blanks: Mask  # (columns,): whether it has any.
    nominal: Mask  # (columns,): whether it holds levels without an order.


def rank_columns(training: TrainingSet) -> RankedColumns:
    n_rows, n_columns = training.X.shape
    if n_rows > _MOST_ROWS:
        raise InputError(
            f"X has {n_rows:,} rows, and a forest can index {_MOST_ROWS:,}. "
            "Fit on a sample of the rows."
        )
    columns = presort(training.X)
    ranks = np.full((n_columns, n_rows), BLANK_RANK, np.uint32)
    bins = np.zeros((n_columns, n_rows), np.uint8)
    counts = np.zeros((n_columns, N_BINS + 1), np.int32)

    def rank(part: slice) -> None:
        _rank(columns.entries[part], columns.rank_shift, ranks[part], bins[part], counts[part])

    map_threads(rank, blocks(n_columns, n_rows))
    for column in np.flatnonzero(training.n_levels):
        ranks[column] = np.nan_to_num(training.X[:, column], nan=BLANK_RANK)
    return RankedColumns(
        # By row, because a small node reads many columns of a few scattered rows.
        ranks=np.ascontiguousarray(ranks.T),
        bins=bins,
        edges=counts.cumsum(axis=1, dtype=np.int32),
        blanks=columns.entries[:, -1] >= BLANK,
        nominal=training.n_levels > 0,
    )


@kernel(allocates=False, whole_folder=True)
def _rank(entries: Array, rank_shift: int, ranks: Array, bins: Array, counts: Array) -> None:
    """Fill in the ranks and bins of the values, and count the distinct ones in each bin."""
    for column in range(len(entries)):
        own, n_present = entries[column], entries.shape[1]
        while n_present and own[n_present - 1] >= BLANK:
            n_present -= 1
        start, rank, per_row = 0, 0, (N_BINS - 1) / n_present
        for stop in range(1, n_present + 1):
            if stop == n_present or (own[stop] ^ own[start]) >> rank_shift:
                # Going by the middle of its rows leaves a frequent value alone in its bucket.
                own_bin = 1 + int((start + stop) / 2 * per_row)
                counts[column, own_bin] += 1
                for at in range(start, stop):
                    row = own[at] & (1 << rank_shift) - 1
                    ranks[column, row], bins[column, row] = rank, own_bin
                start, rank = stop, rank + 1
