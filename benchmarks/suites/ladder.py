"""The model that the default study chooses, against the best of three peers, on sixteen tables.

The peers' scores are those that are recorded with the tables, for the same split. LightGBM
is also run, for its time.
"""

import json
import runpy
import time
import warnings

import lightgbm
import numpy as np

import foldwise
from benchmarks.harness import SHARED_DATA, Row, speedup

TARGET_SCORE, MOST_BEHIND = 0.805, 0.02
PEERS = ("lightgbm", "catboost", "ebm")


def by_lightgbm(X, y, new, is_quantity):
    """The seconds of one fit at its defaults, and the predictions."""
    texts = [name for name in X if X[name].dtype.kind not in "biuf"]
    levels = {name: X[name].astype("category").dtype for name in texts}
    X, new = (each.astype(levels).set_axis(range(X.shape[1]), axis=1) for each in (X, new))
    kind = lightgbm.LGBMRegressor if is_quantity else lightgbm.LGBMClassifier
    model, start = kind(n_jobs=2, verbose=-1), time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - start, (model.predict if is_quantity else model.predict_proba)(new)


def run(scale):
    if not SHARED_DATA.is_dir():
        return
    warnings.simplefilter("ignore", foldwise.FoldwiseWarning)
    suite = runpy.run_path(SHARED_DATA / "suite.py")
    recipes, found = list(json.loads((SHARED_DATA / "suite.json").read_text()).items()), []
    for name, recipe in recipes[:: round(1 / scale)]:
        X, new, y, new_y = suite["split"](recipe)
        is_quantity, peers = recipe["task"] == "regression", recipe["scores"]
        start = time.perf_counter()
        model = foldwise.fit(X, y, task="regression" if is_quantity else "classification").model
        seconds = time.perf_counter() - start
        their_seconds, theirs = by_lightgbm(X, y, new, is_quantity)
        scored = model.predict(new, force=True)
        outputs = scored["prediction"] if is_quantity else scored.filter(regex="^p_")
        score, best = suite["score"](recipe, new_y, outputs.to_numpy()), max(PEERS, key=peers.get)
        their_score = suite["score"](recipe, new_y, theirs)
        found.append((score, peers["catboost"], their_score, seconds, their_seconds))
        gap = score - peers[best]
        cells = f"{score:.3f}", f"{peers[best]:.3f}", f"{gap:+.3f}", f"≥ -{MOST_BEHIND}"
        yield Row(f"{name}: {model.name}", best, *cells, gap >= -MOST_BEHIND)
    score, other, their_score = np.mean(found, axis=0)[:3]
    cells = f"{score:.4f}", f"{other:.4f}", f"{score - other:+.4f}", f"≥ {TARGET_SCORE}"
    yield Row("Mean AUC or R²", "catboost", *cells, score >= TARGET_SCORE)
    cells = f"{score:.4f}", f"{their_score:.4f}", f"{score - their_score:+.4f}"
    yield Row("Mean AUC or R²", "lightgbm", *cells)
    yield speedup("All tables", "one fit of LightGBM", *np.sum(found, axis=0)[3:])
