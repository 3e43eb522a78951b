"""Writes a plan's values as ONNX nodes.

A node's own values broadcast to (rows, nodes), and values on links to (rows, far nodes, nodes). On a grid the
positions come before those axes, and through a window the taps before the positions.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial, reduce

import numpy as np
from onnx import TensorProto, helper

from ...grammar.ir.operators import REDUCTIONS
from ...grammar.ir.windows import Table
from ..plan.arrangement import PlannedNetwork
from ..plan.values import Column, Constant, Far, Fold, Given, Links, Map, Stored, Through, Value
from .links import matrix_product, own_values
from .onnx_nodes import Nodes
from .onnx_windows import Kernel
from .pruning import Slot


class Writer:
    def __init__(self, network: PlannedNetwork, graph: Nodes) -> None:
        self.network, self.graph, self.groups = network, graph, network.storage.groups
        self.carried: dict[Slot, str] = {}
        self.names: dict[Hashable, str] = {}

    def once(self, key: Hashable, write: Callable[[], str]) -> str:
        return self.names.get(key) or self.names.setdefault(key, write())

    def width(self, value: Value) -> int:
        return 1 if value.axis is None else self.groups.widths[value.axis]

    def filled(self, name: str, *shape: int, rows_at: int = 0) -> str:
        """Broadcast to a shape, into which the number of rows is put."""
        graph = self.graph
        rows = self.once("rows", lambda: graph.add("Shape", f"{graph.prefix}input", start=0, end=1))
        parts = [graph.whole(each) for each in shape]
        return graph.add("Expand", name, graph.add("Concat", *parts[:rows_at], rows, *parts[rows_at:], axis=0))

    def name(self, value: Value) -> str:
        return self.once(value, lambda: self._write(value))

    def _write(self, value: Value) -> str:
        graph = self.graph
        match value:
            case Constant():
                return graph.constant(value.constant.name)
            case Given():
                return graph.constant(self.network.scalar(value))
            case Column(axis=int(group)):
                start, positions = self.network.storage.column("input", group), self.groups.positions[group]
                cells = graph.sliced(f"{graph.prefix}input", start, start + positions * self.width(value), 1)
                if value.grid is None:
                    return cells
                return graph.add("Transpose", graph.reshaped(cells, 0, positions, self.width(value)), perm=[1, 0, 2])
            case Stored():
                return self.carried.get(Slot.of(value)) or graph.constant(self.network.matrix(value))
            case Map():
                return graph.expression(value.template, list(map(self.name, value.operands)))
        assert isinstance(value, Fold)
        terms = (self._term(value.reduction, *term) for term in zip(value.operands, value.fars, strict=True))
        return reduce(partial(graph.operator, REDUCTIONS[value.reduction].combine), terms)

    def on_links(self, value: Value, window: Through | None = None) -> str:
        return self.once((value, window), lambda: self._write_on_links(value, window))

    def _write_on_links(self, value: Value, window: Through | None) -> str:
        graph = self.graph
        if not value.per_link:
            return graph.unsqueezed(self.name(value), -2)
        if isinstance(value, Map):
            return graph.expression(value.template, [self.on_links(each, window) for each in value.operands])
        if isinstance(value, Far) and not value.operands[0].per_link:
            return graph.unsqueezed(self._far(value.operands[0], window), -2 if value.paired else -1)
        return graph.unsqueezed(self._matrix(value, window), -3) if window else self._matrix(value, None)

    def _matrix(self, value: Value, window: Through | None) -> str:
        """Link memory, which is that of the far nodes if `value` is a `Far`."""
        stored = value.operands[0] if isinstance(value, Far) else value
        assert isinstance(stored, Stored)
        if stored.version.carried:
            return (
                self.name(stored) if stored is value else self.graph.add("Transpose", self.name(stored), perm=[0, 2, 1])
            )
        matrix = self.network.matrix(stored)
        if window is None:
            return self.graph.constant(matrix if stored is value else matrix.T)
        by_tap = matrix.reshape(self.groups.windows[window.port >> 1].taps, -1, matrix.shape[1])
        by_tap = by_tap if stored is value or window.paired else by_tap.transpose(0, 2, 1)
        return self.graph.add("Gather", self.graph.constant(by_tap), self._table(self._neighbours(window)[1]))

    def _neighbours(self, window: Through) -> tuple[Table, Table]:
        return self.groups.windows[window.port >> 1].neighbours(of_sources=window.port % 2 == 1)

    def _table(self, table: Table) -> str:
        """Given with a row for each position."""
        return self.graph.whole(table.clip(0).T)

    def _far(self, value: Value, window: Through | None) -> str:
        if window is None or value.grid is None:
            return self.name(value)
        return self.graph.add("Gather", self.name(value), self._table(self._neighbours(window)[0]))

    def _term(self, reduction: str, term: Value, links: Links) -> str:
        graph = self.graph
        if links is None:
            return self.name(term)
        if isinstance(links, Through):
            total = self._by_kernel(reduction, term, links) or self._by_taps(reduction, term, links)
            return total if len(self._neighbours(links)[0]) > 1 else graph.add("Squeeze", total, graph.whole(0))
        if not term.per_link:
            return graph.add("Mul", self.name(term), graph.constant(self.groups.widths[links]))
        return self._product(reduction, term, links, None) or graph.reduced(reduction, self.on_links(term), -2)

    def _product(self, reduction: str, term: Value, far: int, window: Through | None) -> str | None:
        """A sum of weights times signals needs no array of all the products."""
        if reduction != "sum" or not (factors := matrix_product(term)) or (window and window.paired):
            return None
        matrix, signals = factors
        stored = matrix.operands[0] if isinstance(matrix, Far) else matrix
        if self.width(signals) != self.groups.widths[far] or (isinstance(stored, Stored) and stored.version.carried):
            return None
        return self.graph.add("MatMul", self._far(signals, window), self._matrix(matrix, window))

    def _by_kernel(self, reduction: str, term: Value, links: Through) -> str | None:
        kernel = Kernel(self.graph, self.groups.windows[links.port >> 1])
        weights, signals = matrix_product(term) or (None, term.operands[0] if isinstance(term, Far) else term)
        whole = signals.grid is not None and self.width(signals) == self.groups.widths[links.far]
        if links.port % 2 or not whole or signals.per_link:
            return None
        if reduction == "sum" and isinstance(weights, Stored):
            return kernel.convolved(self.name(signals), self.network.matrix(weights), links.paired)
        return kernel.pooled(self.name(signals), reduction) if isinstance(term, Far) and term.paired else None

    def _by_taps(self, reduction: str, term: Value, links: Through) -> str:
        graph, (far, _) = self.graph, self._neighbours(links)
        exists = graph.add("Cast", self._table((far >= 0).astype(np.int64)), to=TensorProto.BOOL)
        if not (each := self._product(reduction, term, links.far, links)):
            channels = graph.whole(1 if links.paired else self.groups.widths[links.far], 1)
            each = graph.reduced(reduction, graph.add("Expand", self.on_links(term, links), channels), -2)
        empty = graph.constant(REDUCTIONS[reduction].empty)
        masked = graph.operator("select", graph.unsqueezed(exists, -1, -2), each, empty, flags=term.type == "flag")
        return graph.reduced(reduction, masked, 0)


class ScanWriter(Writer):
    """Writes the body of a Scan: the values of a recurrence at one position, given those at the last few."""

    def __init__(self, outer: Writer, members: list[Value], backwards: bool) -> None:
        super().__init__(outer.network, outer.graph.inner())
        self._outer, self._members, self._backwards = outer, members, backwards
        self._scanned: dict[str, tuple[str, int]] = {}
        """For each array that the body gets a row of: the row's name, and its type."""
        self._recent: dict[tuple[Value, int], str] = {}
        """For a value and a number of positions: the name of what it was at those, the latest first."""

    def write(self, results: list[Value]) -> None:
        """Gives the outer writer names for `results`."""
        graph, outer = self.graph, self._outer
        now = {each: self.filled(self.name(each), self.width(each)) for each in self._members}
        starts, following = [], []
        for value, depth in self._recent:
            starts.append(outer.filled(outer.graph.constant(0), depth, self.width(value), rows_at=1))
            latest = graph.add("Concat", graph.unsqueezed(now[value], 0), self._recent[value, depth], axis=0)
            following.append((graph.sliced(latest, 0, depth, 0), TensorProto.FLOAT))
        inputs = [*((name, TensorProto.FLOAT) for name in self._recent.values()), *self._scanned.values()]
        outputs = [*following, *((now[each], _type(each)) for each in results)]
        taken, given = ([helper.make_tensor_value_info(*each, None) for each in side] for side in (inputs, outputs))
        names = [outer.graph.fresh() for _ in outputs]
        scan = helper.make_node(
            "Scan",
            [*starts, *self._scanned],
            names,
            body=helper.make_graph(graph.nodes, "position", taken, given),
            num_scan_inputs=len(self._scanned),
            scan_input_directions=[int(self._backwards)] * len(self._scanned),
            scan_output_directions=[int(self._backwards)] * len(results),
        )
        outer.graph.nodes.append(scan)
        outer.names.update(zip(results, names[len(following) :], strict=True))

    def _row(self, array: str, type: int) -> str:
        return self._scanned.setdefault(array, (self.graph.fresh(), type))[0]

    def _write(self, value: Value) -> str:
        if value in self._members:
            return super()._write(value)
        name = self._outer.name(value)
        return name if value.grid is None else self._row(name, _type(value))

    def _table(self, table: Table) -> str:
        return self._row(self.graph.whole(table.clip(0)), TensorProto.INT64)

    def _far(self, value: Value, window: Through | None) -> str:
        if window is None or value.grid is None:
            return self.name(value)
        far, _ = self._neighbours(window)
        if value not in self._members:
            return self.graph.add("Gather", self._outer.name(value), self._table(far))
        ages = np.where(far < 0, 0, abs(far - np.arange(len(far))[:, None]) - 1)
        recent = self._recent.setdefault((value, int(ages.max()) + 1), self.graph.fresh())
        return self.graph.add("Gather", recent, self._table(ages))

    def _term(self, reduction: str, term: Value, links: Links) -> str:
        """What doesn't depend on the recurrence is computed before it, for all positions at once."""
        if not isinstance(links, Through):
            return super()._term(reduction, term, links)
        if any(each in self._members for each in own_values(term)):
            return self._by_taps(reduction, term, links)
        return self._row(self._outer._term(reduction, term, links), _type(term))


def _type(value: Value) -> int:
    return TensorProto.BOOL if value.type == "flag" else TensorProto.FLOAT
