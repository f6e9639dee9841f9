"""SVC against libsvm, as scikit-learn wraps it, and against scikit-learn-intelex."""

import warnings

import numpy as np
from sklearn import model_selection, svm
from sklearn.datasets import make_classification
from sklearn.preprocessing import scale as standardise

import foldwise
from benchmarks.harness import best_time, speedup

GRID = {"C": [0.01, 0.1, 1, 10, 100, 1000], "gamma": [0.0125, 0.05, 0.2]}


def table(rows):
    X, y = make_classification(max(600, int(rows)), 20, n_informative=10, random_state=0)
    return standardise(X), y


def timed_fit(model, X, y):
    model.fit(X[:600], y[:600])
    return best_time(lambda: model.fit(X, y))


def one_fit(scale):
    X, y = table(20_000 * scale)
    peers = [("scikit-learn", svm.SVC(), 3)]
    try:
        from sklearnex.svm import SVC as IntelSVC
    except ImportError:  # It is not built for every processor.
        pass
    else:
        peers.append(("scikit-learn-intelex", IntelSVC(), None))
    ours, model = timed_fit(foldwise.SVC(), X, y)
    for name, peer, at_least in peers:
        theirs, peer = timed_fit(peer, X, y)
        np.testing.assert_allclose(
            model.decision_function(X[:2000]), peer.decision_function(X[:2000]), atol=0.01
        )
        yield speedup(f"Gaussian SVC, {len(X):,} × 20", name, ours, theirs, at_least)


def search(scale):
    X, y = table(5000 * scale)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", foldwise.FoldwiseWarning)
        ours, found = timed_fit(foldwise.GridSearchCV(foldwise.SVC(), GRID, cv=5), X, y)
    theirs, expected = timed_fit(
        model_selection.GridSearchCV(svm.SVC(), GRID, cv=5, n_jobs=2), X, y
    )
    # A row within the solvers' tolerance of the boundary may fall on either side.
    np.testing.assert_allclose(
        found.cv_results_["mean_test_score"],
        expected.cv_results_["mean_test_score"],
        atol=5 / len(X),
    )
    work = f"6 values of C × 3 widths, five folds, {len(X):,} × 20"
    yield speedup(work, "`GridSearchCV(n_jobs=2)`", ours, theirs, 8)


def run(scale):
    yield from one_fit(scale)
    yield from search(scale)
