"""What the planner needs to know of a program or an expression, worked out once."""

from functools import lru_cache
from typing import NamedTuple

from syntapse.grammar.expression import ZERO, Expr, call, leaf, substitute, walk
from syntapse.grammar.operators import REDUCTIONS, Type
from syntapse.grammar.program import Program

GUARD = leaf("local", "", type="flag")

_NOW = {"previous": "signal", "was_present": "present"}
_remembered = lru_cache(maxsize=4096)


class Listening(NamedTuple):
    """How a program depends on one signal."""

    reductions: tuple[Expr, ...]
    looks_back: bool


@_remembered
def listening(program: Program) -> dict[str, Listening]:
    return {
        signal: Listening(
            tuple(expr for expr in program.expressions if expr.op in REDUCTIONS and signal in expr.args[0].links),
            any(expr.op in _NOW and expr.signal == signal for expr in program.expressions),
        )
        for signal in sorted(program.hears)
    }


@_remembered
def controls(program: Program) -> frozenset[str]:
    return frozenset(send.signal for send in program.sends if send.value is None)


@_remembered
def deciding_parameters(program: Program) -> tuple[tuple[Expr, int], ...]:
    """The parameters that a condition reads, with their positions. A plan is made for their values."""
    conditions = (expr for expr in program.expressions if expr.type == "flag")
    reads = dict.fromkeys(read for expr in conditions for read in expr.reads if read.op == "parameter")
    return tuple((read, program.parameters.index(read.name)) for read in reads)


@_remembered
def local(name: str, type: Type) -> Expr:
    return leaf("local", name, type=type)


@_remembered
def signals_compared(expr: Expr) -> tuple[str, ...]:
    """The signals of which `expr` reads the previous cycle's."""
    return tuple(dict.fromkeys(read.signal for read in expr.reads if read.signal and read.op in _NOW))


@_remembered
def at_rest(expr: Expr, signals: tuple[str, ...]) -> Expr:
    """`expr` on a link where these signals are as they were a cycle before."""
    past = (read for read in expr.reads if read.op in _NOW and read.signal in signals)
    inner = {read: read for read in expr.reads}  # reductions inside it are over other links
    return substitute(expr, inner | {read: leaf(_NOW[read.op], None, read.signal, read.type) for read in past})


@_remembered
def guarded(amount: Expr) -> Expr:
    """`amount` where `GUARD` holds and otherwise 0, with the choice made once a node if it can be."""
    if amount.op == "multiply" and amount.links:
        for factor, other in (amount.args, amount.args[::-1]):
            # Only a plain signal or weight may be multiplied by 0: an expression of them could be infinite.
            if other.links and all(part.op in ("multiply", "signal", "memory") for part in walk([other])):
                return call("multiply", guarded(factor), other)
    return call("select", GUARD, amount, ZERO)
