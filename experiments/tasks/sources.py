"""Tasks from users' own rows or episodes: in files, in memory, or from a function."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...grammar.errors import InputError
from ...interpreter.patterns import is_episodes
from ..tables.file_format import Expected
from ..tables.reading import read_file, read_memory
from ..tables.table import Table
from ..tables.text import listed
from .config import TaskConfig
from .episodic import Steps, episodic_task
from .rows import PARTS, Data, Format1Task, Source
from .splits import TEST, VALIDATION
from .tabular import Labelled, tabular_task
from .targets import TargetColumn
from .task import Task


def file_task(file: str, config: TaskConfig, seed: int, stored: Format1Task | None) -> Task:
    main = _read(file, config)
    return _task(Path(file).name, main, _given_files(config, main.table.decimal), config, seed, stored)


def memory_task(source: Source, config: TaskConfig, seed: int, stored: Format1Task | None) -> Task:
    data = _as_data(_call(source, seed) if callable(source) else source)
    parts = {VALIDATION: data.validation, TEST: data.test}
    given = {part: _wrap(own, f"the {PARTS[part]} data", config) for part, own in parts.items() if own is not None}
    name = getattr(source, "__name__", "data") if callable(source) else "data"
    return _task(name, _wrap(data, "the data", config), {**_given_files(config, None), **given}, config, seed, stored)


def _task(
    name: str,
    main: Labelled | Steps,
    given: Mapping[int, Labelled | Steps],
    config: TaskConfig,
    seed: int,
    stored: Format1Task | None,
) -> Task:
    rows = {part: own for part, own in given.items() if isinstance(own, Labelled)}
    steps = {part: own for part, own in given.items() if isinstance(own, Steps)}
    if isinstance(main, Labelled) and not steps:
        return tabular_task(name, main, rows, config, seed, stored)
    if isinstance(main, Steps) and not rows:
        return episodic_task(name, main, steps, config, seed)
    raise InputError("The training, validation and test data must be all rows or all episodes.")


def _by_episode(rows: Labelled, config: TaskConfig) -> Labelled | Steps:
    return rows if config.episode is None else Steps.of_table(rows, config.episode)


def _call(function: Any, seed: int) -> Any:
    return function(seed=seed) if "seed" in inspect.signature(function).parameters else function()


def _as_data(result: Any) -> Data:
    if isinstance(result, Data):
        return result
    if isinstance(result, tuple) and len(result) == 2:
        return Data(*result)
    if isinstance(result, dict) or hasattr(result, "columns"):
        return Data(result)
    raise InputError(
        "A task's source, or what its function returns, must be (inputs, targets), a data frame or Data, "
        f"not {type(result).__name__}."
    )


def _given_files(config: TaskConfig, decimal: str | None) -> dict[int, Labelled | Steps]:
    files = {
        part: file for part, file in ((VALIDATION, config.validation), (TEST, config.test)) if isinstance(file, str)
    }
    paths = [Path(file).resolve() for file in (config.table, *files.values()) if file is not None]
    if len(set(paths)) < len(paths):
        raise InputError(
            "The table, the validation rows and the test rows must be different files, or the score would flatter."
        )
    return {part: _read(file, config, decimal) for part, file in files.items()}


def _read(file: str, config: TaskConfig, decimal: str | None = None) -> Labelled | Steps:
    expected = Expected(() if config.target is None else (config.target,), decimal)
    return _with_target(read_file(Path(file), config, expected), config)


def _wrap(data: Data, source: str, config: TaskConfig) -> Labelled | Steps:
    if is_episodes(data.inputs):
        return Steps.of_arrays(data, source, config)
    table = read_memory(data.inputs, source, config.decimal)
    if data.targets is None:
        return _with_target(table, config)
    targets = read_memory(data.targets, source, config.decimal)
    if (targets.rows, len(targets.names)) != (table.rows, 1):
        raise InputError(
            f"The targets must be one column, with a label or value for each of the {table.rows:,} rows of "
            f"{source}, but they have {targets.rows:,} rows and {len(targets.names)} columns."
        )
    targets.names = ["target"]
    return _by_episode(Labelled(table, TargetColumn(targets, "target", config)), config)


def _with_target(table: Table, config: TaskConfig) -> Labelled | Steps:
    if config.target is None:
        raise InputError(
            f"Set the option 'target' to the column to predict. {table.source} has {listed(table.names, 30)}."
        )
    return _by_episode(Labelled(table, TargetColumn(table, table.find(config.target, "target"), config)), config)
