"""The operations of an expression, on plain values. None is a blank.

A Python export includes this source, so it uses the standard library alone.
"""

import math
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import wraps
from typing import Any

# What `read_number` takes, in lower case.
PLAIN_NUMBER = "^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[+-]?[0-9]{1,4})?$"


def on_filled(function: Callable[..., Any]) -> Callable[..., Any]:
    """The operation gives a blank if an argument is one."""
    return wraps(function)(lambda *values: None if None in values else function(*values))


@on_filled
def add(first: float, *terms: float) -> float:
    for term in terms:  # `sum` would correct its rounding, and so differ from other targets.
        first += term
    return first


@on_filled
def subtract(left: float, right: float) -> float:
    return left - right


@on_filled
def multiply(left: float, right: float) -> float:
    return left * right


@on_filled
def divide(left: float, right: float) -> float:
    return left / right


@on_filled
def remainder(left: int, right: int) -> int:
    return left % right


@on_filled
def compare(left: float, right: float, sign: str) -> bool:
    return {"<": left < right, "<=": left <= right, ">": left > right, ">=": left >= right}[sign]


@on_filled
def equals(value: Any, *choices: Any) -> bool:
    return value in choices


@on_filled
def negated(test: bool) -> bool:
    return not test


def all_of(*tests: bool | None) -> bool | None:
    return False if False in tests else None if None in tests else True


def any_of(*tests: bool | None) -> bool | None:
    return True if True in tests else None if None in tests else False


def is_blank(value: Any) -> bool:
    return value is None


def first_filled(*values: Any) -> Any:
    return next((value for value in values if value is not None), None)


def switch(wanted: Any, *args: Any) -> Any:
    """The arguments are each choice and its result, and then the result if none is `wanted`."""
    branches = zip(args[:-1:2], args[1::2], strict=True) if wanted is not None else ()
    return next((result for choice, result in branches if choice == wanted), args[-1])


def case(*args: Any) -> Any:
    return switch(True, *args)


@on_filled
def absolute(number: float) -> float:
    return abs(number)


@on_filled
def is_finite(number: float) -> bool:
    return math.isfinite(number)


@on_filled
def lower(text: str) -> str:
    """Databases disagree about letters beyond ASCII, so an expression replaces those itself."""
    return text.encode().lower().decode()


@on_filled
def trim(text: str, characters: str) -> str:
    return text.strip(characters)


@on_filled
def trim_end(text: str, characters: str) -> str:
    return text.rstrip(characters)


@on_filled
def replace(text: str, changes: Any) -> str:
    for old, new in changes:
        text = text.replace(old, new)
    return text


@on_filled
def join(*texts: str) -> str:
    return "".join(texts)


@on_filled
def length(text: str) -> int:
    return len(text)


@on_filled
def position(text: str, part: str) -> int:
    return text.find(part) + 1


@on_filled
def substring(text: str, start: int, size: int | None = None) -> str:
    return text[max(start - 1, 0) :][: None if size is None else max(size, 0)]


@on_filled
def fits(text: str, glob: str) -> bool:
    return fnmatchcase(text, glob.replace("[^", "[!"))


@on_filled
def matches(text: str, regex: str) -> bool:
    return re.fullmatch(regex, text) is not None


@on_filled
def read_integer(text: str) -> int | None:
    return int(text) if re.fullmatch("[0-9]{1,4}", text) else None


@on_filled
def read_number(text: str) -> float | None:
    return float(text) if re.fullmatch(PLAIN_NUMBER, text) else None


@on_filled
def number_text(number: float) -> str:
    return repr(number + 0.0).removesuffix(".0")


@on_filled
def holds_number(cell: Any) -> bool:
    return isinstance(cell, int | float) and not isinstance(cell, bool)


@on_filled
def cell_number(cell: Any) -> float | None:
    return float(cell) if holds_number(cell) else None


@on_filled
def cell_text(cell: Any) -> str:
    return str(cell).lower() if isinstance(cell, bool) else str(cell)
