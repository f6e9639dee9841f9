"""Failures of the world around a real process."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import foldwise
from tests.cli.running import finish, start
from tests.made_tables import customers, noise

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, limits or fork")
# Files may not grow past a size that the model fits in, and the report does not.
_FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def earlier(model, tmp_path):
    return shutil.copytree(model, tmp_path / "run")


def refit(table, folder, **options):
    return start(
        "fit", table, "--target", "left", "--model", "logistic", "--out", folder, **options
    )


@posix
def test_ctrl_c_during_a_search_exits_with_130_and_keeps_the_folder(earlier, model, tmp_path):
    noise(0, rows=2_000, columns=100).write_parquet(tmp_path / "long.parquet")
    # A shell's background job ignores SIGINT, and its children inherit that.
    heed = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    heed += "; import sys; sys.stderr.isatty = lambda: True"
    arguments = "fit", tmp_path / "long.parquet", "--target", "label", "--out", earlier
    process = start(*arguments, prelude=heed)
    while b"%" not in (shown := process.stderr.read1()):
        assert shown, "it ended before it showed progress"
    process.send_signal(signal.SIGINT)
    ending = finish(process)
    assert ending.status == 130
    assert "Traceback" not in ending.err
    assert contents(earlier) == contents(model)


@posix
def test_a_kill_while_saving_keeps_the_folder(earlier, model, table):
    at_the_report = """import os, sys
sys.addaudithook(lambda event, given: event == "open" and str(given[0]).endswith("report.html")
    and "partial" in str(given[0]) and os.kill(os.getpid(), 9))"""
    assert finish(refit(table, earlier, prelude=at_the_report)).status == -signal.SIGKILL
    assert contents(earlier) == contents(model)


@posix
def test_a_full_disk_is_reported_and_keeps_the_folder(earlier, model, table):
    ending = finish(refit(table, earlier, prelude=_FULL_DISK))
    assert ending.status == 2
    assert "could not be written" in ending.err
    assert contents(earlier) == contents(model)
    assert [path.name for path in earlier.parent.iterdir()] == ["run"]


def test_a_closed_pipe_ends_quietly(model, tmp_path):
    customers(30_000).write_csv(tmp_path / "many.csv")
    process = start("predict", model, tmp_path / "many.csv")
    assert process.stdout.readline().startswith(b"customer_id")
    process.stdout.close()
    assert b"Error" not in process.stderr.read()
    assert process.wait(60) == 141


@pytest.mark.parametrize("arguments", ["inspect T", "inspect T --json", "export M --to rules"])
def test_a_pipe_that_was_never_read_ends_quietly(model, table, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    given = [{"T": table, "M": model}.get(word, word) for word in arguments.split()]
    ending = finish(start(*given, stdout=writer))
    os.close(writer)
    assert ending.status == 141
    assert "Error" not in ending.err


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_standard_output_on_a_full_disk_is_reported(model):
    with Path("/dev/full").open("wb") as full:
        ending = finish(start("export", model, "--to", "rules", stdout=full))
    assert ending.status == 2
    assert "disk is full" in ending.err


def test_zoned_ids_reach_a_workbook_without_a_time_zone_database(tmp_path):
    seen = pl.from_epoch(pl.int_range(400) * 3600).dt.replace_time_zone("Asia/Shanghai")
    customers().with_columns(seen=seen).write_parquet(table := tmp_path / "zoned.parquet")
    foldwise.fit(table, "left", model="tree", id="seen").save(tmp_path)
    bare = {"env": {"PYTHONTZPATH": ""}, "prelude": "import sys; sys.modules['tzdata'] = None"}
    ending = finish(start("predict", tmp_path, table, "--out", tmp_path / "scored.xlsx", **bare))
    assert ending.status == 0, ending.err
    assert pl.read_excel(tmp_path / "scored.xlsx")["seen"][1].hour == 1


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_console_that_is_not_utf8_gets_escapes(table, flags):
    ending = finish(start("inspect", table, *flags, env={"PYTHONIOENCODING": "cp1252"}))
    assert ending.status == 0
    assert r"\u5317\u4eac" in ending.out


@pytest.mark.slow
def test_two_first_runs_at_once_agree_and_a_later_one_compiles_nothing(model, table, tmp_path):
    fresh = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    first, second = [
        finish(each) for each in [start("predict", model, table, env=fresh) for _ in "ab"]
    ]
    later = finish(start("predict", model, table, env=fresh))
    assert first.status == second.status == later.status == 0
    assert first.out == second.out == later.out
    assert "compiling" in first.err + second.err
    assert "compiling" not in later.err


def test_an_install_with_no_writable_cache_works_and_says_so(model, table, tmp_path):
    # A file where each cache folder would go stops even root from making one.
    package = Path(foldwise.__file__).parent
    copy = shutil.copytree(
        package, tmp_path / "foldwise", ignore=shutil.ignore_patterns("__pycache__")
    )
    for module in copy.rglob("__init__.py"):
        (module.parent / "__pycache__").touch()
    blocked = str(copy / "__pycache__" / "cache")
    places = dict.fromkeys(
        [
            "HOME",
            "XDG_CACHE_HOME",
            "NUMBA_CACHE_DIR",
        ],
        blocked,
    )
    if os.name == "nt":  # No variable moves the user's cache folder there, so leave that one out.
        places["NUMBA_CACHE_LOCATOR_CLASSES"] = "UserProvidedCacheLocator,InTreeCacheLocator"
    ending = finish(start("predict", model, table, env=places, cwd=tmp_path))
    assert (ending.status, ending.out.count("\n")) == (0, 401)
    assert "NUMBA_CACHE_DIR" in ending.err


def run_script(text):
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", text], cwd=root, capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().split()


def test_studies_on_several_threads_equal_one_alone():
    assert run_script("""
