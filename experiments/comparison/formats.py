"""Tables as terminal text, Markdown, LaTeX and CSV. In each, users' names stay text."""

import csv
import io
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ..models.export_csv import as_text
from .records import RepeatResult
from .tables import ResultTable, Summary, findings, tables

WIDTH = 110
_MARKDOWN = re.compile(r"[\\`*\[\]|#~$&@:]|<(?! )|>|(?<![^\W_])_|_(?![^\W_])|^[-+]|(?<=www)\.")
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "#$%&_{}"}
    # A bracket or a star that opens a row would be read as an argument of the \\ before it.
    | {mark: f"{{{mark}}}" for mark in "[]*`-"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$", "−": "$-$", "÷": r"$\div$", "\n": " "}
    | {"…": r"\ldots{}"}
)


def describe(summary: Summary) -> str:
    """Text for a terminal. The findings come last, where they stay on the screen."""
    blocks = [
        "\n".join([table.title, *("  ".join(row).rstrip() for row in _aligned(table)), *_wrapped(table.notes)])
        for table in tables(summary)
    ]
    saved = [f"Saved in {summary['folder']}"] if summary["folder"] else []
    return "\n\n".join([*blocks, "\n".join([*_wrapped(findings(summary) + summary["notes"]), *saved])])


def markdown(summary: Summary) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split())).replace("\\: ", ": ")

    blocks = [escaped(each) for each in findings(summary) + summary["notes"]]
    for table in tables(summary):
        header, *rows = _aligned(table, escaped)
        rule = ["-" * (len(cell) - 1) + "-:"[right] for cell, right in zip(header, table.numeric, strict=True)]
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
        blocks += [f"### {escaped(table.title)}", "\n".join(lines), *map(escaped, table.notes)]
    return "\n\n".join(blocks) + "\n"


def latex(summary: Summary) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"(?<!\S)'", "`", text.translate(_LATEX))

    lines = [r"% Needs \usepackage{booktabs}."]
    for table in tables(summary):
        header, *rows = (rf"{' & '.join(row)} \\" for row in _aligned(table, escaped))
        columns = "".join("r" if right else "l" for right in table.numeric)
        caption = escaped(" ".join([f"{table.title}.", *summary["notes"], *table.notes]))
        lines += ["", r"\begin{table}", r"\centering\footnotesize\setlength{\tabcolsep}{3pt}"]
        lines += [rf"\caption{{{caption}}}", rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule"]
        lines += [*rows, r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def scores_csv(rows: Sequence[RepeatResult]) -> str:
    records = list(map(_columns, rows))
    out = io.StringIO()
    writer = csv.DictWriter(out, list({key: None for record in records for key in record}), lineterminator="\n")
    writer.writeheader()
    writer.writerows(map(_without_formulas, records))
    return out.getvalue()


def _columns(row: RepeatResult) -> dict[str, Any]:
    """A column for each plain field, each tuned key and each fresh seed."""
    plain = {key: value for key, value in row.brief.items() if key not in ("tuned", "retrained_scores")}
    retrained = {f"retrained_{number}": score for number, score in enumerate(row.retrained_scores, 1)}
    return plain | dict(row.tuned) | retrained


def _without_formulas(record: Mapping[str, Any]) -> dict[str, Any]:
    return {key: as_text(value) if isinstance(value, str) else value for key, value in record.items()}


def _aligned(table: ResultTable, escaped: Callable[[str], str] = str) -> list[list[str]]:
    """The header and the rows, padded to their columns' widths."""
    rows = [list(map(escaped, row)) for row in (table.header, *table.rows)]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.rjust if right else str.ljust for right in table.numeric]
    return [[pad(cell, width) for cell, pad, width in zip(row, pads, widths, strict=True)] for row in rows]


def _wrapped(paragraphs: Iterable[str]) -> list[str]:
    return [textwrap.fill(each, WIDTH, subsequent_indent="  ", break_on_hyphens=False) for each in paragraphs]
