"""The nearest-neighbour classifier's parameters, its fit and its vote."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.core.search_protocol import Axis, Candidate, Path
from foldwise.core.validation import (
    check_choice,
    check_fitted,
    check_number,
    numeric_matrix,
    row_weights,
)
from foldwise.errors import InputError
from foldwise.families.base.inputs import Labels, candidate_estimators
from foldwise.families.neighbors.fitted import FittedNeighbors
from foldwise.families.neighbors.index import ALGORITHMS, METRICS
from foldwise.families.neighbors.path import NeighborsPath
from foldwise.families.neighbors.voting import WEIGHTINGS
from foldwise.runtime.threads import thread_limit

_SEARCHED_K = (*range(1, 26), 30, 35, 40, 50, 60, 80, 100)


class NeighborsLearner:
    """See `KNeighborsClassifier`."""

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: str | None = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: str = "minkowski",
        metric_params: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Keep the rows. A row whose `sample_weight` is 2 counts as two of the `n_neighbors`."""
        self._check_parameters()
        X = numeric_matrix(self, X, reset=True)
        labels = Labels.read(y, sample_weight, len(X))
        self.classes_ = labels.classes
        self._fitted = fitted = self._fit_neighbors(X, labels)
        weights = np.ones(len(X)) if labels.weights is None else labels.weights
        self._row_numbers = np.flatnonzero(weights)
        # Built now, so that predicting changes nothing and threads do not race to build it.
        _ = fitted.point_classes
        metric = fitted.metric
        if metric == "minkowski":
            metric = {1.0: "manhattan", 2.0: "euclidean"}.get(fitted.p, metric)
        self.effective_metric_ = metric
        self.effective_metric_params_ = {"p": self.p} if metric == "minkowski" else {}
        self.n_samples_fit_ = len(X)
        self.outputs_2d_ = False
        return self

    def predict_proba(self, X: Any) -> Floats:
        """(n, n_classes): each class's share of the vote."""
        check_fitted(self, "_fitted")
        if X is None:
            raise InputError(
                "X is None. To predict each training row from the others, use "
                "cross_val_predict with cv=LeaveOneOut()."
            )
        X = numeric_matrix(self, X, reset=False)
        # As in scikit-learn, `n_neighbors` and `weights` may change without a new fit.
        self._check_parameters()
        with thread_limit(self.n_jobs):
            return self._fitted.vote(X, [self._rule()])[0]

    def predict(self, X: Any) -> Array:
        """The most probable class."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def _check_parameters(self) -> None:
        check_number("n_neighbors", self.n_neighbors, 1, integer=True)
        check_choice("weights", self.weights, (*WEIGHTINGS, None))
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        check_number("leaf_size", self.leaf_size, 1, integer=True)
        check_choice("metric", self.metric, METRICS)
        check_number("p", self.p, 0, above=True, optional=self.metric != "minkowski")
        if self.metric_params:
            raise InputError(
                f"metric_params is {self.metric_params!r}, but no metric here takes any. "
                "Give the order as p, and scale the columns to weight them."
            )

    def _rule(self) -> tuple[int, str]:
        """The number of votes, and their weighting."""
        return int(self.n_neighbors), str(self.weights or "uniform")

    def _fit_neighbors(self, X: Floats, labels: Labels) -> FittedNeighbors:
        """The fitted model, on a copy of the rows that have weight."""
        # A fold may hold only rows of weight 0, so the weights are checked again.
        weights = row_weights(labels.weights, len(X))
        weights = np.ones(len(X)) if weights is None else weights
        metric, p = str(self.metric), float(self.p or 2)
        if p == math.inf:  # JSON has no infinity.
            metric, p = "chebyshev" if metric == "minkowski" else metric, 2.0
        voters = weights > 0
        return FittedNeighbors(
            X[voters],
            labels.codes[voters],
            weights[voters],
            len(labels.classes),
            *self._rule(),
            metric,
            p,
            str(self.algorithm),
            int(self.leaf_size),
        )

    def _search_axes(self, X: Any, y: Any) -> Mapping[str, Axis]:
        # Half of the rows are left to train on, even with two folds.
        searched = [k for k in _SEARCHED_K if k <= max(1, len(y) // 2)]
        return {"n_neighbors": Axis("high", searched, lowest=1, integer=True)}

    def _search_path(
        self, X: Any, y: Any, candidates: Sequence[Candidate], sample_weight: Any = None
    ) -> Path | None:
        if not (estimators := candidate_estimators(self, candidates)):
            return None
        X = numeric_matrix(copy(self), X, reset=True)
        return NeighborsPath(estimators, X, Labels.read(y, sample_weight, len(X)))
