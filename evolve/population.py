"""What a search is made of. All of it is plain data, so that it can be stored and picked up again."""

import sys
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

from ..grammar.trees.tree import Tree

WORST = -sys.float_info.max
"""The fitness of a failed network. It is finite because NaN and infinity corrupt DEAP's archives."""


class Job(NamedTuple):
    """A canonical tree to evaluate. Its seed also tells it from every other job of the run."""

    tree: Tree
    seed: int
    parent: "Job | None" = None
    """The network whose weights it starts from, in a search with inheritance."""
    seeds: int = 1
    """How many networks to train, from `seed` upward. The evaluation is their mean, and the weights are the first's."""


def seed_of(tree: Tree, run_seed: int) -> int:
    """Of 63 bits, since SQLite's integers are signed."""
    names = "\n".join([production.name for production in tree])
    values = [production.values for production in tree if production.values]
    return int.from_bytes(blake2b(f"{run_seed}\n{names}\n{values}".encode(), digest_size=8).digest()) >> 1


class Evaluation(NamedTuple):
    fitness: float
    """More is better."""
    weights: int
    failure: str | None = None
    score: float | None = None
    """The metric on the validation rows, if the fitness function says."""
    loss: float | None = None

    @classmethod
    def failed(cls, reason: str) -> "Evaluation":
        return cls(WORST, 0, reason)

    @property
    def rank(self) -> tuple[bool, float, int]:
        """Sorts from worst to best. The smaller network wins a tie."""
        return self.failure is None, self.fitness, -self.weights


class Origin(NamedTuple):
    operator: str
    """`start` (the user's), `random`, `crossover`, `mutation`, `duplication`, `gene`, or `training` (no change)."""
    parents: tuple[int, ...] = ()
    """The individual that was changed, then the one that gave the subtree in a crossover."""
    position: int | None = None
    """Where the changed subtree starts, in the child and in its first parent alike."""


@dataclass(frozen=True, slots=True)
class Individual:
    id: int
    generation: int
    """The one that it was born in."""
    tree: Tree
    origin: Origin
    seed: int
    evaluation: Evaluation


@dataclass(frozen=True)
class State:
    """A search after `generation` generations. With the settings and the seed, it decides all that follows."""

    generation: int = 0
    population: tuple[Individual, ...] = ()
    born: int = 0
    """How many individuals there have been, which is also the id of the last."""

    @property
    def best(self) -> Individual:
        """The best so far, and the oldest of equals: the elite lead the population."""
        return max(self.population, key=lambda individual: individual.evaluation.rank)
