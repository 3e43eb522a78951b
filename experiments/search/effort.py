"""How much each candidate is trained, and how much is kept for the end. It never depends on the clock."""

import math
from typing import Any

import numpy as np

from ...grammar.errors import InputError
from ..tasks import Problem, SupervisedProblem
from ..tasks.control import ControlProblem
from ..tasks.decision import EXPECTED_STRENGTH
from ..tasks.training import Training
from . import shaped_effort
from .config import Config, SearchConfig

PATTERNS_A_SECOND = 12_000
"""What a candidate is shown in all its folds, for each second of the budget. A core then tries some hundreds."""
PATTERNS = (25_000, 5_000_000)
"""The fewest and the most patterns. Without a budget in seconds, a candidate is shown the fewest."""
WIDE = 128
"""With more inputs than this, there are fewer patterns in proportion."""
EPOCHS = (5, 300)
FOLD_EPOCHS = 20
"""No fold is added that would leave each with fewer epochs."""
ENOUGH_TO_VALIDATE = 1000
FEW_ROWS = 40
"""With fewer training rows than this in a class, not counting copies, one split says too little."""
REFIT_GROWTH = 8
"""Refitting uses at most so many times `training.rows`."""
LONGER = (1000, 4)
"""A refit has min(1 + rows / LONGER[0], LONGER[1]) times the search's epochs."""
MARGIN = 1.25
"""The time that is kept for the last trainings, as a multiple of what they are expected to take."""
JOINING = 0.7
"""What it takes to join and store a member, in trainings. It is that much only on very wide tables."""


def settled(config: Config, problem: Problem) -> tuple[Config, list[str]]:
    """The config with the keys that it left open filled in, and notes on any that had to change."""
    training, search, notes = config.training, config.search, []
    if (asked := training.folds or 1) > problem.most_folds:
        training = training.model_copy(update={"folds": problem.most_folds})
        notes.append(f"training.folds is {asked}, but the search used {problem.most_folds}, as {_why_few(problem)}.")
    if problem.inherits and max(training.seeds, search.contender_seeds) > 1:
        raise InputError(
            "training.seeds and search.contender_seeds are for networks that are trained afresh. Here a child goes on "
            "from its parent's weights, so leave them out."
        )
    work = 1.0
    if isinstance(problem, ControlProblem):
        search = _settled_control(training, search, problem)
    elif search.solve:
        raise InputError("search.solve is for an environment. Give a search.target.")
    if training.method == "evolution":
        training = training.model_copy(update={"refit_epochs": training.refit_epochs or training.epochs})
    elif isinstance(problem, SupervisedProblem):
        training, work = _settled_training(training, search, problem)
    if search.reserve is None and search.makes_model:
        reserve = search.most_members * (MARGIN * work + JOINING) / (training.folds or 1) / training.seeds
        search = search.model_copy(update={"reserve": round(reserve, 1)})
    return config.model_copy(update={"training": training, "search": search}), notes


def _settled_control(training: Training, search: SearchConfig, problem: ControlProblem) -> SearchConfig:
    if training.method != "evolution":
        raise InputError('An environment gives no targets to learn from, so training.method must be "evolution".')
    if search.refit or search.members > 1:
        raise InputError("search.refit and search.members are for tables. An agent is one network, as it evolved.")
    target = problem.environment.solved if search.solve and search.target is None else search.target
    return search.model_copy(update={"target": target, "reserve": 0})


def _why_few(problem: Problem) -> str:
    if not (isinstance(problem, SupervisedProblem) and problem.holds_out):
        return "no rows are held out for validation"
    if problem.most_folds == 1:
        return "other rows can't take the place of these validation rows"
    return "every row has then validated once"


def _settled_training(training: Training, search: SearchConfig, problem: SupervisedProblem) -> tuple[Training, float]:
    """Also gives the work of a member's last training, as a multiple of a training in the search."""
    keys: dict[str, Any] = _adapted(training, search, problem) if training.adapt else {"rows": training.rows}
    epochs = keys.setdefault("epochs", training.epochs_on(problem.train.cost))
    if problem.grid and training.epochs is None and training.work is None and (training.adapt or search.seconds):
        keys["work"] = shaped_effort.candidate_work(
            search, problem, keys["rows"], keys.get("folds", training.folds) or 1
        )
    work = 1.0
    if search.refit:
        known = len(problem.train) + problem.holds_out * len(problem.validation)
        growth = min(known / min(len(problem.train), keys["rows"] or math.inf), REFIT_GROWTH)
        suited = _lengthened(epochs, known, growth) if training.adapt else epochs
        keys["refit_epochs"] = suited if training.refit_epochs is None else training.refit_epochs
        work = growth * keys["refit_epochs"] / max(epochs, 1)
        if problem.grid:
            work = shaped_effort.refit_ratio(training.model_copy(update=keys), problem, work, REFIT_GROWTH)
    return training.model_copy(update=keys | {"adapt": False}), work


def _lengthened(epochs: int, rows: int, growth: float) -> int:
    """Few rows, or many epochs, would only be overfitted. `growth` is how many more rows a refit has already."""
    longer = min(1 + rows / LONGER[0], LONGER[1], REFIT_GROWTH / growth)
    return max(epochs, min(round(longer * epochs), EPOCHS[1]))


def _folds_pay(search: SearchConfig, problem: SupervisedProblem) -> bool:
    """On a table, joining members evens out the luck of one split, and the time is better spent on training them.

    That doesn't hold for a single network, a decision rule, series, or a class that few rows validate.
    """
    rows = problem.train
    if problem.grid or rows.unit != "rows" or search.most_members == 1 or problem.metric in EXPECTED_STRENGTH:
        return True
    truth = rows.truth if rows.groups is None else rows.truth[np.unique(rows.groups, return_index=True)[1]]
    return bool((np.unique(truth, return_counts=True)[1].min() if problem.classification else len(truth)) < FEW_ROWS)


def _adapted(training: Training, search: SearchConfig, problem: SupervisedProblem) -> dict[str, Any]:
    patterns = min(max(PATTERNS_A_SECOND * (search.seconds or 0), PATTERNS[0]), PATTERNS[1])
    patterns *= min(1, WIDE / problem.inputs) * (len(problem.train) / problem.train.cost)
    typical, enough = patterns, math.ceil(patterns / EPOCHS[0])
    if problem.grid:
        patterns, typical = shaped_effort.patterns(search, problem)
        enough = shaped_effort.enough_rows(typical)
    rows = min(len(problem.train), training.rows or enough)
    wanted = math.ceil(ENOUGH_TO_VALIDATE / len(problem.validation.truth)) if _folds_pay(search, problem) else 1
    folds = training.folds or max(1, min(problem.most_folds, wanted, int(typical / rows / FOLD_EPOCHS)))
    epochs = min(max(round(patterns / folds / rows), EPOCHS[0]), EPOCHS[1])
    return {
        "epochs": epochs if training.epochs is None else training.epochs,
        "rows": rows if rows < len(problem.train) else training.rows,
        "folds": folds,
    }
