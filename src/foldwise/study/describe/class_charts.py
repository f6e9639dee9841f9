"""A classifier's tested rows as the totals behind its curves, cut-offs and gains."""

from collections.abc import Sequence

import msgspec
import numpy as np

from foldwise.arrays import Floats
from foldwise.metrics.intervals import critical_value, wilson
from foldwise.metrics.ranking import AUC, Ranking
from foldwise.metrics.rows import ScoredRows

# What a miss may cost in false alarms. The best cut-off for each is among the thresholds.
MISS_COSTS = (0.1, 0.2, 0.25, 0.5, 1, 1.5, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 50, 100, 200, 1000)

_CURVE_POINTS = 120
_CALIBRATION_BINS = 10
_FEWEST_IN_BIN = 20
_GAIN_SHARES = 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0


class CutOffs(msgspec.Struct, frozen=True):
    """The tested rows flagged at each threshold, by `p >= threshold`. The first, 0, flags all."""

    thresholds: list[float]
    caught: list[int]
    alarms: list[int]
    caught_weight: list[float] | None  # The same rows by weight, if the weights differ.
    alarm_weight: list[float] | None


class Gain(msgspec.Struct, frozen=True):
    """The positive rows among the `rows` with the highest scores. Tied rows share pro rata."""

    rows: int
    caught: float
    # A study that was pickled by version 0.1 has neither of these.
    share: float | None = None  # The round share of all rows that `rows` is nearest to.
    threshold: float | None = None  # The lowest score among them.


class CalibrationBin(msgspec.Struct, frozen=True):
    """Rows of similar probability: its mean, and the observed rate with a 95% interval."""

    rows: int
    stated: float
    observed: float
    low: float
    high: float


class ClassCurves(msgspec.Struct, frozen=True):
    """One class against the rest. The three rates are points from the highest cut-off down."""

    position: int
    share: float
    auc: float
    recall: list[float]
    false_alarm_rate: list[float]
    precision: list[float]
    calibration: list[CalibrationBin]


def cut_offs(rows: ScoredRows, own: float) -> CutOffs:
    """Every whole per cent, the model's `own` threshold, and finer steps where scores are tiny."""
    scores, is_positive = rows.score_of(rows.positive), rows.truth == rows.positive
    small = (q for q in np.quantile(scores, np.arange(1, 40) / 40) if 1e-6 < q < 0.01)
    steps = {*(np.arange(101) / 100).tolist(), *(float(f"{q:.2g}") for q in small)}
    steps |= {1 / (1 + cost) for cost in MISS_COSTS}
    thresholds = sorted({own, 0.0, *(step for step in steps if abs(step - own) > 1e-12)})
    reached = np.searchsorted(thresholds, scores, side="right") - 1

    def flagged(amounts: Floats) -> Floats:
        return np.bincount(reached, amounts, len(thresholds))[::-1].cumsum()[::-1]

    caught, alarms = (flagged(part).astype(int).tolist() for part in (is_positive, ~is_positive))
    if rows.weights is None or not np.ptp(rows.weights):
        return CutOffs(thresholds, caught, alarms, None, None)
    weights = rows.weights / rows.weights.mean()
    weighed = (flagged(weights * part).tolist() for part in (is_positive, ~is_positive))
    return CutOffs(thresholds, caught, alarms, *weighed)


def gains(rows: ScoredRows, compared: ScoredRows) -> list[Gain]:
    """For round shares of the rows, whatever their weights. The order is that of `compared`."""
    total, scores = len(compared.truth), np.sort(rows.score_of(rows.positive))[::-1]
    runs = Ranking(compared.truth == rows.positive, compared.score_of(rows.positive)).runs
    shares = {round(share * total): share for share in _GAIN_SHARES if share * total >= 1}
    taken = np.append(0, (runs.positives + runs.negatives).cumsum())
    caught = np.append(0, runs.positives.cumsum())
    return [
        Gain(size, float(np.interp(size, taken, caught)), share, float(scores[size - 1]))
        for size, share in shares.items()
    ]


def class_curves(
    rows: ScoredRows, compared: ScoredRows, positions: Sequence[int]
) -> list[ClassCurves]:
    """The rates are those of `compared`. A class of all or none of its rows has no curves."""
    rows, compared = rows.weighed(), compared.weighed()

    def ranking(of: ScoredRows, position: int) -> Ranking:
        return Ranking(of.truth == position, of.score_of(position), of.weights)

    return [
        _curves(position, ranking(compared, position), _calibration(ranking(rows, position)))
        for position in positions
        if 0 < np.count_nonzero(compared.truth == position) < len(compared.truth)
    ]


def _curves(position: int, ranking: Ranking, calibration: list[CalibrationBin]) -> ClassCurves:
    caught, alarms = ranking.runs.positives.cumsum(), ranking.runs.negatives.cumsum()
    recall, false_alarm_rate = caught / caught[-1], alarms / alarms[-1]
    # Points evenly spaced along the ROC curve keep its shape however rare the class is.
    kept = np.unique(np.searchsorted(recall + false_alarm_rate, np.linspace(0, 2, _CURVE_POINTS)))
    return ClassCurves(
        position,
        float(caught[-1] / (caught[-1] + alarms[-1])),
        ranking.summary(AUC),
        recall[kept].round(5).tolist(),
        false_alarm_rate[kept].round(5).tolist(),
        (caught / (caught + alarms))[kept].round(5).tolist(),
        calibration,
    )


def _calibration(ranking: Ranking) -> list[CalibrationBin]:
    stated = ranking.scores
    weights = np.ones(len(stated)) if ranking.weights is None else ranking.weights
    count = int(np.clip(len(stated) // _FEWEST_IN_BIN, 1, _CALIBRATION_BINS))
    edges = np.quantile(stated, np.arange(1, count) / count)
    bins = np.unique(np.searchsorted(edges, stated), return_inverse=True)[1]
    totals, squares, stated_sums, happened = (
        np.bincount(bins, weights * part) for part in (1, weights, stated, ranking.is_positive)
    )
    observed = np.minimum(happened / totals, 1).tolist()
    effective_rows, z = (totals**2 / squares).tolist(), critical_value(0.95)
    columns = np.bincount(bins).tolist(), (stated_sums / totals).tolist(), observed, effective_rows
    return [
        CalibrationBin(size, mean, rate, *wilson(rate, effective, z))
        for size, mean, rate, effective in zip(*columns, strict=True)
    ]
