"""What each loss means outside the engine: its best constant, its link and its value."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import logsumexp

from foldwise.arrays import Floats
from foldwise.families.base.scores import class_probabilities
from foldwise.families.boosting.engine.workspace import (
    BINOMIAL,
    GAMMA,
    MULTINOMIAL,
    POISSON,
    QUANTILE,
    SQUARED_ERROR,
)

_RAREST_SHARE = 1e-15


@dataclass(frozen=True)
class Loss:
    """Absolute error is the quantile loss at 0.5, with a `factor` of 2."""

    code: int
    quantile: float = 0.5
    factor: float = 1.0

    @property
    def link(self) -> Literal["log-odds", "identity", "log"]:
        if self.code in (BINOMIAL, MULTINOMIAL):
            return "log-odds"
        return "log" if self.code in (POISSON, GAMMA) else "identity"

    def unit(self, y: Floats) -> float:
        """A power of two by which the outcome can be divided with no change to the trees."""
        spread = float(np.ptp(y)) if self.code == SQUARED_ERROR else 1.0
        return 1.0 if 1e-9 < spread < 1e9 else math.ldexp(1.0, math.frexp(spread)[1])

    def best_constant(self, y: Floats, weights: Floats | None, n_classes: int) -> Floats:
        if self.code == QUANTILE:
            return np.array([weighted_quantile(y, weights, self.quantile)])
        if not n_classes:
            mean = np.average(y, weights=weights)
            return np.array([np.log(max(mean, 1e-300)) if self.link == "log" else mean])
        totals = np.bincount(y.astype(np.intp), weights, n_classes)
        logs = np.log(np.maximum(totals / totals.sum(), _RAREST_SHARE))
        return logs[1:] - logs[:1] if self.code == BINOMIAL else logs - logs.mean()

    def outputs(self, scores: Floats) -> Floats:
        """Probabilities (rows, classes), or the quantity as (rows, 1)."""
        if self.link == "log-odds":
            return class_probabilities(scores)
        return np.exp(scores) if self.link == "log" else scores

    def mean(self, y: Floats, scores: Floats, weights: Floats | None) -> float:
        """Squared error and the deviances are halved, as in scikit-learn."""
        score = scores[:, 0]
        if self.code == BINOMIAL:
            losses = np.log1p(np.exp(-np.abs(score))) + np.maximum(score, 0) - y * score
        elif self.code == MULTINOMIAL:
            losses = logsumexp(scores, axis=1) - scores[np.arange(len(y)), y.astype(np.intp)]
        elif self.code == POISSON:
            losses = np.exp(score) - y * score
        elif self.code == GAMMA:
            losses = score + y * np.exp(-score)
        elif self.code == QUANTILE:
            losses = self.factor * (y - score) * (self.quantile - (y < score))
        else:
            losses = (y - score) ** 2 / 2
        return float(np.average(losses, weights=weights))


def weighted_quantile(values: Floats, weights: Floats | None, quantile: float) -> float:
    """The value with the least quantile loss. Where a whole range has it, the range's middle."""
    if weights is None:
        values, reached = np.sort(values), np.arange(1.0, len(values) + 1)
    else:
        order = values.argsort()
        values, reached = values[order], weights[order].cumsum()
    ends = reached.searchsorted(quantile * reached[-1] * np.array([1 - 1e-12, 1 + 1e-12]))
    return float((values.take(ends, mode="clip") / 2).sum())
