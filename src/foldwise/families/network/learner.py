"""A perceptron with one hidden layer. It minimises the same loss as scikit-learn's."""

from typing import Self

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.families.base.inputs import Labels
from foldwise.families.base.scores import class_probabilities, score_count
from foldwise.families.network.lbfgs import minimise


class NetworkLearner:
    """For standardised columns. The loss is `Σ_i weight_i logloss_i + alpha |W|² / 2`."""

    def __init__(
        self, units: int = 24, alpha: float = 1.0, max_iter: int = 50, random_state: int = 0
    ) -> None:
        self.units = units
        self.alpha = alpha
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Floats, y: Array, sample_weight: Floats | None = None) -> Self:
        labels = Labels.read(y, sample_weight, len(X))
        loss = NetworkLoss(X, labels, self.units, self.alpha)
        start = loss.start(np.random.default_rng(self.random_state))
        layers = loss.layers(minimise(loss, start, self.max_iter).astype(np.float64))
        self.classes_ = labels.classes
        self.coefs_ = [layer[:, :-1].T for layer in layers]
        self.intercepts_ = [layer[:, -1] for layer in layers]
        return self

    def predict_proba(self, X: Floats) -> Floats:
        hidden = np.maximum(X @ self.coefs_[0] + self.intercepts_[0], 0)
        return class_probabilities(hidden @ self.coefs_[1] + self.intercepts_[1])


class NetworkLoss:
    """The mean loss and its gradient, in single precision, which is twice as quick.

    A layer is a matrix (outputs, inputs + 1) whose last column is the intercepts.
    """

    def __init__(self, X: Floats, labels: Labels, units: int, alpha: float) -> None:
        weights, n_classes = labels.weighted(None), len(labels.classes)
        weights = np.ones(len(X)) if weights is None else weights
        self._shapes = (units, X.shape[1] + 1), (score_count(n_classes), units + 1)
        self._shares = (weights / weights.sum()).astype(np.float32)
        self._inputs = np.ones((X.shape[1] + 1, len(X)), np.float32)
        self._inputs[:-1] = X.T
        self._hidden = np.ones((units + 1, len(X)), np.float32)
        scored = np.arange(n_classes) if n_classes > 2 else np.ones(1)
        self._truth = (labels.codes == scored[:, None]).astype(np.float32)
        self._penalty = np.zeros(sum(rows * columns for rows, columns in self._shapes), np.float32)
        for layer in self.layers(self._penalty):
            layer[:, :-1] = alpha / weights.sum()

    def layers(self, x: Array) -> tuple[Array, Array]:
        first, second = self._shapes
        size = first[0] * first[1]
        return x[:size].reshape(first), x[size:].reshape(second)

    def start(self, generator: np.random.Generator) -> Array:
        """Glorot's uniform start."""
        x = generator.uniform(-1, 1, len(self._penalty)).astype(np.float32)
        for layer in self.layers(x):
            layer *= np.sqrt(6 / sum(layer.shape))
        return x

    def __call__(self, x: Array) -> tuple[float, Array]:
        (first, second), active = self.layers(x), self._hidden[:-1]
        np.maximum(np.matmul(first, self._inputs, out=active), 0, out=active)
        scores = second @ self._hidden
        if len(scores) == 1:  # The first of two classes scores 0.
            normaliser = np.maximum(scores[0], 0) + np.log1p(np.exp(-np.abs(scores[0])))
        else:
            highest = scores.max(axis=0)
            normaliser = highest + np.log(np.exp(scores - highest).sum(axis=0))
        losses = normaliser - (scores * self._truth).sum(axis=0)
        slopes = (np.exp(scores - normaliser) - self._truth) * self._shares
        # BLAS is slow at an outer product.
        back = second[:, :-1].T * slopes if len(scores) == 1 else second[:, :-1].T @ slopes
        back *= active > 0
        pull = self._penalty * x
        gradient = np.concatenate([back @ self._inputs.T, slopes @ self._hidden.T], axis=None)
        return float(losses @ self._shares) + float(pull @ x) / 2, gradient + pull