import foldwise
from concurrent.futures import ThreadPoolExecutor
from tests.made_tables import customers

def study(_):
    return foldwise.fit(customers(200), "left", test=customers(99, 1), folds=2).summary

summaries = list(ThreadPoolExecutor(3).map(study, range(3)))
failures = [row for row in summaries[0]["leaderboard"] if row["error"]]
print(summaries == [study(0)] * 3, not failures)
""") == ["True", "True"]


@posix
def test_fits_after_a_fork_equal_the_parents():
    assert run_script("""
import multiprocessing, foldwise
from sklearn.datasets import make_classification

X, y = make_classification(3000, random_state=0)

def scores(_):
    families = foldwise.DecisionTreeClassifier(), foldwise.LogisticRegression()
    searches = [foldwise.GridSearchCV(each, n_jobs=2).fit(X, y) for each in families]
    others = foldwise.SVC(n_jobs=2), foldwise.KNeighborsClassifier(n_jobs=2)
    return [each.best_score_ for each in searches] + [each.fit(X, y).score(X, y) for each in others]

before = scores(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map(scores, [0]) == [before])
""") == ["True"]


_AS_LARGE = "import foldwise.table.read.sampling as sampling; sampling.MOST_CELLS = 1\n"
_CTRL_C_IN_A_PASS = """import os, signal, foldwise.study.large.file_passes as passes
signal.signal(signal.SIGINT, signal.default_int_handler)
job = passes._Job.__call__
passes._Job.__call__ = lambda *given: os.kill(os.getpid(), signal.SIGINT) or job(*given)"""


@posix
@pytest.mark.parametrize(("fault", "status"), [(_CTRL_C_IN_A_PASS, 130), (_FULL_DISK, 2)])
def test_a_fit_by_passes_that_fails_leaves_nothing_behind(earlier, model, tmp_path, fault, status):
    (parts := tmp_path / "parts").mkdir()
    (scratch := tmp_path / "scratch").mkdir()
    customers().write_parquet(parts / "0.parquet")
    ending = finish(refit(parts, earlier, prelude=_AS_LARGE + fault, env={"TMPDIR": str(scratch)}))
    assert (ending.status, "Traceback" in ending.err) == (status, False)
    assert contents(earlier) == contents(model)
    assert len(list(earlier.iterdir())) == len(list(model.iterdir()))
    assert not list(scratch.iterdir())
