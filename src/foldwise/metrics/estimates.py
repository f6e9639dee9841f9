"""A metric's value with its interval, and the paired difference between two models."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, TypeAlias

import msgspec
import numpy as np

from foldwise.arrays import Floats
from foldwise.metrics import delong, intervals
from foldwise.metrics.bootstrap import RESAMPLES, ResampledTally, Resamples
from foldwise.metrics.confusion import RATES
from foldwise.metrics.registry import METRICS, Metric, Undefined, metric_named
from foldwise.metrics.rows import ScoredRows
from foldwise.metrics.tally import RowTally

Method: TypeAlias = Literal["delong", "wilson", "bootstrap", "group-bootstrap", "bound"]

_ENOUGH_ROWS = 50
_ENOUGH_GROUPS = 30


class Estimate(msgspec.Struct, frozen=True):
    """A value and its confidence interval. `caveat` is a key of the message catalogue."""

    value: float
    low: float
    high: float
    method: Method
    caveat: str | None = None


class Difference(msgspec.Struct, frozen=True):
    """The first model's value less the second's, on the same rows. `p_value` is two-sided."""

    value: float
    low: float
    high: float
    standard_error: float
    p_value: float
    method: Method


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
    sample = _Sample(rows, level, seed, resamples)
    return {name: sample.estimate(metric_named(name)) for name in names}


def estimate(
    rows: ScoredRows, name: str, *, level: float = 0.95, seed: int = 0
) -> Estimate | Undefined:
    return estimates(rows, [name], level=level, seed=seed)[name]


def difference(
    first: ScoredRows, second: ScoredRows, name: str, *, level: float = 0.95, seed: int = 0
) -> Difference | Undefined:
    """Compare two models. The records must have the same truth, weights and groups."""
    metric = metric_named(name)
    one, other = (_Sample(rows, level, seed, RESAMPLES) for rows in (first, second))
    value, rival = metric.read(one.tally), metric.read(other.tally)
    if isinstance(value, Undefined):
        return value
    if isinstance(rival, Undefined):
        return rival
    gap = value - rival
    method: Method
    if one.fewest_units < 2:
        return Undefined("metrics.too-few-to-compare")
    if one.suits_delong(metric):
        pair = (sample.tally.ranking(first.positive) for sample in (one, other))
        error = math.sqrt(delong.difference_variance(*pair))
        method, units = "delong", None
    else:
        other.resamples = one.resamples
        gaps = one.deviations(metric) - other.deviations(metric)
        error = float(np.nanstd(gaps, ddof=1))
        method, units = one.bootstrap_method, one.resamples.n_units
    half = intervals.critical_value(level, units) * error
    p_value = math.erfc(abs(gap) / error / math.sqrt(2)) if error else float(gap == 0)
    return Difference(gap, gap - half, gap + half, error, p_value, method)


class _Sample:
    """Chooses each metric's interval, and keeps the work that they share."""

    def __init__(self, rows: ScoredRows, level: float, seed: int, count: int) -> None:
        self.tally = RowTally(rows)
        self.rows = self.tally.rows
        self.level = level
        self.seed = seed
        self.count = count
        self.plain = self.rows.weights is None and self.rows.groups is None
        self.bootstrap_method: Method = "bootstrap" if rows.groups is None else "group-bootstrap"

    @cached_property
    def resamples(self) -> Resamples:
        return Resamples(self.rows, self.seed, self.count)

    @cached_property
    def resampled(self) -> ResampledTally:
        return ResampledTally(self.tally, self.resamples)

    @cached_property
    def fewest_units(self) -> float:
        return (
            float(np.bincount(self.rows.truth)[np.bincount(self.rows.truth) > 0].min())
            if self.rows.n_classes
            else len(self.rows.truth)
        )

    def suits_delong(self, metric: Metric) -> bool:
        return metric.name == "roc_auc" and self.plain and self.rows.n_classes == 2

    def deviations(self, metric: Metric) -> Floats:
        """Each resample's value less the sample's, which cancels what binning does to both."""
        values = metric.formula(self.resampled)
        return values[1:] - values[0]

    def estimate(self, metric: Metric) -> Estimate | Undefined:
        value = metric.read(self.tally)
        if isinstance(value, Undefined):
            return value
        z = intervals.critical_value(self.level)
        if self.suits_delong(metric) and 0 < value < 1 and self.fewest_units > 1:
            error = math.sqrt(delong.auc_variance(self.tally.ranking(self.rows.positive)))
            return Estimate(value, *intervals.on_logit_scale(value, error, z), "delong")
        low, high = intervals.percentiles(value + np.nan_to_num(self.deviations(metric)), z)
        return Estimate(value, low, high, self.bootstrap_method)
