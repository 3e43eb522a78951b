"""Dividing rows into parts. A split is an array that gives each row's part."""

import numpy as np

from syntapse.experiments.tasks.metrics import Array

TRAINING, VALIDATION, TEST = range(3)

Shares = tuple[float, float]
"""The shares of the validation and the test rows."""


def at_random(strata: Array, shares: Shares, seed: int) -> Array:
    """Each part gets its share of every stratum, and the training part at least one row of each."""
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    _, starts, stratum, sizes = np.unique(
        strata[order], return_index=True, return_inverse=True, return_counts=True
    )
    # A stratum's rows are spread evenly over 0..1 from a random start, so any stretch holds its share of them.
    rank = np.arange(len(order)) - starts[stratum]
    position = np.empty(len(order))
    position[order] = np.where(rank == 0, 0, (rank + rng.random(len(sizes))[stratum]) / sizes[stratum])
    return in_order(position, shares)


def in_order(keys: Array, shares: Shares) -> Array:
    """The lowest keys train and the highest test. Rows with equal keys stay together."""
    ordered = np.append(np.sort(keys), np.inf)
    validation, test = (round(share * len(keys)) for share in shares)
    firsts = ordered[[len(keys) - test - validation, len(keys) - test]]
    return np.asarray(np.maximum(firsts, np.nextafter(ordered[0], np.inf)).searchsorted(keys, "right"))
