"""Random derivation by weight, within a size budget. A tree's size is its number of productions."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from random import Random

from ..errors import InputError
from .production import Production
from .tree import Tree


def smallest_sizes(productions: Sequence[Production]) -> dict[int, int]:
    """The size of each symbol's smallest tree. Symbols that derive no finite tree are left out."""
    users = defaultdict(list)
    for production in productions:
        for symbol in set(production.args):
            users[symbol].append(production)
    sizes: dict[int, int] = {}
    offers = sorted((1, production.ret) for production in productions if not production.args)
    while offers:
        size, symbol = heapq.heappop(offers)
        if symbol not in sizes:
            sizes[symbol] = size
            for user in users[symbol]:
                if all(arg in sizes for arg in user.args):
                    heapq.heappush(offers, (1 + sum(sizes[arg] for arg in user.args), user.ret))
    return sizes


class Deriver:
    """Derives from any productions, by their own weights unless others are given. Weight 0 is never drawn."""

    def __init__(self, productions: Iterable[Production], weights: Iterable[float] | None = None) -> None:
        productions = list(productions)
        weights = [each.weight for each in productions] if weights is None else weights
        weighted = [(each, weight) for each, weight in zip(productions, weights, strict=True) if weight > 0]
        self.smallest = smallest_sizes([production for production, _ in weighted])
        """The size of the smallest tree, by symbol."""
        self._options: dict[int, list[tuple[Production, float, int]]] = defaultdict(list)
        heaviest = max((weight for _, weight in weighted), default=1)
        for production, weight in weighted:
            if all(arg in self.smallest for arg in production.args):
                size = 1 + sum(self.smallest[arg] for arg in production.args)
                excess = size - self.smallest[production.ret]
                self._options[production.ret].append((production, max(weight / heaviest, 1e-300), excess))

    def derive(self, symbol: int, rng: Random, max_size: int) -> Tree:
        """A random tree of at most `max_size` productions.

        Open symbols are expanded in random order, so that no side of the tree gets more of the budget.
        """
        if symbol not in self.smallest:
            raise InputError("No finite tree can be derived with these production weights.")
        slack = max_size - self.smallest[symbol]
        if slack < 0:
            raise InputError(
                f"No tree fits a size of {max_size}: the smallest has {self.smallest[symbol]} productions."
            )
        chosen: dict[int, tuple[Production, range]] = {}
        unexpanded, slots = [(0, symbol)], 1
        while unexpanded:
            pick = rng.randrange(len(unexpanded))
            unexpanded[pick], unexpanded[-1] = unexpanded[-1], unexpanded[pick]
            slot, symbol = unexpanded.pop()
            production, excess = self._choose(symbol, slack, rng)
            children = range(slots, slots + production.arity)
            chosen[slot] = production, children
            unexpanded += zip(children, production.args, strict=True)
            slack, slots = slack - excess, children.stop
        return _in_prefix_order(chosen)

    def _choose(self, symbol: int, slack: int, rng: Random) -> tuple[Production, int]:
        fitting = [option for option in self._options[symbol] if option[2] <= slack]
        production, _, excess = rng.choices(fitting, [weight for _, weight, _ in fitting])[0]
        if production.genes and not production.values:
            production = production.with_values([gene.sample(rng) for gene in production.genes])
        return production, excess


def _in_prefix_order(chosen: dict[int, tuple[Production, range]]) -> Tree:
    ordered, waiting = [], [0]
    while waiting:
        production, children = chosen[waiting.pop()]
        ordered.append(production)
        waiting += reversed(children)
    return Tree(ordered)


def count_trees(productions: Sequence[Production], symbol: int, max_size: int) -> list[int]:
    """How many trees `symbol` has of each size from 0 to `max_size`, whatever their gene values."""
    trees: dict[int, list[int]] = defaultdict(lambda: [0] * (max_size + 1))
    # For each tail of a right-hand side, the ways to share each size among its symbols.
    tails = {each.args[start:] for each in productions for start in range(each.arity)}
    ways = {tail: [0] * (max_size + 1) for tail in tails} | {(): [1] + [0] * max_size}
    for size in range(1, max_size + 1):
        for production in productions:
            trees[production.ret][size] += ways[production.args][size - 1]
        for tail in tails:
            first, rest = trees[tail[0]], ways[tail[1:]]
            ways[tail][size] = sum(first[part] * rest[size - part] for part in range(1, size + 1))
    return trees[symbol]
