"""The speed of the metrics, and how often their intervals cover the truth."""

from functools import partial

import numpy as np
from sklearn import metrics as theirs

from benchmarks.harness import Row, best_time, speedup
from foldwise import metrics as ours
from tests.metrics.simulation import auc_coverage, binormal_rows, coverage, regression_rows

_CLASSIFICATION = [
    *("roc_auc", "average_precision", "ks", "log_loss", "brier", "accuracy", "balanced_accuracy"),
    *("precision", "recall", "f1", "mcc", "cost"),
]


def run(scale):
    yield from _speed(max(1000, round(10_000_000 * scale)))
    yield from _auc_coverage(max(20, round(10_000 * scale)))
    yield from _other_coverage(max(5, round(4000 * scale)))


def _speed(n_rows):
    random = np.random.default_rng(0)
    truth = random.integers(2, size=n_rows)
    scores = random.normal(size=n_rows) + truth
    for warm in (ours.roc_auc_interval, ours.average_precision_score, theirs.roc_auc_score):
        warm(truth[:1000], scores[:1000])

    their_time, their_auc = best_time(lambda: theirs.roc_auc_score(truth, scores), budget=10)
    our_time, auc = best_time(lambda: ours.roc_auc_score(truth, scores))
    assert abs(auc - their_auc) < 1e-12
    yield speedup(f"AUC of {n_rows:,} scores", "scikit-learn", our_time, their_time, at_least=8)

    our_time, interval = best_time(lambda: ours.roc_auc_interval(truth, scores))
    assert interval.low < interval.value == auc < interval.high
    yield speedup("The same with its interval", "scikit-learn, without", our_time, their_time, 1)

    their_time, expected = best_time(lambda: theirs.average_precision_score(truth, scores), 10)
    our_time, precision = best_time(lambda: ours.average_precision_score(truth, scores))
    assert abs(precision - expected) < 1e-12
    yield speedup(f"Average precision of {n_rows:,} scores", "scikit-learn", our_time, their_time)


def _coverage_row(work, shares, repeats, *, promised=True):
    lowest, highest = min(shares.values()), max(shares.values())
    result = f"{lowest:.1%}"
    if len(shares) > 1:
        result += (
            f" ({min(shares, key=shares.get)}) to {highest:.1%} ({max(shares, key=shares.get)})"
        )
    target = ("93% to 97%", bool(lowest >= 0.93 and highest <= 0.97)) if promised else ("", None)
    return Row(f"Coverage of {work}", f"{repeats:,} simulated samples", "", "", result, *target)


def _auc_coverage(repeats):
    for sizes in (50, 50), (50, 500), (500, 500):
        shares = {f"AUC {auc}": auc_coverage(*sizes, auc, repeats) for auc in (0.5, 0.7, 0.85)}
        yield _coverage_row(
            f"the AUC interval, classes of {sizes[0]} and {sizes[1]}", shares, repeats
        )
    for sizes, auc in ((10, 100), 0.85), ((50, 500), 0.98):
        work = f"the AUC interval, classes of {sizes[0]} and {sizes[1]}, AUC {auc}"
        yield _coverage_row(
            work, {auc: auc_coverage(*sizes, auc, repeats)}, repeats, promised=False
        )


def _other_coverage(repeats):
    for work, n_rows, options in [
        ("120 rows, AUC 0.85", 120, {"auc": 0.85}),
        ("600 rows, a tenth positive", 600, {"auc": 0.75, "positive_share": 0.1}),
        ("160 weighted rows", 160, {"auc": 0.75, "weighted": True}),
        ("100 groups of 4 rows", 400, {"auc": 0.8, "group_size": 4}),
    ]:
        shares = coverage(partial(binormal_rows, **options), n_rows, _CLASSIFICATION, repeats)
        yield _coverage_row(f"12 metrics, {work}", shares, repeats)
    shares = coverage(regression_rows, 100, ["rmse", "mae", "r2"], repeats)
    yield _coverage_row("3 regression metrics, 100 rows", shares, repeats)
