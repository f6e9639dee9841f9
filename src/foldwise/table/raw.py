"""A table as it was read: named columns whose cells have not been given a kind yet."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl
from msgspec import Struct

from foldwise.arrays import Indices
from foldwise.core.findings import Finding
from foldwise.table.spelling import PADDING


class Reading(Struct, frozen=True):
    """How a table was read. What does not apply to its format is None."""

    format: str  # csv, xlsx, xls, parquet, arff, sav, dta, sas7bdat, xpt or frame.
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header_row: int | None = None  # Counted from 1; 0 if there is no header.


@dataclass(frozen=True)
class RawTable:
    """A whole table, or one batch of its rows."""

    frame: pl.DataFrame
    name: str  # For messages.
    reading: Reading
    lines: Indices  # Each row's line in the file, or row in the sheet or frame, counted from 1.
    findings: tuple[Finding, ...] = ()
    orders: dict[str, tuple[str, ...]] = field(default_factory=dict)  # Declared by the source.
    digest: Callable[[], str] | None = None
    # In a file to score: lines among the rows that hold no data, such as a repeated header.
    gaps: tuple[int, ...] = ()
    files: tuple[tuple[int, str], ...] = ()  # Of a folder: the rows before each file, and its name.

    @cached_property
    def sha256(self) -> str:
        """The hash of the file's bytes, or of a frame written as CSV."""
        if self.digest is not None:
            return self.digest()
        digest = hashlib.sha256()
        for number, rows in enumerate(self.frame.iter_slices(50_000)):
            digest.update(rows.write_csv(include_header=number == 0).encode())
        return digest.hexdigest()

    def line(self, row: int) -> int:
        """Where a person finds the frame's row `row`, counted from 1."""
        return int(self.lines[row])

    def place(self, row: int) -> str:
        """The same for a message: "line 12" in a text file, and "row 12" elsewhere."""
        for before, name in reversed(self.files):
            if before < self.line(row):
                return f"row {self.line(row) - before:,} of {name}"
        return f"{'line' if self.reading.encoding else 'row'} {self.line(row):,}"

    def select_rows(self, rows: Indices | slice) -> "RawTable":
        """Some of the rows, which keep their line numbers."""
        return replace(self, frame=self.frame[rows], lines=self.lines[rows])

    def for_output(self, names: Sequence[str]) -> pl.DataFrame:
        """Columns to copy to the output: unchanged, except that CSV cells are trimmed."""
        columns = [self.frame[name] for name in names]
        if self.reading.format == "csv":
            columns = [cells.str.strip_chars(PADDING) for cells in columns]
        return pl.DataFrame(columns)


def stack(batches: Sequence[RawTable]) -> RawTable:
    """Batches as one table."""
    return replace(
        batches[0],
        frame=pl.concat([batch.frame for batch in batches], how="vertical_relaxed", rechunk=False),
        lines=np.concatenate([batch.lines for batch in batches]),
        findings=tuple(each for batch in batches for each in batch.findings),
        files=tuple(each for batch in batches for each in batch.files),
    )


def excerpt(text: str, most: int = 40) -> str:
    """The start of a user's text, for a message."""
    return text if len(text) <= most else f"{text[: most - 1]}…"
