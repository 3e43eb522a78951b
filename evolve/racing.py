"""More seeds for the children that seem to beat the best so far, so that luck alone can't win."""

from collections.abc import Callable, Mapping, Sequence
from random import Random

from .population import Evaluation, Job

Evaluate = Callable[[list[Job]], Mapping[int, Evaluation]]
"""Gives evaluations by seed. It may leave some jobs out, when the budget ends, but not all of the first."""
Result = tuple[Job, Evaluation]

GROWTH = 4
"""Each round of a race has so many times the seeds of the one before."""


def rounds(fewest: int, most: int) -> list[int]:
    """The numbers of seeds above `fewest`, up to `most`."""
    return [*rounds(fewest, most // GROWTH), most] if most > fewest else []


def race(results: Sequence[Result], best: Evaluation | None, most: int, evaluate: Evaluate) -> list[Result | None]:
    """Rates each result again, from the fittest down, for as long as it leads, and at last on `most` seeds.

    A round's seeds are all new, since the earlier ones were selected for their luck. A result becomes None if the
    budget ends while it leads, unless there is no other to take.
    """
    raced: list[Result | None] = list(results)
    for place in sorted(range(len(results)), key=lambda place: results[place][1].rank, reverse=True):
        job, evaluation = results[place]
        for seeds in rounds(job.seeds, most):
            if evaluation.failure or (best and evaluation.rank <= best.rank):
                break
            job = job._replace(seed=Random(job.seed).getrandbits(63), seeds=seeds)
            if (again := evaluate([job]).get(job.seed)) is None:
                raced[place] = None if best and not best.failure else raced[place]
                break
            raced[place], evaluation = (job, again), again
        if raced[place] and (best is None or evaluation.rank > best.rank):
            best = evaluation
    return raced
