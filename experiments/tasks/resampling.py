"""Other ways to divide a problem's training and validation rows. A problem holds no test row."""

from dataclasses import replace

import numpy as np

from . import Problem, Rows
from .metrics import Array


def thinned(problem: Problem, most: int | None) -> Problem:
    """With at most so many rows in each part, spread evenly over the classes or values."""

    def thin(rows: Rows) -> Rows:
        if most is None or len(rows) <= most:
            return rows
        return _among(rows, np.sort(_by_truth(rows)[np.linspace(0, len(rows) - 1, most).astype(int)]))

    train = thin(problem.train)
    validation = train if problem.validation is problem.train else thin(problem.validation)
    return replace(problem, train=train, validation=validation)


def whole(problem: Problem) -> Problem:
    """Trains on the validation rows too, but for those of a class that has no output."""
    if (extra := problem.validation) is problem.train:
        return problem
    rows = _stacked(problem.train, _among(extra, extra.truth < problem.outputs) if problem.classification else extra)
    return replace(problem, train=rows, validation=rows)


def most_folds(problem: Problem) -> int:
    """How many folds it takes for every row to validate once."""
    if not problem.shuffled:
        return 1
    groups = len(problem.train if problem.train.groups is None else np.unique(problem.train.groups))
    return 1 + min(round(len(problem.train) / len(problem.validation)), groups)


def folds(problem: Problem, count: int) -> list[Problem]:
    """The problem itself, and then others in which a share of the training rows validates in turn."""
    shares = most_folds(problem) - 1
    others = []
    for share in range(min(count - 1, shares)):
        held = _places(problem.train) % shares == share
        train = _stacked(_among(problem.train, ~held), problem.validation)
        others.append(replace(problem, train=train, validation=_among(problem.train, held)))
    return [problem, *others]


def _by_truth(rows: Rows) -> Array:
    return np.argsort(rows.truth, kind="stable")


def _places(rows: Rows) -> Array:
    """Each row's place in the order of the targets. A group has one place."""
    places = _by_truth(rows).argsort()
    if rows.groups is None:
        return places
    _, firsts, group = np.unique(rows.groups, return_index=True, return_inverse=True)
    return np.asarray(places[firsts].argsort().argsort()[group])


def _among(rows: Rows, chosen: Array) -> Rows:
    return Rows(rows.inputs[chosen], rows.truth[chosen], None if rows.groups is None else rows.groups[chosen])


def _stacked(first: Rows, second: Rows) -> Rows:
    return Rows(np.vstack([first.inputs, second.inputs]), np.concatenate([first.truth, second.truth]))
