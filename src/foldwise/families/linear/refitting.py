"""Fits a logistic or a linear regression again, by passes over all the training rows."""

from copy import copy
from typing import Any

import numpy as np
from scipy import sparse

from foldwise.arrays import Floats
from foldwise.families.base.passes import Passes
from foldwise.families.linear.solver.by_passes import Refit
from foldwise.families.linear.solver.losses import Curvature, log_loss

_TOLERANCE = 1e-6


class _HalfSquares:
    def targets(self, y: Floats) -> Floats:
        return y

    def value_and_slopes(self, scores: Floats, y: Floats, weights: Floats) -> tuple[float, Floats]:
        errors = scores - y
        return float(errors[0] ** 2 @ weights) / 2, errors * weights

    def curvature(self, scores: Floats, y: Floats, weights: Floats) -> Curvature:
        return Curvature(weights[None])


def refit(fitted: Any, passes: Passes) -> Any:
    """None unless the penalty is a plain ridge."""
    if not fitted.fit_intercept or fitted.categorical_features is not None:
        return None
    loss: Any = _HalfSquares()
    alpha, unit = fitted.alpha, float(passes.sample.y.std()) or 1.0
    if hasattr(fitted, "classes_"):
        if fitted.firth or fitted.class_weight is not None or fitted._l1_ratio():
            return None
        loss, alpha, unit = log_loss(len(fitted.classes_)), fitted._alpha(), 1.0
    start = np.column_stack([np.atleast_1d(fitted.intercept_), np.atleast_2d(fitted.coef_)])
    penalties = np.append(0.0, np.full(start.shape[1] - 1, alpha))
    every = sparse.eye_array(start.shape[1], format="csr")
    problem = Refit(passes, np.asarray, loss, start, every, start, penalties)
    found = problem.solve(lambda step, _: bool(np.abs(step).max() < _TOLERANCE * unit))
    if found is None:
        return None
    fitted = copy(fitted)
    fitted.coef_ = found[:, 1:].reshape(fitted.coef_.shape)
    fitted.intercept_ = found[:, 0].reshape(np.shape(fitted.intercept_))
    return fitted
