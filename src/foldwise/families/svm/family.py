"""The kernel SVM in a study."""

from typing import Any

from foldwise.families.base.family import Family, FirstLook, Grid, TrainingData
from foldwise.families.svm.form import KernelForm


def _estimator(data: TrainingData) -> Any:
    from foldwise.families.svm.learner import SVCLearner

    return SVCLearner()


def _grid(data: TrainingData, rows: int) -> Grid:
    # A standardised number adds 1 to the total variance, and a category's columns about a half.
    variance = len(data.categories) - sum(data.categories) / 2
    widths = [float(f"{factor / variance:.2g}") for factor in (0.15, 0.6, 2.5)]
    return {"C": [0.25, 1, 4, 16], "gamma": widths}


SVM = Family(
    name="svm",
    titles={"en": "kernel SVM", "zh": "核支持向量机"},
    rank=110,
    estimator=_estimator,
    grid=_grid,
    style="distances",
    form=KernelForm,
    first_look=FirstLook({"C": 0.33, "gamma": 0.5}, rows=2_000),
    calibrated=True,
    tuning_rows=3_000,
    most_rows=50_000,
    most_classes=20,  # It fits a machine for every two classes.
)
