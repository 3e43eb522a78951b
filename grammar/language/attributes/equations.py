"""Checks and compiles the equations of one production, and fills in those that `copy` asks for."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from ...diagnostics import GrammarError, Place, error
from ...errors import suggestion
from ...ir.grids import MAX_GRID_NODES
from ...ir.spec import MAX_NODES
from ..productions import Form
from ..reading import syntax
from ..reading.syntax import Name
from .expressions import (
    CENSUS,
    SETS,
    AttributeLowering,
    CompiledTerm,
    Compute,
    Frame,
    Scope,
    derived,
    fixed,
    name_hint,
    occurrence_hint,
    require,
    union,
)
from .frames import ChildSlot, FrameLayout, Interface, Occurrence


class Equation(NamedTuple):
    name: str
    place: Place
    compute: Compute
    needs: frozenset[int]


class Terminal(NamedTuple):
    slot: int
    """Of its set of nodes. Its count is in the next."""
    kind: str
    parameters: tuple[int, ...]
    """The slots of its program's parameters."""
    extent: int
    """The slot of its rows, if it may lie on a grid, and otherwise 0. Its columns are in the next."""


@dataclass(frozen=True, eq=False, slots=True)
class Equations:
    symbol: Interface
    template: Frame
    by_slot: dict[int, Equation]
    children: tuple[ChildSlot, ...]
    terminals: tuple[Terminal, ...]
    genes: tuple[tuple[int, Callable[[Any], Any]], ...]
    """The slot of each, and what turns its value into an attribute's."""
    names: dict[int, str]
    local: dict[str, CompiledTerm]
    """The lets, and the counts and parameters of the terminals."""


def compile_equations(form: Form, symbols: Mapping[str, Interface], lowering: AttributeLowering) -> Equations:
    return _EquationCompiler(form, symbols, lowering).equations()


def circular(place: Place, names: list[str]) -> GrammarError:
    return error(place, f"Circular equations: {' needs '.join(names)}. Compute one of them from something else.")


