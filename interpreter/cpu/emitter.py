"""Writes the loop nest of `shapes.py` in LLVM IR."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

from ...grammar.ir.operators import REDUCTIONS
from .arithmetic import operate
from .shapes import BY_PATTERN, Kernel, Shape, Sweep, Term, Writes
from .target import Target
from .terms import Axis, Level, Member, Scope, addends
from .vectors import FLAG, INDEX, IR, Function, gather_totals, index, shuffle


def emit(name: str, kernel: Kernel, target: Target) -> str:
    assert kernel.shape
    return _Emitter(name, target, kernel.shape, kernel.batched, kernel.tile).nest()


class _Emitter(Function):
    """A tile is a few vectors, its members, which stay in registers through a sweep.

    - In a batch, vectors run over the patterns, and each node of the tile is a member.
    - To sum a wide group's values over the patterns, they run over the nodes, and each pattern is a member.
    - For a single pattern they run over the nodes, except in a sweep `across`, where they run over the far nodes.
    """

    def __init__(self, name: str, target: Target, shape: Shape, batched: bool, tile: int) -> None:
        super().__init__(name, target)
        self.shape, self.tile, self.batched = shape, tile, batched
        self.turned = batched and shape.summed and tile == target.width
        self.across = not batched and shape.across
        self.axis: Axis = "patterns" if batched and not self.turned else "nodes"
        self.stride = target.width
        if self.turned:
            self.members = [Member(0, lane) for lane in range(tile)]
        elif self.across:
            self.members = [Member(0)]
        else:
            spacing = 1 if batched else target.width
            self.members, self.stride = [Member(spacing * each) for each in range(tile)], spacing * tile

    def nest(self) -> str:
        self.chain(self._step)
        return self.finish()

    def _step(self, arguments: IR) -> None:
        target, nodes = self.target, self.argument(arguments, 0)
        operands = [self.operand(arguments, 1 + position) for position in range(self.shape.operands)]
        sweeps = self.at(arguments, 1 + self.shape.operands, INDEX)
        step = Scope(self, self.axis, self.batched, None, None, [operands], [Level(self.pause())], nodes)

        def visit(node: IR, _: list[IR]) -> None:
            tile = partial(self._tile, step, sweeps, node)
            if self.turned:
                self.loop(0, target.lanes, target.width, lambda lane, _: tile(lane))
            else:
                tile(None)

        self.loop(0, nodes, self.stride, visit)

    def _tile(self, step: Scope, cursor: IR, node: IR, lane: IR) -> None:
        shape, before = self.shape, Level(self.pause())
        scope = replace(step, node=node, lane=lane, levels=[*step.levels, before], totals=[])
        for sweep in shape.sweeps:
            cursor = self._sweep(sweep, scope, cursor)
        self._write(shape.writes, replace(scope, levels=[*step.levels, Level(self.builder, before.known)]))

    def _sweep(self, sweep: Sweep, scope: Scope, cursor: IR) -> IR:
        across = self.across and sweep.across
        members = [Member(node) for node in range(self.tile)] if across else self.members
        # A sum for a single pattern waits on each addition, unless several chains of them overlap.
        chains = (4 if len(members) <= 2 else 2) if sweep.reduction and not (self.batched or across) else 1
        empty = [scope.constant(REDUCTIONS[sweep.reduction].empty)] * len(members) if sweep.reduction else []
        run = partial(self._block, sweep, replace(scope, axis="far nodes") if across else scope, members, chains)
        first = [self.at(cursor, 1, INDEX), *empty * chains]
        cursor, *totals = self.loop(0, self.argument(cursor, 0), 1, run, first, may_be_empty=sweep.windowed)
        combine = self._combiner(sweep.reduction or "sum")
        while len(totals) > len(members):
            half = len(totals) // 2
            totals = list(map(combine, totals[:half], totals[half:]))
        totals = [gather_totals(self.builder, totals, combine)] if across else totals
        scope.totals.append(dict(zip(self.members, totals, strict=False)))
        return cursor

    def _block(
        self, sweep: Sweep, tile: Scope, members: list[Member], chains: int, _: IR, carried: list[IR]
    ) -> list[IR]:
        builder, (cursor, *totals) = self.builder, carried
        far_nodes, pitch = self.argument(cursor, 0), self.argument(cursor, 1)
        operands = [self.operand(cursor, 2 + position) for position in range(sweep.operands)]
        scope = replace(tile, operands=[*tile.operands, operands], far_nodes=far_nodes, pitch=pitch)
        levels = [*tile.levels, Level(self.pause())]

        def visit(far: IR, totals: list[IR], unrolled: int = 1) -> list[IR]:
            totals = list(totals)
            for chain in range(unrolled):
                here = replace(scope, far=builder.add(far, index(chain)), levels=[*levels, Level(builder)])
                self._write(sweep.writes, here)
                for place, member in enumerate(members if sweep.term else (), chain * len(members)):
                    assert sweep.term and sweep.reduction
                    parts = addends(sweep.term) if sweep.reduction == "sum" else [sweep.term]
                    terms = [here.term(part, member, totals[place].type.element == FLAG) for part in parts]
                    total = reduce(self._combiner(sweep.reduction), terms, totals[place])
                    if scope.axis == "far nodes":
                        total = builder.select(self.lanes_below(builder.sub(far_nodes, far)), total, totals[place])
                    totals[place] = total
            return totals

        done = builder.and_(far_nodes, index(-chains)) if chains > 1 else 0
        if chains > 1:
            totals = self.loop(0, done, chains, partial(visit, unrolled=chains), totals, may_be_empty=True)
        step = self.target.width if scope.axis == "far nodes" else 1
        totals = self.loop(done, far_nodes, step, visit, totals, may_be_empty=chains > 1)
        return [self.at(cursor, 2 + sweep.operands, INDEX), *totals]

    def _write(self, writes: Writes, scope: Scope) -> None:
        if self.shape.summed and self.batched:
            self._add(tuple(write for write in writes if write[0].place not in BY_PATTERN), scope)
            writes = tuple(write for write in writes if write[0].place in BY_PATTERN)
        results = [[scope.term(term, member) for member in self.members] for _, term in writes]
        for (target, _), values in zip(writes, results, strict=True):
            for member, value in zip(self.members, values, strict=True):
                if value.type.element == FLAG:
                    value = self.builder.select(value, scope.constant(1.0), scope.constant(0.0))
                if self.shape.summed and not self.batched:
                    value = self._combiner("sum")(scope.term(target, member), value)
                self.store(value, scope.address(target, member, self.builder))

    def _add(self, writes: Writes, scope: Scope) -> None:
        for target, term in writes:
            total, address = self._summed(term, scope), scope.address(target, Member(0), self.builder)
            self.store(self._combiner("sum")(self.load(address, self.tile), total), address)

    def _summed(self, term: Term, scope: Scope) -> IR:
        """For each node of the tile, the sum over the patterns."""
        if self.turned:
            return scope.total(term, self.members)
        builder, width, add = self.builder, self.target.width, self._combiner("sum")
        starts = range(0, self.target.lanes, width)
        vectors = [
            reduce(add, [shuffle(builder, value, value, range(start, start + width)) for start in starts])
            for value in (scope.term(term, member) for member in self.members)
        ]
        sums = gather_totals(builder, vectors, add)
        return shuffle(builder, sums, sums, range(self.tile))

    def _combiner(self, reduction: str) -> Callable[[IR, IR], IR]:
        op = "accumulate" if reduction == "sum" else REDUCTIONS[reduction].combine
        return partial(operate, self.builder, self.target, op)
