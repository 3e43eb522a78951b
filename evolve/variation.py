"""DEAP's operators on folded trees: typed by non-terminal, within the size limit, from our own generator."""

import math
from collections.abc import Callable, Iterable
from random import Random
from types import FunctionType, ModuleType
from typing import Any

from deap import gp

from ..grammar.trees.production import Gene, GeneValue, Production
from ..grammar.trees.tree import Tree
from .space import Space

TRIES = 8
"""How often an operator may give an oversized or unchanged tree before it gives up."""
MUTATION_SLACK = 10
"""How much larger than it must be a new subtree may be."""
GENE_STEP = 0.15
"""The standard deviation of a gene's change, as a share of its range."""


class Genome(gp.PrimitiveTree):  # type: ignore[misc]
    """A tree that notes where it was last changed, which DEAP's operators don't tell."""

    changed: int | None = None

    def __setitem__(self, span: slice, subtree: list[Production]) -> None:
        if subtree and self[span] != subtree:
            list.__setitem__(self, span, subtree)
            self.changed = span.start


def drawing_from(rng: Random, module: ModuleType, *names: str) -> list[Callable[..., Any]]:
    """DEAP's functions, drawing from `rng` and not from the global generator, which other threads share."""
    scope = {**vars(module), "random": rng}
    for name in names:
        scope[name] = FunctionType(scope[name].__code__, scope, name, scope[name].__defaults__)
    return [scope[name] for name in names]


class Variation:
    """Each operator leaves its arguments alone, and gives None if it finds no change to make."""

    def __init__(self, space: Space, rng: Random, max_size: int) -> None:
        self._space = space
        self._max_size = max_size
        self._rng = rng
        self._cross, self._mutate = drawing_from(rng, gp, "cxOnePoint", "mutUniform")

    def crossover(self, tree: Iterable[Production], donor: Iterable[Production]) -> Genome | None:
        return self._first_change(tree, lambda child: self._cross(child, Genome(donor)))

    def mutation(self, tree: Iterable[Production]) -> Genome | None:
        return self._first_change(tree, lambda child: self._mutate(child, self._subtree, None))

    def duplication(self, tree: Iterable[Production]) -> Genome | None:
        """Joins copies of a subtree, as in `par(m, m)`, so that a part that works can double in one step.

        A subtree's odds are its size, or half of the copies would be of a single leaf.
        """
        sizes = Tree(tree).sizes()
        room = self._max_size - len(sizes)
        odds = [
            size * (each.ret in self._space.joining and size < room) for each, size in zip(tree, sizes, strict=True)
        ]
        if not any(odds):
            return None
        return self._first_change(
            tree, lambda child: self._duplicate(child, *self._rng.choices(range(len(odds)), odds))
        )

    def gene_mutation(self, tree: Iterable[Production]) -> Genome | None:
        genes = [(position, gene) for position, each in enumerate(tree) for gene in range(len(each.genes))]
        if not genes:
            return None
        return self._first_change(tree, lambda child: self._nudge(child, *self._rng.choice(genes)))

    def _first_change(self, tree: Iterable[Production], change: Callable[[Genome], object]) -> Genome | None:
        for _ in range(TRIES):
            child = Genome(tree)
            change(child)
            if child.changed is not None and len(child) <= self._max_size:
                return child
        return None

    def _subtree(self, pset: None, type_: int) -> list[Production]:
        return list(self._space.random_subtree(type_, self._rng, MUTATION_SLACK))

    def _duplicate(self, child: Genome, position: int) -> None:
        span, options = child.searchSubtree(position), self._space.joining[child[position].ret]
        (joint,) = self._rng.choices(options, [each.weight for each in options])
        joined = [joint.with_values([gene.sample(self._rng) for gene in joint.genes])]
        for symbol in joint.args:
            joined += child[span] if symbol == joint.ret else self._subtree(None, symbol)
        child[span] = joined

    def _nudge(self, child: Genome, position: int, gene: int) -> None:
        production = child[position]
        values = list(production.values)
        values[gene] = nearby(production.genes[gene], values[gene], self._rng)
        child[position : position + 1] = [production.with_values(values)]


def nearby(gene: Gene, value: GeneValue, rng: Random) -> GeneValue:
    """Any choice, or a number one Gaussian step away on the gene's own scale."""
    if gene.kind == "choice":
        return gene.sample(rng)
    number, step = float(value), rng.gauss(0, GENE_STEP)
    moved = number * (gene.high / gene.low) ** step if gene.log else number + (gene.high - gene.low) * step
    if gene.kind == "integer" and round(moved) == number:
        moved = number + math.copysign(1, step)
    return gene.nearest(moved)
