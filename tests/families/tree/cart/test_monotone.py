import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from numpy.testing import assert_allclose

import foldwise
from foldwise import DecisionTreeClassifier, DecisionTreeRegressor, GridSearchCV, InputError


def waves(seed, rows=400):
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (rows, 3)).astype(np.float32).astype(float)
    y = X[:, 0] + np.sin(4 * X[:, 0]) - X[:, 1] * X[:, 2] - X[:, 1] + random.normal(size=rows)
    return X, y, random.uniform(0.5, 2, rows)


@pytest.mark.parametrize("criterion", ["squared_error", "gini", "entropy"])
@pytest.mark.parametrize("seed", range(4))
def test_it_equals_scikit_learns_tree(criterion, seed):
    X, y, weights = waves(seed)
    name, y = ("Regressor", y) if criterion == "squared_error" else ("Classifier", y > 0)
    options = {"monotonic_cst": [1, -1, 0], "max_depth": 4, "min_samples_leaf": 12}
    ours, theirs = (
        getattr(module, f"DecisionTree{name}")(criterion=criterion, **options).fit(X, y, weights)
        for module in (foldwise, sklearn.tree)
    )
    method = "predict" if name == "Regressor" else "predict_proba"
    assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-9)


@pytest.mark.parametrize(
    "options", [{}, {"shrinkage": 10, "max_leaf_nodes": 30}, {"ccp_alpha": 0.01}]
)
def test_it_is_monotone_with_blanks_levels_pruning_and_shrinkage(options):
    X, y, _ = waves(0, 1500)
    frame = pd.DataFrame({"up": X[:, 0], "down": X[:, 1], "kind": pd.cut(X[:, 2], 6).astype(str)})
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1)
    tree = DecisionTreeRegressor(monotonic_cst={"up": 1, "down": -1}, **options).fit(frame, y)
    assert tree.score(frame, y) > 0.5
    for name, sign in (("up", 1), ("down", -1)):
        curves = [tree.predict(frame.assign(**{name: x})) for x in np.linspace(-2, 2, 40)]
        assert (sign * np.diff(curves, axis=0)).min() >= -1e-12


def test_a_search_obeys_it_and_more_classes_are_refused():
    X, y, _ = waves(0)
    search = GridSearchCV(DecisionTreeRegressor(monotonic_cst=[-1, 0, 0]), {"max_depth": [1, 2, 3]})
    free = GridSearchCV(DecisionTreeRegressor(), {"max_depth": [1, 2, 3]})
    assert search.fit(X, y).best_score_ < free.fit(X, y).best_score_ - 0.1
    with pytest.raises(InputError, match="two classes or a quantity"):
        DecisionTreeClassifier(monotonic_cst=[1, 0, 0]).fit(X, np.digitize(y, [-1, 1]))
