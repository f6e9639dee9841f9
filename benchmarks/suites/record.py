"""`predict_one` against LightGBM's `Booster.predict` on a frame of one row of the same columns."""

import time
import warnings
from itertools import cycle, islice

import lightgbm
import numpy as np
import pandas as pd

import foldwise
from benchmarks.harness import SHARED_DATA, Row

MODELS = {"tree": 10, "logistic": None, "additive": 10, "scorecard": 10, "boosting": 3}


def microseconds(score, rows, calls):
    """The median call."""
    times = []
    for row in islice(cycle(rows), calls):
        start = time.perf_counter()
        score(row)
        times.append(time.perf_counter() - start)
    return np.median(times) * 1e6


def tables():
    telco = pd.read_csv(SHARED_DATA / "tables" / "telco.csv", na_values=" ")
    yield "telco, 19 columns", telco.drop(columns="customerID"), "Churn"
    cards = pd.read_csv(SHARED_DATA / "tables" / "card-default.csv", skiprows=1)
    yield "card-default, 23 numbers", cards.drop(columns="ID"), cards.columns[-1]


def run(scale):
    if not SHARED_DATA.is_dir():
        return
    warnings.simplefilter("ignore")
    for title, table, target in tables():
        X = table.drop(columns=target)
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
        booster = lightgbm.LGBMClassifier(verbose=-1).fit(X, table[target]).booster_
        frames, records = [X[at : at + 1] for at in range(200)], X[:200].to_dict("records")
        for name, wanted in MODELS.items():
            model = foldwise.fit(table, target, model=name).model
            expected = model.predict(X[:200]).iloc[:, 1]
            assert np.allclose([model.predict_one(r)[expected.name] for r in records], expected)
            ours = microseconds(model.predict_one, records, round(5000 * scale))
            theirs = microseconds(booster.predict, frames, round(500 * scale))
            cells = f"{ours:.3g} µs", f"{theirs:,.0f} µs", f"{theirs / ours:.3g}×"
            goal = (f"≥ {wanted}×", theirs / ours >= wanted) if wanted else ()
            yield Row(f"{title}: {name}", "LightGBM", *cells, *goal)
