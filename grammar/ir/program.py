"""What one kind of node does: its memory, and guarded rules over expressions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from .expression import Expr, call, leaf, walk


@dataclass(frozen=True)
class Memory:
    """Rules assign `transient` memory, which each presentation resets, and add to `learned` memory.

    Only the apply rule writes `learned` and `kept` memory. `carried` memory lasts through an episode: rules read what
    it held when the presentation began, and assign what it holds in the next. All but transient memory can be per link.
    """

    name: str
    role: Literal["transient", "carried", "learned", "kept"]
    initial: Expr
    signal: str | None = None
    """If given, there is one value for each link on which this signal can arrive."""

    @cached_property
    def value(self) -> Expr:
        return leaf("memory", self.name, self.signal, self.initial.type)

    @cached_property
    def pending(self) -> Expr:
        """The sum of what was added to learned memory, or the value that was assigned to carried memory."""
        return leaf("pending", self.name, self.signal, self.initial.type)


@dataclass(frozen=True)
class Let:
    """Names one of the node's own values for the rest of the cycle. Names are unique in a program."""

    name: str
    value: Expr


@dataclass(frozen=True)
class Assign:
    memory: str
    value: Expr


@dataclass(frozen=True)
class Add:
    """Adds to a learned memory's pending sum."""

    memory: str
    value: Expr


@dataclass(frozen=True)
class Send:
    """Sends along the outgoing connections that carry the signal, or `against` the incoming ones.

    A control signal has no value. A value that is per link goes on each link where it exists.
    """

    signal: str
    value: Expr | None
    against: bool = False


@dataclass(frozen=True)
class Rule:
    """Runs its body if the guard holds on entry."""

    guard: Expr
    body: tuple[Statement, ...]
    name: str = ""


Statement = Let | Assign | Add | Send | Rule


def statements(body: Iterable[Statement]) -> Iterator[Statement]:
    """Every statement in order, those inside rules included."""
    for statement in body:
        yield statement
        if isinstance(statement, Rule):
            yield from statements(statement.body)


def expression_of(statement: Statement) -> Expr | None:
    return statement.guard if isinstance(statement, Rule) else statement.value


@dataclass(frozen=True, eq=False)
class Program:
    name: str
    parameters: tuple[str, ...]
    memories: tuple[Memory, ...]
    body: tuple[Statement, ...]
    apply: tuple[Assign, ...] = ()
    """Simultaneous assignments: each reads memory as it was before any of them."""
    output: str | None = None
    """If given, the node is an output, whose value is what it last sent as this signal."""

    @cached_property
    def memory(self) -> dict[str, Memory]:
        return {memory.name: memory for memory in self.memories}

    @cached_property
    def lasting(self) -> tuple[Memory, ...]:
        """The memory that outlives an episode."""
        return tuple(memory for memory in self.memories if memory.role in ("learned", "kept"))

    @cached_property
    def carried(self) -> tuple[Memory, ...]:
        return tuple(memory for memory in self.memories if memory.role == "carried")

    @cached_property
    def updates(self) -> dict[Memory, Expr]:
        """The whole apply rule: learned memory that it leaves out gets its pending sum added."""
        learned = (memory for memory in self.memories if memory.role == "learned")
        by_default = {memory: call("add", memory.value, memory.pending) for memory in learned}
        return by_default | {self.memory[assign.memory]: assign.value for assign in self.apply}

    @cached_property
    def sends(self) -> tuple[Send, ...]:
        return tuple(statement for statement in statements(self.body) if isinstance(statement, Send))

    @cached_property
    def expressions(self) -> tuple[Expr, ...]:
        """Every part of every expression in the rules and the apply rule."""
        roots = map(expression_of, [*statements(self.body), *self.apply])
        return tuple(walk(root for root in roots if root is not None))

    @cached_property
    def hears(self) -> frozenset[str]:
        """The signals that the rules look at."""
        heard = (expr for expr in self.expressions if expr.op not in ("memory", "pending"))
        return frozenset(expr.signal for expr in heard if expr.signal)

    @cached_property
    def messages(self) -> frozenset[tuple[str, bool]]:
        """The signals sent with a value for each link, each with whether it goes against the connection."""
        return frozenset((send.signal, send.against) for send in self.sends if send.value and send.value.links)

    @cached_property
    def inspects(self) -> frozenset[str]:
        """The signals whose values are used other than as a plain sum."""
        used = [arg for expr in self.expressions if expr.op != "sum" for arg in expr.args]
        used += [expr.args[0] for expr in self.expressions if expr.op == "sum" and expr.args[0].op != "signal"]
        used += filter(None, map(expression_of, statements(self.body)))
        return frozenset(expr.signal for expr in used if expr.signal and expr.op in ("signal", "previous"))

    @cached_property
    def ports(self) -> frozenset[str]:
        """Which of `input`, `target` and `output` the node is bound to."""
        read = {expr.op for expr in self.expressions} & {"input", "target"}
        return frozenset(read | ({"output"} if self.output else set()))
