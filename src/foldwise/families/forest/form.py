"""The stored form of a random forest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from foldwise.arrays import Floats
from foldwise.expression.nodes import Node, apply
from foldwise.families.base.contributions import Contributions, toward_log_odds
from foldwise.families.base.encoding import Encoding
from foldwise.families.base.form import Scale, require
from foldwise.families.base.scores import Affine
from foldwise.families.ensemble.form import EnsembleForm
from foldwise.families.ensemble.trees import Ensemble, level_bits
from foldwise.families.tree.fitted.nodes import LEVELS, Tree
from foldwise.table.schema import Schema


class ForestForm(EnsembleForm, frozen=True, tag="forest"):
    """The trees add up to the quantity, or to the probabilities: of two classes, the second's."""

    has_classes: bool

    @classmethod
    def from_estimator(cls, estimator: Any, calibration: Affine | None) -> Self:
        ensemble = mean_of_trees(estimator._trees_in_input_codes())
        return cls.of(ensemble, has_classes=hasattr(estimator, "classes_"))

    def scale(self, n_outputs: int) -> Scale:
        return "probability" if self.has_classes else "outcome"

    def predict(self, inputs: Floats) -> Floats:
        scores = self.scores(inputs)
        if not self.has_classes:
            return scores
        scores = np.minimum(scores, 1.0)  # Rounding could pass it.
        return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores

    def validate(self, n_inputs: int, n_outputs: int) -> None:
        require(self.has_classes == (n_outputs > 1), "the forest does not suit the target")
        super().validate(n_inputs, n_outputs)
        if self.has_classes:
            votes = np.array(self.value) * len(self.sizes)
            totals = votes.sum(axis=1)
            fits = votes.shape[1] == len(self.start) and not any(self.start) and votes.min() >= 0
            fits = fits and totals.max() < 1 + 1e-9 and (n_outputs == 2 or totals.min() > 1 - 1e-9)
            require(bool(fits), "the forest has estimates that are not probabilities")

    def contributions(
        self, schema: Schema, encoding: Encoding, X: Floats, chosen: Floats
    ) -> Contributions:
        found = super().contributions(schema, encoding, X, chosen)
        # Of two classes, the first one's probability is 1 less the score.
        return replace(found, base=found.base + chosen[:, 0]) if chosen.shape[1] == 2 else found

    def _toward(self, chosen: Floats) -> Floats:
        return chosen if chosen.shape[1] > 2 else toward_log_odds(chosen)

    def expression(self, inputs: Sequence[Node]) -> list[Node]:
        scores = self.score_nodes(inputs)
        if not self.has_classes:
            return scores
        shares = [apply("least", score, 1.0).named("p") for score in scores]
        return [(1.0 - shares[0]).named("p"), *shares] if len(shares) == 1 else shares


def mean_of_trees(trees: Sequence[Tree]) -> Ensemble:
    """Of trees with binary splits, at which a blank goes wholly one way."""

    def all_of(name: str) -> Any:
        return np.concatenate([getattr(tree, name) for tree in trees])

    blanks = [tree.missing_share[tree.first_child] * ~tree.is_leaf for tree in trees]
    level_set, sets = [], dict[tuple[int, ...], int]()
    for tree, blank_left in zip(trees, blanks, strict=True):
        level_set.append(np.full(tree.n_nodes, -1))
        for node in np.flatnonzero(tree.kind == LEVELS):
            part = slice(tree.start[node], tree.stop[node])
            unlike_blanks = tree.level_code[part][tree.level_branch[part] == blank_left[node]]
            level_set[-1][node] = sets.setdefault(tuple(unlike_blanks.tolist()), len(sets))
    first_child, estimate = all_of("first_child"), all_of("estimate")
    value = (estimate[:, 1:] if estimate.shape[1] == 2 else estimate) / len(trees)
    return Ensemble(
        start=np.zeros(value.shape[1]),
        sizes=np.array([tree.n_nodes for tree in trees]),
        outputs=np.zeros(len(trees)),
        column=all_of("column"),
        first_child=first_child,
        threshold=all_of("threshold"),
        level_set=np.concatenate(level_set),
        blank_right=(first_child > 0) & (np.concatenate(blanks) == 0),
        value=value * (first_child == 0)[:, None],
        cover=all_of("weight"),
        level_bits=level_bits(list(sets)),
    )
