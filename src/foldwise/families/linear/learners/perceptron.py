"""The averaged perceptron.

A plain perceptron ends wherever its last mistakes left it. Two fits then differ so much that
testing one says little about the other. The mean of the weights over all steps is steady.
"""

from typing import Self

import numpy as np

from foldwise.arrays import Array, Floats, Indices
from foldwise.families.base.inputs import Labels
from foldwise.runtime.jit import kernel
from foldwise.runtime.threads import raise_if_cancelled


class PerceptronLearner:
    """Each class against the rest. Every step first shrinks the slopes by the share `alpha`."""

    def __init__(self, alpha: float = 1e-4, max_iter: int = 15, random_state: int = 0) -> None:
        self.alpha = alpha
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Floats, y: Array, sample_weight: Floats | None = None) -> Self:
        labels, X = Labels.read(y, sample_weight, len(X)), np.require(X, np.float64, ["C", "W"])
        weights = labels.weighted(None)
        weights = np.ones(len(X)) if weights is None else weights / weights.mean()
        self.classes_, generator = labels.classes, np.random.default_rng(self.random_state)
        targets = range(len(self.classes_)) if len(self.classes_) > 2 else [1]
        now, totals = np.zeros((2, len(targets), X.shape[1] + 1))
        for _ in range(self.max_iter):
            order = generator.permutation(len(X))
            for at, target in enumerate(targets):
                raise_if_cancelled()
                steps = np.where(labels.codes == target, weights, -weights)
                run_epoch(X, steps, order, 1.0 - self.alpha, now[at], totals[at])
        means = totals / (self.max_iter * len(X))
        self.coef_, self.intercept_ = means[:, :-1], means[:, -1]
        return self

    def decision_function(self, X: Floats) -> Floats:
        scores = X @ self.coef_.T + self.intercept_
        return scores[:, 0] if scores.shape[1] == 1 else scores


@kernel(fastmath=("reassoc",), allocates=False)
def run_epoch(
    X: Floats, steps: Floats, order: Indices, decay: float, now: Floats, totals: Floats
) -> None:
    """`steps` are the rows' weights, signed by class. `now` and `totals` end in the intercept."""
    width = X.shape[1]
    for at in range(len(order)):
        row, score = order[at], now[width]
        for column in range(width):
            score += X[row, column] * now[column]
        step = steps[row] if score * steps[row] <= 0 else 0.0
        for column in range(width):
            now[column] = decay * now[column] + step * X[row, column]
            totals[column] += now[column]
        now[width] += step
        totals[width] += now[width]
