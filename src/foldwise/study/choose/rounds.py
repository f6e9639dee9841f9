"""Tunes a model that grows in rounds. All folds grow together, until more does not help."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from foldwise.arrays import Floats
from foldwise.core.search_protocol import Fold
from foldwise.families.base.family import Grid
from foldwise.metrics.registry import METRICS
from foldwise.runtime.threads import map_threads
from foldwise.study.choose.fold_scores import best_position, fold_mean, merit
from foldwise.study.choose.parameter_choice import Tuning
from foldwise.study.choose.recipes import Recipe


def tune_rounds(recipe: Recipe, folds: Sequence[Fold], on_job: Callable[[float], object]) -> Tuning:
    """Classes are judged by log loss, which sees overconfidence and is steadier than a ranking."""
    problem = recipe.problem
    ((name, values),) = recipe.family.grid(problem, min(len(fold.train) for fold in folds)).items()
    candidates = [{name: value} for value in values]
    metric = METRICS["log_loss"] if problem.n_classes else problem.goal.metric
    runs = [recipe.stages(candidates, fold) for fold in folds]

    def advance(job: tuple[Fold, Iterator[Floats]]) -> tuple[Floats, float]:
        outputs = next(job[1])
        return outputs, problem.score(job[0].test, outputs, metric)

    scores: list[tuple[float, ...]] = []
    best, best_outputs = 0, ()
    # A mean over folds changes smoothly, so the first candidate that is no better ends it.
    while len(scores) < min(len(candidates), best + 2):
        outputs, found = zip(*map_threads(advance, zip(folds, runs, strict=True)), strict=True)
        scores.append(found)
        if best_position(fold_mean(merit(np.array(scores), metric))) == len(scores) - 1:
            best, best_outputs = len(scores) - 1, outputs
        on_job(1 / len(candidates))
    on_job(1 - len(scores) / len(candidates))
    grid: Grid = {name: values[: len(scores)]}
    return Tuning(
        grid, candidates[: len(scores)], metric, np.array(scores), best, list(best_outputs)
    )
