"""What is measured on a winner, beside its score."""

import time
from collections.abc import Container
from itertools import pairwise

import numpy as np

from ...grammar import Tree
from ...interpreter import Network
from ...interpreter.inspect.trace import trace
from ..search.scoring import Candidate
from ..tasks import SupervisedProblem
from .records import Curve

CURVE_STEPS = 20


def learning_curve(winner: Candidate, problem: SupervisedProblem, seed: int | None) -> tuple[Curve, float]:
    """Trains the winner from `seed` or its own, pausing to score the validation rows. Also gives the time taken."""
    network, bounded = _untrained(winner, seed), winner.spec.bounded
    problem, epochs = problem.afforded(winner.spec, winner.training)

    def score() -> float:
        return problem.score(network.predict(problem.validation.inputs), bounded).value

    curve, seconds = [[0, score()]], 0.0
    for start, end in pairwise(sorted({epochs * step // CURVE_STEPS for step in range(CURVE_STEPS + 1)})):
        began, stretch = time.perf_counter(), (start / epochs, end / epochs)
        network.train(problem.train.inputs, problem.targets(bounded), end - start, winner.training.batch, True, stretch)
        seconds += time.perf_counter() - began
        curve.append([end, score()])
    return curve, seconds


def activity(winner: Candidate, problem: SupervisedProblem) -> tuple[int | None, int | None]:
    """The cycles that a pattern takes, and in how many of them the busiest node learns. None if too large to trace.

    The network is untrained, since one that has nothing left to learn comes to rest early.
    """
    inputs, targets = np.atleast_2d(*problem.example(0, winner.spec.bounded))
    step = np.isfinite(targets[:, 0]).argmax()  # In an episode, this is the first step that has a target.
    traced = trace(_untrained(winner), inputs[step], targets[step], batch=winner.training.batch)
    return (None, None) if traced.ending == "cut" else (len(traced.cycles), traced.updates)


def outermost_subtrees(tree: Tree, pinned: Container[str]) -> dict[str, list[str]]:
    """By symbol. What lies inside a pinned subtree is left out, since the search didn't choose it."""
    found: dict[str, list[str]] = {}
    ends: dict[str, int] = {}
    position = 0
    while position < len(tree):
        production = tree[position]
        if position >= ends.get(production.symbol, 0):
            ends[production.symbol] = tree.end(position)
            found.setdefault(production.symbol, []).append(str(tree.subtree(position)))
        position = tree.end(position) if production.symbol in pinned else position + 1
    return found


def _untrained(winner: Candidate, seed: int | None = None) -> Network:
    problem = winner.problem
    return winner.build(problem.shape, problem.outputs, seed, problem.classification)
