"""What a run notes of its surroundings and its user's functions, to notice when it is resumed under others."""

import platform
from collections.abc import Callable, Mapping
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

from llvmlite.binding import get_host_cpu_name

from ...grammar.errors import InputError
from ..search.config import Config
from ..search.scoring import Final, Fitness, function_name

LIBRARIES = ("syntapse", "numpy", "numba", "llvmlite", "deap", "scikit-learn")


def function_names(config: Config, fitness: Fitness | None, final: Final | None) -> dict[str, str | None]:
    def name(passed: Callable[..., Any] | None, named: str | None) -> str | None:
        if passed is None:
            return named and named.rpartition(":")[2]
        return function_name(passed)

    return {"fitness": name(fitness, config.fitness), "final": name(final, config.final)}


def refuse_other_functions(before: Mapping[str, str | None], now: Mapping[str, str | None]) -> None:
    for role, name in before.items():
        if name is None and now[role] is not None:
            raise InputError(f"The run began without a {role} function of yours, so it can't go on with one.")
        if name != now[role]:
            raise InputError(
                f"The run began with the {role} function '{name}'. Pass it to `resume` again, or name it with "
                f"--set {role}=FILE.py:{name}."
            )


def circumstances(config: Config) -> dict[str, str]:
    """What may differ when a run is resumed, and change its results. That includes a mended fitness file."""
    file = Path((config.fitness or "").rpartition(":")[0])
    return environment() | ({"fitness file": sha256(file.read_bytes()).hexdigest()} if file.is_file() else {})


@cache
def environment() -> dict[str, str]:
    machine = {"python": platform.python_version(), "cpu": f"{platform.machine()} {get_host_cpu_name()}"}
    return machine | {name: version(name) for name in LIBRARIES}
