"""The machine of the reference interpreter, run over groups and on value numbers.

Only groups for which something changed are run: the others would repeat themselves.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from syntapse.grammar.expression import Expr, constant, leaf
from syntapse.grammar.operators import REDUCTIONS, Scalar
from syntapse.grammar.program import Add, Assign, Let, Program, Rule, Send, Statement
from syntapse.interpreter.engine.analysis import (
    GUARD,
    Listening,
    at_rest,
    controls,
    guarded,
    listening,
    local,
    signals_compared,
)
from syntapse.interpreter.engine.groups import Edge, Port, ports_of
from syntapse.interpreter.engine.values import FALSE, ONE, TRUE, ZERO, Graph, Value, Version, far, known

LIVE = leaf("local", "live", type="flag")
"""A column that is false for the lanes past the end of a short batch."""
FIRED = leaf("pending", "")
"""A pending sum that counts how often a node added anything, where that isn't known ahead."""


class Structure(NamedTuple):
    """All that a plan depends on. Widths are left out, and so are parameters that only feed arithmetic."""

    programs: tuple[Program, ...]
    settings: tuple[tuple[tuple[Expr, Scalar], ...], ...]
    edges: tuple[Edge, ...]
    budget: int
    single: frozenset[int]
    """Groups that are known to hold one node."""


class Mode(NamedTuple):
    training: bool
    supervised: bool
    batched: bool


class NodesDisagree(Exception):
    """A guard that differs within a group stands over a value for each link, which is only kept as a sum."""

    def __init__(self, group: int) -> None:
        self.group = group


@dataclass(eq=False)
class Cell:
    """One piece of the state that a presentation carries from cycle to cycle."""

    value: Value


class Channel:
    """A signal as a group sends it. Where it has a value for each link: their sum, for one far group."""

    __slots__ = ("is_sum", "listeners", "present", "previous", "signal", "was_present")

    def __init__(self, is_sum: bool) -> None:
        self.is_sum = is_sum
        self.signal, self.present, self.previous, self.was_present = Cell(ZERO), Cell(FALSE), Cell(ZERO), Cell(FALSE)
        self.listeners: list[tuple[Group, Listening]] = []

    @property
    def is_at_rest(self) -> bool:
        return self.signal.value is self.previous.value and self.present.value is self.was_present.value


@dataclass(eq=False)
class Effect:
    """Simultaneous writes to a group's lasting memory, or additions to its pending sums over all lanes."""

    group: int | None
    writes: list[tuple[Value, Value]]
    guard: Value
    """False for every node and lane only if the writes would change nothing."""
    summed: bool
    time: int = 0


@dataclass(eq=False)
class Group:
    number: int
    program: Program
    ports: list[Port]
    names: dict[Expr, Value]
    """What each leaf that can't change within a cycle stands for, and each `let`."""
    version: Version = field(default_factory=Version)
    cells: dict[str, Cell] = field(default_factory=dict)
    inlets: dict[str, dict[int, Channel]] = field(default_factory=dict)
    outlets: dict[tuple[str, bool, int | None], Channel] = field(default_factory=dict)
    pulses: list[Channel] = field(default_factory=list)
    holders: dict[frozenset[str], list[Port]] = field(default_factory=dict)
    folds: dict[Expr, tuple[list[Value], Value]] = field(default_factory=dict)
    """The reductions over the signals as they stand, each with the node's own values that went into it."""
    added: dict[tuple[Expr, Port | None], Value] = field(default_factory=dict)
    fired: Value = FALSE

    def receiving(self, signals: frozenset[str]) -> list[Port]:
        if (ports := self.holders.get(signals)) is None:
            ports = self.holders[signals] = [port for port in self.ports if signals.issubset(port.arriving)]
        return ports


