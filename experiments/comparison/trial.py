"""Running one repeat of one arm on one task."""

import math
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from ...grammar import Grammar
from ...grammar.errors import InputError
from ...interpreter import NetworkFailure
from ..runs import database, runner
from ..runs.experiment import Experiment
from ..runs.reader import NoWinner, Run, open_run
from ..runs.records import Generation
from ..search.config import Config, overridden
from ..search.executors import Executor
from ..search.scoring import chosen_functions
from ..tables.threads import limit_threads
from ..tasks import Source, SupervisedProblem, Task, TaskConfig, load_task
from ..tasks.rows import Format1Task
from .arms import TUNE, Overrides, combinations, flattened
from .measures import activity, learning_curve, outermost_subtrees
from .plan import Trial
from .records import RepeatResult
from .retraining import retrained_scores


class Tasks:
    """Loads tasks, and caches the last one, since the next arm usually needs the same rows."""

    def __init__(self, source: Source | None, folder: Path | None = None, begun: Iterable[Trial] = ()) -> None:
        """`begun` has the trials whose runs may be of format 1. Their repeats keep the rows that those runs had."""
        self._source = source
        self._stored: dict[tuple[TaskConfig, int], Format1Task] = {}
        for trial in begun:
            if folder and not self.has_old_rows(trial) and database.holds_run(folder / trial.folder):
                with open_run(folder / trial.folder) as run:
                    if isinstance(stored := run.task_facts.stored, Format1Task):
                        self._stored[trial.entry.config.task, trial.seed] = stored
        self._last: dict[tuple[TaskConfig, int], Task] = {}

    def has_old_rows(self, trial: Trial) -> bool:
        """Whether its table is divided and encoded as it was in format 1."""
        return (trial.entry.config.task, trial.seed) in self._stored

    def of(self, trial: Trial) -> Task:
        if (key := (trial.entry.config.task, trial.seed)) not in self._last:
            try:
                with limit_threads(trial.entry.config.search.workers):
                    self._last = {key: load_task(*key, self._source, self._stored.get(key))}
            except InputError as error:
                raise InputError(f"Task '{trial.entry.task}': {error}") from error
        return self._last[key]


def changed_data(task: str) -> InputError:
    return InputError(f"The data of '{task}' has changed since the comparison began. Restore it, or start a new one.")


class _Tuning(NamedTuple):
    setting: Overrides
    matters: bool = True
    """Whether any other setting did worse."""
    evaluations: int = 0


def run_trial(folder: Path | None, tasks: Tasks, executor: Executor, planned: tuple[Trial, str]) -> RepeatResult:
    """`planned` is a trial and the hash that its rows must have. If its run was begun in `folder`, it is resumed."""
    trial, digest = planned
    entry, task = trial.entry, tasks.of(trial)
    if task.digest != digest:
        raise changed_data(entry.task)
    began = time.perf_counter()
    searches = _Searches(entry.config.model_copy(update={"seed": trial.seed}), entry.grammar, task, executor)
    tuning = _tune(searches, combinations(entry.grid, TUNE), entry.pilot)
    piloting = time.perf_counter() - began
    row = RepeatResult(entry.task, entry.arm, trial.repeat, trial.seed, pilot_evaluations=tuning.evaluations)
    row = replace(row, folder=trial.folder if folder else None)
    try:
        with searches.run(tuning.setting, folder and folder / trial.folder) as run:
            # A run that was resumed spent some of its time in another process, and keeps the setting it began with.
            seconds = max(time.perf_counter() - began, piloting + run.history[-1].seconds)
            keys = flattened(run.config.model_dump())
            tuned = {key: keys[key] for key in tuning.setting if tuning.matters}
            return replace(row, seconds=seconds, tuned=tuned, **_results(run, trial.fresh_seeds, executor))
    except (NoWinner, NetworkFailure) as failure:
        return replace(row, failure=str(failure))


@dataclass(frozen=True)
class _Searches:
    config: Config
    grammar: Grammar
    task: Task
    executor: Executor

    def pilot(self, setting: Overrides, evaluations: int) -> Generation:
        """The last generation of a short search that has no test rows."""
        history: list[Generation] = []
        with suppress(NoWinner):
            runner.run(
                overridden(self.config, setting | {"search.evaluations": evaluations}),
                task=self.task.without_test(),
                grammar=self.grammar,
                final=lambda *_: 0.0,
                executor=self.executor,
                progress=lambda generation, _: history.append(generation),
            ).store.close()
        return history[-1]

    def run(self, setting: Overrides, folder: Path | None) -> Run:
        if folder is not None and database.holds_run(folder):
            functions = {"fitness": self.config.fitness, "final": self.config.final}  # their files may have moved
            return runner.resume(folder, functions, task=self.task, executor=self.executor)
        config = overridden(self.config, setting)
        return runner.run(config, folder, task=self.task, grammar=self.grammar, executor=self.executor)


def _tune(searches: _Searches, settings: list[Overrides], evaluations: int) -> _Tuning:
    """Each repeat tunes for itself, because one repeat's validation rows are another's test rows."""
    if len(settings) == 1:
        return _Tuning(settings[0])
    pilots = [searches.pilot(setting, evaluations) for setting in settings]
    best = [-math.inf if pilot.best is None else pilot.best for pilot in pilots]
    return _Tuning(settings[best.index(max(best))], len(set(best)) > 1, sum(pilot.evaluations for pilot in pilots))


def _results(run: Run, fresh_seeds: list[int], executor: Executor) -> Mapping[str, Any]:
    experiment = Experiment(run, *chosen_functions(run.config, None, None), executor)
    summary, winner = run.summary(), experiment.candidate()
    if not math.isfinite(summary["test_score"]):
        raise NetworkFailure("The final score is not finite.")
    kept = ("test_score", "metric", "scored_on", "baseline", "validation_score", "fitness", "weights", "evaluations")
    results = {key: summary[key] for key in (*kept, "tree")}
    results["search_score"] = summary["test_score"]
    results["retrained_scores"] = scores = retrained_scores(experiment, fresh_seeds)
    if scores:
        results["test_score"] = _mean_score(scores, summary["baseline"])
    results["subtrees"] = outermost_subtrees(winner.tree, run.config.search.fix)
    results["search"] = [[each.evaluations, each.best] for each in run.history if each.best is not None]
    # A user's function, or evolution, trains in its own way, which we can't watch.
    by_rules = run.config.fitness is None and run.config.training.method == "rules"
    if by_rules and isinstance(problem := run.problem, SupervisedProblem):
        results["cycles"], results["updates"] = activity(winner, problem)
        with suppress(NetworkFailure):  # a network may have no usable output until it is trained
            seed = next(iter(fresh_seeds), None)
            results["learning"], results["training_seconds"] = learning_curve(winner, problem, seed)
    return results


def _mean_score(scores: list[float | None], baseline: float | None) -> float:
    """A failed training scores the baseline if there is one, because leaving it out would reward an unstable tree."""
    counted = [baseline if score is None else score for score in scores]
    if not (known := [score for score in counted if score is not None]):
        raise NetworkFailure("The winner failed from every fresh seed.")
    return fmean(known)
