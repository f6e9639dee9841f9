"""How the families compared, as plain data."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec
import numpy as np

from foldwise.arrays import Floats
from foldwise.families.base.family import Family
from foldwise.families.registry import FAMILIES, REFERENCES
from foldwise.messages import Language, text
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
    """A row of the leaderboard. A "reference" is there for comparison, and cannot be chosen."""

    model: str
    status: Literal["tuned", "reference", "skipped", "failed"]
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


def model_title(name: str, lang: Language = "en") -> str:
    """What people call a row of the leaderboard."""
    if name == BASELINE:
        return text("report.baseline", lang)
    return FAMILIES[name].titles[lang]


def leaderboard(
    selection: Selection, problem: Problem, skipped: Sequence[Family]
) -> list[Standing]:
    """Best first, and then the families without a score."""

    def standing(model: str, scores: Floats, **fields: Any) -> Standing:
        mean_gap, error = paired_gap(scores, selection.best.scores)
        tie = abs(mean_gap) <= _TIE_ERRORS * error and not fields.get("best")
        score, gap = _number(fold_mean(scores)), _number(mean_gap)
        return Standing(model, score=score, difference=gap, standard_error=error, tie=tie, **fields)

    unfit = {trial.family.name for trial in selection.passed_over} | selection.references
    scored = [
        standing(
            trial.family.name,
            trial.scores,
            status="reference" if trial.family.name in unfit else "tuned",
            chosen=trial is selection.chosen,
            best=trial is selection.best,
            params=trial.tuning.params,
            grid={name: list(values) for name, values in trial.tuning.grid.items()},
            sample=trial.rows if trial.rows < selection.available_rows else None,
            curve=_curve(trial.tuning),
            unnamed=trial.family in REFERENCES and trial.family.name in selection.references,
            not_monotone=bool(problem.directions) and not trial.family.monotone,
        )
        for trial in selection.trials
    ]
    scored.append(standing(BASELINE, selection.guessing, status="reference"))
    merits = merit(np.array([row.score for row in scored], dtype=float), problem.goal.metric)
    return [
        *(scored[position] for position in np.argsort(-merits, kind="stable")),
        *(Standing(name, "failed", error=error) for name, error in selection.failures.items()),
        *(Standing(family.name, "skipped", limit=int(family.most_rows)) for family in skipped),
    ]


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
