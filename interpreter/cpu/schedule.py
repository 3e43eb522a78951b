"""Turns a plan into a schedule: drops what nothing uses, and lists the steps that compute the rest."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..noise import Indexes
from ..plan.planning import Routine, make_plan, planning
from ..plan.structure import Mode, Structure
from ..plan.values import TRUE, Constant, Effect, Fold, Given, Map, Stored, Timeline, Value, Variable
from .fusion import Step, StepWriter
from .operands import Operand


class Result(NamedTuple):
    group: int
    value: int
    arrived: int | None
    """The operand that says whether it has arrived, unless it surely has."""


class Steps(NamedTuple):
    """One routine of a plan."""

    operands: range
    """The positions of the operands that only it uses."""
    once: list[Step]
    looped: list[Step]
    finish: list[Step]
    cycles: int
    variables: list[tuple[int, int]]
    """Each variable of the loop, and the buffer in which a cycle leaves its next value."""
    outputs: list[Result]


@dataclass(frozen=True)
class Schedule:
    """Plain data, with no sizes in it. Operands are referred to by their position."""

    operands: list[Operand]
    arguments: Indexes
    """The operands of all steps."""
    start: Steps
    presentations: list[Steps]
    after_batch: Steps
    adding: list[int]


_NO_STEPS = Steps(range(0), [], [], [], 0, [], [])


@lru_cache(maxsize=1024)
def make_schedule(structure: Structure, mode: Mode, tiled: frozenset[int]) -> Schedule:
    """`tiled` are the groups whose reductions get steps of their own."""
    with planning():
        plan, writer = make_plan(structure, mode), StepWriter(len(structure.programs), tiled)
        presentations = [_steps(routine, writer) for routine in plan.presentations]
        start, after_batch = (
            _steps(each, writer) if each.once else _NO_STEPS for each in (plan.start, plan.after_batch)
        )
        arguments = np.array(writer.arguments, np.int64)
        return Schedule(writer.operands, arguments, start, presentations, after_batch, plan.adding)


def _steps(routine: Routine, writer: StepWriter) -> Steps:
    if not routine.cycles:
        _merge_sweeps(routine)
    routine.once = [part for entry in routine.once for part in _split_sums(entry)]
    once, looped, first_operand = routine.once, routine.looped, len(writer.operands)
    results = [
        (group, _buffered(value, once), None if arrived is TRUE else _buffered(arrived, once))
        for group, value, arrived in routine.outputs
    ]
    uses = routine.uses([value for _, *values in results for value in values if value])
    outputs = [
        Result(group, writer.store(value), writer.store(flag) if flag else None) for group, value, flag in results
    ]
    variables = []
    for variable, (first, after) in routine.variables.items():
        if variable in uses:
            following = Variable(variable.type, variable.axis, grid=variable.grid)
            variables.append((writer.store(variable), writer.store(following)))
            once.append(_assignment(variable, first))
            alike = (after.axis is None, after.grid is None) == (variable.axis is None, variable.grid is None)
            computed = after.looped and isinstance(after, Map | Fold) and alike
            if not (computed and writer.share(after, following)):
                looped.append(_assignment(following, after))
    # Later steps come first, since they decide what those before them must store.
    finish, in_loop, before = (writer.steps(entries, uses, routine.scans) for entries in (routine.finish, looped, once))
    operands = range(first_operand, len(writer.operands))
    return Steps(operands, before, in_loop, finish, routine.cycles, variables, outputs)


def _merge_sweeps(routine: Routine) -> None:
    """Link memory that differs by lane is too large to stay in the cache, so one step both sums and rewrites it."""
    for place, carrying in enumerate(routine.finish):
        if isinstance(carrying, Effect) and any(_is_lane_link(target) for target, _ in carrying.writes):
            sums = [each for each in routine.once if isinstance(each, Effect) and each.group == carrying.group]
            if len(sums) == 1 and sums[0].summed and sums[0].guard is TRUE:
                routine.once.remove(sums[0])
                routine.finish[place] = replace(carrying, writes=sums[0].writes + carrying.writes, summed=True)


def _split_sums(entry: Value | Effect) -> list[Value | Effect]:
    """A step sums for one memory of each port, since the factors of several wouldn't fit in the registers."""
    if not (isinstance(entry, Effect) and entry.summed):
        return [entry]
    parts: dict[int, list[tuple[Value, Value]]] = defaultdict(list)
    earlier: Counter[object] = Counter()
    for target, amount in entry.writes:
        port = target.port if isinstance(target, Stored) and target.per_link else None
        parts[earlier[port]].append((target, amount))
        earlier[port] += port is not None
    return [replace(entry, writes=writes) for writes in parts.values()] if len(parts) > 1 else [entry]


def _is_lane_link(value: Value) -> bool:
    return isinstance(value, Stored) and value.per_link and value.version.by_lane


def _assignment(target: Value, value: Value) -> Effect:
    return Effect(target.axis, [(target, value)], TRUE, summed=False, grid=target.grid, time=1 << 60)


def _buffered(value: Value, timeline: Timeline) -> Value:
    if not isinstance(value, Constant | Given):
        return value
    buffer = Variable(value.type)
    timeline.append(_assignment(buffer, value))
    return buffer
