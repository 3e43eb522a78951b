"""Draws a report's charts as SVG. Each fits a phone, and its key is left to the page, where it covers nothing."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator
from matplotlib.transforms import Bbox

from ....grammar.errors import InputError
from ....interpreter import NetworkFailure
from ...comparison import figures
from ...comparison.figures import COLOURS, plain_ticks, styled
from ...comparison.plots import curve_panels, score_panels
from ...comparison.results import Comparison
from ...comparison.tables import LEVEL, marked
from ...runs.reader import Run
from ..playback import episode_figure
from .plots import FrontPlot, HistoryPlot, Numbers, history_plots, thinned, usage_shares

WIDTH, HEIGHT = 3.8, 2.4
"""In inches."""
MOST_SYMBOLS = 9
SHADES = (*COLOURS[:6], "#f0e442", "#8c6bb1", "#8c510a", "#999999")
FRONT, MODEL, OTHER = COLOURS[0], COLOURS[1], "#9aa5b1"


class Key(NamedTuple):
    mark: str
    """`dot`, `ring`, `star`, `area`, `interval`, or one of Matplotlib's line styles."""
    colour: str
    meaning: str


class Chart(NamedTuple):
    title: str
    svg: bytes
    keys: Sequence[Key] = ()
    targets: Sequence[tuple[int, float, float]] = ()
    """The individuals that can be chosen, each with its place as shares of the width and height from the top left."""
    wide_svg: bytes | None = None
    """The same chart for a screen that has more room."""


def front_chart(plot: FrontPlot) -> Chart:
    keys = [Key("dot", FRONT, "the front, by id"), Key("star", "black", "the winner")]
    with styled():
        axes = _axes(height=2.8)
        if plot.others:
            look = {"alpha": np.clip(12 / math.sqrt(len(plot.others)), 0.1, 0.7), "rasterized": len(plot.others) > 1500}
            axes.plot(*np.transpose(plot.others), "o", color=OTHER, markersize=3, markeredgewidth=0, **look)
            keys.append(Key("dot", OTHER, "other networks"))
        if plot.members:
            axes.plot(
                *np.transpose(plot.members), "o", color=MODEL, markersize=5, fillstyle="none", markeredgewidth=0.8
            )
            axes.axvline(plot.model_weights, color=MODEL, linestyle="--", linewidth=1)
            keys += [Key("ring", MODEL, "joined in the model"), Key("--", MODEL, "the model's size")]
        axes.step(*np.transpose(list(plot.front.values())), "o-", where="post", color=FRONT, markersize=4, linewidth=1)
        axes.plot(*plot.front[plot.winner], "*", color="black", markersize=9)
        _scale_weights(axes)
        _scale_fitness(axes, plot)
        figure = _laid_out(axes)
        _label_front(axes, plot)
        places = (axes.transData - figure.transFigure).transform(list(plot.front.values()))
        targets = [(id, float(x), float(1 - y)) for id, (x, y) in zip(plot.front, places, strict=True)]
        return _chart("Fitness against size", axes, keys)._replace(targets=targets)


def _scale_weights(axes: Axes) -> None:
    least, most = axes.dataLim.intervalx
    margin = max(most / least, 4) ** 0.1
    axes.set(xlabel="weights (logarithmic)", xscale="log", xlim=(least / margin**1.5, most * margin))
    plain_ticks(axes.xaxis, characters=30, integer=True)
    if most > 4 * least:
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if most < 100 * least else (1,), numticks=5))
    axes.xaxis.set_minor_locator(NullLocator())


def _scale_fitness(axes: Axes, plot: FrontPlot) -> None:
    """Shows the whole front and the better half of the rest, by the square root of their distance from the best."""
    fitnesses = [fitness for _, fitness in plot.front.values()]
    best = max(fitnesses)
    gap = best - min([*fitnesses, np.median([fitness for _, fitness in plot.others] or [best])])
    gap = max(gap or abs(best) / 10 or 1, abs(best) * 1e-5)
    top = best + gap / 100
    axes.set_yscale(
        "function", functions=(lambda y: np.sign(y - top) * abs(y - top) ** 0.5, lambda y: top + y * abs(y))
    )
    plain_ticks(axes.yaxis)
    drops = gap * np.linspace(0.1, 1, 5) ** 2
    ticks = [round(best - drop, -math.floor(math.log10(drop / 3))) for drop in drops]
    axes.set(yticks=ticks, ylabel="fitness (stretched near the best)", ylim=(best - 1.2 * gap, top))


def _label_front(axes: Axes, plot: FrontPlot) -> None:
    """An id goes above and to the left of its point, where no network can be. Crowded ones are left out."""
    taken: list[Bbox] = []
    for id in sorted(plot.front, key=lambda id: id != plot.winner):
        text = axes.annotate(str(id), plot.front[id], (-5, 4), textcoords="offset points", ha="right")
        text.set(color=FRONT, fontsize=8)
        if (box := text.get_window_extent().padded(1)).count_overlaps(taken):
            text.remove()
        else:
            taken.append(box)


def search_charts(run: Run) -> tuple[list[Chart], list[Chart]]:
    """The charts of the search's progress, and those of the productions' shares. One generation shows no progress."""
    if len(history := thinned(run.history)) < 2:
        return [], []
    numbers, shares = [each.number for each in history], list(usage_shares(run.grammar, history).items())
    with styled():
        course = [_lines(plot, numbers) for plot in history_plots(history, run.evaluations())]
        return course, [_stack(symbol, numbers, each) for symbol, each in shares[:MOST_SYMBOLS]]


