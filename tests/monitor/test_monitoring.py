import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import foldwise
from foldwise import FoldwiseWarning, InputError
from foldwise.monitor import tally
from foldwise.table.read.reading import read_batches
from tests.cli.running import run_here
from tests.made_tables import bills, customers, grades


@pytest.fixture(scope="module")
def study():
    return foldwise.fit(customers(4000), "left", model="logistic")


def later(rows, seed=1):
    return customers(rows, seed).drop("left")


def more_calls(table):
    return table.with_columns(pl.col("calls") + 2)


@pytest.mark.parametrize("rows", [30, 300, 5000])
def test_honest_samples_are_stable_whatever_their_size(study, rows):
    verdicts = [study.model.monitor(later(rows, seed))["verdict"] for seed in range(1, 31)]
    assert verdicts.count("stable") >= 29


@pytest.mark.parametrize("name", ["boosting", "knn"])
def test_a_flexible_model_is_not_judged_by_its_own_training_scores(name):
    param = {"n_neighbors": 5, "weights": "distance"} if name == "knn" else None
    model = foldwise.fit(customers(3000), "left", model=name, param=param).model
    assert model.monitor(later(3000))["verdict"] == "stable"


def test_a_shift_is_found_with_its_cause(study):
    table = more_calls(later(3000)).with_columns(pl.col("spend") * 1.3)
    result = study.model.monitor(table)
    assert (result["verdict"], result["causes"]) == ("shifted", ["calls"])
    assert [each["column"] for each in result["columns"][:2]] == ["calls", "spend"]
    assert result["columns"][0]["effect"] == pytest.approx(result["flagged"]["change"], abs=0.03)
    for drift in (result["score"], *result["columns"][1:]):
        before, now = np.array([[band["before"], band["now"]] for band in drift["bands"]]).T
        assert drift["psi"] == pytest.approx(((now - before) * np.log(now / before)).sum())


def test_predict_warns_only_when_the_share_flagged_has_moved(study, recwarn):
    study.predict(later(3000))
    assert not recwarn
    with pytest.warns(FoldwiseWarning) as caught:
        study.predict(more_calls(later(3000)))
    assert any("flagged" in str(each.message) for each in caught)


def test_a_recoded_column_is_reported_and_not_refused(study):
    result = study.model.monitor(later(500).with_columns(plan=pl.col("plan").str.head(1)))
    assert result["verdict"] == "shifted"
    assert [each["column"] for each in result["findings"] if each["severity"] == "serious"] == [
        "plan"
    ]


def test_periods_do_not_depend_on_how_the_file_is_batched(study, monkeypatch):
    days = pl.Series(np.datetime64("2025-01-01") + np.arange(3000) * 89 // 3000)
    table = pl.concat([later(2000), more_calls(later(1000, 2))]).with_columns(day=days)
    whole = study.model.monitor(table, by="day")
    periods = [(each["period"], each["verdict"]) for each in whole["periods"]]
    assert periods == [("2025-01", "stable"), ("2025-02", "stable"), ("2025-03", "shifted")]
    assert whole["periods"][-1]["column"] == "calls"

    def in_parts(source, *rest):
        return (raw for part in source.iter_slices(400) for raw in read_batches(part, *rest))

    monkeypatch.setattr(tally, "read_batches", in_parts)
    for own, expected in zip(
        study.model.monitor(table, by="day")["periods"], whole["periods"], strict=True
    ):
        assert own == pytest.approx(expected)


def test_too_many_periods_are_refused(study):
    with pytest.raises(InputError, match="over 500 values"):
        study.model.monitor(later(600), by="customer_id")


@pytest.mark.parametrize(("make", "target"), [(bills, "bill"), (grades, "grade")])
def test_quantities_and_more_classes(make, target, tmp_path):
    model, table = foldwise.fit(make(1500), target, model="tree", lang="zh").model, make(1500, 1)
    assert model.monitor(table)["verdict"] == "stable"
    result = model.monitor(table.filter(pl.col("months") > 25), by="city", out=tmp_path / "a.html")
    assert (result["verdict"], result["columns"][0]["column"]) == ("shifted", "months")
    assert result["causes"] == ["months"] * (target == "bill")
    assert "已偏移" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_an_older_model_says_what_it_lacks_and_still_compares_columns():
    model = foldwise.load(Path(__file__).parents[1] / "model" / "stored" / "v1" / "logistic.json")
    table = more_calls(later(1000)).with_columns(joined=pl.lit("2024-05-01"), member=pl.lit("Y"))
    result = model.monitor(table)
    assert result["score"]["psi"] is None
    assert "no-profile" in [each["code"] for each in result["findings"]]
    verdicts = {each["column"]: each["verdict"] for each in result["columns"]}
    assert (verdicts["calls"], verdicts["months"]) == ("shifted", "stable")


def test_the_command_prints_a_verdict_or_json_and_writes_a_small_page(study, tmp_path, capfd):
    study.save(tmp_path / "run")
    table = later(5000).with_columns(week=pl.int_range(pl.len()) % 500)
    table.write_csv(tmp_path / "next.csv")
    call = "monitor", tmp_path / "run", tmp_path / "next.csv"
    ending = run_here(capfd, *call, "--by", "week", "--out", tmp_path / "page.html")
    assert ending.out.startswith("Stable")
    assert "Without outcomes" in ending.out
    assert (tmp_path / "page.html").stat().st_size < 1e6
    assert json.loads(run_here(capfd, *call, "--json").out) == study.model.monitor(call[-1])
