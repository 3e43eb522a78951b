"""The pure expressions of node programs, as one shared graph.

Equal expressions are one object, so comparing and hashing them costs nothing. Besides the operators and
reductions of `operators.py` and `constant`, an expression is one of these leaves:

| op | name | signal | value |
|---|---|---|---|
| `parameter`, `local` | its name | | a parameter of the node, a value bound by `let` |
| `memory`, `pending` | the memory | if it is per link | the memory, the sum of the additions to it |
| `signal`, `previous` | | the signal | what stands on a link, and stood a cycle before; 0 if absent |
| `present`, `was_present` | | the signal | whether it stands on the link, and did a cycle before |
| `count` | the signal | | the number of links on which the signal can arrive |
| `uniform`, `normal` | a number for each draw in the program | | seeded noise that holds through a presentation |
| `fresh_uniform`, `fresh_normal` | the same | | noise that is drawn again in each cycle |
| `index` | | | the node's channel, or its place among those of its terminal; only in the first value of memory |
| `tap` | | | the link's tap in its window, and 0 with no window; only in the first value of link memory |
| `input`, `target` | | | the node's column of the pattern |
| `training`, `supervised` | | | whether the network learns now, and whether it has targets |
| `sampling` | | | whether noise is drawn now, and doesn't stand at its mean |
| `progress`, `patterns` | | | the share of the epochs that is done, the size of the batch being applied |
| `slot` | a position | | an operand of one of the engine's templates |
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from .operators import OPERATORS, REDUCTIONS, Scalar, Type

NOISE = {"uniform": 0.5, "normal": 0.0, "fresh_uniform": 0.5, "fresh_normal": 0.0}
"""Each kind of noise, and its mean."""
FRESH_NOISE = ("fresh_uniform", "fresh_normal")
LEAVES = frozenset(
    {"parameter", "local", "memory", "pending", "signal", "previous", "present", "was_present", "count"}
    | {*NOISE, "index", "tap", "input", "target", "training", "supervised", "sampling", "progress", "patterns", "slot"}
)
MAX_DEPTH = 150

_interned: WeakValueDictionary[tuple[Any, ...], Expr] = WeakValueDictionary()
_interning = Lock()


class Expr:
    """Build these with `constant`, `leaf` and `call`."""

    __slots__ = ("__weakref__", "args", "depth", "links", "name", "op", "reads", "signal", "type")

    op: str
    type: Type
    args: tuple[Expr, ...]
    name: Any
    """A leaf's name, or a constant's value."""
    signal: str | None
    links: frozenset[str]
    """The signals that a link must receive for this to have a value on it. Empty for a node's own values."""
    reads: tuple[Expr, ...]
    """The leaves and outermost reductions in it, in order of appearance."""
    depth: int

    def __new__(
        cls, op: str, type: Type, args: tuple[Expr, ...] = (), name: Any = None, signal: str | None = None
    ) -> Expr:
        key = (op, type, args, repr(name), signal)  # repr keeps 0.0 from -0.0, and NaN equal to itself
        if (known := _interned.get(key)) is not None:
            return known
        self = object.__new__(cls)
        self.op, self.type, self.args, self.name, self.signal = op, type, args, name, signal
        self.depth = 1 + max((arg.depth for arg in args), default=0)
        if op in LEAVES or op in REDUCTIONS:
            self.links, self.reads = frozenset([signal] if signal else []), (self,)
        else:
            self.links = frozenset().union(*(arg.links for arg in args))
            self.reads = tuple(dict.fromkeys(read for arg in args for read in arg.reads))
        with _interning:  # another thread may have built the same expression meanwhile
            return _interned.setdefault(key, self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Expr, (self.op, self.type, self.args, self.name, self.signal)

    def __repr__(self) -> str:
        parts = [*self.args, *(part for part in (self.name, self.signal) if part is not None)]
        return f"{self.op}({', '.join(map(repr, parts))})"


def constant(value: Scalar | np.generic) -> Expr:
    if isinstance(value, bool | np.bool_):
        return Expr("constant", "flag", name=bool(value))
    if isinstance(value, str):
        return Expr("constant", "word", name=value)
    return Expr("constant", "number", name=float(value))


def leaf(op: str, name: str | int | None = None, signal: str | None = None, type: Type = "number") -> Expr:
    return Expr(op, type, name=name, signal=signal)


def call(op: str, *args: Expr) -> Expr:
    """An operator or a reduction, exactly as given."""
    gives = OPERATORS[op].gives if op in OPERATORS else None
    return Expr(op, gives or args[-1].type, args)


TRUE, FALSE, ZERO, ONE = constant(True), constant(False), constant(0.0), constant(1.0)


def changed(signal: str, tolerance: Expr = ZERO) -> Expr:
    """Whether a link's signal is not as it was a cycle before. Arriving is a change."""
    now, before = (leaf(op, signal=signal, type="flag") for op in ("present", "was_present"))
    moved = call("differs", leaf("signal", signal=signal), leaf("previous", signal=signal), tolerance)
    return call("or", call("not", call("equal", now, before)), moved)


def asks_presence(expr: Expr) -> bool:
    """Whether it is a flag that says only which signals are there."""
    return expr.type == "flag" and all(read.op in ("present", "was_present") for read in expr.reads)


def fold(op: str, *args: Expr) -> Expr:
    """Like `call`, but simplified wherever that keeps the value, NaN included."""
    if op in OPERATORS and all(arg.op == "constant" for arg in args):
        with np.errstate(all="ignore"):
            return constant(OPERATORS[op].compute(*(arg.name for arg in args)))
    first, last = args[0], args[-1]
    if op in ("and", "or"):
        neutral = TRUE if op == "and" else FALSE
        for one, other in ((first, last), (last, first)):
            if one.op == "constant":
                return other if one is neutral else one
    if op == "select" and (first.op == "constant" or args[1] is last):
        return last if first is FALSE else args[1]
    if op == "differs" and first is args[1]:
        return FALSE
    if op == "equal" and first is last and first.type == "flag":
        return TRUE
    if op == "not" and first.op == "not":
        return first.args[0]
    if (op in ("add", "subtract") and last is ZERO) or (op in ("multiply", "divide", "power") and last is ONE):
        return first
    if (op == "add" and first is ZERO) or (op == "multiply" and first is ONE):
        return last
    return call(op, *args)


def substitute(root: Expr, replacements: Mapping[Expr, Expr], build: Callable[..., Expr] = fold) -> Expr:
    """`root` with some of its parts replaced. Reductions that are not replaced themselves are entered."""
    done = dict(replacements)

    def visit(expr: Expr) -> Expr:
        if expr not in done:
            done[expr] = build(expr.op, *map(visit, expr.args)) if expr.args else expr
        return done[expr]

    return visit(root)


def walk(roots: Iterable[Expr]) -> Iterator[Expr]:
    """Every part of the expressions once, arguments before their users."""
    seen: set[Expr] = set()

    def visit(expr: Expr) -> Iterator[Expr]:
        if expr not in seen:
            seen.add(expr)
            for arg in expr.args:
                yield from visit(arg)
            yield expr

    for root in roots:
        yield from visit(root)


def evaluate(root: Expr, read: Callable[[Expr], Any], number: type[np.floating[Any]] = np.float64) -> Any:
    """The value of `root`, with every part rounded to `number`. `read` gives each leaf and reduction."""
    done: dict[Expr, Any] = {}

    def visit(expr: Expr) -> Any:
        if expr not in done:
            if operator := OPERATORS.get(expr.op):
                value = operator.compute(*map(visit, expr.args))
            else:
                value = expr.name if expr.op == "constant" else read(expr)
            done[expr] = number(value) if expr.type == "number" else value
        return done[expr]

    return visit(root)
