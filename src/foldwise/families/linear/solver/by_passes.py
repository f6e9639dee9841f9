"""Minimises a penalised loss over rows that are read again for each step.

A pass sums only the loss and its gradient. The Hessian comes from a sample, which is near enough
for a few steps of L-BFGS to reach the optimum of all the rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import linalg, sparse

from foldwise.arrays import Floats
from foldwise.core.convergence import warn_unconverged
from foldwise.families.base.passes import Batch, Passes

_MOST_PASSES = 100
_LARGEST_HESSIAN = 3_000  # Beyond it only the diagonal is kept, and more passes are needed.
_HESSIAN_ROWS = 20_000  # At a time.


@dataclass(frozen=True)
class Refit:
    """The coefficients (scores, 1 + columns) are `start + moves @ directions.T`, intercepts first.

    The penalty is `½ Σ penalties (moves + position)²`. Both have a column for each direction.
    """

    passes: Passes
    design: Callable[[Floats], Any]  # From a batch's X to a dense or a sparse matrix.
    loss: Any
    start: Floats
    directions: Any  # Sparse.
    position: Floats
    penalties: Floats
    dispersion: float = 1.0

    def solve(self, is_last: Callable[[Floats, float], bool]) -> Floats | None:
        """None if some row's loss is undefined. `is_last` gets a step, and twice what it gains."""
        moves, share = np.zeros(self.position.shape), 1.0
        value, gradient = self._at(moves)
        if not np.isfinite(value):
            return None
        history: list[tuple[Floats, Floats]] = []
        for _ in range(_MOST_PASSES):
            step = -share * self._inverse_times(gradient, history)
            gain = -float(np.vdot(step, gradient))
            if is_last(step / share, gain / share):
                return self._coefficients(moves + step)
            next_value, next_gradient = self._at(moves + step)
            if not next_value <= value - 1e-4 * gain + 1e-13 * abs(value):
                share /= 4
                continue
            if np.vdot(step, next_gradient - gradient) > 0:
                history.append((step, next_gradient - gradient))
            moves, value, gradient, share = moves + step, next_value, next_gradient, 1.0
        warn_unconverged(f"The fit did not converge in {_MOST_PASSES} passes over the files.")
        return self._coefficients(moves)

    def variances(self, combinations: Any) -> Floats | None:
        """Of these sums (sums, directions) of the one score's moves, if the Hessian is whole."""
        if len(self.start) > 1 or self._factor.ndim == 1:
            return None
        return (linalg.solve_triangular(self._factor, combinations.T, lower=True) ** 2).sum(axis=0)

    def _coefficients(self, moves: Floats) -> Floats:
        return self.start + (self.directions @ moves.T).T

    def _at(self, moves: Floats) -> tuple[float, Floats]:
        summed = partial(_loss_and_gradient, self.design, self.loss, self._coefficients(moves))
        sums, place = self.passes.total(summed) / self.dispersion, moves + self.position
        gradient = (self.directions.T @ sums[1:].reshape(self.start.shape).T).T
        return sums[0] + (self.penalties * place**2).sum() / 2, gradient + self.penalties * place

    def _inverse_times(self, gradient: Floats, history: list[tuple[Floats, Floats]]) -> Floats:
        """L-BFGS's two loops, around the sample's Hessian."""
        parts = []
        for step, change in reversed(history):
            parts.append(np.vdot(step, gradient) / np.vdot(step, change))
            gradient = gradient - parts[-1] * change
        if self._factor.ndim == 1:
            solved = gradient.ravel() / self._factor
        else:
            solved = linalg.cho_solve((self._factor, True), gradient.ravel())
        solved = solved.reshape(gradient.shape)
        for (step, change), part in zip(history, reversed(parts), strict=True):
            solved = solved + step * (part - np.vdot(change, solved) / np.vdot(step, change))
        return solved

    @cached_property
    def _factor(self) -> Floats:
        """The Hessian's lower Cholesky factor, or else its diagonal."""
        X, y, weights = self.passes.sample
        scale, is_whole = self.passes.rows / len(y), self.position.size <= _LARGEST_HESSIAN
        weights = (np.ones(len(y)) if weights is None else weights) * (scale / self.dispersion)
        starts = range(0, len(y), _HESSIAN_ROWS)
        blocks = (slice(start, start + _HESSIAN_ROWS) for start in starts)
        hessian: Any = sum(self._hessian(Batch(X[b], y[b], weights[b]), is_whole) for b in blocks)
        penalties = np.broadcast_to(self.penalties, self.position.shape).ravel()
        # Some directions change nothing, such as adding the same to every class.
        floor = 1e-9 * (hessian.diagonal() if is_whole else hessian) + 1e-12
        if not is_whole:
            return hessian + penalties + floor
        return linalg.cholesky(hessian + np.diag(penalties + floor), lower=True)

    def _hessian(self, batch: Batch, is_whole: bool) -> Floats:
        matrix, ones = self.design(batch.X), np.ones((len(batch.y), 1))
        is_sparse = sparse.issparse(matrix)
        matrix = sparse.hstack([ones, matrix], "csr") if is_sparse else np.hstack([ones, matrix])
        scores, targets = (matrix @ self.start.T).T, self.loss.targets(batch.y)
        curvature, count = self.loss.curvature(scores, targets, batch.weights), len(scores)

        def block(first: int, second: int) -> Any:
            own = curvature.diagonal[first] * (first == second)
            if curvature.coupling is not None:
                own = own - curvature.coupling[first] * curvature.coupling[second]
            gram = matrix.T @ (sparse.diags_array(own) @ matrix)
            return self.directions.T @ sparse.csr_array(gram) @ self.directions

        if not is_whole:
            return np.concatenate([block(at, at).diagonal() for at in range(count)])
        return np.block([[block(a, b).toarray() for b in range(count)] for a in range(count)])


def _loss_and_gradient(
    design: Callable[[Floats], Any], loss: Any, coefficients: Floats, batch: Batch
) -> Floats:
    matrix = design(batch.X)
    weights = np.ones(len(batch.y)) if batch.weights is None else batch.weights
    scores = (matrix @ coefficients[:, 1:].T).T + coefficients[:, :1]
    with np.errstate(all="ignore"):
        value, slopes = loss.value_and_slopes(scores, loss.targets(batch.y), weights)
    return np.append(value, np.column_stack([slopes.sum(axis=1), (matrix.T @ slopes.T).T]))
