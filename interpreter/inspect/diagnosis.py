"""Why nodes didn't learn or gave no output: the rule that never fired, what it waited for, and why that never came."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...grammar.formula import formula
from ...grammar.ir.expression import Expr, walk
from ...grammar.ir.program import Add, Assign, Let, Program, Rule, Statement, statements
from ..reference.node import Node


@dataclass(frozen=True)
class Watched(Rule):
    """A rule with an empty rule for each condition of its guard, so that a trace shows which of them ever held."""

    probes: tuple[Rule, ...] = ()


def probed(program: Program) -> Program:
    """A program that behaves the same, and in which every rule is `Watched`."""

    def rewritten(body: Iterable[Statement]) -> Iterator[Statement]:
        for statement in body:
            if isinstance(statement, Rule):
                conditions = _conditions(statement.guard)
                probes = tuple(Rule(each, ()) for each in conditions if each is not statement.guard)
                yield from probes
                yield Watched(statement.guard, tuple(rewritten(statement.body)), statement.name, probes)
            else:
                yield statement

    return replace(program, body=tuple(rewritten(program.body)))


def _conditions(guard: Expr) -> list[Expr]:
    parts, wanted = list(walk([guard])), {guard}
    for part in reversed(parts):
        if part in wanted and part.op == "and":
            wanted |= set(part.args)
    return [part for part in parts if part in wanted and part.op != "and"]


class Evidence(NamedTuple):
    """What a presentation to `probed` programs left behind."""

    nodes: Sequence[Node]
    ran: Sequence[set[int]]
    learned: Sequence[bool]
    stand_ins: Sequence[int]
    """For each node of the network that was asked about, the one of `nodes` that played its part."""

    def stood_for(self, numbers: Container[int]) -> list[int]:
        return [node for node, stand_in in enumerate(self.stand_ins) if stand_in in numbers]


class Finding(NamedTuple):
    nodes: list[int]
    fault: str
    """What is explained: "didn't learn", "gave no output" or, among a trace's causes, "learned"."""
    reasons: tuple[tuple[int, str], ...]
    """Sentences on the first of the nodes, with their depths. Each explains the nearest shallower one before it."""


def diagnose(evidence: Evidence, training: bool) -> list[Finding]:
    """Nodes that stopped at the same rule are explained once, and equal explanations are joined."""
    explained: dict[tuple[str, str, int], tuple[tuple[int, str], ...]] = {}
    amiss: dict[tuple[str, tuple[tuple[int, str], ...]], set[int]] = defaultdict(set)
    for node in evidence.nodes:
        for fault, wanted in _faults(node, evidence, training):
            if (key := (node.program.name, fault, id(_obstacle(node, wanted, evidence)))) not in explained:
                explained[key] = tuple(_reasons(node, wanted, evidence))
            amiss[fault, explained[key]].add(node.number)
    return [Finding(evidence.stood_for(numbers), *case) for case, numbers in amiss.items()]


def _faults(node: Node, evidence: Evidence, training: bool) -> Iterator[tuple[str, Sequence[Statement]]]:
    """What the node failed to do, with the statements that would have done it."""
    if node.program.output and node.output is None:
        yield "gave no output", [send for send in node.program.sends if send.signal == node.program.output]
    adds = [each for each in statements(node.program.body) if isinstance(each, Add)]
    if training and adds and not evidence.learned[node.number]:
        yield "didn't learn", adds


def _obstacle(node: Node, wanted: Sequence[Statement], evidence: Evidence) -> Watched | None:
    """The outermost rule that never fired and holds one of these statements. None if any of them ran."""
    ran, ids = evidence.ran[node.number], set(map(id, wanted))
    if not ran.isdisjoint(ids):
        return None
    idle = (each for each in statements(node.program.body) if isinstance(each, Watched) and id(each) not in ran)
    return next((rule for rule in idle if not ids.isdisjoint(map(id, statements(rule.body)))), None)


class _Lead(NamedTuple):
    """A rule that never fired, and how it bears on the one before."""

    node: Node
    rule: Watched
    opening: str


