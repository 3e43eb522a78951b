"""From tables to a task: find the target, split the rows, and fit the encoding on the training rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from syntapse.experiments.tasks import splits
from syntapse.experiments.tasks.cells import read_columns
from syntapse.experiments.tasks.config import TaskConfig
from syntapse.experiments.tasks.encoding import Classes, Encoding
from syntapse.experiments.tasks.features import Features
from syntapse.experiments.tasks.metrics import Array
from syntapse.experiments.tasks.problem import Rows
from syntapse.experiments.tasks.table import Table
from syntapse.experiments.tasks.targets import TargetColumn
from syntapse.experiments.tasks.task import PARTS, Task, assemble
from syntapse.experiments.tasks.text import Text, counted, fold, listed
from syntapse.experiments.tasks.timeline import find_timeline
from syntapse.grammar.errors import InputError

FEWEST_ROWS = 10
"""With fewer, no rows can be held out."""


@dataclass(frozen=True)
class Labelled:
    """A table with its target, which may be one of its columns or stand apart."""

    table: Table
    target: TargetColumn


class _Division(NamedTuple):
    split: Array
    """Each row's part, or −1 if it has no target."""
    columns: list[str]
    """Those that ordered or grouped the rows, and so are no inputs."""
    manner: str
    notes: list[str]


def tabular_task(name: str, main: Labelled, given: Mapping[int, Labelled], config: TaskConfig, seed: int) -> Task:
    """`given` has the user's own validation or test rows, by part."""
    table, target = main.table, main.target
    names = _offered_columns(main, config)
    classification, kind_note = target.kind()
    cells, labelled = target.read(classification)
    shares = _shares(config, given, int(labelled.sum()), main)
    target.check(cells[labelled], f"rows of {table.source}")
    strata = cells.codes if isinstance(cells, Text) else None
    division = _divide(table, names, np.flatnonzero(labelled), strata, shares, given, config, seed)
    training = np.flatnonzero(division.split == splits.TRAINING)
    target.check(cells[training], "training rows")

    features = _features(table, [each for each in names if each not in division.columns], config, training)
    encoded_target, target_notes = target.fit(cells, training)
    unnamed = () if table.headed else tuple(table.names)
    encoding = Encoding(tuple(features.columns), encoded_target, config.missing, table.decimal, unnamed)
    truth = target.truth(cells, encoded_target)
    parts = [
        Rows(encoding.encode({name: column[rows] for name, column in features.cells.items()}), truth[rows])
        for rows in (np.flatnonzero(division.split == part) for part in range(len(PARTS)))
    ]
    notes = [kind_note, *table.notes, *_skipped(main, labelled), *target_notes, *division.notes, *features.notes]
    for part, own in given.items():
        parts[part], own_notes = _own_rows(own, encoding, config)
        notes += own_notes
    notes += _class_notes(encoding, parts, config) + _copies(parts[splits.TRAINING], parts[splits.TEST])
    shuffled = not division.columns and splits.VALIDATION not in given
    return assemble(name, encoding, parts, config.metric, division.manner, notes, shuffled)


def _offered_columns(main: Labelled, config: TaskConfig) -> list[str]:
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


def _skipped(rows: Labelled, labelled: Array) -> list[str]:
    if labelled.all():
        return []
    written = rows.target.table.text(rows.target.name)[~labelled].counts()
    skipped = counted(written.total(), "row")
    return [f"Skipped {skipped} of {rows.table.source} with no target ({listed(sorted(written), 3)})."]


def _shares(config: TaskConfig, given: Mapping[int, Labelled], rows: int, main: Labelled) -> splits.Shares:
    validation = 0.0 if splits.VALIDATION in given else float(config.validation)
    test = 0.0 if splits.TEST in given else float(config.test)
    if rows < FEWEST_ROWS and test:
        raise InputError(
            f"{main.table.source} has only {counted(rows, 'row')} with a value for '{main.target.name}': too few "
            f"to hold any out for validation and testing, which takes at least {FEWEST_ROWS}."
        )
    return validation if rows >= FEWEST_ROWS else 0.0, test


def _divide(
    table: Table,
    names: list[str],
    rows: Array,
    strata: Array | None,
    shares: splits.Shares,
    given: Mapping[int, Labelled],
    config: TaskConfig,
    seed: int,
) -> _Division:
    group = None if config.group is None else table.find(config.group, "group")
    groups = None if group is None else _groups(table, group, given)[rows]
    timeline = find_timeline(table, names, config, rows)
    split = np.full(table.rows, -1)
    split[rows] = splits.divide(
        len(rows), shares, seed, None if strata is None else strata[rows], groups, timeline.times
    )
    drawn = [splits.manner(seed, strata is not None, group, next(iter(timeline.columns), None))] if any(shares) else []
    manner = ", ".join(drawn + [f"{PARTS[part]} rows from {own.table.source}" for part, own in given.items()])
    return _Division(split, timeline.columns + ([] if group is None else [group]), manner, timeline.notes)


def _groups(table: Table, name: str, given: Mapping[int, Labelled]) -> Array:
    groups = table.text(name).folded()
    seen = set(groups.values)
    for own in given.values():
        theirs = set(own.table.text(own.table.find(name, "group")).folded().values)
        if shared := sorted(seen & theirs):
            raise InputError(
                f"A group must stay in one part, but {own.table.source} shares {listed(shared, 3)} "
                f"in '{name}' with another part."
            )
        seen |= theirs
    return groups.codes


def _features(table: Table, names: list[str], config: TaskConfig, training: Array) -> Features:
    features = Features(table, config, training)
    # In the order of their names, so that the order in the file changes nothing.
    for name in sorted(names, key=fold) if table.headed and config.guess else names:
        features.add(name, alone=len(names) == 1)
    if not features.columns:
        raise InputError(" ".join([f"{table.source} has no column to learn from.", *features.notes]))
    features.fit_numbers()
    return features


def _own_rows(own: Labelled, encoding: Encoding, config: TaskConfig) -> tuple[Rows, list[str]]:
    cells, labelled = own.target.read(isinstance(encoding.target, Classes))
    inputs = encoding.encode(read_columns(own.table, encoding, config))
    return Rows(inputs[labelled], own.target.truth(cells[labelled], encoding.target)), _skipped(own, labelled)


def _copies(training: Rows, test: Rows) -> list[str]:
    """Where inputs have only a few combinations, equal rows are to be expected."""
    seen = {hash(row.tobytes()) for row in training.inputs} if len(test) else set()
    copies = sum(hash(row.tobytes()) in seen for row in test.inputs)
    if 10 * copies <= len(test) or 3 * len(seen) < len(training):
        return []
    return [
        f"{copies:,} of the {len(test):,} test rows have the same inputs as a training row. "
        "If they are copies, that flatters the score: remove them, or set the option 'group'."
    ]


def _class_notes(encoding: Encoding, parts: list[Rows], config: TaskConfig) -> list[str]:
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
