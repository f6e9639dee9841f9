"""Every split of a forest's tree is the best one, by brute force or by the tree engine."""

import numpy as np
import pytest

from foldwise import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from foldwise.families.forest.growth import grower
from foldwise.families.tree.fitted.nodes import LEVELS
from tests.families.tree.oracle import NOMINAL, awkward_table, best_split, mass, same_tree

TASKS = [
    (0, "squared_error"),
    (2, "gini"),
    (2, "entropy"),
    (3, "gini"),
    (4, "entropy"),
    (3, "misclassification"),
]


def fit_forest(X, y, weights, criterion, n_trees=2, **params):
    kind = RandomForestRegressor if criterion == "squared_error" else RandomForestClassifier
    return kind(n_trees, criterion=criterion, **params).fit(X, y, weights)


def walk(tree, X, rows):
    """Each node with its rows, and for a split the mask of those that go left."""
    waiting = [(0, rows)]
    while waiting:
        node, rows = waiting.pop()
        if tree.is_leaf[node]:
            yield node, rows, None
            continue
        x, first = X[rows, tree.column[node]], tree.first_child[node]
        left = x <= tree.threshold[node]
        if tree.kind[node] == LEVELS:
            part = slice(tree.start[node], tree.stop[node])
            assert tree.level_code[part].tolist() == np.unique(x[~np.isnan(x)]).tolist()
            left = np.isin(x, tree.level_code[part][tree.level_branch[part] == 0])
        assert tree.missing_seen[node] == np.isnan(x).any()
        left[np.isnan(x)] = tree.missing_share[first] == 1
        yield node, rows, left
        waiting += [(first, rows[left]), (first + 1, rows[~left])]


def gain_of(y, weights, left, criterion):
    sides = sum(mass(y[side], weights[side], criterion) for side in (left, ~left))
    return mass(y, weights, criterion) - sides


def tree_weights(forest, weights, n_rows):
    for drawn in forest.estimators_samples_:
        counts = np.bincount(drawn, minlength=n_rows).astype(float)
        yield counts if forest.bootstrap or weights is None else weights


@pytest.mark.parametrize(("n_classes", "criterion"), TASKS)
@pytest.mark.parametrize("seed", range(4))
def test_splits_are_the_best_by_brute_force(n_classes, criterion, seed):
    rng = np.random.default_rng([seed, n_classes])
    X, y, weights = awkward_table(rng, 70, n_classes, weighted=seed > 0)
    least_rows, share = [(1, 0.0), (1, 0.0), (4, 0.0), (1, 0.06)][seed]
    forest = fit_forest(
        X, y, weights, criterion, 1, max_features=None, bootstrap=seed % 2 == 0, random_state=seed,
        min_samples_leaf=least_rows, min_weight_fraction_leaf=share, categorical_features=NOMINAL,
    )  # fmt: skip
    (tree,), (w,) = forest._trees_in_input_codes(), tree_weights(forest, weights, len(X))
    tree.validate(X.shape[1])
    assert tree.n_leaves > 2
    for node, rows, left in walk(tree, X, np.flatnonzero(w)):
        loss = mass(y[rows], w[rows], criterion)
        assert (tree.rows[node], tree.weight[node]) == pytest.approx((len(rows), w[rows].sum()))
        assert tree.impurity[node] * tree.weight[node] == pytest.approx(loss, abs=1e-9)
        labels = np.unique(y) if n_classes else None
        outcomes = y[rows, None] == labels if n_classes else y[rows, None]
        assert tree.estimate[node] == pytest.approx(w[rows] @ outcomes / w[rows].sum(), abs=1e-9)
        if np.ptp(y[rows]) == 0:
            assert left is None
            continue
        best = best_split(X[rows], y[rows], w[rows], criterion, least_rows, share * w.sum())
        if left is None:
            assert best is None or (criterion == "misclassification" and best[0] < 1e-9)
        else:
            assert gain_of(y[rows], w[rows], left, criterion) == pytest.approx(best[0], abs=1e-9)


def large_table(rng, n_rows, n_classes):
    """Large enough for histograms: heavy tails, ties, a spike at 0, blanks and many levels."""
    X = rng.normal(size=(n_rows, 7))
    X[:, 1], X[:, 2], X[:, 3] = X[:, 1].round(1), X[:, 2].clip(0), X[:, 3] > 1
    X[:, 6] = rng.integers(25, size=n_rows)
    y = X[:, :5] @ rng.normal(size=5) / 2 + X[:, 6] % 3 / 2 + rng.standard_t(2, n_rows)
    for column in (1, 4, 6):
        X[rng.random(n_rows) < np.where(y > rng.normal(), *rng.random(2) / 3), column] = np.nan
    return X, (y * 0.6).round().astype(int) % n_classes if n_classes else y


