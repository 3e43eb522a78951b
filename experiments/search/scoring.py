"""How a tree is scored. A fitness function and a final function are all that a kind of experiment replaces."""

import math
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, product
from statistics import fmean
from typing import Any, NamedTuple

from ...evolve.population import Evaluation, Job
from ...grammar import Grammar, Spec, Tree
from ...grammar.errors import InputError
from ...interpreter import Network, NetworkFailure
from ..models.export_c import ByteLimit
from ..tasks import Problem, Task
from ..tasks.evolution import evolve_weights
from ..tasks.functions import resolve_function
from ..tasks.inheritance import inherit
from ..tasks.task import Meter, OutOfTime
from ..tasks.task import Rating as Rating
from ..tasks.task import Verdict as Verdict
from ..tasks.training import Training
from .config import Config

Weights = Mapping[str, Any]
"""A network's `state()`."""
Inputs = int | tuple[int, ...]
"""Their number, or the shape of a series or an image."""


@dataclass(frozen=True, eq=False)
class NetworkFactory:
    """All that it takes, beside a tree, a shape and a seed, to make a network."""

    grammar: Grammar
    parameters: Mapping[str, Any]
    training: Training

    def spec(self, tree: Tree, inputs: Inputs, outputs: int, classification: bool) -> Spec:
        return self.grammar.specify(
            tree, inputs=inputs, outputs=outputs, classification=classification, **self.parameters
        )

    def network(self, spec: Spec, seed: int, weights: Weights | None = None) -> Network:
        network = Network(spec, seed=seed, engine=self.training.engine, dtype=self.training.dtype)
        if weights is not None:
            network.load_state(dict(weights))
        return network


class Candidate:
    """What a fitness function is given. Nothing is built or trained until it is asked for."""

    def __init__(
        self,
        job: Job,
        factory: NetworkFactory,
        problem: Problem,
        meter: Meter | None = None,
        *,
        spec: Spec | None = None,
        weights: Weights | None = None,
    ) -> None:
        """`spec` takes the place of the tree's own. With `weights`, the network counts as trained."""
        self.tree, self.seed = job.tree, job.seed
        self.problem = problem
        self.training = factory.training
        self.meter = meter or Meter()
        self._factory, self._given_spec, self._weights = factory, spec, weights
        self._trained = weights is not None
        self._built: Network | None = None
        self.rating: Rating | None = None
        """The task's own, if training has given it."""

    @property
    def _shape(self) -> tuple[Inputs, int, bool]:
        return self.problem.shape, self.problem.outputs, self.problem.classification

    @cached_property
    def spec(self) -> Spec:
        return self._given_spec or self._spec(*self._shape)

    @cached_property
    def unfitted(self) -> Network:
        """The same object as `network`, without training it."""
        return self._factory.network(self.spec, self.seed, self._weights)

    @property
    def network(self) -> Network:
        """Trained by the task, as the config says."""
        if not self._trained:
            self.meter.check()
            if reason := self.problem.misfit(self.spec):
                raise NetworkFailure(reason)
            self.rating = self.problem.fit(self.unfitted, self.training, self.meter)
            self._trained = True
        return self.unfitted

    @property
    def rated(self) -> Network | None:
        """The network whose weights are worth storing, if the fitness function has used one of the task's shape."""
        return self.unfitted if self._trained else self._built

    def inherit(self, parent: Job, weights: Weights) -> None:
        spec = self._factory.spec(parent.tree, *self._shape)
        inherit(self.unfitted, self._factory.network(spec, parent.seed, weights))

    def build(self, inputs: Inputs, outputs: int, seed: int | None = None, classification: bool = False) -> Network:
        """A new, untrained network of the same tree, for a task of any shape."""
        network = self._factory.network(
            self._spec(inputs, outputs, classification), self.seed if seed is None else seed
        )
        if not self.problem.trains and (inputs, outputs, classification) == self._shape:
            self._built = network
        return network

    def _spec(self, inputs: Inputs, outputs: int, classification: bool) -> Spec:
        try:
            return self._factory.spec(self.tree, inputs, outputs, classification)
        except InputError as error:  # It is too large, or its attributes can't be computed. Other trees may do.
            raise NetworkFailure(str(error)) from error


Fitness = Callable[[Candidate], float | Rating]
Final = Callable[[Candidate, Task], float | Verdict]


