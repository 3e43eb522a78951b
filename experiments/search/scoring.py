"""How a tree is scored. A fitness function and a final function are all that a kind of experiment replaces."""

import math
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

import cloudpickle

from ...evolve.population import Evaluation, Job
from ...grammar import Grammar, Spec, Tree
from ...grammar.errors import InputError
from ...interpreter import Network, NetworkFailure
from ..tasks import Problem, Task
from ..tasks.functions import resolve_function
from ..tasks.resampling import folds
from .config import Training

Weights = Mapping[str, Any]
"""A network's `state()`."""

LOSS_SHARE = 0.5
"""Of the Brier score, which runs from 0 to 2, so that it weighs as much as accuracy."""


@dataclass(frozen=True, eq=False)
class Builder:
    """All that it takes, beside a tree, a shape and a seed, to make a network."""

    grammar: Grammar
    parameters: Mapping[str, Any]
    training: Training

    def spec(self, tree: Tree, inputs: int, outputs: int, classification: bool) -> Spec:
        return self.grammar.specify(
            tree, inputs=inputs, outputs=outputs, classification=classification, **self.parameters
        )

    def network(self, spec: Spec, seed: int, weights: Weights | None = None) -> Network:
        network = Network(spec, seed=seed, engine=self.training.engine, dtype=self.training.dtype)
        if weights is not None:
            network.load_state(dict(weights))
        return network


def misfit(spec: Spec, inputs: int, outputs: int | None) -> str | None:
    """Why a network doesn't have the shape of a task, or None if it does. It may do without targets."""
    for port, wanted in (("input", inputs), ("output", outputs), ("target", outputs)):
        found = len(spec.ports(port))
        if wanted not in (None, found) and (found or port != "target"):
            return f"the task needs {wanted} {port} nodes, and the grammar made {found}"
    return None


class OutOfTime(Exception):
    """The deadline has passed, and the training is abandoned."""


class Candidate:
    """What a fitness function is given. Nothing is built or trained until it is asked for."""

    def __init__(
        self, job: Job, builder: Builder, problem: Problem, weights: Weights | None = None, deadline: float = math.inf
    ) -> None:
        self.tree = job.tree
        self.seed = job.seed
        self.problem = problem
        self.training = builder.training
        self.trained = weights is not None
        self._builder = builder
        self._weights = weights
        self._deadline = deadline

    def keep_time(self) -> None:
        if time.time() > self._deadline:
            raise OutOfTime

    @cached_property
    def spec(self) -> Spec:
        return self._spec(self.problem.inputs, self.problem.outputs, self.problem.classification)

    @cached_property
    def as_it_stands(self) -> Network:
        """The same object as `network`, without training it."""
        return self._builder.network(self.spec, self.seed, self._weights)

    @property
    def network(self) -> Network:
        """Trained on the training rows, as the config says. One with no target nodes is shown only their inputs."""
        if not self.trained:
            self.keep_time()
            supervised = bool(self.spec.ports("target"))
            if reason := misfit(self.spec, self.problem.inputs, self.problem.outputs if supervised else None):
                raise NetworkFailure(reason)
            inputs, targets = self.problem.train.inputs, self.problem.targets(self.spec.bounded) if supervised else None
            epochs = self.training.epochs_on(len(inputs))
            self.as_it_stands.train(inputs, targets, epochs, self.training.batch, pause=self.keep_time)
            self.trained = True
        return self.as_it_stands

    def build(self, inputs: int, outputs: int, seed: int | None = None, classification: bool = False) -> Network:
        """A new, untrained network of the same tree, for a task of any shape."""
        spec = self._spec(inputs, outputs, classification)
        return self._builder.network(spec, self.seed if seed is None else seed)

    def _spec(self, inputs: int, outputs: int, classification: bool) -> Spec:
        try:
            return self._builder.spec(self.tree, inputs, outputs, classification)
        except InputError as error:  # too large, or its attributes can't be computed: this tree's fault only
            raise NetworkFailure(str(error)) from error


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


Fitness = Callable[[Candidate], float | Rating]
Final = Callable[[Candidate, Task], float | Verdict]


