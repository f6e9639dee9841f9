"""Exact neighbourhoods, from a rough index: a matrix product, or scikit-learn's.

The index only proposes rows. Their distances are computed again by subtraction, and a query is
widened until no row that it left out could be as near as the last neighbour.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.errors import InputError
from foldwise.runtime.blas import openmp, serial_blas
from foldwise.runtime.jit import kernel
from foldwise.runtime.threads import map_threads

# Each metric's order as a Minkowski distance. Order 0 counts the columns that differ.
_ORDERS = {
    "euclidean": 2.0,
    "l2": 2.0,
    "manhattan": 1.0,
    "cityblock": 1.0,
    "l1": 1.0,
    "chebyshev": math.inf,
    "cosine": 2.0,
    "hamming": 0.0,
}
METRICS = ("minkowski", *_ORDERS)
ALGORITHMS = ("auto", "brute", "kd_tree", "ball_tree")

# Distances are equal if they differ by less than this share, as 0.3 - 0.2 and 0.2 - 0.1 do.
TIE = 1e-12
# Weights that should add up to a whole number may fall short of it by this share.
SHORTFALL = 1e-9

_QUERIES_PER_TASK = 1024
_NEIGHBOURS_PER_TASK = 2**19
_MOST_PRODUCT_POINTS = 4096  # Up to here, importing scikit-learn's index costs more than it saves.


class Neighborhoods(NamedTuple):
    """The points nearest to `q` queries, nearest first. Tied distances are exactly equal."""

    queries: Indices  # (q,): row numbers of the queries.
    points: Indices  # (q, width)
    distances: Floats  # (q, width)


class _ProductIndex:
    """Proposes the nearest points by Euclidean distance, from one matrix product."""

    def __init__(self, points: Floats) -> None:
        self._doubled, self._squares = -2 * points.T, np.einsum("pc,pc->p", points, points)

    def kneighbors(self, queries: Floats, count: int) -> tuple[Floats, Indices]:
        """Rough distances, and the points. The farthest comes last, and the rest in any order."""
        squares = queries @ self._doubled
        squares += self._squares
        points = np.argpartition(squares, count - 1, axis=1)[:, :count]
        own = np.einsum("qc,qc->q", queries, queries)[:, None]
        return np.sqrt((np.take_along_axis(squares, points, axis=1) + own).clip(min=0)), points


class Index:
    """The distinct rows of a table, as `points`, in an order independent of the table's.

    Point i stands for the rows `members[starts[i] : starts[i + 1]]`, so a thousand copies of a row
    cost a query no more than one does.
    """

    def __init__(self, rows: Floats, metric: str, p: float, algorithm: str, leaf_size: int) -> None:
        self._metric = metric
        self._order = float(_ORDERS.get(metric, p))
        rows = self._coordinates(rows)
        as_bytes = rows.view(np.dtype((np.void, rows.strides[0]))).ravel()
        self.members = np.argsort(as_bytes, kind="stable")
        rows = rows[self.members]
        self.starts = np.flatnonzero(np.r_[True, (rows[1:] != rows[:-1]).any(axis=1), True])
        self.points = rows[self.starts[:-1]]
        # The index expands |u - v|², which loses the digits of columns far from zero.
        sample = np.sort(self.points[:: max(1, len(self.points) // 64)], axis=0)
        self._centre = sample[len(sample) // 2]
        self._rough_index = self._build(algorithm, leaf_size)

    def search(
        self, X: Floats, totals: Floats, wanted: float, visit: Callable[[Neighborhoods], None]
    ) -> None:
        """Call `visit` with each row's neighbourhood, in batches and from several threads.

        A neighbourhood holds the nearest points whose `totals` of weight add up to `wanted`, and
        every point that ties with the last of them. Points after those are padding.
        """
        queries = self._coordinates(X)
        pending = np.arange(len(queries))
        width = math.ceil(wanted / min(1.0, totals.mean())) + 2

        def search_batch(batch: Indices) -> Indices:
            points, distances, bound = self._nearest(queries[batch], width)
            enough = np.cumsum(totals[points], axis=1) >= wanted * (1 - SHORTFALL)
            radius = distances[np.arange(len(batch)), enough.argmax(axis=1)]
            done = (enough[:, -1] & (radius * (1 + 2 * TIE) < bound)) | np.isposinf(bound)
            if np.isinf(radius[done]).any():
                raise InputError(
                    f"Distances from row {batch[done][radius[done].argmax()]} of X overflow. "
                    "Correct that row, or standardise the columns."
                )
            visit(Neighborhoods(batch[done], points[done], self._in_own_units(distances[done])))
            return batch[~done]

        with serial_blas():
            while len(pending):
                if 3 * width > len(self.points) or self._rough_index is None:
                    width = len(self.points)
                size = min(_QUERIES_PER_TASK, max(1, _NEIGHBOURS_PER_TASK // width))
                batches = np.array_split(pending, math.ceil(len(pending) / size))
                pending = np.concatenate(map_threads(search_batch, batches))
                width = 4 * width + 16

    def nearest_rows(self, X: Floats, count: int) -> tuple[Floats, Indices]:
        """The distances to, and the numbers of, the `count` rows nearest to each of `X`."""
        copies = np.diff(self.starts)
        distances = np.empty((len(X), count))
        rows = np.empty((len(X), count), np.intp)

        def expand(found: Neighborhoods) -> None:
            reached = np.cumsum(copies[found.points], axis=1).clip(max=count)
            taken = np.diff(reached, axis=1, prepend=0)
            firsts = np.repeat(self.starts[found.points] - (reached - taken), taken.ravel())
            rows[found.queries] = self.members[firsts.reshape(-1, count) + np.arange(count)]
            distances[found.queries] = np.repeat(found.distances, taken.ravel()).reshape(-1, count)

        self.search(X, copies.astype(np.float64), count, expand)
        return distances, rows

    def _coordinates(self, X: Floats) -> Floats:
        """A contiguous copy without negative zeros; for the cosine, rows of unit length."""
        if self._metric == "cosine":
            largest = np.abs(X).max(axis=1, keepdims=True)
            # A row of zeros gets an axis of its own, at right angles to every other row.
            X = np.hstack([X / np.where(largest > 0, largest, 1), largest == 0])
            X /= np.linalg.norm(X, axis=1, keepdims=True)
        return np.add(X, 0.0, order="C", dtype=np.float64)

    def _in_own_units(self, distances: Floats) -> Floats:
        if self._metric == "cosine":
            # Parallel rows differ by the rounding of their lengths.
            return np.where(distances < 1e-14, 0.0, distances**2 / 2)
        return distances

    def _build(self, algorithm: str, leaf_size: int) -> Any:
        """The rough index, or None where comparing with every point is quicker or safer."""
        if len(self.points) < 64 or 0 < self._order < 1 or not self._within_range(self.points):
            return None
        named = {0.0: "hamming", math.inf: "chebyshev"}.get(self._order)
        if named == "hamming" and algorithm == "kd_tree":  # Which does not take that metric.
            algorithm = "ball_tree"
        n_points, n_columns = self.points.shape
        # On few points or many columns, a tree would prune too little to beat a matrix product.
        prunes = n_points > _MOST_PRODUCT_POINTS and n_columns <= math.log2(n_points / 64)
        if algorithm == "auto" and self._order == 2 and not prunes:
            algorithm = "brute"
        if algorithm == "brute" and self._order == 2 and n_points <= _MOST_PRODUCT_POINTS:
            return _ProductIndex(self.points - self._centre)
        from sklearn.neighbors import NearestNeighbors

        index = NearestNeighbors(algorithm=algorithm, leaf_size=leaf_size, n_jobs=1)
        index.set_params(**({"metric": named} if named else {"p": self._order}))
        return index.fit(self.points - self._centre)

    def _within_range(self, X: Floats) -> bool:
        """Whether the index can raise these rows' differences to its power without overflow."""
        power = self._order if 2 < self._order < math.inf else 2
        limit = 1e280 ** (1 / power) / 4
        return bool(max(X.max(), -X.min()) < limit)

    def _nearest(self, queries: Floats, width: int) -> tuple[Indices, Floats, Floats]:
        """`width` points per query, their distances, and a distance that all others exceed."""
        if width == len(self.points):
            points = np.tile(np.arange(width), (len(queries), 1))
            bound = np.full(len(queries), np.inf)
        elif self._within_range(queries):
            points, bound = self._query_index(queries - self._centre, width)
        else:
            points, bound = np.zeros((len(queries), width), np.intp), np.zeros(len(queries))
        distances = np.empty(points.shape)
        _distances(queries, self.points, points, self._order, distances)
        order = np.argsort(distances, axis=1, kind="stable")
        distances = np.take_along_axis(distances, order, axis=1)
        _equalise_ties(distances)
        return np.take_along_axis(points, order, axis=1), distances, bound

    def _query_index(self, centred: Floats, width: int) -> tuple[Indices, Floats]:
        with openmp().limit(limits=1):  # Our own threads already fill the cores.
            rough, points = self._rough_index.kneighbors(centred, width)
        reach = rough[:, -1]
        rounding = 4 * (centred.shape[1] + 4) * np.finfo(float).eps
        if self._order == 2:
            # A point within reach of the query q is within |q| + reach of the centre.
            error = rounding * (np.linalg.norm(centred, axis=1) + reach) ** 2
            bound = np.sqrt((reach**2 - error).clip(min=0))
        else:
            size = np.abs(centred).max(axis=1) if self._order else 0
            bound = reach - rounding * (size + reach)
        # Powers of smaller distances underflow in the index.
        smallest = 1e-280 ** (1 / self._order) if 1 < self._order < math.inf else 0
        # Sorted, so that tied points are added up in one order, however wide the query.
        return np.sort(points, axis=1).astype(np.intp), np.where(reach > smallest, bound, 0)


