"""Writes the loop nest of `shapes.py` in LLVM IR."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

from syntapse.grammar.operators import REDUCTIONS
from syntapse.interpreter.engine.arithmetic import operate
from syntapse.interpreter.engine.shapes import Kernel, Shape, Sweep, Writes
from syntapse.interpreter.engine.target import Target
from syntapse.interpreter.engine.terms import Axis, Member, Scope
from syntapse.interpreter.engine.vectors import FLAG, INDEX, IR, Function, gather_totals, index, shuffle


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
        self.turned = shape.summed and tile == target.width
        self.across = not batched and shape.across
        self.axis: Axis = "patterns" if batched and not self.turned else "nodes"
        self.step = target.width
        if self.turned:
            self.members = [Member(0, lane) for lane in range(tile)]
        elif self.across:
            self.members = [Member(0)]
        else:
            spacing = 1 if batched else target.width
            self.members, self.step = [Member(spacing * each) for each in range(tile)], spacing * tile

    def nest(self) -> str:
        def visit(node: IR, _: list[IR]) -> None:
            if self.turned:
                self.loop(0, self.target.lanes, self.target.width, lambda lane, _: self._tile(node, lane))
            else:
                self._tile(node, index(0))

        self.loop(0, self.argument(self.arguments, 0), self.step, visit)
        return self.finish()

    def _tile(self, node: IR, lane: IR) -> None:
        operands = [self.operand(self.arguments, 1 + position) for position in range(self.shape.operands)]
        scope = Scope(self, self.axis, self.batched, node, lane, [operands], [self.pause()])
        cursor = self.at(self.arguments, 1 + self.shape.operands, INDEX)
        for sweep in self.shape.sweeps:
            cursor = self._sweep(sweep, scope, cursor)
        self._write(self.shape.writes, replace(scope, builders=[self.builder]))

    def _sweep(self, sweep: Sweep, scope: Scope, cursor: IR) -> IR:
        across = self.across and sweep.across
        members = [Member(node) for node in range(self.tile)] if across else self.members
        # A sum for a single pattern waits on each addition, unless several chains of them overlap.
        chains = (4 if len(members) <= 2 else 2) if sweep.reduction and not (self.batched or across) else 1
        empty = [scope.constant(REDUCTIONS[sweep.reduction].empty)] * len(members) if sweep.reduction else []
        run = partial(self._block, sweep, replace(scope, axis="far nodes") if across else scope, members, chains)
        cursor, *totals = self.loop(0, self.argument(cursor, 0), 1, run, [self.at(cursor, 1, INDEX), *empty * chains])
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
        scope = replace(
            tile, operands=[*tile.operands, operands], builders=[*tile.builders, self.pause(), builder], pitch=pitch
        )

        def visit(far: IR, totals: list[IR], unrolled: int = 1) -> list[IR]:
            totals = list(totals)
            for chain in range(unrolled):
                here = replace(scope, far=builder.add(far, index(chain)))
                self._write(sweep.writes, here)
                for place, member in enumerate(members if sweep.term else (), chain * len(members)):
                    assert sweep.term and sweep.reduction
                    term = here.term(sweep.term, member, totals[place].type.element == FLAG)
                    total = self._combiner(sweep.reduction)(totals[place], term)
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
        results = [[scope.term(term, member) for member in self.members] for _, term in writes]
        for (target, _), values in zip(writes, results, strict=True):
            if self.shape.summed:
                address = scope.address(target, Member(0), self.builder)
                self.store(self._summed(values, self.load(address, self.tile)), address)
                continue
            for member, value in zip(self.members, values, strict=True):
                if value.type.element == FLAG:
                    value = self.builder.select(value, scope.constant(1.0), scope.constant(0.0))
                self.store(value, scope.address(target, member, self.builder))

    def _summed(self, values: list[IR], pending: IR) -> IR:
        builder, width, add = self.builder, self.target.width, self._combiner("sum")
        if self.turned:
            half = len(values) // 2  # two chains, each of which fuses its additions with the products
            return add(reduce(add, values[:half], pending), reduce(add, values[half:]))
        halves = [
            add(*(shuffle(builder, value, value, range(start, start + width)) for start in (0, width)))
            for value in values
        ]
        sums = gather_totals(builder, halves, add)
        return add(pending, shuffle(builder, sums, sums, range(self.tile)))

    def _combiner(self, reduction: str) -> Callable[[IR, IR], IR]:
        return partial(operate, self.builder, self.target, REDUCTIONS[reduction].combine)
