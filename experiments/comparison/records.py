"""What a comparison stores."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Curve = Sequence[Sequence[float]]
"""Pairs of x and y."""


class Outline(NamedTuple):
    """What is known of an arm on a task before it runs."""

    task: str
    arm: str
    grid: dict[str, list[Any]]
    pinned: dict[str, str]
    split: str
    """How the first repeat divides the rows, in words."""
    notes: list[str]
    digests: list[str]
    """A hash of each repeat's rows."""
    overlap: float
    """Scored rows ÷ other rows if the repeats are resplits of one table, or else 0."""
    scored_rows: int
    free: Sequence[str] = ()
    """The symbols at which its search has a choice. Format 1 didn't store them."""


@dataclass(frozen=True)
class RepeatResult:
    """The result of one task, arm and repeat. If every network failed, `failure` says why and there are no scores."""

    task: str
    arm: str
    repeat: int
    seed: int
    test_score: float | None = None
    """The mean of `retrained_scores` or, if there are none, `search_score`."""
    metric: str | None = None
    scored_on: str | None = None
    baseline: float | None = None
    validation_score: float | None = None
    fitness: float | None = None
    weights: int | None = None
    cycles: int | None = None
    updates: int | None = None
    evaluations: int | None = None
    pilot_evaluations: int = 0
    seconds: float = 0.0
    """The time that the pilots and the search took."""
    training_seconds: float | None = None
    """The time that one training of the winner takes."""
    tuned: Mapping[str, Any] = field(default_factory=dict)
    """The setting that the pilots chose. It is empty if all did equally well."""
    tree: str | None = None
    failure: str | None = None
    folder: str | None = None
    """Where its run is, within the comparison's folder."""
    subtrees: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The winner's outermost subtrees, by symbol."""
    learning: Curve = ()
    """The winner's validation score against epochs, from the first fresh seed if there is one."""
    search: Curve = ()
    """The best fitness against evaluations."""
    search_score: float | None = None
    """The winner's final score with the weights that it won with, which may owe much to its seed."""
    retrained_scores: Sequence[float | None] = ()
    """The winner's final score from each fresh seed. A training that failed is None, and counts as `baseline`."""

    @property
    def brief(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("subtrees", "learning", "search")}


def trial_key(task: str, arm: str, repeat: int) -> str:
    """The name of a row among a store's facts."""
    return json.dumps([task, arm, repeat])
