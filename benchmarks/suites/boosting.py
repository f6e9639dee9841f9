"""Boosting against LightGBM and XGBoost: 100 trees of 31 leaves, binning included."""

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import log_loss, mean_squared_error

import foldwise
from benchmarks.harness import SHARED_DATA, best_time, footprint, peak_bytes, speedup
from foldwise.families.ensemble.shapley import expected_scores, shapley_values

TEST_ROWS = 20_000
LOSS_MARGIN = 1.03  # Ours may be this much above the peer's on the test rows.


def models(is_quantity):
    """Ours, LightGBM and XGBoost, set to grow the same kind of tree."""
    kind = "Regressor" if is_quantity else "Classifier"
    return (
        getattr(foldwise, f"HistGradientBoosting{kind}")(early_stopping=False, n_jobs=2),
        getattr(lightgbm, f"LGBM{kind}")(n_jobs=2, verbose=-1),
        getattr(xgboost, f"XGB{kind}")(
            n_estimators=100, learning_rate=0.1, max_leaves=31, max_depth=0, n_jobs=2,
            grow_policy="lossguide", enable_categorical=True,
        ),
    )  # fmt: skip


def made(rows, n_classes):
    size = rows + TEST_ROWS
    if n_classes:
        X, y = make_classification(size, 28, n_informative=15, n_classes=n_classes, random_state=0)
    else:
        X, y = make_friedman1(size, 28, noise=1, random_state=0)
    return X[:rows], y[:rows], X[rows:], y[rows:]


def adult():
    options = {"header": None, "skipinitialspace": True, "na_values": "?", "comment": "|"}
    parts = [
        pd.read_csv(SHARED_DATA / "tables" / f"adult.{x}", **options) for x in ("data", "test")
    ]
    X, rows = pd.concat(parts, ignore_index=True).add_prefix("c"), len(parts[0])
    y = X.pop("c14").str.startswith(">").to_numpy(int)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    return X[:rows], y[:rows], X[rows:], y[rows:]


def fits(work, data, with_xgboost, is_quantity=False):
    X, y, new, new_y = data

    def measured(model):
        model.fit(X[:1000], y[:1000])
        seconds, _ = best_time(lambda: model.fit(X, y))
        if is_quantity:
            return seconds, mean_squared_error(new_y, model.predict(new))
        return seconds, log_loss(new_y, model.predict_proba(new))

    ours, *peers = models(is_quantity)
    own_seconds, own_loss = measured(ours)
    named = [("LightGBM", 2), ("XGBoost", 1)][: 1 + with_xgboost]
    for (name, target), peer in zip(named, peers, strict=False):
        seconds, loss = measured(peer)
        assert own_loss < LOSS_MARGIN * loss, (work, name, own_loss, loss)
        against = f"{name} (loss {loss:.4f}, ours {own_loss:.4f})"
        yield speedup(work, against, own_seconds, seconds, target)


def answers(X, y):
    """Predictions and Shapley values of models that were fitted on a tenth of the rows."""
    rows = max(1000, len(X) // 10)
    ours, theirs, _ = models(is_quantity=False)
    ours.fit(X[:rows], y[:rows])
    theirs.fit(X[:rows], y[:rows])
    seconds, found = zip(
        *(best_time(lambda m=model: m.predict_proba(X)) for model in (ours, theirs)), strict=True
    )
    assert log_loss(y, found[0]) < LOSS_MARGIN * log_loss(y, found[1])
    yield speedup(f"Predicting {len(X):,} rows", "LightGBM", *seconds, 2)

    X, trees = X[: max(100, len(X) // 100)], ours._ensemble
    own, values = best_time(lambda: shapley_values(trees, X, np.ones((len(X), 1))))
    other, _ = best_time(lambda: theirs.predict(X, pred_contrib=True))
    total = values.sum(axis=1) + expected_scores(trees)
    np.testing.assert_allclose(total, ours.decision_function(X), atol=1e-9)
    yield speedup(f"Shapley values of {len(X):,} rows", "LightGBM", own, other, 1)


def run(scale):
    sizes = [max(5000, int(rows * scale)) for rows in (5_000, 100_000, 1_000_000)]
    for n_classes, name in ((2, "Two classes"), (7, "Seven classes"), (0, "A quantity")):
        for rows in sizes:
            data = made(rows, n_classes)
            yield from fits(f"{name}, {rows:,} × 28", data, n_classes == 2, not n_classes)
    if SHARED_DATA.is_dir():
        yield from fits("adult.data", adult(), with_xgboost=True)
    X, y, *_ = made(sizes[-1], 2)
    yield from answers(X, y)
    for stops, how in ((False, ""), (True, ", stopping early")):
        model = foldwise.HistGradientBoostingClassifier(early_stopping=stops, n_jobs=2)
        peak = peak_bytes(lambda model=model: model.fit(X, y))
        yield footprint(f"Extra memory of a fit, {len(X):,} × 28{how}", peak, X.nbytes, 0.5)
