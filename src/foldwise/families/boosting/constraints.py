"""Reads `monotonic_cst` and `interaction_cst`."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from foldwise.arrays import Array, Mask
from foldwise.core.columns import Column
from foldwise.errors import InputError, suggestion

_PATH_FEATURES = {"no_interactions": 1, "pairwise": 2}


def read_directions(given: Any, columns: Sequence[Column], n_classes: int) -> Array | None:
    """1, -1 or 0 for each feature."""
    if given is None:
        return None
    if isinstance(given, Mapping):
        by_position = {_position("monotonic_cst", key, columns): to for key, to in given.items()}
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


def read_interactions(given: Any, columns: Sequence[Column]) -> tuple[Mask | None, int | None]:
    """The groups of features that may share a path, and the most features on one."""
    if given is None:
        return None, None
    if isinstance(given, str) and given in _PATH_FEATURES:
        return None, _PATH_FEATURES[given]
    if not _is_collection(given) or not all(map(_is_collection, given)):
        raise InputError(
            f'interaction_cst is {given!r}. Give "pairwise", "no_interactions", or lists of the '
            "columns that may interact, such as [[0, 1], [1, 2, 3]]."
        )
    groups = np.zeros((len(given) + 1, len(columns)), bool)
    for members, group in zip(groups, given, strict=False):
        members[[_position("interaction_cst", key, columns) for key in group]] = True
    groups[-1] = ~groups.any(axis=0)  # The columns that are not named make one more group.
    return groups, None


def _is_collection(value: Any) -> bool:
    return isinstance(value, list | tuple | set | frozenset | range | np.ndarray)


def _position(parameter: str, key: Any, columns: Sequence[Column]) -> int:
    names = [column.name for column in columns]
    if isinstance(key, Integral) and 0 <= int(key) < len(names):
        return int(key)
    if isinstance(key, str) and key in names:
        return names.index(key)
    raise InputError(
        f"{parameter} names {key!r}, which is no column of X. {suggestion(str(key), names)}"
    )
