"""A model's expression as data, which `what-if.js` runs on the values of the page's form."""

import base64
import zlib
from collections.abc import Sequence
from typing import Any

import msgspec

from foldwise.expression.nodes import Node, as_node, walk
from foldwise.expression.trees import Ensemble, Tree
from foldwise.model.deployed import DeployedModel
from foldwise.model.lowering.dates import date_features
from foldwise.model.lowering.model import lower
from foldwise.model.lowering.numbers import number_features
from foldwise.table.schema import Column


def packed_program(model: DeployedModel) -> str:
    """Deflated JSON in base64. A step is an operation, its arguments' places, and its data."""
    outputs = {name: node for name, node in lower(model, _read).items() if node.type != "cell"}
    places: dict[Node, int] = {}
    steps: list[tuple[str, list[int], Any]] = []
    ensembles: dict[Ensemble, int] = {}
    for node in walk(outputs.values(), _needs):
        op, args, data = node.op, [places[each] for each in _needs(node)], node.data
        if op == "block" and isinstance(block := data[0], Ensemble):
            op, data = "ensemble", (ensembles.setdefault(block, len(ensembles)), data[1])
        elif op in ("block", "named"):
            places[node] = args[0]
            continue
        places[node] = len(steps)
        steps.append((op, args, data))
    program = {
        "steps": steps,
        "ensembles": [(e.start, e.outputs, [*map(_tree, e.trees)]) for e in ensembles],
        "outputs": {name: places[node] for name, node in outputs.items()},
    }
    return base64.b64encode(zlib.compress(msgspec.json.encode(program), 1)).decode()


def _read(cell: Node, column: Column, missing: Sequence[str]) -> list[Node]:
    """The form gives a number, a level's position, or a date's fields, and so no text to parse."""
    name = column.name
    if column.kind == "number":
        features = number_features(Node("field", "number", data=(name, 0)), column, missing)
    else:
        fields = [Node("field", "integer", data=(name, at)) for at in range(4)]
        features = date_features(column, *fields) if column.kind == "date" else fields[:1]
    return [*features, as_node(False)]


def _needs(node: Node) -> Sequence[Node]:
    """Written out as formulas, a thousand trees would take seconds."""
    if node.op != "block" or isinstance(node.data[0], Ensemble):
        return node.args
    block, position = node.data
    return [block.formulas[position]]


def _tree(tree: Tree) -> Any:
    splits = {
        at: (s.input, s.children.start, s.blank_shares.index(1), s.levels or s.threshold)
        for at, s in tree.splits.items()
    }
    return splits, tree.leaves
