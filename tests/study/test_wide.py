"""Tables of far more columns than rows, where only the promising columns get a close look."""

import numpy as np
import polars as pl
import pytest

import foldwise
from foldwise.families.base.screening import strongest_columns

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")

X = np.random.default_rng(0).normal(size=(200, 600))


def test_screening_finds_a_line_a_valley_a_level_and_a_blank():
    random = np.random.default_rng(1)
    table, y = X.copy(), random.random(200) < 0.5
    table[:, 3] += 1.5 * y
    table[:, 200] *= np.where(y, 4, 1)
    table[:, 400] = np.where(y, random.choice([1, 4], 200), random.choice([0, 2, 5], 200))
    table[y & (X[:, 0] > 0), 599] = np.nan
    found = strongest_columns(table, np.arange(600) == 400, y * 1, True, np.ones(200), 4)
    assert found.tolist() == [3, 200, 400, 599]


def test_a_weight_screens_as_repeated_rows_do():
    random = np.random.default_rng(1)
    counts, y, none = random.integers(1, 4, 200), random.normal(size=200), [False] * 600
    rows = np.repeat(np.arange(200), counts)
    repeated = strongest_columns(X[rows], none, y[rows], False, np.ones(len(rows)), 30)
    assert strongest_columns(X, none, y, False, counts * 1.0, 30).tolist() == repeated.tolist()


def test_an_additive_model_keeps_the_columns_and_the_pair_that_matter():
    noise = np.random.default_rng(1).normal(size=200) / 3
    y = 2 * X[:, 250] - 2 * X[:, 500] + X[:, 250] * X[:, 500] + noise
    model = foldwise.AdditiveRegression(pairs=1).fit(X, y)
    assert model.pairs_ == [("x250", "x500")]
    assert model.score(X, y) > 0.9
    assert not model.curve(7).effect.any()


def test_importance_and_leaks_still_find_the_column():
    table = pl.DataFrame(X, [f"g{at}" for at in range(600)]).with_columns(y=X[:, 555] > 0)
    summary = foldwise.fit(table, "y", model="tree", folds=2).summary
    assert summary["importance"][0]["column"] == "g555"
    assert [each["column"] for each in summary["findings"] if each["code"] == "leak"] == ["g555"]
