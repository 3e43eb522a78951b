"""Turns a trace into a plan: drops what nothing uses, and fuses each value that has one user into that user."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from syntapse.interpreter.engine.machine import Effect, Mode, Structure
from syntapse.interpreter.engine.planning import Trace, trace
from syntapse.interpreter.engine.shapes import Fold, Formula, Place, Read, Shape, Sweep, Term, Writes
from syntapse.interpreter.engine.values import FALSE, ONE, TRUE, ZERO, Value

_LITERALS = (TRUE, FALSE, ZERO, ONE)
_SHARED = 2
"""A count of uses that keeps a value in a buffer of its own."""
_DEEPEST = 4
"""Fusing further would make a new kernel for each length of a chain of maps."""


class Step(NamedTuple):
    shape: Shape
    group: int | None
    arguments: list[Hashable]
    """All but the first, as numbers, values (for their offsets), `("width", group)` and `("pitch", group)`."""
    guard: Value | None = None
    """The step may be skipped if this is false throughout."""
    learns: bool = False


@dataclass(frozen=True)
class Plan:
    once: list[Step]
    looped: list[Step]
    after_batch: list[Step]
    cycles: int
    variables: list[tuple[Value, Value]]
    """Each variable of the loop, and the buffer in which a cycle leaves its next value."""
    outputs: list[tuple[int, Value, Value]]
    adding: list[int]
    operands: list[Value]
    """Everything that needs a place in memory."""


@lru_cache(maxsize=256)
def plan(structure: Structure, mode: Mode) -> Plan:
    found = trace(structure, mode)
    once, looped, variables = list(found.once), list(found.looped), []
    outputs = [
        (group, _buffered(value, once), arrived if arrived.constant else _buffered(arrived, once))
        for group, value, arrived in found.outputs
    ]
    kept = [value for _, *values in outputs for value in values if not value.constant]
    uses, stored = count_uses(found, kept), dict.fromkeys(kept)
    for variable, (first, after) in found.variables.items():
        if variable in uses:
            variables.append((variable, Value("variable", variable.type, None, variable.axis)))
            once.append(_assignment(variable, first))
            looped.append(_assignment(variables[-1][1], after))
    sections = [_steps(entries, uses, stored) for entries in (looped, once, found.after_batch)]
    return Plan(sections[1], sections[0], sections[2], found.cycles, variables, outputs, found.adding, list(stored))


def _assignment(target: Value, value: Value) -> Effect:
    return Effect(target.axis, [(target, value)], TRUE, summed=False, time=1 << 60)


def _buffered(value: Value, timeline: list[Any]) -> Value:
    if value.kind not in ("constant", "scalar"):
        return value
    buffer = Value("variable", value.type)
    timeline.append(_assignment(buffer, value))
    return buffer


def count_uses(found: Trace, kept: Iterable[Value]) -> Counter[Value]:
    """How often each value is used, directly or not, by what is learned and by `kept`."""
    waiting = [*kept] * _SHARED
    for effect in (*found.once, *found.looped, *found.after_batch):
        if isinstance(effect, Effect):
            waiting += [effect.guard] * _SHARED + [value for _, value in effect.writes]
    uses: Counter[Value] = Counter()
    while waiting:
        value = waiting.pop()
        uses[value] = count = uses.get(value, 0) + 1
        if count == 1:
            waiting += found.variables.get(value) or value.operands
    return uses


def _steps(entries: list[Any], uses: Counter[Value], stored: dict[Value, None]) -> list[Step]:
    """Works backwards, so that it is known by a value's turn whether a later step has taken it in."""
    steps = []
    local = {entry for entry in entries if uses.get(entry) == 1}
    for entry in reversed(entries):
        if isinstance(entry, Effect):
            steps.append(_StepBuilder(entry.time, local, stored).effect(entry))
        elif entry in stored:
            steps.append(_StepBuilder(entry.time, local, stored).value(entry))
    return steps[::-1]


class _Operands:
    """The operands of a step's own values, or of one block of links."""

    def __init__(self, stored: dict[Value, None]) -> None:
        self.reads: dict[Value, Read] = {}
        self.values: list[Hashable] = []
        self.holder: int | None = None
        self._stored = stored

    def read(self, value: Value) -> Read:
        if (read := self.reads.get(value)) is None:
            held = value.operands[0] if value.kind == "far" else value
            read = self.reads[value] = Read(len(self.values), _place(value, held))
            self.values.append(held)
            self._stored[held] = None
            if held.per_link:
                self.holder = held.source[1]
        return read

    def term(self, value: Value) -> Term:
        """A value on the links: all that is not per link is read from memory."""
        if value.kind == "map" and value.per_link:
            return Formula(value.source, tuple([self.term(operand) for operand in value.operands]))
        return value.source if value in _LITERALS else self.read(value)

    @property
    def places(self) -> tuple[Place, ...]:
        return tuple([read.place for read in self.reads.values()])

    def block(self, far: int | None) -> list[Hashable]:
        return [
            1 if far is None else ("width", far),
            0 if self.holder is None else ("pitch", self.holder),
            *self.values,
        ]


