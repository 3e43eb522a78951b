"""The decision rule for metrics that count every class equally, where the likeliest class is not the best answer.

Each probability is multiplied by its class's number of training rows to the power −strength, and the largest wins.
Only the strength is fitted, since a rare class has too few validation rows to fit more.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from .metrics import METRICS, Array

EXPECTED_STRENGTH = {"balanced_accuracy": 1.0, "f1": 0.4}
"""The metrics that have a rule, and about the strength that suits each if the probabilities are calibrated."""
STRENGTHS = np.linspace(0, 2, 21)
PRIOR_DEVIATION = 0.15


def expected_factors(metric: str, training: Array, classes: int) -> list[float] | None:
    """The rule of a run whose search has not ended, if its metric has one."""
    if metric not in EXPECTED_STRENGTH:
        return None
    return list(map(float, _rarity(training, classes) ** EXPECTED_STRENGTH[metric]))


def fitted_factors(metric: str, training: Array, truth: Array, probabilities: Array) -> Array:
    """A factor for each class. `training` has the training rows' classes, and the rest is of validation rows."""
    rarity = _rarity(training, probabilities.shape[1])
    scores = np.array([METRICS[metric].measure(truth, probabilities * rarity**each) for each in STRENGTHS])
    # The best strength on a few rows is mostly luck. So this is a posterior mean, which nears it as the rows grow.
    rows = np.unique(truth, return_counts=True)[1]
    evidence = len(rows) ** 2 / (1 / rows).sum()
    belief = evidence * scores - ((STRENGTHS - EXPECTED_STRENGTH[metric]) / PRIOR_DEVIATION) ** 2 / 2
    return np.asarray(rarity ** np.average(STRENGTHS, weights=np.exp(belief - belief.max())))


def with_factors(owner: Any, factors: Any) -> Any:
    """A problem or an encoding whose target has these factors. With None, it is as it was."""
    return owner if factors is None else replace(owner, target=replace(owner.target, factors=tuple(factors)))


def _rarity(training: Array, classes: int) -> Array:
    counts = np.bincount(training, minlength=classes).clip(1)
    return np.asarray(counts.max() / counts)
