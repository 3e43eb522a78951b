"""The NAM paper's own refinement for feedforward networks with back-propagation (its section 4).

It runs on the same kernel as the reference engine, so tests can check that kernel against the paper. No engine uses it.
A bias is the weight of an external input that is always 1.
"""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from math import tanh
from typing import Literal, NamedTuple

import networkx as nx

from .kernel import NeuralKernel


@dataclass(frozen=True)
class Forward:
    inputs: Mapping[Hashable, Sequence[float]]


@dataclass(frozen=True)
class Backward:
    errors: Mapping[Hashable, float]
    """Target minus output, for each output unit."""
    update_weights: bool = True


@dataclass
class Status:
    """A unit's weights and inputs are keyed by source unit, or by `External(k)` for the k-th external input."""

    weights: dict[Hashable, float]
    delta_weights: dict[Hashable, float] = field(default_factory=dict)
    in_forward: dict[Hashable, float] = field(default_factory=dict)
    in_backward: dict[Hashable, float] = field(default_factory=dict)
    net: float = 0.0
    executed: bool = False


@dataclass(frozen=True)
class External:
    position: int


class Activation(NamedTuple):
    """The paper's activationFunction and derivedActivationFunction. Both take a unit's net input."""

    function: Callable[[float], float]
    derivative: Callable[[float], float]


LOGISTIC = Activation(lambda net: (1 + tanh(net / 2)) / 2, lambda net: (1 - tanh(net / 2) ** 2) / 4)


class BackPropagation(NeuralKernel[Hashable, Forward | Backward]):
    def __init__(
        self,
        weights: Mapping[Hashable, Mapping[Hashable, float]],
        output_units: Collection[Hashable],
        rate: float | Mapping[Hashable, float],
        scheduler: Literal["ordered", "data-flow"] = "data-flow",
        activation: Activation = LOGISTIC,
    ) -> None:
        """`rate` is the paper's η(u): a rate for each unit, or one for all."""
        super().__init__()
        self.status = {unit: Status(dict(incoming)) for unit, incoming in weights.items()}
        self.rates = {unit: rate[unit] if isinstance(rate, Mapping) else rate for unit in weights}
        self.output_units, self.scheduler, self.activation = output_units, scheduler, activation
        self.output: dict[Hashable, float] = {}
        self.output_back: dict[tuple[Hashable, External], float] = {}
        self._forward = nx.DiGraph({unit: [to for to in weights if unit in weights[to]] for unit in weights})
        self._backward = self._forward.reverse()

    def learn(
        self,
        inputs: Mapping[Hashable, Sequence[float]],
        targets: Mapping[Hashable, float],
        update_weights: bool = True,
    ) -> None:
        """One pattern, in two macro steps. Without `update_weights` the changes wait for a later pattern."""
        self.macro_step(Forward(inputs))
        self.macro_step(Backward({unit: targets[unit] - self.output[unit] for unit in targets}, update_weights))

    def next_executable_units(self, computing: Collection[Hashable]) -> list[Hashable]:
        flow = self._forward if isinstance(self.input_copy, Forward) else self._backward
        if self.scheduler == "ordered":
            ordered_units: list[list[Hashable]] = [*nx.topological_generations(flow), []]
            return ordered_units[self.steps]
        # Unlike the paper, this excludes the units that are computing now. They would otherwise run twice.
        done = {unit for unit in flow if self.status[unit].executed or unit in computing}
        return [unit for unit in flow if unit not in done and done.issuperset(flow.predecessors(unit))]

    def compute_unit(self, unit: Hashable) -> None:
        if isinstance(self.input_copy, Forward):
            self._compute_forward(unit, self.input_copy)
        else:
            self._compute_backward(unit, self.input_copy)
        self.status[unit].executed = True

    def _compute_forward(self, unit: Hashable, given: Forward) -> None:
        status = self.status[unit]
        status.in_forward.update({External(k): value for k, value in enumerate(given.inputs.get(unit, ()))})
        status.net = sum(weight * status.in_forward[source] for source, weight in status.weights.items())
        result = self.activation.function(status.net)
        for destination in self._forward[unit]:
            self.propagate(self.status[destination].in_forward, unit, result)
        if unit in self.output_units:
            self.propagate(self.output, unit, result)

    def _compute_backward(self, unit: Hashable, given: Backward) -> None:
        status = self.status[unit]
        error = given.errors.get(unit, 0.0) + sum(status.in_backward.values())
        delta = self.activation.derivative(status.net) * error
        for source, weight in status.weights.items():
            if isinstance(source, External):
                self.propagate(self.output_back, (unit, source), delta * weight)
            else:
                self.propagate(self.status[source].in_backward, unit, delta * weight)
            change = status.delta_weights.get(source, 0.0) + delta * status.in_forward[source]
            status.delta_weights[source] = 0.0 if given.update_weights else change
            if given.update_weights:
                self.propagate(status.weights, source, weight + self.rates[unit] * change)

    def clear_state(self) -> None:
        for status in self.status.values():
            status.executed = False
