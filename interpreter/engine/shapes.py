"""What a kernel computes, apart from sizes and addresses. Every kernel is this one loop nest:

    for each tile of nodes:
        for each sweep:
            for each block of links, for each far node:  reduce a term, or write link memory
        write the nodes' own values, which may use the sweeps' reductions

A step's arguments are whole numbers: the number of nodes and an offset for each of the shape's operands; then for
each sweep the number of blocks and, for each block, its far nodes, its row pitch and an offset for each operand.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

from syntapse.grammar.expression import Expr

Place = Literal["own", "shared", "far", "scalar", "memory", "far memory", "link", "far link"]

BY_PATTERN = ("own", "shared", "far")
BY_NODE = ("own", "memory", "link", "far link")
BY_FAR_NODE = ("far", "far memory", "link", "far link")


class Read(NamedTuple):
    """An operand. Link memory is a matrix with a row for each node at the far end from its holder."""

    position: int
    place: Place


class Formula(NamedTuple):
    template: Expr
    parts: tuple[Term, ...]


class Fold(NamedTuple):
    reduction: str
    sweeps: tuple[int, ...]


Term = Read | Formula | Fold | Expr
Writes = tuple[tuple[Read, Term], ...]


class Sweep(NamedTuple):
    places: tuple[Place, ...]
    reduction: str | None
    term: Term | None
    writes: Writes = ()
    across: bool = False
    """Whether, for a single pattern, vectors run over the far nodes and not over the tile's."""


class Shape(NamedTuple):
    places: tuple[Place, ...]
    sweeps: tuple[Sweep, ...]
    writes: Writes
    summed: bool = False
    """Whether each write adds its term's sum over the patterns."""


class Kernel(NamedTuple):
    shape: Shape | None
    """None is the kernel that copies rows of a table into columns."""
    batched: bool
    """Whether vectors run over patterns."""
    tile: int
