"""Reads `--special`: numbers such as -999 that stand for a state, and not for an amount.

Such a column gives a model two features: the number, which is blank at a code, and the code.
"""

import math
from collections.abc import Sequence

import polars as pl

from foldwise.errors import InputError
from foldwise.table.schema import Code


def count_codes(column: str, given: Sequence[str], numbers: pl.Series) -> tuple[Code, ...]:
    values = []
    for each in given:
        try:
            values.append(float(each.replace("−", "-")) + 0.0)
        except ValueError:
            values.append(math.nan)
        if not math.isfinite(values[-1]):
            raise InputError(
                f'--special has "{each}" for "{column}", which is not a number. Write it as '
                f'{column}=-999,-998, or pass --missing "{each}" to read such cells as blanks.'
            )
    numbers = numbers.cast(pl.Float64)
    return tuple(Code(value, int((numbers == value).sum())) for value in dict.fromkeys(values))


def split_codes(numbers: pl.Series, codes: Sequence[Code]) -> tuple[pl.Series, pl.Series]:
    """The numbers with a blank for each code, and each row's code, counted from 1, or else 0."""
    which = pl.zeros(len(numbers), pl.Int32, eager=True)
    for position, code in enumerate(codes, start=1):
        which += (numbers.cast(pl.Float64) == code.value).fill_null(False).cast(pl.Int32) * position
    return numbers.set(which > 0, None), which
