"""Derivation trees: productions in prefix order, as DEAP's genetic programming expects them."""

from __future__ import annotations

from collections.abc import Mapping

from .drawing import rendered, tree_picture
from .production import Production, child_positions, subtree_ends


class Tree(tuple[Production, ...]):
    """Productions in prefix order. A position is an index; `str` gives text that `Grammar.parse` reads."""

    __slots__ = ()

    def children(self) -> list[list[int]]:
        """The positions of the children of every position."""
        return child_positions(self)

    def end(self, position: int) -> int:
        """The position just past the subtree that starts at `position`."""
        missing = 1
        while missing:
            missing += len(self[position].args) - 1
            position += 1
        return position

    def sizes(self) -> list[int]:
        """The size of the subtree at every position."""
        return [end - position for position, end in enumerate(subtree_ends(self.children()))]

    def subtree(self, position: int) -> Tree:
        return Tree(self[position : self.end(position)])

    def replaced(self, leaves: Mapping[str, Production]) -> Tree:
        """With a leaf in place of each outermost subtree of the symbols named."""
        kept, position = [], 0
        while position < len(self):
            leaf = leaves.get(self[position].symbol)
            kept.append(leaf or self[position])
            position = self.end(position) if leaf else position + 1
        return Tree(kept)

    def __str__(self) -> str:
        text: list[str] = []
        productions = iter(self)
        waiting: list[str | None] = [None] if self else []
        while waiting:
            if (piece := waiting.pop()) is None:
                waiting += next(productions).pieces()[::-1]
            else:
                text.append(piece)
        return "".join(text)

    def __repr__(self) -> str:
        return f"Tree({str(self)!r})"

    def _repr_svg_(self) -> str:
        return rendered(tree_picture(self), "svg").decode()
