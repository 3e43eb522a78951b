"""Dividing a table's rows so that the score is honest: by time, subject and copies, where the table has them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...grammar.errors import InputError
from ..tables.table import Table
from ..tables.text import MISSING, Text, listed
from . import splits
from .config import TaskConfig
from .features import Numeric, read_numeric
from .identifiers import copies, identities, linked, subject_codes, subjects_by_content
from .metrics import Array
from .timeline import find_timeline, sorted_times

_SAMPLED_ROWS = 5000


class Division(NamedTuple):
    split: Array
    """Each row's part, or −1 if it has no target."""
    groups: Array
    """Each row's group. Most rows have one of their own."""
    left_out: list[str]
    shuffled: bool
    manner: str
    notes: list[str]


@dataclass(frozen=True)
class Divider:
    table: Table
    config: TaskConfig
    seed: int
    rows: Array
    """Those that have a target."""
    truth: Array | Text
    shares: splits.Shares

    def divide(self, names: list[str], own_tables: list[Table]) -> Division:
        """`own_tables` are the user's validation and test rows."""
        table, classes = self.table, self._classes
        group = self._group(own_tables)
        identifiers = {name: codes for name in names if name not in group and (codes := self._ids(name)) is not None}
        left_out = [*group, *identifiers]
        inputs = [name for name in names if name not in left_out]
        timeline = find_timeline(table, inputs, self.config, self.rows)
        groups, kept = self._groups(group, identifiers, inputs if timeline.times is None else [])
        tied = groups if kept else None
        notes = self._identifier_notes(identifiers, groups, own_tables) + timeline.notes
        split, stratified = self._cut(tied, timeline.times), classes is not None and timeline.times is None
        if classes is not None and timeline.times is not None:
            if stretches := splits.in_stretches(timeline.times, classes):
                left_out += timeline.columns
                notes.append(f"Left out, since the classes come in stretches of time: {listed(timeline.columns)}.")
            if stratified := stretches or splits.starves_a_class(split, classes):
                split = self._cut(tied, splits.within_classes(timeline.times, classes))
        # Weeks and quarters are text, and those to come would be unseen categories.
        if periods := [name for name in timeline.columns if not self._numeric(name)]:
            left_out += periods
            notes.append(f"Left out, and used only to order the rows: {listed(periods)}.")
        manner = splits.manner(self.seed, stratified, next(iter(timeline.columns), None))
        manner += f", keeping {' and '.join(kept)} together" if kept else ""
        return Division(self._placed(split), self._placed(groups), left_out, not timeline.columns, manner, notes)

    def as_stored(self, manner: str) -> Division:
        """As a run of format 1 had it: by the option 'group', and the time column that its description names."""
        times = None
        if self.config.time is not None:
            times = find_timeline(self.table, [], self.config, self.rows).times
        elif named := re.search(r"in order of '(.*?)'(,|$)", manner):
            times = sorted_times(self.table, self.table.find(named[1], "time"), self.config, self.rows)
        groups = next(iter(self._group([]).values()), None)
        split = self._placed(self._cut(groups, times))
        return Division(split, np.arange(len(split)), [], groups is None and times is None, "as stored", [])

    @property
    def _classes(self) -> Array | None:
        return self.truth.codes if isinstance(self.truth, Text) else None

    def _cut(self, groups: Array | None, times: Array | None) -> Array:
        return splits.divide(len(self.rows), self.shares, self.seed, self._classes, groups, times)

    def _placed(self, values: Array) -> Array:
        placed = np.full(self.table.rows, -1)
        placed[self.rows] = values
        return placed

    def _group(self, own_tables: list[Table]) -> dict[str, Array]:
        """The column that the option 'group' names, if it names one."""
        if self.config.group is None:
            return {}
        name = self.table.find(self.config.group, "group")
        refuse_shared_groups(name, self.table, own_tables)
        return {name: self.table.text(name).folded().codes[self.rows]}

    def _ids(self, name: str) -> Array | None:
        table, config = self.table, self.config
        if name in map(table.match, (*config.numbers, *config.categories)) or table.declared.get(name) == "numbers":
            return None
        codes = identities(table, name, self.rows)
        return codes if config.guess or codes is None or not self._numeric(name) else None

    def _groups(
        self, group: dict[str, Array], identifiers: dict[str, Array], inputs: list[str]
    ) -> tuple[Array, list[str]]:
        """Each row's group, and in words what is kept together. Copies are looked for in `inputs`."""
        groups, kept = next(iter(group.values()), np.arange(len(self.rows))), [f"each '{name}'" for name in group]
        coarsest_first = sorted(identifiers, key=lambda name: (len(np.unique(identifiers[name])), name))
        truth = _values(self.truth)
        ties = {f"each '{name}'": identifiers[name] for name in coarsest_first}
        ties["copies"] = copies((_values(column) for _, column in self._cells(inputs)), truth)
        for words, codes in ties.items():
            groups, kept = _joined(groups, kept, codes, words)
        if self.config.guess and isinstance(self.truth, Text) and not group:
            some = np.random.default_rng(0).permutation(np.unique(groups, return_index=True)[1])[:_SAMPLED_ROWS]
            cells = self._cells([name for name in inputs if name not in self.table.declared])
            if name := subjects_by_content({name: column[some] for name, column in cells}, truth[some]):
                codes = subject_codes(self.table.text(name)[self.rows].folded(MISSING))
                groups, kept = _joined(groups, kept, codes, f"each '{name}'")
        return groups, kept

    def _cells(self, names: list[str]) -> Iterator[tuple[str, Array | Text]]:
        """Text that is mostly unique is no input, so it is passed over."""
        for name in names:
            if self.table.declared.get(name) != "categories" and (numeric := self._numeric(name)):
                yield name, numeric.values[self.rows]
            elif 2 * (np.bincount((text := self.table.text(name)[self.rows]).codes) == 1).sum() <= len(text):
                yield name, text.folded(MISSING)

    def _numeric(self, name: str) -> Numeric | None:
        return read_numeric(self.table, name, self.config, self.rows)

    def _identifier_notes(self, identifiers: dict[str, Array], groups: Array, own_tables: list[Table]) -> list[str]:
        notes = [f"Left out as identifiers (the option 'numbers' or 'categories' keeps one): {listed(identifiers)}."]
        for name, codes in identifiers.items():
            repeated = len(np.unique(codes)) < len(codes)
            parted = repeated and len(np.unique(linked(groups, codes))) < len(np.unique(groups))
            if parted or (repeated and any(own.match(name) and _shared(name, own, [self.table]) for own in own_tables)):
                notes.append(f"Rows of one '{name}' are in several parts, so the score is not that for a new one.")
        return notes if identifiers else []


def refuse_shared_groups(name: str, table: Table, own_tables: list[Table]) -> None:
    for number, own in enumerate(own_tables):
        if shared := _shared(own.find(name, "group"), own, [table, *own_tables[:number]]):
            raise InputError(
                f"A group must stay in one part, but {own.source} shares {listed(shared, 3)} "
                f"in '{name}' with another part."
            )


def _values(column: Array | Text) -> Array:
    return column.codes if isinstance(column, Text) else column


def _joined(groups: Array, kept: list[str], codes: Array, words: str) -> tuple[Array, list[str]]:
    """With the rows of each code tied too, if that adds anything."""
    if (np.diff(codes) > 0).all():
        return groups, kept
    sizes = np.bincount(joined := linked(groups, codes))
    # Two kinds of ties, as of users and of films, may join nearly all rows, which can't then be divided.
    if len(sizes) < len(np.unique(groups)) and (not kept or sizes.max() <= len(joined) / 2):
        return joined, [*kept, words]
    return groups, kept


def _shared(name: str, table: Table, others: list[Table]) -> list[str]:
    """The values of a column that any of the other tables has too."""
    own, *theirs = (set(each.text(each.find(name, "group")).folded().values) for each in (table, *others))
    return sorted(own & set().union(*theirs))
