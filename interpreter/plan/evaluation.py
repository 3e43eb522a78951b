"""Evaluates the expressions of a group's rules to value numbers, and notes which signals each has read."""

from __future__ import annotations

from collections.abc import Iterator

from ...grammar.ir.expression import FRESH_NOISE, NOISE, Expr, asks_presence, constant
from ...grammar.ir.operators import REDUCTIONS
from ..contract import NetworkFailure
from .analysis import at_rest, signals_compared
from .groups import Port
from .state import Channel, GroupState, Inlet
from .structure import Mode
from .values import (
    EMPTY,
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Column,
    Far,
    Graph,
    Links,
    Stored,
    Through,
    Value,
    known,
)


class Evaluator:
    def __init__(self, groups: list[GroupState], mode: Mode, supervised: bool) -> None:
        self.groups, self.mode, self.supervised, self.graph = groups, mode, supervised, Graph()
        self.cycle, self.looping = 0, False
        """The number of the cycle that is running, and whether it stands for all those of the plan's loop."""
        self.fresh: dict[tuple[Expr, int], Value] = {}
        """The noise that each group has drawn afresh in this cycle."""
        self.applying = False

    def holds(self, group: GroupState, condition: Expr) -> Value:
        """Reads no more than it must, so that fewer changes wake the group."""
        op = condition.op
        if op in REDUCTIONS:
            return group.names.get(condition) or self._fold(group, condition)
        if op == "not":
            return self.graph.negation(self.holds(group, condition.args[0]))
        if op == "and":
            first = self.holds(group, condition.args[0])
            return first if first is FALSE else self.graph.both(first, self.holds(group, condition.args[1]))
        return self.value(group, condition)

    def memory(self, group: GroupState, read: Expr, port: Port | None) -> Value:
        version = group.carried if read in group.facts.carried else group.version
        return self.graph.memory(read, group.number, port, version)

    def value(self, group: GroupState, expr: Expr, port: Port | None = None, within: Expr | None = None) -> Value:
        """`expr` for the group's nodes, or on a port's links, perhaps as a term of the reduction `within`."""
        names = group.names
        if (found := names.get(expr)) and not isinstance(found, Stored):
            return found
        return self.graph.map(expr, [names.get(read) or self._read(group, read, port, within) for read in expr.reads])

    def _read(self, group: GroupState, read: Expr, port: Port | None, within: Expr | None = None) -> Value:
        op = read.op
        if op == "pending":
            return group.added.get((read, port if read.signal else None), ZERO)
        if read.signal is None:
            if op in REDUCTIONS:
                return self._fold(group, read)
            if op in FRESH_NOISE and (self.mode.training or self.mode.sampling):
                drawn = Column(read, group.number, group.grid, self.cycle, self.looping)
                return self.fresh.setdefault((read, group.number), drawn)
            value = group.names[read] = self.memory(group, read, None) if op == "memory" else self._outside(group, read)
            return value
        assert port
        if op == "memory":
            return self.memory(group, read, port)
        channel, _ = self.inlets(group, read.signal)[port]
        (channel.readers if op in ("signal", "present") else channel.past_readers).append(
            (group.number, group.names, within)
        )
        value = getattr(channel, op)
        if port.gaps and value.type == "flag" and not is_uniform(value):
            raise NetworkFailure(NetworkFailure.UNEVEN_WINDOW)
        return value if port.single else self.graph.far(value, port.paired)

    def read_from_afar(self, group: GroupState, read: Expr, port: Port) -> Value:
        """The same, as the group at the other end of the port's links would see it."""
        value = group.names.get(read) or self._read(group, read, port)
        if port.single:
            return value
        return value.operands[0] if isinstance(value, Far) else self.graph.far(value, port.paired)

    def inlets(self, group: GroupState, signal: str) -> dict[Port, Inlet]:
        if (inlets := group.inlets.get(signal)) is None:
            inlets = group.inlets[signal] = {}
            for port in group.ports[signal]:
                outlet = self.outlet(signal, port)
                channel = self.groups[port.far].outlets[outlet]
                if port.window and port.window.recurrent:
                    channel = Channel()
                    channel.present = channel.was_present = TRUE
                inlets[port] = channel, len(outlet) == 3
        return inlets

    def outlet(self, signal: str, port: Port) -> tuple[str, bool] | tuple[str, bool, int]:
        """The key under which the far group sends what arrives on a port. A sum over links has one for each port."""
        key = signal, port.outgoing
        return (*key, port.number ^ 1) if key in self.groups[port.far].program.messages else key

    def _outside(self, group: GroupState, read: Expr) -> Value:
        training, supervised = self.mode.training, self.supervised
        match read.op:
            case "training" | "supervised":
                return TRUE if (training if read.op == "training" else supervised) else FALSE
            case "sampling":
                return TRUE if training or self.mode.sampling else FALSE
            case "parameter" | "count":
                return self.graph.given(read, group.number)
            case "progress" | "patterns":
                varies = training if read.op == "progress" else self.mode.deferred
                return self.graph.given(read) if varies else ONE
            case "target" if not supervised:
                return ZERO
            case op if op in NOISE and not (training or self.mode.sampling):
                return known(constant(NOISE[op]))
        return self.graph.column(read, group.number, group.grid)

    def _fold(self, group: GroupState, reduction: Expr) -> Value:
        if reduction.args[0].op in ("signal", "present"):
            value = self._gather(group, reduction)
        else:
            value = self.graph.fold(reduction.op, self._terms(group, reduction), group.grid)
        if reduction in group.facts.steady:
            group.names[reduction] = value
        return value

    def _gather(self, group: GroupState, reduction: Expr) -> Value:
        """The commonest reduction: of a signal as it is, or of its presence."""
        (body,), reader, empty = reduction.args, (group.number, group.names, reduction), EMPTY[reduction.op]
        assert body.signal
        terms: list[tuple[Value, Links]] = []
        for port, (channel, is_sum) in self.inlets(group, body.signal).items():
            channel.readers.append(reader)
            value = channel.signal if body.op == "signal" else channel.present
            if value is empty:
                continue
            if value is TRUE or value is FALSE:
                return value
            # The sender has summed its values for each link, and knows for all its nodes if they are present.
            if port.single or is_sum:
                terms.append((value, None))
            elif port.window:
                terms.append(self._on_window(self._read(group, body, port, reduction), port, reduction))
            else:
                terms.append((self.graph.far(value), port.far))
        return self.graph.fold(reduction.op, terms, group.grid) if terms else empty

    def _on_window(self, term: Value, port: Port, reduction: Expr) -> tuple[Value, Links]:
        """Presence is the whole window's, so a node that has no link waits with the others."""
        alike = not term.per_link and reduction.op != "sum"
        if alike and (not port.gaps or asks_presence(reduction.args[0])):
            return term, None
        return term, Through(port.number, port.far, port.paired, self.applying)

    def _terms(self, group: GroupState, reduction: Expr) -> Iterator[tuple[Value, Links]]:
        body = reduction.args[0]
        compared = signals_compared(body)
        for port in group.receiving(body.links):
            still = compared and tuple([each for each in compared if self._is_at_rest(group, each, port, reduction)])
            term = self.value(group, at_rest(body, still) if still else body, port, reduction)
            yield self._on_window(term, port, reduction) if port.window else (term, None if port.paired else port.far)

    def _is_at_rest(self, group: GroupState, signal: str, port: Port, within: Expr) -> bool:
        channel, _ = self.inlets(group, signal)[port]
        channel.readers.append((group.number, group.names, within))
        return channel.signal is channel.previous and channel.present is channel.was_present


def is_uniform(value: Value) -> bool:
    return value.axis is None and value.grid is None
