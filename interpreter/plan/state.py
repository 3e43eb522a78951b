"""What the planner's machine holds: for each group its memory and the signals it has sent, as value numbers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...grammar.ir.expression import Expr, constant
from ...grammar.ir.program import Memory, Program
from .analysis import facts, needs
from .groups import Port, ports_of
from .structure import Mode, Settings, Structure
from .values import FALSE, ZERO, Value, Version, known

Reader = tuple[int, dict[Expr, Value], Expr | None]
"""The number and the names of a group that read a signal, and the reduction that it keeps of it, if any."""

_SILENCE = {"signal": ZERO, "present": FALSE, "previous": ZERO, "was_present": FALSE}
OUTPUT = "output"


class Channel:
    """A signal as a group sends it. Where it has a value for each link: their sum, for one far group."""

    __slots__ = ("past_readers", "present", "previous", "readers", "signal", "was_present")

    def __init__(self) -> None:
        self.signal = self.previous = ZERO
        self.present = self.was_present = FALSE
        self.readers: list[Reader] = []
        """The groups to wake when the signal next changes."""
        self.past_readers: list[Reader] = []


Inlet = tuple[Channel, bool]
"""Where a signal comes from, and whether the sender has summed its values for each link."""


class GroupState:
    def __init__(self, number: int, program: Program, ports: dict[str, list[Port]], settings: Settings) -> None:
        self.number, self.program, self.facts, self.ports = number, program, facts(program), ports
        self.names = {read: known(constant(value)) for read, value in settings}
        """What the node's own leaves stand for, and its reductions as long as they hold."""
        self.grid: int | None = None
        """The group's own number if it lies on a grid, and otherwise None."""
        self.shares = False
        """Whether several of its nodes or links may add to one cell of memory."""
        self.recurrent = False
        self.version = Version()
        self.carried = self.aside = self.version
        """The versions of carried memory, and of the values that were set aside for it."""
        self.following: dict[tuple[Memory, Port | None], Value] = {}
        """What carried memory will hold in the next presentation."""
        self.outlets: dict[Any, Channel] = defaultdict(Channel)
        """By signal and direction, and by port too where there is a value for each link."""
        self.inlets: dict[str, dict[Port, Inlet]] = {}
        self.added: dict[tuple[Expr, Port | None], Value] = {}
        self.fired = FALSE

    def receiving(self, signals: frozenset[str]) -> list[Port]:
        first, *others = signals
        return [port for port in self.ports[first] if signals.issubset(port.arriving)] if others else self.ports[first]

    def holders(self, memory: Memory, amount: Expr) -> Sequence[Port | None]:
        """Where a memory exists and `amount` does too. None stands for the nodes themselves."""
        return self.receiving(needs(amount, memory.signal)) if memory.signal else [None]

    def forget(self) -> None:
        """Drops what was worked out from signals or lasting memory."""
        for read in self.facts.derived:
            self.names.pop(read, None)


def group_states(structure: Structure, mode: Mode) -> list[GroupState]:
    numbers = range(len(structure.programs))
    groups = list(
        map(GroupState, numbers, structure.programs, ports_of(len(numbers), structure.edges), structure.settings)
    )
    for number in structure.grids:
        groups[number].grid, groups[number].shares = number, True
    for source, target, *_, window in structure.edges if structure.grids else ():
        if window:
            groups[source].shares = groups[target].shares = True
            groups[source].recurrent |= window.recurrent
    for group in groups:
        group.version.by_lane = mode.copies
        if group.facts.carried:
            group.carried, group.aside = (Version(carried=True, by_lane=mode.lanes) for _ in range(2))
    return groups


class Cell(NamedTuple):
    """One piece of the state that a presentation carries from cycle to cycle."""

    holder: Channel | GroupState
    key: Any

    def get(self) -> Value:
        return self.holder.names[self.key] if isinstance(self.holder, GroupState) else getattr(self.holder, self.key)

    def set(self, value: Value) -> None:
        if isinstance(self.holder, GroupState):
            self.holder.names[self.key] = value
        else:
            setattr(self.holder, self.key, value)

    @property
    def silence(self) -> Value:
        """What a channel held before anything used it."""
        return _SILENCE[self.key]


def cells(groups: list[GroupState]) -> Iterator[Cell]:
    for group in groups:
        yield from (Cell(group, memory.value) for memory in group.facts.transient)
        yield from (Cell(channel, key) for channel in group.outlets.values() for key in _SILENCE)
