"""Rows of data: as a user gives them, and as a network takes them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from .encoding import Encoding
from .metrics import Array

PARTS = ("training", "validation", "test")


@dataclass(frozen=True, eq=False)
class Data:
    """A user's rows or episodes in memory: arrays, lists or data frames. Parts that aren't given are split off."""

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
    """The cases of a task, which are rows here and episodes in `EpisodeRows`."""

    unit: ClassVar[str] = "rows"

    inputs: Any
    """Encoded: float32, C-contiguous."""
    truth: Array
    """Class numbers, or values in the target's own units."""
    groups: Array | None = None
    """Cases with one code are copies or of one subject, and no fold may part them."""

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def width(self) -> int:
        return int(self.inputs.shape[1])

    @property
    def cost(self) -> float:
        """The work of one epoch, counted in rows."""
        return len(self)

    @property
    def strata(self) -> Array:
        """For each case, the class or value that any share of the cases should be spread over."""
        return self.truth

    def arrays(self) -> list[Array]:
        """All that a hash of the cases must cover."""
        return [self.inputs, self.truth.astype("<f8")]

    def as_targets(self, encoded: Array) -> Any:
        """The encoded truth, in the shape that `Network.train` takes."""
        return encoded

    def answers(self, outputs: Any) -> Array:
        """Those of a network's outputs that `truth` is for."""
        return np.asarray(outputs)

    def case(self, values: Any, index: int) -> Array:
        """One case's part of the inputs or the targets."""
        return np.asarray(values[index])

    def sample(self, most: int) -> Array:
        return np.asarray(self.inputs[:most])

    def among(self, chosen: Array) -> "Rows":
        return Rows(self.inputs[chosen], self.truth[chosen], None if self.groups is None else self.groups[chosen])

    def followed_by(self, other: Self) -> "Rows":
        return Rows(np.vstack([self.inputs, other.inputs]), np.concatenate([self.truth, other.truth]))

    def thinned(self, most: int | None) -> "Rows":
        """At most so many cases, spread evenly over the classes or values."""
        if most is None or len(self) <= most:
            return self
        return self.among(np.sort(self._by_stratum()[np.linspace(0, len(self) - 1, most).astype(int)]))

    def places(self) -> Array:
        """Each case's place in the order of the targets. A group has one place."""
        places = self._by_stratum().argsort()
        if self.groups is None:
            return places
        _, firsts, group = np.unique(self.groups, return_index=True, return_inverse=True)
        return np.asarray(places[firsts].argsort().argsort()[group])

    def _by_stratum(self) -> Array:
        return np.argsort(self.strata, kind="stable")
