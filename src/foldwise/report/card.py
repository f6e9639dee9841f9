"""The scorecard as a table."""

from foldwise.messages import Language, text
from foldwise.model.card_view import CardView, card_notes, card_rules
from foldwise.report.blocks import Block, Cell, Line
from foldwise.report.words import clip, percent

_HEADER = ("column", "band", "rows", "bad-rate", "woe", "iv", "points")


def card_block(card: CardView, lang: Language) -> Block:
    lines = [Line([text("card.base", lang), *[""] * 5, str(card.base)])]
    highest = max((band.bad_rate or 0 for c in card.columns for band in c.bands), default=1)
    for column in card.columns:
        for at, band in enumerate(column.bands):
            name = Cell("") if at else Cell(clip(column.column), f"IV {column.iv:.3f}")
            figures: list[Cell | str] = ["–"] * 3
            if band.bad_rate is not None:
                rate = Cell(percent(band.bad_rate), bar=band.bad_rate / highest)
                figures = [rate, f"{band.woe:+z.3f}", f"{band.iv:z.3f}"]
            points = f"{band.points:+}" if band.points else "0"
            cells = [name, clip(band.band), f"{band.rows:,.0f}", *figures, points]
            lines.append(Line(cells, starts_group=not at))
    return Block(
        "scorecard",
        text("card.title", lang),
        card_rules(card, lang),
        [text(f"card.{name}", lang) for name in _HEADER],
        lines,
        card_notes(card, lang),
        words=(0, 1),
    )
