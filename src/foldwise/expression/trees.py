"""A decision tree or a sum of many as a block, and as nested cases."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from foldwise.expression.nodes import Block, Node, Operand, apply, as_node, case, total

_FACTORS_PER_NAME = 6  # A product of more would nest too deeply for SQLite.


@dataclass(frozen=True)
class Split:
    """A test of one input, whose branches lead to `children`.

    With a `threshold`, the first branch takes values up to it, and the second the rest. Without,
    `levels` lists each branch's levels. A blank, or a level in no list, goes down each branch with
    that branch's share of it.
    """

    input: int
    children: range
    blank_shares: Sequence[float]
    threshold: float | None = None
    levels: Sequence[Sequence[int]] = ()

    def other_levels(self, branch: int) -> list[int]:
        """The levels that are listed for the other branches."""
        return sorted(code for at, own in enumerate(self.levels) if at != branch for code in own)


@dataclass(eq=False)
class Tree(Block):
    """The estimates of a row's leaf, or the mean of its leaves' if it is shared among them.

    Nodes are numbered from the root's 0, with children after their parent.
    """

    inputs: Sequence[Node]
    splits: Mapping[int, Split]
    leaves: Mapping[int, Sequence[float]]

    def expand(self) -> list[Node]:
        columns = [
            dict(zip(self.leaves, column, strict=True))
            for column in zip(*self.leaves.values(), strict=True)
        ]
        if not self.shares_rows():
            return [case(column.items(), of=self.leaf).named("estimate") for column in columns]
        shares, largest = self._shares(), max(map(max, self.leaves.values()))
        means = (total("estimate", (shares[at] * v for at, v in each.items())) for each in columns)
        # Rounding could take a probability past 1.
        return [apply("least", mean, largest).named("estimate") for mean in means]

    @cached_property
    def leaf(self) -> Node:
        """The number of the row's leaf, in a tree that shares no row."""
        return self._leaf(0, self.sizes(), {at: at for at in self.leaves}).named("leaf")

    def estimate(self) -> Node:
        """The one output of a tree that shares no row, with no name for its leaf."""
        return self._leaf(0, self.sizes(), {at: value for at, (value,) in self.leaves.items()})

    @property
    def width(self) -> int:
        """The number of estimates in a leaf."""
        return len(next(iter(self.leaves.values())))

    def shares_rows(self) -> bool:
        return any(0 < share < 1 for split in self.splits.values() for share in split.blank_shares)

    def sizes(self) -> dict[int, int]:
        """The number of nodes from each one down."""
        sizes = dict.fromkeys(self.leaves, 1)
        for node in sorted(self.splits, reverse=True):
            sizes[node] = 1 + sum(sizes[child] for child in self.splits[node].children)
        return sizes

    def _leaf(self, node: int, sizes: dict[int, int], results: Mapping[int, float]) -> Node:
        """The result of the leaf that a row at `node` reaches.

        A node's largest branch carries on in the same case, and only the smaller ones nest. So
        the nesting is at most log2(leaves), however deep the tree is.
        """
        tests = []
        while split := self.splits.get(node):
            node = max(reversed(split.children), key=sizes.__getitem__)
            tests += [
                (self._takes(split, branch), self._leaf(child, sizes, results))
                for branch, child in enumerate(split.children)
                if child != node
            ]
        return case(tests, results[node])

    def _shares(self) -> dict[int, Node]:
        """The share of a row that reaches each node: the product of its branches' shares."""
        shares: dict[int, Node] = {}
        depths = {0: 0}
        for node, split in sorted(self.splits.items()):
            for branch, child in enumerate(split.children):
                tests = [(self._holds(split, branch), 1), (self._fails(split, branch), 0)]
                share = case(tests, split.blank_shares[branch])
                share = shares[node] * share if node else share
                depths[child] = depths[node] + 1
                is_named = child in self.leaves or depths[child] % _FACTORS_PER_NAME == 0
                shares[child] = share.named("share") if is_named else share
        return shares

    def _takes(self, split: Split, branch: int) -> Node:
        """True for the rows that take the branch, and false or blank for the others."""
        if not split.blank_shares[branch]:
            return self._holds(split, branch)
        is_taken = ~self._fails(split, branch) if split.levels else self._holds(split, branch)
        return is_taken | self.inputs[split.input].is_blank()

    def _holds(self, split: Split, branch: int) -> Node:
        value = self.inputs[split.input]
        if split.threshold is None:
            return value.equals(*split.levels[branch])
        if split.threshold == math.inf:  # A split on being blank.
            return as_node(False) if branch else ~value.is_blank()
        return value > split.threshold if branch else value <= split.threshold

    def _fails(self, split: Split, branch: int) -> Node:
        if split.threshold is not None:
            return self._holds(split, 1 - branch)
        return self.inputs[split.input].equals(*split.other_levels(branch))


def has_whole_rows(block: Block) -> bool:
    """False only for a tree that shares rows among leaves, which is written as plain formulas."""
    return not (isinstance(block, Tree) and block.shares_rows())


@dataclass(eq=False)
class Ensemble(Block):
    """Each output is its `start`, plus the trees that serve it, added in their order.

    A tree's estimates go to the outputs from its entry in `outputs` on. No tree shares a row.
    """

    inputs: Sequence[Node]
    trees: Sequence[Tree]
    outputs: Sequence[int]
    start: Sequence[float]

    def expand(self) -> list[Node]:
        terms: list[list[Operand]] = [[start] for start in self.start]
        for tree, first in zip(self.trees, self.outputs, strict=True):
            # Without their names, the estimates need no column each in a query.
            parts = [tree.estimate()] if tree.width == 1 else [e.args[0] for e in tree.expand()]
            for own, part in zip(terms[first:], parts, strict=False):
                own.append(part)
        return [total("score", own) for own in terms]
