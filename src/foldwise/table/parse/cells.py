"""One column's cells, read as numbers, dates or levels. Training and scoring share this code.

A column of bare numbers takes one cast. Any other is cleaned on its distinct values only.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import polars as pl

from foldwise.arrays import Floats
from foldwise.table.options import DateOrder, DecimalMark
from foldwise.table.parse.dates import (
    as_datetimes,
    from_serials,
    iso_datetimes,
    patterns_of,
    read_dates,
)
from foldwise.table.parse.numbers import find_suffixes, read_numbers
from foldwise.table.parse.profiles import even_positions
from foldwise.table.parse.zones import Offsets, offsets_of
from foldwise.table.schema import DateFormat, NumberFormat
from foldwise.table.spelling import (
    MISSING_WORDS,
    PADDING,
    YES_NO,
    as_text,
    keys_of,
    level_keys,
    plain_text,
)

_PROBE = 500
_PLAIN_POINT = re.compile(r"-?(0\.[0-9]+|[0-9]+\.([0-9]{1,2}|[0-9]{4,}))")
_AMBIGUOUS_POINT = r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$"
_MARKS: tuple[DecimalMark, DecimalMark] = (".", ",")
_ORDERS: tuple[DateOrder, DateOrder] = ("dmy", "mdy")
_Way = TypeVar("_Way", bound=str)


@dataclass(frozen=True)
class Parsed:
    """A column's values, null where blank or unreadable, and their format."""

    values: pl.Series
    unreadable: dict[str, int] = field(default_factory=dict)  # Texts, and their rows.
    number: NumberFormat | None = None
    date: DateFormat | None = None
    offsets: Offsets | None = None  # Of times that have a zone.


