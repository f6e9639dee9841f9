"""Formulas for confidence intervals: numbers in, two ends out."""

import math

import numpy as np
from scipy.special import expit, kolmogi, logit, ndtr, ndtri, stdtr, stdtrit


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


def of_overstated(value: float, margin: float, bias: float) -> tuple[float, float]:
    """The interval of a share that a sample tends to overstate: its lower end allows for that."""
    corrected = value - min(max(bias, 0.0), value / 2)
    return within((0.0, 1.0), corrected, margin)[0], within((0.0, 1.0), value, margin)[1]


def of_ks(
    value: float, error: float, z: float, sizes: tuple[float, float], level: float
) -> tuple[float, float]:
    """The interval of KS, from its standard error and the sizes of the two classes.

    The widest of many noisy gaps is too wide, by a multiple of error / n^(1/6) that a bootstrap
    sees only half of. The multiple depends on how flat the top of the curve is, so each end
    allows for its own worse case, as simulations of normal scores found them. Near zero the bias
    is larger still, and Kolmogorov's test decides whether zero is in the interval.
    """
    bias = error / min(sizes) ** (1 / 6)
    by_chance = float(kolmogi(1 - level)) * math.sqrt(1 / sizes[0] + 1 / sizes[1])
    low = max(value - z * error - 2.2 * bias, 0.0) if value > by_chance else 0.0
    return low, min(value + max(z * error - 1.3 * bias, 0.0), 1.0)
