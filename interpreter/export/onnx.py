"""Translates a network's prediction to ONNX, from the same plan that the engine runs."""

from itertools import groupby

import onnx
from onnx import TensorProto, helper

from ...grammar.errors import InputError
from ..plan.arrangement import PlannedNetwork
from ..plan.planning import Routine
from ..plan.values import TRUE, Effect, Stored, Timeline, Value
from .links import own_values
from .onnx_nodes import Nodes
from .onnx_values import ScanWriter, Writer
from .pruning import Slot, pruned

OPSET, IR_VERSION = 18, 9
STATE, NEXT_STATE = "state", "next_state"


def to_onnx(network: PlannedNetwork, prefix: str = "") -> onnx.ModelProto:
    """A model from float32 `input` (rows, inputs) to `output` (rows, outputs).

    With carried memory it takes one step, from `state` to `next_state`. A row of zeros begins an episode.
    `prefix` begins every name, so that the graph can be part of another.
    """
    start, step = pruned(network.plan)
    if step.variables or _writes(step.once + step.looped) or any(each.arrived is not TRUE for each in step.outputs):
        raise InputError(
            "This network can't be exported to ONNX: when its nodes act depends on their values, as in a network "
            "that settles, so its prediction has no fixed schedule. Export it as C or JSON."
        )
    writer, widths = Writer(network, graph := Nodes(prefix)), {"input": len(network.spec.ports("input"))}
    memories = _read_state(writer, start)
    _write_values(writer, step)
    results = {"output": [_cells(writer, group, value) for group, value, _ in step.outputs]}
    result_widths = {"output": len(network.spec.ports("output"))}
    if network.spec.remembers:
        following = {Slot.of(target): value for target, value in _writes(step.finish)}
        results[NEXT_STATE] = [writer.filled(graph.constant(1), 1)]
        results[NEXT_STATE] += [_held(writer, each, following.get(Slot.of(each), each), flat=True) for each in memories]
        widths[STATE] = result_widths[NEXT_STATE] = 1 + sum(network.matrix(each).size for each in memories)
    graph.nodes += [helper.make_node("Concat", parts, [prefix + name], axis=1) for name, parts in results.items()]
    inputs, outputs = (
        [
            helper.make_tensor_value_info(prefix + name, TensorProto.FLOAT, ["rows", width])
            for name, width in side.items()
        ]
        for side in (widths, result_widths)
    )
    return helper.make_model(
        helper.make_graph(graph.nodes, "network", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="syntapse",
    )


def _writes(timeline: Timeline) -> list[tuple[Stored, Value]]:
    writes = (write for entry in timeline if isinstance(entry, Effect) for write in entry.writes)
    return [(target, value) for target, value in writes if isinstance(target, Stored)]


def _write_values(writer: Writer, step: Routine) -> None:
    """In order, so that depth costs no recursion."""
    values = [each for each in step.once if isinstance(each, Value)]
    for scan, together in groupby(values, step.scans.get):
        members = list(together)
        if scan:
            later = [operand for each in values if step.scans.get(each) != scan for operand in each.operands]
            read = {own for each in (*later, *(each.value for each in step.outputs)) for own in own_values(each)}
            ScanWriter(writer, members, scan.backwards).write([each for each in members if each in read])
        else:
            for value in members:
                writer.name(value)


def _read_state(writer: Writer, start: Routine) -> list[Stored]:
    """Returns the memories in the order of the state's columns. Its first column is 0 until the episode has begun."""
    graph, state, column = writer.graph, writer.graph.prefix + STATE, 1
    for memory, first in _writes(start.once):
        begun = writer.once("begun", lambda: graph.add("Cast", graph.sliced(state, 0, 1, 1), to=TensorProto.BOOL))
        shape = writer.network.matrix(memory).shape
        cells = graph.sliced(state, column, column := column + shape[0] * shape[1], 1)
        if memory.per_link:
            begun, cells = graph.unsqueezed(begun, -1), graph.reshaped(cells, 0, *shape)
        cells = graph.add("Where", begun, cells, _held(writer, memory, first, flat=False))
        writer.carried[Slot.of(memory)] = (
            graph.add("Cast", cells, to=TensorProto.BOOL) if memory.type == "flag" else cells
        )
    return [memory for memory, _ in _writes(start.once)]


def _held(writer: Writer, memory: Stored, value: Value, flat: bool) -> str:
    """A value for a memory as floats. If `flat`, it has all the memory's cells in one row."""
    graph, shape = writer.graph, writer.network.matrix(memory).shape
    name = graph.add("Cast", writer.on_links(value) if memory.per_link else writer.name(value), to=TensorProto.FLOAT)
    return graph.add("Flatten", writer.filled(name, *shape[not memory.per_link :])) if flat else name


def _cells(writer: Writer, group: int, value: Value) -> str:
    """An output group's columns."""
    width, positions = writer.groups.widths[group], writer.groups.positions[group]
    if positions == 1:
        return writer.filled(writer.name(value), width)
    by_position = writer.filled(writer.name(value), positions, width, rows_at=1)
    return writer.graph.add("Flatten", writer.graph.add("Transpose", by_position, perm=[1, 0, 2]))
