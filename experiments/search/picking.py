"""Which of a run's networks make its result. Only what the search measured counts, so no test row does."""

import heapq
from collections.abc import Mapping

from ...evolve import pareto
from ...evolve.population import Evaluation
from .config import SearchConfig

IN_TARGET_UNITS = ("rmse", "mae", "mse", "return")
"""For these metrics, a tolerance is a share of the best fitness."""


def front(evaluations: Mapping[int, Evaluation]) -> dict[int, Evaluation]:
    """The networks that no other matches in both fitness and size, from the smallest to the fittest."""
    working = {id: (each.weights, each.fitness) for id, each in evaluations.items() if each.failure is None}
    return {id: evaluations[id] for id in pareto.front(working)}


def picked(evaluations: Mapping[int, Evaluation], search: SearchConfig, metric: str) -> list[int]:
    """The winner, and then those to join with it. Some network must have worked."""
    if search.pick == "compact":
        steps = front(evaluations)
        best = max(each.fitness for each in steps.values())
        slack = search.tolerance * (abs(best) if metric in IN_TARGET_UNITS else 1)
        return [next(id for id, each in steps.items() if each.fitness >= best - slack)]
    members, weights = [], 0
    for id in heapq.nlargest(search.members, evaluations, key=lambda id: evaluations[id].rank):
        weights += evaluations[id].weights
        if evaluations[id].failure is None and weights <= (search.max_weights or weights):
            members.append(id)
    return members
