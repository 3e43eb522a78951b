"""Loads every split once before any training, to find bad data early and changed data later."""

from collections.abc import Iterable
from typing import NamedTuple

from ...grammar.errors import InputError
from .plan import Entry, free_symbols, trials
from .records import Outline
from .trial import Tasks, changed_data


class _Split(NamedTuple):
    """How an entry's first repeat divides and scores the rows."""

    metric: str
    split: str
    notes: list[str]
    overlap: float
    scored_rows: int


def survey(entries: list[Entry], tasks: Tasks, before: Iterable[Outline]) -> list[Outline]:
    firsts: dict[tuple[str, str], _Split] = {}
    digests: dict[tuple[str, str], list[str]] = {}
    old_rows: dict[tuple[str, str], list[int]] = {}
    for trial in trials(entries):
        key, task = (trial.entry.task, trial.entry.arm), tasks.of(trial)
        if not trial.entry.grammar_named and task.grammar != trial.entry.config.grammar:
            raise InputError(
                f"To compare on '{key[0]}', name a grammar that suits it, as in grammar = \"{task.grammar}\"."
            )
        split = task.split.replace(f" by seed {trial.seed}", "")
        firsts.setdefault(key, _Split(task.problem.metric, split, list(task.notes), task.overlap, task.scored_cases))
        digests.setdefault(key, []).append(task.digest)
        if tasks.has_old_rows(trial):
            old_rows.setdefault(key, []).append(trial.repeat - 1)
    for old in before:
        # Format 1 divided tables by other rules, so its hashes can be met only in the repeats that it had begun.
        repeats = old_rows.get((old.task, old.arm), range(len(old.digests)))
        if any(digests[old.task, old.arm][each] != old.digests[each] for each in repeats if each < len(old.digests)):
            raise changed_data(old.task)
    outlines, metrics = [], dict[str, str]()
    for entry in entries:
        first, own = firsts[entry.task, entry.arm], digests[entry.task, entry.arm]
        if (metric := metrics.setdefault(entry.task, first.metric)) != first.metric:
            raise InputError(
                f"On '{entry.task}', arm '{entry.arm}' is scored by {first.metric} and another by {metric}, so they "
                "can't be compared. Make two tasks of them."
            )
        overlap = first.overlap if len(set(own)) > 1 else 0.0  # a split in order of time is the same for every seed
        rows = first.split, first.notes, own, overlap, first.scored_rows
        free = free_symbols(entry.grammar, entry.config.search.fix)
        outlines.append(Outline(entry.task, entry.arm, entry.grid, entry.pinned, *rows, free))
    return outlines
