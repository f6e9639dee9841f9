"""Newton steps for a smooth objective: solutions of `(Hessian + Q) step = -gradient`."""

from collections import deque

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from foldwise.arrays import Floats
from foldwise.families.linear.solver.losses import Curvature
from foldwise.families.linear.solver.objective import Objective, Penalty, Point

_MOST_CONJUGATE_STEPS = 500
_REMEMBERED_STEPS = 12


def without_shared_part(coefficients: Floats) -> Floats:
    """Subtract the mean over the classes. That changes no odds, and lowers a ridge penalty."""
    return coefficients - coefficients.mean(axis=0) if len(coefficients) > 1 else coefficients


class Cholesky:
    """The Cholesky factor of a matrix that may be singular, as with collinear columns.

    The diagonal is scaled to 1, which makes the units of the columns irrelevant, and then raised
    by as little as the factorisation needs. The matrix is overwritten.
    """

    def __init__(self, matrix: Floats) -> None:
        diagonal = matrix.diagonal()
        self._scale = 1 / np.sqrt(np.where(diagonal > 1e-290, diagonal, 1.0))
        matrix *= self._scale
        matrix *= self._scale[:, None]
        for ridge in (1e-13, 1e-11, 1e-8, 1e-4, 1.0):
            np.fill_diagonal(matrix, 1 + ridge)
            self._lower, failed = lapack.dpotrf(matrix.T, lower=True, clean=False)
            if not failed:
                break

    def solve(self, vector: Floats) -> Floats:
        return self._scale * lapack.dpotrs(self._lower, self._scale * vector, lower=True)[0]


class FactoredSteps:
    """Steps from a Hessian that may be old or sampled, corrected by the gradients seen since.

    This is L-BFGS, with the factor in place of its usual multiple of the identity.
    """

    def __init__(self, hessian: Floats) -> None:
        self._hessian = hessian
        self._moves: deque[tuple[Floats, Floats]] = deque(maxlen=_REMEMBERED_STEPS)
        self._pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=_REMEMBERED_STEPS)
        self._penalty: Penalty | None = None

    def observe(self, move: Floats, gradient_change: Floats) -> None:
        """Learn from a step that was taken, and from the change in the loss's gradient."""
        self._moves.append((move, gradient_change))
        self._add_pair(move, gradient_change)

    def _add_pair(self, move: Floats, gradient_change: Floats) -> None:
        assert self._penalty is not None
        change = (gradient_change + self._penalty.gradient(move)).ravel()
        if (curvature_along := float(move.ravel() @ change)) > 0:
            self._pairs.append((move.ravel(), change, curvature_along))

    def step(self, point: Point, gradient: Floats, penalty: Penalty) -> Floats:
        if penalty is not self._penalty:
            self._penalty, self._factor = penalty, Cholesky(penalty.added_to(self._hessian))
            self._pairs.clear()
            for observed in self._moves:
                self._add_pair(*observed)
        step = -gradient.ravel()
        shares = []
        for move, change, curvature_along in reversed(self._pairs):
            shares.append(move @ step / curvature_along)
            step -= shares[-1] * change
        step = self._factor.solve(step)
        for move, change, curvature_along in self._pairs:
            step += (shares.pop() - change @ step / curvature_along) * move
        return step.reshape(gradient.shape)


class _Preconditioner:
    """Inverts the penalty plus the Hessian's diagonal for centred columns.

    Without the centring, columns that are never negative would all correlate with the intercept.
    """

    def __init__(self, objective: Objective, curvature: Curvature, penalty: Penalty) -> None:
        diagonal = objective.hessian_diagonal(curvature) + penalty.diagonal()
        self._means = np.zeros(objective.shape)
        if objective.design.intercept:
            sums = objective.weighted_sums(curvature.own())
            self._means[:, 1:] = sums[:, 1:] / np.maximum(diagonal[:, :1], 1e-290)
            diagonal = np.maximum(diagonal - self._means * sums, 1e-10 * diagonal)
        self.diagonal = np.where(diagonal < 1e-290, 1.0, diagonal)
        self._factor = None
        if penalty.quadratic.ndim == 2:
            from scipy.sparse.linalg import splu  # Slow to import, and seldom needed.

            whole = sparse.block_diag([penalty.quadratic] * len(diagonal), format="csc")
            rest = (self.diagonal - penalty.diagonal()).ravel()
            self._factor = splu(whole + sparse.diags_array(rest), permc_spec="NATURAL")

    def __call__(self, residual: Floats) -> Floats:
        scaled = residual - self._means * residual[:, :1]
        if self._factor is None:
            scaled /= self.diagonal
        else:
            scaled = self._factor.solve(scaled.ravel()).reshape(scaled.shape)
        scaled[:, 0] -= np.einsum("ij,ij->i", self._means, scaled)
        return without_shared_part(scaled)


def conjugate_step(
    objective: Objective,
    point: Point,
    gradient: Floats,
    penalty: Penalty,
    value: float,
    negligible: float,
) -> Floats:
    """A step by conjugate gradients, for a Hessian too large to build.

    A step that gains a `negligible` amount ends the fit. A small residual can hide a large gain
    in a flat direction, so such a step is refined until the penalty's own curvature rules that out.
    """
    curvature = objective.curvature(point.scores)
    precondition = _Preconditioner(objective, curvature, penalty)
    step, residual = np.zeros(objective.shape), -gradient
    direction = precondition(residual)
    size = np.vdot(residual, direction)
    # Far from the optimum a rough step does as well. Near it, precision saves whole steps.
    enough = size * np.clip(np.sqrt(size / value), 1e-4, 0.03)
    finest = 1e-16 * size
    ridge = penalty.diagonal()
    flatness = 1 / np.maximum(ridge, 1e-200)
    if objective.design.intercept and not ridge[0]:
        flatness[0] = 0  # The preconditioner already solves for a free intercept.
    for _ in range(_MOST_CONJUGATE_STEPS):
        product = objective.hessian_times(curvature, direction) + penalty.gradient(direction)
        curvature_along = np.vdot(direction, product)
        if not curvature_along > 1e-14 * np.vdot(direction, precondition.diagonal * direction):
            return step if step.any() else direction
        step += size / curvature_along * direction
        residual -= size / curvature_along * product
        scaled = precondition(residual)
        size, last_size = np.vdot(residual, scaled), size
        if size <= enough and (
            size <= finest
            or -np.vdot(gradient, step) > negligible
            or (residual**2 @ flatness).sum() <= 1000 * negligible
        ):
            break
        direction = scaled + size / last_size * direction
    return step
