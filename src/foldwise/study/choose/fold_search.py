"""One job of a study: fit a family's candidates on one split, and score them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from foldwise.arrays import Floats
from foldwise.core.search_protocol import Candidate, Predictions
from foldwise.metrics.batch import FoldScorer
from foldwise.metrics.registry import Metric
from foldwise.runtime.blas import serial_blas
from foldwise.runtime.threads import map_threads, raise_if_cancelled
from foldwise.study.choose.recipes import COMPONENTS, Recipe, Trained, candidate_outputs
from foldwise.study.choose.splits import Split

_MOST_KEPT_NUMBERS = (
    1 << 21
)  # Predictions are kept up to here, which spares fitting the best again.
_MOST_KEPT_MODELS = 3


@dataclass
class Searched:
    """The scores, and whatever is cheap to keep of the fits, by the candidates' positions."""

    scores: Floats  # (parts, metrics, candidates)
    batches: dict[int, tuple[Predictions, int]] = field(default_factory=dict)
    models: dict[int, Trained] = field(default_factory=dict)

    def outputs(self, position: int, n_classes: int) -> Floats | None:
        """For the split's `held` rows, if they were kept."""
        if position not in self.batches:
            return None
        return candidate_outputs(*self.batches[position], n_classes)


def search_split(
    recipe: Recipe, candidates: Sequence[Candidate], metrics: Sequence[Metric], split: Split
) -> Searched:
    """One fit answers many candidates where the estimator has a path. The rest get one each."""
    problem, goal = recipe.problem, recipe.problem.goal
    found = Searched(np.empty((len(split.parts), len(metrics), len(candidates))))
    classes = np.arange(problem.n_classes) if problem.n_classes else None
    positive = 1 if goal.positive is None else goal.positive
    scorers = [
        FoldScorer(problem.y[rows], classes, problem.weights_of(rows), positive, goal.costs)
        for rows in split.parts
    ]
    left, room = set(range(len(candidates))), _MOST_KEPT_NUMBERS

    def record(batch: Predictions) -> None:
        nonlocal room
        for scores, scorer, span in zip(found.scores, scorers, split.spans, strict=True):
            own = batch.of_rows(span) if len(scorers) > 1 else batch
            scores[:, list(batch.candidates)] = [scorer.score(each, own) for each in metrics]
        left.difference_update(batch.candidates)
        room -= batch.predicted.size * max(problem.n_classes, 1)
        if room >= 0 and not recipe.family.calibrated:
            kept = replace(batch, decisions=None)
            found.batches |= {at: (kept, slot) for slot, at in enumerate(batch.candidates)}

    with serial_blas():
        for batch in _path_batches(recipe, candidates, split) if len(candidates) > 1 else ():
            record(batch)
        refits, spared = sorted(left), dict(recipe.family.when_scoring)
        models = map_threads(
            lambda at: recipe.train({**candidates[at], **spared}, split.train), refits
        )
        for at, model in zip(refits, models, strict=True):
            record(_as_batch(at, model, model.raw(problem.X, split.held)))
            if len(refits) <= _MOST_KEPT_MODELS:
                found.models[at] = model
    return found


def _path_batches(
    recipe: Recipe, candidates: Sequence[Candidate], split: Split
) -> Iterator[Predictions]:
    def components(position: int) -> int:
        return candidates[position].get(COMPONENTS) or 0

    for _, alike in groupby(sorted(range(len(candidates)), key=components), components):
        positions = list(alike)
        path, fold = recipe.path([candidates[at] for at in positions], split.train, split.held)
        for group in () if path is None else path.groups:
            assert path is not None
            for batch in path.predict(group, fold):
                raise_if_cancelled()
                yield replace(batch, candidates=[positions[at] for at in batch.candidates])


def _as_batch(position: int, model: Trained, raw: Floats) -> Predictions:
    if not model.n_classes:
        return Predictions([position], None, raw.T)
    classes = np.arange(model.n_classes)
    if not model.family.calibrated:
        return Predictions([position], classes, raw.argmax(axis=1)[None], raw[None])
    if raw.shape[1] == 1:
        return Predictions([position], classes, (raw.T > 0).astype(np.intp), decisions=raw.T)
    return Predictions([position], classes, raw.argmax(axis=1)[None], decisions=raw[None])
