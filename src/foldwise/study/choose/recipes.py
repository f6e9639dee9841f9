"""A family with its preparation, ready to be searched or fitted."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats, Indices
from foldwise.core.convergence import collect_unconverged
from foldwise.core.search_protocol import Candidate, Fold, Path, Predictions
from foldwise.families.base.encoding import Encoding
from foldwise.families.base.family import Family
from foldwise.families.base.form import Form
from foldwise.families.base.scores import Affine
from foldwise.runtime.blas import serial_blas
from foldwise.study.choose.calibration import calibrated, standardising
from foldwise.study.choose.pooling import LevelPooling
from foldwise.study.choose.preparation import learn_encoding
from foldwise.study.problem import Problem, sample_of

COMPONENTS = "components"  # The one parameter of the preparation.
_BLOCK_ROWS = 65_536
_SCALING_ROWS = 5_000


@dataclass(frozen=True)
class Recipe:
    """A candidate holds the estimator's parameters and, with `pca`, the preparation's."""

    family: Family
    problem: Problem
    pca: bool
    manual: bool = False  # Whether --param names any of its parameters.

    @cached_property
    def estimator(self) -> Any:
        """The family's estimator alone, for the matrix that the preparation gives."""
        problem = self.problem
        if self.pca and self.family.style == "native":
            # The categories come first in the rotated matrix.
            kept = zip(problem.nominal, problem.categories, strict=True)
            nominal = tuple(is_nominal for is_nominal, is_category in kept if is_category)
            problem = replace(problem, nominal=nominal)
        return self.family.build(problem, self.manual)

    def watch_convergence(self) -> AbstractContextManager[list[str]]:
        if not hasattr(self.estimator, "get_params"):
            return collect_unconverged()
        from foldwise.search.third_party import watch_convergence  # It imports scikit-learn.

        return watch_convergence()

    def _prepare(
        self, X: Floats, n_train: int, components: int | None
    ) -> tuple[LevelPooling, Encoding, Floats]:
        """What the first `n_train` rows teach, and all rows as the estimator takes them."""
        pooling = LevelPooling(self.problem.new_levels).fit(X[:n_train])
        X, encoding = pooling.transform(X), Encoding.unchanged(X.shape[1])
        if self.family.style != "native" or self.pca:
            categories, style = self.problem.categories, self.family.style
            encoding = learn_encoding(X[:n_train], categories, style, components)
        return pooling, encoding, encoding.transform(X)

    def path(
        self, candidates: Sequence[Candidate], train: Indices, held: Indices
    ) -> tuple[Path | None, Fold]:
        """The estimator's path, if it has one, and the fold to ask it about.

        The candidates must have the same number of components.
        """
        rows = np.concatenate([train, held])
        fold = Fold(np.arange(len(train)), np.arange(len(train), len(rows)))
        if not hasattr(self.estimator, "_search_path"):
            return None, fold
        problem, own = self.problem, [dict(candidate) for candidate in candidates]
        (components,) = {candidate.pop(COMPONENTS, None) for candidate in own}
        _, _, X = self._prepare(problem.X[rows], len(train), components)
        weights = problem.weights_of(rows)
        return self.estimator._search_path(X, problem.y[rows], own, weights), fold

    def stages(
        self, candidates: Sequence[Candidate], train: Indices, held: Indices
    ) -> Iterator[Floats]:
        """Each candidate's outputs for the `held` rows, fitted only as far as is asked for."""
        path, fold = self.path(candidates, train, held)
        assert path is not None
        for batch in path.predict(range(len(candidates)), fold):
            yield candidate_outputs(batch, 0, self.problem.n_classes)

    def train(self, params: Candidate, rows: Indices) -> "Trained":
        problem, params = self.problem, dict(params)
        components = params.pop(COMPONENTS, None)
        is_whole = len(rows) == len(problem.y)
        pooling, encoding, X = self._prepare(
            problem.X if is_whole else problem.X[rows], len(rows), components
        )
        estimator = copy(self.estimator)
        vars(estimator).update(params)
        with serial_blas(), self.watch_convergence() as unconverged:
            estimator.fit(X, problem.y[rows], sample_weight=problem.weights_of(rows))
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


def candidate_outputs(batch: Predictions, slot: int, n_classes: int) -> Floats:
    """The outputs of one of the batch's candidates, which gives probabilities or a quantity."""
    rows = slice(None) if batch.cell_of_row is None else batch.cell_of_row
    if batch.classes is None or batch.probabilities is None:
        return batch.predicted[slot][rows, None]
    return _all_probabilities(batch.probabilities[slot][rows], batch.classes, n_classes)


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
