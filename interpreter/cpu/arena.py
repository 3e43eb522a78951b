"""Gives every operand of a schedule its place in one array."""

from collections.abc import Callable
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from ...grammar.ir.expression import Expr
from ..plan.storage import Rows, Storage
from ..plan.writing import LIVE
from .operands import Buffer, Copied, Held, Operand, Single, Size
from .schedule import Schedule
from .target import Target, round_up, tiling

_CACHE_LINE = 64
_ONE_ROW: Rows = (0, 1, {})


class Matrix(NamedTuple):
    """Memory that lies densely in storage from `offset`, and with strides in the arena from `place`."""

    offset: int
    place: int
    rows: int
    width: int
    row_stride: int
    column_stride: int


class ArenaMap:
    """Kernels work on whole tiles, so every buffer and every row of a matrix has room for those of its group.

    A kernel may also read past a matrix, for nodes whose results nothing uses. The arena ends with room for that.
    """

    def __init__(self, schedule: Schedule, storage: Storage, target: Target, batched: bool) -> None:
        self._storage, self._target, self._vector = storage, target, target.width
        self.lanes = target.lanes if batched else 1
        self.widths: dict[int | None, int] = {None: 1, **dict(enumerate(storage.groups.widths))}
        rooms = [
            _room(target, width, batched, bool(program.apply))
            for width, program in zip(storage.groups.widths, storage.programs, strict=True)
        ]
        self._buffers: dict[int | None, int] = {group: buffer for group, (buffer, _) in enumerate(rooms)}
        self._buffers[None], _ = _room(target, 1, batched, False)
        self._pitches = [pitch for _, pitch in rooms]
        self.size = 0
        self.matrices: list[Matrix] = []
        """Where the memory lies that the steps use."""
        self.scalars: dict[int, Any] = {}
        self.tables: dict[str, tuple[int, int]] = {}
        """The number of columns of the inputs and of the targets, and their place."""
        self._held: dict[tuple[Any, ...], int] = {}
        self.added = self._place_added_memory(schedule.adding)
        self.given = {name: self._take(self.lanes) for name in ("progress", "patterns", "live")}
        self.places = list(chain(*zip(storage.groups.widths, self._pitches, strict=True)))
        self.places += [_PLACERS[type(each)](self, *each) for each in schedule.operands[len(self.places) :]]
        self._take(self._vector * (max(self._pitches, default=0) + 4 * self.lanes))

    def _take(self, size: int) -> int:
        start = self.size
        self.size += size + -size % self._vector
        return start

    def _buffer(self, group: int | None, grid: int | None) -> int:
        start = self.size
        self.size += self._buffers[group] if grid is None else self._buffers[group] * self.positions(grid)
        return start

    def positions(self, grid: int | None) -> int:
        return 1 if grid is None else self._storage.groups.positions[grid]

    def stride(self, operand: Operand) -> int:
        """How far it moves from one position to the next or, if it is a window's memory, from tap to tap."""
        if isinstance(operand, Buffer | Copied) and operand.grid is not None:
            in_table = isinstance(operand, Copied) and operand.read.op in self.tables
            return self.widths[operand.group] * self.lanes if in_table else self._buffers[operand.group]
        if isinstance(operand, Held) and operand.port is not None and operand.port >> 1 in self._storage.groups.windows:
            rows = len(self._storage.matrices[operand.group, operand.read.name][2][operand.port]) // self._taps(
                operand.port
            )
            return rows * (self._buffers[operand.group] if operand.by_lane else self._pitches[operand.group])
        return 0

    def _taps(self, port: int | None) -> int:
        window = None if port is None else self._storage.groups.windows.get(port >> 1)
        return window.taps if window else 1

    def _place_added_memory(self, groups: list[int]) -> int:
        """Packs the memory that only gets its sums added, then those sums, so that one step applies them all."""
        size, packed = 0, {}
        for group in groups:
            for memory in self._storage.programs[group].lasting:
                if memory.role == "learned":
                    packed[group, memory.name] = size
                    size += self._storage.matrices[group, memory.name][1] * self._pitches[group]
        size = size and tiling(self._target, size).vector_pitch
        self._take(2 * size)
        for (group, name), place in packed.items():
            self._hold("memory", group, name, place)
            self._hold("pending", group, name, size + place)
        return size

    def _hold(self, op: str, group: int, name: str, place: int) -> int:
        self._held[op, group, name] = place
        if op == "memory":
            offset, rows, _ = self._storage.matrices[group, name]
            self.matrices.append(Matrix(offset, place, rows, self.widths[group], self._pitches[group], 1))
        return place

    def _memory(self, read: Expr, group: int, port: int | None, by_lane: bool) -> int:
        if by_lane:
            return self._lane_memory(read, group, port)
        (_, rows, spans), pitch = self._storage.matrices.get((group, read.name), _ONE_ROW), self._pitches[group]
        if (place := self._held.get((read.op, group, read.name))) is None:
            place = self._hold(read.op, group, read.name, self._take(rows * pitch))
        return place if port is None else place + spans[port].start * pitch

    def _lane_memory(self, read: Expr, group: int, port: int | None) -> int:
        if (place := self._held.get((read, group, port))) is None:
            (offset, _, spans), width = self._storage.matrices[group, read.name], self.widths[group]
            rows = range(1) if port is None else spans[port]
            place = self._held[read, group, port] = self._take(len(rows) * self._buffers[group])
            count = len(rows) // self._taps(port)
            for first in range(0, len(rows), count) if read.op == "memory" else ():
                start, strides = place + first * self._buffers[group], (self.lanes, count * self.lanes)
                self.matrices.append(Matrix(offset + rows[first] * width, start, count, width, *strides))
        return place

    def _scalar(self, read: Expr, group: int | None = None) -> int:
        if read.op in self.given:
            return self.given[read.op]
        place = self._take(1)
        self.scalars[place] = read.name if group is None else self._storage.scalar(read, group)
        return place

    def _column(self, read: Expr, group: int, grid: int | None, *_: object) -> int:
        if read is LIVE:
            return self.given["live"]
        if read.op in ("input", "target"):
            if read.op not in self.tables:
                columns = len(self._storage.spec.ports(read.op))
                self.tables[read.op] = columns, self._take(round_up(columns, self._vector) * self.lanes)
            return self.tables[read.op][1] + self._storage.column(read.op, group) * self.lanes
        return self._buffer(group, grid)


@cache
def _room(target: Target, width: int, batched: bool, applies: bool) -> tuple[int, int]:
    """The size of a group's buffers, and the pitch of its matrices."""
    tiles, line = tiling(target, width), _CACHE_LINE // target.itemsize
    # An apply rule of a group's own runs with vectors over its nodes, even after a batch.
    pitch = tiles.summed_pitch if batched and not applies else round_up(width, target.width)
    # Rows that lie a power of two apart compete for the same few sets of the cache.
    staggered = pitch + line if pitch % (8 * line) == 0 else pitch
    return tiles.rows * target.lanes if batched else tiles.vector_pitch, staggered


_PLACERS: dict[type, Callable[..., int]] = {
    Size: lambda _, group, pitch, number: number,
    Buffer: ArenaMap._buffer,
    Single: ArenaMap._scalar,
    Copied: ArenaMap._column,
    Held: ArenaMap._memory,
}
