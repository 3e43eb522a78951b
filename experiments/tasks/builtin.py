"""The tasks that need no file: scikit-learn's bundled sets and three classic problems."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .metrics import Array


class Dataset(NamedTuple):
    inputs: Array
    truth: Array
    labels: tuple[str, ...] | None
    """None for regression."""
    exhaustive: bool = False
    """Whether the rows are the whole problem, so that none can be held out."""


def parity(bits: int) -> Dataset:
    inputs = np.arange(2**bits)[:, None] >> np.arange(bits) & 1
    return Dataset(inputs.astype(float), inputs.sum(axis=1) % 2, ("0", "1"), exhaustive=True)


def two_spirals() -> Dataset:
    """Three turns of 97 points, and their mirror image through the origin."""
    steps = np.arange(97)
    angle, radius = steps * np.pi / 16, 6.5 * (104 - steps) / 104
    spiral = np.column_stack([radius * np.sin(angle), radius * np.cos(angle)])
    return Dataset(np.vstack([spiral, -spiral]), np.repeat([1, 0], 97), ("0", "1"), exhaustive=True)


def _bundled(file: str, delimiter: str | None = ",", skip: int = 0) -> Array:
    """Read directly, since importing scikit-learn takes longer than a whole small run."""
    package = find_spec("sklearn")
    assert package is not None and package.origin is not None
    return np.loadtxt(Path(package.origin).parent / "datasets/data" / file, delimiter=delimiter, skiprows=skip)


def _labelled(rows: Array, *labels: str) -> Dataset:
    return Dataset(rows[:, :-1], rows[:, -1].astype(np.intp), labels)


BUILT_IN: dict[str, Callable[[int], Dataset]] = {
    "breast_cancer": lambda _: _labelled(_bundled("breast_cancer.csv", skip=1), "malignant", "benign"),
    "digits": lambda _: _labelled(_bundled("digits.csv.gz"), *"0123456789"),
    "iris": lambda _: _labelled(_bundled("iris.csv", skip=1), "setosa", "versicolor", "virginica"),
    "wine": lambda _: _labelled(_bundled("wine_data.csv", skip=1), "class_0", "class_1", "class_2"),
    "diabetes": lambda _: Dataset(
        _bundled("diabetes_data_raw.csv.gz", None), _bundled("diabetes_target.csv.gz", None), None
    ),
    "xor": lambda _: parity(2),
    "parity": parity,
    "two_spirals": lambda _: two_spirals(),
}
"""Each is given the config's `bits`."""
