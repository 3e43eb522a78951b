"""Decides which values of a routine are stored, and which steps share a loop over positions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ..plan.groups import Groups
from ..plan.values import Effect, Fold, Links, Map, Scan, Stored, Through, Timeline, Value
from .links import own_values

Step = Value | Effect
Term = tuple[Value, Links]
_MOST_FUSED = 4
"""A longer chain of values makes a line too long to read."""


class Sweep(NamedTuple):
    """Steps that are all taken for one position, and then for the next."""

    steps: Timeline
    positions: int
    backwards: bool


class Steps:
    """A value with a single user is fused: it is computed in that user's loop, and never stored."""

    def __init__(self, sections: list[Timeline], scans: dict[Value, Scan], groups: Groups) -> None:
        self._groups, self._scans = groups, scans
        self.fused = self._fusible(sections)
        self.sections = [self._sweeps([step for step in each if step not in self.fused]) for each in sections]
        self.last_reader: dict[Value, Step] = {}
        self.whole: set[Value] = set()
        """The values that are kept for all positions. Any other is needed only at the one that its sweep is at."""
        for sweep in (sweep for section in self.sections for sweep in section):
            members = set(sweep.steps)
            for step in sweep.steps:
                for value, through_links in self.sources(step):
                    self.last_reader[value] = step
                    if through_links or value not in members:
                        self.whole.add(value)

    def width(self, value: Value) -> int:
        return 1 if value.axis is None else self._groups.widths[value.axis]

    def positions(self, step: Step) -> int:
        return 1 if step.grid is None else self._groups.positions[step.grid]

    def sources(self, step: Step) -> Iterator[tuple[Value, bool]]:
        """The stored values that a step reads, each with whether it does so through links."""
        for value, through_links in _reads(step):
            yield from self.sources(value) if value in self.fused else [(value, through_links)]

    def needs_loop(self, term: Term) -> bool:
        value, links = term
        return isinstance(links, Through) or (value.per_link and links is not None and self._groups.widths[links] > 1)

    def is_flat(self, value: Value) -> bool:
        return not (isinstance(value, Fold) and any(map(self.needs_loop, terms(value))))

    def _fusible(self, sections: list[Timeline]) -> set[Value]:
        users: dict[Value, list[Step | None]] = defaultdict(list)
        section = {step: number for number, steps in enumerate(sections) for step in steps}
        for step in section:
            for value, through_links in _reads(step):
                fits = not through_links and section.get(value) == section[step] and self._fits(value, step)
                users[value].append(step if fits else None)
        depths: dict[Value, int] = {}
        for each in section:
            if isinstance(each, Value) and len(users[each]) == 1 and (user := users[each][0]):
                depth = 1 + max(depths.get(operand, 0) for operand in each.operands)
                if depth <= _MOST_FUSED and (self.is_flat(each) or self._is_added(each, user, users)):
                    depths[each] = depth
        return set(depths)

    def _fits(self, value: Value, user: Step) -> bool:
        """A write to memory takes only stored values, since they may have read what another write replaces."""
        like = user.writes[0][0] if isinstance(user, Effect) else user
        same = (self.width(value), self.positions(value)) == (self.width(like), self.positions(like))
        return same and not isinstance(like, Stored)

    def _is_added(self, total: Value, user: Step, users: dict[Value, list[Step | None]]) -> bool:
        """A sum that is only added to something starts from that, as a layer starts from its biases."""
        adds = isinstance(user, Map) and (user.template.op, user.template.depth, len(user.operands)) == ("add", 2, 2)
        if not (adds and isinstance(user, Map) and isinstance(total, Fold) and total.reduction == "sum"):
            return False
        users[user].append(None)  # it now has loops of its own
        return True

    def _sweeps(self, steps: Timeline) -> list[Sweep]:
        sweeps: list[Sweep] = []
        for scan, together in groupby(steps, lambda step: isinstance(step, Value) and self._scans.get(step)):
            for unit in [list(together)] if scan else [[step] for step in together]:
                new = Sweep(unit, self.positions(unit[0]), bool(scan and scan.backwards))
                far = {value for step in unit for value, through_links in self.sources(step) if through_links}
                if sweeps and new.positions > 1 and sweeps[-1][1:] == new[1:] and far.isdisjoint(sweeps[-1].steps):
                    sweeps[-1].steps.extend(unit)
                else:
                    sweeps.append(new)
        return sweeps


def terms(fold: Fold) -> list[Term]:
    return list(zip(fold.operands, fold.fars, strict=True))


def _reads(step: Step) -> Iterator[tuple[Value, bool]]:
    """The nodes' own values that a step is made from, each with whether it is read in a loop over links."""
    if isinstance(step, Effect):
        operands = [(value, False) for _, value in step.writes]
    elif isinstance(step, Fold):
        operands = [(value, isinstance(links, Through)) for value, links in terms(step)]
    else:
        operands = [(value, False) for value in step.operands]
    for value, on_window in operands:
        yield from ((each, on_window or value.per_link) for each in own_values(value))
