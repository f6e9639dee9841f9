"""The nodes of an expression, and the functions that build them.

Any value may be blank. As in SQL, an operation on a blank gives a blank, and `case` treats a blank
test as false. A target may compute every branch of a `case`, so each must be safe for any row.
Positions in a text count from 1.

Only the formulas that read a cell's text depend on `not` keeping a blank. So a writer that reads
cells in another way may treat every blank test as false, and a blank number as NaN.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

Type: TypeAlias = Literal["cell", "text", "integer", "number", "flag"]
Operand: TypeAlias = "Node | bool | int | float | str"
Expression: TypeAlias = Mapping[str, "Node"]  # The columns that `predict` writes, by name.

# Each operation's type of arguments and of result. Where a number is wanted, an integer will do.
# With None for its result, an operation gives a number if any argument is one, else an integer.
_OPERATIONS: dict[str, tuple[Type, Type | None]] = {
    **dict.fromkeys(("add", "subtract", "multiply", "abs", "least", "greatest"), ("number", None)),
    **dict.fromkeys(("divide", "exp", "round"), ("number", "number")),
    **dict.fromkeys(("<", "<=", ">", ">=", "is_finite"), ("number", "flag")),
    "remainder": ("integer", "integer"),
    **dict.fromkeys(("not", "and", "or"), ("flag", "flag")),
    **dict.fromkeys(("lower", "trim", "trim_end", "replace", "join"), ("text", "text")),
    **dict.fromkeys(("length", "position", "read_integer"), ("text", "integer")),
    "read_number": ("text", "number"),
    "number_text": ("number", "text"),
    **dict.fromkeys(("fits", "matches"), ("text", "flag")),
    "holds_number": ("cell", "flag"),
    "cell_number": ("cell", "number"),
    "cell_text": ("cell", "text"),
}
_CONSTANT_TYPES: dict[type, Type] = {bool: "flag", int: "integer", float: "number", str: "text"}


def _operator(op: str, swapped: bool = False) -> Callable[["Node", Operand], "Node"]:
    return lambda node, other: apply(op, other, node) if swapped else apply(op, node, other)


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """The operation `op` on `args`. `data` is whatever it needs that is the same for every row.

    `operations.py` defines each operation. `==` compares nodes, so use `equals` for values.
    """

    op: str
    type: Type
    args: tuple["Node", ...] = ()
    data: Any = None

    __add__, __sub__ = _operator("add"), _operator("subtract")
    __mul__, __truediv__, __mod__ = map(_operator, ("multiply", "divide", "remainder"))
    __lt__, __le__, __gt__, __ge__ = map(_operator, ("<", "<=", ">", ">="))
    __rsub__, __rmul__, __rtruediv__ = (
        _operator(op, True) for op in ("subtract", "multiply", "divide")
    )
    __and__, __or__ = _operator("and"), _operator("or")

    def __invert__(self) -> "Node":
        return apply("not", self)

    def __bool__(self) -> bool:
        raise TypeError("A node has no value until it is evaluated. Use &, |, ~ or `case`.")

    def named(self, name: str) -> "Node":
        """The same value, which a writer computes once. Names need not be distinct."""
        return self if self.op == "named" else Node("named", self.type, (self,), name)

    def equals(self, *choices: Operand) -> "Node":
        """Whether the value is one of the choices."""
        args = self, *map(as_node, choices)
        _common_type(args)
        return Node("equals", "flag", args) if choices else as_node(False)

    def is_blank(self) -> "Node":
        return Node("is_blank", "flag", (self,))

    def fits(self, glob: str) -> "Node":
        """Whether the whole text fits a pattern of `*`, `?`, `[a-z]` and `[^a-z]`."""
        return apply("fits", self, data=glob)

    def matches(self, regex: str) -> "Node":
        """Whether the whole text matches a regular expression that RE2 and Java read alike."""
        return apply("matches", self, data=regex)

    def trim(self, characters: str = " ") -> "Node":
        return apply("trim", self, data=characters)

    def replace(self, changes: Iterable[tuple[str, str]]) -> "Node":
        """The text after each change from an old part to a new one, in turn."""
        return apply("replace", self, data=tuple(changes))

    def length(self) -> "Node":
        return apply("length", self)

    def position(self, part: str) -> "Node":
        """Where the part first starts, or 0."""
        return apply("position", self, data=part)

    def substring(self, start: Operand, length: "Operand | None" = None) -> "Node":
        span = [as_node(each) for each in (start, length) if each is not None]
        _require("substring", [self], "text")
        _require("substring", span, "integer")
        return Node("substring", "text", (self, *span))


class Block(ABC):
    """A part of a model that some formats have a word for, such as a tree or a link function.

    A writer may translate a block whole. Otherwise it writes the block's `formulas`.
    """

    inputs: Sequence[Node]

    @abstractmethod
    def expand(self) -> Sequence[Node]:
        """Each output, computed from the inputs by simpler nodes."""

    @cached_property
    def formulas(self) -> Sequence[Node]:
        return self.expand()

    def output(self, position: int = 0, type: Type = "number") -> Node:
        return Node("block", type, tuple(self.inputs), (self, position))


@dataclass(eq=False)
class Pattern(Block):
    """Whether its one input matches `regex`. `by_globs` is the same test, for targets without."""

    inputs: Sequence[Node]
    regex: str
    by_globs: Node

    def expand(self) -> list[Node]:
        return [self.by_globs]


def as_node(value: Operand) -> Node:
    if isinstance(value, Node):
        return value
    value = float(value) if isinstance(value, float) else value  # NumPy has a subclass of float.
    if isinstance(value, float) and not math.isfinite(value):
        raise OverflowError(f"The constant {value} is not finite.")
    return Node("constant", _CONSTANT_TYPES[type(value)], data=value)


def cell(column: str) -> Node:
    """A cell of the user's table, of whatever type the table gives it."""
    return Node("cell", "cell", data=column)


