"""Fits by passes over Parquet files: beside dask-glm, and on one and two Dask workers."""

import pickle
import tempfile
import time
import warnings
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from unittest.mock import patch

import dask.array
import numpy as np
import polars as pl
from dask_glm.algorithms import newton
from distributed import Client, LocalCluster

import foldwise
from benchmarks.harness import Row, duration, speedup
from benchmarks.suites.folder import FILE_ROWS, write_folder
from benchmarks.suites.scale import COLUMNS, write_table
from foldwise.study.large import file_passes

NAMES = [f"x{number}" for number in range(COLUMNS)]


def timed(function, *arguments, **options):
    start = time.perf_counter()
    answer = function(*arguments, **options)
    return time.perf_counter() - start, answer


def by_dask_glm(folder):
    """It too reads the files for each step. Its `newton` has no penalty."""

    def read(path):
        table = pl.read_parquet(path).select(*NAMES, pl.lit(1.0), "y")
        return table.to_numpy(order="c")

    files = map(dask.delayed(read), sorted(folder.iterdir()))
    shape = FILE_ROWS, COLUMNS + 2
    table = dask.array.concatenate([dask.array.from_delayed(each, shape, float) for each in files])
    return np.asarray(newton(table[:, :-1], table[:, -1], tol=1e-6))[:-1]


def against_peers(folder, test):
    options = {"model": "logistic", "param": {"alpha": 1}, "test": test}
    seconds, study = timed(foldwise.fit, folder, "y", **options)
    model, table = study.model._deployed, pl.read_parquet(folder)
    X, own = table[NAMES].to_numpy(order="c"), np.array(model.form.scores.weights[0])
    whole = foldwise.LogisticRegression(C=1, tol=1e-12).fit(model.encoding.transform(X), table["y"])
    gap, work = np.abs(own - whole.coef_[0]).max(), f"A logistic study, {len(X):,} × {COLUMNS}"
    yield Row(f"{work}, coefficients", "in memory", "", "", f"{gap:.1e}", "≤ 1e-6", gap <= 1e-6)
    other, theirs = timed(by_dask_glm, folder)
    assert np.allclose(own, theirs, atol=0.01)  # Ours are for columns scaled by the sample.
    yield speedup(work, "one fit of dask-glm", seconds, other)


@contextmanager
def workers(count):
    one_core = {"threads_per_worker": 1, "env": {"POLARS_MAX_THREADS": "1"}}
    with (
        LocalCluster(n_workers=count, host="127.0.0.1", dashboard_address=None, **one_core) as own,
        Client(own) as client,
    ):
        yield client


def on_workers(folder, count, model):
    """The study's seconds, and each summing pass's seconds and bytes."""
    passes, over_files = [], file_passes._over_files

    def recorded(job, *arguments):
        seconds, sums = timed(over_files, job, *arguments)
        if isinstance(job, file_passes._Job):
            passes.append((seconds, len(pickle.dumps(job)), len(pickle.dumps(sums[0]))))
        return sums

    with workers(count), patch.object(file_passes, "_over_files", recorded):
        return timed(foldwise.fit, folder, "y", model=model)[0], passes


def round_trips(files):
    """What boosting would pay for each split on a cluster, with no work done in the tasks."""

    def histograms(client, tasks):
        return client.gather(client.map(np.ones, [(COLUMNS, 256, 2)] * tasks, pure=False))

    with workers(2) as client:
        for tasks in (files, 2):
            seconds = median(timed(histograms, client, tasks)[0] for _ in range(100))
            yield Row(f"A histogram from each of {tasks} tasks", "", duration(seconds), "", "")


def per_pass(model, rows, count, seconds, passes):
    each, sent, returned = np.median(passes, axis=0)
    work = f"`{model}`, {rows:,} rows, {count} workers: {len(passes)} passes"
    result = f"{duration(each)} a pass; {sent:,.0f} bytes out, {returned:,.0f} back for each file"
    return Row(work, "", duration(seconds), "", result)


def run(scale):
    warnings.simplefilter("ignore", foldwise.FoldwiseWarning)
    files = max(round(30 * scale), 4)
    rows = files * FILE_ROWS
    with tempfile.TemporaryDirectory() as name:
        write_table(test := Path(name, "test.parquet"), 20_000, seed=99)
        foldwise.fit(test, "y", model="logistic,additive")  # Loads the kernels.
        yield from against_peers(write_folder(Path(name, "small"), 4), test)

        folder = write_folder(Path(name, "large"), files)
        size = sum(path.stat().st_size for path in folder.iterdir())
        yield Row("The files", "", f"{size / rows:.0f} bytes a row", "", "")
        one, two = (on_workers(folder, count, "logistic") for count in (1, 2))
        yield speedup(f"A logistic study, {rows:,} rows, two workers", "one", two[0], one[0], 1.6)
        yield per_pass("logistic", rows, 2, *two)
        yield per_pass("additive", rows, 2, *on_workers(folder, 2, "additive"))
    yield from round_trips(files)
