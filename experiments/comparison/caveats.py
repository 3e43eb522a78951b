"""What a reader must know before trusting the figures of one task."""

from collections.abc import Iterator, Sequence

from .analysis import Series
from .statistics import FEWEST_REPEATS


def caveats(arms: Sequence[Series]) -> list[str]:
    of_data = dict.fromkeys(note for arm in arms for note in arm.outline.notes)
    return [*of_data, *_on_rows(arms), *_on_repeats(arms), *_on_retraining(arms), *_on_effort(arms), *_on_tuning(arms)]


def _on_rows(arms: Sequence[Series]) -> Iterator[str]:
    if overlap := max(arm.outline.overlap for arm in arms):
        yield (
            "Each repeat splits the same table anew, so intervals and tests have Nadeau and Bengio's correction "
            f"(scored rows ÷ other rows = {overlap:.3g})."
        )
    else:
        yield "The repeats don't resplit a table, so intervals and tests cover only what the seed changes."
    if any(row.scored_on == "validation" for arm in arms for row in arm.rows):
        yield "There are no test rows. Scores come from the rows that chose the winners, and so flatter them."
    first = arms[0].outline
    if others := [arm.outline.arm for arm in arms if arm.outline.digests[0] != first.digests[0]]:
        yield f"These arms have other rows or columns than '{first.arm}': {_quoted(others)}."


def _on_repeats(arms: Sequence[Series]) -> Iterator[str]:
    for arm in arms:
        if failed := [row for row in arm.rows if row.failure]:
            yield (
                f"'{arm.outline.arm}' has no score in {len(failed)} of {len(arm.rows)} repeats, and leaving those out "
                f"flatters it. {failed[0].failure}"
            )
    if (fewest := min(len(arm.scored) for arm in arms)) < FEWEST_REPEATS:
        yield f"Too few repeats to tell arms apart: {fewest}, and a verdict takes {FEWEST_REPEATS}."


def _on_retraining(arms: Sequence[Series]) -> Iterator[str]:
    for arm in arms:
        rows = arm.scored.values()
        scores = [score for row in rows for score in row.retrained_scores]
        if failed := scores.count(None):
            has_baseline = all(row.baseline is not None for row in rows)
            yield (
                f"For '{arm.outline.arm}', {failed:,} of {len(scores):,} trainings from fresh seeds failed. "
                + ("They count as ignoring the inputs." if has_baseline else "Leaving them out flatters it.")
            )


def _on_effort(arms: Sequence[Series]) -> Iterator[str]:
    counts = {row.evaluations: arm.outline.arm for arm in arms for row in arm.rows if row.evaluations}
    if len(counts) > 1:
        (least, idlest), (most, busiest) = min(counts.items()), max(counts.items())
        yield f"Unequal numbers of networks were trained, from {least:,} ('{idlest}') to {most:,} ('{busiest}')."


def _on_tuning(arms: Sequence[Series]) -> Iterator[str]:
    at_the_end: dict[tuple[str, float], list[str]] = {}
    for arm in arms:
        for key, values in arm.outline.grid.items():
            if len(values) < 3 or not all(isinstance(value, int | float) for value in values):
                continue
            for end in (min(values), max(values)):
                if 2 * sum(row.tuned.get(key) == end for row in arm.rows) > len(arm.rows):
                    at_the_end.setdefault((key, end), []).append(arm.outline.arm)
    for (key, end), names in at_the_end.items():
        yield f"{_quoted(names)} mostly chose {key} = {end:g}, where compare.tune ends: one beyond may do better."


def _quoted(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)
