"""A network in outline: like nodes gathered into groups, until there are few enough to draw or to list."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import NamedTuple

from syntapse.grammar.program import Program
from syntapse.grammar.spec import Block, Ranges, Spec

MOST_GROUPS = 44
MOST_LAYERS = 14
MOST_TIES = 80
"""Not counting those of control nodes, which a drawing bundles."""
SPLITS = (8, 4, 1)
"""Up to this many like nodes are shown one by one, if there is room."""


class Group(NamedTuple):
    kind: str
    nodes: list[int]
    control: bool


class Tie(NamedTuple):
    """All the connections from one group to another."""

    source: int
    target: int
    along: tuple[str, ...]
    against: tuple[str, ...]
    connections: int


@dataclass(frozen=True)
class Outline:
    groups: list[Group]
    """From the inputs onwards, with control nodes last."""
    ties: list[Tie]


def is_control(program: Program) -> bool:
    """Whether a kind of node is there only to tell others when to act."""
    return not (program.ports or program.lasting) and any(send.value is None for send in program.sends)


def outline(spec: Spec) -> Outline:
    """The finest outline that is small enough: single nodes, then like nodes, then layers, then bands of layers."""
    layers = _layers(spec)
    kinds = [population.kind for population in spec.populations]
    layer_of = [layer for layer, each in zip(layers, spec.populations, strict=True) for _ in each.nodes]
    kind_of = [each.kind for each in spec.populations for _ in each.nodes]
    control = {kind: is_control(program) for kind, program in spec.programs.items()}

    def outlined(partition: list[list[int]]) -> Outline:
        groups = [Group(kind_of[nodes[0]], nodes, control[kind_of[nodes[0]]]) for nodes in partition]
        groups.sort(key=lambda group: (group.control, min(layer_of[node] for node in group.nodes), group.nodes[0]))
        return Outline(groups, _ties(spec, groups))

    for partition in _partitions(spec, kinds, layers):
        depth = len({min(layer_of[node] for node in nodes) for nodes in partition})
        if len(partition) <= MOST_GROUPS and depth <= MOST_LAYERS:
            found = outlined(partition)
            among_others = (not (found.groups[t.source].control or found.groups[t.target].control) for t in found.ties)
            if sum(among_others) <= MOST_TIES:
                return found
    return outlined(_gathered(spec, kinds))


def _partitions(spec: Spec, kinds: list[str], layers: list[int]) -> Iterator[list[list[int]]]:
    like = like_nodes(spec)
    for most in SPLITS:
        yield [part for nodes in like for part in ([nodes] if len(nodes) > most else [[node] for node in nodes])]
    deepest = max(layers, default=0)
    for bands in (deepest + 1, 9, 5):
        yield _gathered(spec, zip(kinds, (layer * bands // (deepest + 1) for layer in layers), strict=True))


def like_nodes(spec: Spec) -> list[list[int]]:
    """Nodes of one kind, with the same parameters, that are on the same sides of the same blocks."""
    sides: list[list[int]] = [[] for _ in spec.populations]
    for number, populations in enumerate(chain.from_iterable(_block_ends(spec))):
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


def _block_ends(spec: Spec) -> Iterator[tuple[list[int], list[int]]]:
    """For each block, the populations among its sources, and those among its targets."""
    stops = [population.nodes.stop for population in spec.populations]

    def touched(ranges: Ranges) -> list[int]:
        return [k for each in ranges for k in range(bisect_right(stops, each[0]), bisect_right(stops, each[-1]) + 1)]

    return ((touched(block.sources), touched(block.targets)) for block in spec.blocks)


def _layers(spec: Spec) -> list[int]:
    """For each population, the length of the longest path to it. A loop is one layer; control nodes are on no path."""
    import networkx as nx

    count = len(spec.populations)
    on_paths = [not is_control(spec.programs[each.kind]) for each in spec.populations]
    graph = nx.empty_graph(count, nx.DiGraph)
    for block, (sources, targets) in enumerate(_block_ends(spec), count):
        graph.add_edges_from((source, block) for source in sources if on_paths[source])
        graph.add_edges_from((block, target) for target in targets if on_paths[target])
    loops = nx.condensation(graph)
    depth = {loop: depth for depth, each in enumerate(nx.topological_generations(loops)) for loop in each}
    return [depth[loops.graph["mapping"][population]] // 2 for population in range(count)]


def images(block: Block, image: Sequence[int]) -> Counter[tuple[int, int]]:
    """How many of a block's connections join each two images of nodes."""
    sources, targets = ([image[node] for node in chain(*ranges)] for ranges in (block.sources, block.targets))
    if block.paired:
        return Counter(zip(sources, targets, strict=True))
    pairs = product(Counter(sources).items(), Counter(targets).items())
    return Counter({(source, target): m * n for (source, m), (target, n) in pairs})


def _ties(spec: Spec, groups: list[Group]) -> list[Tie]:
    group_of = [0] * spec.size
    for number, group in enumerate(groups):
        for node in group.nodes:
            group_of[node] = number
    carried: dict[tuple[int, int], tuple[Counter[str], Counter[str]]] = defaultdict(lambda: (Counter(), Counter()))
    for block in spec.blocks:
        for pair, connections in images(block, group_of).items():
            for counts, signals in zip(carried[pair], (block.along, block.against), strict=True):
                counts.update(dict.fromkeys(signals, connections))
    return [
        Tie(*pair, tuple(sorted(along)), tuple(sorted(against)), max([*along.values(), *against.values()], default=0))
        for pair, (along, against) in sorted(carried.items())
    ]
