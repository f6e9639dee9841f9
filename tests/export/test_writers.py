"""Every writer against `predict`, on seeded rows that are made to be awkward."""

import re
import warnings
from datetime import datetime, timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest

import foldwise
from foldwise import InputError
from foldwise.expression.nodes import blocks
from foldwise.expression.scores import Bands, Curve
from foldwise.expression.trees import Ensemble, Tree
from foldwise.model.lowering.model import ColumnReader, lower
from tests.cli.running import run_here
from tests.export.engines import is_blank
from tests.export.models import QUICK, chain_tree, fitted, on_numbers

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")

DEBT, CITY = 'debt"; -- `<&>` \\', "城市 'x'"
CITIES = [
    "O'Hare",
    "back\\slash",
    "北京（东）",
    "Zoé",
    "Zoe",
    "=1+1",
    "a*",
    "New York",
    '<"&">',
    "007",
]
SPELLINGS = ["ZOÉ", " new  york.", "北京(东)", "ab", "7", "Oslo", "上海", "", "O'HARE"]


@cache
def loans(rows=900, seed=0):
    random = np.random.default_rng(seed)
    age, debt = random.integers(20, 65, rows), random.normal(size=rows).round(2)
    city, hours = random.integers(0, len(CITIES), rows), random.integers(0, 30_000, rows)
    late = random.choice([0, 1, 2, 5, -9], rows, p=[0.68, 0.1, 0.06, 0.06, 0.1])
    grade, shop = random.integers(0, 3, rows), random.zipf(1.6, rows)
    risk = (age - 40) / 15 - debt * np.where(age > 45, 2.5, 0.3) + (city % 3 - 1) + (shop == 2)
    risk += abs(late) / 3 + grade + (hours - 15_000) / 12_000 + random.normal(0, 0.5, rows) - 1
    frame = pl.DataFrame(
        {
            "id": [f"L{number}" for number in range(rows)],
            "age": age,
            DEBT: debt,
            CITY: [CITIES[code] for code in city],
            "late": late,
            "grade": np.array(["a", "A", "AA"])[grade],
            "shop": [f"shop {number}" for number in shop],
            "joined": [datetime(2021, 1, 1) + timedelta(hours=int(each)) for each in hours],
            "bad": np.where(risk > 1, "=it's \\gone", "留存"),
            "band": np.digitize(risk, [-0.5, 1.5]) - 1,
            "loss": np.exp(risk / 4) * 100,
        }
    )
    blanks = (pl.Series(random.random(rows) > 0.08) for _ in range(4))
    names = DEBT, CITY, "joined", "late"
    return frame.with_columns(
        pl.when(b).then(pl.col(n)) for b, n in zip(blanks, names, strict=True)
    )


@cache
def model_of(case):
    name, target, *more = case.split()
    options = {"special": {"late": [-9]}, "exact": "grade", "ordinal": {"grade": ["a", "A", "AA"]}}
    options |= {"drop": [each for each in ("bad", "band", "loss") if each != target], "id": "id"}
    options |= {"pca": "pca" in more, "lang": "zh" if "zh" in more else "en"}
    options |= {"miss_cost": 3} if "cost" in more else {}
    param = {"loss": "gamma"} if "log" in more else QUICK.get(name)
    return fitted(loans(), target, name, param=param, **options)


def thresholds(model):
    """Each number column's cuts."""
    found = []
    for block in blocks(lower(model._deployed).values()):
        if isinstance(block, Tree | Ensemble):
            splits = (s for t in getattr(block, "trees", [block]) for s in t.splits.values())
            found += [(block.inputs[each.input], each.threshold) for each in splits]
        elif isinstance(block, Bands | Curve):
            cuts = block.knots if isinstance(block, Curve) else block.cuts or ()
            found += [(block.inputs[0], cut) for cut in cuts]
    read = [(x.data[0], cut) for x, cut in found if x.op == "block" and cut and cut < 1e300]
    named = {(r.column.name, cut) for r, cut in read if isinstance(r, ColumnReader)}
    return sorted((name, cut) for name, cut in named if name in ("age", DEBT, "late"))


