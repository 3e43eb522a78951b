"""A run's summary in words."""

import textwrap
from collections.abc import Mapping
from typing import Any

from ..tables.text import counted, listed, number_text

WIDTH = 100
ENDINGS = {
    "target": ", until the target was reached",
    "exhausted": ", until no new network turned up",
    None: " so far",
}


def describe(summary: Mapping[str, Any]) -> str:
    """The text that a command prints for `Run.summary()`."""
    search = (
        f"{counted(summary['generations'], 'generation')} of {summary['grammar']}, "
        f"{counted(summary['evaluations'], 'network')} trained in {summary['seconds']:.1f} s"
    )
    failures = [f"{count:,}: {reason}" for reason, count in summary["failures"].items()]
    rows = [
        ("Task", f"{summary['task']}: {split_text(summary)}"),
        *(("Note", note) for note in summary["notes"]),
        ("Search", search + ENDINGS.get(summary["ending"], "")),
        *([("", f"{summary['episodes']:,} episodes, {summary['steps']:,} steps")] if "episodes" in summary else []),
        *(("Failed", failure) for failure in failures[:3]),
        ("Winner" if summary["ending"] else "Best", summary["tree"]),
        *_winner(summary),
        ("Result", result_text(summary)),
    ]
    lines = [
        textwrap.fill(text, WIDTH, initial_indent=f"{label:8}", subsequent_indent=" " * 8, **_WHOLE_WORDS)
        for label, text in rows
    ]
    return "\n".join([*lines, f"{'Saved':8}{summary['folder']}"] if summary["folder"] else lines)


_WHOLE_WORDS: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}


def _winner(summary: Mapping[str, Any]) -> list[tuple[str, str]]:
    who, weights, members = (
        f"individual {summary['winner']}",
        counted(summary["weights"], "weight"),
        summary["members"],
    )
    if members == [summary["winner"]] and not summary["refitted"]:
        return [("", f"{who}, {weights}, {_merit(summary)}")]
    model = f"the mean of {len(members)} of the fittest networks" if members[1:] else f"individual {members[0]}"
    refitted = ", trained again with the validation rows" * summary["refitted"]
    return [("", f"{who}, {_merit(summary)}"), ("Model", f"{model}{refitted}, {weights}")]


def _merit(summary: Mapping[str, Any]) -> str:
    fitness = f"fitness {number_text(summary['fitness'])}"
    if summary["validation_score"] is None or summary["scored_on"] != "test":
        return fitness
    return f"{fitness}, validation {summary['metric']} {number_text(summary['validation_score'])}"


def split_text(summary: Mapping[str, Any]) -> str:
    """A test score with no rows held out can only have come from a final function's own data."""
    own = "and the final function has test data of its own" if summary["scored_on"] == "test" else "none held out"
    return str(summary["split"]).replace("none held out", own)


def result_text(summary: Mapping[str, Any]) -> str:
    if summary["test_score"] is None:
        return "not scored until the search ends"
    result = f"{summary['scored_on']} {summary['metric']} {number_text(summary['test_score'])}"
    if summary["baseline"] is not None:
        result += f", against {number_text(summary['baseline'])} for {summary['baseline_name'] or 'the baseline'}"
    if "long_range_accuracy" in summary:
        result += f", and accuracy {number_text(summary['long_range_accuracy'])} on the long-range symbol"
    if "solved" in summary:
        result += ": solved" if summary["solved"] else ": not solved"
    if columns := summary["giveaways"]:
        each = "each of " * (len(columns) > 1)
        result += f", but {each}{listed(columns, 3)} alone gives the target: drop it if it isn't known beforehand"
    return result
