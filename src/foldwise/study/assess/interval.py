"""The interval around a predicted quantity: set on validation rows, and checked on test rows."""

import msgspec
import numpy as np

from foldwise.families.base.intervals import Errors, Interval
from foldwise.study.assess.protocol import Assessment
from foldwise.study.choose.family_choice import Selection
from foldwise.study.problem import Problem

_LEVEL = 0.95


class IntervalCheck(msgspec.Struct, frozen=True):
    level: float
    covered: float | None  # The share of the tested rows. None if those rows set the interval.


def prediction_interval(problem: Problem, selection: Selection) -> Interval | None:
    if problem.n_classes or not selection.chosen.family.intervals:
        return None
    rows, predictions = selection.validation.rows, selection.validation.outputs[:, 0]
    weights = problem.weights_of(rows)
    counts = np.ones(len(rows)) if weights is None or not weights.any() else weights
    kept = counts > 0
    errors = Errors.of(problem.y[rows][kept], predictions[kept], counts[kept])
    return msgspec.structs.replace(errors.interval(_LEVEL), from_zero=problem.lowest >= 0)


def interval_check(interval: Interval | None, assessment: Assessment) -> IntervalCheck | None:
    if interval is None:
        return None
    if assessment.kind == "cross-validation":
        return IntervalCheck(interval.level, None)
    tested, (low, high) = assessment.scored, interval.ends(assessment.outputs[:, 0])
    is_inside = (low <= tested.truth) & (tested.truth <= high)
    return IntervalCheck(interval.level, float(np.average(is_inside, weights=tested.weights)))
