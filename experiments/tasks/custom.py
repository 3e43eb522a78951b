"""A task that is only a shape. The user's fitness function trains and rates the networks."""

from dataclasses import dataclass
from typing import Any, NoReturn

from ...grammar import Spec
from ...grammar.errors import InputError
from ...interpreter import Network
from ..tables.table import numbered
from .encoding import Classes, Encoding, NumberColumn, Quantities, Quantity, Target
from .task import Meter, Problem, Task
from .training import Training

NEEDS_FITNESS = "A task with only 'inputs' and 'outputs' needs a fitness function: set fitness = \"FILE.py:NAME\"."


@dataclass(frozen=True, eq=False)
class CustomProblem(Problem):
    trains = False
    metric = "fitness"

    inputs: int = 1
    outputs: int = 1
    classification: bool = False

    def fit(self, network: Network, training: Training, meter: Meter) -> None:
        """The fitness function gets the network with its initial weights."""

    def rate(self, network: Network, meter: Meter) -> NoReturn:
        raise InputError(NEEDS_FITNESS)


@dataclass(frozen=True, eq=False)
class CustomTask(Task):
    kind = "custom"
    scored_on = rated_on = "training"

    @property
    def digest(self) -> str:
        return repr(self.problem)

    def description(self) -> dict[str, Any] | None:
        """An encoding that changes no input and no output."""
        if not (self.problem.inputs and self.problem.outputs):
            return None
        columns, outputs = numbered(self.problem.inputs), range(self.problem.outputs)
        # With this range, a bounded output is not stretched either.
        values = tuple(Quantity(f"output{k + 1}", mean=0.0, deviation=1.0, low=0.1, high=0.9) for k in outputs)
        target: Target = Quantities("outputs", values) if values[1:] else values[0]
        if self.problem.classification:
            target = Classes("class", tuple(map(str, outputs)))
        inputs = tuple(NumberColumn(name, fill=0.0, centre=0.0, scale=1.0) for name in columns)
        return Encoding(inputs, target, unnamed=tuple(columns)).to_data()

    def can_judge(self, spec: Spec) -> bool:
        return False

    def judge(self, network: Network) -> NoReturn:
        raise InputError(NEEDS_FITNESS)


def custom_task(inputs: int, outputs: int, classification: bool) -> CustomTask:
    return CustomTask("custom", CustomProblem(inputs, outputs, classification), "rated by a fitness function")
