"""CART and its search, against scikit-learn's tree and one LightGBM tree.

scikit-learn rounds values to float32 and breaks ties at random. So the synthetic values are ones
that float32 holds, and trees agree if nearly all of their predictions do.
"""

import warnings

import lightgbm
import numpy as np
import pandas as pd
from sklearn import model_selection, tree
from sklearn.datasets import make_classification, make_regression

import foldwise
from benchmarks.harness import SHARED_DATA, best_time, footprint, peak_bytes, speedup

DEPTHS = {"max_depth": list(range(1, 10))}


def synthetic(n_rows, n_classes=2):
    X, y = make_classification(
        n_rows,
        28,
        n_informative=14,
        n_redundant=0,
        n_classes=n_classes,
        flip_y=0.05,
        random_state=0,
    )
    return np.ascontiguousarray(X.astype(np.float32), np.float64), y


def fit_row(work, X, y, at_least, weights=None, kind="DecisionTreeClassifier", **params):
    ours, model = best_time(lambda: getattr(foldwise, kind)(**params).fit(X, y, weights))
    theirs, peer = best_time(
        lambda: getattr(tree, kind)(random_state=0, **params).fit(X, y, weights)
    )
    assert np.isclose(model.predict(X), peer.predict(X)).mean() > 0.99
    assert abs(model.get_n_leaves() - peer.get_n_leaves()) <= 2 + 0.03 * peer.get_n_leaves()
    return speedup(f"Fit, {work}", "scikit-learn's tree", ours, theirs, at_least)


def lightgbm_row(work, X, y):
    params = {
        "objective": "binary",
        "max_depth": 8,
        "num_leaves": 256,
        "learning_rate": 1,
        "verbose": -1,
    }
    ours, model = best_time(lambda: foldwise.DecisionTreeClassifier(max_depth=8).fit(X, y))
    theirs, peer = best_time(lambda: lightgbm.train(params, lightgbm.Dataset(X, y), 1))
    assert model.score(X, y) > np.mean((peer.predict(X) > 0.5) == y) - 0.02
    return speedup(f"Fit, {work}", "one LightGBM tree", ours, theirs, 2)


def our_search(X, y):
    with warnings.catch_warnings(action="ignore", category=foldwise.FoldwiseWarning):
        model = foldwise.DecisionTreeClassifier()
        return foldwise.GridSearchCV(model, DEPTHS, scoring="roc_auc", cv=5).fit(X, y)


def search_row(work, X, y, at_least):
    model = tree.DecisionTreeClassifier(random_state=0)
    peer = model_selection.GridSearchCV(model, DEPTHS, scoring="roc_auc", cv=5, n_jobs=2)
    peer.fit(X[:: len(X) // 300], y[:: len(X) // 300])  # Starts its worker processes.
    theirs, _ = best_time(lambda: peer.fit(X, y))
    ours, search = best_time(lambda: our_search(X, y))
    scores = [each.cv_results_["mean_test_score"] for each in (search, peer)]
    np.testing.assert_allclose(*scores, atol=0.5 / np.sqrt(len(X)))
    work = f"Search of depths 1–9, five folds, AUC, {work}"
    return speedup(work, "GridSearchCV(n_jobs=2)", ours, theirs, at_least)


def predict_row(X, y, n_fitted):
    model = foldwise.DecisionTreeClassifier(max_depth=8).fit(X[:n_fitted], y[:n_fitted])
    peer = tree.DecisionTreeClassifier(max_depth=8, random_state=0).fit(X[:n_fitted], y[:n_fitted])
    ours, predicted = best_time(lambda: model.predict(X))
    theirs, expected = best_time(lambda: peer.predict(X))
    assert np.mean(predicted == expected) > 0.95
    return speedup(f"Predict {len(X):,} rows, depth 8", "scikit-learn's tree", ours, theirs, 1)


def memory_rows(work, X, y):
    fit = peak_bytes(lambda: foldwise.DecisionTreeClassifier().fit(X, y))
    yield footprint(f"Extra memory of a fit, {work}", fit, X.nbytes, 1.5)
    search = peak_bytes(lambda: our_search(X, y))
    yield footprint(f"Extra memory of a search, {work}", search, X.nbytes, 4)


def attrition_rows():
    path = SHARED_DATA / "tables" / "attrition.csv"
    if not path.is_file():
        return
    table = pd.read_csv(path)
    table["工资"] = table["工资"].map({"低": 0, "中": 1, "高": 2})
    y = table.pop("离职").to_numpy()
    X = table.to_numpy(np.float64)
    yield fit_row("attrition.csv, unlimited", X, y, 6)
    yield fit_row("attrition.csv, depth 8", X, y, 6, max_depth=8)
    yield search_row("attrition.csv", X, y, 60)


def run(scale):
    small, medium, large = (max(2000, int(scale * n)) for n in (50_000, 100_000, 1_000_000))
    X, y = synthetic(medium)
    our_search(X, y)  # Compiles.
    work = f"synthetic {medium:,} rows"
    yield fit_row(f"{work}, depth 8", X, y, 25, max_depth=8)
    yield fit_row(f"{work}, unlimited", X, y, 25)
    yield lightgbm_row(f"{work}, depth 8", X, y)
    yield search_row(work, X, y, 100)
    yield from memory_rows(work, X, y)

    X, y = synthetic(large)
    yield fit_row(f"synthetic {large:,} rows, depth 8", X, y, 25, max_depth=8)
    yield lightgbm_row(f"synthetic {large:,} rows, depth 8", X, y)
    yield predict_row(X, y, medium)

    yield from attrition_rows()

    X, y = make_regression(small, 28, n_informative=14, noise=10, random_state=0)
    X = X.astype(np.float32).astype(np.float64)
    foldwise.DecisionTreeRegressor().fit(X[:100], y[:100])
    yield fit_row(f"regression, {small:,} rows, unlimited", X, y, 6, kind="DecisionTreeRegressor")
    X, y = synthetic(small, n_classes=7)
    foldwise.DecisionTreeClassifier().fit(X[:100], y[:100])
    yield fit_row(f"7 classes, {small:,} rows, unlimited", X, y, 6)
    # Weights with exact sums: rounding error makes scikit-learn split nodes that are already pure.
    weights = np.random.default_rng(0).integers(6, 128, small) / 64
    yield fit_row(f"weighted, {small:,} rows, unlimited", *synthetic(small), 6, weights)
