"""Episodes, where a supervised task would have rows. They are only ever divided whole."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ...interpreter.patterns import Episodes, is_episodes
from .metrics import Array
from .rows import Rows

STEPS_A_ROW = 10
"""In setting the amount of training, this many steps count as one row of a table."""


@dataclass(frozen=True, eq=False)
class EpisodeRows(Rows):
    """`inputs` are `Episodes`, and `truth` covers the steps that have a target. The length counts episodes."""

    unit = "episodes"

    supervised: Array = field(kw_only=True)
    """For each step, whether it has a target. Every episode has such a step."""

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def width(self) -> int:
        return int(self.inputs.rows.shape[1])

    @property
    def cost(self) -> float:
        return max(len(self), len(self.supervised) / STEPS_A_ROW)

    @property
    def strata(self) -> Array:
        """Each episode's last target."""
        last = self.truth[np.cumsum(self.supervised)[self.inputs.starts[1:] - 1] - 1]
        return np.asarray(last if last.ndim == 1 else last[:, 0])

    def arrays(self) -> list[Array]:
        return [self.inputs.rows, self.truth.astype("<f8"), self.inputs.starts.astype("<i8"), self.supervised]

    def as_targets(self, encoded: Array) -> Episodes:
        targets = np.full((len(self.supervised), encoded.shape[1]), np.nan, np.float32)
        targets[self.supervised] = encoded
        return Episodes(targets, self.inputs.starts)

    def answers(self, outputs: Any) -> Array:
        return Episodes.of(outputs).rows[self.supervised] if is_episodes(outputs) else np.asarray(outputs)

    def case(self, values: Any, index: int) -> Array:
        return np.asarray(values.rows[values.starts[index] : values.starts[index + 1]])

    def sample(self, most: int) -> Array:
        """The first episodes, cut to one length."""
        steps = min(most, self.inputs.lengths.min())
        return np.asarray(self.inputs.rows[self.inputs.starts[:-1][: most // steps, None] + np.arange(steps)])

    def among(self, chosen: Array) -> "EpisodeRows":
        """They keep their order, whatever that of `chosen`."""
        kept = np.zeros(len(self), bool)
        kept[chosen] = True
        steps = np.repeat(kept, self.inputs.lengths)
        inputs = Episodes(self.inputs.rows[steps], np.cumsum([0, *self.inputs.lengths[kept]]))
        groups = None if self.groups is None else self.groups[kept]
        return EpisodeRows(inputs, self.truth[steps[self.supervised]], groups, supervised=self.supervised[steps])

    def followed_by(self, other: Self) -> "EpisodeRows":
        starts = np.concatenate([self.inputs.starts, other.inputs.starts[1:] + len(self.supervised)])
        return EpisodeRows(
            Episodes(np.vstack([self.inputs.rows, other.inputs.rows]), starts),
            np.concatenate([self.truth, other.truth]),
            supervised=np.concatenate([self.supervised, other.supervised]),
        )
