"""What the evaluator and every writer share: the walk from the cells to the outputs."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, Generic, TypeVar

from foldwise.errors import InputError
from foldwise.expression.nodes import Block, Expression, Node, walk

T = TypeVar("T")


def once_per_block(write: Callable[..., Sequence[T]]) -> Callable[..., T]:
    """An operation, from a function of a block and its inputs that gives all of its outputs."""
    outputs: dict[Block, Sequence[T]] = {}

    def operation(node: Node, *inputs: T) -> T:
        block, position = node.data
        if block not in outputs:
            outputs[block] = write(block, *inputs)
        return outputs[block][position]

    return operation


class Translator(Generic[T]):
    """Turns each node into a `T`, such as a value or a piece of source code.

    `operations` maps the name of an operation, or the class of a block, to a function of the node
    and its translated arguments. A block that is not among them, or for which `takes_whole` is
    false, is translated by its formulas.
    """

    def __init__(
        self,
        target: str,
        operations: Mapping[Any, Callable[..., T]],
        takes_whole: Callable[[Block], bool] = lambda block: True,
    ) -> None:
        self._target, self._operations, self._takes_whole = target, operations, cache(takes_whole)

    def translate(self, expression: Expression) -> dict[str, T]:
        done: dict[Node, T] = {}
        for node in walk(expression.values(), self._needs):
            args = [done[each] for each in self._needs(node)]
            if operation := self._operation(node):
                done[node] = operation(node, *args)
            elif node.op == "block":
                done[node] = args[0]
            else:
                raise InputError(
                    f'This model needs the operation "{node.op}", which {self._target} cannot '
                    "express. Export it in another format, or score with foldwise predict."
                )
        return {name: done[node] for name, node in expression.items()}

    def _operation(self, node: Node) -> Callable[..., T] | None:
        if node.op != "block":
            return self._operations.get(node.op)
        return self._operations.get(type(node.data[0])) if self._takes_whole(node.data[0]) else None

    def _needs(self, node: Node) -> Sequence[Node]:
        if node.op != "block" or self._operation(node):
            return node.args
        block, position = node.data
        return [block.formulas[position]]
