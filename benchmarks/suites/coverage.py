"""How often the default study's 95% interval holds the saved model's score on 20,000 new rows."""

import warnings

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import r2_score, roc_auc_score

import foldwise
from benchmarks.harness import Row

STUDIES, NEW_ROWS = 150, 20_000
# The rows, how strong the signal is, and whether the target is a quantity.
CASES = {
    "Noise, 200 rows, outer folds": (200, 0.0, False),
    "Signal, 400 rows, outer folds": (400, 1.0, False),
    "Noise, 2,600 rows, held out": (2600, 0.0, False),
    "Signal, 2,600 rows, held out": (2600, 1.0, False),
    "A quantity, 300 rows, outer folds": (300, 1.0, True),
}


def sample(random, rows, strength, is_quantity):
    """A line, a wave and a pair, so that several steps of the ladder compete."""
    X = random.normal(size=(rows, 6))
    score = strength * (X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 3] / 2)
    return X, score + random.normal(size=rows) if is_quantity else score > random.logistic(
        size=rows
    )


def one_study(seed, rows, strength, is_quantity):
    """Whether the interval holds the truth, and by how much the figure exceeds it."""
    random = np.random.default_rng(seed)
    with warnings.catch_warnings(action="ignore", category=foldwise.FoldwiseWarning):
        study = foldwise.fit(*sample(random, rows, strength, is_quantity), seed=seed, jobs=1)
        new, y = sample(random, NEW_ROWS, strength, is_quantity)
        scored = study.predict(new, force=True)
    figure = study.summary["test"]["r2" if is_quantity else "roc_auc"]
    truth = r2_score(y, scored["prediction"]) if is_quantity else roc_auc_score(y, scored[:, -1])
    return figure["low"] <= truth <= figure["high"], figure["value"] - truth


def run(scale):
    count = max(round(STUDIES * scale), 10)
    for name, case in CASES.items():
        found = Parallel(2)(delayed(one_study)(seed, *case) for seed in range(count))
        covered, excess = np.mean(found, axis=0)
        result = f"{covered:.1%} of {count}, mean excess {excess:+.4f}"
        yield Row(name, "new rows", "", "", result, "≥ 91%", covered >= 0.91)
