"""Decides each column's kind from all of its cells, and says what was decided."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl
from msgspec import structs

from foldwise.core.findings import Finding, Severity, finding
from foldwise.errors import InputError
from foldwise.runtime.threads import map_threads
from foldwise.table import limits
from foldwise.table.options import ReadOptions, Roles
from foldwise.table.parse.ambiguity import TableParser
from foldwise.table.parse.cells import Cells, Parsed, filled_values, is_whole, text_counts
from foldwise.table.parse.dates import PARTS, date_part
from foldwise.table.parse.levels import find_levels, in_order, level_positions, pool
from foldwise.table.parse.profiles import number_profile
from foldwise.table.parse.zones import mixed_zones
from foldwise.table.raw import RawTable, excerpt
from foldwise.table.schema import Code, Column, Level, NumberFormat
from foldwise.table.spelling import PADDING
from foldwise.table.typing.identifiers import (
    are_masked_codes,
    has_code_name,
    has_id_name,
    kind_of_texts,
    numbers_are_ids,
    texts_are_named_ids,
)
from foldwise.table.typing.placeholders import date_placeholders, odd_numbers, zero_words
from foldwise.table.typing.special_codes import count_codes, split_codes

Kind: TypeAlias = Literal["number", "category", "date", "id", "text", "constant"]
_THREADED_ROWS = 50_000
_DATE_NAME = re.compile(
    r"(?i:(?:^|[^a-z])(?:date|dob|joined|since)(?:$|[^a-z]))|[a-z]Date|日期|生日"
)
_CLOCK_TIME = r"^[0-9]{1,2}:[0-5][0-9](?::[0-5][0-9](?:\.[0-9]+)?)? ?(?:am|pm)?$"


@dataclass
class Typed:
    """What a column turned out to be. `column` and `values` are set if a model can use it."""

    name: str
    kind: Kind = "constant"
    missing: int = 0
    column: Column | None = None
    values: pl.Series | None = None
    findings: list[Finding] = field(default_factory=list)

    def note(self, code: str, severity: Severity = "info", **values: Any) -> None:
        self.findings.append(finding(f"table.{code}", severity, self.name, **values))

    def leave_out(self, kind: Kind, code: str, **values: Any) -> None:
        """Mark the column as unused, and keep only the findings that explain why."""
        self.kind = kind
        self.findings = [each for each in self.findings if each.code.startswith("mixed")]
        self.note(code, **values)


def examples(texts: Sequence[str] | dict[str, int], most: int = 3) -> str:
    """A few texts, shortened and quoted, for a finding in any language."""
    shown = [excerpt(text) for text in list(texts)[:most]]
    return ", ".join(f'"{text}"' for text in shown) + (", …" if len(texts) > most else "")


def is_mostly_read(parsed: Parsed) -> bool:
    """Whether the unreadable cells are typing errors among values, and not levels like "3+"."""
    read, unread = parsed.values.count(), sum(parsed.unreadable.values())
    if unread == 0 or read == 0:
        return read > 0
    distinct = parsed.values.drop_nulls().n_unique()
    if distinct > 10:
        return unread <= 0.1 * (read + unread) or (unread < read and len(parsed.unreadable) <= 3)
    return unread <= 0.01 * read or (unread == 1 and distinct >= 3)


def holds_codes(cells: Cells, numbers: pl.Series) -> bool:
    """Whether whole numbers have leading zeros, or more digits than a float keeps."""
    if not is_whole(numbers):
        return False
    is_long = bool((numbers.cast(pl.Float64).abs() >= 2.0**53).any())
    if not cells.is_text:
        return is_long and cells.series.dtype not in (pl.Float32, pl.Float64)
    texts = cells.present["key"] if cells.bare is None else cells.trimmed
    if is_long and texts.str.contains("^[0-9]{16,}$").any():
        return True
    return bool(texts.filter(texts.str.starts_with("0")).str.contains("^0[0-9]+$").any())


class KindDetector:
    """Types the columns of one table. A table without rows is refused."""

    def __init__(self, raw: RawTable, roles: Roles, options: ReadOptions):
        if raw.frame.is_empty():
            raise InputError(
                f"{raw.name} has column names but no rows. Check the export, or pass "
                "--header-row 0 if its only row is data."
            )
        self._raw, self._roles = raw, roles
        self.cells = {c.name: Cells(c, options.missing, c.name in roles.exact) for c in raw.frame}
        self.parser = TableParser(self.cells.values(), options, raw.reading.separator)

    def detect_features(self) -> list[Typed]:
        """Type the columns that have no other role, in the table's order."""
        roles = self._roles
        set_aside = {roles.target, roles.weight, *roles.ids, *roles.drop}
        set_aside |= {roles.group, roles.time} - set(roles.keep)
        candidates = [cells for name, cells in self.cells.items() if name not in set_aside]
        is_large = self._raw.frame.height >= _THREADED_ROWS
        typed = map_threads(self.detect, candidates, n_jobs=None if is_large else 1)
        if len(typed) == 1 and typed[0].kind == "id" and roles.target is not None:
            # The only column beside the target is there to be used, even if it counts 1, 2, 3.
            (cells,) = candidates
            if cells.bare is not None and not has_id_name(cells.name):
                return [self.detect(cells, keep=True)]
        return typed

    def detect(self, cells: Cells, keep: bool = False) -> Typed:
        """With `keep`, the column is never taken for an ID or for text."""
        name, roles = cells.name, self._roles
        typed = Typed(name)
        keep = keep or name in roles.keep
        if name in roles.categorical or name in roles.ordinal:
            self._category(typed, cells, keep=True)
        elif name in roles.numeric or name in roles.special:
            self._number(typed, cells, keep=True)
        elif cells.declared_category or not self._as_values(typed, cells, keep):
            self._category(typed, cells, keep)
        if typed.column is not None and typed.missing:
            typed.note("blanks", count=typed.missing, share=typed.missing / len(cells.series))
        return typed

    def _as_values(self, typed: Typed, cells: Cells, keep: bool) -> bool:
        """Type the column as numbers or dates, if that is what it holds."""
        if cells.datetimes or _holds_compact_dates(cells):
            return self._date(typed, cells)
        if cells.may_be_numbers and self._number(typed, cells, keep):
            return True
        return cells.may_be_dates and self._date(typed, cells)

    def _number(self, typed: Typed, cells: Cells, keep: bool) -> bool:
        parsed, notes = self.parser.numbers(cells)
        numbers, name = parsed.values, cells.name
        if name not in self._roles.numeric and name not in self._roles.special:
            if cells.bare is None and are_masked_codes(cells.present):
                typed.note("codes")
                return False
            if not is_mostly_read(parsed):
                _note_mixture(typed, parsed)
                return False
            if holds_codes(cells, numbers):
                typed.note("codes")
                return False
        values = filled_values(numbers)
        typed.missing = numbers.null_count()
        typed.findings += notes
        if len(values) == 0 and parsed.unreadable:
            remedy = "--numeric to read. If its levels have an order, give it with --ordinal."
            if name in self._roles.special:
                remedy = "--special to set apart. Drop the flag: each level has its own effect."
            raise InputError(
                f'{self._raw.name}: column "{name}" has {examples(parsed.unreadable)}, and no '
                f"number for {remedy}"
            )
        if len(values) == 0:
            typed.leave_out("constant", "empty")
            return True
        low, high = float(values.min()), float(values.max())
        if np.isinf([low, high]).any():
            infinite = numbers.is_infinite().fill_null(False)
            line = self._raw.line(int(infinite.arg_max() or 0))
            typed.note("infinite", "serious", count=int(infinite.sum()), line=line)
            numbers = numbers.set(infinite, None)
            values = filled_values(numbers) if numbers.count() else np.zeros(1)
        whole = is_whole(numbers)
        if low == high and not typed.missing:
            typed.leave_out("constant", "constant")
            return True
        if whole and not keep:
            if numbers_are_ids(name, numbers, low, high):
                typed.leave_out("id", "id")
                return True
            if has_id_name(name) and numbers.n_unique() > 2:
                typed.findings = []
                typed.note("codes")
                return False
        typed.kind, typed.values, codes = "number", numbers, self._codes(typed, numbers)
        if codes:
            numbers = split_codes(numbers, codes)[0]
            values = filled_values(numbers)
        form, profile = parsed.number, number_profile(values, whole)
        typed.column = Column(name, "number", typed.missing, form, profile, special=codes)
        self._note_unreadable(typed, cells, parsed)
        typed.findings += odd_numbers(name, numbers, values, profile, self._raw)
        typed.findings += zero_words(cells, numbers)
        if whole and not keep and not profile.two_valued and has_code_name(name):
            typed.note("named-codes")
        if whole and _DATE_NAME.search(name) and 20_000 <= low <= high <= 60_000:
            typed.note("day-numbers", "warning")
        if form:
            _note_format(typed, cells, form)
        return True

    def _codes(self, typed: Typed, numbers: pl.Series) -> tuple[Code, ...]:
        if not (given := self._roles.special.get(typed.name)):
            return ()
        codes = count_codes(typed.name, given, numbers)
        if sum(code.count for code in codes) == numbers.count():
            raise InputError(
                f'{self._raw.name}: column "{typed.name}" holds nothing but the codes of '
                "--special. Give it to --categorical instead."
            )
        if absent := [code.name for code in codes if not code.count]:
            typed.note("unused-special", "warning", text=", ".join(absent))
        return codes

    def _date(self, typed: Typed, cells: Cells) -> bool:
        parsed, notes = self.parser.dates(cells)
        if not is_mostly_read(parsed):
            _note_mixture(typed, parsed)
            return False
        datetimes = parsed.values
        typed.missing = datetimes.null_count()
        parts = tuple(
            part for part in PARTS if (each := date_part(datetimes, part)).min() != each.max()
        )
        if "day" not in parts:
            # The weekday of the first of each month says nothing.
            parts = tuple(part for part in parts if part != "weekday")
        if not parts and not typed.missing:
            typed.leave_out("constant", "constant")
            return True
        typed.kind, typed.values, typed.findings = "date", datetimes, notes
        typed.column = Column(
            cells.name, "date", typed.missing, date=parsed.date, parts=parts or ("year",)
        )
        years = filled_values(date_part(datetimes, "year"))
        typed.column = structs.replace(typed.column, years=(int(years.min()), int(years.max())))
        typed.note("date", features=examples([each.name for each in typed.column.features], 5))
        if not cells.datetimes:
            _note_short_years(typed, cells, datetimes)
        typed.findings += date_placeholders(cells, datetimes)
        typed.findings += mixed_zones(cells.name, parsed.date) if parsed.date else []
        self._note_unreadable(typed, cells, parsed)
        return True

    def _note_unreadable(self, typed: Typed, cells: Cells, parsed: Parsed) -> None:
        if parsed.unreadable:
            typed.note(
                "unreadable",
                "warning",
                count=sum(parsed.unreadable.values()),
                examples=examples(parsed.unreadable),
                line=self._raw.line(cells.first_row(next(iter(parsed.unreadable)))),
            )

    def _category(self, typed: Typed, cells: Cells, keep: bool) -> None:
        name = cells.name
        order = self._roles.ordinal.get(name) or self._raw.orders.get(name)
        if cells.is_text and not (keep or order) and texts_are_named_ids(name, cells.series):
            typed.missing = cells.blank_texts()
            return typed.leave_out("id", "id")
        distinct = cells.distinct
        typed.missing = len(cells.series) - int(distinct["count"].sum())
        count = distinct["key"].n_unique()
        if count == 0:
            return typed.leave_out("constant", "empty")
        if count == 1 and not typed.missing:
            if len(texts := distinct["text"].unique().sort().to_list()) > 1:
                shown = examples(texts)
                return typed.leave_out("constant", "one-level", severity="warning", examples=shown)
            return typed.leave_out("constant", "constant")
        kind = "category" if keep or order else kind_of_texts(name, distinct)
        if kind != "category" and distinct["key"].head(100).str.contains(_CLOCK_TIME).all():
            text = distinct["text"].min()
            return typed.leave_out("text", "clock-times", severity="warning", text=text)
        if kind != "category":
            return typed.leave_out(kind, kind, count=count)
        if count > limits.LEVELS:
            raise InputError(
                f'{self._raw.name}: column "{name}" has {count:,} levels, and the limit is '
                f"{limits.LEVELS:,}. Group its values, or leave it out with --drop."
            )
        levels, yes_no = find_levels(cells, distinct)
        note_spellings(typed, levels)
        pooled: tuple[Level, ...] = ()
        if order:
            levels, yes_no = in_order(levels, order, cells, yes_no, self._raw.name), False
        elif name not in self._roles.keep:
            levels, pooled = pool(levels)
        if pooled:
            rows, names = sum(level.count for level in pooled), [level.name for level in pooled]
            typed.note("pooled", count=len(pooled), rows=rows, examples=examples(names))
        typed.kind = "category"
        typed.values = level_positions(cells, levels, pooled, yes_no).values
        typed.column = Column(
            name,
            "category",
            typed.missing,
            levels=levels,
            pooled=pooled,
            pools_new=bool(pooled),
            ordered=bool(order),
            yes_no=yes_no,
            exact=cells.exact,
        )
        return None


