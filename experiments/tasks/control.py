"""Tasks in which a network acts in an environment, and is rated by the return of its episodes."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...evolve.strategy import Vectors
from ...grammar import Spec
from ...grammar.node_file import NodeFile
from ...interpreter import Network, NetworkFailure
from ...interpreter.contract import Array
from ...interpreter.noise import Indexes
from ..environments.compiled import CompiledEnvironment
from ..environments.environment import Environment, Episode, Rollouts
from ..environments.loading import load_environment, names_function
from ..environments.spaces import Spaces
from .config import TaskConfig
from .evolution import MOST_GENERATIONS, POPULATION, generations, learned, new_strategy, one_thread, set_learned
from .functions import resolve_function
from .task import Meter, Problem, Rating, Task, Verdict, wrong_ports
from .training import Training

TRAINING, CONFIRMATION, VALIDATION, TEST = range(4)
SPAN = 2**29
"""Each of those four uses has so many episode numbers of its own, so no episode serves two."""
TEST_EPISODES = 100
MARGIN = 3
"""A fitness is the mean return less so many standard errors of a test, so that the test seldom falls short of it."""
CHECKING = 0.25
"""Failed attempts to confirm the target may take this share of a candidate's episodes."""
PATIENCE, GAIN = 12, 0.05
"""Where episodes don't vary, a training ends after so many generations that fail to beat its best by this share."""
NOT_FINITE = "an action or a reward is not finite"


class Samples(NamedTuple):
    """How many episodes a vector of weights plays for each purpose. A glance comes before a confirmation."""

    training: int
    validation: int
    glance: int
    confirmation: int
    generations: int
    """The most that a tree trains for by default. Where episodes are dear, selection must come sooner."""


CHEAP, DEAR = Samples(4, 128, 64, 384, MOST_GENERATIONS), Samples(2, 32, 16, 64, 100)


@dataclass(frozen=True, eq=False)
class ControlProblem(Problem):
    metric = "return"
    inherits = True

    environment: Environment
    seed: int

    @property
    def inputs(self) -> int:
        return self.environment.spaces.inputs

    @property
    def outputs(self) -> int:
        return self.environment.spaces.outputs

    @property
    def samples(self) -> Samples:
        return CHEAP if self.environment.cheap else DEAR

    def misfit(self, spec: Spec) -> str | None:
        return wrong_ports(spec, self.inputs, self.outputs)

    def episodes(self, use: int, count: int) -> Indexes:
        """The run's first so many for this use."""
        first = int(np.random.default_rng([self.seed, use]).integers(SPAN))
        return use * SPAN + (first + np.arange(count)) % SPAN

    @one_thread()
    def fit(self, network: Network, training: Training, meter: Meter) -> Rating:
        """The weights of a generation play the same episodes. It ends early once the target is confirmed."""
        varies, population = self.environment.varies, training.population or POPULATION
        each = (training.episodes or self.samples.training) if varies else 1
        player = Player(self, network, meter, population * each)
        finalists, next_check, strategy = [learned(network)], 0.0, None
        record, improved = math.nan, 0
        for generation in range(generations(network, training, self.samples.generations)):
            strategy = strategy or new_strategy(finalists[0], population, player.rng, meter.inherited)
            vectors = strategy.ask()
            strategy.tell(means := player.returns(vectors, player.fresh(TRAINING, each)).mean(axis=1))
            best = int(np.argsort(-means)[0])
            promising = meter.target is not None and means[best] >= meter.target
            # Where episodes vary, the best of a generation is mostly lucky, and the mean is the better guess.
            finalists[1:] = [strategy.mean] if varies else [player.keep_best(vectors[best], means[best])]
            if promising and generation >= next_check:
                before = player.effort
                if rating := player.confirmed(strategy.mean if varies else vectors[best], means[best]):
                    return rating
                next_check = generation + (player.effort - before) / (CHECKING * population * each)
            if not means[best] <= record + (0 if promising else GAIN * abs(record)):
                record, improved = means[best], generation
            stagnant = not varies and training.epochs is None and generation - improved >= PATIENCE
            if stagnant or meter.should_stop():
                break
        return player.chosen(finalists)

    def rate(self, network: Network, meter: Meter) -> Rating:
        return Player(self, network, meter, POPULATION).chosen([learned(network)])


