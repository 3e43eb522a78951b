"""Lasting memory between calls: for each group and memory, a dense matrix with a column for each node."""

from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from syntapse.grammar.expression import Expr
from syntapse.grammar.operators import Scalar
from syntapse.grammar.program import Memory, Program
from syntapse.grammar.spec import Spec
from syntapse.interpreter.chance import Indexes
from syntapse.interpreter.contract import OWN, Cells
from syntapse.interpreter.engine.groups import Groups
from syntapse.interpreter.jit import jit


class Matrix(NamedTuple):
    offset: int
    rows: int
    first_rows: dict[int, int]
    """For link memory, where the rows of each port begin."""


class Storage:
    def __init__(self, spec: Spec, groups: Groups) -> None:
        self.spec, self.groups = spec, groups
        self.programs = tuple([spec.programs[sample.kind] for sample in groups.samples])
        self.matrices: dict[tuple[int, str], Matrix] = {}
        self.size = 0
        self.members = np.fromiter(chain.from_iterable(chain(*groups.nodes)), np.int64)
        self._starts = list(accumulate(groups.widths, initial=0))
        self._runs: list[int] = []
        by_program: dict[Program, list[int]] = {}
        for group, program in enumerate(self.programs):
            by_program.setdefault(program, []).append(group)
        spans = []
        for program, alike in by_program.items():
            for memory in program.lasting:
                start = self.size
                for group in alike:
                    self._allot(group, memory)
                spans.append((program, memory, slice(start, self.size)))
        owners, links = np.empty(self.size, np.int64), np.empty(self.size, np.int64)
        _name_cells(np.array(self._runs, np.int64).reshape(-1, 6), self.members, owners, links)
        self.cells = [Cells(program, memory, span, owners[span], links[span]) for program, memory, span in spans]

    def _allot(self, group: int, memory: Memory) -> None:
        widths, starts = self.groups.widths, self._starts
        rows, first_rows = 0, {}
        if memory.signal is None:
            rows = 1
            self._runs += starts[group], widths[group], OWN, 1, 0, 0
        for port in self.groups.ports[group][memory.signal] if memory.signal else ():
            first_rows[port.number], count = rows, 1 if port.paired else widths[port.far]
            self._runs += starts[group], widths[group], starts[port.far], count, port.paired, port.outgoing
            rows += count
        self.matrices[group, memory.name] = Matrix(self.size, rows, first_rows)
        self.size += rows * widths[group]

    def count(self, group: int, signal: str) -> int:
        widths = self.groups.widths
        return sum([1 if port.paired else widths[port.far] for port in self.groups.ports[group][signal]])

    def scalar(self, read: Expr, group: int) -> Scalar:
        """A group's parameter, or its count of links."""
        if read.op == "count":
            return float(self.count(group, read.name))
        return self.groups.samples[group].parameters[self.programs[group].parameters.index(read.name)]

    def column(self, port: str, group: int) -> int:
        """The first of the columns that a group is bound to."""
        return self.spec.ports(port).index(self.groups.nodes[group][0].start)


@jit
def _name_cells(runs: Indexes, members: Indexes, owners: Indexes, links: Indexes) -> None:
    cell = 0
    for run in range(len(runs)):
        start, width, far_start, rows, paired, outgoing = runs[run]
        for row in range(rows):
            for column in range(width):
                owners[cell] = members[start + column]
                links[cell] = (
                    OWN if far_start == OWN else 2 * members[far_start + (column if paired else row)] + outgoing
                )
                cell += 1
