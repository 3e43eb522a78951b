"""How columns become a network's inputs and targets, and its outputs become predictions. All plain data."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

import numpy as np
from pydantic import TypeAdapter

from syntapse.experiments.tasks.metrics import Array, brier, mse
from syntapse.experiments.tasks.text import Text

Columns = Mapping[str, Array | Text]
"""By name: numbers and dates as float64, with NaN for missing; categories folded, with "" for missing."""

LARGEST_INPUT = 1e6
"""A wild value is cut to this many standard deviations, so that float32 sums of it stay finite."""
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
    unit: str = ""
    """What may follow the number in a cell, such as "kg"."""
    date_format: str | None = None
    strays: tuple[str, ...] = ()
    """Other text that the table had in this column, and that counts as missing."""

    @property
    def width(self) -> int:
        return 1 + self.flagged

    def encode(self, values: Array | Text, inputs: Array) -> None:
        assert not isinstance(values, Text)
        missing = np.isnan(values)
        scaled = (np.where(missing, self.fill, values) - self.centre) / self.scale
        inputs[:, 0] = scaled.clip(-LARGEST_INPUT, LARGEST_INPUT)
        if self.flagged:
            inputs[:, 1] = missing


@dataclass(frozen=True)
class CategoryColumn:
    """One input for each category. Any other value leaves them all 0."""

    name: str
    categories: tuple[str, ...]
    spellings: tuple[str, ...] = ()
    """How the table wrote them, for ONNX, which can't fold text."""
    kind: Literal["category"] = "category"

    @property
    def width(self) -> int:
        return len(self.categories)

    def encode(self, values: Array | Text, inputs: Array) -> None:
        assert isinstance(values, Text)
        codes = values.positions(self.categories)
        known = np.flatnonzero(codes >= 0)
        inputs[known, codes[known]] = 1


@dataclass(frozen=True)
class Classes:
    """A target with one output for each label. Its truth is the label's position."""

    name: str
    labels: tuple[str, ...]
    kind: Literal["classification"] = "classification"
    factors: tuple[float, ...] = ()
    """The decision rule, if there is one: what each label's output is multiplied by."""

    @property
    def width(self) -> int:
        return len(self.labels)

    def encode(self, truth: Array, bounded: bool) -> Array:
        return np.asarray(truth[:, None] == np.arange(self.width), np.float32)

    def decode(self, outputs: Array, bounded: bool) -> Array:
        """The probability of each label."""
        positive = np.maximum(outputs, SMALLEST_OUTPUT, dtype=np.float64) * (self.factors or 1.0)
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

    @classmethod
    def of(cls, name: str, values: Array) -> Self:
        return cls(name, float(values.mean()), float(values.std()), float(values.min()), float(values.max()))

    @property
    def width(self) -> int:
        return 1

    def line(self, bounded: bool) -> tuple[float, float]:
        """The offset and slope of value = offset + slope × output."""
        if not bounded:
            return self.mean, self.deviation
        # The training values span 0.1 to 0.9, since a logistic output never reaches its ends.
        slope = (self.high - self.low) / 0.8
        return self.low - 0.1 * slope, slope

    def encode(self, truth: Array, bounded: bool) -> Array:
        offset, slope = self.line(bounded)
        return np.asarray((truth[:, None] - offset) / slope, np.float32)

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
    missing: tuple[str, ...] = ()
    """The user's own marks for a missing value, folded."""
    decimal: str | None = None
    """The table's decimal mark, for later tables that leave theirs open."""
    unnamed: tuple[str, ...] = ()
    """All the table's columns in order, if it had no header."""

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
