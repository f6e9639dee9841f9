"""How the families compared, as plain data."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import msgspec
import numpy as np

from foldwise.arrays import Floats
from foldwise.families.base.family import Family
from foldwise.families.base.size import Size
from foldwise.families.registry import FAMILIES, REFERENCES
from foldwise.messages import Language, text
from foldwise.study.choose.comparison import Trial
from foldwise.study.choose.family_choice import Selection
from foldwise.study.choose.fold_scores import fold_mean, merit, paired_gap, standard_error
from foldwise.study.choose.parameter_choice import Tuning
from foldwise.study.problem import Problem

BASELINE = "baseline"
# A gap of fewer paired standard errors than this is within the noise of the folds.
_TIE_ERRORS = 2


class ValidationCurve(msgspec.Struct, frozen=True):
    """The score along one parameter, with the others as chosen."""

    parameter: str
    metric: str
    values: list[Any]
    means: list[float | None]
    standard_errors: list[float]
    chosen: int  # A position in `values`.


class Standing(msgspec.Struct, frozen=True):
    """A row of the leaderboard. Only a "tuned" one can be chosen.

    A "reference" is there for comparison, a "stopped" one had only a first look, and an "untried"
    one had too little to gain.
    """

    model: str
    status: Literal["tuned", "reference", "stopped", "untried", "skipped", "failed"]
    chosen: bool = False
    best: bool = False
    score: float | None = None  # The mean over the validation folds.
    difference: float | None = None  # Less the best model's score, paired by fold.
    standard_error: float | None = None  # Of that difference.
    tie: bool = False
    params: dict[str, Any] = {}
    grid: dict[str, list[Any]] = {}
    sample: int | None = None  # The rows that it was tuned on, where those were not all.
    limit: int | None = None  # For a skipped family: the most rows that it takes by default.
    error: str | None = None  # For a failed one.
    curve: ValidationCurve | None = None
    unnamed: bool = False  # It is a reference only because --model did not name it.
    not_monotone: bool = False  # It is a reference because it cannot obey --monotone.
    readable: bool = False
    size: Size | None = None  # Of a saved model, or else of a readable one in a fold.
    class_limit: int | None = None  # As `limit`, where it has too many classes.


def model_title(name: str, lang: Language = "en") -> str:
    """What people call a row of the leaderboard."""
    if name == BASELINE:
        return text("report.baseline", lang)
    return FAMILIES[name].titles[lang]


def leaderboard(
    selection: Selection, skipped: Sequence[Family], saved: Mapping[str, Size | None]
) -> list[Standing]:
    """Best first, and then the families without a score. `saved` has the saved models' sizes."""
    climb, comparison = selection.climb, selection.climb.comparison
    problem, references = comparison.problem, comparison.plan.references

    def standing(model: str, scores: Floats, **fields: Any) -> Standing:
        mean_gap, error = paired_gap(scores, selection.best.scores)
        tie = abs(mean_gap) <= _TIE_ERRORS * error and not fields.get("best")
        score, gap = _number(fold_mean(scores)), _number(mean_gap)
        return Standing(model, score=score, difference=gap, standard_error=error, tie=tie, **fields)

    unfit = {trial.family.name for trial in selection.passed_over} | references

    def status(trial: Trial) -> str:
        return (
            "stopped" if trial.stopped else "reference" if trial.family.name in unfit else "tuned"
        )

    scored = [
        standing(
            trial.family.name,
            trial.scores,
            status=status(trial),
            chosen=trial is selection.chosen,
            best=trial is selection.best,
            params=trial.tuning.params,
            grid={name: list(values) for name, values in trial.tuning.grid.items()},
            sample=trial.rows if trial.rows < len(comparison.all_rows) else None,
            curve=_curve(trial.tuning),
            unnamed=trial.family in REFERENCES and not comparison.plan.readable,
            not_monotone=bool(problem.directions) and not trial.family.monotone,
            readable=trial.is_readable,
            size=saved.get(trial.family.name) or (None if trial.stopped else trial.size),
        )
        for trial in climb.trials
    ]
    scored.append(standing(BASELINE, comparison.guessing, status="reference"))
    merits = merit(np.array([row.score for row in scored], dtype=float), problem.goal.metric)
    return [
        *(scored[position] for position in np.argsort(-merits, kind="stable")),
        *(Standing(family.name, "untried", readable=family.readable) for family in climb.untried),
        *(
            Standing(name, "failed", error=str(error) or type(error).__name__)
            for name, error in climb.errors.items()
        ),
        *(_skipped(family, problem) for family in skipped),
    ]


def _skipped(family: Family, problem: Problem) -> Standing:
    if len(problem.y) > family.most_rows:
        return Standing(family.name, "skipped", limit=int(family.most_rows))
    return Standing(family.name, "skipped", class_limit=int(family.most_classes))


def _curve(tuning: Tuning) -> ValidationCurve | None:
    parameter = next((name for name, values in tuning.grid.items() if len(values) > 1), None)
    if parameter is None:
        return None
    values = list(tuning.grid[parameter])
    along = [tuning.candidates.index(tuning.params | {parameter: value}) for value in values]
    return ValidationCurve(
        parameter,
        tuning.metric.name,
        values,
        [_number(mean) for mean in fold_mean(tuning.scores[along])],
        [standard_error(scores) for scores in tuning.scores[along]],
        values.index(tuning.params[parameter]),
    )


def _number(value: Any) -> float | None:
    return None if np.isnan(value) else float(value)
