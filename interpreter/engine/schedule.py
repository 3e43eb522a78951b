"""Turns a trace into a plan: drops what nothing uses, and lists the steps that compute the rest."""

from __future__ import annotations

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from syntapse.interpreter.chance import Indexes
from syntapse.interpreter.engine.fusion import Operand, Step, StepWriter
from syntapse.interpreter.engine.machine import Effect, Mode, Structure
from syntapse.interpreter.engine.planning import Trace, trace
from syntapse.interpreter.engine.values import FALSE, INTERNING, TRUE, Value

_SHARED = 2
"""A count of uses that keeps a value in a buffer of its own."""


class Output(NamedTuple):
    group: int
    value: int
    arrived: int | None
    """The operand that says whether it has arrived, unless it surely has."""


@dataclass(frozen=True)
class Plan:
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
    outputs: list[Output]
    silent: bool
    """Whether some output surely never arrives."""
    adding: list[int]


@contextmanager
def _collecting_later() -> Iterator[None]:
    """A trace is thousands of short-lived objects. Collections during it would age them, and cost more than it does."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@lru_cache(maxsize=1024)
def plan(structure: Structure, mode: Mode, tiled: frozenset[int]) -> Plan:
    """`tiled` are the groups whose reductions get steps of their own."""
    with INTERNING, _collecting_later():
        return _schedule(trace(structure, mode), StepWriter(len(structure.programs), tiled))


def _schedule(found: Trace, writer: StepWriter) -> Plan:
    once, looped = found.once, found.looped
    results = [
        (group, _buffered(value, once), None if arrived.constant else _buffered(arrived, once))
        for group, value, arrived in found.outputs
    ]
    uses = count_uses(found, [value for _, *values in results for value in values if value])
    outputs = [
        Output(group, writer.store(value), writer.store(flag) if flag else None) for group, value, flag in results
    ]
    variables = []
    for variable, (first, after) in found.variables.items():
        if variable in uses:
            following = Value("variable", variable.type, None, variable.axis)
            variables.append((writer.store(variable), writer.store(following)))
            once.append(_assignment(variable, first))
            computed = (
                after.looped and after.kind in ("map", "fold") and (after.axis is None) == (variable.axis is None)
            )
            if not (computed and writer.share(after, following)):
                looped.append(_assignment(following, after))
    # The loop comes first, since it decides what the steps before it must store.
    in_loop, before, after_batch = (writer.steps(entries, uses) for entries in (looped, once, found.after_batch))
    silent = any(arrived is FALSE for *_, arrived in found.outputs)
    arguments = np.array(writer.arguments, np.int64)
    return Plan(
        writer.operands, arguments, before, in_loop, after_batch, found.cycles, variables, outputs, silent, found.adding
    )


def _assignment(target: Value, value: Value) -> Effect:
    return Effect(target.axis, [(target, value)], TRUE, summed=False, time=1 << 60)


def _buffered(value: Value, timeline: list[Any]) -> Value:
    if value.kind not in ("constant", "scalar"):
        return value
    buffer = Value("variable", value.type)
    timeline.append(_assignment(buffer, value))
    return buffer


def count_uses(found: Trace, kept: Iterable[Value]) -> dict[Value, int]:
    """How often each value is used, directly or not, by what is learned and by `kept`."""
    waiting = [*kept] * _SHARED
    for effect in (*found.once, *found.looped, *found.after_batch):
        if isinstance(effect, Effect):
            waiting += [effect.guard] * _SHARED + [value for _, value in effect.writes]
    uses: dict[Value, int] = {}
    while waiting:
        value = waiting.pop()
        uses[value] = count = uses.get(value, 0) + 1
        if count == 1:
            waiting += found.variables.get(value) or value.operands
    return uses
