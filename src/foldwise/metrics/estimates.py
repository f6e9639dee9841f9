"""Chooses the kind of confidence interval that suits a metric and the rows, and computes it."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, TypeAlias

import msgspec
import numpy as np
from scipy.special import ndtr

from foldwise.arrays import Array, Mask
from foldwise.metrics import intervals
from foldwise.metrics.bootstrap import RESAMPLES, ResampledTotals
from foldwise.metrics.registry import METRICS, Metric, Undefined, metric_named
from foldwise.metrics.rows import ScoredRows
from foldwise.metrics.totals import RowTotals

Method: TypeAlias = Literal["delong", "wilson", "bootstrap", "group-bootstrap", "bound"]

_ENOUGH_ROWS = 50
_ENOUGH_GROUPS = 30
_ENOUGH_MISRANKED = 7.5  # An AUC's variance is learned from the rows that are out of order.
_ROUNDING = 1e-13
_MEAN_LOSSES = ("cost", "log_loss", "brier")

# A rate of two classes is a share of the rows whose truth, or decision, is or is not positive.
_SHARE_OF = {
    "precision": ("decided", True),
    "recall": ("truth", True),
    "false_negative_rate": ("truth", True),
    "specificity": ("truth", False),
    "false_positive_rate": ("truth", False),
    "negative_predictive_value": ("decided", False),
}


class Estimate(msgspec.Struct, frozen=True):
    """A value and its confidence interval. `caveat` is a key of the message catalogue."""

    value: float
    low: float
    high: float
    method: Method
    caveat: str | None = None


def estimates(
    rows: ScoredRows,
    names: Iterable[str] | None = None,
    *,
    level: float = 0.95,
    seed: int = 0,
    resamples: int = RESAMPLES,
) -> dict[str, Estimate | Undefined]:
    """The named metrics, or all that suit the rows, from one sort and one set of resamples."""
    if names is None:
        names = [name for name, metric in METRICS.items() if metric.suits(rows)]
    sample = _IntervalChooser(rows, level, seed, resamples)
    return {name: sample.estimate(metric_named(name)) for name in names}


def auc_difference(
    first: ScoredRows, second: ScoredRows, level: float
) -> tuple[float, float, float, float, float] | Undefined:
    """DeLong's paired test: the difference, its interval, standard error and two-sided p-value.

    Both records have the same truth, of two classes, and no weights or groups.
    """
    metric = METRICS["roc_auc"]
    one, other = _IntervalChooser(first, level), _IntervalChooser(second, level)
    value, rival = metric.read(one.totals), metric.read(other.totals)
    if isinstance(value, Undefined) or isinstance(rival, Undefined):
        return Undefined(metric.undefined)
    if one.has_single_unit(metric):
        return Undefined("metrics.too-few-to-compare")
    rankings = (sample.totals.ranking(first.positive) for sample in (one, other))
    gap, error = value - rival, math.sqrt(intervals.difference_variance(*rankings))
    if error <= _ROUNDING * max(abs(value), abs(rival)):
        # Every row shows the same difference, as when both models are perfect. Use a sign test.
        (low, high), (rival_low, rival_high) = one.bound(metric, value), other.bound(metric, rival)
        p_value = 1.0 if gap == 0 else 0.5 ** (one.fewest_units - 1)
        return gap, low - rival_high, high - rival_low, 0.0, p_value
    margin = intervals.critical_value(level) * error
    return gap, gap - margin, gap + margin, error, 2 * float(ndtr(-abs(gap) / error))


class _IntervalChooser:
    """Computes intervals for one set of rows. A unit is a row, or a group if there are groups."""

    def __init__(
        self, rows: ScoredRows, level: float, seed: int = 0, count: int = RESAMPLES
    ) -> None:
        self.totals = RowTotals(rows)
        self.rows = self.totals.rows
        self.level = level
        self.seed = seed
        self.count = count
        self.is_simple = self.rows.weights is None and self.rows.groups is None

    @cached_property
    def resampled(self) -> ResampledTotals:
        return ResampledTotals(self.totals, self.seed, self.count)

    def _class_sizes(self, *, by_group: bool = False) -> list[float]:
        """The effective size of each class that has rows. A regression counts as one class."""
        members = (self.rows.truth == position for position in range(self.rows.n_classes))
        sizes = [self._effective_rows(mask, by_group=by_group) for mask in members if mask.any()]
        return sizes or [self._effective_rows(self._all_rows(), by_group=by_group)]

    def _all_rows(self) -> Mask:
        return np.ones(len(self.rows.truth), np.bool_)

    @cached_property
    def smallest_class(self) -> float:
        return min(self._class_sizes())

    @cached_property
    def fewest_units(self) -> float:
        """The independent rows, or groups, of the class that has fewest."""
        grouped = self.rows.groups is not None
        return min(self._class_sizes(by_group=True)) if grouped else self.smallest_class

    def has_single_unit(self, metric: Metric) -> bool:
        """Whether a ranking has just one unit of some class, so that its variance is unknown."""
        return metric.needs == "scores" and self.rows.n_classes == 2 and self.fewest_units <= 1

    def estimate(self, metric: Metric) -> Estimate | Undefined:
        value = metric.read(self.totals)
        if isinstance(value, Undefined):
            return value
        if metric.name == "gini":
            area = self.estimate(METRICS["roc_auc"])
            assert isinstance(area, Estimate)
            return Estimate(value, 2 * area.low - 1, 2 * area.high - 1, area.method, area.caveat)
        trials = self._trials(metric)
        if trials is not None and self.is_simple:
            ends = intervals.wilson(value, int(np.count_nonzero(trials)), self._z())
            return Estimate(value, *ends, "wilson")
        ends, method = self._from_spread(metric, value, trials)
        if ends[1] - ends[0] <= _ROUNDING * abs(value):
            return Estimate(value, *self.bound(metric, value), "bound", "metrics.no-spread")
        return Estimate(value, *ends, method, self._caveat(metric, value))

    def _z(self, n_units: int | None = None) -> float:
        return intervals.critical_value(self.level, n_units)

    def _trials(self, metric: Metric) -> Mask | None:
        """The rows that the metric is a simple share of, if it is one."""
        rows = self.rows
        if metric.name == "accuracy":
            return self._all_rows()
        if rows.n_classes != 2 or metric.name not in _SHARE_OF:
            return None
        column, positive = _SHARE_OF[metric.name]
        return (getattr(rows, column) == rows.positive) == positive

    def _from_spread(
        self, metric: Metric, value: float, trials: Mask | None
    ) -> tuple[tuple[float, float], Method]:
        """The interval that the sample's own variation gives. It may have no width."""
        method: Method = "bootstrap" if self.rows.groups is None else "group-bootstrap"
        if self.has_single_unit(metric):
            return (value, value), method
        if metric.name == "roc_auc" and self.rows.n_classes == 2 and self.is_simple:
            error = math.sqrt(intervals.auc_variance(self.totals.ranking(self.rows.positive)))
            return intervals.within(metric.range, value, self._z() * error), "delong"
        # Subtracting the sample's own value, the first, cancels the effect of binning the scores.
        values, n_units = metric.formula(self.resampled), self.resampled.n_units
        deviations = values[1:] - values[0]
        deviations = deviations[~np.isnan(deviations)]
        if len(deviations) < 2 or n_units < 2:
            return (value, value), method
        z, error = self._z(n_units), float(deviations.std(ddof=1))
        if error <= _ROUNDING * abs(value):
            return (value, value), method
        if metric.name == "ks":
            sizes = sorted(self._class_sizes(by_group=True))
            pair = sizes[0], sum(sizes[1:])
            return intervals.for_ks(value, error, z, pair, self.level), method
        if metric.name == "average_precision":
            # It is a mean over one class's rows, so its spread is learned from those alone.
            margin = self._z(max(round(self.fewest_units), 2)) * error
            return intervals.bias_corrected(value, margin, float(deviations.mean())), method
        if trials is not None:
            # Wilson's interval on as many independent rows as would vary this much.
            size = min(value * (1 - value) / error**2, self._effective_rows(trials))
            return (intervals.wilson(value, size, z) if size > 0 else (value, value)), method
        return intervals.within(self._range(metric), value, z * error), method

    def _range(self, metric: Metric) -> tuple[float, float]:
        if metric.name == "cost" and self.rows.costs is not None:
            return float(self.rows.costs.min()), float(self.rows.costs.max())
        return (0.0, 1.0) if metric.name == "brier" and self.rows.n_classes == 2 else metric.range

    def bound(self, metric: Metric, value: float) -> tuple[float, float]:
        """The interval of a sample that shows no variation, such as a perfect one.

        n units can miss a kind of row that makes up z² / (n + z²) of the population, which is
        Wilson's bound for none in n. Those rows might score anywhere in the metric's range, or
        where that has no end, as badly as a guess.
        """
        trials = self._all_rows() if metric.name in _MEAN_LOSSES else self._trials(metric)
        size = self.fewest_units if trials is None else self._effective_rows(trials, by_group=True)
        unseen = intervals.wilson(0.0, size, self._z())[1]
        low, high = self._range(metric)
        if metric.name == "log_loss":
            high = value + math.log(self.rows.n_classes)
        elif metric.name == "r2":
            low = value - 1
        elif metric.name in ("rmse", "mae"):
            high = value + (math.sqrt(self.totals.variance()[0]) or value)
        if metric.name == "rmse":
            upper = math.sqrt(value**2 + unseen * (high**2 - value**2))
            return value * math.sqrt(1 - unseen), upper
        return value - unseen * (value - low), value + unseen * (high - value)

    def _effective_rows(self, chosen: Mask, *, by_group: bool = False) -> float:
        """Kish's (sum w)² / sum w²: how many equal rows, or equal groups, these are worth."""
        rows = self.rows
        weights: Array | None = None if rows.weights is None else rows.weights[chosen]
        if by_group and rows.groups is not None:
            weights = np.bincount(np.unique(rows.groups[chosen], return_inverse=True)[1], weights)
        if weights is None:
            return int(np.count_nonzero(chosen))
        weights = weights / weights.max()
        return float(weights.sum() ** 2 / (weights**2).sum())

    def _caveat(self, metric: Metric, value: float) -> str | None:
        if metric.name == "precision" and self.rows.n_classes > 2:
            counts = self.totals.confusion
            if ((counts.actual > 0) & (counts.decided == 0)).any():
                return "metrics.class-counted-as-zero"
        if self.rows.groups is not None and self.resampled.n_units < _ENOUGH_GROUPS:
            return "metrics.few-groups"
        if self.smallest_class < _ENOUGH_ROWS:
            return "metrics.few-rows" if self.rows.n_classes else "metrics.few-values"
        near_one = value > 0.9 and self.smallest_class * (1 - value) < _ENOUGH_MISRANKED
        if metric.name == "roc_auc" and near_one:
            return "metrics.auc-near-one"
        return None
