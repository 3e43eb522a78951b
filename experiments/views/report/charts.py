"""A run's charts, as SVG. What they show is worked out first, and drawn apart from that."""

import textwrap
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter
from numpy.typing import NDArray

from ....evolve import pareto
from ....evolve.population import Evaluation
from ....grammar import Grammar
from ...comparison.figures import COLOURS, rendered, styled
from ...runs.reader import Run
from ...runs.records import Generation
from ...tasks.metrics import METRICS

Numbers = NDArray[np.float64]

MOST_POINTS = 300
MOST_SYMBOLS = 9
MOST_PRODUCTIONS = 10
SHADES = (*COLOURS[:6], "#f0e442", "#8c6bb1", "#8c510a", "#999999")


class Chart(NamedTuple):
    title: str
    svg: bytes


class Cloud(NamedTuple):
    """Every network that was scored, by size and by how badly it did."""

    ids: list[int]
    weights: Numbers
    errors: Numbers
    measure: str

    @property
    def front(self) -> list[int]:
        """The places of those that beat every smaller one, from the smallest up."""
        return pareto.front(dict(enumerate(zip(self.weights, -self.errors, strict=True))))


def cloud_of(evaluations: Mapping[int, Evaluation], metric: str) -> Cloud:
    working = {id: each for id, each in evaluations.items() if each.failure is None}
    scores = np.array([each.score for each in working.values()], float)
    if metric not in METRICS or np.isnan(scores).any():
        errors, measure = -np.array([each.fitness for each in working.values()], float), "− fitness"
    else:
        errors, measure = (1 - scores, f"1 − {metric}") if METRICS[metric].maximised else (scores, metric)
    return Cloud(list(working), np.array([each.weights for each in working.values()], float), errors, measure)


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


def run_charts(run: Run, evaluations: Mapping[int, Evaluation], winner: int | None) -> tuple[list[Chart], list[Chart]]:
    """The charts of the search's progress, and the charts of the productions' shares."""
    history = run.history
    history = [history[k] for k in np.unique(np.linspace(0, len(history) - 1, MOST_POINTS).round().astype(int))]
    leaders = [evaluations.get(each.best_id or 0) for each in history]
    fitness = {"best": [each.best for each in history], "mean": [each.mean for each in history]}
    weights: dict[str, list[float | None]] = {
        "best": [each.weights if each else None for each in leaders],
        "mean": [each.weights for each in history],
    }
    numbers, cloud = [each.number for each in history], cloud_of(evaluations, run.task_facts.metric)
    with styled():
        course = [
            _lines("Fitness", numbers, fitness),
            _lines("Weights in a network", numbers, weights, from_zero=True),
            _lines(
                "Productions in a tree, on average", numbers, {"mean": [each.size for each in history]}, from_zero=True
            ),
            *([_scatter(cloud, winner)] if cloud.ids else []),
        ]
        shares = list(usage_shares(run.grammar, history).items())[:MOST_SYMBOLS]
        return course, [_stack(symbol, numbers, each) for symbol, each in shares]


def _axes(right: float = 0.97) -> Axes:
    """Makes axes with fixed margins, since an automatic layout doubles the time to draw."""
    figure = Figure(figsize=(5.4, 2.9))
    figure.subplots_adjust(0.125, 0.16, right, 0.96)
    axes = figure.add_subplot()
    axes.grid(axis="y", color="#e4e7eb", linewidth=0.6)
    axes.set_axisbelow(True)
    axes.set_xlabel("generation")
    axes.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    return axes


def _chart(title: str, axes: Axes) -> Chart:
    assert isinstance(axes.figure, Figure)
    return Chart(title, rendered(axes.figure, "svg"))


def _lines(
    title: str, numbers: list[int], series: Mapping[str, Sequence[float | None]], from_zero: bool = False
) -> Chart:
    axes = _axes()
    for name, values in series.items():
        look = {"color": COLOURS[name != "best"], "marker": "o" if len(numbers) <= 15 else "", "markersize": 3}
        axes.plot(numbers, np.array(values, float), label=name, **look)  # type: ignore[arg-type]
    everything = np.array(list(series.values()), float)
    if from_zero:
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    elif (known := everything[np.isfinite(everything)]).size:
        axes.set_ylim(*_without_outliers(known))
    if len(series) > 1:
        axes.legend(frameon=False)
    return _chart(title, axes)


def _without_outliers(values: Numbers) -> tuple[float, float]:
    """Limits for values of which more is better, so that a few wild ones don't flatten the rest."""
    best, typical = values.max(), np.quantile(values, 0.25)
    worst = max(values.min(), best - max(10 * (best - typical), abs(best), 1))
    margin = 0.05 * (best - worst) or 0.05 * abs(best) or 0.05
    return float(worst - margin), float(best + margin)


def _scatter(cloud: Cloud, winner: int | None) -> Chart:
    axes, weights, front = _axes(), np.maximum(cloud.weights, 1), cloud.front
    x, y = np.unique([weights, cloud.errors], axis=1)
    alpha = float(np.clip(12 / np.sqrt(len(x)), 0.08, 0.6))
    axes.plot(x, y, "o", color=COLOURS[0], alpha=alpha, markersize=3.5, markeredgewidth=0, rasterized=len(x) > 1500)
    axes.step(weights[front], cloud.errors[front], ".-", where="post", color=COLOURS[1], label="best for its size")
    if winner in cloud.ids:
        place = cloud.ids.index(winner or 0)
        axes.plot(weights[place], cloud.errors[place], "*", color="black", markersize=10, label="winner")
    axes.set(xlabel="weights", ylabel=cloud.measure)
    _scale_errors(axes, cloud.errors)
    if (spread := weights.max() / weights.min()) > 10:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if spread < 1000 else (1,)))
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.legend(loc="upper right", framealpha=0.85, edgecolor="none")
    axes.figure.set(dpi=180)
    return _chart("Error against size, as the search scored each network", axes)


def _scale_errors(axes: Axes, errors: Numbers) -> None:
    """Uses a square-root scale if no error is negative. It spreads out the good networks, and can still show 0."""
    top, bottom = (-limit for limit in _without_outliers(-errors))
    if errors.min() >= 0 and top > 5 * bottom:
        axes.set_yscale("function", functions=(lambda y: np.sign(y) * np.sqrt(abs(y)), lambda y: y * abs(y)))
        bottom = errors.min() / 2 or -top / 1000
        axes.set_yticks([float(f"{top * (step / 6) ** 2:.1g}") for step in range(7)])
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axes.set_ylim(bottom, top)


def _stack(symbol: str, numbers: list[int], shares: Mapping[str, Numbers]) -> Chart:
    names = [textwrap.fill(name, 24, max_lines=2, placeholder="…") for name in shares]
    axes = _axes(right=0.9 - 0.012 * max(len(line) for name in names for line in name.split("\n")))
    x = numbers if len(numbers) > 1 else [numbers[0] - 0.5, numbers[0] + 0.5]
    colours = [shade for shade, _ in zip(cycle(SHADES), shares)]
    areas = axes.stackplot(x, [np.resize(100 * each, len(x)) for each in shares.values()], colors=colours, alpha=0.85)
    axes.legend(areas[::-1], names[::-1], loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, handlelength=1)
    axes.set(xlim=(x[0], x[-1]), ylim=(0, 100), ylabel="% of occurrences")
    return _chart(f"What {symbol} becomes", axes)
