"""Which rows of a table are the steps of which episode."""

from typing import Any, NamedTuple

import numpy as np

from ...grammar.errors import InputError
from ...interpreter.patterns import MAX_STEPS, Episodes, unmasked
from ..tables.table import Table
from .metrics import Array


class EpisodeLayout(NamedTuple):
    rows: Array
    """The table's rows, episode after episode."""
    starts: Array
    """Where each episode begins among `rows`, and then their number."""

    @classmethod
    def consecutive(cls, lengths: Any, source: str) -> "EpisodeLayout":
        for odd in np.flatnonzero(np.less(lengths, 1) | np.greater(lengths, MAX_STEPS))[:1]:
            raise InputError(
                f"Episode {odd} of {source}, counting from 0, has {lengths[odd]:,} steps, "
                f"but an episode must have from 1 to {MAX_STEPS:,}."
            )
        starts = np.cumsum([0, *lengths])
        return cls(np.arange(starts[-1]), starts)

    @classmethod
    def by_column(cls, table: Table, name: str) -> "EpisodeLayout":
        """An episode's steps are its rows in the table's order. Other episodes' rows may lie between them."""
        text = table.text(name)
        text = text.renamed(map(str.strip, text.values))
        for row in np.flatnonzero(text.positions([""]) == 0)[:1]:
            raise InputError(f"{table.place(name, row + 1)}: the cell is empty, so the row belongs to no episode.")
        _, firsts, codes = np.unique(text.codes, return_index=True, return_inverse=True)
        episodes = firsts.argsort().argsort()[codes]
        return cls(np.argsort(episodes, kind="stable"), cls.consecutive(np.bincount(episodes), table.source).starts)

    @property
    def lengths(self) -> Array:
        return np.diff(self.starts)

    def last(self, marked: Array) -> Array:
        """Each episode's last row that is marked, or −1."""
        return np.maximum.reduceat(np.where(marked[self.rows], self.rows, -1), self.starts[:-1])

    def among(self, chosen: Array) -> "EpisodeLayout":
        return EpisodeLayout(self.rows[np.repeat(chosen, self.lengths)], np.cumsum([0, *self.lengths[chosen]]))


def stacked(episodes: Any, source: str) -> tuple[Any, EpisodeLayout]:
    """The steps of a 3-D array, or of a list of 2-D arrays or data frames, as one table."""
    if isinstance(episodes, list | tuple) and all(hasattr(each, "columns") for each in episodes):
        import pandas as pd

        frames = [each.to_pandas() if hasattr(each, "to_pandas") else each for each in episodes]
        for number, frame in enumerate(frames):
            if set(frame.columns) != set(frames[0].columns):
                raise InputError(f"Episode {number} of {source} has other columns than episode 0.")
        return pd.concat(frames, ignore_index=True), EpisodeLayout.consecutive(list(map(len, frames)), source)
    packed = Episodes.of(episodes)
    return unmasked(packed.rows), EpisodeLayout.consecutive(packed.lengths, source)


def stacked_targets(targets: Any, layout: EpisodeLayout, source: str) -> Array:
    """A row of targets for each step. An episode that is given a single value has it at its last step."""
    if (isinstance(targets, np.ndarray) and targets.ndim == 0) or not hasattr(targets, "__len__"):
        raise InputError(f"The targets of {source} must be (episodes, steps, columns), with NaN where a step has none.")
    targets = targets.to_numpy() if hasattr(targets, "to_numpy") else unmasked(targets)
    episodes = [np.asarray(unmasked(each)) for each in targets]
    if len(episodes) != len(layout.lengths):
        raise InputError(f"There are {len(layout.lengths):,} episodes in {source}, but targets for {len(episodes):,}.")
    if all(each.ndim == 0 for each in episodes):
        values = np.stack(episodes)
        steps = np.full((len(layout.rows), 1), np.nan, float if values.dtype.kind in "biuf" else object)
        steps[layout.starts[1:] - 1, 0] = values
        return steps
    for number, (each, length) in enumerate(zip(episodes, layout.lengths, strict=True)):
        if each.ndim not in (1, 2) or each.shape != (length, *episodes[0].shape[1:]):
            raise InputError(
                f"Episode {number} of {source} has {length:,} steps, but its targets have the shape {each.shape}. "
                "Give every episode (steps,) or (steps, columns), with NaN where a step has no target."
            )
    return np.concatenate(episodes).reshape(len(layout.rows), -1)
