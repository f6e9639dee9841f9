"""Boosting's parameters and predictions for classes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.core.validation import class_codes, require_two_classes
from foldwise.errors import InputError, listing
from foldwise.families.base.scores import class_probabilities
from foldwise.families.boosting.engine.workspace import BINOMIAL, MULTINOMIAL
from foldwise.families.boosting.learner import BoostingLearner
from foldwise.families.boosting.losses import Loss
from foldwise.families.tree.growth.training_set import TrainingSet


class BoostingClassLearner(BoostingLearner):
    """See `HistGradientBoostingClassifier`."""

    _has_classes = True
    _losses = ("log_loss",)

    def __init__(
        self,
        loss: str = "log_loss",
        *,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        early_stopping: bool | str = "auto",
        scoring: Any = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: int = 0,
        random_state: Any = None,
        class_weight: Any = None,
        subsample: float = 1.0,
        max_thresholds: int | None = None,
        interaction_penalty: float = 0.0,
        warmup_iter: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.loss = loss
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.max_features = max_features
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.monotonic_cst = monotonic_cst
        self.interaction_cst = interaction_cst
        self.warm_start = warm_start
        self.early_stopping = early_stopping
        self.scoring = scoring
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.class_weight = class_weight
        self.subsample = subsample
        self.max_thresholds = max_thresholds
        self.interaction_penalty = interaction_penalty
        self.warmup_iter = warmup_iter
        self.n_jobs = n_jobs

    def decision_function(self, X: Any) -> Floats:
        """The log odds of the second of two classes, or (rows, classes) scores of more."""
        return _decisions(self._scores(X))

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes)"""
        return class_probabilities(self._scores(X))

    def predict(self, X: Any) -> Array:
        """The most probable class of each row; of equally probable ones, the first."""
        return self._labels(self._scores(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return map(_decisions, self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        return map(class_probabilities, self._staged_scores(X))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """`predict` after each round."""
        return map(self._labels, self._staged_scores(X))

    def _labels(self, scores: Floats) -> Array:
        return self.classes_.take(class_probabilities(scores).argmax(axis=1))

    def _loss_for(self, training: TrainingSet) -> Loss:
        assert training.classes is not None
        totals = np.bincount(training.y, training.weights, training.n_classes)
        require_two_classes(training.classes[totals > 0])
        return Loss(BINOMIAL if training.n_classes == 2 else MULTINOMIAL)

    def _encoded_target(self, y: Any, n_rows: int) -> Array:
        classes, codes = class_codes(y, n_rows)
        if len(unknown := classes[~np.isin(classes, self.classes_)]):
            raise InputError(
                f"The target has {listing(unknown)}, but the model's classes are "
                f"{listing(self.classes_)}. Leave those rows out, or fit afresh with them."
            )
        return self.classes_.searchsorted(classes)[codes]


def _decisions(scores: Floats) -> Floats:
    return scores[:, 0] if scores.shape[1] == 1 else scores
