"""What every format needs to know of a value on links."""

from collections.abc import Iterator

from ..plan.values import Far, Map, Stored, Value


def matrix_product(term: Value) -> tuple[Value, Value] | None:
    """If a value on links is memory times what the far nodes hold: that memory, and those nodes' values."""
    if isinstance(term, Map) and (term.template.op, term.template.depth, len(term.operands)) == ("multiply", 2, 2):
        for matrix, signals in (term.operands, term.operands[::-1]):
            memory = matrix.operands[0] if isinstance(matrix, Far) else matrix
            is_matrix = isinstance(memory, Stored) and memory.per_link
            if is_matrix and isinstance(signals, Far) and not signals.operands[0].per_link:
                return matrix, signals.operands[0]
    return None


def own_values(value: Value) -> Iterator[Value]:
    """The value itself or, if it lies on links, those of the nodes at their ends that it is made from."""
    if not value.per_link:
        yield value
    for operand in value.operands if value.per_link else ():
        yield from own_values(operand)
