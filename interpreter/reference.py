"""The reference interpreter: generic nodes on the Neural Kernel, one pattern and one node at a time."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from syntapse.grammar.expression import Expr
from syntapse.grammar.program import Send
from syntapse.grammar.spec import Spec
from syntapse.interpreter.contract import OWN, Array, Cells, Holders, NetworkFailure, TrainingCall
from syntapse.interpreter.kernel import NeuralKernel
from syntapse.interpreter.node import PULSE, Act, Link, Node
from syntapse.interpreter.noise import Indexes, Keys, draws, shuffle


@dataclass(frozen=True)
class Pattern:
    inputs: Array
    targets: Array | None = None
    training: bool = False
    batched: bool = False
    """Whether the apply rules wait for the end of a batch."""
    progress: float = 1.0
    number: int = 0
    """How many patterns the network was trained on before. It seeds the noise."""


class Reference(NeuralKernel[Node, Pattern]):
    """A presentation is one macro step, and a cycle is one NK-Step in which every node runs."""

    def __init__(self, spec: Spec, keys: Keys, dtype: np.dtype[Any]) -> None:
        super().__init__()
        self.spec, self.keys = spec, keys
        self.nodes = [
            Node(
                number,
                program,
                dict(zip(program.parameters, population.parameters, strict=True)),
                np.empty(0),
            )
            for population in spec.populations
            for program in [spec.programs[population.kind]]
            for number in population.nodes
        ]
        for (source, target), (along, against) in spec.connections().items():
            one, other = Link(target, True, against, along), Link(source, False, along, against)
            one.twin, other.twin = other, one
            self.nodes[source].links.append(one)
            self.nodes[target].links.append(other)
        self.cells = list(self._allot_memory())
        self.memory: Array = np.zeros(self.cells[-1].span.stop if self.cells else 0, dtype)
        for node in self.nodes:
            node.lasting = self.memory
        self.columns = {port: {node: k for k, node in enumerate(spec.ports(port))} for port in ("input", "target")}
        self.at_rest = False
        """Whether the last cycle left everything as it was."""
        self.acts: dict[Node, list[Act]] = {}
        """What each node did in the last cycle."""
        self.after_cycle: Callable[[], None] = lambda: None
        self._patterns = 1

    def _allot_memory(self) -> Iterator[Cells]:
        start = 0
        for program in dict.fromkeys(node.program for node in self.nodes):
            for memory in program.lasting:
                holders: list[tuple[Node, Link | None]] = []
                for node in (node for node in self.nodes if node.program is program):
                    links = [link for link in node.links if memory.signal in link.arriving]
                    holders += [(node, link) for link in links] if memory.signal else [(node, None)]
                for cell, (node, link) in enumerate(holders, start):
                    node.cells[memory.name, link] = cell
                owners = np.array([node.number for node, _ in holders], np.int64)
                ends = np.array([2 * link.far + link.outgoing if link else OWN for _, link in holders], np.int64)
                yield Cells(program, memory, slice(start, start + len(holders)), Holders(owners, ends))
                start += len(holders)

    def count(self, signal: str) -> Indexes:
        return np.array([sum(signal in link.arriving for link in node.links) for node in self.nodes], np.int64)

    def activate(self, given: Pattern) -> None:
        super().activate(given)
        self.at_rest, self._patterns = False, 1
        with np.errstate(all="ignore"):
            for node in self.nodes:
                node.begin(partial(self._outside, node.number))

    def next_executable_units(self, computing: Collection[Node]) -> Collection[Node]:
        return () if self.at_rest or self.steps == self.spec.budget else self.nodes

    def step(self, scheduled: Collection[Node]) -> None:
        before = self._state()
        with np.errstate(all="ignore"):
            super().step(scheduled)
            if not self.input_copy.batched:
                self.apply(1)
        self.at_rest = self._state() == before
        self.after_cycle()

    def compute_unit(self, unit: Node) -> None:
        self.acts[unit] = unit.run(unit.program.body)
        for statement, link, value in self.acts[unit]:
            if isinstance(statement, Send) and link:
                self.propagate(link.twin.standing, statement.signal, value)

    def commit(self) -> None:
        for link in (link for node in self.nodes for link in node.links):
            link.previous = dict(link.standing)
            for signal in [signal for signal, value in link.standing.items() if value is PULSE]:
                del link.standing[signal]
        super().commit()

    def apply(self, patterns: int) -> None:
        self._patterns = patterns
        with np.errstate(all="ignore"):
            for node in self.nodes:
                node.apply()

    def _state(self) -> list[Any]:
        """Everything that a cycle can change, in a form in which NaN equals NaN."""
        tables: list[dict[Any, Any]] = [dict(enumerate(self.memory))]
        for node in self.nodes:
            tables += [node.transient, {cell: total for cell, total in node.pending.items() if total != 0}]
            tables += [{"output": node.output}, *(each.standing for each in node.links)]
            tables += [link.previous for link in node.links]
        return [{key: value if value == value else "NaN" for key, value in table.items()} for table in tables]

    def _outside(self, node: int, read: Expr) -> Any:
        pattern = self.input_copy
        match read.op:
            case "input":
                return pattern.inputs[self.columns["input"][node]]
            case "target":
                return 0.0 if pattern.targets is None else pattern.targets[self.columns["target"][node]]
            case "supervised":
                return pattern.targets is not None
            case "patterns":
                return float(self._patterns)
            case "uniform" | "normal" if pattern.training:
                number = np.array([pattern.number], np.uint64)
                return float(draws(self.keys[[node]], read.name, number, read.op == "normal")[0])
            case "uniform" | "normal":
                return 0.5 if read.op == "uniform" else 0.0
        return {"training": pattern.training, "progress": pattern.progress}[read.op]

    def train(self, call: TrainingCall) -> Iterator[None]:
        order, number = np.arange(len(call.inputs)), call.patterns_before
        for epoch in range(call.epochs):
            if call.shuffle:
                shuffle(order, call.seed, call.epochs_before + epoch)
            progress = call.progress[0] + epoch * call.progress_step
            for start in range(0, len(order), call.batch):
                rows = order[start : start + call.batch]
                for row in rows:
                    targets = None if call.targets is None else call.targets[row]
                    self.macro_step(Pattern(call.inputs[row], targets, True, call.batch > 1, progress, number))
                    number += 1
                self.apply(len(rows))
                yield

    def predict(self, inputs: Array) -> Array:
        ports = [self.nodes[number] for number in self.spec.ports("output")]
        outputs = np.empty((len(inputs), len(ports)), self.memory.dtype)
        for row, values in enumerate(inputs):
            self.macro_step(Pattern(values))
            if any(node.output is None for node in ports):
                raise NetworkFailure(NetworkFailure.NO_OUTPUT)
            outputs[row] = [node.output for node in ports]
        return outputs
