"""From tables to a task: find the target, split the rows, and fit the encoding on the training rows."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...grammar.errors import InputError
from ..tables.table import Table
from ..tables.text import counted, fold, listed
from . import splits
from .cells import read_columns
from .config import TaskConfig
from .division import Divider, Division
from .encoding import Classes, Columns, Encoding, encode
from .features import Features
from .metrics import Array
from .probes import giveaways
from .rows import PARTS, Format1Task, Rows
from .supervised import assemble
from .targets import TargetColumn
from .task import Task

FEWEST_ROWS = 10
"""With fewer, no rows can be held out."""


@dataclass(frozen=True)
class Labelled:
    """A table with its target, which may be one of its columns or stand apart."""

    table: Table
    target: TargetColumn


def tabular_task(
    name: str, main: Labelled, given: Mapping[int, Labelled], config: TaskConfig, seed: int, stored: Format1Task | None
) -> Task:
    """`given` has the user's own validation or test rows, by part."""
    table, target = main.table, main.target
    names = offered_columns(main, config)
    classification, kind_note = target.kind()
    cells, labelled = target.read(classification)
    shares = held_out_shares(config, given, int(labelled.sum()), main)
    target.check(cells[labelled], f"rows of {table.source}")
    divider = Divider(table, config, seed, np.flatnonzero(labelled), cells[labelled], shares)
    own_tables = [own.table for own in given.values()]
    division = divider.divide(names, own_tables) if stored is None else divider.as_stored(stored.split)
    members = [np.flatnonzero(division.split == part) for part in range(len(PARTS))]
    training = members[splits.TRAINING]
    target.check(cells[training], "training rows")
    notes = [kind_note, *table.notes, *skipped_note(main, labelled), *division.notes]

    if stored is None:
        features = fitted_features(table, division, names, config, training)
        columns: Columns = features.cells
        inputs = [encode(features.columns, columns, rows) for rows in members]
        encoded_target, target_notes = target.fit(cells, training, inputs[splits.TRAINING])
        unnamed = () if table.headed else tuple(table.names)
        encoding = Encoding(tuple(features.columns), encoded_target, config.missing, table.decimal, unnamed)
        encoding = replace(encoding, order=features.order)
        notes += target_notes + features.notes
    else:
        encoding, columns = stored.encoding, read_columns(table, stored.encoding, config)[0]
        inputs = [encode(encoding.columns, columns, rows) for rows in members]
    truth = target.truth(cells, encoding.target)
    parts = [Rows(each, truth[rows], division.groups[rows]) for each, rows in zip(inputs, members, strict=True)]
    for part, own in given.items():
        parts[part], own_notes = _own_rows(own, encoding, config)
        notes += own_notes
    notes += class_notes(encoding, parts, config)
    if splits.TEST in given:
        notes += copies_note(parts[splits.TRAINING], parts[splits.TEST])
    sources = [f"{PARTS[part]} rows from {own.table.source}" for part, own in given.items()]
    manner = ", ".join([division.manner] * any(shares) + sources)
    shuffled = division.shuffled and splits.VALIDATION not in given
    task = assemble(name, encoding, parts, config.metric, manner, notes, shuffled)
    one_of_each = training[np.unique(division.groups[training], return_index=True)[1]]
    return replace(task, giveaways=giveaways(columns, truth, one_of_each, classification))


def offered_columns(main: Labelled, config: TaskConfig) -> list[str]:
    """All but the target and the dropped ones. The table is told which the user declared a type for."""
    table = main.table
    if table.rows == 0:
        raise InputError(f"{table.source} has no rows of data.")
    for option, declared in (("numbers", config.numbers), ("categories", config.categories)):
        table.declared |= {table.find(each, option): option for each in declared}
    unused = {table.find(each, "drop") for each in config.drop}
    if main.target.table is table:
        unused.add(main.target.name)
    return [name for name in table.names if name not in unused]


