"""What an exported model calls. Its source is included, so it uses the standard library alone."""

import math
import re
import unicodedata
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from datetime import date, datetime
from numbers import Number
from typing import Any

BLANK = math.nan  # Every comparison with it is false.
PLAIN = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")
ISO_DATE = re.compile(r"[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}(:[0-9]{2})?)?")


def curve(x: float, knots: Any, values: Any, blank: float) -> float:
    """Straight between the knots, and flat beyond them."""
    if x != x:
        return blank
    at = bisect_right(knots, x)
    if at == 0 or at == len(knots):
        return values[at - 1 if at else 0]
    slope = (values[at] - values[at - 1]) / (knots[at] - knots[at - 1])
    return slope * (x - knots[at - 1]) + values[at - 1]


def band_of(x: float, cuts: Any) -> int:
    """A cut is the top of its band. The last band is for blanks."""
    return bisect_left(cuts, x) if x == x else len(cuts) + 1


def softmax(*scores: float) -> list[float]:
    """Probabilities, from a score for each class or from the log odds of the second of two."""
    if len(scores) == 1:
        odds = math.exp(-abs(scores[0]))
        low, high = odds / (1 + odds), 1 / (1 + odds)
        return [low, high] if scores[0] > 0 else [high, low]
    top = max(scores)
    parts = [math.exp(score - top) for score in scores]
    whole = math.fsum(parts)
    return [part / whole for part in parts]


def unknown(column: str, cell: Any) -> None:
    """Called for a new level, and for a text that is no number or date."""
    message = f"Column {column!r} has {cell!r}, which the model does not know."
    warnings.warn(f"{message} It counts as a blank, or as a rare level.", stacklevel=2)


def plain_cell(cell: Any) -> Any:
    """NumPy's, pandas' and decimal values as Python's own, with None for every kind of blank."""
    if cell is None or type(cell).__name__ in ("NAType", "NaTType") or cell != cell:
        return None
    if isinstance(cell, Number) and not isinstance(cell, int):
        return float(str(cell)) if "int" not in type(cell).__name__ else int(str(cell))
    return cell


def by_formulas(cell: Any, column: Mapping[str, Any]) -> list[float]:
    """The features of a number or a date, in whatever form its cell has it."""
    cell = plain_cell(cell)
    *features, is_in_doubt = column["formulas"](cell)
    if is_in_doubt:
        raise ValueError(
            f"Column {column['name']!r} has {cell!r}, a form that one record alone does not "
            "explain. Give a number as a number, and a date as 2025-01-31 without a time zone."
        )
    if (
        features[0] is None
        and isinstance(cell, str)
        and cell.strip().lower() not in column["blanks"]
    ):
        unknown(column["name"], cell)
    return [BLANK if each is None else each for each in features]


def number_in(cell: Any, column: Mapping[str, Any]) -> float:
    if cell is None:
        return BLANK
    is_plain = type(cell) is str and column["decimal"] == "." and PLAIN.fullmatch(cell)
    if is_plain or type(cell) is float or type(cell) is int:
        number = float(cell)
        return number if number - number == 0 and number not in column["missing"] else BLANK
    return by_formulas(cell, column)[0]


def special_code(number: float, codes: Mapping[float, int]) -> tuple[float, int]:
    """The number, which is blank if it is a code, and which code it is, or 0."""
    return (BLANK, codes[number]) if number in codes else (number, 0)


def date_in(cell: Any, column: Mapping[str, Any]) -> list[float]:
    text = str(cell)
    if isinstance(cell, str | date) and ISO_DATE.fullmatch(text) and not column["missing"]:
        try:
            time = datetime.fromisoformat(text)
        except ValueError:
            return by_formulas(cell, column)
        return [time.weekday() if p == "weekday" else getattr(time, p) for p in column["parts"]]
    return by_formulas(cell, column)


def level_key(text: str, column: Mapping[str, Any]) -> str:
    """Texts with the same key are one level: " Ｙes." and "yes", 7.0 and 7, but not 007 and 7."""
    if column["exact"]:
        return unicodedata.normalize("NFC", text).strip(column["padding"])
    key = unicodedata.normalize("NFKC", text).strip(column["padding"])
    key = re.sub(r"\A(-?[0-9]+)\.0+\Z", r"\1", re.sub(r"[^\S\x1c-\x1f]+", " ", key).lower())
    ends_a_word = re.search(r"\w[.。]\Z", key) or (
        key[-1:] in (".", "。") and key[:-1] and unicodedata.category(key[-2]).startswith("M")
    )
    return key[:-1] if ends_a_word else key


def level_in(cell: Any, column: Mapping[str, Any]) -> float:
    """The level's position."""
    if type(cell) is str and cell in column["spellings"]:
        return column["spellings"][cell]
    if (cell := plain_cell(cell)) is None:
        return BLANK
    text = str(cell).lower() if type(cell).__name__ == "bool" else str(cell)
    if type(cell) is float:  # Training may have written it with other digits.
        text = column["floats"].get(cell, text.removesuffix(".0"))
    if (key := level_key(text, column)) in column["keys"]:
        return column["keys"][key]
    if key in column["blanks"]:
        return BLANK
    unknown(column["name"], cell)
    return column["new"]