def awkward_rows(model, step):
    """New rows, new levels and spellings, rows on thresholds and just above them, and blanks."""
    cuts, random = thresholds(model), np.random.default_rng(1)
    cuts = [cuts[at] for at in random.permutation(len(cuts))[:15]]
    changes = [{name: value} for name, cut in cuts for value in (cut, step(cut))]
    changes += [{CITY: each, "shop": each, "grade": each[:2]} for each in SPELLINGS]
    changes += [{"age": 1e9}, {"age": -1e9}, {"joined": datetime(2024, 2, 29, 23, 59, 59)}]
    changes += [dict.fromkeys(loans().columns[1:8]), *[{}] * 30]
    rows = loans(len(changes), seed=1).drop("bad", "band", "loss").to_dicts()
    frame = pl.DataFrame(
        [row | change for row, change in zip(rows, changes, strict=True)], infer_schema_length=None
    )
    return frame.select(frame.columns[::-1])


READABLE = ["tree bad cost", "tree band pca", "tree loss zh", "c45 bad", "oblique-tree bad"]
READABLE += ["logistic bad", "linear-svm band pca", "linear loss", "additive band", "pairs bad zh"]
READABLE += ["pairs loss log", "scorecard bad cost"]
OPAQUE = [
    "mlp band",
    "boosting bad cost",
    "boosting band",
    "boosting loss",
    "forest bad",
    "forest band",
]
SLOW = ["tree bad cost", "pairs loss log", "scorecard bad cost", "boosting band"]
RUNS = [(name, case) for name in ("bare", "onnx", "pmml") for case in READABLE + OPAQUE]
RUNS += [("excel", case) for case in READABLE]
RUNS += [(name, case) for name in ("sqlite", "duckdb", "spark", "clickhouse") for case in SLOW]


def assert_same(expected, names, rows):
    found = dict(zip(names, zip(*rows, strict=True), strict=True))
    assert set(expected.columns) - {"id"} <= set(found)
    for column in (each for each in expected if each.name in found):
        if column.dtype == pl.Float64:
            np.testing.assert_allclose(found[column.name], column, rtol=1e-11, atol=1e-9)
        else:
            assert list(found[column.name]) == column.to_list()


@pytest.mark.parametrize(("engine", "case"), RUNS, indirect=["engine"])
def test_every_writer_gives_what_predict_does(engine, case):
    model, is_excel = model_of(case), type(engine).__name__ == "Excel"
    # A spreadsheet compares 15 digits.
    frame = awkward_rows(
        model, lambda x: x + abs(x) * 1e-13 if is_excel else np.nextafter(x, 1e300)
    )
    expected = model.predict(frame, force=True)
    assert expected["prediction"].n_unique() > 1
    assert_same(expected, *engine.score(model, frame))


WITH_REASONS = ["tree bad cost", "tree band", "tree loss zh", "logistic bad", "linear-svm band pca"]
WITH_REASONS += [
    "linear loss",
    "additive band",
    "pairs bad zh",
    "pairs loss log",
    "scorecard bad cost",
]
REASON_RUNS = [(name, case) for name in ("sqlite", "duckdb") for case in WITH_REASONS]
REASON_RUNS += [(name, "tree bad cost") for name in ("evaluator", "postgres", "mysql", "spark")]
REASON_RUNS += [(name, "logistic bad") for name in ("postgres", "mysql", "spark", "clickhouse")]


@pytest.mark.parametrize(("engine", "case"), REASON_RUNS, indirect=["engine"])
def test_sql_gives_the_same_reasons(engine, case):
    model = model_of(case)
    frame = awkward_rows(model, lambda x: round(x + 0.001, 6))
    frame = frame.with_columns(pl.col(pl.Float64).round(6))
    expected = model.predict(frame, force=True, reasons=3)
    assert expected["reason_2"].n_unique() > 3
    assert_same(expected, *engine.run(lower(model._deployed, reasons=3), frame))


@pytest.mark.parametrize("engine", ["pmml"], indirect=True)
def test_a_card_is_a_pmml_scorecard_with_the_same_reasons(engine):
    model = model_of("scorecard bad cost")
    assert re.search(r"^  <Scorecard ", model.export("pmml"), re.MULTILINE)
    frame = awkward_rows(model, lambda x: x + 0.001)
    names, rows = engine.score(model, frame)
    found = pl.DataFrame(rows, names, orient="row").select("^reason_.$")
    none = "no factor stands out"
    expected = model.predict(frame, force=True, reasons=4).select("^reason_.$")
    assert found.fill_null(none).rows() == expected.fill_null(none).rows()


