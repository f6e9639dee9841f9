"""A search over k against scikit-learn's, with voting, scoring and the refit included."""

import warnings

import numpy as np
from sklearn import model_selection, neighbors
from sklearn.datasets import make_classification

import foldwise
from benchmarks.harness import best_time, speedup

# Odd, because a tied vote goes to the nearer class here and to the first class there.
GRID = {"n_neighbors": list(range(1, 50, 2))}


def timed_fit(search, X, y):
    search.fit(X[:200], y[:200])
    seconds, search = best_time(lambda: search.fit(X, y))
    return seconds, search.cv_results_["mean_test_score"]


def run(scale):
    X, y = make_classification(max(200, int(20_000 * scale)), 20, n_informative=10, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", foldwise.FoldwiseWarning)
        ours, scores = timed_fit(
            foldwise.GridSearchCV(foldwise.KNeighborsClassifier(), GRID, cv=5), X, y
        )
    theirs, expected = timed_fit(
        model_selection.GridSearchCV(neighbors.KNeighborsClassifier(), GRID, cv=5, n_jobs=2), X, y
    )
    np.testing.assert_allclose(scores, expected)
    work = f"25 values of k, five folds, {len(X):,} × 20"
    yield speedup(work, "`GridSearchCV(n_jobs=2)`", ours, theirs, 15)
