"""The figures of docs/figures.md: `python benchmarks/speed.py [NAME ...]`, on an idle machine."""

import os
import sys

PARTS = {
    "training": ["layers", "random_trees", "deep", "grammars", "settling"],
    "overheads": ["building", "xor", "starting", "growth"],
}

if __name__ == "__main__":
    cores = os.sched_getaffinity(0)
    for module, names in PARTS.items():
        for name in (name for name in names if name in (sys.argv[1:] or names)):
            # One core for everyone, set before JAX makes its threads. Start-up is timed as users meet it.
            os.sched_setaffinity(0, cores if name == "starting" else {max(cores)})
            print(f"\n## {name}")
            getattr(__import__(module), name)()
