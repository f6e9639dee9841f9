"""What concerns SQL alone: literals, column types, names and limits."""

import sys
from contextlib import closing

import numpy as np
import polars as pl
import pytest

from foldwise.errors import InputError
from foldwise.export.sql.writer import DIALECTS
from foldwise.families.base.encoding import Encoding, Scaled
from foldwise.families.base.scores import Affine
from foldwise.families.linear.form import LinearForm
from tests.export.databases import Database
from tests.export.models import (
    chain_tree,
    changed,
    fitted,
    on_numbers,
    schema_of,
    staff_model,
    tree_of,
    with_tree,
)


def test_float_literals_are_exact(database):
    random = np.random.default_rng(0)
    values = random.normal(size=900) * 10.0 ** random.integers(-320, 307, 900)
    # SQLite before 3.43 misreads the shortest text of the first two.
    values = [0.002877, 0.005754, 5e-324, sys.float_info.max, 1e22, 0.0, *values.tolist()]
    dialect = DIALECTS[database.dialect]
    literals = ", ".join(dialect.number(value).sql(dialect.name) for value in values)
    assert list(database.select(f"SELECT {literals}")[1][0]) == values


_OTHER_TYPES = {
    "sqlite": "x NUMERIC, city VARCHAR(9) COLLATE NOCASE",
    "duckdb": "x FLOAT, city VARCHAR COLLATE NOCASE.NOACCENT",
    "postgres": "x REAL, city CHAR(9)",
    "mysql": "x FLOAT, city CHAR(9) CHARACTER SET latin1",
}


def test_single_floats_and_lenient_collations_change_nothing(database):
    training = pl.DataFrame(
        {"x": [0.1, 0.2, 0.3] * 8, "city": ["e", "E", "é"] * 8, "y": [0, 1] * 12}
    )
    root = [(0.5, 1, 0, 0.15), (0.5, 1, 1, {0: 0, 1: 1, 2: 2}), (1, 0)]
    schema = schema_of(training, "y", exact=("city",))
    model = with_tree(staff_model("tree"), tree_of([*root, (0, 1), (0.25, 0), (0.5, 0)]), schema)
    database.execute(f"DROP TABLE IF EXISTS {database.table}")
    database.execute(f"CREATE TABLE {database.table} ({_OTHER_TYPES[database.dialect]})")
    database.execute(f"INSERT INTO {database.table} VALUES (0.15, 'E'), (0.15, 'e'), (0.15, 'é')")
    query = model.export("sql", dialect=database.dialect, source_table=database.table)
    assert [row[2] for row in database.select(query)[1]] == [0, 0.25, 0.5]


@pytest.fixture
def mysql():
    with closing(Database("mysql")) as opened:
        yield opened


def query_for(database, model):
    return model.export("sql", dialect=database.dialect, source_table=database.table)


def two_level_model(cells, labels=("a", "b"), **settings):
    return fitted(pl.DataFrame({"x": cells * 20, "y": [*labels] * 20}), "y", "tree", **settings)


@pytest.mark.parametrize(
    ("kind", "stored", "training", "role"),
    [
        ("BIT(1)", [0, 1], [0, 1], "numeric"),
        ("BIT(1)", [0, 1], ["No", "Yes"], "categorical"),
        ("BIT(8)", [7, 49], [7, 49], "numeric"),
        ("BIT(8)", [7, 49], [7, 49], "categorical"),
        ("INT(3) ZEROFILL", [7, 49], ["007", "049"], "categorical"),
    ],
)
def test_mysqls_own_types_are_read_as_they_show(mysql, kind, stored, training, role):
    mysql.execute(f"DROP TABLE IF EXISTS {mysql.table}")
    mysql.execute(f"CREATE TABLE {mysql.table} (x {kind})")
    mysql.execute(f"INSERT INTO {mysql.table} VALUES ({stored[0]}), ({stored[1]})")
    rows = mysql.select(query_for(mysql, two_level_model(training, **{role: "x"})))[1]
    assert [row[0] for row in rows] == ["a", "b"]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_mysql_client_set_to_gbk_gets_the_same_answers(mysql, encoding):
    mysql.load(pl.DataFrame({"x": ["北", "上海市。"]}))
    query = query_for(mysql, two_level_model(["北", "上海市"]))
    with closing(Database("mysql", charset="gbk")) as client:
        assert [row[0] for row in client.select(query.encode(encoding))[1]] == ["a", "b"]


