"""What the arguments of a step stand for. The arena turns each into a whole number: a size, or an offset."""

from typing import NamedTuple

from ...grammar.ir.expression import Expr
from ..plan.values import Column, Constant, Given, Stored, Value


class Size(NamedTuple):
    """A group's width, or the `pitch` of its matrices. With no group it is the `number` itself."""

    group: int | None
    pitch: bool = False
    number: int = 0


class Buffer(NamedTuple):
    """A value for each pattern and each node of a group, or with None for all nodes; on a `grid`, by position."""

    group: int | None
    grid: int | None


class Single(NamedTuple):
    """A constant, or a number that is given for a group or for the whole network."""

    read: Expr
    group: int | None


class Copied(NamedTuple):
    """Inputs, targets or noise."""

    read: Expr
    group: int | None
    grid: int | None
    cycle: int
    looped: bool


class Held(NamedTuple):
    """Memory or what is pending for it, from the first row of a port if it is link memory."""

    read: Expr
    group: int
    port: int | None
    by_lane: bool


Operand = Size | Buffer | Single | Copied | Held


def operand_of(value: Value) -> Operand:
    match value:
        case Stored():
            return Held(value.read, value.group, value.port.number if value.port else None, value.version.by_lane)
        case Constant():
            return Single(value.constant, None)
        case Given():
            return Single(value.read, value.group)
        case Column():
            return Copied(value.read, value.axis, value.grid, value.cycle, value.looped)
    return Buffer(value.axis, value.grid)
