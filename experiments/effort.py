"""How much each candidate is trained, and how much is kept for the end. It never depends on the clock."""

import math
from typing import Any

from syntapse.experiments.config import Config
from syntapse.experiments.resampling import most_folds
from syntapse.experiments.tasks import Problem

PATTERNS_A_SECOND = 12_000
"""What a candidate is shown in all its folds, for each second of the budget. A core then tries some hundreds."""
PATTERNS = (25_000, 5_000_000)
"""The fewest, which is also the number without a budget in seconds, and the most."""
WIDE = 128
"""With more inputs than this, there are fewer patterns in proportion."""
EPOCHS = (5, 300)
FOLD_EPOCHS = 20
"""No fold is added that would leave each with fewer epochs."""
ENOUGH_TO_VALIDATE = 1000
REFIT_GROWTH = 8
"""Refitting uses at most so many times `training.rows`."""
MARGIN = 1.5
"""On the time for the last trainings, as the fittest networks tend to be among the slowest."""
JOINING = 0.7
"""What it takes to join and store a member, in trainings. It is that much only on very wide tables."""


def settled(config: Config, problem: Problem) -> dict[str, Any]:
    """Overrides for the keys that the config leaves open."""
    training, search = config.training, config.search
    if training.adapt:
        training = training.model_copy(update=_adapted(config, problem))
    keys = {"epochs": training.epochs_on(len(problem.train)), "rows": training.rows, "folds": training.folds}
    overrides: dict[str, Any] = {f"training.{key}": value for key, value in keys.items()} | {"training.adapt": None}
    if search.reserve is None and search.makes_model:
        searched = min(len(problem.train), training.rows or math.inf)
        growth = min((len(problem.train) + len(problem.validation)) / searched, REFIT_GROWTH) if search.refit else 1
        members = search.members if search.pick == "best" else 1
        overrides["search.reserve"] = round(members * (MARGIN * growth + JOINING) / (training.folds or 1), 1)
    return overrides


def _adapted(config: Config, problem: Problem) -> dict[str, int | None]:
    training = config.training
    patterns = min(max(PATTERNS_A_SECOND * (config.search.seconds or 0), PATTERNS[0]), PATTERNS[1])
    patterns *= min(1, WIDE / problem.inputs)
    rows = min(len(problem.train), training.rows or math.ceil(patterns / EPOCHS[0]))
    wanted = math.ceil(ENOUGH_TO_VALIDATE / len(problem.validation))
    folds = training.folds or max(1, min(most_folds(problem), wanted, int(patterns / rows / FOLD_EPOCHS)))
    epochs = min(max(round(patterns / folds / rows), EPOCHS[0]), EPOCHS[1])
    return {
        "epochs": epochs if training.epochs is None else training.epochs,
        "rows": rows if rows < len(problem.train) else training.rows,
        "folds": folds,
    }
