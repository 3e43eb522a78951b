"""Starting and resuming runs."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from ...evolve.search import Search
from ...grammar import Grammar, load_grammar
from ...grammar.errors import InputError
from ..search.config import BUDGETS, Config, ConfigSource, load_config
from ..search.effort import settled
from ..search.executors import Executor, cores, open_executor
from ..search.scoring import Final, Fitness, chosen_functions, validation_fitness
from ..tables.threads import limit_threads
from ..tasks import Source, Task, load_task
from ..tasks.custom import NEEDS_FITNESS
from . import database
from .circumstances import circumstances, function_names, refuse_other_functions
from .ensemble import load_engine, make_model
from .experiment import Experiment
from .loop import Progress, evolve
from .reader import Run, open_run
from .records import TaskFacts
from .store import Store, new_store, old_store
from .verdict import score_model

CHANGEABLE = (
    *(f"search.{key}" for key in (*BUDGETS, "target", "workers", "scheduler", "patience")),
    *(f"task.{key}" for key in ("table", "validation", "test", "function", "environment")),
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
    with _executor(config, executor) as executor:  # Workers start while the rest loads.
        functions = chosen_functions(config, fitness, final)
        grammar = grammar or (load_grammar(config.grammar) if config.grammar else None)
        began = time.perf_counter()
        with limit_threads(config.search.workers):
            task = task or load_task(config.task, config.seed, source)
        loading = time.perf_counter() - began
        config = config.model_copy(update={"grammar": config.grammar or task.grammar})
        # It is rebuilt from its text, as on workers, so that no stored message depends on where the file lies.
        grammar = Grammar.from_sources((grammar or load_grammar(config.grammar)).sources)
        grammar.resolve(config.parameters)
        config, notes = settled(config, task.problem)
        search = Search(grammar, config.search, config.seed, task.problem.inherits, config.training.seeds)
        if functions[0] is validation_fitness and not task.problem.trains:
            raise InputError(NEEDS_FITNESS)
        with new_store(folder) as store:
            store.create(_facts(config, grammar, task, notes) | {"functions": function_names(config, fitness, final)})
            experiment = Experiment(Run(store, task, grammar), *functions, executor)
            _carry_out(experiment, search, progress, loading)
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
        refuse_other_functions(store.fact("functions"), function_names(config, fitness, final))
        with _executor(config, executor) as executor:
            functions = chosen_functions(config, fitness, final)
            with limit_threads(config.search.workers):
                task = task or load_task(config.task, config.seed, source, before.task_facts.stored)
            before.task_facts.check(task)
            environments, now = store.fact("environments"), circumstances(config)
            environments += [] if now in environments else [now]
            store.note(config=config.model_dump(mode="json"), environments=environments)
            search = Search(before.grammar, config.search, config.seed, task.problem.inherits, config.training.seeds)
            _carry_out(Experiment(Run(store, task), *functions, executor), search, progress)
    return open_run(folder, task)


def _carry_out(experiment: Experiment, search: Search, progress: Progress | None, loading: float = 0.0) -> None:
    """Each step skips what the store already holds, so a resumed run takes the same path as a new one."""
    with _readable_copies(experiment.run):
        load_engine(experiment.run)
        evolve(experiment, search, progress, loading)
        make_model(experiment)
        score_model(experiment)


@contextmanager
def _readable_copies(run: Run) -> Iterator[None]:
    """Writes config.toml now, and summary.json however the work ends."""
    if run.folder is not None:
        database.write_whole(run.folder / database.CONFIG, run.config.to_toml())
        (run.folder / database.SUMMARY).unlink(missing_ok=True)
    try:
        yield
    finally:
        if run.folder is not None:
            with suppress(InputError, OSError):  # There may be no winner yet, or no room. The database has it all.
                database.write_whole(run.folder / database.SUMMARY, json.dumps(run.summary(), indent=2) + "\n")


def _facts(config: Config, grammar: Grammar, task: Task, notes: list[str]) -> dict[str, Any]:
    return {
        "config": config.model_dump(mode="json"),
        "grammar": grammar.sources,
        "task": TaskFacts.of(task)._replace(notes=[*task.notes, *notes])._asdict(),
        "decision": task.problem.decision_factors(),
        "environments": [circumstances(config)],
    }


def _executor(config: Config, given: Executor | None) -> AbstractContextManager[Executor]:
    if given is not None:
        return nullcontext(given)
    search = config.search
    workers = min(search.workers or cores(), search.population)
    # A config's function always gets a process of its own, so that we can tell if it ends that process.
    return open_executor(workers, search.scheduler, patience=search.patience, isolated=bool(config.fitness))


def _changed(config: Config, overrides: Mapping[str, Any]) -> Config:
    changed = load_config(config, overrides)
    for key in overrides:
        if key not in CHANGEABLE:
            raise InputError(f"'{key}' can't change once a run has begun. These can: {', '.join(CHANGEABLE)}.")
    return changed
