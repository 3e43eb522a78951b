"""Writes the loop nest of `shapes.py` in LLVM IR, with vectors over patterns, over nodes or over far nodes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, Literal

from llvmlite import ir

from syntapse.grammar.expression import Expr
from syntapse.grammar.operators import REDUCTIONS
from syntapse.interpreter.engine.arithmetic import filled, operate
from syntapse.interpreter.engine.shapes import (
    BY_FAR_NODE,
    BY_NODE,
    BY_PATTERN,
    Fold,
    Formula,
    Kernel,
    Read,
    Shape,
    Sweep,
    Term,
    Writes,
)
from syntapse.interpreter.engine.target import Target
from syntapse.interpreter.engine.vectors import FLAG, INDEX, IR, Function, gather_totals, index, shuffle, splat

Axis = Literal["patterns", "nodes", "far nodes"]
_VARYING: dict[Axis, tuple[str, ...]] = {"patterns": BY_PATTERN, "nodes": BY_NODE, "far nodes": BY_FAR_NODE}


@dataclass(frozen=True)
class _Scope:
    """Where terms are evaluated: for a tile's own values, or at one far node of a block."""

    axis: Axis
    operands: list[IR]
    outer: IR
    """Builds what is the same for all far nodes, before the loop over them."""
    pitch: IR = None
    far: IR = None
    known: dict[Any, IR] = field(default_factory=dict)
    inner: set[int] = field(default_factory=set)


def emit(name: str, kernel: Kernel, target: Target) -> str:
    assert kernel.shape
    return _Emitter(name, target, kernel.shape, kernel.batched, kernel.tile).nest()


