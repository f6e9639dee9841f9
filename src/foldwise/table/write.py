"""Writes tables as CSV, xlsx or Parquet, so that users' text stays text."""

import codecs
import io
import math
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import polars as pl

from foldwise.core.terminal import terminal_text
from foldwise.errors import InputError
from foldwise.runtime.files import (
    atomic_file,
    check_destination,
    expand_home,
    is_closed_pipe,
    write_error,
)

SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_MEASURED_ROWS = 200
_FORMULA = r"^\s*[=+\-@＝＋－＠]"
# Signed numbers, and signs alone, compute nothing.
_HARMLESS = r"^\s*(?:[+\-][0-9][0-9., ]*(?:[eE][+\-]?[0-9]+)?%?|[+\-]\.[0-9]+|[+\-]+|[=@])\s*$"


@dataclass(frozen=True)
class Layout:
    """For a workbook: other headings for some columns, and the columns that are percentages."""

    headings: Mapping[str, str] = field(default_factory=dict)
    shares: Sequence[str] = ()


def write_table(
    table: pl.DataFrame | Iterable[pl.DataFrame],
    path: str | Path | None = None,
    inputs: Iterable[object] = (),
    layout: Layout | None = None,
) -> None:
    """Write a frame, or batches with the same columns, in the format of the path's extension.

    Without a path, or for "-", CSV goes to standard output. A file appears only once the last
    batch is in, so an error from the batches leaves an earlier file as it was.
    """
    batches = iter([table] if isinstance(table, pl.DataFrame) else table)
    if path is None or str(path) == "-":
        return _print_csv(batches)
    check_destination(path, inputs)
    writers: dict[str, Callable[..., None]] = {".csv": _csv, ".txt": _csv, "": _csv}
    writers |= {".xlsx": partial(_xlsx, layout=layout or Layout()), ".parquet": _parquet}
    if (write := writers.get(Path(path).suffix.lower())) is None:
        raise InputError(f"{path}: the name must end in .csv, .xlsx or .parquet.")
    with atomic_file(path) as file:
        return write(batches, file, path)


def _escape_formulas(texts: pl.Series) -> pl.Series:
    """An apostrophe before text that looks like a formula makes a spreadsheet show it as text."""
    is_formula = texts.str.contains(_FORMULA)
    if not is_formula.any():
        return texts
    is_formula = (is_formula & ~texts.str.contains(_HARMLESS)).fill_null(False)
    return ("'" + texts).zip_with(is_formula, texts).alias(texts.name)


def _csv_blocks(batches: Iterator[pl.DataFrame]) -> Iterator[str]:
    for number, batch in enumerate(batches):
        if number == 0:
            names = _escape_formulas(pl.Series(batch.columns, dtype=pl.String))
            yield pl.DataFrame([names.to_list()], orient="row").write_csv(include_header=False)
        texts = (pl.String, pl.Categorical, pl.Enum)
        escaped = [
            _escape_formulas(cells.cast(pl.String)) if cells.dtype in texts else cells
            for cells in batch
        ]
        for rows in pl.DataFrame(escaped).iter_slices(100_000):
            yield rows.write_csv(include_header=False)


def _csv(batches: Iterator[pl.DataFrame], file: IO[bytes], path: str | Path) -> None:
    """Excel needs a byte-order mark to read UTF-8. Plain ASCII goes without, for other readers."""
    is_marked = False
    for block in _csv_blocks(batches):
        if not is_marked and not block.isascii():
            with tempfile.TemporaryFile() as earlier:
                file.seek(0)
                shutil.copyfileobj(file, earlier)
                file.seek(0)
                earlier.seek(0)
                file.write(codecs.BOM_UTF8)
                shutil.copyfileobj(earlier, file)
            is_marked = True
        file.write(block.encode())


def _print_csv(batches: Iterator[pl.DataFrame]) -> None:
    out = sys.stdout
    try:
        out.flush()
        for block in _csv_blocks(batches):
            if out.isatty() or not hasattr(out, "buffer"):
                encoding = out.encoding or "utf-8"
                shown = terminal_text(block, keep_lines=True).encode(encoding, "backslashreplace")
                out.write(shown.decode(encoding))
            else:
                out.buffer.write(block.encode())
        out.flush()
    except OSError as error:
        if is_closed_pipe(error):
            raise
        raise write_error("Standard output", error) from None


