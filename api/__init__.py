"""Evolve neural networks from attribute grammars."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from syntapse.grammar import Grammar, Spec, Tree, load_grammar
    from syntapse.grammar.errors import InputError
    from syntapse.interpreter import Network, NetworkFailure

# Names are imported on first use, so that the command line starts without NumPy, LLVM or scikit-learn.
_HOMES = {
    "Grammar": "grammar",
    "InputError": "grammar.errors",
    "Network": "interpreter",
    "NetworkFailure": "interpreter",
    "Spec": "grammar",
    "Tree": "grammar",
    "load_grammar": "grammar",
}

__all__ = ["Grammar", "InputError", "Network", "NetworkFailure", "Spec", "Tree", "load_grammar"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'syntapse' has no attribute '{name}'")
    return getattr(import_module(f"syntapse.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