def _lines(plot: HistoryPlot, numbers: list[int]) -> Chart:
    axes, keys = _axes(), []
    for (name, values), colour in zip(plot.series.items(), COLOURS[2 - len(plot.series) :], strict=False):
        axes.plot(numbers, values, color=colour, marker="o" if len(numbers) <= 15 else "", markersize=3)
        keys.append(Key("-", colour, name))
    everything = np.array(list(plot.series.values()))
    if plot.from_zero:
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    else:
        axes.set_ylim(*_without_outliers(everything[np.isfinite(everything)]))
    return _by_generation(plot.title, plot.y_label, axes, keys)


def _without_outliers(values: Numbers) -> tuple[float, float]:
    """Limits for values of which more is better, so that a few wild ones don't flatten the rest."""
    best, typical = values.max(), np.quantile(values, 0.25)
    worst = max(values.min(), best - max(10 * (best - typical), abs(best), 1))
    margin = 0.05 * (best - worst) or 0.05 * abs(best) or 0.05
    return float(worst - margin), float(best + margin)


def _stack(symbol: str, numbers: list[int], shares: Mapping[str, Numbers]) -> Chart:
    axes, keys = _axes(), [Key("area", shade, name) for shade, name in zip(cycle(SHADES), shares)]
    axes.stackplot(numbers, [100 * each for each in shares.values()], colors=[key.colour for key in keys])
    axes.set(xlim=(numbers[0], numbers[-1]), ylim=(0, 100))
    return _by_generation(f"What {symbol} becomes", "% of occurrences", axes, keys)


def _by_generation(title: str, y_label: str, axes: Axes, keys: Sequence[Key]) -> Chart:
    axes.set(xlabel="generation", ylabel=y_label)
    plain_ticks(axes.xaxis, characters=30, integer=True)
    plain_ticks(axes.yaxis)
    return _chart(title, axes, keys)


def episode_chart(run: Run) -> Chart | None:
    """None if the task is no environment, or is one that can't be played here."""
    with styled(), suppress(InputError, NetworkFailure):
        figure, drawn = episode_figure(run), []
        for width in (WIDTH, 3 * WIDTH):
            figure.set_figwidth(width)
            drawn.append(figures.rendered(figure, "svg"))
        meanings = "what the agent saw", "what it did", "its return so far"
        keys = [Key("-", colour, meaning) for colour, meaning in zip(COLOURS, meanings, strict=False)]
        return Chart("The first test episode", drawn[0], keys, wide_svg=drawn[1])
    return None


def comparison_charts(comparison: Comparison) -> dict[str, list[Chart]]:
    """By task: its scores, its learning curves and its search, less those that would be empty."""
    found: dict[str, list[Chart]] = {task: [] for task in comparison.series}
    with styled():
        for task, chart in (*_score_charts(comparison), *_curve_charts(comparison)):
            found[task].append(chart)
    return found


def _score_charts(comparison: Comparison) -> Iterator[tuple[str, Chart]]:
    for panel in score_panels(comparison):
        figures.draw_scores(axes := _axes(figures.scores_height(panel)), panel)
        keys = [Key("dot", COLOURS[0], "a repeat"), Key("interval", "black", f"the mean and its {LEVEL} interval")]
        chance = [Key("--", "grey", "ignoring the inputs")] * (panel.baseline is not None)
        yield panel.task, _chart("Scores", axes, keys + chance)


def _curve_charts(comparison: Comparison) -> Iterator[tuple[str, Chart]]:
    curves, baseline = curve_panels(comparison), comparison.config.compare.baseline
    looks = figures.looks_of(curves)
    for name, panel in ((name, panel) for name, panels in curves.items() for panel in panels):
        figures.draw_curves(axes := _axes(), panel, looks)
        keys = [
            Key(look["linestyle"], look["color"], " = ".join(marked(arm, baseline) for arm in line.arms))
            for line, look in ((line, looks[line.arms[0]]) for line in panel.lines)
        ]
        bands = Key("area", "#d9dee4", "the middle half of the repeats, around their mean")
        yield panel.task, _chart(name.capitalize(), axes, [*keys, bands])


def _axes(height: float = HEIGHT) -> Axes:
    axes = Figure(figsize=(WIDTH, height), dpi=180).add_subplot()
    axes.grid(axis="y", color="#e4e7eb", linewidth=0.6)
    axes.set_axisbelow(True)
    return axes


def _laid_out(axes: Axes) -> Figure:
    """Fits the margins to the labels. Matplotlib's automatic layouts would double the time to draw."""
    figure = axes.figure
    assert isinstance(figure, Figure)
    widths = [label.get_window_extent().width for label in axes.get_yticklabels()]
    left, height = max(widths, default=0) / figure.dpi + (0.38 if axes.get_ylabel() else 0.2), figure.get_figheight()
    figure.subplots_adjust(min(left / WIDTH, 0.7), 0.45 / height, 0.94, 1 - 0.1 / height)
    return figure


def _chart(title: str, axes: Axes, keys: Sequence[Key]) -> Chart:
    return Chart(title, figures.rendered(_laid_out(axes), "svg"), keys)
