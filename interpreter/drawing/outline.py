"""A network in outline: like nodes gathered into groups, until there are few enough to draw or to list."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, product
from typing import NamedTuple

from ...grammar.ir.program import Program
from ...grammar.ir.spec import Block, Ranges, Spec

MOST_GROUPS = 44
MOST_LAYERS = 14
MOST_IN_A_LAYER = 10
MOST_EDGES = 70
"""The edges of control nodes don't count, since a picture bundles them."""
MOST_SINGLES = 8
"""Up to this many like nodes are shown one by one, if there is room and no wider layer lies between the ports."""


class Group(NamedTuple):
    kind: str
    nodes: list[int]
    control: bool
    shape: tuple[int, ...] = ()
    """If the group is one grid: its rows, its columns unless it is a series, and its channels."""

    @property
    def numbers(self) -> str:
        """`7` for one node, `7–9` for consecutive ones, and `7…31` for some of those in between."""
        first, last = self.nodes[0], self.nodes[-1]
        return str(first) if first == last else f"{first}{'–' if last - first < len(self.nodes) else '…'}{last}"

    @property
    def name(self) -> str:
        """What both a picture and a timing diagram call the group."""
        return f"{self.kind} {self.numbers}"


class GroupEdge(NamedTuple):
    """All the connections from one group to another."""

    source: int
    target: int
    along: tuple[str, ...]
    against: tuple[str, ...]
    connections: int


@dataclass(frozen=True)
class NetworkOutline:
    groups: list[Group]
    """From the inputs onwards, with control nodes last."""
    edges: list[GroupEdge]


def is_control(program: Program) -> bool:
    """Whether a kind of node is there only to tell others when to act."""
    return not (program.ports or program.lasting) and any(send.value is None for send in program.sends)


def outline(spec: Spec) -> NetworkOutline:
    """The finest outline that is small enough: single nodes, then like nodes, then layers, then bands of layers."""
    layers = _layers(spec)
    kinds = [population.kind for population in spec.populations]
    layer_of = [layer for layer, each in zip(layers, spec.populations, strict=True) for _ in each.nodes]
    kind_of = [each.kind for each in spec.populations for _ in each.nodes]
    control = {kind: is_control(program) for kind, program in spec.programs.items()}
    shapes = {(each.nodes.start, len(each.nodes)): each.shape for each in spec.populations if each.positions > 1}

    def outlined(partition: list[list[int]]) -> NetworkOutline:
        groups = [
            Group(kind_of[nodes[0]], nodes, control[kind_of[nodes[0]]], shapes.get((nodes[0], len(nodes)), ()))
            for nodes in partition
        ]
        groups.sort(key=lambda group: (group.control, min(layer_of[node] for node in group.nodes), group.nodes[0]))
        return NetworkOutline(groups, _group_edges(spec, groups))

    for partition in _partitions(spec, kinds, layers):
        if len(partition) > MOST_GROUPS:
            continue
        per_layer = Counter(layer_of[nodes[0]] for nodes in partition if not control[kind_of[nodes[0]]])
        if len(per_layer) <= MOST_LAYERS and max(per_layer.values(), default=0) <= MOST_IN_A_LAYER:
            found = outlined(partition)
            among_others = (not (found.groups[t.source].control or found.groups[t.target].control) for t in found.edges)
            if sum(among_others) <= MOST_EDGES:
                return found
    return outlined(_gathered(spec, kinds))


