"""Fitted trees, packed so that one compiled call grows or walks many of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from foldwise.arrays import Array, Floats, Indices
from foldwise.families.forest.growth.records import NODE
from foldwise.families.tree.fitted.nodes import LEVELS, THRESHOLD, Tree
from foldwise.families.tree.pruning.pruner import TIE


@dataclass(frozen=True, eq=False)
class Grove:
    """Some consecutive trees of a forest. Node numbers run on from one tree to the next."""

    roots: Indices  # (trees,)
    nodes: Array  # (nodes,) of NODE.
    estimates: Floats  # (nodes, classes): the probabilities, or (nodes, 1): the mean outcome.
    levels: Indices  # Twice a level's code plus its branch, increasing within a node.

    def __post_init__(self) -> None:
        # A memory-mapped pickle gives read-only arrays, for which kernels would compile again.
        for name, array in vars(self).items():
            self.__dict__[name] = np.require(array, None, ["C", "W", "A", "E"])

    def __reduce__(self) -> tuple[Any, ...]:
        return Grove, (self.roots, self.nodes, self.estimates, self.levels)

    def __len__(self) -> int:
        return len(self.roots)

    @classmethod
    def of_tree(cls, tree: Tree) -> Self:
        """The grove of one binary tree."""
        nodes = np.zeros(tree.n_nodes, NODE)
        for name in set(NODE.names or ()) - {"blanks_right"}:
            nodes[name] = getattr(tree, name)
        nodes["blanks_right"] = tree.missing_share[tree.first_child] == 0
        levels = 2 * tree.level_code + tree.level_branch
        return cls(np.zeros(1, np.intp), nodes, tree.estimate, levels)

    def trees(self, has_classes: bool) -> Iterator[Tree]:
        """Each tree as the tree engine's record."""
        for root, end in zip(self.roots, [*self.roots[1:], len(self.nodes)], strict=True):
            nodes, estimate = self.nodes[root:end], self.estimates[root:end]
            split = nodes["first_child"] > 0
            first_child = np.where(split, nodes["first_child"] - root, 0)
            share = np.zeros(len(nodes))
            share[0] = share[(first_child + nodes["blanks_right"])[split]] = 1
            n_levels = (nodes["stop"] - nodes["start"]).astype(np.intp)
            stop = n_levels.cumsum()
            moved_by = nodes["start"] - (stop - n_levels)
            levels = self.levels[np.arange(stop[-1]) + moved_by.repeat(n_levels)]
            yield Tree(
                kind=np.where(n_levels, LEVELS, split * THRESHOLD),
                first_child=first_child,
                n_children=2 * split,
                column=nodes["column"],
                threshold=nodes["threshold"],
                start=stop - n_levels,
                stop=stop,
                missing_share=share,
                missing_seen=nodes["missing_seen"],
                rows=nodes["rows"],
                weight=nodes["weight"],
                value=estimate * nodes["weight"][:, None] if has_classes else estimate,
                impurity=nodes["impurity"],
                estimate=estimate,
                level_code=levels >> 1,
                level_branch=levels & 1,
            )

    def importances(self, n_columns: int) -> Floats:
        """(trees, columns): each column's share of a tree's decrease in impurity."""
        loss = self.nodes["weight"] * self.nodes["impurity"]
        splits = np.flatnonzero(self.nodes["first_child"])
        first = self.nodes["first_child"][splits]
        gains = loss[splits] - (loss[first] + loss[first + 1])
        gains[gains <= TIE * loss[splits]] = 0
        tree = self.roots.searchsorted(splits, side="right") - 1
        cells = tree * n_columns + self.nodes["column"][splits]
        sums = np.bincount(cells, gains, len(self) * n_columns).reshape(-1, n_columns)
        totals = sums.sum(axis=1, keepdims=True)
        return sums / np.where(totals > 0, totals, 1.0)
