"""From tables of steps to a task. Columns are read as for rows, and each episode is placed as its last target is."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...grammar.errors import InputError
from ...interpreter.patterns import Episodes
from ..tables.reading import read_memory
from ..tables.table import Table
from ..tables.text import Text, counted
from . import splits
from .cells import read_columns
from .config import TaskConfig
from .division import Divider
from .encoding import Classes, Columns, Encoding, Quantities, Quantity, Target
from .episode_layout import EpisodeLayout, stacked, stacked_targets
from .episode_rows import EpisodeRows
from .metrics import Array
from .rows import PARTS, Data, Rows
from .supervised import SupervisedTask, assemble
from .tabular import FEWEST_ROWS, Labelled, class_notes, fitted_features, offered_columns
from .targets import TargetColumn
from .timeline import find_timeline


@dataclass(frozen=True)
class Steps:
    """A table whose rows are the steps of episodes."""

    table: Table
    targets: list[TargetColumn]
    """Several make a regression with an output for each."""
    layout: EpisodeLayout
    column: str = ""
    """The one that names the episodes, if any does."""

    @classmethod
    def of_table(cls, rows: Labelled, option: str) -> "Steps":
        column = rows.table.find(option, "episode")
        if rows.target.table is rows.table and column == rows.target.name:
            raise InputError(f"'{column}' can't be both the target and the column that names the episode.")
        return cls(rows.table, [rows.target], EpisodeLayout.by_column(rows.table, column), column)

    @classmethod
    def of_arrays(cls, data: Data, source: str, config: TaskConfig) -> "Steps":
        if config.episode is not None:
            raise InputError(f"The option 'episode' names a column of one table, but {source} is in episodes already.")
        inputs, layout = stacked(data.inputs, source)
        table = read_memory(inputs, source, config.decimal)
        if data.targets is None and config.target is not None:
            return cls(table, [TargetColumn(table, table.find(config.target, "target"), config)], layout)
        values = stacked_targets(data.targets, layout, source)
        if values.shape[1] > 1 and config.kind != "regression" and (classes := _one_hot_classes(values)) is not None:
            values, config = classes, config.model_copy(update={"kind": "classification"})
        elif values.shape[1] > 1 and config.kind == "classification":
            raise InputError("The targets of a classification must be one column of labels, or one-hot rows.")
        targets = read_memory(_whole_as_integers(values), source, config.decimal)
        targets.names = [f"target{k + 1}" for k in range(values.shape[1])] if values.shape[1] > 1 else ["target"]
        return cls(table, [TargetColumn(targets, name, config) for name in targets.names], layout)

    def read_targets(self, classification: bool) -> tuple[list[Array | Text], Array]:
        """Each target's cells, and which rows have targets."""
        cells, present = zip(*(each.read(classification) for each in self.targets), strict=True)
        for row in np.flatnonzero(np.any(present, axis=0) != np.all(present, axis=0))[:1]:
            episode = np.searchsorted(self.layout.starts, row, "right") - 1
            raise InputError(
                f"Step {row - self.layout.starts[episode]} of episode {episode} of {self.table.source} has only some "
                "of its targets. A step with no target has NaN in every column."
            )
        return list(cells), present[0]

    def encoded(self, encoding: Encoding, columns: Columns) -> tuple[EpisodeRows, list[str]]:
        """The episodes that have a target, and a note on any others."""
        cells, labelled = self.read_targets(isinstance(encoding.target, Classes))
        layout = self.layout.among(used := self.layout.last(labelled) >= 0)
        supervised = labelled[layout.rows]
        rows = layout.rows[supervised]
        truths = [each.truth(own[rows], encoding.target) for each, own in zip(self.targets, cells, strict=True)]
        inputs = Episodes(encoding.encode(columns, layout.rows), layout.starts)
        skipped = f"Skipped {counted(int((~used).sum()), 'episode')} of {self.table.source} with no target."
        truth = np.column_stack(truths) if truths[1:] else truths[0]
        return EpisodeRows(inputs, truth, supervised=supervised), [] if used.all() else [skipped]


