"""Probabilities for SVC: scikit-learn's Platt scaling, on out-of-fold decision values."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.utils import check_random_state

from foldwise.arrays import Floats, Indices
from foldwise.families.svm.gram import Gram
from foldwise.families.svm.machine import class_decisions, pair_decisions
from foldwise.families.svm.solver import Settings
from foldwise.families.svm.training import train
from foldwise.runtime.threads import map_threads

_FOLDS = 5


class _GivenDecisions(ClassifierMixin, BaseEstimator):
    """Hands decision values that are already known to scikit-learn's calibration."""

    def fit(self, X: Floats, y: Indices, sample_weight: Any = None) -> "_GivenDecisions":
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X: Floats) -> Floats:
        return X[:, 0] if X.shape[1] == 1 else X

    def predict(self, X: Floats) -> Indices:
        return (X[:, 0] > 0).astype(np.intp) if X.shape[1] == 1 else X.argmax(axis=1)


def calibrate(
    gram: Gram,
    X: Floats,
    codes: Indices,
    weights: Floats,
    C: float,
    settings: Settings,
    random_state: Any,
) -> Any:
    """A classifier whose `predict_proba` takes decision values, (n, 1) or (n, k)."""
    n_classes = int(codes.max()) + 1
    shuffled = check_random_state(0 if random_state is None else random_state).permutation(len(X))
    order = np.lexsort((shuffled, codes, weights == 0))
    values = np.empty((len(X), 1 if n_classes == 2 else n_classes))

    rows = X if gram.precomputed is None else gram.precomputed

    def score(fold: int) -> None:
        held_out = order[fold::_FOLDS]
        remaining = weights.copy()
        remaining[held_out] = 0
        trained = train(gram, X, codes, n_classes, remaining, [C], settings)
        pairs = pair_decisions(trained.machines, rows[held_out])[0]
        values[held_out] = class_decisions(pairs, n_classes).reshape(len(held_out), -1)

    map_threads(score, range(min(_FOLDS, len(X))))
    every = np.arange(len(codes))
    calibration = CalibratedClassifierCV(_GivenDecisions(), method="sigmoid", cv=[(every, every)])
    return calibration.fit(values, codes, weights)
