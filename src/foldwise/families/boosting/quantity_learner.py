"""Boosting's parameters and predictions for a quantity."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.core.validation import check_number, numeric_outcome
from foldwise.errors import InputError
from foldwise.families.boosting.engine.workspace import GAMMA, POISSON, QUANTILE, SQUARED_ERROR
from foldwise.families.boosting.learner import BoostingLearner
from foldwise.families.boosting.losses import Loss
from foldwise.families.tree.growth.training_set import TrainingSet

_LOSSES = {
    "squared_error": Loss(SQUARED_ERROR),
    "absolute_error": Loss(QUANTILE, 0.5, 2.0),
    "poisson": Loss(POISSON),
    "gamma": Loss(GAMMA),
}
_LOG_LINK_RANGE = 1e18  # Of the outcome's mean, and of its inverse.


class BoostingQuantityLearner(BoostingLearner):
    """See `HistGradientBoostingRegressor`."""

    _losses = (*_LOSSES, "quantile")

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        quantile: float | None = None,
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
        subsample: float = 1.0,
        max_thresholds: int | None = None,
        interaction_penalty: float = 0.0,
        warmup_iter: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.loss = loss
        self.quantile = quantile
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
        self.subsample = subsample
        self.max_thresholds = max_thresholds
        self.interaction_penalty = interaction_penalty
        self.warmup_iter = warmup_iter
        self.n_jobs = n_jobs

    def predict(self, X: Any) -> Floats:
        """The mean of the quantity, or the quantile that the loss asks for."""
        scores = self._scores(X)
        return self._loss.outputs(scores)[:, 0]

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """`predict` after each round."""
        return (self._loss.outputs(scores)[:, 0] for scores in self._staged_scores(X))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        is_needed = self.loss == "quantile"
        check_number("quantile", self.quantile, 0, 1 - 1e-12, above=True, optional=not is_needed)

    def _loss_for(self, training: TrainingSet) -> Loss:
        loss = _LOSSES.get(self.loss) or Loss(QUANTILE, float(self.quantile or 0))
        if loss.link != "log":
            return loss
        y, wanted = training.y, "above 0" if loss.code == GAMMA else "0 or more"
        if y[row := y.argmin()] < 0 or (y[row] == 0 and loss.code == GAMMA):
            raise InputError(
                f'y is {y[row]:g} in row {row}, but loss="{self.loss}" needs it to be {wanted}. '
                "Leave such rows out, or choose another loss."
            )
        mean = np.average(y, weights=training.weights)
        if not 1 / _LOG_LINK_RANGE < mean < _LOG_LINK_RANGE:
            raise InputError(
                f'The mean of y is {mean:g}, but loss="{self.loss}" needs it to lie between '
                f"{1 / _LOG_LINK_RANGE:g} and {_LOG_LINK_RANGE:g}. Rescale y, or change the loss."
            )
        return loss

    def _encoded_target(self, y: Any, n_rows: int) -> Array:
        return numeric_outcome(y, n_rows)
