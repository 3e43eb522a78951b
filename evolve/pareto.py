"""Fitness against size: the Pareto front, and selection by DEAP's NSGA-II."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from deap import base
from deap.tools import emo

from .population import Individual, State


class Objectives(base.Fitness):  # type: ignore[misc]
    weights = (1.0, -1.0)


class _Point(NamedTuple):
    fitness: Objectives
    individual: Individual


def front(points: Mapping[int, tuple[float, float]]) -> list[int]:
    """Of (size, fitness) points, the keys of those that are fitter than every smaller one, from the smallest up."""
    found: list[int] = []
    for key in sorted(points, key=lambda key: (points[key][0], -points[key][1], key)):
        if not found or points[key][1] > points[found[-1]][1]:
            found.append(key)
    return found


def survivors(state: State, count: int) -> list[tuple[tuple[float, float], Individual]]:
    """At most `count` different networks that work, the fittest first.

    Each comes with its standing as a parent, by its front and then by how much room it has in it.
    """
    different = {each.seed: each for each in reversed(state.population) if each.evaluation.failure is None}
    points = [
        _Point(Objectives((each.evaluation.fitness, math.log1p(each.evaluation.weights))), each)
        for each in different.values()
    ]
    if not points:
        return []
    chosen = emo.selNSGA2(points, count, nd="log")
    best = next(point for point in points if point.individual is state.best)
    chosen = [best, *(point for point in chosen if point is not best)][:count]
    fronts = emo.sortLogNondominated(chosen, count)
    depth = {point.individual.id: number for number, front in enumerate(fronts) for point in front}
    return [((-depth[each.id], fitness.crowding_dist), each) for fitness, each in chosen]
