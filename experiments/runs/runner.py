"""Starting and resuming runs."""

import json
import os
import platform
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

from llvmlite.binding import get_host_cpu_name

from ...evolve.search import Search
from ...grammar import Grammar, load_grammar
from ...grammar.errors import InputError
from ...interpreter import NetworkFailure
from ..search.config import BUDGETS, Config, ConfigSource, load_config
from ..search.effort import settled
from ..search.executors import Executor, cores, open_executor
from ..search.scoring import (
    Candidate,
    Final,
    Fitness,
    Scorer,
    Verdict,
    function_name,
    held_out_verdict,
    judge,
    named_function,
    validation_fitness,
)
from ..tasks import Problem, Source, Task, load_task
from ..tasks.decision import expected_factors, with_factors
from ..tasks.resampling import most_folds
from . import database
from .finishing import keep_winner, load_engine, make_model
from .loop import Experiment, Progress
from .records import TaskFacts
from .refitting import decision_factors
from .run import Run, open_run
from .store import Store, new_store, old_store

LIBRARIES = ("syntapse", "numpy", "numba", "llvmlite", "deap", "scikit-learn")
CHANGEABLE = (
    *(f"search.{key}" for key in (*BUDGETS, "target", "workers", "scheduler", "patience")),
    *(f"task.{key}" for key in ("table", "validation", "test", "function")),
    "fitness",
    "final",
)
"""What `resume` may override: how long and where the search goes on, and where its files have moved to."""


