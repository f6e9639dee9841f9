"""A family with its preparation, ready to be searched or fitted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from foldwise.arrays import Array, Floats, Indices
from foldwise.core.search_protocol import Candidate, Fold, Predictions
from foldwise.families.base.encoding import Encoding
from foldwise.families.base.family import Family
from foldwise.families.base.form import Form
from foldwise.families.base.scores import Affine
from foldwise.runtime.threads import map_threads
from foldwise.search.dispatch import run_candidates
from foldwise.search.third_party import watch_convergence
from foldwise.study.choose.calibration import calibrated, standardising
from foldwise.study.choose.pooling import LevelPooling
from foldwise.study.choose.preparation import Preparation
from foldwise.study.problem import Problem, sample_of

_Verdict = TypeVar("_Verdict")

COMPONENTS = "components"  # The one parameter of the preparation.
_BLOCK_ROWS = 65_536
_SCALING_ROWS = 5_000


@dataclass(frozen=True)
class Recipe:
    """Candidates name parameters plainly, whether or not a pipeline is needed."""

    family: Family
    problem: Problem
    pca: bool

    @cached_property
    def estimator(self) -> Any:
        """The family's estimator alone, for the matrix that the preparation gives."""
        problem = self.problem
        if self.pca and self.family.style == "native":
            # The categories come first in the rotated matrix.
            kept = zip(problem.nominal, problem.categories, strict=True)
            nominal = tuple(is_nominal for is_nominal, is_category in kept if is_category)
            problem = replace(problem, nominal=nominal)
        return self.family.estimator(problem)

    @property
    def _preparation(self) -> Preparation | None:
        if self.family.style == "native" and not self.pca:
            return None
        return Preparation(self.problem.categories, self.family.style)

    def search(
        self,
        candidates: Sequence[Candidate],
        folds: Sequence[Fold],
        judge: Callable[[Fold, Predictions], _Verdict],
        on_job: Callable[[float], object] | None = None,
    ) -> list[list[_Verdict]]:
        """What `judge` makes of each fold's batches of predictions."""
        problem, model = self.problem, self.estimator
        given = {} if problem.weights is None else {"sample_weight": problem.weights}
        steps = [("prepare", self._preparation)] if self._preparation else []
        if any(self._pools_levels(fold) for fold in folds):
            steps.insert(0, ("pool", LevelPooling(problem.new_levels)))
        # Without a pipeline, a tree shares one sort among all the folds.
        if steps:
            model = Pipeline([*steps, ("model", model)])
            candidates, given = list(map(_in_pipeline, candidates)), _in_pipeline(given)
        return run_candidates(
            model, problem.X, problem.y, candidates, folds, judge, fit_params=given, on_job=on_job
        )

    def stages(self, candidates: Sequence[Candidate], fold: Fold) -> Iterator[Floats]:
        """Each candidate's outputs for the fold's test rows, fitted only as far as is asked for."""
        problem = self.problem
        X = LevelPooling(problem.new_levels).fit(problem.X[fold.train]).transform(problem.X)
        path = self.estimator._search_path(X, problem.y, candidates, problem.weights)
        for batch in path.predict(range(len(candidates)), fold):
            yield from batch_outputs(batch, problem.n_classes)

    def _pools_levels(self, fold: Fold) -> bool:
        features = [at for at, pool in enumerate(self.problem.new_levels) if pool is not None]
        levels = self.problem.X[:, features]
        pooling = LevelPooling(tuple(self.problem.new_levels[at] for at in features))
        return pooling.fit(levels[fold.train]).transform(levels) is not levels

    def out_of_fold(self, params: Candidate, folds: Sequence[Fold]) -> list[Floats]:
        """Each fold's raw outputs, from a fit on its training rows."""
        X = self.problem.X
        return map_threads(lambda fold: self.train(params, fold.train).raw(X, fold.test), folds)

    def train(self, params: Candidate, rows: Indices) -> "Trained":
        part, params = self.problem.take(rows), dict(params)
        X, y, weights = part.X, part.y, part.weights
        del part  # The copy of the rows can then go as soon as it is encoded.
        pooling = LevelPooling(self.problem.new_levels).fit(X)
        X = pooling.transform(X)
        encoding = Encoding.unchanged(X.shape[1])
        if preparation := self._preparation:
            preparation.components = params.pop(COMPONENTS, None)
            encoding = preparation.fit(X).encoding_
            X = encoding.transform(X)
        estimator = clone(self.estimator).set_params(**params)
        with watch_convergence() as unconverged:
            estimator.fit(X, y, sample_weight=weights)
        n_classes = self.problem.n_classes
        trained = Trained(self.family, pooling, encoding, estimator, n_classes, not unconverged)
        if not self.family.calibrated:
            return trained
        sample = sample_of(rows, _SCALING_ROWS)
        margins = trained.raw(self.problem.X, sample)
        return replace(trained, scaling=standardising(margins, self.problem.weights_of(sample)))


