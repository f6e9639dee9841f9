"""Predictions and Shapley values against their definitions, and against shap."""

from itertools import combinations
from math import comb

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble

import foldwise
from foldwise.families.ensemble import prediction, shapley
from foldwise.families.forest.form import mean_of_trees
from tests.families.boosting.tables import estimator, table, target


def expected(trees, row, known):
    """The scores of a row of which only some columns are known."""
    sets, scores = trees.level_sets(), trees.start.copy()

    def mean(root, node):
        left, x = root + trees.first_child[node], row[trees.column[node]]
        if left == root:
            return trees.value[node]
        if trees.column[node] not in known:
            return (
                sum(mean(root, at) * trees.cover[at] for at in (left, left + 1)) / trees.cover[node]
            )
        if trees.level_set[node] >= 0:
            return mean(
                root, left + ((x in sets[trees.level_set[node]]) != trees.blank_right[node])
            )
        return mean(
            root, left + (trees.blank_right[node] if np.isnan(x) else x > trees.threshold[node])
        )

    for root, first in zip(trees.roots, trees.outputs, strict=False):
        scores[first : first + trees.value.shape[1]] += mean(root, root)
    return scores


def by_definition(worth, players, gain):
    """The mean of `gain` over the sizes of a coalition, and over the coalitions of each size."""
    sizes = range(len(players) + 1)
    coalitions = (frozenset(each) for size in sizes for each in combinations(players, size))
    return sum(gain(worth, each) / comb(len(players), len(each)) for each in coalitions) / len(
        sizes
    )


@pytest.fixture(scope="module", params=["boosting", "boosting classes", "forest", "forest classes"])
def fitted(request):
    """A model with blanks, levels and columns that repeat on a path, and rows that it never saw."""
    (X, y), (new, _) = table(300), table(300, seed=1)
    X, new = X[:, :5], new[:, :5] * 1.2
    X[:, 3], new[:, 3] = np.abs(X[:, 3] * 3).round() * 2, np.abs(new[:, 3] * 6).round()
    has_classes = "classes" in request.param
    y = target(y, "classes") if has_classes else y
    params = {"categorical_features": [3], "min_samples_leaf": 2, "random_state": 0}
    if "boosting" in request.param:
        loss = "classes" if has_classes else "squared_error"
        model = estimator(foldwise, loss, max_iter=2, max_leaf_nodes=40, **params).fit(X, y)
        scores = model.decision_function(new) if has_classes else model.predict(new)[:, None]
        return model._ensemble_in_input_codes(), new, scores
    kind = foldwise.RandomForestClassifier if has_classes else foldwise.RandomForestRegressor
    model = kind(3, **params).fit(X, y)
    scores = model.predict_proba(new) if has_classes else model.predict(new)[:, None]
    return mean_of_trees(model._trees_in_input_codes()), new, scores


def test_scores_equal_a_walk_of_each_tree_and_the_estimators(fitted, monkeypatch):
    trees, X, scores = fitted
    assert (trees.level_set >= 0).any()
    found = prediction.predict_scores(trees, X)
    assert_allclose(found, scores, atol=1e-12)
    assert_array_equal(found[:40], [expected(trees, row, range(5)) for row in X[:40]])
    monkeypatch.setattr(prediction, "_ROWS_AT_ONCE", 7)
    monkeypatch.setattr(prediction, "_LEAVES_PER_CALL", 14)
    assert_array_equal(prediction.predict_scores(trees, np.asfortranarray(X)), found)
    assert prediction.predict_scores(trees, X[:0]).shape == (0, found.shape[1])


def test_values_and_interactions_equal_brute_force_and_add_up(fitted):
    trees, X, scores = fitted
    toward = np.random.default_rng(0).normal(size=scores.shape)
    values = shapley.shapley_values(trees, X, toward)
    pairs = shapley.interactions(trees, X, toward, 3)
    moved = ((scores - shapley.expected_scores(trees)) * toward).sum(axis=1)
    assert_allclose(values.sum(axis=1), moved, atol=1e-12)
    assert np.abs(pairs).max() > 1e-3
    assert not pairs[:, 3].any()
    subsets = [frozenset(each) for size in range(6) for each in combinations(range(5), size)]
    for at in (0, 1, 130, *np.flatnonzero(np.isnan(X).any(axis=1))[:2]):
        worth = {known: expected(trees, X[at], known) @ toward[at] for known in subsets}
        for i in range(5):
            others = set(range(5)) - {i}
            value = by_definition(worth, others, lambda v, s, i=i: v[s | {i}] - v[s])
            assert values[at, i] == pytest.approx(value, abs=1e-12)
            pair = by_definition(
                worth,
                others - {3},
                lambda v, s, i=i: v[s | {i, 3}] - v[s | {i}] - v[s | {3}] + v[s],
            )
            assert i == 3 or pairs[at, i] == pytest.approx(pair, abs=1e-12)


@pytest.mark.parametrize("loss", ["log_loss", "squared_error"])
def test_values_equal_shaps_for_the_same_trees(loss):
    shap = pytest.importorskip("shap")
    X, score = table(blanks=False)
    X = X.round().clip(-1, 1)  # So that both libraries put each threshold in the same gap.
    ours, theirs = (
        estimator(library, loss, max_iter=5, max_leaf_nodes=12).fit(X, target(score, loss))
        for library in (foldwise, ensemble)
    )
    explainer, rows, toward = shap.TreeExplainer(theirs), X[:50], np.ones((50, 1))
    values = shapley.shapley_values(ours._ensemble, rows, toward)
    assert np.abs(values).max() > 0.1
    assert_allclose(values, explainer.shap_values(rows), atol=1e-5)
    pairs = shapley.interactions(ours._ensemble, rows, toward, 0)
    assert_allclose(pairs[:, 1:], 2 * explainer.shap_interaction_values(rows)[:, 0, 1:], atol=1e-5)


def test_a_path_of_sixty_columns_still_adds_up():
    X = np.tile(np.eye(60), (3, 1))
    model = foldwise.RandomForestRegressor(1, bootstrap=False).fit(X, X @ 1.1 ** np.arange(60))
    trees = mean_of_trees(model._trees_in_input_codes())
    assert trees.depths.max() == 59
    values = shapley.shapley_values(trees, X, np.ones((len(X), 1)))
    assert_allclose(
        values.sum(axis=1) + shapley.expected_scores(trees), model.predict(X), rtol=1e-9
    )
