"""Reads delimited text block by block, so that a file of any length needs the same memory.

Polars reads a block whose every line is a full row. Any other block goes through Python's csv
module, which can name the line at fault; Polars would pad a short row in silence.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl

from foldwise.arrays import Indices
from foldwise.core.findings import Finding, finding
from foldwise.errors import InputError
from foldwise.runtime.processes import offload
from foldwise.table import limits
from foldwise.table.options import ReadOptions
from foldwise.table.raw import RawTable, Reading, excerpt, stack
from foldwise.table.read.header import HEAD_ROWS, Row, find_header
from foldwise.table.read.non_data import FOOTER_ROWS, Gaps, without_footer
from foldwise.table.read.text import Text, refuse_other_text
from foldwise.table.schema import Schema
from foldwise.table.spelling import PADDING

BLOCK_CHARACTERS = 1 << 23
_HEAD_CHARACTERS = 1 << 20
_SEPARATORS = ",;\t| ，"
_PUNCTUATION = re.compile(r"[;\t|]|(?<!\d),|,(?!\d)")  # Not a comma that may mark decimals.

_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')
_LONG_RUN = re.compile(rf"""([^{_SEPARATORS}"'\n]{{40}})[^{_SEPARATORS}"'\n]+""")


class DelimitedFile:
    """A text file whose separator and header have been found."""

    def __init__(self, text: Text, options: ReadOptions, schema: Schema | None, in_place: bool):
        self._text, self._keep_footer = text, options.keep_footer
        start = text.peek(1 << 14)
        refuse_other_text(start, text.name)
        declared = re.match(r'"?sep=(.)"?[,;\t]*\n', start, re.IGNORECASE)
        if declared:
            text.advance(declared.end(), 1)
        self._separator = options.separator or (declared[1] if declared else _separator(text))
        self._short: dict[int, int] = {}  # Lines with too few cells, and how many they have.
        self._warnings: list[Finding] = []

        head = text.peek(_HEAD_CHARACTERS)
        rows = (Row(*record) for record in self._records(head, advance=False))
        first = list(
            islice((row for row in rows if row.filled), HEAD_ROWS + (options.header_row or 0))
        )
        self.header = find_header(first, text.name, options.header_row, schema)
        self._gaps = Gaps(self.header.texts, in_place)
        # Without a header, blank rows at the very top are rows of the table too.
        top = 0 if in_place and self.header.start == first[0].line else self.header.start
        starts = (n for n, _ in self._records(head, advance=False) if n >= top)
        first_line = next(starts, text.line + head.count("\n"))
        above = head.split("\n", first_line - text.line)[:-1]
        text.advance(sum(map(len, above)) + len(above), len(above))
        self._schema = dict.fromkeys(self.header.names, pl.String)
        self._reading = Reading("csv", text.encoding, self._separator, None, self.header.line)

    def batches(self) -> Iterator[RawTable]:
        """At least one batch. Each finding comes with one of them only."""
        held = self._table(pl.DataFrame(schema=self._schema), np.arange(0))
        findings = (*self._text.findings, *self.header.findings)
        while block := self._text.peek(BLOCK_CHARACTERS):
            batch = self._gaps.take_out(self._read_by_polars(block) or self._read_by_csv(block))
            # The last rows wait for the next block, since they may turn out to be the footer.
            if held.frame.height > 2 * FOOTER_ROWS and batch.frame.height:
                ready = held.select_rows(slice(held.frame.height - 2 * FOOTER_ROWS))
                yield self._gaps.put_back(self._checked(replace(ready, findings=findings)), False)
                held, findings = held.select_rows(slice(ready.frame.height, None)), ()
            held = stack([held, batch])
        held = replace(held, findings=(*findings, *self._warnings))
        held = self._checked(held if self._keep_footer else without_footer(held, self._short))
        yield self._gaps.put_back(held, True)

    def _table(self, frame: pl.DataFrame, lines: Indices) -> RawTable:
        return RawTable(frame, self._text.name, self._reading, lines)

    def _checked(self, batch: RawTable) -> RawTable:
        """Refuse a short row, now that it is known not to be part of the footer."""
        if self._short and batch.frame.height and (line := min(self._short)) <= batch.line(-1):
            raise self._ragged(line, self._short[line])
        return batch

    def _read_by_polars(self, block: str) -> RawTable | None:
        """The block, or None unless each line is one full row."""
        separator = self._separator
        quoted = '"' in block
        if separator == " " or not separator.isascii() or (quoted and f'{separator} "' in block):
            return None
        data = block.encode()
        characters = np.frombuffer(data, np.uint8)
        ends = np.flatnonzero(characters == ord("\n"))
        if np.diff(ends, prepend=0).max() > limits.CELL_CHARACTERS:
            return None
        if quoted and np.count_nonzero(characters == ord('"')) % 2:
            return None
        try:
            frame = pl.read_csv(data, has_header=False, separator=separator, schema=self._schema)
        except (pl.exceptions.PolarsError, OSError):
            return None
        if frame.height != len(ends):
            return None
        if frame.to_series(-1).has_nulls():
            between = int(np.count_nonzero(characters == ord(separator)))
            if quoted:
                between -= sum(
                    int(c.str.count_matches(separator, literal=True).sum()) for c in frame
                )
            if between != frame.height * (frame.width - 1):
                return None
        first = self._text.line
        self._text.advance(len(block), len(ends))
        return self._table(frame, np.arange(first, first + len(ends)))

    def _read_by_csv(self, block: str) -> RawTable:
        width = len(self.header.names)
        lines, rows = [], []
        for line, cells in self._records(block, advance=True):
            if len(cells) != width:
                used = Row(line, cells).used_width
                if used > width:
                    raise self._ragged(line, len(cells))
                if used and len(cells) < self.header.min_cells:
                    self._short[line] = len(cells)
                if not used and len(cells) < self.header.min_cells and width > 1:
                    self._gaps.empty_lines.append(line)
                cells = (cells + [""] * width)[:width]
            lines.append(line)
            rows.append(cells)
        frame = pl.DataFrame(list(zip(*rows, strict=True)), self._schema, orient="col")
        return self._table(frame.select(pl.all().replace("", None)), np.array(lines))

    def _records(self, block: str, advance: bool) -> Iterator[tuple[int, list[str]]]:
        """The rows that start in the block, and their lines. The last may end beyond it."""
        first, separator, lines = self._text.line, self._separator, block[:-1].split("\n")
        own_lines = len(lines) if block else 0

        def feed() -> Iterator[str]:
            for at, line in enumerate(lines):
                yield (line.strip(" ") if separator == " " else line) + "\n"
                if at + 1 == own_lines:
                    beyond = self._text.peek(len(block) + 2 * limits.CELL_CHARACTERS)[len(block) :]
                    lines.extend(beyond.split("\n")[:-1])

        reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True)
        while (at := reader.line_num) < own_lines:
            try:
                cells = next(reader)
            except csv.Error as error:
                spans_lines = reader.line_num > at + 1
                if "limit" in str(error) or spans_lines or lines[at].count('"') % 2:
                    raise self._unreadable(first + at, lines[at]) from None
                # Text follows a closing quote, as in `"Big" Joe`, within this one line.
                cells = next(csv.reader([lines[at]], delimiter=separator, skipinitialspace=True))
            if advance and reader.line_num > at + 1:
                self._check_stray_quotes(first + at, cells)
            yield first + at, cells
        if advance:
            used = reader.line_num
            self._text.advance(sum(map(len, lines[:used])) + used, used)

    def _check_stray_quotes(self, line: int, cells: list[str]) -> None:
        """Two stray quotes make one valid cell of all the rows between them."""
        enough = max(len(self.header.names) - 1, 2)
        holds_rows = any("\n" in cell and cell.count(self._separator) >= enough for cell in cells)
        if holds_rows and not self._warnings:
            self._warnings.append(finding("table.rows-in-cell", "warning", line=line))

    def _unreadable(self, line: int, text: str) -> InputError:
        place = f"{self._text.name}, line {line:,}"
        if len(text) > limits.CELL_CHARACTERS:
            return InputError(
                f"{place}: a cell is longer than the limit of {limits.CELL_CHARACTERS:,} "
                "characters. Shorten it or remove its column."
            )
        return InputError(
            f"{place}: a quote opens and is not closed where its cell ends: {excerpt(text)}\n"
            'Close or remove the quote, and write a quote inside a quoted cell twice ("").'
        )

    def _ragged(self, line: int, count: int) -> InputError:
        header = self.header
        expected = f"the header on line {header.line:,} has" if header.line else "the others have"
        return InputError(
            f"{self._text.name}, line {line:,}: the row has {count:,} "
            f"{'cell' if count == 1 else 'cells'}, but {expected} {len(header.names):,}. "
            f"Mend the row, with quotes around any cell that holds {self._separator!r}, "
            "or check --separator and --header-row."
        )


def _separator(text: Text) -> str:
    # The detector's time is quadratic in a cell's length, so it gets only the start of long ones.
    start = text.peek(1 << 13).replace("\0", "")
    start = _QUOTED.sub(lambda cell: cell[0] if len(cell[0]) < 1000 else '"x"', start)
    lines = [line for line in start.split("\n") if line.strip(PADDING)][:60]
    # If a line has another separator, its spaces are inside cells and would mislead the detector.
    lines = [line.replace(" ", "") if _PUNCTUATION.search(line) else line for line in lines]
    sample = _LONG_RUN.sub(r"\1", "\n".join(lines))[: 1 << 16]
    separator = offload(0, _detect, sample) if lines else ""
    if separator is None:
        raise InputError(f"{text.name}: the separator is not clear. Name it with --separator.")
    # A table of one column has no separator. A tab is the least likely to be in its cells.
    return separator or "\t"


def _detect(sample: str) -> str | None:
    from clevercsv import Detector  # Slow to import, which a worker has done already.

    dialect = Detector().detect(sample, delimiters=_SEPARATORS)
    return None if dialect is None else dialect.delimiter or ""
