"""The machine of the reference interpreter, run over groups and on value numbers.

A group runs only when something that it read has changed: otherwise it would repeat itself.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from ...grammar.ir.expression import FRESH_NOISE, NOISE, Expr, asks_presence, call, constant, leaf
from ...grammar.ir.operators import REDUCTIONS
from ...grammar.ir.program import Add, Assign, Let, Memory, Program, Rule, Send, Statement
from ..contract import NetworkFailure
from .analysis import GUARD, at_rest, guarded, needs, signals_compared
from .groups import Edge, Port, ports_of
from .recurrence import Recurrences
from .state import OUTPUT, Channel, GroupState, Inlet, Reader, Settings
from .values import (
    EMPTY,
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Column,
    Effect,
    Far,
    Graph,
    Links,
    Map,
    Stored,
    Through,
    Value,
    Version,
    known,
    slot,
)

LIVE = leaf("local", "live", type="flag")
"""A column that is false in the lanes that have no pattern of their own, as at the end of a short batch."""
FIRED = leaf("pending", "")
"""A pending sum that counts how often a node added anything, where that isn't known ahead."""
_POSITIVE = call("less", constant(0), slot(0))


class Structure(NamedTuple):
    """All that a plan depends on. Widths are left out, and so are parameters that only feed arithmetic."""

    programs: tuple[Program, ...]
    settings: tuple[Settings, ...]
    edges: tuple[Edge, ...]
    budget: int
    single: frozenset[int]
    """Groups that are known to hold one node."""
    grids: frozenset[int]


class Mode(NamedTuple):
    training: bool
    supervised: bool | None
    """None if only some presentations have targets."""
    lanes: bool = False
    """Whether several patterns run side by side."""
    deferred: bool = False
    """Whether the apply rules wait for the end of a batch."""
    sampling: bool = False
    """Whether noise is drawn although the network isn't training."""
    stepping: bool = False
    """Whether each presentation is a call of its own, which gives outputs even in training."""
    copies: bool = False
    """Whether each lane has lasting memory of its own."""


class NodesDisagree(Exception):
    """A guard that differs within a group stands over a value for each link, which is only kept as a sum."""

    def __init__(self, group: int) -> None:
        self.group = group


