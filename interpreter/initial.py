"""Gives lasting memory its first values, which depend on who holds it and not on where an engine keeps it."""

from functools import cache, partial
from typing import Any

import numpy as np

from syntapse.grammar.expression import Expr, evaluate
from syntapse.grammar.spec import Spec
from syntapse.interpreter.chance import Keys, draws
from syntapse.interpreter.contract import Cells, Engine


def initialise(engine: Engine, spec: Spec, keys: Keys) -> None:
    count = cache(engine.count)

    def read(cells: Cells, expr: Expr) -> Any:
        if expr.op == "count":
            return count(expr.name)[cells.owners].astype(float)
        if expr.op == "parameter":
            return _parameter(spec, cells, expr.name)
        if cells.memory.signal:
            details = keys[cells.links >> 1] + (cells.links & 1).view(np.uint64)
        else:
            details = np.zeros(len(cells.owners), np.uint64)
        return draws(keys[cells.owners], expr.name, details, expr.op == "normal")

    with np.errstate(all="ignore"):
        for cells in engine.cells:
            engine.memory[cells.span] = evaluate(cells.memory.initial, partial(read, cells))


def _parameter(spec: Spec, cells: Cells, name: str) -> Any:
    position = cells.program.parameters.index(name)
    populations = [each for each in spec.populations if spec.programs[each.kind] is cells.program]
    values = [population.parameters[position] for population in populations]
    if len(set(values)) == 1:
        return values[0]
    return np.array(values)[np.searchsorted([each.nodes.stop for each in populations], cells.owners, "right")]
