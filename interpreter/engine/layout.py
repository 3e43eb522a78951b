"""Fits a plan to one network: an arena, and tables of steps and arguments in the form that the driver takes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from syntapse.grammar.expression import ZERO, call
from syntapse.interpreter.chance import Indexes
from syntapse.interpreter.engine import driver
from syntapse.interpreter.engine.arena import ArenaMap
from syntapse.interpreter.engine.compiler import address
from syntapse.interpreter.engine.fusion import Step
from syntapse.interpreter.engine.schedule import Plan
from syntapse.interpreter.engine.shapes import Formula, Read, Shape
from syntapse.interpreter.engine.storage import Storage
from syntapse.interpreter.engine.target import Target, power_of_two, tiling
from syntapse.interpreter.engine.values import slot

_MEMORY, _PENDING = Read(0, "memory"), Read(1, "memory")
_ADD_PENDING = Shape(2, (), ((_MEMORY, Formula(call("add", slot(0), slot(1)), (_MEMORY, _PENDING))), (_PENDING, ZERO)))
_ALIGNMENT = 64


class Layout:
    def __init__(self, plan: Plan, storage: Storage, target: Target, batched: bool) -> None:
        self.plan, self.target, self.words = plan, target, target.itemsize // 4
        self.map = where = ArenaMap(plan, storage, target, batched)
        self.lanes = where.lanes
        block = np.empty(where.size * target.itemsize + _ALIGNMENT, np.uint8)
        start = -block.ctypes.data % _ALIGNMENT
        self.arena = block[start : start - _ALIGNMENT].view(np.uint32)
        self.reset()
        self.rows = np.zeros(max(2, self.lanes), np.int64)
        self.noise = np.array(where.noise, np.int64).reshape(-1, 4)
        self.matrices = np.array(where.matrices, np.int64).reshape(-1, 5)

        copying = [number for table in where.tables.values() for number in (*table, 0, self.rows.ctypes.data)]
        self._arguments = np.array([*copying, where.added, 0, where.added], np.int64)
        self._planned: list[Indexes] = []
        self.variables = np.array(
            [
                (*self._span(now, where.places, batched), where.places[following] * self.words)
                for now, following in plan.variables
            ],
            np.int64,
        ).reshape(-1, 3)
        self.steps = np.array(list(self._steps(batched)), np.int64).reshape(-1, 5)
        once = len(where.tables) + len(plan.once)
        self.header = driver.Header(self.words, self.lanes, once, len(plan.looped), plan.cycles, *where.given.values())

    @property
    def program(self) -> tuple[driver.Words, Indexes, Indexes, driver.Header]:
        return self.arena, self.steps, self.variables, self.header

    def reset(self) -> None:
        self.arena.fill(0)
        if scalars := self.map.scalars:
            with np.errstate(over="ignore"):
                self.arena.view(f"f{self.target.itemsize}")[list(scalars)] = list(scalars.values())

    def _steps(self, batched: bool) -> Iterator[tuple[int, ...]]:
        plan, target, places, extra = self.plan, self.target, self.map.places, self._arguments.ctypes.data
        for columns, _ in self.map.tables.values():
            yield address(None, batched, power_of_two(columns, target.width) if batched else 1, target), extra, 0, 0, 0
            extra += 8 * 4
        yield from self._placed(plan.once + plan.looped, places, batched)
        if plan.looped:
            swapped = places.copy()
            for now, following in plan.variables:
                swapped[now], swapped[following] = places[following], places[now]
            yield from self._placed(plan.looped, swapped, batched)
        if plan.after_batch:
            yield from self._placed(plan.after_batch, places, False)
        if self.map.added:
            yield address(_ADD_PENDING, False, tiling(target, self.map.added).vectors, target), extra, 0, 0, 0

    def _placed(self, steps: list[Step], places: list[int], batched: bool) -> Iterator[tuple[int, ...]]:
        self._planned.append(np.array(places, np.int64)[self.plan.arguments])
        base = self._planned[-1].ctypes.data
        for step in steps:
            kernel = address(step.shape, batched, self._tile(step, batched), self.target)
            yield kernel, base + 8 * step.start, *self._span(step.guard, places, batched), step.learns

    def _tile(self, step: Step, batched: bool) -> int:
        shape, tiles = step.shape, self.map.tilings[step.group]
        if batched:
            return tiles.summed if shape.summed else tiles.nodes if shape.sweeps else 1
        return tiles.across if shape.across else tiles.vectors

    def _span(self, buffer: int | None, places: list[int], batched: bool) -> tuple[int, int]:
        """Its first word, and how many of them belong to real nodes."""
        if buffer is None:
            return 0, 0
        size = self.map.widths[self.plan.operands[buffer][1]] * (self.lanes if batched else 1)
        return places[buffer] * self.words, size * self.words

    def bind(self, **tables: Any) -> None:
        """Tells the kernels that copy rows where the tables `input` and `target` are."""
        for position, name in enumerate(self.map.tables):
            self._arguments[4 * position + 2] = tables[name].ctypes.data

    def results(self) -> tuple[Indexes, int]:
        """The words of the outputs and then of the flags that say if they arrived, and how many outputs there are."""

        def places(group: int, operand: int) -> list[int]:
            step = 0 if self.plan.operands[operand][-1] is None else self.lanes
            return [self.map.places[operand] + node * step for node in range(self.map.widths[group])]

        outputs = self.plan.outputs
        values = [place for group, value, _ in outputs for place in places(group, value)]
        flags = [place for group, _, arrived in outputs if arrived for place in places(group, arrived)]
        words = [place * self.words + word for place in values + flags for word in range(self.words)]
        return np.array(words, np.int64), len(values)
