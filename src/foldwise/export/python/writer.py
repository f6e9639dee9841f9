"""Writes an expression as a Python module. A blank number is NaN."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from foldwise.export.python.cells import CellReaders
from foldwise.export.python.source import Names, included, literal
from foldwise.export.python.trees import tree_function
from foldwise.expression.nodes import Expression, Node, walk
from foldwise.expression.scores import Bands, Curve, Grid, Lookup, Points, Softmax
from foldwise.expression.translator import Translator, once_per_block
from foldwise.expression.trees import Ensemble, Tree, has_whole_rows
from foldwise.model.lowering.model import ColumnReader, Guarded

_HEADER = '''\
"""A foldwise model. It needs Python 3.10 or later, and nothing else.

`predict(record)` takes a dict from column names to values, with None for a blank, and returns a
dict with the columns of `foldwise predict`. The model comes first, and then the reading of cells.
"""'''
_OVERFLOW = "The model's arithmetic overflows. Look for a number far beyond those of training."
_SIGNS = {"subtract": "-", "multiply": "*", "divide": "/", "and": "and", "or": "or"}
_SIGNS |= {sign: sign for sign in ("<", "<=", ">", ">=")}
_CALLS = {"abs": "abs", "exp": "math.exp", "is_finite": "math.isfinite"}
_CALLS |= {"least": "min", "greatest": "max"}
_SHORT_SUM = 60


def write_python(expression: Expression) -> str:
    ids = {name: node.data for name, node in expression.items() if _is_id(node)}
    results = {name: node for name, node in expression.items() if name not in ids}
    writer = _Writer(results)
    values = Translator("Python", writer.operations(), has_whole_rows).translate(results)
    body = [*writer.readings, *writer.lines, "result = {}" if ids else "return {"]
    for name, column in ids.items():
        body += [f"if {column!r} in record:", f"    result[{name!r}] = record[{column!r}]"]
    body += ["return result | {"] if ids else []
    body += [*(f"    {name!r}: {_bare(value)}," for name, value in values.items()), "}"]
    predict = "\n".join(["def predict(record):", *(f"    {line}" for line in body)])
    imports, support = included(["math", *writer.used, *writer.cells.used])
    parts = [f"{_HEADER}\n\n" + "\n".join(imports), predict, *writer.trees]
    parts += ["\n".join(writer.tables), *support, *writer.cells.functions, *writer.cells.tables]
    return "\n\n\n".join(filter(None, parts)) + "\n"


def _is_id(node: Node) -> bool:
    return node.type == "cell"


def _bare(code: str) -> str:
    """Compound code always comes in brackets of its own."""
    return code[1:-1] if code.startswith("(") else code


class _Writer:
    def __init__(self, expression: Expression) -> None:
        self._names = Names()
        self._names.new("result")
        self.cells, self.used = CellReaders(self._names), set[str]()
        self.readings, self.lines = list[str](), list[str]()
        self.trees, self.tables = list[str](), list[str]()
        self._levels: dict[str, Sequence[str]] = {}
        self._guard = cache(self._raise_if)
        every = walk(expression.values(), lambda node: node.args)
        self._hints = {node.args[0]: node.data for node in every if node.op == "named"}

    def operations(self) -> dict[Any, Callable[..., str]]:
        whole: dict[Any, Any] = {ColumnReader: self._read, Softmax: self._softmax}
        whole |= {Tree: self._tree, Ensemble: self._ensemble, Points: self._points}
        return {
            **dict.fromkeys(_SIGNS, lambda node, *args: f"({f' {_SIGNS[node.op]} '.join(args)})"),
            **dict.fromkeys(_CALLS, lambda node, *args: f"{_CALLS[node.op]}({', '.join(args)})"),
            **{kind: once_per_block(write) for kind, write in whole.items()},
            "cell": lambda node: "",
            "constant": lambda node: "BLANK" if node.data is None else repr(node.data),
            "named": lambda node, value: self._define(node.data, value),
            "add": self._add,
            "not": lambda node, test: f"(not {test})",
            "is_blank": lambda node, x: f"({x} != {x})",
            "equals": lambda node, x, *own: f"({x} in {{{', '.join(own)}}})",
            "first_filled": lambda node, x, other: f"({x} if {x} == {x} else {other})",
            "case": lambda node, *args: self._case(*args),
            "switch": self._switch,
            Guarded: lambda node, doubts, value: self._guard(doubts) or value,
            Curve: self._curve,
            Lookup: self._lookup,
            Bands: self._bands,
            Grid: self._grid,
        }

    def _define(self, hint: str, value: str) -> str:
        if value.isidentifier() or value.isdigit():
            return value
        self.lines.append(f"{(name := self._names.new(hint))} = {_bare(value)}")
        return name

    def _table(self, hint: str, value: Any) -> str:
        name = self._names.new(hint.upper())
        self.tables.append(f"{name} = {literal(value, len(name) + 3)}")
        return name

    def _call(self, function: str, *args: str) -> str:
        self.used.add(function)
        return f"{function}({', '.join(args)})"

    def _add(self, node: Node, *terms: str) -> str:
        terms = tuple(term for term in terms if term != "0") or ("0",)
        if len(terms) == 1 or len(short := " + ".join(terms)) <= _SHORT_SUM:
            return terms[0] if len(terms) == 1 else f"({short})"
        return self._sum(self._hints.get(node, "score"), terms)

    def _sum(self, hint: str, terms: Sequence[str]) -> str:
        name = self._names.new(hint)
        self.lines += [f"{name} {'+=' if at else '='} {_bare(t)}" for at, t in enumerate(terms)]
        return name

    def _case(self, *args: str) -> str:
        branches = zip(args[:-1:2], args[1::2], strict=True)
        written = [
            f"{result} if {_bare(test)} else " for test, result in branches if test != "False"
        ]
        return f"({''.join(written)}{args[-1]})" if written else args[-1]

    def _switch(self, node: Node, of: str, *args: str) -> str:
        tests = (each if at % 2 else f"({of} == {each})" for at, each in enumerate(args[:-1]))
        return self._case(*tests, args[-1])

    def _raise_if(self, doubts: str) -> None:
        if doubts != "0":
            self.lines += [f"if {doubts}:", f"    raise ValueError({_OVERFLOW!r})"]

    def _read(self, reader: ColumnReader, _: str) -> list[str]:
        """A cell in doubt raises an error as it is read."""
        column, features = reader.column, reader.column.features
        names = [self._names.new(feature.name) for feature in features]
        self._levels |= {name: f.levels or () for name, f in zip(names, features, strict=True)}
        target = ", ".join(names) + "," * (column.kind == "date" and len(names) == 1)
        self.readings.append(f"{target} = {self.cells.reading(column, reader.missing)}")
        return [*names, "False"]

    def _unpack(self, hint: str, count: int, value: str) -> list[str]:
        names = [self._names.new(f"{hint} {at}" if count > 1 else hint) for at in range(count)]
        self.lines.append(f"{', '.join(names)} = {value}")
        return names

    def _tree_call(self, tree: Tree, inputs: Sequence[str]) -> str:
        definition, call = tree_function(self._names.new("tree"), tree, inputs, self._levels)
        self.trees.append(definition)
        return call

    def _tree(self, tree: Tree, *inputs: str) -> list[str]:
        return self._unpack("estimate", tree.width, self._tree_call(tree, inputs))

    def _ensemble(self, ensemble: Ensemble, *inputs: str) -> list[str]:
        scores = [self._sum("score", [repr(start)]) for start in ensemble.start]
        parts = [self._names.new("part") for _ in scores]
        for tree, first in zip(ensemble.trees, ensemble.outputs, strict=True):
            own = [self._tree_call(tree, inputs)]
            if tree.width > 1:
                self.lines.append(f"{', '.join(parts[: tree.width])} = {own[0]}")
                own = parts[: tree.width]
            self.lines += [f"{s} += {part}" for s, part in zip(scores[first:], own, strict=False)]
        return scores

    def _softmax(self, block: Softmax, *scores: str) -> list[str]:
        return self._unpack("p", max(len(scores), 2), self._call("softmax", *scores))

    def _points(self, block: Points, *bands: str) -> list[str]:
        pairs = zip(block.points, bands, strict=True)
        return [self._sum("score", [repr(block.base), *(f"{list(p)}[{b}]" for p, b in pairs)])]

    def _curve(self, node: Node, x: str) -> str:
        block = node.data[0]
        knots, values = (self._table(f"{x} {n}", getattr(block, n)) for n in ("knots", "values"))
        return self._call("curve", x, knots, values, repr(block.blank))

    def _lookup(self, node: Node, x: str) -> str:
        table = self._table(f"{x} values", dict(enumerate(node.data[0].values)))
        return f"{table}.get({x}, {node.data[0].otherwise!r})"

    def _bands(self, node: Node, x: str, *codes: str) -> str:
        block = node.data[0]
        if block.cuts is None:
            known = {code: band for code, band in enumerate(block.groups) if band >= 0}
            band = f"{self._table(f'{x} bands', known)}.get({x}, {block.last})"
        else:
            band = self._call("band_of", x, repr(tuple(block.cuts)))
        return self._define(f"{x} band", " + ".join([band, *codes]))

    def _grid(self, node: Node, down: str, across: str) -> str:
        return f"{self._table('pair', node.data[0].values)}[{down}][{across}]"
