"""What the planner needs to know of a program or an expression, worked out once."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ...grammar.ir.expression import FRESH_NOISE, ZERO, Expr, call, leaf, substitute, walk
from ...grammar.ir.operators import REDUCTIONS
from ...grammar.ir.program import Assign, Let, Memory, Program, expression_of, statements

GUARD = leaf("local", "", type="flag")

_NOW = {"previous": "signal", "was_present": "present"}
_remembered = lru_cache(maxsize=4096)


class Facts(NamedTuple):
    transient: tuple[Memory, ...]
    carried: frozenset[Expr]
    locals: dict[str, Expr]
    controls: tuple[tuple[str, bool], ...]
    """The control signals that it sends, each with whether it goes against the connection."""
    deciding: tuple[tuple[Expr, int], ...]
    """The parameters that a condition reads, with their positions. A plan is made for their values."""
    derived: tuple[Expr, ...]
    """The node's own lasting memory, and all reductions."""
    steady: frozenset[Expr]
    """The reductions that keep their value until a signal or lasting memory changes."""
    read_early: frozenset[str]
    """The transient memory that a statement reads before a later one assigns it."""


@_remembered
def facts(program: Program) -> Facts:
    transient = tuple(memory for memory in program.memories if memory.role == "transient")
    lets = [each for each in statements(program.body) if isinstance(each, Let)]
    locals_ = {each.name: leaf("local", each.name, type=each.value.type) for each in lets}
    evaluated = (*program.expressions, *walk(memory.initial for memory in (*transient, *program.carried)))
    conditions = (expr for expr in evaluated if expr.type == "flag")
    deciding = dict.fromkeys(read for expr in conditions for read in expr.reads if read.op == "parameter")
    reductions = [expr for expr in evaluated if expr.op in REDUCTIONS]
    fleeting = {*reductions, *locals_.values(), *(memory.value for memory in transient)}
    fleeting |= {memory.pending for memory in program.lasting}
    fleeting |= {expr for expr in program.expressions if expr.op in FRESH_NOISE}
    return Facts(
        transient,
        frozenset(memory.value for memory in program.carried),
        locals_,
        tuple(dict.fromkeys((send.signal, send.against) for send in program.sends if send.value is None)),
        tuple((read, program.parameters.index(read.name)) for read in deciding),
        (*(memory.value for memory in program.lasting if memory.signal is None), *reductions),
        frozenset(expr for expr in reductions if fleeting.isdisjoint(expr.args[0].reads)),
        frozenset(_read_early(program)),
    )


def _read_early(program: Program) -> Iterator[str]:
    read: set[Expr] = set()
    for statement in statements(program.body):
        read.update(walk(filter(None, [expression_of(statement)])))
        if isinstance(statement, Assign) and program.memory[statement.memory].value in read:
            yield statement.memory


@_remembered
def signals_compared(expr: Expr) -> tuple[str, ...]:
    """The signals of which `expr` reads the previous cycle's."""
    return tuple(dict.fromkeys(read.signal for read in expr.reads if read.signal and read.op in _NOW))


@_remembered
def needs(amount: Expr, signal: str) -> frozenset[str]:
    """The signals that a link must receive to hold a memory of `signal`, and for `amount` to exist on it."""
    return amount.links | {signal}


@_remembered
def at_rest(expr: Expr, signals: tuple[str, ...]) -> Expr:
    """`expr` on a link where these signals are as they were a cycle before."""
    past = (read for read in expr.reads if read.op in _NOW and read.signal in signals)
    inner = {read: read for read in expr.reads}  # reductions inside it are over other links
    return substitute(expr, inner | {read: leaf(_NOW[read.op], None, read.signal, read.type) for read in past})


@_remembered
def guarded(amount: Expr, surely: bool) -> Expr:
    """`amount` where `GUARD` holds and otherwise 0.

    If it `surely` holds for every real pattern, one factor is set to 0, once a node. Otherwise that won't do, since
    the guard may be there to keep out another factor that isn't finite.
    """
    if surely and amount.op in ("add", "subtract") and amount.links:
        return call(amount.op, *(guarded(part, surely) for part in amount.args))
    if surely and amount.op == "multiply" and amount.links:
        for factor, other in (amount.args, amount.args[::-1]):
            if other.links and all(part.op in ("multiply", "signal", "memory") for part in walk([other])):
                return call("multiply", guarded(factor, surely), other)
    return call("select", GUARD, amount, ZERO)
