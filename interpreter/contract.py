"""What a `Network` asks of an engine."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..grammar.ir.program import Memory, Program
from ..grammar.ir.spec import MAX_NODES
from .noise import Indexes

Array = NDArray[np.floating[Any]]

OWN = -1
"""Stands for the link where memory is the node's own."""


class NetworkFailure(ArithmeticError):
    """The network can't give a result. In a search this is a failed candidate, not a fault."""

    DIVERGED = "a learned value is not finite"
    NOT_FINITE = "an output is not finite"
    NO_OUTPUT = "an output never arrives"
    TOO_IRREGULAR = (
        "too many connections join nodes that must run one by one: "
        "choose per-link messages with 'if' and not 'when', and don't both pair and connect the same nodes"
    )
    UNEVEN_WINDOW = (
        "the nodes at one end of a window don't send at the same time, or a recurrent window has no fixed schedule: "
        "choose what grids send with 'if' and not 'when'"
    )

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True)
class Holders:
    """The node and the link that hold each cell of a memory. Memories with the same layout may share this."""

    owners: Indexes
    links: Indexes
    """`OWN`, or twice the node at the far end, plus 1 if the connection is outgoing."""

    taps: Indexes | None = None
    """In a network with grids, the tap of each link. Its nodes are then those at the grids' first positions."""

    @cached_property
    def order(self) -> Indexes:
        if self.taps is not None:
            return np.lexsort((self.links, self.taps, self.owners))
        return np.argsort(self.owners * (2 * MAX_NODES + 1) + self.links)


class Cells(NamedTuple):
    """Where one lasting or carried memory of one kind of node lies in an engine's `memory`."""

    program: Program
    memory: Memory
    span: slice
    holders: Holders

    @property
    def owners(self) -> Indexes:
        return self.holders.owners

    @property
    def links(self) -> Indexes:
        return self.holders.links

    @property
    def order(self) -> Indexes:
        """The places in `memory` by owner, tap and link, which is the same order in every engine."""
        places: Indexes = self.span.start + self.holders.order
        return places

    @property
    def name(self) -> str:
        return f"{self.program.name}.{self.memory.name}"


class Patterns(NamedTuple):
    """A table with a row for each presentation. With no `starts`, each row is an episode of its own."""

    inputs: Array
    targets: Array | None = None
    starts: Indexes | None = None
    """The first row of each episode, and then the number of rows."""
    supervised: NDArray[np.bool_] | None = None
    """Which rows have targets, if only some do."""

    @property
    def episodes(self) -> int:
        return len(self.inputs) if self.starts is None else len(self.starts) - 1

    def rows(self, episode: int) -> range:
        return range(episode, episode + 1) if self.starts is None else range(*self.starts[episode : episode + 2])


@dataclass(frozen=True)
class TrainingCall:
    """One call of `Network.train`."""

    patterns: Patterns
    epochs: int
    batch: int
    shuffle: bool
    progress: tuple[float, float]
    seed: np.uint64
    epochs_before: int
    episodes_before: int

    @property
    def progress_step(self) -> float:
        return (self.progress[1] - self.progress[0]) / self.epochs


class Lanes(Protocol):
    """Copies of one network that run side by side, each with lasting and carried memory of its own.

    They draw noise, and don't learn. Nothing is checked for being finite, so that one bad copy harms no other.
    """

    def begin(self, memories: Array, episodes: Indexes) -> None:
        """Each copy takes a row of `memories` as the engine's `memory`, and begins the episode with this number."""

    def step(self, inputs: Array) -> Array:
        """One presentation of a row of inputs to each copy."""

    def run(self, steps: int, until: int) -> Array:
        """For a network with no inputs: each copy's outputs when the one in column `until` is first not 0."""


class Engine(Protocol):
    cells: list[Cells]
    """Where the lasting memory lies."""
    carried: list[Cells]
    """Where the memory lies that `advance` carries. Training and predicting leave it alone."""

    @property
    def memory(self) -> Array:
        """All lasting memory and then the carried, in the order that suits the engine."""

    def count(self, signal: str) -> Indexes:
        """For each node, the number of links on which the signal can arrive."""

    def train(self, call: TrainingCall) -> Iterator[None]:
        """Trains, pausing now and then with `memory` up to date."""

    def predict(self, patterns: Patterns, first_episode: int | None = None) -> Array:
        """A row of outputs for each row. Noise is drawn only if the episodes are given numbers."""

    def advance(self, row: Array, supervised: bool, learn: bool, sample: bool, episode: int, step: int) -> Array | None:
        """Presents a row of inputs followed by targets. None means that some of them aren't finite."""

    def copies(self, usual: float) -> Lanes:
        """`usual` is the number of copies that most calls will run. It affects only speed."""
