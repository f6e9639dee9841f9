"""Runs an expression in plain Python. It is slow, and writers are tested against it."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from foldwise.expression import operations
from foldwise.expression.nodes import Expression, Node
from foldwise.expression.translator import Translator

COMPARISONS = "<", "<=", ">", ">="
# Each operation's function in `operations.py`.
FUNCTIONS = {
    **{name: name for name in ("add", "subtract", "multiply", "divide", "remainder")},
    **{name: name for name in ("equals", "is_blank", "is_finite", "first_filled", "switch")},
    **{name: name for name in ("case", "lower", "trim", "trim_end", "replace", "join", "length")},
    **{name: name for name in ("position", "substring", "fits", "matches", "read_integer")},
    **{name: name for name in ("read_number", "number_text", "holds_number", "cell_number")},
    **dict.fromkeys(COMPARISONS, "compare"),
    "cell_text": "cell_text",
    "abs": "absolute",
    "not": "negated",
    "and": "all_of",
    "or": "any_of",
}


def last_arguments(node: Node) -> list[Any]:
    """What the node's function takes after the node's arguments."""
    return [node.op] if node.op in COMPARISONS else [] if node.data is None else [node.data]


def evaluate(expression: Expression, record: Mapping[str, Any]) -> dict[str, Any]:
    """The outputs for one row, which maps each column's name to its cell. None is a blank."""
    own = _OPERATIONS | {"cell": lambda node: record[node.data]}
    return Translator("the evaluator", own).translate(expression)


def _operation(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda node, *values: function(*values, *last_arguments(node))


_BUILT_IN = {"exp": math.exp, "least": min, "greatest": max, "round": lambda x: round(x) * 1.0}
_OPERATIONS: dict[str, Callable[..., Any]] = {
    **{op: _operation(getattr(operations, name)) for op, name in FUNCTIONS.items()},
    **{op: _operation(operations.on_filled(own)) for op, own in _BUILT_IN.items()},  # type: ignore[arg-type]
    "constant": lambda node: node.data,
    "named": lambda node, value: value,
}
