"""Translates a network's prediction to ONNX, from the same plan that the engine runs."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ...grammar.errors import InputError
from ...grammar.ir.expression import Expr, walk
from ...grammar.ir.operators import OPERATORS, REDUCTIONS
from ..contract import NetworkFailure
from ..plan.arrangement import PlannedNetwork
from ..plan.values import FALSE, TRUE, Column, Constant, Far, Fold, Given, Links, Map, Stored, Through, Value

OPSET, IR_VERSION = 18, 9


def to_onnx(network: PlannedNetwork) -> onnx.ModelProto:
    """A model from float32 `input` (rows, inputs) to `output` (rows, outputs)."""
    (plan,) = network.plan.presentations
    if any(each.positions > 1 for each in network.spec.populations):
        raise InputError("This network can't be exported to ONNX: it has grids. Export it as JSON.")
    if network.spec.remembers:
        raise InputError("This network can't be exported to ONNX: it has carried memory. Export it as JSON.")
    if any(arrived is FALSE for *_, arrived in plan.outputs):
        raise InputError(f"This network can't be exported: {NetworkFailure.NO_OUTPUT}.")
    needed = plan.uses([value for _, value, _ in plan.outputs])
    if any(variable in needed for variable in plan.variables) or any(each[2] is not TRUE for each in plan.outputs):
        raise InputError(
            "This network can't be exported to ONNX: when its nodes act depends on their values, as in a network "
            "that settles, so its prediction has no fixed schedule. Export it as JSON, and run it with Syntapse."
        )
    writer = _Writer(network)
    for value in plan.once:
        if isinstance(value, Value) and value in needed and not value.per_link:
            writer.name(value)  # in order, so that depth costs no recursion
    return writer.model([(group, value) for group, value, _ in plan.outputs])


class _Writer:
    """A node's own values broadcast to (rows, nodes), and values on links to (rows, far nodes, nodes)."""

    def __init__(self, network: PlannedNetwork) -> None:
        self.network, self.widths = network, network.widths
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.names: dict[Value, str] = {}

    def model(self, outputs: list[tuple[int, Value]]) -> onnx.ModelProto:
        rows = self.node("Shape", "input", start=0, end=1)
        shapes = (self.node("Concat", rows, self.whole(self.widths[group]), axis=0) for group, _ in outputs)
        parts = [
            self.node("Expand", self.name(value), shape) for (_, value), shape in zip(outputs, shapes, strict=True)
        ]
        self.nodes.append(helper.make_node("Concat", parts, ["output"], axis=1))
        ports = [
            [helper.make_tensor_value_info(port, TensorProto.FLOAT, ["rows", len(self.network.spec.ports(port))])]
            for port in ("input", "output")
        ]
        graph = helper.make_graph(self.nodes, "network", ports[0], ports[1], self.constants)
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION, producer_name="syntapse"
        )

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], **attributes))
        return name

    def constant(self, values: Any, dtype: Any = None) -> str:
        name = f"c{len(self.constants)}"
        dtype = dtype or (bool if isinstance(values, bool) else np.float32)
        with np.errstate(over="ignore"):
            self.constants.append(
                numpy_helper.from_array(np.array(values, dtype, ndmin=1 if dtype is np.int64 else 2), name)
            )
        return name

    def whole(self, number: int) -> str:
        return self.constant(number, np.int64)

    def name(self, value: Value) -> str:
        if value not in self.names:
            self.names[value] = self._write(value)
        return self.names[value]

    def _write(self, value: Value) -> str:
        match value:
            case Constant():
                return self.constant(value.constant.name)
            case Given():
                return self.constant(self.network.scalar(value))
            case Column(axis=int(group)):
                start = self.network.storage.column("input", group)
                return self.node("Slice", "input", *map(self.whole, (start, start + self.widths[group], 1)))
            case Stored():
                return self.constant(self.network.matrix(value))
            case Far(operands=(Stored(per_link=True) as held,)):
                return self.constant(self.network.matrix(held).T)
            case Far(operands=(held,)):
                return self.node("Unsqueeze", self.name(held), self.whole(-1))
            case Map():
                operands = [self._operand(each, value.per_link) for each in value.operands]
                return self._expression(value.template, operands)
        assert isinstance(value, Fold)
        reduction = value.reduction
        terms = [self._term(reduction, term, far) for term, far in zip(value.operands, value.fars, strict=True)]
        while len(terms) > 1:
            terms.append(self._operator(REDUCTIONS[reduction].combine, terms.pop(), terms.pop()))
        return terms[0]

    def _operand(self, value: Value, on_links: bool) -> str:
        name = self.name(value)
        return self.node("Unsqueeze", name, self.whole(-2)) if on_links and not value.per_link else name

    def _term(self, reduction: str, term: Value, far: Links) -> str:
        assert not isinstance(far, Through)
        if far is None:
            return self.name(term)
        if not term.per_link:
            return self.node("Mul", self.name(term), self.constant(self.widths[far]))
        if reduction == "sum" and (product := self._matrix_product(term)):
            return product
        values = self.node("Cast", self.name(term), to=TensorProto.FLOAT)
        total = self.node(REDUCTIONS[reduction].onnx, values, self.whole(-2), keepdims=0)
        return self.node("Cast", total, to=TensorProto.BOOL) if term.type == "flag" else total

    def _matrix_product(self, term: Value) -> str | None:
        """A sum of weights times signals needs no array of all the products."""
        if not isinstance(term, Map) or (term.template.op, term.template.depth, len(term.operands)) != (
            "multiply",
            2,
            2,
        ):
            return None
        for matrix, signals in (term.operands, term.operands[::-1]):
            is_matrix = isinstance(matrix, Stored | Far) and matrix.per_link and matrix.axis is not None
            if is_matrix and isinstance(signals, Far) and signals.axis is None:
                return self.node("MatMul", self.name(signals.operands[0]), self.name(matrix))
        return None

    def _expression(self, template: Expr, operands: list[str]) -> str:
        names: dict[Expr, str] = {}
        for expr in walk([template]):
            if expr.args:
                names[expr] = self._operator(
                    expr.op, *(names[arg] for arg in expr.args), flags=expr.args[-1].type == "flag"
                )
            else:
                names[expr] = operands[expr.name] if expr.op == "slot" else self.constant(expr.name)
        return names[template]

    def _operator(self, op: str, *args: str, flags: bool = False) -> str:
        node = self.node
        if op == "select" and flags:  # ONNX Runtime has no Where for flags
            return node("Or", node("And", args[0], args[1]), node("And", node("Not", args[0]), args[2]))
        if op == "differs":
            now, before, tolerance = args
            near = node("LessOrEqual", node("Abs", node("Sub", now, before)), tolerance)
            both_nan = node("And", node("IsNaN", now), node("IsNaN", before))
            return node("Not", node("Or", node("Or", node("Equal", now, before), near), both_nan))
        return node(OPERATORS[op].onnx or "", *args)