@pytest.mark.parametrize(("n_classes", "criterion"), TASKS)
@pytest.mark.parametrize("seed", range(4))
def test_splits_of_large_nodes_gain_as_much_as_the_tree_engines(n_classes, criterion, seed):
    rng = np.random.default_rng([seed, n_classes])
    X, y = large_table(rng, 2500, n_classes)
    weights = rng.lognormal(0, 2, len(X)) if seed % 2 else None
    params = {"min_samples_leaf": 9 if seed > 1 else 1, "categorical_features": [6]}
    forest = fit_forest(
        X, y, weights, criterion, 1, max_features=None, bootstrap=weights is None,
        random_state=seed, **params,
    )  # fmt: skip
    (tree,), (w,) = forest._trees_in_input_codes(), tree_weights(forest, weights, len(X))
    kind = DecisionTreeClassifier if n_classes else DecisionTreeRegressor
    stump = kind(criterion=criterion, max_depth=1, **params)
    splits = [
        (rows, left) for _, rows, left in walk(tree, X, np.flatnonzero(w)) if left is not None
    ]
    splits = [(rows, left) for rows, left in splits if len(rows) > 24]
    assert len(splits) > 3
    for rows, left in splits[:: 1 + len(splits) // 60]:
        expected = stump.fit(X[rows], y[rows], w[rows]).apply(X[rows]) == 1
        gains = [gain_of(y[rows], w[rows], side, criterion) for side in (left, expected)]
        assert gains[0] == pytest.approx(gains[1], rel=1e-7)


@pytest.mark.parametrize(("n_classes", "criterion"), TASKS[:4])
def test_a_split_is_the_best_of_its_own_column_when_columns_are_drawn(n_classes, criterion):
    X, y = large_table(np.random.default_rng(5), 400, n_classes)
    forest = fit_forest(X, y, None, criterion, 1, max_features=2, max_depth=5, random_state=0)
    (tree,), (w,) = forest._trees_in_input_codes(), tree_weights(forest, None, len(X))
    stump = (DecisionTreeClassifier if n_classes else DecisionTreeRegressor)(
        criterion=criterion, max_depth=1
    )
    assert len(set(tree.column)) > 3
    for node, rows, left in walk(tree, X, np.flatnonzero(w)):
        if left is not None:
            x = X[rows][:, [tree.column[node]]]
            expected = stump.fit(x, y[rows], w[rows]).apply(x) == 1
            gains = [gain_of(y[rows], w[rows], side, criterion) for side in (left, expected)]
            assert gains[0] == pytest.approx(gains[1])


def test_columns_are_drawn_evenly_and_a_tie_favors_none():
    X = np.tile(np.arange(40.0)[:, None], 4)
    for max_features in (1, None):
        forest = RandomForestClassifier(800, max_features=max_features, random_state=0)
        assert forest.fit(X, X[:, 0] > 20).feature_importances_ == pytest.approx(0.25, abs=0.05)


def test_drawing_goes_on_until_a_column_varies():
    X = np.zeros((100, 30))
    X[:, 17], X[:, 3] = np.arange(100), np.nan
    y = np.arange(100) // 5 % 2
    forest = RandomForestClassifier(3, max_features=1, bootstrap=False, random_state=0).fit(X, y)
    assert forest.predict_proba(X)[:, 1].tolist() == y.tolist()


def test_a_split_that_gains_nothing_is_made_for_xor():
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (30, 1))
    y = X[:, 0] ^ X[:, 1]
    assert RandomForestClassifier(2, bootstrap=False).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(("scale", "offset"), [(1e-100, 0), (1e90, 0), (1, 2.0**40)])
def test_the_scale_and_offset_of_the_outcome_change_no_split(scale, offset):
    X, y = large_table(np.random.default_rng(0), 600, 0)
    y = (y * 64).round() / 64
    plain, moved = (
        RandomForestRegressor(2, random_state=0).fit(X, each) for each in (y, y * scale + offset)
    )
    assert np.array_equal(plain.apply(X), moved.apply(X))


@pytest.mark.parametrize(("n_classes", "criterion"), TASKS[:5])
def test_very_uneven_weights_leave_no_node_unsplit(n_classes, criterion):
    rng = np.random.default_rng(0)
    X, y = large_table(rng, 1500, n_classes)
    weights = 10.0 ** rng.choice([-20, -12, -7, 0], len(X), p=[0.3, 0.3, 0.38, 0.02])
    forest = fit_forest(X, y, weights, criterion, 3, bootstrap=False, random_state=0)
    assert forest.predict(X) == pytest.approx(y)


def test_thresholds_are_those_of_the_tree_engine():
    largest = np.finfo(float).max
    pairs = [(0.1, 0.2), (-1, 1), (0, 5e-324), (1, np.nextafter(1, 2)), (1.6e308, largest)]
    for pair in [*pairs, (-1234.56, -1234.55), (3, np.nan)]:
        X, y = np.array(pair)[:, None], [0, 1]
        forest = RandomForestClassifier(1, bootstrap=False).fit(X, y)
        assert forest.predict(X).tolist() == y
        expected = DecisionTreeClassifier().fit(X, y)._tree.threshold[0]
        assert forest._trees()[0].threshold[0] == (
            pytest.approx(expected) if pair[0] > 1e300 else expected
        )


def test_growth_that_pauses_after_every_node_gives_the_same_trees(monkeypatch):
    X, y = large_table(np.random.default_rng(0), 300, 3)
    forest = RandomForestClassifier(3, random_state=0, categorical_features=[6])
    expected = forest.fit(X, y)._trees()
    monkeypatch.setattr(grower, "_CELLS_PER_CALL", 1)
    assert all(map(same_tree, forest.fit(X, y)._trees(), expected))
