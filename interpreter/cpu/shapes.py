"""What a kernel computes, apart from sizes and addresses. Every kernel is this one loop nest:

    for each tile of nodes:
        for each sweep:
            for each block of links, for each far node:  reduce a term, or write link memory
        write the nodes' own values, which may use the sweeps' reductions

A step's arguments are whole numbers: the distance to those of a step that follows in the same call, or 0; the number
of nodes and an offset for each of the shape's operands; then for each sweep the number of blocks and, for each block,
its far nodes, its row pitch and an offset for each operand.
The parts of a shape compare by identity, which is quick, so whoever makes them must make each only once.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal, NamedTuple

from ...grammar.ir.expression import Expr

Place = Literal[
    "own", "shared", "far", "scalar", "memory", "far memory", "link", "far link", "lane link", "far lane link"
]

LANE_LINKS = ("lane link", "far lane link")
"""Link memory of which each pattern has its own. It lies by its holder's node, then by far node, then by pattern."""
BY_PATTERN = ("own", "shared", "far", *LANE_LINKS)
BY_NODE = ("own", "memory", "link", "far link", *LANE_LINKS)
BY_FAR_NODE = ("far", "far memory", "link", "far link", *LANE_LINKS)


@dataclass(frozen=True, eq=False)
class Read:
    """An operand. Link memory is a matrix with a row for each node at the far end from its holder."""

    position: int
    place: Place
    in_block: bool = False
    """Whether it is among a block's operands, and not among the step's."""


@dataclass(frozen=True, eq=False)
class Formula:
    template: Expr
    parts: tuple[Term, ...]


formula = cache(Formula)


@dataclass(frozen=True, eq=False)
class Total:
    """The combined results of some sweeps."""

    reduction: str
    sweeps: tuple[int, ...]


Term = Read | Formula | Total | Expr
Writes = tuple[tuple[Read, Term], ...]


def within(term: Term) -> Iterator[Term]:
    """The term, and those that it reads."""
    yield term
    if isinstance(term, Formula):
        for read in term.template.reads:
            yield from within(term.parts[read.name])


@dataclass(frozen=True, eq=False)
class Sweep:
    operands: int
    reduction: str | None
    term: Term | None
    writes: Writes = ()
    across: bool = False
    """Whether, for a single pattern, vectors run over the far nodes and not over the tile's."""
    windowed: bool = False
    """Whether its blocks are a window's taps, of which a position may have none."""


@dataclass(frozen=True, eq=False)
class Shape:
    operands: int
    sweeps: tuple[Sweep, ...]
    writes: Writes
    summed: bool = False
    """Whether each write adds its term's sum over the patterns, unless each pattern has its own place to write to."""

    @cached_property
    def across(self) -> bool:
        return any(sweep.across for sweep in self.sweeps)

    @cached_property
    def reduces(self) -> bool:
        return any(sweep.reduction for sweep in self.sweeps)

    @cached_property
    def writes_with_lane_links(self) -> bool:
        parts = (part for sweep in self.sweeps for write in sweep.writes for term in write for part in within(term))
        return any(isinstance(part, Read) and part.place in LANE_LINKS for part in parts)

    @cached_property
    def reads_far_nodes(self) -> bool:
        """If not, a tile has no loads to share."""
        parts = (part for sweep in self.sweeps if sweep.term for part in within(sweep.term))
        return any(isinstance(part, Read) and part.place in BY_FAR_NODE for part in parts)


class Kernel(NamedTuple):
    shape: Shape | None
    """None is the kernel that copies rows of a table into columns."""
    batched: bool
    """Whether vectors run over patterns."""
    tile: int
