"""Attribute grammars, their trees, and the network specifications that trees evaluate to."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from syntapse.grammar.diagnostics import GrammarError
    from syntapse.grammar.grammar import Grammar, load_grammar
    from syntapse.grammar.reading.files import shipped_grammars
    from syntapse.grammar.spec import Spec
    from syntapse.grammar.tree import Gene, Production, Tree

__all__ = ["Gene", "Grammar", "GrammarError", "Production", "Spec", "Tree", "load_grammar", "shipped_grammars"]

# Imported on first use, so that `errors` and `tree` come without Lark and NumPy.
_HOMES = {
    **dict.fromkeys(("Gene", "Production", "Tree"), "tree"),
    **dict.fromkeys(("Grammar", "load_grammar"), "grammar"),
    "GrammarError": "diagnostics",
    "Spec": "spec",
    "shipped_grammars": "reading.files",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