def run(
    config: ConfigSource,
    out: str | os.PathLike[str] | None = None,
    *,
    source: Source | None = None,
    task: Task | None = None,
    grammar: Grammar | None = None,
    fitness: Fitness | None = None,
    final: Final | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Run:
    """Runs one experiment, and stores it in the folder `out`, or only for as long as the result is kept.

    `source` gives rows from memory. `task`, `grammar`, `fitness` and `final` take the place of what the config
    names. An `executor` is used and left open; otherwise the config says which to open.
    """
    config, folder = load_config(config), None if out is None else Path(out)
    if folder is not None:
        database.refuse_to_overwrite(folder)
    with _executor(config, executor) as executor:  # first, so that workers start while the rest loads
        # As workers will have it, so that no stored message depends on where the file lies.
        grammar = Grammar.from_sources((grammar or load_grammar(config.grammar)).sources)
        grammar.resolve(config.parameters)
        search = Search(grammar, config.search, config.seed)
        functions = _functions(config, fitness, final)
        began = time.perf_counter()
        task = task or load_task(config.task, config.seed, source)
        config, notes = _with_possible_folds(config, task.problem)
        config = load_config(config, settled(config, task.problem))
        facts = {
            "config": config.model_dump(mode="json"),
            "grammar": grammar.sources,
            "task": TaskFacts.of(task)._replace(notes=[*task.notes, *notes])._asdict(),
            "decision": expected_factors(task.problem.metric, task.problem.train.truth, task.problem.outputs),
            "functions": _names(config, fitness, final),
            "environments": [_circumstances(config)],
        }
        with new_store(folder) as store:
            store.create(facts)
            _carry_out(Run(store, task, grammar), search, *functions, executor, progress, time.perf_counter() - began)
    return Run(store if folder is None else Store(database.open_existing(folder), folder), task, grammar)


def resume(
    folder: str | os.PathLike[str],
    overrides: Mapping[str, Any] | None = None,
    *,
    source: Source | None = None,
    task: Task | None = None,
    fitness: Fitness | None = None,
    final: Final | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Run:
    """Goes on from the last stored generation. Rows and functions that `run` was passed must be passed again."""
    with old_store(Path(folder)) as store:
        before = Run(store)
        config = _changed(before.config, overrides or {})
        _refuse_other_functions(store.fact("functions"), _names(config, fitness, final))
        with _executor(config, executor) as executor:
            functions = _functions(config, fitness, final)
            task = task or load_task(config.task, config.seed, source, before.task_facts.stored)
            before.check(task)
            environments, now = store.fact("environments"), _circumstances(config)
            environments += [] if now in environments else [now]
            store.note(config=config.model_dump(mode="json"), environments=environments)
            search = Search(before.grammar, config.search, config.seed)
            _carry_out(Run(store, task), search, *functions, executor, progress)
    return open_run(folder, task)


def _with_possible_folds(config: Config, problem: Problem) -> tuple[Config, list[str]]:
    """Lowers `training.folds` to what the split allows, with a note that says so."""
    asked, most = config.training.folds or 1, most_folds(problem)
    if asked <= most:
        return config, []
    if problem.validation is problem.train:
        reason = "no rows are held out for validation"
    elif most == 1:
        reason = "other rows can't take the place of these validation rows"
    else:
        reason = "every row has then validated once"
    note = f"training.folds is {asked}, but the search used {most}, as {reason}."
    return load_config(config, {"training.folds": most}), [note]


def _carry_out(
    run: Run,
    search: Search,
    fitness: Fitness,
    final: Final,
    executor: Executor,
    progress: Progress | None,
    loading: float = 0.0,
) -> None:
    settings, task = run.config.search, run.task()
    if run.folder is not None:
        database.write_whole(run.folder / database.CONFIG, run.config.to_toml())
        (run.folder / database.SUMMARY).unlink(missing_ok=True)
    try:
        if settings.makes_model and settings.seconds:
            load_engine(run)
        scorer = Scorer(run.builder, run.problem, fitness, settings.max_weights)
        Experiment(run, scorer, executor, loading).pursue(search, progress)
        keep_winner(run)
        if settings.makes_model and run.making is None:
            make_model(run, executor)
        if run.verdict is None:
            factors = decision_factors(run)
            verdict = _verdict(run, final, replace(task, problem=with_factors(task.problem, factors)))
            run.store.note(decision=factors, verdict={"picked": run.picked, **verdict._asdict()})
    except NetworkFailure as failure:
        raise InputError(f"The winner failed its final test: {failure.reason}. Are some test rows extreme?") from None
    finally:
        if run.folder is not None:
            with suppress(InputError, OSError):  # no winner yet, or no room: the database has it all
                database.write_whole(run.folder / database.SUMMARY, json.dumps(run.summary(), indent=2) + "\n")


def _verdict(run: Run, final: Final, task: Task) -> Verdict:
    """The task's metric says nothing of a network that never saw a target, so its fitness is reported instead."""
    if final is held_out_verdict and not run.spec().ports("target"):
        rows = "training" if task.problem.validation is task.problem.train else "validation"
        return Verdict(run.winner.evaluation.fitness, "fitness", rows)
    return judge(final, _examinee(run), task)


def _examinee(run: Run) -> Candidate:
    """With no test rows, the score is on validation rows, which a refitted model has been trained on."""
    tainted = run.making is not None and run.making.refitted and run.task().scored_on == "validation"
    return run.candidate(run.winner.id if tainted else None)


def _executor(config: Config, given: Executor | None) -> AbstractContextManager[Executor]:
    if given is not None:
        return nullcontext(given)
    search = config.search
    workers = min(search.workers or cores(), search.population)
    # A config's function always gets a process of its own, so that we can tell if it ends that process.
    return open_executor(workers, search.scheduler, patience=search.patience, isolated=bool(config.fitness))


def _functions(config: Config, fitness: Fitness | None, final: Final | None) -> tuple[Fitness, Final]:
    return (
        fitness or (named_function(config.fitness) if config.fitness else validation_fitness),
        final or (named_function(config.final) if config.final else held_out_verdict),
    )


def _names(config: Config, fitness: Fitness | None, final: Final | None) -> dict[str, str | None]:
    def name(passed: Callable[..., Any] | None, named: str | None) -> str | None:
        if passed is None:
            return named and named.rpartition(":")[2]
        return function_name(passed)

    return {"fitness": name(fitness, config.fitness), "final": name(final, config.final)}


def _refuse_other_functions(before: Mapping[str, str | None], now: Mapping[str, str | None]) -> None:
    for role, name in before.items():
        if name is None and now[role] is not None:
            raise InputError(f"The run began without a {role} function of yours, so it can't go on with one.")
        if name != now[role]:
            raise InputError(
                f"The run began with the {role} function '{name}'. Pass it to `resume` again, or name it with "
                f"--set {role}=FILE.py:{name}."
            )


def _changed(config: Config, overrides: Mapping[str, Any]) -> Config:
    changed = load_config(config, overrides)
    for key in overrides:
        if key not in CHANGEABLE:
            raise InputError(f"'{key}' can't change once a run has begun. These can: {', '.join(CHANGEABLE)}.")
    return changed


def _circumstances(config: Config) -> dict[str, str]:
    """What may change between sittings, and with it the results. A fitness file may, or it couldn't be mended."""
    file = Path((config.fitness or "").rpartition(":")[0])
    return environment() | ({"fitness file": sha256(file.read_bytes()).hexdigest()} if file.is_file() else {})


@cache
def environment() -> dict[str, str]:
    machine = {"python": platform.python_version(), "cpu": f"{platform.machine()} {get_host_cpu_name()}"}
    return machine | {name: version(name) for name in LIBRARIES}
