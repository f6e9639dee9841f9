"""What the readers of numbers, levels and dates share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from foldwise.export.sql.dialects import Dialect
from foldwise.export.sql.syntax import Sql, among
from foldwise.table.spelling import PADDING

# NUL is left out: it ends a text in SQLite, and cannot be in one in PostgreSQL.
TRIMMED = PADDING.replace("\0", "")


@dataclass(frozen=True)
class Reading:
    """A column's features, NULL where blank.

    `doubt` holds for a cell that SQL cannot read although `predict` might. Its row gets no score.
    """

    features: Sequence[Sql]
    doubt: Sql | None


def trimmed_text(dialect: Dialect, cell: Sql) -> Sql:
    return dialect.trim(dialect.text(cell), TRIMMED)


def among_texts(dialect: Dialect, text: Sql, choices: Iterable[str]) -> Sql:
    return among(text, [dialect.string(choice) for choice in sorted(choices)])


def full_width(character: str) -> str:
    """The wide form of a visible ASCII character."""
    return chr(ord(character) + 0xFEE0)
