"""One generation: breed, evaluate, and give the next state."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, count, islice
from random import Random
from typing import NamedTuple

from deap.tools import selection

from ..grammar import Grammar
from ..grammar.trees.tree import Tree
from .pareto import survivors
from .population import Individual, Job, Origin, State, seed_of
from .racing import Evaluate, race
from .settings import Settings
from .space import Space
from .variation import Genome, Variation, drawing_from

REDRAWS = 3
"""How often a child is bred again for being equivalent to a living individual."""


class Child(NamedTuple):
    tree: Tree
    origin: Origin


class Contestant(NamedTuple):
    """An individual as DEAP's selection sees it."""

    fitness: tuple[float, ...]
    individual: Individual


class Search:
    """Holds no state of its own, so any process can take any step and get the same result."""

    def __init__(self, grammar: Grammar, settings: Settings, seed: int, inherits: bool = False, seeds: int = 1) -> None:
        """If a child `inherits` its parent's weights, each is a job of its own, even where two have one tree.

        Every tree is trained from so many `seeds`.
        """
        self._settings = settings
        self._inherits = inherits
        self._seed, self._seeds = seed, seeds
        self._space = Space(grammar, settings.max_size, settings.fix)
        self._starting = [Child(self._space.admit(text), Origin("start")) for text in settings.start]
        self._job = lru_cache(maxsize=1024)(self._new_job)  # a converged population breeds the same trees often

    def step(
        self, state: State, evaluate: Evaluate, batch: int | None = None, stop: Callable[[], bool] = lambda: False
    ) -> State:
        """Breeds and evaluates `batch` children at a time, or all at once. `stop` may end it after any batch."""
        elite, contestants = self._select(state)
        children = self._brood(state, contestants, self._settings.population - len(elite))
        if self._inherits:
            children = self._heirs(state, children, self._settings.population - len(elite))
        generation, ids = state.generation + 1, count(state.born + 1)
        born: list[Individual] = []
        while brood := list(islice(children, batch)):
            evaluations = evaluate(list({job.seed: job for _, job in brood}.values()))
            rated = [(child, job) for child, job in brood if job.seed in evaluations]
            results = [(job, evaluations[job.seed]) for _, job in rated]
            best = max((each.evaluation for each in (*elite, *born)), key=lambda each: each.rank, default=None)
            raced = race(results, best, self._settings.contender_seeds, evaluate)
            born += [
                Individual(next(ids), generation, child.tree, child.origin, result[0].seed, result[1])
                for (child, _), result in zip(rated, raced, strict=True)
                if result
            ]
            if stop():
                break
        return State(generation, (*elite, *born), state.born + len(born))

    def _select(self, state: State) -> tuple[list[Individual], list[Contestant]]:
        """Who lives on, and who competes to be a parent."""
        if self._settings.pick == "compact" and (ranked := survivors(state, self._settings.population // 2)):
            return [each for _, each in ranked], [Contestant(*each) for each in ranked]
        contestants = [Contestant(each.evaluation.rank, each) for each in state.population]
        return [each.individual for each in selection.selBest(contestants, self._settings.elite)], contestants

    def _brood(self, state: State, parents: Sequence[Contestant], size: int) -> Iterator[tuple[Child, Job]]:
        rng = Random(f"{self._seed}/{state.generation}")
        evolving = parents and self._settings.strategy == "evolve"
        children = self._offspring(parents, state.best, rng) if evolving else self._strangers(rng)
        starting = [] if parents else [(child, self._job(child.tree)) for child in self._starting]
        living = {each.seed for each in state.population} | {job.seed for _, job in starting}
        yield from starting
        for _ in range(size - len(starting)):
            for _ in range(1 + REDRAWS):
                child = next(children)
                job = self._job(child.tree)
                if job.seed not in living:
                    break
            living.add(job.seed)
            yield child, job

    def _heirs(self, state: State, brood: Iterator[tuple[Child, Job]], size: int) -> Iterator[tuple[Child, Job]]:
        """The best tree trains on, and a stranger comes in, in case the whole family is stuck."""
        rng, living = Random(f"{self._seed}/{state.generation}/heirs"), {each.id: each for each in state.population}
        first = []
        if living and self._settings.strategy == "evolve":
            first = [Child(state.best.tree, Origin("training", (state.best.id,))), next(self._strangers(rng))]
        for child in islice(chain(first[: size // 2], (child for child, _ in brood)), size):
            parent = living[child.origin.parents[0]] if child.origin.parents else None
            origin = None if parent is None else self._job(parent.tree)._replace(seed=parent.seed)
            yield child, self._job(child.tree)._replace(seed=rng.getrandbits(63), parent=origin)

    def _new_job(self, tree: Tree) -> Job:
        """The seed doesn't depend on what is pinned, so searches that differ only there start from equal weights."""
        canonical = self._space.grammar.canonical(tree)
        return Job(canonical, seed_of(self._space.fold(canonical), self._seed), seeds=self._seeds)

    def _strangers(self, rng: Random) -> Iterator[Child]:
        while True:
            yield Child(self._space.unfold(self._space.random_tree(rng)), Origin("random"))

    def _offspring(self, parents: Sequence[Contestant], best: Individual, rng: Random) -> Iterator[Child]:
        space, settings = self._space, self._settings
        variation = Variation(space, rng, space.room(best.tree, best.evaluation.weights))
        tournament, _ = drawing_from(rng, selection, "selTournament", "selRandom")
        operators: dict[str, tuple[Callable[..., Genome | None], int]] = {
            "crossover": (variation.crossover, 2),
            "mutation": (variation.mutation, 1),
            "duplication": (variation.duplication, 1),
            "gene": (variation.gene_mutation, 1),
        }
        steps = [step for each in parents for step in space.fold(each.individual.tree)]
        duplication = settings.duplication * any(step.ret in space.joining for step in steps)
        gene_mutation = settings.gene_mutation * any(step.genes for step in steps)
        odds = [settings.crossover, settings.mutation, duplication, gene_mutation]
        strangers = self._strangers(rng)
        while any(odds):
            (name,) = rng.choices(list(operators), odds)
            operator, arity = operators[name]
            chosen = [each.individual for each in tournament(parents, arity, settings.tournament)]
            if (genome := operator(*[space.fold(each.tree) for each in chosen])) is None:
                yield next(strangers)
            else:
                position = len(space.unfold(genome[: genome.changed]))
                yield Child(space.unfold(genome), Origin(name, tuple(each.id for each in chosen), position))
        yield from strangers
