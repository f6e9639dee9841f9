"""Tunes one family on the study's folds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Mask
from foldwise.families.base.family import Grid
from foldwise.metrics.registry import METRICS, Metric
from foldwise.study.choose.fits import Fits
from foldwise.study.choose.fold_scores import (
    best_position,
    fold_mean,
    merit,
    standard_error,
    standard_errors,
)
from foldwise.study.choose.recipes import COMPONENTS, Recipe
from foldwise.study.choose.splits import Split
from foldwise.study.problem import Problem

# A simpler candidate wins if it is behind by less than this share of a negligible gap.
_SLACK = 0.15
# Probabilities are sound if their Brier score is within a paired standard error of the lowest,
# or within this share of it.
_BRIER_SLACK = 0.01


@dataclass(frozen=True)
class Tuning:
    """Every candidate's score on every fold, and the candidate to use."""

    grid: Grid
    candidates: list[dict[str, Any]]
    metric: Metric
    scores: Floats  # (candidates, folds)
    best: int
    outputs: list[Floats]  # The best one's for each fold, if they were kept.

    @property
    def params(self) -> dict[str, Any]:
        return self.candidates[self.best]


def grid_for(
    recipe: Recipe,
    seen: Problem,
    rows: int,
    overrides: Mapping[str, Sequence[Any]] | None,
    stays_readable: bool,
) -> Grid:
    """The family's grid for fits on `rows` of the `seen` rows. `overrides` replace or add to it."""
    family, given = recipe.family, dict(overrides or {})
    manual = family.manual_grid(seen, given) if family.manual_grid else None
    grid = dict(manual or family.grid(seen, rows))
    if stays_readable and (limit := family.size_limit):
        grid[limit.parameter] = [size for size in grid[limit.parameter] if size <= limit.readable]
    if recipe.pca:
        numbers = seen.categories.count(False)
        grid[COMPONENTS] = sorted({max(1, round(numbers * part / 4)) for part in (1, 2, 3, 4)})
    return grid | given


def tune(
    fits: Fits,
    recipe: Recipe,
    grid: Grid,
    splits: Sequence[Split],
    negligible: float,
    on_job: Callable[[float], object],
) -> Tuning:
    problem, family = recipe.problem, recipe.family
    candidates = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    metric = problem.goal.metric
    if family.calibrated and metric.needs != "scores":
        metric = METRICS["roc_auc"]  # Probabilities and decisions come only with the calibration.
    # A ranking metric cannot see that a heavy penalty has flattened the probabilities.
    guarded = metric.needs == "scores" and not family.calibrated and len(candidates) > 1
    metrics = (metric, METRICS["brier"]) if guarded else (metric,)
    searched = list(
        zip(splits, fits.search(recipe, candidates, metrics, splits, on_job), strict=True)
    )
    scores = np.stack([found.scores[split.own] for split, found in searched], axis=-1)

    choice = _Choice(merit(scores[0], metric), scores[1] if guarded else None)
    slack = _SLACK * negligible if metric is problem.goal.metric else 0.0
    if (limit := family.size_limit) is None:
        best = choice.best(np.ones(len(candidates), bool), slack)
    else:
        best = choice.readable(np.array(list(map(limit.size, candidates))), limit.readable, slack)
    kept = [
        outputs[split.spans[split.own]]
        for split, found in searched
        if (outputs := found.outputs(best, problem.n_classes)) is not None
    ]
    return Tuning(grid, candidates, metric, scores[0], best, kept * (len(kept) == len(splits)))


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
            allowed = np.maximum(standard_errors(excess), _BRIER_SLACK * fold_mean(brier).min())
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
