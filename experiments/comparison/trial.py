"""Carrying out one repeat of one arm on one task."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from syntapse.experiments import database, runner
from syntapse.experiments.comparison.arms import TUNE, Overrides, combinations
from syntapse.experiments.comparison.measures import activity, learning_curve, outermost_subtrees
from syntapse.experiments.comparison.plan import Entry, Trial
from syntapse.experiments.comparison.records import Row
from syntapse.experiments.config import Config, overridden
from syntapse.experiments.executors import Executor
from syntapse.experiments.records import Generation
from syntapse.experiments.runs import NoWinner, Run
from syntapse.experiments.tasks import Source, Task, TaskConfig, load_task
from syntapse.grammar.errors import InputError
from syntapse.interpreter import NetworkFailure


class Tasks:
    """Keeps the task that was loaded last, which the next arm mostly wants too."""

    def __init__(self, source: Source | None) -> None:
        self._source = source
        self._last: dict[tuple[TaskConfig, int], Task] = {}

    def of(self, trial: Trial) -> Task:
        if (key := (trial.entry.config.task, trial.seed)) not in self._last:
            self._last = {key: load_task(*key, self._source)}
        return self._last[key]


def changed_data(task: str) -> InputError:
    return InputError(f"The data of '{task}' has changed since the comparison began. Restore it, or start a new one.")


def perform(folder: Path | None, tasks: Tasks, executor: Executor, order: tuple[Trial, str]) -> Row:
    """The order has the hash that the trial's rows must have. A run that was begun in `folder` goes on."""
    trial, digest = order
    entry, task = trial.entry, tasks.of(trial)
    if task.digest != digest:
        raise changed_data(entry.task)
    began = time.perf_counter()
    config = entry.config.model_copy(update={"seed": trial.seed})
    setting, matters, pilot_evaluations = _tune(entry, config, task, executor)
    row = Row(entry.task, entry.arm, trial.repeat, trial.seed, pilot_evaluations=pilot_evaluations)
    row = replace(row, tuned=setting if matters else {}, folder=trial.folder if folder else None)
    piloting = time.perf_counter() - began
    stored: list[Generation] = []
    try:
        run = _search(entry, overridden(config, setting), task, folder and folder / trial.folder, executor, stored)
    except (NoWinner, NetworkFailure) as failure:
        return replace(row, failure=str(failure), evaluations=stored[-1].evaluations if stored else 0)
    with run:
        if run.verdict is None or not math.isfinite(run.verdict.score):
            return replace(row, failure="The final score is not finite.", evaluations=run.history[-1].evaluations)
        # A run that was resumed spent some of its time in another process.
        seconds = max(time.perf_counter() - began, piloting + run.history[-1].seconds)
        return replace(row, seconds=seconds, **_results(run))


def _tune(entry: Entry, config: Config, task: Task, executor: Executor) -> tuple[Overrides, bool, int]:
    """The setting whose pilot found the fittest network, whether any did worse, and how many networks that took.

    Each repeat tunes for itself, because one repeat's validation rows are another's test rows.
    """
    settings = combinations(entry.grid, TUNE)
    if len(settings) == 1:
        return settings[0], True, 0
    blind, fitnesses, evaluations = replace(task, test=None), [], 0
    for setting in settings:
        pilot = overridden(config, setting | {"search.evaluations": entry.pilot})
        stored: list[Generation] = []
        with suppress(NoWinner):
            runner.run(
                pilot,
                task=blind,
                grammar=entry.grammar,
                final=lambda *_: 0.0,
                executor=executor,
                progress=lambda generation, _: stored.append(generation),  # noqa: B023
            ).store.close()
        fitnesses.append(-math.inf if stored[-1].best is None else stored[-1].best)
        evaluations += stored[-1].evaluations
    return settings[fitnesses.index(max(fitnesses))], len(set(fitnesses)) > 1, evaluations


def _search(
    entry: Entry, config: Config, task: Task, folder: Path | None, executor: Executor, stored: list[Generation]
) -> Run:
    given: dict[str, Any] = {"task": task, "executor": executor, "progress": lambda each, _: stored.append(each)}
    if folder is not None and database.holds_run(folder):
        return runner.resume(folder, {"fitness": config.fitness, "final": config.final}, **given)
    return runner.run(config, folder, grammar=entry.grammar, **given)


def _results(run: Run) -> Mapping[str, Any]:
    summary, winner = run.summary(), run.candidate()
    kept = ("test_score", "metric", "scored_on", "baseline", "validation_score", "fitness", "weights", "evaluations")
    results = {key: summary[key] for key in (*kept, "tree")}
    results["subtrees"] = outermost_subtrees(winner.tree)
    results["search"] = [[each.evaluations, each.best] for each in run.history if each.best is not None]
    if run.config.fitness is None:  # a user's function trains in its own way, which we can't repeat
        results["learning"], results["training_seconds"] = learning_curve(winner)
        results["cycles"], results["updates"] = activity(winner)
    return results
