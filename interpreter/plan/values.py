"""Value numbers: what the planner computes with in place of values.

A value stands for an array with one number for each node of a group, or one for them all. Equal computations give
the same value, so a rule that runs again on the same signals adds no work. What is known ahead folds to a constant,
which makes guards three-valued: true, false, or a value.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import inf
from operator import attrgetter
from threading import RLock
from typing import Any, NamedTuple, TypeVar

from ...grammar.ir import expression
from ...grammar.ir.expression import Expr, call, constant, leaf, substitute, walk
from ...grammar.ir.operators import REDUCTIONS, Type
from .groups import Port

INTERNING = RLock()
"""Held while planning or compiling. Both compare cached objects by identity, so each must be made only once."""


@dataclass(eq=False)
class Version:
    """One kind of a group's memory between two writes."""

    looped: bool = False
    carried: bool = False
    by_lane: bool = False
    """Whether each of the patterns that run side by side has memory of its own."""
    expires: float = inf


class Value:
    __slots__ = ("axis", "constant", "grid", "looped", "operands", "per_link", "time", "type")

    def __init__(
        self,
        type: Type,
        axis: int | None = None,
        operands: tuple[Value, ...] = (),
        per_link: bool = False,
        looped: bool = False,
        grid: int | None = None,
    ) -> None:
        self.type, self.operands = type, operands
        self.axis = axis
        """A group as wide as the array, or None if all nodes have the same value."""
        self.grid = grid
        """A group at each of whose positions there is such an array, or None if all positions have the same."""
        self.per_link = per_link
        """Such a value is never stored: it is computed in the loop over links that uses it."""
        self.looped = looped
        """Whether it may change from one cycle of the plan's loop to the next."""
        self.constant: Expr | None = None
        self.time = 0


class Constant(Value):
    """A number, flag or word that is known ahead."""

    __slots__ = ()
    constant: Expr

    def __init__(self, constant: Expr) -> None:
        super().__init__(constant.type)
        self.constant = constant


class Given(Value):
    """One number for all patterns, given when the network is built or run: a parameter, say."""

    __slots__ = ("group", "read")

    def __init__(self, read: Expr, group: int | None) -> None:
        super().__init__(read.type)
        self.read, self.group = read, group


class Column(Value):
    """Inputs, targets or noise, which are copied in for each pattern."""

    __slots__ = ("cycle", "read")

    def __init__(
        self, read: Expr, group: int | None, grid: int | None = None, cycle: int = 0, looped: bool = False
    ) -> None:
        super().__init__(read.type, group, looped=looped, grid=grid)
        self.read = read
        self.cycle = cycle
        """The cycle that fresh noise is drawn for. In the plan's loop, that is the first of many."""


class Stored(Value):
    """A group's lasting or carried memory, or what is pending for it. Link memory has one for each port."""

    __slots__ = ("group", "port", "read", "version")

    def __init__(self, read: Expr, group: int, port: Port | None, version: Version) -> None:
        super().__init__(read.type, group, (), port is not None and not port.single, version.looped)
        self.read, self.group, self.port, self.version = read, group, port, version


class Variable(Value):
    """State that the plan's loop carries from cycle to cycle."""

    __slots__ = ()


class Far(Value):
    """Its one operand, seen from the other end of each link."""

    __slots__ = ("paired",)
    paired: bool
    """Whether the links are those of a paired window, so that the far node has the same channel."""


class Map(Value):
    """An expression whose slots number the operands."""

    __slots__ = ("template",)
    template: Expr


class Through(NamedTuple):
    """The links that a window gives the nodes at one of its ends."""

    port: int
    """Its number: the edge's times two, plus 1 at the end where the sources are."""
    far: int
    paired: bool
    whole: bool = False
    """An apply rule sees each tap once, and not the links of any one position."""


Links = int | Through | None
"""The links to all nodes of a far group, those of a window, or with None a single link of each node."""


class Scan(NamedTuple):
    """Values that read each other through a recurrent window. All are computed for one position, then for the next."""

    number: int
    backwards: bool


class Fold(Value):
    """A reduction of its operands, each over its links."""

    __slots__ = ("fars", "reduction")
    reduction: str
    fars: tuple[Links, ...]
    """The links of each operand."""


