"""Drawing a comparison's figures."""

import io
import textwrap
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .plots import CurvePanel, ScorePanel, learning_panels, score_panels, search_panels
from .results import Comparison

COLUMNS = 3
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
    curves = {"learning": learning_panels(comparison), "search": search_panels(comparison)}
    leaders = dict.fromkeys(line.arms[0] for panels in curves.values() for panel in panels for line in panel.lines)
    looks = [{"linestyle": dash, "color": colour} for dash, colour in product(DASHES, COLOURS)]
    look_of = {arm: looks[index % len(looks)] for index, arm in enumerate(leaders)}
    with styled():
        drawn = {"scores": _scores(panels)} if (panels := score_panels(comparison)) else {}
        return drawn | {name: _curves(each, look_of) for name, each in curves.items() if each}


def rendered(figure: Figure, format: str) -> bytes:
    """The file has no date in it, so that the same results give the same file."""
    out, undated = io.BytesIO(), {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # an SVG's viewer has more fonts than we do
        figure.savefig(out, format=format, metadata=undated.get(format))
    return out.getvalue()


def _scores(panels: Sequence[ScorePanel]) -> Figure:
    """Each repeat as a dot, under the mean and its interval. The dashed line is for ignoring the inputs."""
    figure, axes = _grid(len(panels), height=1.0 + 0.3 * max(len(panel.arms) for panel in panels))
    for each, panel in zip(axes, panels, strict=True):
        places = range(len(panel.arms))
        scores = np.concatenate([arm.scores for arm in panel.arms])
        spread = [place + np.linspace(-0.25, 0.25, len(arm.scores) + 2)[1:-1] for place, arm in enumerate(panel.arms)]
        each.plot(scores, np.concatenate(spread), "o", color=COLOURS[0], alpha=0.4, markersize=3.5, markeredgewidth=0)
        reaches = [arm.interval[1] - arm.mean if arm.interval else 0 for arm in panel.arms]
        each.errorbar([arm.mean for arm in panel.arms], places, xerr=reaches, fmt="o", color="black", markersize=4)
        if panel.baseline is not None:
            each.axvline(panel.baseline, color="grey", linestyle="--", linewidth=0.8)
        each.set_yticks(places, [_folded(arm.arm, 24) for arm in panel.arms])
        each.set(title=_folded(panel.task, 36), xlabel=panel.measure, ylim=(len(places) - 0.5, -0.5))
    return figure


def _curves(panels: Sequence[CurvePanel], look_of: dict[str, dict[str, Any]]) -> Figure:
    legend_rows = max((len(panel.lines) + 1) // 2 for panel in panels)
    figure, axes = _grid(len(panels), height=2.9 + 0.2 * legend_rows)
    for each, panel in zip(axes, panels, strict=True):
        handles = []
        for line in panel.lines:
            look = look_of[line.arms[0]]
            handles += each.plot(line.x, line.mean, marker="o" if len(line.x) == 1 else "", linewidth=1.4, **look)
            each.fill_between(line.x, line.low, line.high, color=look["color"], alpha=0.15, linewidth=0)
        names = [_folded(" = ".join(line.arms), 28) for line in panel.lines]
        each.legend(handles, names, loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2, frameon=False, fontsize=8)
        each.set(title=_folded(panel.task, 36), xlabel=panel.x_label, ylabel=panel.y_label)
        each.locator_params(axis="x", integer=True, nbins=6)
    return figure


def _grid(count: int, height: float) -> tuple[Figure, list[Axes]]:
    columns, rows = min(count, COLUMNS), -(-count // COLUMNS)
    figure = Figure(figsize=(1.2 + 3.4 * columns, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def _folded(name: str, width: int) -> str:
    return textwrap.fill(name, width, max_lines=2, placeholder="…")
