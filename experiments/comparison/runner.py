"""Starting, resuming and extending comparisons."""

import os
from collections.abc import Callable, Generator, Mapping
from contextlib import closing, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from ...grammar import Grammar, load_grammar
from ...grammar.errors import InputError
from ...grammar.language.reading.files import PRELUDE, shipped_grammars
from ..runs import database
from ..runs.circumstances import environment
from ..runs.store import Store, new_store, old_store
from ..search.compare_config import RETRAINS
from ..search.config import Config, ConfigSource, load_config
from ..search.executors import Executor, cores, open_executor
from ..tasks import Source
from . import files
from .arms import tasks_of
from .plan import Entry, Trial, plan, refuse_changes, trials
from .records import RepeatResult, trial_key
from .results import (
    Comparison,
    holds_comparison,
    read,
    require_comparison,
    stored_config,
    stored_outlines,
    with_retrains,
)
from .survey import survey
from .trial import Tasks, run_trial

Progress = Callable[[RepeatResult, int, int], object]
"""Called with each row once it is stored, with how many are done and how many are planned."""


def compare(
    config: ConfigSource,
    out: str | os.PathLike[str] | None = None,
    *,
    source: Source | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Runs tasks × arms × repeats, and stores them in the folder `out`, if any. `source` gives rows from memory.

    If `out` holds a comparison to which the config adds repeats, arms or tasks, only those are run.
    """
    config, folder = load_config(config), None if out is None else Path(out)
    if folder is not None and holds_comparison(folder):
        with old_store(folder) as store:
            before = stored_config(store)
            config = with_retrains(config, before.compare.retrains)
            entries = _plan_extension(store, config, _unedited_grammars(store))
            if config == before:
                raise InputError(
                    f"{folder} already holds this comparison. Go on with `syntapse resume {folder}`, or choose "
                    "another --out."
                )
            return _extend(store, config, entries, source, progress)
    # An agent's weights evolve along its whole lineage, so training its tree afresh would measure something else.
    config = with_retrains(config, 0 if config.task.environment or _names_environments(config) else RETRAINS)
    entries = plan(config, {})
    if folder is not None:
        files.refuse_to_overwrite(folder)
    tasks = Tasks(source)
    facts = _facts(None, config, entries, tasks)
    with new_store(folder) as store:
        store.create(facts)
        return _run_missing(store, config, entries, tasks, progress)


def resume_comparison(
    folder: str | os.PathLike[str],
    overrides: Mapping[str, Any] | None = None,
    *,
    source: Source | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Runs what is left, and what `overrides` add. Rows that `compare` was passed must be passed again."""
    require_comparison(Path(folder))
    with old_store(Path(folder)) as store:
        before = stored_config(store)
        config = with_retrains(load_config(before, overrides), before.compare.retrains)
        return _extend(store, config, _plan_extension(store, config, _stored_grammars(store)), source, progress)


def _stored_grammars(store: Store) -> dict[str, Grammar]:
    return {name: Grammar.from_sources(sources) for name, sources in store.fact("grammars").items()}


def _unedited_grammars(store: Store) -> dict[str, Grammar]:
    """The stored grammars whose own files are unchanged. An upgrade that changes a shipped one must not stop us."""
    shipped = {PRELUDE, *shipped_grammars()}

    def own_texts(grammar: Grammar) -> list[str]:
        return sorted(text for name, text in grammar.sources["files"].items() if name not in shipped)

    unedited = {}
    for name, stored in _stored_grammars(store).items():
        with suppress(InputError):  # if the config still names a file that is gone, planning says so
            if own_texts(load_grammar(name)) == own_texts(stored):
                unedited[name] = stored
    return unedited


def _plan_extension(store: Store, config: Config, grammars: Mapping[str, Grammar]) -> list[Entry]:
    """The plan for `config`, which must keep all that the stored comparison has."""
    entries = plan(config, grammars)
    refuse_changes(plan(stored_config(store), _stored_grammars(store)), entries)
    return entries


def _extend(
    store: Store, config: Config, entries: list[Entry], source: Source | None, progress: Progress | None
) -> Comparison:
    may_be_format_1 = config.compare.retrains == 0
    tasks = Tasks(source, store.folder, trials(entries) if may_be_format_1 else ())
    store.note(**_facts(store, config, entries, tasks))
    return _run_missing(store, config, entries, tasks, progress)


def _names_environments(config: Config) -> bool:
    return any("task.environment" in keys for keys in tasks_of(config).values())


def _facts(store: Store | None, config: Config, entries: list[Entry], tasks: Tasks) -> dict[str, Any]:
    outlines = survey(entries, tasks, stored_outlines(store) if store else [])
    environments = store.fact("environments") if store else []
    # An environment brings defaults of its own, so where a task names one they must stay open.
    return {
        "config": config.model_dump(mode="json", exclude_unset=_names_environments(config)),
        "comparison": [outline._asdict() for outline in outlines],
        "grammars": {entry.config.grammar: entry.grammar.sources for entry in entries},
        "environments": environments + [environment()] * (environment() not in environments),
    }


def _run_missing(
    store: Store, config: Config, entries: list[Entry], tasks: Tasks, progress: Progress | None
) -> Comparison:
    digests = {(each.task, each.arm): each.digests for each in stored_outlines(store)}
    planned = [(each, digests[each.entry.task, each.entry.arm][each.repeat - 1]) for each in trials(entries)]
    missing = [(trial, digest) for trial, digest in planned if store.fact(trial.key) is None]
    if (folder := store.folder) is not None:
        database.write_whole(folder / database.CONFIG, config.to_toml())
        if missing:
            files.remove_figures(folder)
    try:
        with closing(_rows(config, missing, folder, tasks)) as rows:
            for done, row in enumerate(rows, len(planned) - len(missing) + 1):
                store.note(**{trial_key(row.task, row.arm, row.repeat): asdict(row)})
                if progress is not None:
                    progress(row, done, len(planned))
    except BaseException:
        if folder is not None:
            with suppress(InputError, OSError):  # the disk may be full, but the database has every result
                files.write_tables(read(store), folder)
        raise
    comparison = read(store)
    if folder is not None:
        files.write_tables(comparison, folder)
        files.write_figures(comparison, folder)
    return comparison


def _rows(
    config: Config, missing: list[tuple[Trial, str]], folder: Path | None, tasks: Tasks
) -> Generator[RepeatResult, None, None]:
    """Runs the trials. Local workers each take whole trials, which needs no coordination.

    They take single evaluations if they outnumber the trials, and so does a cluster, which can't write to our disk.
    """
    if not missing:
        return
    search = config.search
    workers, isolated = search.workers or cores(), any(trial.entry.config.fitness for trial, _ in missing)
    most_evaluations = max(trial.entry.config.search.population for trial, _ in missing)
    workers = min(workers, max(len(missing), most_evaluations))
    with open_executor(workers, search.scheduler, patience=search.patience, isolated=isolated) as executor:
        if search.scheduler is not None or len(missing) < workers:
            yield from map(partial(run_trial, folder, tasks, executor), missing)
            return
        with closing(executor.map(partial(run_trial, folder, tasks, Executor()), missing)) as results:
            yield from (row for _, row in results)
