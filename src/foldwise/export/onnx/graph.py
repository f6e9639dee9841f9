"""Collects the nodes of a graph. A value is a tensor's name: a scalar, or of shape (rows, 1)."""

from collections.abc import Collection
from itertools import count
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper


class Graph:
    def __init__(self, reserved: Collection[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._reserved, self._numbers = reserved, count(1)
        self._scalars: dict[str, str] = {}

    def _name(self, hint: str) -> str:
        names = (f"{hint}_{number}" for number in self._numbers)
        return next(name for name in names if name not in self._reserved)

    def constant(self, value: Any, dtype: Any = np.float64) -> str:
        key = f"{dtype} {value!r}" if np.ndim(value) == 0 else None
        if key in self._scalars:
            return self._scalars[key]
        self.constants.append(numpy_helper.from_array(np.array(value, dtype), self._name("c")))
        if key:
            self._scalars[key] = self.constants[-1].name
        return self.constants[-1].name

    def apply(self, op: str, *inputs: str, output: str | None = None, **attributes: Any) -> str:
        output = output or self._name(op.lower())
        self.nodes.append(helper.make_node(op, inputs, [output], **attributes))
        return output

    def integers(self, x: str) -> str:
        return self.apply("Cast", x, to=TensorProto.INT64)

    def gather(self, table: Any, positions: str) -> str:
        return self.apply("Gather", self.constant(table), self.integers(positions))

    def column(self, matrix: str, position: int) -> str:
        return self.apply("Gather", matrix, self.constant([position], np.int64), axis=1)

    def count_true(self, tests: str) -> str:
        """In each row."""
        ones = self.apply("Cast", tests, to=TensorProto.DOUBLE)
        return self.apply("ReduceSum", ones, self.constant([1], np.int64))
