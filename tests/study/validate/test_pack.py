import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

import foldwise
from foldwise import InputError
from foldwise.metrics import roc_auc_test
from tests.made_tables import bills, grades

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")


def loans(rows, seed):
    """The model can be right: the log odds are linear. `old` is a weaker score, high for safe."""
    random = np.random.default_rng(seed)
    debt, age = random.normal(size=(2, rows))
    return pl.DataFrame(
        {
            "debt": debt,
            "age": age,
            "branch": random.integers(0, 30, rows).astype(str),
            "old": (600 - 20 * debt + random.normal(0, 25, rows)).round(),
            "day": (np.datetime64("2025-01-01") + np.sort(random.integers(0, 360, rows))),
            "bad": (random.random(rows) < expit(1.5 * debt - age - 1)).astype(int),
        }
    )


@pytest.fixture(scope="module")
def study():
    options = {"drop": "branch", "by": "branch", "against": "old", "time": "day"}
    return foldwise.fit(loans(30_000, 0), "bad", model="logistic", **options)


def test_fit_validates_on_later_rows_and_does_not_learn_the_present_score(study):
    summary, validation = study.summary, study.summary["validation"]
    assert {each["column"] for each in summary["importance"]} == {"debt", "age"}
    (split,) = validation["out_of_time"]
    assert split["fitted"][0] == "2025-01-01"
    assert split["fitted"][1] < split["tested"][0] < split["tested"][1] == "2025-12-26"
    for parts in (summary["segments"], validation["periods"], validation["score_bands"]):
        assert sum(each["rows"] for each in parts) == split["rows"]
    auc, gini = (summary["test"][name] for name in ("roc_auc", "gini"))
    for end in ("value", "low", "high"):
        assert gini[end] == pytest.approx(2 * auc[end] - 1)
    swaps = validation["against"]["swaps"]
    assert (study.scores["swap"] == "in").sum() == swaps["swapped_in"]["rows"] > 0


def test_segments_and_bands_equal_figures_by_hand(study):
    table = loans(4000, 1)
    result = study.model.evaluate(table, by="branch")
    table = table.hstack(study.predict(table))
    assert [each["level"] for each in result["segments"]] == list(map(str, range(30)))
    approved = 1 - table.group_by("branch").agg(pl.col("prediction").mean())["prediction"]
    for each in result["segments"]:
        own = table.filter(branch=each["level"])
        assert (each["column"], each["rows"]) == ("branch", len(own))
        assert each["flagged"] == pytest.approx(own["prediction"].mean())
        auc = roc_auc_score(own["bad"], own["p_1"])
        assert each["test"]["roc_auc"]["value"] == pytest.approx(auc)
        ratio = (1 - each["flagged"]) / approved.max()
        assert each["approval_ratio"]["value"] == pytest.approx(ratio)
    for band in result["validation"]["score_bands"]:
        own = table.filter(pl.col("p_1").is_between(band["low"], band["high"]))
        tails = [
            binomtest(own["bad"].sum(), len(own), own["p_1"].mean(), side).pvalue
            for side in ("less", "greater")
        ]
        assert band["calibration"]["p_value"] == pytest.approx(min(2 * min(tails), 1))


def test_many_honest_segments_raise_almost_no_alarms(study):
    results = [study.model.evaluate(loans(4000, seed), by="branch") for seed in range(1, 9)]
    assert sum(any(each["alerts"] for each in result["segments"]) for result in results) <= 1


def test_a_segment_where_the_model_fails_is_found_and_a_small_one_is_marked(study):
    table = loans(8000, 2)
    is_odd = pl.col("age") > 1.2
    table = table.with_columns(
        bad=pl.when(is_odd).then(1 - pl.col("bad")).otherwise("bad"),
        kind=pl.when(is_odd).then(pl.lit("odd")).when(pl.col("debt") < 2.6).then(pl.lit("usual")),
    )
    result = study.model.evaluate(table, by="kind")
    odd, usual, blank = result["segments"]
    assert {"calibration", "performance"} <= set(odd["alerts"])
    assert (usual["small"], blank["small"], blank["level"]) == (False, True, None)
    assert any(
        c.startswith("age > 1.") for c in result["validation"]["weak_segments"][0]["conditions"]
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_the_present_score_is_compared_by_delongs_test_whichever_way_it_runs(study, sign):
    table = loans(3000, 3)
    chance, turned = study.predict(table)["p_1"], table.with_columns(pl.col("old") * sign)
    found = study.model.evaluate(turned, against="old")["validation"]["against"]
    expected = roc_auc_test(table["bad"], chance, -table["old"])
    assert found["higher_is_positive"] == (sign < 0)
    assert list(found["difference"].values()) == pytest.approx(
        [expected.difference, expected.low, expected.high], abs=1e-4
    )
    swapped_in, swapped_out = (found["swaps"][f"swapped_{way}"] for way in ("in", "out"))
    assert swapped_in["rows"] == swapped_out["rows"]
    assert swapped_in["rate"]["high"] < swapped_out["rate"]["low"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"by": "brnch"}, 'Did you mean "branch"'),
        ({"by": "bad"}, "is the outcome"),
        ({"against": "day"}, "needs numbers"),
        ({"out": "page.txt"}, r"\.html"),
    ],
)
def test_bad_requests_are_refused(study, options, words):
    with pytest.raises(InputError, match=words):
        study.model.evaluate(loans(200, 1), **options)


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize(("make", "target"), [(bills, "bill"), (grades, "grade")])
def test_other_tasks_get_a_page_whose_text_stays_text(make, target, lang, tmp_path):
    table = make(600).with_columns(pl.col("city").replace("Oslo", "<b>Oslo"))
    against = "spend" if target == "bill" else None
    study = foldwise.fit(table, target, model="tree", by="city", against=against, lang=lang)
    assert len(study.summary["segments"]) == 4
    study.save(tmp_path)
    study.model.evaluate(table, by=["city", "months"], against=against, out=tmp_path / "page.html")
    for name in ("page.html", "report.html"):
        page = (tmp_path / name).read_text(encoding="utf-8")
        assert "&lt;b&gt;Oslo" in page
        assert "<b>Oslo" not in page
