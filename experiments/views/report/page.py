"""Gathers what a report says, and fills the templates with it."""

import heapq
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ....grammar.errors import InputError
from ....grammar.trees.drawing import shortened
from ...comparison import figures, tables
from ...comparison.results import Comparison, holds_comparison, open_comparison
from ...runs import database
from ...runs.reader import NoWinner, Run, open_run
from ...tables.text import counted
from ..inspection.subject import Subject
from ..inspection.timing import MEANINGS
from ..summary import ENDINGS
from .charts import Chart, run_charts
from .explorer import Exploration, explore

REPORT = "report.html"
BEST = 8
MOST_ARMS_EXPLORED = 30
EFFORT = 48_000
"""The work allowed for the winner's trace. A run's other individuals share as much, a comparison's arms twice it."""
FIGURE_TITLES = {
    "scores": "Scores: each repeat, and the mean with its interval",
    "learning": "Learning curves",
    "search": "The search",
}

_FOLDER = re.compile(r"^.*[/\\](?=[^/\\]+:\d+:\d+: )", re.MULTILINE)
"""Matches the folder in a grammar error's path. Reports get shared, so they must not reveal local paths."""


class IndividualRow(NamedTuple):
    """A row of the table of individuals, and what opens when it is chosen."""

    cells: list[str]
    exploration: Exploration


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
    environment.filters |= {"inline": _inline, "counted": counted, "shortened": shortened}
    return environment.get_template(template).render(values, meanings=MEANINGS)


def _inline(svg: bytes) -> Markup:
    """An SVG file as an element. Its writer, Matplotlib or Graphviz, has escaped the text in it."""
    element = svg[svg.index(b"<svg") :].decode()
    return Markup(re.sub(r"<!--.*?-->|<(metadata|title|style)\b.*?</\1>", "", element, flags=re.DOTALL))


def _run(run: Run) -> dict[str, Any]:
    evaluations, facts = run.evaluations(), run.task_facts
    try:
        summary = run.summary()
    except NoWinner:
        summary = None
    winner = summary["winner"] if summary else None
    working = (id for id, each in evaluations.items() if each.failure is None and id != winner)
    best = [winner, *heapq.nlargest(BEST - 1, working, key=lambda id: evaluations[id].rank)] if winner else []
    scored = any(evaluations[id].score is not None for id in best if id in evaluations)
    course, productions = run_charts(run, evaluations, winner)
    return {
        "title": facts.name,
        "grammar": run.grammar.name,
        "summary": summary,
        "ending": ENDINGS.get(run.ending, ""),
        "failures": [(_FOLDER.sub("", reason), count) for reason, count in run.store.failures().items()][:5],
        "course": course,
        "productions": productions,
        "header": ["individual", "generation", "fitness", *[facts.metric] * scored, "weights"],
        "entries": [_individual(Subject.of(run, id), scored, EFFORT if id == winner else EFFORT / BEST) for id in best],
        "settings": _settings(run.config.model_dump(mode="json", include={"seed", "parameters", "training", "search"})),
    }


def _individual(subject: Subject, scored: bool, effort: float) -> IndividualRow:
    assert subject.individual
    id, generation, found = subject.individual.id, subject.individual.generation, subject.individual.evaluation
    score = ["" if found.score is None else f"{found.score:#.4g}"] * scored
    cells = [str(id), str(generation), f"{found.fitness:.4f}", *score, f"{found.weights:,}"]
    return IndividualRow(cells, explore(subject, effort))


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
    summary, drawn = comparison.summary(), figures.figures(comparison)
    return {
        "title": shortened(", ".join(comparison.series), 80),
        "findings": tables.findings(summary),
        "notes": summary["notes"],
        "charts": [Chart(FIGURE_TITLES.get(name, name), figures.rendered(each, "svg")) for name, each in drawn.items()],
        "tables": tables.tables(summary),
        "most": MOST_ARMS_EXPLORED,
        "header": ["task", "arm", "weights"],
        "entries": list(_first_winners(comparison, folder)),
    }


def _first_winners(comparison: Comparison, folder: Path) -> Iterator[IndividualRow]:
    """The winner of each arm's first repeat. The best of its repeats would be a choice made by test rows."""
    firsts = [arm.rows[0] for arms in comparison.series.values() for arm in arms if arm.rows][:MOST_ARMS_EXPLORED]
    for row in firsts:
        with suppress(InputError), open_run(folder / (row.folder or "")) as run:  # it may have no winner, or be deleted
            cells = [row.task, row.arm, f"{run.winner.evaluation.weights:,}"]
            yield IndividualRow(cells, explore(Subject.of(run), 2 * EFFORT / len(firsts)))
