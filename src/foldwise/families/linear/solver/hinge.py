"""The linear SVM with the plain hinge, by coordinate descent on its dual (Hsieh and others, 2008).

It minimises ½ |β|² + Σ_i cost_i max(0, 1 - y_i x_i β). The hinge has a corner, so Newton's method
does not apply. The dual has one α_i from 0 to cost_i for each row, and β = Σ α_i y_i x_i.
"""

from typing import Any

import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.runtime.jit import kernel

_CELLS_PER_ROUND, _MOST_PASSES = 5_000_000, 2000


def fit_hinge(
    X: Any, y: Floats, costs: Floats, tol: float, max_iter: int
) -> tuple[Floats, int, bool]:
    """β, the rounds taken, and whether the duality gap fell to `tol` of the objective. X is CSR."""
    arrays = X.data, X.indices.astype(np.intp), X.indptr.astype(np.intp)
    squares, sizes = np.asarray(X.multiply(X).sum(axis=1)).ravel(), np.diff(X.indptr)
    alpha, beta = np.where(squares > 0, 0.0, costs), np.zeros(X.shape[1])
    random = np.random.default_rng(0)
    for done in range(max_iter + 1):
        shortfalls = 1 - y * (X @ beta)
        primal = beta @ beta / 2 + costs @ shortfalls.clip(0)
        if primal - (alpha.sum() - beta @ beta / 2) <= tol * primal:
            return beta, done, True
        # Most rows soon rest at a bound, and a round leaves those alone.
        can_move = ((shortfalls > -0.1) & (alpha < costs)) | ((shortfalls < 0.1) & (alpha > 0))
        rows = np.flatnonzero(can_move & (squares > 0))
        passes = min(_CELLS_PER_ROUND // (sizes[rows].sum() + 1) + 1, 2**done, _MOST_PASSES)
        order = random.permuted(np.tile(rows, (passes * (done < max_iter), 1)), axis=1).ravel()
        _descend(*arrays, y, costs, squares, order, alpha, beta)
    return beta, max_iter, False


@kernel
def _descend(
    data: Floats, columns: Indices, starts: Indices, y: Floats, costs: Floats, squares: Floats,
    order: Indices, alpha: Floats, beta: Floats,
) -> None:  # fmt: skip
    for row in order:
        score = 0.0
        for at in range(starts[row], starts[row + 1]):
            score += data[at] * beta[columns[at]]
        new = min(max(alpha[row] + (1 - y[row] * score) / squares[row], 0.0), costs[row])
        step, alpha[row] = (new - alpha[row]) * y[row], new
        if step:
            for at in range(starts[row], starts[row + 1]):
                beta[columns[at]] += step * data[at]
