"""Random forests of 100 trees against scikit-learn's, both on two cores.

The two draw different samples, so they agree if their losses on new rows do.
"""

import numpy as np
from sklearn import ensemble
from sklearn.datasets import make_regression
from sklearn.metrics import brier_score_loss, mean_squared_error

import foldwise
from benchmarks.harness import best_time, speedup
from benchmarks.suites.tree import synthetic

TEST_ROWS = 20_000


def table(n_rows, n_classes):
    """Training rows and test rows. No classes is a quantity."""
    if n_classes:
        X, y = synthetic(n_rows + TEST_ROWS, n_classes)
    else:
        X, y = make_regression(n_rows + TEST_ROWS, 28, n_informative=14, noise=10, random_state=0)
        X = X.astype(np.float32).astype(np.float64)
    return (X[:n_rows], y[:n_rows]), (X[n_rows:], y[n_rows:])


def loss(forest, X, y):
    if hasattr(forest, "classes_"):
        return brier_score_loss(y, forest.predict_proba(X))
    return mean_squared_error(y, forest.predict(X))


def rows(n_rows, n_classes, at_least=None, predict=False, **params):
    (X, y), test = table(n_rows, n_classes)
    kind = "RandomForestClassifier" if n_classes else "RandomForestRegressor"
    model, peer = (
        getattr(library, kind)(n_jobs=2, random_state=0, **params)
        for library in (foldwise, ensemble)
    )
    model.fit(X[:200], y[:200]).predict(X[:200])  # Compiles.
    ours, _ = best_time(lambda: model.fit(X, y))
    theirs, _ = best_time(lambda: peer.fit(X, y))
    ratio = loss(model, *test) / loss(peer, *test)
    assert abs(ratio - 1) < max(0.02, 1.5 / np.sqrt(n_rows)), ratio
    work = f"{f'{n_classes} classes' if n_classes else 'a quantity'}, {n_rows:,} × 28"
    if model.oob_score:
        assert abs(model.oob_score_ - peer.oob_score_) < 2 / np.sqrt(n_rows)
        work += ", out-of-bag score"
    against = "scikit-learn's forest"
    yield speedup(f"Fit, {work} (test loss {ratio:.3f} of theirs)", against, ours, theirs, at_least)
    if predict:
        ours, _ = best_time(lambda: model.predict(test[0]))
        theirs, _ = best_time(lambda: peer.predict(test[0]))
        yield speedup(f"Predict {TEST_ROWS:,} rows, {work}", against, ours, theirs)


def run(scale):
    large = max(2000, int(scale * 50_000))
    yield from rows(large, 2, 8, predict=True)
    yield from rows(large, 0, 8, predict=True)
    yield from rows(large, 2, 8, oob_score=True)
    yield from rows(large, 7)
    yield from rows(1000, 2)
    yield from rows(1000, 0)
