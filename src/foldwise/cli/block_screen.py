"""A report's table on the terminal."""

from foldwise.cli.language import say
from foldwise.cli.screen import show, show_heading, show_rows
from foldwise.report.blocks import Block, Cell

_LONGEST = 60


def show_block(block: Block, most: int = 60, with_notes: bool = True) -> None:
    """Of a long table, the lines that stand out are shown first."""
    show_heading(block.title)
    if block.intro:
        show(say("report.space").join(block.intro))
    order = sorted(range(len(block.lines)), key=lambda at: not block.lines[at].stands_out)
    lines = [block.lines[at] for at in sorted(order[:most])]
    if lines:
        rows = [[*map(_text, line.shown), ", ".join(line.marks)] for line in lines]
        right = [at for at in range(len(rows[0]) - 1) if at not in block.words]
        show_rows(rows, right, [*block.header, ""] if block.header else ())
    if more := len(block.lines) - len(lines):
        show(f"  {say('more-lines', count=more)}", "dim")
    for note in block.notes if with_notes else ():
        show(note, "dim")


def _text(cell: Cell) -> str:
    words = cell.text if len(cell.text) <= 2 * _LONGEST else f"{cell.text[:_LONGEST]}…"
    return f"{words} ({cell.detail})" if cell.detail else words
