"""Formulas for confidence intervals: numbers in, two ends out."""

import math

import numpy as np
from scipy.special import expit, logit, ndtri, stdtrit

from foldwise.arrays import Floats


def critical_value(level: float, n_units: int | None = None) -> float:
    """Standard errors to each side. Few units get Student's t, and the bootstrap's n / (n - 1)."""
    if n_units is None:
        return float(ndtri((1 + level) / 2))
    return float(stdtrit(n_units - 1, (1 + level) / 2)) * math.sqrt(n_units / (n_units - 1))


def wilson(rate: float, trials: float, level: float) -> tuple[float, float]:
    """The rates p that are within z sqrt(p (1 - p) / trials) of the observed one."""
    pull = critical_value(level) ** 2 / trials
    centre = (rate + pull / 2) / (1 + pull)
    half = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return (centre - half if rate > 0 else 0.0), (centre + half if rate < 1 else 1.0)


def on_logit_scale(value: float, error: float, z: float) -> tuple[float, float]:
    """logit(value) ± z error / (value (1 - value)), mapped back. It stays within 0 and 1."""
    half = z * error / (value * (1 - value))
    return float(expit(logit(value) - half)), float(expit(logit(value) + half))


def percentiles(resampled: Floats, z: float) -> tuple[float, float]:
    tail = math.erfc(z / math.sqrt(2)) / 2
    low, high = np.quantile(resampled, [tail, 1 - tail])
    return float(low), float(high)
