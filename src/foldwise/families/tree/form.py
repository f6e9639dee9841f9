"""The stored form of every kind of tree."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import msgspec
import numpy as np

from foldwise.arrays import Floats
from foldwise.expression import trees
from foldwise.expression.nodes import Node, total
from foldwise.families.base.contributions import Contributions
from foldwise.families.base.encoding import Encoding
from foldwise.families.base.form import Count, Form, Matrix, Vector, require
from foldwise.families.base.scores import Affine
from foldwise.families.base.size import Size
from foldwise.families.base.terms import Terms
from foldwise.families.tree.fitted.nodes import ANY_VALUE, LEVELS, WEIGHTED_SUM, Tree
from foldwise.table.schema import Schema


class TreeForm(Form, frozen=True, tag="tree"):
    """The fields of `Tree`, with `split` for its `kind`."""

    typical_value = "median"

    split: list[Count]
    first_child: list[Count]
    n_children: list[Count]
    column: list[Count]
    threshold: Vector
    start: list[Count]
    stop: list[Count]
    missing_share: Vector
    missing_seen: list[Count]
    rows: list[Count]
    weight: Vector
    value: Matrix
    impurity: Vector
    estimate: Matrix
    level_code: list[Count]
    level_branch: list[Count]
    term_column: list[Count]
    term_weight: Vector

    @classmethod
    def of(cls, tree: Tree) -> Self:
        fields = tree.as_lists()
        return cls(split=fields.pop("kind"), **fields)

    @classmethod
    def from_estimator(cls, estimator: Any, calibration: Affine | None) -> Self:
        return cls.of(estimator._tree_in_input_codes())

    @cached_property
    def _tree(self) -> Tree:
        fields = msgspec.structs.asdict(self)
        return Tree(kind=fields.pop("split"), **fields)

    @property
    def size(self) -> Size:
        return Size(len(self.split) + len(self.term_weight), rules=self._tree.n_leaves)

    def as_tree(self) -> Tree:
        return self._tree

    def predict(self, inputs: Floats) -> Floats:
        from foldwise.families.tree.fitted.routing import predict

        return predict(self._tree, inputs)

    def validate(self, n_inputs: int, n_outputs: int) -> None:
        self._tree.validate(n_inputs)
        estimate = self._tree.estimate
        require(estimate.shape[1] == n_outputs, "the tree does not have one estimate per class")
        if n_outputs > 1:
            are_shares = estimate.min() >= 0 and np.abs(estimate.sum(axis=1) - 1).max() < 1e-9
            require(bool(are_shares), "the tree has estimates that are not probabilities")

    def contributions(
        self, schema: Schema, encoding: Encoding, X: Floats, chosen: Floats
    ) -> Contributions:
        from foldwise.families.tree.contributions import along_paths

        return along_paths(self._tree, encoding.transform(X), Terms.of(schema, encoding), X, chosen)

    def expression(self, inputs: Sequence[Node]) -> list[Node]:
        tested: dict[Any, int] = {}  # The columns and weighted sums that the splits test.
        splits, leaves = {}, {}
        for node, kind in enumerate(self.split):
            children, part = self._tree.children(node), slice(self.start[node], self.stop[node])
            if not children:
                leaves[node] = self.estimate[node]
                continue
            terms = tuple(zip(self.term_column[part], self.term_weight[part], strict=True))
            at = tested.setdefault(
                terms if kind == WEIGHTED_SUM else self.column[node], len(tested)
            )
            shares = self.missing_share[children.start : children.stop]
            if kind == LEVELS:
                table = list(zip(self.level_code[part], self.level_branch[part], strict=True))
                levels = [[code for code, to in table if to == b] for b in range(len(children))]
                splits[node] = trees.Split(at, children, shares, levels=levels)
            else:
                threshold = math.inf if self.threshold[node] == ANY_VALUE else self.threshold[node]
                splits[node] = trees.Split(at, children, shares, threshold)
        values = [
            inputs[each]
            if isinstance(each, int)
            else total("weighted sum", (inputs[column] * weight for column, weight in each))
            for each in tested
        ]
        block = trees.Tree(values, splits, leaves)
        return [block.output(at) for at in range(len(self.estimate[0]))]
