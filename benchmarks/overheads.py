"""What surrounds training: building networks, starting up, small searches, and how costs grow."""

import os
import subprocess
import sys
from itertools import product
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import neat_peer
import numpy as np
from timing import FFS1, derived, irregular, layered, seconds, show

import syntapse
from syntapse.interpreter.cpu import schedule
from syntapse.interpreter.plan import groups


def building():
    """From a tree to a network that has trained on one pattern."""
    X, Y = np.ones((1, 30), np.float32), np.ones((1, 2), np.float32)

    def ready(tree):
        syntapse.Network(FFS1.specify(tree, inputs=30, outputs=2)).train(X, Y)

    def afresh(tree):
        schedule.make_schedule.cache_clear()
        groups.ports_of.cache_clear()
        return seconds(ready, tree)

    show("tree", "leaves", "ms, new structure", "ms, structure seen before")
    kinds = {"two layers": lambda leaves, k: layered((0, leaves - k, k, 0)), "derived": derived, "irregular": irregular}
    for (kind, make), leaves in product(kinds.items(), (50, 500)):
        trees = [FFS1.parse(f"i o f s t z_a {make(leaves, k)}") for k in range(5, 25)]
        list(map(ready, trees))  # compiles
        new, seen = zip(*((afresh(tree), seconds(ready, tree)) for tree in trees), strict=True)
        show(kind, leaves, 1000 * median(new), 1000 * median(seen))


def xor():
    def ours(seed):
        finished = syntapse.run(syntapse.load_config("xor", {"seed": seed}))
        problem = finished.task().problem
        return finished, problem

    def timed(function, seed):
        start = perf_counter()
        result = function(seed)
        return perf_counter() - start, result

    def error(finished, problem):
        """Of each output alone, since NEAT's network has only one."""
        outputs = finished.network().predict(problem.train.inputs)
        return ((outputs - problem.targets(True)) ** 2).sum(0).max()

    for seed in range(100, 110):
        ours(seed)  # compiles
    show("XOR", "solved of 10", "median seconds")
    times, results = zip(*(timed(ours, seed) for seed in range(10)), strict=True)
    show("Syntapse", sum(error(*result) <= 0.1 for result in results), median(times))
    times, results = zip(*(timed(neat_peer.solve_xor, seed) for seed in range(10)), strict=True)
    show("neat-python", sum(results), median(times))


def _python(*arguments, **environment):
    with TemporaryDirectory() as folder:
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=folder, env=os.environ | environment, check=True, capture_output=True).stdout


_COMPILING = """
import sys, time, syntapse
from syntapse.interpreter.cpu import compiler
spent, compile = [], compiler.object_code
def timed(*kernel):
    start = time.perf_counter()
    code = compile(*kernel)
    spent.append(time.perf_counter() - start)
    return code
compiler.object_code = timed
syntapse.run({"grammar": sys.argv[1], "task": {"name": "breast_cancer"}, "training": {"epochs": 1},
              "search": {"population": 64, "generations": 5, "workers": 1}})
print(sum(spent), len(spent))
"""


def starting():
    first = ["-m", "syntapse", "run", "breast_cancer", "--set", "search.generations=1"]
    _python(*first)
    show("what", "seconds")
    show("--help", median(seconds(_python, "-m", "syntapse", "--help") for _ in range(5)))
    show("a whole run of one generation", median(seconds(_python, *first) for _ in range(3)))
    for name in ("ffs1", "deep", "settling"):
        with TemporaryDirectory() as cache:
            spent, kernels = _python("-c", _COMPILING, name, SYNTAPSE_CACHE=cache).split()
        show(f"compiling the {int(kernels)} kernels that five generations of {name} need", float(spent))


_GROWING = """
import re, sys, time, numpy as np, syntapse
rows, width, population = map(int, sys.argv[1:])
deep = syntapse.load_grammar("deep")
table = np.random.default_rng(0).standard_normal((max(rows, 64), 50), np.float32)
def peak():
    return int(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1]) / 1024
def work(rows, width, population):
    if population:
        search = {"search.population": population, "search.generations": 3, "search.workers": 1}
        return syntapse.run(syntapse.load_config("breast_cancer", search))
    X = table[:rows]
    layers = "par(n(100, relu), " * (width // 100 - 1) + "n(100, relu)" + ")" * (width // 100 - 1)
    tree = deep.parse(f"i o f adam(0.001) train(32, constant) phased(s t z_a) {layers}")
    syntapse.Network(deep.specify(tree, inputs=50, outputs=1)).train(X, X[:, :1].copy(), epochs=2).predict(X)
work(64, width, population and 8)
start = time.perf_counter()
work(rows, width, population)
print(time.perf_counter() - start, peak())
"""


def growth():
    show("tenfold", "seconds", "times", "peak MB of the process", "times")
    cases = {
        "rows, to 1,000,000 × 50": ((100_000, 100, 0), (1_000_000, 100, 0)),
        "weights, from 5,200": ((50_000, 100, 0), (50_000, 1000, 0)),
        "weights, from 52,000": ((10_000, 1000, 0), (10_000, 10_000, 0)),
        "population, to 640": ((0, 0, 64), (0, 0, 640)),
    }
    for name, sizes in cases.items():
        small, large = ([*map(float, _python("-c", _GROWING, *map(str, size)).split())] for size in sizes)
        show(name, large[0], large[0] / small[0], round(large[1]), large[1] / small[1])
