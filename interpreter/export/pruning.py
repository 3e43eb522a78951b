"""Cuts a plan down to what its outputs depend on, in this step or a later one. What only learning needs is dropped."""

from dataclasses import replace
from typing import NamedTuple

from ...grammar.errors import InputError
from ...grammar.ir.expression import Expr
from ..contract import NetworkFailure
from ..plan.planning import Plan, Routine
from ..plan.values import FALSE, Effect, Stored, Timeline, Value


class NoOutput(InputError):
    """An output of the network never arrives."""


class Slot(NamedTuple):
    """One matrix of a group's memory, whatever its version."""

    group: int
    read: Expr
    port: int | None

    @staticmethod
    def of(stored: Value) -> "Slot":
        assert isinstance(stored, Stored)
        return Slot(stored.group, stored.read, stored.port.number if stored.port else None)


def pruned(plan: Plan) -> tuple[Routine, Routine]:
    """The routine that starts an episode, and that of one step."""
    (step,) = plan.presentations
    if any(output.arrived is FALSE for output in step.outputs):
        raise NoOutput(f"This network can't be exported: {NetworkFailure.NO_OUTPUT}.")
    slots: set[Slot] = set()
    while True:
        kept, needed = _keep(step, slots)
        read = {Slot.of(value) for value in needed if isinstance(value, Stored)}
        if read <= slots:
            return _keep(plan.start, slots)[0], kept
        slots |= read


def _keep(routine: Routine, slots: set[Slot]) -> tuple[Routine, dict[Value, int]]:
    """The routine with only the writes to `slots`, and the values that those and its outputs need."""

    def narrowed(timeline: Timeline) -> Timeline:
        return [
            replace(entry, writes=[write for write in entry.writes if Slot.of(write[0]) in slots])
            if isinstance(entry, Effect)
            else entry
            for entry in timeline
        ]

    def used(timeline: Timeline) -> Timeline:
        return [entry for entry in timeline if (entry.writes if isinstance(entry, Effect) else entry in needed)]

    once, looped, finish = map(narrowed, (routine.once, routine.looped, routine.finish))
    routine = replace(routine, once=once, looped=looped, finish=finish)
    needed = routine.uses([value for _, *values in routine.outputs for value in values])
    variables = {variable: values for variable, values in routine.variables.items() if variable in needed}
    return replace(routine, once=used(once), looped=used(looped), finish=used(finish), variables=variables), needed
