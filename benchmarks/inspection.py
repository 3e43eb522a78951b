"""The figures of docs/figures.md: `python benchmarks/inspection.py [FOLDER]`, on an idle machine.

It times whole commands, from process start, on a real run of 50,000 evaluations. That run is made in FOLDER, or
used again if it is there already.
"""

import subprocess
import sys
import time
from functools import reduce
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from syntapse.experiments.runs.database import holds_run
from syntapse.experiments.runs.runner import resume, run

EVALUATIONS = 50_000
REPEATS = 3
CONFIG = {
    "task": {"name": "iris"},
    "training": {"epochs": 5},
    "search": {"population": 200, "evaluations": EVALUATIONS, "max_size": 80},
}


def layers(*widths: int) -> str:
    def nest(operator: str, parts: list[str]) -> str:
        return reduce(lambda rest, part: f"{operator}({part}, {rest})", reversed(parts))

    return "i o f s t z_a " + nest("seq", [nest("par", ["n"] * width) for width in widths])


def seconds(*arguments: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "syntapse", *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def main(folder: Path) -> None:
    with resume(folder) if holds_run(folder) else run(CONFIG, folder) as done:
        print(f"{done.summary()['evaluations']:,} evaluations in {len(done.history)} generations")
    wide = ["ffs1", layers(300, 150, 50), "--inputs", "64", "--outputs", "10"]
    commands: dict[str, list[str | Path]] = {
        "show (target: 2 s)": ["show", folder],
        "report (target: 5 s)": ["report", folder],
        "trace": ["trace", folder],
        "show --out, 500 nodes": ["show", *wide, "--out", folder / "wide.svg"],
        "trace, 500 nodes": ["trace", *wide],
    }
    for name, arguments in commands.items():
        print(f"{name:24}{median(seconds(*arguments) for _ in range(REPEATS)):.2f} s", flush=True)
    print(f"{'report (target: 5 MB)':24}{(folder / 'report.html').stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
