"""Gathers like nodes with like connections into groups, which run as dense blocks."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, chain, groupby, pairwise, product
from operator import attrgetter
from typing import NamedTuple

from ...grammar.ir.spec import Block, Population, Ranges, Spec
from ...grammar.ir.windows import POINT, Window
from ..contract import NetworkFailure

MAX_EDGES_APART = 100_000
"""Between nodes that are kept apart every connection is an edge, and planning one takes about 10 kB."""


class Reach(NamedTuple):
    """All that a plan knows of a window. It is the same whatever the extents."""

    recurrent: bool
    gaps: tuple[bool, bool]
    """Whether some of the targets, and some of the sources, have no link."""


Edge = tuple[int, int, bool, tuple[str, ...], tuple[str, ...], Reach | None]
"""A source group, a target group, whether they are paired, the signals along and against, and the window."""


@dataclass(eq=False, slots=True)
class Port:
    """One group's end of an edge. An edge's two ports have numbers that differ in the last bit."""

    number: int
    far: int
    paired: bool
    outgoing: bool
    arriving: tuple[str, ...]
    leaving: tuple[str, ...]
    window: Reach | None
    single: bool
    """Whether each node has one link here, to the node at its own place in the far group."""

    @property
    def gaps(self) -> bool:
        return self.window is not None and self.window.gaps[self.outgoing]


@lru_cache(maxsize=4)  # storage and plans ask one after the other
def ports_of(groups: int, edges: tuple[Edge, ...]) -> list[dict[str, list[Port]]]:
    """For each group and signal, the ports on which it arrives."""
    ports: list[dict[str, list[Port]]] = [defaultdict(list) for _ in range(groups)]
    for number, (source, target, paired, along, against, window) in enumerate(edges):
        single = paired and window is None
        if along:
            port = Port(2 * number, source, paired, False, along, against, window, single)
            for signal in set(along):
                ports[target][signal].append(port)
        if against:
            port = Port(2 * number + 1, target, paired, True, against, along, window, single)
            for signal in set(against):
                ports[source][signal].append(port)
    return ports


@dataclass(frozen=True)
class Groups:
    nodes: list[list[range]]
    """A grid lists only the nodes at its first position, so its group's width is its number of channels."""
    samples: list[Population]
    """For each group, a population with the kind and the parameters that all its nodes share."""
    edges: tuple[Edge, ...]
    apart: frozenset[int]
    """Nodes that were kept in groups of their own."""

    windows: dict[int, Window]
    """The window of each edge that has one, by the edge's number."""

    @cached_property
    def positions(self) -> list[int]:
        return [sample.positions for sample in self.samples]

    def taps(self, port: Port) -> int:
        return self.windows[port.number >> 1].taps if port.window else 1

    def rows(self, port: Port) -> int:
        """The number of cells that a node's link memory has on a port."""
        return self.taps(port) * (1 if port.paired else self.widths[port.far])

    @cached_property
    def widths(self) -> list[int]:
        return [sum(map(len, ranges)) for ranges in self.nodes]

    @cached_property
    def ports(self) -> list[dict[str, list[Port]]]:
        return ports_of(len(self.nodes), self.edges)


def group(spec: Spec, apart: frozenset[int] = frozenset()) -> Groups:
    pieces = _Pieces(spec, apart)
    members: dict[object, list[int]] = defaultdict(list)
    for piece, likeness in enumerate(pieces.likeness()):
        members[likeness].append(piece)
    group_of = {piece: number for number, same in enumerate(members.values()) for piece in same}
    nodes = [[pieces.nodes[piece] for piece in same] for same in members.values()]
    groups_in = {side: list(dict.fromkeys(map(group_of.__getitem__, held))) for side, held in pieces.held.items()}
    full = (block for block in spec.blocks if not block.paired)
    if apart and sum(len(groups_in[each.sources]) * len(groups_in[each.targets]) for each in full) > MAX_EDGES_APART:
        raise NetworkFailure(NetworkFailure.TOO_IRREGULAR)

    edges: dict[tuple[int, int] | tuple[int, int, Window, bool], Edge] = {}
    for block in spec.blocks:
        source_nodes, target_nodes, along, against, paired, window = block
        sources, targets = groups_in[source_nodes], groups_in[target_nodes]
        reach = window and _reach(block)
        if window and paired and len(sources) + len(targets) > 2:
            raise NetworkFailure(NetworkFailure.UNEVEN_WINDOW)
        for ends in zip(sources, targets, strict=True) if paired else product(sources, targets):
            key = (*ends, window, paired) if window else ends
            if (known := edges.get(key)) is None:
                edges[key] = ends[0], ends[1], paired, along, against, reach
            elif known[2] != paired and len(nodes[ends[0]][0]) > 1:
                return group(spec, apart.union(*nodes[ends[0]]))  # only between single nodes are the two the same
            else:
                edges[key] = *known[:3], _union(known[3], along), _union(known[4], against), reach
    samples = [pieces.populations[same[0]] for same in members.values()]
    for number, sample in enumerate(samples):
        if sample.extent != POINT:
            nodes[number] = [sample.nodes[: sample.channels]]
    windows = {number: key[2] for number, (key, edge) in enumerate(edges.items()) if len(key) == 4 and edge[-1]}
    return Groups(nodes, samples, tuple(edges.values()), apart, windows)


