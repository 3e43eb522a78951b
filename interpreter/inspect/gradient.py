"""How closely a network's weight changes follow the true gradient, which finite differences give."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...grammar import Spec
from ...grammar.errors import InputError
from ..contract import Array
from ..network import Network
from ..noise import Indexes
from .held_noise import Draw, draws_of, frozen

PATTERNS = 8
STEPS = 6
"""A network with carried memory gets episodes of so many steps in place of patterns."""
REPEATS = 2048
"""How often each pattern is presented, so that the noise of a rule averages out."""
NOISE_SAMPLES = 8
"""How many values of the noise are measured, one by one, if it changes the outputs."""
MOST_WEIGHTS = 300
"""If a learned memory has more values, a random sample of them is measured."""
NUDGE = 1e-6
EXACT = 1e-8
"""Changes follow a gradient exactly if 1 − cosine is below this."""
CLEARLY = 4
"""If no loss is followed exactly, one is named only if 1 − cosine is this many times larger for the other."""

Loss = Callable[[Array, Array], float]
Sample = dict[str, Indexes]
"""For each learned memory, the indexes of the values that are measured."""


@dataclass(frozen=True)
class Alignment:
    """How closely some weights' changes follow the steepest descent. The figures are None if either is zero."""

    weights: int
    changed: int
    cosine: float | None
    rate: float | None
    """The multiple of the steepest descent that comes closest to the changes."""


@dataclass(frozen=True)
class GradientReport:
    loss: str
    """The loss that the changes follow best."""
    added: Alignment
    """For what the rules add up, before any apply rule makes a step of it."""
    by_memory: dict[str, Alignment]
    applied: float | None
    """The cosine of the first step that the apply rules make, if the network has any of its own."""
    rival_loss: str | None
    """Another loss that fits about as well, so that the changes don't show which is meant."""
    averaged: float | None
    """If noise changes the outputs: the cosine of the mean change with the gradient of the network without noise."""
    steps: int = 1
    """The length of the episodes over which the loss is summed."""


@dataclass(frozen=True)
class _Batch:
    """Random patterns, and the weights that are measured on them."""

    inputs: Array
    targets: Array
    sample: Sample

    def descents(self, networks: list[Network], losses: Mapping[str, Loss]) -> dict[str, Array]:
        """For each loss, the steepest descent of one network after another, by central differences."""
        sides = [
            [_nudged(network, place, step, self.inputs) for step in (-NUDGE, NUDGE)]
            for network in networks
            for place in _places(network, self.sample)
        ]
        targets = self.targets
        return {
            name: np.array([loss(below, targets) - loss(above, targets) for below, above in sides]) / (2 * NUDGE)
            for name, loss in losses.items()
        }

    def changes(self, spec: Spec, networks: list[Network]) -> Array:
        """What one pass over the patterns changes in one network after another, if it has the programs of `spec`."""
        repeats, changes = REPEATS // len(networks), []
        inputs, targets = self.inputs.repeat(repeats, axis=0), self.targets.repeat(repeats, axis=0)
        for network in networks:
            learner = Network(spec, network.seed, dtype="float64").load_state(network.state())
            places = _places(learner, self.sample)
            before = learner.engine.memory[places]
            learner.train(inputs, targets, batch=len(inputs))
            changes.append((learner.engine.memory[places] - before) / repeats)
        return np.concatenate(changes)


def measure_gradient(spec: Spec, seed: int = 0) -> GradientReport:
    """Measures one batch of random patterns, from the first weights. Raises NetworkFailure if the network does.

    Noise that changes the outputs, as dropout's does, is held still, so that the rule and the gradient see the same.
    """
    if not spec.ports("target") or len(spec.ports("target")) != len(spec.ports("output")):
        raise InputError("A gradient needs a loss, and so a node that reads 'target' for each output.")
    plain = Network(spec, seed, dtype="float64")
    batch = _random_batch(plain, np.random.default_rng(seed % 2**64))
    noise = [draw for draw in draws_of(spec) if _changes_outputs(draw, plain, batch.inputs)]
    still = frozen(spec, noise)
    networks = list(_with_other_noise(still, plain, NOISE_SAMPLES if noise else 1))
    losses = dict(_losses(np.vstack([network.predict(batch.inputs) for network in networks])))
    descents, added = batch.descents(networks, losses), batch.changes(_only_adding(still), networks)

    memories = np.array([name for _ in networks for name, indexes in batch.sample.items() for _ in indexes])
    by_memory = {
        loss: {name: _alignment(added[memories == name], descent[memories == name]) for name in sorted(batch.sample)}
        for loss, descent in descents.items()
    }
    loss, rival = _best_loss(by_memory)
    applied = averaged = None
    if any(program.apply for program in spec.programs.values()):
        applied = _alignment(batch.changes(still, networks), descents[loss]).cosine
    if noise:
        mean_change = batch.changes(_only_adding(spec), [plain])
        averaged = _alignment(mean_change, batch.descents([plain], {loss: losses[loss]})[loss]).cosine
    steps = STEPS if spec.remembers else 1
    return GradientReport(loss, _alignment(added, descents[loss]), by_memory[loss], applied, rival, averaged, steps)


