"""The machine of the reference interpreter, run over groups and on value numbers.

A group runs only when something that it read has changed: otherwise it would repeat itself.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

from ...grammar.ir.program import Add, Assign, Let, Rule, Send, Statement
from ..contract import NetworkFailure
from .evaluation import Evaluator, is_uniform
from .groups import Port, ports_of
from .recurrence import Recurrences
from .state import OUTPUT, Channel, GroupState, Reader, group_states
from .structure import Mode, NodesDisagree, Structure
from .values import (
    FALSE,
    TRUE,
    ZERO,
    Links,
    Through,
    Value,
)
from .writing import MemoryWriter


class Machine:
    def __init__(self, structure: Structure, mode: Mode, supervised: bool) -> None:
        self.structure, self.mode, self.groups = structure, mode, group_states(structure, mode)
        self.evaluator = Evaluator(self.groups, mode, supervised)
        self.graph, self.writer = self.evaluator.graph, MemoryWriter(self.evaluator)
        self.awake = set(range(len(self.groups)))
        self.uncertain = False
        """Whether a guard that isn't known ahead has decided anything but a control signal."""
        self._sent: dict[Channel, tuple[Value, Value]] = {}
        self._moved: list[Channel] = []
        self._recurrences = Recurrences(self.graph)
        for group in self.groups:
            for memory in group.facts.transient:
                group.names[memory.value] = self.evaluator.value(group, memory.initial)

    def wake_all(self) -> None:
        self.awake = set(range(len(self.groups)))
        self._moved = [channel for group in self.groups for channel in group.outlets.values()]
        for group in self.groups:
            group.forget()

    def cycle(self, number: int) -> None:
        self.evaluator.cycle, self.evaluator.fresh = number, {}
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
                self.writer.learn(group)
                self.awake.add(group.number)
        self.awake.update(number for _, number in self.evaluator.fresh)
        self._deliver()

    def _sweep(self, group: GroupState, backwards: bool) -> None:
        """Works out what arrives through the group's recurrent windows in this cycle, in one direction."""
        if self.evaluator.looping:
            raise NetworkFailure(NetworkFailure.UNEVEN_WINDOW)
        ends = [
            (channel, group.outlets[self.evaluator.outlet(signal, port)])
            for signal in sorted(group.program.hears)
            for port, (channel, _) in self.evaluator.inlets(group, signal).items()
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
                    holds = self.evaluator.holds(group, statement.guard)
                if holds is not FALSE:
                    self._run(group, statement.body, holds if guard is TRUE else self.graph.both(guard, holds))
            elif type(statement) is Send:
                self._send(group, statement, guard)
            elif type(statement) is Let:
                names[group.facts.locals[statement.name]] = self.evaluator.value(group, statement.value)
            elif type(statement) is Assign:
                self._assign(group, statement, guard)
            elif type(statement) is Add and self.mode.training:
                self.writer.add(group, statement, guard)
                self.uncertain |= guard is not TRUE and bool(group.added)

    def _assign(self, group: GroupState, assign: Assign, guard: Value) -> None:
        if (declared := group.program.memory[assign.memory]).role == "carried":
            self.writer.carry(group, declared, assign.value, guard)
            return
        memory = declared.value
        value = self.graph.choose(guard, self.evaluator.value(group, assign.value), group.names[memory])
        if value is not group.names[memory]:
            self.uncertain |= guard is not TRUE
            group.names[memory] = value
            if assign.memory in group.facts.read_early:
                self.awake.add(group.number)

    def _send(self, group: GroupState, send: Send, guard: Value) -> None:
        expr, key = send.value, (send.signal, send.against)
        is_sum = key in group.program.messages
        if is_sum:
            self._send_sums(group, send, guard)
        if expr is None or not expr.links:
            value = self.evaluator.value(group, expr) if expr else ZERO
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
            term = self.graph.map(
                send.value, [self.evaluator.read_from_afar(group, read, port) for read in send.value.reads]
            )
            links: Links = None if port.paired else group.number
            if port.window:
                links = Through(port.number ^ 1, group.number, port.paired)
            total, sending = self.graph.fold("sum", [(term, links)], self.groups[port.far].grid), guard
            if port.window and not is_uniform(guard):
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
