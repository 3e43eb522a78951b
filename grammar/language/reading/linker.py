"""Merges the declarations of all files into one set of definitions, applying overrides in order."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from ...diagnostics import GrammarError, Place, Report, error
from ...errors import suggestion
from . import syntax
from .syntax import Change, Name, Named

T = TypeVar("T")


@dataclass
class Definitions:
    main: str
    """The main file's name, as places give it."""
    start: Name | None = None
    params: dict[str, syntax.Param] = field(default_factory=dict)
    signals: dict[str, syntax.Signal] = field(default_factory=dict)
    defs: dict[str, syntax.Def] = field(default_factory=dict)
    genes: dict[str, syntax.Gene] = field(default_factory=dict)
    symbols: dict[str, syntax.Symbol] = field(default_factory=dict)
    nodes: dict[str, list[syntax.Node]] = field(default_factory=dict)
    """For each node, its declaration and then its extensions."""
    productions: dict[str, list[syntax.Production]] = field(default_factory=dict)
    """For each production's title, its declaration and then its overrides."""

    def owns(self, name: Name | syntax.Call) -> bool:
        return name.place.file == self.main


def lookup(table: Mapping[str, T], name: Name, what: str) -> T:
    if name.text not in table:
        raise error(name.place, f"Unknown {what} '{name.text}'.{suggestion(name.text, table)}")
    return table[name.text]


def duplicate(name: Name, earlier: Place, fix: str = "Rename or remove one.") -> GrammarError:
    return error(name.place, f"'{name.text}' is already declared at {earlier}. {fix}")


def distinct(names: Iterable[Name], report: Report) -> None:
    seen: dict[str, Name] = {}
    for name in names:
        if (earlier := seen.setdefault(name.text, name)) is not name:
            with report.catching():
                raise duplicate(name, earlier.place)


OVERRIDE_FIX = "Put 'override' before this one to replace it."


def link(declarations: Iterable[Named], main: str, report: Report) -> Definitions:
    definitions = Definitions(main)
    for declaration in declarations:
        with report.catching():
            if isinstance(declaration, Change):
                _declare(definitions, declaration.subject, declaration.verb)
            else:
                _declare(definitions, declaration, None)
    distinct((each.name for each in [*definitions.signals.values(), *definitions.params.values()]), report)
    definitions.params = {name: each for name, each in definitions.params.items() if name not in definitions.signals}
    nodes = (layers[0] for layers in definitions.nodes.values())
    distinct((each.name for each in [*definitions.symbols.values(), *nodes, *definitions.genes.values()]), report)
    return definitions


def _declare(definitions: Definitions, new: Named, verb: str | None) -> None:
    if isinstance(new, syntax.Start):
        if definitions.start and not verb:
            raise duplicate(Name("start", new.name.place), definitions.start.place, OVERRIDE_FIX)
        definitions.start = new.name
        return
    what = type(new).__name__.lower()
    table: dict[str, Any] = getattr(definitions, f"{what}s")
    name = Name(new.title, new.name.place) if isinstance(new, syntax.Production) else new.name
    layered = isinstance(new, syntax.Node | syntax.Production)
    if not verb and name.text in table:
        earlier = table[name.text][0] if layered else table[name.text]
        fixes = {"signal": "Remove one.", "symbol": "Write 'extend symbol' to add attributes to it."}
        raise duplicate(name, earlier.name.place, fixes.get(what, OVERRIDE_FIX))
    if verb and name.text not in table:
        raise error(name.place, f"There is no {what} '{name.text}' to {verb}.{suggestion(name.text, table)}")
    if verb == "drop":
        del table[name.text]
    elif verb and isinstance(new, syntax.Symbol):
        table[name.text] = replace(table[name.text], attributes=table[name.text].attributes + new.attributes)
    elif verb == "extend" and isinstance(new, syntax.Node) and new.parent:
        raise error(new.parent.place, "'extend' can't change what a node extends. Write 'override node'.")
    elif verb == "extend" or (verb and isinstance(new, syntax.Production)):
        table[name.text].append(new)
    else:
        table[name.text] = [new] if layered else new
