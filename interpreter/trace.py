"""Records one presentation on the reference engine: what each node sent, kept and learned, cycle by cycle."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from syntapse.grammar.errors import InputError
from syntapse.grammar.program import Add, Assign, Let, Rule, Send
from syntapse.grammar.spec import Block, Population, Spec
from syntapse.interpreter.contract import Array
from syntapse.interpreter.diagnosis import Evidence, Finding, diagnose, probed
from syntapse.interpreter.network import Network
from syntapse.interpreter.node import Node
from syntapse.interpreter.outline import images, like_nodes
from syntapse.interpreter.reference import Pattern, Reference

EFFORT = 200_000
"""The work that a trace may take by default, as nodes and connections times cycles."""
MINIATURE_WIDTH = 3

Ending = Literal["rest", "budget", "cut"]
Lasting = dict[str, list[float]]


@dataclass
class Moment:
    """What one node did in one cycle."""

    sent: dict[str, list[float]] = field(default_factory=dict)
    """By signal, its distinct values in ascending order. A control signal has none."""
    news: set[str] = field(default_factory=set)
    """The signals that tell something new: every control signal, and values that differ from the last ones sent."""
    rules: list[str] = field(default_factory=list)
    """The named rules that fired."""
    memory: dict[str, Any] = field(default_factory=dict)
    """The lets and the transient memory that it wrote."""
    added: dict[str, list[float]] = field(default_factory=dict)
    """By learned memory, what it added on each link."""
    changed: bool = False
    """Whether its lasting memory changed."""


@dataclass(frozen=True)
class Trace:
    cycles: list[list[Moment]]
    """By cycle, the first at index 0, and then by the network's node."""
    ending: Ending
    """`cut` means that the trace ran out of effort, not that the presentation ended."""
    budget: int
    batched: bool
    miniature: bool
    """Whether wide layers were narrowed. Like nodes then share moments, and values are not the network's own."""
    updates: int
    """The most cycles in which any one node added to its learned memory."""
    learned: set[int]
    """The nodes whose lasting memory changed, during the presentation or as its batch ended."""
    outlets: list[set[str]]
    """For each node, the signals that it can send somewhere: on a connection, or as the network's output."""
    before: list[Lasting]
    after: list[Lasting]
    """Each node's lasting memory, at the start and at the end."""
    outputs: list[float | None]
    findings: list[Finding]
    """Why nodes didn't learn, or gave no output."""


def trace(
    network: Network,
    inputs: ArrayLike | None = None,
    targets: ArrayLike | None = None,
    *,
    batch: int | None = None,
    training: bool = True,
    effort: float = EFFORT,
) -> Trace:
    """Presents one pattern to a copy of the network. With no `inputs`, the pattern is made up."""
    spec = network.spec
    if inputs is None:
        inputs, targets = made_up_pattern(spec)
    given = {"input": inputs, "target": targets if training else None}
    rows = {port: _row(spec, port, values, network.dtype) for port, values in given.items() if values is not None}
    batched = training and (batch or spec.batch) > 1
    small, stand_ins = spec, list(range(spec.size))
    if _work(spec) * spec.budget > effort:
        small, stand_ins = _miniature(spec)
    rows = {port: _narrowed(row, spec.ports(port), stand_ins) for port, row in rows.items()}
    recorder = _Recorder(network, small, int(min(effort / _work(small), spec.budget)))
    before = recorder.lasting()
    ending = recorder.present(Pattern(rows["input"], rows.get("target"), training, batched, progress=0.0))
    nodes, cycles, after = recorder.engine.nodes, recorder.cycles, recorder.lasting()
    outlets = [
        {
            send.signal
            for send in node.program.sends
            if send.signal == node.program.output or _is_wired(node, send.signal)
        }
        for node in nodes
    ]
    evidence = Evidence(nodes, recorder.ran, recorder.learned, Counter(stand_ins))
    return Trace(
        [[moments[node] for node in stand_ins] for moments in cycles],
        ending,
        spec.budget,
        batched,
        small is not spec,
        max((sum(bool(moment.added) for moment in life) for life in zip(*cycles, strict=True)), default=0),
        {node for node, stand_in in enumerate(stand_ins) if stand_in in recorder.learned},
        [outlets[node] for node in stand_ins],
        [before[node] for node in stand_ins],
        [after[node] for node in stand_ins],
        [None if (value := nodes[stand_ins[node]].output) is None else float(value) for node in spec.ports("output")],
        [] if ending == "cut" else diagnose(evidence, training),
    )


def made_up_pattern(spec: Spec) -> tuple[Array, Array]:
    """Inputs that are not 0, and targets that no output is likely to hit, so that there is something to learn."""
    inputs, targets = (np.arange(len(spec.ports(port))) for port in ("input", "target"))
    return np.cos(1.0 + 2.0 * inputs).round(2), np.where(targets == 0, 0.9, 0.1 / max(len(targets) - 1, 1))


def _row(spec: Spec, port: str, values: ArrayLike, dtype: np.dtype[Any]) -> Array:
    with np.errstate(over="ignore"):
        row = np.asarray(values, dtype).ravel()
    if len(row) != (wanted := len(spec.ports(port))):
        raise InputError(f"The pattern needs one value for each {port} of the network: {wanted}, not {len(row)}.")
    if not np.isfinite(row).all():
        raise InputError(f"Every {port} of the pattern must be finite.")
    return row


