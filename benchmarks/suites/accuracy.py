"""A whole study with `--model boosting` against one fit of CatBoost, on sixteen real tables."""

import json
import runpy
import time
import warnings

import catboost
import numpy as np
from sklearn.metrics import log_loss, mean_squared_error

import foldwise
from benchmarks.harness import SHARED_DATA, Row, speedup

TARGET_SCORE = 0.806


def ours(X, y, new, is_quantity, model="boosting"):
    """The seconds to fit, and the predictions."""
    start = time.perf_counter()
    task = "regression" if is_quantity else "classification"
    study = foldwise.fit(X, y, model=model, task=task, jobs=2)
    seconds, scored = time.perf_counter() - start, study.model.predict(new, force=True)
    found = scored["prediction"] if is_quantity else scored.filter(regex="^p_")
    return seconds, found.to_numpy()


def theirs(X, y, new, is_quantity):
    texts = [name for name in X if X[name].dtype.kind not in "biuf"]
    X, new = (each.assign(**each[texts].astype(object).fillna("").astype(str)) for each in (X, new))
    kind = catboost.CatBoostRegressor if is_quantity else catboost.CatBoostClassifier
    model = kind(cat_features=texts, thread_count=2, verbose=0, allow_writing_files=False)
    start = time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - start, (model.predict if is_quantity else model.predict_proba)(new)


def run(scale):
    if not SHARED_DATA.is_dir():
        return
    suite = runpy.run_path(SHARED_DATA / "suite.py")
    recipes = list(json.loads((SHARED_DATA / "suite.json").read_text()).items())
    results = {False: [], True: []}  # By whether the target is a quantity.
    for name, recipe in recipes[:: round(1 / scale)]:
        X, new, y, new_y = suite["split"](recipe)
        is_quantity, own = recipe["task"] == "regression", []
        loss = mean_squared_error if is_quantity else log_loss
        with warnings.catch_warnings(action="ignore", category=foldwise.FoldwiseWarning):
            ours(X, y, new, is_quantity)  # Loads or compiles the kernels that this table needs.
            for fit in (ours, theirs):
                seconds, found = fit(X, y, new, is_quantity)
                own.append((suite["score"](recipe, new_y, found), loss(new_y, found), seconds))
        results[is_quantity].append(own)
        cells = (f"{score:.3f} in {seconds:.1f} s" for score, _, seconds in own)
        yield Row(name, "CatBoost", *cells, f"{own[0][0] - own[1][0]:+.3f}")

    scores, _, seconds = np.array(results[False] + results[True]).T
    (score, other), goal = scores.mean(axis=1), f"≥ {TARGET_SCORE}"
    cells = f"{score:.4f}", f"{other:.4f}", f"{score - other:+.4f}"
    yield Row("Mean AUC or R²", "CatBoost", *cells, goal, score >= TARGET_SCORE)
    loss, other = np.array(results[False])[:, :, 1].mean(axis=0)
    cells = f"{loss:.4f}", f"{other:.4f}", f"{loss / other:.3f}×"
    yield Row("Mean log loss", "CatBoost", *cells, "≤ 1×", loss <= other)
    yield speedup("All tables", "CatBoost", *seconds.sum(axis=1), 5)
