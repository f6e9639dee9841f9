"""Made tables for boosting."""

import numpy as np


def table(rows=1500, seed=0, blanks=True):
    """Six columns of under 255 values each, and a score with an interaction and with noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 6)).round(1)
    score = X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 3] + rng.normal(size=rows)
    if blanks:
        X[rng.random(rows) < 0.15, 1] = np.nan
        X[(score > 1) & (rng.random(rows) < 0.4), 4] = np.nan
    return X, score


def target(score, loss):
    """An outcome that suits the loss. For "log_loss" and "classes": two classes, and four."""
    if loss in ("log_loss", "classes"):
        return np.digitize(score, [0.3] if loss == "log_loss" else [-1, 0, 1.5])
    if loss in ("poisson", "gamma"):
        return np.exp(score / 3) if loss == "gamma" else np.floor(2 * np.exp(score / 4))
    return score


def estimator(library, loss, **params):
    if loss in ("log_loss", "classes"):
        return library.HistGradientBoostingClassifier(**params)
    quantile = 0.8 if loss == "quantile" else None
    return library.HistGradientBoostingRegressor(loss, quantile=quantile, **params)


def outputs(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def paths(ensemble):
    """The set of columns on the way to each leaf."""
    for root in ensemble.roots[:-1]:
        waiting = [(root, frozenset())]
        while waiting:
            node, columns = waiting.pop()
            if child := ensemble.first_child[node]:
                columns |= {int(ensemble.column[node])}
                waiting += [(root + child, columns), (root + child + 1, columns)]
            else:
                yield columns