def _partitions(spec: Spec, kinds: list[str], layers: list[int]) -> Iterator[list[list[int]]]:
    like = like_nodes(spec)
    ports = {node for port in ("input", "target", "output") for node in spec.ports(port)}
    for most in () if any(each.positions > 1 for each in spec.populations) else (MOST_SINGLES, MOST_SINGLES // 2):
        if all(len(nodes) <= most or nodes[0] in ports for nodes in like):
            yield [part for nodes in like for part in ([nodes] if len(nodes) > most else [[node] for node in nodes])]
    yield like
    deepest = max(layers, default=0)
    for bands in (deepest + 1, 7, 4):
        yield _gathered(spec, zip(kinds, (layer * bands // (deepest + 1) for layer in layers), strict=True))


def like_nodes(spec: Spec) -> list[list[int]]:
    """Nodes of one kind, with the same parameters, that are on the same sides of the same blocks.

    A population that lies on a grid, or at one end of a window, is like no other.
    """
    windowed = {side[0] for block in spec.blocks if block.window for side in (block.sources, block.targets)}
    sides = [
        [-1 - k] if each.positions > 1 or each.nodes in windowed else [] for k, each in enumerate(spec.populations)
    ]
    for number, populations in enumerate(_sides(spec).values()):
        for population in populations:
            sides[population].append(number)
    return _gathered(
        spec, ((each.kind, each.parameters, *on) for each, on in zip(spec.populations, sides, strict=True))
    )


def _gathered(spec: Spec, keys: Iterable[Hashable]) -> list[list[int]]:
    found: dict[Hashable, list[int]] = defaultdict(list)
    for key, population in zip(keys, spec.populations, strict=True):
        found[key] += population.nodes
    return list(found.values())


def _sides(spec: Spec) -> dict[Ranges, list[int]]:
    """The populations in each set of nodes that is the sources or the targets of a block."""
    stops = [population.nodes.stop for population in spec.populations]

    def touched(ranges: Ranges) -> list[int]:
        return [k for each in ranges for k in range(bisect_right(stops, each[0]), bisect_right(stops, each[-1]) + 1)]

    return {side: touched(side) for side in dict.fromkeys(side for block in spec.blocks for side in block[:2])}


def _layers(spec: Spec) -> list[int]:
    """For each population, the length of the longest path to it. A loop is one layer; control nodes are on no path."""
    import networkx as nx

    count = len(spec.populations)
    on_paths = [not is_control(spec.programs[each.kind]) for each in spec.populations]
    graph = nx.empty_graph(count, nx.DiGraph)
    sides = {side: [each for each in touched if on_paths[each]] for side, touched in _sides(spec).items()}
    for number, block in enumerate(spec.blocks, count):
        if sides[block.sources] and sides[block.targets]:
            graph.add_edges_from((source, number) for source in sides[block.sources])
            graph.add_edges_from((number, target) for target in sides[block.targets])
    loops = nx.condensation(graph)
    depth = {loop: depth for depth, each in enumerate(nx.topological_generations(loops)) for loop in each}
    first = [int("input" not in spec.programs[each.kind].ports) for each in spec.populations]
    for k in (k for k in range(count) if first[k] and graph.out_degree(k) and not graph.in_degree(k)):
        # A population that hears nothing, such as a bias, goes just before the first one that hears it.
        hearers = (target for block in graph[k] for target in graph[block])
        depth[loops.graph["mapping"][k]] = min(depth[loops.graph["mapping"][each]] for each in hearers) - 2
    return [max(depth[loops.graph["mapping"][k]] // 2, first[k]) for k in range(count)]


def images(spec: Spec, image: Sequence[int]) -> Iterator[tuple[Block, Counter[tuple[int, int]]]]:
    """Maps each node to `image[node]`, and counts each block's connections between the mapped nodes."""
    counted = cache(lambda side: Counter(image[node] for node in chain(*side)).items())
    for block in spec.blocks:
        if block.window:  # its sides are whole populations, which are never divided
            yield block, Counter({(image[block.sources[0].start], image[block.targets[0].start]): block.size})
        elif block.paired:
            yield block, Counter((image[source], image[target]) for source, target in block.pairs())
        else:
            pairs = product(counted(block.sources), counted(block.targets))
            yield block, Counter({(source, target): m * n for (source, m), (target, n) in pairs})


def _group_edges(spec: Spec, groups: list[Group]) -> list[GroupEdge]:
    group_of = [0] * spec.size
    for number, group in enumerate(groups):
        for node in group.nodes:
            group_of[node] = number
    carried: dict[tuple[int, int], tuple[Counter[str], Counter[str]]] = defaultdict(lambda: (Counter(), Counter()))
    for block, pairs in images(spec, group_of):
        for pair, connections in pairs.items():
            for counts, signals in zip(carried[pair], (block.along, block.against), strict=True):
                counts.update(dict.fromkeys(signals, connections))
    return [
        GroupEdge(
            *pair, tuple(sorted(along)), tuple(sorted(against)), max([*along.values(), *against.values()], default=0)
        )
        for pair, (along, against) in sorted(carried.items())
    ]
