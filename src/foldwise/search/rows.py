"""Takes a fold's rows from whatever scikit-learn accepts as input, and joins them again."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing, indexable  # Both are public, despite the underscore.

from foldwise.arrays import Indices
from foldwise.errors import InputError

_VALIDATION_SETS = ("X_val", "y_val", "sample_weight_val")


def count_rows(data: Any) -> int | None:
    """The number of rows, or None for something that has none."""
    if isinstance(data, str | bytes | Mapping):
        return None
    if (shape := getattr(data, "shape", None)) is not None:
        return shape[0] if len(shape) else None
    if hasattr(data, "__len__"):
        return len(data)
    return count_rows(np.asarray(data)) if hasattr(data, "__array__") else None


def sliceable(X: Any, y: Any) -> tuple[Any, Any]:
    """`X` and `y` in containers whose rows can be taken, if they have the same number."""
    plain = all(type(part) is np.ndarray or hasattr(part, "iloc") for part in (X, y))
    if plain and X.shape[:1] == y.shape[:1] != ():
        return X, y
    return indexable(X, y)


def take(data: Any, rows: Indices) -> Any:
    """The given rows, in the same kind of container."""
    if data is None:
        return None
    return data[rows] if type(data) is np.ndarray else _safe_indexing(data, rows)


def take_pairs(X: Any, rows: Indices, train: Indices) -> Any:
    """The block of a precomputed kernel or distance matrix between `rows` and the training rows."""
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(
            "X should be a square kernel matrix, as an array or a sparse matrix, because the "
            f"estimator takes precomputed values. It is a {type(X).__name__} of shape {shape}."
        )
    return (X if sparse.issparse(X) else np.asarray(X))[np.ix_(rows, train)]


def take_params(params: Mapping[str, Any], n_rows: int | None, rows: Indices) -> dict[str, Any]:
    """Fit parameters for the given rows: those with one entry per row are cut, the rest kept."""
    return {
        name: take(indexable(value)[0], rows)
        if name not in _VALIDATION_SETS and value is not None and count_rows(value) == n_rows
        else value
        for name, value in params.items()
    }


def stack(top: Any, bottom: Any) -> Any:
    """One table above another, or None if joining them could change a column's type."""
    if sparse.issparse(top) and sparse.issparse(bottom):
        return sparse.vstack([top, bottom], format="csr")
    if isinstance(top, np.ndarray) and isinstance(bottom, np.ndarray):
        return np.concatenate([top, bottom])
    frames = [nw.from_native(part, eager_only=True, pass_through=True) for part in (top, bottom)]
    if all(isinstance(frame, nw.DataFrame) for frame in frames):
        upper, lower = frames
        if upper.schema == lower.schema and (both := nw.concat(frames)).schema == upper.schema:
            return both.to_native()
    return None
