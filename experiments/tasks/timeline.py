"""Readings in time order. Neighbours are alike, so a random split would flatter the score."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from ...grammar.errors import InputError
from ..tables.table import Table
from ..tables.text import fold, listed
from .config import TaskConfig
from .features import STAMP_WORDS, Numeric, read_numeric, unix_second
from .identifiers import name_words
from .metrics import Array

_CLOCK = re.compile(r"(t|time|elapsed( time)?)( (s|ms|us|ns|sec|seconds|min|h|step|stamp))?")
_PERIODS = {"year", "quarter", "month", "week", "day", "hour", "minute", "second", "period"}
"""These are timestamps only if each row has its own. Many rows to a year are a panel or a cohort."""
_COMPACT_DAY = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d{4}|\d{6})?")
_WEEK_OR_QUARTER = re.compile(r"((?:19|20)\d\d)[- ]?[qw](\d\d?)|[qw](\d\d?)[- ]((?:19|20)\d\d)")


class Timeline(NamedTuple):
    columns: list[str]
    """The first orders the rows."""
    times: Array | None
    notes: list[str]


def find_timeline(table: Table, names: list[str], config: TaskConfig, rows: Array) -> Timeline:
    """The column that the option 'time' names, or else the timestamps by which `rows` are sorted."""
    if config.time is not None:
        name = table.find(config.time, "time")
        return Timeline([name], _times(table, name, _read(table, name, config, rows), rows), [])
    stamps, unread = {}, []
    for name in () if config.shuffle or not config.guess else names:
        if name in table.declared:
            continue
        if (numeric := _read(table, name, config, rows)) is None:
            unread += _doubts(table, name)
        elif (sortedness := _sortedness(numeric.values[rows])) >= 0.9 and _is_timestamp(name, numeric):
            stamps[name] = sortedness
    if not stamps:
        return Timeline([], None, unread)
    columns = sorted(stamps, key=lambda name: (-stamps[name], name))
    note = "The rows are sorted by time, so the latest are held out (the option 'shuffle' splits at random)."
    return Timeline(columns, sorted_times(table, columns[0], config, rows), [note])


def sorted_times(table: Table, name: str, config: TaskConfig, rows: Array) -> Array:
    """Of a column that the rows are sorted by. One that starts again, as a clock does, is counted on."""
    times = _times(table, name, numeric := _read(table, name, config, rows), rows)
    clock = numeric is not None and (numeric.date_format or "").startswith(("%H", "%I"))
    if not clock and not (name.lower() in _PERIODS and times.max() <= 60):
        return times
    steps = np.sign(np.diff(times, prepend=times[0]))
    return np.asarray(np.cumsum(abs(steps)) * np.sign(steps.sum()))


def _read(table: Table, name: str, config: TaskConfig, rows: Array) -> Numeric | None:
    """As numbers or dates, or else as weeks or quarters such as 2024-W07 and Q3 2024."""
    if numeric := read_numeric(table, name, config, rows):
        return numeric
    text = table.text(name)
    if not any(_WEEK_OR_QUARTER.fullmatch(fold(value)) for value in text.values[:5]):
        return None
    found = [_WEEK_OR_QUARTER.fullmatch(fold(value)) for value in text.values]
    periods = [100 * int(each[1] or each[4]) + int(each[2] or each[3]) if each else np.nan for each in found]
    return Numeric(np.array(periods, float)[text.codes], Counter(), date_format="%Y")


def _doubts(table: Table, name: str) -> list[str]:
    if STAMP_WORDS.isdisjoint(name_words(name)):
        return []
    likely = [value for value in table.text(name).values if re.search(r"\d\D+\d", value)]
    note = (
        f"'{name}' has values such as {listed(likely[:1])} that can't be read as dates, so the split ignores it. "
        "If the rows are in time order, that flatters the score: set the option 'date_format'."
    )
    return [note] if len(likely) > 20 else []


def _is_timestamp(name: str, numeric: Numeric) -> bool:
    values, words = numeric.values[~np.isnan(numeric.values)], name_words(name)
    if numeric.date_format is not None or unix_second(name, values) or "timestamp" in words:
        return True
    if name.lower() in _PERIODS:
        return len(np.unique(values)) == len(values) and _even(values)
    if _CLOCK.fullmatch(" ".join(words)):
        return _even(values)
    return all(_COMPACT_DAY.fullmatch(f"{value:.0f}") for value in values)


def _even(values: Array) -> bool:
    """A clock ticks in even steps, and a duration that the rows were sorted by doesn't."""
    steps = abs(np.diff(values))
    return bool(np.isclose(steps[steps > 0], np.median(steps[steps > 0]), rtol=0.5, atol=0).mean() >= 0.8)


def _sortedness(times: Array) -> float:
    """The share of steps that go the usual way. Clock changes, and one series after another, make a few that don't."""
    steps = np.diff(times[~np.isnan(times)])
    forward, back = int((steps > 0).sum()), int((steps < 0).sum())
    return max(forward, back) / (forward + back) if forward + back >= 4 else 0.0


def _times(table: Table, name: str, numeric: Numeric | None, rows: Array) -> Array:
    if numeric is None:
        raise InputError(
            f"The time column '{name}' in {table.source} holds neither numbers nor dates that can be read: "
            f"{listed(sorted(table.text(name).values), 3)}. Set the option 'date_format', as to '%d/%m/%Y'."
        )
    times = numeric.values[rows]
    gaps = np.isnan(times)
    if gaps.any() and _sortedness(times) < 0.9:
        raise InputError(
            f"{table.place(name, rows[gaps][0] + 1)}: the time is missing, so the row has no place in the order."
        )
    return np.where(gaps, np.interp(rows, rows[~gaps], times[~gaps]), times)
