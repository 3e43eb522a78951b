"""From the name in a config to an environment."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ...grammar.errors import InputError, suggestion
from ...grammar.node_file import load_nodes
from .compiled import SHIPPED, CompiledEnvironment, shipped_environments
from .environment import Environment
from .gymnasium_adapter import GymnasiumEnvironment, make_registered
from .spaces import Spaces


def names_function(name: str) -> bool:
    """Gymnasium's ids may hold a colon too, as in `module:Name-v0`."""
    return ":" in name and name.rpartition(":")[2].isidentifier()


def load_environment(
    name: str, options: Mapping[str, Any], factory: Callable[..., Any] | None = None, spaces: Spaces | None = None
) -> Environment:
    """A shipped environment, a `.ag` file, a Gymnasium id, or what `factory` makes. Known `spaces` save measuring."""
    if factory is not None:
        return GymnasiumEnvironment(name, partial(factory, **options), spaces)
    if name in shipped_environments():
        return CompiledEnvironment(name, load_nodes(SHIPPED / f"{name}.ag"), options)
    if name.endswith(".ag"):
        return CompiledEnvironment(Path(name).stem, load_nodes(Path(name)), options)
    try:
        return GymnasiumEnvironment(name, partial(make_registered, name, **options), spaces)
    except InputError as error:
        raise InputError(f"{error}{suggestion(name, shipped_environments())}") from error