def _random_batch(network: Network, rng: np.random.Generator) -> _Batch:
    shape = (PATTERNS, STEPS) if network.spec.remembers else (PATTERNS,)
    inputs = rng.uniform(-1, 1, (*shape, len(network.spec.ports("input"))))
    outputs = len(network.spec.ports("output"))
    targets = rng.dirichlet(np.ones(max(2, outputs)), shape)[..., :outputs]
    sample = {name: rng.permutation(len(places))[:MOST_WEIGHTS] for name, places in _learned(network).items()}
    return _Batch(inputs, targets, sample)


def _with_other_noise(still: Spec, plain: Network, count: int) -> Iterator[Network]:
    """Networks of a frozen spec that all have the memory of `plain`, and each its own noise."""
    for number in range(count):
        network = Network(still, plain.seed + number, dtype="float64")
        yield network.load_state(network.state() | plain.state())


def _changes_outputs(draw: Draw, plain: Network, inputs: Array) -> bool:
    """Whether the outputs move with this draw. Many values are tried, since a mask may seldom drop anything."""
    networks = _with_other_noise(frozen(plain.spec, [draw]), plain, NOISE_SAMPLES**2)
    outputs = next(networks).predict(inputs)
    return any(not np.array_equal(other.predict(inputs), outputs) for other in networks)


def _only_adding(spec: Spec) -> Spec:
    return replace(spec, programs={kind: replace(program, apply=()) for kind, program in spec.programs.items()})


def _learned(network: Network) -> Sample:
    """Where each learned memory lies in the engine's."""
    return {cells.name: cells.order for cells in network.engine.cells if cells.memory.role == "learned"}


def _places(network: Network, sample: Sample) -> list[int]:
    learned = _learned(network)
    return [place for name, indexes in sample.items() for place in learned[name][indexes]]


def _best_loss(by_memory: Mapping[str, Mapping[str, Alignment]]) -> tuple[str, str | None]:
    """The loss that the changes follow, and another if they can't tell the two apart.

    At the first weights the two gradients are nearly parallel, so a slightly better cosine proves nothing. A memory
    that follows one exactly does, whatever the others do. In doubt, the first loss is named.
    """
    first, *others = by_memory
    if not others:
        return first, None
    exact, misfit = {}, {}
    for loss, parts in by_memory.items():
        gaps = [1 - part.cosine for part in parts.values() if part.cosine is not None]
        exact[loss], misfit[loss] = sum(gap < EXACT for gap in gaps), sum(gaps) + EXACT
    best, other = sorted(by_memory, key=lambda loss: (-exact[loss], misfit[loss]))
    if exact[best] > exact[other] or CLEARLY * misfit[best] < misfit[other]:
        return best, None
    return first, others[0]


def _nudged(network: Network, place: int, step: float, inputs: Array) -> Array:
    memory = network.engine.memory
    before = memory[place]
    memory[place] += step
    outputs = network.predict(inputs)
    memory[place] = before
    return outputs


def _losses(outputs: Array) -> Iterator[tuple[str, Loss]]:
    """The losses that suit the outputs, the likelier one first."""
    probabilities = ((outputs > 0) & (outputs < 1)).all()
    softmax = probabilities and outputs.shape[-1] > 1 and np.allclose(outputs.sum(axis=-1), 1)
    if softmax:
        yield "cross-entropy", lambda a, t: float(-(t * np.log(a)).sum())
    yield "squared error", lambda a, t: float(np.square(a - t).sum() / 2)
    if probabilities and not softmax:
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

    over = f" over episodes of {report.steps} steps" * (report.steps > 1)
    yield line(f"against the gradient of {report.loss}{over}", report.added)
    yield from (f"  {line(name, part)}" for name, part in report.by_memory.items())
    if report.rival_loss is not None and report.added.cosine is not None:
        yield f"{report.rival_loss} fits about as well, so the changes don't show which loss is meant"
    if report.averaged is not None:
        yield f"noise changes the outputs, so the above counts each weight under {NOISE_SAMPLES} fixed samples of it"
        yield f"mean change over all noise, against the gradient without noise: cosine {report.averaged:.4f}"
    if report.applied is not None:
        yield f"first step of the apply rule: cosine {report.applied:.4f}"
