import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from foldwise import InputError, ScorecardClassifier
from foldwise.metrics.significance import psi


def loans(rows=6000, seed=0):
    """The frame, the outcomes and the true log odds. `twin` nearly copies `income`."""
    random = np.random.default_rng(seed)
    income, age = random.lognormal(10, 0.5, rows), random.uniform(20, 80, rows)
    job = random.choice(list("abcdef"), rows)
    state = random.choice(3, rows, p=[0.8, 0.1, 0.1])
    late = np.choose(state, [random.poisson(1.5, rows), -9, np.nan])
    odds = -1.2 * np.log(income / 22_000) + ((age - 50) / 22) ** 2 + np.isin(job, ["b", "e"]) - 3
    odds += np.choose(state, [0.4 * late, 2.5, -0.8])
    columns = {"income": income, "age": age, "job": job, "late": late}
    columns |= {"twin": income * random.lognormal(0, 0.1, rows), "noise": random.random(rows)}
    return pd.DataFrame(columns), random.random(rows) < expit(odds), odds


@pytest.fixture(scope="module")
def model():
    return ScorecardClassifier(special_codes={"late": [-9]}).fit(*loans()[:2])


def bands_of(model, column):
    return model.card_.filter(pl.col("column") == column, pl.col("rows") > 0)


@parametrize_with_checks([ScorecardClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_comes_near_the_truth_and_is_calibrated(model):
    X, y, odds = loans(40_000, seed=1)
    chance = model.predict_proba(X)[:, 1]
    assert roc_auc_score(y, chance) > roc_auc_score(y, odds) - 0.015
    for part in np.array_split(np.argsort(chance), 5):
        assert y[part].mean() == pytest.approx(chance[part].mean(), abs=0.025)
    assert "noise" not in model.card_["column"]


@pytest.mark.parametrize("seed", range(5))
def test_points_never_run_against_the_bad_rates(seed):
    card = ScorecardClassifier().fit(*loans(1500, seed)[:2]).card_.filter(pl.col("rows") > 0)
    assert card["column"].n_unique() >= 4
    for _, bands in card.group_by("column"):
        assert bands.sort("bad_rate", -pl.col("points"))["points"].is_sorted(descending=True)


def test_bands_follow_the_shape_of_each_column(model):
    assert bands_of(model, "income")["bad_rate"].is_sorted(descending=True)
    points = bands_of(model, "age")["points"]
    assert max(points[0], points[-1]) < points.max() - 10
    jobs = bands_of(model, "job")
    risky = jobs.filter(pl.col("points") < -5)["band"].str.split(", ").to_list()
    assert sorted(job for band in risky for job in band) == ["b", "e"]
    assert bands_of(model, "age")["rows"].min() >= 0.03 * 6000


def test_blanks_and_codes_have_their_own_evidence(model):
    late = dict(bands_of(model, "late").select("band", "points").iter_rows())
    assert late["-9"] < -30 < 20 < late["blank"]


def test_a_direction_is_obeyed_against_the_data():
    model = ScorecardClassifier(monotonic_cst={"age": 1}, bands={"age": [30, 50, 70]})
    points = bands_of(model.fit(*loans()[:2]), "age")["points"]
    assert points.is_sorted(descending=True)
    assert points[0] > points[-1]


@pytest.mark.parametrize("bad", [True, False])
def test_the_probability_follows_from_the_whole_score(bad):
    X, y, _ = loans(1500)
    model = ScorecardClassifier(points=700, odds=20, pdo=40, pos_label=bad).fit(X, y)
    scores, chance = model.score_points(X), model.predict_proba(X)[:, int(bad)]
    assert scores.dtype.kind == "i"
    assert_allclose((1 - chance) / chance, 20 * 2 ** ((scores - 700) / 40))
    assert chance.mean() == pytest.approx(np.mean(y == bad), abs=0.01)


def test_the_users_cuts_are_kept_even_on_a_useless_column():
    model = ScorecardClassifier(bands={"noise": [0.25, 0.5]}).fit(*loans(1500)[:2])
    assert bands_of(model, "noise")["band"].to_list() == ["≤ 0.25", "(0.25, 0.5]", "> 0.5"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"bands": {"age": [50, 30]}}, "age"),
        ({"bands": {"age": [30, 500]}}, "500"),
        ({"bands": {"job": [1]}}, "a category"),
        ({"bands": {"agee": [30]}}, 'Did you mean "age"'),
        ({"pdo": 0}, "pdo"),
        ({"pos_label": "bad"}, "pos_label"),
    ],
)
def test_what_cannot_be_obeyed_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        ScorecardClassifier(**options).fit(*loans(300)[:2])


def test_noise_seldom_reaches_the_card():
    random = np.random.default_rng(0)
    fits = (
        ScorecardClassifier().fit(random.normal(size=(800, 20)), random.random(800) < 0.3)
        for _ in range(20)
    )
    assert sum(len(each.card_) > 0 for each in fits) <= 4


def test_evidence_and_stability_equal_optbinnings():
    optbinning = pytest.importorskip("optbinning")
    from optbinning.binning.metrics import jeffrey

    (X, y, _), cuts = loans(), [0.5, 1.5, 3.5]
    theirs = optbinning.OptimalBinning(
        user_splits=cuts, user_splits_fixed=[True] * 3, special_codes=[-9], monotonic_trend=None
    )
    table = theirs.fit(X["late"], y).binning_table.build().iloc[[0, 1, 2, 3, 5, 4]]
    model = ScorecardClassifier(bands={"late": cuts}, special_codes={"late": [-9]}).fit(X, y)
    ours = bands_of(model, "late")
    assert_allclose(ours.select("rows", "woe", "iv"), table[["Count", "WoE", "IV"]].astype(float))
    before, now = ours["rows"].to_numpy(), np.array([50.0, 90, 70, 20, 11, 40])
    expected = jeffrey(now / now.sum(), before / before.sum(), return_sum=True)
    assert psi(before, now) == pytest.approx(expected)


def test_evidence_by_hand():
    x, y = [[1]] * 100 + [[2]] * 300, [1] * 40 + [0] * 60 + [1] * 30 + [0] * 270
    card = ScorecardClassifier().fit(x, y).card_
    woe = np.log([60 / 330 / (40 / 70), 270 / 330 / (30 / 70)])
    assert_allclose(card["woe"][:2], woe)
    assert_allclose(card["iv"][:2], np.array([60 / 330 - 40 / 70, 270 / 330 - 30 / 70]) * woe)
