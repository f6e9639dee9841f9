"""Writes an expression as an ONNX model. Every number is a double, and a blank one is NaN."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from foldwise.errors import InputError, listing
from foldwise.export.onnx.graph import Graph
from foldwise.export.onnx.trees import leaf_numbers
from foldwise.expression.nodes import Expression, Node
from foldwise.expression.rewriting import glob_regex
from foldwise.expression.scores import Bands, Curve, Grid, Layer, Lookup, Points
from foldwise.expression.translator import Translator, once_per_block
from foldwise.expression.trees import Ensemble, Tree, has_whole_rows
from foldwise.table.schema import Label

_OPSETS, _IR_VERSION = {"": 21, "ai.onnx.ml": 5}, 10
_PLAIN = {"subtract": "Sub", "multiply": "Mul", "divide": "Div", "abs": "Abs", "exp": "Exp"}
_PLAIN |= {"least": "Min", "greatest": "Max", "not": "Not", "is_blank": "IsNaN"}
_PLAIN |= {"<": "Less", "<=": "LessOrEqual", ">": "Greater", ">=": "GreaterOrEqual"}
_CHAINED = {"add": "Add", "and": "And", "or": "Or"}
_TYPES = {"text": TensorProto.STRING, "flag": TensorProto.BOOL}
_TYPES |= {"integer": TensorProto.INT64, "number": TensorProto.DOUBLE}
_NO_INTEGER = -(2.0**63)


def write_onnx(
    expression: Expression,
    inputs: Mapping[str, bool],
    probabilities: Sequence[str],
    labels: Sequence[Label] = (),
) -> bytes:
    """`inputs` says of each column whether it holds numbers. `probabilities` become one output."""
    results = {name: node for name, node in expression.items() if node.type != "cell"}
    vectors = [name for name in results if name not in probabilities]
    names = [*vectors[:1], *["probabilities"] * bool(probabilities), *vectors[1:]]
    if taken := [name for name in names if name in inputs]:
        raise InputError(
            f"ONNX cannot have an input and an output that are both named {listing(taken)}. "
            "Rename the column, and fit again."
        )
    graph = Graph({*inputs, *names})
    values = Translator("ONNX", _Writer(graph).operations(), has_whole_rows).translate(results)
    shape = graph.apply("Shape", next(iter(inputs)))
    values = {name: graph.apply("Expand", value, shape) for name, value in values.items()}
    outputs = {}
    for name in vectors:
        value = values[name]
        if results[name].type == "integer":
            none = graph.constant(_NO_INTEGER)
            value = graph.integers(graph.apply("Where", graph.apply("IsNaN", value), none, value))
        graph.apply("Reshape", value, graph.constant([-1], np.int64), output=name)
        outputs[name] = _TYPES[results[name].type], ["rows"]
    if probabilities:
        graph.apply("Concat", *map(values.__getitem__, probabilities), output=names[1], axis=1)
        outputs[names[1]] = TensorProto.DOUBLE, ["rows", len(probabilities)]  # type: ignore[list-item]
    declared = [
        helper.make_tensor_value_info(name, _TYPES["number" if is_number else "text"], ["rows", 1])
        for name, is_number in inputs.items()
    ]
    given = [helper.make_tensor_value_info(name, *outputs[name]) for name in names]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "foldwise", declared, given, graph.constants),
        opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="foldwise",
    )
    helper.set_model_props(model, {"classes": json.dumps(list(labels), ensure_ascii=False)})
    return model.SerializeToString()


class _Writer:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._apply, self._constant = graph, graph.apply, graph.constant

    def operations(self) -> dict[Any, Callable[..., str]]:
        apply = self._apply
        return {
            **dict.fromkeys(_PLAIN, lambda node, *args: apply(_PLAIN[node.op], *args)),
            **dict.fromkeys(_CHAINED, lambda node, *args: self._chain(_CHAINED[node.op], args)),
            **dict.fromkeys(("named", "cell_number", "cell_text"), lambda node, value: value),
            "cell": lambda node: node.data,
            "constant": self._literal,
            "remainder": lambda node, *args: apply("Mod", *args, fmod=1),
            "is_finite": lambda node, x: apply("Less", apply("Abs", x), self._constant(np.inf)),
            "equals": lambda node, x, *own: self._chain("Or", [apply("Equal", x, c) for c in own]),
            "first_filled": lambda node, x, other: apply("Where", apply("IsNaN", x), other, x),
            "matches": lambda node, text: apply("RegexFullMatch", text, pattern=node.data),
            "fits": lambda node, text: apply("RegexFullMatch", text, pattern=glob_regex(node.data)),
            "case": self._case,
            "switch": self._switch,
            Curve: self._curve,
            Lookup: lambda node, x: self._lookup(x, node.data[0].values, node.data[0].otherwise),
            Bands: self._bands,
            Grid: self._grid,
            Points: self._points,
            Layer: once_per_block(self._layer),
            Tree: once_per_block(self._tree),
            Ensemble: once_per_block(self._ensemble),
        }

    def _chain(self, op: str, args: Sequence[str]) -> str:
        return reduce(partial(self._apply, op), args)

    def _literal(self, node: Node) -> str:
        if node.type == "text":
            return self._constant(node.data or "", object)
        if node.type == "flag":
            return self._constant(bool(node.data), bool)
        return self._constant(np.nan if node.data is None else node.data)

    def _case(self, node: Node, *args: str) -> str:
        apply, value = self._apply, args[-1]
        for test, result in zip(args[-3::-2], args[-2::-2], strict=True):
            if node.type == "flag":  # onnxruntime has no Where for these.
                value = apply("And", apply("Not", test), value)
                value = apply("Or", apply("And", test, result), value)
            else:
                value = apply("Where", test, result, value)
        return value

    def _switch(self, node: Node, of: str, *args: str) -> str:
        tests = (c if at % 2 else self._apply("Equal", of, c) for at, c in enumerate(args[:-1]))
        return self._case(node, *tests, args[-1])

    def _lookup(self, x: str, values: Sequence[float], otherwise: float) -> str:
        size = self._constant(len(values))
        place = self._apply("Where", self._apply("Less", x, size), x, size)
        return self._graph.gather([*values, otherwise], place)

    def _curve(self, node: Node, x: str) -> str:
        block, graph, apply = node.data[0], self._graph, self._apply
        knots, values = np.array(block.knots), np.array(block.values)
        piece = graph.count_true(apply("GreaterOrEqual", x, self._constant(knots)))
        slope = graph.gather([0, *(np.diff(values) / np.diff(knots)), 0], piece)
        left, low = (graph.gather([each[0], *each], piece) for each in (knots, values))
        value = apply("Add", apply("Mul", slope, apply("Sub", x, left)), low)
        return apply("Where", apply("IsNaN", x), self._constant(block.blank), value)

    def _bands(self, node: Node, x: str, *codes: str) -> str:
        block, apply = node.data[0], self._apply
        if block.cuts is None:
            return self._lookup(x, [block.last if b < 0 else b for b in block.groups], block.last)
        band = self._graph.count_true(apply("Greater", x, self._constant([*block.cuts, np.inf])))
        band = apply("Where", apply("IsNaN", x), self._constant(block.last), band)
        return self._chain("Add", [band, *codes])

    def _grid(self, node: Node, down: str, across: str) -> str:
        values = np.array(node.data[0].values)
        row = self._apply("Mul", down, self._constant(values.shape[1]))
        return self._graph.gather(values.ravel(), self._apply("Add", row, across))

    def _points(self, node: Node, *bands: str) -> str:
        points = map(self._graph.gather, node.data[0].points, bands)
        return self._chain("Add", [self._constant(node.data[0].base), *points])

    def _layer(self, layer: Layer, *inputs: str) -> list[str]:
        if not inputs:
            return list(map(self._constant, layer.intercepts))
        X, weights = self._apply("Concat", *inputs, axis=1), np.transpose(layer.weights)
        sums = self._apply("MatMul", X, self._constant(weights))
        sums = self._apply("Add", sums, self._constant(layer.intercepts))
        return [self._graph.column(sums, at) for at in range(len(layer.intercepts))]

    def _tree(self, tree: Tree, *inputs: str) -> list[str]:
        if not tree.splits:
            return list(map(self._constant, tree.leaves[0]))
        leaf = leaf_numbers(self._graph, [tree], inputs)
        return [self._graph.gather(own, leaf) for own in np.transpose([*tree.leaves.values()])]

    def _ensemble(self, block: Ensemble, *inputs: str) -> list[str]:
        """A running sum keeps the order of the trees, so a forest's ties fall as in `predict`."""
        graph, apply = self._graph, self._apply
        leaves = leaf_numbers(graph, block.trees, inputs) if inputs else None
        estimates = [np.array([*tree.leaves.values()]) for tree in block.trees]
        scores = []
        for output, start in enumerate(block.start):
            places = [output - first for first in block.outputs]
            own = [at for at, tree in enumerate(block.trees) if 0 <= places[at] < tree.width]
            tables = [each[:, places[at] % each.shape[1]] for at, each in enumerate(estimates)]
            tables[own[0]] = start + tables[own[0]]
            if leaves is None:
                scores.append(self._constant(np.cumsum([tables[at] for at in own])[-1]))
                continue
            reached = apply("Gather", leaves, self._constant(own, np.int64), axis=1)
            terms = graph.gather(np.concatenate(tables), reached)
            scores.append(graph.column(apply("CumSum", terms, self._constant(1, np.int64)), -1))
        return scores
