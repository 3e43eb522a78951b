"""Gathers a node's members from the nodes that it extends, its own declaration and its extensions."""

from dataclasses import dataclass, field, replace
from typing import Any

from ...diagnostics import Report, error
from ...errors import suggestion
from ...ir.operators import Scalar, Type
from ...limits import MAX_NESTING
from ..lowering import described, type_of
from ..reading import syntax
from ..reading.linker import OVERRIDE_FIX, Definitions, distinct, duplicate, lookup
from ..reading.syntax import Name, Named, Rule, Statement

_TYPES: dict[str, Type] = {"number": "number", "flag": "flag", "word": "word"}


@dataclass(frozen=True)
class Parameter:
    name: Name
    type: Type
    default: Scalar | None


@dataclass
class Members:
    name: str
    parameters: dict[str, Parameter] = field(default_factory=dict)
    defs: dict[str, syntax.Def] = field(default_factory=dict)
    memories: dict[str, syntax.Memory] = field(default_factory=dict)
    blocks: dict[str, Any] = field(default_factory=dict)
    """The `output` and the `apply`, under those names."""
    body: list[Statement] = field(default_factory=list)
    rules: dict[str, Rule] = field(default_factory=dict)


def ancestry(name: str, definitions: Definitions) -> list[str]:
    """The node, then what it extends, and so on."""
    chain = [name]
    while parent := definitions.nodes[chain[-1]][0].parent:
        lookup(definitions.nodes, parent, "node")
        if parent.text in chain:
            cycle = " -> ".join([*chain[chain.index(parent.text) :], parent.text])
            raise error(parent.place, f"A node can't extend itself: {cycle}. 'extend node' changes one in place.")
        if len(chain) > MAX_NESTING:
            raise error(parent.place, f"A node may have at most {MAX_NESTING} ancestors.")
        chain.append(parent.text)
    return chain


def gather(name: str, definitions: Definitions, report: Report) -> Members:
    members = Members(name)
    for ancestor in reversed(ancestry(name, definitions)):
        for layer in definitions.nodes[ancestor]:
            distinct((each.name for each in layer.parameters), report)
            for parameter in layer.parameters:
                members.parameters[parameter.name.text] = _parameter(parameter, members)
            for member in layer.members:
                with report.catching():
                    _add(members, member)
    own = [each.name for each in members.parameters.values()] + [each.name for each in members.memories.values()]
    distinct([*(signal.name for signal in definitions.signals.values()), *own], report)
    return members


def _parameter(declared: syntax.Parameter, members: Members) -> Parameter:
    name, default = declared.name, declared.default
    if name.text == "count":
        raise error(name.place, "Every terminal already has 'count', its number of nodes. Choose another name.")
    inherited = members.parameters.get(name.text)
    type: Type = type_of(default.value) if default else inherited.type if inherited else "number"
    if declared.type:
        stated = lookup(_TYPES, declared.type, "type")
        if default and stated != type:
            raise error(default.place, f"'{name.text}' is {described(stated)}, but its default is not.")
        type = stated
    return Parameter(name, type, default.value if default else None)


def _add(members: Members, member: Named) -> None:
    overrides = isinstance(member, syntax.Change)
    if isinstance(member, syntax.Change):
        member = member.subject
    if isinstance(member, Statement) and not overrides:
        _register_rules(members, member)
        members.body.append(member)
        return
    if isinstance(member, syntax.Apply) and not overrides and (earlier := members.blocks.get("apply")):
        members.blocks["apply"] = replace(earlier, body=(*earlier.body, *member.body))
        return
    name = member.name
    tables: dict[type, dict[str, Any]] = {
        syntax.Def: members.defs,
        syntax.Memory: members.memories,
        Rule: members.rules,
    }
    table = tables.get(type(member), members.blocks)
    if not overrides and name.text in table:
        raise duplicate(name, table[name.text].name.place, OVERRIDE_FIX)
    if not name.text:
        raise error(name.place, "Name the rule to override, as in 'override learn: when ...'.")
    if overrides and name.text not in table:
        hint = suggestion(name.text, table) or " Remove 'override'."
        raise error(name.place, f"The node has no '{name.text}' to override.{hint}")
    if isinstance(member, Rule):
        members.body = _replaced(members.body, member)
        members.rules = {}
        for statement in members.body:
            _register_rules(members, statement)
    else:
        table[name.text] = member


def _register_rules(members: Members, statement: Statement) -> None:
    for rule in syntax.nested([statement]):
        if isinstance(rule, Rule) and rule.name.text:
            earlier = members.rules.setdefault(rule.name.text, rule)
            if earlier is not rule:
                raise duplicate(rule.name, earlier.name.place, OVERRIDE_FIX)


def _replaced(body: list[Statement], new: Rule, depth: int = 0) -> list[Statement]:
    def visit(statement: Statement) -> Statement:
        if not isinstance(statement, Rule):
            return statement
        if statement.name.text != new.name.text:
            return replace(statement, body=tuple(_replaced(list(statement.body), new, depth + 1)))
        if depth + new.depth > MAX_NESTING:
            raise error(new.name.place, f"In its place, this nests rules more than {MAX_NESTING} deep.")
        return new

    return [visit(statement) for statement in body]
