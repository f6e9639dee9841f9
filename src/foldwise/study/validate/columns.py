"""Reads the columns that a validation looks at, which the model need not use."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl

from foldwise.arrays import Array, Floats, Indices
from foldwise.core.round_cuts import roundest
from foldwise.errors import InputError, suggestion
from foldwise.families.base.outline import range_labels
from foldwise.table.options import ReadOptions, find_column
from foldwise.table.parse.ambiguity import TableParser, refuse_serious
from foldwise.table.parse.cells import Cells
from foldwise.table.raw import RawTable, excerpt
from foldwise.table.schema import Schema
from foldwise.table.typing.identifiers import has_id_name
from foldwise.table.typing.periods import in_order, level_texts, may_be_dates, period_labels
from foldwise.table.typing.special_columns import read_times

_MOST_VALUES = 40  # Numbers with more values are put in five bands.
_MOST_LEVELS = 200
_OTHERS = "(other)"


@dataclass(frozen=True)
class Division:
    """Each row's position among `levels`. The level None holds the blanks."""

    column: str
    levels: list[str | None]
    codes: Indices


@dataclass(frozen=True)
class Divider:
    """A column's cells, which divide any of the rows."""

    cells: pl.Series
    schema: Schema
    options: ReadOptions
    separator: str | None

    def divide(self, rows: Indices) -> Division:
        name = self.cells.name
        own = next((each for each in self.schema.columns if each.name == name), None)
        missing = (*self.schema.missing, *self.options.missing)
        cells = Cells(self.cells.gather(rows), missing, exact=bool(own and own.exact))
        labels, order = level_texts(cells), None
        if not (own and own.kind == "category"):
            labels, order = self._coarsened(cells, labels)
        counts = labels.drop_nulls().alias("label").value_counts().sort("label")
        largest = counts.sort("count", descending=True, maintain_order=True)["label"]
        kept = set(largest.head(_MOST_LEVELS))
        listed = [label for label in order or in_order(list(kept)) if label in kept]
        positions = labels.cast(pl.Enum(listed), strict=False).to_physical().cast(pl.Int64)
        codes = positions.fill_null(len(listed)).to_numpy() + labels.is_null().to_numpy()
        present, codes = np.unique(codes, return_inverse=True)
        return Division(name, [[*listed, _OTHERS, None][at] for at in present], codes)

    def _coarsened(self, cells: Cells, labels: pl.Series) -> tuple[pl.Series, list[str] | None]:
        """Dates as periods, and numbers with many values as bands, with the order of the labels."""
        parser = TableParser([cells], self.options, self.separator)
        if may_be_dates(cells):
            parsed, notes = parser.dates(cells)
            if not (parsed.unreadable or any(each.severity == "serious" for each in notes)):
                periods = period_labels(parsed.values)
                if periods.n_unique() < labels.n_unique():
                    return periods, None
                frame = pl.DataFrame({"period": periods, "label": labels}).unique().drop_nulls()
                return labels, frame.sort("period")["label"].to_list()
        elif cells.may_be_numbers and labels.n_unique() > _MOST_VALUES:
            parsed = parser.numbers(cells)[0]
            x = parsed.values.cast(pl.Float64).to_numpy()
            if not (parsed.unreadable or has_id_name(cells.name)) and np.isfinite(x).any():
                names = range_labels(cuts := _fifths(x[np.isfinite(x)]))
                bands = pl.Series(names).gather(np.searchsorted(cuts, x))
                return bands.set(pl.Series(np.isnan(x)), None), names
        return labels, None


def _fifths(x: Floats) -> Floats:
    shares = np.add.outer([0.2, 0.4, 0.6, 0.8], [-0.03, 0.03])
    ends = np.quantile(x, shares, method="lower").tolist()
    return np.unique([roundest(low, high) if low < high else low for low, high in ends])


