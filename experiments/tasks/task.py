"""What every kind of task offers: it trains a network, rates it for the search, and judges the winner."""

import math
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

from ...grammar import Spec
from ...interpreter import Network
from .config import DEFAULT_GRAMMAR
from .training import Training


class Rating(NamedTuple):
    """What a fitness function may return in place of a number, to have a score and a loss stored too."""

    fitness: float
    score: float | None = None
    loss: float | None = None


class Verdict(NamedTuple):
    """The winner's final score."""

    score: float
    metric: str = "score"
    scored_on: str = "test"
    baseline: float | None = None
    baseline_name: str | None = None
    extras: Mapping[str, Any] | None = None
    """Further keys for the run's summary."""


class OutOfTime(Exception):
    """The deadline has passed, and the training is abandoned."""


@dataclass(frozen=True)
class Meter:
    """The limits of one evaluation, and what it has used. A run's summary has the sums of the counts."""

    deadline: float = math.inf
    counts: Counter[str] = field(default_factory=Counter)
    target: float | None = None
    """The fitness that ends the search."""
    stop: float = math.inf
    """The time from which a training that has a result at any moment should end with it."""
    inherited: bool = False
    """Whether the network starts from its parent's weights."""

    def should_stop(self) -> bool:
        return time.time() > min(self.deadline, self.stop)

    def check(self) -> None:
        if time.time() > self.deadline:
            raise OutOfTime


class Problem(ABC):
    """What a search may know of a task. It holds no test data, and is all that a worker is sent."""

    metric: str
    trains: ClassVar[bool] = True
    """False if only the user's fitness function can set a network's weights."""
    inherits: ClassVar[bool] = False
    """Whether a network starts from its parent's weights. It then can't be trained again, so all weights are stored."""

    @property
    @abstractmethod
    def inputs(self) -> int: ...

    @property
    def shape(self) -> int | tuple[int, ...]:
        """The inputs as a grammar is told them: their number, or the shape of a series or an image."""
        return self.inputs

    @property
    @abstractmethod
    def outputs(self) -> int: ...

    @property
    def classification(self) -> bool:
        return False

    @abstractmethod
    def fit(self, network: Network, training: Training, meter: Meter) -> Rating | None:
        """Sets the network's weights, and gives their rating if it knows. Anything random follows from the seed."""

    @abstractmethod
    def rate(self, network: Network, meter: Meter) -> Rating:
        """The fitness of a trained network."""

    def misfit(self, spec: Spec) -> str | None:
        """Why such a network can't be trained, or None if it can. Without targets, it may have any outputs."""
        return wrong_ports(spec, self.inputs, self.outputs if spec.ports("target") else None)

    @property
    def most_folds(self) -> int:
        return 1

    def folds(self, count: int) -> list[Self]:
        """The problem itself, and then others in which different data validates."""
        return [self]

    def thinned(self, most: int | None) -> Self:
        """The problem with at most so many rows in each part."""
        return self

    def whole(self) -> Self:
        """The problem that a model is refitted to, which also trains on the validation data."""
        return self

    def sample_inputs(self) -> Any:
        """Inputs on which to check that joined networks give their mean. With None, networks are not joined."""
        return None

    def loss(self, network: Network) -> float | None:
        return self.rate(network, Meter()).loss

    def chance(self, folds: int) -> float:
        """By how much two losses may differ through luck alone."""
        return 0.0

    def decision_factors(self, trained: Iterable[tuple[Network, Self]] = ()) -> list[float] | None:
        """The decision rule, if the metric needs one, from networks that are each paired with their fold."""
        return None


@dataclass(frozen=True, eq=False)
class Task(ABC):
    """A problem, and what only the process that owns the run may know: its test data and its description."""

    kind: ClassVar[str]
    """Stored with a run, to say what `description` holds."""

    name: str
    problem: Problem
    split: str
    """How the data was divided, in words."""
    notes: tuple[str, ...] = field(default=(), kw_only=True)
    """What was assumed or left out, one sentence each."""
    giveaways: tuple[str, ...] = field(default=(), kw_only=True)
    """The columns that each give the target alone."""

    @property
    @abstractmethod
    def digest(self) -> str:
        """A hash of the task, by which a resumed run notices that it has changed."""

    @abstractmethod
    def description(self) -> Any:
        """Plain data that turns a trained network into a model."""

    @abstractmethod
    def judge(self, network: Network) -> Verdict: ...

    def can_judge(self, spec: Spec) -> bool:
        """If not, a run reports the winner's fitness."""
        return True

    @property
    def grammar(self) -> str:
        """The one to search if the config names none."""
        return DEFAULT_GRAMMAR

    @property
    def scored_on(self) -> str:
        """Which part of the data the final score comes from."""
        return "test"

    @property
    def rated_on(self) -> str:
        """Which part of the data the fitness comes from."""
        return "validation"

    @property
    def scored_cases(self) -> int:
        """How many rows or episodes the final score is taken over."""
        return 0

    @property
    def overlap(self) -> float:
        """The scored cases over those that made the winner, if other seeds divide the same data anew."""
        return 0.0

    def without_test(self) -> Self:
        return self

    def with_decision(self, factors: list[float] | None) -> Self:
        return self


def wrong_ports(spec: Spec, inputs: int, outputs: int | None) -> str | None:
    """Why a network doesn't have the shape of a task, or None if it does. It may do without targets."""
    for port, wanted in (("input", inputs), ("output", outputs), ("target", outputs)):
        found = len(spec.ports(port))
        if wanted not in (None, found) and (found or port != "target"):
            return f"the task needs {wanted} {port} nodes, and the grammar made {found}"
    return None
