"""The speed of `grid`, in CPU time on one core, and its gradients beside PyTorch's."""

from importlib import import_module
from time import process_time
from typing import NamedTuple

import numpy as np
from timing import joined, rates, seconds, show, table, trainer

from syntapse import Network, load_grammar
from syntapse.grammar.ir import windows
from syntapse.interpreter.cpu import schedule
from syntapse.interpreter.plan import groups

GRID = load_grammar("grid")
ADAM = "i o f adam(0.001) train(32, constant) phased(s t z_a) "
CLASSES = 10


class Layer(NamedTuple):
    """A layer as all three libraries can build it. Kernels are odd, so that all pad alike."""

    kind: str
    width: int
    kernel: int = 3
    stride: int = 1
    dilation: int = 1

    def __str__(self):
        dilation = f"{self.dilation}, " if self.dilation > 1 else ""
        return {
            "conv": f"conv({self.width}, {self.kernel}, {self.stride}, {dilation}relu)",
            "depthwise": f"depthwise({self.kernel}, {self.stride}, {dilation}relu)",
            "pool": f"pool(max, {self.width})",
        }.get(self.kind, f"{self.kind}({self.width})")


def stack(*widths, kernel=3, stride=1):
    return [Layer("conv", width, kernel, stride) for width in widths]


POOL = Layer("pool", 2)
CONVOLUTIONS = [
    ((40, 1), stack(4, 4, kernel=5)),
    ((40, 1), stack(25, kernel=5, stride=2) + stack(25, 25, stride=2)),
    ((128, 3), stack(8, 8, kernel=5)),
    ((128, 3), stack(16, 16, kernel=5, stride=2)),
    ((128, 3), stack(32, 32, kernel=5, stride=2)),
    ((28, 28, 1), stack(4, 4)),
    ((28, 28, 1), stack(8, 16, stride=2)),
    ((28, 28, 1), [*stack(16), POOL, *stack(32), POOL]),
    ((32, 32, 3), stack(32, 32, stride=2)),
]
RECURRENT = [((40, 1), [Layer(kind, width)]) for kind in ("gru", "lstm") for width in (8, 16, 32, 64)]
WIDE = [
    ((128, 3), stack(64, 128, kernel=5, stride=2)),
    ((28, 28, 1), stack(64, 128, stride=2)),
    *(((40, 1), [Layer(kind, 128)]) for kind in ("gru", "lstm")),
]


def specified(shape, layers, head=ADAM):
    body = joined("seq", list(map(str, layers)))
    return GRID.specify(GRID.parse(head + body), inputs=shape, outputs=CLASSES, classification=True)


def labels(shape, layers):
    return " x ".join(map(str, shape)), " ".join(map(str, layers)).replace(", relu", "")


def compare(cases, options):
    peers = [] if options.alone else import_module("grids_peers").TRAINERS
    print("Thousands of patterns a second, with Adam.\n")
    show("Input", "Layers", "Batch", "Syntapse", *(["JAX", "PyTorch", "Times the faster"] if peers else []))
    for batch in options.batch:
        rows = max(32, 8 * batch)
        for shape, layers in cases:
            X, Y = table((np.prod(shape), CLASSES), rows)
            trainers = [trainer(Network(specified(shape, layers)), X, Y, batch)]
            trainers += [peer(layers, X.reshape(-1, *shape), Y, batch) for peer in peers]
            ours, *others = (1000 * rate for rate in rates(*trainers, rounds=3, rows=rows, clock=process_time))
            show(*labels(shape, layers), batch, ours, *others, *([ours / max(others)] if others else []))


def convolutions(options):
    compare(CONVOLUTIONS, options)


def recurrent(options):
    compare(RECURRENT, options)


def wide(options):
    compare(WIDE, options)


def gradients(options):
    """One step of SGD in float64, from the same weights."""
    after_a_step = import_module("grids_peers").torch_step
    show("Input", "Layers", "Largest update", "Largest difference")
    for shape, layers in [
        ((40, 2), [Layer("conv", 6, 5, 2), Layer("conv", 5, 3, 1, 3), Layer("depthwise", 5), POOL]),
        ((15, 12, 3), [Layer("conv", 6, 3, 2), POOL, Layer("depthwise", 6), Layer("conv", 4, 3, 1, 2)]),
        ((40, 3), [Layer("gru", 8)]),
        ((40, 3), [Layer("conv", 4, 3, 2), Layer("lstm", 8)]),
    ]:
        spec = specified(shape, layers, "i o f sgd(0.1, 0) train(32, constant) phased(s t z_a) ")
        network, (X, Y) = Network(spec, dtype="float64"), table((np.prod(shape), CLASSES), 32)
        before = network.state()
        expected = after_a_step(layers, before, X.reshape(-1, *shape), Y, rate=0.1)
        after = network.train(X, Y).state()
        assert sum(map(len, expected.values())) == network.weights
        largest = (max(abs(expected[name] - state[name]).max() for name in expected) for state in (before, after))
        show(*labels(shape, layers), *largest)


def building(options):
    """From a tree's text until it has trained on one batch, less the time of a later batch. Kernels are cached."""

    def overhead(shape, layers, X, Y):
        for cached in (schedule.make_schedule, groups.ports_of, windows._reached, windows._along, windows._neighbours):
            cached.cache_clear()
        start = process_time()
        network = Network(specified(shape, layers)).train(X, Y)
        first = process_time() - start
        later = seconds(network.train, X, Y, clock=process_time)
        return 1000 * (first - later), 1000 * later

    show("Input", "Layers", "ms until training", "ms for a batch")
    series, images = [(40, 1), (1000, 1), (10_000, 1)], [(28, 28, 1), (64, 64, 3), (128, 128, 3)]
    cases = [(shape, [*stack(8, 16, stride=2), POOL]) for shape in series + images]
    for shape, layers in cases + [(shape, [Layer("gru", 16)]) for shape in series]:
        X, Y = table((np.prod(shape), CLASSES), 32)
        show(*labels(shape, layers), *np.median([overhead(shape, layers, X, Y) for _ in range(5)], axis=0))
