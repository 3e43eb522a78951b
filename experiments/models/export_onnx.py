"""A model as ONNX: the network's own graph, between the encoding of its columns and the decoding of its outputs."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ...interpreter import Network
from ...interpreter.export.onnx import NEXT_STATE, STATE, to_onnx
from ..tables.text import MISSING, as_numbers, fold
from ..tasks.channels import channel_numbers
from ..tasks.encoding import (
    LARGEST_INPUT,
    PHASES,
    SMALLEST_OUTPUT,
    CategoryColumn,
    Classes,
    Encoding,
    NumberColumn,
    Quantities,
    Quantity,
)

OUTPUTS = ("prediction", "probabilities")
_ML = "ai.onnx.ml"


@dataclass
class _Graph:
    prefix: str
    """Starts every inner name, and no column's."""
    nodes: list[onnx.NodeProto] = field(default_factory=list)

    def add(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Inputs are names or constants. Returns the name of the result."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = output or f"{self.prefix}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.asarray(value)))


def model_to_onnx(network: Network, encoding: Encoding) -> onnx.ModelProto:
    graph = _Graph("_" * max(len(column.name) - len(column.name.lstrip("_")) + 1 for column in encoding.columns))
    inner = f"{graph.prefix}network/"
    result = to_onnx(network.planned(), inner)

    if encoding.shape and encoding.log is None:
        inputs, encoded = _channels(graph, encoding)
    else:
        inputs, encoded = _columns(graph, encoding, network.spec.remembers)
    graph.add("Flatten", encoded, output=f"{inner}input")
    graph.nodes += result.graph.node
    raw = graph.add("Cast", f"{inner}output", to=TensorProto.DOUBLE)
    target = encoding.target
    outputs = (
        _labels(graph, raw, target)
        if isinstance(target, Classes)
        else _values(graph, raw, target, network.spec.bounded)
    )

    dates = [each.name for each, column in zip(inputs, encoding.columns, strict=False) if column.kind == "date"]
    if network.spec.remembers:
        width = result.graph.input[1].type.tensor_type.shape.dim[1].dim_value
        graph.nodes.insert(0, helper.make_node("Identity", [STATE], [inner + STATE]))
        graph.add("Identity", inner + NEXT_STATE, output=NEXT_STATE)
        inputs.append(_tensor(STATE, TensorProto.FLOAT, width))
        outputs.append(_tensor(NEXT_STATE, TensorProto.FLOAT, width))

    result.graph.CopyFrom(helper.make_graph(graph.nodes, "syntapse", inputs, outputs, result.graph.initializer))
    result.opset_import.append(helper.make_opsetid(_ML, 2))
    labels = target.labels if isinstance(target, Classes) else ()
    helper.set_model_props(result, {"target": target.name, "labels": json.dumps(labels), "dates": json.dumps(dates)})
    return result


def _columns(graph: _Graph, encoding: Encoding, remembers: bool) -> tuple[list[onnx.ValueInfoProto], str]:
    """An input for each column, and their encoding. For a log, each row of an input is a window, oldest first."""
    inputs, encoded, window = [], [], encoding.shape[:-1]
    for column, name in zip(encoding.columns, _input_names(encoding, remembers), strict=True):
        cells = graph.add("Unsqueeze", name, [-1])
        if isinstance(column, CategoryColumn):
            inputs.append(_tensor(name, TensorProto.STRING, *window))
            encoded += _categories(graph, cells, column, encoding.missing)
        else:
            inputs.append(_tensor(name, TensorProto.DOUBLE, *window))
            encoded += _numbers(graph, cells, column, encoding.missing)
    return inputs, graph.add("Concat", *(graph.add("Cast", each, to=TensorProto.FLOAT) for each in encoded), axis=-1)


def _channels(graph: _Graph, encoding: Encoding) -> tuple[list[onnx.ValueInfoProto], str]:
    """One input for whole series or images, with their channels last, and its encoding."""
    fill, centre, scale, low, high = channel_numbers(encoding)
    cells = graph.add("Cast", "input", to=TensorProto.DOUBLE)
    filled = graph.add("Where", _missing(graph, cells, encoding.missing), fill, cells)
    held = graph.add("Min", graph.add("Max", filled, low), high)
    scaled = graph.add("Clip", graph.add("Div", graph.add("Sub", held, centre), scale), -LARGEST_INPUT, LARGEST_INPUT)
    return [_tensor("input", TensorProto.FLOAT, *encoding.shape)], graph.add("Cast", scaled, to=TensorProto.FLOAT)


