"""How columns become a network's inputs and targets, and its outputs become predictions. All plain data."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import repeat
from typing import Any, Literal, Self

import numpy as np
from pydantic import TypeAdapter

from syntapse.experiments.tasks.metrics import Array, brier, mse

Columns = Mapping[str, Array]
"""By name: numbers and dates as float64, with NaN for missing; categories as folded text, with "" for missing."""

Label = bool | int | float | str

SMALLEST_OUTPUT = 1e-30
"""Outputs are raised to this before they are divided by their sum, so that none is negative and the sum not 0."""


@dataclass(frozen=True)
class NumberColumn:
    """One input, (value − centre) / scale, and if `flagged` a second, which is 1 where the value is missing."""

    name: str
    fill: float
    centre: float
    scale: float
    flagged: bool = False
    kind: Literal["number", "date"] = "number"
    """A date's value is its seconds since 1970."""

    @property
    def width(self) -> int:
        return 1 + self.flagged

    def encode(self, values: Array, inputs: Array) -> None:
        missing = np.isnan(values)
        inputs[:, 0] = (np.where(missing, self.fill, values) - self.centre) / self.scale
        if self.flagged:
            inputs[:, 1] = missing


@dataclass(frozen=True)
class CategoryColumn:
    """One input for each category. Any other value leaves them all 0."""

    name: str
    categories: tuple[str, ...]
    kind: Literal["category"] = "category"

    @property
    def width(self) -> int:
        return len(self.categories)

    def encode(self, values: Array, inputs: Array) -> None:
        numbers = {category: number for number, category in enumerate(self.categories)}
        codes = np.fromiter(map(numbers.get, values, repeat(-1)), np.intp, len(values))
        known = np.flatnonzero(codes >= 0)
        inputs[known, codes[known]] = 1


@dataclass(frozen=True)
class Classes:
    """A target with one output for each label. Its truth is the label's position."""

    name: str
    labels: tuple[Label, ...]
    kind: Literal["classification"] = "classification"

    @property
    def width(self) -> int:
        return len(self.labels)

    def encode(self, truth: Array, bounded: bool) -> Array:
        return (truth[:, None] == np.arange(self.width)).astype(np.float32)

    def decode(self, outputs: Array, bounded: bool) -> Array:
        """The probability of each label."""
        positive = np.maximum(outputs, SMALLEST_OUTPUT, dtype=np.float64)
        return np.asarray(positive / positive.sum(axis=1, keepdims=True))

    def loss(self, truth: Array, probabilities: Array) -> float:
        return brier(truth, probabilities)


@dataclass(frozen=True)
class Quantity:
    """A target with one output, described by its training values."""

    name: str
    mean: float
    deviation: float
    low: float
    high: float
    kind: Literal["regression"] = "regression"

    @property
    def width(self) -> int:
        return 1

    def line(self, bounded: bool) -> tuple[float, float]:
        """The offset and slope of value = offset + slope × output."""
        if not bounded:
            return self.mean, self.deviation
        # The training values span 0.1 to 0.9, since a logistic output never reaches its ends.
        slope = (self.high - self.low or 1.0) / 0.8
        return self.low - 0.1 * slope, slope

    def encode(self, truth: Array, bounded: bool) -> Array:
        offset, slope = self.line(bounded)
        return ((truth[:, None] - offset) / slope).astype(np.float32)

    def decode(self, outputs: Array, bounded: bool) -> Array:
        offset, slope = self.line(bounded)
        return offset + slope * outputs[:, 0].astype(np.float64)

    def loss(self, truth: Array, values: Array) -> float:
        return mse(truth, values) / self.deviation**2


Column = NumberColumn | CategoryColumn
Target = Classes | Quantity


@dataclass(frozen=True)
class Encoding:
    columns: tuple[Column, ...]
    target: Target

    @property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    def encode(self, columns: Columns) -> Array:
        """A network's inputs: float32, C-contiguous."""
        inputs = np.zeros((len(columns[self.columns[0].name]), self.width), np.float32)
        start = 0
        for column in self.columns:
            column.encode(columns[column.name], inputs[:, start : start + column.width])
            start += column.width
        return inputs

    def to_data(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        return TypeAdapter(cls).validate_python(data)
