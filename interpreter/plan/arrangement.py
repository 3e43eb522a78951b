"""A spec arranged in groups, and the one object that exporters need: a plan with its weights."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ...grammar.ir.operators import Scalar
from ...grammar.ir.spec import Spec
from ..contract import Array
from .analysis import facts
from .groups import group
from .planning import Plan, make_plan
from .storage import Storage
from .structure import Mode, NodesDisagree, Structure
from .values import Given, Stored

PREDICTING = Mode(training=False, supervised=False, lanes=True)

Result = TypeVar("Result")


class Arrangement:
    """`apart` are the nodes that must each be a group of their own."""

    def __init__(self, spec: Spec, apart: frozenset[int] = frozenset()) -> None:
        self.spec, self.groups = spec, group(spec, apart)
        self.storage = Storage(spec, self.groups)
        programs, groups = self.storage.programs, self.groups
        settings = [
            tuple([(read, sample.parameters[position]) for read, position in facts(program).deciding])
            for program, sample in zip(programs, groups.samples, strict=True)
        ]
        single = frozenset(number for number, nodes in enumerate(groups.nodes) if nodes[0].start in groups.apart)
        grids = frozenset(number for number, positions in enumerate(groups.positions) if positions > 1)
        self.structure = Structure(programs, tuple(settings), groups.edges, spec.budget, single, grids)

    def planned(self, plan: Callable[[Arrangement], Result]) -> tuple[Arrangement, Result]:
        """Splits the groups whose nodes can't run together, until `plan` succeeds."""
        arrangement = self
        while True:
            try:
                return arrangement, plan(arrangement)
            except NodesDisagree as conflict:
                groups = arrangement.groups
                arrangement = Arrangement(self.spec, groups.apart.union(*groups.nodes[conflict.group]))


@dataclass(frozen=True)
class PlannedNetwork:
    """All that a back end needs to predict as a network does. Get one from `Network.planned`."""

    plan: Plan
    storage: Storage
    memory: Array

    @staticmethod
    def of(spec: Spec, state: Mapping[str, Array]) -> PlannedNetwork:
        arrangement, plan = Arrangement(spec).planned(lambda each: make_plan(each.structure, PREDICTING))
        memory = np.zeros(arrangement.storage.size, np.result_type(np.float32, *state.values()))
        for cells in arrangement.storage.cells:
            memory[cells.order] = state[cells.name]
        return PlannedNetwork(plan, arrangement.storage, memory)

    @property
    def spec(self) -> Spec:
        return self.storage.spec

    @property
    def widths(self) -> list[int]:
        """The number of nodes in each group."""
        return self.storage.groups.widths

    def scalar(self, given: Given) -> Scalar:
        assert given.group is not None  # the others are given only in training
        return self.storage.scalar(given.read, given.group)

    def matrix(self, stored: Stored) -> Array:
        """It has a column for each of the group's nodes and, if it is per link, a row for each tap and far node."""
        offset, rows, spans = self.storage.matrices[stored.group, stored.read.name]
        matrix = self.memory[offset : offset + rows * self.widths[stored.group]].reshape(rows, -1)
        return matrix if stored.port is None else matrix[spans[stored.port.number]]