def _parquet(batches: Iterator[pl.DataFrame], file: IO[bytes], path: str | Path) -> None:
    # Polars cannot append to a Parquet file, but it can stream many into one. The parts go beside
    # the output, since the folder for temporary files may live in memory.
    beside = expand_home(path).parent
    with tempfile.TemporaryDirectory(prefix=".parts-", dir=beside) as folder:
        parts = []
        for number, batch in enumerate(batches):
            part = io.BytesIO()
            batch.write_parquet(part, compression="lz4")
            parts.append(Path(folder) / f"{number}.parquet")
            parts[-1].write_bytes(part.getbuffer())
        try:
            pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(file)
        except pl.exceptions.ComputeError as error:
            raise OSError(str(error).partition("\n")[0]) from None


def _xlsx(
    batches: Iterator[pl.DataFrame], file: IO[bytes], path: str | Path, layout: Layout
) -> None:
    import xlsxwriter

    # A sheet's size is bounded, so all of it can be checked before the slow writing starts.
    frames, height = [], 1
    for batch in batches:
        frames.append(batch)
        height += batch.height
        if height > SHEET_ROWS or batch.width > SHEET_COLUMNS:
            raise InputError(
                f"{path}: a sheet holds {SHEET_ROWS - 1:,} rows of {SHEET_COLUMNS:,} columns, and "
                "this table is larger. Write .csv or .parquet."
            )
    # Excel has no time zones. Polars drops them, as Python on Windows may not know their names.
    frame = pl.concat(frames)
    frame = pl.DataFrame(
        [each.dt.replace_time_zone(None) if each.dtype == pl.Datetime else each for each in frame]
    )
    headings = [layout.headings.get(name, name) for name in frame.columns]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        packed = io.BytesIO()
        options = {"constant_memory": True, "tmpdir": folder}
        book = xlsxwriter.Workbook(packed, options | {"default_date_format": "yyyy-mm-dd hh:mm:ss"})
        book.use_zip64()
        sheet = book.add_worksheet()
        _lay_out(book, sheet, frame, layout)
        try:
            for row, cells in enumerate(chain([headings], frame.iter_rows())):
                for column, value in enumerate(cells):
                    if isinstance(value, str) and len(value) > SHEET_CELL_CHARACTERS:
                        raise InputError(
                            f'{path}: column "{frame.columns[column]}" has a text longer than the '
                            f"{SHEET_CELL_CHARACTERS:,} characters of a cell. "
                            "Write .csv or .parquet."
                        )
                    write_cell(sheet, row, column, value)
        finally:
            try:
                book.close()
            except xlsxwriter.exceptions.FileCreateError as error:
                raise error.args[0] from None
    file.write(packed.getbuffer())


def _lay_out(book: Any, sheet: Any, frame: pl.DataFrame, layout: Layout) -> None:
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, frame.height, frame.width - 1)
    sheet.set_row(0, None, book.add_format({"bold": True, "bg_color": "#E7F0F9"}))
    share = book.add_format({"num_format": "0.0%"})
    for at, cells in enumerate(frame.head(_MEASURED_ROWS)):
        texts = [] if cells.dtype.is_float() else cells.drop_nulls().cast(pl.String).to_list()
        # The filter's button takes three letters' room, and a Chinese character that of two.
        texts.append(f"{layout.headings.get(cells.name, cells.name)}   ")
        width = max(len(each.encode("gb18030", "replace")) for each in texts) + 1
        sheet.set_column(
            at, at, min(max(width, 10), 50), share if cells.name in layout.shares else None
        )


def write_cell(sheet: Any, row: int, column: int, value: object) -> None:
    if value is None or value != value:
        return
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif isinstance(value, date):
        sheet.write_datetime(row, column, value)
    elif (isinstance(value, float) and math.isfinite(value)) or (
        # Excel keeps 15 digits, so a longer ID goes in as text.
        isinstance(value, int) and abs(value) < 10**15
    ):
        sheet.write_number(row, column, value)
    elif (text := str(value)).startswith("<r>") and text.endswith("</r>"):
        # The library would take this for its own markup. In pieces, it is escaped.
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(row, column, text)
