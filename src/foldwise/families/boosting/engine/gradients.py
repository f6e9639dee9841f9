"""Each row's gradient and hessian: first as two float32, then as two integers."""

from typing import Any

import numpy as np

from foldwise.families.boosting.engine.workspace import (
    BINOMIAL,
    CHUNK_ROWS,
    GAMMA,
    MULTINOMIAL,
    POISSON,
    QUANTILE,
    Workspace,
    step,
)
from foldwise.runtime.jit import kernel

_LARGEST_EXPONENT = 60.0
_LARGEST_L2 = 2.0**55  # Beside a sum of at most 2^31, it leaves nothing of a leaf's value.


@kernel(inner=True, allocates=False, fastmath=("contract",))
def _exp(x: float) -> float:
    """To float32's precision. Unlike `math.exp`, it lets a loop work on several rows at once."""
    x = x if x < _LARGEST_EXPONENT else _LARGEST_EXPONENT
    x = x if x > -_LARGEST_EXPONENT else -_LARGEST_EXPONENT
    twos = np.int32(x * 1.4426950408889634 + 128.5) - 128
    r = x - twos * 0.6931471805599453
    tail = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040)))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * tail)))
    return series * np.int64(twos + 1023 << 52).view(np.float64)


@step
def _pack(gradient: float, hessian: float) -> Any:
    high, low = np.float32(gradient).view(np.int32), np.float32(hessian).view(np.int32)
    return np.int64(high) << 32 | np.int64(low)


@step
def _unpack(packed: int) -> tuple[Any, Any]:
    return np.int32(packed >> 32).view(np.float32), np.int32(packed).view(np.float32)


@kernel(inner=True, allocates=False, fastmath=("reassoc",))
def _weigh(packed: Any, weights: Any, sizes: Any) -> None:
    for row in range(len(weights)):
        gradient, hessian = _unpack(packed[row])
        packed[row] = _pack(gradient * weights[row], hessian * weights[row])
    size, curvature, squares = 0.0, 0.0, 0.0
    for row in range(len(packed)):
        gradient, hessian = _unpack(packed[row])
        size += abs(gradient)
        curvature += hessian
        squares += np.float64(gradient) * gradient
    sizes[0], sizes[1], sizes[2] = size, curvature, squares


@step
def _softmax(work: Workspace, start: int, stop: int, scratch: Any) -> None:
    """Leave each row's highest score, and the sum of its odds beside that, in `scratch`."""
    tops, totals = scratch[0], scratch[1]
    for row in range(stop - start):
        tops[row], totals[row] = -np.inf, 0.0
    for output in range(len(work.scores)):
        scores = work.scores[output, start:stop]
        for row in range(len(scores)):
            tops[row] = scores[row] if scores[row] > tops[row] else tops[row]
    for output in range(len(work.scores)):
        scores, odds = work.scores[output, start:stop], work.packed[output, start:stop]
        for row in range(len(scores)):
            own = _exp(scores[row] - tops[row])
            odds[row] = np.float64(own).view(np.int64)
            totals[row] += own


@step
def find_gradients(work: Workspace, task: int) -> None:
    """For a shard, and every output."""
    loss, quantile = work.settings[0]["loss"], work.settings[0]["quantile"]
    scratch = work.keys[task]
    for start in range(work.shards[task], work.shards[task + 1], CHUNK_ROWS):
        stop = start + CHUNK_ROWS
        stop = stop if stop < len(work.y) else len(work.y)
        y, totals = work.y[start:stop], scratch[1]
        if loss == MULTINOMIAL:
            _softmax(work, start, stop, scratch)
        for output in range(len(work.scores)):
            scores, packed = work.scores[output, start:stop], work.packed[output, start:stop]
            if loss == MULTINOMIAL:
                for row in range(len(y)):
                    p = np.int64(packed[row]).view(np.float64) / totals[row]
                    packed[row] = _pack(p - (1.0 if y[row] == output else 0.0), p * (1 - p))
            elif loss == BINOMIAL:
                for row in range(len(y)):
                    p = 1 / (1 + _exp(-scores[row]))
                    packed[row] = _pack(p - y[row], p * (1 - p))
            elif loss == POISSON:
                for row in range(len(y)):
                    mean = _exp(scores[row])
                    packed[row] = _pack(mean - y[row], mean)
            elif loss == GAMMA:
                for row in range(len(y)):
                    ratio = y[row] * _exp(-scores[row])
                    packed[row] = _pack(1 - ratio, ratio)
            else:
                for row in range(len(y)):
                    error = scores[row] - y[row]
                    side = 1 - quantile if error > 0 else -quantile
                    packed[row] = _pack(side if loss == QUANTILE else error, 1.0)
            _weigh(packed, work.weights[start:stop], work.sizes[output, start // CHUNK_ROWS])


@step
def choose_units(work: Workspace) -> None:
    """The finest units in which no sum of the next tree can overflow."""
    state, size, curvature, squares = work.state[0], 1e-100, 1e-100, 0.0
    settings, sizes = work.settings[0], work.sizes[state["output"]]
    for chunk in range(len(sizes)):
        size += sizes[chunk, 0]
        curvature += sizes[chunk, 1]
        squares += sizes[chunk, 2]
    room = 2**31 - 2 - len(work.y)  # Rounding adds up to 1 for each row.
    state["gradient_unit"], state["hessian_unit"] = size / room, curvature / room
    state["dispersion"] = squares / curvature
    l2 = settings["l2"] / state["hessian_unit"]
    state["l2"] = l2 if l2 < _LARGEST_L2 else _LARGEST_L2
    state["least_hessian"] = settings["least_hessian"] / state["hessian_unit"]


@step
def round_gradients(work: Workspace, task: int) -> None:
    state = work.state[0]
    packed = work.packed[state["output"], work.shards[task] : work.shards[task + 1]]
    per_gradient, per_hessian = 1 / state["gradient_unit"], 1 / state["hessian_unit"]
    for row in range(len(packed)):
        gradient, hessian = _unpack(packed[row])
        high = np.int32(gradient * per_gradient + (0.5 if gradient > 0 else -0.5))
        low = np.int32(hessian * per_hessian + 0.5)
        packed[row] = np.int64(high) << 32 | (low if low > 0 else 1)
