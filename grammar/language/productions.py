"""The context-free part of a grammar: genes, what each item of a production is, weights, tags and reachability."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..diagnostics import Place, Report, error
from ..errors import suggestion
from ..limits import MAX_PRODUCTIONS, MAX_TREE_SIZE
from ..trees.derivation import smallest_sizes
from ..trees.production import Gene, GeneValue, Production, value_text
from .reading import syntax
from .reading.linker import Definitions, distinct, lookup
from .reading.syntax import Name

WORD = r"[^\W\d]\w*"
PUNCTUATION = ("(", ")", ",", "[", "]")


class Item(NamedTuple):
    role: Literal["symbol", "node", "gene", "literal", "unknown"]
    text: str


@dataclass(frozen=True)
class Form:
    """A production, and how it was written."""

    production: Production
    items: tuple[Item, ...]
    layers: list[syntax.Production]
    tags: frozenset[str]

    @property
    def place(self) -> Place:
        return self.layers[-1].name.place


@dataclass(frozen=True)
class Skeleton:
    symbols: tuple[str, ...]
    """The start symbol, and then every symbol that it reaches."""
    forms: tuple[Form, ...]
    whole: bool
    """Whether every name is known. If not, what looks unused may only be misspelt."""


def build_skeleton(definitions: Definitions, start: Name, report: Report) -> Skeleton:
    if len(definitions.productions) > MAX_PRODUCTIONS:
        excess = list(definitions.productions.values())[MAX_PRODUCTIONS][0]
        raise error(excess.name.place, f"A grammar may have at most {MAX_PRODUCTIONS} productions.")
    lookup(definitions.symbols, start, "symbol")
    genes = {name: _gene(declared, report) for name, declared in definitions.genes.items()}
    known_problems = len(report.problems)
    written = []
    for layers in definitions.productions.values():
        with report.catching():
            if layers[0].name.text not in definitions.symbols:
                name, place = layers[0].name
                hint = suggestion(name, definitions.symbols)
                raise error(place, f"Unknown symbol '{name}'.{hint} Declare a new one with 'symbol {name}'.")
            written.append((layers, tuple(_items(layers[0], definitions, report))))
    whole = len(report.problems) == known_problems
    symbols = [start.text]
    for symbol in symbols:
        for layers, items in written:
            if layers[0].name.text == symbol:
                symbols += dict.fromkeys(text for role, text in items if role == "symbol" and text not in symbols)
    forms = [_form(*each, symbols, genes, report) for each in written if each[0][0].name.text in symbols]
    skeleton = Skeleton(tuple(symbols), tuple(forms), whole)
    if whole:
        _check_termination(skeleton, definitions, report)
    return skeleton


def _gene(declared: syntax.Gene, report: Report) -> Gene:
    name = declared.name.text
    values: list[GeneValue] = [each.value for each in declared.values]
    if declared.kind != "real":
        values = [int(each) if isinstance(each, float) and each.is_integer() else each for each in values]
    if declared.kind == "choice":
        distinct((Name(value_text(each.value), each.place) for each in declared.values), report)
        for value, place in declared.values:
            if isinstance(value, str) != isinstance(values[0], str):
                report.add(place, "A gene's choices are all words or all numbers.")
            elif isinstance(value, str):
                _check_word(value, place, report)
        return Gene(name, "choice", choices=tuple(values))
    low, high = (each for each in values if not isinstance(each, str))
    place = declared.values[0].place
    if declared.kind == "integer" and not (isinstance(low, int) and isinstance(high, int)):
        report.add(place, "An integer gene needs whole numbers at both ends. Or make it 'real'.")
    if low > high:
        report.add(place, "This range is empty. Put the lower end first.")
    if declared.log and low <= 0:
        report.add(place, "A 'log' range must start above 0.")
    return Gene(name, declared.kind, low, high, declared.log)


def _check_word(word: str, place: Place, report: Report) -> None:
    if not re.fullmatch(WORD, word):
        report.add(place, f'"{word}" can\'t stand in a tree\'s text. Use a letter, then letters, digits or "_".')


def _items(production: syntax.Production, definitions: Definitions, report: Report) -> Iterator[Item]:
    following = [item.name.text for item in production.items[1:]]
    for item, after in zip(production.items, [*following, ""], strict=True):
        text, place = item.name
        if item.literal:
            if text not in PUNCTUATION:
                _check_word(text, place, report)
            yield Item("literal", text)
        elif text in definitions.symbols:
            yield Item("symbol", text)
        elif text in definitions.nodes:
            yield Item("node", text)
        elif text in definitions.genes:
            yield Item("gene", text)
        elif after == "(":
            yield Item("literal", text)
        else:
            hint = suggestion(text, [*definitions.symbols, *definitions.nodes, *definitions.genes])
            report.add(place, f"Unknown symbol, node or gene '{text}'.{hint} For a keyword, write \"{text}\".")
            yield Item("unknown", text)


def _form(
    layers: list[syntax.Production], items: tuple[Item, ...], symbols: list[str], genes: dict[str, Gene], report: Report
) -> Form:
    layout: list[str | int | None] = []
    held: list[Gene] = []
    for gap, (role, text) in zip(syntax.gaps([item.text for item in items]), items, strict=True):
        layout += [gap, None if role == "symbol" else len(held) if role == "gene" else text]
        held += [genes[text]] if role == "gene" else []
    weight = 1.0
    for given in (layer.weight for layer in layers if layer.weight):
        if (weight := float(given.value)) <= 0:
            report.add(given.place, "A weight must be above 0. To remove a production, write 'drop' before it.")
    symbol = layers[0].name.text
    args = tuple(symbols.index(text) for role, text in items if role == "symbol")
    pieces = tuple(piece for piece in layout if piece != "")
    production = Production(layers[0].title, symbol, symbols.index(symbol), args, pieces, weight, tuple(held))
    tags = next((layer.tags for layer in reversed(layers) if layer.tags), ())
    for tag in tags:
        _check_tag(tag, production, report)
    return Form(production, items, layers, frozenset(tag.text for tag in tags))


def _check_tag(tag: Name, production: Production, report: Report) -> None:
    own, args = production.ret, production.args
    fits, shape = {
        "associative": (args == (own, own), "X -> f(X, X)"),
        "commutative": (len(args) == 2 and args[0] == args[1], "X -> f(Y, Y)"),
        "idempotent": (args == (own,), "X -> a X"),
    }[tag.text]
    if not fits:
        report.add(tag.place, f"'{tag.text}' is for a production of the form {shape}. Remove it.")


def _check_termination(skeleton: Skeleton, definitions: Definitions, report: Report) -> None:
    productions = [form.production for form in skeleton.forms]
    sizes = smallest_sizes(productions)
    places = [definitions.symbols[symbol].name.place for symbol in skeleton.symbols]
    endless = [index for index in range(len(places)) if index not in sizes]
    needs = {index: {arg for each in productions if each.ret == index for arg in each.args} for index in endless}
    for index in _root_causes({index: needed.intersection(endless) for index, needed in needs.items()}):
        name = skeleton.symbols[index]
        if needs[index]:
            report.add(places[index], f"'{name}' never ends: give it a production that doesn't lead back to it.")
        else:
            report.add(places[index], f"'{name}' has no production. Add one: '{name} -> ...'.")
    if too_large := [(size, index) for index, size in sizes.items() if size > MAX_TREE_SIZE]:
        size, index = min(too_large)
        message = f"The smallest tree of '{skeleton.symbols[index]}' has {size:,} productions"
        report.add(places[index], f"{message}, and the limit is {MAX_TREE_SIZE:,}. Give it a shorter production.")


def _root_causes(needs: dict[int, set[int]]) -> list[int]:
    """Leaves out the endless symbols that are so only because they need others."""
    while dependent := {index for index in needs if needs[index]}.difference(*needs.values()):
        needs = {index: needed for index, needed in needs.items() if index not in dependent}
    return list(needs)
