"""From a log to a task: a row's target is learned from the window of rows that ends with it."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...grammar.errors import InputError
from ..tables.table import Table
from ..tables.text import Text, counted, listed
from . import splits
from .cells import read_columns
from .config import TaskConfig
from .division import Division, refuse_shared_groups
from .encoding import Classes, Columns, Encoding, Log
from .identifiers import FEWEST_SUBJECTS, identities, names_recordings
from .logs import Recordings, firsts_of, named_codes, recordings, recordings_like, windows
from .metrics import Array
from .probes import giveaways
from .rows import PARTS, Rows
from .shapes import row_shape, shape_words
from .supervised import SupervisedTask, assemble
from .tabular import Labelled, class_notes, fitted_features, held_out_shares, offered_columns, own_truth
from .timeline import find_timeline

MOST_VALUES = 2**24
"""If a part's windows would hold more values than this, only every so many of each class are used."""
FEWEST_KEPT = 200
"""Thinning leaves a class at least so many windows."""


def windowed_task(
    name: str, main: Labelled, given: Mapping[int, Labelled], config: TaskConfig, seed: int
) -> SupervisedTask:
    """`given` has the user's own validation or test logs, by part."""
    table, target, length = main.table, main.target, config.window or 1
    names = offered_columns(main, config)
    classification, kind_note = target.kind()
    cells, labelled = target.read(classification)
    shares = held_out_shares(config, given, int(labelled.sum()), main)
    target.check(cells[labelled], f"rows of {table.source}")
    log, left_out = _log(table, names, config)
    if config.group is not None:
        refuse_shared_groups(log.recording[0], table, [own.table for own in given.values()])
    found = recordings(table, log.recording, log.clock, config)
    if (longest := int(np.bincount(found.begins.cumsum()).max())) < length:
        raise InputError(
            f"The window has {length:,} rows, but the longest recording of {table.source} has {longest:,}."
        )
    classes = cells.codes if isinstance(cells, Text) else None
    division = _divided(table, found, log.recording, labelled, classes, shares, config, seed)._replace(
        left_out=left_out
    )
    seen = np.flatnonzero(division.split == splits.TRAINING)
    training = seen[labelled[seen]]
    target.check(cells[training], "training rows")

    features = fitted_features(table, division._replace(groups=np.arange(table.rows)), names, config, seen)
    encoded_target, target_notes = target.fit(cells, training, None)
    width = sum(column.width for column in features.columns)
    shape = row_shape((length, width), (length,), table.source)
    unnamed = () if table.headed else tuple(table.names)
    encoding = Encoding(tuple(features.columns), encoded_target, config.missing, table.decimal, unnamed)
    encoding = replace(encoding, shape=shape, log=log, order=features.order)
    truth = target.truth(cells, encoded_target)
    parts = _windows(encoding, features.cells, found, division, labelled, truth)
    notes = [kind_note, *table.notes, *_notes(encoding, found, left_out), *target_notes, *features.notes]
    for part, own in given.items():
        parts[part], own_notes = _own_windows(own, encoding, log, config)
        notes += own_notes
    sources = [f"{PARTS[part]} rows from {own.table.source}" for part, own in given.items()]
    manner = ", ".join([division.manner] * any(shares) + sources)
    shuffled = division.shuffled and splits.VALIDATION not in given
    task = assemble(
        name, encoding, parts, config.metric, manner, notes + class_notes(encoding, parts, config), shuffled
    )
    return replace(task, giveaways=giveaways(features.cells, truth, training, classification))


def _log(table: Table, names: list[str], config: TaskConfig) -> tuple[Log, list[str]]:
    """How its recordings are told apart, by the coarsest columns first, and the columns that are no inputs."""
    named = [table.find(name, option) for option in ("group", "episode") if (name := getattr(config, option))]
    guessed = [name for name in names if config.guess and name not in (*named, *table.declared)]
    found = sorted(name for name in guessed if names_recordings(table, name))
    found.sort(key=lambda name: len(table.text(name).counts()))
    numbering = [name for name in guessed if identities(table, name, np.arange(table.rows)) is not None]
    left_out = list(dict.fromkeys(named + found + numbering))
    rows = np.argsort(named_codes(table, named + found), kind="stable")
    timeline = find_timeline(table, [name for name in names if name not in left_out], config, rows)
    log = Log(tuple(named + found), next(iter(timeline.columns), None), config.date_format)
    return log, left_out + timeline.columns


