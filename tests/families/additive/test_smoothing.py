"""Each column's own smoothness, its bands, and monotone curves."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special
from sklearn.exceptions import ConvergenceWarning

from foldwise import AdditiveLogisticRegression, AdditiveRegression, GridSearchCV, InputError
from foldwise.families.additive.basis import Basis, CurvePenalty, place_knots
from tests.families.additive.test_estimator import customers

pytestmark = pytest.mark.filterwarnings("error")

SHAPES = [lambda x: np.sin(3 * x), lambda x: x / 2, lambda x: 1.5 * (x > 0.37), np.zeros_like]


def automatic(**params):
    return AdditiveLogisticRegression(**{"smoothing": "auto", "n_knots": 32} | params)


def shaped(rows, seed=0):
    """A wave, a line, a step and a useless column, and their true effects."""
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (rows, 4))
    effects = np.column_stack([shape(x) for shape, x in zip(SHAPES, X.T, strict=True)])
    effects -= effects.mean(axis=0)
    return X, effects, random


def test_a_wave_a_line_and_a_step_each_get_their_own_smoothness():
    X, effects, random = shaped(8000)
    model = automatic().fit(X, effects.sum(axis=1) + random.logistic(size=8000) > 0)
    errors = np.sqrt(((model.contributions(X) - effects) ** 2).mean(axis=0))
    assert (errors < [0.12, 0.05, 0.12, 1e-12]).all()
    step = model.curve(2)
    assert np.diff(np.interp([0.35, 0.39], step.x, step.effect)) > 1.2
    assert np.abs(np.diff(np.interp(np.linspace(-2, 2, 9), *model.curve(1)[:2]), 2)).max() < 0.05


def test_most_useless_columns_are_dropped_and_the_rest_are_small():
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 41))
    parts = automatic().fit(X, X[:, 0] + random.logistic(size=2000) > 0).contributions(X)
    assert parts[:, 0].std() == pytest.approx(1, abs=0.15)
    assert parts[:, 1:].any(axis=0).mean() <= 0.15
    assert parts[:, 1:].std(axis=0).max() < 0.2


def test_a_column_is_not_dropped_for_having_a_twin():
    random = np.random.default_rng(0)
    x = random.normal(size=1000)
    X = np.column_stack([x] * 4)
    parts = automatic().fit(X, x / 2 + random.logistic(size=1000) > 0).contributions(X)
    assert parts.sum(axis=1).std() == pytest.approx(0.5, abs=0.15)


def test_an_effect_stays_bounded_where_one_class_fills_a_range():
    random = np.random.default_rng(0)
    X = random.uniform(0, 1, (20_000, 2)).round(2)
    y = np.select([X[:, 0] < 0.2, X[:, 0] > 0.7], [1, 0], random.random(20_000) < X[:, 1])
    model = automatic().fit(X, y)
    assert 1000 < np.exp(np.ptp(model.curve(0).effect)) < 100_000
    low, middle, high = model.predict_proba([[0.1, 0.5], [0.5, 0.5], [0.9, 0.5]])[:, 1]
    assert (low > 0.99, abs(middle - 0.5) < 0.05, high < 0.01) == (True, True, True)


@pytest.mark.parametrize("kind", ["two classes", "three classes", "quantity"])
def test_bands_hold_the_true_curves_about_as_often_as_they_claim(kind):
    hits = []
    for seed in range(15):
        X, effects, random = shaped(1500, seed)
        X, effects = X[:, :2], effects[:, :2]
        score, mix = effects.sum(axis=1), np.array([1, -1, 0])
        if kind == "quantity":
            model = AdditiveRegression().fit(X, score + random.normal(size=1500))
        elif kind == "two classes":
            model = automatic().fit(X, score + random.logistic(size=1500) > 0)
        else:
            model = automatic().fit(
                X, (score[:, None] * mix + random.gumbel(size=(1500, 3))).argmax(1)
            )
        for column in range(2):
            x, low, high = zip(*(model.band(column, level) for level in (0.8, 0.95)), strict=True)
            x = x[0]
            truth = SHAPES[column](x) - SHAPES[column](X[:, column]).mean()
            truth = truth[:, None] * mix if kind == "three classes" else truth
            hits.append(
                ((np.array(low) <= truth) & (truth <= np.array(high))).reshape(2, -1).mean(1)
            )
    narrow, wide = np.mean(hits, axis=0)
    assert 0.75 < narrow < 0.92
    assert wide > 0.92


def test_bands_widen_where_rows_are_few_and_where_columns_are_alike():
    random = np.random.default_rng(0)
    x, other, noise = random.normal(size=(3, 3000))

    def widths(first, second):
        y = first + second + noise
        knots, low, high = AdditiveRegression().fit(np.column_stack([x, second]), y).band(0)
        return np.interp([0, 1, 3], knots, high - low)

    wave = widths(np.sin(2 * x), other)
    assert wave[2] > 2 * wave[0]
    assert widths(x, x + other / 5)[1] > 2 * widths(x, other)[1]


def test_the_bands_of_levels_are_those_of_their_means():
    random = np.random.default_rng(0)
    for n_levels in (5, 700):
        level = random.integers(0, n_levels, 20 * 700)
        y = random.normal(0, 3, n_levels)[level] + random.normal(size=len(level))
        _, low, high = AdditiveRegression(categorical_features=[0]).fit(level[:, None], y).band(0)
        expected = np.sqrt(1 / np.bincount(level) - 1 / len(y))
        assert_allclose((high - low) / 2 / 1.96, expected, rtol=0.06)


def test_a_model_of_one_penalty_says_how_to_get_bands():
    with pytest.raises(InputError, match='smoothing="auto"'):
        AdditiveLogisticRegression().fit(*customers(200)).band("age")


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R with mgcv is not installed")
@pytest.mark.parametrize("family", ["binomial", "gaussian", "poisson"])
def test_curves_and_bands_agree_with_mgcv(family, tmp_path):
    X, effects, random = shaped(4000)
    X, score = X[:, :2], effects[:, :2].sum(axis=1)
    model, y = {
        "binomial": (automatic(), 1 * (score + random.logistic(size=4000) > 0)),
        "gaussian": (AdditiveRegression(), score + random.normal(size=4000)),
        "poisson": (AdditiveRegression(loss="poisson"), random.poisson(np.exp(score))),
    }[family]
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y}).to_csv(tmp_path / "table.csv")
    script = f"""
        m <- mgcv::gam(y ~ s(a, k = 20) + s(b), {family}, read.csv("table.csv"), method = "REML")
        p <- predict(m, type = "terms", se.fit = TRUE)
        write.table(cbind(p$fit, p$se.fit), row.names = FALSE, col.names = FALSE)
    """
    done = subprocess.run(["Rscript", "-e", script], cwd=tmp_path, capture_output=True, check=True)
    curves, errors = np.hsplit(np.loadtxt(done.stdout.splitlines()), 2)
    gaps = model.fit(X, y).contributions(X) - curves
    assert (np.sqrt((gaps**2).mean(axis=0)) < errors.mean(axis=0)).all()
    x, low, high = model.band(0)
    ours = np.interp(X[:, 0], x, high - low) / 2 / 1.96
    assert ours.mean() == pytest.approx(errors[:, 0].mean(), rel=0.25)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_both_solvers_find_the_same_curves_for_one_penalty(n_classes):
    frame, y = customers(600)
    y = y + (n_classes - 2) * (frame["debt"] > 0)
    plain = AdditiveLogisticRegression(tol=1e-8, class_weight="balanced").fit(frame, y)
    other = AdditiveLogisticRegression(tol=1e-8, class_weight="balanced", monotonic_cst={})
    assert_allclose(other.fit(frame, y).predict_proba(frame), plain.predict_proba(frame), atol=1e-6)


def test_monotone_curves_are_the_optimum_under_their_constraints():
    X, effects, random = shaped(500)
    X, y = X[:, :2], effects.sum(axis=1) + random.logistic(size=500) > 0
    X[:, 1] += X[:, 0]
    model = AdditiveLogisticRegression(n_knots=8, monotonic_cst=[1, 1], tol=1e-8).fit(X, y)
    basis = Basis([place_knots(x, None, 8) for x in X.T])
    design = np.column_stack([np.ones(500), basis.matrix(X).toarray()])
    Q = CurvePenalty(basis, np.ones(18, bool)).at(0.5, 3.0).quadratic.toarray()

    def objective(beta):
        scores = design @ beta
        value = np.logaddexp(0, scores).sum() - scores @ y + beta @ Q @ beta / 2
        return value, design.T @ (special.expit(scores) - y) + Q @ beta

    rises = np.vstack([np.diff(np.eye(19)[first : first + 8], axis=0) for first in (1, 10)])
    best = optimize.minimize(
        objective, np.zeros(19), jac=True, method="SLSQP", tol=1e-12,
        constraints=optimize.LinearConstraint(rises, 0), options={"maxiter": 500},
    )  # fmt: skip
    assert (rises @ best.x < 1e-7).sum() >= 2
    assert_allclose(model.decision_function(X), design @ best.x, atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("is_quantity", [False, True])
def test_a_monotone_column_holds_for_every_input_with_pairs_and_ordered_levels(seed, is_quantity):
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=(3, 1500))
    grade = random.integers(0, 5, 1500)
    score = a + 2 * np.sin(3 * a) + 2 * a * b + 2 * b * c - grade + 2 * (grade == 3)
    score += random.logistic(size=1500)
    levels = pd.CategoricalDtype(["e", "d", "c", "b", "a"], ordered=True)
    frame = pd.DataFrame(
        {"a": a, "b": b, "c": c, "grade": pd.Categorical.from_codes(grade, dtype=levels)}
    )
    params = {"pairs": 5, "monotonic_cst": {"a": 1, "grade": -1}}
    model = AdditiveRegression(**params) if is_quantity else automatic(**params)
    model.fit(frame, score if is_quantity else score > -2)
    assert model.pairs_ == [("b", "c")]
    predict, rows = getattr(model, "decision_function", model.predict), frame[:100]
    rising = np.diff([predict(rows.assign(a=value)) for value in np.linspace(-5, 5, 60)], axis=0)
    grades = (pd.Categorical([each] * 100, dtype=levels) for each in levels.categories)
    falling = np.diff([predict(rows.assign(grade=each)) for each in grades], axis=0)
    assert rising.min() >= 0 < rising.max()
    assert falling.max() <= 0 > falling.min()


def test_a_column_that_runs_against_its_constraint_is_flat():
    X, effects, random = shaped(1000)
    y = effects[:, :2].sum(axis=1) + random.normal(size=1000)
    assert np.ptp(AdditiveRegression(monotonic_cst={1: -1}).fit(X, y).curve(1).effect) < 1e-6


@pytest.mark.parametrize("params", [{}, {"pairs": 3}, {"monotonic_cst": {"debt": -1}}])
def test_units_order_and_weights_for_repeats_make_no_difference(params):
    frame, y = customers(900)
    y = np.where(frame["plan"] == "plus", frame["age"] > 50, y & (frame["age"] < 60))
    counts = np.arange(900) % 4
    expected = automatic(**params).fit(frame, y, counts).predict_proba(frame)
    moved, rows = frame.assign(age=frame["age"] * 1e150), np.arange(900).repeat(counts)[::-1]
    model = automatic(**params).fit(moved.iloc[rows], y[rows])
    assert_allclose(model.predict_proba(moved), expected, atol=1e-6)
    assert (("age", "plan") in model.pairs_) == ("pairs" in params)


@pytest.mark.parametrize("seed", range(25))
def test_awkward_tables_give_a_sound_model(seed):
    random = np.random.default_rng(seed)
    rows = random.choice([3, 8, 40, 400])
    columns = [
        random.normal(size=rows) * 10.0 ** random.integers(-200, 200),
        np.exp(random.normal(0, 10, rows)),
        random.integers(0, 2, rows),
        random.integers(0, 60, rows),
        np.where(random.random(rows) < 0.9, np.nan, 1.0),
        np.full(rows, np.nan),
        np.ones(rows),
        np.arange(rows),
    ]
    X = np.column_stack(columns)
    params = {"pairs": 3, "categorical_features": [3, random.integers(4, 7)]}
    weights = [None, random.random(rows) * 10.0 ** random.integers(-3, 4)][seed % 2]
    amounts = [columns[1], columns[7] + 1.0, columns[6], 1e9 + columns[2]][seed % 4]
    classes = np.arange(rows) * random.integers(2, 4) // rows
    loss = random.choice(["squared_error", "poisson", "gamma"])
    regression = AdditiveRegression(loss=loss, **params).fit(X, amounts, weights)
    classifier = automatic(**params).fit(X, classes, weights)
    for model in (regression, classifier):
        model._model.validate(8)
    assert np.isfinite(regression.predict_interval(X)).all()
    if rows == 400 and weights is None:
        assert classifier.score(X, classes) > 0.95


def test_a_row_a_hair_beyond_a_knot_has_one_share_or_two_that_are_below_one():
    x = np.array([0, 1e-30, 1e-10, 1])
    matrix = Basis([place_knots(x[[0, 3]], None, 2)]).matrix(x[:, None])
    assert np.diff(matrix.indptr).tolist() == [1, 1, 2, 1]
    assert (matrix.data < 1).sum() == 2


def test_any_number_of_threads_gives_the_same_bands():
    frame, y = customers(5000)
    one, two = (automatic(pairs=2, n_jobs=jobs).fit(frame, y).band("age") for jobs in (1, 2))
    assert np.array_equal(one, two)


def test_a_search_may_mix_automatic_and_fixed_smoothing():
    frame, y = customers(600)
    grid = {"smoothing": [1e6, "auto"]}
    search = GridSearchCV(AdditiveLogisticRegression(), grid, cv=3, scoring="roc_auc").fit(frame, y)
    assert search.best_params_ == {"smoothing": "auto"}


def test_too_few_steps_are_reported():
    with pytest.warns(ConvergenceWarning):
        automatic(max_iter=0).fit(*customers(200))
