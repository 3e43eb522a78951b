"""Rows of data: as a user gives them, and as a network takes them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .encoding import Encoding
from .metrics import Array

PARTS = ("training", "validation", "test")


@dataclass(frozen=True, eq=False)
class Data:
    """A user's rows in memory: arrays, lists or data frames. Parts that aren't given are split off as usual."""

    inputs: Any
    targets: Any = None
    """May be left out if `inputs` is a data frame with the task's `target` column."""
    validation: "Data | None" = None
    test: "Data | None" = None


Source = Data | tuple[Any, Any] | dict[str, Any] | Callable[..., Any]
"""Rows in memory (a data frame too), or a function that returns them, and is given the run's `seed` if it takes one."""


class Format1Task(NamedTuple):
    """What a run of format 1 kept of its task. Tables were then divided and encoded by other rules."""

    encoding: Encoding
    split: str


@dataclass(frozen=True, eq=False)
class Rows:
    inputs: Array
    """Encoded: float32, C-contiguous."""
    truth: Array
    """Class numbers, or values in the target's own units."""
    groups: Array | None = None
    """Rows with one code are copies or of one subject, and no fold may part them."""

    def __len__(self) -> int:
        return len(self.truth)

    def among(self, chosen: Array) -> "Rows":
        return Rows(self.inputs[chosen], self.truth[chosen], None if self.groups is None else self.groups[chosen])

    def followed_by(self, other: "Rows") -> "Rows":
        return Rows(np.vstack([self.inputs, other.inputs]), np.concatenate([self.truth, other.truth]))

    def thinned(self, most: int | None) -> "Rows":
        """At most so many rows, spread evenly over the classes or values."""
        if most is None or len(self) <= most:
            return self
        return self.among(np.sort(self._by_truth()[np.linspace(0, len(self) - 1, most).astype(int)]))

    def places(self) -> Array:
        """Each row's place in the order of the targets. A group has one place."""
        places = self._by_truth().argsort()
        if self.groups is None:
            return places
        _, firsts, group = np.unique(self.groups, return_index=True, return_inverse=True)
        return np.asarray(places[firsts].argsort().argsort()[group])

    def _by_truth(self) -> Array:
        return np.argsort(self.truth, kind="stable")
