"""What each column is taken for, and its encoding. Both follow from the training rows alone."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import numpy as np

from ..tables.dates import read_dates
from ..tables.table import NumberTable, Parsed, Table
from ..tables.text import MISSING, Text, counted, fold, listed
from .cells import finite, strays
from .config import TaskConfig
from .encoding import MARGIN, CategoryColumn, Column, NumberColumn
from .identifiers import name_words
from .metrics import Array

MOST_CATEGORIES = 256
_SAMPLED_ROWS = 20_000
_UNIT = re.compile(r"[^\w]{0,3}\d[\d.,\s]*?(\s*[^\d\s.,][^\d]{0,9}[23]?)")
STAMP_WORDS = {"time", "timestamp", "datetime", "date", "epoch", "ts", "unix", "unixtime", "at"}
_CYCLES = {"hour": (60.0, 1440), "weekday": (86400.0, 7), "season": (86400 * 365.2425 / 365, 365)}
"""The seconds in a step, and the steps in a turn."""


@dataclass(frozen=True)
class Numeric:
    """A column that was found to hold numbers or dates."""

    values: Array
    strays: Counter[str]
    unit: str = ""
    date_format: str | None = None


_FOUND: WeakKeyDictionary[Table, dict[Hashable, Numeric | None]] = WeakKeyDictionary()


def read_numeric(table: Table, name: str, config: TaskConfig, rows: Array, forced: bool = False) -> Numeric | None:
    """The whole column as numbers or dates, if that is what `rows` hold."""
    rows = rows[:: len(rows) // _SAMPLED_ROWS + 1]
    if isinstance(table, NumberTable):
        return _read_numeric(table, name, config, rows, forced)
    # Finding out what text holds is slow, and the split asks several times.
    found, key = _FOUND.setdefault(table, {}), (name, config, hash(rows.tobytes()), forced)
    if key not in found:
        found[key] = _read_numeric(table, name, config, rows, forced)
    return found[key]


def _read_numeric(table: Table, name: str, config: TaskConfig, rows: Array, forced: bool) -> Numeric | None:
    def numeric(parsed: Parsed, unit: str = "", date_format: str | None = None) -> Numeric:
        values = finite(table, name, parsed, config.missing)
        return Numeric(values, strays(parsed, config.missing), unit or parsed.currency, date_format)

    def numbers(parsed: Parsed, unit: str = "") -> Numeric | None:
        # Among a few values, as in 1, 2 and >2, a bound is a category of its own.
        few = len(np.unique(parsed.values[rows])) <= 10 and np.isfinite(parsed.values[rows]).any()
        banded = few and not np.array_equal(table.numbers(name, unit).values[rows], parsed.values[rows], equal_nan=True)
        return numeric(parsed, unit) if not banded and _mostly_read(parsed, config.missing, rows) else None

    parsed = table.numbers(name, bounds=True)
    if found := numbers(parsed):
        return found
    unread = strays(parsed, config.missing, rows)
    # Beside many bare numbers, the k of 12k would be a factor and no unit.
    bare = np.count_nonzero(np.nan_to_num(parsed.values[rows]))
    unit = _common_unit(unread) if 9 * bare <= unread.total() else ""
    if unit and (found := numbers(table.numbers(name, unit, bounds=True), unit)):
        return found
    if forced:
        return numeric(parsed)
    dates = read_dates(table, name, config.date_format)
    if dates and _mostly_read(dates.parsed, config.missing, rows):
        return numeric(dates.parsed, date_format=dates.format)
    return None


def _mostly_read(parsed: Parsed, missing: tuple[str, ...], rows: Array) -> bool:
    """Whether the other cells are few, or are a few words, such as 'not measured', among many values."""
    values, unread = parsed.values[rows], strays(parsed, missing, rows)
    read = values[~np.isnan(values)]
    return 9 * unread.total() <= len(read) or (len(unread) <= 3 and len(np.unique(read)) > 10)


def _common_unit(unread: Counter[str]) -> str:
    units = Counter(found[1].strip() for cell in unread if (found := _UNIT.fullmatch(cell.strip())))
    return next((unit for unit, count in units.most_common(1) if 2 * count > len(unread)), "")


def unix_second(name: str, values: Array) -> float | None:
    """What a second is in the column's unit, if it is named like a time and holds Unix times from 1998 to 2049."""
    if STAMP_WORDS.isdisjoint(name_words(name)):
        return None
    return next((unit for unit in (1, 1e3, 1e6, 1e9) if 9e8 < values.min() / unit <= values.max() / unit < 2.5e9), None)


