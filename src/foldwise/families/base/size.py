"""How much there is to read in a fitted model."""

import msgspec
import numpy as np

from foldwise.families.base.effects import Effect
from foldwise.families.base.outline import outline

READABLE_RULES = 32  # A person can still read a tree with so many.
_MOST_POINTS = 12
_TOLERANCE = 0.1  # A curve is taken in as the points that follow it to this share of its span.


class Size(msgspec.Struct, frozen=True, omit_defaults=True):
    """`numbers` makes sizes comparable: thresholds, leaves, slopes, levels' effects and cells."""

    numbers: int
    rules: int = 0
    terms: int = 0  # A column's curve or table of levels, or one coefficient of a linear model.
    pairs: int = 0
    trees: int = 0


def numbers_in(effect: Effect) -> int:
    points, n_scores = effect.values.shape
    if effect.knots is not None and points > 2:
        tolerance = _TOLERANCE * np.ptp(effect.values)
        points = len(outline(effect.knots, effect.values, _MOST_POINTS, tolerance)[0])
    # One more for taking in a picture of its own, where a linear model has one line of a table.
    return 0 if effect.is_zero else (1 + points + bool(np.any(effect.missing))) * n_scores
