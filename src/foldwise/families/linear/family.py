"""The four linear families in a study."""

from typing import Any

from foldwise.families.base.family import Family, FirstLook, TrainingData, fixed_grid
from foldwise.families.base.passes import Passes
from foldwise.families.linear.form import LinearForm

_PENALTIES = (3000, 1000, 300, 100, 30, 10, 3, 1, 0.3, 0.1)


def _regression(data: TrainingData) -> Any:
    from foldwise.families.linear.learners.regression import LinearLearner

    return LinearLearner()


def _logistic(data: TrainingData) -> Any:
    from foldwise.families.linear.learners.logistic import LogisticLearner

    return LogisticLearner()


def _svm(data: TrainingData) -> Any:
    from foldwise.families.linear.learners.svc import LinearSVCLearner

    return LinearSVCLearner()


def _perceptron(data: TrainingData) -> Any:
    from foldwise.families.linear.learners.perceptron import PerceptronLearner

    return PerceptronLearner(random_state=data.seed)


def _manual_perceptron(data: TrainingData) -> Any:
    from sklearn.linear_model import SGDClassifier

    steps = {"loss": "perceptron", "learning_rate": "constant", "eta0": 1.0, "average": True}
    return SGDClassifier(**steps, max_iter=30, random_state=data.seed)


def _refit(fitted: Any, passes: Passes) -> Any:
    from foldwise.families.linear.refitting import refit

    return refit(fitted, passes)


LINEAR = Family(
    name="linear",
    titles={"en": "linear regression", "zh": "线性回归"},
    rank=50,
    estimator=_regression,
    grid=fixed_grid(alpha=[*_PENALTIES, 0]),
    style="reference",
    form=LinearForm,
    readable=True,
    tasks=("regression",),
    on_ladder=True,
    explains=True,
    refit=_refit,
)
LOGISTIC = Family(
    name="logistic",
    titles={"en": "logistic regression", "zh": "逻辑回归"},
    rank=60,
    estimator=_logistic,
    grid=fixed_grid(alpha=[*_PENALTIES, 0.01]),
    style="reference",
    form=LinearForm,
    readable=True,
    on_ladder=True,
    explains=True,
    refit=_refit,
)
LINEAR_SVM = Family(
    name="linear-svm",
    titles={"en": "linear SVM", "zh": "线性支持向量机"},
    rank=80,
    estimator=_svm,
    grid=fixed_grid(C=[0.0003, 0.003, 0.03, 0.3, 3]),
    style="reference",
    form=LinearForm,
    readable=True,
    first_look=FirstLook({"C": 0.5}, rows=20_000),
    calibrated=True,
)
PERCEPTRON = Family(
    name="perceptron",
    titles={"en": "perceptron", "zh": "感知机"},
    rank=90,
    estimator=_perceptron,
    manual_estimator=_manual_perceptron,
    grid=fixed_grid(alpha=[0.001, 0.00001]),
    style="distances",
    form=LinearForm,
    readable=True,
    first_look=FirstLook({"alpha": 0}, rows=20_000),
    calibrated=True,
    stops_early=True,
    tuning_rows=50_000,
)
