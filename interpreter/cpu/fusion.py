"""Writes values and effects as steps, fusing each value that has one user into that user."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from functools import cache
from typing import Literal, NamedTuple

from ..plan.groups import Port
from ..plan.values import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Constant,
    Effect,
    Far,
    Fold,
    Given,
    Links,
    Map,
    Scan,
    Stored,
    Through,
    Timeline,
    Value,
)
from .operands import Operand, Size, operand_of
from .shapes import Place, Read, Shape, Sweep, Term, Total, formula

_LITERALS: dict[Value, Term] = {value: value.constant for value in (TRUE, FALSE, ZERO, ONE) if value.constant}
_DEEPEST = 4
"""Fusing further would make a new kernel for each length of a chain of maps."""
_MOST_UNROLLED_PAIRINGS = 4
"""The link memory of more pairings than this is written in a loop, so that a kernel doesn't grow with their number."""

# These are the same few over and over, and a plan can share them.
_read, _total, _size, _sweep, _shape = cache(Read), cache(Total), cache(Size), cache(Sweep), cache(Shape)


class Tapped(NamedTuple):
    """A block of a step that stands for all the taps of a window."""

    links: Through
    counter: int
    """Where among the step's arguments its sweep's number of blocks is."""
    start: int
    moves: tuple[Literal["position", "far position", "tap"], ...]
    """What each of the block's arguments moves with."""


class Step(NamedTuple):
    shape: Shape
    group: int | None
    start: int
    """Where its arguments begin."""
    guard: int | None = None
    """An operand: the step may be skipped if that is false throughout."""
    learns: bool = False
    spread: Spread | None = None


class Spread(NamedTuple):
    """How a step on a grid, or with a window, is repeated. Its arguments are those of the first position and tap."""

    grid: int | None
    size: int
    """The number of its arguments."""
    tapped: list[Tapped]
    scan: Scan | None


_Block = tuple[list[int], tuple[Through, list[Value]] | None]
"""A block's arguments and, if it is a window's, the links and the operands."""


class _Operands(dict[Value, Read]):
    """The operands of a step's own values, or of one block of links."""

    holder: int | None = None
    in_block = False

    def __missing__(self, value: Value) -> Read:
        held = value.operands[0] if isinstance(value, Far) else value
        # Across a paired window a node meets its own channel, so nothing there varies by far node.
        near = value is held or (isinstance(value, Far) and value.paired)
        place: Place
        if isinstance(held, Stored) and held.port and not held.port.paired:
            if held.version.by_lane:
                place = "lane link" if near else "far lane link"
            else:
                self.holder, place = held.group, "link" if near else "far link"
        elif isinstance(held, Stored) and not held.version.by_lane:
            place = "memory" if near else "far memory"
        elif isinstance(held, Constant | Given):
            place = "scalar"
        else:
            place = "shared" if held.axis is None else "own" if near else "far"
        read = self[value] = _read(len(self), place, self.in_block)
        return read


class _BlockOperands(_Operands):
    in_block = True

    def term(self, value: Value, common: Container[Value], step: _Operands) -> Term:
        """A value on the links. What is `common` to all blocks is read from the operands of the `step`."""
        if not value.per_link:
            return _LITERALS.get(value) or (step if value in common else self)[value]
        if isinstance(value, Map):
            return formula(value.template, tuple([self.term(operand, common, step) for operand in value.operands]))
        return self[value]


def _read_by_all(blocks: Iterable[list[tuple[Value, Value]]]) -> set[Value]:
    """If the step held what only some blocks read, each block would need code of its own."""
    common: set[Value] | None = None
    for writes in blocks:
        read = [value for _, value in writes]
        for value in read:
            if value.per_link and isinstance(value, Map):
                read += value.operands
        common = set(read) if common is None else common.intersection(read)
    return common or set()


