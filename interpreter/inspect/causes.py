"""Why nodes learned: the rule that fired, the control signals that it heard, and the nodes that sent them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ...grammar.ir.program import Add, Rule, Send, Statement
from ..reference.node import Node
from .diagnosis import Evidence, Finding, condition_text, read_by

Guarded = tuple[Statement, tuple[Rule, ...]]
"""A statement, with the rules around it from the outermost in."""


def causes(evidence: Evidence) -> list[Finding]:
    """Nodes that learned for the same reasons share a finding."""
    alike: dict[tuple[tuple[int, str], ...], set[int]] = defaultdict(set)
    for node in (each for each in evidence.nodes if evidence.learned[each.number]):
        paths = dict.fromkeys(rules for each, rules in _that_ran(node, evidence) if isinstance(each, Add))
        reasons = (reason for rules in paths for reason in _explained(node, rules, "The", evidence, set()))
        if paths:
            alike[tuple(dict.fromkeys(reasons))].add(node.number)
    return [Finding(evidence.stood_for(numbers), "learned", reasons) for reasons, numbers in alike.items()]


def _that_ran(node: Node, evidence: Evidence) -> Iterator[Guarded]:
    def within(body: Iterable[Statement], rules: tuple[Rule, ...]) -> Iterator[Guarded]:
        for each in (each for each in body if id(each) in evidence.ran[node.number]):
            yield from within(each.body, (*rules, each)) if isinstance(each, Rule) else [(each, rules)]

    return within(node.program.body, ())


def _explained(
    node: Node, rules: Sequence[Rule], opening: str, evidence: Evidence, told: set[tuple[str, str]], depth: int = 0
) -> Iterator[tuple[int, str]]:
    """The innermost rule, with any outer conditions on control signals, and then where those signals came from."""
    heard = [(rule, list(_control_senders(node, rule, evidence))) for rule in rules]
    guards = [rule.guard for rule, senders in heard if senders or rule is rules[-1]]
    name = next((f" '{rule.name}'" for rule in reversed(rules) if rule.name), "")
    conditions = " and ".join(condition_text(guard, node) for guard in guards)
    yield depth, f"{opening} rule{name} {f'fired when {conditions}' if rules else 'fires in every cycle'}."
    for signal, sender, path in (each for _, senders in heard for each in senders):
        if (signal, kind := sender.program.name) not in told:
            told.add((signal, kind))
            source = f"{signal} came from {kind} {evidence.stand_ins.index(sender.number)}, whose"
            yield from _explained(sender, path, source, evidence, told, depth + 1)


def _control_senders(node: Node, rule: Rule, evidence: Evidence) -> Iterator[tuple[str, Node, tuple[Rule, ...]]]:
    """Each control signal that the guard reads, with a node that sent it and the rules under which it did."""
    for signal in dict.fromkeys(read.signal for read in read_by([rule.guard], node) if read.signal):
        for link in (link for link in node.links if signal in link.arriving):
            if (pulse := Send(signal, None, link.outgoing)) in (sender := evidence.nodes[link.far]).program.sends:
                yield from ((signal, sender, rules) for each, rules in _that_ran(sender, evidence) if each == pulse)
