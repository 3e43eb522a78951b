"""The data of a comparison's figures."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .records import Curve, RepeatResult
from .results import Comparison

MOST_POINTS = 100


class Dots(NamedTuple):
    arm: str
    scores: list[float]
    mean: float
    interval: tuple[float, float] | None


class ScorePanel(NamedTuple):
    task: str
    measure: str
    arms: list[Dots]
    baseline: float | None
    """The score of ignoring the inputs."""
    baseline_arm: str | None


class Line(NamedTuple):
    """The mean over repeats, and their quartiles."""

    arms: tuple[str, ...]
    """Arms that behave identically share a line."""
    x: list[float]
    mean: list[float]
    low: list[float]
    high: list[float]


class CurvePanel(NamedTuple):
    task: str
    x_label: str
    y_label: str
    lines: list[Line]


def score_panels(comparison: Comparison) -> list[ScorePanel]:
    summaries, panels = {(each.task, each.arm): each for each in comparison.arms}, []
    for task in comparison.tasks:
        dots = [
            Dots(summary.arm, list(arm.scores.values()), summary.test_score, summary.interval)
            for arm in comparison.series[task.task]
            if (summary := summaries[task.task, arm.outline.arm]).test_score is not None
        ]
        measure = f"{task.scored_on} {task.metric}"
        panels.append(ScorePanel(task.task, measure, dots, task.baseline, comparison.config.compare.baseline))
    return [panel for panel in panels if panel.arms]


def curve_panels(comparison: Comparison) -> dict[str, list[CurvePanel]]:
    """Those of `learning` and of `search`, unless there are none."""
    both = {"learning": learning_panels(comparison), "search": search_panels(comparison)}
    return {name: panels for name, panels in both.items() if panels}


def learning_panels(comparison: Comparison) -> list[CurvePanel]:
    panels = []
    for task in comparison.tasks:
        rows = "training" if task.scored_on == "training" else "validation"
        lines = _lines(comparison, task.task, lambda row: row.learning)
        panels.append(CurvePanel(task.task, "epochs", f"winner's {rows} {task.metric}", lines))
    return [panel for panel in panels if panel.lines]


def search_panels(comparison: Comparison) -> list[CurvePanel]:
    """A panel for each task on which most arms searched."""
    panels = [
        CurvePanel(task, "networks trained", "best fitness", _lines(comparison, task, lambda row: row.search))
        for task in comparison.series
    ]
    return [panel for panel in panels if sum(len(line.x) > 1 for line in panel.lines) * 2 > len(panel.lines)]


def _lines(comparison: Comparison, task: str, curve_of: Callable[[RepeatResult], Curve]) -> list[Line]:
    arms, alike = {arm.outline.arm: arm for arm in comparison.series[task]}, dict[str, list[str]]()
    for summary in (each for each in comparison.arms if each.task == task):
        alike.setdefault(summary.identical_to or summary.arm, []).append(summary.arm)
    return [
        _line(tuple(names), curves)
        for first, names in alike.items()
        if (curves := [curve for row in arms[first].rows if (curve := curve_of(row))])
    ]


def _line(arms: tuple[str, ...], curves: Sequence[Curve]) -> Line:
    """Repeats have points at different x. Each keeps its last value until its next point, and after its end."""
    start = max(curve[0][0] for curve in curves)
    x = np.unique([x for curve in curves for x, _ in curve if x >= start])
    x = x[np.unique(np.linspace(0, len(x) - 1, MOST_POINTS).round().astype(int))]
    heights = [points[points[:, 0].searchsorted(x, "right") - 1, 1] for points in map(np.array, curves)]
    low, high = np.percentile(heights, [25, 75], axis=0)
    return Line(arms, x.tolist(), np.mean(heights, axis=0).tolist(), low.tolist(), high.tolist())
