"""The scorecard in a study."""

from typing import Any

from foldwise.families.base.family import Family, TrainingData, fixed_grid
from foldwise.families.base.passes import Passes
from foldwise.families.scorecard.form import ScorecardForm


def _estimator(data: TrainingData) -> Any:
    from foldwise.families.scorecard.banding import Input
    from foldwise.families.scorecard.learner import CardLearner

    request, learner = data.card, CardLearner()
    sign = 1 if request.positive else -1
    directions = data.directions or (0,) * len(data.nominal)
    learner._inputs = [
        Input(at, nominal, sign * directions[at], request.cuts.get(at), request.codes.get(at, 0))
        for at, nominal in enumerate(data.nominal)
        if at - 1 not in request.codes
    ]
    learner._scaling, learner._positive = request.scaling, request.positive
    return learner


def _refit(fitted: Any, passes: Passes) -> Any:
    from foldwise.families.scorecard.refitting import refit

    return refit(fitted, passes)


SCORECARD = Family(
    name="scorecard",
    titles={"en": "scorecard", "zh": "评分卡"},
    rank=65,
    estimator=_estimator,
    grid=fixed_grid(max_columns=[15]),
    style="native",
    form=ScorecardForm,
    tasks=("binary",),
    default=False,
    readable=True,
    monotone=True,
    rotates=False,
    refit=_refit,
)
