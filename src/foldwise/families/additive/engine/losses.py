"""What is fitted, and the losses of a quantity, in the form of those of classes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from scipy.special import xlogy

from foldwise.arrays import Array, Floats
from foldwise.families.linear.solver.losses import Curvature


class QuantityLoss:
    """A quantity's variance is `dispersion * mean ** power`. The loss is half the deviance."""

    n_scores = 1
    link: ClassVar[Literal["identity", "log"]] = "log"
    power: ClassVar[int]

    def targets(self, y: Floats) -> Floats:
        return y

    def mean(self, scores: Floats) -> Floats:
        return np.exp(scores) if self.link == "log" else scores

    def _losses_and_slopes(self, y: Floats, mean: Floats) -> tuple[Floats, Floats]:
        raise NotImplementedError

    def value_and_slopes(self, scores: Floats, y: Floats, weights: Floats) -> tuple[float, Floats]:
        losses, slopes = self._losses_and_slopes(y, self.mean(scores))
        return float(losses[0] @ weights), slopes * weights

    def curvature(self, scores: Floats, y: Floats, weights: Floats) -> Curvature:
        """The expected curvature, which no single row can inflate."""
        return Curvature(self.mean(scores) * weights if self.power == 1 else weights[None])

    def pearson(self, scores: Floats, y: Floats) -> Floats:
        """Each row's residual, in units that give all rows the same variance."""
        mean = self.mean(scores[0])
        return (y - mean) / mean ** (self.power / 2)


class SquaredError(QuantityLoss):
    link, power = "identity", 0

    def _losses_and_slopes(self, y: Floats, mean: Floats) -> tuple[Floats, Floats]:
        return (mean - y) ** 2 / 2, mean - y


class Poisson(QuantityLoss):
    power = 1

    def _losses_and_slopes(self, y: Floats, mean: Floats) -> tuple[Floats, Floats]:
        return xlogy(y, y / mean) + mean - y, mean - y


class Gamma(QuantityLoss):
    power = 2

    def _losses_and_slopes(self, y: Floats, mean: Floats) -> tuple[Floats, Floats]:
        ratio = y / mean
        return ratio - 1 - np.log(ratio), 1 - ratio


QUANTITY_LOSSES = {"squared_error": SquaredError(), "poisson": Poisson(), "gamma": Gamma()}


@dataclass(frozen=True)
class Outcome:
    """Class codes, or a quantity that has been scaled so that its effects are near 1 in size."""

    loss: Any
    y: Array
    counts: Floats  # How many rows each stands for; above zero.
    weights: Floats  # The counts, times any weights of the classes.

    @property
    def is_quantity(self) -> bool:
        return isinstance(self.loss, QuantityLoss)

    @cached_property
    def targets(self) -> Array:
        return self.loss.targets(self.y)

    @cached_property
    def intercepts(self) -> Floats:
        """The best constant scores."""
        if self.is_quantity:
            return np.zeros(1)
        totals = np.bincount(self.y, self.weights, max(self.loss.n_scores, 2))
        return self.loss.intercepts(np.maximum(totals, 1e-12 * totals.sum()))

    def at(self, scores: Floats) -> tuple[float, Floats]:
        """The loss, and its derivative in each of the scores (scores, rows)."""
        return self.loss.value_and_slopes(scores, self.targets, self.weights)
