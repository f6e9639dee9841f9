"""The additive model with pairs against EBM at its defaults, on sixteen real tables.

The score is that of a whole study with `--model additive,pairs`. The time is that of one fit.
"""

import json
import runpy
import time
import warnings

import numpy as np
from interpret import glassbox
from sklearn.metrics import log_loss

import foldwise
from benchmarks.harness import SHARED_DATA, Row, best_time, duration, speedup
from benchmarks.suites.accuracy import ours

TARGET_SCORE = 0.799


def one_fit(X, y, is_quantity):
    kind = foldwise.AdditiveRegression if is_quantity else foldwise.AdditiveLogisticRegression
    model = kind(smoothing="auto", n_knots=32, pairs=10)
    return best_time(lambda: model.fit(X, y), most=3)[0]


def theirs(X, y, new, is_quantity):
    kind = f"ExplainableBoosting{'Regressor' if is_quantity else 'Classifier'}"
    model, start = getattr(glassbox, kind)(n_jobs=2), time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - start, (model.predict if is_quantity else model.predict_proba)(new)


def run(scale):
    if not SHARED_DATA.is_dir():
        return
    suite = runpy.run_path(SHARED_DATA / "suite.py")
    recipes = list(json.loads((SHARED_DATA / "suite.json").read_text()).items())
    scores, losses, seconds = [], [], []
    for name, recipe in recipes[:: round(1 / scale)]:
        X, new, y, new_y = suite["split"](recipe)
        is_quantity = recipe["task"] == "regression"
        with warnings.catch_warnings(action="ignore"):
            found = ours(X, y, new, is_quantity, "additive,pairs")[1]
            own, (other, their_found) = one_fit(X, y, is_quantity), theirs(X, y, new, is_quantity)
        seconds.append((own, other))
        scores.append([suite["score"](recipe, new_y, each) for each in (found, their_found)])
        losses += [] if is_quantity else [[log_loss(new_y, each) for each in (found, their_found)]]
        pairs = zip(scores[-1], seconds[-1], strict=True)
        cells = (f"{score:.3f} in {duration(taken)}" for score, taken in pairs)
        yield Row(name, "EBM", *cells, f"{other / own:.0f}×", "≥ 20×", other >= 20 * own)

    (score, other), goal = np.mean(scores, axis=0), f"≥ {TARGET_SCORE}"
    cells = f"{score:.4f}", f"{other:.4f}", f"{score - other:+.4f}"
    yield Row("Mean AUC or R²", "EBM", *cells, goal, score >= TARGET_SCORE)
    loss, other = np.mean(losses, axis=0)
    cells = f"{loss:.4f}", f"{other:.4f}", f"{loss / other:.3f}×"
    yield Row("Mean log loss", "EBM", *cells, "≤ 1×", loss <= other)
    yield speedup("One fit of each table", "EBM", *np.sum(seconds, axis=0), 20)
