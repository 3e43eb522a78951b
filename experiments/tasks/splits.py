"""Dividing rows into parts. A split is an array that gives each row's part."""

import numpy as np

from syntapse.experiments.tasks.metrics import Array
from syntapse.grammar.errors import InputError

TRAINING, VALIDATION, TEST = range(3)

Shares = tuple[float, float]
"""The shares of the validation and the test rows."""


def divide(
    rows: int,
    shares: Shares,
    seed: int,
    strata: Array | None = None,
    groups: Array | None = None,
    times: Array | None = None,
) -> Array:
    """Line the rows up, by time or else at random, and cut the line twice. A group has one place in it."""
    strata = np.zeros(rows) if strata is None else strata
    if groups is None:
        return _cut(_spread(strata, seed) if times is None else times, shares, "rows" if times is None else "times")
    _, firsts, group = np.unique(groups, return_index=True, return_inverse=True)
    places = _spread(strata[firsts], seed)
    if times is not None:
        places = np.lexsort((places, np.bincount(group, times) / np.bincount(group))).argsort()
    return _cut(places[group], shares, "groups")


def _spread(strata: Array, seed: int) -> Array:
    """Random places, such that any stretch holds its share of every stratum, and one of each comes first."""
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    _, starts, stratum, sizes = np.unique(strata[order], return_index=True, return_inverse=True, return_counts=True)
    rank = np.arange(len(order)) - starts[stratum]
    places = np.empty(len(order))
    places[order] = (rank + rng.random(len(sizes))[stratum]) / sizes[stratum] - (rank == 0)
    return places


def _cut(places: Array, shares: Shares, units: str) -> Array:
    """The lowest places train and the highest test. Rows in one place stay together."""
    _, rank, sizes = np.unique(places, return_inverse=True, return_counts=True)
    validation, test = shares
    needed = 1 + bool(validation) + bool(test)
    if len(sizes) < needed:
        raise InputError(f"The rows can't be split into {needed} parts: there are only {len(sizes)} different {units}.")
    left = len(places) - np.cumsum(sizes)

    def cut(share: float, earliest: int, latest: int) -> int:
        return int(np.clip(abs(left - share * len(places)).argmin() + 1, earliest, latest))

    second = cut(test, needed - 1, len(sizes) - 1) if test else len(sizes)
    first = cut(validation + test, 1, second - 1) if validation else second
    return np.asarray(np.searchsorted([first, second], rank, "right"))


def manner(seed: int, stratified: bool, group: str | None = None, time: str | None = None) -> str:
    """How `divide` went about it, in words."""
    order = f"{'stratified' if stratified else 'at random'} by seed {seed}" if time is None else f"in order of '{time}'"
    return order if group is None else f"{order}, keeping each '{group}' together"
