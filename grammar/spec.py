"""A network specification: what a tree evaluates to, and all that the interpreter is given."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from syntapse.grammar.operators import Scalar
from syntapse.grammar.program import Program

Ranges = tuple[range, ...]
"""A set of node numbers: ascending ranges that are not empty and don't overlap."""


class Population(NamedTuple):
    """The nodes that one occurrence of a terminal stands for."""

    kind: str
    nodes: range
    parameters: tuple[Scalar, ...]
    """In the order of the program's `parameters`."""
    identity: int
    """64 bits that follow from the path to the terminal from the root of the tree, and from nothing else."""
    position: int
    """The index in the tree of the production that made it."""


class Block(NamedTuple):
    """Connections from every source to every target or, if `paired`, from the k-th to the k-th.

    Two blocks that join the same two nodes the same way round make one connection with the signals of both.
    """

    sources: Ranges
    targets: Ranges
    along: tuple[str, ...]
    against: tuple[str, ...] = ()
    paired: bool = False


@dataclass(frozen=True, eq=False)
class Spec:
    programs: Mapping[str, Program]
    populations: tuple[Population, ...]
    """None is empty, and in order they number the nodes from 0. Ports take their columns in that order."""
    blocks: tuple[Block, ...]
    budget: int
    """The most cycles that a presentation may take."""
    batch: int = 1
    """The batch size to train with, unless the user gives one."""
    bounded: bool = True
    """Whether the outputs lie between 0 and 1, so that regression targets must be scaled to fit."""

    @property
    def size(self) -> int:
        return self.populations[-1].nodes.stop

    def ports(self, port: str) -> list[int]:
        """The nodes bound to `input`, `target` or `output`, by column."""
        bound = (each for each in self.populations if port in self.programs[each.kind].ports)
        return [node for population in bound for node in population.nodes]
