"""The flat record of many binary trees, whose leaves add up to a row's scores."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats, Indices

DTYPES: dict[str, Any] = {
    **dict.fromkeys(("start", "threshold", "value", "cover"), np.float64),
    **dict.fromkeys(("sizes", "outputs", "column", "first_child", "level_set"), np.int32),
    **dict.fromkeys(("blank_right", "level_bits"), np.uint8),
}


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Trees lie one after another, each with its root first and its children after their parents.

    A blank goes by `blank_right`, and a number goes right if it is above `threshold`. A split with
    a `level_set` sends those levels the other way than blanks, and all other levels with them.
    """

    start: Floats  # (scores,): before any tree.
    sizes: Array  # (trees,): their nodes.
    outputs: Array  # (trees,): the first score that the tree adds to.
    column: Array  # (nodes,): 0 for a leaf.
    first_child: Array  # (nodes,): counted from the tree's root, and 0 for a leaf.
    threshold: Floats
    level_set: Array  # (nodes,): a row of `level_bits`, or -1.
    blank_right: Array
    value: Floats  # (nodes, width): what a leaf adds to that many scores.
    cover: Floats  # (nodes,): the training rows that reached it.
    level_bits: Array  # (sets, bytes): bit `level % 8` of byte `level // 8`.

    def __post_init__(self) -> None:
        # One dtype and layout, and writable, so that each kernel compiles once.
        for name, dtype in DTYPES.items():
            self.__dict__[name] = np.require(self.__dict__[name], dtype, ["C", "W", "E"])

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, because a memory-mapped pickle gives read-only arrays.
        return Ensemble, tuple(getattr(self, field.name) for field in fields(self))

    @property
    def n_trees(self) -> int:
        return len(self.sizes)

    @cached_property
    def roots(self) -> Indices:
        """(trees + 1,): each tree's first node, and last the number of nodes."""
        return np.concatenate(([0], self.sizes.cumsum(dtype=np.intp)))

    def first(self, n_trees: int) -> "Ensemble":
        nodes = {name: getattr(self, name)[: self.roots[n_trees]] for name in _NODE_FIELDS}
        return replace(self, sizes=self.sizes[:n_trees], outputs=self.outputs[:n_trees], **nodes)

    @cached_property
    def depths(self) -> Indices:
        """(trees,): the most splits on a path."""
        depths, trees, nodes = (
            np.zeros(self.n_trees, np.intp),
            np.arange(self.n_trees),
            self.roots[:-1],
        )
        while (is_split := self.first_child[nodes] > 0).any():
            trees, nodes = trees[is_split], nodes[is_split]
            depths[trees] += 1
            left = self.roots[trees] + self.first_child[nodes]
            trees, nodes = np.tile(trees, 2), np.concatenate((left, left + 1))
        return depths

    def level_sets(self) -> list[list[int]]:
        bits = np.unpackbits(self.level_bits, axis=1, bitorder="little")
        return [np.flatnonzero(row).tolist() for row in bits]


_NODE_FIELDS = ("column", "first_child", "threshold", "level_set", "blank_right", "value", "cover")


def level_bits(level_sets: Sequence[Sequence[int]]) -> Array:
    """The table of these sets, as an `Ensemble` has it."""
    levels = np.array([level for each in level_sets for level in each], np.intp)
    sets = np.arange(len(level_sets)).repeat(np.array([len(each) for each in level_sets], np.intp))
    table = np.zeros((len(level_sets), levels.max(initial=-1) // 8 + 1), np.uint8)
    np.bitwise_or.at(table, (sets, levels >> 3), (1 << (levels & 7)).astype(np.uint8))
    return table


def joined(parts: Sequence[Ensemble]) -> Ensemble:
    """The trees of all parts, with the first one's `start`. Their sets must be of one width."""
    if len(parts) == 1:
        return parts[0]
    names = (*_NODE_FIELDS, "sizes", "outputs", "level_bits")
    arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    earlier = np.cumsum([0, *(len(part.level_bits) for part in parts[:-1])])
    shifts = earlier.repeat([len(part.column) for part in parts])
    arrays["level_set"] = np.where(arrays["level_set"] < 0, -1, arrays["level_set"] + shifts)
    return Ensemble(start=parts[0].start, **arrays)
