"""Makes each of a study's fits once, however many choices ask for it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats, Indices
from foldwise.core.search_protocol import Candidate
from foldwise.families.base.family import TrainingData
from foldwise.families.registry import FAMILIES
from foldwise.metrics.registry import Metric
from foldwise.runtime.cluster import map_shared
from foldwise.runtime.processes import offload
from foldwise.runtime.threads import map_threads
from foldwise.study.choose.fold_search import Searched, search_split
from foldwise.study.choose.recipes import Recipe, Trained
from foldwise.study.choose.splits import Split, rows_key


class Run:
    """A model that grows in rounds on one split, only as far as some choice has asked."""

    def __init__(self, stages: Iterator[Floats], split: Split) -> None:
        self._stages, self._is_shared = stages, len(split.parts) > 1
        self._outputs: dict[int, Floats] = {}

    def outputs(self, stage: int) -> Floats:
        """For the split's `held` rows. Ask for the stages in order."""
        if stage not in self._outputs:
            self._outputs[stage] = next(self._stages)
            if not self._is_shared:
                self._outputs.pop(stage - 1, None)
        return self._outputs[stage]


class Fits:
    """For one problem. Threads may ask about different families at once."""

    def __init__(self) -> None:
        self._models: dict[Any, Trained] = {}
        self._searches: dict[Any, Searched] = {}
        self._runs: dict[Any, Run] = {}

    def train(self, recipe: Recipe, params: Candidate, rows: Indices) -> Trained:
        key = _key(recipe, params), rows_key(rows)
        if key not in self._models:
            self._models[key] = offload(recipe.problem.X.size, recipe.train, params, rows)
        return self._models[key]

    def search(
        self,
        recipe: Recipe,
        candidates: Sequence[Candidate],
        metrics: Sequence[Metric],
        splits: Sequence[Split],
        on_job: Callable[[float], object],
    ) -> list[Searched]:
        """The new jobs go to the cluster, if there is one."""
        asked, problem = _key(recipe, candidates), recipe.problem
        new = [split for split in splits if (asked, split.key) not in self._searches]
        # A worker keeps X and y from one family to the next, so the job goes without them.
        light = replace(recipe, problem=replace(problem, X=np.empty(0), y=np.empty(0)))
        job, share = partial(_search, light, candidates, metrics), 1 / len(splits)
        done = map_shared(job, new, problem.X, problem.y, on_done=lambda *_: on_job(share))
        on_job(1 - len(new) * share)
        for split, found in zip(new, done, strict=True):
            self._searches[asked, split.key] = found
            for at, model in found.models.items():
                self._models[_key(recipe, candidates[at]), split.key[0]] = model
        return [self._searches[asked, split.key] for split in splits]

    def out_of_fold(
        self, recipe: Recipe, params: Candidate, splits: Sequence[Split]
    ) -> list[Floats]:
        """Each split's raw outputs for its own test rows."""
        X = recipe.problem.X
        return map_threads(lambda s: self.train(recipe, params, s.train).raw(X, s.test), splits)

    def run(self, recipe: Recipe, candidates: Sequence[Candidate], split: Split) -> Run:
        key = _key(recipe, candidates), split.key
        run = self._runs.get(key) or Run(recipe.stages(candidates, split.train, split.held), split)
        if len(split.parts) > 1:
            self._runs[key] = run
        return run


def _key(recipe: Recipe, params: object) -> tuple[str, str]:
    return recipe.family.name, repr(params)


def _search(
    light: Recipe, candidates: Sequence[Candidate], metrics: Sequence[Metric],
    split: Split, X: Floats, y: Array,
) -> Searched:  # fmt: skip
    recipe = replace(light, problem=replace(light.problem, X=X, y=y))
    return offload(X.size, search_split, recipe, candidates, metrics, split)


def import_learners() -> None:
    """Those of the default families, which are otherwise imported at their first fits."""
    data = TrainingData(np.eye(2), np.arange(2), 2, (False,) * 2, (False,) * 2, 0, 2)
    for family in FAMILIES.values():
        if family.default:
            family.estimator(data)
