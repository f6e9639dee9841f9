"""The parameters and the fit of an additive model of classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from foldwise.arrays import Floats
from foldwise.core.columns import learn_columns
from foldwise.core.search_protocol import Axis, Candidate, Path
from foldwise.families.additive.base import AdditiveLearner
from foldwise.families.additive.basis import Basis, CurvePenalty, place_knots
from foldwise.families.additive.engine.losses import Outcome
from foldwise.families.base.inputs import Labels, candidate_estimators
from foldwise.families.linear.classifier import LinearFits, ProbabilityClassifier
from foldwise.families.linear.solver.design import Design, Rescaling
from foldwise.families.linear.solver.losses import log_loss
from foldwise.families.linear.solver.newton import Newton
from foldwise.families.linear.solver.objective import Objective
from foldwise.runtime.blas import serial_blas
from foldwise.runtime.threads import thread_limit

SMOOTHINGS = (1000.0, 20.0, 5.0, 1.5, 0.5, 0.15, 0.03, 0.003)
ALPHAS = (50.0, 10.0, 2.0, 0.3)


@dataclass(frozen=True)
class _SlotFits(LinearFits):
    """Fits whose slopes are the values of a basis's slots."""

    basis: Basis

    def scores(self, X: Any, which: slice) -> Floats:
        return super().scores(self.basis.matrix(X), which)


class AdditiveClassLearner(AdditiveLearner, ProbabilityClassifier):
    """See `AdditiveLogisticRegression`."""

    _path_parameters = ("smoothing", "alpha")

    def __init__(
        self,
        *,
        smoothing: float | str = 0.5,
        alpha: float = 3.0,
        n_knots: int = 20,
        pairs: Any = 0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        class_weight: Any = None,
        tol: float = 1e-4,
        max_iter: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.smoothing = smoothing
        self.alpha = alpha
        self.n_knots = n_knots
        self.pairs = pairs
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a frame or an array, which may have blanks. A weight of 2 counts a row twice."""
        self._check_parameters()
        matrix = self._shared_matrix(X)
        labels = Labels.read(y, sample_weight, len(matrix))
        if self._has_one_penalty:
            fits = self._fit_group(matrix, labels, [self])
            self._model = fits.basis.model(fits.intercepts[0], fits.slopes[0])
            self.n_iter_, converged = fits.n_iter, bool(fits.converged[0])
        else:
            weights, ones = labels.weighted(self.class_weight), np.ones(len(matrix))
            counts = ones if labels.weights is None else labels.weights
            loss, weights = log_loss(len(labels.classes)), ones if weights is None else weights
            fit = self._fit_terms(matrix, Outcome(loss, labels.codes, counts, weights))
            self._model, self.n_iter_, converged = fit.model, fit.steps, fit.converged
        self.classes_, self.intercept_ = labels.classes, self._model.intercept
        if not converged:
            self._warn_unconverged(self.n_iter_)
        return self

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._check_terms()

    def _scores(self, X: Any) -> Floats:
        return self._model_scores(X)

    @property
    def _has_one_penalty(self) -> bool:
        """Whether the fit is a plain penalised regression, whose penalties share a warm start."""
        return self.smoothing != "auto" and not self._has_pairs and self.monotonic_cst is None

    def _search_path(
        self, X: Any, y: Any, candidates: Sequence[Candidate], sample_weight: Any = None
    ) -> Path | None:
        if all(each._has_one_penalty for each in candidate_estimators(self, candidates)):
            return super()._search_path(X, y, candidates, sample_weight)
        return None

    def _search_axes(self, X: Any, y: Any) -> Mapping[str, Axis]:
        is_manual = self.smoothing != "auto"
        return {
            "smoothing": Axis("high", SMOOTHINGS * is_manual, highest=1e9),
            "alpha": Axis("high", ALPHAS * is_manual),
            "n_knots": Axis("low", lowest=2, highest=200, integer=True),
        }

    def _shared_matrix(self, X: Any) -> Floats:
        self._columns, matrix = learn_columns(self, X, self.categorical_features)
        return matrix

    def _fit_group(self, X: Floats, labels: Labels, group: Sequence[Self]) -> _SlotFits:
        first = group[0]
        codes, counts = labels.codes, labels.weights
        weights = labels.weighted(first.class_weight)
        if counts is not None and weights is not None and not (kept := counts > 0).all():
            X, codes, counts, weights = X[kept], codes[kept], counts[kept], weights[kept]
        with thread_limit(first.n_jobs), serial_blas():
            parts = [
                place_knots(x, counts, first.n_knots)
                if column.levels is None or column.ordered
                else len(column.levels)
                for x, column in zip(X.T, self._columns, strict=True)
            ]
            basis = Basis(parts)
            matrix = basis.matrix(X)
            counts = np.ones(len(X)) if counts is None else counts
            slot_shares = matrix.T @ counts / counts.sum()
            used = slot_shares > 0
            matrix = matrix[:, used]
            loss = log_loss(len(labels.classes))
            newton = Newton(Objective(Design(matrix, True, Rescaling()), codes, weights, loss))
            penalty = CurvePenalty(basis, used)
            points = [(float(member.smoothing), member.alpha) for member in group]
            solutions = {
                point: newton.minimise(penalty.at(*point), first.tol, first._most_steps())
                for point in _zigzag(points)
            }
        coefficients = np.array([solutions[point].coefficients for point in points])
        values = np.zeros((*coefficients.shape[:2], len(used)))
        values[..., used] = coefficients[..., 1:]
        values, means = basis.centred(values, slot_shares)
        converged = np.array([solutions[point].converged for point in points])
        n_iter = max(solution.n_iter for solution in solutions.values())
        return _SlotFits(values, coefficients[..., 0] + means, converged, n_iter, basis)


def _zigzag(points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """The points from the simplest on, in a zigzag, so that each is near the one before."""
    ordered = []
    for turn, alpha in enumerate(sorted({alpha for _, alpha in points}, reverse=True)):
        ordered += sorted({point for point in points if point[1] == alpha}, reverse=turn % 2 == 0)
    return ordered