def _place(value: Value, held: Value) -> Place:
    if held.kind == "memory":
        if held.per_link:
            return "link" if value is held else "far link"
        return "memory" if value is held else "far memory"
    if held.kind in ("constant", "scalar"):
        return "scalar"
    return "shared" if held.axis is None else "own" if value is held else "far"


class _StepBuilder:
    def __init__(self, time: int, local: set[Value], stored: dict[Value, None]) -> None:
        self.time, self.local, self.stored = time, local, stored
        self.own = _Operands(stored)
        self.sweeps: list[tuple[Sweep, list[list[Hashable]]]] = []
        self.uniform = False
        self.may_fold = True
        self.depth = 0

    def value(self, value: Value) -> Step:
        self.uniform = value.axis is None
        term = self._expand(value)
        return self._step(value.axis, ((self.own.read(value), term),))

    def effect(self, effect: Effect) -> Step:
        learns = effect.writes[0][0].kind == "memory"
        self.uniform, self.may_fold = effect.group is None, not learns
        own: list[tuple[Read, Term]] = []
        by_port: dict[Any, list[tuple[Value, Value]]] = {}
        for target, value in effect.writes:
            if target.per_link:
                by_port.setdefault(target.source[2], []).append((target, value))
            else:
                own.append((self.own.read(target), self._term(value)))
        blocks: dict[Sweep, list[list[Hashable]]] = {}
        for port, writes in by_port.items():
            operands = _Operands(self.stored)
            terms = tuple([(operands.read(target), operands.term(value)) for target, value in writes])
            blocks.setdefault(Sweep(operands.places, None, None, terms), []).append(operands.block(port.far))
        self.sweeps += blocks.items()
        guard = None if effect.guard is TRUE else effect.guard
        if guard:
            self.stored[guard] = None
        return self._step(effect.group, tuple(own), effect.summed)._replace(guard=guard, learns=learns)

    def _step(self, group: int | None, writes: Writes, summed: bool = False) -> Step:
        arguments = list(self.own.values)
        for _, blocks in self.sweeps:
            arguments.append(len(blocks))
            for block in blocks:
                arguments += block
        return Step(
            Shape(self.own.places, tuple([sweep for sweep, _ in self.sweeps]), writes, summed), group, arguments
        )

    def _term(self, value: Value) -> Term:
        if value in _LITERALS:
            return value.source  # type: ignore[no-any-return]
        return self._expand(value) if self._can_take_in(value) else self.own.read(value)

    def _can_take_in(self, value: Value) -> bool:
        if value not in self.local or (value.axis is None) != self.uniform or self.depth >= _DEEPEST:
            return False
        return (self.may_fold or value.kind == "map") and self._reads_current_memory(value)

    def _reads_current_memory(self, value: Value) -> bool:
        for operand in value.operands:
            if operand.kind == "memory":
                if operand.source[3].expires < self.time:
                    return False
            elif operand.per_link and not self._reads_current_memory(operand):
                return False
        return True

    def _expand(self, value: Value) -> Term:
        if value.kind == "fold":
            return self._fold(value)
        self.depth += 1
        formula = Formula(value.source, tuple([self._term(operand) for operand in value.operands]))
        self.depth -= 1
        return formula

    def _fold(self, value: Value) -> Fold:
        reduction, first = value.source[0], len(self.sweeps)
        blocks: dict[Sweep, list[list[Hashable]]] = {}
        waiting = [value]
        for fold in waiting:
            for operand, far in zip(fold.operands, fold.source[1], strict=True):
                if (
                    far is None
                    and operand.kind == "fold"
                    and operand.source[0] == reduction
                    and self._can_take_in(operand)
                ):
                    waiting.append(operand)
                    continue
                operands = _Operands(self.stored)
                term, places = operands.term(operand), operands.places
                across = "far link" in places or (self.uniform and operand.per_link)
                blocks.setdefault(Sweep(places, reduction, term, (), across), []).append(operands.block(far))
        self.sweeps += blocks.items()
        return Fold(reduction, tuple(range(first, len(self.sweeps))))
