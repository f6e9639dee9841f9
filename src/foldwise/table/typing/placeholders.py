"""Finds values that may be slips or may mean "none", and blanks that may mean 0."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import polars as pl

from foldwise.arrays import Floats, Indices
from foldwise.core.findings import Finding, finding
from foldwise.table.parse.cells import Cells, filled_values
from foldwise.table.raw import RawTable
from foldwise.table.schema import NumberProfile
from foldwise.table.spelling import PADDING, as_text, keys_of, level_keys

_ZERO_WORDS = ("-", "–", "—", "none", "nil", "无")
_CODE = re.compile(r"-?(9+[6-9]|99+[0-5]|77+|88+)(\.9+)?|-[7-9]")
_FAR_SPANS = 10
_FEWEST_ROWS = 30
_PROFILED_ROWS = 400  # With fewer, the profile's outer percentiles may be the outliers themselves.
_FAR_MICROSECONDS = 25 * 365 * 86_400e6


def is_code(value: float) -> bool:
    """Whether surveys and databases use this number for "no value": 99, 998, -999, 7777 or -9."""
    return _CODE.fullmatch(f"{value:.15g}") is not None


def odd_numbers(
    column: str, numbers: pl.Series, values: Floats, profile: NumberProfile, raw: RawTable
) -> list[Finding]:
    """Codes that stand apart from the other values, or else a few cells far from all the rest.

    `values` are the filled `numbers`.
    """
    found, knots = [], np.array(profile.quantiles)
    middle, bulk = knots[0] / 2 + knots[-1] / 2, knots[-2] / 2 - knots[1] / 2
    ends = ((1, knots[knots < min(middle, 0)]), (-1, knots[knots > middle]))
    for step, outer in () if profile.two_valued else ends:
        # The profile rules most columns out, which spares a sort of all their values.
        extreme, next_in = knots[::step][:2].tolist()
        is_far = abs(extreme / 2 - next_in / 2) / _FAR_SPANS > bulk or len(values) < _PROFILED_ROWS
        if not (is_far or (len(outer) and all(map(is_code, outer)))):
            continue
        distinct, counts = np.unique(values, return_counts=True)
        distinct, counts = distinct[::step], counts[::step]  # From this end of the column inward.
        if size := _codes_apart(distinct, counts):
            texts = [f"{value:.15g}" for value in distinct[:size]]
            found.append(_codes_finding(column, texts, int(counts[:size].sum())))
        elif size := _outliers(distinct, counts):
            row = (numbers == extreme).arg_max() or 0
            cell = {
                "text": f"{extreme:.15g}",
                "line": raw.line(row),
                "count": counts[:size].sum().item(),
            }
            rest = (f"{value:.6g}" for value in sorted(distinct[[size, -1]]))
            found.append(finding("table.outlier", "warning", column, **cell, rest=" … ".join(rest)))
    return found


def _codes_apart(distinct: Floats, counts: Indices) -> int:
    """How many of the first values are repeated codes that lie well apart from the rest."""
    leading = len(list(takewhile(is_code, distinct[:-2])))
    for size in range(leading, 0, -1):
        code, nearest, farthest = distinct[[size - 1, size, -1]]
        is_apart = abs(code - nearest) > abs(nearest - farthest) and abs(code) > 9
        if counts[:size].sum() > 1 and (is_apart or code < 0 <= nearest):
            return size
    return 0


def _outliers(distinct: Floats, counts: Indices) -> int:
    """How many of the first values are rare, and many times the span of the rest away from it."""
    rows = int(counts.sum())
    few = np.count_nonzero(counts[:-2].cumsum() <= max(3, rows // 200)) * (rows >= _FEWEST_ROWS)
    halves = distinct / 2  # Their differences cannot overflow.
    for size in range(few, 0, -1):
        if abs(halves[size - 1] - halves[size]) / _FAR_SPANS > abs(halves[size] - halves[-1]):
            return size
    return 0


def _codes_finding(column: str, texts: list[str], count: int) -> Finding:
    flags = " ".join(f'--missing "{each}"' for each in texts)
    words = {"text": ", ".join(texts), "flags": flags, "codes": ",".join(texts)}
    variant = "several" if len(texts) > 1 else "number"
    return finding("table.placeholder", "warning", column, **words, count=count, variant=variant)


def date_placeholders(cells: Cells, datetimes: pl.Series) -> list[Finding]:
    """A first or last date, such as 1900-01-01 or 9999-12-31, that is decades from the others."""
    ticks, found = datetimes.to_physical(), []
    rows = (ticks.arg_min() or 0, ticks.arg_max() or 0)
    if ticks[rows[1]] - ticks[rows[0]] > _FAR_MICROSECONDS:
        values = filled_values(ticks)
        for row in rows:
            rest = values[values != (extreme := float(ticks[row]))]
            gap, span = max(rest.min() - extreme, extreme - rest.max()), np.ptp(rest)
            is_odd = gap > 3 * span > 0 or not 1900 < datetimes[row].year < 2100
            if is_odd and gap > _FAR_MICROSECONDS:
                text = as_text(cells.series[row : row + 1])[0].strip(PADDING)
                count = int(np.count_nonzero(values == extreme))
                words: dict[str, Any] = {"text": text, "count": count}
                found.append(finding("table.placeholder", "warning", cells.name, **words))
    return found


def zero_words(cells: Cells, numbers: pl.Series) -> list[Finding]:
    """A dash or "none" where no cell is 0: spreadsheets and people write zero that way."""
    if not (cells.is_text and numbers.has_nulls()) or (numbers == 0).any():
        return []
    blanks = Cells(cells.series.filter(numbers.is_null()), cells.missing).distinct
    words = blanks.filter(pl.col("key").is_in(_ZERO_WORDS))
    values = {"text": words["text"].min(), "count": int(words["count"].sum())}
    return [finding("table.zero-word", "warning", cells.name, **values)] if words.height else []


def unused_missing(columns: Iterable[Cells], missing: Sequence[str]) -> list[Finding]:
    """The values given to --missing that no cell holds, as when several were joined by commas."""
    unused = {key: text for key, text in zip(keys_of(missing), missing, strict=True) if key}
    for cells in columns:
        if not unused:
            break
        keys, others = pl.Series(list(unused)), cells.series
        is_used = pl.repeat(False, len(keys), eager=True)
        if cells.bare is not None:
            codes = keys.cast(pl.Float64, strict=False)
            is_used = pl.Series([c is not None and (cells.bare == c).any() for c in codes])
            others = others.filter(cells.bare.is_null())
        is_used |= keys.is_in(level_keys(as_text(others.drop_nulls().unique())).implode())
        unused = {key: unused[key] for key in keys.filter(~is_used)}
    return [finding("table.unused-missing", "warning", text=str(t)) for t in unused.values()]
