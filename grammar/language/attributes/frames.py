"""Gives everything that a production's equations can name a slot in its frame.

Slot 0 holds the production's `Equations`, and the left side's attributes follow it. Each child has a slot
for its own frame and then its attributes, in the same order, so that values pass between frames as slices.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ...diagnostics import Report
from ..nodes.compiler import Kind
from ..productions import Form
from ..reading import syntax
from ..reading.linker import distinct
from .expressions import CompiledTerm, stored

TYPES = ("number", "flag", "word", "nodes", "connections")
EXTENT = ("rows", "columns")


@dataclass(frozen=True, eq=False)
class Interface:
    """A symbol's attributes and their types."""

    name: str
    inherited: dict[str, str]
    synthesized: dict[str, str]

    @property
    def attributes(self) -> dict[str, str]:
        return self.inherited | self.synthesized

    def inputs(self, at: int = 0) -> range:
        """The slots of the inherited attributes of the occurrence at this slot."""
        return range(at + 1, at + 1 + len(self.inherited))

    def outputs(self, at: int = 0) -> range:
        return range(self.inputs(at).stop, self.inputs(at).stop + len(self.synthesized))


class ChildSlot(NamedTuple):
    slot: int
    symbol: Interface


@dataclass
class Occurrence:
    role: str
    """`left`, or the role of its item."""
    name: str
    slot: int = 0
    value: CompiledTerm | None = None
    """What its bare name means, if anything."""
    attributes: dict[str, CompiledTerm] = field(default_factory=dict)
    open: list[str] = field(default_factory=list)
    """The attributes that this production defines."""
    shape: list[str] = field(default_factory=list)
    """Those that say how many nodes a terminal stands for. They are 1 unless they are set, and are never copied."""


class FrameLayout:
    def __init__(
        self, form: Form, symbols: Mapping[str, Interface], kinds: Mapping[str, Kind | None], report: Report
    ) -> None:
        self.template: list[Any] = []
        """A new frame. It has the values that are the same in every tree."""
        self._symbols, self._kinds = symbols, kinds
        written = (
            each.name.text for layer in form.layers for each in layer.clauses if isinstance(each, syntax.Equation)
        )
        self._sets_extents = any(text.partition(".")[2] in EXTENT for text in written)
        genes = iter(form.production.genes)
        self.left = self._symbol("left", form.production.symbol)
        self.occurrences = [self.left]
        for role, text in form.items:
            if role == "gene":
                gene = next(genes)
                type = "word" if gene.choices and isinstance(gene.choices[0], str) else "number"
                self.occurrences.append(Occurrence(role, text, len(self.template), self.add(type, ("gene", text))))
            elif role == "symbol":
                self.occurrences.append(self._symbol(role, text))
            else:
                self.occurrences.append(self._terminal(text) if role == "node" else Occurrence(role, text))
        self._new: list[syntax.Name] = []
        self.labels: list[dict[str, Occurrence]] = []
        """What names mean in the declaration, and in each override. Those keep the earlier labels too."""
        for layer in form.layers:
            self.labels.append(self._labels(layer, report))

    def add(self, type: str, origin: tuple[str, str], initial: Any = None) -> CompiledTerm:
        self.template.append(initial)
        return stored(type, len(self.template) - 1, origin)

    def _symbol(self, role: str, name: str) -> Occurrence:
        symbol, slot = self._symbols[name], len(self.template)
        self.template.append(None)
        attributes = {each: self.add(type, (name, each)) for each, type in symbol.attributes.items()}
        defined = symbol.synthesized if role == "left" else symbol.inherited
        return Occurrence(role, name, slot, None, attributes, list(defined))

    def _terminal(self, name: str) -> Occurrence:
        if not (kind := self._kinds.get(name)):
            return Occurrence("unknown", name)
        slot = len(self.template)
        nodes = self.add("nodes", (name, ""))
        attributes = {"count": self.add("number", (name, "count"), 1)}
        attributes |= {each: self.add(p.type, (name, each), p.default) for each, p in kind.parameters.items()}
        shape = ["count"]
        if self._sets_extents and attributes.keys().isdisjoint(EXTENT):
            attributes |= {each: self.add("number", (name, each), 1.0) for each in EXTENT}
            shape += EXTENT
        # The set is known from the start, but its size only after its shape.
        nodes = replace(nodes, needs=frozenset(attributes[each].slot for each in shape))
        return Occurrence("node", name, slot, nodes, attributes, list(attributes), shape)

    def _labels(self, layer: syntax.Production, report: Report) -> dict[str, Occurrence]:
        bare = Counter(item.name.text for item in layer.items if not item.label and not item.literal)
        named = [(layer.name, self.left)]
        for item, each in zip(layer.items, self.occurrences[1:], strict=False):
            if item.label or (each.role != "literal" and each.name != layer.name.text and bare[each.name] == 1):
                named.append((item.label or item.name, each))
        for new in (clause for clause in layer.clauses if isinstance(clause, syntax.Item)):
            self._new.append(new.label or new.name)
            self.occurrences.append(self._terminal(new.name.text))
        lets = [clause.name for clause in layer.clauses if isinstance(clause, syntax.Let)]
        distinct([*(name for name, _ in named), *self._new, *lets], report)
        named += zip(self._new, self.occurrences[len(layer.items) + 1 :], strict=True)
        return (self.labels[-1] if self.labels else {}) | {name.text: each for name, each in named}

    def having(self, role: str) -> list[Occurrence]:
        return [each for each in self.occurrences if each.role == role]

    def label(self, occurrence: Occurrence) -> str | None:
        return next((label for label, each in self.labels[-1].items() if each is occurrence), None)
