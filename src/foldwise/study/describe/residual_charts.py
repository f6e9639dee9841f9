"""A regression's errors in bins, and the checks of a straight-line fit's assumptions."""

from collections.abc import Sequence

import msgspec
import numpy as np

from foldwise.arrays import Floats
from foldwise.families.linear.inference.assumptions import Check, check_assumptions
from foldwise.metrics.rows import ScoredRows
from foldwise.study.choose.preparation import learn_encoding
from foldwise.study.problem import Problem
from foldwise.table.schema import Feature

_BINS = 20
_FEWEST_IN_BIN = 20
_HISTOGRAM_BINS = 31
_CHECKED_ROWS = 20_000
_MOST_CHECKED_TERMS = 200


class ResidualBin(msgspec.Struct, frozen=True):
    """Rows of similar prediction. An error is the actual value less the predicted one."""

    rows: int
    predicted: float
    actual: float
    errors: list[float]  # The 10th, 25th, 50th, 75th and 90th percentiles.


class Residuals(msgspec.Struct, frozen=True):
    """Every tested row counts once here, whatever its weight."""

    bins: list[ResidualBin]
    edges: list[float]  # Of a histogram of the errors, whose outer bars take the far tails too.
    rows: list[int]
    checks: list[Check]  # Of least squares on the training rows; none if it has too many terms.
    checked_rows: int


def residuals(scored: ScoredRows, problem: Problem, features: Sequence[Feature]) -> Residuals:
    assert scored.values is not None
    errors = scored.truth - scored.values
    reach = float(np.quantile(np.abs(errors), 0.995)) or 1.0
    edges = np.linspace(-reach, reach, _HISTOGRAM_BINS + 1)
    counts = np.histogram(errors.clip(-reach, reach), edges)[0]
    # A stretch of neighbouring rows, since one of the checks is about their order.
    checked = problem.take(np.arange(min(len(problem.y), _CHECKED_ROWS)))
    bins, checks = _bins(scored.values, errors), _checks(checked, features)
    return Residuals(bins, edges.tolist(), counts.tolist(), checks, len(checked.y))


def _bins(predicted: Floats, errors: Floats) -> list[ResidualBin]:
    count = int(np.clip(len(errors) // _FEWEST_IN_BIN, 1, _BINS))
    bins = np.searchsorted(np.quantile(predicted, np.arange(1, count) / count), predicted)
    found = []
    for members in (bins == each for each in np.unique(bins)):
        mean, own = float(predicted[members].mean()), errors[members]
        percentiles = np.percentile(own, [10, 25, 50, 75, 90]).tolist()
        found.append(ResidualBin(len(own), mean, mean + float(own.mean()), percentiles))
    return found


def _checks(problem: Problem, features: Sequence[Feature]) -> list[Check]:
    encoding = learn_encoding(problem.X, problem.categories, "reference")
    weightless = problem.weights is not None and not problem.weights.any()
    if encoding.width > _MOST_CHECKED_TERMS or weightless:
        return []
    names = [feature.name for feature in encoding.describe(features)]
    return list(check_assumptions(encoding.transform(problem.X), problem.y, problem.weights, names))
