"""Measures the whole procedure on rows that took part in none of its choices."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.special import erf, erfinv

from foldwise.arrays import Floats, Indices
from foldwise.core.search_protocol import Fold
from foldwise.errors import InputError
from foldwise.metrics.decisions import DecisionRule
from foldwise.metrics.rows import ScoredRows
from foldwise.runtime.progress import progress
from foldwise.runtime.threads import map_threads, together
from foldwise.study.assess.fold_rules import flagging_alike, fold_rule
from foldwise.study.assess.within_folds import base_rates_differ, within_folds
from foldwise.study.choose.climbing import climb
from foldwise.study.choose.comparison import Comparison, Shared
from foldwise.study.choose.family_choice import Selection, select
from foldwise.study.choose.finishing import Finished
from foldwise.study.choose.fits import Fits
from foldwise.study.choose.plan import Plan
from foldwise.study.choose.recipes import Trained
from foldwise.study.choose.splits import inner_splits, learnable_folds, splits_of
from foldwise.study.problem import Problem
from foldwise.study.splitting import Splitter

Kind: TypeAlias = Literal["holdout", "cross-validation", "test-table"]

_HOLD_OUT_ONE_IN = 5
_OUTER_FOLDS = 5
_MOST_CELLS_AT_ONCE = 5_000_000
# In cross-validation each row helps to fit the models that score the others, so the errors are
# correlated and their mean varies more than an interval for independent rows allows.
_CROSS_VALIDATION_WIDENING = 1.3


@dataclass(frozen=True)
class FoldModel:
    """The chosen model, fitted on `fold.train` alone so that `fold.test` can test it."""

    trained: Trained
    fold: Fold


@dataclass(frozen=True)
class Assessment:
    """The model to ship, and how models made in the same way did on rows that they never saw."""

    kind: Kind
    selection: Selection
    shipped: Finished
    rule: DecisionRule | None
    test_problem: Problem  # The test table if there is one, else the training table.
    outputs: Floats  # For `rows`.
    decided: Indices | None
    folds: list[Fold]
    by_time: bool
    # The share of their training rows that the tested models flag, if the shipped one's is another.
    unlike_share: float | None

    @cached_property
    def fold_models(self) -> list[FoldModel]:
        if self.kind == "test-table":
            return [FoldModel(self.shipped.trained, self.folds[0])]
        train = self.selection.chosen.train
        return map_threads(lambda fold: FoldModel(train(fold.train), fold), self.folds)

    @cached_property
    def rows(self) -> Indices:
        """The tested rows of `test_problem`."""
        return np.concatenate([fold.test for fold in self.folds])

    @cached_property
    def scored(self) -> ScoredRows:
        return self.test_problem.scored(self.rows, self.outputs, self.decided)

    @cached_property
    def compared(self) -> ScoredRows:
        """`scored`, for the figures and curves that compare one row with another."""
        sizes = [len(fold.test) for fold in self.folds]
        rows, folds = self.scored, np.repeat(np.arange(len(sizes)), sizes)
        if len(sizes) == 1:
            return rows
        # Folds are stratified by class, as far as groups allow.
        may_differ = rows.n_classes and rows.groups is not None
        differ = self.by_time or (may_differ and base_rates_differ(rows, folds))
        return within_folds(rows, folds) if differ else rows

    @property
    def flagged(self) -> float | None:
        """With two classes, the share of the table that the shipped model flags."""
        cuts, threshold = self.shipped.cuts, self.rule.threshold if self.rule else None
        return None if cuts is None or threshold is None else cuts.share_flagged(threshold)

    @property
    def level(self) -> float:
        """The nominal level of intervals that cover 95% of the time."""
        if self.kind != "cross-validation":
            return 0.95
        return float(erf(erfinv(0.95) * _CROSS_VALIDATION_WIDENING))


def assess(
    problem: Problem, splitter: Splitter, plan: Plan, test: Problem | None
) -> tuple[Assessment, Assessment | None]:
    """Choose and measure: on the test table, else on a held-out fifth, else by outer folds.

    If the chosen model is not readable, the best readable one is measured too, and comes second.
    """
    everything = np.arange(len(problem.y))
    kind, folds = _test_folds(problem, splitter, test)
    outer = folds if kind == "cross-validation" else []
    rows, outer_plan = everything if outer else folds[0].train, plan.for_outer_folds()
    splits, inner = splits_of(problem, splitter, rows, plan.folds), []
    if outer:
        inner = inner_splits(problem, splitter, outer, plan.folds)
    with progress("Tuning", len(plan.families) + len(outer) * len(outer_plan.families)) as bar:
        shared = Shared(problem, splitter, Fits(), rows, lambda name, n: bar.advance(n, name))
        main = climb(Comparison(shared, plan, rows, splits, len(rows)))
        selection = select(main, plan.readable)
        if plan.readable and not selection.chosen.is_readable:
            raise InputError(
                f'--readable cannot be met: "{selection.chosen.family.name}" comes out too large '
                "to read. Add additive to --model, limit its size with --param, or drop --readable."
            )
        if problem.goal.demand:  # One that cannot be met is refused before the outer folds.
            selection.rule(selection.fit(problem, everything), problem)
        # Choices that share their fits need the same grids.
        sharing = [split for own in inner for split in own if len(split.parts) > 1]
        fewest = min((len(split.train) for split in sharing), default=len(rows))
        climbs = [
            climb(Comparison(shared, outer_plan, fold.train, own, fewest))
            for fold, own in zip(outer, inner, strict=True)
        ]

        def measure(selection: Selection, readable: bool) -> Assessment:
            choices = [select(each, readable) for each in climbs] or [selection]
            return _measure(kind, selection, choices, folds, splitter, test)

        def measure_readable() -> Assessment | None:
            if not selection.chosen.is_readable and any(t.is_readable for t in main.contenders):
                with suppress(InputError):  # No readable model can meet the demand.
                    return measure(select(main, readable=True), readable=True)
            return None

        second, assessment = _side_by_side(
            problem, [measure_readable, lambda: measure(selection, plan.readable)]
        )
    return assessment, second


def _measure(
    kind: Kind,
    selection: Selection,
    choices: list[Selection],
    folds: list[Fold],
    splitter: Splitter,
    test: Problem | None,
) -> Assessment:
    """`choices` were each made without the test rows of one of the `folds`."""
    problem = selection.climb.comparison.problem
    jobs = [(selection, np.arange(len(problem.y)))]
    jobs += [] if test else [(own, fold.train) for own, fold in zip(choices, folds, strict=True)]
    shipped, *tested = _side_by_side(
        problem, [partial(own.fit, problem, rows) for own, rows in jobs]
    )
    rule, tested, test_problem = (
        selection.rule(shipped, problem),
        tested or [shipped],
        test or problem,
    )
    outputs = [m.outputs(test_problem.X, fold.test) for m, fold in zip(tested, folds, strict=True)]
    by_time, decided, unlike_share = splitter.times is not None, None, None
    if rule is not None:
        rules = [fold_rule(c, model, problem) for c, model in zip(choices, tested, strict=True)]
        # Under time the shipped model has seen later rows, and may rightly flag another share.
        if shipped.cuts is not None and rule.threshold is not None and not (by_time or test):
            share = shipped.cuts.share_flagged(rule.threshold)
            rules, unlike_share = flagging_alike(rules, tested, share, problem, folds)
        decided = np.concatenate([r.decide(o) for r, o in zip(rules, outputs, strict=True)])
    return Assessment(
        kind,
        selection,
        shipped,
        rule,
        test_problem,
        np.concatenate(outputs),
        decided,
        folds,
        by_time,
        unlike_share,
    )


def _side_by_side(problem: Problem, fits: list[Callable[[], Any]]) -> list[Any]:
    """Each fit copies its rows, so those of a large table take turns."""
    return [fit() for fit in fits] if problem.X.size > _MOST_CELLS_AT_ONCE else together(*fits)


def _test_folds(
    problem: Problem, splitter: Splitter, test: Problem | None
) -> tuple[Kind, list[Fold]]:
    everything = np.arange(len(problem.y))
    if test is not None:
        return "test-table", [Fold(everything, np.arange(len(test.y)))]
    if is_large := _is_large(problem):
        folds = [splitter.holdout(everything, _HOLD_OUT_ONE_IN)]
    else:
        folds = learnable_folds(problem, splitter, everything, _OUTER_FOLDS)
    if not folds or not problem.can_learn_from(folds[0].train):
        raise InputError(
            "Once some rows are set aside for testing, the rest all have the same outcome. "
            "Give more rows of the rarer outcome, spread over more groups or earlier times."
        )
    return "holdout" if is_large else "cross-validation", folds


def _is_large(problem: Problem) -> bool:
    """Whether a fifth of the rows is enough to measure on."""
    rows = len(problem.y)
    rarer = np.sort(problem.class_sizes)[:-1] if problem.n_classes else np.array([rows])
    return rows >= 20_000 or (rows >= 2_500 and bool(rarer[-1] >= 200 or rarer.sum() >= 2_000))
