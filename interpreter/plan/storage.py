"""Lasting and carried memory between calls: for each group and memory, a dense matrix with a column for each node.

Link memory has a row for each port, tap and far node, in that order.
"""

from collections.abc import Iterator
from itertools import accumulate, chain

import numpy as np

from ...grammar.ir.expression import Expr
from ...grammar.ir.operators import Scalar
from ...grammar.ir.program import Memory, Program
from ...grammar.ir.spec import Spec
from ..contract import OWN, Cells, Holders
from ..jit import jit
from ..noise import Indexes
from .groups import Groups

Rows = tuple[int, int, dict[int, range]]
"""A matrix: its offset, its number of rows and, for link memory, the rows of each port."""


class Storage:
    def __init__(self, spec: Spec, groups: Groups) -> None:
        self.spec, self.groups = spec, groups
        self.programs = tuple([spec.programs[sample.kind] for sample in groups.samples])
        self.matrices: dict[tuple[int, str], Rows] = {}
        self.size = 0
        self.members = np.fromiter(chain.from_iterable(chain(*groups.nodes)), np.int64)
        self._starts = list(accumulate(groups.widths, initial=0))
        by_program: dict[Program, list[int]] = {}
        for group, program in enumerate(self.programs):
            by_program.setdefault(program, []).append(group)
        self.cells = [cells for each in by_program.items() for cells in self._allot(*each, each[0].lasting)]
        self.carried = [cells for each in by_program.items() for cells in self._allot(*each, each[0].carried)]

    def _allot(self, program: Program, groups: list[int], memories: tuple[Memory, ...]) -> Iterator[Cells]:
        shapes = {signal: self._shape(groups, signal) for signal in {memory.signal for memory in memories}}
        for memory in memories:
            (matrices, holders), start = shapes[memory.signal], self.size
            for group, (offset, rows, spans) in zip(groups, matrices, strict=True):
                self.matrices[group, memory.name] = start + offset, rows, spans
            self.size += len(holders.owners)
            yield Cells(program, memory, slice(start, self.size), holders)

    def _shape(self, groups: list[int], signal: str | None) -> tuple[list[Rows], Holders]:
        """How any memory lies that has a value for each node of the groups, or for each link of a signal."""
        widths, starts = self.groups.widths, self._starts
        matrices: list[Rows] = []
        runs: list[int] = []
        size = 0
        for group in groups:
            rows, spans = 0, {}
            if signal is None:
                rows = 1
                runs += starts[group], widths[group], OWN, 1, 1, 0, 0
            for port in self.groups.ports[group][signal] if signal else ():
                taps, count = self.groups.taps(port), 1 if port.paired else widths[port.far]
                runs += starts[group], widths[group], starts[port.far], taps, count, port.paired, port.outgoing
                spans[port.number] = range(rows, rows := rows + taps * count)
            matrices.append((size, rows, spans))
            size += rows * widths[group]
        owners, links, link_taps = np.empty((3, size), np.int64)
        _name_cells(np.array(runs, np.int64).reshape(-1, 7), self.members, owners, links, link_taps)
        return matrices, Holders(owners, links, link_taps if max(self.groups.positions) > 1 else None)

    def count(self, group: int, signal: str) -> int:
        return sum(map(self.groups.rows, self.groups.ports[group][signal]))

    def scalar(self, read: Expr, group: int) -> Scalar:
        """A group's parameter, or its count of links."""
        if read.op == "count":
            return float(self.count(group, read.name))
        return self.groups.samples[group].parameters[self.programs[group].parameters.index(read.name)]

    def column(self, port: str, group: int) -> int:
        """The first of the columns that a group is bound to."""
        return self.spec.ports(port).index(self.groups.nodes[group][0].start)


@jit
def _name_cells(runs: Indexes, members: Indexes, owners: Indexes, links: Indexes, link_taps: Indexes) -> None:
    cell = 0
    for run in range(len(runs)):
        start, width, far_start, taps, rows, paired, outgoing = runs[run]
        for tap in range(taps):
            for row in range(rows):
                for column in range(width):
                    far = column if paired else row
                    owners[cell], link_taps[cell] = members[start + column], tap
                    links[cell] = OWN if far_start == OWN else 2 * members[far_start + far] + outgoing
                    cell += 1
