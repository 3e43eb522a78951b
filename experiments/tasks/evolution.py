"""Training by evolution: a strategy sets a network's learned memory, whatever the rules of its nodes."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from ...evolve.strategy import Strategy, Vectors
from ...interpreter import Network, NetworkFailure
from ...interpreter.copies import learned_places
from .task import Meter
from .training import Training

POPULATION = 16
MOST_GENERATIONS = 300
FIRST_STEPS, INHERITED_STEPS = (0.5, 2.0), (0.03, 1.0)
"""The ranges of a strategy's first step size, relative to the weights. Some children refine, and others move on."""


def learned(network: Network) -> Vectors:
    return network.engine.memory[learned_places(network)].astype(float)


def set_learned(network: Network, weights: Vectors) -> None:
    with np.errstate(over="ignore"):
        network.engine.memory[learned_places(network)] = weights


def generations(network: Network, training: Training, most: int = MOST_GENERATIONS) -> int:
    """By default there are more for more weights."""
    if not network.weights:
        return 0
    return min(30 + 2 * network.weights, most) if training.epochs is None else training.epochs


def new_strategy(start: Vectors, population: int, rng: np.random.Generator, inherited: bool = False) -> Strategy:
    step = math.exp(rng.uniform(*np.log(INHERITED_STEPS if inherited else FIRST_STEPS)))
    return Strategy(start, step * max(1, math.sqrt(start @ start / len(start))), population, rng)


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """Workers have one thread for linear algebra. More would round differently, and gain nothing at these sizes."""
    with _thread_pools().limit(limits=1, user_api="blas"), np.errstate(all="ignore"):
        yield


@one_thread()
def evolve_weights(network: Network, training: Training, meter: Meter, merit: Callable[[], float]) -> None:
    """Leaves the network with the best weights found. `merit` rates it as it stands, and more is better."""

    def tried(weights: Vectors) -> float:
        network.reset().engine.memory[places] = weights
        try:
            return found if math.isfinite(found := merit()) else -math.inf
        except NetworkFailure:
            return -math.inf

    if not (count := generations(network, training)):
        return
    best, places = learned(network), learned_places(network)
    strategy = new_strategy(best, training.population or POPULATION, np.random.default_rng(network.seed))
    record = tried(best)
    for _ in range(count):
        meter.check()
        vectors = strategy.ask()
        strategy.tell(merits := np.array([tried(each) for each in vectors]))
        if merits.max() > record:
            best, record = vectors[merits.argmax()], merits.max()
    set_learned(network.reset(), strategy.mean if tried(strategy.mean) >= record else best)
