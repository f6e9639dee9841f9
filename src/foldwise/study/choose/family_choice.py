"""Every choice that a study makes from a set of rows: parameters, family, calibration, cut-off."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Indices, Mask
from foldwise.core.search_protocol import Fold
from foldwise.errors import InputError
from foldwise.families.base.family import TUNING_ROWS, Family
from foldwise.families.base.scores import Affine
from foldwise.metrics.decisions import DecisionRule
from foldwise.runtime.threads import map_threads
from foldwise.study.choose import fold_scores
from foldwise.study.choose.calibration import calibrate, calibrated
from foldwise.study.choose.cut_off import Cuts, place_threshold, validated_depth
from foldwise.study.choose.finishing import Finished, finish
from foldwise.study.choose.parameter_choice import Tuning, tune
from foldwise.study.choose.recipes import Recipe, Trained
from foldwise.study.choose.rounds import tune_rounds
from foldwise.study.problem import Problem
from foldwise.study.splitting import Splitter

# A sampled family's best candidate is validated again, fitted on this many times its sample.
_VALIDATION_FACTOR = 3


@dataclass(frozen=True)
class Plan:
    """What to compare. `overrides` maps a family's name to values for its parameters."""

    families: tuple[Family, ...]
    overrides: Mapping[str, Mapping[str, Sequence[Any]]]
    pca: bool
    folds: int
    references: frozenset[str] = frozenset()  # Families that are compared, but cannot be chosen.

    def recipe(self, family: Family, problem: Problem) -> Recipe:
        return Recipe(family, problem, self.pca and family.name not in self.references)

    def without_references(self) -> "Plan":
        kept = tuple(family for family in self.families if family.name not in self.references)
        return replace(self, families=kept)


@dataclass(frozen=True)
class Trial:
    """A tuned family, with its score on each of the study's folds."""

    family: Family
    tuning: Tuning
    scores: Floats
    rows: int  # How many it was tuned on.
    seconds: float
    outputs: list[Floats] | None = None  # Those behind the scores, if `validate` can use them.

    def train(self, plan: Plan, problem: Problem, rows: Indices) -> Trained:
        return plan.recipe(self.family, problem).train(self.tuning.params, rows)


@dataclass(frozen=True)
class Validation:
    """A model's out-of-fold outputs for `rows`, and what is learned from them."""

    rows: Indices
    outputs: Floats
    calibration: Affine | None
    decided: Indices | None
    depth: float | None = None  # How deep to flag, for a demand: see `cut_off`.
    suits_demand: bool = True  # Whether the scores of every fold's model were fine enough.
    refusal: str | None = None  # Why no depth meets it, if none does.


@dataclass(frozen=True)
class Selection:
    """The choices, and the validation of the chosen model."""

    trials: list[Trial]
    failures: dict[str, str]
    references: frozenset[str]
    passed_over: list[Trial]  # Better choices, but for scores that do not suit the demand.
    guessing: Floats  # The scores of a model that ignores every column.
    best: Trial
    chosen: Trial
    validation: Validation
    available_rows: int
    tuning_rows: Indices  # All of those available, or a sample.

    def rule(self, model: Finished, problem: Problem) -> DecisionRule | None:
        """The rule for a model that `fit` gave. InputError if it cannot meet the demand."""
        demand, validation = problem.goal.demand, self.validation
        if demand is None or model.cuts is None:
            return problem.fixed_rule
        if validation.depth is None:
            raise InputError(validation.refusal)
        threshold = place_threshold(demand, validation.depth, model.cuts)
        return DecisionRule(demand.source, problem.goal.positive, threshold, target=demand.share)

    def fit(self, plan: Plan, problem: Problem, rows: Indices) -> Finished:
        trained, exact = self.chosen.train(plan, problem, rows), problem.goal.demand is not None
        return finish(trained, self.validation.calibration, problem, rows, exact)


