"""A tree's attributes, specification, learning rules and lineage in words, for the terminal, JSON and the report."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby, islice
from typing import Any, NamedTuple

from ....evolve.population import Individual
from ....grammar import Spec
from ....grammar.errors import InputError
from ....grammar.formula import formula
from ....grammar.ir.operators import Scalar
from ....grammar.ir.program import Add, Assign, Let, Program, Rule, Statement
from ....grammar.ir.spec import Block, Ranges
from ....grammar.ir.windows import Axis, Window
from ....interpreter.drawing.outline import is_control
from ....interpreter.drawing.picture import signals_text
from ...tables.text import counted
from ...tasks.shapes import shape_words
from .subject import Subject

MOST_RUNS = 5
"""The text of a set of nodes lists at most so many runs of consecutive numbers."""


def scalar(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value).lower() if isinstance(value, bool) else str(value)


def ranges_of(nodes: Iterable[int]) -> Ranges:
    runs = (list(run) for _, run in groupby(enumerate(sorted(nodes)), lambda pair: pair[1] - pair[0]))
    return tuple(range(run[0][1], run[-1][1] + 1) for run in runs)


def inputs_words(inputs: int | tuple[int, ...]) -> str:
    return counted(inputs, "input") if isinstance(inputs, int) else shape_words(inputs)


def window_words(window: Window) -> str:
    """Such as `3 × 3 taps, stride 2`. Only the taps that reach a source count."""
    axes = [axis for axis in window if max(axis.sources, axis.targets) > 1]
    positions = math.prod(axis.sources for axis in window) * math.prod(axis.targets for axis in window)
    if window.size == positions:
        return "from every position" if any(axis.sources > 1 for axis in axes) else "to every position"
    if window.taps == 1 and all(axis.taps.stride == 1 and axis.sources == axis.targets for axis in axes):
        back = window.rows.taps.padding * (window.rows.taps.width == 1)
        return f"from {counted(back, 'step')} before" if back > 0 else "position by position"

    def by_axis(number: Callable[[Axis], int]) -> str:
        return " × ".join(dict.fromkeys(str(number(axis)) for axis in axes))

    taps = " × ".join(str(len(axis.reached()[0])) for axis in axes)
    spacing = {"stride": by_axis(lambda axis: axis.taps.stride), "dilation": by_axis(lambda axis: axis.taps.dilation)}
    words = [f"{name} {value}" for name, value in spacing.items() if value != "1"]
    return ", ".join([f"{taps} tap{'s' * (window.taps > 1)}", *words])


class Namer:
    """Words for a network's sets of nodes and of connections. `n 7–9` is the nodes 7 to 9, which are of kind n."""

    def __init__(self, spec: Spec) -> None:
        runs = [list(run)[-1] for _, run in groupby(spec.populations, lambda each: each.kind)]
        self._kinds, self._stops = [each.kind for each in runs], [each.nodes.stop for each in runs]

    def nodes(self, ranges: Ranges) -> str:
        runs = list(islice(self._runs(ranges), MOST_RUNS + 1))
        parts = [
            f"{kind} {', '.join(text for _, text in same)}"
            for kind, same in groupby(runs[:MOST_RUNS], lambda run: run[0])
        ]
        return ", ".join(parts) + (f", … ({sum(map(len, ranges)):,} nodes)" if len(runs) > MOST_RUNS else "") or "none"

    def _runs(self, ranges: Ranges) -> Iterator[tuple[str, str]]:
        for rest in ranges:
            while rest:
                index = bisect_right(self._stops, rest.start)
                first, last = rest.start, min(rest.stop, self._stops[index]) - 1
                yield self._kinds[index], str(first) if first == last else f"{first}–{last}"
                rest = range(last + 1, rest.stop)

    def block(self, block: Block) -> str:
        how = ", one to one" if block.paired else ""
        if block.window:
            how = f", {window_words(block.window)}{', channel to channel' * block.paired}"
        signals = signals_text(block.along, block.against)
        return f"{self.nodes(block.sources)} → {self.nodes(block.targets)}{how}  [{signals}]"

    def connections(self, blocks: tuple[Block, ...], most: int | None) -> list[str]:
        lines = [self.block(block) for block in blocks[:most]]
        left_out = [f"… {counted(len(blocks) - len(lines), 'more block')}"] if len(lines) < len(blocks) else []
        return lines + left_out or ["none"]


def attributes_at(subject: Subject, position: int, most: int | None) -> dict[str, dict[str, list[str]]]:
    """The lines of each inherited, synthesized and local attribute, with at `most` so many blocks of connections."""
    if not 0 <= position < len(subject.tree):
        raise InputError(f"The tree has no position {position}. Its positions go from 0 to {len(subject.tree) - 1}.")
    attributes, namer = subject.attributes[position], Namer(subject.spec)

    def lines(name: str, value: Any) -> list[str]:
        if attributes.types[name] == "connections":
            return namer.connections(value, most)
        return [namer.nodes(value) if attributes.types[name] == "nodes" else scalar(value)]

    roles = {"inherited": attributes.inherited, "synthesized": attributes.synthesized, "local": attributes.local}
    return {role: {name: lines(name, value) for name, value in values.items()} for role, values in roles.items()}


def built_by(spec: Spec, spans: Iterable[range]) -> list[int]:
    """The nodes that the productions at these positions made."""
    positions = {position for span in spans for position in span}
    return [node for each in spec.populations if each.position in positions for node in each.nodes]


