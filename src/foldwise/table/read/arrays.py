"""Makes one table of scikit-learn's `X` and `y`."""

import os
from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np
import polars as pl

from foldwise.errors import InputError
from foldwise.table.options import find_column
from foldwise.table.read.frames import read_frame
from foldwise.table.spelling import tidy_name


def is_values(target: Any, table: Any) -> bool:
    """Whether `target` holds each row's outcome, and is not the name of a column."""
    if isinstance(target, tuple) and hasattr(table, "iloc"):
        return target not in list(table.columns)  # pandas can name a column by a tuple.
    return isinstance(target, Sized) and not isinstance(target, str | bytes)


def as_frame(X: Any, features: Sequence[str] | None = None) -> Any:
    """A list of dicts as a frame, or a NumPy array as one whose columns are x0, x1 and so on.

    `features` are a model's columns. An array has no names to match, so it must have them all.
    """
    if isinstance(X, list) and X and isinstance(X[0], Mapping):
        return from_records(X)
    if not isinstance(X, np.ndarray):
        return X
    if X.ndim == 1 and X.dtype.names:
        return pl.DataFrame([_series(X[name]).alias(name) for name in X.dtype.names])
    if X.ndim != 2:
        raise InputError(f"X has the shape {X.shape}. Give it rows and columns: two dimensions.")
    names = [f"x{position}" for position in range(X.shape[1])]
    if features is not None and list(features) != names:
        if not features or list(features) != [f"x{position}" for position in range(len(features))]:
            raise InputError(
                "X is an array, but the model was fitted on named columns. "
                "Give a frame with those names."
            )
        raise InputError(
            f"X has {len(names):,} columns, but the model was fitted on {len(features):,}. "
            "Give the same columns, in the same order."
        )
    return pl.DataFrame([_series(X[:, at]).alias(name) for at, name in enumerate(names)])


def from_records(records: Sequence[Any]) -> pl.DataFrame:
    """A key that one record lacks is a blank there."""
    for number, record in enumerate(records, start=1):
        if not isinstance(record, Mapping):
            raise InputError(
                f"Record {number} is a {type(record).__name__}. Give a dict from columns to values."
            )
    names = dict.fromkeys(name for record in records for name in record)
    return pl.DataFrame(
        [from_cells([each.get(name) for each in records]).alias(str(name)) for name in names]
    )


def with_target(X: Any, y: Any, name: str | None = None) -> tuple[Any, str]:
    """The frame `X` with `y` as a column, and that column's name: `name`, y's own, or "target"."""
    if isinstance(X, pl.LazyFrame):
        X = X.collect()
    if isinstance(X, str | os.PathLike) or not hasattr(X, "columns"):
        raise InputError(
            f"The target is given as values, so X must be a frame or a NumPy array, but it is a "
            f"{type(X).__name__}. For a file, give the name of the target's column."
        )
    y = _one_column(y)
    _check_rows(X, y)
    own = getattr(y, "name", None)
    name = name or tidy_name("" if own is None else str(own))
    labels = [str(label) for label in X.columns]
    if (taken := find_column(name or "target", labels)) is not None:
        if _cells(X[X.columns[labels.index(taken)]]).to_list() == _cells(y).to_list():
            return X, taken  # The target was never taken out of X.
        if name:
            raise InputError(
                f'The target is named "{name}", and X has a column "{taken}" with other values. '
                "Drop that column if the target was made from it. Otherwise rename one of the two."
            )
    if not name:
        name = "target"
        while find_column(name, labels):
            name = f"the {name}"
    if isinstance(X, pl.DataFrame):
        return X.with_columns(_cells(y).alias(name)), name
    X = X.set_axis(labels, axis="columns")  # A new frame, so the caller's stays as it was.
    X[name] = y.array if hasattr(y, "iloc") else np.array(y.to_list(), dtype=object)
    return X, name


def _one_column(y: Any) -> Any:
    """A pandas or Polars series."""
    if not hasattr(y, "shape"):
        y = np.array(y, dtype=object)
    if len(y.shape) != 1 and y.shape[1:] != (1,):
        raise InputError(f"The target has the shape {y.shape}. Give one value for each row of X.")
    if hasattr(y, "columns"):
        return y[y.columns[0]]
    if hasattr(y, "iloc") or isinstance(y, pl.Series):
        return y
    return _series(np.asarray(y).ravel())


def _check_rows(X: Any, y: Any) -> None:
    if len(X) != len(y):
        raise InputError(
            f"X has {len(X):,} rows, but the target has {len(y):,} values. Give one for each row."
        )
    # pandas would pair these by label, and scikit-learn by position.
    if hasattr(X, "iloc") and hasattr(y, "iloc") and not X.index.equals(y.index):
        raise InputError(
            "X and the target have different indexes, so their rows may not belong together. "
            "Pass y.loc[X.index] to pair them by label, or y.to_numpy() to pair them by position."
        )


def _cells(column: Any) -> pl.Series:
    """A pandas or Polars series, as the reader of frames takes it."""
    if isinstance(column, pl.Series):
        return column.fill_nan(None) if column.dtype.is_float() else column
    return read_frame(column.reset_index(drop=True).to_frame("cells"), None).frame["cells"]


def _series(values: np.ndarray[Any, Any]) -> pl.Series:
    if values.dtype.kind in "Mm":
        return pl.Series(values.astype(f"{values.dtype.kind}8[us]"))
    if values.dtype.kind in "biuf":
        return pl.Series(np.ascontiguousarray(values), nan_to_null=True)
    return from_cells(values.tolist())


def from_cells(values: list[Any]) -> pl.Series:
    """Of one type if they allow it, and otherwise of their texts."""
    cells = [_plain(cell) for cell in values]
    kinds = {type(cell) for cell in cells if cell is not None}
    if len(kinds) > 1 and kinds != {int, float}:
        cells = [None if cell is None else str(cell) for cell in cells]
    return pl.Series(cells, strict=False)


def _plain(cell: Any) -> Any:
    """A Python value, with None for NaN and for pandas' blanks."""
    if type(cell).__name__ == "NAType" or cell != cell:
        return None
    return cell.item() if isinstance(cell, np.generic) else cell
