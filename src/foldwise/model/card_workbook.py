"""The scorecard as sheets of a workbook."""

import io
import zipfile
from datetime import UTC, datetime
from typing import Any

import numpy as np

from foldwise.messages import Language, text
from foldwise.model.card_view import CardView, card_notes, card_rules
from foldwise.table.write import SHEET_CELL_CHARACTERS, write_cell

_FORMATS = {"column": "General", "band": "General", "rows": "#,##0", "share": "0.0%"}
_FORMATS |= {"bad-rate": "0.0%", "woe": "0.000", "iv": "0.000", "points": "0", "total-iv": "0.000"}
_MOST_SCORES = 2_000


def card_workbook(card: CardView, lang: Language, comment: bytes) -> bytes:
    import xlsxwriter

    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1, tzinfo=UTC)})  # The same bytes again.
        add_card_sheet(book, card, lang)
        _add_scores_sheet(book, card, lang)
    with zipfile.ZipFile(packed, "a") as archive:
        archive.comment = comment
    return packed.getvalue()


def add_card_sheet(book: Any, card: CardView, lang: Language) -> None:
    sheet = book.add_worksheet(text("card.title", lang))
    for at, pattern in enumerate(_FORMATS.values()):
        sheet.set_column(at, at, 30 if at < 2 else 12, book.add_format({"num_format": pattern}))
    sheet.write_row(0, 0, [text(f"card.{name}", lang) for name in _FORMATS], _heading(book))
    sheet.freeze_panes(1, 0)
    rows: list[list[Any]] = [[text("card.base", lang), *[None] * 6, card.base]]
    for column in card.columns:
        total = sum(band.rows for band in column.bands)
        for at, band in enumerate(column.bands):
            figures = band.rows, band.rows / total, band.bad_rate, band.woe, band.iv, band.points
            rows.append([column.column, band.band, *figures, None if at else column.iv])
    rows += [[line] for line in (None, *card_rules(card, lang), *card_notes(card, lang))]
    for row, cells in enumerate(rows, start=1):
        for at, value in enumerate(cells):
            short = value[:SHEET_CELL_CHARACTERS] if isinstance(value, str) else value
            write_cell(sheet, row, at, short)


def _add_scores_sheet(book: Any, card: CardView, lang: Language) -> None:
    sheet, scaling = book.add_worksheet(text("card.scores-sheet", lang)), card.scaling
    sheet.set_column(1, 1, 30, book.add_format({"num_format": "0.00%"}))
    titles = text("card.score", lang), text("card.chance", lang, positive=card.positive[:100])
    sheet.write_row(0, 0, titles, _heading(book))
    sheet.freeze_panes(1, 0)
    step = (card.highest - card.lowest) // _MOST_SCORES + 1
    scores = np.arange(card.lowest, card.highest + 1, step)
    sheet.write_column(1, 0, scores.tolist())
    chances = np.exp(-np.logaddexp(0, (scores - scaling.offset) / scaling.factor))
    sheet.write_column(1, 1, chances.tolist())


def _heading(book: Any) -> Any:
    return book.add_format({"bold": True, "bottom": 1})
