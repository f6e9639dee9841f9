"""Turns a frame or an array with categories into one float64 matrix, for estimators that take them.

A category becomes the position of its level. A blank or an unseen level becomes NaN.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from foldwise.arrays import Array, Floats
from foldwise.core.validation import check_finite, numeric_matrix
from foldwise.errors import FoldwiseWarning, InputError, suggestion

_PROBED_LEVELS = 100


@dataclass(frozen=True)
class Column:
    """An input column. `levels` is None for a number; ordered levels are split like numbers."""

    name: str
    levels: tuple[Any, ...] | None = None
    ordered: bool = False


def learn_columns(
    estimator: Any, X: Any, categorical_features: Any = None
) -> tuple[tuple[Column, ...], Floats]:
    """Describe and encode the training input, recording its width and names on the estimator.

    Text and categorical columns of a frame are categories. `categorical_features` marks others,
    by name, position or mask. A float64 array is copied only if its levels need renumbering.
    """
    if isinstance(categorical_features, str) and categorical_features == "from_dtype":
        categorical_features = None  # scikit-learn's name for our default.
    matrix = None
    if _is_matrix(X, has_categories=categorical_features is not None):
        matrix = numeric_matrix(estimator, X, reset=True, allow_nan=True)
    parts = list(_split(estimator, X, reset=True) if matrix is None else matrix.T)
    names = column_names(estimator)
    marked = _marked(categorical_features, names)
    columns = tuple(
        _describe(name, part, position in marked)
        for position, (name, part) in enumerate(zip(names, parts, strict=True))
    )
    return columns, _encode(columns, parts) if matrix is None else _recode(columns, matrix)


def encode_columns(estimator: Any, X: Any, columns: Sequence[Column]) -> Floats:
    """Encode new input as the training input was, after checking its width and names."""
    if _is_matrix(X, has_categories=any(column.levels is not None for column in columns)):
        return _recode(columns, numeric_matrix(estimator, X, reset=False, allow_nan=True))
    return _encode(columns, list(_split(estimator, X, reset=False)))


def _is_matrix(X: Any, has_categories: bool) -> bool:
    """Whether `X` can be read as float64 at once, without changing any category's value."""
    if isinstance(X, np.ndarray):
        return not has_categories or X.dtype == np.float64
    if sparse.issparse(X):
        return True
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    dtypes = frame.schema.values() if isinstance(frame, nw.DataFrame) else ()
    return not has_categories and all(dtype.is_numeric() for dtype in dtypes)


def _recode(columns: Sequence[Column], matrix: Floats) -> Floats:
    """Put positions in place of levels, copying the matrix only if they differ."""
    if all(column.levels is None for column in columns):
        return matrix
    recoded, counted = matrix, _counted_levels(columns)
    # Where each level is its own position, the columns need only one check between them.
    codes, sizes = matrix[:, list(counted)], np.array(list(counted.values()))
    has_others = ((codes < 0) | (codes >= sizes) | (codes > np.floor(codes))).any(axis=0)
    checked = {position for position, other in zip(counted, has_others, strict=True) if not other}
    for position, column in enumerate(columns):
        if column.levels is not None and position not in checked:
            codes = _level_positions(column.levels, matrix[:, position])
            if not np.array_equal(codes, matrix[:, position], equal_nan=True):
                recoded = matrix.copy() if recoded is matrix else recoded
                recoded[:, position] = codes
    return recoded


def _counted_levels(columns: Sequence[Column]) -> dict[int, int]:
    """The number of levels of each column whose levels are 0, 1, 2 and so on."""
    return {
        position: len(column.levels)
        for position, column in enumerate(columns)
        if column.levels and column.levels == tuple(range(len(column.levels)))
    }


def column_names(estimator: Any) -> list[str]:
    """The names seen in `fit`, or else x0, x1, ..."""
    default = [f"x{position}" for position in range(estimator.n_features_in_)]
    return list(getattr(estimator, "feature_names_in_", default))


def _split(estimator: Any, X: Any, *, reset: bool) -> Iterator[Any]:
    """Each column, as a Narwhals series or a NumPy vector."""
    from sklearn.utils.validation import check_array, validate_data

    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        # Without `object`, NumPy would turn the numbers in a list of mixed rows into text.
        array = check_array(
            X, dtype=None if hasattr(X, "dtype") else object, ensure_all_finite=False
        )
        validate_data(estimator, array, reset=reset, skip_check_array=True)
        return iter(array.T)
    if 0 in frame.shape:
        raise InputError(
            f"X is empty: its shape is {frame.shape}. Give at least one row and column."
        )
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    return frame.iter_columns()


