"""An agent's unseen episodes: their returns, and a picture of one."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ...grammar.errors import InputError
from ...interpreter import NetworkFailure
from ..environments.spaces import Discrete
from ..runs.reader import Run
from ..tasks.control import NOT_FINITE, ControlTask

FORMATS = (".png", ".svg", ".pdf")
MOST_OBSERVATIONS, MOST_ACTIONS = 8, 4


def _task(run: Run) -> ControlTask:
    if run.spaces is None or not isinstance(task := run.task(), ControlTask):
        raise InputError(
            f"The run's task, '{run.task_facts.name}', is no environment, so it has no agent to play. "
            "Use `syntapse predict` or `syntapse show`."
        )
    return task


def played(run: Run, episodes: int, individual: int | None = None) -> dict[str, Any]:
    """What `play --json` prints. The first episodes are those of the run's test score."""
    task = _task(run)
    returns = task.unseen(run.network(individual), episodes)
    if not np.isfinite(returns).all():
        raise NetworkFailure(NOT_FINITE)
    return {
        "environment": task.name,
        "individual": run.individual(individual).id,
        "mean": float(returns.mean()),
        "deviation": float(returns.std()),
        "returns": returns.tolist(),
    }


def episode_figure(run: Run, individual: int | None = None) -> Figure:
    """The first unseen episode, step by step: what the agent saw, what it did, and its return so far."""
    task = _task(run)
    spaces, episode = task.environment.spaces, task.record(run.network(individual))
    observations = [*zip(spaces.observation_names, episode.observations.T, strict=True)][:MOST_OBSERVATIONS]
    actions = [*zip(spaces.action_names, episode.actions.T, strict=True)][:MOST_ACTIONS]
    rows: list[Any] = [(*each, "#0072b2", spaces.observation) for each in observations]
    rows += [(*each, "#d55e00", spaces.action) for each in actions]
    rows += [("return", episode.rewards.cumsum(), "#009e73", None)]
    figure = Figure((5.4, 0.5 + 0.6 * len(rows)), layout="constrained")
    panels = figure.subplots(len(rows), sharex=True)
    for panel, (name, values, colour, space) in zip(panels, rows, strict=True):
        style = "steps-post" if isinstance(space, Discrete) else "default"
        panel.plot(values, color=colour, linewidth=1, drawstyle=style)
        panel.set_ylabel(name, rotation=0, ha="right", va="center", fontsize=8, parse_math=False)
        panel.tick_params(labelsize=7)
        panel.spines[["top", "right"]].set_visible(False)
        panel.set_facecolor("none")
    panels[-1].set_xlabel("step", fontsize=8)
    figure.align_ylabels()
    return figure


def write_episode(run: Run, path: Path, individual: int | None = None) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"--out {path}: the name must end in one of {', '.join(FORMATS)}.")
    figure = episode_figure(run, individual)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=150)
