"""Gradient boosting in a study. Only the number of rounds is tuned."""

import math
from typing import Any

from foldwise.families.base.family import ANY_TASK, Family, Grid, TrainingData
from foldwise.families.base.scores import score_count
from foldwise.families.boosting.form import BoostingForm

_ROUNDS = (5, 10, 20, 30, 45, 60, 80, 100, 125, 155, 190, 230, 280, 340, 400, 500, 650, 800, 1000)
_MOST_LEAVES = 50_000  # Of all trees together, so that the model fits in 5 MB and in one query.
_SMALL_TABLE_ROUNDS = 400


def _leaves(rows: int) -> int:
    """Of one tree: about 24 for 5,000 rows."""
    return min(max(round(math.sqrt(rows) / 3), 8), 48)


def _estimator(data: TrainingData) -> Any:
    from foldwise.families.boosting.classifier import HistGradientBoostingClassifier
    from foldwise.families.boosting.regressor import HistGradientBoostingRegressor

    kind = HistGradientBoostingClassifier if data.n_classes else HistGradientBoostingRegressor
    return kind(
        learning_rate=0.16,
        warmup_iter=300,
        max_leaf_nodes=_leaves(data.table_rows),
        min_samples_leaf=3,
        l2_regularization=3.0,
        interaction_penalty=0.8,
        max_features=0.35,
        subsample=0.75,
        early_stopping=False,
        categorical_features=data.nominal_positions,
        monotonic_cst=data.directions,
        random_state=data.seed,
    )


def _grid(data: TrainingData, rows: int) -> Grid:
    per_round = _leaves(data.table_rows) * score_count(data.n_classes or 1)
    most = min(_MOST_LEAVES // per_round, max(_SMALL_TABLE_ROUNDS, rows // 10))
    return {"max_iter": [rounds for rounds in _ROUNDS if rounds <= max(most, _ROUNDS[0])]}


BOOSTING = Family(
    name="boosting",
    titles={"en": "gradient boosting", "zh": "梯度提升"},
    rank=130,
    estimator=_estimator,
    grid=_grid,
    style="native",
    form=BoostingForm,
    tasks=ANY_TASK,
    default=False,
    in_rounds=True,
    monotone=True,
)
