"""Plans signals that cross a recurrent window, where each position's value follows from its neighbour's.

The group's rules are rehearsed with stand-ins for what arrives. If what leaves depends on them, it is tied back to
them, and the values on that circle become a scan. So a plan doesn't grow with the number of positions.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from graphlib import TopologicalSorter

from .values import Far, Graph, Map, Scan, Value, slot

Rehearsal = Callable[[Sequence[Value]], tuple[Value, ...]]
"""What a group would send through its recurrent windows, given what arrives through them."""


class Recurrences:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._stand_ins: dict[tuple[int, bool], list[Map]] = {}
        self._solved: dict[tuple[Value, ...], list[Value]] = {}

    def solve(self, group: int, backwards: bool, signals: int, rehearse: Rehearsal) -> list[Value]:
        """What arrives. With the same stand-ins each time, a recurrence that hasn't changed is known again."""
        stand_ins = self._stand_ins.setdefault((group, backwards), [_unknown(group) for _ in range(signals)])
        if (leaving := rehearse(stand_ins)) not in self._solved:
            circular = _dependence(stand_ins)
            unknowns = {place: _unknown(group) for place, value in enumerate(leaving) if circular(value)}
            arriving = self._solved[leaving] = [unknowns.get(place, value) for place, value in enumerate(leaving)]
            if unknowns:
                start = len(self._graph.timeline)
                definitions = rehearse(arriving)
                self._tie({unknown: definitions[place] for place, unknown in unknowns.items()}, start, backwards)
        return self._solved[leaving]

    def _tie(self, definitions: dict[Map, Value], start: int, backwards: bool) -> None:
        """Orders the timeline from `start`: what the scan needs, the scan, and what needs the scan."""
        graph, dependent = self._graph, _dependence(definitions)
        new = [entry for entry in graph.timeline[start:] if isinstance(entry, Value)]
        before, waiting = [each for each in new if not dependent(each)], [*definitions.values()]
        members: dict[Value, list[Value]] = {unknown: [value] for unknown, value in definitions.items()}
        while waiting:
            if (value := waiting.pop()) not in members and dependent(value):
                members[value] = list(_read(value, neighbours=False))
                waiting += _read(value, neighbours=True)
        for unknown, value in definitions.items():
            unknown.operands = (value,)
        scanned = [each for each in TopologicalSorter(members).static_order() if each in members]
        del graph.timeline[start:]
        for value in dict.fromkeys([*before, *scanned, *new]):
            graph.record(value)
        graph.scans |= dict.fromkeys(scanned, Scan(start, backwards))


def _unknown(group: int) -> Map:
    """A copy of a value that is named later."""
    unknown = Map("number", group, grid=group)
    unknown.template = slot(0)
    return unknown


def _dependence(unknowns: Iterable[Value]) -> Callable[[Value], bool]:
    found = dict.fromkeys(unknowns, True)

    def depends(value: Value) -> bool:
        if value not in found:
            found[value] = False  # an earlier scan leads back to itself
            found[value] = any(map(depends, value.operands))
        return found[value]

    return depends


def _read(value: Value, neighbours: bool) -> Iterator[Value]:
    """The stored values that it reads at its own position and, if asked, at others."""
    for operand in value.operands:
        if not operand.per_link:
            yield operand
        elif neighbours or not isinstance(operand, Far):
            yield from _read(operand, neighbours)
