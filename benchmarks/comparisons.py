"""How often a comparison raises a false alarm, and how long `syntapse compare` takes.

Usage: python benchmarks/comparisons.py alarms | speed
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from syntapse import compare
from syntapse.experiments.comparison.statistics import ALPHA, paired_test

COMPARISONS = 60
LABELLED = """
use "ffs1"
gene label = integer 1 to 1000000
override start Root
symbol Root { inherited inputs, outputs: number  synthesized connections: connections, budget: number }
Root -> labelled(label) S { copy * }
"""
"""A label changes nothing but the tree's seed."""
TWO_CONTROLS = """
repeats = 6
task.name = "breast_cancer"
search = { population = 16, generations = 10 }
arms.backprop.search.fix.C = "s t z_a"
arms.continuous.search.fix.C = "z_b"
"""


def alarms() -> None:
    """Both arms hold one network. One tries 16 seeds and the other 1, and they share none, not even fresh ones."""
    searched = retrained = 0
    with TemporaryDirectory() as folder:
        (grammar := Path(folder) / "labelled.ag").write_text(LABELLED)
        config = {
            "grammar": str(grammar),
            "repeats": 8,
            "task": {"name": "parity", "bits": 4},
            "parameters": {"rate": 3},
            "training": {"epochs": 400},
            "search": {"workers": 1, "population": 16, "evaluations": 16},
            "compare": {"tune": {}},
        }
        config["search"]["fix"] = {"S": "i o f s t z_a seq(par(n, par(n, par(n, n))), par(n, par(n, n)))"}
        for seed in range(0, 2 * COMPARISONS, 2):
            arms = {"many": {"seed": seed}, "one": {"seed": seed + 1, "search.evaluations": 1}}
            comparison = compare(config | {"arms": arms})
            many, one = comparison.series["parity"]
            differences = [a.search_score - b.search_score for a, b in zip(many.rows, one.rows, strict=True)]
            searched += paired_test(differences, step=1 / many.outline.scored_rows).p < ALPHA
            retrained += comparison.pairs[0].verdict in ("better", "worse")
    print(f"Of {COMPARISONS} comparisons, called different: {retrained} as retrained, {searched} as searched")


def speed() -> None:
    with TemporaryDirectory() as folder:
        (Path(folder) / "two.toml").write_text(TWO_CONTROLS)
        for command in (
            "compare two.toml --out one --set search.workers=1",
            "compare two.toml --out two --set search.workers=2",
            "resume two",
            "resume two --set compare.figures=none",
        ):
            began = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "syntapse", *command.split()], cwd=folder, check=True, capture_output=True
            )
            print(f"{time.perf_counter() - began:6.1f} s  syntapse {command}")


if __name__ == "__main__":
    {"alarms": alarms, "speed": speed}[sys.argv[1]]()
