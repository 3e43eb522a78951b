"""Evaluates the attributes of a tree, and assembles its `Spec`. This is the search's hot path."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...errors import InputError
from ...ir.grids import MAX_GRID_NODES
from ...ir.operators import Scalar
from ...ir.program import Program
from ...ir.spec import MAX_NODES, Population, Spec
from ...ir.windows import POINT
from ...limits import MAX_TERMINALS, MAX_TREE_SIZE
from ...trees.production import Production
from .equations import Equations, Terminal
from .expressions import Frame
from .frames import Interface
from .schedule import Visit, VisitSchedule
from .sets import Census, Numbering, blocks

ROOT_INHERITS = {"inputs": "number", "outputs": "number", "classification": "flag"}
INPUT_SHAPE = dict.fromkeys(("rows", "columns", "channels"), "number")
"""The start symbol may inherit these too. Flat inputs are one row and one column."""
ROOT_MUST_GIVE = {"connections": "connections", "budget": "number"}
ROOT_MAY_GIVE = {"batch": "number", "bounded": "flag"}

# A path's hash is a polynomial modulo the largest 64-bit prime. Modulo 2 ** 64, long paths would collide.
_PRIME, _FACTOR = 2**64 - 59, 0xD1342543DE82EF95


@dataclass(frozen=True)
class Semantics:
    """All that a grammar knows about the meaning of its trees."""

    start: Interface
    equations: Mapping[str, Equations]
    schedule: VisitSchedule
    programs: Mapping[str, Program]


class TreeEvaluation:
    def __init__(
        self, semantics: Semantics, tree: Sequence[Production], task: Mapping[str, Scalar], params: list[Scalar]
    ) -> None:
        if len(tree) > MAX_TREE_SIZE:
            raise InputError(f"The tree has {len(tree):,} productions, and the limit is {MAX_TREE_SIZE:,}.")
        self._semantics, start = semantics, semantics.start
        self.frames: list[Frame] = []
        self._terminals: list[tuple[Terminal, Frame, int, int]] = []
        self._build_frames(tree, params)
        root = self.frames[0]
        root[1 : start.inputs().stop] = [task[name] for name in start.inherited]
        with np.errstate(all="ignore"):
            _run(semantics.schedule.visit((frozenset(start.inputs()),)), root)
        self._number_nodes()

    def _build_frames(self, tree: Sequence[Production], params: list[Scalar]) -> None:
        census = Census()
        shared = [*reversed(params), census]
        frames, terminals, kinds, by_name = self.frames, self._terminals, census.kinds, self._semantics.equations
        waiting: list[tuple[Frame, int, Interface, int]] = [([None], 0, self._semantics.start, 0)]
        for position, production in enumerate(tree):
            equations = by_name.get(production.name)
            if not equations or not waiting or waiting[-1][2] is not equations.symbol:
                raise InputError(
                    f"The tree is not of this grammar: '{production.name}' can't be at position {position}."
                )
            parent, slot, _, path = waiting.pop()
            frame = parent[slot] = equations.template + shared
            frames.append(frame)
            if equations.genes:
                _place_genes(frame, equations, production)
            path = (path + 1) * _FACTOR % _PRIME
            index = len(equations.children)
            for slot, symbol in equations.children[::-1]:
                waiting.append((frame, slot, symbol, path + index))
                index -= 1
            for terminal in equations.terminals:
                if len(terminals) == MAX_TERMINALS:
                    raise InputError(f"The tree passes the limit of {MAX_TERMINALS:,} terminal occurrences.")
                bit = frame[terminal[0]] = 1 << len(terminals)
                kinds[terminal[1]] |= bit
                if terminal[3]:
                    census.grids[bit] = frame, terminal[0] + 1, terminal[3]
                path -= 1
                terminals.append((terminal, frame, path, position))
        if waiting:
            raise InputError(f"The tree is incomplete: a subtree for '{waiting[-1][2].name}' is missing.")

    def _number_nodes(self) -> None:
        starts, stop, grids = [0], 0, False
        self.populations: list[Population] = []
        for (slot, kind, parameters, rows), frame, path, position in self._terminals:
            extent = (int(frame[rows]), int(frame[rows + 1])) if rows else POINT
            start, stop, grids = stop, stop + int(frame[slot + 1]) * extent[0] * extent[1], grids or extent != POINT
            starts.append(stop)
            if start < stop:
                values, identity = tuple(map(frame.__getitem__, parameters)), path * _FACTOR % _PRIME
                population = kind, range(start, stop), values, identity ^ identity >> 32, position, extent
                self.populations.append(tuple.__new__(Population, population))  # skips a slow wrapper
        if stop > (limit := MAX_GRID_NODES if grids else MAX_NODES):
            raise InputError(f"The network has {stop:,} nodes, and the limit is {limit:,}.")
        self.numbering = Numbering(starts, self.populations, grids)

    def spec(self) -> Spec:
        start, programs = self._semantics.start, self._semantics.programs
        root = dict(zip(start.attributes, self.frames[0][1:], strict=False))
        used = {each.kind for each in self.populations}
        return Spec(
            {kind: program for kind, program in programs.items() if kind in used},
            tuple(self.populations),
            blocks(root["connections"], self.numbering),
            _whole(root["budget"], f"{start.name}.budget"),
            _whole(root.get("batch", 1), f"{start.name}.batch"),
            bool(root.get("bounded", True)),
        )


def _whole(value: float, name: str) -> int:
    if not math.isfinite(value) or value != int(value):
        raise InputError(f"'{name}' is {value:g} in this tree, but must be a whole number. Use 'ceil' or 'floor'.")
    return int(value)


def _place_genes(frame: Frame, equations: Equations, production: Production) -> None:
    if len(production.values) != len(equations.genes):
        raise InputError(f"'{production.name}' needs a value for each of its genes: use with_values().")
    for (slot, convert), value in zip(equations.genes, production.values, strict=True):
        frame[slot] = convert(value)


def _run(visit: Visit, frame: Frame) -> None:
    steps, suspended = iter(visit[frame[0]]), []
    while True:
        for slot, step in steps:
            if slot:
                frame[slot] = step(frame)
                continue
            at, visit, down, below, above = step
            child = frame[at]
            if down:
                child[down[0]] = frame[down[1]]
            suspended.append((frame, steps, below, above))
            frame, steps = child, iter(visit[child[0]])
            break
        else:
            if not suspended:
                return
            child = frame
            frame, steps, below, above = suspended.pop()
            frame[above] = child[below]


@dataclass(frozen=True, eq=False)
class Attributes:
    """The values at one position of a tree, worked out on first use.

    A set of nodes is `Ranges`, and a set of connections is a tuple of `Block`s.
    """

    _frame: Frame
    _numbering: Numbering

    @cached_property
    def types(self) -> dict[str, str]:
        equations: Equations = self._frame[0]
        return equations.symbol.attributes | {name: value.type for name, value in equations.local.items()}

    @cached_property
    def inherited(self) -> dict[str, Any]:
        symbol: Interface = self._frame[0].symbol
        return self._shown(symbol.inherited, symbol.inputs())

    @cached_property
    def synthesized(self) -> dict[str, Any]:
        symbol: Interface = self._frame[0].symbol
        return self._shown(symbol.synthesized, symbol.outputs())

    @cached_property
    def local(self) -> dict[str, Any]:
        """The production's lets, and the counts and parameters of its terminals."""
        local = {name: value for name, value in self._frame[0].local.items() if value.slot}
        return self._shown({name: value.type for name, value in local.items()}, [each.slot for each in local.values()])

    def _shown(self, types: Mapping[str, str], slots: Sequence[int]) -> dict[str, Any]:
        named = zip(types.items(), slots, strict=True)
        return {name: self._plain(self._frame[slot], type) for (name, type), slot in named}

    def _plain(self, value: Any, type: str) -> Any:
        if type == "nodes":
            return self._numbering[value]
        if type == "connections":
            return blocks(value, self._numbering)
        if type == "number":
            return int(value) if float(value).is_integer() else float(value)
        return bool(value) if type == "flag" else value

    def __repr__(self) -> str:
        return f"Attributes(inherited={self.inherited}, synthesized={self.synthesized}, local={self.local})"
