"""The Neural Kernel of Börger and Sona's Neural Abstract Machine (their section 3.2)."""

from abc import ABC, abstractmethod
from collections.abc import Collection, MutableMapping
from typing import Any, Generic, TypeVar

Unit = TypeVar("Unit")
Input = TypeVar("Input")


class NeuralKernel(ABC, Generic[Unit, Input]):
    """Runs units in steps until none is scheduled. What a unit computes, and when, is left to refinements."""

    input_copy: Input

    def __init__(self) -> None:
        self.steps = 0
        self._updates: list[tuple[MutableMapping[Any, Any], Any, Any]] = []

    def macro_step(self, given: Input) -> None:
        self.activate(given)
        scheduled = self.next_executable_units(())
        while scheduled:
            self.step(scheduled)
            scheduled = self.next_executable_units(scheduled)
        self.clear_state()

    def activate(self, given: Input) -> None:
        self.input_copy, self.steps = given, 0

    def step(self, scheduled: Collection[Unit]) -> None:
        """NK-Step. The units run as if at once: none sees what another propagates until all have run."""
        self.steps += 1
        for unit in scheduled:
            self.compute_unit(unit)
        self.commit()

    def propagate(self, location: MutableMapping[Any, Any], key: Any, value: Any) -> None:
        self._updates.append((location, key, value))

    def commit(self) -> None:
        for location, key, value in self._updates:
            location[key] = value
        self._updates.clear()

    @abstractmethod
    def next_executable_units(self, computing: Collection[Unit]) -> Collection[Unit]: ...

    @abstractmethod
    def compute_unit(self, unit: Unit) -> None: ...

    def clear_state(self) -> None:
        """Does nothing unless refined."""
