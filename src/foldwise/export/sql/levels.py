"""Reads a category as `table.levels` does: each cell becomes its level's position."""

import re
import unicodedata
from collections.abc import Collection, Sequence

import polars as pl

from foldwise.errors import InputError
from foldwise.export.sql.cells import TRIMMED, Reading, among_texts, full_width, trimmed_text
from foldwise.export.sql.query import Query
from foldwise.export.sql.syntax import (
    Sql,
    all_of,
    call,
    case,
    compare,
    is_null,
    negated,
    subtract,
    when,
)
from foldwise.table.schema import Column
from foldwise.table.spelling import YES_NO, as_text, keys_of

_WORD_END = "[0-9a-z_À-῿ぁ-힣][.。]"
_HALVINGS = 4  # Each halves a run of spaces, so runs of up to 16 become one space.


def read_levels(query: Query, column: Column, missing: Sequence[str]) -> Reading:
    dialect, name = query.dialect, column.name
    cell, positions = query.cell(name), _positions(column, missing)
    key = query.define(f"{name} text", trimmed_text(dialect, cell))
    folding = None if column.exact else _Folding(positions)
    if folding:
        key = folding.in_sql(query, name, key)
    owners: dict[str, int] = {}
    for spelling, position in positions.items():
        folded = folding.of(spelling) if folding else spelling
        if owners.setdefault(folded, position) != position:
            raise InputError(
                f'SQL cannot tell the level "{spelling}" of column "{name}" from another one. '
                f'Fit again with --exact "{name}".'
            )
    keys: dict[int, list[str]] = {}
    for folded, position in owners.items():
        keys.setdefault(position, []).append(folded)
    branches = _by_value(query, cell, name, positions)
    branches += [(among_texts(dialect, key, keys[code]), code) for code in sorted(keys)]
    code = query.define(name, case(branches))
    doubt = all_of(is_null(code), dialect.fits(key, "*[０-９Ａ-Ｚａ-ｚ]*"))
    return Reading([code], doubt if folding else None)


def _positions(column: Column, missing: Sequence[str]) -> dict[str, int]:
    """Each trimmed text that is known to mean a level."""
    positions = dict(YES_NO) if column.yes_no else {}
    for position, level in enumerate((*column.levels, *column.pooled)):
        spellings = [spelling.strip(TRIMMED) for spelling in (level.name, *level.spellings)]
        positions |= dict.fromkeys(spellings, min(position, len(column.levels)))
    blanks = {"", *keys_of(missing, column.exact)}
    found: dict[str, int] = {}
    for (spelling, position), key in zip(
        positions.items(), keys_of(positions, column.exact), strict=True
    ):
        if key not in blanks:
            found |= dict.fromkeys((spelling, key, unicodedata.normalize("NFD", key)), position)
    return found


def _by_value(
    query: Query, cell: Sql, name: str, positions: dict[str, int]
) -> list[tuple[Sql, int]]:
    """Tests for the levels that are floats, which each database writes in its own way."""
    texts = pl.Series(list(positions), dtype=pl.String)
    values = texts.cast(pl.Float64, strict=False)
    is_float = values.is_finite() & (as_text(values) == texts) & texts.str.contains("[.e]")
    if not is_float.any():
        return []
    dialect = query.dialect
    typed = query.define(f"{name} typed", when(dialect.holds_number(cell), dialect.double(cell)))
    return [
        (compare(typed, "=", dialect.number(float(text))), positions[text])
        for text in texts.filter(is_float)
    ]


class _Folding:
    """`level_keys` for one column, in SQL and in Python. It takes only the steps that can matter.

    SQLite lowers ASCII alone, and the others disagree on the rest, so those letters are listed.
    """

    def __init__(self, spellings: Collection[str]) -> None:
        characters = set("".join(spellings))
        letters = {each for c in characters if not c.isascii() for each in c + c.upper()}
        changes = {c: c.lower()[0].replace("ς", "σ") for c in letters if not c.isascii()}
        if letters:
            changes |= {full_width(c): c for c in characters & set("(),:;/+-")}
        self._has_spaces = " " in characters
        if self._has_spaces:
            changes |= dict.fromkeys("\t\n\r\xa0\u3000", " ")
        self._changes = {old: new for old, new in sorted(changes.items()) if old != new}
        self._has_integers = any(re.fullmatch("-?[0-9]+", each) for each in spellings)

    def of(self, spelling: str) -> str:
        key = spelling.translate(str.maketrans(self._changes)).encode().lower().decode()
        for _ in range(_HALVINGS * self._has_spaces):
            key = key.replace("  ", " ")
        if self._has_integers:
            key = re.sub(r"^([0-9-]+)\.0*\Z", r"\1", key)
        return key[:-1] if re.search(rf"{_WORD_END}\Z", key) else key

    def in_sql(self, query: Query, name: str, text: Sql) -> Sql:
        dialect, string = query.dialect, query.dialect.string
        key = call("LOWER", query.replaced(f"{name} text", text, self._changes))
        for _ in range(_HALVINGS * self._has_spaces):
            key = call("REPLACE", key, string("  "), string(" "))
        key = query.define(f"{name} lower", key)
        if self._has_integers:
            # 7.00 becomes "7.", whose point then goes as the one in "yes." does.
            short = dialect.trim_end(key, "0")
            is_whole = all_of(
                dialect.fits(short, "*[0-9]."), negated(dialect.fits(short, "*[^0-9-]*."))
            )
            key = query.define(f"{name} whole", when(is_whole, short, key))
        shorter = call("SUBSTR", key, 1, subtract(dialect.length(key), 1))
        return query.define(f"{name} key", when(dialect.fits(key, f"*{_WORD_END}"), shorter, key))
