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
    """Covers the true mean with a chance of 1 − ALPHA."""
    p: float | None
    """Two-sided, that the true mean is 0."""


def estimate(values: Sequence[float], overlap: float = 0.0) -> Estimate:
    """Student's t. For resplits of one table, `overlap` is test rows ÷ other rows, as Nadeau and Bengio have it.

    Such repeats share most of their rows, so that the variance of their mean is (1/n + overlap)·s², not s²/n.
    """
    from scipy.special import stdtr, stdtrit

    if (count := len(values)) == 0:
        return Estimate(None, None, None)
    mean = math.fsum(values) / count
    if count == 1:
        return Estimate(mean, None, None if mean else 1.0)
    deviation = float(np.std(values, ddof=1))
    if deviation <= ROUNDING * abs(mean):
        # With no spread t is infinite, and would make two lucky repeats a certainty. The sign test still applies.
        return Estimate(mean, (mean, mean), 2.0 ** (1 - count) if mean else 1.0)
    error = deviation * math.sqrt(1 / count + overlap)
    reach = error * float(stdtrit(count - 1, 1 - ALPHA / 2))
    return Estimate(mean, (mean - reach, mean + reach), 2 * float(stdtr(count - 1, -abs(mean) / error)))


def holm(ps: Sequence[float | None]) -> list[float | None]:
    """Adjusted so that the chance of any false claim among them all is bounded. None is no test."""
    ranked = sorted((p, index) for index, p in enumerate(ps) if p is not None)
    adjusted: list[float | None] = [None] * len(ps)
    highest = 0.0
    for rank, (p, index) in enumerate(ranked):
        adjusted[index] = highest = min(1.0, max(highest, (len(ranked) - rank) * p))
    return adjusted
