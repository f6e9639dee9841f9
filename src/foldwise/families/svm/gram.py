"""The kernel matrix of the training rows: never whole, but by blocks and through a cache."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.arrays import Floats, Indices, Mask
from foldwise.families.svm.kernels import Kernel, PreparedRows, centre_of, prepare_rows
from foldwise.runtime.jit import kernel as compiled
from foldwise.runtime.threads import map_threads, raise_if_cancelled

# A block of this shape stays in a core's own cache. The shape is fixed, so sums are too.
_BLOCK_ROWS, _BLOCK_COLUMNS = 64, 1024
# Fewer values than this are not worth waking a thread for.
_THREADED_VALUES = 2**18


@dataclass(frozen=True)
class Gram:
    """The kernel matrix K. If `precomputed` is set, K[i, j] is `precomputed[ids[i], ids[j]]`."""

    kernel: Kernel
    prepared: PreparedRows
    centre: Floats
    ids: Indices
    precomputed: Floats | None = None

    @classmethod
    def of(cls, kernel: Kernel, X: Floats) -> "Gram":
        centre = centre_of(X)
        with np.errstate(over="ignore", invalid="ignore"):
            (prepared,) = prepare_rows(kernel, centre, X)
        return cls(kernel, prepared, centre, np.arange(len(X)))

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Indices) -> "Gram":
        return replace(self, prepared=self.prepared.take(rows), ids=self.ids[rows])

    def block(self, rows: Indices | slice, columns: slice, out: Floats | None = None) -> Floats:
        """K[rows, columns]."""
        with np.errstate(over="ignore", invalid="ignore"):
            return self.kernel.apply(self.prepared.pairings(rows, self.prepared, columns, out))


class WorkingSet:
    """K among at most `capacity` rows. When the rows change, those that stay keep their values."""

    def __init__(self, gram: Gram, capacity: int) -> None:
        self._gram = gram
        self._rows = np.empty(0, np.intp)
        self.matrix = np.empty((capacity, capacity))

    def load(self, rows: Indices) -> Indices:
        """Fill the top left corner of `matrix`. Returns `rows` in their order there."""
        if len(rows) == len(self._rows) == len(self._gram):
            return self._rows
        missing = np.zeros(len(self._gram), bool)
        missing[rows] = True
        kept = self._rows[: len(rows)]
        new = np.r_[np.flatnonzero(~missing[kept]), np.arange(len(kept), len(rows))]
        missing[kept] = False
        self._rows = np.r_[kept, rows[len(kept) :]]
        self._rows[new] = np.flatnonzero(missing)
        self._fill(new)
        _mirror(self.matrix, new, np.delete(np.arange(len(rows)), new))
        return self._rows

    def _fill(self, new: Indices) -> None:
        if (precomputed := self._gram.precomputed) is not None:
            ids = self._gram.ids[self._rows]
            order = np.argsort(ids)  # Reading a row in order lets the processor fetch ahead.
            _gather(precomputed, ids, new, order, ids[order], self.matrix)
            return
        part = self._gram.take(self._rows)

        def compute(start: int) -> None:
            some = new[start : start + _BLOCK_ROWS]
            self.matrix[some, : len(part)] = part.block(some, slice(None))

        threads = _threads_for(len(new) * len(part))
        map_threads(compute, range(0, len(new), _BLOCK_ROWS), threads)


class RowCache:
    """Rows of K in at most `size` bytes. The least recently used row is dropped first."""

    def __init__(self, gram: Gram, size: float) -> None:
        self._gram = gram
        self._capacity = (
            int(min(len(gram), size / 8 / len(gram))) if gram.precomputed is None else 0
        )
        self.clear()

    def holds(self, n_rows: int) -> bool:
        return self._gram.precomputed is not None or n_rows <= self._capacity

    def clear(self) -> None:
        n = len(self._gram)
        self._store = np.empty((self._capacity, n))  # It takes memory only as it is filled.
        self._slot_of = np.full(n, -1)
        self._row_in = np.full(self._capacity, -1)
        self._last_use = np.zeros(self._capacity, np.intp)
        self._clock = 0

    def subtract(self, target: Floats, rows: Indices, factors: Floats, keep: Mask) -> None:
        """target -= factors @ K[rows]. `keep` marks the rows that will be wanted again."""
        if (precomputed := self._gram.precomputed) is not None:
            change = np.zeros(len(precomputed))
            _subtract_rows(change, precomputed, self._gram.ids[rows], factors, 0)
            target += change[self._gram.ids]
            return
        self._clock += 1
        keep = keep | (self._capacity == len(self._gram))
        held = self._slot_of[rows] >= 0
        held_slots, held_factors = self._slot_of[rows[held]], factors[held]
        self._last_use[held_slots] = self._clock
        missing = np.r_[np.flatnonzero(~held & keep), np.flatnonzero(~held & ~keep)]
        new_rows, new_factors = rows[missing], factors[missing]
        room = min(np.count_nonzero(~held & keep), self._capacity - len(held_slots))
        new_slots = self._admit(new_rows[:room])

        def update(start: int) -> None:
            columns = slice(start, start + _BLOCK_COLUMNS)
            part = target[columns]
            _subtract_rows(part, self._store, held_slots, held_factors, start)
            for first in range(0, len(new_rows), _BLOCK_ROWS):
                raise_if_cancelled()
                some = slice(first, first + _BLOCK_ROWS)
                block = self._gram.block(new_rows[some], columns)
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
def _gather(
    precomputed: Floats, ids: Indices, new: Indices, order: Indices, columns: Indices, out: Floats
) -> None:
    """out[new, order] = precomputed[ids[new], columns]."""
    for h in range(len(new)):
        target, source = np.uintp(new[h]), np.uintp(ids[new[h]])
        for j in range(len(order)):
            out[target, np.uintp(order[j])] = precomputed[source, np.uintp(columns[j])]


@compiled
def _mirror(matrix: Floats, new: Indices, old: Indices) -> None:
    """Copy the `new` rows into the `old` rows' columns, eight at a time to fill cache lines."""
    for first in range(0, len(old), 8):
        last = first + 8 if first + 8 < len(old) else len(old)
        for h in range(len(new)):
            source = np.uintp(new[h])
            for k in range(first, last):
                target = np.uintp(old[k])
                matrix[target, source] = matrix[source, target]
