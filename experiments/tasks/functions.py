"""Users' functions, named in a config as "module:function" or "file.py:function"."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any, cast

import cloudpickle

from ...grammar.errors import InputError, suggestion

_LOADING = RLock()
"""Threads that name one file share one module, which runs once."""


def anchored(reference: str, folder: Path) -> str:
    """The reference with an absolute path if it names a file, taking a relative one to start at `folder`."""
    place, _, name = reference.rpartition(":")
    return f"{(folder / place).absolute()}:{name}" if place.endswith(".py") else reference


def resolve_function(reference: str, travels: bool = False) -> Callable[..., Any]:
    """If it `travels`, a file's code is pickled with it, so that workers need no shared disk."""
    place, _, name = reference.rpartition(":")
    if not place or not name:
        raise InputError(f'\'{reference}\' names no function. Write "module:function" or "file.py:function".')
    if place.endswith(".py"):
        with _LOADING:
            module = _run_file(Path(place).absolute())
        if travels:
            cloudpickle.register_pickle_by_value(module)
    else:
        module = _import(place)
    functions = {key: value for key, value in vars(module).items() if callable(value)}
    if name not in functions:
        raise InputError(f"{place} has no function '{name}'.{suggestion(name, functions)}")
    return cast(Callable[..., Any], functions[name])


def _import(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(f"Can't import '{name}': {error}. Name a file as \"{name}.py:function\".") from error


@cache
def _run_file(path: Path) -> ModuleType:
    # The name is made unique so that a user's `random.py` shadows nothing.
    name = f"{path.stem}_{sha256(bytes(path)).hexdigest()[:8]}"
    spec = importlib.util.spec_from_file_location(name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"There is no file {path}.")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
