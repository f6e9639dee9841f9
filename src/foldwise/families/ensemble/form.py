"""What the stored forms of boosting and of forests share."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Self, TypeAlias

import msgspec
import numpy as np

from foldwise.arrays import Floats
from foldwise.expression import trees
from foldwise.expression.nodes import Node
from foldwise.families.base.contributions import Contributions, mixed, to_features, toward_log_odds
from foldwise.families.base.encoding import Encoding
from foldwise.families.base.form import Count, Form, Matrix, Vector, require
from foldwise.families.base.scores import score_count
from foldwise.families.base.size import Size
from foldwise.families.base.terms import Terms
from foldwise.families.ensemble.trees import DTYPES, Ensemble, level_bits
from foldwise.families.tree.fitted.nodes import ANY_VALUE
from foldwise.table.schema import Schema

_Level: TypeAlias = Annotated[int, msgspec.Meta(ge=0, lt=2**15)]
_Set: TypeAlias = Annotated[int, msgspec.Meta(ge=-1, lt=2**31)]
_Flag: TypeAlias = Annotated[int, msgspec.Meta(ge=0, le=1)]


class EnsembleForm(Form, frozen=True):
    """The fields of `Ensemble`, with its sets as lists, and `value` for the leaves alone."""

    typical_value = "median"

    start: Vector
    sizes: list[Count]
    outputs: list[Count]
    column: list[Count]
    first_child: list[Count]
    threshold: Vector
    level_set: list[_Set]
    blank_right: list[_Flag]
    cover: Vector
    value: Matrix
    level_sets: list[list[_Level]]

    @classmethod
    def of(cls, ensemble: Ensemble, **others: Any) -> Self:
        fields = {name: getattr(ensemble, name).tolist() for name in _PLAIN_FIELDS}
        value = ensemble.value[ensemble.first_child == 0].tolist()
        return cls(**fields, value=value, level_sets=ensemble.level_sets(), **others)

    @cached_property
    def _ensemble(self) -> Ensemble:
        fields = {name: np.array(getattr(self, name), DTYPES[name]) for name in _PLAIN_FIELDS}
        value = np.zeros((len(self.column), len(self.value[0])))
        value[fields["first_child"] == 0] = self.value
        return Ensemble(**fields, value=value, level_bits=level_bits(self.level_sets))

    @property
    def size(self) -> Size:
        return Size(len(self.column), trees=len(self.sizes))

    def scores(self, inputs: Floats) -> Floats:
        from foldwise.families.ensemble.prediction import predict_scores

        return predict_scores(self._ensemble, inputs)

    def validate(self, n_inputs: int, n_outputs: int) -> None:
        n_nodes, widths = sum(self.sizes), {len(row) for row in self.value}
        by_node = self.column, self.first_child, self.threshold, self.level_set, self.blank_right
        fits = {len(each) for each in (*by_node, self.cover)} == {n_nodes} and len(widths) == 1
        fits = fits and len(self.outputs) == len(self.sizes) and min(self.sizes, default=0) > 0
        require(fits and len(self.value) == self.first_child.count(0), "the trees are misshapen")
        n_scores = score_count(n_outputs)
        fits = len(self.start) == n_scores and 0 < min(widths) <= n_scores - max(self.outputs)
        require(fits, "the trees' outputs do not match the target")
        require(max(self.column) < n_inputs, "a split names an absent column")
        require(max(self.level_set) < len(self.level_sets), "a split names an absent set of levels")
        ensemble = self._ensemble
        splits = np.flatnonzero(ensemble.first_child)
        owners = np.arange(ensemble.n_trees).repeat(ensemble.sizes)[splits]
        left = ensemble.roots[owners] + ensemble.first_child[splits]
        inside = (splits < left) & (left + 1 < ensemble.roots[owners + 1])
        reached = np.sort(np.concatenate((ensemble.roots[:-1], left, left + 1)))
        is_forest = inside.all() and np.array_equal(reached, np.arange(n_nodes))
        require(bool(is_forest), "a node has no parent, or several")
        cover = ensemble.cover
        adds_up = np.allclose(cover[splits], cover[left] + cover[left + 1], rtol=1e-9, atol=0)
        require(
            adds_up and min(self.cover) > 0, "the rows of a split are not those of its children"
        )

    def contributions(
        self, schema: Schema, encoding: Encoding, X: Floats, chosen: Floats
    ) -> Contributions:
        from foldwise.families.ensemble.shapley import expected_scores, shapley_values

        inputs, toward = encoding.transform(X), self._toward(chosen)
        amounts = shapley_values(self._ensemble, inputs, toward)
        values = to_features(Terms.of(schema, encoding), X, inputs, amounts.T)
        return Contributions(mixed(expected_scores(self._ensemble), toward), values)

    def _toward(self, chosen: Floats) -> Floats:
        return toward_log_odds(chosen)

    def shapley(self, inputs: Floats, beside: int | None = None) -> Floats:
        from foldwise.families.ensemble.shapley import interactions, shapley_values

        mixes = (np.tile(unit, (len(inputs), 1)) for unit in np.eye(len(self.start)))
        if beside is None:
            return np.dstack([shapley_values(self._ensemble, inputs, mix) for mix in mixes])
        return np.dstack([interactions(self._ensemble, inputs, mix, beside) for mix in mixes])

    def score_nodes(self, inputs: Sequence[Node]) -> list[Node]:
        """`scores` for the exports."""
        used = sorted(
            {at for at, child in zip(self.column, self.first_child, strict=True) if child}
        )
        places, tested = {at: place for place, at in enumerate(used)}, [inputs[at] for at in used]
        values, members = iter(self.value), []
        for root, size in zip(self._ensemble.roots.tolist(), self.sizes, strict=False):
            nodes = range(root, root + size)
            splits = {at - root: self._split(at, places) for at in nodes if self.first_child[at]}
            leaves = {at - root: next(values) for at in nodes if not self.first_child[at]}
            members.append(trees.Tree(tested, splits, leaves))
        block = trees.Ensemble(tested, members, self.outputs, self.start)
        return [block.output(at) for at in range(len(self.start))]

    def _split(self, node: int, places: dict[int, int]) -> trees.Split:
        children, right = (
            range(self.first_child[node], self.first_child[node] + 2),
            self.blank_right[node],
        )
        place, shares = places[self.column[node]], (1 - right, right)
        if self.level_set[node] >= 0:
            own = self.level_sets[self.level_set[node]]
            return trees.Split(place, children, shares, levels=(own, ()) if right else ((), own))
        threshold = math.inf if self.threshold[node] == ANY_VALUE else self.threshold[node]
        return trees.Split(place, children, shares, threshold)


_PLAIN_FIELDS = tuple(name for name in DTYPES if name not in ("value", "level_bits"))