def apply(op: str, *operands: Operand, data: Any = None) -> Node:
    """One of `_OPERATIONS`. Those that take many operands work from left to right."""
    if op not in _OPERATIONS:
        raise TypeError(f'There is no operation "{op}". Add it here, and to every writer.')
    args, (wanted, result) = tuple(map(as_node, operands)), _OPERATIONS[op]
    _require(op, args, wanted)
    if len(args) == 1 and op in ("least", "greatest"):
        return args[0]
    return Node(op, result or _common_type(args), args, data)


def case(
    branches: Iterable[tuple[Operand, Operand]],
    otherwise: "Operand | None" = None,
    of: Node | None = None,
) -> Node:
    """The result of the first test that holds, or that equals `of`. Else `otherwise`, or a blank.

    The arguments are `of` if it is given, then each test and its result, then `otherwise`.
    """
    args = [as_node(each) for branch in branches for each in branch]
    last = [] if otherwise is None else [as_node(otherwise)]
    if not args:
        return last[0]
    _common_type([as_node(True) if of is None else of, *args[::2]])
    type = _common_type(args[1::2] + last)
    args += last or [Node("constant", type)]
    return Node("case", type, tuple(args)) if of is None else Node("switch", type, (of, *args))


def when(test: Node, result: Operand, otherwise: "Operand | None" = None) -> Node:
    return case([(test, result)], otherwise)


def first_filled(*operands: Operand) -> Node:
    args = tuple(map(as_node, operands))
    return Node("first_filled", _common_type(args), args)


def total(name: str, terms: Iterable[Operand]) -> Node:
    """The named sum of any number of terms, but at least one, added from left to right."""
    return apply("add", *terms).named(name)


def walk(roots: Iterable[Node], needs: Callable[[Node], Sequence[Node]]) -> Iterator[Node]:
    """Each node once, after those that it `needs`. A deep tree would overflow a recursion."""
    seen: set[Node] = set()
    waiting = [(root, False) for root in reversed(list(roots))]
    while waiting:
        node, is_ready = waiting.pop()
        if is_ready:
            yield node
        elif node not in seen:
            seen.add(node)
            waiting += [(node, True), *((each, False) for each in reversed(needs(node)))]


def blocks(roots: Iterable[Node]) -> list[Block]:
    """The blocks that the roots depend on, without those that only an expansion would add."""
    found = (node.data[0] for node in walk(roots, lambda node: node.args) if node.op == "block")
    return list(dict.fromkeys(found))


def _require(op: str, args: Sequence[Node], wanted: Type) -> None:
    for arg in args:
        if arg.type != wanted and (arg.type, wanted) != ("integer", "number"):
            raise TypeError(f'"{op}" takes the type {wanted}, and was given {arg.type}.')


def _common_type(args: Sequence[Node]) -> Type:
    common = "number" if any(arg.type == "number" for arg in args) else args[0].type
    _require("a choice or comparison", args, common)
    return common
