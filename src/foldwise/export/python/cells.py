"""Writes what the generated code needs in order to read each column."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl
from msgspec import structs

from foldwise.export.python.source import Code, Names, literal
from foldwise.expression.evaluate import FUNCTIONS, last_arguments
from foldwise.expression.nodes import Node, cell
from foldwise.expression.translator import Translator
from foldwise.model.lowering.levels import LevelTable
from foldwise.model.lowering.model import read_any_cell
from foldwise.model.lowering.numbers import missing_numbers
from foldwise.table.schema import Column
from foldwise.table.spelling import MISSING_WORDS, PADDING, keys_of


class CellReaders:
    """Columns with the same format share one function of formulas."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._shared: dict[str, Code] = {}
        self.functions: list[str] = []
        self.tables: list[str] = []
        self.used = {"BLANK"}  # Names from the included files.

    def reading(self, column: Column, missing: Sequence[str]) -> str:
        """An expression for the column's features."""
        if column.kind == "category":
            function, entries = "level_in", self._levels(column, missing)
        else:
            function, entries = f"{column.kind}_in", self._amounts(column, missing)
        table = self._names.new(f"{column.name} column".upper())
        entries = {"name": column.name, **entries}
        lines = (f"    {key!r}: {literal(own, len(key) + 8)},\n" for key, own in entries.items())
        self.tables.append(f"{table} = {{\n{''.join(lines)}}}")
        self.used.add(function)
        reading = f"{function}(record[{column.name!r}], {table})"
        if not column.special:
            return reading
        self.used.add("special_code")
        codes = {code.value: at for at, code in enumerate(column.special, start=1)}
        return f"special_code({reading}, {codes!r})"

    def _levels(self, column: Column, missing: Sequence[str]) -> dict[str, Any]:
        table = LevelTable.of(column, missing)
        pairs = zip(table.spellings, keys_of(table.spellings, column.exact), strict=True)
        spellings = {text: table.positions[key] for text, key in pairs if key in table.positions}
        values = pl.Series(list(table.positions), dtype=pl.String).cast(pl.Float64, strict=False)
        numbers = zip(values.fill_nan(None), table.positions, strict=True)
        return {
            "spellings": spellings,
            "keys": table.positions,
            "floats": {x: key for x, key in numbers if x and abs(x) < 1e-4},
            "blanks": sorted(table.blanks),
            "new": Code("BLANK") if table.new is None else table.new,
            "exact": column.exact,
            "padding": self._constant("PADDING", PADDING),
        }

    def _amounts(self, column: Column, missing: Sequence[str]) -> dict[str, Any]:
        blanks = self._constant("BLANK_WORDS", sorted({"", *MISSING_WORDS, *keys_of(missing)}))
        entries: dict[str, Any] = {"formulas": self._formulas(column, missing), "blanks": blanks}
        if column.number is None:
            dates = [key for key in keys_of(missing) if any(map(str.isdigit, key))]
            return entries | {"parts": column.parts, "missing": dates}
        return entries | {"decimal": column.number.decimal, "missing": missing_numbers(missing)}

    def _constant(self, hint: str, value: Any) -> Code:
        if hint not in self._shared:
            self._shared[hint] = name = Code(self._names.new(hint))
            self.tables.append(f"{name} = {literal(value, len(name) + 3)}")
        return self._shared[hint]

    def _formulas(self, column: Column, missing: Sequence[str]) -> Code:
        kind = repr((column.number, column.is_flag, column.date, column.parts))
        if kind in self._shared:
            return self._shared[kind]
        self._shared[kind] = name = Code(self._names.new(f"{column.kind} formulas"))
        names, lines = Names(), list[str]()

        def named(node: Node, value: str) -> str:
            lines.append(f"    {(variable := names.new(node.data))} = {value}")
            return variable

        def called(node: Node, *args: str) -> str:
            self.used.add(function := FUNCTIONS[node.op])
            return f"{function}({', '.join([*args, *map(repr, last_arguments(node))])})"

        operations: dict[str, Callable[..., str]] = dict.fromkeys(FUNCTIONS, called)
        operations |= {"named": named, "cell": lambda _: "cell", "constant": lambda n: repr(n.data)}
        nodes = read_any_cell(cell(""), structs.replace(column, name="", special=()), missing)
        expression = {str(at): node.named("result") for at, node in enumerate(nodes)}
        results = ", ".join(Translator("Python", operations).translate(expression).values())
        self.functions.append("\n".join([f"def {name}(cell):", *lines, f"    return {results}"]))
        return name
