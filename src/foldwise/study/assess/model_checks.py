"""Findings about the chosen model, from how it did on unseen rows."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.special import chdtrc

from foldwise.core.findings import Finding, finding
from foldwise.metrics.rows import ScoredRows
from foldwise.study.assess.figures import Figure
from foldwise.study.assess.importance import importance_metric
from foldwise.study.assess.protocol import Assessment
from foldwise.study.problem import Problem
from foldwise.table.schema import Target

_CHECKED_ROWS = 3_000
_OVERFIT_GAP = 0.08
_CALIBRATION_BINS = 10
_CALIBRATION_GAP = 0.05
_CALIBRATION_P_VALUE = 0.01
_FEW_FLAGGED = 30
_LOW_RECALL = 0.6
_RARE_SHARE = 1 / 3


def model_findings(
    problem: Problem, assessment: Assessment, test: Mapping[str, Figure], target: Target
) -> Iterator[Finding]:
    metric = importance_metric(problem.n_classes)
    figure, guessing = test[metric.name], 0.5 if problem.n_classes else 0.0
    if figure.value is not None and figure.low is not None and figure.high is not None:
        values: dict[str, Any] = {"metric": metric.label(), "score": figure.value}
        if figure.low <= guessing:
            yield finding("study.no-signal", "serious", **values, low=figure.low, guessing=guessing)
        seen = _training_score(problem, assessment)
        if seen > max(figure.value + _OVERFIT_GAP, figure.high):
            # Boosting does so by design, and its rounds were stopped by validation.
            is_usual = assessment.selection.chosen.family.in_rounds
            yield finding(
                "study.overfitting", "info" if is_usual else "warning", **values, seen=seen
            )
    if problem.n_classes and (gap := _miscalibration(assessment.scored)):
        yield finding("study.poor-calibration", "warning", gap=gap)
    positive, rule = problem.goal.positive, assessment.rule
    if rule is not None and rule.source == "min_precision":
        flagged = np.count_nonzero(assessment.selection.validation.decided == positive)
        if flagged < _FEW_FLAGGED:
            yield finding("study.few-flagged", "warning", count=int(flagged))
    demand, cuts = problem.goal.demand, assessment.shipped.cuts
    if demand and cuts and not cuts.suits(demand):
        shares = {"used": assessment.flagged, "capacity": demand.share}
        following = float(cuts.flagged[cuts.best(demand) + 1])
        yield finding("study.unused-capacity", "warning", None, **shares, following=following)
    if assessment.unlike_share is not None:
        shares = {"saved": assessment.flagged, "tested": assessment.unlike_share}
        yield finding("study.unsteady-cut-off", "warning", None, **shares)
    families = assessment.selection.climb.comparison.plan.families
    others = [family.name for family in families if not family.monotone]
    if problem.directions and others:
        yield finding("study.not-monotone", "info", models=", ".join(sorted(others)))
    for trial in assessment.selection.passed_over:
        flag = f"--{rule.source.replace('_', '-')}" if rule else ""
        yield finding("study.passed-over", "info", model=trial.family.name, flag=flag)
    if positive is not None and rule is not None and rule.source == "default":
        share, recall = problem.class_sizes[positive] / len(problem.y), test["recall"].value
        if share < _RARE_SHARE and recall is not None and recall < _LOW_RECALL:
            name = target.levels[positive].name
            yield finding("study.low-recall", "warning", positive=name, recall=recall)


def _training_score(problem: Problem, assessment: Assessment) -> float:
    fold_model = assessment.fold_models[-1]
    rows = np.random.default_rng(problem.seed).permutation(fold_model.fold.train)[:_CHECKED_ROWS]
    outputs = fold_model.trained.outputs(
        problem.X, rows, assessment.selection.validation.calibration
    )
    return problem.score(rows, outputs, importance_metric(problem.n_classes))


def _miscalibration(rows: ScoredRows) -> float | None:
    """The mean gap between stated and observed rates, if it is both large and beyond chance.

    With several classes it is about the probability of each row's most probable class.
    """
    assert rows.probabilities is not None
    about = rows.probabilities.argmax(axis=1)
    if rows.n_classes == 2:
        about[:] = rows.positive
    stated, happened = rows.probabilities[np.arange(len(about)), about], rows.truth == about
    weights = np.ones(len(about)) if rows.weights is None else rows.weights
    edges = np.quantile(stated, np.arange(1, _CALIBRATION_BINS) / _CALIBRATION_BINS)
    bins = np.unique(np.searchsorted(edges, stated), return_inverse=True)[1]
    excess = np.bincount(bins, weights * (happened - stated))
    variance = np.bincount(bins, weights**2 * np.maximum(stated * (1 - stated), 0.01))
    statistic = (excess[variance > 0] ** 2 / variance[variance > 0]).sum()
    gap = float(np.abs(excess).sum() / weights.sum())
    is_clear = gap > _CALIBRATION_GAP and chdtrc(len(excess), statistic) < _CALIBRATION_P_VALUE
    return gap if is_clear else None
