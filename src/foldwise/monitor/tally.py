"""Counts a table's rows by band and by period, batch by batch, in bounded memory."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from foldwise.arrays import Floats
from foldwise.core.findings import Finding
from foldwise.errors import InputError, suggestion
from foldwise.model.deployed import DeployedModel
from foldwise.model.prediction import match_batch
from foldwise.monitor.columns import Watched
from foldwise.monitor.profiling import score_bands
from foldwise.table.match.matching import Matcher
from foldwise.table.options import ReadOptions, find_column
from foldwise.table.parse.ambiguity import TableParser, refuse_serious
from foldwise.table.parse.cells import Cells
from foldwise.table.raw import RawTable
from foldwise.table.read.reading import read_batches
from foldwise.table.schema import DateFormat
from foldwise.table.typing.periods import MOST_DAYS, in_order, level_texts, may_be_dates

MOST_PERIODS = 500
_SAMPLE_ROWS, _SAMPLE_CELLS = 20_000, 2_000_000


@dataclass
class Counts:
    """`bands` has the score's first, and then each column's."""

    bands: list[Floats]
    mean: float  # Of the flags, or of the predicted quantity.
    deviation: float

    @property
    def rows(self) -> int:
        return int(self.bands[0].sum())

    def __add__(self, other: "Counts") -> "Counts":
        share, gap = other.rows / (self.rows + other.rows), other.mean - self.mean
        variance = (1 - share) * (self.deviation**2 + share * gap**2) + share * other.deviation**2
        bands = [own + more for own, more in zip(self.bands, other.bands, strict=True)]
        return Counts(bands, self.mean + share * gap, variance**0.5)


@dataclass
class Tally:
    name: str
    periods: dict[str | None, Counts]  # In order. None holds the rows without a period.
    sample: Floats  # Rows from all over the table.
    findings: tuple[Finding, ...]


@dataclass
class _Periods:
    """Dates count by day until there are too many days, and then by month."""

    column: str
    options: ReadOptions
    known: DateFormat | None = None
    are_dates: bool | None = None
    width: int = len("2025-01-31")
    spellings: dict[str, set[str]] = field(default_factory=dict)

    def keys(self, raw: RawTable) -> pl.Series:
        if (name := find_column(self.column, raw.frame.columns)) is None:
            hint = suggestion(self.column, raw.frame.columns)
            raise InputError(f'{raw.name} has no column "{self.column}" for --by. {hint}')
        cells = Cells(raw.frame[name], self.options.missing)
        if self.are_dates is None and len(cells.distinct):
            self.are_dates = may_be_dates(cells)
        texts = level_texts(cells)
        if not self.are_dates:
            return texts
        parser = TableParser([cells], self.options, raw.reading.separator)
        parsed, notes = parser.dates(cells, self.known)
        refuse_serious(notes, raw.name)
        self.known = parsed.date if parsed.date and parsed.date.order else self.known
        days = parsed.values.dt.strftime("%Y-%m-%d")
        if len({*self.spellings, *days.drop_nulls().unique()}) > MOST_DAYS:
            self.width = len("2025-01")
        pairs = pl.DataFrame({"day": days, "text": texts}).drop_nulls().unique()
        for day, text in pairs.group_by("day").head(2).iter_rows():
            if len(own := self.spellings.setdefault(day, set())) < 2:
                own.add(text)
        return days.str.slice(0, self.width)

    def cut(self, key: str | None) -> str | None:
        return key[: self.width] if key and self.are_dates else key

    def label(self, key: str) -> str:
        """As the table writes it, if it does so in one way."""
        own = {
            text for day, texts in self.spellings.items() if self.cut(day) == key for text in texts
        }
        return own.pop() if len(own) == 1 else key


def tally(
    model: DeployedModel, watched: list[Watched], source: Any, options: ReadOptions, by: str | None
) -> Tally:
    matcher, random = Matcher(model.schema, options), np.random.default_rng(0)
    periods = None if by is None else _Periods(str(by), options)
    found: dict[str | None, Counts] = {}
    width, name, seen = len(model.schema.features), "", 0
    sample, draws = np.empty((0, width)), np.empty(0)
    for raw in read_batches(source, options, model.schema):
        name, X = raw.name, match_batch(matcher, raw).X
        keys = (
            periods.keys(raw) if periods else pl.repeat(None, len(X), dtype=pl.String, eager=True)
        )
        if len({*map(periods.cut, found), *keys.unique()} if periods else ()) > MOST_PERIODS:
            raise InputError(
                f'{name}: column "{by}" has over {MOST_PERIODS} values, too many for a line each. '
                "Give --by a date, or a column that names the period."
            )
        earlier, found = found, {}
        for key, counts in (*earlier.items(), *_count(model, watched, X, keys, seen)):
            key = periods.cut(key) if periods else key
            found[key] = found[key] + counts if key in found else counts
        seen += len(X)
        # Keeping the rows with the lowest random draws samples all batches alike.
        draws = np.append(draws, random.random(len(X)))
        kept = np.argsort(draws)[: min(_SAMPLE_ROWS, _SAMPLE_CELLS // width)]
        sample, draws = np.concatenate([sample, X])[kept], draws[kept]
    findings = matcher.verdict(force=True)
    order = in_order([key for key in found if key is not None])
    labelled: dict[str | None, Counts] = (
        {periods.label(k): found[k] for k in order} if periods else {}
    )
    return Tally(name, labelled | ({None: found[None]} if None in found else {}), sample, findings)


def _count(
    model: DeployedModel, watched: list[Watched], X: Floats, keys: pl.Series, first_row: int
) -> list[tuple[str | None, Counts]]:
    profile = model.profile
    scores, tracked = score_bands(
        model, profile.score_cuts if profile else [], model.outputs(X, first_row)
    )
    names = keys.unique().sort(nulls_last=True)
    codes = keys.rank("dense").cast(pl.Int64).fill_null(len(names)).to_numpy() - 1
    sizes = [len(profile.references[0].counts) if profile else model.n_outputs]
    sizes += [len(each.labels()) for each in watched]
    tables = [
        np.bincount(codes * size + bands, minlength=len(names) * size).reshape(-1, size) * 1.0
        for size, bands in zip(sizes, [scores, *(each.bands(X) for each in watched)], strict=True)
    ]
    rows = np.bincount(codes)
    means = np.bincount(codes, tracked) / rows
    deviations = np.sqrt(np.bincount(codes, (tracked - means[codes]) ** 2) / rows)
    return [
        (name, Counts([table[at] for table in tables], float(means[at]), float(deviations[at])))
        for at, name in enumerate(names)
    ]
