"""From the rows of one task to a figure for each arm and a verdict on each pair."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from statistics import fmean, median
from typing import Any, NamedTuple

from ..tasks.metrics import METRICS
from .arms import label
from .records import Outline, RepeatResult
from .statistics import ALPHA, FEWEST_REPEATS, estimate, holm, paired_test

BETTER, WORSE, UNCLEAR, IDENTICAL, TOO_FEW = "better", "worse", "can't tell", "identical", "too few repeats"
COUNTING_METRICS = ("accuracy", "balanced_accuracy", "f1")


@dataclass(frozen=True)
class Series:
    """The finished repeats of one arm on one task."""

    outline: Outline
    rows: list[RepeatResult]

    @cached_property
    def scored(self) -> dict[int, RepeatResult]:
        return {row.repeat: row for row in self.rows if row.test_score is not None}

    @cached_property
    def scores(self) -> dict[int, float]:
        return {row.repeat: row.test_score for row in self.rows if row.test_score is not None}

    @cached_property
    def fingerprints(self) -> dict[int, tuple[Any, ...]]:
        """The results by repeat. Fitness is continuous, so two different networks almost never agree on them."""
        return {
            repeat: (row.test_score, row.fitness, row.weights, row.learning, row.search)
            for repeat, row in self.scored.items()
        }

    def behaves_as(self, other: "Series") -> bool:
        shared = self.fingerprints.keys() & other.fingerprints.keys()
        return bool(shared) and all(self.fingerprints[repeat] == other.fingerprints[repeat] for repeat in shared)


class TaskSummary(NamedTuple):
    task: str
    metric: str
    maximised: bool
    scored_on: str
    split: str
    baseline: float | None
    """The mean score of ignoring the inputs."""
    notes: list[str]


class ArmSummary(NamedTuple):
    """Means over the repeats, but medians of the times, as the first repeat also compiles."""

    task: str
    arm: str
    repeats: int
    test_score: float | None
    interval: tuple[float, float] | None
    search_score: float | None
    """What the winners scored with the weights that they won with."""
    weights: float | None
    cycles: float | None
    updates: float | None
    evaluations: float | None
    seconds: float | None
    training_seconds: float | None
    tuned: dict[str, int]
    """How often each setting was chosen, the commonest first."""
    picks: dict[str, dict[str, int]]
    """For each symbol that this arm leaves free, how often each subtree won."""
    identical_to: str | None
    """The first arm that behaves the same."""


class Pair(NamedTuple):
    task: str
    a: str
    b: str
    repeats: int
    difference: float | None
    """The mean of a's score minus b's."""
    interval: tuple[float, float] | None
    p: float | None
    """It is adjusted for the number of pairs on this task."""
    p_unadjusted: float | None
    verdict: str
    """How a compares with b."""


def summarise_task(arms: Sequence[Series], notes: list[str]) -> TaskSummary:
    outline, rows = arms[0].outline, [row for arm in arms for row in arm.scored.values()]
    metric, scored_on = (rows[0].metric or "", rows[0].scored_on or "") if rows else ("score", "test")
    maximised = metric not in METRICS or METRICS[metric].maximised
    baseline = _average(row.baseline for row in arms[0].scored.values())
    return TaskSummary(outline.task, metric, maximised, scored_on, outline.split, baseline, notes)


def summarise_arms(arms: Sequence[Series]) -> list[ArmSummary]:
    pinned = sorted({symbol for arm in arms for symbol in arm.outline.pinned})
    return [_summarise_arm(arm, arms[:index], pinned) for index, arm in enumerate(arms)]


def _summarise_arm(arm: Series, earlier: Sequence[Series], pinned_anywhere: list[str]) -> ArmSummary:
    outline, rows = arm.outline, arm.scored.values()
    score = estimate(list(arm.scores.values()), outline.overlap)
    free = [symbol for symbol in (*pinned_anywhere, *outline.free) if symbol not in outline.pinned]
    picks = {symbol: _tally(subtree for row in rows for subtree in row.subtrees.get(symbol, ())) for symbol in free}
    return ArmSummary(
        task=outline.task,
        arm=outline.arm,
        repeats=len(rows),
        test_score=score.mean,
        interval=score.interval,
        search_score=_average(row.search_score for row in rows),
        weights=_average(row.weights for row in rows),
        cycles=_average(row.cycles for row in rows),
        updates=_average(row.updates for row in rows),
        evaluations=_average(row.evaluations for row in rows),
        seconds=_average((row.seconds for row in rows), median),
        training_seconds=_average((row.training_seconds for row in rows), median),
        tuned=_tally(label(dict(row.tuned)) for row in rows if row.tuned),
        picks={symbol: counts for symbol, counts in picks.items() if counts},
        identical_to=next((other.outline.arm for other in earlier if arm.behaves_as(other)), None),
    )


def compare_pairs(arms: Sequence[Series], baseline: str | None, maximised: bool) -> list[Pair]:
    """Every arm against the baseline or, with none, against every later arm."""
    couples = [(a, b) for b in arms if b.outline.arm == baseline for a in arms if a is not b]
    couples = list(combinations(arms, 2)) if baseline is None else couples
    differences = [[a.scores[each] - b.scores[each] for each in a.scores if each in b.scores] for a, b in couples]
    tests = [
        paired_test(values, max(a.outline.overlap, b.outline.overlap), _step(a, b))
        for (a, b), values in zip(couples, differences, strict=True)
    ]
    pairs = []
    for (a, b), values, test, p in zip(couples, differences, tests, holm([each.p for each in tests]), strict=True):
        if a.behaves_as(b):
            verdict = IDENTICAL
        elif len(values) < FEWEST_REPEATS or p is None:
            verdict = TOO_FEW
        else:
            verdict = UNCLEAR if p >= ALPHA else BETTER if (sum(values) > 0) == maximised else WORSE
        names = a.outline.task, a.outline.arm, b.outline.arm
        pairs.append(Pair(*names, len(values), test.mean, test.interval, p, test.p, verdict))
    return pairs


def _step(*arms: Series) -> float | None:
    """What one row is worth, if the score is a share of the rows."""
    rows = min(arm.outline.scored_rows for arm in arms)
    counts_rows = all(row.metric in COUNTING_METRICS for arm in arms for row in arm.scored.values())
    return 1 / rows if rows and counts_rows else None


def _average(values: Iterable[float | None], average: Any = fmean) -> float | None:
    known = [value for value in values if value is not None]
    return float(average(known)) if known else None


def _tally(texts: Iterable[str]) -> dict[str, int]:
    return dict(Counter(texts).most_common())
