"""The multi-layer perceptron in a study."""

from typing import Any

from foldwise.families.base.family import SMALL_TABLE, Family, FirstLook, TrainingData, fixed_grid
from foldwise.families.network.form import NetworkForm


def _size(data: TrainingData) -> tuple[int, int]:
    """The hidden units, and the most steps."""
    return (24, 50) if data.table_rows < SMALL_TABLE else (40, 120)


def _learner(data: TrainingData) -> Any:
    from foldwise.families.network.learner import NetworkLearner

    units, steps = _size(data)
    return NetworkLearner(units, max_iter=steps, random_state=data.seed)


def _estimator(data: TrainingData) -> Any:
    from sklearn.neural_network import MLPClassifier

    units, steps = _size(data)
    return MLPClassifier((units,), solver="lbfgs", max_iter=steps, random_state=data.seed)


MLP = Family(
    name="mlp",
    titles={"en": "multi-layer perceptron", "zh": "多层感知机"},
    rank=120,
    estimator=_learner,
    manual_estimator=_estimator,
    grid=fixed_grid(alpha=[20, 1]),
    style="distances",
    form=NetworkForm,
    first_look=FirstLook({"alpha": 0}, rows=2_000),
    stops_early=True,
    tuning_rows=6_000,
    most_rows=200_000,
)