@dataclass(eq=False)
class Effect:
    """Simultaneous writes to a group's memory, or additions to its pending sums over all lanes and positions."""

    group: int | None
    writes: list[tuple[Value, Value]]
    guard: Value
    """False for every node and lane only if the writes would change nothing."""
    summed: bool
    grid: int | None = None
    """If given, the writes are made at each of this group's positions."""
    time: int = 0


Timeline = list[Value | Effect]
_Derived = TypeVar("_Derived", Map, Fold)
_passing: Callable[[Expr], Value] = lru_cache(maxsize=4096)(Constant)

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
        self.timeline: Timeline = []
        """The nodes' own maps and folds in the order that they were first needed, with the effects between them."""
        self.scans: dict[Value, Scan] = {}
        self._values: dict[Any, Value] = {}

    def record(self, entry: Value | Effect) -> None:
        entry.time = len(self.timeline)
        self.timeline.append(entry)

    def given(self, read: Expr, group: int | None = None) -> Value:
        return self._values.get((read, group)) or self._values.setdefault((read, group), Given(read, group))

    def column(self, read: Expr, group: int | None = None, grid: int | None = None) -> Value:
        return self._values.get((read, group)) or self._values.setdefault((read, group), Column(read, group, grid))

    def memory(self, read: Expr, group: int, port: Port | None, version: Version) -> Value:
        key = (read, port, version)
        return self._values.get(key) or self._values.setdefault(key, Stored(read, group, port, version))

    def far(self, value: Value, paired: bool = False) -> Value:
        if value.grid is None and (value.axis is None or (paired and not value.per_link)):
            return value
        if (seen := self._values.get(key := (value, paired) if paired else value)) is None:
            # Link memory varies along both ends of the links, so it keeps the group at the other end as its axis.
            axis = value.port.far if isinstance(value, Stored) and value.port and value.per_link else None
            seen = self._values[key] = Far(value.type, value.axis if paired else axis, (value,), True, value.looped)
            seen.paired = paired
        return seen

    def map(self, expr: Expr, operands: Sequence[Value]) -> Value:
        """`expr` with `operands` in place of its reads."""
        template, kept, folded = _specialise(expr, *map(_constant_of, operands))
        if kept is not None:
            if not kept:
                return known(template)
            # Memory is copied, since it may be written before the copy is used.
            if template.op == "slot" and not isinstance(operands[kept[0]], Stored):
                return operands[kept[0]]
            operands = [*map(operands.__getitem__, kept), *folded]
        key = (template, tuple(operands))
        if (value := self._values.get(key)) is None:
            value = self._values[key] = self._derive(Map, template.type, key[1])
            value.template = template
        return value

    def fold(self, reduction: str, terms: Iterable[tuple[Value, Links]], grid: int | None = None) -> Value:
        """Each term is a value on some links. `grid` is the group that has those links, if it lies on a grid."""
        empty = EMPTY[reduction]
        operands: list[Value] = []
        fars: list[Links] = []
        windowed = False
        for value, links in terms:
            if value is empty:
                continue
            if type(links) is Through:
                windowed = not links.whole
            elif value.constant is not None and value.type == "flag":
                return value
            elif not (value.per_link or reduction == "sum"):
                links = None
            operands.append(value)
            fars.append(links)
        if not fars:
            return empty
        if fars == [None]:
            return operands[0]
        key = (reduction, tuple(fars), tuple(operands))
        if (total := self._values.get(key)) is None:
            total = self._values[key] = self._derive(Fold, empty.type, key[2])
            total.reduction, total.fars, total.grid = reduction, key[1], grid if windowed else total.grid
        return total

    def _derive(self, kind: type[_Derived], type: Type, operands: tuple[Value, ...]) -> _Derived:
        axis, grid, per_link, looped = None, None, False, False
        for operand in operands:
            if operand.axis is not None:
                axis = operand.axis
            if operand.grid is not None:
                grid = operand.grid
            if operand.per_link:
                per_link = kind is Map
            if operand.looped:
                looped = True
        value = kind(type, axis, operands, per_link, looped, grid)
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