class Machine:
    def __init__(self, structure: Structure, mode: Mode) -> None:
        self.structure, self.mode, self.graph = structure, mode, Graph()
        self.uncertain = False
        """Whether a guard that isn't known ahead has decided anything but a control signal."""
        self.learners: dict[Group, bool] = {}
        """The groups that add to pending sums in a batch, and whether they surely do."""
        self._sent: dict[Channel, tuple[Value, Value]] = {}
        self._moved: list[Channel] = []
        ports = ports_of(len(structure.programs), structure.edges)
        self.groups = [
            Group(number, program, ports[number], {read: known(constant(value)) for read, value in given})
            for number, (program, given) in enumerate(zip(structure.programs, structure.settings, strict=True))
        ]
        for group in self.groups:
            self._wire(group)
        self.awake = set(range(len(self.groups)))

    def _wire(self, group: Group) -> None:
        program = group.program
        for memory in program.memories:
            if memory.role == "transient":
                group.cells[memory.name] = Cell(self.value(group, memory.initial))
        for signal, how in listening(program).items():
            inlets = group.inlets[signal] = {}
            for port in group.receiving(frozenset([signal])):
                sender, against = self.groups[port.far], port.outgoing
                own_port = port.number ^ 1 if (signal, against) in sender.program.messages else None
                inlets[port.number] = self._outlet(sender, (signal, against, own_port))
                inlets[port.number].listeners.append((group, how))
        if program.output:
            self._outlet(group, (program.output, False, -1))

    @staticmethod
    def _outlet(group: Group, key: tuple[str, bool, int | None]) -> Channel:
        if (channel := group.outlets.get(key)) is None:
            channel = group.outlets[key] = Channel(is_sum=key[2] is not None)
            if key[0] in controls(group.program):
                group.pulses.append(channel)
        return channel

    def outputs(self) -> list[tuple[int, Channel]]:
        return [
            (each.number, each.outlets[each.program.output, False, -1]) for each in self.groups if each.program.output
        ]

    def cells(self) -> list[Cell]:
        channels = [channel for group in self.groups for channel in group.outlets.values()]
        cells = [cell for each in channels for cell in (each.signal, each.present, each.previous, each.was_present)]
        return cells + [cell for group in self.groups for cell in group.cells.values()]

    def wake_all(self) -> None:
        self.awake = set(range(len(self.groups)))
        self._moved = [channel for group in self.groups for channel in group.outlets.values()]
        for group in self.groups:
            group.folds.clear()

    def cycle(self) -> None:
        running, self.awake = [self.groups[number] for number in sorted(self.awake)], set()
        for group in running:
            for channel in group.pulses:
                self._sent[channel] = (ZERO, FALSE)
            self._run(group, group.program.body, TRUE)
        for group in running:
            if group.added:
                self._learn(group)
        self._deliver()

    def _deliver(self) -> None:
        for channel in self._moved:
            channel.previous.value, channel.was_present.value = channel.signal.value, channel.present.value
            for listener, how in channel.listeners:
                if how.looks_back:
                    self._wake(listener, how)
        self._moved = []
        for channel, (value, present) in self._sent.items():
            if value is not channel.signal.value or present is not channel.present.value:
                channel.signal.value, channel.present.value = value, present
                self._moved.append(channel)
                for listener, how in channel.listeners:
                    self._wake(listener, how)
        self._sent = {}

    def _wake(self, group: Group, how: Listening) -> None:
        self.awake.add(group.number)
        for reduction in how.reductions:
            group.folds.pop(reduction, None)

    def _run(self, group: Group, body: Iterable[Statement], guard: Value) -> None:
        for statement in body:
            if isinstance(statement, Rule):
                holds = self._holds(group, statement.guard, guard)
                if holds is not FALSE:
                    self._run(group, statement.body, holds)
            elif isinstance(statement, Let):
                group.names[local(statement.name, statement.value.type)] = self.value(group, statement.value)
            elif isinstance(statement, Send):
                self._send(group, statement, guard)
            elif isinstance(statement, Assign):
                cell = group.cells[statement.memory]
                value = self.graph.choose(guard, self.value(group, statement.value), cell.value)
                if value is not cell.value:
                    self.uncertain |= guard is not TRUE
                    cell.value = value
                    self.awake.add(group.number)
            elif self.mode.training:
                self._add(group, statement, guard)

    def _holds(self, group: Group, condition: Expr, guard: Value) -> Value:
        if condition.op == "and":
            guard = self._holds(group, condition.args[0], guard)
            return guard if guard is FALSE else self._holds(group, condition.args[1], guard)
        value = self.value(group, condition)
        return value if guard is TRUE else self.graph.logic("and", guard, value)

    def _send(self, group: Group, send: Send, guard: Value) -> None:
        expr, key = send.value, (send.signal, send.against)
        if key in group.program.messages:
            self._send_sums(group, send, guard)
        if expr and expr.links:
            return
        for name in ((*key, None), (send.signal, False, -1)):
            if channel := group.outlets.get(name):
                self._put(channel, self.value(group, expr) if expr else ZERO, guard)

    def _send_sums(self, group: Group, send: Send, guard: Value) -> None:
        assert send.value
        for port in group.receiving(send.value.links):
            if not (channel := group.outlets.get((send.signal, send.against, port.number))):
                continue
            operands = [self._read(group, read, port, from_afar=True) for read in send.value.reads]
            total = self.graph.fold(
                "sum", [(self.graph.map(send.value, operands), None if port.paired else group.number)]
            )
            if guard.axis is not None and not port.paired:
                if group.number not in self.structure.single:
                    raise NodesDisagree(group.number)
                self._put(channel, total, self.graph.fold("any", [(far(guard), group.number)]))
            else:
                self._put(channel, total, guard)

    def _put(self, channel: Channel, value: Value, guard: Value) -> None:
        if guard is TRUE:
            self._sent[channel] = value, TRUE
            return
        old, present = self._sent.get(channel) or (channel.signal.value, channel.present.value)
        self.uncertain |= value is not old
        self._sent[channel] = self.graph.choose(guard, value, old), self.graph.logic("or", guard, present)

    def _add(self, group: Group, add: Add, guard: Value) -> None:
        memory, expr = group.program.memory[add.memory], guarded(add.value)
        live = self.graph.logic("and", guard, self.graph.given("column", LIVE)) if self.mode.batched else guard
        group.names[GUARD] = live
        for port in group.receiving(add.value.links | {memory.signal}) if memory.signal else [None]:
            amount, key = self.value(group, expr, port), (memory.pending, port)
            group.added[key] = self.graph.add(group.added[key], amount) if key in group.added else amount
            group.fired = self.graph.logic("or", group.fired, guard)
            self.uncertain |= guard is not TRUE

    def _learn(self, group: Group) -> None:
        if self.mode.batched:
            if group.fired is not TRUE and group.program.apply:
                live = self.graph.logic("and", group.fired, self.graph.given("column", LIVE))
                group.added[FIRED, None] = self.graph.choose(live, ONE, ZERO)
            self.learners[group] = self.learners.get(group, False) or group.fired is TRUE
            writes = [(self._memory(group, *key), amount) for key, amount in group.added.items()]
            self.graph.record(Effect(group.number, writes, group.fired, summed=True))
        else:
            self.apply(group, group.fired)
        group.added, group.fired = {}, FALSE
        self.awake.add(group.number)

    def apply(self, group: Group, guard: Value, also: Iterable[tuple[Value, Value]] = ()) -> None:
        """Runs a group's apply rule on `added`."""
        writes = list(also)
        group.folds.clear()
        for memory, update in group.program.updates.items():
            for port in group.receiving(update.links | {memory.signal}) if memory.signal else [None]:
                old = self._memory(group, memory.value, port)
                writes.append((old, self.graph.choose(guard, self.value(group, update, port), old)))
        effect = Effect(group.number, writes, guard, summed=False)
        self.graph.record(effect)
        group.version.expires = effect.time
        group.version = Version(group.version.looped)
        group.folds.clear()

    def _memory(self, group: Group, read: Expr, port: Port | None) -> Value:
        return self.graph.memory(read, group.number, port, group.version)

    def value(self, group: Group, expr: Expr, port: Port | None = None) -> Value:
        return self.graph.map(expr, [group.names.get(read) or self._read(group, read, port) for read in expr.reads])

    def _read(self, group: Group, read: Expr, port: Port | None, from_afar: bool = False) -> Value:
        """What a leaf or a reduction stands for, on a port's links, to this group or to the one at the far end."""
        op = read.op
        if read.signal is None:
            value = group.names.get(read) or self._read_own(group, read)
        else:
            assert port
            if op == "memory":
                value = self._memory(group, read, port)
            elif op == "pending":
                value = group.added.get((read, port), ZERO)
            else:
                value = getattr(group.inlets[read.signal][port.number], op).value
                return value if port.paired or from_afar else far(value)
        return far(value) if from_afar and port and not port.paired else value

    def _read_own(self, group: Group, read: Expr) -> Value:
        op = read.op
        if op in REDUCTIONS:
            return self._fold(group, read)
        if op == "memory":
            cell = group.cells.get(read.name)
            return cell.value if cell else self._memory(group, read, None)
        if op == "pending":
            return group.added.get((read, None), ZERO)
        value = group.names[read] = self._outside(group, read)
        return value

    def _outside(self, group: Group, read: Expr) -> Value:
        training, supervised, batched = self.mode
        match read.op:
            case "training" | "supervised":
                return TRUE if (training if read.op == "training" else supervised) else FALSE
            case "parameter" | "count":
                return self.graph.given("scalar", read, group.number)
            case "progress" | "patterns":
                varies = training if read.op == "progress" else batched
                return self.graph.given("scalar", read) if varies else ONE
            case "target" if not supervised:
                return ZERO
            case "uniform" | "normal" if not training:
                return known(constant(0.5 if read.op == "uniform" else 0.0))
        return self.graph.given("column", read, group.number)

    def _fold(self, group: Group, reduction: Expr) -> Value:
        body = reduction.args[0]
        own = [self._read(group, read, None) for read in body.reads if read.signal is None]
        if (last := group.folds.get(reduction)) and last[0] == own:
            return last[1]
        value = self.graph.fold(reduction.op, self._terms(group, body))
        group.folds[reduction] = own, value
        return value

    def _terms(self, group: Group, body: Expr) -> Iterator[tuple[Value, int | None]]:
        compared = signals_compared(body)
        for port in group.receiving(body.links):
            if body.op in ("signal", "present"):
                channel = group.inlets[body.signal or ""][port.number]
                if body.op == "signal" and channel.is_sum:
                    yield channel.signal.value, None
                    continue
                term = self._read(group, body, port)
            else:
                still = tuple(signal for signal in compared if group.inlets[signal][port.number].is_at_rest)
                term = self.value(group, at_rest(body, still) if still else body, port)
            yield term, None if port.paired else port.far
