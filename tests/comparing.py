"""Small comparisons, and made-up results."""

from dataclasses import replace

from syntapse.experiments.comparison.analysis import Series
from syntapse.experiments.comparison.records import Outline, RepeatResult
from syntapse.experiments.comparison.results import Comparison
from syntapse.experiments.search.config import load_config


def controls(*texts):
    return {text: {"search": {"fix": {"C": text}}} for text in texts}


def tiny(**overrides):
    """Two arms and two repeats of a few milliseconds. `search__workers=2` overrides search.workers."""
    keys = {
        "seed": 1,
        "repeats": 2,
        "task": {"name": "xor"},
        "training": {"epochs": 10},
        "search": {"population": 3, "generations": 2, "workers": 1, "max_size": 8},
        "compare": {"tune": {}, "figures": "none", "retrains": 2},
        "arms": controls("s t z_a", "z_b"),
    }
    return load_config(keys, {key.replace("__", "."): value for key, value in overrides.items()})


def outcome(comparison):
    """Everything about a comparison that must repeat: all but its times and folders."""
    return [replace(row, seconds=0, training_seconds=0, folder=None) for row in comparison.scores]


def made_up(scores, overlap=0.0, baseline=None, metric="accuracy", task="task", grid=None, **fields):
    """From each arm's list of scores, in which None is a failure."""

    def row(arm, repeat, score):
        if score is None:
            return RepeatResult(task, arm, repeat, repeat, failure="It diverged.")
        curve = [[0, 0.5], [repeat, score]]
        keys = {"fitness": score, "weights": 9, "learning": curve, "search": curve} | fields
        return RepeatResult(task, arm, repeat, repeat, score, metric, "test", **keys)

    series = [
        Series(
            Outline(task, arm, grid or {}, {}, "some rows", [], ["digest"] * len(own), overlap, 1000),
            [row(arm, repeat, score) for repeat, score in enumerate(own, 1)],
        )
        for arm, own in scores.items()
    ]
    return Comparison(load_config({"compare": {"baseline": baseline, "retrains": 2}}), {task: series}, [{}], None)
