"""Writes an expression as one query over the raw table."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from sqlglot import exp

from foldwise.errors import InputError, suggestion
from foldwise.export.sql import syntax
from foldwise.export.sql.dialects import DuckDB, MySQL, PostgreSQL, SQLite, extreme
from foldwise.export.sql.query import Query
from foldwise.export.sql.syntax import Sql, call, case, compare
from foldwise.export.sql.warehouses import ClickHouse, Spark
from foldwise.expression.nodes import Expression, Node, Pattern, blocks
from foldwise.expression.scores import Layer
from foldwise.expression.translator import Translator
from foldwise.expression.trees import Ensemble, Tree

# Nothing from the model goes here: a line break in a name would end the comment.
_HEADER = """\
-- A foldwise model, for {title}. The steps read each cell as training did, then apply the model.
-- A row gets NULL if one of its cells is in a form that only `foldwise predict` can read.
"""
DIALECTS = {each.name: each() for each in (SQLite, DuckDB, PostgreSQL, MySQL, Spark, ClickHouse)}
_OTHER_NAMES = {"postgresql": "postgres", "mariadb": "mysql", "sparksql": "spark"}
_NEAREST = {
    "hive": "--dialect spark is nearest, and Spark can run it on Hive's tables",
    "databricks": "--dialect spark is nearest",
    "oracle": "--dialect postgres is nearest, but its casts and patterns need rewriting",
    **dict.fromkeys(
        ("sqlserver", "mssql", "tsql"),
        "--dialect sqlite is nearest, but its casts and patterns need rewriting",
    ),
}
_NAME_PART = r'"[^"]+"|`[^`]+`|[^."`]+'
_MOST_LEAVES = 20_000
_MOST_ENSEMBLE_VALUES = 300_000  # Leaves, times the outputs of each.
_MOST_NESTING = 12  # Near the limit of SQLite's parser. Only a tree of 8,192 leaves can need more.
_MOST_WEIGHTS = 50_000
_SMALLER = "Fit a smaller one, as with --param {}, or score with foldwise predict."


def write_sql(
    expression: Expression, dialect: str = "sqlite", source_table: str = "input_table"
) -> str:
    name = re.sub(r"[\s_-]", "", dialect.lower())
    name = _OTHER_NAMES.get(name, name)
    if name in _NEAREST:
        raise InputError(
            f'There is no SQL dialect "{dialect}", because no query has been tested on it. '
            f"{_NEAREST[name]}. Check its answers against foldwise predict, or score outside the "
            "database with --to python, onnx or pmml."
        )
    if name not in DIALECTS:
        raise InputError(f'There is no SQL dialect "{dialect}". {suggestion(dialect, DIALECTS)}')
    query = Query(DIALECTS[name], _name_parts(source_table))
    _check_size(expression)
    outputs = Translator(query.dialect.title, _operations(query)).translate(expression)
    return (
        f"{_HEADER.format(title=query.dialect.title)}{query.sql(outputs)}{query.dialect.ending}\n"
    )


def _operations(query: Query) -> dict[Any, Callable[..., Sql]]:
    dialect, nesting = query.dialect, dict[Node, int]()

    def nested_case(node: Node, *args: Sql) -> Sql:
        nesting[node] = 1 + max(nesting.get(arg, 0) for arg in node.args)
        if nesting[node] > _MOST_NESTING:
            raise InputError(
                f"This model is too large for one query: it nests more than {_MOST_NESTING} "
                f"tests. {_SMALLER.format('max_leaf_nodes=1000')}"
            )
        return _case(*args)

    of_arguments: dict[str, Callable[..., Sql]] = {
        "add": query.add,
        "subtract": syntax.subtract,
        "multiply": syntax.multiply,
        "divide": dialect.divide,
        "remainder": syntax.remainder,
        "least": partial(extreme, dialect.least),
        "greatest": partial(extreme, dialect.greatest),
        "exp": dialect.exponential,
        "is_finite": dialect.is_finite,
        "number_text": dialect.number_text,
        "equals": syntax.among,
        "is_blank": syntax.is_null,
        "not": syntax.negated,
        "and": syntax.all_of,
        "or": syntax.any_of,
        "switch": lambda of, *args: _case(*args, of=of),
        "join": dialect.join,
        "length": dialect.length,
        "read_integer": dialect.read_integer,
        "read_number": dialect.read_number,
        "holds_number": dialect.holds_number,
        "cell_number": lambda cell: syntax.when(dialect.holds_number(cell), dialect.double(cell)),
        "cell_text": dialect.text,
    }
    functions = {"abs": "ABS", "lower": "LOWER", "round": "ROUND"}
    functions |= {"substring": dialect.substring, "first_filled": "COALESCE"}
    operations: dict[Any, Callable[..., Sql]] = {
        **dict.fromkeys(of_arguments, lambda node, *args: of_arguments[node.op](*args)),
        **dict.fromkeys(functions, lambda node, *args: call(functions[node.op], *args)),
        **dict.fromkeys(("<", "<=", ">", ">="), lambda node, a, b: compare(a, node.op, b)),
        "constant": lambda node: dialect.constant(node.data),
        "cell": lambda node: query.cell(node.data),
        "named": lambda node, value: query.define(node.data, value),
        "case": nested_case,
        "fits": lambda node, text: dialect.fits(text, node.data),
        "position": lambda node, text: dialect.position(text, node.data),
        "replace": lambda node, text: query.replaced(text, node.data),
        "trim_end": lambda node, text: dialect.trim_end(text, node.data),
        "trim": lambda node, text: (
            call("TRIM", text) if node.data == " " else dialect.trim(text, node.data)
        ),
    }
    if dialect.has_regex:
        operations[Pattern] = lambda node, text: dialect.matches(text, node.data[0].regex)
    return operations


def _case(*args: Sql, of: Sql | None = None) -> Sql:
    otherwise = None if isinstance(args[-1], exp.Null) else args[-1]
    return case(zip(args[:-1:2], args[1::2], strict=True), otherwise, of)


def _check_size(expression: Expression) -> None:
    """Refuse a huge model before its blocks are expanded, which would take long."""
    found = blocks(expression.values())
    leaves = sum(len(block.leaves) for block in found if isinstance(block, Tree))
    if leaves > _MOST_LEAVES:
        raise InputError(
            f"A tree of {leaves:,} leaves is too large for one query. "
            + _SMALLER.format("max_leaf_nodes=1000")
        )
    members = [tree for block in found if isinstance(block, Ensemble) for tree in block.trees]
    values = sum(len(estimates) for tree in members for estimates in tree.leaves.values())
    if values > _MOST_ENSEMBLE_VALUES:
        raise InputError(
            f"These {len(members):,} trees have {values:,} values in their leaves, and a query may "
            f"have {_MOST_ENSEMBLE_VALUES:,}. {_SMALLER.format('max_leaf_nodes=30')}"
        )
    layers = [sum(map(len, block.weights)) for block in found if isinstance(block, Layer)]
    if len(layers) > 1 and sum(layers) > _MOST_WEIGHTS:
        raise InputError(
            f"This network has {sum(layers):,} weights, and a query may have {_MOST_WEIGHTS:,}. "
            + _SMALLER.format("hidden_layer_sizes=16")
        )


def _name_parts(table: str) -> list[str]:
    """`sales.staff` is a table in a schema. Quotes around a part keep its dots in it."""
    if not table.strip() or "\0" in table:
        raise InputError("--source-table is not a name. Give one such as staff or hr.staff.")
    if not re.fullmatch(rf"(?:{_NAME_PART})(?:\.(?:{_NAME_PART})){{0,2}}", table):
        return [table]
    return [part[1:-1] if part[0] in '"`' else part for part in re.findall(_NAME_PART, table)]
