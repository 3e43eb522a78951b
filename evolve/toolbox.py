"""Our trees and operators, for a user's own DEAP algorithm."""

import random
from collections.abc import Mapping
from typing import cast

from deap import base, gp, tools

from ..grammar import Grammar
from ..grammar.trees.production import Production
from .settings import Settings
from .space import FIRST_SIZE, Space
from .variation import Variation

DEFAULTS = Settings()


class Maximised(base.Fitness):  # type: ignore[misc]
    weights = (1.0,)


class DeapIndividual(gp.PrimitiveTree):  # type: ignore[misc]
    def __init__(self, productions: list[Production]) -> None:
        super().__init__(productions)
        self.fitness = Maximised()


def deap_toolbox(grammar: Grammar, max_size: int = FIRST_SIZE, fix: Mapping[str, str] | None = None) -> base.Toolbox:
    """All that `deap.algorithms.eaSimple` needs but `evaluate`, and `tree(individual)` to write that with.

    Like the rest of DEAP, it draws from the global `random`.
    """
    rng = cast(random.Random, random)
    space = Space(grammar, max_size, fix or {})
    variation = Variation(space, rng, max_size)

    def mate(first: DeapIndividual, second: DeapIndividual) -> tuple[DeapIndividual, ...]:
        pairs = (first, second), (second, first)
        return tuple(DeapIndividual(variation.crossover(tree, donor) or tree) for tree, donor in pairs)

    def mutate(tree: DeapIndividual) -> tuple[DeapIndividual]:
        nudged = variation.gene_mutation(tree) if rng.random() < 0.5 else None
        return (DeapIndividual(nudged or variation.mutation(tree) or tree),)

    toolbox = base.Toolbox()
    toolbox.register("individual", lambda: DeapIndividual(list(space.random_tree(rng))))
    toolbox.register("population", tools.initRepeat, list, toolbox.individual)
    toolbox.register("tree", space.unfold)
    toolbox.register("mate", mate)
    toolbox.register("mutate", mutate)
    toolbox.register("select", tools.selTournament, tournsize=DEFAULTS.tournament)
    return toolbox
