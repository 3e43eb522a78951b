"""How columns become a network's inputs and targets, and its outputs become predictions. All plain data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

import numpy as np
from pydantic import TypeAdapter

from ..tables.text import Text
from .metrics import Array, brier, mse

Columns = Mapping[str, Array | Text]
"""By name: numbers and dates as float64, with NaN for missing; categories folded, with "" for missing."""

LARGEST_INPUT = 1e6
"""A wild value is cut to this many standard deviations, so that float32 sums of it stay finite."""
SMALLEST_OUTPUT = 1e-30
"""Outputs are raised to this before they are divided by their sum, so that none is negative and the sum not 0."""
PHASES = (0.0, np.pi / 2)
"""Added to an angle, these make its sine and its cosine."""
MARGIN = 0.5
"""How far a number may lie outside its training range, as a share of that range."""


def standard(values: Array) -> tuple[float, float]:
    """The mean and the standard deviation, or a scale that does no harm if the values differ only by rounding."""
    size = 2.0 ** np.frexp(abs(values).max())[1]  # Dividing by it is exact, and keeps the squares in range.
    deviation = (values / size).std()
    return float(size * (values / size).mean()), float(size * (deviation if deviation > 1e-15 else 1))


@dataclass(frozen=True)
class NumberColumn:
    """One input, (value − centre) / scale. If `flagged`, one that is 1 where it is missing. Then two for each cycle."""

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
    limits: tuple[float, float] | None = None
    """The first input holds the value between these."""
    cycles: tuple[tuple[float, int], ...] = ()
    """The length of a step and the steps in a turn, as a day and 7. The inputs are the turn's sine and cosine."""

    @classmethod
    def of(cls, name: str, values: Array, margin: float = MARGIN) -> Self:
        """From the training values."""
        gaps = np.isnan(values)
        fill = float(np.median(values[~gaps]))
        filled = np.where(gaps, fill, values)
        low, high = float(filled.min()), float(filled.max())
        limits = low - margin * (high - low), high + margin * (high - low)
        return cls(name, fill, *standard(filled), bool(gaps.any()), limits=limits)

    @property
    def width(self) -> int:
        return 1 + self.flagged + 2 * len(self.cycles)

    def encode(self, values: Array | Text, inputs: Array) -> None:
        assert not isinstance(values, Text)
        missing = np.isnan(values)
        filled = np.where(missing, self.fill, values)
        held = filled.clip(*self.limits) if self.limits else filled
        inputs[:, 0] = ((held - self.centre) / self.scale).clip(-LARGEST_INPUT, LARGEST_INPUT)
        if self.flagged:
            inputs[:, 1] = missing
        for number, (step, steps) in enumerate(self.cycles):
            angles = np.floor(filled / step) % steps * (2 * np.pi / steps)
            first = 1 + self.flagged + 2 * number
            inputs[:, first : first + 2] = np.sin(angles[:, None] + PHASES) * ~missing[:, None]


@dataclass(frozen=True)
class CategoryColumn:
    """One input for each category. Any other value leaves them all 0."""

    name: str
    categories: tuple[str, ...]
    spellings: tuple[str, ...] = ()
    """How the table wrote them, for ONNX, which can't fold text."""
    kind: Literal["category"] = "category"
    complete: bool = False
    """Whether they cover nearly all training rows, so that a table of mostly other values must be a mistake."""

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
    """A target with one output, described by its training values after `compressed`."""

    name: str
    mean: float
    deviation: float
    low: float
    high: float
    kind: Literal["regression"] = "regression"
    knee: float | None = None
    """If given, the network learns asinh(value / knee), which is a logarithm for values well above the knee."""
    limits: tuple[float, float] | None = None
    """Predictions are held between these."""

    @classmethod
    def of(cls, name: str, values: Array, knee: float | None = None) -> Self:
        learned = values if knee is None else np.arcsinh(values / knee)
        low, high = float(values.min()), float(values.max())
        reach = 2 * MARGIN * (high - low)
        limits = max(low - reach, 0.0 if low >= 0 else -np.inf), high + reach
        return cls(name, *standard(learned), float(learned.min()), float(learned.max()), knee=knee, limits=limits)

    def compressed(self, values: Array) -> Array:
        return values if self.knee is None else np.arcsinh(values / self.knee)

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
        return np.asarray((self.compressed(truth)[:, None] - offset) / slope, np.float32)

    def decode(self, outputs: Array, bounded: bool) -> Array:
        offset, slope = self.line(bounded)
        values = offset + slope * outputs[:, 0].astype(np.float64)
        if self.knee is not None:
            with np.errstate(over="ignore"):
                values = self.knee * np.sinh(values)
        return values.clip(*self.limits) if self.limits else values

    def loss(self, truth: Array, values: Array) -> float:
        return mse(self.compressed(truth), self.compressed(values)) / self.deviation**2


@dataclass(frozen=True)
class Quantities:
    """Several quantities, each with an output. The truth has a column for each."""

    name: str
    parts: tuple[Quantity, ...]
    kind: Literal["multi-output regression"] = "multi-output regression"

    @property
    def width(self) -> int:
        return len(self.parts)

    def encode(self, truth: Array, bounded: bool) -> Array:
        return np.hstack([part.encode(truth[:, k], bounded) for k, part in enumerate(self.parts)])

    def decode(self, outputs: Array, bounded: bool) -> Array:
        return np.column_stack([part.decode(outputs[:, k:], bounded) for k, part in enumerate(self.parts)])

    def loss(self, truth: Array, values: Array) -> float:
        return sum(part.loss(truth[:, k], values[:, k]) for k, part in enumerate(self.parts)) / self.width


Column = NumberColumn | CategoryColumn
Target = Classes | Quantity | Quantities


def encode(columns: Sequence[Column], cells: Columns, rows: Array | slice) -> Array:
    """A network's inputs: float32, C-contiguous."""
    inputs = np.zeros((len(cells[columns[0].name][rows]), sum(column.width for column in columns)), np.float32)
    start = 0
    for column in columns:
        column.encode(cells[column.name][rows], inputs[:, start : start + column.width])
        start += column.width
    return inputs


@dataclass(frozen=True)
class Log:
    """What tells the recordings of a log apart."""

    recording: tuple[str, ...]
    """The columns whose values name one."""
    clock: str | None
    date_format: str | None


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
    episode: str | None = None
    """The column that names each row's episode. It is empty if episodes came as arrays, and None if there are none."""
    shape: tuple[int, ...] = ()
    """That of a series or an image. `columns` then encode one position: each is a channel, or a column of the log."""
    cells: tuple[str, ...] = ()
    """The columns that hold a series or an image, in order, if a table gave them."""
    log: Log | None = None
    """If given, a row's series is the window of rows that ends with it."""
    order: tuple[str, ...] = field(default=(), compare=False)
    """The table's order of the columns, and of any that proved useless. Exported C takes them by position."""

    @property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    @property
    def inputs(self) -> int:
        """The number of a network's input nodes."""
        return math.prod(self.shape[:-1]) * self.width

    def encode(self, cells: Columns, rows: Array | slice = slice(None)) -> Array:
        return encode(self.columns, cells, rows)

    def to_data(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        return TypeAdapter(cls).validate_python(data)
