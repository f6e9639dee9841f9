"""The two-class dual problem, solved one working set at a time. `smo` has the notation.

A round takes the free variables and the worst offenders among the rest, and solves for those alone
with their kernel matrix in memory. One blocked pass then brings every gradient up to date.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.errors import InputError
from foldwise.svm import smo
from foldwise.svm.gram import Gram, RowCache

_SMALL_PROBLEM = 400  # Solved in one working set.
_NEWCOMERS = 256
_MOST_FREE = 1024
_REDUCTION = 0.1  # Of the gap, in one round. Any more is wasted on the wrong working set.
_SHRINK = 0.5
_KEEP = True


@dataclass(frozen=True)
class Settings:
    """When to stop, and what may be spent on the way."""

    tol: float
    max_iter: int | None  # None is ten million, or a hundred per row if that is more.
    cache_bytes: float
    shrinking: bool


@dataclass(frozen=True)
class Solution:
    """The decision value is Σ coefficient K(row, x) + intercept."""

    coefficients: Floats
    intercept: float
    iterations: int
    converged: bool


@dataclass(frozen=True)
class _Dual:
    b: Floats
    g: Floats
    low: Floats
    high: Floats

    def take(self, rows: Indices) -> "_Dual":
        return _Dual(self.b[rows], self.g[rows], self.low[rows], self.high[rows])

    def slopes(self) -> tuple[Floats, Floats]:
        """The gradient where a variable can rise, else -inf; and where it can fall, else inf."""
        return (
            np.where(self.b < self.high, self.g, -math.inf),
            np.where(self.b > self.low, self.g, math.inf),
        )

    def free(self) -> Indices:
        return np.flatnonzero((self.b > self.low) & (self.b < self.high))


def solve_path(
    gram: Gram, y: Floats, weights: Floats, penalties: Sequence[float], settings: Settings
) -> Iterator[Solution]:
    """Solve for each C of the ascending `penalties`, starting from the last one's solution.

    `y` holds both -1 and 1, and a row's bound is C times its weight, which is above zero.
    """
    cache = RowCache(gram, settings.cache_bytes)
    most_steps = max(10**7, 100 * len(y)) if settings.max_iter is None else settings.max_iter
    dual = None
    for position, C in enumerate(penalties):
        low, high = np.minimum(C * weights * y, 0), np.maximum(C * weights * y, 0)
        if dual is None:
            dual = _Dual(np.zeros(len(y)), y.copy(), low, high)
        else:
            dual = _rescaled(dual, y, low, high, C / penalties[position - 1])
        steps, converged = _descend(cache, dual, settings, settings.tol, most_steps)
        yield Solution(dual.b.copy(), _intercept(dual), steps, converged)


def _rescaled(dual: _Dual, y: Floats, low: Floats, high: Floats, ratio: float) -> _Dual:
    """A start within wider bounds. Scaling b scales Kb, so its gradient needs no kernel values."""
    bounded = (dual.b != 0) & ((dual.b == dual.low) | (dual.b == dual.high))
    if np.count_nonzero(bounded) < _WARM * np.count_nonzero(dual.b):
        return _Dual(dual.b, dual.g, low, high)
    b = np.where(bounded, low + high, (dual.b * ratio).clip(low, high))
    return _Dual(b, y - ratio * (y - dual.g), low, high)


_WARM = 0.3


def _descend(
    cache: RowCache, dual: _Dual, settings: Settings, goal: float, most_steps: int
) -> tuple[int, bool]:
    """Run rounds until the gap is below `goal`. Returns the steps, and whether it got there."""
    n = len(dual.b)
    buffer = np.empty(min(n, _MOST_FREE + _NEWCOMERS) ** 2)
    last_turn = np.zeros(n, np.intp)
    steps = 0
    while True:
        if not np.isfinite(dual.g).all():
            raise _overflow(cache.gram)
        rising, falling = dual.slopes()
        top, bottom = rising.max(), falling.min()
        if top - bottom < goal or steps >= most_steps:
            return steps, bool(top - bottom < goal)
        free = dual.free()
        active = np.flatnonzero((rising >= bottom) | (falling <= top))
        if settings.shrinking and len(free) > cache.capacity and len(active) < _SHRINK * n:
            rows, part = active, dual.take(active)
            cache.clear()
            inner = RowCache(cache.gram.take(rows), cache.size)
            taken, _ = _descend(
                inner, part, settings, max(goal, (top - bottom) / 100), most_steps - steps
            )
            del inner
        else:
            rows = _working_set(rising, falling, free, last_turn)
            last_turn[rows] = steps + 1
            part = dual.take(rows)
            K = cache.gram.take(rows).whole(buffer)
            if not np.isfinite(K.diagonal()).all():
                raise _overflow(cache.gram)
            gap = goal if len(rows) == n else max(goal * 0.9, _REDUCTION * (top - bottom))
            taken = smo.optimise(K, part.b, part.g, part.low, part.high, gap, most_steps - steps)
        steps += taken
        moves = part.b - dual.b[rows]
        moved = np.flatnonzero(moves)
        if not len(moved):  # The steps that are left are too small for floating point.
            return steps, False
        dual.b[rows] = part.b
        if len(rows) == n:
            dual.g[:] = part.g
        else:
            keep = ((part.b > part.low) & (part.b < part.high)) | (_KEEP and cache.capacity == n)
            cache.subtract(dual.g, rows[moved], moves[moved], keep[moved])


def _working_set(rising: Floats, falling: Floats, free: Indices, last_turn: Indices) -> Indices:
    """The free variables, in turns if they are many, and the steepest others of each direction."""
    n = len(rising)
    if n <= _SMALL_PROBLEM:
        return np.arange(n)
    chosen = np.zeros(n, bool)
    if len(free) > _MOST_FREE:
        free = free[np.argsort(last_turn[free], kind="stable")[:_MOST_FREE]]
    chosen[free] = True
    for badness in (-rising, falling):
        badness = np.where(chosen, math.inf, badness)
        worst = np.argpartition(badness, _NEWCOMERS // 2)[: _NEWCOMERS // 2]
        chosen[worst[badness[worst] < math.inf]] = True
    return np.flatnonzero(chosen)


def _intercept(dual: _Dual) -> float:
    if len(free := dual.free()):
        return float(dual.g[free].mean())
    rising, falling = dual.slopes()
    return float(rising.max() + falling.min()) / 2


def _overflow(gram: Gram) -> InputError:
    return InputError(
        f"The {gram.kernel.name} kernel overflows on X. "
        "Standardise the columns, or lower gamma, degree or C."
    )
