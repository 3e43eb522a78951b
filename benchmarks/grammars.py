"""The figures of docs/figures.md. Speed against other trainers is in training.py.

python benchmarks/grammars.py deep | settling | rules
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time

import numpy as np

from syntapse import Network, NetworkFailure, load_grammar
from syntapse.experiments.tasks import TaskConfig, load_task
from syntapse.interpreter.inspect.gradient import measure_gradient

EPOCHS = 20
TRAINING = "i o f adam(0.01) train(32, cosine) phased(s t z_a)"


def held_out_score(grammar, tree, task, seed):
    problem = task.problem
    spec = grammar.specify(tree, inputs=problem.inputs, outputs=problem.outputs, classification=problem.classification)
    try:
        network = Network(spec, seed).train(problem.train.inputs, problem.targets(spec.bounded), epochs=EPOCHS)
        return task.final_score(network.predict(task.final_rows.inputs), spec.bounded).value
    except NetworkFailure:
        return -1.0


def deep():
    """How good a tree is with no search at all."""
    print("| task | grammar | lower quartile | median | upper quartile |\n|---|---|--:|--:|--:|")
    for name in ("digits", "breast_cancer", "diabetes"):
        tasks = [load_task(TaskConfig(name=name), seed) for seed in range(10)]
        for grammar in map(load_grammar, ("ffs1", "deep")):
            scores = [held_out_score(grammar, grammar.derive(seed), tasks[seed % 10], seed) for seed in range(200)]
            quartiles = " | ".join(f"{each:.3f}" for each in np.percentile(scores, [25, 50, 75]))
            print(f"| {name} | `{grammar.name}` | {quartiles} |", flush=True)


def settling():
    tasks = [load_task(TaskConfig(name="digits"), seed) for seed in range(10)]
    print("| body | grammar | mean | worst |\n|---|---|--:|--:|")
    for body in ("n(32, tanh)", "seq(n(64, tanh), n(32, tanh))"):
        for name, start in (("settling", "relax(0.7, 0.02)"), ("deep", "")):
            grammar = load_grammar(name)
            tree = grammar.parse(f"{start} {TRAINING} {body}")
            scores = [held_out_score(grammar, tree, task, seed) for seed, task in enumerate(tasks)]
            print(f"| `{body}` | `{name}` | {np.mean(scores):.3f} | {min(scores):.3f} |", flush=True)

    grammar = load_grammar("settling")
    print("\n| nudge | angle to the gradient, in degrees |\n|--:|--:|")
    for nudge in (0.1, 0.01, 0.001, 0.0001):
        tree = grammar.parse(f"relax(0.7, {nudge}) {TRAINING} seq(n(8, tanh), n(8, tanh))")
        spec = grammar.specify(tree, inputs=4, outputs=3, classification=True, tolerance=1e-9, patience=500)
        print(f"| {nudge} | {np.degrees(np.arccos(measure_gradient(spec).added.cosine)):.2g} |", flush=True)


def rules(seeds=range(101, 111)):
    """Whole commands on one worker, with seeds that played no part in choosing the config's settings."""
    print("| seed | seconds | unseen tasks | tuned delta rule | winner |\n|--:|--:|--:|--:|---|")
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            options = ["--json", "--out", f"{folder}/run", "--set", f"seed={seed}", "--set", "search.workers=1"]
            began = time.perf_counter()
            done = subprocess.run(
                [sys.executable, "-m", "syntapse", "run", "rules", *options], capture_output=True, check=True
            )
            seconds, found = time.perf_counter() - began, json.loads(done.stdout)
        print(f"| {seed} | {seconds:.1f} | {found['test_score']:.4f} | {found['baseline']:.4f} | `{found['tree']}` |")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (deep, settling, rules)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
