"""Turns decision values into probabilities, by a logistic fit on out-of-fold values."""

import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.families.base.scores import Affine, class_probabilities
from foldwise.families.linear.learners.logistic import LogisticLearner
from foldwise.study.problem import Problem

# Light enough to vanish beside real data, but it keeps perfectly separated values finite.
_PENALTY = 0.1
_EXTRA_ROW_WEIGHT = 0.01
# With a weight for every two classes, the last digits take seconds, and change no figure.
_MANY_CLASSES, _ROUGH_TOL = 10, 0.03


def calibrate(margins: Floats, truth: Indices, weights: Floats | None, n_classes: int) -> Affine:
    """The map from standardised margins (rows, scores) to log odds."""
    # One light row per class, at the centre, gives a probability even to a class that is absent.
    rows = np.vstack([margins, np.zeros((n_classes, margins.shape[1]))])
    weights = np.ones(len(truth)) if weights is None else weights
    fit = LogisticLearner(
        alpha=_PENALTY, tol=_ROUGH_TOL if n_classes > _MANY_CLASSES else 1e-5
    ).fit(
        rows,
        np.append(truth, np.arange(n_classes)),
        sample_weight=np.append(weights, np.full(n_classes, _EXTRA_ROW_WEIGHT)),
    )
    return Affine.of(fit.coef_, fit.intercept_)


def calibration_for(problem: Problem, rows: Indices, margins: Floats) -> Affine:
    return calibrate(margins, problem.y[rows], problem.weights_of(rows), problem.n_classes)


def standardising(margins: Floats, weights: Floats | None) -> Affine:
    """The map that gives each column of the margins a mean of 0 and a standard deviation of 1."""
    weights = weights if weights is not None and weights.any() else None
    center = np.average(margins, axis=0, weights=weights)
    spread = np.sqrt(np.average((margins - center) ** 2, axis=0, weights=weights))
    spread[spread <= 1e-12 * np.abs(center)] = 1  # Margins that differ only by rounding.
    return Affine.of(np.diag(1 / spread), -center / spread)


def calibrated(raw: Floats, calibration: Affine | None) -> Floats:
    """Probabilities from margins. Without a calibration, `raw` holds them already."""
    return raw if calibration is None else class_probabilities(calibration.apply(raw))
