"""Records presentations on the reference engine: what each node sent, kept and learned, cycle by cycle."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...grammar.errors import InputError
from ...grammar.ir.program import Add, Assign, Let, Memory, Rule, Send
from ...grammar.ir.spec import Spec
from ..contract import Array
from ..network import Network
from ..reference.engine import Pattern, Reference
from ..reference.node import Node
from .causes import causes
from .diagnosis import Evidence, Finding, diagnose, probed
from .miniature import miniature

EFFORT = 200_000
"""The work that a trace may take by default, as nodes and connections times cycles."""
MINIATURE_WIDTHS = (3, 1)
WORTH_NARROWING = 0.9
"""A miniature must take less than this share of the work."""

Ending = Literal["rest", "budget", "cut"]
Lasting = dict[str, list[float]]
Step = tuple[Array, Array | None]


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
    """The lets and the transient and carried memory that it wrote. Link memory has a list."""
    added: dict[str, list[float]] = field(default_factory=dict)
    """By learned memory, what it added on each link."""
    changed: bool = False
    """Whether its lasting memory changed."""


@dataclass(eq=False)
class Life:
    """One node's part in a presentation."""

    moments: list[Moment] = field(default_factory=list)
    """The first cycle's is at index 0."""
    outlets: list[str] = field(default_factory=list)
    """The signals that it can send somewhere: on a connection, or as the network's output."""
    before: Lasting = field(default_factory=dict)
    after: Lasting = field(default_factory=dict)
    received: Lasting = field(default_factory=dict)
    handed_on: Lasting = field(default_factory=dict)
    """Its carried memory in this step, and in the next."""
    learned: bool = False
    """Whether its lasting memory changed, during the presentation or as its batch ended."""
    output: float | None = None


@dataclass(frozen=True)
class Trace:
    nodes: list[Life] = field(repr=False)
    cycles: range
    """Their numbers, from 1."""
    ending: Ending
    """`cut` means that the trace ran out of effort, not that the presentation ended."""
    batched: bool
    miniature: bool
    """Whether wide layers were narrowed. Like nodes then share a `Life`, and values are not the network's own."""
    findings: list[Finding]
    """Why nodes didn't learn, or gave no output. Of several steps, the last has those that hold for them all."""
    step: int = 0
    causes: Sequence[Finding] = ()
    """Why the other nodes did learn. As with findings, the last of several steps has them."""

    @property
    def updates(self) -> int:
        """The most cycles in which any one node added to its learned memory."""
        return max((sum(bool(moment.added) for moment in life.moments) for life in set(self.nodes)), default=0)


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
    if inputs is None:
        inputs, made_up = made_up_pattern(network.spec)
        targets = made_up if targets is None else targets
    return trace_steps(network, [inputs], [targets], batch=batch, training=training, effort=effort)[0]


def trace_steps(
    network: Network,
    inputs: Iterable[ArrayLike],
    targets: Iterable[ArrayLike | None],
    *,
    first: int = 0,
    batch: int | None = None,
    training: bool = True,
    effort: float = EFFORT,
) -> list[Trace]:
    """Presents an episode to a copy of the network, and records its steps from `first` on, each with this `effort`.

    A step with no target has None or NaN. A step that is cut is the last.
    """
    spec = network.spec
    steps = [_checked(network, x, y if training else None) for x, y in zip(inputs, targets, strict=True)]
    if not 0 <= first < len(steps):
        raise InputError(f"The episode has no step {first}. Its steps go from 0 to {len(steps) - 1}.")
    batched = training and (batch or spec.batch) > 1
    small, stand_ins = _affordable(spec, effort)
    if _work(small) > effort:
        return [Trace([Life()] * spec.size, range(1, 1), "cut", batched, False, [], first)]
    is_small = small is not spec
    recorder = _Recorder(network, small, effort / _work(small))
    if not is_small:
        recorder.copy.restore(_after(network, steps[:first], training and not batched))
    traces, learned = [], np.zeros(small.size, bool)
    for step, (x, y) in enumerate(steps[first:], first):
        x = _narrowed(x, spec.ports("input"), stand_ins)
        y = y if y is None else _narrowed(y, spec.ports("target"), stand_ins)
        pattern = Pattern(x, y, training, batched, progress=0.0, step=step - first if is_small else step)
        ending, lives = recorder.present(pattern, ends_batch=step == len(steps) - 1)
        if is_small and any(life.learned for life in lives):
            for life in lives:  # that a stand-in happened to add 0 says nothing of the nodes that it stands for
                life.learned |= any(moment.added for moment in life.moments)
        learned |= [life.learned for life in lives]
        cycles = range(1, recorder.engine.steps + 1)
        traces.append(Trace([lives[node] for node in stand_ins], cycles, ending, batched, is_small, [], step))
        if ending == "cut":
            return traces
    evidence = Evidence(recorder.engine.nodes, recorder.ran, learned.tolist(), stand_ins)
    return [*traces[:-1], replace(traces[-1], findings=diagnose(evidence, training), causes=causes(evidence))]


def _after(network: Network, steps: Sequence[Step], learn: bool) -> dict[str, NDArray[Any]]:
    """The checkpoint that a copy reaches in the first steps of an episode, on its own engine."""
    copy = deepcopy(network).reset() if steps else network
    for x, y in steps:
        copy.step(x, y, learn)
    return copy.checkpoint()


def made_up_pattern(spec: Spec, step: int = 0) -> tuple[Array, Array]:
    """Inputs that are not 0, and targets that no output is likely to hit, so that there is something to learn."""
    inputs, targets = (np.arange(len(spec.ports(port))) for port in ("input", "target"))
    return np.cos(1.0 + step + 2.0 * inputs).round(2), np.where(targets == 0, 0.9, 0.1 / max(len(targets) - 1, 1))


