"""Reads `monotonic_cst`, and other parameters that name columns."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from foldwise.arrays import Array
from foldwise.core.columns import Column
from foldwise.errors import InputError, suggestion


def read_directions(given: Any, columns: Sequence[Column], n_classes: int) -> Array | None:
    """1, -1 or 0 for each feature."""
    if given is None:
        return None
    if isinstance(given, Mapping):
        by_position = {
            column_position("monotonic_cst", key, columns): to for key, to in given.items()
        }
        given = [by_position.get(at, 0) for at in range(len(columns))]
    if np.shape(given) != (len(columns),):
        raise InputError(
            f"monotonic_cst has shape {np.shape(given)}, but X has {len(columns)} columns. "
            "Give one value for each column, or a dict from names to values."
        )
    for column, direction in zip(columns, given, strict=True):
        if direction not in (-1, 0, 1):
            raise InputError(
                f'monotonic_cst is {direction!r} for "{column.name}". '
                "Give 1 to rise, -1 to fall, or 0."
            )
        if direction and column.levels is not None and not column.ordered:
            raise InputError(
                f'monotonic_cst names "{column.name}", whose levels have no order. '
                "Make it an ordered category, or give 0."
            )
    if n_classes > 2 and any(given):
        raise InputError(
            f"monotonic_cst is for two classes or a quantity, and y has {n_classes} classes. "
            "Leave it as None."
        )
    return np.array(given, np.int8)


def is_collection(value: Any) -> bool:
    return isinstance(value, list | tuple | set | frozenset | range | np.ndarray)


def column_position(parameter: str, key: Any, columns: Sequence[Column]) -> int:
    names = [column.name for column in columns]
    if isinstance(key, Integral) and 0 <= int(key) < len(names):
        return int(key)
    if isinstance(key, str) and key in names:
        return names.index(key)
    raise InputError(
        f"{parameter} names {key!r}, which is no column of X. {suggestion(str(key), names)}"
    )
