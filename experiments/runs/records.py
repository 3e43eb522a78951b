"""What a run keeps of its task and of each generation."""

from collections import Counter
from statistics import fmean
from typing import Any, NamedTuple

from ...evolve.population import State
from ...grammar.errors import InputError
from ..tasks import Encoding, SupervisedProblem, Task
from ..tasks.rows import Format1Task


class TaskFacts(NamedTuple):
    """Enough to describe the task and to rebuild its networks, without its data."""

    name: str
    split: str
    notes: list[str]
    digest: str
    inputs: int
    outputs: int
    classification: bool
    metric: str
    encoding: Any
    """The task's `description()`."""
    giveaways: list[str] | None = None
    """None in a run of format 1."""
    kind: str = "supervised"
    validation_rows: int = 0
    """Or episodes. It is 0 if none are held out."""

    @classmethod
    def of(cls, task: Task) -> "TaskFacts":
        problem = task.problem
        shape = problem.inputs, problem.outputs, problem.classification
        notes, encoding = list(task.notes), task.description()
        giveaways = list(task.giveaways)
        rows = len(problem.validation) if isinstance(problem, SupervisedProblem) and problem.holds_out else 0
        return cls(
            task.name, task.split, notes, task.digest, *shape, problem.metric, encoding, giveaways, task.kind, rows
        )

    @property
    def shape(self) -> int | tuple[int, ...]:
        """The problem's `shape`."""
        return tuple(self.encoding.get("shape", ()) if self.kind == "supervised" else ()) or self.inputs

    def check(self, task: Task) -> None:
        if (task.digest, task.problem.metric) != (self.digest, self.metric):
            raise InputError(
                f"The data of '{task.name}' has changed since the run began, when it had "
                f"{self.split}. Restore it, or start a new run."
            )

    @property
    def stored(self) -> Format1Task | dict[str, Any] | None:
        """What `load_task` needs to give a run the environment that it had or, in format 1, the rows."""
        if self.kind == "control":
            return dict(self.encoding)
        return Format1Task(Encoding.from_data(self.encoding), self.split) if self.giveaways is None else None


class Ensemble(NamedTuple):
    """How a run's model was made, if it is not simply the fittest network."""

    picked: list[int]
    members: list[int]
    """Those of the picked individuals that are in it."""
    weights: int
    refitted: bool
    seconds: float
    work: float | None = None
    """What each member's refit was allowed, if the search limited its work."""


class Generation(NamedTuple):
    """`best`, `mean` and `weights` are over the networks that didn't fail, and None if all did."""

    number: int
    best_id: int | None
    best: float | None
    mean: float | None
    size: float
    """The mean number of productions in a tree."""
    weights: float | None
    failures: int
    evaluations: int
    """How many networks the run has trained so far."""
    seconds: float
    """How long it has searched so far."""
    pace: float
    """The seconds that it takes to evaluate one of the fittest, or its share of them if several run at once."""
    usage: dict[str, int]
    """How often each production occurs in the population."""
    population: list[int]

    @classmethod
    def of(cls, state: State, evaluations: int, seconds: float, pace: float) -> "Generation":
        working = [each.evaluation for each in state.population if each.evaluation.failure is None]
        usage = Counter([production.name for each in state.population for production in each.tree])
        best = state.best
        return cls(
            number=state.generation,
            best_id=best.id if working else None,
            best=best.evaluation.fitness if working else None,
            mean=sum(each.fitness / len(working) for each in working) if working else None,
            size=usage.total() / len(state.population),
            weights=fmean([each.weights for each in working]) if working else None,
            failures=len(state.population) - len(working),
            evaluations=evaluations,
            seconds=seconds,
            pace=pace,
            usage=dict(usage),
            population=[each.id for each in state.population],
        )
