"""A real scheduler and two worker processes, on loopback."""

import gc
import os
import socket
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pytest
from sklearn.linear_model import RidgeClassifier

from foldwise import DecisionTreeClassifier, GridSearchCV
from foldwise.errors import InputError
from foldwise.runtime import cluster
from foldwise.search.dispatch import run_candidates
from tests.cli.running import finish, start
from tests.made_tables import customers
from tests.search.toys import Centroids, plain_folds, table

distributed = pytest.importorskip("distributed")

X, y = table(200)


@pytest.fixture(scope="module")
def scheduler():
    with distributed.LocalCluster(
        host="127.0.0.1",
        scheduler_port=0,
        n_workers=2,
        threads_per_worker=1,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    ) as started:
        yield started


def parcels(client):
    def held(dask_worker):
        return sorted(name for name in dask_worker.plugins if name.startswith("foldwise"))

    return list(client.run(held).values())


class Stamped:
    """Leaves a line in a file each time that a process unpickles it."""

    def __init__(self, log, value):
        self.log, self.value = log, value

    def __setstate__(self, state):
        vars(self).update(state)
        with Path(self.log).open("a") as log:
            print(os.getpid(), file=log)

    def deliveries(self):
        return [pid for pid in Path(self.log).read_text().split() if pid != str(os.getpid())]


def test_without_a_client_items_run_here():
    done = []
    results = cluster.map_shared(pow, [1, 2, 3], 2, on_done=lambda *pair: done.append(pair))
    assert results == [1, 4, 9]
    assert sorted(done) == [(1, 1), (2, 4), (3, 9)]


def test_data_travels_once_until_it_changes_and_leaves_with_its_owner(scheduler, tmp_path):
    data = Stamped(tmp_path / "log", 10)

    def add(item, data):
        return item + data.value

    with cluster.connect(scheduler.scheduler_address):
        client = cluster.active_client()
        for _ in range(3):
            assert cluster.map_shared(add, range(6), data) == list(range(10, 16))
        assert len(data.deliveries()) == len(set(data.deliveries())) == 2
        data.value = 20
        assert cluster.map_shared(add, [1], data) == [21]
        assert [len(names) for names in parcels(client)] == [1, 1]
        del data
        gc.collect()
        cluster.map_shared(abs, [1])
        assert parcels(client) == [[], []]
        cluster.map_shared(lambda item, X: item, [1], X)
    assert cluster.active_client() is None
    with distributed.Client(scheduler) as client:
        for _ in range(200):
            if parcels(client) != [[], []]:
                time.sleep(0.05)
        assert parcels(client) == [[], []]


def test_a_jobs_error_reaches_the_caller(scheduler):
    with distributed.Client(scheduler), pytest.raises(ZeroDivisionError):
        cluster.map_shared(lambda item: 1 / item, [1, 0])


@pytest.mark.filterwarnings("ignore:The best candidate lies on the edge")
@pytest.mark.parametrize(
    ("estimator", "grid"),
    [(DecisionTreeClassifier(), {"max_depth": [1, 3, 5]}), (RidgeClassifier(), {"alpha": [1, 99]})],
)
def test_a_cluster_gives_the_results_of_threads(scheduler, estimator, grid):
    search = GridSearchCV(estimator, grid, scoring="roc_auc", n_jobs=1)
    local = search.fit(X, y).cv_results_
    with distributed.Client(scheduler) as client:
        remote = search.fit(X, y).cv_results_
        assert [len(names) for names in parcels(client)] == [2, 2]
    for key in local:
        if "test" in key:
            np.testing.assert_array_equal(local[key], remote[key])


@pytest.mark.slow
def test_the_command_fits_and_scores_a_folder_on_the_cluster(scheduler, tmp_path):
    months = tmp_path / "months"
    months.mkdir()
    for month, part in enumerate(customers().iter_slices(150)):
        part.write_parquet(months / f"{month}.parquet")
    customers().write_parquet(tmp_path / "all.parquet")

    def run(*arguments):
        """How many jobs the command gave to the cluster."""
        before = scheduler.scheduler.n_tasks
        ending = finish(start(*arguments, cwd=tmp_path))
        assert ending.status == 0, ending.err
        return scheduler.scheduler.n_tasks - before

    fit = "fit", "all.parquet", "--target", "left", "--model", "tree,logistic", "--folds", 2
    for place, flags in ("here", ()), ("there", ("--scheduler", scheduler.scheduler_address)):
        assert bool(run(*fit, "--out", place, *flags)) == bool(flags)
        assert bool(run("predict", place, "months", "--out", f"{place}-out", *flags)) == bool(flags)
    for name in ("model.json", "summary.json", "scores.csv"):
        assert (tmp_path / "here" / name).read_bytes() == (tmp_path / "there" / name).read_bytes()
    here, there = (pl.read_parquet(tmp_path / f"{place}-out") for place in ("here", "there"))
    assert there.height == customers().height
    assert there.equals(here)


def test_a_search_survives_the_death_of_a_worker(scheduler):
    def judge(fold, predictions):
        return os.getpid(), predictions.probabilities.tolist()

    def search(pause, on_job=None):
        candidates, folds = [{"width": 1}, {"width": 4}], plain_folds(len(y), 8)
        judged = run_candidates(
            Centroids(pause=pause), X, y, candidates, folds, judge, on_job=on_job
        )
        return zip(*(batch for (batch,) in judged), strict=True)

    _, expected = search(0)
    with distributed.Client(scheduler) as client:
        doomed = [psutil.Process(min(client.run(os.getpid).values()))]
        processes, found = search(0.2, lambda share: doomed and doomed.pop().kill())
    assert not doomed
    assert os.getpid() not in processes
    assert found == expected


def test_an_address_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match=address), cluster.connect(address):
            pass


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"foldwise\[cluster\]"), cluster.connect(""):
        pass
