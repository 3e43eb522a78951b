"""Attribute grammars, their trees, and the network specifications that trees evaluate to."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .diagnostics import GrammarError
    from .grammar import Grammar, load_grammar
    from .ir.spec import Spec
    from .language.reading.files import shipped_grammars
    from .trees.production import Gene, Production
    from .trees.tree import Tree

__all__ = ["Gene", "Grammar", "GrammarError", "Production", "Spec", "Tree", "load_grammar", "shipped_grammars"]

# Imported on first use, so that errors and trees can be used without Lark and NumPy.
_HOMES = {
    **dict.fromkeys(("Gene", "Production"), "trees.production"),
    "Tree": "trees.tree",
    **dict.fromkeys(("Grammar", "load_grammar"), "grammar"),
    "GrammarError": "diagnostics",
    "Spec": "ir.spec",
    "shipped_grammars": "language.reading.files",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
