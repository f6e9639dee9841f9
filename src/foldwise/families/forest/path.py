"""The search shortcut for forests: a forest's first trees are the smaller forest."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from foldwise.core.search_protocol import Candidate, Fold, Predictions, group_candidates
from foldwise.core.validation import own_parameters
from foldwise.families.forest.routing import add_estimates
from foldwise.families.forest.settings import check_forest, draw_seeds, make_grower
from foldwise.families.tree.growth.training_set import TrainingSet


class ForestPath:
    """Grows one forest per fold for all values of `n_estimators`."""

    def __init__(self, model: Any, training: TrainingSet, candidates: Sequence[Candidate]) -> None:
        self.groups = group_candidates(candidates, ["n_estimators"])
        self._training = training
        self._candidates = [{**own_parameters(model), **candidate} for candidate in candidates]
        for candidate in self._candidates:
            check_forest(candidate)

    def predict(self, group: Sequence[int], fold: Fold) -> Iterator[Predictions]:
        params, training = self._candidates[group[0]], self._training.take(fold.train)
        sizes = {position: self._candidates[position]["n_estimators"] for position in group}
        # A clone would get its own copy of a RandomState too.
        seeds = draw_seeds(deepcopy(params["random_state"]), max(sizes.values()))
        grower, X = make_grower(params, training), self._training.X[fold.test]
        sums, n_grown = np.zeros((len(X), training.n_classes or 1)), 0
        for position in sorted(group, key=sizes.__getitem__):
            if sizes[position] > n_grown:
                add_estimates(grower.grow(seeds[n_grown : sizes[position]]), X, sums)
                n_grown = sizes[position]
            means = sums[None] / n_grown
            if training.classes is None:
                yield Predictions([position], None, means[:, :, 0])
            else:
                yield Predictions([position], training.classes, means.argmax(axis=2), means)
