"""Adds nodes and constants to an ONNX graph, and writes the operator table in them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, Self

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ...grammar.ir.expression import Expr, walk
from ...grammar.ir.operators import OPERATORS, REDUCTIONS


@dataclass
class Nodes:
    prefix: str = ""
    """Begins every name."""
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    constants: list[onnx.TensorProto] = field(default_factory=list)
    numbers: Iterator[int] = field(default_factory=count)

    def inner(self) -> Self:
        """For the body of a loop, which sees the names and constants around it."""
        return replace(self, nodes=[])

    def fresh(self) -> str:
        return f"{self.prefix}v{next(self.numbers)}"

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(op, inputs, [name := self.fresh()], **attributes))
        return name

    def constant(self, values: Any, rank: int = 2) -> str:
        """Of flags, or of float32."""
        with np.errstate(over="ignore"):
            return self._held(np.array(values, bool if np.asarray(values).dtype == bool else np.float32, ndmin=rank))

    def whole(self, *numbers: Any) -> str:
        """A vector of the numbers, or one table."""
        return self._held(np.array(numbers[0] if np.ndim(numbers[0]) else numbers, np.int64))

    def _held(self, values: Any) -> str:
        self.constants.append(numpy_helper.from_array(values, name := f"{self.prefix}c{len(self.constants)}"))
        return name

    def unsqueezed(self, name: str, *axes: int) -> str:
        return self.add("Unsqueeze", name, self.whole(*axes))

    def sliced(self, name: str, start: int, stop: int, axis: int) -> str:
        return self.add("Slice", name, *map(self.whole, (start, stop, axis)))

    def reshaped(self, name: str, *shape: int) -> str:
        """A 0 keeps an extent as it is."""
        return self.add("Reshape", name, self.whole(*shape))

    def reduced(self, reduction: str, name: str, *axes: int) -> str:
        flags = isinstance(REDUCTIONS[reduction].empty, bool)
        values = self.add("Cast", name, to=TensorProto.FLOAT) if flags else name
        total = self.add(REDUCTIONS[reduction].onnx, values, self.whole(*axes), keepdims=0)
        return self.add("Cast", total, to=TensorProto.BOOL) if flags else total

    def expression(self, template: Expr, operands: list[str]) -> str:
        names: dict[Expr, str] = {}
        for expr in walk([template]):
            if expr.args:
                arguments = (names[arg] for arg in expr.args)
                names[expr] = self.operator(expr.op, *arguments, flags=expr.args[-1].type == "flag")
            else:
                names[expr] = operands[expr.name] if expr.op == "slot" else self.constant(expr.name)
        return names[template]

    def operator(self, op: str, *args: str, flags: bool = False) -> str:
        add = self.add
        if op == "select" and flags:  # ONNX Runtime has no Where for flags
            return add("Or", add("And", args[0], args[1]), add("And", add("Not", args[0]), args[2]))
        if op == "differs":
            now, before, tolerance = args
            near = add("LessOrEqual", add("Abs", add("Sub", now, before)), tolerance)
            both_nan = add("And", add("IsNaN", now), add("IsNaN", before))
            return add("Not", add("Or", add("Or", add("Equal", now, before), near), both_nan))
        return add(OPERATORS[op].onnx or "", *args)