class Machine:
    def __init__(self, structure: Structure, mode: Mode, supervised: bool) -> None:
        self.structure, self.mode, self.supervised, self.graph = structure, mode, supervised, Graph()
        self.cycles, self.looping = 0, False
        """How many cycles have been unrolled, and whether the next is the plan's loop."""
        self.uncertain = False
        """Whether a guard that isn't known ahead has decided anything but a control signal."""
        self.learners: dict[int, bool] = {}
        """The groups that add to pending sums in a batch, and whether they surely do."""
        self._sent: dict[Channel, tuple[Value, Value]] = {}
        self._moved: list[Channel] = []
        self._fresh: dict[tuple[Expr, GroupState], Value] = {}
        numbers = range(len(structure.programs))
        ports = ports_of(len(numbers), structure.edges)
        self.groups = list(map(GroupState, numbers, structure.programs, ports, structure.settings))
        for number in structure.grids:
            self.groups[number].grid, self.groups[number].shares = number, True
        for source, target, *_, window in structure.edges if structure.grids else ():
            if window:
                self.groups[source].shares = self.groups[target].shares = True
                self.groups[source].recurrent |= window.recurrent
        self._applying = False
        self._recurrences = Recurrences(self.graph)
        for group in self.groups:
            group.version.by_lane = mode.copies
            if group.facts.carried:
                group.carried, group.aside = (Version(carried=True, by_lane=mode.lanes) for _ in range(2))
            for memory in group.facts.transient:
                group.names[memory.value] = self.value(group, memory.initial)
        self.awake = set(numbers)

    def wake_all(self) -> None:
        self.awake = set(range(len(self.groups)))
        self._moved = [channel for group in self.groups for channel in group.outlets.values()]
        for group in self.groups:
            group.forget()

    def cycle(self) -> None:
        self.cycles, self._fresh = self.cycles + (not self.looping), {}
        running, self.awake = [self.groups[number] for number in sorted(self.awake)], set()
        for group in running:
            if group.recurrent:
                self._sweep(group, backwards=False)
                self._sweep(group, backwards=True)
            for control in group.facts.controls:
                self._sent[group.outlets[control]] = ZERO, FALSE
            self._run(group, group.program.body, TRUE)
        for group in running:
            if group.added:
                self._learn(group)
        self._deliver()

    def _sweep(self, group: GroupState, backwards: bool) -> None:
        """Works out what arrives through the group's recurrent windows in this cycle, in one direction."""
        if self.looping:
            raise NetworkFailure(NetworkFailure.UNEVEN_WINDOW)
        ends = [
            (channel, group.outlets[self._outlet(signal, port)])
            for signal in sorted(group.program.hears)
            for port, (channel, _) in self._inlets(group, signal).items()
            if port.window and port.window.recurrent and port.outgoing == backwards
        ]

        def arrive(values: Sequence[Value]) -> None:
            for (inlet, _), value in zip(ends, values, strict=True):
                inlet.signal = value
            group.forget()

        def rehearse(arriving: Sequence[Value]) -> tuple[Value, ...]:
            arrive(arriving)
            names, sent, uncertain = dict(group.names), dict(self._sent), self.uncertain
            self._run(group, group.program.body, TRUE)
            leaving = tuple([self._sent.get(outlet, (outlet.signal,))[0] for _, outlet in ends])
            group.names.clear()
            group.names.update(names)
            self._sent, self.uncertain, group.added, group.fired = sent, uncertain, {}, FALSE
            return leaving

        if ends:
            arrive(self._recurrences.solve(group.number, backwards, len(ends), rehearse))
        for inlet, _ in ends:
            if inlet.signal is not inlet.previous:
                self._moved.append(inlet)
                self.awake.add(group.number)

    def _deliver(self) -> None:
        for channel in self._moved:
            channel.previous, channel.was_present = channel.signal, channel.present
            if channel.past_readers:
                self._wake(channel.past_readers)
        self._moved = []
        for channel, (value, present) in self._sent.items():
            if value is not channel.signal or present is not channel.present:
                channel.signal, channel.present = value, present
                self._moved.append(channel)
                self._wake(channel.readers)
        self._sent = {}

    def _wake(self, readers: list[Reader]) -> None:
        for number, names, reduction in readers:
            self.awake.add(number)
            if reduction:
                names.pop(reduction, None)
        readers.clear()

    def _run(self, group: GroupState, body: Iterable[Statement], guard: Value) -> None:
        names = group.names
        for statement in body:
            if type(statement) is Rule:
                holds = names.get(statement.guard)
                if holds is not TRUE and holds is not FALSE:
                    holds = self._holds(group, statement.guard)
                if holds is not FALSE:
                    self._run(group, statement.body, holds if guard is TRUE else self.graph.both(guard, holds))
            elif type(statement) is Send:
                self._send(group, statement, guard)
            elif type(statement) is Let:
                names[group.facts.locals[statement.name]] = self.value(group, statement.value)
            elif type(statement) is Assign:
                self._assign(group, statement, guard)
            elif type(statement) is Add and self.mode.training:
                self._add(group, statement, guard)

    def _holds(self, group: GroupState, condition: Expr) -> Value:
        """Reads no more than it must, so that fewer changes wake the group."""
        op = condition.op
        if op in REDUCTIONS:
            return group.names.get(condition) or self._fold(group, condition)
        if op == "not":
            return self.graph.negation(self._holds(group, condition.args[0]))
        if op == "and":
            first = self._holds(group, condition.args[0])
            return first if first is FALSE else self.graph.both(first, self._holds(group, condition.args[1]))
        return self.value(group, condition)

    def _assign(self, group: GroupState, assign: Assign, guard: Value) -> None:
        if (declared := group.program.memory[assign.memory]).role == "carried":
            self.carry(group, declared, assign.value, guard)
            return
        memory = declared.value
        value = self.graph.choose(guard, self.value(group, assign.value), group.names[memory])
        if value is not group.names[memory]:
            self.uncertain |= guard is not TRUE
            group.names[memory] = value
            if assign.memory in group.facts.read_early:
                self.awake.add(group.number)

    def carry(self, group: GroupState, memory: Memory, expr: Expr, guard: Value) -> None:
        """No rule sees the new value, so an unknown guard leaves the timing known."""
        for port in self.holders(group, memory, expr):
            old = group.following.get((memory, port)) or self.memory(group, memory.value, port)
            group.following[memory, port] = self.graph.choose(guard, self.value(group, expr, port), old)

    def set_aside(self, group: GroupState) -> None:
        """Stores what carried memory will hold. On links it is only a formula, whose operands may not last."""
        memory = partial(self.graph.memory, group=group.number)
        places = {key: memory(key[0].pending, port=key[1], version=group.aside) for key in group.following}
        if writes := [(places[key], value) for key, value in group.following.items() if value is not places[key]]:
            self.graph.record(effect := Effect(group.number, writes, TRUE, summed=False))
            group.aside.expires = effect.time
        self.take_from_aside(group)

    def take_from_aside(self, group: GroupState) -> None:
        group.aside = Version(self.looping, carried=True, by_lane=self.mode.lanes)
        for memory, port in group.following:
            group.following[memory, port] = self.graph.memory(memory.pending, group.number, port, group.aside)

    def hand_on(self, masked: bool) -> None:
        """Writes what carried memory holds from now on. If `masked`, lanes with no pattern keep what they have."""
        live = self._live(TRUE) if masked else TRUE
        for group in (group for group in self.groups if group.following):
            olds = [self.memory(group, memory.value, port) for memory, port in group.following]
            pairs = zip(olds, group.following.values(), strict=True)
            writes = [(old, self.graph.choose(live, new, old)) for old, new in pairs]
            self.graph.record(effect := Effect(group.number, writes, TRUE, summed=False))
            group.carried.expires = effect.time

    def _send(self, group: GroupState, send: Send, guard: Value) -> None:
        expr, key = send.value, (send.signal, send.against)
        is_sum = key in group.program.messages
        if is_sum:
            self._send_sums(group, send, guard)
        if expr is None or not expr.links:
            value = self.value(group, expr) if expr else ZERO
            if not is_sum:
                self._put(group.outlets[key], value, guard)
            if expr and send.signal == group.program.output:
                self._put(group.outlets[OUTPUT], value, guard)

    def _send_sums(self, group: GroupState, send: Send, guard: Value) -> None:
        assert send.value
        key = send.signal, send.against
        if send.value.links:
            ports = [port for port in group.receiving(send.value.links) if send.signal in port.leaving]
        else:
            ports = self._leaving[group.number][send.signal]
        for port in ports:
            if port.outgoing == send.against or send.signal not in self.groups[port.far].program.hears:
                continue
            term = self.graph.map(send.value, [self._read_from_afar(group, read, port) for read in send.value.reads])
            links: Links = None if port.paired else group.number
            if port.window:
                links = Through(port.number ^ 1, group.number, port.paired)
            total, sending = self.graph.fold("sum", [(term, links)], self.groups[port.far].grid), guard
            if port.window and not _is_uniform(guard):
                raise NetworkFailure(NetworkFailure.UNEVEN_WINDOW)
            if guard.axis is not None and not port.paired:
                if group.number not in self.structure.single:
                    raise NodesDisagree(group.number)
                sending = self.graph.fold("any", [(self.graph.far(guard), group.number)])
            self._put(group.outlets[(*key, port.number)], total, sending)

    @cached_property
    def _leaving(self) -> list[dict[str, list[Port]]]:
        """Few programs need these, and they are what would arrive if every signal ran the other way."""
        edges = tuple([(*edge[:3], edge[4], edge[3], edge[5]) for edge in self.structure.edges])
        return ports_of(len(self.groups), edges)

    def _put(self, channel: Channel, value: Value, guard: Value) -> None:
        if guard is TRUE:
            self._sent[channel] = value, TRUE
            return
        old, present = self._sent.get(channel) or (channel.signal, channel.present)
        self.uncertain |= value is not old
        self._sent[channel] = self.graph.choose(guard, value, old), self.graph.either(guard, present)

    @staticmethod
    def holders(group: GroupState, memory: Memory, amount: Expr) -> Sequence[Port | None]:
        return group.receiving(needs(amount, memory.signal)) if memory.signal else [None]

    def _add(self, group: GroupState, add: Add, guard: Value) -> None:
        memory, expr = group.program.memory[add.memory], guarded(add.value, guard is TRUE)
        group.names[GUARD] = self._live(guard)
        for port in self.holders(group, memory, add.value):
            amount, key = self.value(group, expr, port), (memory.pending, port)
            group.added[key] = self.graph.add(group.added[key], amount) if key in group.added else amount
            group.fired = self.graph.either(group.fired, guard)
            self.uncertain |= guard is not TRUE

    def _live(self, guard: Value) -> Value:
        return self.graph.both(guard, self.graph.column(LIVE)) if self.mode.lanes and self.mode.training else guard

    def _learn(self, group: GroupState) -> None:
        if any(map(_reads_lasting_memory, group.following.values())) and not self.mode.deferred:
            self.set_aside(group)
        if self.mode.deferred or group.shares:
            surely = group.fired is TRUE and not (self.mode.deferred and self.mode.supervised is None)
            if not surely and group.program.apply:
                group.added[FIRED, None] = self.graph.choose(self._live(group.fired), ONE, ZERO)
            writes = [(self.memory(group, *key), amount) for key, amount in group.added.items()]
            self.graph.record(Effect(group.number, writes, group.fired, summed=True, grid=group.grid))
            if self.mode.deferred:
                self.learners[group.number] = self.learners.get(group.number, False) or surely
            else:
                self.apply_pending(group, surely or not group.program.apply)
        else:
            self.apply(group, group.fired)
        group.added, group.fired = {}, FALSE
        self.awake.add(group.number)

    def apply_pending(self, group: GroupState, surely: bool) -> None:
        """Runs a group's apply rule on its stored sums, and clears them. Unless it `surely` added, `FIRED` says."""
        group.added = {
            (memory.pending, port): self.memory(group, memory.pending, port)
            for memory in group.program.lasting
            if memory.role == "learned"
            for port in self.holders(group, memory, memory.pending)
        }
        group.forget()  # these reductions ran over the links of a position, or belong to an earlier routine
        sums, guard = list(group.added.values()), TRUE
        if not surely:
            sums.append(self.memory(group, FIRED, None))
            guard = self.graph.map(_POSITIVE, sums[-1:])
        self._applying = True
        self.apply(group, guard, also=[(each, ZERO) for each in sums])
        self._applying = False

    def apply(self, group: GroupState, guard: Value, also: Iterable[tuple[Value, Value]] = ()) -> None:
        """Runs a group's apply rule on `added`."""
        writes = list(also)
        for memory, update in group.program.updates.items():
            for port in self.holders(group, memory, update):
                old, new = self.memory(group, memory.value, port), self.value(group, update, port)
                # An update that the parameters make a mere copy would still cost a pass over the memory.
                if not (writes and isinstance(new, Map) and new.template.op == "slot" and new.operands == (old,)):
                    writes.append((old, self.graph.choose(guard, new, old)))
        effect = Effect(group.number, writes, guard, summed=False)
        self.graph.record(effect)
        group.version.expires = effect.time
        group.version = Version(group.version.looped)
        group.forget()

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
                self.awake.add(group.number)
                drawn = Column(read, group.number, group.grid, self.cycles + self.looping, self.looping)
                return self._fresh.setdefault((read, group), drawn)
            value = group.names[read] = self.memory(group, read, None) if op == "memory" else self._outside(group, read)
            return value
        assert port
        if op == "memory":
            return self.memory(group, read, port)
        channel, _ = self._inlets(group, read.signal)[port]
        (channel.readers if op in ("signal", "present") else channel.past_readers).append(
            (group.number, group.names, within)
        )
        value = getattr(channel, op)
        if port.gaps and value.type == "flag" and not _is_uniform(value):
            raise NetworkFailure(NetworkFailure.UNEVEN_WINDOW)
        return value if port.single else self.graph.far(value, port.paired)

    def _read_from_afar(self, group: GroupState, read: Expr, port: Port) -> Value:
        """The same, as the group at the other end of the port's links would see it."""
        value = group.names.get(read) or self._read(group, read, port)
        if port.single:
            return value
        return value.operands[0] if isinstance(value, Far) else self.graph.far(value, port.paired)

    def _inlets(self, group: GroupState, signal: str) -> dict[Port, Inlet]:
        if (inlets := group.inlets.get(signal)) is None:
            inlets = group.inlets[signal] = {}
            for port in group.ports[signal]:
                outlet = self._outlet(signal, port)
                channel = self.groups[port.far].outlets[outlet]
                if port.window and port.window.recurrent:
                    channel = Channel()
                    channel.present = channel.was_present = TRUE
                inlets[port] = channel, len(outlet) == 3
        return inlets

    def _outlet(self, signal: str, port: Port) -> tuple[str, bool] | tuple[str, bool, int]:
        """The key under which the far group sends what arrives on a port. A sum over links has one for each port."""
        key = signal, port.outgoing
        return (*key, port.number ^ 1) if key in self.groups[port.far].program.messages else key

    def _outside(self, group: GroupState, read: Expr) -> Value:
        training, supervised = self.mode.training, self.supervised
        match read.op:
            case "training" | "supervised":
                return TRUE if (training if read.op == "training" else supervised) else FALSE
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
        for port, (channel, is_sum) in self._inlets(group, body.signal).items():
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
        return term, Through(port.number, port.far, port.paired, self._applying)

    def _terms(self, group: GroupState, reduction: Expr) -> Iterator[tuple[Value, Links]]:
        body = reduction.args[0]
        compared = signals_compared(body)
        for port in group.receiving(body.links):
            still = compared and tuple([each for each in compared if self._is_at_rest(group, each, port, reduction)])
            term = self.value(group, at_rest(body, still) if still else body, port, reduction)
            yield self._on_window(term, port, reduction) if port.window else (term, None if port.paired else port.far)

    def _is_at_rest(self, group: GroupState, signal: str, port: Port, within: Expr) -> bool:
        channel, _ = self._inlets(group, signal)[port]
        channel.readers.append((group.number, group.names, within))
        return channel.signal is channel.previous and channel.present is channel.was_present


def _is_uniform(value: Value) -> bool:
    return value.axis is None and value.grid is None


def _reads_lasting_memory(value: Value) -> bool:
    """Whether a value on links would be another after its group's apply rule."""
    if isinstance(value, Stored):
        return not value.version.carried
    return value.per_link and any(map(_reads_lasting_memory, value.operands))
