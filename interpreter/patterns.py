"""Checks the rows and episodes that users pass, and brings them into one form."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..grammar.errors import InputError
from .contract import Array, Patterns
from .noise import Indexes

MAX_STEPS = 1_000_000
"""The most steps that one episode may have."""


@dataclass(frozen=True, eq=False)
class Episodes:
    """Episodes laid end to end in one table, which saves joining a list of them for each call."""

    rows: NDArray[Any]
    starts: Indexes
    """The first row of each episode, and then the number of rows."""

    @staticmethod
    def of(episodes: Episodes | Iterable[ArrayLike], name: str = "X") -> Episodes:
        """From an array of (episodes, steps, columns), or from a list with an array of (steps, columns) for each."""
        if isinstance(episodes, Episodes):
            return episodes
        if isinstance(episodes, np.ndarray) and episodes.ndim == 3:
            count, steps, columns = episodes.shape
            return Episodes(episodes.reshape(count * steps, columns), np.arange(count + 1) * steps)
        tables = [_numbers(f"{name}[{number}]", each, None) for number, each in enumerate(episodes)]
        for number, table in enumerate(tables):
            if table.ndim != 2 or table.shape[1] != tables[0].shape[1]:
                columns = tables[0].shape[1] if number else "columns"
                raise InputError(f"{name}[{number}] has shape {table.shape}, but must be (steps, {columns}).")
        rows = np.concatenate(tables) if tables else np.empty((0, 0))
        return Episodes(rows, np.cumsum([0, *map(len, tables)]))

    @property
    def lengths(self) -> Indexes:
        return np.diff(self.starts)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (self.rows[start:stop] for start, stop in pairwise(self.starts))

    def unpacked(self) -> NDArray[Any] | list[NDArray[Any]]:
        """An array of (episodes, steps, columns) if all are equally long, and otherwise a list."""
        steps, *others = set(self.lengths.tolist()) or [0]
        return list(self) if others else self.rows.reshape(len(self), steps, *self.rows.shape[1:])


RowsOrEpisodes = ArrayLike | Sequence[ArrayLike] | Episodes


def is_episodes(given: object) -> bool:
    if isinstance(given, np.ndarray):
        return given.ndim == 3 or (given.dtype == object and given.ndim == 1 and is_episodes(list(given[:1])))
    if not isinstance(given, list | tuple) or not given:
        return isinstance(given, Episodes)
    first = given[0]
    return np.ndim(first[0]) >= 1 if isinstance(first, list | tuple) and first else np.ndim(first) >= 2


def checked_patterns(X: Any, Y: Any, inputs: int, targets: int, dtype: np.dtype[Any]) -> Patterns:
    if not is_episodes(X):
        rows = _finite("X", _table("X", X, inputs, "input", dtype))
        wanted = None if Y is None else _finite("Y", _table("Y", Y, targets, "target", dtype))
        if wanted is not None and len(wanted) != len(rows):
            raise InputError(f"X has {len(rows)} rows, but Y has {len(wanted)}.")
        return Patterns(rows, wanted)
    episodes = Episodes.of(X)
    starts = _checked_starts(episodes)
    rows = _finite("X", _table_of_steps("X", episodes, inputs, "input", dtype), starts)
    if Y is None:
        return Patterns(rows, None, starts)
    wanted = _table_of_steps("Y", _matching_targets(Y, episodes), targets, "target", dtype)
    if _all_finite(wanted):
        return Patterns(rows, wanted, starts)
    supervised = np.asarray(~np.isnan(wanted).all(axis=1))
    _finite("Y", np.where(supervised[:, None], wanted, 0), starts, " A step with no target has NaN in every column.")
    return Patterns(rows, wanted, starts, supervised)


def _checked_starts(episodes: Episodes) -> Indexes:
    starts, lengths = np.array(episodes.starts, np.int64), episodes.lengths
    if starts.ndim != 1 or starts[:1].tolist() != [0] or starts[-1] != len(episodes.rows):
        raise InputError("The starts of episodes must run from 0 to the number of rows.")
    if len(odd := np.flatnonzero((lengths < 1) | (lengths > MAX_STEPS))):
        raise InputError(
            f"X[{odd[0]}] has {lengths[odd[0]]:,} steps, but an episode must have from 1 to {MAX_STEPS:,}."
        )
    return starts


def _matching_targets(Y: Any, inputs: Episodes) -> Episodes:
    if not is_episodes(Y):
        raise InputError("X holds episodes, so Y must too: (episodes, steps, targets), with NaN where a step has none.")
    targets = Episodes.of(Y, "Y")
    if len(targets) != len(inputs):
        raise InputError(f"X has {len(inputs)} episodes, but Y has {len(targets)}.")
    if len(odd := np.flatnonzero(targets.lengths != inputs.lengths)):
        steps = inputs.lengths[odd[0]], targets.lengths[odd[0]]
        raise InputError(
            f"X[{odd[0]}] has {steps[0]} steps, but Y[{odd[0]}] has {steps[1]}. Use NaN where a step has no target."
        )
    if len(targets.rows) != len(inputs.rows):
        raise InputError(f"X has {len(inputs.rows)} rows, but Y has {len(targets.rows)}.")
    return targets


def unmasked(given: Any) -> Any:
    """A masked array gets NaN where it is masked. NumPy's conversions would take the hidden values for data."""
    if not isinstance(given, np.ma.MaskedArray) or not given.mask.any():
        return given
    return np.ma.filled(given.astype(float if given.dtype.kind in "biuf" else object), np.nan)


def _numbers(name: str, given: ArrayLike, dtype: np.dtype[Any] | None) -> Array:
    """With no `dtype`, an array of floats keeps its own."""
    try:
        with np.errstate(over="ignore"):
            kept = given.dtype if dtype is None and isinstance(given, np.ndarray) and given.dtype.kind == "f" else dtype
            return np.require(unmasked(given), kept or np.float64, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be a table of numbers: {error}") from error


def _table(name: str, given: ArrayLike, columns: int, port: str, dtype: np.dtype[Any]) -> Array:
    table = _numbers(name, given, dtype)
    if table.ndim != 2 or table.shape[1] != columns:
        raise InputError(
            f"{name} has shape {table.shape}, but must be (rows, {columns}): "
            f"a 2-D array with a column for each of the network's {port}s."
        )
    return table


def _table_of_steps(name: str, episodes: Episodes, columns: int, port: str, dtype: np.dtype[Any]) -> Array:
    table = _numbers(name, episodes.rows, dtype)
    if table.shape[1:] != (columns,):
        raise InputError(
            f"{name} has {table.shape[-1]} columns at each step, but must be (episodes, steps, {columns}), "
            f"with a column for each of the network's {port}s."
        )
    return table


def _all_finite(table: Array) -> bool:
    """Unlike `np.isfinite(table)`, this allocates no array as large as the table."""
    return not table.size or bool(np.isfinite(table.min()) and np.isfinite(table.max()))


def _finite(name: str, table: Array, starts: Indexes | None = None, advice: str = "") -> Array:
    if _all_finite(table):
        return table
    row, column = np.argwhere(~np.isfinite(table))[0]
    episode = 0 if starts is None else np.searchsorted(starts, row, "right") - 1
    place = f"{row}, {column}" if starts is None else f"{episode}, {row - starts[episode]}, {column}"
    raise InputError(f"{name}[{place}] is {table[row, column]} as {table.dtype}, but must be finite.{advice}")
