"""Readings in time order. Neighbours are alike, so a random split would flatter the score."""

from typing import NamedTuple

import numpy as np

from syntapse.experiments.tasks.config import TaskConfig
from syntapse.experiments.tasks.features import Numeric, name_words, read_numeric
from syntapse.experiments.tasks.metrics import Array
from syntapse.experiments.tasks.table import Table
from syntapse.experiments.tasks.text import listed
from syntapse.grammar.errors import InputError

_TIME_WORDS = {"time", "timestamp", "datetime", "date", "epoch", "ts", "unixtime", "timestep", "elapsed"}
_TIME_NAMES = {"t", "day", "week", "hour", "minute", "second", "seconds", "step", "tick"}
_UNIX_TIMES = (9e8, 2.5e9)


class Timeline(NamedTuple):
    columns: list[str]
    """None of them is a feature, and the first orders the rows."""
    times: Array | None
    notes: list[str]


def find_timeline(table: Table, names: list[str], config: TaskConfig, rows: Array) -> Timeline:
    """The column that the option 'time' names, or else the timestamps by which `rows` are sorted."""
    if config.time is not None:
        name = table.find(config.time, "time")
        return Timeline([name], _times(table, name, read_numeric(table, name, config, rows), rows), [])
    stamps = {}
    for name in () if config.shuffle else names:
        numeric = None if name in table.declared else read_numeric(table, name, config, rows)
        if numeric and _is_timestamp(name, numeric) and _sortedness(numeric.values[rows]) >= 0.9:
            stamps[name] = numeric
    if not stamps:
        return Timeline([], None, [])
    columns = sorted(stamps, key=lambda name: (-_sortedness(stamps[name].values[rows]), name))
    note = (
        f"The rows are sorted by time, so the latest are held out and {listed(columns)} is no input "
        "(the option 'shuffle' splits at random)."
    )
    return Timeline(columns, _times(table, columns[0], stamps[columns[0]], rows), [note])


def _is_timestamp(name: str, numeric: Numeric) -> bool:
    if numeric.date_format is not None or _TIME_WORDS.intersection(name_words(name)) or name.lower() in _TIME_NAMES:
        return True
    low, high = np.fmin.reduce(numeric.values), np.fmax.reduce(numeric.values)
    return any(_UNIX_TIMES[0] < low / unit and high / unit < _UNIX_TIMES[1] for unit in (1, 1e3, 1e6, 1e9))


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