@pytest.mark.parametrize("engine", ["onnx", "pmml", "excel"], indirect=True)
def test_a_cell_that_cannot_be_read_gets_no_answer(engine):
    model, frame = model_of("logistic bad"), loans(3, seed=2).drop("bad", "band", "loss")
    frame = frame.with_columns(joined=pl.Series(["2024-02-29 10:30", "4 March 2025", "n/a"]))
    names, rows = engine.score(model, frame)
    read = [rows[0], rows[2]]
    assert_same(model.predict(frame[[0, 2]], force=True), names, read)
    assert all(is_blank(value) for value in rows[1][:3])


@pytest.mark.parametrize("engine", ["excel"], indirect=True)
def test_a_workbook_names_what_needs_a_look(engine):
    model, frame = model_of("logistic bad"), loans(2, seed=2).drop("bad", "band", "loss")
    frame = frame.with_columns(
        pl.Series(CITY, ["Zoe", "Oslo"]), age=pl.lit("31"), shop=pl.lit("shop 1")
    )
    names, rows = engine.score(model, frame)
    assert_same(model.predict(frame, force=True), names, rows)
    assert [row[-1] for row in rows] == [None, f"{CITY}; "]
    names, rows = engine.score(model, frame.rename({"age": "AGE"}))
    assert rows[0] == (None, None, None, "age; ")


@pytest.mark.parametrize("engine", ["onnx", "excel"], indirect=True)
def test_a_tree_of_depth_1499(engine):
    model = on_numbers(chain_tree(1499))
    frame = pl.DataFrame({"x": [0, 1, None, 2, 777, 1498, 1499]})
    assert_same(model.predict(frame, force=True), *engine.score(model, frame))


@pytest.mark.parametrize(
    ("case", "to", "options", "words"),
    [
        ("boosting loss", "excel", {}, '"boosting" model cannot be exported to Excel'),
        ("knn bad", "python", {}, "stored training rows"),
        ("boosting loss", "sql", {"reasons": 2}, "no tree, scorecard or sum of effects"),
        ("c45 bad", "sql", {"reasons": 2}, "shares a row"),
        ("tree band pca", "sql", {"reasons": 2}, "sums of columns"),
        ("tree bad cost", "sql", {"reasons": 11}, "from 1 to 10"),
        ("tree bad cost", "onnx", {"reasons": 2}, "--reasons is for --to sql"),
        ("tree bad cost", "sql", {"dialect": "Hive"}, "--dialect spark is nearest"),
        ("tree bad cost", "sql", {"dialect": "SQL Server"}, "no query has been tested on it"),
        ("tree bad cost", "sql", {"dialect": "oracle"}, "--dialect postgres is nearest"),
    ],
)
def test_what_cannot_be_expressed_is_refused_by_name(case, to, options, words):
    with pytest.raises(InputError, match=words):
        model_of(case).export(to, **options)


@pytest.mark.parametrize(
    ("name", "to", "words"),
    [("prediction", "onnx", "both named"), ("p_a", "pmml", "both named"), ("a\x07", "pmml", "XML")],
)
def test_a_name_that_a_format_cannot_have_is_refused(name, to, words):
    with pytest.raises(InputError, match=words):
        on_numbers(chain_tree(2), [name]).export(to)


def test_a_deep_tree_is_refused_for_pmml():
    with pytest.raises(InputError, match="max_depth=100"):
        on_numbers(chain_tree(200)).export("pmml")


@pytest.mark.parametrize("name", ["record", "math", "x = 1\nimport os #", '"""', "1", "if", "ﬁ²"])
def test_a_name_is_never_code(name):
    model = on_numbers(chain_tree(2), [name])
    (column,) = model._deployed.schema.columns
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        exec(model.export("python"), names := {})
    assert [names["predict"]({column.name: x})["prediction"] for x in (0, 1)] == ["b", "a"]
    assert "os" not in names


def test_the_whole_job_from_the_command(tmp_path, capfd):
    foldwise.fit(loans().drop("band", "loss"), "bad", model="tree").save(tmp_path)
    for to, start in {"python": b'"""', "onnx": b"\x08", "pmml": b"<?xml", "excel": b"PK"}.items():
        assert run_here(capfd, "export", tmp_path, "--to", to, "--out", tmp_path / to).status == 0
        assert (tmp_path / to).read_bytes().startswith(start)
    assert "reason_2" in run_here(capfd, "export", tmp_path, "--to", "sql", "--reasons", 2).out