def _input_names(encoding: Encoding, remembers: bool) -> list[str]:
    """The columns' names. One that an output or the state has too gets underscores until it is free."""
    names = [column.name for column in encoding.columns]
    for number, name in enumerate(names):
        if name in (*OUTPUTS, *(STATE, NEXT_STATE) * remembers):
            while name in names:
                name += "_"
            names[number] = name
    return names


def _tensor(name: str, kind: int, *shape: int) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, ["rows", *shape])


def _missing(graph: _Graph, cells: str, marks: tuple[str, ...]) -> str:
    missing = graph.add("IsNaN", cells)
    for mark in as_numbers(marks):
        missing = graph.add("Or", missing, graph.add("Equal", cells, mark))
    return missing


def _numbers(graph: _Graph, cells: str, column: NumberColumn, marks: tuple[str, ...]) -> list[str]:
    missing = _missing(graph, cells, marks)
    filled = graph.add("Where", missing, column.fill, cells)
    held = graph.add("Clip", filled, *column.limits) if column.limits else filled
    scaled = graph.add("Div", graph.add("Sub", held, column.centre), column.scale)
    inputs = [graph.add("Clip", scaled, -LARGEST_INPUT, LARGEST_INPUT), missing][: 1 + column.flagged]
    for step, steps in column.cycles:
        place = graph.add("Mod", graph.add("Floor", graph.add("Div", filled, step)), float(steps), fmod=1)
        waves = graph.add("Sin", graph.add("Add", graph.add("Mul", place, 2 * np.pi / steps), PHASES))
        inputs.append(graph.add("Where", missing, 0.0, waves))
    return inputs


def _categories(graph: _Graph, cells: str, column: CategoryColumn, marks: tuple[str, ...]) -> list[str]:
    """ONNX can't fold text, so each category is listed as the table spelt it and in the usual letter cases."""
    missing = MISSING.union(marks)
    folded = (*column.categories, *missing)
    spellings = {
        *column.spellings,
        "NaN",
        *(case(each) for each in folded for case in (str, str.upper, str.title, str.capitalize)),
    }
    positions = {category: position for position, category in enumerate(column.categories)}
    codes = {each: positions.get("" if fold(each) in missing else fold(each), -1) for each in sorted(spellings)}
    code = graph.add(
        "LabelEncoder",
        cells,
        domain=_ML,
        keys_strings=list(codes),
        values_int64s=list(codes.values()),
        default_int64=-1,
    )
    return [graph.add("Equal", code, np.arange(column.width))]


def _labels(graph: _Graph, outputs: str, target: Classes) -> list[onnx.ValueInfoProto]:
    positive = graph.add("Mul", graph.add("Max", outputs, SMALLEST_OUTPUT), target.factors or 1.0)
    graph.add("Div", positive, graph.add("ReduceSum", positive, [1]), output="probabilities")
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in target.labels)
    labels = np.array(list(map(int, target.labels))) if whole else np.array(target.labels, object)
    graph.add("Gather", labels, graph.add("ArgMax", positive, axis=1, keepdims=0), output="prediction")
    return [
        _tensor("prediction", TensorProto.INT64 if whole else TensorProto.STRING),
        _tensor("probabilities", TensorProto.DOUBLE, target.width),
    ]


def _values(graph: _Graph, outputs: str, target: Quantity | Quantities, bounded: bool) -> list[onnx.ValueInfoProto]:
    if isinstance(target, Quantity):
        graph.add("Squeeze", _value(graph, outputs, target, bounded), [1], output="prediction")
        return [_tensor("prediction", TensorProto.DOUBLE)]
    columns = [
        _value(graph, graph.add("Gather", outputs, [k], axis=1), each, bounded) for k, each in enumerate(target.parts)
    ]
    graph.add("Concat", *columns, axis=1, output="prediction")
    return [_tensor("prediction", TensorProto.DOUBLE, target.width)]


def _value(graph: _Graph, output: str, target: Quantity, bounded: bool) -> str:
    offset, slope = target.line(bounded)
    values = graph.add("Add", graph.add("Mul", output, slope), offset)
    if target.knee is not None:  # ONNX Runtime has no Sinh for doubles.
        difference = graph.add("Sub", graph.add("Exp", values), graph.add("Exp", graph.add("Neg", values)))
        values = graph.add("Mul", difference, target.knee / 2)
    return graph.add("Clip", values, *target.limits or ())
