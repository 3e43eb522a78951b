"""Metrics in plain NumPy: scikit-learn's spend longer checking their input than a small network trains.

Each takes the truth and a prediction: class numbers and a row of probabilities each, or two sets of values.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def accuracy(truth: Array, probabilities: Array) -> float:
    return int(np.count_nonzero(probabilities.argmax(axis=1) == truth)) / len(truth)


def balanced_accuracy(truth: Array, probabilities: Array) -> float:
    hits, actual, _ = _class_counts(truth, probabilities)
    present = actual > 0
    return float(np.mean(hits[present] / actual[present]))


def f1(truth: Array, probabilities: Array) -> float:
    """The mean over classes, each counting equally."""
    hits, actual, predicted = _class_counts(truth, probabilities)
    both = actual + predicted
    return float(np.mean(2 * hits[both > 0] / both[both > 0]))


def roc_auc(truth: Array, probabilities: Array) -> float:
    """The mean over classes, each against the rest."""
    classes = np.unique(truth)
    if len(classes) < 2:
        return 0.5
    return float(np.mean([_area(truth == each, probabilities[:, each]) for each in classes]))


def log_loss(truth: Array, probabilities: Array) -> float:
    return float(-np.log(np.maximum(probabilities[np.arange(len(truth)), truth], 1e-15)).mean())


def brier(truth: Array, probabilities: Array) -> float:
    of_truth = probabilities[np.arange(len(truth)), truth].sum()
    return float(np.square(probabilities).sum() - 2 * of_truth) / len(truth) + 1


def mse(truth: Array, values: Array) -> float:
    return float(np.square(values - truth).sum()) / len(truth)


def rmse(truth: Array, values: Array) -> float:
    return float(np.sqrt(mse(truth, values)))


def mae(truth: Array, values: Array) -> float:
    return float(np.abs(values - truth).mean())


def r2(truth: Array, values: Array) -> float:
    error = mse(truth, values)
    if truth.min() == truth.max():
        return float(error == 0)
    return 1 - error / float(truth.var())


def _class_counts(truth: Array, probabilities: Array) -> list[Array]:
    """For each class: the rows that were got right, that belong to it, and that were said to."""
    predicted = probabilities.argmax(axis=1)
    counted = (truth[predicted == truth], truth, predicted)
    width = max(probabilities.shape[1], truth.max() + 1)
    return [np.bincount(classes, minlength=width) for classes in counted]


def _area(positive: Array, scores: Array) -> float:
    """The chance that a positive row outscores a negative one, a tie counting half."""
    negatives = np.sort(scores[~positive])
    below = negatives.searchsorted(scores[positive], "left") + negatives.searchsorted(scores[positive], "right")
    return float(below.mean()) / (2 * len(negatives))


class Metric(NamedTuple):
    measure: Callable[[Array, Array], float]
    classification: bool
    maximised: bool

    def merit(self, value: float) -> float:
        """The value, negated if it is an error, so that more is always better."""
        return value if self.maximised else -value


METRICS = {
    "accuracy": Metric(accuracy, classification=True, maximised=True),
    "balanced_accuracy": Metric(balanced_accuracy, classification=True, maximised=True),
    "f1": Metric(f1, classification=True, maximised=True),
    "roc_auc": Metric(roc_auc, classification=True, maximised=True),
    "log_loss": Metric(log_loss, classification=True, maximised=False),
    "r2": Metric(r2, classification=False, maximised=True),
    "rmse": Metric(rmse, classification=False, maximised=False),
    "mae": Metric(mae, classification=False, maximised=False),
    "mse": Metric(mse, classification=False, maximised=False),
}
