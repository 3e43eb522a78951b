"""Networks that remember, on one core. Times are the process's CPU time.

python benchmarks/episodes.py training   # against the same rules by hand in JAX
python benchmarks/episodes.py step       # one step at a time, against NumPy
python benchmarks/episodes.py memory     # against the length of an episode
python benchmarks/episodes.py search [--configs adding] [--seeds 100 101]
"""

import argparse
import os
import time
import tracemalloc
from itertools import product
from pathlib import Path

import numpy as np
from timing import show

from syntapse import Network, load_config, load_grammar, run

INPUTS, OUTPUTS, EPISODES, STEPS = 8, 2, 32, 100
CONFIGS = ["delayed_xor", "adding", "reber"]


def online(cell, width):
    tree = f"i o f sgd(0.003, 0.9) train(1, constant) phased(s t z_a) cells({width}, 20, {cell}, traces) direct"
    return Network(load_grammar("online").specify(tree, inputs=INPUTS, outputs=OUTPUTS, rate=1 / 3))


def episodes(count, steps):
    """The targets are the inputs of two steps before."""
    X = np.random.default_rng(0).random((count, steps, INPUTS), np.float32)
    X -= 0.5
    return X, np.roll(X[..., :OUTPUTS], 2, axis=1)


def seconds_each(*functions, span=0.05, rounds=5):
    """For functions that repeat their work so many times: the best of some rounds, in which they take turns."""

    def seconds(function, count):
        start = time.process_time()
        function(count)
        return (time.process_time() - start) / count

    counts = []
    for function in functions:
        function(1)  # compiles
        count = 1
        while count * seconds(function, count) < span:
            count *= 2
        counts.append(count)
    return np.min([list(map(seconds, functions, counts)) for _ in range(rounds)], axis=0).tolist()


def as_matrices(net):
    """The weights of an `online` network, as episodes_jax holds them."""
    state, width = net.state(), len(net.state()["cell.lag"])

    def rows(kind, nodes):
        return np.vstack([state[f"{kind}.weight"].reshape(nodes, -1).T, state[f"{kind}.bias"]])

    weights = {"W": rows("candidate", width), "V": rows("o", OUTPUTS)}
    if "update.weight" in state:
        for name, both in (("W", weights["W"]), ("G", rows("update", width))):
            weights[name], weights[name.lower()] = np.delete(both, INPUTS, axis=0), both[[INPUTS]]
    return weights


def training(widths):
    import episodes_jax as peer

    X, Y = episodes(EPISODES, STEPS)
    show("cell", "cells", "batch", "ns a step", "JAX", "times as fast")
    for cell, width, batch in product(("gated", "dense"), widths, (1, 32)):
        net = online(cell, width)
        start, weights, lag = net.state(), as_matrices(net), net.state()["cell.lag"]

        def ours(epochs, net=net, start=start, batch=batch):
            return net.load_state(start).train(X, Y, epochs, batch, shuffle=False)

        ways = [peer.trainer(getattr(peer, cell), weights, lag, X, Y, batch, late) for late in {False, batch > 1}]
        for way in ways:
            for name, expected in as_matrices(ours(1)).items():
                np.testing.assert_allclose(way(1)[name], expected, atol=1e-4)
        own, *others = (1e9 * each / (EPISODES * STEPS) for each in seconds_each(ours, *ways))
        show(cell, width, batch, round(own), round(min(others)), min(others) / own)


def step():
    net = Network(
        load_grammar(Path(__file__).with_name("episodes_hebbian.ag")).specify("i hidden o", inputs=4, outputs=1)
    )
    W, V = net.state()["hidden.weight"].reshape(8, 4), net.state()["o.weight"].reshape(1, 8)
    x, rate = np.float32([0.1, -0.2, 0.3, 0.05]), np.float32(0.0001)

    def ours(count):
        for _ in range(count):
            y = net.step(x)
        return y

    def numpy(count):
        for _ in range(count):
            h = np.tanh(W @ x)
            y = V @ h
        return y

    def ours_hebbian(count):
        net.load_state({"hidden.weight": W.ravel(), "o.weight": V.ravel()})
        for _ in range(count):
            y = net.step(x, learn=True)
        return y

    def numpy_hebbian(count):
        first, second = W.copy(), V.copy()
        for _ in range(count):
            h = np.tanh(first @ x)
            y = second @ h
            first += (rate * h)[:, None] * x
            second += (rate * y)[:, None] * h
        return y

    show("4-8-1", "µs a step", "NumPy", "share of its time")
    for name, pair in {"predicting": (ours, numpy), "Hebbian": (ours_hebbian, numpy_hebbian)}.items():
        np.testing.assert_allclose(pair[0](1000), pair[1](1000), rtol=1e-3)
        own, other = seconds_each(*pair, span=0.02, rounds=15)
        show(name, 1e6 * own, 1e6 * other, own / other)


def memory():
    show("steps", "data, MB", "more at the peak, MB")
    for steps in (1000, 30_000, 1_000_000):
        net, (X, Y) = online("gated", 32), episodes(4, steps)
        online("gated", 32).train(X[:, :2], Y[:, :2], batch=4)  # compiles
        tracemalloc.start()
        net.train(X, Y, batch=4)
        show(f"{steps:,}", (X.nbytes + Y.nbytes) / 1e6, tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()


def search(configs, seeds):
    show("config", "seed", "test score", "seconds", "candidates", "tree")
    for name, seed in product(configs, seeds):
        start = time.perf_counter()
        with run(load_config(name, {"seed": seed, "search.workers": 1})) as finished:
            summary, taken = finished.summary(), time.perf_counter() - start
        score = summary.get("long_range_accuracy", summary["test_score"])
        show(name, seed, f"{score:.4f}", taken, summary["evaluations"], summary["tree"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["training", "step", "memory", "search"])
    parser.add_argument("--cells", nargs="+", type=int, default=[8, 16, 32, 64])
    parser.add_argument("--configs", nargs="+", default=CONFIGS)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(100, 110))
    given = parser.parse_args()
    if given.part == "training":
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # XLA would use every core
        training(given.cells)
    elif given.part == "search":
        search(given.configs, given.seeds)
    else:
        {"step": step, "memory": memory}[given.part]()
