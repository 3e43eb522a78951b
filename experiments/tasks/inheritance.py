"""A child starts from its parent's weights where their nodes are the same, and its new parts start silent."""

from difflib import SequenceMatcher

import numpy as np

from ...grammar import Spec
from ...interpreter import Network
from ...interpreter.contract import OWN, Cells
from ...interpreter.noise import Indexes

NEW = -1


def inherit(child: Network, parent: Network) -> None:
    """A new node keeps its random weights, but an old one gives it no weight, so it changes nothing at first."""
    origins = _origins(child.spec, parent.spec)
    theirs = {cells.name: cells for cells in parent.engine.cells}
    for cells in child.engine.cells:
        if cells.memory.role != "learned" or cells.name not in theirs:
            continue
        known = dict(zip(_holders(theirs[cells.name]), parent.engine.memory[theirs[cells.name].span], strict=True))
        far = origins[cells.links >> 1]
        links = np.where(cells.links == OWN, OWN, np.where(far == NEW, OWN - 1, 2 * far + cells.links % 2))
        owners = origins[cells.owners]
        inherited = [known.get(holder, 0) for holder in zip(owners.tolist(), links.tolist(), strict=True)]
        child.engine.memory[cells.span] = np.where(owners == NEW, child.engine.memory[cells.span], inherited)


def _holders(cells: Cells) -> list[tuple[int, int]]:
    return list(zip(cells.owners.tolist(), cells.links.tolist(), strict=True))


def _origins(child: Spec, parent: Spec) -> Indexes:
    """For each of the child's nodes, the parent's. Populations that are alike match first, then those of one kind."""
    origins = np.full(child.size, NEW)
    mine, theirs = (
        [(each.kind, len(each.nodes), each.parameters) for each in spec.populations] for spec in (child, parent)
    )
    for _, start, stop, first, last in SequenceMatcher(None, mine, theirs, autojunk=False).get_opcodes():
        free = list(parent.populations[first:last])
        for population in child.populations[start:stop]:
            if match := next((each for each in free if each.kind == population.kind), None):
                free.remove(match)
                shared = min(len(population.nodes), len(match.nodes))
                origins[population.nodes[:shared]] = match.nodes[:shared]
    return origins
