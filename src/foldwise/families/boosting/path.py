"""Boosting in a search: a fold is binned once, and one run answers every number of rounds."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.core.columns import Column
from foldwise.core.search_protocol import Fold, Predictions, group_candidates
from foldwise.core.validation import own_parameters
from foldwise.families.boosting.binned_table import bin_table
from foldwise.families.boosting.booster import Booster
from foldwise.families.boosting.fitting import stops_early
from foldwise.families.ensemble.prediction import staged_scores
from foldwise.families.tree.growth.training_set import TrainingSet
from foldwise.runtime.threads import thread_limit

# These change the trees, but not the bins.
_GROWTH_PARAMETERS = (
    *("learning_rate", "max_leaf_nodes", "max_depth", "min_samples_leaf", "l2_regularization"),
    *("max_features", "subsample", "interaction_penalty", "monotonic_cst", "interaction_cst"),
    *("warmup_iter", "max_thresholds"),
)


@dataclass(frozen=True)
class BoostingPath:
    """`estimators` are the candidates, unfitted and with checked parameters."""

    estimators: Sequence[Any]
    columns: tuple[Column, ...]
    training: TrainingSet

    @property
    def groups(self) -> Sequence[Sequence[int]]:
        candidates = [own_parameters(each) for each in self.estimators]
        return group_candidates(candidates, ["max_iter", *_GROWTH_PARAMETERS])

    def predict(self, group: Sequence[int], fold: Fold) -> Iterator[Predictions]:
        """One candidate at a time, and no round is grown before it is asked for.

        Candidates that stop early are left to their refits.
        """
        first = self.estimators[group[0]]
        if stops_early(first, len(fold.train)):
            return
        training = self.training.take(fold.train).weighted(getattr(first, "class_weight", None))
        loss, classes = first._loss_for(training), training.classes
        rows = None if training.weights is None else np.flatnonzero(training.weights)
        table, X_test = bin_table(training, rows, first.max_bins), self.training.X[fold.test]
        del training  # The bins take the place of its copy of the rows.
        start = loss.best_constant(table.y, table.weights, table.n_classes)
        candidates = [own_parameters(self.estimators[at]) for at in group]
        for alike in group_candidates(candidates, ["max_iter"]):
            model = deepcopy(self.estimators[group[alike[0]]])  # A clone copies a RandomState too.
            growth = model._growth(self.columns, table.n_classes, model._draw_seed())
            with thread_limit(model.n_jobs):
                booster = Booster(table, loss, growth, start)
            scores, done = np.tile(start, (len(X_test), 1)), 0
            for rounds, at in sorted((candidates[own]["max_iter"], group[own]) for own in alike):
                added, done = booster.grow(rounds - done), rounds
                (scores,) = staged_scores(added, X_test, [added.n_trees], scores)
                yield _predictions([at], classes, scores[None], loss.outputs(scores[None]))


def _predictions(
    batch: Sequence[int], classes: Array | None, scores: Floats, outputs: Floats
) -> Predictions:
    if classes is None:
        return Predictions(batch, None, outputs[..., 0])
    decisions = scores[..., 0] if scores.shape[-1] == 1 else scores
    return Predictions(batch, classes, outputs.argmax(axis=2), outputs, decisions)
