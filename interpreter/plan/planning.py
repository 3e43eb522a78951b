"""Plans a presentation ahead, by running the machine on value numbers.

As long as every guard that matters is known ahead, the cycles unroll into straight-line work. From the first
cycle in which one is not, the rest is a loop over one cycle, in which the unknown guards are selections. A pattern
that has come to rest is a fixed point of that cycle, so the lanes of a batch end on their own with no masks.
"""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from .machine import Machine
from .state import OUTPUT, Cell, GroupState, cells
from .structure import Mode, Structure
from .values import (
    INTERNING,
    TRUE,
    Effect,
    Graph,
    Scan,
    Timeline,
    Value,
    Variable,
    Version,
)


class Output(NamedTuple):
    group: int
    value: Value
    arrived: Value


@dataclass
class Routine:
    """What is computed, in order. It includes values that nothing uses."""

    once: Timeline = field(default_factory=list)
    looped: Timeline = field(default_factory=list)
    cycles: int = 0
    """How often `looped` may run."""
    variables: dict[Value, tuple[Value, Value]] = field(default_factory=dict)
    """Each of the loop's variables, with its first value and its value after a cycle."""
    finish: Timeline = field(default_factory=list)
    """Writes the carried memory for the next presentation."""
    outputs: list[Output] = field(default_factory=list)
    scans: dict[Value, Scan] = field(default_factory=dict)
    """The values of `once` that belong to a scan. Those of one scan stand together."""

    def uses(self, kept: Iterable[Value]) -> dict[Value, int]:
        """How often each value is used, directly or not, by the effects and by `kept`.

        Guards and what is kept count twice, since they must be stored and can't be fused into one user.
        """
        waiting = [*kept] * 2
        for effect in (*self.once, *self.looped, *self.finish):
            if isinstance(effect, Effect):
                waiting += [effect.guard] * 2 + [value for _, value in effect.writes]
        uses: dict[Value, int] = {}
        while waiting:
            value = waiting.pop()
            uses[value] = count = uses.get(value, 0) + 1
            if count == 1:
                waiting += self.variables.get(value) or value.operands
        return uses


@dataclass(frozen=True)
class Plan:
    """All that a network computes in one mode. It has no sizes in it."""

    start: Routine
    """Gives carried memory its first values, as an episode begins."""
    presentations: tuple[Routine, ...]
    """If only some presentations have targets: one for those without, and one for those with."""
    after_batch: Routine
    adding: list[int]
    """The groups whose apply rule, after a batch, only adds the pending sums."""


@contextmanager
def planning() -> Iterator[None]:
    """A plan is thousands of short-lived objects. Collecting garbage while it is made would cost more than it does."""
    with INTERNING:
        enabled = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if enabled:
                gc.enable()


@planning()
def make_plan(structure: Structure, mode: Mode) -> Plan:
    kinds = (False, True) if mode.supervised is None else (mode.supervised,)
    machines = [Machine(structure, mode, supervised) for supervised in kinds]
    presentations = tuple(map(_presentation, machines))
    machine, learners = machines[-1], machines[0].writer.learners | machines[-1].writer.learners
    machine.evaluator.graph = after_batch = Graph()
    for number, surely in learners.items():
        if structure.programs[number].apply:
            machine.groups[number].version = Version()  # time starts again, and must not end the old version early
            machine.writer.apply_pending(machine.groups[number], surely)
    adding = [number for number in learners if not structure.programs[number].apply]
    return Plan(_start(structure, mode), presentations, Routine(after_batch.timeline), adding)


def _start(structure: Structure, mode: Mode) -> Routine:
    if not any(program.carried for program in structure.programs):
        return Routine()
    machine = Machine(structure, mode, supervised=False)
    for group in machine.groups:
        for memory in group.program.carried:
            machine.writer.carry(group, memory, memory.initial, TRUE)
    machine.writer.hand_on(masked=False)
    return Routine(machine.graph.timeline)


def _presentation(machine: Machine) -> Routine:
    routine, budget, timeline = Routine(scans=machine.graph.scans), machine.structure.budget, machine.graph.timeline
    cycles = 0
    while machine.awake and cycles < min(budget, 4 * len(machine.groups) + 100) and not machine.uncertain:
        machine.cycle(cycles := cycles + 1)
    if machine.awake and cycles < budget:
        routine.cycles = budget - cycles
        _roll(machine, routine, cycles + 1)
    else:
        routine.once = list(timeline)
    if machine.mode.stepping or not machine.mode.training:
        outputs = ((group.number, group.outlets[OUTPUT]) for group in machine.groups if group.program.output)
        routine.outputs = [Output(number, channel.signal, channel.present) for number, channel in outputs]
    end = len(timeline)
    machine.writer.hand_on(masked=True)
    routine.finish = timeline[end:]
    return routine


def _roll(machine: Machine, routine: Routine, first_cycle: int) -> None:
    """Finds the state that a cycle changes, by assuming that it is none and widening until that holds."""
    carrying = [group for group in machine.groups if group.program.carried]
    for group in carrying:
        for memory in group.program.carried:
            for port in group.holders(memory, memory.value):
                group.following.setdefault((memory, port), machine.evaluator.memory(group, memory.value, port))
        machine.writer.set_aside(group)
    machine.evaluator.looping, timeline = True, machine.graph.timeline
    routine.once, start = list(timeline), len(timeline)
    first = {cell: cell.get() for cell in cells(machine.groups)}
    versions = {group: group.version for group in machine.groups}
    axes: dict[Cell, tuple[int | None, int | None]] = {}  # the axis and the grid of each cell that changes
    written: set[GroupState] = set()
    assumed = None
    while assumed != (axes, written):
        assumed = dict(axes), set(written)
        variables = {
            cell: Variable(first[cell].type, axis, looped=True, grid=grid) for cell, (axis, grid) in axes.items()
        }
        for cell, value in first.items():
            cell.set(variables.get(cell, value))
        entered = {group: Version(looped=True) if group in written else each for group, each in versions.items()}
        for group, version in entered.items():
            group.version = version
        attempt = len(timeline)
        machine.wake_all()
        for group in carrying:
            machine.writer.take_from_aside(group)
        machine.cycle(first_cycle)
        for group in carrying:
            machine.writer.set_aside(group)
        written.update(group for group, version in entered.items() if group.version is not version)
        first |= {cell: cell.silence for cell in cells(machine.groups) if cell not in first}
        for cell, value in first.items():
            if (after := cell.get()) is not variables.get(cell, value):
                known = [axes.get(cell, (None, None)), (after.axis, after.grid), (value.axis, value.grid)]
                axis, grid = (
                    next((each for each in kind if each is not None), None) for kind in zip(*known, strict=True)
                )
                axes[cell] = axis, grid

    routine.once += [entry for entry in timeline[start:] if isinstance(entry, Value) and not entry.looped]
    routine.looped = [entry for entry in timeline[attempt:] if isinstance(entry, Effect) or entry.looped]
    for cell, variable in variables.items():
        routine.variables[variable] = first[cell], cell.get()
        cell.set(variable)
