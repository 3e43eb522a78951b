"""How closely a network's weight changes follow the true gradient, which finite differences give."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from syntapse.experiments.tasks.metrics import Array
from syntapse.grammar import Spec
from syntapse.grammar.errors import InputError
from syntapse.interpreter import Network

PATTERNS = 8
REPEATS = 2048
"""Of each pattern in the batch, so that a rule's noise averages out."""
MOST_WEIGHTS = 300
"""Of each learned memory. Of a larger one, a random sample is measured."""
NUDGE = 1e-6

Loss = Callable[[Array, Array], float]
Sample = dict[str, Array]
"""By learned memory, which of its values are measured."""


@dataclass(frozen=True)
class Alignment:
    """Of some weights' changes with the steepest descent. The figures are None if either is zero."""

    weights: int
    changed: int
    cosine: float | None
    rate: float | None
    """The multiple of the steepest descent that comes closest to the changes."""


@dataclass(frozen=True)
class GradientReport:
    loss: str
    """Of those that suit the outputs, the one that the changes follow best."""
    added: Alignment
    """Of what the rules add up, before any apply rule makes a step of it."""
    by_memory: dict[str, Alignment]
    applied: float | None
    """The cosine of the first step that the apply rules make, if the network has any of its own."""


def measure_gradient(spec: Spec, seed: int = 0) -> GradientReport:
    """On one batch of random patterns, from the first weights. Raises NetworkFailure if the network does."""
    if not spec.ports("target") or len(spec.ports("target")) != len(spec.ports("output")):
        raise InputError("A gradient needs a loss, and so a node that reads 'target' for each output.")
    rng, network = np.random.default_rng(seed % 2**64), Network(spec, seed, dtype="float64")
    inputs = rng.uniform(-1, 1, (PATTERNS, len(spec.ports("input"))))
    outputs = network.predict(inputs)
    targets = rng.dirichlet(np.ones(max(2, outputs.shape[1])), PATTERNS)[:, : outputs.shape[1]]
    sample = {name: rng.permutation(len(places))[:MOST_WEIGHTS] for name, places in _learned(network).items()}
    sides = [[_nudged(network, at, step, inputs) for step in (-NUDGE, NUDGE)] for at in _places(network, sample)]
    descents = {
        name: np.array([loss(below, targets) - loss(above, targets) for below, above in sides]) / (2 * NUDGE)
        for name, loss in _losses(outputs)
    }

    only_adding = {kind: replace(program, apply=()) for kind, program in spec.programs.items()}
    added = _changes(replace(spec, programs=only_adding), seed, sample, inputs, targets)
    memories = np.repeat(list(sample), [len(each) for each in sample.values()])
    by_loss = {
        loss: {name: _alignment(added[memories == name], descent[memories == name]) for name in sorted(sample)}
        for loss, descent in descents.items()
    }
    loss = min(by_loss, key=lambda name: _misfit(by_loss[name].values()))
    applied = None
    if any(program.apply for program in spec.programs.values()):
        applied = _alignment(_changes(spec, seed, sample, inputs, targets), descents[loss]).cosine
    return GradientReport(loss, _alignment(added, descents[loss]), by_loss[loss], applied)


def _learned(network: Network) -> dict[str, Array]:
    """Where each learned memory lies in the engine's."""
    return {cells.name: cells.order for cells in network.engine.cells if cells.memory.role == "learned"}


def _places(network: Network, sample: Sample) -> list[int]:
    return [place for name, places in _learned(network).items() for place in places[sample[name]]]


def _misfit(parts: Iterable[Alignment]) -> float:
    """A product, so that one memory that follows a loss exactly outweighs others that follow none."""
    return math.prod(max(1 - part.cosine, 1e-9) for part in parts if part.cosine is not None)


def _nudged(network: Network, place: int, step: float, inputs: Array) -> Array:
    memory = network.engine.memory
    before = memory[place]
    memory[place] += step
    outputs = network.predict(inputs)
    memory[place] = before
    return outputs


def _changes(spec: Spec, seed: int, sample: Sample, inputs: Array, targets: Array) -> Array:
    network = Network(spec, seed, dtype="float64")
    before = network.engine.memory[_places(network, sample)]
    network.train(inputs.repeat(REPEATS, axis=0), targets.repeat(REPEATS, axis=0), batch=PATTERNS * REPEATS)
    changes: Array = (network.engine.memory[_places(network, sample)] - before) / REPEATS
    return changes


def _losses(outputs: Array) -> Iterator[tuple[str, Loss]]:
    yield "squared error", lambda a, t: float(np.square(a - t).sum() / 2)
    if not ((outputs > 0) & (outputs < 1)).all():
        return
    if outputs.shape[1] > 1 and np.allclose(outputs.sum(axis=1), 1):
        yield "cross-entropy", lambda a, t: float(-(t * np.log(a)).sum())
    else:
        yield "cross-entropy", lambda a, t: float(-(t * np.log(a) + (1 - t) * np.log1p(-a)).sum())


def _alignment(changes: Array, descent: Array) -> Alignment:
    counts = len(changes), int(np.count_nonzero(changes))
    if not (changes.any() and descent.any()):
        return Alignment(*counts, None, None)
    rate = float(changes @ descent / (descent @ descent))
    return Alignment(*counts, float(rate * np.linalg.norm(descent) / np.linalg.norm(changes)), rate)


def describe_gradient(report: GradientReport) -> Iterator[str]:
    def line(name: str, part: Alignment) -> str:
        figures = "" if part.cosine is None else f", cosine {part.cosine:.4f}, rate {part.rate:.4g}"
        return f"{name}: {part.changed:,} of {part.weights:,} change{figures}"

    yield line(f"against the gradient of {report.loss}", report.added)
    yield from (f"  {line(name, part)}" for name, part in report.by_memory.items())
    if report.applied is not None:
        yield f"first step of the apply rule: cosine {report.applied:.4f}"
