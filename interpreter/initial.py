"""Gives lasting memory its first values, which depend on who holds it and not on where an engine keeps it."""

from functools import cache, partial
from typing import Any

import numpy as np

from ..grammar.ir.expression import Expr, evaluate
from ..grammar.ir.program import Program
from ..grammar.ir.spec import Spec
from .contract import Cells, Engine
from .noise import Keys, draws


def initialise(engine: Engine, spec: Spec, keys: Keys) -> None:
    count, parameter = cache(engine.count), cache(partial(_parameter, spec))

    def read(cells: Cells, expr: Expr) -> Any:
        if expr.op == "count":
            return count(expr.name)[cells.owners].astype(float)
        if expr.op == "index":
            starts = np.array([population.nodes.start for population in spec.populations])
            return cells.owners - starts[np.searchsorted(starts, cells.owners, "right") - 1]
        taps = 0 if cells.holders.taps is None else cells.holders.taps
        if expr.op == "tap":
            return taps
        if expr.op == "parameter":
            values = parameter(cells.program, expr.name)
            return values[cells.owners] if isinstance(values, np.ndarray) else values
        if cells.memory.signal:
            details = keys[cells.links >> 1] + ((cells.links & 1) + 2 * taps).view(np.uint64)
        else:
            details = np.zeros(len(cells.owners), np.uint64)
        return draws(keys[cells.owners], expr.name, details, expr.op == "normal")

    with np.errstate(all="ignore"):
        for cells in engine.cells:
            engine.memory[cells.span] = evaluate(cells.memory.initial, partial(read, cells))


def _parameter(spec: Spec, program: Program, name: str) -> Any:
    """Its value if all the program's nodes agree, and otherwise an array with a place for every node."""
    position = program.parameters.index(name)
    kinds = [kind for kind, each in spec.programs.items() if each is program]
    first, *others = {each.parameters[position] for each in spec.populations if each.kind in kinds}
    if not others:
        return first
    values = [each.parameters[position] if each.kind in kinds else first for each in spec.populations]
    return np.repeat(values, [len(each.nodes) for each in spec.populations])
