"""The family of generated tasks on which learning rules are judged, after Chalmers (1990).

A task is a few patterns of bits, labelled by a random hyperplane, so one unit can learn it. A rule's score is the
share of those patterns that the unit gets right after training.
"""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ..grammar import load_grammar
from ..interpreter import Network
from .search.scoring import Candidate, NetworkFactory, Rating, Verdict
from .tasks import Data, Task
from .tasks.metrics import Array
from .tasks.training import Training

BITS = range(4, 8)
PATTERNS = 12
DELTA_RULE = "i o f rule(1, add(term(1, xt), term(-1, xy)))"
DELTA_RATES = tuple(2.0 ** (step / 2) for step in range(-6, 13))


class TaskGroup(NamedTuple):
    """Tasks that share their patterns. Each is a column of targets, so one network learns them side by side."""

    inputs: Array
    targets: Array


def _task_group(rng: np.random.Generator, bits: int, tasks: int) -> TaskGroup:
    inputs = rng.choice(2**bits, PATTERNS, replace=False)[:, None] >> np.arange(bits) & 1
    heights = inputs @ rng.normal(size=(bits, tasks))
    positives = rng.integers(PATTERNS // 4, PATTERNS - PATTERNS // 4, tasks, endpoint=True)
    ranks = heights.argsort(axis=0).argsort(axis=0)
    return TaskGroup(inputs.astype(np.float32), (ranks < positives).astype(np.float32))


@cache
def training_tasks() -> tuple[TaskGroup, ...]:
    """The 100 tasks that fitness is taken over: in two groups, as building a network costs more than training it."""
    rng = np.random.default_rng(0)
    return tuple(_task_group(rng, bits, 50) for bits in (BITS[0], BITS[-1]))


@cache
def unseen_tasks() -> tuple[TaskGroup, ...]:
    """1,000 tasks with patterns and hyperplanes of their own, for the final score only."""
    rng = np.random.default_rng(1)
    return tuple(_task_group(rng, bits, 10) for bits in BITS for _ in range(25))


def rate_rule(build: Callable[[int, int, int], Network], tasks: Iterable[TaskGroup], training: Training) -> Rating:
    """`build` takes inputs, outputs and a seed. Every rule meets the same first weights and order of patterns."""
    misses = []
    for seed, (inputs, targets) in enumerate(tasks):
        network = build(inputs.shape[1], targets.shape[1], seed)
        network.train(inputs, targets, epochs=training.epochs_on(PATTERNS), batch=training.batch)
        misses.append(np.abs(network.predict(inputs) - targets))
    accuracy, loss = float(np.mean(np.less(misses, 0.5))), float(np.mean(np.square(misses)))
    return Rating(accuracy - loss, accuracy, loss)


def tuned_delta_rule(training: Training) -> float:
    """Its accuracy on the unseen tasks, at the rate that does best on the training tasks."""
    grammar = load_grammar("rules")
    tree = grammar.parse(DELTA_RULE)

    def build(rate: float, inputs: int, outputs: int, seed: int) -> Network:
        factory = NetworkFactory(grammar, {"rate": rate}, training)
        return factory.network(factory.spec(tree, inputs, outputs, classification=False), seed)

    best = max(DELTA_RATES, key=lambda rate: rate_rule(partial(build, rate), training_tasks(), training).fitness)
    return rate_rule(partial(build, best), unseen_tasks(), training).score or 0.0


# ---- What a config names


def sample_task() -> Data:
    """Runs of format 1 name this function as their task, and need it to resume. No score depends on it."""
    inputs, targets = training_tasks()[0]
    return Data(inputs, targets[:, 0])


def fitness(candidate: Candidate) -> Rating:
    return rate_rule(candidate.build, training_tasks(), candidate.training)


def final(candidate: Candidate, task: Task) -> Verdict:
    accuracy = rate_rule(candidate.build, unseen_tasks(), candidate.training).score or 0.0
    return Verdict(accuracy, "accuracy", "test", tuned_delta_rule(candidate.training), "a tuned delta rule")
