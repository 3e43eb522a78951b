"""The fitness of the config `discover`: how well a control trains its network, less what it costs in cycles."""

from functools import lru_cache

from ..grammar import Spec
from ..interpreter import Network
from ..interpreter.inspect.trace import trace
from .search.scoring import Candidate, Rating, validation_fitness

CYCLE_COST = 0.02
"""Many circuits make the same update. This is about the noise of a mean over 64 seeds, so the quicker ones win."""


@lru_cache(maxsize=1)  # All the seeds of a tree share its specification.
def training_cycles(spec: Spec) -> int | None:
    """For one pattern. None if the network is too large to trace."""
    recorded = trace(Network(spec))
    return None if recorded.ending == "cut" else len(recorded.cycles)


def fitness(candidate: Candidate) -> Rating:
    rating, cycles = validation_fitness(candidate), training_cycles(candidate.spec) or candidate.spec.budget
    return rating._replace(fitness=rating.fitness - CYCLE_COST * cycles)
