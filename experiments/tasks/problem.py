"""What a search may know of a task. It holds no test row, and is all that a worker is sent."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .decision import EXPECTED_STRENGTH, fitted_factors, with_factors
from .encoding import Classes, Target
from .metrics import METRICS, Array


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


class Score(NamedTuple):
    value: float
    """The metric, as it is reported."""
    merit: float
    """The value, negated if the metric is an error, so that more is always better."""
    loss: float
    """Smooth, to break ties: the Brier score, or the squared error over the training variance."""


@dataclass(frozen=True, eq=False)
class Problem:
    train: Rows
    validation: Rows
    """The training rows again, if none were held out."""
    target: Target
    metric: str
    shuffled: bool = False
    """Whether the validation rows were drawn at random, so that any others could take their place."""
    _targets: dict[bool, Array] = field(default_factory=dict, init=False, repr=False)

    @property
    def inputs(self) -> int:
        return int(self.train.inputs.shape[1])

    @property
    def outputs(self) -> int:
        return self.target.width

    @property
    def classification(self) -> bool:
        return isinstance(self.target, Classes)

    def targets(self, bounded: bool) -> Array:
        """What a network with such outputs should give on the training rows."""
        if bounded not in self._targets:
            self._targets[bounded] = self.target.encode(self.train.truth, bounded)
        return self._targets[bounded]

    def score(self, outputs: Array, bounded: bool, rows: Rows | None = None) -> Score:
        """How good a network's outputs are on `rows`, or on the validation rows with a decision rule fitted to them."""
        truth = (self.validation if rows is None else rows).truth
        prediction = self.target.decode(outputs, bounded)
        if self.classification and (unseen := truth.max() + 1 - self.outputs) > 0:
            prediction = np.pad(prediction, ((0, 0), (0, unseen)))
        metric, decided = METRICS[self.metric], prediction
        if rows is None and self.metric in EXPECTED_STRENGTH:
            decided = prediction * fitted_factors(self.metric, self.train.truth, truth, prediction)
        value = metric.measure(truth, decided)
        return Score(value, value if metric.maximised else -value, self.target.loss(truth, prediction))

    def baseline(self, rows: Rows) -> Score:
        """The score of ignoring the inputs, and always giving the mean training target."""
        mean = self.targets(bounded=False).mean(axis=0, dtype=np.float64)
        if not self.classification:  # The mean of compressed values is not the values' mean.
            mean = self.target.encode(self.train.truth.mean(axis=0, keepdims=True), bounded=False)[0]
        plain: Problem = with_factors(self, () if self.classification else None)
        return plain.score(np.tile(mean, (len(rows), 1)), bounded=False, rows=rows)
