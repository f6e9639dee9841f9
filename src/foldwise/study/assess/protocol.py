"""Measures the whole procedure on rows that took part in none of its choices."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import erf, erfinv

from foldwise.arrays import Floats, Indices
from foldwise.core.search_protocol import Fold
from foldwise.errors import InputError
from foldwise.metrics.decisions import DecisionRule
from foldwise.metrics.rows import ScoredRows
from foldwise.runtime.progress import progress
from foldwise.runtime.threads import map_threads
from foldwise.study.assess.fold_rules import flagging_alike, fold_rule
from foldwise.study.assess.within_folds import base_rates_differ, within_folds
from foldwise.study.choose.family_choice import Plan, Selection, learnable_folds, select
from foldwise.study.choose.finishing import Finished
from foldwise.study.choose.recipes import Trained
from foldwise.study.problem import Problem
from foldwise.study.splitting import Splitter

Kind: TypeAlias = Literal["holdout", "cross-validation", "test-table"]

_HOLD_OUT_ONE_IN = 5
_OUTER_FOLDS = 5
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
    fold_models: list[FoldModel]
    by_time: bool
    # The share of their training rows that the tested models flag, if the shipped one's is another.
    unlike_share: float | None

    @cached_property
    def rows(self) -> Indices:
        """The tested rows of `test_problem`."""
        return np.concatenate([each.fold.test for each in self.fold_models])

    @cached_property
    def scored(self) -> ScoredRows:
        return self.test_problem.scored(self.rows, self.outputs, self.decided)

    @cached_property
    def compared(self) -> ScoredRows:
        """`scored`, for the figures and curves that compare one row with another."""
        sizes = [len(each.fold.test) for each in self.fold_models]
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


def assess(problem: Problem, splitter: Splitter, plan: Plan, test: Problem | None) -> Assessment:
    """Choose and measure: on the test table, else on a held-out fifth, else by outer folds."""
    everything = np.arange(len(problem.y))
    kind, folds = _test_folds(problem, splitter, test)
    nested = kind == "cross-validation"
    selectable = plan.without_references()
    steps = len(plan.families) + nested * len(folds) * len(selectable.families)
    with progress("Tuning", steps) as bar:

        def choose(rows: Indices, among: Plan) -> Selection:
            return select(
                problem, splitter, rows, among, lambda name, share: bar.advance(share, name)
            )

        selection = choose(everything if nested else folds[0].train, plan)
        # Before the outer folds, so that a demand that cannot be met is refused early.
        shipped = selection.fit(plan, problem, everything)
        rule = selection.rule(shipped, problem)
        choices = [selection]
        if nested:
            choices = map_threads(lambda fold: choose(fold.train, selectable), folds)

    test_problem, tested, outputs, fold_models = test or problem, [], [], []
    for fold, choice in zip(folds, choices, strict=True):
        tested.append(shipped if test else choice.fit(plan, problem, fold.train))
        outputs.append(tested[-1].outputs(test_problem.X, fold.test))
        final = selection.chosen.train(plan, problem, fold.train) if nested else tested[-1].trained
        fold_models.append(FoldModel(final, fold))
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
        fold_models,
        by_time,
        unlike_share,
    )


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
    second_class = np.sort(problem.class_sizes)[-2] if problem.n_classes else rows
    return rows >= 20_000 or (rows >= 2_500 and second_class >= 200)
