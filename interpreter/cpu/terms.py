"""Evaluates a shape's terms in LLVM IR, each part once and outside every loop that it doesn't depend on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial, reduce
from typing import Any, Literal, NamedTuple

from llvmlite import ir

from ...grammar.ir.expression import Expr
from ...grammar.ir.operators import REDUCTIONS
from .arithmetic import operate
from .shapes import (
    BY_FAR_NODE,
    BY_NODE,
    BY_PATTERN,
    Formula,
    Read,
    Term,
    Total,
    formula,
    within,
)
from .vectors import FLAG, IR, Function, filled, index, splat, transpose

Axis = Literal["patterns", "nodes", "far nodes"]
_VARYING: dict[Axis, tuple[str, ...]] = {"patterns": BY_PATTERN, "nodes": BY_NODE, "far nodes": BY_FAR_NODE}
_STEP, _TILE, _BLOCK, _FAR_NODE = range(4)


class Member(NamedTuple):
    """One vector of a tile, by how far it starts from the tile's first node and pattern."""

    node: int
    lane: int = 0


@dataclass(frozen=True)
class Level:
    """Where the code goes that depends on one loop of the nest and on none inside it, and what it has computed."""

    builder: IR
    known: dict[Any, IR] = field(default_factory=dict)


@dataclass(frozen=True)
class Scope:
    """A place in the loop nest, with the levels down to it."""

    function: Function
    axis: Axis
    batched: bool
    node: IR
    lane: IR
    """The tile's first pattern, if the patterns come in several tiles."""
    operands: list[list[IR]]
    """The step's, and then the block's."""
    levels: list[Level]
    nodes: IR
    far_nodes: IR = None
    pitch: IR = None
    far: IR = None
    totals: list[dict[Member, IR]] = field(default_factory=list)
    """The result of each sweep so far."""
    depths: dict[str, int] = field(default_factory=dict)
    """The level of each value that has been computed."""

    @property
    def count(self) -> int:
        target = self.function.target
        return target.lanes if self.axis == "patterns" else target.width

    def constant(self, value: float | bool) -> IR:
        return filled(ir.VectorType(FLAG if isinstance(value, bool) else self.function.number, self.count), value)

    def term(self, term: Term, member: Member, as_flag: bool = False) -> IR:
        if isinstance(term, Formula):
            return self._expression(term.template, term.parts, member, {})
        if isinstance(term, Total):
            combine = REDUCTIONS[term.reduction].combine
            totals = [self.totals[sweep][member] for sweep in term.sweeps]
            return reduce(lambda one, other: self._operate(combine, one, other), totals)
        if isinstance(term, Expr):
            return self.constant(term.name)
        value = self._read(term, member)
        return self._operate("not", self._operate("equal", value, self.constant(0.0))) if as_flag else value

    def total(self, term: Term, members: list[Member]) -> IR:
        """The sum over members that are patterns. A factor that is the same for them all is taken out of it."""
        add = partial(self._operate, "accumulate")

        @cache  # a part may occur exponentially often
        def summed(term: Term) -> IR:
            op, parts = _opened(term)
            if op in ("add", "subtract"):
                return self._operate(op, *map(summed, parts))
            for factor, other in (parts, parts[::-1]) if op == "multiply" else ():
                if not _by_pattern(factor):
                    return self._operate(op, self.term(factor, members[0]), summed(other))
            values, half = [self.term(term, member) for member in members], len(members) // 2
            # Two chains, each of which fuses its additions with the products.
            return add(reduce(add, values[:half]), reduce(add, values[half:]))

        return summed(term)

    def _expression(self, expr: Expr, parts: tuple[Term, ...], member: Member, done: dict[Expr, IR]) -> IR:
        if expr not in done:
            if expr.op == "constant":
                done[expr] = self.constant(expr.name)
            elif expr.op == "slot":
                done[expr] = self.term(parts[expr.name], member, expr.type == "flag")
            else:
                done[expr] = self._operate(expr.op, *(self._expression(arg, parts, member, done) for arg in expr.args))
        return done[expr]

    def _operate(self, op: str, *args: IR) -> IR:
        names = [arg.get_reference() for arg in args]
        level = max([self.depths.get(name, _TILE if name[0] == "%" else _STEP) for name in names])
        return self._once((op, *names), level, lambda builder: operate(builder, self.function.target, op, *args))

    def _once(self, key: tuple[Any, ...], level: int, build: Callable[[IR], IR]) -> IR:
        key, known = (self.axis, *key), self.levels[level].known
        if key not in known:
            value = known[key] = build(self.levels[level].builder)
            for each in value if isinstance(value, list) else [value]:
                self.depths[each.get_reference()] = level
        return known[key]

    def _read(self, read: Read, member: Member) -> IR:
        function, place = self.function, read.place
        by_tile = place in BY_NODE or (place in BY_PATTERN and self.lane is not None)
        level = _FAR_NODE if place in BY_FAR_NODE else _BLOCK if read.in_block else _TILE if by_tile else _STEP
        where = (self.operands[read.in_block][read.position].name, place, level == _FAR_NODE and self.far.name)

        def load(builder: IR) -> IR:
            address = self.address(read, member, builder)
            if place in _VARYING[self.axis]:
                return function.load(address, self.count, builder)
            return splat(builder, builder.load(address, typ=function.number), self.count)

        def load_turned(builder: IR) -> list[IR]:
            rows = (self.address(read, Member(node), builder) for node in range(self.count))
            return transpose(builder, [function.load(row, self.count, builder) for row in rows], self.count)

        if self.batched and self.axis == "nodes" and place == "own":
            return self._once(where, level, load_turned)[member.lane]
        which = (member.node if place in BY_NODE else 0, member.lane if place in BY_PATTERN else 0)
        return self._once((*where, *which), level, load)

    def address(self, read: Read, member: Member, builder: IR) -> IR:
        place, by_pattern = read.place, self.batched and read.place in BY_PATTERN
        size = index(self.function.target.lanes if by_pattern else 1)
        node_stride = far_stride = size
        if place in ("link", "far lane link"):
            far_stride = self.pitch if place == "link" else builder.mul(self.nodes, size)
        elif place in ("far link", "lane link"):
            node_stride = self.pitch if place == "far link" else builder.mul(self.far_nodes, size)
        # Constants come last, where LLVM can fold them into the loads.
        moves = [
            (place in BY_NODE, self.node, node_stride),
            (by_pattern and self.lane is not None, self.lane, index(1)),
            (place in BY_FAR_NODE, self.far, far_stride),
            (place in BY_NODE and member.node, index(member.node), node_stride),
            (by_pattern and member.lane, index(member.lane), index(1)),
        ]
        address = self.operands[read.in_block][read.position]
        for applies, position, stride in moves:
            if applies:
                address = self.function.at(address, builder.mul(position, stride), builder=builder)
        return address


def addends(term: Term, most: int = 8) -> list[Term]:
    """The parts of a chain of additions. Added to a total one by one, each can fuse with its product."""
    op, parts = _opened(term)
    return [*addends(parts[0], most - 1), parts[1]] if op == "add" and most > 1 else [term]


def _opened(term: Term) -> tuple[str, list[Term]]:
    """The outermost operator, if any, and its arguments."""
    if not isinstance(term, Formula):
        return "", []
    if term.template.op == "slot":
        return _opened(term.parts[term.template.name])
    return term.template.op, [formula(arg, term.parts) for arg in term.template.args]


def _by_pattern(term: Term) -> bool:
    return any(isinstance(part, Read) and part.place in BY_PATTERN for part in within(term))
