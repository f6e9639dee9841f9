"""Linear regression by least squares, with its tests and the checks of its assumptions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from foldwise.arrays import Floats
from foldwise.core.validation import check_number, numeric_outcome, row_weights
from foldwise.errors import InputError
from foldwise.families.base.tags import AcceptsSparse
from foldwise.families.linear.conversion import as_sklearn
from foldwise.families.linear.inference.assumptions import Assumptions, check_assumptions
from foldwise.families.linear.inference.regression_summary import (
    RegressionFacts,
    regression_notes,
    regression_summary,
)
from foldwise.families.linear.inference.summary import Summary
from foldwise.families.linear.learners.regression import LinearLearner
from foldwise.runtime.blas import serial_blas
from foldwise.runtime.threads import thread_limit


class LinearRegression(MultiOutputMixin, RegressorMixin, LinearLearner, AcceptsSparse):
    """Least squares: it minimises `Σ_i weight_i (y_i - score_i)² + alpha |β|²`.

    Where columns are collinear, it gives the shortest of the equally good coefficient vectors.

    Parameters
    ----------
    alpha : float, default 0
        The ridge penalty, as in scikit-learn's `Ridge`. The intercept is not penalised.
    fit_intercept : bool, default True
    robust : {"HC0", "HC1", "HC2", "HC3"} or bool, default False
        Standard errors that allow for unequal variances. True means "HC3".
    categorical_features : list of names or positions, or a mask, optional
        Columns to treat as categories, besides a frame's text and categorical columns. Each
        level but the first gets a coefficient.
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.
    copy_X : bool, default True
        Accepted for scikit-learn's sake. X is never changed.
    tol : float, default 1e-6
        Accepted for scikit-learn's sake. The solution is exact, also for sparse input.
    positive : False
        Not supported; True is refused.

    Attributes
    ----------
    coef_ : array (terms,), or (targets, terms) for a two-dimensional y
    intercept_ : float, or array (targets,)
    standard_errors_ : array (1 + terms,)
        For an unpenalised fit of one target, with any intercept first. NaN where `summary()`
        says why.
    rank_ : int
        The rank of the columns, once any intercept is taken out.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> model = LinearRegression().fit([[0], [1], [2], [3]], [1, 3, 5, 7])
    >>> model.coef_.round(2).tolist(), round(float(model.intercept_), 2)
    ([2.0], 1.0)
    """

    def to_sklearn(self) -> Any:
        """The fitted model as scikit-learn's own. A pipeline encodes any categories first."""
        from sklearn import linear_model

        return as_sklearn(self, linear_model.LinearRegression(fit_intercept=self.fit_intercept))

    def summary(
        self, *, confidence: float = 0.95, feature_names: Sequence[str] | None = None
    ) -> Summary:
        """Coefficients by name, with t, p, intervals, R² and AIC.

        Where tests would mislead, as under a penalty, they are left out and the notes say why.
        `feature_names` names the columns of a model that was fitted to an array.
        """
        facts = self._single_target_facts()
        coefficients = np.append(self.intercept_, self.coef_)[not facts.intercept :]
        return regression_summary(facts, self._terms(feature_names), coefficients, confidence)

    def check_assumptions(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        significance: float = 0.05,
        feature_names: Sequence[str] | None = None,
    ) -> Assumptions:
        """Test the classical assumptions on an unpenalised fit to the training rows, or to X and y.

        The model refers to its training rows without copying them, and a pickle leaves them out.
        """
        facts = self._single_target_facts()
        check_number("significance", significance, 0, 1, above=True)
        if X is None:
            matrix, target, weights = self._training_rows(facts)
        else:
            matrix = self._encode_terms(X)
            target = numeric_outcome(y, matrix.shape[0])
            weights = row_weights(sample_weight, len(target))
        names = [term.name for term in self._terms(feature_names)]
        with thread_limit(self.n_jobs), serial_blas():
            return check_assumptions(
                matrix, target, weights, names, intercept=facts.intercept, significance=significance
            )

    @property
    def standard_errors_(self) -> Floats:
        check_is_fitted(self, "coef_")
        if self._facts is None:
            raise AttributeError("Standard errors are for one target. Fit each target by itself.")
        if self._facts.alpha:
            note = regression_notes(self._facts, self._terms())[0]
            raise AttributeError(f"{note.message} {note.remedy}")
        return self._facts.errors

    def _single_target_facts(self) -> RegressionFacts:
        check_is_fitted(self, "coef_")
        if self._facts is None:
            raise InputError(
                f"The model has {len(self.coef_)} targets, but tests are for one. "
                "Fit each target by itself."
            )
        return self._facts

    def _training_rows(self, facts: RegressionFacts) -> tuple[Any, Floats, Floats | None]:
        if self._training is not None:
            X, y, weights = self._training
            roots = 1.0 if weights is None else np.sqrt(weights)
            slopes = self.coef_.ravel()
            norm = np.hypot.reduce((y - X @ slopes - self.intercept_) * roots)
            rounding = 1e-9 * np.hypot.reduce((np.abs(y) + np.abs(self.intercept_)) * roots)
            if abs(norm - facts.residual_norm) <= rounding + 1e-6 * facts.residual_norm:
                return self._training
        raise InputError(
            "The training rows have changed since the fit, or were left out when the model was "
            "copied or saved. Pass them: check_assumptions(X, y)."
        )
