"""Evolution against random search, and what each part of the method is worth. Budgets are in trainings, not seconds.

python benchmarks/search_methods.py simulate CACHE [--methods default random] [--spaces rules] [--runs 32]
python benchmarks/search_methods.py measure FOLDER FILE [--tasks rules circuits] [--seeds 8]
python benchmarks/search_methods.py report FILE
python benchmarks/search_methods.py discover

`simulate` searches stand-ins for training, which are fitted once to real trainings and kept in the folder CACHE.
`measure` trains for real, on tasks and seeds that the method was not tuned on. FOLDER is as for search.py. Each result
is a line of FILE, so it can stop and go on.
"""

import argparse
import json
import time
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from search import stored
from search_landscapes import SPACES, landscape, searched
from search_tables import load
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_limits

from syntapse import load_config, load_grammar, run
from syntapse.evolve.population import Evaluation, Job
from syntapse.experiments import discovery, rule_tasks
from syntapse.experiments.search.executors import open_executor
from syntapse.experiments.search.scoring import Candidate, Request, Scorer, validation_fitness
from syntapse.experiments.tasks.metrics import METRICS
from syntapse.experiments.views.inspection.known import likenesses, spec_with
from syntapse.experiments.views.inspection.subject import Subject

METHODS = {
    "default": {},
    "random": {"strategy": "random"},
    "noiseless": {},
    "population-64": {"population": 64},
    "elite-8": {"elite": 8},
    "no-crossover": {"crossover": 0},
    "no-duplication": {"duplication": 0},
    "racing": {"contender_seeds": 8},
}
SIMULATED_BUDGETS = dict.fromkeys(SPACES, 300) | {"rules": 900}
FIRST_SEED, FRESH_SEED = 6000, 10**6
RATES = (0.5, 1, 2, 4, 8)


class Task(NamedTuple):
    config: str | dict
    budget: int
    random_sizes: tuple[int, ...]
    """Random search is given the best of these values of `max_size`, in hindsight."""
    table: str | None = None


def _online(**task):
    return {
        "grammar": "online",
        "task": task | {"episodes": 1000},
        "training": {"epochs": 3},
        "search": {"max_size": 16},
    }


TASKS = {
    "vowel": Task({"grammar": "ffs1"}, 450, (60, 200, 600), "vowel"),
    "hastie": Task({"grammar": "ffs1"}, 450, (60, 200, 600), "hastie"),
    "rules": Task("rules", 1500, (6, 12)),
    "discover": Task("discover", 1600, (6, 14)),
    "circuits": Task({"grammar": "circuits", "parameters": {"z_closes": "at_once"}}, 450, (60, 200, 600), "vowel"),
    "reber": Task(_online(name="reber"), 300, (10, 16)),
    "adding": Task(_online(name="adding", length=100), 300, (10, 16)),
    "grid": Task(
        {
            "grammar": "grid",
            "training": {"epochs": 3},
            "search": {"max_size": 20, "max_multiply_adds": 100_000},
        },
        192,
        (12, 20),
    ),
}


def simulate(cache, methods, spaces, runs):
    """The true quality of the best so far, after a third of the budget and after all of it."""
    landscapes = {name: landscape(name, cache) for name in spaces}
    print("| method |", " | ".join(spaces), "|\n|---|" + "--:|" * len(spaces))
    for method in methods:
        cells = []
        for name, each in landscapes.items():
            found = np.array([_simulated(name, each, method, FIRST_SEED + seed) for seed in range(runs)])
            early, late = found.mean(axis=0)
            cells.append(f"{early:.3f}, {late:.3f} ± {found[:, 1].std(ddof=1) / runs**0.5:.3f}")
        print(f"| {method} |", " | ".join(cells), "|", flush=True)


