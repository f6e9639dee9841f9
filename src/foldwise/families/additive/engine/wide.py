"""A fit on far more columns than rows, of which only the most promising get a curve."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldwise.arrays import Floats
from foldwise.families.additive.engine.fitting import Fit, Settings, fit_additive
from foldwise.families.additive.engine.losses import Outcome
from foldwise.families.base.effects import Effect
from foldwise.families.base.screening import strongest_columns

_FEWEST_SCREENED = 200
_FEWEST_KEPT = 50


def fit_screened(
    X: Floats, levels: Sequence[int | None], outcome: Outcome, settings: Settings
) -> Fit:
    """As `fit_additive`, which would drop nearly all columns of such a table, but slowly."""
    rows, may_drop = outcome.counts.sum(), settings.smoothing is None
    is_wide = len(levels) > max(_FEWEST_SCREENED, 2 * rows)
    if not (is_wide and may_drop and isinstance(settings.pairs, int)):
        return fit_additive(X, levels, outcome, settings)
    is_nominal, most = [size is not None for size in levels], max(_FEWEST_KEPT, int(rows / 2))
    y, has_classes = outcome.y, not outcome.is_quantity
    kept = strongest_columns(X, is_nominal, y, has_classes, outcome.weights, most).tolist()
    directions = [settings.directions[at] for at in kept]
    narrow = replace(settings, directions=directions, screened_out=len(levels) - len(kept))
    fit = fit_additive(X[:, kept], [levels[at] for at in kept], outcome, narrow)

    def dropped(size: int | None) -> Effect:
        zeros = np.zeros((1 if size is None else size, len(fit.model.intercept)))
        knots = np.zeros(1) if size is None else None
        return Effect(knots, zeros, np.zeros(zeros.shape[1]), errors=zeros)

    own = dict(zip(kept, fit.model.effects, strict=True))
    effects = tuple(own.get(at) or dropped(size) for at, size in enumerate(levels))
    pairs = []
    for pair in fit.model.pairs:
        first, second = (replace(side, column=kept[side.column]) for side in pair.sides)
        pairs.append(replace(pair, sides=(first, second)))
    return replace(fit, model=replace(fit.model, effects=effects, pairs=tuple(pairs)))
