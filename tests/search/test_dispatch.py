import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from foldwise import GridSearchCV
from foldwise.runtime import progress
from foldwise.search import dispatch
from tests.search.toys import Centroids, Dial, table

pytestmark = pytest.mark.filterwarnings("ignore:The best candidate lies on the edge")

X, y = table()


def process_of(model, X):
    return model.process_


def processes_used(estimator, scoring=process_of, **options):
    search = GridSearchCV(estimator, {"level": [1, 2, 3]}, scoring=scoring, cv=2, **options)
    results = search.fit(X).cv_results_
    return {*results["split0_test_score"], *results["split1_test_score"]}


@pytest.fixture
def no_processes_yet(monkeypatch):
    monkeypatch.setattr(dispatch.multiprocessing, "active_children", list)
    monkeypatch.setattr(dispatch, "resolve_jobs", lambda n_jobs: 2)


@pytest.mark.usefixtures("no_processes_yet")
def test_a_search_moves_to_processes_only_if_it_is_long(monkeypatch):
    monkeypatch.setattr(dispatch, "_SECONDS_TO_ESTIMATE", np.inf)
    assert processes_used(Dial()) == {os.getpid()}
    monkeypatch.setattr(dispatch, "_is_long", lambda *progress: True)
    assert processes_used(Dial(pause=0.3), refit=False) > {os.getpid()}


@pytest.mark.usefixtures("no_processes_yet")
def test_what_cannot_be_pickled_stays_in_this_process(monkeypatch):
    lock = threading.Lock()
    monkeypatch.setattr(dispatch, "_is_long", lambda *progress: True)
    used = processes_used(Dial(pause=0.06), lambda model, X: lock and model.process_)
    assert used == {os.getpid()}


@pytest.mark.usefixtures("no_processes_yet")
def test_a_slow_first_fit_does_not_delay_the_processes(monkeypatch):
    moved = threading.Event()

    def run_rest(calls, first, options):
        moved.set()
        return enumerate((call() for call in calls[first:]), start=first)

    monkeypatch.setattr(dispatch, "_run_in_processes", run_rest)
    assert processes_used(Dial(), lambda model, X: int(moved.wait(30))) == {1}


def test_processes_give_the_results_of_one_thread():
    assert os.getpid() not in processes_used(Dial(), n_jobs=2)
    pipeline, grid = make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [0.1, 1, 10, 100]}
    serial, parallel = (GridSearchCV(pipeline, grid, n_jobs=n).fit(X, y) for n in (1, 2))
    for key in ("mean_test_score", "split4_test_score"):
        np.testing.assert_array_equal(serial.cv_results_[key], parallel.cv_results_[key])


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_long_search_shows_progress_on_a_terminal_alone(monkeypatch, capsys, is_terminal):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    GridSearchCV(Centroids(), n_jobs=1).fit(X, y)
    shown = capsys.readouterr().err
    assert "Searching" in shown if is_terminal else not shown


STUCK = """
import hashlib, signal, sys
import numpy as np
from sklearn.base import BaseEstimator
from foldwise import GridSearchCV

class Stuck(BaseEstimator):
    def fit(self, X):
        if len(X) in rows:
            print("stuck", flush=True)
            hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)  # One call into C, of many minutes.
        return self

    def score(self, X):
        return 0

signal.signal(signal.SIGINT, signal.default_int_handler)
n_jobs, *rows = map(int, sys.argv[1:])
try:
    GridSearchCV(Stuck(), {}, cv=2, n_jobs=n_jobs or None).fit(np.zeros((10, 1)))
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("arguments", ["0 5", "1 10", "2 5"], ids=["fold", "refit", "processes"])
@pytest.mark.slow
def test_ctrl_c_stops_an_estimator_that_is_stuck_in_c(arguments):
    command = [sys.executable, "-c", STUCK, *arguments.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as search:
        try:
            assert search.stdout.readline().startswith("stuck")
            search.send_signal(signal.SIGINT)
            assert search.wait(30) == 130
        finally:
            search.kill()