def validation_fitness(candidate: Candidate) -> Rating:
    """The metric on the validation rows. Counting right answers gives few distinct values, so a loss is added."""
    if not candidate.spec.ports("target"):
        raise NetworkFailure(
            'a network with no target nodes needs a fitness function of yours: set fitness = "FILE.py:NAME"'
        )
    problem = candidate.problem
    score = problem.score(candidate.network.predict(problem.validation.inputs), candidate.spec.bounded)
    penalty = LOSS_SHARE * score.loss if problem.classification else 0
    return Rating(score.merit - penalty, score.value, score.loss)


def held_out_verdict(candidate: Candidate, task: Task) -> Verdict:
    score = task.final_score(candidate.network.predict(task.final_rows.inputs), candidate.spec.bounded)
    return Verdict(score.value, task.problem.metric, task.scored_on, task.baseline, task.baseline_name)


class Scored(NamedTuple):
    evaluation: Evaluation
    seconds: float
    weights: Weights | None = None


class Order(NamedTuple):
    job: Job
    record: float
    """Weights come back only from a network that is as fit as this."""
    deadline: float


@dataclass(frozen=True, eq=False)
class Scorer:
    """The one evaluation, which every executor runs. It holds no test row."""

    builder: Builder
    problem: Problem
    fitness: Fitness
    max_weights: int | None = None

    @cached_property
    def _folds(self) -> list[Problem]:
        return folds(self.problem, self.builder.training.folds or 1)

    def __call__(self, order: Order) -> Scored | None:
        began = time.perf_counter()
        first, *others = (Candidate(order.job, self.builder, fold, deadline=order.deadline) for fold in self._folds)
        try:
            evaluation = self._evaluate(first, *others)
        except NetworkFailure as failure:
            return Scored(Evaluation.failed(failure.reason), time.perf_counter() - began)
        except OutOfTime:
            return None
        leading = first.trained and evaluation.fitness >= order.record
        return Scored(evaluation, time.perf_counter() - began, first.network.state() if leading else None)

    def _evaluate(self, first: Candidate, *others: Candidate) -> Evaluation:
        first.keep_time()
        weights = first.as_it_stands.weights
        if self.max_weights is not None and weights > self.max_weights:
            raise NetworkFailure("more weights than search.max_weights")
        for other in others:
            other.spec = first.spec
        fitnesses, *details = zip(*map(self._rate, (first, *others)), strict=True)
        score, loss = (None if None in each else fmean(each) for each in details)
        return Evaluation(fmean(fitnesses), weights, None, score, loss)

    def _rate(self, candidate: Candidate) -> Rating:
        with blamed("fitness", self.fitness):
            rating = self.fitness(candidate)
            given = rating if isinstance(rating, Rating) else Rating(rating)
            fitness = _number(given.fitness)
            score, loss = (None if each is None else _number(each) for each in given[1:])
        if not math.isfinite(fitness):
            raise NetworkFailure("fitness is not finite")
        return Rating(fitness, score, loss)


def judge(final: Final, candidate: Candidate, task: Task) -> Verdict:
    with blamed("final", final):
        verdict = final(candidate, task)
        verdict = verdict if isinstance(verdict, Verdict) else Verdict(verdict)
        baseline = None if verdict.baseline is None else _number(verdict.baseline)
        return verdict._replace(score=_number(verdict.score), baseline=baseline)


def named_function(reference: str) -> Callable[..., Any]:
    """A file's code travels with its function, so that workers need no shared disk."""
    function = resolve_function(reference)
    place = reference.rpartition(":")[0]
    for module in list(sys.modules.values()):
        if getattr(module, "__dict__", {}).get("__file__") == place:
            cloudpickle.register_pickle_by_value(module)
    return function


@contextmanager
def blamed(role: str, function: Callable[..., Any]) -> Iterator[None]:
    """Words what a user's function raises, since no traceback is shown and it may be in another process."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, NetworkFailure | OutOfTime) or function in (validation_fitness, held_out_verdict):
            raise
        raise InputError(
            f"The {role} function '{function_name(function)}' failed{_place(error, function)}: "
            f"{type(error).__name__}: {error}"
        ) from error


def function_name(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", type(function).__name__)


def _place(error: BaseException, function: Callable[..., Any]) -> str:
    """The innermost line of the function's own file. Pickled code forgets its file, but its globals don't."""
    file = getattr(function, "__globals__", {}).get("__file__")
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if file and frame.f_globals.get("__file__") == file]
    return f" at {file}:{lines[-1]}" if lines else ""


def _number(value: Any) -> float:
    if not hasattr(value, "__float__"):
        raise TypeError(f"it returned {value!r}, which is not a number")
    return float(value)
