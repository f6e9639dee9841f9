"""Logistic regression whose slopes cannot be negative, and a choice among its columns.

So no column's points run against its bad rates.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls
from scipy.special import expit, logit

from foldwise.arrays import Floats, Indices, Mask

_MOST_STEPS, _HALVINGS, _TOLERANCE = 50, 20, 1e-4
# A column must add this much log likelihood, and this share of what all of them add.
_LEAST_GAIN, _LEAST_SHARE = 0.25, 0.001


@dataclass(frozen=True)
class Regression:
    evidence: Floats  # (columns, rows)
    good: Floats
    weights: Floats
    penalties: Floats  # Each slope costs this times itself, and `ridge` times half its square.
    ridge: float = 1.0

    def take(self, columns: Indices) -> "Regression":
        return replace(self, evidence=self.evidence[columns], penalties=self.penalties[columns])

    def loss(self, intercept: float, slopes: Floats) -> float:
        odds = intercept + slopes @ self.evidence
        fit = self.weights @ (np.log1p(np.exp(-np.abs(odds))) + odds.clip(0) - self.good * odds)
        return float(fit + self.penalties @ slopes + self.ridge * slopes @ slopes / 2)

    def quadratic(self, intercept: float, slopes: Floats) -> tuple[Floats, Floats, float, Floats]:
        """The Hessian and the linear term in the slopes alone, and how the intercept follows."""
        chance = expit(intercept + slopes @ self.evidence)
        curvature = self.weights * (chance * (1 - chance)).clip(1e-12)
        residuals = self.weights * (self.good - chance)
        means = self.evidence @ curvature / curvature.sum()
        centred = self.evidence - means[:, None]
        pull = centred @ residuals
        centred *= np.sqrt(curvature)
        hessian = centred @ centred.T
        linear = hessian @ slopes + pull - self.penalties
        hessian[np.diag_indices_from(hessian)] += self.ridge
        return hessian, linear, residuals.sum() / curvature.sum(), means

    def solve(self, intercept: float, slopes: Floats) -> tuple[float, Floats]:
        loss = self.loss(intercept, slopes)
        for _ in range(_MOST_STEPS):
            hessian, linear, shift, means = self.quadratic(intercept, slopes)
            step = _not_negative(hessian, linear) - slopes
            shift -= float(means @ step)
            for _ in range(_HALVINGS):
                if (lower := self.loss(intercept + shift, slopes + step)) <= loss:
                    break
                shift, step = shift / 2, step / 2
            intercept, slopes, loss, gained = intercept + shift, slopes + step, lower, loss - lower
            if gained <= _TOLERANCE * abs(loss):
                break
        return intercept, slopes


def select_columns(
    regression: Regression, required: Mask, most: int
) -> tuple[Indices, float, Floats]:
    """The columns that are kept, the intercept of the log odds of a good row, and their slopes."""
    start = float(logit(np.average(regression.good, weights=regression.weights)))
    kept, nothing = np.arange(len(required)), np.zeros(len(required))
    intercept, slopes = regression.solve(start, nothing)
    gained = regression.loss(start, nothing) - regression.loss(intercept, slopes)
    least = max(_LEAST_GAIN, _LEAST_SHARE * gained)
    # The weakest column goes, one at a time. The quadratic approximation spares a pass for each.
    hessian, linear, _, _ = regression.quadratic(intercept, slopes)
    while len(kept):
        own = hessian[np.ix_(kept, kept)]
        slopes = _not_negative(own, linear[kept])
        if not (is_useful := (slopes > 0) | required[kept]).all():
            kept = kept[is_useful]
            continue
        gains = np.where(required[kept], np.inf, slopes**2 / np.diag(np.linalg.inv(own)) / 2)
        if gains.min() == np.inf or (len(kept) <= most and gains.min() >= least):
            break
        kept = np.delete(kept, gains.argmin())
    return kept, *regression.take(kept).solve(intercept, slopes[: len(kept)])


def _not_negative(hessian: Floats, linear: Floats) -> Floats:
    """The x >= 0 that minimises x'Hx / 2 - linear'x."""
    if not len(linear):
        return linear
    root = cholesky(hessian)
    return nnls(root, solve_triangular(root, linear, trans="T"), maxiter=100 * len(linear))[0]
