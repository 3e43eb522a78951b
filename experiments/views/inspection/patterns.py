"""The pattern that `trace` presents."""

from typing import NamedTuple

import numpy as np

from ....grammar.errors import InputError
from ....interpreter.contract import Array
from ....interpreter.inspect.trace import made_up_pattern
from ...tasks import SupervisedProblem
from .subject import Subject


class Chosen(NamedTuple):
    inputs: Array
    targets: Array
    origin: str


def choose_pattern(subject: Subject, row: int | None, inputs: str | None, targets: str | None) -> Chosen:
    """A training row of the run's task, or a made-up pattern if there is none. Typed values replace either."""
    if row is not None and (subject.run is None or inputs is not None):
        raise InputError("--row picks a training row of a run, so it needs a run's folder and no --input.")
    chosen = Chosen(*made_up_pattern(subject.spec), "a made-up pattern")
    if inputs is not None:
        chosen = chosen._replace(inputs=numbers("--input", inputs), origin="the given input")
    elif subject.run is not None:
        try:
            problem = subject.run.task().problem
            if not isinstance(problem, SupervisedProblem):
                raise InputError("The task has no rows.")
        except InputError as error:
            if row is not None:
                raise
            chosen = chosen._replace(origin=f"a made-up pattern ({str(error).rstrip('.')})")
        else:
            if not 0 <= (row := row or 0) < len(problem.train):
                raise InputError(f"--row {row}: the training rows go from 0 to {len(problem.train) - 1}.")
            wanted = problem.targets(subject.spec.bounded)[row] if subject.spec.ports("target") else chosen.targets
            chosen = Chosen(problem.train.inputs[row], wanted, f"training row {row}")
    return chosen if targets is None else chosen._replace(targets=numbers("--target", targets))


def numbers(option: str, typed: str) -> Array:
    try:
        return np.array([float(each) for each in typed.replace(",", " ").split()])
    except ValueError:
        raise InputError(f"{option} {typed}: write numbers with commas between them, as in {option} 0.5,1.") from None
