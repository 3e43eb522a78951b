"""Many copies of one network that differ in their learned memory, as an evolution strategy needs them."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from ..grammar.errors import InputError
from .contract import Array
from .network import Network
from .noise import Indexes


def learned_places(network: Network) -> Indexes:
    """Where a vector of all learned values lies in the engine's memory. It has the order of `state`."""
    learned = (cells.order for cells in network.engine.cells if cells.memory.role == "learned")
    return np.concatenate([np.empty(0, np.int64), *learned])


class Copies:
    """The copies run side by side, draw noise and don't learn. An output that isn't finite harms no other copy."""

    def __init__(self, network: Network, usual: float = math.inf) -> None:
        """A few copies run faster if `usual` says how many there will mostly be."""
        self._copies = network.engine.copies(usual)  # first, since it may arrange the memory anew
        self._memory, self._places = network.engine.memory.copy(), learned_places(network)
        self._inputs, self._outputs = (len(network.spec.ports(port)) for port in ("input", "output"))
        self._count, self._memories = 0, np.empty(0, self._memory.dtype)

    def begin(self, weights: ArrayLike, episodes: ArrayLike) -> None:
        """Makes a copy for each row of `weights`. Copies whose `episodes` have the same number draw the same noise."""
        numbers = np.array(episodes, np.int64)
        if numbers.ndim != 1 or not len(numbers) or np.shape(weights) != (len(numbers), len(self._places)):
            raise InputError(f"Each copy needs {len(self._places)} weights, and the number of an episode.")
        if len(self._memories) != len(numbers):
            self._memories = np.tile(self._memory, (len(numbers), 1))
        self._memories[:, self._places] = weights
        self._copies.begin(self._memories, numbers)
        self._count = len(numbers)

    def step(self, inputs: ArrayLike) -> Array:
        rows = np.ascontiguousarray(inputs, self._memory.dtype)
        if not self._count or rows.shape != (self._count, self._inputs):
            raise InputError(f"The inputs have shape {rows.shape}, but must be {(self._count, self._inputs)}.")
        return self._copies.step(rows)

    def run(self, steps: int, until: int) -> Array:
        """Runs a network with no inputs. Each copy stops when its output `until` is not 0, and gives those outputs."""
        if self._inputs or not self._count or steps < 1 or not 0 <= until < self._outputs:
            raise InputError("Only copies that have begun and have no inputs can run, until one of their outputs says.")
        return self._copies.run(steps, until)
