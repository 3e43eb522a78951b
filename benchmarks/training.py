"""`Network.train` beside FANN and JAX, in millions of patterns a second."""

import ctypes
from itertools import product
from statistics import geometric_mean, median

import llvmlite.binding as llvm
import peers
from llvmlite import ir
from timing import FFS1, derived, irregular, joined, layered, named, network, rates, seconds, show, table, trainer

from syntapse import load_grammar
from syntapse.interpreter.cpu.arithmetic import operate
from syntapse.interpreter.cpu.target import host
from syntapse.interpreter.cpu.vectors import Function, filled

SHAPES = [(8, 4, 2), (13, 7, 3), (30, 16, 2), (21, 45, 5), (30, 32, 16, 2), (57, 33, 19, 7), (64, 64, 10)]
SMALLER, LARGER = (4, 3, 1), (300, 128, 10)
"""Outside the range of the target, to show where the lead ends."""
BATCHES = (1, 32)
DEEP = "i o f adam(0.001) train(32, constant, 0.0001) phased(s t z_a) "


def ffs1(body, widths, grammar=FFS1):
    return network(grammar, f"i o f s t z_a {body}", widths, rate=peers.RATE)


def layers_of(widths, shape):
    return joined("seq", [f"n({width}, {shape})" for width in widths[1:-1]])


def peak():
    """Billions of multiply-adds a second, from a loop of nothing else."""
    target, chains, turns = host(4), 12, 20_000_000
    function = Function("peak", target)
    factor = function.load(function.arena, target.width)

    def turn(_, totals):
        products = [operate(function.builder, target, "multiply", total, factor) for total in totals]
        return [operate(function.builder, target, "add", each, factor) for each in products]

    starts = [filled(ir.VectorType(function.number, target.width), chain) for chain in range(chains)]
    for chain, total in enumerate(function.loop(0, turns, 1, turn, starts)):
        function.store(total, function.at(function.arena, chain * target.width))
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(target.triple).create_target_machine(target.cpu, target.features)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(function.finish()), machine)
    call = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(engine.get_function_address("peak"))
    numbers = (ctypes.c_float * (chains * target.width))()
    return turns * chains * target.width / min(seconds(call, numbers, None) for _ in range(3)) / 1e9


def layers():
    most, ratios = peak(), []
    print(f"The core's peak: {most:.0f} billion multiply-adds a second")
    show("batch", "shape", "Syntapse", "FANN", "JAX", "times the faster", "JAX, vmap over 64", "% of peak")
    for batch, widths in product(BATCHES, [SMALLER, *SHAPES, LARGER]):
        X, Y = table(widths)
        net = ffs1(layered(widths), widths)
        others = peers.fann(widths, X, Y, batch), peers.jax_logistic(widths, X, Y, batch)
        ours, *theirs, mapped = rates(trainer(net, X, Y, batch), *others, peers.jax_logistic(widths, X, Y, batch, 64))
        ratio = ours / max(theirs)
        ratios += [ratio] if widths in SHAPES else []
        multiply_adds = 3 * (net.weights - sum(widths[1:])) - widths[0] * widths[1]
        show(batch, named(widths), ours, *theirs, ratio, 64 * mapped, round(ours * multiply_adds / most / 10))
    within = f"From {named(SHAPES[0])} to {named(SHAPES[-1])}"
    print(f"{within}: least {min(ratios):.2f} times, geometric mean {geometric_mean(ratios):.2f} times")


def random_trees():
    """Each tree against two layered networks: one with as many weights, and one with as many hidden nodes."""
    show("trees", "leaves", "billion updates a second", "of equal weights: median", "least", "of equal nodes: median")
    for make, leaves in product((derived, irregular), (10, 50, 200)):
        found = []
        for seed, inputs in enumerate((8, 30) * 4):
            body, (X, Y) = make(leaves, seed), table((inputs, 2))
            net = ffs1(body, (inputs, 2))
            shapes = (inputs, max(1, round((net.weights - 2) / (inputs + 3))), 2), (inputs, body.count("n"), 2)
            nets = [net, *(ffs1(layered(widths), widths) for widths in shapes)]
            speeds = rates(*(trainer(each, X, Y, 32) for each in nets), span=0.02, rounds=3)
            ours, *others = (speed * each.weights for speed, each in zip(speeds, nets, strict=True))
            found.append((ours / 1000, *(ours / other for other in others)))
        updates, by_weights, by_nodes = zip(*found, strict=True)
        show(make.__name__, leaves, median(updates), median(by_weights), min(by_weights), median(by_nodes))


def _against_jax(name, prefix, shape, peer, batches=BATCHES):
    grammar = load_grammar(name)
    show("batch", "shape", "Syntapse", "JAX", "times")
    for batch, widths in product(batches, [(8, 4, 2), (30, 32, 16, 2), (64, 64, 10), (100, 128, 77, 10)]):
        X, Y = table(widths)
        net = network(grammar, prefix + DEEP + layers_of(widths, shape), widths)
        ours, theirs = rates(trainer(net, X, Y, batch), peer(widths, X, Y, batch))
        show(batch, named(widths), ours, theirs, ours / theirs)


def deep():
    _against_jax("deep", "", "relu", peers.jax_relu, (1, 8, 32))


def settling():
    _against_jax("settling", "relax(0.7, 0.02) ", "tanh", peers.jax_settling)


def grammars():
    """Time per weight, as a multiple of FFS1's on the same shape."""
    widths = (30, 32, 16, 2)
    momentum = DEEP.replace("adam(0.001)", "sgd(0.01, 0.9)") + layers_of(widths, "tanh")
    modules = joined("seq", [f"s t z_a {layered((0, width, 0))}" for width in widths[1:-1]])
    cases = [
        ("modular", "modular", f"i o f {modules}", widths),
        ("deep, momentum", "deep", momentum, widths),
        ("deep, Adam", "deep", DEEP + layers_of(widths, "relu"), widths),
        ("credit, fa", "credit", f"credit(fa) {momentum}", widths),
        ("credit, dfa", "credit", f"credit(dfa) {momentum}", widths),
        ("rules", "rules", "i o f rule(0.05, add(term(1, xt), term(-1, xy)))", (64, 16)),
        ("localbp", "localbp", f"i o f s t z_a {layered(widths)}", widths),
    ]
    plain = ffs1(layered(widths), widths)
    show("grammar", *(f"batch {batch}" for batch in BATCHES))
    for label, name, text, shape in cases:
        net, ratios = network(load_grammar(name), text, shape), []
        for batch in BATCHES:
            ours, base = rates(trainer(net, *table(shape), batch), trainer(plain, *table(widths), batch))
            ratios.append(base * plain.weights / (ours * net.weights))
        show(label, *ratios)
