"""Small searches, and ways to watch real processes."""

import time
from pathlib import Path

import psutil

from syntapse.experiments.search.config import load_config
from syntapse.grammar import load_grammar

GENES = """
use "ffs1"
gene width = integer 1 to 64 log
gene gain = real -2 to 2
gene flavour = plain | salty | sweet
M -> "wide" (width, gain, flavour) { new n  n.count = width  M.all_nodes, M.in_nodes, M.out_nodes = n
                                     M.connections = {}  M.depth = 1 }
"""


def grammar_with_genes(folder):
    (folder / "genes.ag").write_text(GENES)
    return load_grammar(folder / "genes.ag")


def small(**overrides):
    """A search of a few milliseconds. `search__workers=2` overrides search.workers."""
    keys = {
        "seed": 1,
        "task": {"name": "iris"},
        "training": {"epochs": 3},
        "search": {"population": 10, "generations": 4, "workers": 1, "max_size": 20},
    }
    return load_config(keys, {key.replace("__", "."): value for key, value in overrides.items()})


def course(run):
    """Everything about a run that must repeat: all but its times."""
    weights = {name: values.tobytes() for name, values in run.weights().items()}
    history = [generation._replace(seconds=0, pace=0) for generation in run.history]
    return history, list(run.individuals()), weights, run.verdict


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return result


def running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def write(path, text):
    Path(path).write_text(text, encoding="utf-8")
    return str(path)
