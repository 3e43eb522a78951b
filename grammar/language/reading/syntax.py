"""A grammar file as written. Every part records its line and column."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ...diagnostics import Place
from ...ir.operators import Scalar


class Name(NamedTuple):
    text: str
    place: Place


class Constant(NamedTuple):
    value: Scalar
    place: Place


class Call(NamedTuple):
    """A function or an operator, under the name or sign that it is written with."""

    text: str
    place: Place
    args: tuple[Term, ...]


Term = Name | Constant | Call
"""An expression of either language. `first.depth` is one name."""


def subterms(term: Term) -> Iterator[Term]:
    waiting = [term]
    while waiting:
        yield (term := waiting.pop())
        if isinstance(term, Call):
            waiting += term.args


@dataclass(frozen=True, eq=False)
class Named:
    name: Name


@dataclass(frozen=True, eq=False)
class Use(Named):
    pass


@dataclass(frozen=True, eq=False)
class Start(Named):
    pass


@dataclass(frozen=True, eq=False)
class Param(Named):
    values: tuple[Constant, ...]
    """The default, then any other words that it may be."""


@dataclass(frozen=True, eq=False)
class Signal(Named):
    control: bool


@dataclass(frozen=True, eq=False)
class Def(Named):
    parameters: tuple[Name, ...]
    body: Term


@dataclass(frozen=True, eq=False)
class Gene(Named):
    kind: Literal["integer", "real", "choice"]
    values: tuple[Constant, ...]
    """The choices, or the two ends of the range."""
    log: bool = False


@dataclass(frozen=True, eq=False)
class Attribute(Named):
    inherited: bool
    type: Name


@dataclass(frozen=True, eq=False)
class Symbol(Named):
    attributes: tuple[Attribute, ...]


@dataclass(frozen=True, eq=False)
class Item(Named):
    label: Name | None = None
    literal: bool = False
    """Punctuation, or a quoted word."""


@dataclass(frozen=True, eq=False)
class Equation(Named):
    value: Term


@dataclass(frozen=True, eq=False)
class Let(Named):
    value: Term


@dataclass(frozen=True, eq=False)
class Copy(Named):
    pass


@dataclass(frozen=True, eq=False)
class Production(Named):
    """The name is the left-hand side. An item among the clauses is a `new` terminal."""

    items: tuple[Item, ...]
    weight: Constant | None = None
    tags: tuple[Name, ...] = ()
    clauses: tuple[Equation | Let | Copy | Item, ...] = ()

    @property
    def title(self) -> str:
        words = [item.name.text for item in self.items]
        return f"{self.name.text} -> " + "".join(map("".join, zip(gaps(words), words, strict=True)))


def gaps(words: list[str]) -> list[str]:
    """The space, if any, before each word of a right-hand side."""
    pairs = zip(["(", *words], words, strict=False)
    return [
        "" if before in ("(", "[") or word in (")", "]", ",") or (word == "(" and before != ",") else " "
        for before, word in pairs
    ]


@dataclass(frozen=True, eq=False)
class Write(Named):
    adds: bool
    value: Term


@dataclass(frozen=True, eq=False)
class Send(Named):
    against: bool
    value: Term | None


@dataclass(frozen=True, eq=False)
class Rule(Named):
    """The name's text is empty if it has none."""

    guard: Term
    body: tuple[Statement, ...]
    depth: int


Statement = Let | Write | Send | Rule


def nested(body: Iterable[Named]) -> Iterator[Named]:
    """The members or statements, and all that are inside their rules."""
    for each in body:
        yield each
        if isinstance(each, Rule):
            yield from nested(each.body)
        elif isinstance(each, Change):
            yield from nested([each.subject])


@dataclass(frozen=True, eq=False)
class Memory(Named):
    role: Literal["transient", "carried", "learned", "kept"]
    signal: Name | None
    initial: Term


@dataclass(frozen=True, eq=False)
class Output(Named):
    signal: Name


@dataclass(frozen=True, eq=False)
class Apply(Named):
    body: tuple[Statement, ...]


@dataclass(frozen=True, eq=False)
class Parameter(Named):
    type: Name | None
    default: Constant | None


@dataclass(frozen=True, eq=False)
class Node(Named):
    parameters: tuple[Parameter, ...]
    parent: Name | None
    members: tuple[Named, ...]


@dataclass(frozen=True, eq=False)
class Change(Named):
    """Overrides, extends or drops an earlier declaration."""

    verb: Literal["override", "extend", "drop"]
    subject: Named
