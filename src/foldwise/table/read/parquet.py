"""Reads Parquet. Polars is quicker, so pyarrow takes only files with a type that Polars lacks."""

import base64
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from foldwise.errors import InputError
from foldwise.table.raw import RawTable, Reading
from foldwise.table.read.frames import as_strings, knows_bytes, typed_frame
from foldwise.table.read.header import column_names
from foldwise.table.read.input_file import Source
from foldwise.table.schema import Schema

BATCH_CELLS = 1 << 22
_DECIMAL_DIGITS = 38  # The most that Polars holds.
_ODD_OFFSET = r"[+-]\d\d:?(?!00)\d\d"  # A time zone such as +05:30, for which Polars has no name.


def read_parquet(source: Source, schema: Schema | None, in_batches: bool) -> Iterator[RawTable]:
    """The file whole, or in at least one batch of bounded size."""
    with _refusing_damage(source):
        scan = _scan(source)
        # Polars gives a UUID as bare bytes.
        if scan is None or (
            pl.Binary in scan.collect_schema().dtypes() and not knows_bytes(schema)
        ):
            batches = _by_pyarrow(source, in_batches)
        else:
            batches = _by_polars(scan, in_batches)
        start = 1
        for columns in batches:
            names, notes = column_names([cells.name for cells in columns], source.name)
            frame = typed_frame(columns, names, schema)
            lines = np.arange(frame.height) + start
            start += frame.height
            yield RawTable(frame, source.name, Reading("parquet"), lines, notes)


def parquet_cells(source: Source) -> int:
    """Rows times columns, from the file's footer alone."""
    with _refusing_damage(source):
        if (scan := _scan(source)) is not None:
            return scan.select(pl.len()).collect().item() * len(scan.collect_schema())
        with arrow_file(source) as file:
            return file.metadata.num_rows * file.metadata.num_columns


@contextmanager
def _refusing_damage(source: Source) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise _damaged(source, error) from None


def _damaged(source: Source, error: BaseException) -> InputError:
    cause = str(error).partition("\n")[0]
    return InputError(
        f"{source.name} is a Parquet file that is cut short or damaged ({cause}). "
        "Copy or export it again."
    )


def _scan(source: Source) -> pl.LazyFrame | None:
    """Polars' view of the file, unless it has a type that Polars cannot read."""
    # Look before opening it: Polars prints a panic when it meets such a zone.
    declared = pl.read_parquet_metadata(source.path).get("ARROW:schema", "")
    if re.search(_ODD_OFFSET.encode() + b"\0", base64.b64decode(declared + "==")):
        return None
    scan = pl.scan_parquet(source.path, glob=False, hive_partitioning=False)
    try:
        types = scan.collect_schema().dtypes()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
    digits = (each.precision or 0 for each in types if isinstance(each, pl.Decimal))
    return scan if max(digits, default=0) <= _DECIMAL_DIGITS else None


def _step(rows: int, columns: int, in_batches: bool) -> int:
    return max(BATCH_CELLS // max(columns, 1) if in_batches else rows, 1)


def _by_polars(scan: pl.LazyFrame, in_batches: bool) -> Iterator[list[pl.Series]]:
    rows = max(scan.select(pl.len()).collect().item(), 1)
    step = _step(rows, len(scan.collect_schema()), in_batches)
    for start in range(0, rows, step):
        yield scan.slice(start, step).collect().get_columns()


@contextmanager
def arrow_file(source: Source) -> Iterator[Any]:
    import pyarrow.parquet

    try:
        yield pyarrow.parquet.ParquetFile(source.file)
    except (pyarrow.ArrowException, OSError) as error:
        raise _damaged(source, error) from None


def _by_pyarrow(source: Source, in_batches: bool) -> Iterator[list[pl.Series]]:
    with arrow_file(source) as file:
        rows, names = file.metadata.num_rows, file.schema_arrow.names
        step = _step(rows, len(names), in_batches)
        for batch in file.iter_batches(step) if step < rows else [file.read()]:
            pairs = zip(names, batch.columns, strict=True)
            yield [_from_arrow(cells).alias(name) for name, cells in pairs]


def _from_arrow(cells: Any) -> pl.Series:
    """What Polars cannot hold becomes text, which loses no digit and no offset."""
    import pyarrow

    kind = cells.type
    if pyarrow.types.is_decimal256(kind):
        return as_strings(None if each is None else f"{each:f}" for each in cells.to_pylist())
    if re.fullmatch(_ODD_OFFSET, getattr(kind, "tz", None) or ""):
        return as_strings(cells.cast(pyarrow.timestamp("us", kind.tz), safe=False).to_pylist())
    if kind == pyarrow.uuid() or pyarrow.types.is_nested(kind):
        return as_strings(cells.to_pylist())
    return pl.Series(cells)