def select(
    problem: Problem,
    splitter: Splitter,
    rows: Indices,
    plan: Plan,
    report: Callable[[str, float], object],
) -> Selection:
    """Choose from `rows` alone. `report` gets a family's name and a finished share of its work."""
    folds = learnable_folds(problem, splitter, rows, plan.folds)
    # With a single row of the second class, nothing can be validated, only fitted.
    comparison = _Comparison(problem, splitter, rows, folds or [Fold(rows, rows)], plan)
    trials, errors = [], {}
    for family in plan.families:
        try:
            trials.append(comparison.trial(family, report))
        except Exception as error:  # One family's failure does not end the study.
            errors[family.name] = error
    contenders = [trial for trial in trials if trial.family.name not in plan.references]
    if not contenders:
        name, first = next(iter(errors.items()))
        if not isinstance(first, ValueError):
            raise first
        raise InputError(f"No model could be fitted. {name}: {first}") from first

    tried: list[tuple[Trial, Trial, Validation]] = []
    while contenders and not (tried and tried[-1][2].suits_demand):
        best, chosen = _choose(contenders, problem, comparison.negligible)
        tried.append((best, chosen, comparison.validate(chosen)))
        contenders = [trial for trial in contenders if trial is not chosen]
    # If none suits the demand, the first choice stands. Fitted on all rows, it may yet meet it.
    *passed_over, choice = tried if tried[-1][2].suits_demand else tried[:1]
    return Selection(
        trials,
        {name: str(error) or type(error).__name__ for name, error in errors.items()},
        plan.references,
        [chosen for _, chosen, _ in passed_over],
        comparison.guessing,
        *choice,
        len(rows),
        comparison.rows,
    )


def learnable_folds(problem: Problem, splitter: Splitter, rows: Indices, count: int) -> list[Fold]:
    """Up to `count` folds, as many as leave two classes on each side where that can be done."""
    if problem.n_classes and splitter.times is None:
        sizes = np.bincount(problem.y[rows], minlength=2)
        count = min(count, max(2, np.sort(sizes)[-2]))
    return [fold for fold in splitter.folds(rows, count) if problem.can_learn_from(fold.train)]


def _choose(trials: list[Trial], problem: Problem, negligible: float) -> tuple[Trial, Trial]:
    """The best, and the most readable within a paired standard error and a negligible gap of it."""
    trials = sorted(trials, key=lambda trial: trial.family.rank_with(trial.tuning.params))
    merits = fold_scores.merit(np.array([trial.scores for trial in trials]), problem.goal.metric)
    best = fold_scores.best_position(fold_scores.fold_mean(merits))
    close = (
        trial
        for trial, gaps in zip(trials, merits[best] - merits, strict=True)
        if fold_scores.fold_mean(gaps) <= min(fold_scores.standard_error(gaps), negligible) + 1e-12
    )
    return trials[best], next(close, trials[best])


