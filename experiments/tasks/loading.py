"""From a config's `[task]` table to a task."""

from collections.abc import Callable
from typing import Any

import numpy as np

from syntapse.experiments.tasks import splits
from syntapse.experiments.tasks.builtin import BUILT_IN
from syntapse.experiments.tasks.config import TaskConfig
from syntapse.experiments.tasks.encoding import Classes, Encoding, NumberColumn, Quantity
from syntapse.experiments.tasks.problem import Rows
from syntapse.experiments.tasks.task import Data, Task, assemble
from syntapse.grammar.errors import InputError

Source = Data | Callable[..., Any]


def load_task(config: TaskConfig, seed: int, source: Source | None = None) -> Task:
    """`source` gives rows from memory, for a config that names no built-in task, table or function."""
    if config.name is not None:
        return _built_in(config.name, config, seed)
    raise InputError("The task needs a 'name', a 'table' or a 'function'.")


def _built_in(name: str, config: TaskConfig, seed: int) -> Task:
    inputs, truth, labels, exhaustive = BUILT_IN[name](config.bits)
    shares = (0.0, 0.0) if exhaustive else (float(config.validation), float(config.test))
    split = splits.at_random(truth if labels else np.zeros(len(truth)), shares, seed)
    training = split == splits.TRAINING
    columns = {f"x{number}": values for number, values in enumerate(inputs.T)}
    scaled = tuple(
        NumberColumn(key, mean := float(values[training].mean()), mean, float(values[training].std()) or 1.0)
        for key, values in columns.items()
    )
    known = truth[training]
    target = (
        Classes("target", labels)
        if labels
        else Quantity(
            "target", float(known.mean()), float(known.std()), float(known.min()), float(known.max())
        )
    )
    encoding = Encoding(scaled, target)
    encoded = encoding.encode(columns)
    parts = [Rows(encoded[split == part], truth[split == part]) for part in range(3)]
    manner = f"{'stratified' if labels else 'at random'} by seed {seed}"
    return assemble(name, encoding, parts, config.metric, manner, [])
