"""Chooses the most readable model among the best, with its calibration and its cut-off."""

from dataclasses import dataclass

from foldwise.arrays import Indices
from foldwise.errors import InputError
from foldwise.metrics.decisions import DecisionRule
from foldwise.study.choose.climbing import Climb
from foldwise.study.choose.comparison import Comparison, Trial
from foldwise.study.choose.cut_off import place_threshold
from foldwise.study.choose.finishing import Finished, finish
from foldwise.study.choose.ties import best_of, ties
from foldwise.study.choose.validation import Validation, validate
from foldwise.study.problem import Problem

_SMALLER = (
    0.6  # A later step of the ladder is easier to read if it is under this share of the size.
)


@dataclass(frozen=True)
class Selection:
    """The choice, and the validation of the chosen model."""

    climb: Climb
    passed_over: list[Trial]  # Better choices, but for scores that do not suit the demand.
    best: Trial
    chosen: Trial
    validation: Validation

    def rule(self, model: Finished, problem: Problem) -> DecisionRule | None:
        """The rule for a model that `fit` gave. InputError if it cannot meet the demand."""
        demand, validation = problem.goal.demand, self.validation
        if demand is None or model.cuts is None:
            return problem.fixed_rule
        if validation.depth is None:
            raise InputError(validation.refusal)
        threshold = place_threshold(demand, validation.depth, model.cuts)
        return DecisionRule(demand.source, problem.goal.positive, threshold, target=demand.share)

    def fit(self, problem: Problem, rows: Indices) -> Finished:
        trained, exact = self.chosen.train(rows), problem.goal.demand is not None
        return finish(trained, self.validation.calibration, problem, rows, exact)


def select(climb: Climb, readable: bool) -> Selection:
    """With `readable`, among the readable models, if there are any."""
    comparison, contenders = climb.comparison, climb.contenders
    if not contenders:
        name, first = next(iter(climb.errors.items()))
        if not isinstance(first, ValueError):
            raise first
        raise InputError(f"No model could be fitted. {name}: {first}") from first
    if readable:
        contenders = [trial for trial in contenders if trial.is_readable] or contenders

    tried: list[tuple[Trial, Trial, Validation]] = []
    while contenders and not (tried and tried[-1][2].suits_demand):
        best, chosen = _choose(comparison, contenders)
        tried.append((best, chosen, validate(comparison, chosen)))
        contenders = [trial for trial in contenders if trial is not chosen]
    # If none suits the demand, the first choice stands. Fitted on all rows, it may yet meet it.
    *passed_over, choice = tried if tried[-1][2].suits_demand else tried[:1]
    return Selection(climb, [chosen for _, chosen, _ in passed_over], *choice)


def _choose(comparison: Comparison, trials: list[Trial]) -> tuple[Trial, Trial]:
    """The best, and the easiest to read of those that tie with it."""
    trials = sorted(trials, key=lambda trial: trial.family.rank_with(trial.tuning.params))
    best = best_of(comparison, trials)
    close = [trial for trial in trials if ties(comparison, trial, best)]
    # A margin's weights are calibrated afterwards, and so are harder to explain than odds.
    plain = [trial for trial in close if trial.is_readable and not trial.family.calibrated]
    chosen = (plain or close)[0]
    for trial in plain[1:]:
        if trial.size and chosen.size and trial.size.numbers < _SMALLER * chosen.size.numbers:
            chosen = trial
    return best, chosen