def _checked(network: Network, inputs: ArrayLike, targets: ArrayLike | None) -> Step:
    spec, x = network.spec, _row(network.spec, "input", inputs, network.dtype)
    if targets is None or not spec.ports("target") or (np.size(targets) and np.isnan(np.asarray(targets, float)).all()):
        return x, None
    return x, _row(spec, "target", targets, network.dtype)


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


def _affordable(spec: Spec, effort: float) -> tuple[Spec, list[int]]:
    """The network or a miniature of it, and for each of its nodes the one that stands in."""
    small, stand_ins = spec, list(range(spec.size))
    for width in MINIATURE_WIDTHS:
        if _work(small) * spec.budget > effort:
            smaller = miniature(spec, width)
            if _work(smaller[0]) < WORTH_NARROWING * _work(small):
                small, stand_ins = smaller
    return small, stand_ins


def _narrowed(row: Array, ports: list[int], stand_ins: Sequence[int]) -> Array:
    """The columns of the first node that each stand-in stands for."""
    return row[np.unique([stand_ins[node] for node in ports], return_index=True)[1]]


class _Cut(Exception):
    pass


class _Recorder:
    def __init__(self, network: Network, spec: Spec, most_cycles: float) -> None:
        programs = {kind: probed(program) for kind, program in spec.programs.items()}
        self.copy = Network(replace(spec, programs=programs), network.seed, "reference", network.dtype)
        assert isinstance(self.copy.engine, Reference)
        self.engine = self.copy.engine
        self.engine.after_cycle = self._record
        self.ran: list[set[int]] = [set() for _ in self.engine.nodes]
        """For each node, the `id` of every statement that ever ran, or whose guard ever held."""
        self._most_cycles = most_cycles
        self._owners = np.concatenate([np.empty(0, np.int64), *(cells.owners for cells in self.engine.cells)])

    def present(self, pattern: Pattern, ends_batch: bool) -> tuple[Ending, list[Life]]:
        nodes = self.engine.nodes
        self.lives = [Life([], _outlets(node), _held(node, node.program.lasting)) for node in nodes]
        self._last_sent: list[dict[str, str]] = [{} for _ in nodes]
        self._memory = self.engine.memory.copy()
        ending: Ending = "cut"
        with suppress(_Cut):
            self.engine.macro_step(pattern)
            if ends_batch:
                self.engine.apply(1)
            ending = "rest" if self.engine.at_rest else "budget"
        changed = self._changed()
        for node, life in zip(self.engine.nodes, self.lives, strict=True):
            life.after, life.handed_on = _held(node, node.program.lasting), _held(node, node.program.carried)
            life.output = None if node.output is None else float(node.output)
            life.learned = node.number in changed or any(moment.changed for moment in life.moments)
        return ending, self.lives

    def _changed(self) -> set[int]:
        """The nodes whose lasting memory is not as it was at the last call."""
        before, now = self._memory[: len(self._owners)], self.engine.memory[: len(self._owners)].copy()
        self._memory = now
        owners = set(self._owners[(now != before) & ~(np.isnan(now) & np.isnan(before))].tolist())
        return {node.number for node in self.engine.nodes if (node.keeper or node).number in owners}

    def _record(self) -> None:
        changed = self._changed()
        for node, life in zip(self.engine.nodes, self.lives, strict=True):
            life.received = life.received or _held(node, node.program.carried)
            life.moments.append(moment := self._moment(node, node.number in changed))
            self._note_news(node, moment)
        if self._most_cycles <= self.engine.steps < self.engine.spec.budget and not self.engine.at_rest:
            raise _Cut

    def _moment(self, node: Node, changed: bool) -> Moment:
        moment = Moment(changed=changed)
        for statement, link, value in self.engine.acts[node]:
            match statement:
                case Rule() if not value:
                    continue
                case Rule(name=name) if name:
                    moment.rules.append(name)
                case Assign(name) if link:
                    moment.memory.setdefault(name, []).append(float(value))
                case Let(name) | Assign(name):
                    moment.memory[name] = np.asarray(value).item()
                case Add(name):
                    moment.added.setdefault(name, []).append(float(value))
                case Send(signal, carried):
                    moment.sent.setdefault(signal, []).extend([float(value)] if carried else [])
            self.ran[node.number].add(id(statement))
        moment.sent = {signal: sorted(set(values)) for signal, values in moment.sent.items()}
        return moment

    def _note_news(self, node: Node, moment: Moment) -> None:
        """Values are compared as text, in which NaN equals NaN."""
        last, output = self._last_sent[node.number], node.program.output
        if output and node.output is not None and repr([float(node.output)]) != last.get(output):
            moment.sent.setdefault(output, [float(node.output)])  # it may go on no connection
        for signal, values in moment.sent.items():
            if not values or repr(values) != last.get(signal):
                moment.news.add(signal)
            last[signal] = repr(values)


def _outlets(node: Node) -> list[str]:
    wired = {node.program.output, *(signal for link in node.links for signal in link.leaving)}
    return list(dict.fromkeys(send.signal for send in node.program.sends if send.signal in wired))


def _held(node: Node, memories: Iterable[Memory]) -> Lasting:
    found: Lasting = {memory.name: [] for memory in memories}
    for (name, _), cell in sorted(node.cells.items(), key=lambda item: link.far if (link := item[0][1]) else 0):
        if name in found:
            found[name].append(float(node.lasting[cell]))
    return {name: values for name, values in found.items() if values}
