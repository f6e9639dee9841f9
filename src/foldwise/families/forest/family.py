"""A random forest in a study."""

from typing import Any

from foldwise.families.base.family import ANY_TASK, Family, TrainingData, fixed_grid
from foldwise.families.base.scores import score_count
from foldwise.families.forest.form import ForestForm

_MOST_VALUES = 3_000  # In the leaves of one tree.


def _estimator(data: TrainingData) -> Any:
    from foldwise.families.forest.estimator import RandomForestClassifier, RandomForestRegressor

    kind = RandomForestClassifier if data.n_classes else RandomForestRegressor
    # The limit on leaves keeps the model small enough to store, to explain and to run as SQL.
    leaves = min(400, _MOST_VALUES // score_count(data.n_classes or 1))
    return kind(
        max_leaf_nodes=max(leaves, 2),
        categorical_features=data.nominal_positions,
        random_state=data.seed,
    )


FOREST = Family(
    name="forest",
    titles={"en": "random forest", "zh": "随机森林"},
    rank=125,
    estimator=_estimator,
    grid=fixed_grid(min_samples_leaf=[20, 6, 2], max_features=[0.25, 0.6]),
    style="native",
    form=ForestForm,
    tasks=ANY_TASK,
    default=False,
    tuning_rows=30_000,
)
