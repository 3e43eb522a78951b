"""The tasks and arms that a config names, each as overrides of its other keys."""

from collections.abc import Mapping
from itertools import product
from math import prod
from pathlib import Path
from typing import Any
from unicodedata import category, normalize

from ...grammar.errors import InputError, suggestion
from ..search.config import Config

Overrides = dict[str, Any]
"""Values by dotted key, such as `search.fix.C`."""

MAX_COMBINATIONS = 1000
TUNE = "compare.tune"
SHARED = ("arms", "tasks", *(f"compare.{key}" for key in ("baseline", "sweep", "retrains", "figures", "folder")))
"""Keys of the whole comparison, which no task or arm can have its own of."""


def flattened(table: Mapping[str, Any], prefix: str = "") -> Overrides:
    """Nested tables as dotted keys. An inner table that is empty, as in `search.fix = {}`, is a value."""
    flat: Overrides = {}
    for name, value in table.items():
        key = prefix + name
        if isinstance(value, dict) and key != TUNE and (value or "." not in key):
            flat |= flattened(value, f"{key}.")
        else:
            flat[key] = value
    return flat


def combinations(lists: Mapping[str, Any], place: str) -> list[Overrides]:
    for key, values in lists.items():
        if not isinstance(values, list | tuple) or not values:
            raise InputError(f"{place}: {key} needs a list of values, as in [1, 2], not {values!r}.")
        if len(set(map(_written, values))) < len(values):
            raise InputError(f"{place}: {key} has the same value twice.")
    if (count := prod(map(len, lists.values()))) > MAX_COMBINATIONS:
        raise InputError(f"{place} has {count:,} combinations, and the limit is {MAX_COMBINATIONS:,}.")
    return [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]


def label(setting: Overrides) -> str:
    """`rate=0.5, batch=4`. A key is left out where a single text speaks for itself."""
    if len(setting) == 1 and isinstance(text := next(iter(setting.values())), str) and text:
        return " ".join(text.split())
    return ", ".join(f"{key.rpartition('.')[2]}={_written(value)}" for key, value in setting.items())


def tasks_of(config: Config) -> dict[str, Overrides]:
    if not config.tasks:
        task = config.task
        named = Path(task.table or task.environment or task.function or "data").name
        return {task.name or (named if task.table else named.rpartition(":")[2]): {}}
    tasks = {}
    for name, table in config.tasks.items():
        keys = _own_keys(table, "tasks", name)
        tasks[name] = {key if key.split(".")[0] in Config.model_fields else f"task.{key}": keys[key] for key in keys}
    return tasks


def arms_of(config: Config) -> dict[str, Overrides]:
    """Each named arm with each combination of the sweep."""
    named = {name: _own_keys(table, "arms", name) for name, table in config.arms.items()}
    sweep = combinations(flattened(config.compare.sweep), "compare.sweep")
    arms: dict[str, Overrides] = {}
    for (name, keys), setting in product(named.items() or [("", {})], sweep):
        if both := sorted(keys.keys() & setting.keys()):
            raise InputError(f"arms.{name} sets {both[0]}, and so does compare.sweep. Leave it out of one.")
        if (full := normalize("NFC", ", ".join(filter(None, [name, label(setting)])))) in arms:
            raise InputError(f"Two arms are both called '{full}'. Rename one.")
        arms[full] = keys | _own_keys(setting, "compare.sweep", full or "arm")
    if "" in arms:
        raise InputError(
            'The config has nothing to compare. Add arms, as in [arms.continuous] with search.fix.C = "z_b" below it, '
            "or a sweep, as in [compare.sweep] with parameters.rate = [0.1, 0.5]."
        )
    if (baseline := config.compare.baseline) is not None and baseline not in arms:
        raise InputError(f"compare.baseline: there is no arm '{baseline}'.{suggestion(baseline, arms)}")
    return arms


def _own_keys(table: Mapping[str, Any], section: str, name: str) -> Overrides:
    if not name.strip() or "Cc" in map(category, name):
        raise InputError(f"{section}: {name!r} can't be a name. Write one line of text.")
    for key in (keys := flattened(table)):
        if any(f"{key}.".startswith(f"{shared}.") for shared in SHARED):
            raise InputError(f"{section}.{name}: {key} is for the whole comparison. Move it out of this table.")
    return keys


def _written(value: Any) -> str:
    if isinstance(value, dict):
        return " ".join(f"{key}={_written(each)}" for key, each in value.items())
    return str(value).lower() if isinstance(value, bool) else str(value)