class Cells:
    """The cells of a column, and cached steps that reading them in any way needs."""

    def __init__(
        self,
        series: pl.Series,
        missing: Sequence[str] = (),
        exact: bool = False,
        more_date_forms: bool = True,
    ):
        self.name, self.exact, self._more_date_forms = series.name, exact, more_date_forms
        self.declared_category = series.dtype in (pl.Categorical, pl.Enum)
        self.series = series.cast(pl.String) if self.declared_category else series
        self.is_text = self.series.dtype == pl.String
        self.trimmed = self.series  # The texts that `bare` was read from.
        self._has_missing_words = self._are_integers = False
        self.missing = missing
        self._numbers: dict[tuple[str, ...], pl.DataFrame] = {}

    @cached_property
    def distinct(self) -> pl.DataFrame:
        """The filled cells' `raw` values, with `count`, trimmed `text`, and level `key`."""
        counts = self.series.alias("raw").drop_nulls().value_counts(name="count")
        texts = as_text(counts["raw"])
        counts = counts.with_columns(
            pl.col("count").cast(pl.Int64),
            text=texts.str.strip_chars(PADDING),
            key=level_keys(texts, self.exact),
        )
        return counts.filter(~pl.col("key").is_in(["", *keys_of(self.missing, self.exact)]))

    @cached_property
    def present(self) -> pl.DataFrame:
        """`distinct` without the words that stand for a missing number or date."""
        # Not the level key, which takes 1.000 for 1.
        key = plain_text(self.distinct["text"]).str.to_lowercase()
        return self.distinct.with_columns(key=key).filter(~pl.col("key").is_in(MISSING_WORDS))

    def to_rows(self, table: pl.DataFrame, values: pl.Series) -> pl.Series:
        """One value per row, from one value per row of `table`, a part of `distinct`."""
        if table.is_empty():
            return values.clear(len(self.series)).alias(self.name)
        if self.is_text and len(table) <= _PROBE:
            # For a few levels, this takes half the time of the general way.
            positions = self.series.cast(pl.Enum(table["raw"]), strict=False).to_physical()
            return values.gather(positions).alias(self.name)
        return self.series.replace_strict(
            table["raw"], values, default=None, return_dtype=values.dtype
        )

    def blank_texts(self) -> int:
        """The number of cells of a text column that `distinct` leaves out."""
        if self.missing:
            return len(self.series) - int(self.distinct["count"].sum())
        return int((self.series.str.strip_chars(PADDING) == "").fill_null(True).sum())

    def first_row(self, text: str) -> int:
        """The first row that holds one of the texts in `distinct`."""
        raw = self.distinct.filter(pl.col("text") == text)["raw"]
        return int(self.series.is_in(raw.implode()).arg_max() or 0)

    @cached_property
    def datetimes(self) -> Parsed | None:
        """The column as dates, if it holds real ones or one form of ISO 8601 throughout."""
        if self.series.dtype in (pl.Date, pl.Datetime):
            datetimes = as_datetimes(self.series)
            if self.missing:
                datetimes = self.to_rows(self.distinct, as_datetimes(self.distinct["raw"]))
            return _dates(datetimes, {}, offsets_of(self.series))
        found = iso_datetimes(self.series) if self.is_text and not self.missing else None
        return _dates(found[0], {}, None, patterns=(found[1],)) if found else None

    def _cast(self, texts: pl.Series) -> pl.Series | None:
        """The texts as numbers, if all that do not cast mean "missing"."""
        numbers = texts.cast(pl.Float64, strict=False)
        if numbers.null_count() == texts.null_count():
            return numbers
        others = texts.filter(numbers.is_null()).drop_nulls().unique()
        keys = plain_text(others).str.to_lowercase()
        if not keys.is_in(["", *MISSING_WORDS, *keys_of(self.missing)]).all():
            return None
        self._has_missing_words = True
        return numbers

    @cached_property
    def bare(self) -> pl.Series | None:
        """The column as numbers, if each cell is missing or is a bare number such as -1.5."""
        numbers = self.series
        if self.is_text:
            probe = numbers.head(_PROBE)
            if self._cast(trimmed := probe.str.strip_chars(" ")) is None:
                return None
            if not trimmed.equals(probe):
                self.trimmed = numbers.str.strip_chars(" ")
            if trimmed.cast(pl.Int64, strict=False).null_count() == trimmed.null_count():
                # Cheaper than floats, and it proves that no cell has a point.
                integers = self.trimmed.cast(pl.Int64, strict=False)
                if integers.null_count() == self.trimmed.null_count():
                    self._are_integers = True
                    return integers.cast(pl.Float64)
            if (cast := self._cast(self.trimmed)) is None:
                return None
            numbers = cast
        elif not numbers.dtype.is_numeric():
            return None
        elif numbers.dtype == pl.Float32:
            # By way of its shortest text, 0.1 stays 0.1 as in the same table saved as CSV.
            numbers = numbers.cast(pl.String).cast(pl.Float64)
        elif not numbers.dtype.is_integer():
            numbers = numbers.cast(pl.Float64)
        if numbers.dtype.is_float() and numbers.is_nan().any():
            numbers = numbers.fill_nan(None)
        return numbers

    @cached_property
    def _bare_is_certain(self) -> bool:
        """Whether no other column could change how `bare` is read: 1.234 may mean 1234."""
        if self.bare is None or not self.is_text or self._are_integers:
            return self.bare is not None
        # The first cells mostly settle it, and in a wide table each call of Polars counts.
        if any(_PLAIN_POINT.fullmatch(text or "") for text in self.trimmed.head(20).to_list()):
            return True
        points = self.trimmed.filter(self.trimmed.str.contains(".", literal=True))
        digits = points.filter(points.str.contains("[0-9]"))
        return points.is_empty() or not digits.str.contains(_AMBIGUOUS_POINT).all()

    @cached_property
    def _suffixes(self) -> NumberFormat:
        return find_suffixes(self.present["key"])

    def number_table(self, known: NumberFormat | None = None) -> pl.DataFrame:
        """`read_numbers` of `present`, by default with the column's own unit and multipliers."""
        form = known or self._suffixes
        if (key := (form.unit, *form.multipliers)) not in self._numbers:
            self._numbers[key] = read_numbers(self.present["key"], form)
        return self._numbers[key]

    @cached_property
    def date_table(self) -> pl.DataFrame:
        """`read_dates` of `present`."""
        return read_dates(self.present["key"], self._more_date_forms)

    @cached_property
    def _sample(self) -> "Cells":
        """Filled cells from all over the column, to rule out numbers or dates at little cost."""
        filled = self.series.drop_nulls()
        if len(filled) <= _PROBE:
            return self
        sample = Cells(filled.gather(even_positions(len(filled), _PROBE)), self.missing)
        return sample if sample.present.height else self

    @cached_property
    def _has_digits(self) -> bool:
        return self.is_text and self._sample.present["key"].str.contains("[0-9]").any()

    def _reads_a_third(self, table: pl.DataFrame, ways: Sequence[str]) -> bool:
        is_read = table.select(pl.coalesce(ways).is_not_null()).to_series()
        return 3 * self.present["count"].filter(is_read).sum() >= self.present["count"].sum()

    @cached_property
    def may_be_numbers(self) -> bool:
        """Whether reading the whole column as numbers is worth trying."""
        if self.bare is not None:
            return True
        sample = self._sample
        return self._has_digits and sample._reads_a_third(sample.number_table(), _MARKS)

    @cached_property
    def may_be_dates(self) -> bool:
        """Whether reading the whole column as dates is worth trying."""
        if self.bare is not None or not self._has_digits:
            return False
        return self._sample._reads_a_third(self._sample.date_table, _ORDERS)

    @cached_property
    def implied_mark(self) -> DecimalMark | None:
        """The decimal mark that this column's own texts show."""
        if not self.is_text:
            return None
        if self._bare_is_certain:
            return "." if self.series.str.contains(r"\.[0-9]").any() else None
        if not self.may_be_numbers:
            return None
        table = self.number_table()
        mark = _better(table, _MARKS)
        return mark if mark and 2 * table[mark].count() > len(table) else None

    @cached_property
    def implied_order(self) -> DateOrder | None:
        """The order of day and month that this column's own texts show."""
        if self.datetimes or not self.may_be_dates:
            return None
        return _better(self.date_table, _ORDERS)

    def ambiguous_number(self, known: NumberFormat | None = None) -> str | None:
        """A text such as 1,234, if no cell shows which decimal mark is meant."""
        return None if self._bare_is_certain else self._ambiguous(self.number_table(known), _MARKS)

    def ambiguous_date(self) -> str | None:
        """A text such as 03/04/2025, if no cell shows which order is meant."""
        return None if self.datetimes else self._ambiguous(self.date_table, _ORDERS)

    def _ambiguous(self, table: pl.DataFrame, ways: tuple[str, str]) -> str | None:
        texts = self.present["text"].filter(table[ways[0]] != table[ways[1]])
        return None if texts.is_empty() or _better(table, ways) else str(texts.min())

    def clashing_dates(self) -> tuple[str, str] | None:
        """A text that can only have its day first, and one that can only have its month first."""
        texts, dmy, mdy = self.present["text"], self.date_table["dmy"], self.date_table["mdy"]
        day_first = texts.filter(dmy.is_not_null() & mdy.is_null()).min()
        month_first = texts.filter(mdy.is_not_null() & dmy.is_null()).min()
        return (str(day_first), str(month_first)) if day_first and month_first else None

    def numbers(
        self, mark: DecimalMark | None, known: NumberFormat | None = None, answers: bool = False
    ) -> Parsed:
        """Read by a decimal mark, or by the one that the cells show. `answers` reads yes as 1."""
        if self.bare is not None and (
            not self.is_text or mark == "." or (mark is None and self._bare_is_certain)
        ):
            form = NumberFormat(plain=not self._has_missing_words)
            return Parsed(self._without_missing(self.bare), number=form)
        known = known or self._suffixes
        table = self.number_table(known)
        mark = mark or _better(table, _MARKS) or "."
        values = table[mark]
        if answers:
            words = self.present["key"].replace_strict(
                YES_NO, default=None, return_dtype=pl.Float64
            )
            values = values.fill_null(words)
        read = table.filter(values.is_not_null())
        as_cast = self.present["text"].cast(pl.Float64, strict=False)
        form = NumberFormat(
            plain=len(self.present) == len(self.distinct)
            and bool(as_cast.eq(values).all())
            and not as_cast.has_nulls(),
            decimal=mark,
            percent=bool(read["percent"].any()),
            signs=tuple(read["sign"].drop_nulls().unique().sort()),
            unit=known.unit,
            multipliers=known.multipliers,
        )
        numbers = self._without_missing(self.to_rows(self.present, values))
        return Parsed(numbers, text_counts(self.present.filter(values.is_null())), number=form)

    def dates(self, order: DateOrder | None, serials: bool = False) -> Parsed:
        """Read by an order, or by the one that the cells show. `serials` reads Excel's days."""
        if self.datetimes:
            return self.datetimes
        table = self.date_table
        order = order or _better(table, _ORDERS)
        values = table[order or "dmy"]
        if serials:
            values = values.fill_null(from_serials(self.present["key"]))
        order = order if table["either"].any() else None
        patterns, minutes = patterns_of(self.present["text"], values), table["offset"]
        offsets = Offsets(self.to_rows(self.present, minutes)) if minutes.count() else None
        unreadable = text_counts(self.present.filter(values.is_null()))
        return _dates(self.to_rows(self.present, values), unreadable, offsets, order, patterns)

    def _without_missing(self, numbers: pl.Series) -> pl.Series:
        if not self.missing:
            return numbers
        codes = pl.Series(keys_of(self.missing)).cast(pl.Float64, strict=False).drop_nulls()
        is_code = numbers.cast(pl.Float64).is_in(codes.implode()).fill_null(False)
        return numbers.set(is_code, None) if is_code.any() else numbers