def _reasons(node: Node, wanted: Sequence[Statement], evidence: Evidence) -> list[tuple[int, str]]:
    if (rule := _obstacle(node, wanted, evidence)) is None:
        return [(0, _ineffective(node, wanted, evidence))]
    reasons: dict[str, int] = {}
    followed: dict[tuple[int, int], bool] = {}  # each rule met, and whether its causes are still being followed
    waiting: list[tuple[int, _Lead | str | tuple[int, int]]] = [(0, _Lead(node, rule, "The"))]
    while waiting:
        depth, lead = waiting.pop()
        if isinstance(lead, str):
            reasons.setdefault(lead, depth)
        elif not isinstance(lead, _Lead):
            followed[lead] = False
        elif (key := (lead.node.number, id(lead.rule))) not in followed:
            followed[key] = True
            conditions, sentence = _waited_for(lead, evidence)
            depth = reasons.setdefault(sentence, depth)  # a chain of like nodes is told once
            causes = list(_causes(lead.node, conditions, evidence))
            waiting += [(depth, key), *((depth + 1, cause) for cause in reversed(causes))]
        elif followed[key]:
            reasons.setdefault(f"That leads back to {lead.node.program.name}: they wait for one another.", depth)
    return [(depth, sentence) for sentence, depth in reasons.items()]


def _ineffective(node: Node, wanted: Sequence[Statement], evidence: Evidence) -> str:
    adds = [each for each in wanted if isinstance(each, Add) and id(each) in evidence.ran[node.number]]
    if not adds:
        return "The rules fired, but there is no connection for them to act on."
    written = "; ".join(f"{add.memory} += {formula(add.value, node.parameters)}" for add in adds)
    return f"The rule fired, but what it added was 0, or too small to change anything: {written}."


def _waited_for(lead: _Lead, evidence: Evidence) -> tuple[list[Expr], str]:
    node, rule, opening = lead
    name = f"rule '{rule.name}'" if rule.name else "rule"
    never = [probe.guard for probe in rule.probes or (rule,) if id(probe) not in evidence.ran[node.number]]
    if settled := [each for each in never if formula(each, node.parameters) == "false"]:
        return [], f"{opening} {name} is turned off by the node's parameters: it needs {formula(settled[0])}."
    text = " and ".join(condition_text(each, node) for each in never or [rule.guard])
    return never, f"{opening} {name} never fired: it waited for {text}{'' if never else ', all in one cycle'}."


def condition_text(condition: Expr, node: Node) -> str:
    """As a grammar file would say it, with the values of the node's parameters put in."""
    return re.sub(r"\b(any|all)\(present\((\w+)\)\)", r"\1(\2)", formula(condition, node.parameters))


def read_by(conditions: list[Expr], node: Node) -> list[Expr]:
    """Every part of the conditions, and of the lets that they use."""
    lets = {each.name: each.value for each in reversed(list(statements(node.program.body))) if isinstance(each, Let)}
    reads = list(walk(conditions))
    for name, value in lets.items():
        if any(read.op == "local" and read.name == name for read in reads):
            reads += walk([value])
    return reads


def _causes(node: Node, conditions: list[Expr], evidence: Evidence) -> Iterator[_Lead | str]:
    """Why the signals and the memory that the conditions read were never as they had to be."""
    reads = read_by(conditions, node)
    for signal in dict.fromkeys(read.signal for read in reads if read.signal and read.op != "memory"):
        yield from _silence(node, signal, evidence)
    for name in dict.fromkeys(read.name for read in reads if read.op == "memory"):
        assigns = [each for each in statements(node.program.body) if isinstance(each, Assign) and each.memory == name]
        if rule := _obstacle(node, assigns, evidence):
            yield _Lead(node, rule, f"'{name}' is set by {node.program.name}, whose")
        elif assigns and node.program.memory[name].role == "carried":
            yield f"'{name}' is carried, so what is assigned to it stands only from the next step."
    if any(read.op == "supervised" and not node.value(read) for read in reads):
        yield "No target was presented."


def _silence(node: Node, signal: str, evidence: Evidence) -> Iterator[_Lead | str]:
    links = [link for link in node.links if signal in link.arriving]
    if not links:
        programs = {each.program for each in evidence.nodes}
        sent = any(send.signal == signal for program in programs for send in program.sends)
        name = f"{node.program.name} {evidence.stand_ins.index(node.number)}"
        yield f"No connection brings {signal} to {name}." if sent else f"No node of this network sends {signal}."
    for link in links:
        sender = evidence.nodes[link.far]
        sends = [send for send in sender.program.sends if (send.signal, send.against) == (signal, link.outgoing)]
        if not sends:
            yield f"{signal} would come from {sender.program.name}, which has no rule that sends it that way."
        elif rule := _obstacle(sender, sends, evidence):
            yield _Lead(sender, rule, f"{signal} would come from {sender.program.name}, whose")
            return
