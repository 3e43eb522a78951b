"""Drawing a comparison's figures."""

import io
import textwrap
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle, product
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...grammar.trees.drawing import abbreviated
from ..tables.text import number_text
from .plots import CurvePanel, ScorePanel, curve_panels, score_panels
from .results import Comparison
from .tables import LEVEL, marked

Looks = dict[str, dict[str, Any]]
"""For each arm, Matplotlib's keywords for its line."""

COLUMNS = 3
LONGEST_NAME = 32
BANDS = "Lines are means over the repeats, and bands hold the middle half of them."
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""Okabe and Ito's colours, which colour-blind readers can tell apart."""
DASHES = ("-", "--", ":", "-.")
STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
    "text.usetex": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "syntapse",
}
_DRAWING = threading.RLock()


@contextmanager
def styled() -> Iterator[None]:
    """Our style for Matplotlib. Its settings belong to the whole process, so threads take turns."""
    with _DRAWING, matplotlib.rc_context(STYLE):
        yield


def figures(comparison: Comparison) -> dict[str, Figure]:
    """`scores`, `learning` and `search`, less those that would be empty."""
    curves = curve_panels(comparison)
    looks = looks_of(curves)
    with styled():
        drawn = {"scores": _scores(panels)} if (panels := score_panels(comparison)) else {}
        return drawn | {name: _curves(each, looks) for name, each in curves.items()}


def looks_of(curves: Mapping[str, Sequence[CurvePanel]]) -> Looks:
    """An arm has the same line in every panel."""
    leaders = dict.fromkeys(line.arms[0] for panels in curves.values() for panel in panels for line in panel.lines)
    looks = ({"linestyle": dash, "color": colour} for dash, colour in product(DASHES, COLOURS))
    return dict(zip(leaders, cycle(looks)))


def rendered(figure: Figure, format: str) -> bytes:
    """The file has no date in it, so that the same results give the same file."""
    out, undated = io.BytesIO(), {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # an SVG's viewer has more fonts than we do
        figure.savefig(out, format=format, metadata=undated.get(format))
    return out.getvalue()


def draw_scores(axes: Axes, panel: ScorePanel) -> None:
    places = range(len(panel.arms))
    scores = np.concatenate([arm.scores for arm in panel.arms])
    spread = [place + np.linspace(-0.25, 0.25, len(arm.scores) + 2)[1:-1] for place, arm in enumerate(panel.arms)]
    axes.plot(scores, np.concatenate(spread), "o", color=COLOURS[0], alpha=0.4, markersize=3.5, markeredgewidth=0)
    reaches = [arm.interval[1] - arm.mean if arm.interval else 0 for arm in panel.arms]
    axes.errorbar([arm.mean for arm in panel.arms], places, xerr=reaches, fmt="o", color="black", markersize=4)
    if panel.baseline is not None:
        axes.axvline(panel.baseline, color="grey", linestyle="--", linewidth=0.8)
    brief = abbreviated((arm.arm for arm in panel.arms), LONGEST_NAME)
    names = [marked(brief[arm.arm], brief.get(panel.baseline_arm or "")) for arm in panel.arms]
    axes.set_yticks(places, [textwrap.fill(name, 20) for name in names])
    axes.set(xlabel=panel.measure, ylim=(len(places) - 0.5, -0.5))
    plain_ticks(axes.xaxis, characters=24)


def scores_height(panel: ScorePanel) -> float:
    """In inches. Names that take more than one line need taller rows."""
    longest = max(len(marked(arm.arm[:LONGEST_NAME], panel.baseline_arm)) for arm in panel.arms)
    return 0.7 + len(panel.arms) * (0.28 if longest <= 20 else 0.42)


def draw_curves(axes: Axes, panel: CurvePanel, looks: Looks) -> None:
    for line in panel.lines:
        look = looks[line.arms[0]]
        axes.plot(line.x, line.mean, marker="o" if len(line.x) == 1 else "", linewidth=1.4, **look)
        axes.fill_between(line.x, line.low, line.high, color=look["color"], alpha=0.15, linewidth=0)
    axes.set(xlabel=panel.x_label, ylabel=panel.y_label)
    plain_ticks(axes.xaxis, characters=34, integer=True)
    plain_ticks(axes.yaxis)


def plain_ticks(axis: Axis, characters: int | None = None, integer: bool = False) -> None:
    """Whole labels, with no offset or power of ten. Along x, only as many as fit in so many `characters`."""
    for bins in range(5, 0, -1):
        locator = MaxNLocator(bins, steps=[1, 2, 5, 10], integer=integer, min_n_ticks=1 if integer else 2)
        longest = max(len(_tick_text(tick)) for tick in locator.tick_values(*axis.get_view_interval()))
        if characters is None or bins * (longest + 1) <= characters:
            break
    axis.set_major_locator(locator)
    axis.set_major_formatter(lambda tick, _: _tick_text(tick))


def _tick_text(tick: float) -> str:
    return number_text(tick, 10).replace("-", "−")


def _scores(panels: Sequence[ScorePanel]) -> Figure:
    dashed = any(panel.baseline is not None for panel in panels)
    key = f"Dots are repeats. Black is their mean and its {LEVEL} interval." + dashed * "\nDashed: ignoring the inputs."
    figure, axes = _grid([panel.task for panel in panels], 0.5 + max(map(scores_height, panels)), key)
    for each, panel in zip(axes, panels, strict=True):
        draw_scores(each, panel)
    return figure


def _curves(panels: Sequence[CurvePanel], looks: Looks) -> Figure:
    legend_rows = max((len(panel.lines) + 1) // 2 for panel in panels)
    figure, axes = _grid([panel.task for panel in panels], 3.0 + 0.25 * legend_rows, BANDS)
    for each, panel in zip(axes, panels, strict=True):
        draw_curves(each, panel, looks)
        names = abbreviated((" = ".join(line.arms) for line in panel.lines), 50).values()
        place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.2), "ncols": 2}
        each.legend(each.lines, [textwrap.fill(name, 28) for name in names], **place, frameon=False, fontsize=8)
    return figure


def _grid(titles: Sequence[str], height: float, key: str) -> tuple[Figure, list[Axes]]:
    columns, rows = min(len(titles), COLUMNS), -(-len(titles) // COLUMNS)
    figure = Figure(figsize=(1.2 + 3.4 * columns, height * rows), layout="constrained")
    figure.supxlabel(key, fontsize=8, color="dimgrey")
    brief = abbreviated(titles, 64)
    return figure, [
        figure.add_subplot(rows, columns, number, title=textwrap.fill(brief[title], 36))
        for number, title in enumerate(titles, 1)
    ]
