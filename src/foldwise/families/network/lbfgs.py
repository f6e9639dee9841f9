"""Limited-memory BFGS. SciPy's takes longer to import than a small network takes to fit."""

from collections import deque
from collections.abc import Callable

import numpy as np

from foldwise.arrays import Array
from foldwise.runtime.threads import raise_if_cancelled

_MEMORY = 6
_SUFFICIENT_DECREASE = 1e-4
_MOST_HALVINGS = 12
_SETTLED = 1e-5  # A step that gains less than this share of the loss is the last.


def minimise(objective: Callable[[Array], tuple[float, Array]], x: Array, steps: int) -> Array:
    """Descend from `x`. `objective` gives the loss and its gradient."""
    history: deque[tuple[Array, Array, float]] = deque(maxlen=_MEMORY)
    loss, gradient = objective(x)
    for _ in range(steps):
        raise_if_cancelled()
        move = -_newton_step(gradient, history)
        for _ in range(_MOST_HALVINGS):
            new_loss, new_gradient = objective(x + move)
            if new_loss <= loss + _SUFFICIENT_DECREASE * float(move @ gradient):
                break
            move /= 2
        else:
            break
        change = new_gradient - gradient
        if (curvature := float(move @ change)) > 1e-10:
            history.append((move, change, curvature))
        x, gain, loss, gradient = x + move, loss - new_loss, new_loss, new_gradient
        if gain <= _SETTLED * loss:
            break
    return x


def _newton_step(gradient: Array, history: deque[tuple[Array, Array, float]]) -> Array:
    """The gradient times the inverse Hessian that the last moves suggest."""
    if not history:
        return gradient / max(float(np.linalg.norm(gradient)), 1.0)
    step, shares = gradient.copy(), []
    for move, change, curvature in reversed(history):
        shares.append(float(move @ step) / curvature)
        step -= shares[-1] * change
    _, change, curvature = history[-1]
    step *= curvature / float(change @ change)
    for move, change, curvature in history:
        step += (shares.pop() - float(change @ step) / curvature) * move
    return step
