"""Newton steps under an L1 penalty, by coordinate descent on the quadratic model.

The step d minimises `gradient·d + ½ dᵀ (Hessian + Q) d + Σ_j l1_j |β_j + d_j|`.
"""

import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.linear.problem import Penalty, Point, Problem
from foldwise.linear.steps import Factor
from foldwise.runtime.jit import kernel
from foldwise.runtime.threads import raise_if_cancelled

_SWEEPS_PER_ROUND = 30
_MOST_ROUNDS = 100
_MOST_COLUMN_SWEEPS = 300


@kernel(inner=True)
def _shrink(value: float, slope: float, bend: float, l1: float) -> float:
    """The minimum of `slope (t - value) + ½ bend (t - value)² + l1 |t|`."""
    pull = bend * value - slope
    if pull > l1:
        return (pull - l1) / bend
    if pull < -l1:
        return (pull + l1) / bend
    return 0.0


@kernel
def _sweep_gram(hessian: Floats, slopes: Floats, l1: Floats, values: Floats) -> float:
    """Update each of `values` once, and `slopes` with them. Returns a measure of the gain."""
    gain = 0.0
    for j in range(len(values)):
        bend = hessian[j, j]
        new = _shrink(values[j], slopes[j], bend, l1[j])
        change = new - values[j]
        if change != 0:
            values[j] = new
            gain += bend * change * change
            for k in range(len(values)):
                slopes[k] += change * hessian[j, k]
    return gain


class CoordinateSteps:
    """Steps from a stored Hessian, which BFGS updates keep abreast of the gradients."""

    def __init__(self, hessian: Floats) -> None:
        self._hessian = hessian

    def observe(self, move: Floats, gradient_change: Floats) -> None:
        move, change = move.ravel(), gradient_change.ravel()
        expected = self._hessian @ move
        bend, expected_bend = move @ change, move @ expected
        if 0 < 0.1 * expected_bend < bend < 10 * expected_bend:
            self._hessian += np.outer(change, change / bend)
            self._hessian -= np.outer(expected, expected / expected_bend)

    def step(self, point: Point, gradient: Floats, penalty: Penalty) -> Floats:
        assert penalty.l1 is not None
        hessian = penalty.added_to(self._hessian)
        np.fill_diagonal(hessian, np.maximum(hessian.diagonal() * (1 + 1e-12), 1e-100))
        l1 = np.tile(penalty.l1, len(gradient))
        values, slopes = point.coefficients.flatten(), gradient.flatten()
        first_gain = _sweep_gram(hessian, slopes, l1, values)
        for _ in range(_MOST_ROUNDS):
            for _ in range(_SWEEPS_PER_ROUND):
                if _sweep_gram(hessian, slopes, l1, values) <= 1e-10 * first_gain:
                    return values.reshape(gradient.shape) - point.coefficients
            _solve_on_support(hessian, slopes, l1, values)
            raise_if_cancelled()
        return values.reshape(gradient.shape) - point.coefficients


def _solve_on_support(hessian: Floats, slopes: Floats, l1: Floats, values: Floats) -> None:
    """Move toward the minimum for the present signs, as far as they hold.

    Coordinate descent finds the signs quickly, but then crawls along correlated columns.
    """
    free = np.flatnonzero((values != 0) | (l1 == 0))
    if not len(free):
        return
    pull = slopes[free] + l1[free] * np.sign(values[free])
    move = -Factor(hessian[np.ix_(free, free)]).solve(pull)
    closing = (move * values[free] < 0) & (l1[free] > 0)
    reach = np.divide(-values[free], move, out=np.full(len(free), np.inf), where=closing)
    length = min(1.0, reach.min())
    move = np.where(reach <= length, -values[free], length * move)
    values[free] += move
    slopes += move @ hessian[free]


@kernel
def _sweep_columns(
    starts: Indices,
    rows: Indices,
    entries: Floats,
    diagonal: Floats,
    coupling: Floats,
    terms: Floats,
    values: Floats,
    score_changes: Floats,
    coupled_changes: Floats,
) -> float:
    """Like `_sweep_gram` for one score, with CSC columns in place of the Hessian.

    `terms[j]` holds a column's slope at zero change of the scores, bend, ridge and L1 weight.
    """
    gain = 0.0
    for j in range(len(values)):
        slope = terms[j, 0] + terms[j, 2] * values[j]
        for entry in range(starts[j], starts[j + 1]):
            i = rows[entry]
            slope += entries[entry] * (
                diagonal[i] * score_changes[i] - coupling[i] * coupled_changes[i]
            )
        new = _shrink(values[j], slope, terms[j, 1], terms[j, 3])
        change = new - values[j]
        if change != 0:
            values[j] = new
            gain += terms[j, 1] * change * change
            for entry in range(starts[j], starts[j + 1]):
                i = rows[entry]
                score_changes[i] += change * entries[entry]
                coupled_changes[i] += change * entries[entry] * coupling[i]
    return gain


def column_step(problem: Problem, point: Point, gradient: Floats, penalty: Penalty) -> Floats:
    """A step without a Hessian. It moves the columns in use, and those that most want to be."""
    assert penalty.l1 is not None
    used = point.coefficients.any(axis=0) | (penalty.l1 == 0)
    urge = np.where(used, np.inf, np.abs(gradient).max(axis=0) - penalty.l1)
    count = min(np.count_nonzero(urge > 0), max(200, 2 * np.count_nonzero(used)))
    columns = np.sort(np.argsort(-urge, kind="stable")[:count])
    X = problem.design.sparse_columns(columns)
    stored = X.indptr.astype(np.intp), X.indices.astype(np.intp), np.require(X.data, None, "CW")

    curvature = problem.curvature(point.scores)
    coupling = np.zeros_like(point.scores) if curvature.coupling is None else curvature.coupling
    ridge = penalty.quadratic[columns]
    bends = np.maximum(curvature.own() @ X.power(2) + ridge, 1e-100)
    parts = np.broadcast_arrays(point.gradient[:, columns], bends, ridge, penalty.l1[columns])
    terms = np.ascontiguousarray(np.stack(parts, axis=-1))
    values = np.ascontiguousarray(point.coefficients[:, columns])
    score_changes, coupled_changes = np.zeros_like(point.scores), np.zeros(X.shape[0])
    per_score = list(zip(curvature.diagonal, coupling, terms, values, score_changes, strict=True))

    first_gain = 0.0
    for _ in range(_MOST_COLUMN_SWEEPS):
        gain = sum(_sweep_columns(*stored, *own, coupled_changes) for own in per_score)
        first_gain = first_gain or gain
        if gain <= 1e-4 * first_gain:
            break
        raise_if_cancelled()
    step = np.zeros(problem.shape)
    step[:, columns] = values - point.coefficients[:, columns]
    return step
