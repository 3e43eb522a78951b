"""From series or images, each with one target, to a task."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...grammar.errors import InputError
from ..tables.table import Table
from ..tables.text import Text, counted, listed
from . import splits
from .channels import fitted_channels, is_array, model_values, odd_values, scaled, table_values
from .config import TaskConfig
from .division import Divider, Division
from .encoding import Encoding
from .identifiers import identities
from .metrics import Array
from .overlaps import content_codes, overlapping_neighbours
from .rows import PARTS, Data, Rows
from .shapes import row_shape, shape_words
from .supervised import SupervisedTask, assemble
from .tabular import Labelled, class_notes, copies_note, held_out_shares, offered_columns, own_truth, skipped_note

EDGE_COLUMNS = 3
"""An identifier is looked for among so many columns at each end of a table."""


@dataclass(frozen=True)
class ShapedData:
    rows: Labelled
    """With `array`, its table holds only the target."""
    array: Array | None = None

    @property
    def table(self) -> Table:
        return self.rows.table

    @property
    def inputs(self) -> Array | Table:
        return self.table if self.array is None else self.array


def is_shaped(data: Data, config: TaskConfig) -> bool:
    """Whether each row is a series or an image. A list of series, or a target for each step, makes episodes instead."""
    inputs, targets = data.inputs, data.targets
    if targets is None or not is_array(inputs) or config.window is not None:
        return False
    if config.shape is not None:
        return True
    if isinstance(inputs, list | tuple):
        return any(getattr(first, "ndim", 0) > 2 for first in inputs[:1])
    if (axes := getattr(inputs, "ndim", 0)) != 3:
        return axes > 3
    if isinstance(targets, list | tuple):
        return np.ndim(next(iter(targets), 0)) == 0
    return np.ndim(targets) < 3 and np.shape(targets)[1:] != inputs.shape[1:2]


def shaped_task(
    name: str, main: ShapedData, given: Mapping[int, ShapedData], config: TaskConfig, seed: int
) -> SupervisedTask:
    """`given` has the user's own validation or test rows, by part."""
    table, target = main.table, main.rows.target
    values, names, notes = _values(main, config)
    shape = row_shape(values.shape[1:], config.shape, table.source)
    classification, kind_note = target.kind()
    cells, labelled = target.read(classification)
    rows = np.flatnonzero(labelled)
    shares = held_out_shares(config, given, len(rows), main.rows)
    target.check(cells[rows], f"rows of {table.source}")
    divider = Divider(table, config, seed, rows, cells[rows], shares)
    if config.group is not None or config.time is not None:
        division = divider.divide([], [own.table for own in given.values()])
    else:
        division = _by_content(values, shape, divider)
    members = [np.flatnonzero(division.split == part) for part in range(len(PARTS))]
    training = members[splits.TRAINING]
    target.check(cells[training], "training rows")

    # No inputs are offered for judging a logarithmic scale, as a linear model says little about signals.
    encoded_target, target_notes = target.fit(cells, training, None)
    unnamed = () if table.headed or not names else tuple(table.names)
    channels = fitted_channels(values, training, shape, table.source)
    encoding = Encoding(channels, encoded_target, config.missing, table.decimal, unnamed, shape=shape, cells=names)
    truth = target.truth(cells, encoded_target)
    parts = [Rows(scaled(values, each, encoding), truth[each], division.groups[each]) for each in members]
    notes = [kind_note, _shape_note(shape, config), *table.notes, *notes, *skipped_note(main.rows, labelled)]
    notes += division.notes + target_notes
    for part, own in given.items():
        own_values = model_values(own.inputs, encoding, own.table.source, ())
        truth, labelled = own_truth(own.rows, encoding)
        parts[part] = Rows(scaled(own_values, np.flatnonzero(labelled), encoding), truth)
        notes += skipped_note(own.rows, labelled) + odd_values(own_values, encoding, own.table.source)
    notes += class_notes(encoding, parts, config)
    notes += copies_note(parts[splits.TRAINING], parts[splits.TEST]) if splits.TEST in given else []
    sources = [f"{PARTS[part]} rows from {own.table.source}" for part, own in given.items()]
    manner = ", ".join([division.manner] * any(shares) + sources)
    shuffled = division.shuffled and splits.VALIDATION not in given
    return assemble(name, encoding, parts, config.metric, manner, notes, shuffled)


def _values(main: ShapedData, config: TaskConfig) -> tuple[Array, tuple[str, ...], list[str]]:
    """The inputs, the table's columns that hold them, and a note on any that were left out."""
    table = main.table
    if main.array is not None:
        for option in ("group", "time", "drop", "numbers", "categories"):
            if getattr(config, option):
                raise InputError(f"The option '{option}' names a column, but {table.source} is an array.")
        return main.array, (), []
    apart = [table.find(name, option) for option in ("group", "time") if (name := getattr(config, option))]
    names = [name for name in offered_columns(main.rows, config) if name not in apart]
    surplus = len(names) % math.prod(config.shape or ())
    edges = dict.fromkeys(names[:EDGE_COLUMNS] + names[-EDGE_COLUMNS:] if surplus else ())
    codes = {name: identities(table, name, np.arange(table.rows)) for name in edges}
    # A subject's identifier repeats, and must be named as the group or dropped on purpose.
    numbering = [name for name, each in codes.items() if each is not None and len(np.unique(each)) == table.rows]
    names = [name for name in names if name not in numbering]
    row_shape((len(names),), config.shape, table.source)
    notes = [f"Left out as identifiers: {listed(numbering)}."] if numbering else []
    return table_values(table, names, config.missing), tuple(names), notes


def _shape_note(shape: tuple[int, ...], config: TaskConfig) -> str:
    square = len(shape) == 2 and shape[0] == shape[1] and config.shape is None
    advice = f" If they are images, set the option 'shape' to {shape[0]}x{shape[0]}." * square
    return f"Each row is {'a series' if len(shape) == 2 else 'an image'}: {shape_words(shape)}.{advice}"


def _by_content(values: Array, shape: tuple[int, ...], divider: Divider) -> Division:
    """Copies stay together. Windows that were slid along a recording are held out in order, with gaps between parts."""
    rows, shares, seed = divider.rows, divider.shares, divider.seed
    classes = divider.truth.codes if isinstance(divider.truth, Text) else None
    split, groups = np.full(len(values), -1), content_codes(values)
    neighbours = None if divider.config.shuffle or len(shape) > 2 else overlapping_neighbours(values, shape, groups)
    if neighbours is None:
        distinct = len(np.unique(groups[rows]))
        tied = len(PARTS) <= distinct < len(rows)
        split[rows] = splits.divide(len(rows), shares, seed, classes, groups[rows] if tied else None)
        manner = splits.manner(seed, classes is not None) + ", keeping copies together" * tied
        return Division(split, groups, [], True, manner, [])
    split[rows], stratified = splits.in_order(groups[rows], shares, classes)
    split[dropped := neighbours.of_earlier_part(split)] = -1
    note = (
        "The rows are overlapping windows, so the last are held out (the option 'shuffle' splits at random). "
        f"Left out, as they overlap another part: {counted(int(dropped.sum()), 'row')}."
    )
    return Division(split, groups, [], False, f"in order{' within each class' * stratified}", [note])
