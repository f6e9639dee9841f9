"""False alarms of `monitor` on honest samples, and the smallest shift that it catches.

A model is fitted on a random half of a table, and samples come from the other half. A shift draws
late payers more often.
"""

import warnings

import numpy as np
import polars as pl

import foldwise
from benchmarks.harness import SHARED_DATA, Row

SIZES = 200, 2000, 10_000
TILTS = 1.25, 1.5, 2, 2.5, 3, 4, 6, 10
TARGET, COLUMN = "default payment next month", "PAY_0"


def alarms(model, rest, size, tilt, draws, random):
    """The share of samples that are not `stable`, and their mean change in the share flagged."""
    chances = np.where(rest[COLUMN] > rest[COLUMN].median(), tilt, 1.0)
    rows = (random.choice(len(rest), size, tilt > 1, chances / chances.sum()) for _ in range(draws))
    found = [model.monitor(rest[each]) for each in rows]
    changes = [each["flagged"]["change"] for each in found]
    return np.mean([each["verdict"] != "stable" for each in found]), np.mean(changes)


def run(scale):
    if not SHARED_DATA.is_dir():
        return
    warnings.simplefilter("ignore")
    table = pl.read_csv(SHARED_DATA / "tables" / "card-default.csv", skip_rows=1)
    random, draws = np.random.default_rng(0), max(round(20 * scale), 2)
    for name in ("scorecard", "boosting"):
        halves = [table.sample(fraction=1, shuffle=True, seed=seed) for seed in range(5)]
        fits = [
            (foldwise.fit(each[:15_000], TARGET, model=name, miss_cost=3).model, each[15_000:])
            for each in halves
        ]
        for size in SIZES:
            false = np.mean([alarms(*fit, size, 1, draws, random)[0] for fit in fits])
            work = f"{name}, {size:,} rows"
            yield Row(
                work, "honest samples", f"{false:.0%}", "", "false alarms", "≤ 3%", false <= 0.03
            )
            for tilt in TILTS:
                caught, change = alarms(*fits[0], size, tilt, draws, random)
                if caught >= 0.8:
                    break
            yield Row(work, "a shift", f"{change:+.1%} flagged", "", f"caught in {caught:.0%}")