def skipped_note(rows: Labelled, labelled: Array) -> list[str]:
    if labelled.all():
        return []
    written = rows.target.table.text(rows.target.name)[~labelled].counts()
    skipped = counted(written.total(), "row")
    return [f"Skipped {skipped} of {rows.table.source} with no target ({listed(sorted(written), 3)})."]


def held_out_shares(config: TaskConfig, given: Container[int], rows: int, main: Labelled) -> splits.Shares:
    validation = 0.0 if splits.VALIDATION in given else float(config.validation)
    test = 0.0 if splits.TEST in given else float(config.test)
    if rows < FEWEST_ROWS and test:
        raise InputError(
            f"{main.table.source} has only {counted(rows, 'row')} with a value for '{main.target.name}': too few "
            f"to hold any out for validation and testing, which takes at least {FEWEST_ROWS}."
        )
    return validation if rows >= FEWEST_ROWS else 0.0, test


def fitted_features(
    table: Table, division: Division, names: list[str], config: TaskConfig, training: Array
) -> Features:
    tried = tuple(name for name in names if name not in division.left_out)
    features = Features(table, config, training, division.groups[training], order=tried)
    # In the order of their names, so that the order in the file changes nothing.
    for name in sorted(tried, key=fold) if table.headed and config.guess else tried:
        features.add(name)
    if not features.columns:
        raise InputError(" ".join([f"{table.source} has no column to learn from.", *division.notes, *features.notes]))
    return features


def _own_rows(own: Labelled, encoding: Encoding, config: TaskConfig) -> tuple[Rows, list[str]]:
    truth, labelled = own_truth(own, encoding)
    columns, odd = read_columns(own.table, encoding, config)
    return Rows(encode(encoding.columns, columns, labelled), truth), skipped_note(own, labelled) + odd


def own_truth(own: Labelled, encoding: Encoding) -> tuple[Array, Array]:
    """The truth of those of the user's validation or test rows that have a target, and which they are."""
    cells, labelled = own.target.read(isinstance(encoding.target, Classes))
    truth = own.target.truth(cells[labelled], encoding.target)
    if isinstance(encoding.target, Classes) and (unseen := truth >= encoding.target.width).mean() > 0.5:
        written = own.target.table.text(own.target.name)[labelled][unseen].counts()
        raise InputError(
            f"Most rows of {own.table.source} have a '{own.target.name}' that no training row has, such as "
            f"{listed(written, 3)}. The classes are {listed(encoding.target.labels)}."
        )
    return truth, labelled


def copies_note(training: Rows, test: Rows) -> list[str]:
    """Where inputs have only a few combinations, equal rows are to be expected."""
    seen = {hash(row.tobytes()) for row in training.inputs} if len(test) else set()
    copies = sum(hash(row.tobytes()) in seen for row in test.inputs)
    if 10 * copies <= len(test) or 3 * len(seen) < len(training):
        return []
    return [
        f"{copies:,} of the {len(test):,} test rows have the same inputs as a training row. "
        "If they are copies, that flatters the score."
    ]


def class_notes(encoding: Encoding, parts: list[Rows], config: TaskConfig) -> list[str]:
    if not isinstance(target := encoding.target, Classes):
        return []
    notes = []
    counts = np.bincount(parts[splits.TRAINING].truth)
    if rare := [label for label, count in zip(target.labels, counts, strict=True) if count < 3]:
        notes.append(f"Classes with fewer than 3 training rows: {listed(rare)}.")
    if unseen := sum(int((rows.truth >= target.width).sum()) for rows in parts):
        notes.append(f"Counted as wrong: {counted(unseen, 'held-out row')} of a class that no training row has.")
    if config.metric is None and counts.max() > 0.9 * counts.sum():
        notes.append(
            f"{counts.max() / counts.sum():.0%} of the training rows are {listed([target.labels[counts.argmax()]])}, "
            "so accuracy says little: the option 'metric' offers balanced_accuracy, f1 and roc_auc."
        )
    return notes
