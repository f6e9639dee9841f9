"""Tunes one family on the study's folds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats, Mask
from foldwise.core.search_protocol import Fold, Predictions
from foldwise.families.base.family import Grid
from foldwise.metrics.batch import FoldScorer
from foldwise.metrics.registry import METRICS, Metric
from foldwise.study.choose.fold_scores import best_position, fold_mean, merit, standard_error
from foldwise.study.choose.recipes import COMPONENTS, Recipe, batch_outputs
from foldwise.study.problem import Goal

# A simpler candidate wins if it is behind by less than this share of a negligible gap.
_SLACK = 0.15
# Probabilities are sound if their Brier score is within a paired standard error of the lowest,
# or within this share of it.
_BRIER_SLACK = 0.01
# So few candidates keep their outputs, which spares fitting the best one on each fold again.
_MOST_KEPT = 3


@dataclass(frozen=True)
class Tuning:
    """Every candidate's score on every fold, and the candidate to use."""

    grid: Grid
    candidates: list[dict[str, Any]]
    metric: Metric
    scores: Floats  # (candidates, folds)
    best: int
    outputs: list[Floats] | None = None  # The best one's for each fold, if they were kept.

    @property
    def params(self) -> dict[str, Any]:
        return self.candidates[self.best]


def tune(
    recipe: Recipe,
    folds: Sequence[Fold],
    overrides: Mapping[str, Sequence[Any]],
    negligible: float,
    on_job: Callable[[float], object],
) -> Tuning:
    """Search the family's grid, in which `overrides` replace or add parameters."""
    problem, family = recipe.problem, recipe.family
    manual = family.manual_grid(problem, dict(overrides)) if family.manual_grid else None
    grid = dict(manual or family.grid(problem, min(len(fold.train) for fold in folds)))
    if recipe.pca:
        numbers = problem.categories.count(False)
        grid[COMPONENTS] = sorted({max(1, round(numbers * part / 4)) for part in (1, 2, 3, 4)})
    grid.update(overrides)
    candidates = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]

    metric = problem.goal.metric
    if family.calibrated and metric.needs != "scores":
        metric = METRICS["roc_auc"]  # Probabilities and decisions come only with the calibration.
    # A ranking metric cannot see that a heavy penalty has flattened the probabilities.
    guarded = metric.needs == "scores" and not family.calibrated
    metrics = (metric, METRICS["brier"]) if guarded else (metric,)
    keeps = len(candidates) <= _MOST_KEPT and not family.calibrated
    judge = _BatchScorer(
        problem.y, problem.weights, problem.n_classes, problem.goal, metrics, keeps
    )
    kept: dict[int, list[Floats]] = {}
    scores = np.empty((len(metrics), len(candidates), len(folds)))
    for fold, batches in enumerate(recipe.search(candidates, folds, judge, on_job)):
        for positions, values, outputs in batches:
            scores[:, positions, fold] = values
            for position, own in zip(positions, outputs, strict=False):
                kept.setdefault(position, []).append(own)

    choice = _Choice(merit(scores[0], metric), scores[1] if guarded else None)
    slack = _SLACK * negligible if metric is problem.goal.metric else 0.0
    if (limit := family.size_limit) is None:
        best = choice.best(np.ones(len(candidates), bool), slack)
    else:
        best = choice.readable(np.array(list(map(limit.size, candidates))), limit.readable, slack)
    return Tuning(grid, candidates, metric, scores[0], best, kept.get(best))


@dataclass(frozen=True)
class _BatchScorer:
    """Runs inside the fold's job, so that only scores come back, unless it `keeps` outputs."""

    y: Array
    weights: Floats | None
    n_classes: int
    goal: Goal
    metrics: tuple[Metric, ...]
    keeps: bool

    def __call__(self, fold: Fold, batch: Predictions) -> tuple[list[int], Floats, list[Floats]]:
        scorer = FoldScorer(
            self.y[fold.test],
            np.arange(self.n_classes) if self.n_classes else None,
            None if self.weights is None else self.weights[fold.test],
            1 if self.goal.positive is None else self.goal.positive,
            self.goal.costs,
        )
        scores = np.array([scorer.score(metric, batch) for metric in self.metrics])
        outputs = batch_outputs(batch, self.n_classes) if self.keeps else []
        return list(batch.candidates), scores, outputs


@dataclass(frozen=True)
class _Choice:
    merits: Floats  # (candidates, folds), the simplest candidate first.
    brier: Floats | None

    def best(self, among: Mask, slack: float = 0.0) -> int:
        """The simplest within `slack` of the best, of those whose probabilities are sound."""
        positions = np.flatnonzero(among)
        if self.brier is not None:
            brier = self.brier[positions]
            excess = brier - brier[best_position(-fold_mean(brier))]
            errors = np.array([standard_error(each) for each in excess])
            allowed = np.maximum(errors, _BRIER_SLACK * fold_mean(brier).min())
            positions = positions[fold_mean(excess) <= allowed]
        means = np.nan_to_num(fold_mean(self.merits[positions]), nan=-np.inf)
        return int(positions[np.argmax(means >= means.max() - slack - 1e-12)])

    def readable(self, size_of: Floats, most: int, slack: float) -> int:
        """One of size `most` or less, unless a larger one wins by more than a standard error."""
        sizes = np.unique(size_of)
        winners = np.array([self.best(size_of == size) for size in sizes])
        means = np.nan_to_num(fold_mean(self.merits[winners]), nan=-np.inf)
        top = best_position(means)
        floor = means[top] - standard_error(self.merits[winners[top]])
        best_readable = means[sizes <= most].max(initial=-np.inf)
        enough = best_readable - slack if best_readable >= floor else floor
        return int(winners[np.argmax(means >= enough)])
