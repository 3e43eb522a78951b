"""A run as a notebook shows it."""

from typing import Any

from ....grammar.trees.drawing import rendered
from ....interpreter.drawing.picture import network_picture
from ...runs.records import Generation
from ...runs.run import Run
from .subject import Subject


def history_frame(run: Run) -> Any:
    import pandas as pd

    history = pd.DataFrame(run.history, columns=Generation._fields)
    usage = pd.DataFrame(list(history["usage"]), columns=[each.name for each in run.grammar.productions])
    frame = history.drop(columns=["usage", "population"]).join(usage.fillna(0).astype(int))
    return frame.set_index("number").rename_axis("generation")


def winner_svg(run: Run) -> str | None:
    """None while there is no winner, which makes a notebook fall back on text."""
    if (latest := run.store.latest()) is None or latest.best_id is None:
        return None
    subject = Subject.of(run)
    return rendered(network_picture(subject.spec, subject.stored(), subject.names).graph, "svg").decode()
