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

        # The steps that no plan holds take their arguments from the end.
        copying = [number for table in where.tables.values() for number in (*table, 0, self.rows.ctypes.data)]
        planned = np.array(where.places, np.int64)[plan.arguments]
        self._arguments = np.concatenate([planned, [*copying, where.added, 0, where.added]], dtype=np.int64)
        self.steps = np.array(list(self._steps(batched)), np.int64).reshape(-1, 5)
        once = len(where.tables) + len(plan.once)
        self.header = driver.Header(
            self.words, self.lanes, once, len(plan.looped), plan.cycles, *where.variables, *where.given.values()
        )

    def reset(self) -> None:
        self.arena.fill(0)
        if scalars := self.map.scalars:
            with np.errstate(over="ignore"):
                self.arena.view(f"f{self.target.itemsize}")[list(scalars)] = list(scalars.values())

    def _steps(self, batched: bool) -> Iterator[tuple[int, ...]]:
        plan, target, base = self.plan, self.target, self._arguments.ctypes.data
        extra = base + 8 * len(plan.arguments)
        for columns, _ in self.map.tables.values():
            yield address(None, batched, power_of_two(columns, target.width) if batched else 1, target), extra, 0, 0, 0
            extra += 8 * 4
        for steps, over_patterns in ((plan.once + plan.looped, batched), (plan.after_batch, False)):
            for step in steps:
                kernel = address(step.shape, over_patterns, self._tile(step, over_patterns), target)
                yield kernel, base + 8 * step.start, *self._guard(step, over_patterns), step.learns
        if self.map.added:
            yield address(_ADD_PENDING, False, tiling(target, self.map.added).vectors, target), extra, 0, 0, 0

    def _tile(self, step: Step, batched: bool) -> int:
        shape, tiles = step.shape, self.map.tilings[step.group]
        if batched:
            return tiles.summed if shape.summed else tiles.nodes if shape.sweeps else 1
        return tiles.across if shape.across else tiles.vectors

    def _guard(self, step: Step, batched: bool) -> tuple[int, int]:
        if step.guard is None:
            return 0, 0
        size = self.map.widths[self.plan.operands[step.guard][1]] * (self.lanes if batched else 1)
        return self.map.places[step.guard] * self.words, size * self.words

    def bind(self, **tables: Any) -> None:
        """Tells the kernels that copy rows where the tables `input` and `target` are."""
        for position, name in enumerate(self.map.tables):
            self._arguments[len(self.plan.arguments) + 4 * position + 2] = tables[name].ctypes.data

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
