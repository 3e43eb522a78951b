"""How much each candidate is trained, and how much is kept for the end. It never depends on the clock."""

import math
from typing import Any

from ..tasks import Problem
from ..tasks.resampling import most_folds
from .config import Config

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
LONGER = (1000, 4)
"""A refit has the search's epochs, and as many again for each so many rows, up to so many times in all."""
MARGIN = 1.25
"""On the time for the last trainings."""
JOINING = 0.7
"""What it takes to join and store a member, in trainings. It is that much only on very wide tables."""


def settled(config: Config, problem: Problem) -> dict[str, Any]:
    """Overrides for the keys that the config leaves open."""
    training, search = config.training, config.search
    keys = _adapted(config, problem) if training.adapt else training.model_dump(include={"rows", "folds"})
    epochs = keys.setdefault("epochs", training.epochs_on(len(problem.train)))
    work = 1.0
    if search.refit:
        known = len(problem.train) + (0 if problem.validation is problem.train else len(problem.validation))
        growth = min(known / min(len(problem.train), keys["rows"] or math.inf), REFIT_GROWTH)
        suited = _lengthened(epochs, known, growth) if training.adapt else epochs
        keys["refit_epochs"] = suited if training.refit_epochs is None else training.refit_epochs
        work = growth * keys["refit_epochs"] / max(epochs, 1)
    overrides = {f"training.{key}": value for key, value in keys.items()} | {"training.adapt": None}
    if search.reserve is None and search.makes_model:
        overrides["search.reserve"] = round(search.most_members * (MARGIN * work + JOINING) / (keys["folds"] or 1), 1)
    return overrides


def _lengthened(epochs: int, rows: int, growth: float) -> int:
    """Few rows, or many epochs, would only be overfitted. `growth` is how many more rows a refit has already."""
    longer = min(1 + rows / LONGER[0], LONGER[1], REFIT_GROWTH / growth)
    return max(epochs, min(round(longer * epochs), EPOCHS[1]))


def _adapted(config: Config, problem: Problem) -> dict[str, Any]:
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
