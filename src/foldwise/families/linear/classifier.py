"""What the classifiers here share: their predictions and their search path."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from foldwise.arrays import Array, Floats, Indices, Mask
from foldwise.core.convergence import warn_unconverged
from foldwise.core.search_protocol import Candidate, Fold, Path, Predictions, group_candidates
from foldwise.core.validation import check_number
from foldwise.families.base.inputs import Labels, candidate_estimators
from foldwise.families.base.scores import class_probabilities
from foldwise.families.linear.solver.newton import MOST_STEPS, Solution
from foldwise.runtime.blas import serial_blas

_BATCH_CELLS = 2_000_000


@dataclass(frozen=True)
class LinearFits:
    """Several candidates' fits to the same rows."""

    slopes: Floats  # (candidates, scores, columns)
    intercepts: Floats  # (candidates, scores)
    converged: Mask  # (candidates,)
    n_iter: int  # The most steps that any took.

    @classmethod
    def of(cls, coefficients: Floats, intercept: bool, solutions: Sequence[Solution]) -> Self:
        """From (candidates, scores, width) with any intercept first, and the solutions in order."""
        intercepts = coefficients[..., 0] if intercept else np.zeros(coefficients.shape[:2])
        converged = np.reshape([each.converged for each in solutions], (len(coefficients), -1))
        n_iter = max(each.n_iter for each in solutions)
        return cls(coefficients[..., int(intercept) :], intercepts, converged.all(axis=1), n_iter)

    def scores(self, X: Any, which: slice) -> Floats:
        """Those candidates' scores, as (candidates, rows, scores)."""
        slopes = self.slopes[which]
        products = slopes.reshape(-1, slopes.shape[2]) @ X.T
        scores = products.reshape(*slopes.shape[:2], -1) + self.intercepts[which, :, None]
        return scores.transpose(0, 2, 1)


def _decisions(scores: Floats) -> Floats:
    return scores[..., 0] if scores.shape[-1] == 1 else scores


def _winners(scores: Floats) -> Indices:
    return (scores[..., 0] > 0).astype(np.intp) if scores.shape[-1] == 1 else scores.argmax(axis=-1)


class ScoreClassifier:
    """A classifier that picks the highest score or, of two classes, the second above zero."""

    _path_parameters: ClassVar[tuple[str, ...]]  # Those whose values can share a warm start.
    classes_: Array
    tol: float
    max_iter: Any

    def _check_parameters(self) -> None:
        check_number("tol", self.tol, 0)
        check_number("max_iter", self.max_iter, 0, integer=True, optional=True)

    def _most_steps(self) -> int:
        return MOST_STEPS if self.max_iter is None else self.max_iter

    def _scores(self, X: Any) -> Floats:
        """(rows, scores) for a user's input."""
        raise NotImplementedError

    def _shared_matrix(self, X: Any) -> Any:
        """The input as `_fit_group` takes it, or None if each fold must read it for itself."""
        raise NotImplementedError

    def _fit_group(self, X: Any, labels: Labels, group: Sequence[Any]) -> LinearFits:
        """Fit estimators like this one that differ only in the `_path_parameters`."""
        raise NotImplementedError

    def decision_function(self, X: Any) -> Floats:
        """Scores: (rows,) in favour of the second of two classes, or else (rows, classes)."""
        return _decisions(self._scores(X))

    def predict(self, X: Any) -> Array:
        """The class of each row."""
        winners = _winners(self._scores(X))
        return self.classes_[winners]

    def _search_path(
        self, X: Any, y: Any, candidates: Sequence[Candidate], sample_weight: Any = None
    ) -> Path | None:
        estimators = candidate_estimators(self, candidates)
        matrix = estimators[0]._shared_matrix(X) if estimators else None
        if matrix is None:
            return None
        labels = Labels.read(y, sample_weight, matrix.shape[0])
        groups = group_candidates(candidates, self._path_parameters)
        return ClassifierPath(estimators, matrix, labels, groups)

    def _warn_unconverged(self, n_iter: int) -> None:
        warn_unconverged(
            f"{type(self).__name__} did not converge in {n_iter:,} iterations, so its "
            "coefficients are not the optimum. Raise max_iter, standardise the columns, "
            "or strengthen the penalty.",
            stacklevel=3,
        )


class ProbabilityClassifier(ScoreClassifier):
    """A classifier whose scores are log odds."""

    def predict_proba(self, X: Any) -> Floats:
        """Probabilities (rows, classes), in the order of `classes_`."""
        return class_probabilities(self._scores(X))

    def predict_log_proba(self, X: Any) -> Floats:
        """Their logarithms, which stay finite where a probability rounds to zero."""
        scores = self._scores(X)
        if scores.shape[1] == 1:
            return special.log_expit(np.hstack([-scores, scores]))
        return special.log_softmax(scores, axis=1)


@dataclass(frozen=True)
class ClassifierPath:
    """Fits each fold from the strongest penalty to the weakest."""

    estimators: Sequence[ScoreClassifier]  # The first read X, and knows its columns.
    X: Any
    labels: Labels
    groups: Sequence[Sequence[int]]

    def predict(self, group: Sequence[int], fold: Fold) -> Iterator[Predictions]:
        labels = self.labels.take(fold.train)
        reader = self.estimators[0]
        members = [self.estimators[position] for position in group]
        fits = reader._fit_group(self.X[fold.train], labels, members)
        X, gives_odds = self.X[fold.test], isinstance(reader, ProbabilityClassifier)
        size = max(1, _BATCH_CELLS // max(1, len(fold.test) * len(labels.classes)))
        for start in range(0, len(group), size):
            batch = slice(start, start + size)
            with serial_blas():
                scores = fits.scores(X, batch)
            yield Predictions(
                candidates=group[batch],
                classes=labels.classes,
                predicted=_winners(scores),
                probabilities=class_probabilities(scores) if gives_odds else None,
                decisions=_decisions(scores),
                unconverged=list(compress(group[batch], ~fits.converged[batch])),
            )
