"""The trees against scikit-learn's, which are the same wherever no column has over 255 values."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble

import foldwise
from foldwise import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from foldwise.families.boosting import booster
from foldwise.families.boosting.binning import Bins, bin_numbers, find_thresholds
from tests.families.boosting.tables import estimator, outputs, paths, table, target

SMOOTH_LOSSES = ["log_loss", "classes", "squared_error", "poisson", "gamma"]


@pytest.mark.parametrize("loss", SMOOTH_LOSSES)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"l2_regularization": 7.0, "max_depth": 3, "learning_rate": 0.4},
        {"max_leaf_nodes": None, "min_samples_leaf": 45},
        {"interaction_cst": [[0, 1], [1, 2, 3]]},
        {"interaction_cst": "pairwise"},
    ],
    ids=str,
)
def test_scores_equal_scikit_learns(loss, weighted, params):
    X, score = table()
    y, weights = target(score, loss), np.random.default_rng(1).uniform(0.2, 3, len(X))
    ours, theirs = (
        estimator(library, loss, max_iter=5, **params).fit(X, y, weights if weighted else None)
        for library in (foldwise, ensemble)
    )
    assert np.ptp(outputs(theirs, X)) > 0.3
    assert_allclose(outputs(ours, X), outputs(theirs, X), atol=2e-5)


def monotone_tree(X, y, directions, l2, depth, low=-np.inf, high=np.inf):
    """Each row's value, from trying every cut. Two children's mean bounds their subtrees."""

    def leaf(rows):
        value = np.clip(y[rows].sum() / (rows.sum() + l2), low, high)
        return value, ((y[rows] - value) ** 2).sum() + l2 * value**2

    value, least = leaf(np.ones(len(y), bool))
    best, least = None, least - 1e-9
    for x, direction in zip(X.T, directions, strict=True) if depth else ():
        for left in (x <= cut for cut in np.unique(x) if 10 <= (x <= cut).sum() <= len(x) - 10):
            (a, left_loss), (b, right_loss) = leaf(left), leaf(~left)
            if direction * (b - a) >= 0 and left_loss + right_loss < least:
                best, least = (left, direction, (a + b) / 2), left_loss + right_loss
    values = np.full(len(y), value)
    if best:
        left, direction, middle = best
        bounds = [(low, middle), (middle, high)][::direction] if direction else [(low, high)] * 2
        for rows, own in zip((left, ~left), bounds, strict=True):
            values[rows] = monotone_tree(X[rows], y[rows], directions, l2, depth - 1, *own)
    return values


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("l2", [0.0, 5.0])
def test_a_monotone_tree_equals_brute_force(seed, l2):
    (X, y), directions = table(400, seed, blanks=False), [1, 1, -1, 0, 0, 0]
    params = {"max_depth": 4, "min_samples_leaf": 10, "l2_regularization": l2, "learning_rate": 1}
    model = HistGradientBoostingRegressor(max_iter=1, monotonic_cst=directions, **params)
    expected = y.mean() + monotone_tree(X, y - y.mean(), directions, l2, 4)
    assert len(np.unique(expected)) > 8
    assert_allclose(model.fit(X, y).predict(X), expected, atol=1e-5)


@pytest.mark.parametrize("loss", ["log_loss", "squared_error", "poisson", "quantile"])
@pytest.mark.parametrize("seed", range(3))
def test_a_constraint_holds_for_every_input(loss, seed):
    X, score = table(600, seed)
    directions = [-1, 1, 0, 1, -1, 0]  # Mostly against the data.
    params = {"min_samples_leaf": 2, "subsample": 0.7, "warmup_iter": 10, "random_state": seed}
    params["max_thresholds"] = 5 * seed or None
    model = estimator(foldwise, loss, max_iter=25, monotonic_cst=directions, **params)
    model.fit(X, target(score, loss))
    rows, steps = table(60, seed + 10)[0] * 1.5, np.arange(-4.5, 4.5, 0.1)
    moved = 0.0
    for column in np.flatnonzero(directions):
        grid = rows.repeat(len(steps), axis=0)
        grid[:, column] = np.tile(steps, len(rows))
        changes = np.diff(outputs(model, grid).reshape(len(rows), -1)) * directions[column]
        assert changes.min() >= 0
        moved += changes.sum()
    assert moved > 0


def test_a_blank_may_lie_on_either_side_of_a_monotone_column():
    X = np.append(np.arange(100.0), [np.nan] * 50)[:, None]
    model = HistGradientBoostingRegressor(monotonic_cst=[1]).fit(X, np.nan_to_num(X[:, 0] * 0 + 5))
    assert_allclose(model.predict([[0], [99], [np.nan]]), [5, 5, 0], atol=1e-3)


@pytest.mark.parametrize("loss", ["quantile", "absolute_error"])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_quantile_has_its_share_of_new_rows_below_it(loss, weighted):
    (X, y), (new, new_y) = table(4000), table(4000, seed=1)
    weights = np.where(X[:, 0] > 0, 3.0, 1.0) if weighted else None
    ours, theirs = (
        estimator(library, loss, max_leaf_nodes=8, max_iter=60).fit(X, y, weights).predict(new)
        for library in (foldwise, ensemble)
    )
    share = 0.8 if loss == "quantile" else 0.5
    assert np.mean(new_y <= ours) == pytest.approx(share, abs=0.035)
    own, other = (np.mean((new_y - each) * (share - (new_y < each))) for each in (ours, theirs))
    assert own == pytest.approx(other, rel=0.04)


@pytest.mark.parametrize("seed", range(5))
def test_a_split_of_levels_is_the_best_of_all_sets(seed):
    rng = np.random.default_rng(seed)
    levels = rng.permutation(np.arange(7).repeat(60))
    y = rng.normal(size=7)[levels] + rng.normal(size=len(levels))
    X = np.where(levels == 6, np.nan, levels)[:, None]
    params = {"max_iter": 1, "max_leaf_nodes": 2, "learning_rate": 1, "categorical_features": [0]}
    found = np.sum((HistGradientBoostingRegressor(**params).fit(X, y).predict(X) - y) ** 2)
    sides = (np.isin(levels, own) for size in (1, 2, 3) for own in combinations(range(7), size))
    best = min(y[side].var() * side.sum() + y[~side].var() * (~side).sum() for side in sides)
    assert found == pytest.approx(best)


def large_fit(n_jobs, loss="classes"):
    X, score = table(9000)
    X = np.column_stack([X, np.random.default_rng(0).normal(size=(len(X), 29)), X[:, 0]])
    X[:, 5] = np.abs(X[:, 5] * 10).round()
    params = {"subsample": 0.6, "max_features": 0.5, "interaction_penalty": 1, "random_state": 3}
    params["max_thresholds"] = 30
    model = estimator(foldwise, loss, max_iter=4, categorical_features=[5], n_jobs=n_jobs, **params)
    return outputs(model.fit(X, target(score, loss), 1 + np.arange(len(X)) % 3), X)


@pytest.mark.parametrize("loss", ["classes", "quantile"])
def test_the_trees_do_not_depend_on_threads_or_pauses(monkeypatch, loss):
    alone = large_fit(1, loss)
    assert_array_equal(large_fit(2, loss), alone)
    monkeypatch.setattr(booster, "resolve_jobs", lambda n_jobs: 5)  # More tasks than threads.
    monkeypatch.setattr(booster, "_EFFORT_PER_CALL", 100_000)
    monkeypatch.setattr(booster, "_NODES_PER_BATCH", 1)
    for n_jobs in (1, 3):
        assert_array_equal(large_fit(n_jobs, loss), alone)


def test_fits_side_by_side_do_not_disturb_each_other():
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(large_fit, [2, 2, 2]))
    assert_array_equal(found, [large_fit(1)] * 3)


def test_a_long_fit_gives_python_control_within_one_tree(monkeypatch):
    calls, take_part = [], booster.take_part

    def interrupted(work, board, thread):
        take_part(work, board, thread)
        calls.append(work.state[0].copy())
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt

    monkeypatch.setattr(booster, "take_part", interrupted)
    monkeypatch.setattr(booster, "_EFFORT_PER_CALL", 100_000)
    X, y = table()
    model = HistGradientBoostingRegressor(max_iter=10**6, n_jobs=1)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert (calls[0]["round"], len(calls)) == (0, 1)
    assert not hasattr(model, "n_iter_")


@pytest.mark.parametrize(("outcome", "weight"), [(1e-80, 1), (1e90, 1), (1, 1e-60), (1, 1e60)])
def test_the_units_of_the_outcome_and_of_the_weights_do_not_matter(outcome, weight):
    X, y = table()
    model = HistGradientBoostingRegressor(max_iter=5)
    expected = model.fit(X, y).predict(X)
    assert_allclose(model.fit(X, y * outcome, weight).predict(X) / outcome, expected, atol=1e-5)


def test_a_large_offset_and_a_constant_outcome_are_predicted():
    X, y = table()
    model = HistGradientBoostingRegressor(max_iter=5)
    assert_allclose(model.fit(X, y + 1e9).predict(X) - 1e9, model.fit(X, y).predict(X), atol=1e-4)
    assert_array_equal(model.fit(X, np.full(len(X), 7.0)).predict(X), 7.0)
    assert not model.feature_importances_.any()


def test_separated_classes_keep_finite_scores():
    X = np.arange(200.0)[:, None]
    model = HistGradientBoostingClassifier(max_iter=300, learning_rate=1, min_samples_leaf=1)
    scores = model.fit(X, X[:, 0] > 99).decision_function(X)
    assert_array_equal(scores > 0, X[:, 0] > 99)
    assert 5 < np.abs(scores).min() <= np.abs(scores).max() < 30


def test_rows_and_columns_are_drawn_in_their_shares():
    X, y = table(4000, blanks=False)
    params = {"max_iter": 300, "max_leaf_nodes": 2, "learning_rate": 1e-4, "random_state": 0}
    trees = (
        HistGradientBoostingRegressor(subsample=0.3, max_features=0.3, **params).fit(X, y)._ensemble
    )
    roots = trees.roots[:-1]
    assert trees.cover[roots].mean() == pytest.approx(1200, abs=6)
    assert trees.cover[roots].std() == pytest.approx(np.sqrt(4000 * 0.3 * 0.7), rel=0.15)
    # The first column always wins when it is one of the two that are drawn.
    assert np.mean(trees.column[roots] == 0) == pytest.approx(2 / 6, abs=0.07)


def test_each_threshold_can_be_drawn_and_a_drawn_split_is_the_one_applied():
    X = np.append(np.arange(40.0).repeat(3), [np.nan] * 9)[:, None]
    y = np.nan_to_num(X[:, 0], nan=20)
    params = {"max_leaf_nodes": 2, "min_samples_leaf": 1, "learning_rate": 1e-6, "random_state": 0}
    trees = (
        HistGradientBoostingRegressor(max_iter=600, max_thresholds=1, **params).fit(X, y)._ensemble
    )
    roots = trees.roots[:-1]
    assert_array_equal(np.unique(trees.threshold[roots]), np.arange(39) + 0.5)
    left_rows = 3 * (trees.threshold[roots] + 0.5) + 9 * (1 - trees.blank_right[roots])
    assert_array_equal(trees.cover[roots + 1], left_rows)


def test_the_interaction_penalty_keeps_only_real_pairs():
    X, y = table(3000, blanks=False)
    models = (HistGradientBoostingRegressor(interaction_penalty=each) for each in (0, 25))
    free, penalised = (set(paths(model.fit(X, y)._ensemble)) for model in models)
    assert any(5 in path and len(path) > 1 for path in free)
    assert not any(5 in path and len(path) > 2 for path in penalised)
    assert {2, 3} in penalised


def test_the_learning_rate_warms_up_from_a_quarter():
    X = np.arange(100.0)[:, None]
    model = HistGradientBoostingRegressor(max_iter=4, learning_rate=0.4, warmup_iter=2)
    left = [1 - 2 * (each[-1] - 0.5) for each in model.fit(X, X[:, 0] > 49).staged_predict(X)]
    assert_allclose(left, np.cumprod([0.9, 0.8, 0.6, 0.6]), rtol=1e-6)


@pytest.mark.parametrize("most", [2, 10, 255])
def test_bins_are_even_and_equal_a_search(most):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.lognormal(size=5000) * (rng.random(5000) < 0.5), rng.random(5000)])
    X[::9] = np.nan
    found = [find_thresholds(x, None, most) for x in X.T]
    columns = np.empty((2, len(X)), np.uint8)
    bin_numbers(X, None, [Bins(at, len(own) + 1, own) for at, own in enumerate(found)], columns)
    for x, thresholds, bins in zip(X.T, found, columns, strict=True):
        assert_array_equal(
            bins, np.where(np.isnan(x), len(thresholds) + 1, thresholds.searchsorted(x))
        )
        # The zeros take one bin, and leave the rest to the other values.
        sizes = np.bincount(bins[x > 0])
        assert 0.95 * most <= len(thresholds) + 1 <= most
        assert sizes.max() <= 1.3 * sizes.sum() / (most - 1) + 1


def test_a_weight_places_bins_as_repeated_rows_would():
    rng = np.random.default_rng(0)
    x, repeats = rng.normal(size=500), rng.integers(1, 5, 500)
    assert_array_equal(
        find_thresholds(x, repeats * 1.0, 16), find_thresholds(x.repeat(repeats), None, 16)
    )


@pytest.mark.parametrize("low", [1e-9, 20250311, 1.7e308, 0.1])
def test_adjacent_floats_are_told_apart(low):
    X, y = np.repeat([[low], [np.nextafter(low, np.inf)]], 30, axis=0), np.arange(60) // 30
    assert_array_equal(HistGradientBoostingClassifier(max_iter=3).fit(X, y).predict(X), y)