def _cycles(times: Array, second: float) -> dict[str, tuple[float, int]]:
    """Those that vary and that the times go round. Of part of a turn, the time itself says as much."""
    return {
        name: (step * second, steps)
        for name, (step, steps) in _CYCLES.items()
        if np.ptp(times) >= 0.85 * step * second * steps and np.ptp(np.floor(times / (step * second)) % steps) > 0
    }


@dataclass
class Features:
    """Gathers the encodings of a table's columns, and what there is to say about them."""

    table: Table
    config: TaskConfig
    training: Array
    groups: Array
    """For each training row. A category that only one group has is of no use for any other."""
    columns: list[Column] = field(default_factory=list)
    cells: dict[str, Array | Text] = field(default_factory=dict)
    remarks: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """For each remark, the columns that it is true of."""
    warnings: list[str] = field(default_factory=list)
    order: tuple[str, ...] = ()
    """The columns that were tried, as the table has them."""

    @property
    def notes(self) -> list[str]:
        return [f"{remark}: {listed(names)}." for remark, names in self.remarks.items()] + self.warnings

    def add(self, name: str) -> None:
        declared = self.table.declared.get(name)
        numeric = None
        if declared != "categories":
            numeric = read_numeric(self.table, name, self.config, self.training, forced=bool(declared))
        if numeric is not None:
            self._add_numbers(name, numeric)
            return
        self._add_categories(name, forced=bool(declared))
        if not declared:
            self._warn_of_numbers(name)

    def _add_numbers(self, name: str, numeric: Numeric) -> None:
        known = numeric.values[self.training]
        present = known[~np.isnan(known)]
        if len(present) == 0 or (len(present) == len(known) and known.min() == known.max()):
            self.remarks["Left out as constant or empty"].append(name)
            return
        second = 1 if numeric.date_format else self.config.guess and unix_second(name, present)
        cycles = _cycles(present, second) if second else {}
        column = replace(
            # Every later date lies outside the training range, so a trend is not carried on at all.
            NumberColumn.of(name, known, margin=0 if second else MARGIN),
            kind="number" if numeric.date_format is None else "date",
            unit=numeric.unit,
            date_format=numeric.date_format,
            strays=tuple(sorted(set(map(fold, numeric.strays)))),
            cycles=tuple(cycles.values()),
        )
        self.cells[name] = numeric.values
        self.columns.append(column)
        if second:
            self.remarks[", with the ".join(filter(None, ["Read as dates", " and ".join(cycles)]))].append(name)
        self._remark_on(column, numeric.strays)

    def _remark_on(self, column: NumberColumn, unread: Counter[str]) -> None:
        if column.unit:
            self.remarks[f"Read as numbers of {listed([column.unit])}"].append(column.name)
        if column.flagged:
            self.remarks["Missing values were given the training median in"].append(column.name)
        if unread:
            self.warnings.append(
                f"In '{column.name}', {counted(unread.total(), 'cell')} with no {column.kind} counted as missing: "
                f"{listed(sorted(unread), 3)}."
            )

    def _warn_of_numbers(self, name: str) -> None:
        parsed = self.table.numbers(name, bounds=True)
        read = parsed.values[self.training][~np.isnan(parsed.values[self.training])]
        if len(np.unique(read)) <= 10:
            return
        if len(read) >= (unread := strays(parsed, self.config.missing, self.training)).total():
            self.warnings.append(
                f"'{name}' is mostly numbers, but was taken for text because of {listed(sorted(unread), 3)}. "
                "The option 'numbers' counts those as missing."
            )

    def _add_categories(self, name: str, forced: bool) -> None:
        written = self.table.text(name)
        text = written.folded(MISSING.union(self.config.missing))
        codes = text.codes[self.training]
        in_groups = np.unique(self.groups * len(text.values) + codes) % len(text.values)
        counts = Text(text.values, in_groups).counts()
        present = [count for value, count in counts.items() if value]
        if len(counts) < 2:
            self.remarks["Left out as constant or empty"].append(name)
        elif not forced and 2 * present.count(1) > sum(present):
            self.remarks["Left out as identifiers or free text (the option 'categories' keeps one)"].append(name)
        else:
            commonest = sorted(counts, key=lambda value: (counts[value], value))[-MOST_CATEGORIES:]
            categories = tuple(sorted(value for value in commonest if forced or counts[value] > 1))
            known = text.positions(categories) >= 0
            spellings = tuple(sorted(written[known].counts()))
            self.remarks["Read as categories"].append(name)
            self.cells[name] = text
            complete = bool(known[self.training].mean() >= 0.9)
            self.columns.append(CategoryColumn(name, categories, spellings, complete=complete))
