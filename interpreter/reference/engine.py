"""The reference interpreter: generic nodes on the Neural Kernel, one pattern and one node at a time."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...grammar.ir.expression import FRESH_NOISE, NOISE, Expr
from ...grammar.ir.program import Send
from ...grammar.ir.spec import Spec
from ..contract import Array, Lanes, NetworkFailure, Patterns, TrainingCall
from ..noise import Indexes, Keys, draws, fresh_site, presentation_number, shuffle
from .kernel import NeuralKernel
from .node import PULSE, Act, Node
from .wiring import WiredNodes


@dataclass(frozen=True)
class Pattern:
    inputs: Array
    targets: Array | None = None
    training: bool = False
    batched: bool = False
    """Whether the apply rules wait for the end of a batch."""
    progress: float = 1.0
    number: int = 0
    """The episode's number, from which its noise follows."""
    step: int = 0
    """Step 0 begins an episode."""
    sampling: bool = False
    """Whether noise is drawn although the network isn't training."""


class Reference(NeuralKernel[Node, Pattern]):
    """A presentation is one macro step, and a cycle is one NK-Step in which every node runs."""

    def __init__(self, spec: Spec, keys: Keys, dtype: np.dtype[Any]) -> None:
        super().__init__()
        self.spec, self.keys = spec, keys
        wired = WiredNodes(spec)
        self.nodes, self._keepers = wired.nodes, wired.keepers
        self._recurrent = [node for node in self.nodes if any(link.recurrent for link in node.links)]
        self.cells = list(wired.allot("lasting", 0))
        self._lasting = self.cells[-1].span.stop if self.cells else 0
        self.carried = list(wired.allot("carried", self._lasting))
        self.memory: Array = np.zeros(self.carried[-1].span.stop if self.carried else self._lasting, dtype)
        wired.lend(self.memory)
        self.columns = {port: {node: k for k, node in enumerate(spec.ports(port))} for port in ("input", "target")}
        self.at_rest = False
        """Whether the last cycle left everything as it was."""
        self.acts: dict[Node, list[Act]] = {}
        """What each node did in the last cycle."""
        self.after_cycle: Callable[[], None] = lambda: None
        self._patterns = 1
        self._drew_afresh = False

    def count(self, signal: str) -> Indexes:
        return np.array([node.count(signal) for node in self.nodes], np.int64)

    def activate(self, given: Pattern) -> None:
        super().activate(given)
        self.at_rest, self._patterns = False, 1
        with np.errstate(all="ignore"):
            for keeper in self._keepers:
                keeper.outside = partial(self._outside, keeper.number)
            for node in self.nodes:
                node.begin(partial(self._outside, node.number))
                if given.step == 0:
                    node.begin_episode()

    def clear_state(self) -> None:
        for node in self.nodes:
            node.end()

    def next_executable_units(self, computing: Collection[Node]) -> Collection[Node]:
        return () if self.at_rest or self.steps == self.spec.budget else self.nodes

    def step(self, scheduled: Collection[Node]) -> None:
        before, self._drew_afresh = self._state(), False
        with np.errstate(all="ignore"):
            self._sweep(self._recurrent, outgoing=True)
            self._sweep(self._recurrent[::-1], outgoing=False)
            super().step(scheduled)
            if not self.input_copy.batched:
                self.apply(1)
        self.at_rest = self._state() == before and not self._drew_afresh
        self.after_cycle()

    def _sweep(self, nodes: list[Node], outgoing: bool) -> None:
        """Each node in turn passes on, through recurrent windows, what it would send in the coming cycle."""
        self.steps += 1
        for node in nodes:
            sent = {link: dict(link.sent) for link in node.links if link.recurrent and link.outgoing == outgoing}
            for statement, link, value in node.rehearse():
                if isinstance(statement, Send) and link in sent:
                    sent[link][statement.signal] = value
            for link, signals in sent.items():
                link.twin.standing = dict.fromkeys(link.leaving, 0.0) | signals
        self.steps -= 1

    def compute_unit(self, unit: Node) -> None:
        self.acts[unit] = unit.run(unit.program.body)
        for statement, link, value in self.acts[unit]:
            if isinstance(statement, Send) and link:
                self.propagate(link.sent if link.recurrent else link.twin.standing, statement.signal, value)

    def commit(self) -> None:
        for link in (link for node in self.nodes for link in node.links):
            link.previous = dict(link.standing)
            for signal in [signal for signal, value in link.standing.items() if value is PULSE]:
                del link.standing[signal]
        super().commit()

    def apply(self, patterns: int) -> None:
        self._patterns = patterns
        with np.errstate(all="ignore"):
            for node in self._keepers:
                node.apply()

    def _state(self) -> list[Any]:
        """Everything that a cycle can change, in a form in which NaN equals NaN."""
        tables: list[dict[Any, Any]] = [dict(enumerate(self.memory))]
        for node in self.nodes:
            tables += [node.transient, {cell: total for cell, total in node.pending.items() if total != 0}]
            tables += [{"output": node.output}, *(each.standing for each in node.links)]
            tables += [table for link in node.links for table in (link.previous, link.sent)]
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
            case "sampling":
                return pattern.training or pattern.sampling
            case "patterns":
                return float(self._patterns)
            case op if op in NOISE:
                return self._noise(node, read) if pattern.training or pattern.sampling else NOISE[op]
        return {"training": pattern.training, "progress": pattern.progress}[read.op]

    def _noise(self, node: int, read: Expr) -> float:
        fresh, pattern = read.op in FRESH_NOISE, self.input_copy
        self._drew_afresh |= fresh
        site = fresh_site(read.name, self.steps) if fresh else read.name
        number = np.array([presentation_number(pattern.number, pattern.step)], np.uint64)
        return float(draws(self.keys[[node]], site, number, read.op.endswith("normal"))[0])

    @contextmanager
    def _keeping_carried_memory(self) -> Iterator[None]:
        """Training and predicting must not disturb the episode that `advance` is in."""
        carried = self.memory[self._lasting :].copy()
        try:
            yield
        finally:
            self.memory[self._lasting :] = carried

    def train(self, call: TrainingCall) -> Iterator[None]:
        inputs, targets, _, supervised = patterns = call.patterns
        order, number = np.arange(patterns.episodes), call.episodes_before
        for epoch in range(call.epochs):
            if call.shuffle:
                shuffle(order, call.seed, call.epochs_before + epoch)
            progress = call.progress[0] + epoch * call.progress_step
            for start in range(0, len(order), call.batch):
                episodes = order[start : start + call.batch]
                with self._keeping_carried_memory():
                    for episode in episodes:
                        for step, row in enumerate(patterns.rows(episode)):
                            wanted = (
                                None if targets is None or not (supervised is None or supervised[row]) else targets[row]
                            )
                            self.macro_step(Pattern(inputs[row], wanted, True, call.batch > 1, progress, number, step))
                        number += 1
                self.apply(len(episodes))
                yield

    def predict(self, patterns: Patterns, first_episode: int | None = None) -> Array:
        outputs = np.empty((len(patterns.inputs), len(self.spec.ports("output"))), self.memory.dtype)
        with self._keeping_carried_memory():
            for episode in range(patterns.episodes):
                number, sampling = (first_episode or 0) + episode, first_episode is not None
                for step, row in enumerate(patterns.rows(episode)):
                    outputs[row] = self.present(
                        Pattern(patterns.inputs[row], number=number, step=step, sampling=sampling)
                    )
        return outputs

    def present(self, pattern: Pattern) -> Array:
        self.macro_step(pattern)
        outputs = [self.nodes[number].output for number in self.spec.ports("output")]
        if any(output is None for output in outputs):
            raise NetworkFailure(NetworkFailure.NO_OUTPUT)
        return np.array(outputs, self.memory.dtype)

    def advance(self, row: Array, supervised: bool, learn: bool, sample: bool, episode: int, step: int) -> Array | None:
        inputs, targets = np.split(row, [len(self.columns["input"])])
        if not np.isfinite(row if supervised else inputs).all():
            return None
        progress = 0.0 if learn else 1.0
        pattern = Pattern(inputs, targets if supervised else None, learn, False, progress, episode, step, sample)
        if not np.isfinite(outputs := self.present(pattern)).all():
            raise NetworkFailure(NetworkFailure.NOT_FINITE)
        return outputs

    def copies(self, usual: float) -> Lanes:
        return _CopiesInTurn(Reference(self.spec, self.keys, self.memory.dtype))


class _CopiesInTurn:
    def __init__(self, engine: Reference) -> None:
        self._engine = engine

    def begin(self, memories: Array, episodes: Indexes) -> None:
        self._memories, self._episodes, self._step = memories.copy(), episodes, 0

    def _present(self, copy: int, inputs: Array, step: int) -> Array:
        self._engine.memory[:] = self._memories[copy]
        outputs = self._engine.present(Pattern(inputs, number=int(self._episodes[copy]), step=step, sampling=True))
        self._memories[copy] = self._engine.memory
        return outputs

    def step(self, inputs: Array) -> Array:
        self._step += 1
        return np.array([self._present(copy, row, self._step - 1) for copy, row in enumerate(inputs)])

    def run(self, steps: int, until: int) -> Array:
        def last(copy: int) -> Array:
            for step in range(steps):
                if (outputs := self._present(copy, np.empty(0), step))[until] != 0:
                    break
            return outputs

        return np.array([last(copy) for copy in range(len(self._memories))])