class _Comparison:
    """The rows on which families compete: all that were given, or a sample of a large table."""

    def __init__(
        self, whole: Problem, splitter: Splitter, rows: Indices, folds: list[Fold], plan: Plan
    ) -> None:
        self._whole, self._splitter, self._plan = whole, splitter, plan
        self._all_rows, self._all_folds = rows, folds
        inside = splitter.sample(rows, TUNING_ROWS)
        self.rows = np.flatnonzero(inside)
        self._problem = problem = whole.take(self.rows)
        position = np.cumsum(inside) - 1
        self._folds = [
            Fold(position[fold.train], position[fold.test])
            for fold in _within(folds, inside, inside)
            if inside[fold.train].all() and inside[fold.test].all()
        ]
        # One guess for all folds, so that it ranks no row above another.
        guess = problem.guess(np.arange(len(self.rows)))
        self.guessing = self._scores([np.tile(guess, (len(fold.test), 1)) for fold in self._folds])
        self.negligible = fold_scores.negligible_gap(self.guessing, problem.goal.metric)

    def trial(self, family: Family, report: Callable[[str, float], object]) -> Trial:
        start = time.perf_counter()
        recipe = self._plan.recipe(family, self._problem)
        sample = self._sample(family.tuning_rows)[self.rows]
        folds, on_job = _within(self._folds, sample, sample), partial(report, family.name)
        overrides = self._plan.overrides.get(family.name, {})
        if family.in_rounds and not overrides and not recipe.pca:
            tuning = tune_rounds(recipe, folds, on_job)
        else:
            tuning = tune(recipe, folds, overrides, self.negligible, on_job)
        scores, outputs = tuning.scores[tuning.best], tuning.outputs
        if family.calibrated or not sample.all():
            folds = _within(self._folds, self._fitting_sample(family)[self.rows], None)
            outputs = recipe.out_of_fold(tuning.params, folds)
        if outputs is not None:
            scores = self._scores(self._cross_calibrated(outputs) if family.calibrated else outputs)
        is_whole, seconds = len(self.rows) == len(self._all_rows), time.perf_counter() - start
        return Trial(
            family, tuning, scores, int(sample.sum()), seconds, outputs if is_whole else None
        )

    def validate(self, trial: Trial) -> Validation:
        """On every row that was given, by models that were not fitted on it."""
        family, whole = trial.family, self._whole
        folds = _within(self._all_folds, self._fitting_sample(family), None)
        rows, demand = np.concatenate([fold.test for fold in folds]), whole.goal.demand

        def fit(fold: Fold) -> tuple[Trained, Floats]:
            trained = trial.train(self._plan, whole, fold.train)
            return trained, trained.raw(whole.X, fold.test)

        raws: Sequence[Floats] | None = trial.outputs
        if raws is None or demand is not None:  # A demand needs the models too.
            models, raws = zip(*map_threads(fit, folds), strict=True)
        calibration = _calibration(whole, rows, np.concatenate(raws)) if family.calibrated else None
        parts = [calibrated(raw, calibration) for raw in raws]
        outputs, rule = np.concatenate(parts), whole.fixed_rule
        if demand is None or (positive := whole.goal.positive) is None:
            return Validation(rows, outputs, calibration, rule.decide(outputs) if rule else None)

        def own_cuts(at: int) -> Cuts:
            cuts = finish(models[at], calibration, whole, folds[at].train, exact=True).cuts
            assert cuts is not None
            return cuts

        cuts = map_threads(own_cuts, range(len(folds)))
        depths = np.concatenate(
            [c.depths(p[:, positive]) for c, p in zip(cuts, parts, strict=True)]
        )
        try:
            depth = validated_depth(
                demand, depths, whole.y[rows] == positive, whole.weights_of(rows)
            )
        except InputError as refusal:
            return Validation(rows, outputs, calibration, None, None, False, str(refusal))
        decided = np.where(depths <= depth, positive, 1 - positive)
        suits = all(each.suits(demand) for each in cuts)
        return Validation(rows, outputs, calibration, decided, depth, suits)

    def _sample(self, size: int) -> Mask:
        return self._splitter.sample(self._all_rows, min(size, TUNING_ROWS))

    def _fitting_sample(self, family: Family) -> Mask:
        return self._sample(_VALIDATION_FACTOR * family.tuning_rows)

    def _scores(self, outputs: list[Floats]) -> Floats:
        pairs = zip(self._folds, outputs, strict=True)
        return np.array([self._problem.score(fold.test, part) for fold, part in pairs])

    def _cross_calibrated(self, margins: list[Floats]) -> list[Floats]:
        """Each fold's probabilities, by a calibration that the other folds' margins gave."""
        probabilities = []
        for held, part in enumerate(margins):
            others = [at for at in range(len(margins)) if at != held] or [held]
            rows = np.concatenate([self._folds[at].test for at in others])
            pooled = np.concatenate([margins[at] for at in others])
            probabilities.append(calibrated(part, _calibration(self._problem, rows, pooled)))
        return probabilities


def _calibration(problem: Problem, rows: Indices, margins: Floats) -> Affine:
    return calibrate(margins, problem.y[rows], problem.weights_of(rows), problem.n_classes)


def _within(folds: Sequence[Fold], train: Mask, test: Mask | None) -> list[Fold]:
    """The folds cut down to samples. A side that its sample misses altogether stays whole."""

    def cut(rows: Indices, sample: Mask | None) -> Indices:
        return rows[sample[rows]] if sample is not None and sample[rows].any() else rows

    return [
        replace(fold, train=cut(fold.train, train), test=cut(fold.test, test)) for fold in folds
    ]
