"""The config that `syntapse fit` and the estimators run, so that neither needs one written."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..tasks.config import EPISODE_GRAMMAR
from .config import BUDGETS, Config, load_config, overridden

SETTINGS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
GRAMMAR: str = SETTINGS["grammar"]


def fit_config(
    task: Mapping[str, Any], search: Mapping[str, Any], grammar: str | None, seed: int, overrides: Mapping[str, Any]
) -> Config:
    """Keys whose value is None keep their defaults."""
    task, search = ({key: value for key, value in keys.items() if value is not None} for keys in (task, search))
    if search.keys().isdisjoint(BUDGETS):
        search["seconds"] = SETTINGS["seconds"]
    episodic = "episode" in task or overrides.get("task.episode")
    grammar = overrides.get("grammar") or grammar or (EPISODE_GRAMMAR if episodic else GRAMMAR)
    keys = {"grammar": grammar, "seed": seed, "task": task, "training": SETTINGS["training"]}
    search = SETTINGS["search"] | (SETTINGS["ffs1"] if grammar == "ffs1" else {}) | search
    config = load_config(keys | {"search": search}, overrides)
    population = config.search.population
    suited: dict[str, Any] = {"search.elite": population // 2}
    if config.search.pick == "compact":
        suited["search.tournament"] = 2
    own = SETTINGS[config.grammar] if config.grammar in (GRAMMAR, EPISODE_GRAMMAR) else None
    if own and overrides.keys().isdisjoint({"search.start", "search.max_size"}):
        suited |= {"search.max_size": own["max_size"], "search.start": own["start"][:population]}
    return overridden(config, {key: value for key, value in suited.items() if key not in overrides})
