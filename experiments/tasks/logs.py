"""A log's rows as recordings in time order, and the window that ends at each row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..tables.table import Table
from ..tables.text import listed
from .config import Format, TaskConfig
from .encoding import Log
from .metrics import Array
from .timeline import find_timeline

LONGEST_PAUSE = 10
"""A step in time that is more than so many times the usual one begins a new recording."""
SORTED = 0.9
"""If this share of the steps go forward, those that go back are a clock that starts again."""


class Recordings(NamedTuple):
    rows: Array
    """The table's rows, one recording after another, each from its earliest."""
    begins: Array
    """For each of those, whether it is the first of a recording."""


def named_codes(table: Table, names: Sequence[str]) -> Array:
    """For each row, a number for its values in these columns, counted in the order in which they appear."""
    codes = np.zeros(table.rows, np.intp)
    for text in (table.text(name).folded() for name in names):
        _, firsts, codes = np.unique(codes * len(text.values) + text.codes, return_index=True, return_inverse=True)
        codes = firsts.argsort().argsort()[codes]
    return codes


def recordings(table: Table, names: Sequence[str], clock: str | None, config: TaskConfig) -> Recordings:
    """One begins where a column in `names` changes, and where the `clock` goes back or pauses."""
    codes = named_codes(table, names)
    rows = np.argsort(codes, kind="stable")
    begins = np.diff(codes[rows], prepend=-1) != 0
    if clock is None or begins.all():
        return Recordings(rows, begins)
    times = np.empty(table.rows)
    times[rows] = find_timeline(table, [], config.model_copy(update={"time": clock}), rows).times
    steps = np.diff(times[rows])[~begins[1:]]
    forward, back = (steps > 0).sum(), (steps < 0).sum()
    if forward < SORTED * (forward + back):
        keys = -np.arange(table.rows) if back >= SORTED * (forward + back) else times
        rows = np.lexsort((keys, codes))
    steps = np.diff(times[rows], prepend=times[rows[0]])
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else np.inf
    return Recordings(rows, begins | (steps < 0) | (steps > LONGEST_PAUSE * usual))


def recordings_like(table: Table, log: Log, written: Format) -> tuple[Recordings, list[str]]:
    """Those of a further table, found by the same columns as far as it has them, and a note on any that it lacks."""
    found = {name: table.match(name) for name in (*log.recording, *filter(None, [log.clock]))}
    names = [match for name in log.recording if (match := found[name])]
    config = TaskConfig.model_validate({"date_format": written.date_format or log.date_format})
    absent = [name for name, match in found.items() if match is None]
    notes = [f"{table.source} lacks {listed(absent)}, so its rows were taken to follow one another."] * bool(absent)
    return recordings(table, names, found.get(log.clock or ""), config), notes


def firsts_of(begins: Array) -> Array:
    """For each place, the one at which its stretch begins."""
    return np.maximum.accumulate(np.where(begins, np.arange(len(begins)), 0))


def windows(steps: Array, ends: Array, firsts: Array, length: int) -> Array:
    """Flat rows of the `length` steps up to each of `ends`. Its stretch's first step stands for any before that."""
    places = np.maximum(ends[:, None] + np.arange(1 - length, 1), firsts[ends, None])
    return np.asarray(steps[places].reshape(len(ends), length * steps.shape[1]))
