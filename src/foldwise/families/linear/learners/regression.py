"""Linear regression's parameters, its fit and its search path."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from foldwise.arrays import Floats
from foldwise.core.search_protocol import Axis, Candidate, Fold, Path, Predictions, group_candidates
from foldwise.core.validation import (
    check_choice,
    check_number,
    is_plain_vector,
    numeric_outcome,
    row_weights,
)
from foldwise.errors import InputError
from foldwise.families.base.inputs import candidate_estimators, check_flags
from foldwise.families.linear.inference.regression_summary import (
    regression_facts,
)
from foldwise.families.linear.solver.least_squares import QRFactors, factorise
from foldwise.families.linear.terms import TermsMixin, linear_scores
from foldwise.runtime.blas import serial_blas
from foldwise.runtime.threads import thread_limit

_ALPHAS = (*(float(f"{alpha:.2g}") for alpha in np.logspace(5, -2, 22)), 0.0)
_LARGEST_TRIANGLE = 25_000_000  # Cells, for sparse input.
_BATCH_CELLS = 2_000_000


class LinearLearner(TermsMixin):
    """See `LinearRegression`."""

    # For pickles from before these parameters.
    tol: float = 1e-6
    positive: bool = False

    def __init__(
        self,
        *,
        alpha: float = 0.0,
        fit_intercept: bool = True,
        robust: bool | str = False,
        categorical_features: Any = None,
        n_jobs: int | None = None,
        copy_X: bool = True,
        tol: float = 1e-6,
        positive: bool = False,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.robust = robust
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.copy_X = copy_X
        self.tol = tol
        self.positive = positive

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a frame, an array or a sparse matrix. Weights are inverse variances."""
        self._check_parameters()
        matrix = self._learn_terms(X)
        targets = _targets(y, matrix.shape[0])
        weights = row_weights(sample_weight, len(targets))
        self._facts = self._training = None
        with thread_limit(self.n_jobs), serial_blas():
            factors = self._factorise(matrix, targets, weights)
            slopes = factors.slopes(self.alpha)
            self.rank_ = factors.rank
            if len(slopes) == 1:
                robust = self.robust if isinstance(self.robust, str) else "HC3"
                self._training = matrix, targets.ravel(), weights
                self._facts = regression_facts(
                    *self._training, factors, slopes, self.alpha, robust if self.robust else None
                )
        intercepts = factors.intercepts(slopes)
        self.coef_ = slopes if targets.ndim == 2 else slopes[0]
        self.intercept_ = intercepts if targets.ndim == 2 else intercepts[0]
        return self

    def predict(self, X: Any) -> Floats:
        """The fitted value of each row."""
        return self._scores(X)

    def _check_parameters(self) -> None:
        check_number("alpha", self.alpha, 0, 1e100)
        check_choice("robust", self.robust, (False, True, "HC0", "HC1", "HC2", "HC3"))
        check_number("tol", self.tol, 0)
        check_choice("positive", self.positive, [False])
        check_flags(self, "fit_intercept", "copy_X")

    def _factorise(self, X: Any, y: Floats, weights: Floats | None) -> QRFactors:
        if sparse.issparse(X) and min(X.shape) * X.shape[1] > _LARGEST_TRIANGLE:
            raise InputError(
                f"X has {X.shape[1]:,} sparse columns, too many for an exact factorisation. "
                "Use at most 5,000, or scikit-learn's Ridge, which iterates."
            )
        return factorise(X, y.reshape(len(y), -1), weights, bool(self.fit_intercept))

    def _search_axes(self, X: Any, y: Any) -> Mapping[str, Axis]:
        return {"alpha": Axis("high", _ALPHAS)}

    def _search_path(
        self, X: Any, y: Any, candidates: Sequence[Candidate], sample_weight: Any = None
    ) -> Path | None:
        estimators = candidate_estimators(self, candidates)
        matrix = estimators[0]._shared_matrix(X) if estimators else None
        if matrix is None or np.ndim(y) != 1:
            return None
        target = numeric_outcome(y, matrix.shape[0])
        weights = row_weights(sample_weight, len(target))
        groups = group_candidates(candidates, ["alpha"])
        return RidgePath(estimators, matrix, target, weights, groups)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())  # type: ignore[call-overload]
        if "_training" in state:
            state["_training"] = None
        return state


def _targets(y: Any, n_rows: int) -> Floats:
    if y is not None and not is_plain_vector(y):
        from sklearn.utils.validation import check_array

        y = check_array(y, ensure_2d=False, dtype=np.float64, ensure_all_finite=False)
        if y.ndim == 2:
            return np.column_stack([numeric_outcome(column, n_rows) for column in y.T])
    return numeric_outcome(y, n_rows)


@dataclass(frozen=True)
class RidgePath:
    """One factorisation per fold answers every alpha."""

    estimators: Sequence[LinearLearner]
    X: Any
    y: Floats
    weights: Floats | None
    groups: Sequence[Sequence[int]]

    def predict(self, group: Sequence[int], fold: Fold) -> Iterator[Predictions]:
        first, train = self.estimators[group[0]], fold.train
        weights = None if self.weights is None else row_weights(self.weights[train], len(train))
        with thread_limit(first.n_jobs), serial_blas():
            factors = first._factorise(self.X[train], self.y[train], weights)
            slopes = np.vstack([factors.slopes(self.estimators[each].alpha) for each in group])
        X = self.X[fold.test]
        size = max(1, _BATCH_CELLS // max(1, len(fold.test)))
        for start in range(0, len(group), size):
            batch = slice(start, start + size)
            values = linear_scores(X, slopes[batch], factors.intercepts(slopes[batch]))
            yield Predictions(group[batch], None, np.ascontiguousarray(values.T))
