"""Held-out accuracy and size of the oblique tree, against CART and PCA followed by CART.

On rotated data the trees have no limits. On real tables each is tuned in the same way, within the
training part of five splits. PCA sees the standardized numbers, and categories pass it by.
"""

import warnings

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import foldwise
from benchmarks.harness import SHARED_DATA, Row
from foldwise import DecisionTreeClassifier, ObliqueTreeClassifier

GRID = {"max_leaf_nodes": [2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64], "min_samples_leaf": [5]}
BUNDLED = {"breast cancer": datasets.load_breast_cancer, "wine": datasets.load_wine}
# Each file's target, and what pandas needs to read it.
SHARED = {
    "optimal/bank.txt": (0, {"sep": " ", "header": None}),
    "optimal/wilt.txt": (0, {"sep": " ", "header": None}),
    "optimal/segment.txt": (0, {"sep": " ", "header": None}),
    "optimal/magic.txt": (0, {"sep": " ", "header": None}),
    "tables/winequality-red.csv": ("quality", {"sep": None, "engine": "python"}),
    "tables/bank.csv": ("y", {"sep": ";"}),
    "tables/german.data": (20, {"sep": " ", "header": None}),
}


def outcome(kind, X, y, train, test, grid=None):
    """Held-out accuracy, and the number of splits."""
    model, X_train = kind(), X.iloc[train]
    if grid is None:
        model.fit(X_train, y[train])
    else:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            model = foldwise.GridSearchCV(model, grid).fit(X_train, y[train]).best_estimator_
    return model.score(X.iloc[test], y[test]), model.get_n_leaves() - 1


def components(X, train):
    numbers = X.select_dtypes("number")
    pca = make_pipeline(SimpleImputer(), StandardScaler(), PCA()).fit(numbers.iloc[train])
    turned = pd.DataFrame(pca.transform(numbers), X.index).add_prefix("component ")
    return turned.join(X.drop(columns=numbers.columns))


def row(work, against, ours, theirs, target="", met=None):
    shown = [f"{accuracy:.1%}, {splits:.3g} splits" for accuracy, splits in (ours, theirs)]
    return Row(work, against, *shown, f"{100 * (ours[0] - theirs[0]):+.1f} points", target, met)


def comparison(work, X, y, splits, grid=None):
    X, found = X.rename(columns=str), []
    for train, test in splits:
        entrants = [
            (ObliqueTreeClassifier, X),
            (DecisionTreeClassifier, X),
            (DecisionTreeClassifier, components(X, train)),
        ]
        found.append([outcome(kind, table, y, train, test, grid) for kind, table in entrants])
    ours, cart, after_pca = np.mean(found, axis=0)
    yield row(work, "CART", ours, cart)
    yield row(work, "PCA, then CART", ours, after_pca)


def rotated_rows(n_columns):
    X = np.random.default_rng(0).uniform(-1, 1, (21_000, n_columns))
    y, split = X[:, 0] > 0, (np.arange(1000), np.arange(1000, len(X)))
    upright = outcome(DecisionTreeClassifier, pd.DataFrame(X), y, *split)
    X[:, :2] = X[:, :2] @ [[1, 1], [-1, 1]] / np.sqrt(2)
    ours = outcome(ObliqueTreeClassifier, pd.DataFrame(X), y, *split)
    work = f"Two classes turned by 45°, 1,000 rows × {n_columns}"
    met = bool(1 <= ours[1] <= 3 and ours[0] >= upright[0] - 0.01)
    yield row(work, "CART before the turn", ours, upright, "1–3 splits, within 1 point", met)
    yield from comparison(work, pd.DataFrame(X), y, [split])


def real_tables():
    for name, load in BUNDLED.items():
        yield name, *load(return_X_y=True, as_frame=True)
    for name, (target, options) in SHARED.items():
        if (SHARED_DATA / name).is_file():
            table = pd.read_csv(SHARED_DATA / name, **options)
            yield name, table.drop(columns=target), table[target]


def run(scale):
    yield from rotated_rows(2)
    yield from rotated_rows(10)
    splitter = StratifiedShuffleSplit(
        max(1, min(5, round(5 * scale))), test_size=0.3, random_state=0
    )
    for name, X, y in real_tables():
        yield from comparison(name, X, y.to_numpy(), splitter.split(X, y), GRID)
