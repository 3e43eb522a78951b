"""The pattern, or the steps of an episode, that `trace` presents."""

from typing import NamedTuple

import numpy as np

from ....grammar.errors import InputError
from ....interpreter.contract import Array
from ....interpreter.inspect.trace import made_up_pattern
from ...tasks import SupervisedProblem
from .subject import Subject

STEPS = 3
"""How many steps of an episode are followed by default."""


class Chosen(NamedTuple):
    inputs: list[Array]
    targets: list[Array | None]
    """Both have an entry for each step."""
    origin: str
    first: int = 0
    """The steps before this one are presented, but not followed."""


def choose_episode(
    subject: Subject, row: int | None, inputs: str | None, targets: str | None, steps: int | None, first: int | None
) -> Chosen:
    """A training row or episode of the run's task, or a made-up one if there is none. Typed values replace either."""
    if row is not None and (subject.run is None or inputs is not None):
        raise InputError("--row picks a training row of a run, so it needs a run's folder and no --input.")
    typed = {option: typed_steps(option, each) for option, each in (("--input", inputs), ("--target", targets)) if each}
    longest = max(map(len, typed.values()), default=1)
    if longest > 1 and not (steps or subject.spec.remembers):
        raise InputError("Write numbers with commas between them. ';' parts steps, which need --steps here.")
    count = steps or (longest if longest > 1 else STEPS if subject.spec.remembers else 1)
    length = longest if longest > 1 else (first or 0) + count
    made_up = [made_up_pattern(subject.spec, step) for step in range(length)]
    chosen = Chosen([x for x, _ in made_up], [y for _, y in made_up], "a made-up pattern")
    if inputs is not None:
        chosen = chosen._replace(inputs=_stretched("--input", typed_steps("--input", inputs), length))
        chosen = chosen._replace(origin="the given input")
    elif subject.run is not None:
        chosen = _from_task(subject, row, chosen)
    if "--target" in typed:
        given = _stretched("--target", typed["--target"], len(chosen.inputs))
        chosen = chosen._replace(targets=[each if len(each) else None for each in given])
    if first is None:  # the steps that are followed end with the first that can teach anything
        taught = next((step for step, each in enumerate(chosen.targets) if each is not None), 0)
        first = max(0, taught + 1 - count)
    return Chosen(chosen.inputs[: first + count], chosen.targets[: first + count], chosen.origin, first)


def _from_task(subject: Subject, row: int | None, made_up: Chosen) -> Chosen:
    assert subject.run
    try:
        problem = subject.run.task().problem
        if not isinstance(problem, SupervisedProblem):
            raise InputError("The task has no rows.")
    except InputError as error:
        if row is not None:
            raise
        return made_up._replace(origin=f"a made-up pattern ({str(error).rstrip('.')})")
    if not 0 <= (row := row or 0) < len(problem.train):
        raise InputError(f"--row {row}: the training {problem.train.unit} go from 0 to {len(problem.train) - 1}.")
    inputs, targets = np.atleast_2d(*problem.example(row, subject.spec.bounded))
    wanted = [each if subject.spec.ports("target") and np.isfinite(each).all() else None for each in targets]
    return Chosen(list(inputs), wanted, f"training {problem.train.unit.removesuffix('s')} {row}")


def _stretched(option: str, steps: list[Array], length: int) -> list[Array]:
    """A single row stands for every step."""
    if len(steps) not in (1, length):
        raise InputError(f"{option} has {len(steps)} steps, but the episode has {length}.")
    return steps * (length // len(steps))


def typed_steps(option: str, typed: str) -> list[Array]:
    try:
        return [np.array([float(each) for each in step.replace(",", " ").split()]) for step in typed.split(";")]
    except ValueError:
        raise InputError(f"{option} {typed}: write numbers with commas between them, as in {option} 0.5,1.") from None
