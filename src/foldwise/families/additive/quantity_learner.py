"""The parameters and the fit of an additive model of a quantity."""

from typing import Any, Self

import numpy as np

from foldwise.arrays import Floats
from foldwise.core.columns import learn_columns
from foldwise.core.convergence import warn_unconverged
from foldwise.core.validation import check_choice, check_number, numeric_outcome, row_weights
from foldwise.errors import InputError
from foldwise.families.additive.base import AdditiveLearner
from foldwise.families.additive.engine.fitting import flat_rows
from foldwise.families.additive.engine.losses import QUANTITY_LOSSES, Outcome
from foldwise.families.base.inputs import check_flags
from foldwise.families.base.intervals import Errors

# A small table can be fitted almost exactly, and rounding then steers the fit. So its rows are
# sorted and equal ones are merged: neither their order nor weights for repeats can then change it.
_MERGED_ROWS = 1000


class AdditiveQuantityLearner(AdditiveLearner):
    """See `AdditiveRegression`."""

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        smoothing: float | str = "auto",
        alpha: float = 3.0,
        n_knots: int = 32,
        pairs: Any = 0,
        monotonic_cst: Any = None,
        clip: bool = False,
        categorical_features: Any = None,
        tol: float = 1e-4,
        max_iter: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.loss = loss
        self.smoothing = smoothing
        self.alpha = alpha
        self.n_knots = n_knots
        self.pairs = pairs
        self.monotonic_cst = monotonic_cst
        self.clip = clip
        self.categorical_features = categorical_features
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a frame or an array, which may have blanks. A weight of 2 counts a row twice."""
        check_choice("loss", self.loss, tuple(QUANTITY_LOSSES))
        check_number("tol", self.tol, 0)
        check_number("max_iter", self.max_iter, 0, integer=True, optional=True)
        check_flags(self, "clip")
        self._check_terms()
        self._columns, matrix = learn_columns(self, X, self.categorical_features)
        y, counts = numeric_outcome(y, len(matrix)), row_weights(sample_weight, len(matrix))
        self._loss = loss = QUANTITY_LOSSES[self.loss]
        self._check_range(y)
        if counts is None:
            counts = np.ones(len(y))
        elif not (kept := counts > 0).all():
            matrix, y, counts = matrix[kept], y[kept], counts[kept]
        if len(y) <= _MERGED_ROWS:
            distinct, row = np.unique(np.column_stack([matrix, y]), axis=0, return_inverse=True)
            matrix, y, counts = distinct[:, :-1], distinct[:, -1], np.bincount(row.ravel(), counts)

        scaled, factor, shift = self._scaled(y, counts)
        fit = self._fit_terms(matrix, Outcome(loss, scaled, counts, counts))
        self._model = fit.model.rescaled(factor, shift)
        self.intercept_, self.n_iter_ = float(self._model.intercept[0]), fit.steps
        # Errors on the training rows are too small by about the share of rows that the fit uses up.
        widening = 1 / max(1 - fit.freedom / counts.sum(), 0.1)
        self._limits = self._range(y, counts) if self.clip else None
        self._errors = Errors.of(y, self._means(self._model.scores(matrix)), counts, widening)
        if not fit.converged:
            message = f"AdditiveRegression did not converge in {fit.steps:,} steps. Raise max_iter."
            warn_unconverged(message)
        return self

    def predict(self, X: Any) -> Floats:
        """The mean of the quantity."""
        return self._means(self._model_scores(X))

    def predict_interval(self, X: Any, level: float = 0.95) -> Floats:
        """(rows, 2): a low and a high end that hold this share of new rows' outcomes."""
        check_number("level", level, 0, 1 - 1e-12, above=True)
        predictions = self.predict(X)
        return np.column_stack(self._errors.interval(level).ends(predictions))

    def _range(self, y: Floats, counts: Floats) -> tuple[float, float]:
        """Factors can multiply to an absurd amount, so they stop at the mean of the top rows."""
        if self._loss.link != "log":
            return float(y.min()), float(y.max())
        order = np.argsort(-y)
        among_top = np.diff(counts[order].cumsum().clip(max=flat_rows(counts)), prepend=0)
        return float(y.min()), float(np.average(y[order], weights=among_top))

    def _means(self, scores: Floats) -> Floats:
        means = self._loss.mean(scores[:, 0])
        return means if self._limits is None else means.clip(*self._limits)

    def _check_range(self, y: Floats) -> None:
        row, is_gamma = int(y.argmin()), self.loss == "gamma"
        if self._loss.link == "log" and (y[row] < 0 or (y[row] == 0 and is_gamma)):
            raise InputError(
                f'y is {y[row]:g} in row {row}, but loss="{self.loss}" needs it to be '
                f"{'above 0' if is_gamma else '0 or more'}. "
                "Leave such rows out, or choose another loss."
            )

    def _scaled(self, y: Floats, counts: Floats) -> tuple[Floats, float, float]:
        """The quantity near 1 in size, and the factor and shift that take its scores back."""
        size = float(np.abs(y).max()) or 1.0  # Its square could overflow.
        y = y / size
        mean = float(np.average(y, weights=counts))
        if self._loss.link == "identity":
            deviation = float(np.sqrt(np.average((y - mean) ** 2, weights=counts))) or 1.0
            return (y - mean) / deviation, deviation * size, mean * size
        if not mean:
            raise InputError('y is 0 in every row, so loss="poisson" has no mean to fit. Check y.')
        return y / mean, 1.0, float(np.log(mean) + np.log(size))
