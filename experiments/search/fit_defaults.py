"""The config that `syntapse fit` and the estimators run, so that neither needs one written."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...interpreter.patterns import is_episodes
from ..tasks.archives import is_archive, read_archive
from ..tasks.config import DEFAULT_GRAMMAR, EPISODE_GRAMMAR, SHAPED_GRAMMAR, TaskConfig
from ..tasks.shaped import is_shaped
from .config import BUDGETS, Config, load_config, overridden

SETTINGS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
GRAMMAR: str = SETTINGS["grammar"]
TUNED = (DEFAULT_GRAMMAR, GRAMMAR, EPISODE_GRAMMAR, SHAPED_GRAMMAR)
"""The grammars that have a section of their own."""


def fit_config(
    task: Mapping[str, Any], search: Mapping[str, Any], grammar: str | None, seed: int, overrides: Mapping[str, Any]
) -> Config:
    """Keys whose value is None keep their defaults."""
    task, search = ({key: value for key, value in keys.items() if value is not None} for keys in (task, search))
    if search.keys().isdisjoint(BUDGETS):
        search["seconds"] = SETTINGS["seconds"]
    of_task = {key: value for key, value in overrides.items() if key.startswith("task.")}
    grammar = overrides.get("grammar") or grammar or _suited_grammar(load_config({"task": task}, of_task).task)
    keys = {"grammar": grammar, "seed": seed, "task": task, "training": SETTINGS["training"]}
    own = dict(SETTINGS[grammar]) if grammar in TUNED else {}
    start = {key: own.pop(key) for key in ("start", "max_size")} if "start" in own else {}
    small = own.pop("small", [])
    search = SETTINGS["search"] | own | search
    config = load_config(keys | {"search": search}, overrides)
    population = config.search.population
    suited: dict[str, Any] = {}
    if config.search.pick == "compact":
        suited["search.tournament"] = 2
    if start and overrides.keys().isdisjoint({"search.start", "search.max_size"}):
        trees = small + start["start"] if config.search.max_bytes else start["start"]
        suited |= {"search.max_size": start["max_size"], "search.start": trees[:population]}
    return overridden(config, {key: value for key, value in suited.items() if key not in overrides})


def _suited_grammar(task: TaskConfig) -> str:
    if task.table is not None and is_archive(task.table):
        data = read_archive(Path(task.table), task.target)
        if is_shaped(data, task):
            return SHAPED_GRAMMAR
        if is_episodes(data.inputs):
            return EPISODE_GRAMMAR
    return GRAMMAR if task.default_grammar == DEFAULT_GRAMMAR else task.default_grammar
