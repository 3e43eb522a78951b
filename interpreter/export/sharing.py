"""Computes once what a sum over links and the nodes at their far end both need, such as a softmax's exponentials.

The engine computes it twice, since in vectors that is cheaper than storing it. On a small device it is not.
"""

from ...grammar.ir.expression import Expr, call, leaf, substitute, walk
from ..plan.planning import Routine
from ..plan.values import Far, Fold, Graph, Map, Timeline, Value


def share_terms(routine: Routine, widths: list[int]) -> None:
    """Changes the routine's values in place. What it no longer needs stays, to be pruned."""
    named: dict[Expr, Value] = {}
    terms: dict[Expr, tuple[Fold, int]] = {}
    shared: dict[Fold, list[Value]] = {}
    graph = Graph()

    def name(value: Value) -> Expr:
        while isinstance(value, Fold) and _is_copy(value, widths):
            value = value.operands[0]
        named[read := leaf("local", id(value), type=value.type)] = value
        return read

    def formula(value: Map) -> Expr:
        """In the values of the nodes themselves, be they near or far."""
        operands = [each.operands[0] if isinstance(each, Far) else each for each in value.operands]
        return substitute(value.template, {read: name(operands[read.name]) for read in value.template.reads}, call)

    def mapped(expr: Expr) -> Value:
        return graph.map(expr, [named[read] for read in expr.reads])

    for value in routine.once:
        if isinstance(value, Fold) and value.grid is None:
            for position, (term, links) in enumerate(zip(value.operands, value.fars, strict=True)):
                if isinstance(term, Map) and isinstance(links, int) and term.per_link and _only_far(term):
                    terms.setdefault(formula(term), (value, position))
        elif isinstance(value, Map) and terms and value not in routine.scans:
            whole = formula(value)
            for part in [each for each in walk([whole]) if each in terms and each is not whole][-1:]:
                (fold, position), once = terms[part], mapped(part)
                fold.operands = (*fold.operands[:position], graph.far(once), *fold.operands[position + 1 :])
                shared.setdefault(fold, []).append(once)
                if isinstance(rest := mapped(substitute(whole, {part: name(once)}, call)), Map):
                    value.template, value.operands = rest.template, rest.operands
    order: Timeline = []
    for entry in routine.once:
        order += [*shared.get(entry, ()), entry] if isinstance(entry, Fold) else [entry]
    routine.once = list(dict.fromkeys(order))


def _is_copy(fold: Fold, widths: list[int]) -> bool:
    (links, *others), term = fold.fars, fold.operands[0]
    return not others and isinstance(links, int) and widths[links] == 1 and not term.per_link


def _only_far(term: Map) -> bool:
    """Whether it depends on nothing but the far node, and on what all nodes have alike."""
    plain = (not each.operands[0].per_link if isinstance(each, Far) else not each.per_link for each in term.operands)
    return all(plain) and term.axis is None and term.grid is None
