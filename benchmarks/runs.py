"""The figures of docs/figures.md: `python benchmarks/runs.py [NAME ...]`, on an idle machine."""

import multiprocessing
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import psutil

from syntapse.experiments.runs.reader import Run
from syntapse.experiments.runs.records import Generation
from syntapse.experiments.runs.runner import run
from syntapse.experiments.runs.store import Store
from syntapse.experiments.search.config import Config, load_config
from syntapse.experiments.search.executors import Executor, open_executor
from syntapse.interpreter.cpu import loops

SEEDS = range(10)
"""The shipped configs were tuned on seeds from 100 up."""
COMMAND = [sys.executable, "-m", "syntapse", "run"]


def config(name: str = "breast_cancer", seed: int = 0, epochs: int | None = None, **search: Any) -> Config:
    overrides = {f"search.{key}": value for key, value in {"workers": 1, **search}.items()}
    return load_config(name, overrides | {"seed": seed} | ({"training.epochs": epochs} if epochs else {}))


def timed(settings: Config, **keywords: Any) -> tuple[float, Run]:
    start = time.perf_counter()
    finished = run(settings, **keywords)
    return time.perf_counter() - start, finished


def warm_up(executor: Executor | None = None) -> None:
    run(config(generations=3), executor=executor)


@contextmanager
def stopwatch(owner: object, *names: str) -> Iterator[list[float]]:
    """Collects how long each call of the named functions takes."""
    spans: list[float] = []

    def watched(function: Any) -> Any:
        def call(*arguments: Any, **keywords: Any) -> Any:
            start = time.perf_counter()
            result = function(*arguments, **keywords)
            spans.append(time.perf_counter() - start)
            return result

        return call

    with ExitStack() as stack:
        for name in names:
            stack.enter_context(patch.object(owner, name, watched(getattr(owner, name))))
        yield spans


def learning_share(finished: Run, generation: int) -> float:
    """The share of a population whose control changes weights: `s t z_a`, or any with `z_b`."""
    controls = [set(str(each.tree).split()) for each in finished.population(generation)]
    return fmean("z_b" in words or {"s", "t"} <= words for words in controls)


def accuracy() -> None:
    runs = [run(config(seed=seed)) for seed in SEEDS]
    scores = [each.summary()["test_score"] for each in runs]
    print(f"breast_cancer: mean test accuracy {fmean(scores):.4f}, from {min(scores):.3f} to {max(scores):.3f}")
    winners = Counter(" ".join(re.findall(r"\b(?:s|t|z_a|z_b)\b", str(each.tree()))) for each in runs)
    print(f"the winners' controls: {dict(winners)}")
    first, last = (fmean(learning_share(each, number) for each in runs) for number in (1, 30))
    print(f"controls that learn: {first:.0%} of the first generation, {last:.0%} of the last")


def classics() -> None:
    warm_up()
    for name in ("xor", "parity"):
        times, runs = zip(*(timed(config(name, seed)) for seed in SEEDS), strict=True)
        solved = sum(each.ending == "target" and each.summary()["test_score"] == 1 for each in runs)
        print(f"{name}: {solved} of {len(runs)} solved, median {median(times):.3f} s from the call to the answer")


def spirals() -> None:
    for seed in SEEDS[:5]:
        start, summary = time.process_time(), run(config("spirals", seed)).summary()
        points, seconds = round(194 * summary["test_score"]), time.process_time() - start
        print(
            f"spirals, seed {seed}: {points} of 194 points, {summary['weights']} weights, {seconds:.0f} s of one core"
        )


def command() -> None:
    with TemporaryDirectory() as folder:
        environment = os.environ | {"SYNTAPSE_CACHE": folder, "NUMBA_CACHE_DIR": folder}
        for label, extra in (
            ("first time", []),
            ("compiled", []),
            ("compiled, one worker", ["--set=search.workers=1"]),
        ):
            start = time.perf_counter()
            subprocess.run(
                [*COMMAND, "breast_cancer", *extra], cwd=folder, env=environment, check=True, capture_output=True
            )
            print(f"syntapse run breast_cancer, {label}: {time.perf_counter() - start:.1f} s")


def shares() -> None:
    warm_up()
    storing = ("create", "commit", "note", "evaluations")
    with (
        TemporaryDirectory() as folder,
        stopwatch(loops, "train", "predict", "transfer") as compiled,
        stopwatch(Store, *storing) as stored,
    ):
        runs = [run(config(seed=seed), Path(folder) / str(seed)).history[-1] for seed in range(3)]
    seconds, evaluations = sum(each.seconds for each in runs), sum(each.evaluations for each in runs)
    print(f"breast_cancer, one worker: {1000 * seconds / evaluations:.2f} ms an evaluation")
    print(f"in compiled code {sum(compiled) / seconds:.1%}, storing {sum(stored) / seconds:.1%}")


def coordination(executor: Executor, label: str) -> None:
    """Takes turns with one process, so that a drift in the machine's speed hits both."""
    warm_up()
    warm_up(executor)
    ratios, serial, each = [], [], []
    for seed in range(3):
        alone, finished = timed(settings := config(seed=seed, generations=15))
        before = time.process_time()
        ratios.append(alone / timed(settings, executor=executor)[0])
        serial.append((time.process_time() - before) / finished.history[-1].evaluations)
        each.append(alone / finished.history[-1].evaluations)
    print(
        f"{label}: {median(ratios):.2f} times as fast as one process, "
        f"at {1000 * median(each):.1f} ms an evaluation; "
        f"the coordinating process works {1000 * median(serial):.2f} ms an evaluation"
    )


def workers() -> None:
    with open_executor(2) as executor:
        coordination(executor, "2 local workers")


def dask() -> None:
    from distributed import LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster, open_executor(scheduler=cluster.scheduler_address) as executor:
        coordination(executor, "2 Dask workers, with the scheduler in the coordinating process")


def memory() -> None:
    marks = [1, *range(20_000, 100_001, 20_000)]

    def note(generation: Generation, _: float) -> None:
        if generation.evaluations >= marks[0]:
            print(f"after {marks.pop(0):,} evaluations: {psutil.Process().memory_info().rss / 1e6:.0f} MB resident")

    with TemporaryDirectory() as folder:
        # Larger trees and gentle selection, or the search would mostly meet networks that it has trained.
        run(config(epochs=1, evaluations=100_000, max_size=60, population=256, tournament=2), folder, progress=note)
        print(f"the database takes {(Path(folder) / 'run.sqlite').stat().st_size / 1e6:.0f} MB")


def stopping() -> None:
    for count in (1, 2):
        with TemporaryDirectory() as folder:
            slow = ["--set=training.epochs=10000000", f"--set=search.workers={count}", "--out", folder]
            process = subprocess.Popen([*COMMAND, "breast_cancer", *slow], stderr=subprocess.DEVNULL)
            time.sleep(6)
            start = time.perf_counter()
            process.send_signal(signal.SIGTERM)
            process.wait()
            print(f"SIGTERM in a long training, {count} worker(s): ended in {time.perf_counter() - start:.2f} s")


FIGURES = [accuracy, classics, spirals, command, shares, workers, dask, memory, stopping]

if __name__ == "__main__":
    by_name = {figure.__name__: figure for figure in FIGURES}
    for name in sys.argv[1:] or by_name:
        # A process each, so that none finds the caches that another has filled.
        (process := multiprocessing.get_context("spawn").Process(target=by_name[name])).start()
        process.join()
