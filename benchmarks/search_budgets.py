"""Whether six times the budget in seconds gives a better result, on each kind of task and on one core.

python benchmarks/search_budgets.py FOLDER [--seconds 1] [--seeds 3] [--kinds images reber]

FOLDER is as for search.py. Scores are on test rows or test episodes, and errors are negated, so more is better.
"""

import argparse
from functools import partial
from itertools import product
from pathlib import Path

import grids_data
import numpy as np
from search import ours
from search_tables import HELD_OUT, REGRESSION, load
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits
from timing import show

from syntapse import EvolvedClassifier, run
from syntapse.experiments.search.fit_defaults import fit_config
from syntapse.experiments.tasks.metrics import METRICS

FIRST_SEED = 6000


def table(name, folder, seed, seconds):
    return ours({}, load(name, folder, seed), seed, str(seconds))[0]


def shaped(data, _, seed, seconds):
    X, y, X_test, y_test = data(seed)
    return EvolvedClassifier(seconds=seconds, n_jobs=1, random_state=seed).fit(X, y).score(X_test, y_test)


def digits(seed):
    images = load_digits()
    X, X_test, y, y_test = train_test_split(images.images[..., None], images.target, test_size=0.5, random_state=seed)
    return X, y, X_test, y_test


def episodes(name, _, seed, seconds):
    with run(fit_config({"name": name}, {"seconds": seconds, "workers": 1}, None, seed, {})) as finished:
        summary = finished.summary()
    return METRICS[summary["metric"]].merit(summary["test_score"])


def agent(name, _, seed, seconds):
    with run({"seed": seed, "task": {"environment": name}, "search": {"seconds": seconds, "workers": 1}}) as finished:
        return finished.summary()["test_score"]


KINDS = {
    "classes": [partial(table, name) for name in HELD_OUT],
    "quantities": [partial(table, name) for name in REGRESSION],
    "series": [partial(shaped, lambda _, name=name: grids_data.archived(name)) for name in grids_data.NOT_TUNED_ON],
    "MNIST-1D": [partial(shaped, lambda _: grids_data.mnist1d())],
    "images": [partial(shaped, digits)],
    **{name: [partial(episodes, name)] for name in ("delayed_xor", "adding", "reber")},
    **{name: [partial(agent, name)] for name in ("Pendulum-v1", "Acrobot-v1", "double_pole_blind", "tmaze")},
}


def measure(folder, seconds, seeds, kinds):
    show("Kind", f"{seconds:g} s", f"{6 * seconds:g} s", "Gain", "Its standard error", "Runs better", "Worse")
    for kind in kinds:
        KINDS[kind][0](folder, 0, seconds)  # compiles
        runs = product(KINDS[kind], range(FIRST_SEED, FIRST_SEED + seeds))
        short, long = np.array([[score(folder, seed, times * seconds) for times in (1, 6)] for score, seed in runs]).T
        gains = long - short
        means = short.mean(), long.mean(), gains.mean(), gains.std(ddof=1) / len(gains) ** 0.5
        show(kind, *(f"{each:.4g}" for each in means), int(sum(gains > 0)), int(sum(gains < 0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, default=1)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=[*KINDS])
    with threadpool_limits(1):
        measure(**vars(parser.parse_args()))
