"""Gradient boosting in a study. Only the number of rounds is tuned."""

import math
from typing import Any

from foldwise.families.base.family import ANY_TASK, Family, Grid, TrainingData
from foldwise.families.base.passes import Passes
from foldwise.families.base.scores import score_count
from foldwise.families.boosting.form import BoostingForm

_ROUNDS = (10, 30, 55, 80, 110, 140, 175, 220, 270, 330, 400, 500, 650, 800, 1000)
_MOST_LEAVES = 50_000  # Of all trees together, so that the model fits in 5 MB and in one query.
_FEWEST_ROUNDS = 220  # Many classes get smaller trees rather than fewer rounds than this.


def _size(data: TrainingData) -> tuple[int, int]:
    """The leaves of a tree, and the most rounds. Both grow with the table."""
    rows, room = data.table_rows, _MOST_LEAVES // score_count(data.n_classes or 1)
    leaves = min(max(round(math.sqrt(rows) / 3), 8), 48, max(room // _FEWEST_ROUNDS, 2))
    return leaves, min(room // leaves, max(400, rows // 10))


def _learner(data: TrainingData) -> Any:
    from foldwise.families.boosting.class_learner import BoostingClassLearner
    from foldwise.families.boosting.quantity_learner import BoostingQuantityLearner

    return _configured(BoostingClassLearner if data.n_classes else BoostingQuantityLearner, data)


def _estimator(data: TrainingData) -> Any:
    """scikit-learn's scorers, which early stopping can be given, take only its own estimators."""
    from foldwise.families.boosting.classifier import HistGradientBoostingClassifier
    from foldwise.families.boosting.regressor import HistGradientBoostingRegressor

    kind = HistGradientBoostingClassifier if data.n_classes else HistGradientBoostingRegressor
    return _configured(kind, data)


def _configured(kind: Any, data: TrainingData) -> Any:
    leaves, rounds = _size(data)
    return kind(
        learning_rate=0.16,
        warmup_iter=min(300, rounds * 3 // 4),
        max_leaf_nodes=leaves,
        min_samples_leaf=3,
        l2_regularization=1.0,
        interaction_penalty=0.8,
        max_features=0.5,
        max_thresholds=12,
        subsample=0.8,
        early_stopping=False,
        categorical_features=data.nominal_positions,
        monotonic_cst=data.directions,
        random_state=data.seed,
    )


def _grid(data: TrainingData, rows: int) -> Grid:
    _, most = _size(data)
    return {"max_iter": [rounds for rounds in _ROUNDS if rounds <= max(most, _ROUNDS[0])]}


def _refit(fitted: Any, passes: Passes) -> Any:
    from foldwise.families.boosting.refitting import refit

    return refit(fitted, passes)


BOOSTING = Family(
    name="boosting",
    titles={"en": "gradient boosting", "zh": "梯度提升"},
    rank=95,
    estimator=_learner,
    manual_estimator=_estimator,
    grid=_grid,
    style="native",
    form=BoostingForm,
    tasks=ANY_TASK,
    on_ladder=True,
    in_rounds=True,
    monotone=True,
    refit=_refit,
)
