"""Builds the reference engine's nodes, their links, and the cells of their memory."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Literal

import numpy as np

from ...grammar.ir.spec import Block, Spec
from ..contract import OWN, Array, Cells, Holders
from .node import Link, Node


class WiredNodes:
    def __init__(self, spec: Spec) -> None:
        self.nodes = [
            Node(number, program, dict(zip(program.parameters, population.parameters, strict=True)), np.empty(0))
            for population in spec.populations
            for program in [spec.programs[population.kind]]
            for number in population.nodes
        ]
        windows = [block for block in spec.blocks if block.window]
        for (source, target), (along, against) in spec.connections(windows=False).items():
            self._connect(source, target, along, against)
        self._shared: dict[Link, Link] = {}
        """For each link of a window, the keeper's link whose memory it uses."""
        self._tapped = any(each.positions > 1 for each in spec.populations)
        sides = {side for block in windows for side in (block.sources, block.targets)}
        for population in spec.populations:
            if population.positions > 1 or (population.nodes,) in sides:
                self._share(self.nodes[population.nodes.start : population.nodes.stop], population.channels)
        for block in windows:
            self._connect_window(block)
        self.keepers = list(dict.fromkeys(node.keeper or node for node in self.nodes))
        """The nodes that hold memory, and run the apply rules."""

    def _connect(self, source: int, target: int, along: frozenset[str], against: frozenset[str]) -> tuple[Link, Link]:
        one, other = Link(target, True, against, along), Link(source, False, along, against)
        one.twin, other.twin = other, one
        self.nodes[source].links.append(one)
        self.nodes[target].links.append(other)
        return one, other

    @staticmethod
    def _share(nodes: list[Node], channels: int) -> None:
        keepers = [
            Node(each.number, each.program, each.parameters, each.lasting, links=[*each.links])
            for each in nodes[:channels]
        ]
        for place, node in enumerate(nodes):
            node.keeper = keepers[place % channels]
            node.pending = node.keeper.pending

    def _connect_window(self, block: Block) -> None:
        along, against, recurrent = frozenset(block.along), frozenset(block.against), block.recurrent
        kept: dict[tuple[Node, int, int, bool], Link] = {}
        linked: dict[bool, dict[int, Link]] = defaultdict(dict)
        for source, target, tap in block.tapped_pairs():
            for number, link in zip((source, target), self._connect(source, target, along, against), strict=True):
                keeper, far = self.nodes[number].keeper, self.nodes[link.far].keeper
                assert keeper and far
                link.tap, link.recurrent, linked[link.outgoing][number] = tap, recurrent, link
                if (key := (keeper, far.number, tap, link.outgoing)) not in kept:
                    kept[key] = Link(far.number, link.outgoing, link.arriving, link.leaving, tap)
                    keeper.links.append(kept[key])
                self._shared[link] = kept[key]
        for outgoing, (side,) in ((True, block.sources), (False, block.targets)):
            for number in set(side).difference(linked[outgoing]):
                self.nodes[number].stand_ins.append(next(iter(linked[outgoing].values())))

    def allot(self, kind: Literal["lasting", "carried"], start: int) -> Iterator[Cells]:
        for program in dict.fromkeys(node.program for node in self.keepers):
            for memory in getattr(program, kind):
                holders: list[tuple[Node, Link | None]] = []
                for node in (node for node in self.keepers if node.program is program):
                    links = [link for link in node.links if memory.signal in link.arriving]
                    holders += [(node, link) for link in links] if memory.signal else [(node, None)]
                for cell, (node, link) in enumerate(holders, start):
                    node.cells[memory.name, link] = cell
                owners = np.array([node.number for node, _ in holders], np.int64)
                ends = np.array([2 * link.far + link.outgoing if link else OWN for _, link in holders], np.int64)
                taps = np.array([link.tap if link else 0 for _, link in holders], np.int64) if self._tapped else None
                yield Cells(program, memory, slice(start, start + len(holders)), Holders(owners, ends, taps))
                start += len(holders)

    def lend(self, memory: Array) -> None:
        """Once all cells are allotted, this gives each node the memory, and the cells that it shares."""
        for node in (*self.nodes, *self.keepers):
            node.lasting = memory
            for name, link in product(node.program.memory, (None, *node.links)) if node.keeper else ():
                assert node.keeper
                if (kept := (name, link and self._shared.get(link, link))) in node.keeper.cells:
                    node.cells[name, link] = node.keeper.cells[kept]
