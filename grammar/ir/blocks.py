"""The parts of a network: populations of nodes, and blocks of connections."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, product
from typing import NamedTuple

from .operators import Scalar
from .windows import POINT, Extent, Window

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
    extent: Extent = POINT
    """On a grid, the nodes are numbered by position and then by channel. Those of a channel share lasting memory."""

    @property
    def positions(self) -> int:
        return self.extent[0] * self.extent[1]

    @property
    def channels(self) -> int:
        return len(self.nodes) // self.positions

    @property
    def shape(self) -> tuple[int, ...]:
        """(channels,), (steps, channels) or (rows, columns, channels)."""
        return (*self.extent[: 0 if self.positions == 1 else 1 if self.extent[1] == 1 else 2], self.channels)


class Block(NamedTuple):
    """Connections from every source to every target or, if `paired`, from the k-th to the k-th.

    Two blocks that join the same two nodes the same way round make one connection with the signals of both.

    A block that touches a grid has a `window`, and each of its sides is one population. It joins the window's
    positions, and their channels all to all or, if `paired`, each to its like.
    """

    sources: Ranges
    targets: Ranges
    along: tuple[str, ...]
    against: tuple[str, ...] = ()
    paired: bool = False
    window: Window | None = None

    @property
    def channels(self) -> tuple[int, int]:
        """The number of sources and of targets at one position."""
        sources, targets = (sum(map(len, side)) for side in (self.sources, self.targets))
        if self.window is None:
            return sources, targets
        rows, columns = self.window
        return sources // (rows.sources * columns.sources), targets // (rows.targets * columns.targets)

    @property
    def size(self) -> int:
        return self._times_channels(self.window.size if self.window else 1)

    @property
    def distinct(self) -> int:
        """The number of connections, if those that share their memory count once."""
        return self._times_channels(self.window.taps if self.window else 1)

    def _times_channels(self, count: int) -> int:
        sources, targets = self.channels
        return count * (sources if self.paired else sources * targets)

    @property
    def recurrent(self) -> bool:
        """Whether it leads from a grid's positions to later ones of its own. Signals cross it within a cycle."""
        return self.window is not None and self.sources == self.targets and self.window.looks_back

    def pairs(self) -> Iterator[tuple[int, int]]:
        if self.window:
            return ((source, target) for source, target, _ in self.tapped_pairs())
        sources, targets = chain(*self.sources), chain(*self.targets)
        return zip(sources, targets, strict=True) if self.paired else product(sources, targets)

    def tapped_pairs(self) -> Iterator[tuple[int, int, int]]:
        """The source, the target and the tap of each connection of a window."""
        assert self.window
        (sources,), (targets,), (many, few) = self.sources, self.targets, self.channels
        channels = [(each, each) for each in range(many)] if self.paired else list(product(range(many), range(few)))
        for position, neighbours in enumerate(self.window.neighbours(of_sources=False)[0].tolist()):
            for (tap, far), (source, target) in product(enumerate(neighbours), channels):
                if far >= 0:
                    yield sources[far * many + source], targets[position * few + target], tap


def overlap(ranges: Iterable[range], nodes: range) -> bool:
    return any(each.start < nodes.stop and nodes.start < each.stop for each in ranges)
