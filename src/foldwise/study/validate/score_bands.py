"""Observed against expected rates, in up to ten bands of the model's own score."""

import msgspec
import numpy as np

from foldwise.metrics.significance import holm
from foldwise.study.validate.rates import Calibration, Tested

_MOST_BANDS, _FEWEST_ROWS = 10, 20


class ScoreBand(msgspec.Struct, frozen=True):
    """`low` and `high` are the least and the greatest probability, or prediction, in it."""

    low: float
    high: float
    rows: int
    calibration: Calibration
    differs: bool  # At 5%, allowing for the number of bands.


def score_bands(tested: Tested) -> list[ScoreBand]:
    """The highest first. Rows with one score stay together."""
    scores, count = tested.expected, min(max(len(tested) // _FEWEST_ROWS, 1), _MOST_BANDS)
    cuts = np.unique(np.quantile(scores, np.arange(1, count) / count, method="lower"))
    codes = np.searchsorted(cuts, scores)
    parts = [tested.take(codes == code) for code in np.flatnonzero(np.bincount(codes))[::-1]]
    found = [part.calibration() for part in parts]
    differs = (holm(np.array([each.p_value for each in found])) < 0.05).tolist()
    return [
        ScoreBand(float(part.expected.min()), float(part.expected.max()), len(part), own, differ)
        for part, own, differ in zip(parts, found, differs, strict=True)
    ]
