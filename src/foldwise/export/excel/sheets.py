"""The two sheets: a row of formulas that is copied down, and the tables that they consult.

Users' text is never part of a formula. It lies in a cell of the tables, as text.
"""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from foldwise.errors import InputError
from foldwise.messages import Language, text

ROW = "\0"  # Stands for the number of the formula's own row.
_MOST_COLUMNS, _LONGEST_FORMULA, _LONGEST_TEXT = 16_384, 8192, 32_767
_MOST_ROWS, _FEWEST_ROWS, _MOST_CHARACTERS = 1000, 10, 20_000_000
_NOTES = "how-paste", "how-more", "how-note", "how-digits"


@dataclass(frozen=True)
class Formula:
    """Written to a table as a formula. Any other text there is plain text."""

    code: str


class Sheets:
    """The first sheet has the `inputs`, room for the results, and then the working columns."""

    def __init__(self, inputs: Mapping[str, bool], n_results: int, lang: Language) -> None:
        """`inputs` says of each column whether to format it as text, which keeps a code's zeros."""
        self._inputs, self._lang = inputs, lang
        self._first_working = len(inputs) + n_results
        self._working: list[tuple[str, str]] = []
        self._tables: list[Sequence[Any]] = [[text(f"export.{n}", lang)] for n in _NOTES]
        self._titles: set[int] = set()
        self._scores, self._model = (text(f"export.sheet-{n}", lang) for n in ("scores", "model"))
        last = xl_col_to_name(len(inputs) - 1)
        self.row = f"$A{ROW}:${last}{ROW}"
        self.headings = f"'{self._scores}'!$A$1:${last}$1"
        self.pasted = f"'{self._scores}'!$A$2:${last}${_MOST_ROWS + 1}"

    def define(self, hint: str, code: str) -> str:
        self._working.append((hint, code))
        return f"${xl_col_to_name(self._first_working + len(self._working) - 1)}{ROW}"

    def table(self, title: str, rows: Sequence[Sequence[Any]]) -> list[str]:
        """The range of each of its columns, and last that of the whole."""
        self._tables += [[], [title]]
        self._titles.add(len(self._tables) - 1)
        first, width = len(self._tables) + 1, len(rows[0])
        self._tables += rows
        spans = [*((at, at) for at in range(width)), (0, width - 1)]
        ends = [
            (f"${xl_col_to_name(a)}${first}", f"${xl_col_to_name(b)}${len(self._tables)}")
            for a, b in spans
        ]
        return [f"'{self._model}'!{':'.join(dict.fromkeys(each))}" for each in ends]

    def workbook(self, results: Mapping[str, str], shares: Sequence[str]) -> bytes:
        """`shares` are the results to show as percentages."""
        formulas = [*results.items(), *self._working]
        size = sum(len(code) for _, code in formulas)
        self._check("columns", len(self._inputs) + len(formulas), _MOST_COLUMNS)
        self._check("characters in a formula", max(len(c) for _, c in formulas), _LONGEST_FORMULA)
        self._check("characters in a row of formulas", size, _MOST_CHARACTERS // _FEWEST_ROWS)
        file = io.BytesIO()
        with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
            sheet, start = book.add_worksheet(self._scores), len(self._inputs)
            as_text, share = (book.add_format({"num_format": each}) for each in ("@", "0.0%"))
            fills = ("#E7F0F9", "#FDEBDD", "#EEEEEE")
            given, result, working = (book.add_format({"bold": 1, "bg_color": f}) for f in fills)
            for at, (name, is_text) in enumerate(self._inputs.items()):
                sheet.write_string(0, at, name, given)
                sheet.set_column(at, at, 14, as_text if is_text else None)
            for at, (name, code) in enumerate(formulas, start=start):
                is_result = at < self._first_working
                sheet.write_string(
                    0, at, name if is_result else f"· {name}", result if is_result else working
                )
                own = share if is_result and name in shares else None
                for row in range(1, min(_MOST_ROWS, _MOST_CHARACTERS // size) + 1):
                    sheet.write_formula(row, at, code.replace(ROW, str(row + 1)), own, "")
            sheet.set_column(start, self._first_working - 1, 14)
            folded = {"level": 1, "hidden": True}
            sheet.set_column(self._first_working, start + len(formulas) - 1, 14, None, folded)
            sheet.freeze_panes(1, 0)
            self._write_tables(book.add_worksheet(self._model), book.add_format({"bold": 1}))
        return file.getvalue()

    def _write_tables(self, sheet: Any, bold: Any) -> None:
        sheet.set_column(0, 0, 24)
        for row, cells in enumerate(self._tables):
            for at, cell in enumerate(cells):
                if isinstance(cell, Formula):
                    sheet.write_formula(row, at, cell.code, None, "")
                elif isinstance(cell, str):
                    self._check("characters in a cell", len(cell), _LONGEST_TEXT)
                    sheet.write_string(row, at, cell, bold if row in self._titles else None)
                else:
                    sheet.write(row, at, cell)

    def _check(self, things: str, size: int, most: int) -> None:
        if size > most:
            raise InputError(
                f"This model is too large for a workbook: it needs {size:,} {things}, and the "
                f"limit is {most:,}. Fit a smaller model, or score with foldwise predict."
            )
