"""`id`, `top` and `set`, the workbook that is handed on, and a cut-off picked by hand."""

import zipfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import foldwise
from foldwise.errors import FoldwiseWarning, InputError
from foldwise.model import ranking
from tests.cli.running import run_here
from tests.made_tables import customers


@pytest.fixture(scope="module")
def model():
    return foldwise.fit(customers(), "left", model="logistic").model


@pytest.mark.parametrize(("top", "rows"), [(1, 1), (333, 333), (0.29, 580), (5000, 2000)])
def test_merging_sorted_runs_equals_one_sort(top, rows, monkeypatch):
    monkeypatch.setattr(ranking, "_MERGED_CELLS", 1)
    risks = np.random.default_rng(0).integers(0, 40, 2000) / 40
    frame = pl.DataFrame({"risk": risks, "row": np.arange(2000)})
    found = pl.concat(ranking.riskiest(frame.iter_slices(300), top))
    assert_frame_equal(found, frame.sort("risk", "row", descending=[True, False]).head(rows))


def test_the_top_rows_are_those_of_the_whole_list(model):
    new = customers(seed=1).with_columns(phone=pl.format("0{}", pl.int_range(400)))
    whole = model.predict(new, id=["phone", "city"], reasons=2)
    expected = whole.sort("p_yes", descending=True, maintain_order=True).head(40)
    assert whole.columns[:3] == ["customer_id", "phone", "city"]
    assert_frame_equal(model.predict(new, id=["phone", "city"], reasons=2, top=0.1), expected)
    frame = new.to_pandas().set_index("phone")
    assert list(model.predict(frame, top=40).index) == expected["phone"].to_list()


def test_set_equals_editing_the_table(model):
    new = customers(seed=1)
    edited = model.predict(new.with_columns(plan=pl.lit("yearly"), calls=1))
    assert_frame_equal(model.predict(new, set={"plan": "Yearly", "calls": "1"}), edited)
    with pytest.warns(FoldwiseWarning, match="outside its range"):
        model.predict(new, set={"months": 500})


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"set": {"plan": "yerly"}}, 'Did you mean "yearly"'),
        ({"set": {"calls": "many"}}, "Give a number"),
        ({"set": {"left": "no"}}, "not among the columns"),
        ({"top": 1.5}, "--top is 1.5"),
        ({"id": "phone"}, 'no column "phone"'),
    ],
)
def test_refusals(model, options, words):
    with pytest.raises(InputError, match=words):
        model.predict(customers(), **options)


def test_the_workbook_is_ready_to_hand_on(tmp_path, capfd):
    table, run, out = (tmp_path / name for name in ("t.csv", "run", "list.xlsx"))
    (frame := customers().drop("customer_id")).write_csv(table)
    (study := foldwise.fit(table, "left", model="logistic", lang="zh")).save(run)
    ending = run_here(capfd, "predict", run, table, "--top", 9, "--set", "calls=0", "--out", out)
    now = study.predict(frame.with_columns(calls=0), force=True)["p_yes"]
    assert f"to {now.mean():.1%}" in ending.err
    assert ending.err.count("association") == 1
    listed = pl.read_excel(out)
    assert listed.columns == ["行号", "预测的left", "“no”的概率", "“yes”的概率"]
    assert listed[listed.columns[3]].to_list() == pytest.approx(now[listed["行号"] - 1].to_list())
    with zipfile.ZipFile(out) as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
        assert 'state="frozen"' in sheet
        assert "autoFilter" in sheet or "tablePart" in sheet
        assert "%" in book.read("xl/styles.xml").decode()
    assert run_here(capfd, "predict", run, table).out.startswith("prediction,p_no,p_yes")


def test_a_threshold_is_kept():
    study = foldwise.fit(customers(), "left", model="logistic", threshold=0.23)
    scored = study.predict(customers())
    assert study.summary["threshold"] == 0.23
    assert ((scored["prediction"] == "yes") == (scored["p_yes"] >= 0.23)).all()