def _reach(block: Block) -> Reach | None:
    """Pairing each position with its like needs no window."""
    window = block.window
    assert window
    if block.paired and window == Window.identity((window.rows.sources, window.columns.sources)):
        return None
    return Reach(block.recurrent, (window.has_gaps(among_sources=False), window.has_gaps(among_sources=True)))


@lru_cache(maxsize=1024)
def _union(one: tuple[str, ...], other: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(one + other))


_kind_and_parameters = attrgetter("kind", "parameters", "extent")


class _Pieces:
    """The runs of nodes that no change of kind or parameters, and no block or pairing, divides."""

    def __init__(self, spec: Spec, apart: frozenset[int]) -> None:
        self.spec, self.apart = spec, apart
        sides = dict.fromkeys([side for block in spec.blocks for side in block[:2]])
        firsts = {first.nodes.start: first for _, (first, *_) in groupby(spec.populations, _kind_and_parameters)}
        firsts |= {each.nodes.start: each for each in spec.populations if each.extent != POINT}
        cuts = {*firsts, spec.size, *apart, *(node + 1 for node in apart)}
        for run in chain(*sides):
            cuts.update((run.start, run.stop))
        _cut_pairs_alike(cuts, [block for block in spec.blocks if block.paired and not block.window])
        index = {cut: piece for piece, cut in enumerate(sorted(cuts))}
        self.nodes = [range(*ends) for ends in pairwise(index)]
        self.populations: list[Population] = []
        for nodes in self.nodes:
            self.populations.append(firsts.get(nodes.start) or self.populations[-1])
        self.held = {
            side: [piece for run in side for piece in range(index[run.start], index[run.stop])] for side in sides
        }

    def likeness(self) -> Iterator[object]:
        """For each piece, something that is equal only for pieces that can be one group."""
        neighbours: list[list[int]] = [[] for _ in self.nodes]
        alone: set[int] = set()
        roles: dict[object, int] = {}
        for sources, targets, along, against, paired, window in self.spec.blocks:
            for outgoing, side, other in ((True, sources, targets), (False, targets, sources)):
                role = roles.setdefault((outgoing, other, along, against, window), len(roles))
                for piece in self.held[side]:
                    neighbours[piece].append(role)
                if paired:
                    alone.update(self.held[side])
        for piece, population in enumerate(self.populations):
            # A group of ports must be one run of columns.
            special = self.spec.programs[population.kind].ports or population.extent != POINT
            if special or piece in alone or self.nodes[piece].start in self.apart:
                yield piece
            else:
                yield population.kind, population.parameters, frozenset(neighbours[piece])


def _cut_pairs_alike(cuts: set[int], paired: Collection[Block]) -> None:
    """Adds cuts until the two sides of each pairing are divided at the same places."""
    count = 0
    while count != len(cuts):
        count, ordered = len(cuts), sorted(cuts)
        for block in paired:
            for side, other in ((block.sources, block.targets), (block.targets, block.sources)):
                cuts.update(_nodes_at(other, _places(side, ordered)))


def _places(side: Ranges, cuts: list[int]) -> Iterator[int]:
    for run, before in zip(side, accumulate(map(len, side), initial=0), strict=False):
        for cut in cuts[bisect_left(cuts, run.start) : bisect_left(cuts, run.stop)]:
            yield before + cut - run.start


def _nodes_at(side: Ranges, places: Iterator[int]) -> Iterator[int]:
    ends = list(accumulate(map(len, side)))
    for place in places:
        run = bisect_left(ends, place + 1)
        yield side[run].stop - (ends[run] - place)
