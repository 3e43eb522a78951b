"""The config that `syntapse fit` and the estimators run, so that neither needs one written."""

from collections.abc import Mapping
from typing import Any

from syntapse.experiments.config import BUDGETS, Config, load_config

GRAMMAR = "deep"
SECONDS = 10.0


def fit_config(
    task: Mapping[str, Any], search: Mapping[str, Any], grammar: str | None, seed: int, overrides: Mapping[str, Any]
) -> Config:
    """Keys whose value is None keep their defaults."""
    task, search = ({key: value for key, value in keys.items() if value is not None} for keys in (task, search))
    if search.keys().isdisjoint(BUDGETS):
        search["seconds"] = SECONDS
    if search.get("pick") == "best":
        del search["pick"]
    return load_config({"grammar": grammar or GRAMMAR, "seed": seed, "task": task, "search": search}, overrides)