def validation_fitness(candidate: Candidate) -> Rating:
    network = candidate.network
    return candidate.rating or candidate.problem.rate(network, candidate.meter)


def held_out_verdict(candidate: Candidate, task: Task) -> Verdict:
    return task.judge(candidate.network)


class Request(NamedTuple):
    job: Job
    record: float = -math.inf
    """Weights come back only from a network that is as fit as this."""
    deadline: float = math.inf
    seconds: float = math.inf
    """A training that has a result at any moment ends with it after so long."""
    inheritance: Weights | None = None
    """The weights of the job's parent."""


class Scored(NamedTuple):
    evaluation: Evaluation | None
    """None if time ran out."""
    seconds: float
    counts: Mapping[str, int]
    weights: Weights | None = None


@dataclass(frozen=True, eq=False)
class Scorer:
    """The one evaluation, which every executor runs. It holds no test data."""

    factory: NetworkFactory
    problem: Problem
    fitness: Fitness
    max_weights: int | None = None
    target: float | None = None
    max_multiply_adds: int | None = None
    byte_limit: ByteLimit | None = None

    @cached_property
    def _folds(self) -> list[Problem]:
        return self.problem.folds(self.factory.training.folds or 1)

    def __call__(self, request: Request) -> Scored:
        began = time.perf_counter()
        stop, inherited = time.time() + request.seconds, bool(request.inheritance)
        meter = Meter(request.deadline, target=self.target, stop=stop, inherited=inherited)
        candidate, evaluation, weights = Candidate(request.job, self.factory, self.problem, meter), None, None
        try:
            if request.job.parent and request.inheritance:
                candidate.inherit(request.job.parent, request.inheritance)
            evaluation = self._evaluate(candidate, request.job)
            if candidate.rated and evaluation.fitness >= request.record:
                weights = candidate.rated.state()
        except NetworkFailure as failure:
            evaluation = Evaluation.failed(failure.reason)
        except OutOfTime:
            pass
        return Scored(evaluation, time.perf_counter() - began, dict(meter.counts), weights)

    def trained(self, job: Job, deadline: float, start: Weights | None = None) -> Network:
        """The job's network as its evaluation leaves it, or trained onward from the weights `start`."""
        candidate = Candidate(job, self.factory, self.problem, Meter(deadline), weights=start)
        if start is not None:
            self.problem.fit(candidate.network, candidate.training, candidate.meter)
        elif not self.problem.trains:
            self._rate(candidate)
        return candidate.rated or candidate.network

    def _evaluate(self, first: Candidate, job: Job) -> Evaluation:
        first.meter.check()
        if self.max_multiply_adds is not None and first.spec.multiply_adds > self.max_multiply_adds:
            raise NetworkFailure("more multiply-adds than search.max_multiply_adds")
        weights = first.unfitted.weights
        if self.max_weights is not None and weights > self.max_weights:
            raise NetworkFailure("more weights than search.max_weights")
        if self.byte_limit is not None:
            self.byte_limit.check(first.unfitted)
        others = (
            Candidate(job._replace(seed=job.seed + more), self.factory, fold, first.meter, spec=first.spec)
            for more, fold in islice(product(range(job.seeds), self._folds), 1, None)
        )
        fitnesses, *details = zip(*map(self._rate, chain([first], others)), strict=True)
        score, loss = (None if None in each else fmean(each) for each in details)
        return Evaluation(fmean(fitnesses), weights, None, score, loss)

    def _rate(self, candidate: Candidate) -> Rating:
        if candidate.training.method == "evolution" and not self.problem.trains:
            evolve_weights(candidate.network, candidate.training, candidate.meter, lambda: self._ask(candidate).fitness)
        return self._ask(candidate)

    def _ask(self, candidate: Candidate) -> Rating:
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


def chosen_functions(config: Config, fitness: Fitness | None, final: Final | None) -> tuple[Fitness, Final]:
    """Those that were passed, or else those that the config names, or else the task's own."""
    return (
        fitness or (resolve_function(config.fitness, travels=True) if config.fitness else validation_fitness),
        final or (resolve_function(config.final, travels=True) if config.final else held_out_verdict),
    )


@contextmanager
def blamed(role: str, function: Callable[..., Any]) -> Iterator[None]:
    """Turns what a user's function raises into a message, since it may be in another process."""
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
