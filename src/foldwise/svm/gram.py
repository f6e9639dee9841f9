"""The kernel matrix of the training rows: never whole, but by blocks and through a cache."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.arrays import Floats, Indices, Mask
from foldwise.runtime.jit import kernel as compiled
from foldwise.runtime.threads import map_threads, raise_if_cancelled
from foldwise.svm.kernels import Kernel, Points, centre_of, lay_out

# A block of this shape stays in a core's own cache. The shape is fixed, so sums are too.
_BLOCK_ROWS, _BLOCK_COLUMNS = 64, 1024
# Fewer values than this are not worth waking a thread for.
_THREADED_VALUES = 2**18


@dataclass(frozen=True)
class Gram:
    """K among `points`. If given, `shared[ids[i], ids[j]]` is the pairing of points i and j."""

    kernel: Kernel
    points: Points
    centre: Floats
    ids: Indices
    shared: Floats | None = None

    @classmethod
    def of(cls, kernel: Kernel, X: Floats) -> "Gram":
        centre = centre_of(X)
        with np.errstate(over="ignore", invalid="ignore"):
            (points,) = lay_out(kernel, centre, X)
        return cls(kernel, points, centre, np.arange(len(X)))

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Indices) -> "Gram":
        return replace(self, points=self.points.take(rows), ids=self.ids[rows])

    def block(self, rows: Indices, columns: slice, out: Floats | None = None) -> Floats:
        """K[rows, columns]."""
        ids = self.ids[columns]
        out = np.empty((len(rows), len(ids))) if out is None else out
        with np.errstate(over="ignore", invalid="ignore"):
            if self.shared is None:
                self.points.pairings(rows, self.points, columns, out)
            else:
                _gather(self.shared, self.ids[rows], ids, out)
            return self.kernel.apply(out)

    def whole(self, buffer: Floats) -> Floats:
        """All of K, written at the start of a flat `buffer`."""
        n = len(self)
        matrix = buffer[: n * n].reshape(n, n)

        def fill(start: int) -> None:
            rows = np.arange(start, min(start + _BLOCK_ROWS, n))
            self.block(rows, slice(None), matrix[start : start + _BLOCK_ROWS])

        map_threads(fill, range(0, n, _BLOCK_ROWS), _threads_for(n * n))
        return matrix


def all_pairings(points: Points) -> Floats:
    """(n, n): what a `Gram` of any of these points, at any gamma, can take as `shared`."""
    with np.errstate(over="ignore", invalid="ignore"):
        return points.pairings(slice(None), points, slice(None))


class RowCache:
    """Rows of K in at most `size` bytes. The row that has gone unused for longest makes way."""

    def __init__(self, gram: Gram, size: float) -> None:
        self.gram = gram
        self.size = size
        self.capacity = int(min(len(gram), size / 8 / len(gram)))
        self.clear()

    def clear(self) -> None:
        n = len(self.gram)
        self._store = np.empty((self.capacity, n))  # It takes memory only as it is filled.
        self._slot_of = np.full(n, -1)
        self._row_in = np.full(self.capacity, -1)
        self._last_use = np.zeros(self.capacity, np.intp)
        self._clock = 0

    def subtract(self, target: Floats, rows: Indices, factors: Floats, keep: Mask) -> None:
        """target -= factors @ K[rows]. `keep` marks the rows that will be wanted again."""
        self._clock += 1
        held = self._slot_of[rows] >= 0
        held_slots, held_factors = self._slot_of[rows[held]], factors[held]
        self._last_use[held_slots] = self._clock
        missing = np.r_[np.flatnonzero(~held & keep), np.flatnonzero(~held & ~keep)]
        new_rows, new_factors = rows[missing], factors[missing]
        room = min(np.count_nonzero(~held & keep), self.capacity - len(held_slots))
        new_slots = self._admit(new_rows[:room])

        def update(start: int) -> None:
            columns = slice(start, start + _BLOCK_COLUMNS)
            part = target[columns]
            _subtract_rows(part, self._store, held_slots, held_factors, start)
            for first in range(0, len(new_rows), _BLOCK_ROWS):
                raise_if_cancelled()
                some = slice(first, first + _BLOCK_ROWS)
                block = self.gram.block(new_rows[some], columns)
                _subtract_rows(part, block, np.arange(len(block)), new_factors[some], 0)
                if len(slots := new_slots[some]):
                    self._store[slots, columns] = block[: len(slots)]

        threads = _threads_for(len(target) * (len(new_rows) + len(held_slots) // 4))
        map_threads(update, range(0, len(target), _BLOCK_COLUMNS), threads)

    def _admit(self, rows: Indices) -> Indices:
        slots = np.argsort(self._last_use, kind="stable")[: len(rows)]
        evicted = self._row_in[slots]
        self._slot_of[evicted[evicted >= 0]] = -1
        self._slot_of[rows], self._row_in[slots], self._last_use[slots] = slots, rows, self._clock
        return slots


def _threads_for(values: int) -> int | None:
    return None if values >= _THREADED_VALUES else 1


@compiled(fastmath=("contract",))
def _subtract_rows(
    target: Floats, matrix: Floats, rows: Indices, factors: Floats, start: int
) -> None:
    """target -= factors @ matrix[rows, start : start + len(target)], four rows to a pass."""
    last, offset = len(rows) - 1, np.uintp(start)
    for k in range(0, len(rows), 4):
        a, fa = rows[k], factors[k]
        b, fb = (rows[k + 1], factors[k + 1]) if k + 1 <= last else (a, 0.0)
        c, fc = (rows[k + 2], factors[k + 2]) if k + 2 <= last else (a, 0.0)
        d, fd = (rows[k + 3], factors[k + 3]) if k + 3 <= last else (a, 0.0)
        for j in range(len(target)):
            at = offset + np.uintp(j)
            target[j] -= (
                fa * matrix[a, at] + fb * matrix[b, at] + fc * matrix[c, at] + fd * matrix[d, at]
            )


@compiled
def _gather(matrix: Floats, rows: Indices, columns: Indices, out: Floats) -> None:
    for i in range(len(rows)):
        row = rows[i]
        for j in range(len(columns)):
            out[i, j] = matrix[row, np.uintp(columns[j])]