def test_a_mysql_query_is_ascii_but_for_the_users_names():
    query = staff_model("logistic").export("sql", dialect="mysql")
    assert query.replace("`p_留存`", "").isascii()


def test_a_text_beyond_a_floats_range_does_not_stop_an_insert(database):
    cells = ["1e999", "-18e307", "9" * 400, "1.7e308", "0e999", "1e-999", "0.001e310"]
    database.load(pl.DataFrame({"x": cells}))
    model = on_numbers(tree_of([(0.5, 1, 0, 1.0), (0, 1), (1, 0)]))
    query = query_for(database, model)
    database.execute(f"CREATE TEMPORARY TABLE kept AS {query}")
    database.execute(f"INSERT INTO kept {query}")
    rows = database.select("SELECT prediction FROM kept")[1]
    database.execute("DROP TABLE kept")
    assert "".join(row[0] for row in rows) == "aaabaab" * 2


def test_a_long_class_name_is_cut_to_fit_a_view(database):
    label, view = "x" * 61 + " " + "y" * 10, f"{database.table}_view"
    database.load(pl.DataFrame({"x": ["v"]}))
    query = query_for(database, two_level_model(["u", "v"], ("a", label)))
    database.execute(f"CREATE VIEW {view} AS {query}")
    names, rows = database.select(f"SELECT * FROM {view}")
    database.execute(f"DROP VIEW {view}")
    assert rows[0][0] == label
    assert names[2] == f"p_{label}"[: 63 if database.dialect in ("postgres", "mysql") else None]


@pytest.mark.parametrize(
    ("dialect", "labels"),
    [
        *((dialect, ("a", "A")) for dialect in ("sqlite", "duckdb", "mysql")),
        *((dialect, ("x" * 70 + "a", "x" * 70 + "b")) for dialect in ("postgres", "mysql")),
    ],
)
def test_classes_whose_columns_would_be_one_are_refused(dialect, labels):
    with pytest.raises(InputError, match="cannot tell the columns"):
        two_level_model(["u", "v"], labels, exact="y").export("sql", dialect=dialect)


def test_an_absent_column_stops_the_query(database):
    database.load(pl.DataFrame({"other": [1.0]}))
    model = on_numbers(chain_tree(1), ["needed"])
    with pytest.raises(Exception, match="needed"):
        database.select(model.export("sql", dialect=database.dialect, source_table=database.table))


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("hr.staff", '"hr"."staff"'),
        ('"v1.2"', '"v1.2"'),
        ('a"; DROP TABLE b; --', '"a""; DROP TABLE b; --"'),
        ("step_1", '"step_1"'),
    ],
)
def test_the_source_table_is_always_a_name(given, written):
    query = on_numbers(chain_tree(1)).export("sql", source_table=given)
    assert f'FROM {written} AS "source"' in query
    assert f"WITH {given} " not in query


@pytest.mark.parametrize("name", ["knn", "svm"])
def test_models_that_hold_rows_are_refused_with_the_best_other(name):
    with pytest.raises(InputError, match=rf'"{name}".*"additive".*--model additive'):
        changed(staff_model(name), exportable="additive").export("sql")


@pytest.mark.parametrize(
    ("dialect", "names", "message"),
    [
        ("sqlite", ["Age", "age"], "cannot tell the columns"),
        ("postgres", ["长" * 21 + "甲", "长" * 21 + "乙"], "cannot tell the columns"),
        ("mysql", ["x" * 65, "z"], "at most 64 characters"),
        ("mysql", [f"x{number}" for number in range(260)], "too large for one MySQL query"),
    ],
)
def test_what_a_database_cannot_hold_is_refused(dialect, names, message):
    encoding = Encoding(scaled=tuple(Scaled(at, 0.0, 0.0, 1.0) for at in range(len(names))))
    form = LinearForm(Affine.of(np.ones(len(names)), 0.0), "logit")
    model = changed(on_numbers(chain_tree(1), names), encoding=encoding, form=form)
    with pytest.raises(InputError, match=message):
        model.export("sql", dialect=dialect)


def test_an_ensemble_past_the_limit_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr("foldwise.export.sql.writer._MOST_ENSEMBLE_VALUES", 50)
    with pytest.raises(InputError, match=r"These 6 trees have \d+ values .* may have 50\."):
        staff_model("forest").export("sql")
