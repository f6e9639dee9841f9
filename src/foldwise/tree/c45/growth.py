"""Grows a C4.5 tree depth first, since shared rows could make a whole level very large."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from foldwise.arrays import Array, Floats, Indices
from foldwise.runtime.threads import raise_if_cancelled
from foldwise.tree.assembly import thresholds_between
from foldwise.tree.c45.draft import Cases, Draft
from foldwise.tree.c45.scan import OFFER, best_offer, offer_levels, offer_numbers, share_entries
from foldwise.tree.presort import presort

_MANY_LEVELS_PER_ROW = 0.3
_COLLAPSE_SLACK = 1e-3


@dataclass(frozen=True)
class Splitting:
    """The settings that decide which split a node gets."""

    by_ratio: bool
    least_weight: float
    mdl_correction: bool


def grow(cases: Cases, splitting: Splitting) -> Array:
    """The nodes of the unpruned tree, less the branches that mend no training error."""
    nodes = _Grower(cases, splitting).run()
    _collapse(nodes)
    return nodes


class _Grower:
    def __init__(self, cases: Cases, splitting: Splitting) -> None:
        self.cases, self.splitting, self.draft = cases, splitting, Draft(cases)
        n_columns, n_rows = cases.cells.shape
        self.n_levels = np.array([len(cases.codes.get(column, ())) for column in range(n_columns)])
        self.numbers = np.flatnonzero(self.n_levels == 0)
        self.sorted = presort(cases.cells[self.numbers].T, cases.labels)
        self.n_present = int(np.count_nonzero(self.draft.tallies[0, 0]))
        # A column with nearly a level per row has a gain that would put the average out of reach.
        many = self.n_levels >= max(_MANY_LEVELS_PER_ROW * cases.weights.sum(), 1)
        self.averaged = ~many | many.all()

        whole = np.arange(n_rows + 1.0)
        self.of_whole = xlogy(whole, whole)
        self.offers = np.zeros(n_columns, OFFER)
        self.weight_of_row, self.branch_of_row = np.empty(n_rows), np.empty(n_rows, np.int32)
        self.sums = np.empty((3, cases.n_classes))
        self.table = np.zeros((self.n_levels.max() + 1, cases.n_classes))
        self.cursors = np.empty(max(self.n_levels.max(), 2), np.intp)

    def run(self) -> Array:
        draft, n_nodes = self.draft, 1
        values_above: dict[int, float] = {}
        waiting = [(0, self.sorted.entries, 0, self.sorted.n_rows)]
        while waiting:
            raise_if_cancelled()
            index, entries, start, stop = waiting.pop()
            column = self._choose(index, entries, start, stop)
            if column < 0:
                continue
            count = int(self.n_levels[column]) or 2
            draft.reserve(n_nodes + count)
            node, offer = draft.nodes[index], self.offers[column]
            node["column"], node["first_child"], node["n_children"] = column, n_nodes, count
            node["threshold"] = np.nan
            if not self.n_levels[column]:
                node["threshold"] = self.cases.cells[column, offer["row_below"]]
                values_above[index] = self.cases.cells[column, offer["row_above"]]
            draft.divide(index)
            waiting += self._open_children(n_nodes, count, entries, start, stop)
            n_nodes += count
        nodes = draft.nodes[:n_nodes]
        self._settle_thresholds(
            nodes, np.array(list(values_above), np.intp), np.array(list(values_above.values()))
        )
        return nodes

    def _choose(self, index: int, entries: Array, start: int, stop: int) -> int:
        node, portions = self.draft.nodes[index], self.draft.portions
        least = self.splitting.least_weight
        offer_numbers(
            entries, start, stop, self.sorted.row_bits, self.sorted.rank_shift, self.numbers,
            portions, node, least, self.n_present, self.splitting.mdl_correction,
            self.of_whole, self.weight_of_row, self.sums, self.offers,
        )  # fmt: skip
        if self.cases.codes:
            offer_levels(
                self.cases.cells, self.n_levels, portions, node, least,
                self.of_whole, self.table, self.offers,
            )  # fmt: skip
        return best_offer(self.offers, self.averaged, self.splitting.by_ratio)

    def _open_children(
        self, first: int, count: int, entries: Array, start: int, stop: int
    ) -> list[tuple[int, Array, int, int]]:
        """The impure children with their entries. The largest is first, to wait longest."""
        children = self.draft.nodes[first : first + count]
        impure = children["errors"].nonzero()[0].tolist()
        if not impure:
            return []
        starts, stops = children["start"].tolist(), children["stop"].tolist()
        divided = np.empty((len(entries), stops[-1] - starts[0]), np.int64)
        share_entries(
            entries, start, stop, self.sorted.row_bits, self.draft.portions, children,
            self.branch_of_row, self.cursors, divided,
        )  # fmt: skip
        impure.sort(key=lambda branch: starts[branch] - stops[branch])
        return [
            (first + at, divided, starts[at] - starts[0], stops[at] - starts[0]) for at in impure
        ]

    def _settle_thresholds(self, nodes: Array, cuts: Indices, above: Floats) -> None:
        """Move each threshold to the greatest training value that is not past its cut's middle."""
        middles = thresholds_between(nodes["threshold"][cuts], above)
        for column, entries in zip(self.numbers, self.sorted.entries, strict=True):
            own = nodes["column"][cuts] == column
            values = self.cases.cells[column, entries & (1 << self.sorted.row_bits) - 1]
            nodes["threshold"][cuts[own]] = values[values.searchsorted(middles[own], "right") - 1]


def _collapse(nodes: Array) -> None:
    own = nodes["errors"]
    of_leaves = own.tolist()
    splits = np.flatnonzero(nodes["n_children"])[::-1]
    links = nodes[["first_child", "n_children"]][splits].tolist()
    for index, (first, count) in zip(splits.tolist(), links, strict=True):
        of_leaves[index] = sum(of_leaves[first : first + count])
    nodes["n_children"][np.array(of_leaves) >= own - _COLLAPSE_SLACK] = 0
