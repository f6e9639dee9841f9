"""A table as it was read: named columns whose cells have not been given a kind yet."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl
from msgspec import Struct

from foldwise.arrays import Indices
from foldwise.findings import Finding


class Reading(Struct, frozen=True):
    """How a table was read. What does not apply to its format is None."""

    format: str  # csv, xlsx, xls, parquet, arff or frame.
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
    findings: tuple[Finding, ...] = ()
    lines: Indices | None = None  # Each row's line in the file or row in the sheet.
    first_row: int = 0  # The rows in earlier batches.
    orders: dict[str, tuple[str, ...]] = field(default_factory=dict)  # Declared by the source.
    digest: Callable[[], str] | None = None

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
        return self.first_row + row + 1 if self.lines is None else int(self.lines[row])

    def place(self, row: int) -> str:
        """The same for a message: "line 12" in a text file, and "row 12" elsewhere."""
        return f"{'line' if self.reading.encoding else 'row'} {self.line(row):,}"
