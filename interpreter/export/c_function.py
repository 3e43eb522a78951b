"""Renders one routine of a plan as the body of a C function.

A stored value is a loop over its nodes, `j`, and a reduction has another over the far nodes, `k`. On a grid both lie
inside a loop over the positions, `p`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import partial, reduce
from math import nan
from typing import NamedTuple

from ...grammar.ir.expression import Expr, call, constant, substitute
from ...grammar.ir.operators import REDUCTIONS
from ..plan.planning import Routine
from ..plan.values import (
    TRUE,
    Column,
    Constant,
    Effect,
    Far,
    Fold,
    Given,
    Graph,
    Map,
    Stored,
    Through,
    Timeline,
    Value,
    Variable,
    known,
)
from .c_memory import Memory, Place, Scratch
from .c_steps import Steps, Sweep, Term, terms
from .c_text import assignments, block, loop, plus, times, variable
from .c_windows import TapLoops
from .links import matrix_product


class _End(NamedTuple):
    """The indexes of a node at one end of a link. An index is "" where it can only be 0."""

    position: str = ""
    node: str = ""


class _Link(NamedTuple):
    own: _End
    far: _End = _End()
    tap: str = ""


_HERE = _Link(_End("p", "j"))


class Function:
    def __init__(self, routine: Routine, memory: Memory) -> None:
        self._memory, self._network, self._groups = memory, memory.network, memory.network.storage.groups
        self._scratch, self._scalars, self._variables, self._names = Scratch(), 0, 0, 0
        self._places: dict[Value, Place] = {}
        self._steps = Steps(self._sections(routine), routine.scans, self._groups)
        self._steps.whole.update(self._places)
        before, cycle, after = self._steps.sections
        lines = [*self._sweeps(before, set()), *self._settle(cycle, routine.cycles), *self._sweeps(after, set())]
        sizes = {"scratch": self._scratch.size, "now": self._variables, "next": self._variables}
        self.lines = [f"float {name}[{size}];" for name, size in sizes.items() if size] + lines
        self.stack_floats = sum(sizes.values()) + self._scalars

    def _sections(self, routine: Routine) -> list[Timeline]:
        """The steps before, in and after the loop, with those that set its variables and the outputs."""

        def copy(value: Value, target: Value, place: Place) -> Effect:
            self._places[target] = place
            return Effect(target.axis, [(target, value)], TRUE, summed=False, grid=target.grid)

        before, cycle, graph = list(routine.once), list(routine.looped), Graph()
        for each, (first, following) in routine.variables.items():
            before.append(copy(first, each, Place("now", self._variables)))
            cycle.append(
                copy(following, Variable(each.type, each.axis, grid=each.grid), Place("next", self._variables))
            )
            width = 1 if each.axis is None else self._groups.widths[each.axis]
            self._variables += width * (1 if each.grid is None else self._groups.positions[each.grid])
        for group, value, arrived in routine.outputs:
            place = Place("y", self._network.storage.column("output", group))
            value = graph.choose(arrived, value, known(constant(nan)))
            graph.record(copy(value, Variable(value.type, group, grid=group), place))
        after = graph.timeline + routine.finish
        return [before, cycle, after] if cycle else [before + after, [], []]

    # ---- Statements. `kept` are the places that an enclosing loop will read again.

    def _settle(self, cycle: list[Sweep], cycles: int) -> list[str]:
        body = self._sweeps(cycle, kept=set(self._scratch.taken))
        self._release(step for sweep in cycle for step in sweep.steps)
        if not self._variables:
            return body
        advance = ["moved |= now[j] != next[j];", "now[j] = next[j];"]
        body += [
            "int moved = 0;",
            *block(f"for (int j = 0; j < {self._variables}; j++)", advance),
            "if (!moved) break;",
        ]
        return block(f"for (long cycle = 0; cycle < {cycles}; cycle++)", body)

    def _sweeps(self, sweeps: list[Sweep], kept: set[Place]) -> list[str]:
        lines: list[str] = []
        for steps, positions, backwards in sweeps:
            if positions == 1:
                lines += self._each(steps, kept)
                continue
            for step in steps:
                if isinstance(step, Value) and step in self._steps.whole:
                    lines.append(self._declare(step, positions * self._steps.width(step)))
            head = f"{positions - 1}; p >= 0; p--" if backwards else f"0; p < {positions}; p++"
            lines += block(f"for (long p = {head})", self._each(steps, set(self._scratch.taken)))
            self._release(steps, kept)
        return lines

    def _each(self, steps: Timeline, kept: set[Place]) -> list[str]:
        lines: list[str] = []
        for step in steps:
            lines += self._write(step) if isinstance(step, Effect) else self._compute(step, kept)
            self._release([step], kept)
        return lines

    def _ending(self, step: Value | Effect, kept: Iterable[Place]) -> list[Value]:
        """The values in scratch that no later step reads."""
        last = (value for value, _ in self._steps.sources(step) if self._steps.last_reader[value] is step)
        return [each for each in last if (place := self._places.get(each)) in self._scratch.taken and place not in kept]

    def _release(self, steps: Iterable[Value | Effect], kept: Iterable[Place] = ()) -> None:
        for value in [value for step in steps for value in self._ending(step, kept)]:
            if place := self._places.pop(value, None):
                del self._scratch.taken[place]

    def _declare(self, value: Value, size: int) -> str:
        self._names += 1
        place = self._places[value] = Place(f"v{self._names}", scalar=size == 1)
        if place.scalar:
            self._scalars += 1
            return f"float {place.array};"
        return f"float *const {place.array} = {Place('scratch', self._scratch.take(place, size)).pointer()};"

    def _write(self, effect: Effect) -> list[str]:
        """Links come first, since their values may read their nodes' memory."""
        by_port: dict[tuple[int, int] | None, list[tuple[Value, Value]]] = defaultdict(list)
        for target, value in sorted(effect.writes, key=lambda write: not write[0].per_link):
            port = target.port if isinstance(target, Stored) and target.per_link else None
            by_port[(port.number, port.far) if port else None].append((target, value))
        lines = []
        for ends, writes in by_port.items():
            rows = self._groups.widths[ends[1]] if ends else 1
            link = _HERE._replace(far=_End("", "k" * (rows > 1)))
            targets = [self._element(target, link).reads[0].name for target, _ in writes]
            body = assignments(targets, [self._expression(value, link) for _, value in writes])
            lines += _loops(rows, self._steps.width(writes[0][0]), body)
        return lines

    def _compute(self, value: Value, kept: set[Place]) -> list[str]:
        width, (reduction, parts) = self._steps.width(value), self._reduction(value)
        flat = [term for term in parts if not self._steps.needs_loop(term)]
        looped = [term for term in parts if term not in flat]
        first = self._combined(reduction, flat) if parts else self._formula(value, _HERE)
        spent = [each for each, through_links in self._steps.sources(value) if through_links]
        spent = [each for each in self._ending(value, kept) if each not in spent and self._steps.width(each) == width]
        lines = []
        if value not in self._places:
            if spent and not looped:
                self._places[value] = self._places.pop(spent[0])
            else:
                lines.append(self._declare(value, width))
        total = self._element(value, _HERE)
        target, out = total.reads[0].name, self._pointer(value, "p")
        start = self._pointer(flat[0][0], "p") if len(flat) == 1 and flat[0][1] is None else None
        starts_dense = looped and isinstance(looped[0][1], int) and self._factors(reduction, looped[0], width)
        if not (start and starts_dense and self._steps.width(flat[0][0]) == width):
            start, setting = out, loop("j", width, assignments([target], [first]))
            lines = [f"float {setting[0]}"] if lines == [f"float {target};"] and len(setting) == 1 else lines + setting
        for term in looped:
            lines += self._reduce(reduction, term, total, width, f"{out}, {start}")
            start = out
        return lines

    def _reduction(self, value: Value) -> tuple[str, list[Term]]:
        """With no terms if the value is no reduction, and no sum is fused into it."""
        if isinstance(value, Fold):
            return value.reduction, terms(value)
        fused = (each for each in value.operands if each in self._steps.fused)
        sums: dict[Value, list[Term]] = {
            each: terms(each) for each in fused if isinstance(each, Fold) and not self._steps.is_flat(each)
        }
        return "sum", [term for each in value.operands for term in sums.get(each, [(each, None)])] if sums else []

    def _reduce(self, reduction: str, term: Term, total: Expr, width: int, out_and_start: str) -> list[str]:
        value, links = term
        assert links is not None
        taps = (
            TapLoops(self._groups.windows[links.port >> 1], links.port % 2 == 1) if isinstance(links, Through) else None
        )
        paired = isinstance(links, Through) and links.paired
        rows = 1 if paired else self._groups.widths[links.far if isinstance(links, Through) else links]
        far = _End(taps.far if taps else "", "j" * (width > 1) if paired else "k" * (rows > 1))
        link = _Link(_HERE.own, far, taps.tap if taps else "")
        if factors := self._factors(reduction, term, width):
            weights, signals = self._memory.matrix(factors[0]), self._pointer(factors[1], far.position)
            arrays = [weights.place.pointer(times(link.tap, rows * width)), weights.scales and weights.scales.pointer()]
            arguments = [out_and_start, *filter(None, arrays), signals, rows, width]
            body = [f"{self._memory.dense(weights)}({', '.join(map(str, arguments))});"]
        else:
            update = call(REDUCTIONS[reduction].combine, total, self._expression(value, link))
            body = _loops(rows, width, assignments([total.reads[0].name], [update]))
        return taps.around(body) if taps else body

    def _factors(self, reduction: str, term: Term, width: int) -> tuple[Stored, Value] | None:
        """The weights and the signals, if the term is a dense layer's."""
        factors = matrix_product(term[0]) if reduction == "sum" and width > 1 else None
        if factors and isinstance(weights := factors[0], Stored) and weights.port and not weights.port.paired:
            rows = self._groups.widths[weights.port.far]
            return (weights, factors[1]) if self._steps.width(factors[1]) == rows > 1 else None
        return None

    # ---- Expressions

    def _place(self, value: Value, position: str) -> tuple[Place, str]:
        """Where a value lies, and the offset of one position in it."""
        if isinstance(value, Stored):
            return self._memory.matrix(value).place, ""
        by_position = self._steps.positions(value) > 1 and value in self._steps.whole
        offset = times(position * by_position, self._steps.width(value))
        if isinstance(value, Column):
            assert value.axis is not None
            return Place("x", self._network.storage.column("input", value.axis)), offset
        return self._places[value], offset

    def _pointer(self, value: Value, position: str) -> str | None:
        if not (isinstance(value, Stored | Column) or value in self._places):
            return None
        place, offset = self._place(value, position)
        return place.pointer(offset)

    def _element(self, value: Value, link: _Link) -> Expr:
        width = self._steps.width(value)
        node = link.own.node * (width > 1)
        if not isinstance(value, Stored):
            place, offset = self._place(value, link.own.position)
            return variable(place.at(offset, node), value.type)
        row = ""
        if value.per_link and value.port:
            far = 1 if value.port.paired else self._groups.widths[value.port.far]
            row = plus(times(link.tap, far), link.far.node * (far > 1))
        element = self._memory.matrix(value).at(times(row, width), node)
        return call("less", constant(0), element) if value.type == "flag" else element

    def _expression(self, value: Value, link: _Link) -> Expr:
        if isinstance(value, Constant):
            return value.constant
        if isinstance(value, Given):
            return constant(self._network.scalar(value))
        if isinstance(value, Far):
            return self._expression(value.operands[0], _Link(link.far, link.own, link.tap))
        if value in self._steps.fused or (isinstance(value, Map) and value.per_link):
            return self._formula(value, link)
        return self._element(value, link)

    def _formula(self, value: Value, link: _Link) -> Expr:
        if isinstance(value, Fold):
            return self._combined(value.reduction, terms(value))
        assert isinstance(value, Map)
        reads = {read: self._expression(value.operands[read.name], link) for read in value.template.reads}
        return substitute(value.template, reads, call)

    def _combined(self, reduction: str, flat: list[Term]) -> Expr:
        """A term that is the same on all its links is multiplied by their number."""
        parts = []
        for value, links in flat:
            part, count = self._expression(value, _HERE), self._groups.widths[links] if isinstance(links, int) else 1
            parts.append(part if count == 1 else call("multiply", part, constant(count)))
        how = REDUCTIONS[reduction]
        return reduce(partial(call, how.combine), parts) if parts else constant(how.empty)


def _loops(rows: int, columns: int, body: list[str]) -> list[str]:
    if rows == 1 or columns == 1:
        return loop("j" if rows == 1 else "k", rows * columns, body)
    return block(f"for (int k = 0; k < {rows}; k++)", loop("j", columns, body))
