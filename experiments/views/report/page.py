"""Gathers what a report says, and fills the templates with it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ....grammar.errors import InputError
from ....grammar.trees.drawing import abbreviated, shortened
from ...comparison import tables
from ...comparison.results import Comparison, holds_comparison, open_comparison
from ...runs import database
from ...runs.reader import NoWinner, Run, open_run
from ...tables.text import counted, number_text
from ..choices import fitness_meaning, model_text, score_name, winner_reason
from ..inspection.subject import Subject
from ..inspection.timing import MEANINGS
from ..summary import ENDINGS, result_text, split_text
from .charts import comparison_charts, episode_chart, front_chart, search_charts
from .explorer import Exploration, explore
from .plots import front_of, front_plot

REPORT = "report.html"
MOST_ARMS_EXPLORED = 30
LONGEST_TREE = 160

_FOLDER = re.compile(r"^.*[/\\](?=[^/\\]+:\d+:\d+: )", re.MULTILINE)
"""Matches the folder in a grammar error's path. Reports get shared, so they must not reveal local paths."""


class Entry(NamedTuple):
    """A row of the table of individuals, and what opens when it is chosen."""

    key: str
    """It stands for the entry in the page's address."""
    title: str
    cells: list[str]
    exploration: Exploration
    command: str | None = None
    retrains: bool = False
    """Whether the command has to train the network again."""


def write_report(folder: str | os.PathLike[str], out: str | os.PathLike[str] | None = None) -> Path:
    """Writes the report of a run or a comparison, finished or not, by default to report.html in its folder."""
    path = Path(folder) / REPORT if out is None else Path(out)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is HTML, so {path} should end in .html.")
    if holds_comparison(folder):
        page = _filled("comparison.html", _comparison(open_comparison(folder), Path(folder)))
    else:
        with open_run(folder) as run:
            page = _filled("run.html", _run(run))
    path.parent.mkdir(parents=True, exist_ok=True)
    database.write_whole(path, page)
    return path


def _filled(template: str, values: dict[str, Any]) -> str:
    loader = FileSystemLoader(Path(__file__).parent / "templates")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"inline": _inline, "counted": counted, "shortened": shortened, "number": number_text}
    environment.filters["abbreviated"] = lambda names: abbreviated(names, LONGEST_TREE)
    return environment.get_template(template).render(values, meanings=MEANINGS)


def _inline(svg: bytes) -> Markup:
    """An SVG file as an element. Its writer, Matplotlib or Graphviz, has escaped the text in it."""
    element = svg[svg.index(b"<svg") :].decode()
    return Markup(re.sub(r"<!--.*?-->|<(metadata|title|style)\b.*?</\1>", "", element, flags=re.DOTALL))


def _run(run: Run) -> dict[str, Any]:
    values = {
        "title": run.task_facts.name,
        "grammar": run.grammar.name,
        "failures": [(_FOLDER.sub("", reason), count) for reason, count in run.store.failures().items()][:5],
        "settings": _settings(run.config.model_dump(mode="json", include={"seed", "parameters", "training", "search"})),
    }
    try:
        summary = run.summary()
    except NoWinner:
        return values | {"summary": None}
    front, (course, productions) = front_of(run), search_charts(run)
    scored = any(each.score is not None for each in front.values())
    return values | {
        "summary": summary,
        "result": result_text(summary),
        "split": split_text(summary),
        "ending": ENDINGS.get(run.ending, ""),
        "fitness": fitness_meaning(run),
        "reason": winner_reason(run),
        "model": model_text(run),
        "command": _export_command(run),
        "front": front_chart(front_plot(run, front)),
        "episode": episode_chart(run),
        "course": course,
        "productions": productions,
        "header": ["id", "weights", "fitness", *[score_name(run)] * scored],
        "entries": [_individual(run, id, scored) for id in front],
    }


def _individual(run: Run, id: int, scored: bool) -> Entry:
    subject, found = Subject.of(run, id), run.individual(id).evaluation
    score = ["" if found.score is None else number_text(found.score)] * scored
    title = f"Individual {id}{', the winner' * (id == run.picked[0])}: {counted(found.weights, 'weight')}"
    cells = [str(id), f"{found.weights:,}", number_text(found.fitness), *score]
    command, stored = _export_command(run, f" --individual {id}"), run.store.state(subject.seed)
    return Entry(str(id), title, cells, explore(subject), command, retrains=stored is None)


def _export_command(run: Run, choice: str = "") -> str | None:
    """It is for the run's folder, which a report doesn't name. None if the task has no model to export."""
    return f"syntapse export .{choice} --onnx model.onnx" if run.encoding or run.spaces else None


def _settings(keys: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """The config as dotted keys, without unset ones and without the scheduler's address, which is private."""
    found: dict[str, Any] = {}
    for key, value in keys.items():
        if isinstance(value, dict):
            found |= _settings(value, f"{prefix}{key}.")
        elif value not in (None, []) and key != "scheduler":
            found[prefix + key] = value
    return found


def _comparison(comparison: Comparison, folder: Path) -> dict[str, Any]:
    summary, charts = comparison.summary(), comparison_charts(comparison)
    winners = list(_first_winners(comparison, folder))
    fitness = {task: meaning for task, meaning, _ in winners}
    return {
        "title": shortened(", ".join(comparison.series), 80),
        "findings": tables.findings(summary),
        "notes": summary["notes"],
        "tasks": [
            (task["task"], fitness.get(task["task"]), charts[task["task"]], tables.tables(summary | {"tasks": [task]}))
            for task in summary["tasks"]
        ],
        "most": MOST_ARMS_EXPLORED,
        "header": ["task", "arm", "weights"],
        "entries": [entry for *_, entry in winners],
    }


def _first_winners(comparison: Comparison, folder: Path) -> Iterator[tuple[str, str, Entry]]:
    """The task, the meaning of fitness and the winner of each arm's first repeat.

    The best of its repeats would be a choice made by test rows.
    """
    firsts = [arm.rows[0] for arms in comparison.series.values() for arm in arms if arm.rows][:MOST_ARMS_EXPLORED]
    for row in firsts:
        with suppress(InputError), open_run(folder / (row.folder or "")) as run:  # it may have no winner, or be deleted
            arm = tables.marked(row.arm, comparison.config.compare.baseline)
            cells = [row.task, arm, f"{run.winner.evaluation.weights:,}"]
            entry = Entry(f"{row.task}/{row.arm}", f"Arm {arm} on {row.task}", cells, explore(Subject.of(run)))
            yield row.task, fitness_meaning(run), entry