def _simulated(name, stand_in, method, seed):
    def noiseless(job):
        return Evaluation(stand_in.quality(job.tree), len(job.tree))

    config = load_config(SPACES[name], {f"search.{key}": value for key, value in METHODS[method].items()})
    budget, grammar = SIMULATED_BUDGETS[name], load_grammar(config.grammar)
    history = list(searched(config, seed, budget, noiseless if method == "noiseless" else stand_in.rate))
    return [stand_in.quality(grammar.canonical(_by(history, each).tree)) for each in (budget // 3, history[-1][0])]


def _by(history, trainings):
    """The best of the last generation that had ended by then, or of the first."""
    return next((best for spent, best in reversed(history) if spent <= trainings), history[0][1])


def _data(name, folder, seed):
    if name == "grid":
        digits = load_digits()
        return {"source": (digits.images[..., None], digits.target)}
    return {"task": load(table, folder, seed)} if (table := TASKS[name].table) else {}


def _run(config, **data):
    with open_executor(1, None, patience=60, isolated=False) as executor:
        return run(config, executor=executor, final=lambda candidate, task: 0, **data)


def _fresh(finished, id, fitness, seeds):
    scorer = Scorer(finished.factory, finished.problem, fitness)
    return scorer(Request(Job(finished.tree(id), FRESH_SEED, seeds=seeds))).evaluation.fitness


def _quality(name, finished, id):
    """On rows, tasks or seeds that the search never saw. More is better."""
    if name == "discover":
        return _fresh(finished, id, discovery.fitness, 64)
    if name == "rules":
        candidate = Candidate(Job(finished.tree(id), 0), finished.factory, finished.problem)
        return rule_tasks.rate_rule(candidate.build, rule_tasks.unseen_tasks(), candidate.training).score
    verdict = finished.task().judge(finished.network(id))
    return METRICS[verdict.metric].merit(verdict.score)


def measure(folder, file, tasks, seeds):
    done = {(row["task"], row["seed"], row["method"]) for row in stored(file)}
    for seed, name in product(range(FIRST_SEED, FIRST_SEED + seeds), tasks):
        task = TASKS[name]
        methods = {"evolution": {"search.population": None, "search.tournament": None}} | {
            f"random {size}": {"search.strategy": "random", "search.max_size": size} for size in task.random_sizes
        }
        for method, keys in methods.items():
            if (name, seed, method) in done:
                continue
            config = load_config(task.config, keys | {"seed": seed, "search.evaluations": task.budget})
            with _run(config, **_data(name, folder, seed)) as finished:
                history = [(each.evaluations, each.best_id) for each in finished.history]
                ids = [_by(history, task.budget // 6), _by(history, task.budget // 3), history[-1][1]]
                qualities = {id: _quality(name, finished, id) for id in set(ids)}
            row = {"task": name, "seed": seed, "method": method, "qualities": [qualities[id] for id in ids]}
            with file.open("a") as results:
                print(json.dumps(row), file=results)


def report(file):
    results = defaultdict(lambda: defaultdict(list))
    for row in stored(file):
        results[row["task"]][row["method"]].append(row["qualities"])
    print("| task | seeds | budget | evolution, by a sixth | by a third | by the end | random, by the end |")
    print("|---" * 7 + "|")
    for name, methods in results.items():
        ours = np.array(methods.pop("evolution"))
        theirs = ", ".join(f"{_mean(np.array(rows)[:, -1])} ({method})" for method, rows in methods.items())
        print(f"| {name} | {len(ours)} | {TASKS[name].budget} |", " | ".join(map(_mean, ours.T)), f"| {theirs} |")


def _mean(values):
    return f"{values.mean():.4f} ± {values.std(ddof=1) / len(values) ** 0.5:.4f}"


def discover():
    """Each winner and the first known control, from the same 64 fresh seeds, each at the best of five rates."""
    for seed in range(FIRST_SEED, FIRST_SEED + 10):
        began = time.process_time()
        with _run(load_config("discover", {"seed": seed})) as finished:
            seconds, winner = time.process_time() - began, Subject.of(finished)
            known, likeness = next(iter(finished.config.known.values())), next(likenesses(winner))
            rated = [replace(winner, parameters={**winner.parameters, "rate": rate}) for rate in RATES]
            ours = max(_trained(finished, each.spec) for each in rated)
            theirs = max(_trained(finished, spec_with(known, each)) for each in rated)
        print(f"{seed}: {ours:.4f} in {discovery.training_cycles(winner.spec)} cycles,", end=" ")
        print(f"against {theirs:.4f} in {likeness.cycles}; same update: {likeness.same_update};", end=" ")
        print(f"{seconds:.0f} s of CPU; {winner.tree.subtree(2)}", flush=True)


def _trained(finished, spec):
    jobs = (Job(finished.tree(), FRESH_SEED + more) for more in range(64))
    candidates = (Candidate(job, finished.factory, finished.problem, spec=spec) for job in jobs)
    return np.mean([validation_fitness(each).fitness for each in candidates])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    parsers = {each: commands.add_parser(each.__name__) for each in (simulate, measure, report, discover)}
    for command, each in parsers.items():
        each.set_defaults(command=command)
    parsers[simulate].add_argument("cache", type=Path)
    parsers[simulate].add_argument("--methods", nargs="+", choices=METHODS, default=[*METHODS])
    parsers[simulate].add_argument("--spaces", nargs="+", choices=SPACES, default=[*SPACES])
    parsers[simulate].add_argument("--runs", type=int, default=32)
    parsers[measure].add_argument("folder", type=Path)
    parsers[measure].add_argument("file", type=Path)
    parsers[measure].add_argument("--tasks", nargs="+", choices=TASKS, default=[*TASKS])
    parsers[measure].add_argument("--seeds", type=int, default=8)
    parsers[report].add_argument("file", type=Path)
    options = vars(parser.parse_args())
    with threadpool_limits(1):
        options.pop("command")(**options)
