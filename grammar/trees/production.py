"""Productions and their genes: the parts that a tree is made of."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Literal

GeneValue = int | float | str


def value_text(value: GeneValue) -> str:
    """The shortest text that reads back as exactly this value."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class Gene:
    """A number or a choice that the tree itself holds."""

    name: str
    kind: Literal["integer", "real", "choice"]
    low: float = 0
    high: float = 0
    log: bool = False
    choices: tuple[GeneValue, ...] = ()

    def sample(self, rng: Random) -> GeneValue:
        if self.kind == "choice":
            return rng.choice(self.choices)
        margin = 0.5 if self.kind == "integer" else 0  # Without it, rounding would halve the odds of each end.
        low, high = self.low - margin, self.high + margin
        if self.log:
            return self.nearest(math.exp(rng.uniform(math.log(low), math.log(high))))
        return self.nearest(rng.uniform(low, high))

    def nearest(self, number: float) -> int | float:
        """The nearest value in range: a whole number, or one of three significant digits."""
        if self.kind == "integer":
            return round(min(max(number, self.low), self.high))
        return float(min(max(float(f"{number:.3g}"), self.low), self.high))

    def __str__(self) -> str:
        if self.kind == "choice":
            return " | ".join(map(value_text, self.choices))
        return f"{self.kind} {value_text(self.low)} to {value_text(self.high)}{' log' * self.log}"


@dataclass(frozen=True, slots=True)
class Production:
    """One step of a derivation. Two are equal if their names and gene values are."""

    name: str
    """The production as it is written, without labels: `M -> seq(M, M)`."""
    symbol: str = field(compare=False)
    ret: int = field(compare=False)
    """The index of `symbol` among the grammar's symbols."""
    args: tuple[int, ...] = field(compare=False)
    """The index of each child's symbol."""
    layout: tuple[str | int | None, ...] = field(compare=False)
    """Its text: literal pieces, the index of a gene, or `None` for the next child."""
    weight: float = field(default=1.0, compare=False)
    genes: tuple[Gene, ...] = field(default=(), compare=False)
    values: tuple[GeneValue, ...] = ()
    """One for each gene, in a tree. The grammar's own list of productions has none."""

    @property
    def arity(self) -> int:
        return len(self.args)

    def with_values(self, values: Sequence[GeneValue]) -> Production:
        return replace(self, values=tuple(values))

    def pieces(self) -> Sequence[str | None]:
        """The layout, with each gene's value in its place, or else its name."""
        if not self.genes:
            return self.layout  # type: ignore[return-value]
        words = [*map(value_text, self.values)] or [gene.name for gene in self.genes]
        return [words[piece] if isinstance(piece, int) else piece for piece in self.layout]

    def format(self, *children: str) -> str:
        """Its text around the text of its children. DEAP prints trees with this."""
        remaining = iter(children)
        return "".join(next(remaining) if piece is None else piece for piece in self.pieces())

    def __deepcopy__(self, memo: object) -> Production:
        return self

    def __repr__(self) -> str:
        return f"Production({self.name!r}{''.join(f', {value!r}' for value in self.values)})"


def child_positions(productions: Sequence[Production]) -> list[list[int]]:
    """For productions in prefix order, the positions of the children of each."""
    children: list[list[int]] = [[]] * len(productions)
    orphans: list[int] = []
    for position in range(len(productions) - 1, -1, -1):
        children[position] = [orphans.pop() for _ in productions[position].args]
        orphans.append(position)
    return children


def subtree_ends(children: Sequence[Sequence[int]]) -> list[int]:
    """The position just past each subtree, given the `child_positions`."""
    ends = [0] * len(children)
    for position in reversed(range(len(children))):
        ends[position] = ends[children[position][-1]] if children[position] else position + 1
    return ends
