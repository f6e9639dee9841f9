"""The additive model in a study, without and with pairs."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from foldwise.families.additive.form import AdditiveForm
from foldwise.families.base.family import ANY_TASK, SMALL_TABLE, Family, Grid, TrainingData
from foldwise.families.base.passes import Passes
from foldwise.families.base.scores import score_count

_KNOTS, _MANUAL_KNOTS = 32, 20
_MOST_COEFFICIENTS = 10_000  # Beyond this, curves get fewer knots, which saves time and memory.
_SKEWED = 0.5
_LARGEST_COUNT = 50  # Whole numbers with a higher median are taken for amounts.
_SHARE_AT_LIMIT = 0.05  # So many outcomes at one end of their range show that it is a real limit.


def _estimator(data: TrainingData) -> Any:
    from foldwise.families.additive.class_learner import AdditiveClassLearner
    from foldwise.families.additive.quantity_learner import AdditiveQuantityLearner

    kind = AdditiveClassLearner if data.n_classes else AdditiveQuantityLearner
    return kind(categorical_features=data.nominal_positions, monotonic_cst=data.directions)


def _curves(data: TrainingData) -> int:
    return max(data.nominal.count(False) * score_count(data.n_classes or 1), 1)


def _grid(data: TrainingData, rows: int, **more: list[Any]) -> Grid:
    """The smoothness needs no search. A quantity's loss does."""
    knots = min(max(_MOST_COEFFICIENTS // _curves(data), 8), _KNOTS)
    return {
        **({} if data.n_classes else _quantity_grid(data)),
        "smoothing": ["auto"],
        "n_knots": [knots],
        **more,
    }


def _quantity_grid(data: TrainingData) -> Grid:
    """Effects that multiply are worth a try for amounts and counts with a long upper tail."""
    y = data.y / (np.abs(data.y).max() or 1)
    if data.lowest >= 0 and ((y - y.mean()) ** 3).mean() > _SKEWED * y.std() ** 3:
        is_count = not (data.y % 1).any() and np.median(data.y) <= _LARGEST_COUNT
        loss = "poisson" if is_count or not data.lowest else "gamma"
        return {"loss": ["squared_error", loss], "clip": [True]}
    is_limited = max(np.mean(y == y.min()), np.mean(y == y.max())) >= _SHARE_AT_LIMIT
    return {"loss": ["squared_error"], "clip": [bool(is_limited)]}


def _manual_grid(data: TrainingData, given: Grid) -> Grid | None:
    """Given one of the two penalties, the other is searched.

    With many columns or classes, fewer knots and candidates: the rows could not support more.
    """
    from foldwise.families.additive.class_learner import ALPHAS, SMOOTHINGS

    if not given.keys() & {"smoothing", "alpha"} or list(given.get("smoothing", ())) == ["auto"]:
        return None
    coefficients = min(max(data.table_rows // 4, 300), 900)
    knots = max(coefficients // _curves(data), 2 if data.table_rows < SMALL_TABLE else 5)
    if knots >= _MANUAL_KNOTS:
        return {"smoothing": SMOOTHINGS, "alpha": ALPHAS}
    # Two knots make a straight line, which there is no need to smooth.
    smoothings = SMOOTHINGS[:-1:2] if knots > 2 else SMOOTHINGS[:1]
    return {"smoothing": smoothings, "alpha": ALPHAS[: 3 if knots > 2 else 2], "n_knots": [knots]}


def _refit(fitted: Any, passes: Passes) -> Any:
    from foldwise.families.additive.refitting import refit

    return refit(fitted, passes)


ADDITIVE = Family(
    name="additive",
    titles={"en": "additive model", "zh": "可加模型"},
    rank=70,
    estimator=_estimator,
    grid=_grid,
    manual_grid=_manual_grid,
    style="native",
    form=AdditiveForm,
    tasks=ANY_TASK,
    readable=True,
    on_ladder=True,
    explains=True,
    when_scoring={"_has_bands": False},
    monotone=True,
    intervals=True,
    tuning_rows=50_000,
    refit=_refit,
)
PAIRS = replace(
    ADDITIVE,
    name="pairs",
    titles={"en": "additive model with pairs", "zh": "含成对交互的可加模型"},
    rank=72,
    grid=partial(_grid, pairs=[10]),
    manual_grid=None,
    scout="boosting",
    explains=False,
)
