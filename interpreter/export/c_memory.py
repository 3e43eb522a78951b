"""Where an exported network's numbers lie: weights in constants, carried memory in a state, the rest in scratch."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...grammar.ir.expression import Expr, call, constant
from ..contract import Array
from ..plan.arrangement import PlannedNetwork
from ..plan.values import Stored
from . import c_text
from .pruning import Slot


class Place(NamedTuple):
    """Consecutive numbers in a C array."""

    array: str
    offset: int = 0
    scalar: bool = False
    """Whether `array` is a single variable instead."""

    def at(self, *terms: str) -> str:
        return self.array if self.scalar else f"{self.array}[{c_text.plus(self.offset, *terms) or 0}]"

    def pointer(self, *terms: str) -> str:
        return f"&{self.array}" if self.scalar else c_text.plus(self.array, self.offset, *terms)


@dataclass
class Scratch:
    """Hands out the lowest free stretch of one array."""

    size: int = 0
    taken: dict[Place, range] = field(default_factory=dict)

    def take(self, place: Place, size: int) -> int:
        start = 0
        for other in sorted(self.taken.values(), key=lambda each: each.start):
            if other.start - start >= size:
                break
            start = other.stop
        self.taken[place], self.size = range(start, start + size), max(self.size, start + size)
        return start


class Matrix(NamedTuple):
    place: Place
    scales: Place | None = None
    """If it is in 8 bits: what each column is multiplied by."""
    value: float | None = None
    """If it is a single weight, which is written where it is used."""

    def at(self, row: str, column: str) -> Expr:
        if self.value is not None:
            return constant(self.value)
        element = c_text.variable(self.place.at(row, column))
        return call("multiply", element, c_text.variable(self.scales.at(column))) if self.scales else element


class Memory:
    """Declares each matrix when it is first used, so that what only training needs takes no room."""

    def __init__(self, network: PlannedNetwork, name: str, int8: bool) -> None:
        self.network, self.name, self.int8 = network, name, int8
        self.rounded = network.memory.copy()
        """The network's memory as it has been declared."""
        self._cells = replace(network, memory=np.arange(len(network.memory), dtype=np.float64))
        self.declarations: list[Iterator[str]] = []
        self.kernels: set[bool] = set()
        """For each dense function that is called, whether its weights have 8 bits."""
        self.constant_bytes = self.state_size = 0
        self._matrices: dict[Slot, Matrix] = {}
        self._counts: Counter[str] = Counter()

    def matrix(self, stored: Stored) -> Matrix:
        if (slot := Slot.of(stored)) not in self._matrices:
            values = self.network.matrix(stored)
            if stored.version.carried:
                self._matrices[slot] = Matrix(Place("state->memory", self.state_size))
                self.state_size += values.size
            else:
                self._matrices[slot] = self._declare(stored, values)
        return self._matrices[slot]

    def dense(self, weights: Matrix) -> str:
        """The name of the function that multiplies by such weights."""
        self.kernels.add(quantised := weights.scales is not None)
        return f"{self.name}_dense{'8' * quantised}"

    def _declare(self, stored: Stored, values: Array) -> Matrix:
        if values.size == 1:
            return Matrix(Place(""), value=values.item())
        self._counts[stem := f"{self.name}_{c_text.identifier(stored.read.name)}"] += 1
        name, (rows, columns) = f"{stem}_{self._counts[stem]}", values.shape
        size = f"{rows} * {columns}" if rows > 1 else columns
        if not (self.int8 and rows > 1 and np.isfinite(values).all()):
            return Matrix(self._array("float", name, size, values.astype(np.float32)))
        scales = (abs(values).max(axis=0) / 127).astype(np.float32)
        whole = np.round(values / np.where(scales, scales, 1)).clip(-127, 127).astype(np.int8)
        self.rounded[self._cells.matrix(stored).astype(np.int64)] = whole * scales
        return Matrix(
            self._array("signed char", name, size, whole), self._array("float", f"{name}_scales", columns, scales)
        )

    def _array(self, type: str, name: str, size: object, values: NDArray[np.generic]) -> Place:
        self.declarations.append(c_text.array(f"{type} {name}[{size}]", values))
        self.constant_bytes += values.nbytes
        return Place(name)
