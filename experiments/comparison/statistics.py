"""Intervals and tests on a mean over repeats."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

ALPHA = 0.05
FEWEST_REPEATS = 5
"""With fewer, the spread is too uncertain to call two arms different or alike."""
ROUNDING = 1e-12


class Estimate(NamedTuple):
    mean: float | None
    interval: tuple[float, float] | None
    """It covers the true mean with a chance of 1 − ALPHA."""
    p: float | None
    """The two-sided p-value for a true mean of 0. It is None if there is no spread to test against."""


def estimate(values: Sequence[float], overlap: float = 0.0, least_deviation: float = 0.0) -> Estimate:
    """Student's t. For resplits of one table, `overlap` is test rows ÷ other rows (Nadeau and Bengio, 2003).

    Such repeats share most of their rows, so that the variance of their mean is (1/n + overlap)·s², not s²/n.
    """
    from scipy.special import stdtr, stdtrit

    if (count := len(values)) == 0:
        return Estimate(None, None, None)
    mean = math.fsum(values) / count
    if count == 1:
        return Estimate(mean, None, None if mean else 1.0)
    deviation = max(float(np.std(values, ddof=1)), least_deviation)
    if deviation <= ROUNDING * abs(mean):
        return Estimate(mean, (mean, mean), None if mean else 1.0)
    error = deviation * math.sqrt(1 / count + overlap)
    reach = error * float(stdtrit(count - 1, 1 - ALPHA / 2))
    return Estimate(mean, (mean - reach, mean + reach), 2 * float(stdtr(count - 1, -abs(mean) / error)))


def paired_test(differences: Sequence[float], overlap: float = 0.0, step: float | None = None) -> Estimate:
    """The t-test on differences between two scores, which move by `step` for each row if they count rows.

    Such differences are often nearly equal by chance, which would make t huge. So their deviation is taken to be
    at least one step, or their mean if that is smaller.
    """
    size = abs(math.fsum(differences)) / max(len(differences), 1)
    if step is None:
        # Differences that are all equal show that the score moves in steps, which may be as large as they are.
        equal = len(differences) > 1 and np.std(differences) <= ROUNDING * size
        step = size if equal else 0.0
    return estimate(differences, overlap, min(size, step))


def holm(ps: Sequence[float | None]) -> list[float | None]:
    """Holm's adjustment, which bounds the chance of any false claim among the tests. A None doesn't count."""
    ranked = sorted((p, index) for index, p in enumerate(ps) if p is not None)
    adjusted: list[float | None] = [None] * len(ps)
    highest = 0.0
    for rank, (p, index) in enumerate(ranked):
        adjusted[index] = highest = min(1.0, max(highest, (len(ranked) - rank) * p))
    return adjusted
