"""The model that the default study chooses, against the best of three peers, on sixteen tables.

The peers' scores are those that are recorded with the tables, for the same split.
"""

import json
import runpy
import warnings

import numpy as np

import foldwise
from benchmarks.harness import SHARED_DATA, Row

TARGET_SCORE, MOST_BEHIND = 0.805, 0.02
PEERS = ("lightgbm", "catboost", "ebm")


def run(scale):
    if not SHARED_DATA.is_dir():
        return
    warnings.simplefilter("ignore", foldwise.FoldwiseWarning)
    suite = runpy.run_path(SHARED_DATA / "suite.py")
    recipes, found = list(json.loads((SHARED_DATA / "suite.json").read_text()).items()), []
    for name, recipe in recipes[:: round(1 / scale)]:
        X, new, y, new_y = suite["split"](recipe)
        is_quantity, peers = recipe["task"] == "regression", recipe["scores"]
        model = foldwise.fit(X, y, task="regression" if is_quantity else "classification").model
        scored = model.predict(new, force=True)
        outputs = scored["prediction"] if is_quantity else scored.filter(regex="^p_")
        score, best = suite["score"](recipe, new_y, outputs.to_numpy()), max(PEERS, key=peers.get)
        found.append((score, peers["catboost"]))
        gap = score - peers[best]
        cells = f"{score:.3f}", f"{peers[best]:.3f}", f"{gap:+.3f}", f"≥ -{MOST_BEHIND}"
        yield Row(f"{name}: {model.name}", best, *cells, gap >= -MOST_BEHIND)
    score, other = np.mean(found, axis=0)
    cells = f"{score:.4f}", f"{other:.4f}", f"{score - other:+.4f}", f"≥ {TARGET_SCORE}"
    yield Row("Mean AUC or R²", "catboost", *cells, score >= TARGET_SCORE)
