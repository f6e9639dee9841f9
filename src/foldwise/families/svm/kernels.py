"""Kernel functions, evaluated a block at a time.

Every kernel here is a function of one *pairing* of two rows, their squared distance or their dot
product, and a block of pairings is one matrix product.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.runtime.jit import kernel as compiled

KERNEL_NAMES = ("linear", "poly", "rbf", "sigmoid", "cosine")
PRECOMPUTED = "precomputed"  # A row is its kernel values, and a training row is its own number.
MAX_DEGREE = 1000

# |u|² + |v|² - 2 u·v is wrong by about 1e-16 |u|². Past this value of gamma |u|², the error would
# show in the tenth digit of the kernel, and the rows are subtracted instead.
_SAFE_EXPONENT = 1e6


@dataclass(frozen=True)
class Kernel:
    """K(u, v), by name.

    linear: u·v; poly: (gamma u·v + coef0)^degree; rbf: exp(-gamma |u - v|²);
    sigmoid: tanh(gamma u·v + coef0); cosine: u·v / (|u| |v|), or 0 for a row of zeros.
    """

    name: str
    gamma: float
    degree: int
    coef0: float

    @property
    def positive_definite(self) -> bool:
        """Whether the dual problem is convex, so that every start leads to the same machine."""
        return self.name != "sigmoid" and not (self.name == "poly" and self.coef0 < 0)

    def apply(self, pairings: Floats) -> Floats:
        """Turn a contiguous array of pairings into kernel values, in place."""
        if self.name == "rbf":
            _gaussian(pairings.reshape(-1), float(self.gamma))
        elif self.name in ("poly", "sigmoid"):
            pairings *= self.gamma
            pairings += self.coef0
            if self.name == "sigmoid":
                np.tanh(pairings, out=pairings)
            else:
                pairings[:] = _power(pairings, self.degree)
        return pairings


@dataclass(frozen=True)
class PreparedRows:
    """Rows laid out so that `left @ right.T` holds their pairings.

    For squared distances, a row u is (u, |u|², 1) on the left and (-2u, 1, |u|²) on the right.
    If `subtract` is set, both sides are the rows themselves.
    """

    left: Floats
    right: Floats
    subtract: bool = False

    def __len__(self) -> int:
        return len(self.left)

    def take(self, rows: Indices | slice) -> "PreparedRows":
        return replace(self, left=self.left[rows], right=self.right[rows])

    def pairings(
        self,
        rows: Indices | slice,
        other: "PreparedRows",
        columns: slice,
        out: Floats | None = None,
    ) -> Floats:
        """Pair some of these rows with some of `other`'s."""
        if not self.subtract:
            return np.matmul(self.left[rows], other.right[columns].T, out=out)
        from scipy.spatial.distance import cdist  # Slow to import, and seldom needed.

        return cdist(self.left[rows], other.right[columns], "sqeuclidean", out=out)


def centre_of(X: Floats) -> Floats:
    """A point amid the rows that outliers do not move: the medians of an evenly spaced sample."""
    sample = np.sort(X[:: max(1, len(X) // 64)], axis=0)
    return sample[len(sample) // 2]


def prepare_rows(kernel: Kernel, centre: Floats, *matrices: Floats) -> list[PreparedRows]:
    """Prepare sets of rows to be paired with each other.

    The Gaussian and linear kernels measure from `centre`, so that columns far from zero keep their
    digits. That leaves the first as it is, and changes only the intercept of the second.
    """
    if kernel.name == "cosine":
        matrices = tuple(map(_unit_rows, matrices))
    elif kernel.name == "linear":
        matrices = tuple(X - centre for X in matrices)
    elif kernel.name == "rbf":
        centred = [X - centre for X in matrices]
        squares = [np.einsum("ij,ij->i", X, X)[:, None] for X in centred]
        if not all(kernel.gamma * square.max(initial=0) < _SAFE_EXPONENT for square in squares):
            return [PreparedRows(X, X, subtract=True) for X in matrices]
        return [
            PreparedRows(
                np.hstack([X, square, np.ones_like(square)]),
                np.hstack([-2 * X, np.ones_like(square), square]),
            )
            for X, square in zip(centred, squares, strict=True)
        ]
    return [PreparedRows(X, X) for X in matrices]


def _unit_rows(X: Floats) -> Floats:
    largest = np.abs(X).max(axis=1, keepdims=True)
    scaled = X / np.where(largest > 0, largest, 1)
    return scaled / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1)


def _power(base: Floats, degree: int) -> Floats:
    """By repeated squaring, which is many times quicker than `np.power`."""
    if degree <= 1:
        return base if degree else np.ones_like(base)
    result = _power(base * base, degree // 2)
    if degree % 2:
        result *= base
    return result


_LOG2_E = 1 / math.log(2)
_LN2_HIGH = 0.693145751953125  # So few bits that its product with an exponent is exact.
_LN2_LOW = 1.4286068203094173e-06
_ROUNDER = 1.5 * 2**52 + 1023  # Adding it leaves a rounded, biased exponent in the low bits.
_C2, _C3, _C4, _C5, _C6, _C7, _C8, _C9, _C10, _C11 = (1 / math.factorial(k) for k in range(2, 12))


@compiled(fastmath=("contract",))
def _gaussian(values: Floats, gamma: float) -> None:
    """v ← exp(-gamma v) to 14 digits, as 2^k exp(r). A call to `exp` would not be vectorised."""
    for i in range(len(values)):
        x = -gamma * values[i]
        # The floor keeps later products clear of subnormal numbers, which are slow.
        x = x if x > -300.0 else -300.0
        x = x if x < 0.0 else 0.0
        rounded = x * _LOG2_E + _ROUNDER
        k = rounded - _ROUNDER
        r = x - k * _LN2_HIGH - k * _LN2_LOW
        r2 = r * r
        r4 = r2 * r2
        low = (1.0 + r) + r2 * (_C2 + r * _C3)
        middle = (_C4 + r * _C5) + r2 * (_C6 + r * _C7)
        high = (_C8 + r * _C9) + r2 * (_C10 + r * _C11)
        two_to_k = np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
        values[i] = (low + r4 * (middle + r4 * high)) * two_to_k
