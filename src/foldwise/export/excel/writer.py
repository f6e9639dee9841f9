"""Writes a model's expression as a workbook's formulas. A blank is the empty text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from foldwise.export.excel.cells import CellReaders
from foldwise.export.excel.sheets import Formula, Sheets
from foldwise.expression.nodes import Expression, Node
from foldwise.expression.rewriting import as_table
from foldwise.expression.scores import Bands, Curve, Grid
from foldwise.expression.translator import Translator, once_per_block
from foldwise.messages import text
from foldwise.model.deployed import DeployedModel, probability_names
from foldwise.model.lowering.model import ColumnReader

_SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
_CALLS = {"abs": "ABS", "exp": "EXP", "least": "MIN", "greatest": "MAX"}
_LOGIC = {"and": "AND", "or": "OR", "not": "NOT", "is_finite": "ISNUMBER"}
# Excel takes 8,192 characters, 64 nested calls and 255 arguments. A part gets a column well before.
_LONG, _DEEP, _MANY = 1500, 30, 40
_SMALLEST = 1e-300  # Excel has no subnormal numbers.


@dataclass(frozen=True)
class _Value:
    code: str
    may_be_blank: bool = False
    depth: int = 0  # Of its nested calls.


def write_excel(model: DeployedModel, expression: Expression) -> bytes:
    results = {name: node for name, node in expression.items() if node.type != "cell"}
    schema, note = model.schema, text("export.note", model.lang)
    texts = {*schema.ids, *(each.name for each in schema.columns if each.kind == "category")}
    # The target comes last, so that a table can be pasted with or without it.
    names = sorted(schema.names, key=lambda name: name == schema.target.name)
    sheets = Sheets({name: name in texts for name in names}, len(results) + 1, model.lang)
    writer = _Writer(sheets)
    values = Translator("Excel", writer.operations()).translate(results)
    filled = f"SUMPRODUCT(MAX((1-ISBLANK({sheets.pasted}))*ROW({sheets.pasted})))"
    last = sheets.table(text("export.last-row", model.lang), [[Formula(filled)]])[0]
    is_used = sheets.define("row", f"OR(COUNTA({sheets.row})>0,ROW()<={last})")
    values[note] = writer.joined("&", [_Value(each) for each in writer.cells.notes or ['""']])
    formulas = {name: f'IF({is_used},{value.code},"")' for name, value in values.items()}
    return sheets.workbook(formulas, probability_names(schema.target))


class _Writer:
    def __init__(self, sheets: Sheets) -> None:
        self._sheets, self.cells = sheets, CellReaders(sheets)
        self._text = cache(lambda words: sheets.table("", [[words]])[0])
        self._values: dict[Node, _Value] = {}

    def operations(self) -> dict[Any, Callable[..., _Value]]:
        own: dict[Any, Callable[..., _Value]] = {
            **dict.fromkeys((*_SIGNS, *_CALLS), self._arithmetic),
            **dict.fromkeys(_LOGIC, lambda node, *args: self._call(_LOGIC[node.op], args)),
            **dict.fromkeys(("<", "<=", ">", ">="), self._compare),
            **dict.fromkeys(("case", "switch"), self._choice),
            "cell": lambda node: _Value(""),
            "constant": lambda node: self._constant(node.data),
            "named": lambda node, value: self._define(node.data, value),
            "is_blank": lambda node, x: _Value(f'({x.code}="")', depth=x.depth),
            "equals": lambda node, x, *own: self._call("OR", [_same(x, each) for each in own]),
            "first_filled": lambda node, x, other: self._if_filled(x, x.code, other),
            ColumnReader: once_per_block(self._read),
            Curve: self._curve,
            Bands: self._bands,
            Grid: self._grid,
        }

        def remembering(function: Callable[..., _Value]) -> Callable[..., _Value]:
            return lambda node, *a: self._values.setdefault(node, self._bounded(function(node, *a)))

        return {op: remembering(function) for op, function in own.items()}

    def _define(self, hint: str, value: _Value) -> _Value:
        if not value.depth and len(value.code) < 12:
            return value
        return _Value(self._sheets.define(hint, value.code), value.may_be_blank)

    def _bounded(self, value: _Value) -> _Value:
        return (
            self._define("part", value) if len(value.code) > _LONG or value.depth > _DEEP else value
        )

    def _constant(self, value: Any) -> _Value:
        if value is None:
            return _Value('""', may_be_blank=True)
        if isinstance(value, str):
            return _Value(self._text(value))
        return _Value("0" if abs(value) < _SMALLEST and value is not False else repr(value).upper())

    def _call(self, function: str, args: Sequence[_Value]) -> _Value:
        while len(args) > 1 and (len(args) > _MANY or sum(len(a.code) for a in args) > 2 * _LONG):
            half = len(args) // 2
            args = [
                self._define("part", self._call(function, p)) for p in (args[:half], args[half:])
            ]
        if len(args) == 1 and function in ("AND", "OR"):
            return args[0]
        depth = 1 + max(each.depth for each in args)
        return _Value(f"{function}({','.join(each.code for each in args)})", depth=depth)

    def joined(self, sign: str, args: Sequence[_Value]) -> _Value:
        value = args[0]
        for each in args[1:]:
            value = self._bounded(value)
            value = _Value(f"{value.code}{sign}{each.code}", depth=max(value.depth, each.depth, 1))
        return _Value(f"({value.code})", depth=value.depth) if args[1:] else value

    def _arithmetic(self, node: Node, *given: _Value) -> _Value:
        args = [self._define("part", each) if each.may_be_blank else each for each in given]
        if node.op in _SIGNS:
            value = self.joined(_SIGNS[node.op], [_Value(a.code, depth=a.depth) for a in args])
        else:
            value = self._call(_CALLS[node.op], args)
        if not (tests := [_Value(f"ISNUMBER({a.code})") for a in args if a.may_be_blank]):
            return value
        return _Value(f'IF({self._call("AND", tests).code},{value.code},"")', True, value.depth + 2)

    def _compare(self, node: Node, x: _Value, limit: _Value) -> _Value:
        """To Excel, a text is greater than every number."""
        test = _Value(f"({x.code}{node.op}{limit.code})", depth=max(x.depth, limit.depth))
        if not x.may_be_blank or node.op.startswith("<"):
            return test
        return self._call("AND", [_Value(f"ISNUMBER({x.code})", depth=x.depth + 1), test])

    def _if_filled(self, x: _Value, code: str, otherwise: _Value) -> _Value:
        depth = 4 + max(x.depth, otherwise.depth)
        return _Value(
            f"IF(ISNUMBER({x.code}),{code},{otherwise.code})", otherwise.may_be_blank, depth
        )

    def _choice(self, node: Node, *args: _Value) -> _Value:
        table = as_table(node)
        if table is not None and len(table.results) > 2 and table.of in self._values:
            x, blank, other = (
                self._values[table.of],
                *map(self._constant, (table.blank, table.otherwise)),
            )
            rows = [(k, 0 if v and abs(v) < _SMALLEST else v) for k, v in table.results.items()]
            keys, values, _ = self._sheets.table(
                str(table.of.data if table.of.op == "named" else ""), rows
            )
            found = f"IFERROR(INDEX({values},MATCH({x.code},{keys},0)),{other.code})"
            return self._if_filled(
                x, found, _Value(blank.code, other.may_be_blank or blank.may_be_blank)
            )
        tests, results = list(args[:-1:2]), args[1::2]
        if node.op == "switch":
            tests, results = [_same(args[0], each) for each in args[1:-1:2]], args[2::2]
        value = args[-1]
        for test, result in zip(tests[::-1], results[::-1], strict=True):
            value = self._bounded(value)
            depth = 1 + max(test.depth, result.depth, value.depth)
            may_be_blank = result.may_be_blank or value.may_be_blank
            value = _Value(f"IF({test.code},{result.code},{value.code})", may_be_blank, depth)
        return value

    def _read(self, reader: ColumnReader, _: _Value) -> list[_Value]:
        *features, doubt = self.cells.read(reader.column, reader.missing)
        return [*(_Value(each, may_be_blank=True) for each in features), _Value(doubt, depth=4)]

    def _title(self, node: Node) -> str:
        """The column behind a block's first input."""
        source = node.args[0]
        if source.op == "block" and isinstance(reader := source.data[0], ColumnReader):
            return reader.column.features[source.data[1]].name
        return str(source.data) if source.op == "named" else ""

    def _curve(self, node: Node, x: _Value) -> _Value:
        block, title, x = node.data[0], self._title(node), self._define("part", x)
        slopes = [*(np.diff(block.values) / np.diff(block.knots)).tolist(), 0]
        rows = list(zip(block.knots, block.values, slopes, strict=True))
        knots, values, rises, _ = self._sheets.table(title, rows)
        at = f"MAX({x.code},MIN({knots}))"
        left, low, slope = (f"LOOKUP({at},{knots},{each})" for each in (knots, values, rises))
        value = self._if_filled(x, f"{low}+{slope}*({at}-{left})", self._constant(block.blank))
        return self._define(title, value)

    def _bands(self, node: Node, x: _Value, *codes: _Value) -> _Value:
        block, title = node.data[0], self._title(node)
        if block.cuts is None:
            rows = [[block.last if band < 0 else band] for band in block.groups] or [[block.last]]
            band = f"IFERROR(INDEX({self._sheets.table(title, rows)[0]},{x.code}+1),{block.last})"
        elif block.cuts:
            cuts = self._sheets.table(title, [[cut] for cut in block.cuts])[0]
            band = f"SUMPRODUCT(--({cuts}<{x.code}))"
        else:
            band = "0"
        value = self._if_filled(x, band, self._constant(block.last))
        return self._define(title, self.joined("+", [value, *codes]))

    def _grid(self, node: Node, down: _Value, across: _Value) -> _Value:
        whole = self._sheets.table("×", node.data[0].values)[-1]
        return _Value(f"INDEX({whole},{down.code}+1,{across.code}+1)", depth=1)


def _same(x: _Value, other: _Value) -> _Value:
    return _Value(f"({x.code}={other.code})", depth=max(x.depth, other.depth))