@dataclass(frozen=True)
class Trained:
    """A recipe fitted on some rows, which may have lacked a class."""

    family: Family
    pooling: LevelPooling
    encoding: Encoding
    estimator: Any
    n_classes: int
    converged: bool
    # Each fit gives margins of its own size and offset. Standardised on its training rows, they
    # can share a calibration.
    scaling: Affine | None = None

    def form(self, calibration: Affine | None) -> Form:
        if calibration and self.scaling:
            calibration = calibration.after(self.scaling)
        return self.family.form.from_estimator(self.estimator, calibration)

    def outputs(self, X: Floats, rows: Indices, calibration: Affine | None) -> Floats:
        return calibrated(self.raw(X, rows), calibration)

    def raw(self, X: Floats, rows: Indices) -> Floats:
        """The outputs for some rows of `X`; their margins, for a family that is calibrated."""
        blocks = (rows[start : start + _BLOCK_ROWS] for start in range(0, len(rows), _BLOCK_ROWS))
        inputs = (self.encoding.transform(self.pooling.transform(X[block])) for block in blocks)
        raw = np.concatenate([self._raw(each) for each in inputs])
        return self.scaling.apply(raw) if self.scaling else raw

    def _raw(self, X: Floats) -> Floats:
        estimator, n_classes = self.estimator, self.n_classes
        if not n_classes:
            return estimator.predict(X)[:, None]
        if self.family.calibrated:
            return _all_margins(estimator.decision_function(X), estimator.classes_, n_classes)
        return _all_probabilities(estimator.predict_proba(X), estimator.classes_, n_classes)


def batch_outputs(batch: Predictions, n_classes: int) -> list[Floats]:
    """Each candidate's outputs. A classifier gives none unless it gives probabilities."""
    rows = slice(None) if batch.cell_of_row is None else batch.cell_of_row
    if batch.classes is None:
        return [own[rows, None] for own in batch.predicted]
    given = () if batch.probabilities is None else batch.probabilities
    return [_all_probabilities(own[rows], batch.classes, n_classes) for own in given]


def _in_pipeline(params: Candidate) -> dict[str, Any]:
    return {
        f"{'prepare' if name == COMPONENTS else 'model'}__{name}": value
        for name, value in params.items()
    }


def _all_probabilities(probabilities: Floats, seen: Array, n_classes: int) -> Floats:
    widened = np.zeros((len(probabilities), n_classes))
    widened[:, seen] = probabilities
    return widened


def _all_margins(margins: Floats, seen: Array, n_classes: int) -> Floats:
    """One column for two classes, else one each. An unseen class gets the row's lowest margin."""
    if n_classes == 2:
        return margins[:, None]
    if margins.ndim == 1:
        margins = np.column_stack([-margins, margins])
    widened = np.tile(margins.min(axis=1, keepdims=True), n_classes)
    widened[:, seen] = margins
    return widened