def _note_format(typed: Typed, cells: Cells, form: NumberFormat) -> None:
    if form.percent:
        typed.note("percent")
        typed.findings += missing_percent_signs(cells, form)
    if form.unit and not form.signs:
        typed.note("unit", unit=form.unit)
    if len(form.signs) > 1:
        typed.note("currencies", "warning", examples=examples(form.signs))


def _note_mixture(typed: Typed, parsed: Parsed) -> None:
    """Warn if other cells keep many numbers or dates from being read as such."""
    if parsed.values.n_unique() > 10 and not typed.findings:
        code = "mixed-numbers" if parsed.number else "mixed-dates"
        count = sum(parsed.unreadable.values())
        typed.note(code, "warning", count=count, examples=examples(parsed.unreadable))


def missing_percent_signs(cells: Cells, form: NumberFormat) -> list[Finding]:
    """Beside 25%, a bare 30 is more often a forgotten sign than 3,000%."""
    table = cells.number_table(form)
    is_bare = table.select(~pl.col("percent") & (pl.coalesce(".", ",").abs() > 1)).to_series()
    texts = text_counts(cells.present.filter(is_bare))
    values = {"count": sum(texts.values()), "examples": examples(texts)}
    return [finding("table.bare-percent", "warning", cells.name, **values)] if texts else []


