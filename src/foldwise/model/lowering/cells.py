"""What the formulas for numbers, levels and dates share."""

from collections.abc import Iterable

from foldwise.expression.nodes import Node, apply
from foldwise.table.spelling import PADDING

# NUL is left out: it ends a text in SQLite, and cannot be in one in PostgreSQL.
TRIMMED = PADDING.replace("\0", "")


def trimmed_text(cell: Node) -> Node:
    return apply("cell_text", cell).trim(TRIMMED)


def one_of(characters: Iterable[str]) -> str:
    """A regular expression for any one of them. XML can hold it."""
    listed = [
        character if character.isalnum() or not character.isascii() else f"\\x{ord(character):02x}"
        for character in sorted(set(characters))
    ]
    return listed[0] if len(listed) == 1 else f"[{''.join(listed)}]"


def full_width(character: str) -> str:
    """The wide form of a visible ASCII character."""
    return chr(ord(character) + 0xFEE0)
