"""How often a comparison raises a false alarm, and how long `syntapse compare` takes.

Usage: python benchmarks/comparisons.py alarms | speed
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from syntapse import compare

COMPARISONS = 200
TWO_CONTROLS = """
repeats = 6
task.name = "breast_cancer"
search = { population = 16, generations = 10 }
arms.backprop.search.fix.C = "s t z_a"
arms.continuous.search.fix.C = "z_b"
"""


def alarms() -> None:
    for task in ("parity", "iris"):
        config = {
            "repeats": 5,
            "task": {"name": task},
            "parameters": {"rate": 3},
            "training": {"epochs": 40},
            "search": {"workers": 1},
            "compare": {"tree": "i o f s z_b par(n, par(n, n))", "tune": {}},
        }
        arms = ({"a": {"seed": seed}, "b": {"seed": seed + 1}} for seed in range(0, 2 * COMPARISONS, 2))
        verdicts = [compare(config | {"arms": each}).pairs[0].verdict for each in arms]
        print(f"{task}: {sum(each in ('better', 'worse') for each in verdicts)} of {COMPARISONS} called different")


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
