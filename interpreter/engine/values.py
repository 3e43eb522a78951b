"""Value numbers: what the planner computes with in place of values.

A value stands for an array with one number for each node of a group, or one for them all. Equal computations give
the same value, so a rule that runs again on the same signals adds no work. What is known ahead folds to a constant,
which makes guards three-valued: true, false, or a value.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import inf
from operator import attrgetter
from threading import RLock
from typing import Any, NamedTuple

from syntapse.grammar import expression
from syntapse.grammar.expression import Expr, call, constant, leaf, substitute, walk
from syntapse.grammar.operators import REDUCTIONS, Type

INTERNING = RLock()
"""Held while planning or compiling. Both compare cached objects by identity, so each must be made only once."""


@dataclass(eq=False)
class Version:
    """A group's lasting memory between two writes."""

    looped: bool = False
    expires: float = inf


class Value:
    """
    | kind | stands for | `source` |
    |---|---|---|
    | `constant` | a number, flag or word known ahead | its expression |
    | `scalar` | one number, given when the network is built or run | a leaf and, if it is theirs, a group |
    | `column` | inputs, targets or noise, copied in for each pattern | a leaf and a group |
    | `memory` | lasting memory or its pending sum | a leaf, a group, a port if it is per link, a `Version` |
    | `variable` | state that a loop carries from cycle to cycle | |
    | `far` | its operand, seen from the other end of each link | |
    | `map` | an expression of its operands | the expression, whose slots number the operands |
    | `fold` | a reduction of its operands, each over its links | the reduction, and each operand's far group |
    """

    __slots__ = ("axis", "constant", "kind", "looped", "operands", "per_link", "source", "time", "type")

    def __init__(
        self,
        kind: str,
        type: Type,
        source: Any = None,
        axis: int | None = None,
        operands: tuple[Value, ...] = (),
        per_link: bool = False,
        looped: bool = False,
    ) -> None:
        self.kind, self.type, self.source, self.operands = kind, type, source, operands
        self.axis = axis
        """A group as wide as the array, or None if all nodes have the same value."""
        self.per_link = per_link
        """Such a value is never stored: it is computed in the loop over links that uses it."""
        self.looped = looped
        self.constant: Expr | None = source if kind == "constant" else None
        self.time = 0


@lru_cache(maxsize=4096)
def _passing(expr: Expr) -> Value:
    return Value("constant", expr.type, expr)


TRUE, FALSE, ZERO, ONE = map(_passing, (expression.TRUE, expression.FALSE, expression.ZERO, expression.ONE))
_LASTING = {value.constant: value for value in (TRUE, FALSE, ZERO, ONE)}


def known(expr: Expr) -> Value:
    return _LASTING.get(expr) or _passing(expr)


def slot(position: int, type: Type = "number") -> Expr:
    return leaf("slot", position, type=type)


class _Special(NamedTuple):
    template: Expr
    kept: tuple[int, ...] | None
    """The positions of the operands that it still reads, unless it is an operation on them all."""
    folded: tuple[Value, ...]
    """Numbers that folding made. They follow as operands, so that a new number doesn't need a new kernel."""


@lru_cache(maxsize=1 << 14)
def _specialise(expr: Expr, *constants: Expr | None) -> _Special:
    given = {
        read: value or slot(k, read.type) for k, (read, value) in enumerate(zip(expr.reads, constants, strict=True))
    }
    simple = substitute(expr, given)
    if simple.op == "constant":
        return _Special(simple, (), ())
    written = {*walk([expr]), *_LASTING}
    made = [part for part in walk([simple]) if part.op == "constant" and part not in written]
    slots = {part: slot(position, part.type) for position, part in enumerate([*simple.reads, *made])}
    kept = tuple(read.name for read in simple.reads)
    plain = simple.args and kept == tuple(range(len(constants))) and not made
    return _Special(substitute(simple, slots, call), None if plain else kept, tuple(map(known, made)))


