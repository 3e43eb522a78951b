"""Networks to try the exporters on, each with an episode and its outputs."""

import random
from itertools import pairwise

import numpy as np
from random_specs import squashed

from syntapse import Network, NetworkFailure, load_grammar
from syntapse.grammar.ir.expression import call, constant, leaf
from syntapse.grammar.ir.grids import windowed
from syntapse.grammar.ir.program import Memory, Program, Send
from syntapse.grammar.ir.spec import Block, Population, Spec
from syntapse.grammar.ir.windows import Taps

WIDTHS = ("width", "filters")


def episode(network, steps=3):
    return np.random.default_rng(0).uniform(-1, 1, (steps, len(network.spec.ports("input")))).astype(np.float32)


def predicting(specs, engine="reference"):
    """The name, network and outputs of each spec that predicts at all."""
    for name, spec in specs.items():
        network = Network(spec, engine=engine)
        try:
            yield name, network, network.predict(episode(network)[None])[0]
        except NetworkFailure:
            continue


def deep(body, inputs=5, outputs=3):
    grammar = load_grammar("deep")
    tree = grammar.parse(f"i o f adam(0.01) train(32, constant) phased(s t z_a) {body}")
    return grammar.specify(tree, inputs=inputs, outputs=outputs, classification=True)


def random_trees(name):
    """Narrowed, since the reference interpreter is slow on wide layers."""
    grammar, specs = load_grammar(name), {}
    for seed in range(2):
        tree = []
        for each in grammar.derive(seed, max_size=14):
            pairs = zip(each.genes, each.values, strict=True)
            tree.append(each.with_values([5 + seed if gene.name in WIDTHS else value for gene, value in pairs]))
        inputs = (5, 2) if name == "grid" else 3
        specs[f"{name}{seed}"] = grammar.specify(tree, inputs=inputs, outputs=2, classification=bool(seed))
    return specs


def grid_specs():
    bodies = {
        "lstm": ("lstm(2)", (4, 2)),
        "gru": ("seq(conv(5, 3, 2, relu), gru(2))", (6, 2)),
        "image": ("seq(conv(2, 3, 1, tanh), seq(pool(max, 2), global(mean)))", (4, 3, 2)),
    }
    head, grammar = "i o f adam(0.01) train(32, constant) phased(s t z_a) ", load_grammar("grid")
    return {
        name: grammar.specify(head + body, inputs=shape, outputs=2, classification=False)
        for name, (body, shape) in bodies.items()
    }


def window_spec(seed, pooling=None, fixed=None):
    """Three grids whose outputs depend on every window: forwards, back again, and recurrently in both directions.

    `pooling` is a reduction that all take of one channel each, and `fixed` the taps that all have.
    """
    rng = random.Random(seed)
    weight, bias = Memory("w", "learned", leaf("normal", 0), "p"), Memory("b", "learned", leaf("normal", 1))
    signal, replies = leaf("signal", signal="p"), call("sum", leaf("signal", signal="r"))

    def layer(name, output=None):
        product = call("multiply", weight.value, signal)
        term = rng.choice([product] * 4 + [signal] * 3 + [call("subtract", product, bias.value), weight.value])
        total = call(pooling, signal) if pooling else call(rng.choice(["sum", "sum", "max"]), term)
        total = call("maximum", total, constant(-2))
        value = squashed(call("add", bias.value, total))
        answer = squashed(call("add", value, replies))
        if output:
            heard = call("sum", leaf("signal", signal="q"))
            body = [Send("p", value), Send(output, call("add", answer, call("multiply", constant(0.1), heard)))]
        else:
            body = [Send("p", value), Send("q", answer)]
        body.append(Send("r", call("multiply", answer, weight.value), against=True))
        return Program(name, (), (weight, bias), tuple(body), (), output)

    programs = {"in": Program("in", (), (), (Send("p", leaf("input")),)), "one": layer("one"), "out": layer("out", "y")}
    populations, size, channels = [], 0, rng.choice([1, 2, 2, 5])
    for kind in programs:
        extent = rng.choice([(4, 1), (3, 2), (1, 3), *[(1, 1)] * (kind == "out")])
        nodes = range(
            size, size := size + rng.choice([channels, channels, channels if pooling else 2]) * extent[0] * extent[1]
        )
        populations.append(Population(kind, nodes, (), nodes.start, 0, extent))

    def taps():
        drawn = Taps(rng.randint(1, 3), rng.choice([0, 1, 1, 2, 3]), rng.choice([1, 1, 2]), rng.randint(-1, 3))
        return fixed or drawn

    blocks = []
    for source, target in [*pairwise(populations), *[(populations[1],) * 2] * (seed % 2)]:
        paired, window = source.channels == target.channels and (rng.random() < 0.5 or bool(pooling)), (taps(), taps())
        if source is target:
            back = Taps(rng.randint(1, 2), padding=2)
            window = (back, Taps(2)) if source.extent[0] > 1 else (Taps(), back)
        along = ("p", "q") if target.kind == "out" else ("p",)
        blocks += windowed(Block((source.nodes,), (target.nodes,), along, ("r",), paired), populations, window)
    return Spec(programs, tuple(populations), tuple(blocks), 6)


def window_specs():
    """The last has taps that reach no source between two that do."""
    specs = {f"w{seed}": window_spec(seed) for seed in (1, 2, 3, 11, 18, 21, 31, 55)}
    specs |= {f"{each}pool": window_spec(0, each, Taps(2, 2, 1, 1)) for each in ("max", "sum")}
    return specs | {"sparse": window_spec(2, fixed=Taps(5, 4, 1, 4))}
