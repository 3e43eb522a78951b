"""Starting, resuming and extending comparisons."""

import os
from collections.abc import Callable, Generator, Mapping
from contextlib import closing, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from syntapse.experiments import database
from syntapse.experiments.comparison import files
from syntapse.experiments.comparison.plan import Entry, Trial, plan, refuse_changes, trials
from syntapse.experiments.comparison.records import Row, trial_key
from syntapse.experiments.comparison.results import (
    Comparison,
    holds_comparison,
    read,
    require_comparison,
    stored_outlines,
)
from syntapse.experiments.comparison.survey import survey
from syntapse.experiments.comparison.trial import Tasks, perform
from syntapse.experiments.config import Config, ConfigSource, load_config
from syntapse.experiments.executors import Executor, cores, open_executor
from syntapse.experiments.runner import environment
from syntapse.experiments.store import Store, new_store, old_store
from syntapse.experiments.tasks import Source
from syntapse.grammar import Grammar
from syntapse.grammar.errors import InputError

Progress = Callable[[Row, int, int], object]
"""Hears of each row once it is stored, with how many are done and how many are planned."""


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
    entries = plan(config, {})
    if folder is not None and holds_comparison(folder):
        with old_store(folder) as store:
            if _accept(store, entries) == config:
                raise InputError(
                    f"{folder} already holds this comparison. Go on with `syntapse resume {folder}`, or choose "
                    "another --out."
                )
            return _carry_out(store, config, entries, source, progress)
    if folder is not None:
        files.refuse_to_overwrite(folder)
    facts = _facts(None, config, entries, source)
    with new_store(folder) as store:
        store.create(facts)
        return _finish(store, config, entries, source, progress)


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
        config = load_config(store.fact("config"), overrides)
        _accept(store, entries := plan(config, _stored_grammars(store)))
        return _carry_out(store, config, entries, source, progress)


def _stored_grammars(store: Store) -> dict[str, Grammar]:
    return {name: Grammar.from_sources(sources) for name, sources in store.fact("grammars").items()}


def _accept(store: Store, entries: list[Entry]) -> Config:
    """The stored config, if `entries` keep all of it."""
    before = Config.model_validate(store.fact("config"))
    refuse_changes(plan(before, _stored_grammars(store)), entries)
    return before


def _carry_out(
    store: Store, config: Config, entries: list[Entry], source: Source | None, progress: Progress | None
) -> Comparison:
    store.note(**_facts(store, config, entries, source))
    return _finish(store, config, entries, source, progress)


def _facts(store: Store | None, config: Config, entries: list[Entry], source: Source | None) -> dict[str, Any]:
    outlines = survey(entries, Tasks(source), stored_outlines(store) if store else [])
    environments = store.fact("environments") if store else []
    return {
        "config": config.model_dump(mode="json"),
        "comparison": [outline._asdict() for outline in outlines],
        "grammars": {entry.config.grammar: entry.grammar.sources for entry in entries},
        "environments": environments + [environment()] * (environment() not in environments),
    }


def _finish(
    store: Store, config: Config, entries: list[Entry], source: Source | None, progress: Progress | None
) -> Comparison:
    digests = {(each.task, each.arm): each.digests for each in stored_outlines(store)}
    planned = [(each, digests[each.entry.task, each.entry.arm][each.repeat - 1]) for each in trials(entries)]
    orders = [order for order in planned if store.fact(order[0].key) is None]
    if (folder := store.folder) is not None:
        database.write_whole(folder / database.CONFIG, config.to_toml())
        if orders:
            files.remove_figures(folder)
    try:
        with closing(_rows(config, orders, folder, Tasks(source))) as rows:
            for done, row in enumerate(rows, len(planned) - len(orders) + 1):
                store.note(**{trial_key(row.task, row.arm, row.repeat): asdict(row)})
                if progress is not None:
                    progress(row, done, len(planned))
    except BaseException:
        if folder is not None:
            with suppress(InputError, OSError):  # no room, perhaps: the database has it all
                files.write_tables(read(store), folder)
        raise
    comparison = read(store)
    if folder is not None:
        files.write_tables(comparison, folder)
        files.write_figures(comparison, folder)
    return comparison


def _rows(
    config: Config, orders: list[tuple[Trial, str]], folder: Path | None, tasks: Tasks
) -> Generator[Row, None, None]:
    """Local workers take whole trials, which costs no coordination.

    A cluster, which shares no disk with us, and workers that outnumber the trials take single evaluations.
    """
    if not orders:
        return
    search = config.search
    workers, isolated = search.workers or cores(), any(trial.entry.config.fitness for trial, _ in orders)
    most_evaluations = max(trial.entry.config.search.population for trial, _ in orders)
    workers = min(workers, max(len(orders), most_evaluations))
    with open_executor(workers, search.scheduler, patience=search.patience, isolated=isolated) as executor:
        if search.scheduler is not None or len(orders) < workers:
            yield from map(partial(perform, folder, tasks, executor), orders)
            return
        with closing(executor.map(partial(perform, folder, tasks, Executor()), orders)) as results:
            yield from (row for _, row in results)
