"""Nearest neighbours in a study."""

from typing import Any

from foldwise.families.base.family import Family, FirstLook, Grid, TrainingData
from foldwise.families.neighbors.form import NeighborsForm


def _estimator(data: TrainingData) -> Any:
    from foldwise.families.neighbors.learner import NeighborsLearner

    return NeighborsLearner()


def _grid(data: TrainingData, rows: int) -> Grid:
    counts = [k for k in (101, 65, 41, 25, 15, 9, 5, 3, 1) if k <= max(rows // 3, 1)]
    return {"n_neighbors": counts, "weights": ["uniform", "distance"]}


KNN = Family(
    name="knn",
    titles={"en": "nearest neighbours", "zh": "k 近邻"},
    rank=100,
    estimator=_estimator,
    grid=_grid,
    style="distances",
    form=NeighborsForm,
    first_look=FirstLook({"n_neighbors": 0.4, "weights": 1}, rows=2_000),
    tuning_rows=10_000,
    most_rows=100_000,
)
