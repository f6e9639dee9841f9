"""Programs that run the exports. Each gives the names and the rows that `predict` should give.

A test is skipped where its program is absent.
"""

import io
import json
import math
import shutil
import subprocess
import sys
import tempfile
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from foldwise.export.python.writer import write_python
from foldwise.export.sql.writer import write_sql
from tests.export.databases import RunsExpressions

_BARE = """import json, runpy, sys, warnings
warnings.simplefilter("ignore")
predict = runpy.run_path(sys.argv[1])["predict"]
print(json.dumps([predict(record) for record in json.load(sys.stdin)]))"""


def _program(name):
    return shutil.which(name) or pytest.skip(f"there is no {name} on PATH")


def _typed(model, frame):
    """Each column as numbers or as texts."""
    columns = model._deployed.schema.columns
    return frame.select(
        pl.col(each.name).cast(pl.Float64 if each.kind == "number" else pl.String)
        for each in columns
    )


class Python(RunsExpressions):
    dialect = "python"

    def run(self, expression, frame):
        names, rows = {}, []
        exec(write_python(expression), names)
        names["unknown"] = lambda column, cell: None
        for record in frame.iter_rows(named=True):
            try:
                rows.append(tuple(names["predict"](record).values()))
            except ValueError:  # The tests of cells end with an output for the doubt.
                last = 1 if [*expression][-1].startswith("output_") else None
                rows.append((None,) * (len(expression) - 1) + (last,))
        return list(expression), rows


class BarePython(RunsExpressions):
    """In another process, which can import no package."""

    def score(self, model, frame):
        with tempfile.TemporaryDirectory() as folder:
            model.export("python", out=(path := Path(folder) / "model.py"))
            records = json.dumps(frame.to_dicts(), default=str)
            command = [sys.executable, "-I", "-S", "-c", _BARE, path]
            done = subprocess.run(command, input=records, capture_output=True, text=True)
        assert done.stderr == ""
        rows = json.loads(done.stdout)
        return list(rows[0]), [tuple(row.values()) for row in rows]


class Onnx(RunsExpressions):
    def score(self, model, frame):
        onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
        content = model.export("onnx")
        onnx.checker.check_model(content, full_check=True)
        session = runtime.InferenceSession(content)
        feeds = {
            each.name: (each.fill_null("") if each.dtype == pl.String else each).to_numpy()[:, None]
            for each in _typed(model, frame)
        }
        names = [each.name for each in session.get_outputs()]
        found = dict(zip(names, session.run(None, feeds), strict=True))
        if model.classes:
            shares = found.pop("probabilities")
            assert shares.dtype == np.float64
            levels = model._deployed.schema.target.levels
            found |= {f"p_{level.name}": p for level, p in zip(levels, shares.T, strict=True)}
        return list(found), list(zip(*(each.tolist() for each in found.values()), strict=True))


class Pmml(RunsExpressions):
    def score(self, model, frame):
        _program("java")
        loaded = pytest.importorskip("pypmml").Model.fromString(model.export("pmml"))
        table = _typed(model, frame)
        # By way of a dict, since pypmml sends a frame through JSON with ten digits.
        rows = [
            dict(loaded.predict({name: cell for name, cell in record.items() if cell is not None}))
            for record in table.iter_rows(named=True)
        ]
        names = list(loaded.outputNames)
        return names, [tuple(row.get(name) for name in names) for row in rows]


class Excel(RunsExpressions):
    def score(self, model, frame):
        """The frame is pasted with its own headings, in its own order."""
        office, openpyxl = _program("soffice"), pytest.importorskip("openpyxl")
        book = openpyxl.load_workbook(io.BytesIO(model.export("excel")))
        sheet, width = book.worksheets[0], len(model._deployed.schema.names)
        sheet.delete_rows(frame.height + 3, sheet.max_row)
        for row, cells in enumerate([frame.columns, *frame.iter_rows()], start=1):
            for at, value in enumerate([*cells, *[None] * (width - len(cells))], start=1):
                cell = sheet.cell(row, at)
                cell.value = value
                cell.data_type = "s" if isinstance(value, str) else cell.data_type
                if isinstance(value, float):  # openpyxl would write 16 digits.
                    cell._value = repr(value)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            book.save(folder / "in.xlsx")
            profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
            command = [office, profile, "--headless", "--convert-to", "xlsx", "--outdir", "out"]
            subprocess.run([*command, "in.xlsx"], cwd=folder, check=True, capture_output=True)
            done = openpyxl.load_workbook(folder / "out" / "in.xlsx", data_only=True)
        names, *rows, unused = (row[width:] for row in done.worksheets[0].values)
        count = next(at for at, name in enumerate(names) if name.startswith("·"))
        assert set(unused[:count]) == {None}
        return list(names[:count]), [row[:count] for row in rows]


@cache
def _spark_session():
    _program("java")
    builder = pytest.importorskip("pyspark.sql").SparkSession.builder.master("local[1]")
    settings = {
        "ui.enabled": "false",
        "driver.host": "127.0.0.1",
        "driver.bindAddress": "127.0.0.1",
    }
    settings |= {"sql.session.timeZone": "UTC", "sql.warehouse.dir": tempfile.mkdtemp()}
    settings |= {"driver.memory": "2g", "ui.showConsoleProgress": "false", "log.level": "OFF"}
    return builder.config(
        map={f"spark.{name}": own for name, own in settings.items()}
    ).getOrCreate()


class _Warehouse(RunsExpressions):
    def run(self, expression, frame):
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            frame.write_parquet(path := Path(folder) / "rows.parquet")
            return self.select(write_sql(expression, self.dialect, "loans"), path)


class Spark(_Warehouse):
    dialect = "spark"

    def select(self, sql, path):
        session = _spark_session()
        session.read.parquet(str(path)).createOrReplaceTempView("loans")
        result = session.sql(sql)
        return result.columns, [tuple(row) for row in result.collect()]


class ClickHouse(_Warehouse):
    dialect = "clickhouse"

    def select(self, sql, path):
        with pytest.importorskip("chdb.session").Session() as session:
            session.query(
                "SET max_query_size = 100000000, max_threads = 1, session_timezone = 'UTC'"
            )
            session.query(
                f"CREATE OR REPLACE TABLE loans ENGINE = Memory AS FROM file('{path}') SELECT *"
            )
            result = json.loads(session.query(sql, "JSONCompact").bytes())
        is_flag = ["Bool" in each["type"] for each in result["meta"]]
        rows = [
            tuple(
                bool(v) if flag and v is not None else v for v, flag in zip(r, is_flag, strict=True)
            )
            for r in result["data"]
        ]
        return [each["name"] for each in result["meta"]], rows


def is_blank(value):
    return value in (None, "") or (isinstance(value, float) and math.isnan(value))


ENGINES = {"python": Python, "bare": BarePython, "onnx": Onnx, "pmml": Pmml, "excel": Excel}
ENGINES |= {"spark": Spark, "clickhouse": ClickHouse}
