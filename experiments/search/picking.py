"""Which of a run's networks make its result. Only what the search measured counts, so no test row does."""

import heapq
import math
from collections.abc import Mapping

from ...evolve import pareto
from ...evolve.population import Evaluation
from .config import SearchConfig

IN_TARGET_UNITS = ("rmse", "mae", "mse", "return")
"""For these metrics, a tolerance is a share of the best fitness."""
TOLERANCE = 0.01
"""The default where the noise of the fitness is unknown."""


def standard_error(score: float, metric: str, rows: int) -> float:
    """Roughly how far a score strays with the rows that were drawn. Errors of regression are taken to be normal."""
    if metric in ("rmse", "mae"):
        return score / math.sqrt(2 * rows)
    if metric in ("r2", "mse"):
        return (1 - score if metric == "r2" else score) * math.sqrt(2 / rows)
    if metric == "log_loss":
        return math.sqrt(score / (2 * rows))
    # Two hits and two misses are added (Agresti and Coull), since a perfect score is uncertain too.
    share = (score * rows + 2) / (rows + 4)
    return math.sqrt(share * (1 - share) / (rows + 4))


def front(evaluations: Mapping[int, Evaluation]) -> dict[int, Evaluation]:
    """The networks that no other matches in both fitness and size, from the smallest to the fittest."""
    working = {id: (each.weights, each.fitness) for id, each in evaluations.items() if each.failure is None}
    return {id: evaluations[id] for id in pareto.front(working)}


def picked(evaluations: Mapping[int, Evaluation], search: SearchConfig, metric: str, rows: int = 0) -> list[int]:
    """The winner, and then those to join with it. Some network must have worked.

    `rows` is how many held-out rows the metric was measured on, or 0 if fitness is anything else.
    """
    if search.pick == "compact":
        steps = front(evaluations)
        *_, best = steps.values()
        if search.tolerance is None and rows and best.score is not None:
            slack = standard_error(best.score, metric, rows)
        else:
            tolerance = TOLERANCE if search.tolerance is None else search.tolerance
            slack = tolerance * (abs(best.fitness) if metric in IN_TARGET_UNITS else 1)
        return [next(id for id, each in steps.items() if each.fitness >= best.fitness - slack)]
    members, weights = [], 0
    for id in heapq.nlargest(search.most_members, evaluations, key=lambda id: evaluations[id].rank):
        weights += evaluations[id].weights
        if evaluations[id].failure is None and weights <= (search.max_weights or weights):
            members.append(id)
    return members
