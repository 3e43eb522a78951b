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

from syntapse.grammar.expression import ZERO as NOTHING
from syntapse.grammar.expression import call
from syntapse.interpreter.plan.machine import FIRED, Machine, Mode, Structure
from syntapse.interpreter.plan.state import OUTPUT, Cell, GroupState, cells
from syntapse.interpreter.plan.values import (
    INTERNING,
    TRUE,
    ZERO,
    Effect,
    Graph,
    Timeline,
    Value,
    Variable,
    Version,
    slot,
)

_POSITIVE = call("less", NOTHING, slot(0))


class Output(NamedTuple):
    group: int
    value: Value
    arrived: Value


@dataclass
class Plan:
    """What a presentation computes, in order. It has no sizes in it, and includes values that nothing uses."""

    once: Timeline = field(default_factory=list)
    looped: Timeline = field(default_factory=list)
    cycles: int = 0
    """How often `looped` may run."""
    variables: dict[Value, tuple[Value, Value]] = field(default_factory=dict)
    """Each of the loop's variables, with its first value and its value after a cycle."""
    outputs: list[Output] = field(default_factory=list)
    """Empty when training."""
    after_batch: Timeline = field(default_factory=list)
    adding: list[int] = field(default_factory=list)
    """The groups whose apply rule, after a batch, only adds the pending sums."""

    def uses(self, kept: Iterable[Value]) -> dict[Value, int]:
        """How often each value is used, directly or not, by the effects and by `kept`.

        Guards and what is kept count twice, since they must be stored and can't be fused into one user.
        """
        waiting = [*kept] * 2
        for effect in (*self.once, *self.looped, *self.after_batch):
            if isinstance(effect, Effect):
                waiting += [effect.guard] * 2 + [value for _, value in effect.writes]
        uses: dict[Value, int] = {}
        while waiting:
            value = waiting.pop()
            uses[value] = count = uses.get(value, 0) + 1
            if count == 1:
                waiting += self.variables.get(value) or value.operands
        return uses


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
    machine, plan = Machine(structure, mode), Plan()
    longest_unrolled = 4 * len(machine.groups) + 100
    cycle = 0
    while machine.awake and cycle < structure.budget and not machine.uncertain and cycle < longest_unrolled:
        machine.cycle()
        cycle += 1
    plan.once = list(machine.graph.timeline)
    if machine.awake and cycle < structure.budget:
        plan.cycles = structure.budget - cycle
        _roll(machine, plan)
    if not mode.training:
        outputs = ((group.number, group.outlets[OUTPUT]) for group in machine.groups if group.program.output)
        plan.outputs = [Output(number, channel.signal, channel.present) for number, channel in outputs]
    machine.graph = Graph()
    for group, surely in machine.learners.items():
        if group.program.apply:
            _apply_after_batch(machine, group, surely)
        else:
            plan.adding.append(group.number)
    plan.after_batch = machine.graph.timeline
    return plan


def _roll(machine: Machine, plan: Plan) -> None:
    """Finds the state that a cycle changes, by assuming that it is none and widening until that holds."""
    timeline, start = machine.graph.timeline, len(plan.once)
    first = {cell: cell.get() for cell in cells(machine.groups)}
    versions = {group: group.version for group in machine.groups}
    axes: dict[Cell, int | None] = {}
    written: set[GroupState] = set()
    assumed = None
    while assumed != (axes, written):
        assumed = dict(axes), set(written)
        variables = {cell: Variable(first[cell].type, axis, looped=True) for cell, axis in axes.items()}
        for cell, value in first.items():
            cell.set(variables.get(cell, value))
        entered = {group: Version(looped=True) if group in written else each for group, each in versions.items()}
        for group, version in entered.items():
            group.version = version
        attempt = len(timeline)
        machine.wake_all()
        machine.cycle()
        written.update(group for group, version in entered.items() if group.version is not version)
        first |= {cell: cell.silence for cell in cells(machine.groups) if cell not in first}
        for cell, value in first.items():
            if axes.get(cell) is None and (after := cell.get()) is not variables.get(cell, value):
                axes[cell] = value.axis if after.axis is None else after.axis

    plan.once += [entry for entry in timeline[start:] if isinstance(entry, Value) and not entry.looped]
    plan.looped = [entry for entry in timeline[attempt:] if isinstance(entry, Effect) or entry.looped]
    for cell, variable in variables.items():
        plan.variables[variable] = first[cell], cell.get()
        cell.set(variable)


def _apply_after_batch(machine: Machine, group: GroupState, surely: bool) -> None:
    group.version = Version()  # time starts again here, and must not end the presentation's version early
    group.added = {
        (memory.pending, port): machine.memory(group, memory.pending, port)
        for memory in group.program.lasting
        if memory.role == "learned"
        for port in machine.holders(group, memory, memory.pending)
    }
    group.forget()  # what the presentation worked out is gone by now
    sums, guard = list(group.added.values()), TRUE
    if not surely:
        sums.append(machine.memory(group, FIRED, None))
        guard = machine.graph.map(_POSITIVE, sums[-1:])
    machine.apply(group, guard, also=[(each, ZERO) for each in sums])
