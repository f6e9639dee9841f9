"""Tunes a model that grows in rounds. All folds grow together, until more does not help."""

from collections.abc import Callable, Sequence

import numpy as np

from foldwise.arrays import Floats
from foldwise.families.base.family import Grid
from foldwise.metrics.registry import METRICS
from foldwise.runtime.threads import map_threads
from foldwise.study.choose.fits import Fits
from foldwise.study.choose.fold_scores import best_position, fold_mean, merit
from foldwise.study.choose.parameter_choice import Tuning
from foldwise.study.choose.recipes import Recipe
from foldwise.study.choose.splits import Split


def tune_rounds(
    fits: Fits,
    recipe: Recipe,
    grid: Grid,
    splits: Sequence[Split],
    on_job: Callable[[float], object],
) -> Tuning:
    """Classes are judged by log loss, which sees overconfidence and is steadier than a ranking."""
    problem, ((name, values),) = recipe.problem, grid.items()
    candidates = [{name: value} for value in values]
    metric = METRICS["log_loss"] if problem.n_classes else problem.goal.metric
    runs = [fits.run(recipe, candidates, split) for split in splits]
    scores: list[tuple[float, ...]] = []

    def advance(at: int) -> tuple[Floats, float]:
        split = splits[at]
        outputs = runs[at].outputs(len(scores))[split.spans[split.own]]
        return outputs, problem.score(split.test, outputs, metric)

    best, best_outputs = 0, ()
    # A mean over folds changes smoothly, so the first candidate that is no better ends it.
    while len(scores) < min(len(candidates), best + 2):
        outputs, found = zip(*map_threads(advance, range(len(splits))), strict=True)
        scores.append(found)
        if best_position(fold_mean(merit(np.array(scores), metric))) == len(scores) - 1:
            best, best_outputs = len(scores) - 1, outputs
        on_job(1 / len(candidates))
    on_job(1 - len(scores) / len(candidates))
    tried: Grid = {name: values[: len(scores)]}
    return Tuning(
        tried, candidates[: len(scores)], metric, np.array(scores), best, list(best_outputs)
    )
