"""Turns each feature into bins of one byte."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array, Floats, Indices
from foldwise.families.tree.fitted.routing import flat_view
from foldwise.families.tree.growth.assembly import thresholds_between
from foldwise.runtime.jit import kernel
from foldwise.runtime.threads import map_threads

_FEWEST_SAMPLED, _MOST_SAMPLED = 32_768, 200_000
_ROWS_PER_CALL = 1 << 15
_ROWS_PER_TILE = 128


@dataclass(frozen=True)
class Bins:
    """How one column of the engine comes from a feature.

    A number's bin counts the `thresholds` below it, and a level is its own bin. A blank has the bin
    after the last. Where levels must share bins, `of_level` has that of each, and last a blank's.
    """

    feature: int
    count: int
    thresholds: Floats | None = None
    of_level: Array | None = None

    @property
    def n_levels(self) -> int:
        if self.thresholds is not None:
            return 0
        return self.count if self.of_level is None else len(self.of_level) - 1

    @property
    def blank(self) -> int:
        return self.count if self.of_level is None else int(self.of_level[-1])

    @property
    def nominal(self) -> bool:
        """Whether any set of bins may go left, and not only the lowest ones."""
        return self.of_level is None and self.n_levels > 2


def sample_rows(n_rows: int) -> Indices:
    """Those from which thresholds are found: a fifth, within limits."""
    if n_rows <= _FEWEST_SAMPLED:
        return np.arange(n_rows)
    size = min(max(n_rows // 5, _FEWEST_SAMPLED), _MOST_SAMPLED)
    return np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))


def find_thresholds(values: Floats, weights: Floats | None, most_bins: int) -> Floats:
    """Between all distinct values if there is room, and else so that bins weigh about the same."""
    if weights is None:
        values = np.sort(values)
    else:
        order = values.argsort()
        values, weights = values[order], weights[order]
    values = values[: values.searchsorted(np.nan)]
    lasts = np.flatnonzero(values[1:] != values[:-1])
    if len(lasts) >= most_bins:
        ends = np.append(lasts, len(values) - 1)
        reached = ends + 1.0 if weights is None else weights.cumsum()[ends]
        lasts = lasts[_even_cuts(reached, most_bins)]
    return thresholds_between(values[lasts], values[lasts + 1])


def _even_cuts(reached: Floats, most_bins: int) -> Indices:
    """The distinct values after which to cut, from their cumulative weights.

    A value such as 0 may fill most of a column. It gets one bin, and the others share the rest.
    """
    sizes = np.diff(reached, prepend=0.0)
    if sizes.max() > reached[-1] / most_bins:
        for _ in range(4):
            sizes = np.minimum(sizes, sizes.sum() / most_bins)
        reached = sizes.cumsum()
    cuts = reached.searchsorted(np.arange(1, most_bins) * (reached[-1] / most_bins * (1 - 1e-12)))
    cuts = np.minimum(cuts, len(reached) - 2)
    return cuts[np.append(True, cuts[1:] > cuts[:-1])]


def bin_numbers(X: Floats, rows: Indices | None, bins: Sequence[Bins], columns: Array) -> None:
    """Fill in those of `columns` (bins, rows) that have thresholds."""
    places = np.array([at for at, each in enumerate(bins) if each.thresholds is not None], np.intp)
    flat, row_step, column_step = flat_view(X)
    table = np.full((len(places), 256), np.inf)
    for row, at in zip(table, places, strict=True):
        row[: bins[at].count - 1] = bins[at].thresholds
    offsets = np.array([bins[at].feature * column_step for at in places], np.intp)
    counts = np.array([bins[at].count for at in places], np.intp)

    def fill(start: int) -> None:
        stop = min(start + _ROWS_PER_CALL, columns.shape[1])
        cells = (np.arange(start, stop) if rows is None else rows[start:stop]) * row_step
        _find_bins(flat, cells, offsets, table, counts, places, columns, start)

    map_threads(fill, range(0, columns.shape[1], _ROWS_PER_CALL))


@kernel(allocates=False)
def _find_bins(
    flat: Floats, cells: Indices, offsets: Indices, table: Floats, counts: Indices,
    places: Indices, columns: Array, start: int,
) -> None:  # fmt: skip
    """A binary search without branches, so that the searches of several rows overlap."""
    for low in range(0, len(cells), _ROWS_PER_TILE):
        tile = cells[low : low + _ROWS_PER_TILE]
        for at in range(len(places)):
            values, thresholds, blank = flat[offsets[at] :], table[at], counts[at]
            found = columns[places[at], start + low :]
            for row in range(len(tile)):
                x, bin = values[np.uint64(tile[row])], 0
                for level in range(7, -1, -1):
                    bin += (x > thresholds[np.uint64(bin + (1 << level) - 1)]) << level
                found[row] = bin if x == x else blank
