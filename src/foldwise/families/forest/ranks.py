"""The one sort that all the trees of a forest share."""

import numpy as np

from foldwise.arrays import Array
from foldwise.errors import InputError
from foldwise.families.forest.records import BLANK_RANK, FEW_BITS
from foldwise.families.tree.growth.presort import BLANK, blocks, presort
from foldwise.families.tree.growth.training_set import TrainingSet
from foldwise.runtime.threads import map_threads

_MOST_ROWS = BLANK_RANK >> FEW_BITS


def rank_columns(training: TrainingSet) -> Array:
    """(columns, rows): each value's position among its column's distinct values or levels."""
    n_rows, n_columns = training.X.shape
    if n_rows > _MOST_ROWS:
        raise InputError(
            f"X has {n_rows:,} rows, and a forest can index {_MOST_ROWS:,}. "
            "Fit on a sample of the rows."
        )
    columns = presort(training.X)
    ranks = np.empty((n_columns, n_rows), np.uint32)

    def rank(part: slice) -> None:
        entries = columns.entries[part]
        values = entries >> columns.rank_shift
        in_order = np.zeros(entries.shape, np.uint32)
        np.cumsum(values[:, 1:] != values[:, :-1], axis=1, dtype=np.uint32, out=in_order[:, 1:])
        in_order[entries >= BLANK] = BLANK_RANK
        np.put_along_axis(ranks[part], entries & (1 << columns.row_bits) - 1, in_order, axis=1)

    map_threads(rank, blocks(n_columns, n_rows))
    for column in np.flatnonzero(training.n_levels):
        ranks[column] = np.nan_to_num(training.X[:, column], nan=BLANK_RANK)
    return ranks