def _marked(categorical_features: Any, names: list[str]) -> set[int]:
    if categorical_features is None:
        return set()
    if isinstance(categorical_features, str) or not np.iterable(categorical_features):
        raise InputError(
            f"categorical_features is {categorical_features!r}. "
            "Give a list of column names or positions, or a mask."
        )
    marks = list(categorical_features)
    if marks and all(isinstance(mark, bool | np.bool_) for mark in marks):
        if len(marks) != len(names):
            raise InputError(
                f"categorical_features is a mask of {len(marks)}, but X has {len(names)} columns."
            )
        return set(np.flatnonzero(marks).tolist())
    positions = set()
    for mark in marks:
        if isinstance(mark, str) and mark in names:
            positions.add(names.index(mark))
        elif isinstance(mark, int | np.integer) and 0 <= mark < len(names):
            positions.add(int(mark))
        else:
            raise InputError(
                f"categorical_features names {mark!r}, which is no column of X. "
                + suggestion(str(mark), names)
            )
    return positions


def _describe(name: str, part: Any, marked: bool) -> Column:
    declared = marked
    if isinstance(part, nw.Series):
        if part.dtype in (nw.Categorical, nw.Enum) and nw.is_ordered_categorical(part):
            return Column(name, tuple(part.cat.get_categories().to_list()), ordered=True)
        if part.dtype.is_temporal():
            raise InputError(
                f'Column "{name}" holds dates or times. Turn it into numbers, '
                "or use foldwise.fit, which does so."
            )
        declared |= part.dtype in (nw.Categorical, nw.Enum)
        marked = declared or part.dtype == nw.String
        if part.dtype == nw.Object:
            marked |= any(isinstance(value, str) for value in part.to_list())
        distinct = part.unique().drop_nulls().to_list() if marked else []
    elif marked:
        distinct = np.unique(part).tolist() if part.dtype.kind != "O" else list(set(part))
    if not marked:
        return Column(name)
    levels = [level for level in distinct if level is not None and level == level]
    levels.sort(key=lambda level: (isinstance(level, str), level))
    if not declared:
        _warn_of_numbers_as_text(name, levels)
    return Column(name, tuple(levels))


def _warn_of_numbers_as_text(name: str, levels: Sequence[Any]) -> None:
    """scikit-learn would read such a column as numbers, or fail on a stray "?"."""
    probe = levels[:: 1 + len(levels) // _PROBED_LEVELS]
    if probe and sum(map(_reads_as_number, probe)) >= 0.9 * len(probe):
        warnings.warn(
            f'Column "{name}" holds numbers as text, so its {len(levels):,} values are taken as '
            "categories without an order. Convert it to numbers or, if these are codes, name it "
            "in categorical_features.",
            FoldwiseWarning,
            stacklevel=2,
        )


def _reads_as_number(level: Any) -> bool:
    try:
        float(level)
    except (TypeError, ValueError):
        return False
    return True


def _encode(columns: Sequence[Column], parts: list[Any]) -> Floats:
    matrix = np.empty((len(parts[0]), len(parts)), order="F")
    for position, (column, part) in enumerate(zip(columns, parts, strict=True)):
        if column.levels is None:
            matrix[:, position] = _numbers(column.name, part)
        else:
            matrix[:, position] = _level_positions(column.levels, part)
    check_finite(matrix, [column.name for column in columns], allow_nan=True)
    return matrix


def _numbers(name: str, part: Any) -> Floats:
    if isinstance(part, nw.Series):
        values = part.to_numpy()
        part = (
            np.where(part.is_null().to_numpy(), np.nan, values)
            if values.dtype == object
            else values
        )
    try:
        return np.asarray(part, dtype=np.float64)
    except ValueError as error:
        raise InputError(
            f'Column "{name}" should hold numbers ({error}). '
            "Correct the value, or name the column in categorical_features when fitting."
        ) from None


def _level_positions(levels: tuple[Any, ...], part: Any) -> Array:
    if isinstance(part, np.ndarray) and part.dtype.kind == "f" and levels:
        known = np.asarray(levels)
        if known.dtype.kind == "f" and (np.diff(known) > 0).all():
            nearest = np.searchsorted(known, part).clip(max=len(known) - 1)
            return np.where(known[nearest] == part, nearest, np.nan)
    if isinstance(part, nw.Series) and part.implementation.is_pandas():
        codes, distinct = part.to_native().factorize()  # A blank has the code -1.
        return np.append(_level_positions(levels, np.asarray(distinct, object)), np.nan)[codes]
    position_of = {level: position for position, level in enumerate(levels)}
    values = part.to_list() if isinstance(part, nw.Series) else part.tolist()
    return np.fromiter(map(position_of.get, values, repeat(np.nan)), np.float64, len(values))
