"""Fits a schedule to one network: an arena, and tables of calls in the form that the driver takes."""

from array import array
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, product
from typing import Any

import numpy as np

from ...grammar.ir.expression import NOISE, ZERO, call
from ..contract import Array
from ..noise import Indexes, Keys
from ..plan.storage import Storage
from ..plan.values import slot
from . import driver, loops
from .arena import ArenaMap
from .compiler import address
from .fusion import Spread, Step
from .operands import Buffer, Copied
from .positions import spread_out
from .schedule import Schedule, Steps
from .shapes import Formula, Read, Shape
from .target import Target, power_of_two, round_up, tiling

_MEMORY, _PENDING = Read(0, "memory"), Read(1, "memory")
_ADD_PENDING = Shape(2, (), ((_MEMORY, Formula(call("add", slot(0), slot(1)), (_MEMORY, _PENDING))), (_PENDING, ZERO)))
_ALIGNMENT = 64
_UNGUARDED = (0, 0)
_LANE_LINK_TILE = 2
"""Each node of a tile streams through link memory of its own, and more than two streams are slower."""


class Executable:
    def __init__(self, schedule: Schedule, storage: Storage, keys: Keys, target: Target, lanes: int) -> None:
        self.schedule, self.target, self._storage = schedule, target, storage
        self.words, self._batched = target.itemsize // 4, lanes > 1
        self._for_batches = target.for_small_batches if lanes == target.width else target
        self.map = ArenaMap(schedule, storage, self._for_batches, self._batched)
        self.lanes = self.map.lanes
        self.arena: driver.Words = self.new_arenas(1)[0]
        self.matrices = np.array(self.map.matrices, np.int64).reshape(-1, 6)
        self._rows = np.zeros(max(2, self.lanes), np.int64)
        self._tables = {name: np.zeros(1, np.int64) for name in self.map.tables}
        """The address of each table, where the kernels that copy its rows look for it."""
        self._arguments: list[Indexes] = []
        """Kept alive for the kernels, which know only their addresses."""
        self._calls = array("q")
        self._variables: list[int] = []
        self._draws: list[int] = []
        self._results: list[int] = []
        self._usual_arguments = self._placed(self.map.places)
        routines = [
            *self._routine(schedule.start, self._batched),
            *self._routine(schedule.after_batch, False, adds=self.map.added),
            *chain(*(self._routine(steps, self._batched) for steps in schedule.presentations)),
        ]
        self.code = driver.Code(
            routines=_records(routines, driver.ROUTINE),
            calls=_records(self._calls, driver.CALL),
            variables=_records(self._variables, driver.VARIABLE),
            draws=_records(self._draws, driver.DRAW),
            results=np.array(self._results, np.int64),
            keys=keys,
            rows=self._rows,
            numbers=np.zeros(self.lanes, np.uint64),
            words=self.words,
            lanes=self.lanes,
            **self.map.given,
        )

    def new_arenas(self, count: int) -> driver.Words:
        size = round_up(self.map.size * self.target.itemsize, _ALIGNMENT)
        block = np.zeros(count * size + _ALIGNMENT, np.uint8)
        start = -block.ctypes.data % _ALIGNMENT
        arenas = block[start : start - _ALIGNMENT].view(np.uint32).reshape(count, -1)
        self._place_scalars(arenas)
        return arenas

    def clear(self) -> None:
        self.arena.fill(0)
        self._place_scalars(self.arena)

    def _place_scalars(self, arenas: driver.Words) -> None:
        if scalars := self.map.scalars:
            with np.errstate(over="ignore"):
                arenas.view(f"f{self.target.itemsize}")[..., list(scalars)] = list(scalars.values())

    def read_from(self, **tables: Array | None) -> None:
        """Points the kernels to the tables `input` and `target`, which the caller keeps alive."""
        for name, holder in self._tables.items():
            table = tables[name]
            assert table is not None
            holder[0] = table.ctypes.data

    def transfer(self, memory: Array, inwards: bool, below: int) -> None:
        """Copies the memory that lies `below` an offset in storage to the arena, or back."""
        matrices = self.matrices if below == len(memory) else self.matrices[self.matrices[:, 0] < below]
        loops.transfer(memory.view(np.uint32), self.arena, matrices, self.words, inwards)

    def _routine(self, steps: Steps, batched: bool, adds: int = 0) -> list[int]:
        """Adds to the tables, and returns the fields of a `driver.ROUTINE`."""
        operands, places = self.schedule.operands, self.map.places
        copied = [(each, places[at]) for at in steps.operands if type(each := operands[at]) is Copied]
        marks = [self._calls_made]
        for name in dict.fromkeys(each.read.op for each, _ in copied if each.read.op in self._tables):
            self._copy_rows(name)
        self._run(steps.once, places, self._usual_arguments, batched)
        if adds:
            self._call(_kernel(_ADD_PENDING, adds, False, self.target), [0, adds, 0, adds])
        marks.append(self._calls_made)
        self._run(steps.looped, places, self._usual_arguments, batched)
        marks.append(self._calls_made)
        first_variable = _count(self._variables, driver.VARIABLE)
        if steps.looped:
            swapped = self._swap(steps.variables)
            self._run(steps.looped, swapped, self._placed(swapped), batched)
        marks.append(self._calls_made)
        self._run(steps.finish, places, self._usual_arguments, batched)
        variables = first_variable, _count(self._variables, driver.VARIABLE)
        return [*marks, self._calls_made, steps.cycles, *variables, *self._noise(copied), *self._outputs(steps)]

    @property
    def _calls_made(self) -> int:
        return _count(self._calls, driver.CALL)

    def _placed(self, places: list[int]) -> Indexes:
        self._arguments.append(np.array(places, np.int64)[self.schedule.arguments])
        return self._arguments[-1]

    def _swap(self, variables: list[tuple[int, int]]) -> list[int]:
        places, swapped = self.map.places, self.map.places.copy()
        for now, following in variables:
            swapped[now], swapped[following] = places[following], places[now]
            first, words = self._span(now, places)
            self._variables += first, places[following] * self.words, words
        return swapped

    def _noise(self, copied: list[tuple[Copied, int]]) -> list[int]:
        marks = [_count(self._draws, driver.DRAW)]
        for looped in (False, True):
            for noise, place in copied:
                if noise.read.op in NOISE and noise.looped == looped and noise.group is not None:
                    kind = noise.read.name, noise.cycle, noise.read.op.endswith("normal")
                    for nodes in self._storage.groups.nodes[noise.group]:
                        self._draws += (
                            place,
                            nodes.start,
                            len(nodes),
                            self.map.positions(noise.grid),
                            self.map.stride(noise),
                            *kind,
                        )
                        place += len(nodes) * self.lanes
            marks.append(_count(self._draws, driver.DRAW))
        return marks

    def _outputs(self, steps: Steps) -> list[int]:
        marks = [len(self._results)]
        for operands in ([each.value for each in steps.outputs], [each.arrived for each in steps.outputs]):
            for result, operand in zip(steps.outputs, operands, strict=True):
                if operand is not None:
                    self._results += self._places_of(operand, result.group)
            marks.append(len(self._results))
        return marks

    def _places_of(self, operand: int, group: int) -> list[int]:
        """Where its value lies for each of a group's nodes."""
        held, place = self.schedule.operands[operand], self.map.places[operand]
        by_position, by_node = self.map.stride(held), 0 if held.group is None else self.lanes
        nodes = product(range(self.map.positions(group)), range(self.map.widths[group]))
        return [place + position * by_position + node * by_node for position, node in nodes]

    def _copy_rows(self, table: str) -> None:
        columns, place = self.map.tables[table]
        tile = power_of_two(columns, self.target.width) if self._batched else 1
        addresses = self._tables[table].ctypes.data, self._rows.ctypes.data
        self._call(address(None, self._batched, tile, self._for_batches), [columns, place, *addresses])

    def _call(self, kernel: int, arguments: list[int]) -> None:
        self._arguments.append(np.array(arguments, np.int64))
        self._calls.extend((kernel, self._arguments[-1].ctypes.data, *_UNGUARDED, False))

    def _run(self, steps: list[Step], places: list[int], arguments: Indexes, batched: bool) -> None:
        """Neighbouring steps with the same kernel share a call."""
        if not steps:
            return
        widths, calls = self.map.widths, self._calls
        target = self._for_batches if batched else self.target
        if batched:  # nothing in a presentation reads the sums over patterns, so they can wait for their like
            steps = sorted(steps, key=lambda step: step.shape.summed and widths[step.group])
        base, open_kernel, previous = arguments.ctypes.data, None, 0
        scanned: list[Indexes] = []
        for (shape, group, start, guard, learns, spread), following in zip(steps, [*steps[1:], None], strict=True):
            kernel = _kernel(shape, widths[group], batched, target)
            if guard is None and kernel == open_kernel and not spread:
                arguments[previous], previous = start - previous, start
                continue
            span = _UNGUARDED if guard is None else self._span(guard, places, batched)
            if not spread:
                calls.extend((kernel, base + arguments.itemsize * start, *span, learns))
            elif not spread.scan:
                calls.extend((kernel, self._spread(spread, start, arguments)[0], *span, learns))
            else:
                addresses = self._spread(spread, start, arguments)[:: -1 if spread.scan.backwards else 1]
                scanned.append(np.stack(np.broadcast_arrays(kernel, addresses, *span, learns), axis=1))
                if not (following and following.spread and following.spread.scan == spread.scan):
                    calls.frombytes(np.stack(scanned, axis=1).tobytes())  # by position, and then by step
                    scanned = []
            open_kernel, previous = kernel if guard is None and not spread else None, start

    def _spread(self, spread: Spread, start: int, arguments: Indexes) -> Indexes:
        """The address of the step's arguments for each position."""
        own = slice(start, start + spread.size)
        strides = np.array([self.map.stride(self.schedule.operands[each]) for each in self.schedule.arguments[own]])
        positions, windows = self.map.positions(spread.grid), self._storage.groups.windows
        repeated, starts = spread_out(spread, arguments[own], strides, positions, windows)
        self._arguments.append(repeated)
        return repeated.ctypes.data + repeated.itemsize * starts

    def _span(self, buffer: int, places: list[int], batched: bool = True) -> tuple[int, int]:
        """Its first word, and how many of its words belong to real nodes."""
        operand = self.schedule.operands[buffer]
        size = self.map.widths[operand.group] * (self.lanes if batched else 1)
        if isinstance(operand, Buffer):
            size += (self.map.positions(operand.grid) - 1) * self.map.stride(operand)
        return places[buffer] * self.words, size * self.words


def _count(fields: Sequence[int], record: np.dtype[Any]) -> int:
    return len(fields) * 8 // record.itemsize


def _records(fields: Sequence[int], record: np.dtype[Any]) -> driver.Records:
    return np.array(fields, np.int64).view(record)


@lru_cache(maxsize=1 << 14)
def _kernel(shape: Shape, width: int, batched: bool, target: Target) -> int:
    tiles = tiling(target, width)
    if not batched:
        tile = tiles.across if shape.across else tiles.vectors if shape.reduces else tiles.exact
    elif shape.summed:
        tile = min(tiles.summed, _LANE_LINK_TILE) if shape.writes_with_lane_links else tiles.summed
    else:
        tile = tiles.nodes if shape.reads_far_nodes else 1
    return address(shape, batched, tile, target)