def _work(spec: Spec) -> int:
    return 1 + spec.size + sum(block.size for block in spec.blocks)


def _miniature(spec: Spec) -> tuple[Spec, list[int]]:
    """The network with only a few of each set of like nodes, and for each of its nodes the one that stands in."""
    like = like_nodes(spec)
    if all(len(nodes) <= MINIATURE_WIDTH for nodes in like):
        return spec, list(range(spec.size))
    starting_at = {population.nodes.start: population for population in spec.populations}
    populations: list[Population] = []
    stand_ins, start = [0] * spec.size, 0
    for nodes in like:
        kept = range(start, start := start + min(len(nodes), MINIATURE_WIDTH))
        populations.append(starting_at[nodes[0]]._replace(nodes=kept))
        for rank, node in enumerate(nodes):
            stand_ins[node] = kept[rank % len(kept)]
    blocks = dict.fromkeys(small for block in spec.blocks for small in _small_blocks(block, stand_ins))
    return replace(spec, populations=tuple(populations), blocks=tuple(blocks)), stand_ins


def _small_blocks(block: Block, stand_ins: Sequence[int]) -> Iterator[Block]:
    def ranges(nodes: set[int]) -> tuple[range, ...]:
        return tuple(range(node, node + 1) for node in sorted(nodes))

    if block.paired:
        ends = [({source}, {target}) for source, target in images(block, stand_ins)]
    else:
        sources, targets = ({stand_ins[node] for each in side for node in each} for side in block[:2])
        ends = [(sources, targets)]
    return (Block(ranges(sources), ranges(targets), block.along, block.against) for sources, targets in ends)


def _narrowed(row: Array, ports: list[int], stand_ins: Sequence[int]) -> Array:
    """The columns of the first node that each stand-in stands for."""
    return row[np.unique([stand_ins[node] for node in ports], return_index=True)[1]]


def _is_wired(node: Node, signal: str) -> bool:
    return any(signal in link.leaving for link in node.links)


class _Cut(Exception):
    pass


class _Recorder:
    def __init__(self, network: Network, spec: Spec, most_cycles: int) -> None:
        self.cycles: list[list[Moment]] = []
        self.learned: set[int] = set()
        self.ran: list[set[int]] = [set() for _ in range(spec.size)]
        """For each node, the `id` of every statement that ever ran, or whose guard ever held."""
        self._most_cycles = most_cycles
        self._last_sent: list[dict[str, str]] = [{} for _ in range(spec.size)]
        programs = {kind: probed(program) for kind, program in spec.programs.items()}
        copy = Network(replace(spec, programs=programs), network.seed, "reference", network.dtype)
        if spec is network.spec:
            copy.load_state(network.state())
        assert isinstance(copy.engine, Reference)
        self.engine = copy.engine
        self.engine.after_cycle = self._record
        self._memory = self.engine.memory.copy()
        self._owners = np.concatenate([np.empty(0, np.int64), *(cells.owners for cells in self.engine.cells)])

    def present(self, pattern: Pattern) -> Ending:
        with suppress(_Cut):
            self.engine.macro_step(pattern)
            self.engine.apply(1)
            self._changed()
            return "rest" if self.engine.at_rest else "budget"
        return "cut"

    def lasting(self) -> list[Lasting]:
        found: list[Lasting] = [{} for _ in self.engine.nodes]
        for cells in self.engine.cells:
            for owner, value in zip(cells.owners.tolist(), self.engine.memory[cells.span].tolist(), strict=True):
                found[owner].setdefault(cells.memory.name, []).append(value)
        return found

    def _changed(self) -> set[int]:
        """The nodes whose lasting memory is not as it was at the last call."""
        before, now = self._memory, self.engine.memory.copy()
        changed = set(self._owners[(now != before) & ~(np.isnan(now) & np.isnan(before))].tolist())
        self._memory, self.learned = now, self.learned | changed
        return changed

    def _record(self) -> None:
        changed = self._changed()
        self.cycles.append([self._moment(node, node.number in changed) for node in self.engine.nodes])
        if self._most_cycles <= len(self.cycles) < self.engine.spec.budget and not self.engine.at_rest:
            raise _Cut

    def _moment(self, node: Node, changed: bool) -> Moment:
        moment = Moment(changed=changed)
        for statement, _, value in self.engine.acts[node]:
            match statement:
                case Rule() if not value:
                    continue
                case Rule(name=name) if name:
                    moment.rules.append(name)
                case Let(name) | Assign(name):
                    moment.memory[name] = np.asarray(value).item()
                case Add(name):
                    moment.added.setdefault(name, []).append(float(value))
                case Send(signal, carried):
                    moment.sent.setdefault(signal, []).extend([float(value)] if carried else [])
            self.ran[node.number].add(id(statement))
        if node.program.output and node.output is not None and not _is_wired(node, node.program.output):
            moment.sent[node.program.output] = [float(node.output)]
        moment.sent = {signal: np.unique(values).tolist() for signal, values in moment.sent.items()}
        last = self._last_sent[node.number]
        texts = {signal: repr(values) for signal, values in moment.sent.items()}  # NaN equals NaN
        moment.news = {signal for signal, text in texts.items() if not moment.sent[signal] or text != last.get(signal)}
        last |= texts
        return moment
