import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from foldwise import AdditiveLogisticRegression, AdditiveRegression, InputError
from foldwise.families.additive.engine.pair_screening import corner_gains
from tests.families.additive.test_smoothing import automatic

pytestmark = pytest.mark.filterwarnings("error")


def crossed(rows=4000, seed=0):
    """Two pairs among eight columns. `a` and `b` have no effect alone."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 7)), columns=list("abcdefg"))
    frame["shop"] = random.choice([f"shop {number:02}" for number in range(6)], rows)
    is_large = frame["shop"] < "shop 02"
    score = 1.5 * np.sign(frame["a"] * frame["b"]) + frame["c"] * (2 * is_large - 0.5) + frame["d"]
    frame.loc[random.random(rows) < 0.05, "c"] = np.nan
    return frame, score.to_numpy(), random


def fitted(kind, **params):
    frame, score, random = crossed()
    if kind == "quantity":
        return frame, AdditiveRegression(**params).fit(frame, score + random.normal(size=4000))
    if kind == "two classes":
        y = score + random.logistic(size=4000) > 0
    else:
        y = (score[:, None] * [1, -1, 0] + random.gumbel(size=(4000, 3))).argmax(axis=1)
    return frame, automatic(**params).fit(frame, y)


@pytest.mark.parametrize("kind", ["two classes", "three classes", "quantity"])
def test_the_true_pairs_are_found_and_hold_nothing_that_a_curve_could(kind):
    frame, model = fitted(kind, pairs="auto")
    assert model.pairs_ == [("a", "b"), ("c", "shop")]
    X = frame.assign(shop=frame["shop"].str[-2:].astype(int)).to_numpy()
    for pair in model._model.pairs:
        effect = pd.DataFrame(pair.at(X))
        assert effect.std().max() > 0.5
        for side in pair.sides:
            assert_allclose(effect.groupby(side.bands(X)).mean(), 0, atol=1e-7)
    scores = getattr(model, "decision_function", model.predict)(frame)
    assert_allclose(model.contributions(frame).sum(axis=1) + model.intercept_, scores, atol=1e-12)


def test_a_pairs_table_gives_its_effect_in_the_users_units():
    frame, model = fitted("quantity", pairs=1)
    rows, columns, effect = model.pair("b", "a")
    assert max(np.abs(cuts).min() for cuts in (rows, columns)) < 0.1
    assert_allclose(effect[[0, 0, -2], [0, -2, -2]], [1.5, -1.5, 1.5], atol=0.4)
    assert not effect[-1].any()
    curves = sum(
        np.nan_to_num(np.interp(frame[name], *model.curve(name)[:2]), nan=model.curve(name).missing)
        for name in "abcdefg"
    )
    curves += frame["shop"].map(dict(zip(*model.curve("shop")[:2], strict=True)))
    cells = effect[rows.searchsorted(frame["b"]), columns.searchsorted(frame["a"])]
    assert_allclose(model.intercept_ + curves + cells, model.predict(frame))
    with pytest.raises(InputError, match='It has "a and b"'):
        model.pair("a", "c")


def test_validation_keeps_hardly_a_pair_where_there_is_none_even_among_copied_rows():
    found = 0
    for seed in range(8):
        random = np.random.default_rng(seed)
        X = random.normal(size=(800, 8))
        y = np.sin(2 * X[:, 0]) + X[:, 1] + random.standard_t(3, 800)
        rows = np.arange(800).repeat(1 + 2 * (seed % 2))
        found += len(AdditiveRegression(pairs=10).fit(X[rows], y[rows]).pairs_)
        found += len(automatic(pairs=10).fit(X[rows], y[rows] > 0).pairs_)
    assert found <= 3


def test_a_table_of_counts_shows_its_pair():
    cells = pd.DataFrame({"sex": list("ffffmmmm"), "deck": list("aabbaabb")})
    counts = [10, 90, 50, 50, 50, 50, 10, 90]
    model = automatic(pairs=1).fit(cells, [0, 1] * 4, counts)
    assert model.pair("sex", "deck").rows in ([["f"], ["m"]], [["m"], ["f"]])
    assert_allclose(model.predict_proba(cells)[::2, 1], [0.9, 0.5, 0.5, 0.9], atol=0.05)


def test_listed_pairs_are_kept_and_one_penalty_takes_pairs_too():
    assert fitted("quantity", pairs=[("shop", "c"), (4, 5)])[1].pairs_ == [
        ("c", "shop"),
        ("e", "f"),
    ]
    assert fitted("two classes", smoothing=0.5, pairs=1)[1].pairs_ == [("a", "b")]


def test_a_wide_table_looks_for_pairs_among_its_strongest_columns():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 70))
    y = (1 + X[:, 60]) * (1 + X[:, 69]) + random.normal(size=600) / 2
    assert AdditiveRegression(n_knots=8, pairs=1).fit(X, y).pairs_ == [("x60", "x69")]


def test_corner_gains_are_those_of_each_corners_four_cells():
    random = np.random.default_rng(0)
    g, h = random.normal(size=(1, 4, 3)), random.random((1, 4, 3))
    for (down, across), gain in np.ndenumerate(corner_gains(g, h)):
        cell = (np.arange(4) > down)[:, None] * 2 + (np.arange(3) > across)
        sums, sizes = np.bincount(cell.ravel(), g.ravel()), np.bincount(cell.ravel(), h.ravel()) + 1
        margins = np.array([[1, 0, 0], [1, 0, 1], [1, 1, 0], [1, 1, 1]])
        pulls = sums @ margins
        additive = pulls @ np.linalg.solve(margins.T * sizes @ margins, pulls)
        assert gain == pytest.approx((sums**2 / sizes).sum() - additive)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"pairs": -1}, "pairs is -1"),
        ({"pairs": "all"}, "pairs is 'all'"),
        ({"pairs": ["a", "b"]}, "a list such as"),
        ({"pairs": [("a", "a")]}, "one column twice"),
        ({"pairs": [("a", "shops")]}, 'Did you mean "shop"'),
        ({"pairs": [("a", "b")], "monotonic_cst": {"a": 1}}, "could break monotonic_cst"),
        ({"monotonic_cst": {"shop": 1}}, "levels have no order"),
        ({"smoothing": "REML"}, 'or "auto"'),
    ],
)
def test_a_wrong_parameter_is_named(params, message):
    frame, score, _ = crossed(50)
    with pytest.raises(InputError, match=message):
        AdditiveLogisticRegression(**params).fit(frame, score > 0)