def _note_short_years(typed: Typed, cells: Cells, datetimes: pl.Series) -> None:
    """Show how the latest date was read: 24-03-05 may start with its year, and 55 may be 1955."""
    at = int(datetimes.arg_max() or 0)
    text, value = str(cells.series[at]).strip(PADDING), datetimes[at]
    if not re.search("[0-9]{4}", re.sub(r"\.[0-9]{5,}", "", text)):  # Not a second's fraction.
        is_doubtful = value.year > 2040 or re.match(r"\d\d[-/]\d\d[-/]\d\d", text)
        severity: Severity = "warning" if is_doubtful else "info"
        typed.note("short-years", severity, example=text, value=f"{value:%Y-%m-%d}")


def _holds_compact_dates(cells: Cells) -> bool:
    """20250311 is a date only if many different values all are."""
    numbers = cells.bare
    probe = None if numbers is None else numbers.drop_nulls().head(100).to_list()
    if probe is None or not all(19_000_101 <= value <= 20_991_231 for value in probe):
        return False
    return len(cells.present) >= 10 and not cells.date_table["dmy"].has_nulls()


def note_spellings(typed: Typed, levels: Sequence[Level]) -> None:
    """Say which spellings were taken for one level. Padding alone is not worth saying."""
    merged = [sorted({raw.strip(PADDING) for raw in level.spellings}) for level in levels]
    merged = [spellings for spellings in merged if len(spellings) > 1]
    # Among doubled letters, as in genotypes and credit ratings, case tends to have a meaning.
    doubled = [
        each
        for each in merged
        if re.fullmatch(r"(?:([a-z])\1+)+", each[0].lower())
        and len({text.lower() for text in each}) < len(each)
    ]
    if doubled:
        typed.note("letter-case", "warning", examples=examples(doubled[0]))
    elif merged:
        typed.note("spellings", count=len(merged), examples=examples(merged[0]))
