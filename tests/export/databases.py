"""The four databases behind one small interface. Servers are used only where the variables say."""

import os
import sqlite3
from datetime import date
from urllib.parse import urlsplit

import duckdb
import polars as pl
import pytest

from foldwise.export.sql.writer import write_sql
from foldwise.expression.evaluate import evaluate
from foldwise.model.lowering.model import lower

DIALECTS = ("sqlite", "duckdb", "postgres", "mysql")
_VARIABLES = {"postgres": "FOLDWISE_TEST_POSTGRES", "mysql": "FOLDWISE_TEST_MYSQL"}


def _connect(dialect, **options):
    if dialect == "sqlite":
        return sqlite3.connect(":memory:")
    if dialect == "duckdb":
        return duckdb.connect(config={"threads": 1})
    variable = _VARIABLES[dialect]
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set: source .ci/databases to start a server")
    url = urlsplit(os.environ[variable])
    # A driver would fill a missing part with its default server.
    assert url.hostname, f"{variable} has no host"
    assert url.port, f"{variable} has no port"
    place = {"host": url.hostname, "port": url.port, "user": url.username, "autocommit": True}
    if dialect == "postgres":
        import psycopg

        return psycopg.connect(**place, password=url.password, dbname=url.path[1:])
    import pymysql

    return pymysql.connect(**place, password=url.password, database=url.path[1:], **options)


class RunsExpressions:
    def close(self):
        pass

    def score(self, model, frame):
        return self.run(lower(model._deployed), frame)


class Evaluator(RunsExpressions):
    """The expression's own evaluator, which each test of what a database answers also runs on."""

    dialect = "evaluator"

    def run(self, expression, frame):
        rows = (evaluate(expression, record) for record in frame.iter_rows(named=True))
        return list(expression), [tuple(row.values()) for row in rows]


class Database(RunsExpressions):
    def __init__(self, dialect, **options):
        self.dialect = dialect
        self._connection = _connect(dialect, **options)
        self._cursor = self._connection.cursor()
        # Tests that run side by side share a server.
        self.table = f"rows_{os.getpid()}"

    def close(self):
        self.execute(f"DROP TABLE IF EXISTS {self.table}")
        self._connection.close()

    def execute(self, sql):
        self._cursor.execute(sql)

    def select(self, sql):
        """The names and the rows of a result."""
        self.execute(sql)
        return [each[0] for each in self._cursor.description], list(self._cursor.fetchall())

    def run(self, expression, frame):
        """The names and the rows that the expression's query gives on the frame."""
        self.load(frame)
        result = self.select(write_sql(expression, self.dialect, self.table))
        if self.dialect == "mysql":  # Under INSERT, each of them would be an error.
            assert self.select("SHOW WARNINGS")[1] == []
        return result

    def load(self, frame):
        """Make `table` hold the frame, in columns of the matching types."""
        columns = (
            f"{self._quoted(name)} {self._type(kind)}" for name, kind in frame.schema.items()
        )
        self.execute(f"DROP TABLE IF EXISTS {self.table}")
        self.execute(f"CREATE TABLE {self.table} ({', '.join(columns)})")
        rows = frame.rows()
        if self.dialect == "sqlite":
            rows = [[str(cell) if isinstance(cell, date) else cell for cell in row] for row in rows]
        marks = ", ".join(["%s" if self.dialect in _VARIABLES else "?"] * frame.width)
        insert = f"INSERT INTO {self.table} VALUES ({marks})"
        if self.dialect == "duckdb":
            unnested = marks.replace("?", "UNNEST(?)")
            lists = [column.to_list() for column in frame]
            self._cursor.execute(f"INSERT INTO {self.table} SELECT {unnested}", lists)
        else:
            self._cursor.executemany(insert, rows)

    def _quoted(self, name):
        mark = "`" if self.dialect == "mysql" else '"'
        return mark + name.replace(mark, 2 * mark) + mark

    def _type(self, kind):
        if kind == pl.Datetime:
            return "DATETIME" if self.dialect == "mysql" else "TIMESTAMP"
        names = {pl.Float64: "DOUBLE PRECISION", pl.Int64: "BIGINT", pl.Boolean: "BOOLEAN"}
        return (names | {pl.Date: "DATE", pl.String: "TEXT"})[kind]