_constant_of = attrgetter("constant")
_FLAGS = slot(0, "flag"), slot(1, "flag")
_BOTH, _EITHER, _NEGATION = call("and", *_FLAGS), call("or", *_FLAGS), call("not", _FLAGS[0])
EMPTY = {name: known(constant(reduction.empty)) for name, reduction in REDUCTIONS.items()}
_SUM = call("add", slot(0), slot(1))
_TYPES: tuple[Type, ...] = ("number", "flag")
_CHOICE = {type: call("select", _FLAGS[0], slot(1, type), slot(2, type)) for type in _TYPES}


class Graph:
    def __init__(self) -> None:
        self.timeline: list[Any] = []
        """The nodes' own maps and folds in the order that they were first needed, with the effects between them."""
        self._values: dict[Any, Value] = {}

    def record(self, entry: Any) -> None:
        entry.time = len(self.timeline)
        self.timeline.append(entry)

    def given(self, kind: str, read: Expr, group: int | None = None) -> Value:
        """A `scalar` or a `column`."""
        key = (read, group)
        if key not in self._values:
            self._values[key] = Value(kind, read.type, key, group if kind == "column" else None)
        return self._values[key]

    def memory(self, read: Expr, group: int, port: Any, version: Version) -> Value:
        key = (read, port, version)
        if (value := self._values.get(key)) is None:
            per_link = port is not None and not port.paired
            source = (read, group, port, version)
            value = self._values[key] = Value("memory", read.type, source, group, (), per_link, version.looped)
        return value

    def far(self, value: Value) -> Value:
        if value.axis is None:
            return value
        if (seen := self._values.get(value)) is None:
            # Link memory varies along both ends of the links, so it keeps the group at the other end as its axis.
            axis = value.source[2].far if value.per_link else None
            seen = self._values[value] = Value("far", value.type, None, axis, (value,), True, value.looped)
        return seen

    def map(self, expr: Expr, operands: Sequence[Value]) -> Value:
        """`expr` with `operands` in place of its reads."""
        template, kept, folded = _specialise(expr, *map(_constant_of, operands))
        if kept is not None:
            if not kept:
                return known(template)
            if template.op == "slot" and operands[kept[0]].kind != "memory":  # memory is copied, as it may be written
                return operands[kept[0]]
            operands = [*map(operands.__getitem__, kept), *folded]
        key = (template, tuple(operands))
        return self._values.get(key) or self._derive("map", template.type, key)

    def fold(self, reduction: str, terms: Iterable[tuple[Value, int | None]]) -> Value:
        """Each term is a value on the links to a far group or, with None, on a single link of each node."""
        empty = EMPTY[reduction]
        operands, fars = [], []
        for value, group in terms:
            if value is empty:
                continue
            if value.constant is not None and value.type == "flag":
                return value
            operands.append(value)
            fars.append(group if value.per_link or reduction == "sum" else None)
        if not fars:
            return empty
        if fars == [None]:
            return operands[0]
        key = ((reduction, tuple(fars)), tuple(operands))
        return self._values.get(key) or self._derive("fold", empty.type, key)

    def _derive(self, kind: str, type: Type, key: tuple[Any, tuple[Value, ...]]) -> Value:
        axis, per_link, looped = None, False, False
        for operand in key[1]:
            if operand.axis is not None:
                axis = operand.axis
            if operand.per_link:
                per_link = kind == "map"
            if operand.looped:
                looped = True
        value = self._values[key] = Value(kind, type, key[0], axis, key[1], per_link, looped)
        if not per_link:
            self.record(value)
        return value

    def both(self, one: Value, other: Value) -> Value:
        return other if one is TRUE or one is other else self.map(_BOTH, [one, other])

    def either(self, one: Value, other: Value) -> Value:
        return other if one is FALSE or one is other else self.map(_EITHER, [one, other])

    def negation(self, flag: Value) -> Value:
        return TRUE if flag is FALSE else FALSE if flag is TRUE else self.map(_NEGATION, [flag])

    def add(self, one: Value, other: Value) -> Value:
        return self.map(_SUM, [one, other])

    def choose(self, guard: Value, new: Value, old: Value) -> Value:
        if guard is TRUE or new is old:
            return new
        return self.either(guard, old) if new is TRUE else self.map(_CHOICE[new.type], [guard, new, old])