def specification(subject: Subject, most: int | None) -> dict[str, Any]:
    spec, namer = subject.spec, Namer(subject.spec)
    by_kind: dict[str, list[int]] = defaultdict(list)
    for population in spec.populations:
        by_kind[population.kind] += population.nodes
    kinds = [
        {"kind": kind, "count": len(nodes), "nodes": namer.nodes(ranges_of(nodes)), "role": _role(spec.programs[kind])}
        for kind, nodes in by_kind.items()
    ]
    return {
        "nodes": spec.size,
        "connections": sum(block.size for block in spec.blocks),
        "multiply_adds": spec.multiply_adds,
        "budget": spec.budget,
        "batch": subject.batch,
        "kinds": kinds,
        "grids": [
            {"nodes": namer.nodes((each.nodes,)), "shape": each.shape, "words": shape_words(each.shape)}
            for each in spec.populations
            if each.positions > 1
        ],
        "blocks": namer.connections(_in_reading_order(spec), most),
    }


def _in_reading_order(spec: Spec) -> tuple[Block, ...]:
    """From the inputs to the outputs, as far as node numbers tell, and then those of control nodes."""
    programs = [spec.programs[each.kind] for each in spec.populations for _ in each.nodes]
    control = {program: is_control(program) for program in spec.programs.values()}

    def place(block: Block) -> tuple[int, ...]:
        source, target = block.sources[0].start, block.targets[0].start
        controls = [node for node in (source, target) if control[programs[node]]]
        return min(controls, default=-1), bool(programs[source].output), source, target

    return tuple(sorted(spec.blocks, key=place))


def _role(program: Program) -> str:
    learned = ", ".join(memory.name for memory in program.memories if memory.role == "learned")
    carries = ", ".join(memory.name for memory in program.carried)
    sent = ", ".join(dict.fromkeys(send.signal for send in program.sends))
    parts = [
        *sorted(program.ports),
        "control" * is_control(program),
        sent and f"sends {sent}",
        learned and f"learns {learned}",
        carries and f"carries {carries}",
    ]
    return "; ".join(filter(None, parts))


class LearningRule(NamedTuple):
    nodes: str
    additions: tuple[str, ...]
    where: tuple[str, ...]
    """The lets that the additions read, and the next values of the carried memory that they read."""
    apply: tuple[str, ...]
    """What becomes of the sums of the additions, unless they are simply added."""


def learning_rules(spec: Spec) -> list[LearningRule]:
    """One for each set of nodes that learn by the same formulas, with the values of their parameters put in."""
    alike: dict[tuple[str, tuple[Scalar, ...]], list[int]] = defaultdict(list)
    for population in spec.populations:
        alike[population.kind, population.parameters] += population.nodes
    rules: dict[LearningRule, list[int]] = defaultdict(list)
    for (kind, values), nodes in alike.items():
        program = spec.programs[kind]
        rules[_learning_rule(program, dict(zip(program.parameters, values, strict=True)))] += nodes
    namer = Namer(spec)
    return [rule._replace(nodes=namer.nodes(ranges_of(nodes))) for rule, nodes in rules.items() if rule.additions]


def _possible(body: Iterable[Statement], parameters: Mapping[str, Scalar]) -> Iterator[Statement]:
    """The statements, without those of the rules that the parameters turn off."""
    for each in body:
        if not isinstance(each, Rule):
            yield each
        elif formula(each.guard, parameters) != "false":
            yield from _possible(each.body, parameters)


def _learning_rule(program: Program, parameters: Mapping[str, Scalar]) -> LearningRule:
    body = list(_possible(program.body, parameters))
    additions = [f"{each.memory} += {formula(each.value, parameters)}" for each in body if isinstance(each, Add)]
    where: list[str] = []

    def is_read(name: str) -> bool:
        return name in re.findall(r"[\w']+", " ".join([*additions, *where]))

    for each in body:
        if isinstance(each, Assign) and program.memory[each.memory].role == "carried" and is_read(each.memory):
            where.append(f"next {each.memory} = {formula(each.value, parameters)}")
    for let in reversed(body):
        if isinstance(let, Let) and is_read(let.name):
            where.append(f"{let.name} = {formula(let.value, parameters)}")
    apply = tuple(f"{each.memory} = {formula(each.value, parameters)}" for each in program.apply)
    return LearningRule("", tuple(additions), tuple(where), apply)


class LineageStep(NamedTuple):
    """How an individual came from its first parent."""

    id: int
    generation: int
    operator: str
    parents: tuple[int, ...]
    fitness: float | None
    before: str | None
    after: str
    """The subtree that changed, or the whole tree if there is no parent."""

    @property
    def origin(self) -> str:
        operator = "gene mutation" if self.operator == "gene" else self.operator
        return f"{operator} of {' and '.join(map(str, self.parents))}" if self.parents else operator


def lineage(subject: Subject, most: int | None) -> list[LineageStep]:
    """The last steps that led to the individual, oldest first. Only those are read, as a line may have thousands."""
    steps: list[LineageStep] = []
    child = subject.individual
    while subject.run and child and len(steps) != most:
        parent = subject.run.individual(child.origin.parents[0]) if child.origin.parents else None
        steps.append(_step(child, parent))
        child = parent
    return steps[::-1]


def _step(child: Individual, parent: Individual | None) -> LineageStep:
    operator, parents, position = child.origin
    fitness = None if child.evaluation.failure else child.evaluation.fitness
    before = str(parent.tree.subtree(position or 0)) if parent else None
    return LineageStep(
        child.id, child.generation, operator, parents, fitness, before, str(child.tree.subtree(position or 0))
    )