class _Emitter(Function):
    def __init__(self, name: str, target: Target, shape: Shape, batched: bool, tile: int) -> None:
        super().__init__(name, target)
        self.shape, self.tile = shape, tile
        self.axis: Axis = "patterns" if batched else "nodes"
        self.count = target.lanes if batched else target.width
        self.vector = ir.VectorType(self.number, self.count)
        self.across = not batched and shape.across
        # Each vector of a tile, by its first node. A tile that is gathered from rows is one vector.
        spacing = 1 if batched else self.count
        self.members = [0] if self.across else [spacing * member for member in range(tile)]
        self.step = self.count if self.across else spacing * tile
        self.node: IR = None
        self.totals: list[list[IR]] = []

    def nest(self) -> str:
        self.loop(0, self.argument(self.arguments, 0), self.step, self._tile)
        return self.finish()

    def _tile(self, node: IR, _: list[IR]) -> None:
        self.node = node
        cursor = self.at(self.arguments, 1 + self.shape.operands, INDEX)
        for sweep in self.shape.sweeps:
            cursor = self._sweep(sweep, cursor)
        operands = [self.operand(self.arguments, 1 + position) for position in range(self.shape.operands)]
        self._write(self.shape.writes, _Scope(self.axis, operands, self.builder))

    def _sweep(self, sweep: Sweep, cursor: IR) -> IR:
        across = self.across and sweep.across
        members = list(range(self.tile)) if across else self.members
        # A sum for a single pattern waits on each addition, unless several chains of them overlap.
        chains = (4 if len(members) <= 2 else 2) if sweep.reduction and self.axis == "nodes" and not across else 1
        empty = [self._constant(REDUCTIONS[sweep.reduction].empty)] * len(members) if sweep.reduction else []
        run = partial(self._block, sweep, "far nodes" if across else self.axis, members, chains)
        cursor, *totals = self.loop(0, self.argument(cursor, 0), 1, run, [self.at(cursor, 1, INDEX), *empty * chains])
        while len(totals) > len(members):
            half = len(totals) // 2
            totals = list(map(self._combiner(sweep.reduction), totals[:half], totals[half:]))
        self.totals.append([gather_totals(self.builder, totals, self._combiner(sweep.reduction))] if across else totals)
        return cursor

    def _block(self, sweep: Sweep, axis: Axis, members: list[int], chains: int, _: IR, carried: list[IR]) -> list[IR]:
        builder, (cursor, *totals) = self.builder, carried
        far_nodes, pitch = self.argument(cursor, 0), self.argument(cursor, 1)
        operands = [self.operand(cursor, 2 + position) for position in range(sweep.operands)]
        outer, after = ir.IRBuilder(builder.block), builder.append_basic_block()
        outer.position_before(builder.branch(after))
        builder.position_at_end(after)
        scope = _Scope(axis, operands, outer, pitch)

        def visit(far: IR, totals: list[IR], unrolled: int = 1) -> list[IR]:
            totals = list(totals)
            for chain in range(unrolled):
                here = replace(scope, far=builder.add(far, index(chain)))
                self._write(sweep.writes, here)
                for place, member in enumerate(members if sweep.term else (), chain * len(members)):
                    assert sweep.term
                    term = self._term(sweep.term, here, member, self._type_of(sweep.reduction))
                    total = self._combiner(sweep.reduction)(totals[place], term)
                    if axis == "far nodes":
                        total = builder.select(self.lanes_below(builder.sub(far_nodes, far)), total, totals[place])
                    totals[place] = total
            return totals

        done = builder.and_(far_nodes, index(-chains)) if chains > 1 else 0
        if chains > 1:
            totals = self.loop(0, done, chains, partial(visit, unrolled=chains), totals, may_be_empty=True)
        totals = self.loop(done, far_nodes, self.count if axis == "far nodes" else 1, visit, totals, chains > 1)
        return [self.at(cursor, 2 + sweep.operands, INDEX), *totals]

    def _write(self, writes: Writes, scope: _Scope) -> None:
        builder = self.builder
        results = [[self._term(term, scope, member, None) for member in self.members] for _, term in writes]
        for (target, _), values in zip(writes, results, strict=True):
            if self.shape.summed:
                self._add_sums(values, self._address(target, scope, 0, builder))
                continue
            for member, value in zip(self.members, values, strict=True):
                if value.type.element == FLAG:
                    value = builder.select(value, self._constant(1.0), self._constant(0.0))
                self.store(value, self._address(target, scope, member, builder))

    def _add_sums(self, values: list[IR], address: IR) -> None:
        builder, width, add = self.builder, self.target.width, self._combiner("sum")
        halves = [
            add(*(shuffle(builder, value, value, range(start, start + width)) for start in (0, width)))
            for value in values
        ]
        sums = gather_totals(builder, halves, add)
        self.store(add(self.load(address, self.tile), shuffle(builder, sums, sums, range(self.tile))), address)

    def _combiner(self, reduction: str | None) -> Callable[[IR, IR], IR]:
        return partial(operate, self.builder, self.target, REDUCTIONS[reduction or ""].combine)

    @staticmethod
    def _type_of(reduction: str | None) -> str:
        return "flag" if reduction in ("all", "any") else "number"

    def _constant(self, value: float | bool) -> IR:
        return filled(ir.VectorType(FLAG, self.count) if isinstance(value, bool) else self.vector, value)

    def _term(self, term: Term, scope: _Scope, member: int, wanted: str | None) -> IR:
        if isinstance(term, Formula):
            return self._expression(term.template, term.parts, scope, member, {})
        if isinstance(term, Fold):
            totals = [self.totals[sweep][self.members.index(member)] for sweep in term.sweeps]
            return reduce(self._combiner(term.reduction), totals)
        if isinstance(term, Expr):
            return self._constant(term.name)
        value = self._read(term, scope, member)
        if wanted != "flag":
            return value
        return self._operate(scope, "not", self._operate(scope, "equal", value, self._constant(0.0)))

    def _expression(self, expr: Expr, parts: tuple[Term, ...], scope: _Scope, member: int, done: dict[Expr, IR]) -> IR:
        if expr not in done:
            if expr.op == "constant":
                done[expr] = self._constant(expr.name)
            elif expr.op == "slot":
                done[expr] = self._term(parts[expr.name], scope, member, expr.type)
            else:
                args = [self._expression(arg, parts, scope, member, done) for arg in expr.args]
                done[expr] = self._operate(scope, expr.op, *args)
        return done[expr]

    def _operate(self, scope: _Scope, op: str, *args: IR) -> IR:
        key = (op, *(arg.get_reference() for arg in args))
        inner = any(id(arg) in scope.inner for arg in args)
        return self._once(scope, key, inner, lambda builder: operate(builder, self.target, op, *args))

    def _read(self, read: Read, scope: _Scope, member: int) -> IR:
        def load(builder: IR) -> IR:
            address = self._address(read, scope, member, builder)
            if read.place in _VARYING[scope.axis]:
                return self.load(address, self.count, builder)
            return splat(builder, builder.load(address, typ=self.number), self.count)

        inner = read.place in BY_FAR_NODE
        key = (read, member if read.place in BY_NODE else None, scope.far.name if inner else None)
        return self._once(scope, key, inner, load)

    def _once(self, scope: _Scope, key: Any, inner: bool, build: Callable[[IR], IR]) -> IR:
        """Builds a value unless it exists, and outside the loop over far nodes unless it depends on them."""
        if key not in scope.known:
            scope.known[key] = build(self.builder if inner else scope.outer)
            if inner:
                scope.inner.add(id(scope.known[key]))
        return scope.known[key]

    def _address(self, read: Read, scope: _Scope, member: int, builder: IR) -> IR:
        size = index(self.count if scope.axis == "patterns" and read.place in BY_PATTERN else 1)
        address = scope.operands[read.position]
        if read.place in BY_NODE:
            stride = scope.pitch if read.place == "far link" else size
            address = self.at(address, builder.mul(self.node, stride), builder=builder)
        if read.place in BY_FAR_NODE:
            far_stride = scope.pitch if read.place == "link" else size
            address = self.at(address, builder.mul(scope.far, far_stride), builder=builder)
        if read.place in BY_NODE and member:
            address = self.at(address, builder.mul(index(member), stride), builder=builder)
        return address
