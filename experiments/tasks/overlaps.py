"""Rows of an array that share their values: copies, and windows that were slid along one recording."""

from collections import Counter
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from .metrics import Array
from .shapes import Shape

SAMPLED_PAIRS = 50
FEWEST_DISTINCT = 4
"""An overlap with fewer distinct values than this, such as padding or silence, may be equal by chance."""


def content_codes(values: Array) -> Array:
    """For each row, the number of the first that is equal to it."""
    firsts: dict[bytes, int] = {}
    digests = (blake2b(row.tobytes(), digest_size=16).digest() for row in values)
    return np.array([firsts.setdefault(digest, number) for number, digest in enumerate(digests)], np.intp)


class Neighbours(NamedTuple):
    codes: Array
    """Each row's content code."""
    reach: int
    """A window shares steps with so many of those before it, and of those after it."""

    def of_earlier_part(self, split: Array) -> Array:
        """Which rows share steps with a row of an earlier part: training, then validation, then test."""
        _, firsts, place = np.unique(self.codes, return_index=True, return_inverse=True)
        parts = np.where(split[firsts] < 0, split.max(), split[firsts])
        near = np.lib.stride_tricks.sliding_window_view(np.pad(parts, self.reach, "edge"), 2 * self.reach + 1)
        return np.asarray(near.min(axis=1)[place] < split)


def overlapping_neighbours(values: Array, shape: Shape, codes: Array) -> Neighbours | None:
    """None unless a series commonly begins with the later steps of the one in the row before."""
    distinct = np.unique(codes)
    pairs = np.unique(np.linspace(0, len(distinct) - 2, SAMPLED_PAIRS).astype(int)) if len(distinct) > 1 else ()
    hops = Counter(_hop(*values[distinct[pair : pair + 2]].reshape(2, *shape)) for pair in pairs)
    found = [hop for hop in hops.elements() if hop]
    return Neighbours(codes, (shape[0] - 1) // min(found)) if len(found) > hops.total() / 3 else None


def _hop(first: Array, second: Array) -> int:
    """By how many steps the second lies after the first, or 0 if they don't overlap."""
    for hop in np.flatnonzero((first[1:] == second[0]).all(axis=1)) + 1:
        if np.array_equal(first[hop:], second[:-hop], equal_nan=True):
            return int(hop) if len(np.unique(first[hop:])) >= FEWEST_DISTINCT else 0
    return 0
