"""Reading a comparison, finished or not."""

import os
import re
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ...grammar.errors import InputError
from ..runs import database
from ..runs.store import Store
from ..search.config import Config
from .analysis import (
    ArmSummary,
    Pair,
    Series,
    TaskSummary,
    compare_pairs,
    summarise_arms,
    summarise_task,
)
from .caveats import caveats
from .records import Outline, RepeatResult, trial_key


@dataclass(frozen=True, eq=False)
class Comparison:
    """The results that were stored when it was opened."""

    config: Config
    series: dict[str, list[Series]]
    """By task, and then by arm."""
    environments: list[dict[str, str]]
    folder: Path | None

    @property
    def scores(self) -> list[RepeatResult]:
        return [row for arms in self.series.values() for arm in arms for row in arm.rows]

    @property
    def planned(self) -> int:
        return sum(len(arm.outline.digests) for arms in self.series.values() for arm in arms)

    @cached_property
    def tasks(self) -> list[TaskSummary]:
        return [summarise_task(arms, caveats(arms)) for arms in self.series.values()]

    @cached_property
    def arms(self) -> list[ArmSummary]:
        return [each for arms in self.series.values() for each in summarise_arms(arms)]

    @cached_property
    def pairs(self) -> list[Pair]:
        baseline = self.config.compare.baseline
        return [pair for task in self.tasks for pair in compare_pairs(self.series[task.task], baseline, task.maximised)]

    @property
    def notes(self) -> list[str]:
        """Notes on the whole comparison. Each task has its own too."""
        notes = []
        if self.config.compare.retrains == 0:
            notes.append(
                "The winners were not trained again (compare.retrains = 0, as in every comparison of format 1). Each "
                "score comes from the seed that won, so an arm that tried more trees may only have been luckier."
            )
        if (done := len(self.scores)) < self.planned:
            notes.append(f"Unfinished: {done:,} of {self.planned:,} runs are done.")
        if len(self.environments) > 1:
            notes.append("Resumed on another CPU or with other libraries, so it may differ from an unbroken one.")
        return notes

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "baseline": self.config.compare.baseline,
            "retrains": self.config.compare.retrains,
            "finished": len(self.scores) == self.planned,
            "notes": self.notes,
            "tasks": [each._asdict() for each in self.tasks],
            "arms": [each._asdict() for each in self.arms],
            "pairs": [each._asdict() for each in self.pairs],
            "scores": [row.brief for row in self.scores],
            "folder": self.folder and str(self.folder),
        }


def holds_comparison(folder: str | os.PathLike[str]) -> bool:
    if not database.holds_run(Path(folder)):
        return False
    with closing(_opened(Path(folder))) as store:
        return store.fact("comparison") is not None


def open_comparison(folder: str | os.PathLike[str]) -> Comparison:
    require_comparison(Path(folder))
    with closing(_opened(Path(folder))) as store:
        return read(store)


def require_comparison(folder: Path) -> None:
    if not holds_comparison(folder):
        raise InputError(f"{folder} holds no comparison. Start one with `syntapse compare CONFIG --out DIR`.")


def stored_outlines(store: Store) -> list[Outline]:
    return [Outline(**{"scored_rows": _scored_rows(each["split"])} | each) for each in store.fact("comparison") or []]


def _scored_rows(split: str) -> int:
    """Format 1 has this count only in words, as the last one in "90 training, 30 validation, 30 test rows, ..."."""
    count = re.search(r"(\d[\d,]*) \w+ rows", split)
    return int(count[1].replace(",", "")) if count else 0


def stored_config(store: Store) -> Config:
    """A comparison of format 1 has no `compare.retrains`, and keeps the method that it began with."""
    return with_retrains(Config.model_validate(store.fact("config")), 0)


def with_retrains(config: Config, default: int | None) -> Config:
    """The config with `compare.retrains` set, if it left that open."""
    if config.compare.retrains is not None:
        return config
    return config.model_copy(update={"compare": config.compare.model_copy(update={"retrains": default})})


def read(store: Store) -> Comparison:
    series: dict[str, list[Series]] = {}
    for outline in stored_outlines(store):
        repeats = range(1, len(outline.digests) + 1)
        facts = (store.fact(trial_key(outline.task, outline.arm, repeat)) for repeat in repeats)
        series.setdefault(outline.task, []).append(Series(outline, [_row(each) for each in facts if each]))
    return Comparison(stored_config(store), series, store.fact("environments"), store.folder)


def _row(fields: dict[str, Any]) -> RepeatResult:
    """In format 1, the search's score is the only one."""
    return RepeatResult(**{"search_score": fields["test_score"], "retrained_scores": []} | fields)


def _opened(folder: Path) -> Store:
    return Store(database.open_existing(folder), folder)
