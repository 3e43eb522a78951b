"""A task, ready to be searched on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any, Literal, NamedTuple

from ...grammar.errors import InputError
from .encoding import Classes, Encoding, Quantity
from .metrics import METRICS, Array
from .problem import Problem, Rows, Score

PARTS = ("training", "validation", "test")


@dataclass(frozen=True, eq=False)
class Data:
    """A user's rows in memory: arrays, lists or data frames. Parts that aren't given are split off as usual."""

    inputs: Any
    targets: Any = None
    """May be left out if `inputs` is a data frame with the task's `target` column."""
    validation: "Data | None" = None
    test: "Data | None" = None


Source = Data | tuple[Any, Any] | dict[str, Any] | Callable[..., Any]
"""Rows in memory (a data frame too), or a function that returns them, and is given the run's `seed` if it takes one."""


class Stored(NamedTuple):
    """What a run of format 1 kept of its task. Tables were then divided and encoded by other rules."""

    encoding: Encoding
    split: str


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    problem: Problem
    test: Rows | None
    encoding: Encoding
    split: str
    """How the rows were divided, in words."""
    notes: tuple[str, ...] = ()
    """What was assumed or left out, one sentence each."""
    giveaways: tuple[str, ...] = ()
    """The columns that each give the target alone."""

    @property
    def scored_on(self) -> Literal["test", "validation", "training"]:
        """Which rows the final score comes from."""
        if self.test is not None:
            return "test"
        return "training" if self.problem.validation is self.problem.train else "validation"

    @property
    def final_rows(self) -> Rows:
        return self.problem.validation if self.test is None else self.test

    def final_score(self, outputs: Array, bounded: bool) -> Score:
        return self.problem.score(outputs, bounded, self.final_rows)

    @property
    def baseline(self) -> float:
        """The metric on the final rows, when the inputs are ignored."""
        return self.problem.baseline(self.final_rows).value

    @property
    def baseline_name(self) -> str:
        return "the commonest class" if isinstance(self.encoding.target, Classes) else "the mean"

    @cached_property
    def digest(self) -> str:
        """A hash of the rows as they were split and encoded. Saving a table another way doesn't change it."""
        digest = sha256()
        for rows in (self.problem.train, self.problem.validation, self.final_rows):
            digest.update(repr(rows.inputs.shape).encode())
            digest.update(rows.inputs.data)
            digest.update(rows.truth.astype("<f8").data)
        if isinstance(target := self.encoding.target, Quantity) and target.knee is not None:
            digest.update(repr(target.knee).encode())
        return digest.hexdigest()


def assemble(
    name: str, encoding: Encoding, parts: list[Rows], metric: str | None, manner: str, notes: list[str], shuffled: bool
) -> Task:
    """A task from its training, validation and test rows, of which the last two may be empty."""
    train, validation, test = parts
    metric = _checked_metric(metric, encoding)
    problem = Problem(train, validation or train, encoding.target, metric, shuffled and bool(validation))
    counts = [f"{len(rows):,} {part}" for part, rows in zip(PARTS, parts, strict=True) if rows]
    split = f"{', '.join(counts)} rows, {manner if validation or test else 'none held out'}"
    return Task(name, problem, test or None, encoding, split, tuple(notes))


def _checked_metric(metric: str | None, encoding: Encoding) -> str:
    classification = isinstance(encoding.target, Classes)
    suitable = [name for name, each in METRICS.items() if each.classification == classification]
    if metric is not None and metric not in suitable:
        raise InputError(
            f"The metric '{metric}' doesn't suit {encoding.target.kind}, which '{encoding.target.name}' was "
            f"taken for. Choose from {', '.join(suitable)}, or set the option 'kind'."
        )
    return metric or suitable[0]
