"""The default `foldwise fit` as a whole process, against release 0.1.0 and one fit of CatBoost.

The release is taken from the repository's history. Each time is the best of three runs.
"""

import io
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import polars as pl
from sklearn.datasets import make_classification

from benchmarks.commands import run_command
from benchmarks.harness import SHARED_DATA, Row, duration, speedup

ROOT, RELEASE = Path(__file__).resolve().parents[2], "cbfb72d"
TABLES = {
    "telco": (SHARED_DATA / "tables/telco.csv", "Churn", 3),
    "the example": (ROOT / "examples/german-credit.csv", "risk", 3),
    "wine": (SHARED_DATA / "tables/winequality-red.csv", "quality", 3),
    "attrition": (SHARED_DATA / "tables/attrition.csv", "离职", 3),
    "adult": (SHARED_DATA / "tables/adult.data", "column_15", 3),
    "watermelon": (SHARED_DATA / "tables/watermelon.csv", "好瓜", 2.5),
}


def awkward_tables():
    def frame(X, y, **more):
        return pl.DataFrame({f"x{at}": x.round(4) for at, x in enumerate(X.T)} | more | {"y": y})

    options = {"n_informative": 12, "n_clusters_per_class": 1, "class_sep": 2, "random_state": 0}
    X, y = make_classification(3000, 20, n_classes=60, **options)
    yield "60 classes × 3,000 rows", frame(X, [f"c{label}" for label in y])
    X, y = make_classification(200, 2000, n_informative=10, random_state=0)
    yield "200 rows × 2,000 columns", frame(X, y)
    (X, y), random = make_classification(20_000, 10, random_state=0), np.random.default_rng(0)
    shops = random.integers(5000, size=len(y))
    y = np.where(random.random(len(y)) < 0.2, shops % 2, y)
    yield "5,000 levels, 20,000 rows", frame(X, y, shop=[f"s{shop}" for shop in shops])


def catboost_seconds(path, target):
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, ROOT / "benchmarks/catboost_script.py", path, target], check=True
    )
    return time.perf_counter() - start


def unpack_release(folder):
    command = ["git", "-C", ROOT, "archive", RELEASE, "src"]
    archive = subprocess.run(command, capture_output=True, check=True).stdout
    tarfile.open(fileobj=io.BytesIO(archive)).extractall(folder, filter="data")  # noqa: SIM115
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "src"], check=True)
    return {"PYTHONPATH": str(folder / "src")}


def run(scale):
    if not SHARED_DATA.is_dir():
        return
    with tempfile.TemporaryDirectory() as name:
        folder, runs = Path(name), 3 if scale == 1 else 1
        release, fresh = unpack_release(folder), {"NUMBA_CACHE_DIR": str(folder / "cache")}

        def seconds(path, target, environment):
            out = folder / ("old" if environment is release else "new")
            arguments = "fit", path, "--target", target, "--out", out
            return run_command(*arguments, **environment).seconds

        first, times = seconds(*TABLES["the example"][:2], fresh), {}
        for table, (path, target, wanted) in TABLES.items():
            rounds = [
                (seconds(path, target, fresh), seconds(path, target, release))
                for _ in range(runs + 1 if not times else runs)  # The release compiles too.
            ]
            ours, theirs = np.min(rounds, axis=0)
            times[table] = ours, theirs, min(catboost_seconds(path, target) for _ in range(runs))
            yield speedup(table, "0.1.0", ours, theirs, wanted)
            yield speedup(table, "CatBoost", ours, times[table][2])
        ours, _, catboost = (geometric_mean(each) for each in zip(*times.values(), strict=True))
        yield speedup("The geometric mean", "CatBoost", ours, catboost, 1)
        yield speedup(
            "The first run of the example", "0.1.0, warm", first, times["the example"][1], 1
        )
        for table, frame in awkward_tables():
            frame.write_csv(folder / "table.csv")
            ours = min(seconds(folder / "table.csv", "y", fresh) for _ in range(runs))
            cells, ratio = map(duration, (ours, times["telco"][0])), ours / times["telco"][0]
            yield Row(table, "telco", *cells, f"{ratio:.3g}× as long", "≤ 5×", ratio <= 5)
