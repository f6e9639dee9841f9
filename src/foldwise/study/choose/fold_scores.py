"""Arithmetic on scores by fold, which are NaN where a fold's score is undefined."""

import numpy as np

from foldwise.arrays import Floats
from foldwise.metrics.registry import Metric

# 0.005 of AUC is this share of the way from guessing to perfection. Other metrics get the same.
_NEGLIGIBLE_SHARE = 0.01


def merit(scores: Floats, metric: Metric) -> Floats:
    """Scores with their sign set so that higher is better."""
    return scores if metric.greater_is_better else -scores


def fold_mean(scores: Floats) -> Floats:
    """The mean over the last axis of the defined scores, and NaN if there are none."""
    with np.errstate(invalid="ignore"):
        return np.nansum(scores, axis=-1) / (~np.isnan(scores)).sum(axis=-1)


def standard_errors(scores: Floats) -> Floats:
    """Of the mean over the last axis, which may be one of differences. 0 from a single fold."""
    count = (~np.isnan(scores)).sum(axis=-1)
    squares = np.nansum((scores - np.expand_dims(fold_mean(scores), -1)) ** 2, axis=-1)
    return np.sqrt(squares / np.maximum(count * (count - 1), 1))


def standard_error(scores: Floats) -> float:
    return float(standard_errors(scores))


def paired_gap(scores: Floats, others: Floats) -> tuple[float, float]:
    """The mean difference by fold and its standard error. What rounding alone left is 0."""
    gaps = scores - others
    residue = 1e-12 * fold_mean(abs(others))
    gap, error = float(fold_mean(gaps)), standard_error(gaps)
    return 0.0 if abs(gap) <= residue else gap, 0.0 if error <= residue else error


def best_position(merits: Floats) -> int:
    """The first of the highest means, where an undefined one is lowest."""
    return int(np.nan_to_num(merits.round(12), nan=-np.inf).argmax())


def negligible_gap(guessing: Floats, metric: Metric) -> float:
    """A difference too small to matter, given the scores of a model that only guesses."""
    perfect = metric.range[1 if metric.greater_is_better else 0]
    return _NEGLIGIBLE_SHARE * float(np.nan_to_num(abs(perfect - fold_mean(guessing))))
