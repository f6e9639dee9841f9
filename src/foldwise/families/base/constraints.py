"""Reads `monotonic_cst`, and other parameters that name columns."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.core.columns import Column
from foldwise.errors import InputError, suggestion
from foldwise.families.base.outline import range_labels

_MOST_CUTS = 100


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


def read_cuts(
    parameter: str, column: str, given: Any, x: Floats | None = None, rising: bool = True
) -> tuple[float, ...]:
    """Distinct numbers for a column. Given its values `x`, every band must hold some of them."""
    numbers = []
    for each in given if is_collection(given) else [given]:
        try:
            numbers.append(float(str(each).replace("−", "-")) + 0.0)
        except ValueError:
            numbers.append(math.nan)
        if not math.isfinite(numbers[-1]):
            raise InputError(
                f'{parameter} has "{each}" for "{column}", which is not a finite number. '
                "Write it as 25 or 0.5."
            )
    listed = ", ".join(f"{each:.15g}" for each in numbers) or "nothing"
    start = f'{parameter} has {listed} for "{column}"'
    if not rising:
        return tuple(dict.fromkeys(numbers))
    if not 0 < len(numbers) <= _MOST_CUTS or numbers != sorted(set(numbers)):
        raise InputError(f"{start}. Give from 1 to {_MOST_CUTS} cuts, each above the one before.")
    if x is not None:
        x = x[~np.isnan(x)]
        counts = np.bincount(np.searchsorted(numbers, x), minlength=len(numbers) + 1)
        if not counts.all():
            band = range_labels(np.array(numbers))[counts.argmin()]
            span = f"The column runs from {x.min():.15g} to {x.max():.15g}. " if len(x) else ""
            raise InputError(
                f"{start}, but no row is in the band {band}, so it can have no points. "
                f"{span}A cut is the top of its band. Move or remove one."
            )
    return tuple(numbers)
