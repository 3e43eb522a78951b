"""Dividing rows into parts. A split is an array that gives each row's part."""

import numpy as np

from ...grammar.errors import InputError
from .metrics import Array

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
    split = _cut(places[group], shares, "groups")
    for stratum in np.setdiff1d(strata, strata[split == TRAINING]):
        split[group == group[np.argmax(strata == stratum)]] = TRAINING
    return split


def within_classes(times: Array, classes: Array) -> Array:
    """For each row, the share of its class that is earlier. Cutting by that holds out the end of every class."""
    places = np.empty(len(times))
    for own in (classes == each for each in np.unique(classes)):
        places[own] = np.searchsorted(np.sort(times[own]), times[own]) / own.sum()
    return places


def in_stretches(times: Array, classes: Array) -> bool:
    """Whether each class comes in a few unbroken stretches of time."""
    changes = np.count_nonzero(np.diff(classes[np.argsort(times, kind="stable")]))
    by_chance = len(classes) - (np.bincount(classes) ** 2).sum() / len(classes)
    return bool(changes < min(3 * len(np.unique(classes)), by_chance / 3))


def in_order(times: Array, shares: Shares, classes: Array | None) -> tuple[Array, bool]:
    """Holds out the latest rows or, if some class would be short of training rows, those of each class. Says which."""
    split = divide(len(times), shares, 0, times=times)
    if classes is None or not (in_stretches(times, classes) or starves_a_class(split, classes)):
        return split, False
    return divide(len(times), shares, 0, times=within_classes(times, classes)), True


def starves_a_class(split: Array, classes: Array) -> bool:
    """Whether any class has less than half of its share of the training rows."""
    training = split == TRAINING
    return bool((np.bincount(classes, training) < np.bincount(classes) * training.mean() / 2).any())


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


def manner(seed: int, stratified: bool, time: str | None = None) -> str:
    """How the rows were lined up, in words."""
    if time is None:
        return f"{'stratified' if stratified else 'at random'} by seed {seed}"
    return f"in order of '{time}'{' within each class' * stratified}"
