"""Turns Lark's parse tree into `syntax`. Each method is a rule of language.lark."""

import math
from collections.abc import Iterable
from typing import Any

from lark import Token, v_args
from lark.visitors import Transformer_NonRecursive

from ...diagnostics import Place, error
from ...limits import MAX_ITEMS, MAX_NESTING
from . import syntax
from .syntax import Call, Change, Constant, Item, Name, Named, Term


def _flat(parts: Iterable[Any]) -> tuple[Any, ...]:
    """A rule that declares several things at once gives a list."""
    return tuple(each for part in parts for each in (part if isinstance(part, list) else [part]))


@v_args(inline=True)
class SyntaxBuilder(Transformer_NonRecursive[Token, tuple[Named, ...]]):
    def __init__(self, file: str) -> None:
        super().__init__()
        self.file = file

    def __default_token__(self, token: Token) -> Name:
        return Name(str(token), Place(self.file, token.line or 1, token.column or 1))

    def start(self, *parts: Any) -> tuple[Any, ...]:
        return _flat(parts)

    names = parameters = block = start

    def override(self, subjects: Named | list[Named]) -> list[Change]:
        return [Change(subject.name, "override", subject) for subject in _flat([subjects])]

    def extend(self, subject: Named) -> Change:
        return Change(subject.name, "extend", subject)

    def drop(self, head: Name, items: tuple[Item, ...]) -> Change:
        return Change(head, "drop", syntax.Production(head, items))

    def use(self, path: Name) -> Named:
        return syntax.Use(Name(path.text[1:-1], path.place))

    def param(self, name: Name, *values: Constant) -> Named:
        return syntax.Param(name, values)

    def signals(self, keyword: Name, names: tuple[Name, ...]) -> list[Named]:
        return [syntax.Signal(name, keyword.text == "control") for name in names]

    def start_symbol(self, name: Name) -> Named:
        return syntax.Start(name)

    def function(self, name: Name, parameters: tuple[Name, ...] | None, body: Term) -> Named:
        return syntax.Def(name, parameters or (), body)

    def range_gene(self, name: Name, scale: Name, low: Constant, high: Constant, log: Name | None) -> Named:
        return syntax.Gene(name, "real" if scale.text == "real" else "integer", (low, high), bool(log))

    def choice_gene(self, name: Name, *choices: Constant) -> Named:
        return syntax.Gene(name, "choice", choices)

    def symbol(self, name: Name, *attributes: list[Named]) -> Named:
        return syntax.Symbol(name, _flat(attributes))

    def attributes(self, direction: Name, *groups: Any) -> list[Named]:
        typed = zip(groups[::2], groups[1::2], strict=True)
        inherited = direction.text == "inherited"
        return [syntax.Attribute(name, inherited, type) for names, type in typed for name in names]

    def production(self, head: Name, items: tuple[Item, ...], *rest: Any) -> Named:
        weights = [part for part in rest if isinstance(part, Constant)]
        if weights[1:]:
            raise error(weights[1].place, "This production already has a weight. Remove one.")
        tags = tuple(part for part in rest if isinstance(part, Name))
        clauses = _flat(part for part in rest if not isinstance(part, Name | Constant))
        return syntax.Production(head, items, weights[0] if weights else None, tags, clauses)

    def items(self, *items: Item) -> tuple[Item, ...]:
        if len(items) > MAX_ITEMS:
            raise error(items[0].name.place, f"A production may have at most {MAX_ITEMS} items. Split it.")
        return items

    def item(self, *parts: Name) -> Item:
        text, place = parts[-1]
        return Item(Name(text.strip('"'), place), parts[0] if parts[1:] else None, text[0] in '"(),[]')

    new = item

    def equation(self, *parts: Any) -> list[Named]:
        return [syntax.Equation(target, parts[-1]) for target in parts[:-1]]

    def let(self, name: Name, value: Term) -> Named:
        return syntax.Let(name, value)

    def copy(self, *names: Name) -> list[Named]:
        return [syntax.Copy(name) for name in names]

    def node(self, name: Name, parameters: Any, parent: Name | None, *members: Any) -> Named:
        return syntax.Node(name, parameters or (), parent, _flat(members))

    def parameter(self, name: Name, type: Name | None, default: Constant | None) -> Named:
        return syntax.Parameter(name, type, default)

    def memories(self, keyword: Name, *memories: tuple[Name, Name | None, Term]) -> list[Named]:
        role: Any = "transient" if keyword.text == "memory" else keyword.text
        return [syntax.Memory(name, role, signal, initial) for name, signal, initial in memories]

    memory = start

    def output(self, keyword: Name, signal: Name) -> Named:
        return syntax.Output(keyword, signal)

    def apply(self, keyword: Name, body: tuple[syntax.Statement, ...]) -> Named:
        return syntax.Apply(keyword, body)

    def rule(self, name: Name | None, when: Name, guard: Term, body: tuple[syntax.Statement, ...]) -> Named:
        depth = 1 + max((each.depth for each in body if isinstance(each, syntax.Rule)), default=0)
        if depth > MAX_NESTING:
            raise error(when.place, f"Rules may be nested at most {MAX_NESTING} deep. Join guards with 'and'.")
        return syntax.Rule(name or Name("", when.place), guard, body, depth)

    def write(self, name: Name, sign: Name, value: Term) -> Named:
        return syntax.Write(name, sign.text == "+=", value)

    def send(self, keyword: Name, signal: Name, value: Term | None) -> Named:
        return syntax.Send(signal, keyword.text == "reply", value)

    def number(self, *parts: Name | None) -> Constant:
        written = [part for part in parts if part]
        value = float("".join(part.text for part in written))
        if math.isinf(value):
            raise error(written[0].place, "This number is too large. The largest is about 1e308.")
        return Constant(value, written[0].place)

    def word(self, word: Name) -> Constant:
        return Constant(word.text.strip('"'), word.place)

    def flag(self, flag: Name) -> Constant:
        return Constant(flag.text == "true", flag.place)

    def name(self, name: Name) -> Name:
        return name

    def attribute(self, occurrence: Name, attribute: Name) -> Name:
        return Name(f"{occurrence.text}.{attribute.text}", occurrence.place)

    def empty(self, brace: Name) -> Call:
        return Call("{}", brace.place, ())

    def prefix(self, operator: Name, *args: Term) -> Call:
        return Call(*operator, args)

    def infix(self, left: Term, operator: Name, right: Term) -> Call:
        return Call(*operator, (left, right))
