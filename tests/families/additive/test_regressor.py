import numpy as np
import pytest
from numpy.testing import assert_allclose

from foldwise import AdditiveRegression, InputError
from foldwise.families.additive.engine.losses import QUANTITY_LOSSES

pytestmark = pytest.mark.filterwarnings("error")

NOISES = {
    "even": ("squared_error", lambda random, mean: mean + random.normal(0, 2, len(mean))),
    "skewed": ("squared_error", lambda random, mean: mean + random.exponential(2, len(mean)) - 2),
    "growing": ("squared_error", lambda random, mean: mean * random.gamma(9, 1 / 9, len(mean))),
    "amounts": ("gamma", lambda random, mean: mean * random.gamma(3, 1 / 3, len(mean))),
    "counts": ("poisson", lambda random, mean: random.poisson(mean)),
}


def table(noise, rows, seed=0):
    random = np.random.default_rng(seed)
    X = random.uniform(-1, 1, (rows, 4))
    parts = np.sin(3 * X[:, 0]) / 2 + X[:, 1]
    mean = 10 + 5 * parts if NOISES[noise][0] == "squared_error" else np.exp(2 + parts)
    return X, NOISES[noise][1](random, mean), mean


@pytest.mark.parametrize("noise", NOISES)
def test_each_loss_recovers_the_mean(noise):
    X, y, mean = table(noise, 4000)
    model = AdditiveRegression(loss=NOISES[noise][0]).fit(X, y)
    assert (model.predict(X) - mean).std() < 0.1 * mean.std()
    scores = model.contributions(X).sum(axis=1) + model.intercept_
    assert_allclose(model.predict(X), scores if model.loss == "squared_error" else np.exp(scores))


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("rows", "repeats"), [(60, 20), (2000, 3)])
def test_intervals_hold_new_outcomes_as_often_as_they_claim(noise, rows, repeats):
    new, truth, mean = table(noise, 4000, seed=99)
    hits = []
    for seed in range(repeats):
        model = AdditiveRegression(loss=NOISES[noise][0]).fit(*table(noise, rows, seed)[:2])
        ends = [model.predict_interval(new, level).T for level in (0.8, 0.95)]
        hits.append([(low <= truth) & (truth <= high) for low, high in ends])
    assert_allclose(np.mean(hits, axis=(0, 2)), [0.8, 0.95], atol=0.05 if rows < 100 else 0.02)
    if rows > 100:  # Small and large predictions are covered alike.
        for third in np.array_split(mean.argsort(), 3):
            assert np.mean(hits, axis=0)[1, third].mean() == pytest.approx(0.95, abs=0.03)
        assert (ends[1][0] >= 0).all() or noise in ("even", "skewed")


def test_more_columns_than_rows_leave_the_model_small_and_its_intervals_honest():
    random = np.random.default_rng(0)
    X = random.normal(size=(2100, 200))
    y = 2 * X[:, :3].sum(axis=1) + random.normal(size=2100)
    model = AdditiveRegression(n_knots=8).fit(X[:100], y[:100])
    low, high = model.predict_interval(X[100:]).T
    assert model.contributions(X).any(axis=0).sum() <= 6
    assert ((low <= y[100:]) & (y[100:] <= high)).mean() > 0.9


@pytest.mark.parametrize("name", QUANTITY_LOSSES)
def test_slopes_are_the_losses_derivatives(name):
    loss, random = QUANTITY_LOSSES[name], np.random.default_rng(0)
    scores, y, weights = random.normal(size=(1, 5)), random.random(5), random.random(5)
    changes = [
        np.diff([loss.value_and_slopes(scores + d * step, y, weights)[0] for d in (-1, 1)]) / 2e-6
        for step in 1e-6 * np.eye(5)
    ]
    assert_allclose(loss.value_and_slopes(scores, y, weights)[1][0], np.ravel(changes), atol=1e-7)


@pytest.mark.parametrize("loss", QUANTITY_LOSSES)
def test_the_outcomes_units_make_no_difference(loss):
    X, y, _ = table("amounts", 500)
    expected = AdditiveRegression(loss=loss).fit(X, y).predict_interval(X)
    for unit in (1e-200, 1e200):
        found = AdditiveRegression(loss=loss).fit(X, y * unit).predict_interval(X)
        assert_allclose(found / unit, expected, rtol=1e-6, atol=1e-9)


def test_a_line_without_noise_is_exact_into_its_tails():
    X = np.random.default_rng(0).lognormal(size=(500, 2))
    assert_allclose(AdditiveRegression().fit(X, X @ [3, -2]).predict(X), X @ [3, -2], atol=1e-3)


def test_clip_keeps_predictions_within_the_training_outcomes():
    X, y, _ = table("even", 500)
    free, held = (AdditiveRegression(clip=clip).fit(X, y.clip(8, 12)) for clip in (False, True))
    assert np.ptp(free.predict(X)) > 4
    assert_allclose(held.predict(X), free.predict(X).clip(8, 12))


@pytest.mark.parametrize(
    ("loss", "y", "message"),
    [
        ("gamma", [1, 0, 2], "y is 0 in row 1"),
        ("poisson", [1, 2, -3], "y is -3 in row 2"),
        ("poisson", [0, 0, 0], "0 in every row"),
        ("huber", [1, 2, 3], "loss"),
    ],
)
def test_an_outcome_that_the_loss_cannot_take_is_named(loss, y, message):
    with pytest.raises(InputError, match=message):
        AdditiveRegression(loss=loss).fit([[1], [2], [3]], y)
