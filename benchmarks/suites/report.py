"""What the report adds to a study, and its size as the table grows."""

import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

import foldwise
from benchmarks.harness import SHARED_DATA, Row, best_time, duration
from foldwise.report.page import render_page

TELCO = SHARED_DATA / "tables" / "telco.csv"

# Each `foldwise fit` is a new process, so the page's imports and templates count every time.
WRITE_PAGE = """
import pathlib, sys, time, msgspec
import foldwise
from foldwise.study.summary import Summary
folder = pathlib.Path(sys.argv[1])
summary = msgspec.json.decode((folder / "summary.json").read_bytes(), type=Summary)
model = foldwise.load(folder)._deployed
start = time.perf_counter()
from foldwise.report.page import render_page
(folder / "again.html").write_bytes(render_page(summary, str(folder), model).encode())
print(time.perf_counter() - start)
"""


def added_time(table):
    foldwise.fit(table.head(300), "Churn")
    studying, study = best_time(lambda: foldwise.fit(table, "Churn"))
    with tempfile.TemporaryDirectory() as folder:
        study.save(folder)
        command = [sys.executable, "-c", WRITE_PAGE, folder]
        writing = min(float(subprocess.check_output(command)) for _ in range(3))
        assert Path(folder, "again.html").read_bytes() == Path(folder, "report.html").read_bytes()
    share = writing / studying
    work = f"Writing the report of telco.csv ({len(table):,} rows), in a new process"
    times = duration(writing), duration(studying)
    return Row(work, "its study, warm", *times, f"{share:.0%}", "≤ 25%", share <= 0.25)


def growth(table):
    larger = pl.concat([table] * 20)
    outcomes = (foldwise.fit(rows, "Churn", model="logistic")._outcome for rows in (table, larger))
    small, large = (len(render_page(each.summary, model=each.model).encode()) for each in outcomes)
    sizes = f"{large / 1e6:.3f} MB", f"{small / 1e6:.3f} MB"
    met = large < min(3e6, 1.02 * small)
    work, against = f"The report's size at {len(larger):,} rows", f"{len(table):,} rows"
    return Row(work, against, *sizes, f"{large / small:.3f}×", "≤ 1.02×, under 3 MB", met)


def run(scale):
    table = pl.read_csv(TELCO, infer_schema=False)
    table = table.head(max(300, int(len(table) * scale)))
    yield added_time(table)
    yield growth(table.drop("customerID"))
