"""The generic node: it runs its program on its own memory and the signals on its links, and knows nothing else."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

from ...grammar.ir.expression import Expr, asks_presence, evaluate, leaf
from ...grammar.ir.operators import OPERATORS, REDUCTIONS
from ...grammar.ir.program import Add, Assign, Let, Program, Rule, Send, Statement
from ..contract import Array

PULSE = True
"""What a control signal carries in place of a value."""

_TRAINING = leaf("training", type="flag")


@dataclass(eq=False)
class Link:
    """One node's end of a connection."""

    far: int
    outgoing: bool
    arriving: frozenset[str]
    leaving: frozenset[str]
    tap: int = 0
    recurrent: bool = False
    twin: Link = field(init=False, repr=False)
    sent: dict[str, Any] = field(default_factory=dict)
    """On a recurrent window: what its node has sent. What arrives is worked out before each cycle."""
    standing: dict[str, Any] = field(default_factory=dict)
    previous: dict[str, Any] = field(default_factory=dict)


class Act(NamedTuple):
    """A statement that ran, on a link or for the whole node, with its value. A rule's value is its guard's."""

    statement: Statement
    link: Link | None
    value: Any


@dataclass(eq=False)
class Node:
    number: int
    program: Program
    parameters: dict[str, Any]
    lasting: Array
    """The whole network's lasting and carried memory, of which `cells` gives this node's share."""
    cells: dict[tuple[str, Link | None], int] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)
    stand_ins: list[Link] = field(default_factory=list)
    """For each window that gives this node no link, another node's. It says whether the window's signals have come."""
    pending: dict[int, Any] = field(default_factory=dict)
    following: dict[int, Any] = field(default_factory=dict)
    """What carried memory will hold from the next presentation."""
    transient: dict[str, Any] = field(default_factory=dict)
    names: dict[str, Any] = field(default_factory=dict)
    output: Any = None
    keeper: Node | None = None
    """Where memory is shared: a node that never runs, but holds it with a link for each tap, and applies its sums."""
    outside: Callable[[Expr], Any] = field(init=False, repr=False)

    def begin(self, outside: Callable[[Expr], Any]) -> None:
        """Starts a presentation. `outside` gives the node's input, target and noise, and how training stands."""
        self.outside, self.output = outside, None
        transient = (memory for memory in self.program.memories if memory.role == "transient")
        self.transient = {memory.name: self.value(memory.initial) for memory in transient}
        for link in self.links:
            link.standing = dict.fromkeys(link.arriving if link.recurrent else (), 0.0)
            link.previous, link.sent = dict(link.standing), {}

    def begin_episode(self) -> None:
        for memory in self.program.carried:
            self._carry(Assign(memory.name, memory.initial))
        self.end()

    def end(self) -> None:
        """Ends a presentation."""
        self.lasting[list(self.following)] = list(self.following.values())
        self.following = {}

    def run(self, body: Iterable[Statement]) -> list[Act]:
        """Runs statements in order. Sends are only reported, since signals wait for the end of the cycle."""
        acts = []
        for statement in body:
            match statement:
                case Rule(guard, inner):
                    holds = bool(self.value(guard))
                    acts += [Act(statement, None, holds), *self.run(inner if holds else ())]
                case Assign(name) if name not in self.transient:
                    acts += self._carry(statement)
                case Let(name, value) | Assign(name, value):
                    store = self.names if isinstance(statement, Let) else self.transient
                    store[name] = self.value(value)
                    acts.append(Act(statement, None, store[name]))
                case Add():
                    acts += self._add(statement)
                case Send():
                    acts += self._send(statement)
        return acts

    def rehearse(self) -> list[Act]:
        """What the node would do in a cycle, without changing its memory or its pending sums."""
        transient, pending = dict(self.transient), self.pending
        self.pending = {}
        acts = self.run(self.program.body)
        self.transient, self.pending = transient, pending
        return acts

    def _carry(self, assign: Assign) -> list[Act]:
        links = self._holders(assign.memory, assign.value)
        acts = [Act(assign, link, self.value(assign.value, link)) for link in links]
        self.following |= {self.cells[assign.memory, act.link]: act.value for act in acts}
        return acts

    def _add(self, add: Add) -> list[Act]:
        if not self.outside(_TRAINING):
            return []
        acts = [Act(add, link, self.value(add.value, link)) for link in self._holders(add.memory, add.value)]
        for act in acts:
            cell = self.cells[add.memory, act.link]
            self.pending[cell] = self.pending.get(cell, 0.0) + act.value
        return acts

    def _send(self, send: Send) -> list[Act]:
        links = [link for link in self.links if link.outgoing != send.against and send.signal in link.leaving]
        if send.value and send.value.links:
            links = [link for link in links if send.value.links <= link.arriving]
            return [Act(send, link, self.value(send.value, link)) for link in links]
        value = self.value(send.value) if send.value else PULSE
        if send.value and send.signal == self.program.output:
            self.output = value
        return [Act(send, link, value) for link in links]

    def apply(self) -> None:
        """Runs the apply rule, if anything was added."""
        if not self.pending:
            return
        written = {
            self.cells[memory.name, link]: self.value(update, link)
            for memory, update in self.program.updates.items()
            for link in self._holders(memory.name, update)
        }
        self.lasting[list(written)] = list(written.values())
        self.pending.clear()

    def count(self, signal: str) -> int:
        return sum(signal in link.arriving for link in (self.keeper or self).links)

    def _holders(self, memory: str, value: Expr) -> list[Link | None]:
        """Where a memory exists and `value` does too."""
        signal = self.program.memory[memory].signal
        if signal is None:
            return [None]
        return [link for link in self.links if value.links | {signal} <= link.arriving]

    def value(self, expr: Expr, link: Link | None = None) -> Any:
        return evaluate(expr, lambda read: self._read(read, link), self.lasting.dtype.type)

    def _read(self, read: Expr, link: Link | None) -> Any:
        if reduction := REDUCTIONS.get(read.op):
            body = read.args[0]
            links = self.links + self.stand_ins if self.stand_ins and asks_presence(body) else self.links
            values = (self.value(body, each) for each in links if body.links <= each.arriving)
            return reduce(OPERATORS[reduction.combine].compute, values, reduction.empty)
        match read.op:
            case "signal" | "previous" | "present" | "was_present":
                assert link and read.signal
                signals = link.standing if read.op in ("signal", "present") else link.previous
                return read.signal in signals if read.type == "flag" else signals.get(read.signal, 0.0)
            case "memory" if read.name in self.transient:
                return self.transient[read.name]
            case "memory" | "pending":
                cell = self.cells[read.name, link if read.signal else None]
                value = self.lasting[cell] if read.op == "memory" else self.pending.get(cell, 0.0)
                return bool(value) if read.type == "flag" else value
            case "local":
                return self.names[read.name]
            case "parameter":
                return self.parameters[read.name]
            case "count":
                return float(self.count(read.name))
        return self.outside(read)