class StepWriter:
    def __init__(self, groups: int, tiled: frozenset[int]) -> None:
        self._tiled = tiled
        # Sizes come first, where their positions need no looking up.
        self.operands: list[Operand] = [_size(group, pitch) for group in range(groups) for pitch in (False, True)]
        self.arguments: list[int] = []
        self._stored: dict[Value | int, int] = {}
        self._zero, self._one = self._number(0), self._number(1)
        self._fusible: set[Value] = set()
        self._scans: Mapping[Value, Scan] = {}
        self._begin(0, None, None, True)

    def store(self, value: Value) -> int:
        """The operand that holds a value. Whatever has one gets a step of its own."""
        if isinstance(value, Far):
            value = value.operands[0]
        if (position := self._stored.get(value)) is None:
            position = self._stored[value] = len(self.operands)
            self.operands.append(operand_of(value))
        return position

    def share(self, value: Value, other: Value) -> bool:
        """Has a value computed straight into the other's operand, unless it has one already."""
        return self._stored.setdefault(value, self.store(other)) == self.store(other)

    def _number(self, number: int) -> int:
        if (position := self._stored.get(number)) is None:
            position = self._stored[number] = len(self.operands)
            self.operands.append(_size(None, False, number))
        return position

    def steps(self, entries: Timeline, uses: dict[Value, int], scans: Mapping[Value, Scan]) -> list[Step]:
        """Works backwards, so that it is known by a value's turn whether a later step has taken it in."""
        self._fusible = {entry for entry in entries if isinstance(entry, Value) and uses.get(entry) == 1}
        self._scans = scans
        for value in (each for each in uses if isinstance(each, Far) and each.operands[0] in scans) if scans else ():
            self.store(value)  # in a scan, an earlier step may read it at another position
        backwards = [
            self._effect(entry) if isinstance(entry, Effect) else self._value(entry)
            for entry in reversed(entries)
            if entry in self._stored or isinstance(entry, Effect)
        ]
        return backwards[::-1]

    def _begin(self, time: int, group: int | None, grid: int | None, may_fold: bool) -> None:
        self._time, self._group, self._grid, self._may_fold = time, group, grid, may_fold
        self._own = _Operands()
        self._sweeps: list[tuple[Sweep, list[_Block]]] = []

    def _value(self, value: Value) -> Step:
        # A kernel that sums over a tile is compiled for each size of tile, so it had better do nothing else.
        self._begin(
            value.time, value.axis, value.grid, may_fold=isinstance(value, Fold) or value.axis not in self._tiled
        )
        term = self._expand(value, 0)
        return self._finish([(self._own[value], term)], scan=self._scans.get(value))

    def _effect(self, effect: Effect) -> Step:
        written = effect.writes[0][0]
        learns = isinstance(written, Stored) and not written.version.carried
        # A reduction in the same step would see the new link memory.
        may_fold = not isinstance(written, Stored) and effect.group not in self._tiled
        self._begin(effect.time, effect.group, effect.grid, may_fold)
        own: list[tuple[Read, Term]] = []
        by_port: dict[Port, list[tuple[Value, Value]]] = {}
        ports = [target.port if isinstance(target, Stored) else None for target, _ in effect.writes]
        unrolled = len({port for port in ports if port and port.single}) <= _MOST_UNROLLED_PAIRINGS
        for port, (target, value) in zip(ports, effect.writes, strict=True):
            if port is None or (port.single and unrolled):
                own.append((self._own[target], self._term(value, 0)))
            else:
                by_port.setdefault(port, []).append((target, value))
        blocks: dict[Sweep, list[_Block]] = {}
        common = _read_by_all(by_port.values())
        for port, writes in by_port.items():
            operands = _BlockOperands()
            terms = tuple([(operands[target], operands.term(value, common, self._own)) for target, value in writes])
            links: Links = None if port.paired else port.far
            if port.window:
                links = Through(port.number, port.far, port.paired, whole=not effect.summed)
            sweep = _sweep(len(operands), None, None, terms, False, port.window is not None)
            blocks.setdefault(sweep, []).append(self._block(operands, links))
        self._sweeps += blocks.items()
        guard = None if effect.guard is TRUE or effect.guard.grid is not None else self.store(effect.guard)
        return self._finish(own, effect.summed, guard, learns)

    def _block(self, operands: _Operands, links: Links) -> _Block:
        far, window = links, None
        if type(links) is Through:
            far, window = None if links.paired else links.far, (links, list(operands))
        assert not isinstance(far, Through)
        pitch = self._one if operands.holder is None else 2 * operands.holder + 1
        return [self._one if far is None else 2 * far, pitch, *map(self.store, operands)], window

    def _finish(
        self,
        writes: list[tuple[Read, Term]],
        summed: bool = False,
        guard: int | None = None,
        learns: bool = False,
        scan: Scan | None = None,
    ) -> Step:
        arguments, start, tapped = self.arguments, len(self.arguments), []
        arguments += self._zero, self._one if self._group is None else 2 * self._group
        arguments += map(self.store, self._own)
        for _, blocks in self._sweeps:
            count = len(arguments) - start
            arguments.append(self._number(len(blocks)))
            for block, window in blocks:
                if window:
                    tapped.append(
                        Tapped(window[0], count, len(arguments) - start, ("tap", "tap", *map(_move, window[1])))
                    )
                arguments += block
        shape = _shape(len(self._own), tuple([sweep for sweep, _ in self._sweeps]), tuple(writes), summed)
        spread = Spread(self._grid, len(arguments) - start, tapped, scan) if tapped or self._grid is not None else None
        return Step(shape, self._group, start, guard, learns, spread)

    def _term(self, value: Value, depth: int) -> Term:
        if value in self._fusible and depth < _DEEPEST and self._can_take_in(value):
            return self._expand(value, depth)
        return _LITERALS.get(value) or self._own[value]

    def _can_take_in(self, value: Value) -> bool:
        alike = (value.axis is None) == (self._group is None) and (value.grid is None) == (self._grid is None)
        return alike and (self._may_fold or isinstance(value, Map)) and self._reads_current_memory(value)

    def _reads_current_memory(self, value: Value) -> bool:
        for operand in value.operands:
            if isinstance(operand, Stored):
                if operand.version.expires < self._time:
                    return False
            elif operand.per_link and not self._reads_current_memory(operand):
                return False
        return True

    def _expand(self, value: Value, depth: int) -> Term:
        if isinstance(value, Map):
            return formula(value.template, tuple([self._term(operand, depth + 1) for operand in value.operands]))
        assert isinstance(value, Fold)
        reduction, first = value.reduction, len(self._sweeps)
        blocks: dict[Sweep, list[_Block]] = {}
        waiting = [value]
        for fold in waiting:
            for operand, far in zip(fold.operands, fold.fars, strict=True):
                alike = far is None and isinstance(operand, Fold) and operand.reduction == reduction
                if alike and operand in self._fusible and self._can_take_in(operand):
                    assert isinstance(operand, Fold)
                    waiting.append(operand)
                    continue
                operands = _BlockOperands()
                term = operands.term(operand, (), operands)
                # Link memory lies in rows along its holder's nodes, and vectors must run along the rows.
                across = operand.per_link and (
                    self._group is None or any(read.place == "far link" for read in operands.values())
                )
                sweep = _sweep(len(operands), reduction, term, (), across, type(far) is Through)
                blocks.setdefault(sweep, []).append(self._block(operands, far))
        self._sweeps += blocks.items()
        return _total(reduction, tuple(range(first, len(self._sweeps))))


def _move(value: Value) -> Literal["position", "far position", "tap"]:
    held = value.operands[0] if isinstance(value, Far) else value
    return "tap" if isinstance(held, Stored) and held.per_link else "position" if value is held else "far position"
