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
from .archives import is_archive, read_archive
from .channels import array_values
from .config import TaskConfig
from .episodic import Steps, episodic_task
from .rows import PARTS, Data, Format1Task, Source
from .shaped import ShapedData, is_shaped, shaped_task
from .splits import TEST, VALIDATION
from .tabular import Labelled, tabular_task
from .targets import TargetColumn
from .task import Task
from .windowed import windowed_task

Part = Labelled | Steps | ShapedData


def file_task(file: str, config: TaskConfig, seed: int, stored: Format1Task | None) -> Task:
    if is_archive(file):
        data = read_archive(Path(file), config.target)
        for part, own in ((VALIDATION, data.validation), (TEST, data.test)):
            if own is not None and isinstance(getattr(config, PARTS[part]), str):
                raise InputError(f"{file} has {PARTS[part]} rows, and the option '{PARTS[part]}' names others.")
        return _data_task(Path(file).name, data, config, seed, stored, Path(file).name)
    main = _read(file, config)
    return _task(Path(file).name, main, _given_files(config, main.table.decimal), config, seed, stored)


def memory_task(source: Source, config: TaskConfig, seed: int, stored: Format1Task | None) -> Task:
    data = _as_data(_call(source, seed) if callable(source) else source)
    name = getattr(source, "__name__", "data") if callable(source) else "data"
    return _data_task(name, data, config, seed, stored, "the data")


def _data_task(name: str, data: Data, config: TaskConfig, seed: int, stored: Format1Task | None, source: str) -> Task:
    parts = {VALIDATION: data.validation, TEST: data.test}
    given = {part: _wrap(own, f"the {PARTS[part]} data", config) for part, own in parts.items() if own is not None}
    return _task(name, _wrap(data, source, config), {**_given_files(config, None), **given}, config, seed, stored)


def _task(
    name: str,
    main: Part,
    given: Mapping[int, Part],
    config: TaskConfig,
    seed: int,
    stored: Format1Task | None,
) -> Task:
    rows = {part: own for part, own in given.items() if isinstance(own, Labelled)}
    steps = {part: own for part, own in given.items() if isinstance(own, Steps)}
    shaped = {part: own for part, own in given.items() if isinstance(own, ShapedData)}
    if isinstance(main, Labelled) and len(rows) == len(given):
        if config.window is not None:
            return windowed_task(name, main, rows, config, seed)
        return tabular_task(name, main, rows, config, seed, stored)
    if isinstance(main, Steps) and len(steps) == len(given):
        return episodic_task(name, main, steps, config, seed)
    if isinstance(main, ShapedData) and len(shaped) == len(given):
        return shaped_task(name, main, shaped, config, seed)
    raise InputError("The training, validation and test data must be all rows or all episodes, and of one shape.")


def _as_configured(rows: Labelled, config: TaskConfig) -> Part:
    if config.shape is not None:
        return ShapedData(rows)
    return rows if config.episode is None or config.window is not None else Steps.of_table(rows, config.episode)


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


def _given_files(config: TaskConfig, decimal: str | None) -> dict[int, Part]:
    files = {
        part: file for part, file in ((VALIDATION, config.validation), (TEST, config.test)) if isinstance(file, str)
    }
    paths = [Path(file).resolve() for file in (config.table, *files.values()) if file is not None]
    if len(set(paths)) < len(paths):
        raise InputError(
            "The table, the validation rows and the test rows must be different files, or the score would flatter."
        )
    return {part: _read(file, config, decimal) for part, file in files.items()}


def _read(file: str, config: TaskConfig, decimal: str | None = None) -> Part:
    if is_archive(file):
        data = read_archive(Path(file), config.target)
        if data.validation or data.test:
            raise InputError(f"{file} has several parts, but a file of held-out rows must have only X and y.")
        return _wrap(data, Path(file).name, config)
    expected = Expected(() if config.target is None else (config.target,), decimal)
    return _with_target(read_file(Path(file), config, expected), config)


def _wrap(data: Data, source: str, config: TaskConfig) -> Part:
    if is_shaped(data, config):
        values = array_values(data.inputs, source, config.missing)
        target = _target_apart(data.targets, len(values), source, config)
        return ShapedData(Labelled(target.table, target), values)
    if is_episodes(data.inputs):
        if config.window is not None:
            raise InputError(f"The option 'window' cuts one table of steps, but {source} is in series already.")
        return Steps.of_arrays(data, source, config)
    table = read_memory(data.inputs, source, config.decimal)
    if data.targets is None:
        return _with_target(table, config)
    return _as_configured(Labelled(table, _target_apart(data.targets, table.rows, source, config)), config)


def _target_apart(given: Any, rows: int, source: str, config: TaskConfig) -> TargetColumn:
    targets = read_memory(given, source, config.decimal)
    if (targets.rows, len(targets.names)) != (rows, 1):
        raise InputError(
            f"The targets must be one column, with a label or value for each of the {rows:,} rows of "
            f"{source}, but they have {targets.rows:,} rows and {len(targets.names)} columns."
        )
    targets.names = ["target"]
    return TargetColumn(targets, "target", config)


def _with_target(table: Table, config: TaskConfig) -> Part:
    if config.target is None:
        raise InputError(
            f"Set the option 'target' to the column to predict. {table.source} has {listed(table.names, 30)}."
        )
    return _as_configured(Labelled(table, TargetColumn(table, table.find(config.target, "target"), config)), config)