def _divided(
    table: Table,
    found: Recordings,
    subjects: tuple[str, ...],
    labelled: Array,
    classes: Array | None,
    shares: splits.Shares,
    config: TaskConfig,
    seed: int,
) -> Division:
    """Whole subjects or recordings are held out if there are enough, and otherwise the last rows."""
    rows = found.rows[places := np.flatnonzero(labelled[found.rows])]
    classes = None if classes is None else classes[rows]
    recording = np.empty(table.rows, np.intp)
    recording[found.rows] = found.begins.cumsum()
    wholes = {f"each '{name}'": named_codes(table, [name]) for name in subjects} | {"each recording": recording}
    for words, groups in wholes.items():
        if config.group is None and (config.time is not None or len(np.unique(groups[rows])) < FEWEST_SUBJECTS):
            continue
        parts = splits.divide(len(rows), shares, seed, classes, groups[rows])
        if config.group is not None or classes is None or _all_in_all(parts, classes):
            manner = f"{splits.manner(seed, classes is not None)}, keeping {words} together"
            return Division(_with_context(found, places, parts), groups, [], True, manner, [])
    parts, stratified = splits.in_order(places, shares, classes)
    manner = f"in order{' within each class' * stratified}"
    return Division(_with_context(found, places, parts), recording, [], False, manner, [])


def _all_in_all(parts: Array, classes: Array) -> bool:
    """Whether every part has every class."""
    return len(np.unique(classes * len(PARTS) + parts)) == len(np.unique(classes)) * len(np.unique(parts))


def _with_context(found: Recordings, places: Array, parts: Array) -> Array:
    """Each row's part. A row with no target goes with the next in its recording that has one, or else has −1."""
    following = np.minimum(np.searchsorted(places, everywhere := np.arange(len(found.rows))), len(places) - 1)
    recording = found.begins.cumsum()
    used = (places[following] >= everywhere) & (recording[places[following]] == recording)
    split = np.empty(len(found.rows), np.intp)
    split[found.rows] = np.where(used, parts[following], -1)
    return split


def _windows(
    encoding: Encoding, columns: Columns, found: Recordings, division: Division, labelled: Array, truth: Array
) -> list[Rows]:
    """The windows of each part. `labelled` and `truth` cover all rows of the table.

    A window that would reach into another part is left out. But a short stretch keeps its later half, cut as at the
    start of a recording, or a brief class would never be learned.
    """
    length, split = encoding.shape[0], division.split[found.rows]
    firsts = firsts_of(found.begins | (np.diff(split, prepend=-1) != 0))
    depth, size = np.arange(len(split)) - firsts, np.bincount(firsts)[firsts]
    usable = labelled[found.rows] & (found.begins[firsts] | (depth >= np.minimum(length - 1, size // 2)))
    steps, parts = encoding.encode(columns, found.rows), []
    for part in range(len(PARTS)):
        ends = np.flatnonzero(usable & (split == part))
        classes = truth[found.rows[ends]] if isinstance(encoding.target, Classes) else np.zeros(len(ends))
        hop = math.ceil(len(ends) * encoding.inputs / MOST_VALUES)
        ends = ends[_thinned(classes, hop, FEWEST_KEPT if part == splits.TRAINING else 1)]
        rows = found.rows[ends]
        parts.append(Rows(windows(steps, ends, firsts, length), truth[rows], division.groups[rows]))
    return parts


def _thinned(classes: Array, hop: int, fewest: int) -> Array:
    kept = np.zeros(len(classes), bool)
    for own in (np.flatnonzero(classes == each) for each in np.unique(classes)):
        kept[own[:: max(1, min(hop, len(own) // min(fewest, math.ceil(len(classes) / hop))))]] = True
    return kept


def _own_windows(own: Labelled, encoding: Encoding, log: Log, config: TaskConfig) -> tuple[Rows, list[str]]:
    columns, odd = read_columns(own.table, encoding, config)
    found, notes = recordings_like(own.table, log, config)
    known, labelled = own_truth(own, encoding)
    truth = np.zeros(len(labelled), known.dtype)
    truth[labelled] = known
    whole = Division(np.full(len(truth), splits.TEST), np.zeros(len(truth), np.intp), [], False, "", [])
    return _windows(encoding, columns, found, whole, labelled, truth)[splits.TEST], odd + notes


def _notes(encoding: Encoding, found: Recordings, left_out: list[str]) -> list[str]:
    count = counted(int(found.begins.sum()), "recording")
    notes = [f"Each row is predicted from the window that ends with it: {shape_words(encoding.shape)}, in {count}."]
    return notes + [f"Left out, and used only to order and divide the rows: {listed(left_out)}."] * bool(left_out)
