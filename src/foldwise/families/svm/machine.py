"""A fitted support vector machine, and its predictions."""

import math
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array, Floats, Indices
from foldwise.errors import InputError
from foldwise.families.svm import kernels
from foldwise.families.svm.kernels import Kernel, PreparedRows, centre_of, prepare_rows
from foldwise.runtime.blas import serial_blas
from foldwise.runtime.threads import map_threads

# A block of kernel values of this shape stays in a core's own cache.
_BLOCK_VECTORS, _BLOCK_ROWS = 96, 512


@dataclass(frozen=True)
class Machine:
    """One two-class machine for each pair of `k` classes: (0, 1), (0, 2), ..., (1, 2), ...

    The decision value of the pair (a, b) is Σ coefficient K(vector, x) + intercept, over the
    vectors of both classes, and is positive for a. A vector of class a has its coefficient against
    b in row b - 1, and one of class b has its coefficient against a in row a, as in libsvm.

    During training, `coefficients` and `intercepts` have a further first axis, for the values of C.
    """

    kernel: Kernel
    vectors: Floats  # (s, features): training rows, grouped by class.
    counts: Indices  # (k,): vectors per class.
    coefficients: Floats  # (k - 1, s)
    intercepts: Floats  # (k (k - 1) / 2,)

    def validate(self, n_features: int) -> None:
        """Raise ValueError unless this is a machine that can score rows of that width."""
        kernel, counts = self.kernel, self.counts
        if kernel.name not in kernels.KERNEL_NAMES:
            raise ValueError(f"the kernel {kernel.name!r} is unknown")
        in_range = 0 <= kernel.gamma < math.inf and 0 <= kernel.degree <= kernels.MAX_DEGREE
        if not (in_range and math.isfinite(kernel.coef0)):
            raise ValueError("the kernel's gamma, degree or coef0 is out of range")
        if counts.ndim != 1 or counts.dtype.kind != "i" or len(counts) < 2 or counts.min() < 0:
            raise ValueError("the support vectors are not counted for each of two or more classes")
        k, s = len(counts), sum(counts.tolist())
        for name, values, shape in (
            ("support vectors", self.vectors, (s, n_features)),
            ("coefficients", self.coefficients, (k - 1, s)),
            ("intercepts", self.intercepts, (k * (k - 1) // 2,)),
        ):
            if values.shape != shape or not values.size or not np.isfinite(values).all():
                raise ValueError(f"the {name} are not finite numbers in the shape {shape}")


def pair_decisions(machine: Machine, X: Floats) -> Floats:
    """(..., n, pairs): each pair's decision value, positive for its first class.

    Each kernel value is computed once for all values of C.
    """
    kernel, intercepts = machine.kernel, machine.intercepts
    sums = np.empty((*intercepts.shape[:-1], len(X), intercepts.shape[-1]))
    with serial_blas(), np.errstate(over="ignore", invalid="ignore"):
        if kernel.name in ("linear", "cosine"):
            (rows,) = prepare_rows(kernel, np.zeros(X.shape[1]), X)
            sums[:] = rows.left @ hyperplanes(machine)
        elif kernel.name == kernels.PRECOMPUTED:
            values = X[:, machine.vectors[:, 0].astype(np.intp)].T
            classes = _class_slices(machine.counts)
            sums[:] = _by_pair(
                np.array([machine.coefficients[..., c] @ values[c] for c in classes])
            )
        else:
            rows, vectors = prepare_rows(kernel, centre_of(machine.vectors), X, machine.vectors)

            def fill(start: int) -> None:
                part = slice(start, start + _BLOCK_ROWS)
                sums[..., part, :] = _block_sums(machine, rows.take(part), vectors)

            map_threads(fill, range(0, len(X), _BLOCK_ROWS))
    if not (finite := np.isfinite(sums).all(axis=(*range(sums.ndim - 2), -1))).all():
        raise InputError(
            f"The {kernel.name} kernel overflows in row {finite.argmin()} of X. "
            "Correct that row, or standardise the columns."
        )
    return sums + intercepts[..., None, :]


def hyperplanes(machine: Machine) -> Floats:
    """(..., features, pairs): the weights of the columns, for the linear or cosine kernel."""
    # A pair's coefficients sum to zero, so the centre drops out.
    (vectors,) = prepare_rows(machine.kernel, centre_of(machine.vectors), machine.vectors)
    classes = _class_slices(machine.counts)
    return _by_pair(np.array([machine.coefficients[..., c] @ vectors.left[c] for c in classes]))


def _block_sums(machine: Machine, rows: PreparedRows, vectors: PreparedRows) -> Floats:
    kernel, counts, coefficients = machine.kernel, machine.counts, machine.coefficients
    flat = coefficients.reshape(-1, len(vectors))
    by_class = np.zeros((len(counts), len(flat), len(rows)))
    with np.errstate(over="ignore", invalid="ignore"):
        for total, members in zip(by_class, _class_slices(counts), strict=True):
            for start in range(members.start, members.stop, _BLOCK_VECTORS):
                part = slice(start, min(start + _BLOCK_VECTORS, members.stop))
                total += flat[:, part] @ kernel.apply(vectors.pairings(part, rows, slice(None)))
        return _by_pair(by_class.reshape(len(counts), *coefficients.shape[:-1], len(rows)))


def _class_slices(counts: Indices) -> list[slice]:
    return [slice(end - count, end) for count, end in zip(counts, np.cumsum(counts), strict=True)]


def _by_pair(by_class: Floats) -> Floats:
    """Add up the two classes' shares of each pair: (k, ..., k - 1, m) to (..., m, pairs)."""
    first, second = np.triu_indices(len(by_class), 1)
    sums = by_class[first, ..., second - 1, :] + by_class[second, ..., first, :]
    return np.moveaxis(sums, 0, -1)


def class_decisions(pairs: Floats, n_classes: int) -> Floats:
    """From (..., pairs): votes + m / (3 (|m| + 1)), where m is the sum of a class's margins.

    The second term lies within ±1/3, so it orders only classes with equal votes. For two classes
    the result is the one margin, (...,), positive for the second.
    """
    if n_classes == 2:
        return -pairs[..., 0]
    margins = _per_class(pairs, -pairs, n_classes)
    return _per_class(pairs >= 0, pairs < 0, n_classes) + margins / (3 * (np.abs(margins) + 1))


def winners(pairs: Floats, n_classes: int, break_ties: bool) -> Indices:
    """The class with most votes: among equals the first, or that with the larger margins."""
    if break_ties and n_classes > 2:
        return class_decisions(pairs, n_classes).argmax(axis=-1)
    # As in scikit-learn, a value of 0 votes for the second class here, and for the first above.
    return _per_class(pairs > 0, pairs <= 0, n_classes).argmax(axis=-1)


def _per_class(for_first: Array, for_second: Array, n_classes: int) -> Floats:
    totals = np.zeros((*for_first.shape[:-1], n_classes))
    start = 0
    for first in range(n_classes - 1):
        part = slice(start, start + n_classes - 1 - first)
        totals[..., first] += for_first[..., part].sum(axis=-1)
        totals[..., first + 1 :] += for_second[..., part]
        start = part.stop
    return totals
