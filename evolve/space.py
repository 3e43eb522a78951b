"""The trees that a search may visit: a grammar's, within a size limit, with some symbols pinned."""

from collections.abc import Mapping, Sequence
from random import Random

from ..grammar import Grammar
from ..grammar.errors import InputError, suggestion
from ..grammar.trees.derivation import Deriver
from ..grammar.trees.production import Production
from ..grammar.trees.tree import Tree

FIRST_SIZE, LAST_SIZE = 60, 400
"""Without a `max_size`, the limit starts at the first of these, and may grow to the second."""
CHEAP_WEIGHTS = 10_000
"""The limit grows only for networks with fewer weights, so that it still bounds the time of a search."""


class Space:
    """Variation works on folded trees, in which each pinned subtree is one leaf, and counts as one.

    So no operator can reach inside it, and searches that pin different subtrees have equal room for the rest.
    """

    def __init__(self, grammar: Grammar, max_size: int | None, fix: Mapping[str, str]) -> None:
        self.grammar = grammar
        self.max_size = max_size or FIRST_SIZE
        """For random trees."""
        self._largest = max_size or LAST_SIZE
        self._pinned = {tree[0].ret: tree for tree in (self._pin(*each) for each in fix.items())}
        self._leaves = {
            tree[0].symbol: Production(f"{tree[0].symbol} pinned", tree[0].symbol, symbol, (), (str(tree),))
            for symbol, tree in self._pinned.items()
        }
        free = [production for production in grammar.productions if production.ret not in self._pinned]
        self._deriver = Deriver([*free, *self._leaves.values()])
        self.joining: dict[int, list[Production]] = {}
        """By symbol, the productions that have it among their children more than once."""
        for production in free:
            if production.args.count(production.ret) > 1:
                self.joining.setdefault(production.ret, []).append(production)
        self._start = grammar.symbols.index(grammar.start)
        self._smallest = self._deriver.smallest[self._start]
        if self._smallest > self.max_size:
            raise InputError(
                f"search.max_size is {self.max_size}, but the smallest tree has {self._smallest} productions."
            )

    def room(self, best: Tree, weights: int) -> int:
        """The size limit for children, given the fittest tree and its weights. It lets a cheap network double."""
        size = len(self.fold(best))
        return min(max(self.max_size, 2 * size if weights < CHEAP_WEIGHTS else size), self._largest)

    def random_tree(self, rng: Random) -> Tree:
        """Folded. Its budget is drawn too, so that a population has trees of all sizes."""
        return self._deriver.derive(self._start, rng, rng.randint(self._smallest, self.max_size))

    def random_subtree(self, symbol: int, rng: Random, slack: int) -> Tree:
        """Folded, and at most `slack` larger than it must be. Empty if the weights rule all out."""
        smallest = self._deriver.smallest.get(symbol)
        return Tree() if smallest is None else self._deriver.derive(symbol, rng, smallest + slack)

    def admit(self, text: str) -> Tree:
        """A user's starting tree, with the pinned subtrees in place of its own."""
        folded = self.fold(self._parse(text, self.grammar.start, "search.start"))
        if len(folded) > self._largest:
            raise InputError(
                f"search.start: a tree has {len(folded)} productions, and search.max_size is "
                f"{self._largest}. Raise that limit."
            )
        return self.unfold(folded)

    def fold(self, tree: Tree) -> Tree:
        return tree.replaced(self._leaves) if self._pinned else tree

    def unfold(self, folded: Sequence[Production]) -> Tree:
        if not self._pinned:
            return Tree(folded)
        return Tree([each for step in folded for each in self._pinned.get(step.ret, (step,))])

    def _pin(self, symbol: str, text: str) -> Tree:
        if symbol not in self.grammar.symbols:
            raise InputError(
                f"search.fix: the grammar '{self.grammar.name}' has no non-terminal '{symbol}'."
                f"{suggestion(symbol, self.grammar.symbols)}"
            )
        return self._parse(text, symbol, f"search.fix.{symbol}")

    def _parse(self, text: str, symbol: str, key: str) -> Tree:
        try:
            return self.grammar.parse(text, symbol=symbol)
        except InputError as error:
            raise InputError(f"{key}: {error}") from error
