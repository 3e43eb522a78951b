"""A task that is only a shape. The user's fitness function trains and rates the networks."""

from dataclasses import dataclass
from typing import NoReturn

from ...grammar import Spec
from ...grammar.errors import InputError
from ...interpreter import Network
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

    def description(self) -> None:
        return None

    def can_judge(self, spec: Spec) -> bool:
        return False

    def judge(self, network: Network) -> NoReturn:
        raise InputError(NEEDS_FITNESS)


def custom_task(inputs: int, outputs: int, classification: bool) -> CustomTask:
    return CustomTask("custom", CustomProblem(inputs, outputs, classification), "rated by a fitness function")