def episodic_task(name: str, main: Steps, given: Mapping[int, Steps], config: TaskConfig, seed: int) -> SupervisedTask:
    """`given` has the user's own validation or test episodes, by part."""
    table, first = main.table, main.targets[0]
    names = [each for each in offered_columns(Labelled(table, first), config) if each != main.column]
    classification, kind_note = (False, "The task is regression.") if main.targets[1:] else first.kind()
    cells, labelled = main.read_targets(classification)
    last = main.layout.last(labelled)
    layout, last = main.layout.among(last >= 0), last[last >= 0]
    _check_order(table, layout, config)
    shares = _shares(config, given, len(last), table)
    divider = Divider(table, config, seed, last, cells[0][last], shares)
    division = divider.divide(names, [own.table for own in given.values()])
    split, groups = division.split[last], division.groups[last]

    learning = layout.among(split == splits.TRAINING)
    by_step = np.full(table.rows, -1)
    by_step[layout.rows] = np.repeat(groups, layout.lengths)
    features = fitted_features(table, division._replace(groups=by_step), names, config, learning.rows)
    target, target_notes = _fitted_target(main, cells, learning.rows[labelled[learning.rows]])
    unnamed = () if table.headed else tuple(table.names)
    encoding = Encoding(
        tuple(features.columns),
        target,
        config.missing,
        table.decimal,
        unnamed,
        episode=main.column,
        order=features.order,
    )

    episodes, skipped = main.encoded(encoding, features.cells)
    parts: list[Rows] = [replace(episodes, groups=groups).among(split == part) for part in range(len(PARTS))]
    notes = [kind_note, *table.notes, *skipped, *division.notes, *target_notes, *features.notes]
    if main.column and layout.lengths.max() == 1:
        notes.append(f"No two rows share their '{main.column}', so no episode has an earlier step to remember.")
    for part, own in given.items():
        if len(own.targets) != len(main.targets):
            raise InputError(f"The targets of {own.table.source} don't have the columns of those of {table.source}.")
        columns, odd = read_columns(own.table, encoding, config)
        parts[part], skipped = own.encoded(encoding, columns)
        notes += skipped + odd
    sources = [f"{PARTS[part]} episodes from {own.table.source}" for part, own in given.items()]
    manner = ", ".join([division.manner] * any(shares) + sources)
    shuffled = division.shuffled and splits.VALIDATION not in given
    return assemble(
        name, encoding, parts, config.metric, manner, notes + class_notes(encoding, parts, config), shuffled
    )


def _shares(config: TaskConfig, given: Mapping[int, Steps], episodes: int, table: Table) -> splits.Shares:
    validation = 0.0 if splits.VALIDATION in given else float(config.validation)
    test = 0.0 if splits.TEST in given else float(config.test)
    if episodes < (needed := 1 + bool(validation) + bool(test)):
        raise InputError(
            f"{table.source} has only {counted(episodes, 'episode')} with a target. Whole episodes are held out, "
            f"which takes at least {needed}, and better {FEWEST_ROWS}: cut a long recording into several."
        )
    return validation, test


def _check_order(table: Table, layout: EpisodeLayout, config: TaskConfig) -> None:
    """Sorting the steps here would hide that a model takes them in the order that it is given."""
    if config.time is None:
        return
    (name,), times, _ = find_timeline(table, [], config, layout.rows)
    for step in np.setdiff1d(np.flatnonzero(np.diff(np.asarray(times)) < 0) + 1, layout.starts)[:1]:
        raise InputError(
            f"{table.place(name, layout.rows[step] + 1)}: the time goes back within an episode. "
            "An episode's rows are its steps, so sort them from the earliest."
        )


def _fitted_target(main: Steps, cells: list[Array | Text], training: Array) -> tuple[Target, list[str]]:
    """No logarithmic scale is tried, since that is judged from single rows."""
    for target, own in zip(main.targets, cells, strict=True):
        target.check(own[training], "training episodes")
    if isinstance(cells[0], Text):
        return main.targets[0].fit(cells[0], training, None)
    named = zip(main.targets, cells, strict=True)
    parts = tuple(Quantity.of(target.name, np.asarray(own[training])) for target, own in named)
    return Quantities("targets", parts) if parts[1:] else parts[0], []


def _one_hot_classes(values: Array) -> Array | None:
    if values.dtype.kind not in "biuf":
        return None
    present = ~np.isnan(values).all(axis=1)
    if not (np.isin(values[present], (0, 1)).all() and (values[present].sum(axis=1) == 1).all()):
        return None
    return np.where(present, values.argmax(axis=1), np.nan)[:, None]


def _whole_as_integers(values: Array) -> Any:
    """NaN makes an array of class numbers floating, but their labels should read 1 and not 1.0."""
    if values.dtype.kind != "f" or values.shape[1] > 1:
        return values
    known = values[~np.isnan(values)]
    if (abs(known) > 2**53).any() or (known % 1).any():
        return values
    import pandas as pd

    return pd.DataFrame(values).astype("Int64")