class _EquationCompiler:
    def __init__(self, form: Form, symbols: Mapping[str, Interface], lowering: AttributeLowering) -> None:
        self.form, self.symbols, self.lowering = form, symbols, lowering
        self.report, self.words = lowering.context.report, lowering.context.words
        self.layout = FrameLayout(form, symbols, lowering.kinds, self.report)
        self.lets: dict[str, CompiledTerm | None] = {}
        self.scopes = [self._scope(labels) for labels in self.layout.labels]
        self.by_slot: dict[int, Equation] = {}
        self.given: set[int] = set()
        self.names: dict[int, str] = {
            value.slot: f"{self.layout.label(each) or each.name}.{name}"
            for each in self.layout.occurrences
            for name, value in each.attributes.items()
        }

    def equations(self) -> Equations:
        layout = self.layout
        with self.report.catching():
            self._compile_lets()
        for index in reversed(range(len(self.form.layers))):
            self._compile_layer(index)
        self._fill_missing()
        local = {name: value for name, value in self.lets.items() if value}
        local |= {self.names[v.slot]: v for each in layout.having("node") for v in each.attributes.values()}
        equations = Equations(
            self.symbols[layout.left.name],
            layout.template,
            self.by_slot,
            tuple(ChildSlot(each.slot, self.symbols[each.name]) for each in layout.having("symbol")),
            tuple(map(self._terminal, layout.having("node"))),
            tuple(
                (each.slot, str if each.value.type == "word" else float) for each in layout.having("gene") if each.value
            ),
            self.names,
            local,
        )
        layout.template[0] = equations
        return equations

    def _terminal(self, occurrence: Occurrence) -> Terminal:
        kind = self.lowering.kinds[occurrence.name]
        assert kind
        values = self.lowering.params | {name: occurrence.attributes[name] for name in kind.parameters}
        parameters = tuple(values[name].slot for name in kind.program.parameters)
        extent = occurrence.attributes["rows"].slot if "rows" in occurrence.shape else 0
        return Terminal(occurrence.slot, occurrence.name, parameters, extent)

    def _clauses(self, index: int, kind: type[syntax.Named]) -> list[Any]:
        return [clause for clause in self.form.layers[index].clauses if isinstance(clause, kind)]

    def _scope(self, labels: dict[str, Occurrence]) -> Scope:
        scope: dict[str, CompiledTerm | None] = {label: each.value for label, each in labels.items() if each.value}
        scope |= {f"{label}.{name}": value for label, each in labels.items() for name, value in each.attributes.items()}
        return ChainMap(self.lets, scope)

    def _lower(self, term: syntax.Term, index: int) -> CompiledTerm:
        if any(self._spoilt(each, index) for each in syntax.subterms(term) if isinstance(each, Name)):
            raise GrammarError
        return self.lowering.lower(term, self.scopes[index])

    def _spoilt(self, name: Name, index: int) -> bool:
        occurrence = self.layout.labels[index].get(name.text.partition(".")[0])
        return occurrence is not None and occurrence.role == "unknown"

    def _compile_lets(self) -> None:
        """In the order that their types follow from each other."""
        layers = range(len(self.form.layers))
        lets = {let.name.text: (let, index) for index in layers for let in self._clauses(index, syntax.Let)}
        self.lets |= dict.fromkeys(lets)
        needs = {
            name: [each.text for each in syntax.subterms(let.value) if isinstance(each, Name) and each.text in lets]
            for name, (let, _) in lets.items()
        }
        try:
            order = list(TopologicalSorter(needs).static_order())
        except CycleError as cycle:
            raise circular(lets[cycle.args[1][0]][0].name.place, cycle.args[1][::-1]) from None
        for name in order:
            let, index = lets[name]
            with self.report.catching():
                value = self._lower(let.value, index)
                if value.type in ("signal", "empty", "taps"):
                    self.lets[name] = value
                    continue
                target = self.lets[name] = self.layout.add(value.type, (self.form.production.name, name))
                self.names[target.slot] = name
                self._define(target, value, let.name.place)

    def _compile_layer(self, index: int) -> None:
        """Overrides come first, and what they define is skipped in the layers below."""
        seen: dict[int, Name] = {}
        for equation in self._clauses(index, syntax.Equation):
            with self.report.catching():
                occurrence, attribute = self._target(equation.name, index)
                target = occurrence.attributes[attribute]
                if (first := seen.setdefault(target.slot, equation.name)) is not equation.name:
                    message = f"'{first.text}' already has an equation, on line {first.place.line}. Remove one."
                    raise error(equation.name.place, message)
                if target.slot not in self.given:
                    self.given.add(target.slot)
                    value = require(self._lower(equation.value, index), target.type, equation.value.place, first.text)
                    self._set(occurrence, attribute, value, equation.name.place)

    def _target(self, name: Name, index: int) -> tuple[Occurrence, str]:
        label, _, attribute = name.text.partition(".")
        occurrence = self.layout.labels[index].get(label)
        if self._spoilt(name, index):
            raise GrammarError
        if not occurrence or attribute not in occurrence.attributes:
            scope = self.scopes[index]
            bare = label in (each.name for each in self.layout.occurrences if each.attributes)
            hint = (bare and occurrence_hint(name.text, scope)) or name_hint(name.text, scope)
            if occurrence and occurrence.role == "node" and attribute in self.lowering.params:
                hint = f" To set it here, make it a parameter: 'node {occurrence.name}({attribute})'."
            raise error(name.place, f"Unknown attribute '{name.text}'.{hint}")
        if attribute in occurrence.open:
            return occurrence, attribute
        if occurrence.role == "left":
            raise error(name.place, f"'{name.text}' is inherited: set it where '{label}' is on the right-hand side.")
        raise error(name.place, f"'{name.text}' is synthesized: set it in the productions of '{occurrence.name}'.")

    def _set(self, occurrence: Occurrence, attribute: str, value: CompiledTerm, place: Place) -> None:
        target = occurrence.attributes[attribute]
        name = self.names[target.slot]
        if occurrence.role == "node" and attribute == "count":
            value = derived("number", _counted(value.compute, occurrence.slot, name, place), value)
        elif attribute in occurrence.shape:
            value = derived("number", _extent(value.compute, name, place), value)
        elif occurrence.role == "node" and target.type != "word":
            value = derived(target.type, _finite(value.compute, target.type, name, place), value)
        self._define(target, value, place)

    def _define(self, target: CompiledTerm, value: CompiledTerm, place: Place) -> None:
        slot = target.slot
        for holder in target.origins if target.type == "word" else ():
            self.words.assign(holder, value.origins)
        if value.constant is not None:
            self.layout.template[slot] = value.constant
        else:
            self.by_slot[slot] = Equation(self.names[slot], place, value.compute, value.needs)

    def _fill_missing(self) -> None:
        layers = range(len(self.form.layers))
        requests = {copy.name.text: copy.name for index in layers for copy in self._clauses(index, syntax.Copy)}
        targets = [(each, attribute) for each in self.layout.occurrences for attribute in each.open]
        targets = [(each, attribute) for each, attribute in targets if attribute not in each.shape]
        copyable = {attribute for _, attribute in targets}
        for text, place in requests.values():
            if text != "*" and text not in copyable:
                self.report.add(place, f"This production defines no '{text}' to copy.{suggestion(text, copyable)}")
        for occurrence, attribute in targets:
            if occurrence.attributes[attribute].slot not in self.given:
                with self.report.catching():
                    self._fill(occurrence, attribute, requests.get(attribute) or requests.get("*"))

    def _fill(self, occurrence: Occurrence, attribute: str, request: Name | None) -> None:
        target = occurrence.attributes[attribute]
        name, default = self.names[target.slot], self.layout.template[target.slot]
        source = next(self._sources(occurrence, attribute), None)
        if request and source:
            self._set(occurrence, attribute, require(source, target.type, request.place, name), request.place)
        elif default is not None and not (request and request.text == attribute):
            self._define(target, fixed(target.type, default), self.form.place)
        else:
            title = self.form.production.name
            fix = f"Add '{name} = ...'" + (f" or 'copy {attribute}'" if source else "")
            if not self.layout.label(occurrence):
                fix = f"Label that '{occurrence.name}', as in 'first:{occurrence.name}', and set it"
            if self.form.place.file != self.lowering.context.definitions.main:
                fix += f" in 'override {title} {{ ... }}'"
            why = " There is no one value to copy it from." if request else ""
            raise error(self.form.place, f"'{title}' has no equation for '{name}'.{why} {fix}.")

    def _sources(self, occurrence: Occurrence, attribute: str) -> Iterator[CompiledTerm]:
        """What `copy` could use, best first."""
        children = [each for each in self.layout.having("symbol") if attribute not in each.open]
        below = [each.attributes[attribute] for each in children if attribute in each.attributes]
        type = occurrence.attributes[attribute].type
        if occurrence.role == "left" and type in SETS and below:
            yield next((each for each in below if each.type != type), None) or reduce(union, below)
        genes = [each for each in self.layout.having("gene") if attribute in (each.name, self.layout.label(each))]
        if len(genes) == 1 and genes[0].value:
            yield genes[0].value
        if occurrence.role != "left" and attribute in self.layout.left.attributes:
            yield self.layout.left.attributes[attribute]
        if occurrence.role == "left" and len(below) == 1:
            yield below[0]


