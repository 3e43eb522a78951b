"""Fits a schedule to one network: an arena, and tables of steps and arguments in the form that the driver takes."""

from functools import lru_cache
from typing import Any

import numpy as np

from syntapse.grammar.expression import ZERO, call
from syntapse.interpreter.cpu import driver
from syntapse.interpreter.cpu.arena import ArenaMap
from syntapse.interpreter.cpu.compiler import address
from syntapse.interpreter.cpu.fusion import Step
from syntapse.interpreter.cpu.schedule import Schedule
from syntapse.interpreter.cpu.shapes import Formula, Read, Shape
from syntapse.interpreter.cpu.target import Target, power_of_two, tiling
from syntapse.interpreter.noise import Indexes
from syntapse.interpreter.plan.storage import Storage
from syntapse.interpreter.plan.values import slot

_MEMORY, _PENDING = Read(0, "memory"), Read(1, "memory")
_ADD_PENDING = Shape(2, (), ((_MEMORY, Formula(call("add", slot(0), slot(1)), (_MEMORY, _PENDING))), (_PENDING, ZERO)))
_ALIGNMENT = 64
_UNGUARDED = (0, 0)


class Executable:
    def __init__(self, schedule: Schedule, storage: Storage, target: Target, lanes: int) -> None:
        self.schedule, self.target, self.words, batched = schedule, target, target.itemsize // 4, lanes > 1
        self._for_batches = target.for_small_batches if lanes == target.width else target
        self.map = where = ArenaMap(schedule, storage, self._for_batches, batched)
        self.lanes = where.lanes
        block = np.empty(where.size * target.itemsize + _ALIGNMENT, np.uint8)
        start = -block.ctypes.data % _ALIGNMENT
        self.arena = block[start : start - _ALIGNMENT].view(np.uint32)
        self.reset()
        self.rows = np.zeros(max(2, self.lanes), np.int64)
        self.noise, self.matrices = _table(where.noise, 4), _table(where.matrices, 5)

        places, swapped, variables = where.places, where.places.copy(), list[int]()
        for now, following in schedule.variables:
            swapped[now], swapped[following] = places[following], places[now]
            variables += *self._span(now, places, batched), places[following] * self.words
        self.variables = _table(variables, 3)

        self._arguments: list[Indexes] = []
        """Kept alive for the kernels, which know only their addresses."""
        self._calls: list[int] = []
        once = self._copy_rows(batched) + self._run(schedule.once, places, batched)
        looped = self._run(schedule.looped, places, batched)
        self._run(schedule.looped, swapped, batched)
        self._run(schedule.after_batch, places, False)
        if where.added:
            self._call(_kernel(_ADD_PENDING, where.added, False, target), [0, where.added, 0, where.added])
        self.calls = _table(self._calls, 5)
        self.header = driver.Header(self.words, self.lanes, once, looped, schedule.cycles, *where.given.values())

    @property
    def program(self) -> tuple[driver.Words, Indexes, Indexes, driver.Header]:
        return self.arena, self.calls, self.variables, self.header

    def reset(self) -> None:
        self.arena.fill(0)
        if scalars := self.map.scalars:
            with np.errstate(over="ignore"):
                self.arena.view(f"f{self.target.itemsize}")[list(scalars)] = list(scalars.values())

    def _copy_rows(self, batched: bool) -> int:
        for columns, place in self.map.tables.values():
            tile = power_of_two(columns, self.target.width) if batched else 1
            self._call(address(None, batched, tile, self._for_batches), [columns, place, 0, self.rows.ctypes.data])
        return len(self.map.tables)

    def _call(self, kernel: int, arguments: list[int]) -> None:
        self._arguments.append(np.array(arguments, np.int64))
        self._calls += kernel, self._arguments[-1].ctypes.data, *_UNGUARDED, False

    def _run(self, steps: list[Step], places: list[int], batched: bool) -> int:
        """Neighbouring steps with the same kernel share a call. Returns the number of calls."""
        if not steps:
            return 0
        widths, calls, before = self.map.widths, self._calls, len(self._calls)
        target = self._for_batches if batched else self.target
        arguments = np.array(places, np.int64)[self.schedule.arguments]
        self._arguments.append(arguments)
        if batched:  # nothing in a presentation reads the sums over patterns, so they can wait for their like
            steps = sorted(steps, key=lambda step: step.shape.summed and widths[step.group])
        base, open_kernel, previous = arguments.ctypes.data, None, 0
        for shape, group, start, guard, learns in steps:
            kernel = _kernel(shape, widths[group], batched, target)
            if guard is None and kernel == open_kernel:
                arguments[previous] = start - previous
            else:
                span = _UNGUARDED if guard is None else self._span(guard, places, batched)
                calls += kernel, base + arguments.itemsize * start, *span, learns
            open_kernel, previous = kernel if guard is None else None, start
        return (len(calls) - before) // 5

    def _span(self, buffer: int, places: list[int], batched: bool) -> tuple[int, int]:
        """Its first word, and how many of its words belong to real nodes."""
        size = self.map.widths[self.schedule.operands[buffer].group] * (self.lanes if batched else 1)
        return places[buffer] * self.words, size * self.words

    def bind(self, **tables: Any) -> None:
        """Tells the kernels that copy rows where the tables `input` and `target` are."""
        for name, arguments in zip(self.map.tables, self._arguments, strict=False):
            arguments[2] = tables[name].ctypes.data

    def results(self) -> tuple[Indexes, int]:
        """The words of the outputs and then of the flags that say if they arrived, and how many outputs there are."""

        def places(group: int, operand: int) -> list[int]:
            step = 0 if self.schedule.operands[operand].group is None else self.lanes
            return [self.map.places[operand] + node * step for node in range(self.map.widths[group])]

        outputs = self.schedule.outputs
        values = [place for group, value, _ in outputs for place in places(group, value)]
        flags = [place for group, _, arrived in outputs if arrived for place in places(group, arrived)]
        words = [place * self.words + word for place in values + flags for word in range(self.words)]
        return np.array(words, np.int64), len(values)


def _table(numbers: list[int], columns: int) -> Indexes:
    return np.array(numbers, np.int64).reshape(-1, columns)


@lru_cache(maxsize=1 << 14)
def _kernel(shape: Shape, width: int, batched: bool, target: Target) -> int:
    tiles = tiling(target, width)
    if batched:
        return address(
            shape, True, tiles.summed if shape.summed else tiles.nodes if shape.reads_far_nodes else 1, target
        )
    return address(
        shape, False, tiles.across if shape.across else tiles.vectors if shape.reduces else tiles.exact, target
    )
