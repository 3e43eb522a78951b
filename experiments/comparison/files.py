"""The readable files of a comparison's folder. All are made from its database."""

import json
from pathlib import Path

from ...grammar.errors import InputError
from ..runs import database
from . import formats
from .plan import RUNS
from .results import Comparison

SCORES, MARKDOWN, LATEX, FIGURES = "scores.csv", "tables.md", "tables.tex", "figures"


def refuse_to_overwrite(folder: Path) -> None:
    database.refuse_to_overwrite(folder)
    for name in (RUNS, SCORES, MARKDOWN, LATEX, FIGURES):
        if (folder / name).exists():
            raise InputError(f"A comparison would overwrite {folder / name}. Choose another --out.")


def write_tables(comparison: Comparison, folder: Path) -> None:
    summary = comparison.summary()
    texts = {
        database.SUMMARY: json.dumps(summary, indent=2) + "\n",
        SCORES: formats.scores_csv(comparison.scores),
        MARKDOWN: formats.markdown(summary),
        LATEX: formats.latex(summary),
    }
    for name, text in texts.items():
        database.write_whole(folder / name, text)


def write_figures(comparison: Comparison, folder: Path) -> None:
    if (format := comparison.config.compare.figures) == "none":
        return
    from .figures import figures, rendered

    (folder / FIGURES).mkdir(exist_ok=True)
    for name, figure in figures(comparison).items():
        (folder / FIGURES / f"{name}.{format}").write_bytes(rendered(figure, format))


def remove_figures(folder: Path) -> None:
    """Removes figures that are about to go out of date."""
    for name in ("scores", "learning", "search"):
        for format in ("svg", "pdf"):
            (folder / FIGURES / f"{name}.{format}").unlink(missing_ok=True)
