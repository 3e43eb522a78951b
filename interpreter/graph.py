"""A network as a NetworkX graph, with every node and connection written out."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from ..grammar.ir.spec import Spec
from .contract import OWN, Array, Cells

if TYPE_CHECKING:
    import networkx as nx


def graph_of(spec: Spec, memories: list[Cells], memory: Array) -> nx.DiGraph:
    import networkx as nx

    values: dict[tuple[int, int, int], dict[str, float]] = defaultdict(dict)
    for cells in memories:
        taps = [0] * len(cells.owners) if cells.holders.taps is None else cells.holders.taps.tolist()
        holders = zip(cells.owners.tolist(), cells.links.tolist(), taps, strict=True)
        for holder, value in zip(holders, memory[cells.span].tolist(), strict=True):
            values[holder][cells.memory.name] = value
    # Shared memory is held by the node of the same channel at its grid's first position.
    first = [each.nodes[place % each.channels] for each in spec.populations for place in range(len(each.nodes))]

    graph = nx.DiGraph()
    for population in spec.populations:
        nodes = ((node, values[first[node], OWN, 0]) for node in population.nodes)
        graph.add_nodes_from(nodes, kind=population.kind, position=population.position)
    for port in ("input", "target", "output"):
        nx.set_node_attributes(graph, {node: k for k, node in enumerate(spec.ports(port))}, "index")
    for pair, (along, against) in spec.connections().items():
        signals = (*sorted(along), *sorted(against - along))
        graph.add_edge(*pair, signals=signals, along=tuple(sorted(along)), against=tuple(sorted(against)))
    for block in spec.blocks:
        for source, target, tap in block.tapped_pairs() if block.window else ((*pair, 0) for pair in block.pairs()):
            ends = (first[target], 2 * first[source], tap), (first[source], 2 * first[target] + 1, tap)
            graph.edges[source, target].update(values.get(ends[0], {}) | values.get(ends[1], {}))
    return graph