class Player:
    """Plays a network's episodes with any weights, and counts them."""

    def __init__(self, problem: ControlProblem, network: Network, meter: Meter, usual: int) -> None:
        self._problem, self._environment, self._network, self._meter = problem, problem.environment, network, meter
        self._rollouts = problem.environment.rollouts(network, usual)
        self._trials: dict[Environment, Rollouts] = {}
        self._samples = problem.samples
        self._best: tuple[Vectors, float] | None = None
        self.rng = np.random.default_rng(network.seed)
        self.effort = 0.0

    def fresh(self, use: int, count: int) -> Indexes:
        return use * SPAN + self.rng.integers(SPAN, size=count)

    def returns(self, vectors: Vectors, episodes: Indexes) -> Vectors:
        """A row for each vector of weights, and a column for each episode."""
        outcomes = self._rollouts(vectors.repeat(len(episodes), axis=0), np.tile(episodes, len(vectors)))
        self._meter.counts["episodes"] += len(outcomes.returns)
        self._meter.counts["steps"] += outcomes.steps
        self.effort += len(outcomes.returns)
        returns = outcomes.returns.reshape(len(vectors), -1)
        return np.where(np.isfinite(returns), returns, np.nan)

    def keep_best(self, weights: Vectors, value: float) -> Vectors:
        if self._best is None or value >= self._best[1] or math.isnan(self._best[1]):
            self._best = weights, value
        return self._best[0]

    def confirmed(self, weights: Vectors, value: float) -> Rating | None:
        """Gives the network the weights if they reach the target on fresh episodes. `value` is their return so far."""
        target, returns = self._meter.target, np.array([value])
        assert target is not None
        if self._environment.varies:
            glance = self.returns(weights[None], self.fresh(CONFIRMATION, self._samples.glance))
            if not glance.mean() >= target:
                return None
            returns = self.returns(weights[None], self.fresh(CONFIRMATION, self._samples.confirmation))[0]
        if not (_assured(returns) >= target and (target < (self._environment.solved or 0) or self.passes(weights))):
            return None
        set_learned(self._network, weights)
        return Rating(_assured(returns), float(returns.mean()))

    def passes(self, weights: Vectors) -> bool:
        """Whether the weights pass the environment's own trials, which are counted apart."""
        for trial, count in self._environment.trials:
            if trial not in self._trials:
                self._trials[trial] = trial.rollouts(self._network, count)
            returns, _ = self._trials[trial](np.tile(weights, (count, 1)), range(count))
            self._meter.counts["trial_episodes"] += count
            self.effort += 2 * POPULATION
            if not returns.mean() >= (trial.solved or 0):
                return False
        return True

    def chosen(self, finalists: list[Vectors]) -> Rating:
        """Gives the network the finalist that does best on the validation episodes, which all candidates share."""
        count = self._samples.validation if self._environment.varies else 1
        returns = self.returns(np.array(finalists), self._problem.episodes(VALIDATION, count))
        fitnesses = np.array([_assured(each) for each in returns])
        best = int(np.argsort(-fitnesses)[0])
        fitness, score, target = float(fitnesses[best]), float(returns[best].mean()), self._meter.target
        if math.isnan(fitness):
            raise NetworkFailure(NOT_FINITE)
        set_learned(self._network, finalists[best])
        if target is None or fitness < target:
            return Rating(fitness, score)
        # A fitness at the target ends the search, so only a confirmed one may reach it.
        return self.confirmed(finalists[best], score) or Rating(math.nextafter(target, -math.inf), score)


def _assured(returns: Vectors) -> float:
    return float(returns.mean() - MARGIN * returns.std() / math.sqrt(min(len(returns), TEST_EPISODES)))


@dataclass(frozen=True, eq=False)
class ControlTask(Task):
    kind = "control"

    problem: ControlProblem

    @property
    def environment(self) -> Environment:
        return self.problem.environment

    @cached_property
    def digest(self) -> str:
        return sha256(json.dumps(self.description(), sort_keys=True).encode()).hexdigest()

    def description(self) -> dict[str, Any]:
        return self.environment.to_data() | {"spaces": self.environment.spaces.to_data()}

    @property
    def scored_cases(self) -> int:
        return TEST_EPISODES

    def unseen(self, network: Network, count: int, weights: Vectors | None = None) -> Array:
        """The returns of the first so many test episodes."""
        vectors = np.tile(learned(network) if weights is None else weights, (count, 1))
        return self.environment.rollouts(network, count)(vectors, self.problem.episodes(TEST, count)).returns

    def record(self, network: Network, episode: int = 0) -> Episode:
        """Every step of one of the test episodes."""
        number = int(self.problem.episodes(TEST, episode + 1)[-1])
        return self.environment.rollouts(network, 1).record(learned(network), number)

    def judge(self, network: Network) -> Verdict:
        environment, count = self.environment, TEST_EPISODES if self.environment.varies else 1
        score, idle = (float(self.unseen(network, count, each).mean()) for each in (None, 0 * learned(network)))
        if not math.isfinite(score):
            raise NetworkFailure(NOT_FINITE)
        extras = {}
        if environment.solved is not None:
            passes = Player(self.problem, network, Meter(), count).passes if environment.trials else lambda _: True
            extras["solved"] = bool(score >= environment.solved and passes(learned(network)))
        return Verdict(score, "return", "test", idle if math.isfinite(idle) else None, "weights of 0", extras)


def control_task(
    config: TaskConfig, seed: int, factory: Callable[..., Any] | None, stored: Mapping[str, Any] | None
) -> ControlTask:
    """A run goes on in the environment as it `stored` it: with the same text, or the same scale of observations."""
    name = config.environment or ""
    if stored is not None and "sources" in stored and Path(name).name.removesuffix(".ag") == stored["name"]:
        environment: Environment = CompiledEnvironment(
            stored["name"], NodeFile.from_sources(stored["sources"]), config.options
        )
    else:
        factory = factory or (resolve_function(name, travels=True) if names_function(name) else None)
        spaces = None if stored is None else Spaces.from_data(stored["spaces"])
        shown = name.rpartition(":")[2] if names_function(name) else name
        environment = load_environment(shown if factory else name, config.options, factory, spaces)
    manner = "compiled" if environment.cheap else "through Gymnasium"
    split = f"{manner}, with {TEST_EPISODES} unseen episodes for the test" if environment.varies else manner
    notes = () if environment.varies else ("Nothing in this environment is random, so all its episodes are the same.",)
    return ControlTask(environment.name, ControlProblem(environment, seed), split, notes=notes)
