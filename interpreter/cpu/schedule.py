"""Turns a plan into a schedule: drops what nothing uses, and lists the steps that compute the rest."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from syntapse.interpreter.cpu.fusion import Step, StepWriter
from syntapse.interpreter.cpu.operands import Operand
from syntapse.interpreter.noise import Indexes
from syntapse.interpreter.plan.machine import Mode, Structure
from syntapse.interpreter.plan.planning import Plan, make_plan, planning
from syntapse.interpreter.plan.values import FALSE, TRUE, Constant, Effect, Fold, Given, Map, Timeline, Value, Variable


class Result(NamedTuple):
    group: int
    value: int
    arrived: int | None
    """The operand that says whether it has arrived, unless it surely has."""


@dataclass(frozen=True)
class Schedule:
    """Plain data, with no sizes in it. Operands are referred to by their position."""

    operands: list[Operand]
    arguments: Indexes
    """The operands of all steps."""
    once: list[Step]
    looped: list[Step]
    after_batch: list[Step]
    cycles: int
    variables: list[tuple[int, int]]
    """Each variable of the loop, and the buffer in which a cycle leaves its next value."""
    outputs: list[Result]
    silent: bool
    """Whether some output surely never arrives."""
    adding: list[int]


@lru_cache(maxsize=1024)
def make_schedule(structure: Structure, mode: Mode, tiled: frozenset[int]) -> Schedule:
    """`tiled` are the groups whose reductions get steps of their own."""
    with planning():
        return _schedule(make_plan(structure, mode), StepWriter(len(structure.programs), tiled))


def _schedule(plan: Plan, writer: StepWriter) -> Schedule:
    once, looped = plan.once, plan.looped
    results = [
        (group, _buffered(value, once), None if arrived.constant else _buffered(arrived, once))
        for group, value, arrived in plan.outputs
    ]
    uses = plan.uses([value for _, *values in results for value in values if value])
    outputs = [
        Result(group, writer.store(value), writer.store(flag) if flag else None) for group, value, flag in results
    ]
    variables = []
    for variable, (first, after) in plan.variables.items():
        if variable in uses:
            following = Variable(variable.type, variable.axis)
            variables.append((writer.store(variable), writer.store(following)))
            once.append(_assignment(variable, first))
            computed = (
                after.looped and isinstance(after, Map | Fold) and (after.axis is None) == (variable.axis is None)
            )
            if not (computed and writer.share(after, following)):
                looped.append(_assignment(following, after))
    # The loop comes first, since it decides what the steps before it must store.
    in_loop, before, after_batch = (writer.steps(entries, uses) for entries in (looped, once, plan.after_batch))
    silent = any(arrived is FALSE for *_, arrived in plan.outputs)
    arguments = np.array(writer.arguments, np.int64)
    return Schedule(
        writer.operands, arguments, before, in_loop, after_batch, plan.cycles, variables, outputs, silent, plan.adding
    )


def _assignment(target: Value, value: Value) -> Effect:
    return Effect(target.axis, [(target, value)], TRUE, summed=False, time=1 << 60)


def _buffered(value: Value, timeline: Timeline) -> Value:
    if not isinstance(value, Constant | Given):
        return value
    buffer = Variable(value.type)
    timeline.append(_assignment(buffer, value))
    return buffer