def _counted(compute: Compute, nodes: int, name: str, place: Place) -> Compute:
    def count(frame: Frame) -> float:
        value = compute(frame)
        if not (0 <= value < math.inf and value == int(value)):
            raise error(place, f"'{name}' is {value:g} in this tree, but must be a whole number from 0 up.")
        if value > MAX_NODES:
            raise error(place, f"'{name}' is {value:,.12g} in this tree, and the limit is {MAX_NODES:,} nodes.")
        frame[CENSUS].counts[int(value)] |= frame[nodes]
        return float(value)

    return count


def _extent(compute: Compute, name: str, place: Place) -> Compute:
    def extent(frame: Frame) -> float:
        if not (1 <= (value := float(compute(frame))) <= MAX_GRID_NODES and value.is_integer()):
            raise error(
                place, f"'{name}' is {value:g} in this tree, but must be a whole number from 1 to {MAX_GRID_NODES:,}."
            )
        return value

    return extent


def _finite(compute: Compute, type: str, name: str, place: Place) -> Compute:
    """A specification holds Python's own scalars, and only those that JSON can."""

    def parameter(frame: Frame) -> float | bool:
        value = compute(frame)
        if not math.isfinite(value):
            raise error(place, f"'{name}' is {value} in this tree, but must be finite.")
        return float(value) if type == "number" else bool(value)

    return parameter
