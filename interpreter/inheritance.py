"""Handing what one network has learned to another, whose tree is much the same."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from syntapse.grammar.spec import Spec
from syntapse.grammar.tree import Tree
from syntapse.interpreter.chance import Indexes
from syntapse.interpreter.contract import Cells
from syntapse.interpreter.network import Network

NEW = -1
"""Stands for the counterpart of a node that has none."""


def common_positions(tree: Tree, other: Tree) -> dict[int, int]:
    """Where the productions before and after the change are in the other tree. Their genes may differ."""
    shorter = min(len(tree), len(other))
    head = next((k for k in range(shorter) if tree[k].name != other[k].name), shorter)
    tail = next((k for k in range(shorter - head) if tree[~k].name != other[~k].name), shorter - head)
    return {k: k for k in range(head)} | {len(tree) + ~k: len(other) + ~k for k in range(tail)}


def inherit(child: Network, parent: Network, positions: Mapping[int, int], share: float = 1.0) -> None:
    """Moves the learned memory of the nodes and links that both have so far towards the parent's.

    A node that keeps some links starts its others at 0, so that growing alone changes no output.
    """
    nodes = _counterparts(child.spec, parent.spec, positions)
    theirs = {
        cells.name: cells for cells in parent.engine.cells if cells.memory.role == "learned" and len(cells.owners)
    }
    for cells in child.engine.cells:
        if (source := theirs.get(cells.name)) is not None:
            places, found = _find(cells, source, nodes, parent.spec.size)
            memory = child.engine.memory[cells.span]
            blend = share * parent.engine.memory[source.span][places[found]] + (1 - share) * memory[found]
            memory[np.bincount(cells.owners[found], minlength=len(nodes))[cells.owners] > 0] = 0
            memory[found] = blend


def _counterparts(spec: Spec, other: Spec, positions: Mapping[int, int]) -> Indexes:
    """Of a layer that has changed its width, the first nodes have one."""
    theirs: dict[tuple[int | None, str], list[range]] = defaultdict(list)
    for each in other.populations:
        theirs[each.position, each.kind].append(each.nodes)
    nodes = np.full(spec.size, NEW)
    for each in spec.populations:
        if alike := theirs[positions.get(each.position), each.kind]:
            shared = alike.pop(0)[: len(each.nodes)]
            nodes[each.nodes.start :][: len(shared)] = shared
    return nodes


def _find(cells: Cells, source: Cells, nodes: Indexes, size: int) -> tuple[Indexes, Indexes]:
    """For each cell, the place of its counterpart among the source's, and whether it has one."""
    owners, links = nodes[cells.owners], cells.links
    possible = owners != NEW
    if cells.memory.signal:
        far = nodes[links >> 1]
        links, possible = 2 * far + (links & 1), possible & (far != NEW)
    held, wanted = (2 * size * a + b for a, b in ((source.owners, source.links), (owners, links)))
    order = np.argsort(held)
    places = order[np.minimum(held[order].searchsorted(wanted), len(held) - 1)]
    return places, possible & (held[places] == wanted)