@kernel(fastmath=("reassoc",))
def _distances(queries: Floats, points: Floats, chosen: Indices, p: float, out: Floats) -> None:
    """out[i, j] = the Minkowski distance of order `p` from query i to the point chosen[i, j]."""
    columns = queries.shape[1]
    for i in range(chosen.shape[0]):
        for j in range(chosen.shape[1]):
            point = np.uintp(chosen[i, j])
            total = 0.0
            if p == 2.0:
                for c in range(columns):
                    gap = queries[i, c] - points[point, c]
                    total += gap * gap
                if 1e-280 < total < 1e280:
                    out[i, j] = math.sqrt(total)
                    continue
            total = largest = differing = 0.0
            for c in range(columns):
                gap = abs(queries[i, c] - points[point, c])
                total += gap
                largest = gap if gap > largest else largest
                differing += 1.0 if gap > 0.0 else 0.0
            if p == 0.0:
                total = differing / columns
            elif p == math.inf:
                total = largest
            elif p != 1.0 and 0.0 < largest < math.inf:
                total = 0.0
                for c in range(columns):
                    total += (abs(queries[i, c] - points[point, c]) / largest) ** p
                total = largest * total ** (1.0 / p)
            out[i, j] = total


@kernel
def _equalise_ties(distances: Floats) -> None:
    """In each ascending row, give tied distances the value of the first of them."""
    for i in range(distances.shape[0]):
        for j in range(1, distances.shape[1]):
            if distances[i, j] <= distances[i, j - 1] * (1 + TIE):
                distances[i, j] = distances[i, j - 1]
