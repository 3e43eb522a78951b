"""Fits a plan to one network: gives every operand its place in an arena, and every step its kernel."""

from collections.abc import Hashable, Iterable
from itertools import chain
from typing import Any

import numpy as np

from syntapse.grammar import expression
from syntapse.grammar.expression import Expr, call
from syntapse.interpreter.engine import driver
from syntapse.interpreter.engine.compiler import address
from syntapse.interpreter.engine.machine import LIVE
from syntapse.interpreter.engine.schedule import Plan, Step
from syntapse.interpreter.engine.shapes import Formula, Kernel, Read, Shape
from syntapse.interpreter.engine.storage import Matrix, Storage
from syntapse.interpreter.engine.target import Target, power_of_two, round_up, tiling
from syntapse.interpreter.engine.values import Value, slot

_MEMORY, _PENDING = Read(0, "memory"), Read(1, "memory")
_ADD_PENDING = Shape(
    ("memory", "memory"),
    (),
    ((_MEMORY, Formula(call("add", slot(0), slot(1)), (_MEMORY, _PENDING))), (_PENDING, expression.ZERO)),
)
_ALIGNMENT = 64
_ONE_ROW = Matrix(0, 1, {})


class Layout:
    """Kernels work on whole tiles, so every buffer and every row of a matrix has room for those of its group.

    A kernel may also read past a matrix, for nodes whose results nothing uses. The arena ends with room for that.
    """

    def __init__(self, plan: Plan, storage: Storage, target: Target, batched: bool) -> None:
        self.plan, self.storage, self.target, self.batched = plan, storage, target, batched
        self.lanes = target.lanes if batched else 1
        self.words = target.itemsize // 4
        self._groups = groups = storage.groups
        self._widths: dict[int | None, int] = {None: 1, **dict(enumerate(groups.widths))}
        self._tilings = {group: tiling(target, width) for group, width in self._widths.items()}
        self._size = 0
        self._matrix_places: dict[tuple[str, int, str], int] = {}
        self._matrices: list[int] = []
        self._scalars: dict[int, float] = {}
        self._noise: list[int] = []
        self._tables: dict[str, tuple[int, int]] = {}
        self.places: dict[Hashable, int] = {}
        self._place_groups()
        self._added = self._place_added_memory()
        self._given = {"progress": self._take(2), "live": self._take(self.lanes)}
        self._given["patterns"] = self._given["progress"] + 1
        variables = self._place_variables()
        for value in plan.operands:
            if value not in self.places:
                self.places[value] = self._place(value)
        self._make_arena()
        self.rows = np.zeros(max(2, self.lanes), np.int64)
        self.noise = np.array(self._noise, np.int64).reshape(-1, 4)
        self.matrices = np.array(self._matrices, np.int64).reshape(-1, 5)
        self._make_steps()
        once = len(self._tables) + len(plan.once)
        given = (self._given[name] for name in ("progress", "patterns", "live"))
        self.header = driver.Header(self.words, self.lanes, once, len(plan.looped), plan.cycles, *variables, *given)

    def _take(self, size: int) -> int:
        start = self._size
        self._size += round_up(size, self.target.width)
        return start

    def _take_buffer(self, group: int | None) -> int:
        tiles = self._tilings[group]
        return self._take(tiles.rows * self.lanes if self.batched else tiles.vector_pitch)

    def _place_groups(self) -> None:
        for group, program in enumerate(self.storage.programs):
            tiles = self._tilings[group]
            # An apply rule of the group's own runs with vectors over its nodes.
            narrow = self.batched and not program.apply
            self.places["width", group] = self._widths[group]
            self.places["pitch", group] = tiles.summed_pitch if narrow else tiles.vector_pitch

    def _place_added_memory(self) -> int:
        """Packs the memory that only gets its sums added, then those sums, so that one step applies them all."""
        size, packed = 0, {}
        for group in self.plan.adding:
            for memory in self.storage.programs[group].lasting:
                if memory.role == "learned":
                    packed[group, memory.name] = size
                    size += self.storage.matrices[group, memory.name].rows * self.places["pitch", group]
        size = size and tiling(self.target, size).vector_pitch
        self._take(2 * size)
        for (group, name), place in packed.items():
            self._hold("memory", group, name, place)
            self._hold("pending", group, name, size + place)
        return size

    def _hold(self, op: str, group: int, name: str, place: int) -> int:
        self._matrix_places[op, group, name] = place
        if op == "memory":
            offset, rows, _ = self.storage.matrices[group, name]
            words, pitch = self.words, self.places["pitch", group]
            self._matrices += offset * words, place * words, rows, self._widths[group] * words, pitch * words
        return place

    def _place_variables(self) -> tuple[int, int]:
        start = self._size
        for variable in chain(*zip(*self.plan.variables, strict=True)):
            self.places[variable] = self._take_buffer(variable.axis)
        return start, (self._size - start) // 2

    def _place(self, value: Value) -> int:
        if value.kind == "memory":
            return self._place_memory(*value.source[:3])
        if value.kind == "column":
            return self._place_column(*value.source)
        if value.kind not in ("constant", "scalar"):
            return self._take_buffer(value.axis)
        read, group = (value.source, None) if value.constant else value.source
        if read.op in self._given:
            return self._given[read.op]
        place = self._take(1)
        self._scalars[place] = read.name if group is None else self.storage.scalar(read, group)
        return place

    def _place_memory(self, read: Expr, group: int, port: Any) -> int:
        matrix, pitch = self.storage.matrices.get((group, read.name), _ONE_ROW), self.places["pitch", group]
        if (place := self._matrix_places.get((read.op, group, read.name))) is None:
            place = self._hold(read.op, group, read.name, self._take(matrix.rows * pitch))
        return place + (matrix.first_rows[port.number] * pitch if port else 0)

    def _place_column(self, read: Expr, group: int) -> int:
        if read is LIVE:
            return self._given["live"]
        if read.op in ("input", "target"):
            if read.op not in self._tables:
                columns = len(self.storage.spec.ports(read.op))
                self._tables[read.op] = columns, self._take(round_up(columns, self.target.width) * self.lanes)
            return self._tables[read.op][1] + self.storage.column(read.op, group) * self.lanes
        place = self._take_buffer(group)
        for position, node in enumerate(chain(*self._groups.nodes[group])):
            self._noise += place + position * self.lanes, node, read.name, read.op == "normal"
        return place

    def _make_arena(self) -> None:
        widest = max(tiles.vector_pitch for tiles in self._tilings.values())
        size = (self._size + self.target.width * (widest + 4 * self.lanes)) * self.target.itemsize
        block = np.zeros(size + _ALIGNMENT, np.uint8)
        start = -block.ctypes.data % _ALIGNMENT
        self.arena = block[start : start + size].view(np.uint32)
        self.numbers = self.arena.view(f"f{self.target.itemsize}")
        self.reset()

    def reset(self) -> None:
        self.arena.fill(0)
        with np.errstate(over="ignore"):
            self.numbers[list(self._scalars)] = list(self._scalars.values())

    def _make_steps(self) -> None:
        arguments: list[int] = []
        table: list[int] = []

        def add(kernel: Kernel, numbers: Iterable[int], guard: tuple[int, int] = (0, 0), learns: bool = False) -> None:
            table.extend((address(kernel, self.target), len(arguments), *guard, learns))
            arguments.extend(numbers)

        for columns, place in self._tables.values():
            kernel = Kernel(None, self.batched, power_of_two(columns, self.target.width) if self.batched else 1)
            add(kernel, (columns, place, 0, self.rows.ctypes.data))
        plan, places = self.plan, self.places
        for steps, batched in ((plan.once + plan.looped, self.batched), (plan.after_batch, False)):
            for step in steps:
                numbers = [self._widths[step.group], *map(places.get, step.arguments, step.arguments)]
                add(self._kernel(step, batched), numbers, self._guard(step, batched), step.learns)  # type: ignore[arg-type]
        if size := self._added:
            add(Kernel(_ADD_PENDING, False, tiling(self.target, size).vectors), (size, 0, size))
        self._arguments = np.array(arguments, np.int64)
        self.steps = np.array(table, np.int64).reshape(-1, 5)
        self.steps[:, driver.ARGUMENTS] = self._arguments.ctypes.data + 8 * self.steps[:, driver.ARGUMENTS]

    def _kernel(self, step: Step, batched: bool) -> Kernel:
        shape, tiles = step.shape, self._tilings[step.group]
        if batched:
            return Kernel(shape, True, tiles.summed if shape.summed else tiles.nodes if shape.sweeps else 1)
        return Kernel(shape, False, tiles.across if any(each.across for each in shape.sweeps) else tiles.vectors)

    def _guard(self, step: Step, batched: bool) -> tuple[int, int]:
        if step.guard is None:
            return 0, 0
        size = self._widths[step.guard.axis] * (self.lanes if batched else 1)
        return self.places[step.guard] * self.words, size * self.words

    def bind(self, **tables: Any) -> None:
        """Tells the kernels that copy rows where the tables `input` and `target` are."""
        for position, name in enumerate(self._tables):
            self._arguments[4 * position + 2] = tables[name].ctypes.data
