"""What a plan is made from: the structure of a network, and the mode in which it runs."""

from typing import NamedTuple

from ...grammar.ir.expression import Expr
from ...grammar.ir.operators import Scalar
from ...grammar.ir.program import Program
from .groups import Edge

Settings = tuple[tuple[Expr, Scalar], ...]
"""The values of the parameters that a group's conditions read."""


class Structure(NamedTuple):
    """All that a plan depends on. Widths are left out, and so are parameters that only feed arithmetic."""

    programs: tuple[Program, ...]
    settings: tuple[Settings, ...]
    edges: tuple[Edge, ...]
    budget: int
    single: frozenset[int]
    """Groups that are known to hold one node."""
    grids: frozenset[int]


class Mode(NamedTuple):
    training: bool
    supervised: bool | None
    """None if only some presentations have targets."""
    lanes: bool = False
    """Whether several patterns run side by side."""
    deferred: bool = False
    """Whether the apply rules wait for the end of a batch."""
    sampling: bool = False
    """Whether noise is drawn although the network isn't training."""
    stepping: bool = False
    """Whether each presentation is a call of its own, which gives outputs even in training."""
    copies: bool = False
    """Whether each lane has lasting memory of its own."""


class NodesDisagree(Exception):
    """A guard that differs within a group stands over a value for each link, which is only kept as a sum."""

    def __init__(self, group: int) -> None:
        self.group = group
