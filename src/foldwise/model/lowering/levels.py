"""Formulas that read a category: each cell becomes its level's position."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from foldwise.expression.nodes import Node, apply, case, first_filled, when
from foldwise.model.lowering.cells import trimmed_text
from foldwise.model.lowering.level_keys import KeyFormula
from foldwise.table.schema import Column
from foldwise.table.spelling import YES_NO, as_text, keys_of


@dataclass(frozen=True)
class LevelTable:
    """Each level's position, by its spellings and by their keys."""

    spellings: dict[str, int]
    positions: dict[str, int]
    blanks: set[str]  # Keys.
    new: int | None  # The position of any other level. Without one it counts as a blank.

    @classmethod
    def of(cls, column: Column, missing: Sequence[str]) -> "LevelTable":
        blanks, pool = {"", *keys_of(missing, column.exact)}, len(column.levels)
        spellings = dict(YES_NO) if column.yes_no else {}
        for position, level in enumerate((*column.levels, *column.pooled)):
            spellings |= dict.fromkeys((level.name, *level.spellings), min(position, pool))
        known = zip(keys_of(spellings, column.exact), spellings.values(), strict=True)
        positions = {key: position for key, position in known if key not in blanks}
        return cls(spellings, positions, blanks, pool if column.pools_new else None)

    def without_pool(self) -> "LevelTable":
        """Rare levels may be many, and need no listing where new ones join them."""
        spellings, positions = (
            {text: at for text, at in each.items() if at != self.new}
            for each in (self.spellings, self.positions)
        )
        return LevelTable(spellings, positions, self.blanks, self.new)


def read_level(cell: Node, column: Column, missing: Sequence[str]) -> list[Node]:
    """The position, and whether only `predict` can read the cell."""
    name, table = column.name, LevelTable.of(column, missing)
    positions, blanks = table.positions, table.blanks
    formula = KeyFormula([*table.spellings, *missing], column.exact)
    key, doubt = formula.read(name, trimmed_text(cell).named(f"{name} text"))

    keys: dict[int, list[str]] = {}
    for each, position in sorted(positions.items()):
        keys.setdefault(position, []).append(each)
    branches = _by_value(cell, name, positions)
    branches += [(key.equals(*keys[code]), code) for code in sorted(keys)]
    code = case(branches or [(False, 0)]).named(name)
    if column.pools_new:
        is_blank = key.equals(*sorted(blanks))
        is_nan = ~apply("cell_number", cell).named(f"{name} typed").is_blank() & key.equals(
            "nan", "NaN"
        )
        code = first_filled(code, when(~(is_blank | is_nan), len(column.levels))).named(name)
    return [code, doubt]


def _by_value(cell: Node, name: str, positions: dict[str, int]) -> list[tuple[Node, int]]:
    """Tests for the levels that are floats, which each target writes as text in its own way."""
    texts = pl.Series(list(positions), dtype=pl.String)
    values = texts.cast(pl.Float64, strict=False)
    is_float = values.is_finite() & (as_text(values) == texts) & texts.str.contains("[.e]")
    typed = apply("cell_number", cell).named(f"{name} typed")
    return [(typed.equals(float(text)), positions[text]) for text in texts.filter(is_float)]
