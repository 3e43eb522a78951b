"""From a config's `[task]` table to a task."""

from dataclasses import replace
from typing import Any

from ...grammar.errors import InputError
from ..tables.table import numbered
from . import splits
from .builtin import BUILT_IN
from .config import TaskConfig
from .control import control_task
from .custom import custom_task
from .encoding import Classes, Encoding, NumberColumn, Quantity
from .functions import resolve_function
from .rows import PARTS, Format1Task, Rows, Source
from .supervised import assemble
from .task import Task


def load_task(
    config: TaskConfig, seed: int, source: Source | None = None, stored: Format1Task | dict[str, Any] | None = None
) -> Task:
    """`source` gives rows from memory, or makes an environment, in place of what the config names."""
    if config.environment is not None:
        if source is not None and not callable(source):
            raise InputError("The task is an environment, so 'source' can only be a function that makes one.")
        return control_task(config, seed, source, stored if isinstance(stored, dict) else None)
    assert not isinstance(stored, dict)
    if source is None and config.name in BUILT_IN:
        return _built_in(config.name, config, seed)
    if source is None and config.inputs is not None and config.outputs is not None:
        return custom_task(config.inputs, config.outputs, config.kind == "classification")
    # These bring in DuckDB, which takes longer to import than a built-in task to run.
    from .builtin_episodes import generated_task
    from .sources import file_task, memory_task

    if source is not None:
        return memory_task(source, config, seed, stored)
    if config.name is not None:
        return generated_task(config.name, config, seed)
    if config.function is not None:
        return memory_task(resolve_function(config.function), config, seed, stored)
    if config.table is not None:
        return file_task(config.table, config, seed, stored)
    raise InputError("The task needs a 'name', a 'table', a 'function' or an 'environment'.")


def _built_in(name: str, config: TaskConfig, seed: int) -> Task:
    inputs, truth, labels, exhaustive = BUILT_IN[name](config.bits)
    shares = (0.0, 0.0) if exhaustive else (float(config.validation), float(config.test))
    split = splits.divide(len(truth), shares, seed, truth if labels else None)
    training = split == splits.TRAINING
    names = numbered(inputs.shape[1])
    # These sets are fixed yardsticks, so their inputs are scaled and nothing more.
    columns = (
        replace(NumberColumn.of(name, values), limits=None)
        for name, values in zip(names, inputs[training].T, strict=True)
    )
    target = Classes("target", labels) if labels else Quantity.of("target", truth[training])
    encoding = Encoding(tuple(columns), target, unnamed=(*names, target.name))
    encoded = encoding.encode(dict(zip(names, inputs.T, strict=True)))
    parts = [Rows(encoded[split == part], truth[split == part]) for part in range(len(PARTS))]
    return assemble(name, encoding, parts, config.metric, splits.manner(seed, bool(labels)), [], shuffled=True)
