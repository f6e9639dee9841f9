"""Every metric by name, with what the search, the terminal and the page need to know about it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.errors import InputError, suggestion
from foldwise.messages import Language, text
from foldwise.metrics import confusion, ranking
from foldwise.metrics.rows import ScoredRows
from foldwise.metrics.totals import RowTotals, Totals

Needs: TypeAlias = Literal["decisions", "scores", "probabilities", "values"]
Task: TypeAlias = Literal["binary", "multiclass", "regression"]


@dataclass(frozen=True)
class Undefined:
    """In place of a value that does not exist. `reason` is a key of the message catalogue."""

    reason: str


@dataclass(frozen=True)
class Metric:
    """One measure of a model. Where its formula gives NaN, `undefined` names the reason."""

    name: str
    formula: Callable[[Totals], Floats] = field(repr=False, compare=False)
    needs: Needs
    greater_is_better: bool = True
    range: tuple[float, float] = (0.0, 1.0)
    percentage: bool = False
    undefined: str = "metrics.no-rows"

    def __reduce__(self) -> tuple[Any, ...]:
        return metric_named, (self.name,)

    @property
    def tasks(self) -> tuple[Task, ...]:
        if self.name == "gini":
            return ("binary",)
        return ("regression",) if self.needs == "values" else ("binary", "multiclass")

    def label(self, lang: Language = "en") -> str:
        return text(f"metrics.{self.name}", lang)

    def suits(self, rows: ScoredRows) -> bool:
        """Whether the rows hold what the metric needs."""
        if self.name == "gini" and rows.n_classes != 2:
            return False
        return self._input(rows) is not None and (self.name != "cost" or rows.costs is not None)

    def _input(self, rows: ScoredRows) -> Array | None:
        given = {
            "decisions": rows.decided,
            "scores": rows.probabilities if rows.scores is None else rows.scores,
            "probabilities": rows.probabilities,
            "values": rows.values,
        }
        return given[self.needs]

    def value(self, rows: ScoredRows) -> float | Undefined:
        return self.read(RowTotals(rows))

    def read(self, totals: RowTotals) -> float | Undefined:
        """`value`, from totals that several metrics share."""
        given = self._input(totals.rows)
        if given is None or not self.suits(totals.rows):
            return Undefined(f"metrics.needs-{'costs' if self.name == 'cost' else self.needs}")
        if not len(totals.rows.truth):
            return Undefined("metrics.no-rows")
        if math.isnan(given.min()):
            return Undefined("metrics.not-a-number")
        value = float(self.formula(totals)[0])
        return Undefined(self.undefined) if math.isnan(value) else value


def _ranked(which: int, totals: Totals) -> Floats:
    if totals.n_classes == 2:
        return totals.ranked(totals.positive, which)
    each = [totals.ranked(position, which) for position in range(totals.n_classes)]
    return confusion.mean_of_defined(np.stack(each, axis=-1))


def _rate(name: str, totals: Totals) -> Floats:
    counts = totals.confusion
    rates = confusion.share(*confusion.RATES[name](counts))
    if totals.n_classes == 2:
        return rates[:, totals.positive]
    if name == "precision":
        # To skip a class that is never chosen would reward a model for ignoring it.
        rates = np.nan_to_num(rates)
    return confusion.mean_of_defined(np.where(counts.actual > 0, rates, np.nan))


def _gini(totals: Totals) -> Floats:
    return 2 * _ranked(ranking.AUC, totals) - 1


def _brier(totals: Totals) -> Floats:
    return totals.mean("brier") / (2 if totals.n_classes == 2 else 1)


def _r2(totals: Totals) -> Floats:
    return 1 - confusion.ratio(totals.mean("squared"), totals.variance())


def _ranking_metric(name: str, which: int, undefined: str) -> Metric:
    return Metric(name, partial(_ranked, which), "scores", undefined=f"metrics.{undefined}")


def _rate_metric(name: str, undefined: str, greater_is_better: bool = True) -> Metric:
    return Metric(
        name,
        partial(_rate, name),
        "decisions",
        greater_is_better,
        percentage=name != "f1",
        undefined=f"metrics.{undefined}",
    )


def _loss_metric(
    name: str, formula: Callable[[Totals], Floats], needs: Needs, most: float = math.inf
) -> Metric:
    return Metric(name, formula, needs, greater_is_better=False, range=(0.0, most))


METRICS: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        _ranking_metric("roc_auc", ranking.AUC, "one-class"),
        _ranking_metric("average_precision", ranking.AVERAGE_PRECISION, "no-positives"),
        Metric("gini", _gini, "scores", range=(-1.0, 1.0), undefined="metrics.one-class"),
        _ranking_metric("ks", ranking.KS, "one-class"),
        _loss_metric("log_loss", lambda totals: totals.mean("log"), "probabilities"),
        _loss_metric("brier", _brier, "probabilities", most=2.0),
        Metric(
            "accuracy",
            lambda totals: confusion.accuracy(totals.confusion),
            "decisions",
            percentage=True,
        ),
        Metric(
            "balanced_accuracy",
            lambda totals: confusion.balanced_accuracy(totals.confusion),
            "decisions",
            percentage=True,
        ),
        _rate_metric("precision", "none-flagged"),
        _rate_metric("recall", "no-positives"),
        _rate_metric("specificity", "no-negatives"),
        _rate_metric("false_positive_rate", "no-negatives", greater_is_better=False),
        _rate_metric("false_negative_rate", "no-positives", greater_is_better=False),
        _rate_metric("negative_predictive_value", "all-flagged"),
        _rate_metric("f1", "no-positives"),
        Metric(
            "mcc",
            lambda totals: confusion.mcc(totals.confusion),
            "decisions",
            range=(-1.0, 1.0),
            undefined="metrics.no-variety",
        ),
        _loss_metric("cost", lambda totals: totals.mean("cost"), "decisions"),
        _loss_metric("rmse", lambda totals: np.sqrt(totals.mean("squared")), "values"),
        _loss_metric("mae", lambda totals: totals.mean("absolute"), "values"),
        Metric("r2", _r2, "values", range=(-math.inf, 1.0), undefined="metrics.constant-outcome"),
    )
}


def metric_named(name: str) -> Metric:
    if name not in METRICS:
        raise InputError(f'There is no metric "{name}". {suggestion(name, METRICS)}')
    return METRICS[name]


def auc_word(value: float, low: float, high: float) -> str:
    """The catalogue key of the customary word for an AUC with this interval."""
    if low <= 0.5 <= high:
        return "metrics.auc-guessing"
    if high < 0.5:
        return "metrics.auc-backwards"
    if value < 0.7:
        return "metrics.auc-weak"
    return "metrics.auc-good" if value <= 0.85 else "metrics.auc-very-good"