@dataclass(frozen=True)
class Timeline:
    divider: Divider
    times: Array

    def span(self, rows: Indices) -> tuple[str, str]:
        """The first and the last time of the rows, as the table writes them."""
        ends = rows[[self.times[rows].argmin(), self.times[rows].argmax()]]
        first, last = (str(self.divider.cells[int(at)]).strip() for at in ends)
        return first.removesuffix(" 00:00:00"), last.removesuffix(" 00:00:00")


@dataclass(frozen=True)
class Rival:
    """The present score, NaN where a row has none."""

    column: str
    values: Floats


@dataclass(frozen=True)
class SideColumns:
    """For the rows of a table that have an outcome."""

    by: list[Divider]
    against: Rival | None
    timeline: Timeline | None


def read_side_columns(
    raw: RawTable,
    rows: Indices,
    schema: Schema,
    options: ReadOptions,
    by: tuple[str, ...],
    against: str | None,
) -> SideColumns:
    """`rows` are those that have an outcome."""
    if len(rows) < raw.frame.height and (by or against or schema.time):
        raw = raw.select_rows(rows)

    def divider(name: str) -> Divider:
        return Divider(raw.frame[name], schema, options, raw.reading.separator)

    def parsing(name: str) -> tuple[Cells, TableParser]:
        cells = Cells(raw.frame[name], (*schema.missing, *options.missing))
        return cells, TableParser([cells], options, raw.reading.separator)

    names = dict.fromkeys(_find("--by", name, raw, schema.target.name) for name in by)
    rival = timeline = None
    if against is not None:
        name = _find("--against", against, raw, schema.target.name)
        rival = Rival(name, _read_scores(*parsing(name), raw, schema))
    if schema.time and (time := find_column(schema.time, raw.frame.columns)):
        with suppress(InputError):  # A later table can be measured without its times.
            cells, parser = parsing(time)
            timeline = Timeline(divider(time), read_times(cells, raw, parser))
    return SideColumns(list(map(divider, names)), rival, timeline)


def side_names(
    raw: RawTable, schema: Schema, by: tuple[str, ...], against: str | None
) -> list[str]:
    """The table's names for the columns that `read_side_columns` reads, and for the group."""
    found: list[str | None] = [_find("--by", name, raw, schema.target.name) for name in by]
    if against is not None:
        found.append(_find("--against", against, raw, schema.target.name))
    found += [find_column(name, raw.frame.columns) for name in (schema.time, schema.group) if name]
    return list(dict.fromkeys(filter(None, found)))


def _find(flag: str, wanted: str, raw: RawTable, target: str) -> str:
    if (name := find_column(str(wanted), raw.frame.columns)) is None:
        hint = suggestion(str(wanted), raw.frame.columns)
        raise InputError(f'{raw.name} has no column "{wanted}" for {flag}. {hint}')
    if name == find_column(target, raw.frame.columns):
        raise InputError(f'{flag} names "{name}", which is the outcome. Name another column.')
    return name


def _read_scores(cells: Cells, parser: TableParser, raw: RawTable, schema: Schema) -> Floats:
    if len(schema.target.labels) > 2:
        raise InputError(
            f'--against is for two classes or a quantity, but "{schema.target.name}" has '
            f"{len(schema.target.labels)} classes. Recode it to two, or drop the flag."
        )
    parsed, notes = parser.numbers(cells)
    refuse_serious(notes, raw.name)
    if parsed.unreadable:
        example = next(iter(parsed.unreadable))
        raise InputError(
            f'{raw.name}: column "{cells.name}" has "{excerpt(example)}", but --against needs '
            "numbers. Recode grades as 1, 2, 3 and so on, or name such cells with --missing."
        )
    values = parsed.values.cast(pl.Float64).to_numpy()
    if len(np.unique(values[np.isfinite(values)])) < 2:
        raise InputError(
            f'{raw.name}: column "{cells.name}" does not hold two different numbers, so it ranks '
            "no rows. Give --against the column with the present score."
        )
    return np.where(np.isfinite(values), values, np.nan)