def _dates(
    values: pl.Series,
    unreadable: dict[str, int],
    offsets: Offsets | None,
    order: DateOrder | None = None,
    patterns: tuple[str, ...] = (),
) -> Parsed:
    distinct, zone = (offsets.distinct(values), offsets.zone) if offsets else ((None,), None)
    form = DateFormat(order, patterns, more_forms=True, offsets=distinct, zone=zone)
    return Parsed(values, unreadable, date=form, offsets=offsets)


def _better(table: pl.DataFrame, ways: tuple[_Way, _Way]) -> _Way | None:
    """Of two ways to read the texts, the one that reads more of them. None for a tie."""
    first, second = (table[way].count() for way in ways)
    return None if first == second else ways[first < second]


def text_counts(distinct: pl.DataFrame) -> dict[str, int]:
    """The rows per text in a part of `Cells.distinct`, the commonest first."""
    counts = distinct.group_by("text").agg(pl.col("count").sum())
    counts = counts.sort("count", "text", descending=[True, False])
    return dict(zip(counts["text"].to_list(), counts["count"].to_list(), strict=True))


def is_whole(numbers: pl.Series) -> bool:
    """Whether no value has a fraction."""
    if numbers.dtype.is_integer():
        return True
    if any(value % 1 > 0 for value in numbers.head(5).to_list() if value is not None):
        return False
    return bool((numbers == numbers.floor()).all())


def filled_values(numbers: pl.Series) -> Floats:
    """The numbers that are not blank."""
    return numbers.drop_nulls().cast(pl.Float64).to_numpy()
