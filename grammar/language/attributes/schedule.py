"""Orders the equations, after Kennedy and Warren, and finds circular ones.

A subtree is visited once for each growing set of inherited attributes that its parent can give it. That
works for every tree if no production has a cycle, even with all the paths through its children at once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from ...diagnostics import Report
from .equations import Equations, circular
from .frames import ChildSlot, Interface

History = tuple[frozenset[int], ...]
"""The slots of the inherited attributes that were known at each visit so far."""
VisitStep = tuple[int, Any]
"""A slot and the closure that fills it, or 0 and a `Descent`."""


class Descent(NamedTuple):
    """A visit to the child whose frame is in `slot`, and the slices that pass down and up."""

    slot: int
    visit: Visit
    down: tuple[slice, slice] | None
    """In the child's frame, then in the parent's."""
    below: slice
    above: slice


class Visit(dict[Equations, tuple[VisitStep, ...]]):
    """What the last visit of a history does in each production, planned on first use."""

    def __init__(self, schedule: VisitSchedule, history: History) -> None:
        self._schedule, self._history = schedule, history

    def __missing__(self, equations: Equations) -> tuple[VisitStep, ...]:
        planner = _Planner(self._schedule, equations)
        steps = self[equations] = [planner.visit(known) for known in self._history][-1]
        return steps


class VisitSchedule:
    def __init__(self, productions: Iterable[Equations], report: Report) -> None:
        self.paths: dict[Interface, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        """By symbol and slot: the inherited attributes that a synthesized one needs in some tree."""
        self._visits: dict[History, Visit] = {}
        users, waiting = defaultdict(list), dict.fromkeys(productions)
        for equations in waiting:
            for child in equations.children:
                users[child.symbol].append(equations)
        circular_ones = set()
        while waiting:
            equations = waiting.popitem()[0]
            try:
                if equations not in circular_ones and self._add_paths(equations):
                    waiting |= dict.fromkeys(users[equations.symbol])
            except CycleError as cycle:
                circular_ones.add(equations)
                with report.catching():
                    raise _cycle_error(equations, cycle.args[1][:0:-1]) from None

    def visit(self, history: History) -> Visit:
        return self._visits.setdefault(history, Visit(self, history))

    def graph(self, equations: Equations) -> dict[int, frozenset[int]]:
        needs = {slot: equation.needs for slot, equation in equations.by_slot.items()}
        for at, symbol in equations.children:
            needs |= {at + slot: frozenset(at + each for each in self.paths[symbol][slot]) for slot in symbol.outputs()}
        return needs

    def _add_paths(self, equations: Equations) -> bool:
        graph, symbol = self.graph(equations), equations.symbol
        reached = defaultdict(set, {slot: {slot} for slot in symbol.inputs()})
        for slot in TopologicalSorter(graph).static_order():
            reached[slot].update(*(reached[each] for each in graph.get(slot, ())))
        grown = [slot for slot in symbol.outputs() if not reached[slot] <= self.paths[symbol][slot]]
        for slot in grown:
            self.paths[symbol][slot] |= reached[slot]
        return bool(grown)


def _cycle_error(equations: Equations, cycle: list[int]) -> Exception:
    written = [slot for slot in cycle if slot in equations.by_slot]
    first = min(written, key=lambda slot: equations.by_slot[slot].place)
    cycle = cycle[cycle.index(first) :] + cycle[: cycle.index(first) + 1]
    names = [equations.names[slot] + ("" if slot in written else ", which in its subtree") for slot in cycle]
    return circular(equations.by_slot[first].place, names)


class _Planner:
    """Plays the visits to one production, doing in each all that can be done."""

    def __init__(self, schedule: VisitSchedule, equations: Equations) -> None:
        self.schedule, self.equations = schedule, equations
        self.graph = schedule.graph(equations)
        self.order = [slot for slot in TopologicalSorter(self.graph).static_order() if slot in equations.by_slot]
        self.missing = {*self.graph, *equations.symbol.inputs()}
        self.histories: dict[ChildSlot, History] = dict.fromkeys(equations.children, ())

    def visit(self, inherited: frozenset[int]) -> tuple[VisitStep, ...]:
        self.missing -= inherited
        steps: list[VisitStep] = []
        while True:
            for slot in self.order:
                if self._ready(slot):
                    self.missing.remove(slot)
                    steps.append((slot, self.equations.by_slot[slot].compute))
            if not (child := self._next_child()):
                return tuple(steps)
            steps.append((0, self._descend(child)))

    def _ready(self, slot: int) -> bool:
        return slot in self.missing and self.missing.isdisjoint(self.graph[slot])

    def _next_child(self) -> ChildSlot | None:
        """One that can be finished, or else one that has something new to give."""
        for child in self.histories:
            if self.missing.isdisjoint(child.symbol.inputs(child.slot)):
                return child
        return next((each for each in self.histories if any(map(self._ready, each.symbol.outputs(each.slot)))), None)

    def _descend(self, child: ChildSlot) -> Descent:
        at, symbol = child
        known = frozenset(slot for slot in symbol.inputs() if at + slot not in self.missing)
        history = self.histories[child] = (*self.histories[child], known)
        if len(known) == len(symbol.inherited):
            del self.histories[child]
        self.missing -= {slot for slot in symbol.outputs(at) if self._ready(slot)}
        spans = symbol.inputs(), symbol.inputs(at), symbol.outputs(), symbol.outputs(at)
        into, out_of, below, above = (slice(span.start, span.stop) for span in spans)
        return Descent(at, self.schedule.visit(history), (into, out_of) if known else None, below, above)
