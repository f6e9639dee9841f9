"""Formulas for confidence intervals: numbers in, two ends out."""

import math

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri, stdtr, stdtrit

from foldwise.arrays import Floats


def critical_value(level: float, n_units: int | None = None) -> float:
    """Standard errors to each side.

    A bootstrap of n units gets Student's t, and makes up for a variance that is (n - 1) / n of
    what it should be.
    """
    if n_units is None:
        return float(ndtri((1 + level) / 2))
    return float(stdtrit(n_units - 1, (1 + level) / 2)) * math.sqrt(n_units / (n_units - 1))


def p_value(gap: float, error: float, n_units: int | None = None) -> float:
    """Two-sided, and below 1 - level just when `gap ± critical_value * error` excludes zero."""
    if error == 0:
        return float(gap == 0)
    if n_units is None:
        return 2 * float(ndtr(-abs(gap) / error))
    return 2 * float(stdtr(n_units - 1, -abs(gap) / error * math.sqrt(1 - 1 / n_units)))


def wilson(rate: float, trials: float, z: float) -> tuple[float, float]:
    """The rates p that are within z sqrt(p (1 - p) / trials) of the observed one."""
    pull = z**2 / trials
    centre = (rate + pull / 2) / (1 + pull)
    half = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return (max(centre - half, 0.0) if rate > 0 else 0.0), (
        min(centre + half, 1.0) if rate < 1 else 1.0
    )


def within(bounds: tuple[float, float], value: float, margin: float) -> tuple[float, float]:
    """`value ± margin`, laid out on a scale that stretches the bounds to infinity.

    That is the logit between two bounds, and the log of the distance from a single one. A metric
    varies less near a bound, so the interval rightly reaches further away from it than towards it.
    """
    low, high = bounds
    if not low < value < high:
        return max(value - margin, low), min(value + margin, high)
    if math.isinf(low):
        lower, upper = within((-high, math.inf), -value, margin)
        return -upper, -lower
    if math.isinf(high):
        factor = math.exp(min(margin / (value - low), 700))
        return low + (value - low) / factor, low + (value - low) * factor
    span = high - low
    share = (value - low) / span
    half = margin / span / (share * (1 - share))
    ends = low + span * expit(logit(share) + np.array([-half, half]))
    return min(float(ends[0]), value), max(float(ends[1]), value)


def of_a_maximum(value: float, deviations: Floats, z: float) -> tuple[float, float]:
    """For KS. The widest of many noisy gaps is too wide, by about as much as in a resample."""
    centre = value - float(deviations.mean())
    margin = z * float(deviations.std(ddof=1))
    return min(max(centre - margin, 0.0), value), max(min(centre + margin, 1.0), value)
