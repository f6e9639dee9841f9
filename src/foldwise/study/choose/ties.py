"""When one model counts as being as good as another, and when as clearly behind it."""

import numpy as np

from foldwise.arrays import Floats
from foldwise.metrics.registry import METRICS
from foldwise.study.choose.comparison import Comparison, Trial
from foldwise.study.choose.cut_off import Cuts
from foldwise.study.choose.fold_scores import (
    best_position,
    fold_mean,
    merit,
    negligible_gap,
    standard_error,
)

_SHARE_OF_ERRORS = 0.03  # Of the way from the best score to a perfect one.
_NEGLIGIBLE_RATE = 0.01  # Of recall or precision.
_CLEAR_ERRORS = 2


def best_of(comparison: Comparison, trials: list[Trial]) -> Trial:
    merits = merit(np.array([trial.scores for trial in trials]), comparison.problem.goal.metric)
    return trials[best_position(fold_mean(merits))]


def ties(comparison: Comparison, trial: Trial, best: Trial) -> bool:
    """In the study's metric, and also in any cost or demand that the user gave."""
    gaps = merit(best.scores - trial.scores, comparison.problem.goal.metric)
    by_chance = min(standard_error(gaps), comparison.negligible)
    if not fold_mean(gaps) <= max(by_chance, _unimportant(comparison, best)) + 1e-12:
        return trial is best
    if (terms := _in_users_terms(comparison, best.outputs, trial.outputs)) is None:
        return True
    gaps, negligible = terms
    return not fold_mean(gaps) > max(standard_error(gaps), negligible) + 1e-12


def is_clearly_behind(comparison: Comparison, trial: Trial, best: Trial) -> bool:
    gaps = merit(best.scores - trial.scores, comparison.problem.goal.metric)
    by_chance = _CLEAR_ERRORS * standard_error(gaps)
    return bool(fold_mean(gaps) > max(by_chance, _unimportant(comparison, best)) + 1e-12)


def _unimportant(comparison: Comparison, best: Trial) -> float:
    """A gap that may be beyond chance, and still not matter."""
    metric = comparison.problem.goal.metric
    errors = abs(metric.range[1 if metric.greater_is_better else 0] - float(fold_mean(best.scores)))
    share = _SHARE_OF_ERRORS / (2 if metric.name == "rmse" else 1)  # A root halves a small change.
    return min(share * errors, comparison.negligible)


def _in_users_terms(
    comparison: Comparison, best: list[Floats], other: list[Floats]
) -> tuple[Floats, float] | None:
    """By how much `other` is worse on each fold, and a gap that would be negligible."""
    problem, goal, cost = comparison.problem, comparison.problem.goal, METRICS["cost"]
    tests = [split.test for split in comparison.splits]
    if goal.demand is not None:
        most, found = (
            np.array([_gain(comparison, *each) for each in zip(tests, own, strict=True)])
            for own in (best, other)
        )
        return most - found, _NEGLIGIBLE_RATE
    if goal.costs is None or goal.metric is cost:
        return None
    least, found, guessed = (
        np.array([problem.score(*each, cost) for each in zip(tests, own, strict=True)])
        for own in (best, other, comparison.guesses)
    )
    return found - least, negligible_gap(guessed, cost)


def _gain(comparison: Comparison, rows: np.ndarray, outputs: Floats) -> float:
    """The precision at the recall that was asked for, or else the recall that the demand allows."""
    problem = comparison.problem
    demand, positive, weights = problem.goal.demand, problem.goal.positive, problem.weights_of(rows)
    assert demand is not None
    if weights is not None and not weights.any():
        return np.nan
    cuts = Cuts.of(outputs[:, positive], problem.y[rows] == positive, weights)
    rates = cuts.precision if demand.source == "min_recall" else cuts.recall
    return float(rates[cuts.best(demand)]) if cuts.meeting(demand).any() else 0.0
