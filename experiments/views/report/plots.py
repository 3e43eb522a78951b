"""The data of a run's charts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....evolve.population import Evaluation
from ....grammar import Grammar
from ...runs.reader import Run
from ...runs.records import Generation

Numbers = NDArray[np.float64]
Point = tuple[int, float]
"""A network's weights and its fitness. One with no weights counts as having one, for a logarithmic axis."""

MOST_GENERATIONS = 300
MOST_PRODUCTIONS = 10


class FrontPlot(NamedTuple):
    front: dict[int, Point]
    """By id, from the smallest to the fittest."""
    others: list[Point]
    winner: int
    members: list[Point]
    """The networks that are joined in the model, if there are several."""
    model_weights: int


class HistoryPlot(NamedTuple):
    title: str
    y_label: str
    series: dict[str, Numbers]
    from_zero: bool


def front_of(run: Run) -> dict[int, Evaluation]:
    """The run's front. If the winner only ties with a network of it, the winner is there too."""
    front = run.front() | {run.winner.id: run.winner.evaluation}
    return dict(sorted(front.items(), key=lambda item: item[1].weights))


def front_plot(run: Run, front: Mapping[int, Evaluation]) -> FrontPlot:
    working = (run.evaluations() | dict(front)).items()
    points = {id: (max(each.weights, 1), each.fitness) for id, each in working if each.failure is None}
    model = run.ensemble
    return FrontPlot(
        {id: points[id] for id in front},
        sorted({point for id, point in points.items() if id not in front}),
        run.winner.id,
        [points[id] for id in model.members] if model and model.members[1:] else [],
        model.weights if model else run.winner.evaluation.weights,
    )


def thinned(history: Sequence[Generation]) -> list[Generation]:
    return [history[k] for k in np.unique(np.linspace(0, len(history) - 1, MOST_GENERATIONS).round().astype(int))]


def history_plots(history: Sequence[Generation], evaluations: Mapping[int, Evaluation]) -> list[HistoryPlot]:
    def plot(title: str, y_label: str, mean: list[float | None], best: list[float | None] | None = None) -> HistoryPlot:
        series = {"the fittest": best, "the population's mean": mean}
        known = {name: np.array(values, float) for name, values in series.items() if values}
        return HistoryPlot(title, y_label, known, from_zero=y_label != "fitness")

    leaders = [evaluations.get(each.best_id or 0) for each in history]
    return [
        plot("Fitness", "fitness", [each.mean for each in history], [each.best for each in history]),
        plot(
            "Network size", "weights", [each.weights for each in history], [each and each.weights for each in leaders]
        ),
        plot("Tree size", "productions", [each.size for each in history]),
    ]


def usage_shares(grammar: Grammar, history: Sequence[Generation]) -> dict[str, dict[str, Numbers]]:
    """For each symbol that has a choice, the share of its occurrences that each production has, by generation."""
    counts: dict[str, dict[str, Numbers]] = {}
    for production in grammar.productions:
        if (used := np.array([each.usage.get(production.name, 0) for each in history], float)).any():
            counts.setdefault(production.symbol, {})[production.name.partition("->")[2].strip()] = used
    shares = {}
    for symbol, by_production in counts.items():
        if len(by_production) > MOST_PRODUCTIONS:
            rare = sorted(by_production, key=lambda name: -by_production[name].sum())[MOST_PRODUCTIONS - 1 :]
            by_production["all others"] = np.sum([by_production.pop(name) for name in rare], axis=0)
        total = np.maximum(np.sum(list(by_production.values()), axis=0), 1)
        shares[symbol] = {name: used / total for name, used in by_production.items()}
    return {symbol: each for symbol, each in shares.items() if len(each) > 1}
