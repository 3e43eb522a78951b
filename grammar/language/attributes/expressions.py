"""Types the expressions of equations and compiles them to closures over a frame.

A frame is the list of values that one production of a tree works with. It ends with the values of the
grammar's params, last one first, and the tree's `Census`.
"""

import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from ...diagnostics import Place, error
from ...errors import suggestion
from ...ir.operators import OPERATORS
from ...ir.windows import Taps
from ..lowering import Context, Lowering, check_arity, mismatch, type_of
from ..nodes.compiler import Kind
from ..reading.linker import lookup
from ..reading.syntax import Call, Constant, Name, Term
from ..words import Origin
from .sets import Census, Wiring, join

Frame = list[Any]
Compute = Callable[[Frame], Any]
CENSUS = -1
SETS = ("nodes", "connections")
WINDOWS = ("window", "paired_window")
WIRINGS = ("connect", "pair", "spread", "gather", *WINDOWS)
MEASURES = ("size", "rows", "columns", "channels")
BUILTINS = (*MEASURES, "taps", "sending", "hearing", *WIRINGS)
# NumPy's are ten times slower on scalars.
_QUICK: dict[str, Callable[..., Any]] = {"maximum": max, "minimum": min, "not": operator.not_}


@dataclass(frozen=True)
class CompiledTerm:
    type: str
    """An attribute's type, `empty` for `{}`, `signal` or `taps`."""
    compute: Compute
    needs: frozenset[int] = frozenset()
    """The slots that must be filled first."""
    slot: int = 0
    """Not 0 if it is simply what one slot holds."""
    constant: Any = None
    origins: frozenset[Origin] = frozenset()
    """Where a word can come from."""
    depth: int = 1
    cost: int = 1
    """A def computes an argument each time that it uses it, so nested calls multiply this."""

    def fits(self, type: str) -> bool:
        return self.type == type or (self.type == "empty" and type in SETS)


Scope = Mapping[str, CompiledTerm | None]


def stored(type: str, slot: int, origin: Origin) -> CompiledTerm:
    return CompiledTerm(type, operator.itemgetter(slot), frozenset([slot]), slot, origins=frozenset([origin]))


def fixed(type: str, constant: Any) -> CompiledTerm:
    origins: frozenset[Origin] = frozenset([constant] if type == "word" else [])
    return CompiledTerm(type, lambda frame: constant, constant=constant, origins=origins)


def derived(type: str, compute: Compute, *args: CompiledTerm) -> CompiledTerm:
    needs = frozenset().union(*(arg.needs for arg in args))
    depth, cost = max(arg.depth for arg in args), sum(arg.cost for arg in args)
    return CompiledTerm(type, compute, needs, depth=depth + 1, cost=cost + 1)


def combined(type: str, function: Callable[..., Any], *args: CompiledTerm) -> CompiledTerm:
    first, second = args[0].compute, args[-1].compute
    i, j = args[0].slot, args[-1].slot
    if len(args) == 1:
        return derived(type, lambda frame: function(first(frame)), *args)
    if i and j:
        return derived(type, lambda frame: function(frame[i], frame[j]), *args)
    return derived(type, lambda frame: function(first(frame), second(frame)), *args)


def union(left: CompiledTerm, right: CompiledTerm) -> CompiledTerm:
    return combined(left.type, join if left.type == "connections" else operator.or_, left, right)


def require(value: CompiledTerm, type: str, place: Place, user: str) -> CompiledTerm:
    if not value.fits(type):
        raise mismatch(place, user, type, value.type)
    return value


class AttributeLowering(Lowering[CompiledTerm]):
    def __init__(self, context: Context, kinds: Mapping[str, Kind | None]) -> None:
        super().__init__(context)
        self.kinds = kinds
        self.params = {
            name: replace(stored(type_of(param.values[0].value), -2 - index, ("param", name)), needs=frozenset())
            for index, (name, param) in enumerate(context.definitions.params.items())
        }

    def builtins(self) -> Iterable[str]:
        return BUILTINS

    def constant(self, term: Constant) -> CompiledTerm:
        return fixed(type_of(term.value), term.value)

    def name(self, term: Name, scope: Scope) -> CompiledTerm:
        text, definitions = term.text, self.context.definitions
        if text in self.params:
            self.context.params_read.add(text)
            return self.params[text]
        if text in definitions.signals:
            return fixed("signal", text)
        hint = name_hint(text, [*scope, *self.params])
        if self.expanding:
            hint += " A def sees only its arguments, params and signals."
        elif any(choice.value == text for gene in definitions.genes.values() for choice in gene.values):
            hint = f' A word goes in quotes: "{text}".'
        elif text.partition(".")[0] in (*definitions.symbols, *definitions.nodes, *definitions.genes):
            hint = occurrence_hint(text, scope) or hint
        raise error(term.place, f"Unknown {'attribute' if '.' in text else 'name'} '{text}'.{hint}")

    def operator(self, op: str, call: Call, args: list[CompiledTerm]) -> CompiledTerm:
        if op == "subtract" and args[0].fits("nodes"):
            return self._on_sets(call, *args)
        takes, gives = OPERATORS[op].takes, OPERATORS[op].gives
        free = [arg.type for arg, type in zip(args, takes, strict=True) if type is None and arg.type != "empty"]
        shared = free[0] if free else "empty"
        for arg, type, term in zip(args, takes, call.args, strict=True):
            require(arg, type or shared, term.place, call.text)
        if shared == "signal":
            raise error(call.place, f"'{call.text}' can't take a signal here: only a node sees its value.")
        if op == "select":
            condition, then, otherwise = (arg.compute for arg in args)
            value = derived(shared, lambda frame: then(frame) if condition(frame) else otherwise(frame), *args)
            return replace(value, origins=args[1].origins | args[2].origins)
        if op == "equal":
            self._note_comparison(call, args)
        return combined(gives or shared, _QUICK.get(op, OPERATORS[op].compute), *args)

    def _note_comparison(self, call: Call, args: list[CompiledTerm]) -> None:
        if args[0].type in (*SETS, "empty"):
            raise error(call.place, "Sets can't be compared. Compare their sizes, as in 'size(a - b) == 0'.")
        for word, other, term in zip(args, args[::-1], call.args, strict=True):
            if isinstance(word.constant, str) and other.constant is None:
                self.context.words.compare(term.place, word.constant, other.origins)

    def measure(self, value: CompiledTerm) -> tuple[int, int]:
        return value.depth, value.cost

    def builtin(self, call: Call, scope: Scope) -> CompiledTerm | None:
        if call.text == "{}":
            return fixed("empty", 0)
        if call.text in ("|", "&"):
            return self._on_sets(call, *(self.lower(arg, scope) for arg in call.args))
        if call.text == "against":
            raise error(call.place, "'against' goes before signals, as in 'connect(a, b, A, against F)'.")
        if call.text in WIRINGS:
            return self._wiring(call, scope)
        if call.text not in BUILTINS:
            return None
        if call.text == "taps":
            return self._taps(call, scope)
        check_arity(call, 1 if call.text in MEASURES else 2)
        nodes = self._nodes(call, 0, scope)
        mask = nodes.compute
        if call.text in MEASURES:
            measure = getattr(Census, call.text)
            return derived("number", lambda frame: measure(frame[CENSUS], mask(frame)), nodes)
        kinds = self._kinds(call.text, self._signal(call.args[1], scope))
        return derived("nodes", lambda frame: mask(frame) & frame[CENSUS].among(kinds), nodes)

    def _taps(self, call: Call, scope: Scope) -> CompiledTerm:
        check_arity(call, 1, 2, 3, 4)
        numbers = [require(self.lower(term, scope), "number", term.place, call.text) for term in call.args]

        def taps(frame: Frame) -> Taps:
            values = [number.compute(frame) for number in numbers]
            if not all(float(value).is_integer() for value in values):
                raise error(call.place, f"'taps' needs whole numbers, but here it has {', '.join(map(str, values))}.")
            return Taps(*map(int, values))

        return derived("taps", taps, *numbers)

    def _kinds(self, function: str, signal: str) -> frozenset[str]:
        programs = [kind.program for kind in self.kinds.values() if kind]
        if function == "hearing":
            return frozenset(each.name for each in programs if signal in each.hears)
        return frozenset(each.name for each in programs if any(send.signal == signal for send in each.sends))

    def _on_sets(self, call: Call, left: CompiledTerm, right: CompiledTerm) -> CompiledTerm:
        leading = right if left.type == "empty" else left
        type = "connections" if call.text == "|" and leading.type == "connections" else "nodes"
        if leading.type == "flag":
            raise error(call.place, f"'{call.text}' is for sets. For flags, write 'or' and 'and'.")
        require(left, type, call.args[0].place, call.text)
        require(right, type, call.args[1].place, call.text)
        if call.text == "|":
            return leading if "empty" in (left.type, right.type) else union(left, right)
        return combined(type, operator.and_ if call.text == "&" else lambda a, b: a & ~b, left, right)

    def _nodes(self, call: Call, index: int, scope: Scope) -> CompiledTerm:
        return require(self.lower(call.args[index], scope), "nodes", call.args[index].place, call.text)

    def _signal(self, term: Term, scope: Scope) -> str:
        if not isinstance(term, Name):
            raise error(term.place, "The name of a signal is needed here.")
        if (bound := scope.get(term.text)) and bound.type == "signal":
            return str(bound.constant)
        return lookup(self.context.definitions.signals, term, "signal").name.text

    def _wiring(self, call: Call, scope: Scope) -> CompiledTerm:
        if len(call.args) < 3:
            raise error(call.place, f"'{call.text}' takes two sets of nodes, then signals: {call.text}(a, b, A).")
        ends = self._nodes(call, 0, scope), self._nodes(call, 1, scope)
        carried: tuple[set[str], set[str]] = set(), set()
        against, axes = False, self._axes(call, scope) if call.text in WINDOWS else []
        for term in call.args[2 + len(axes) :]:
            if isinstance(term, Call) and term.text == "against":
                against, term = True, term.args[0]
            carried[against].add(self._signal(term, scope))
        along, back = (tuple(filter(each.__contains__, self.context.definitions.signals)) for each in carried)
        wiring = Wiring(call.text, along, back, call.place)
        sources, targets = ends[0].compute, ends[1].compute
        if axes:
            rows, columns = axes[0].compute, axes[1].compute if axes[1:] else lambda frame: Taps()
            return derived(
                "connections",
                lambda frame: (
                    (a := sources(frame)) and (b := targets(frame)) and (wiring, a, b, rows(frame), columns(frame))
                ),
                *ends,
                *axes,
            )
        return derived(
            "connections", lambda frame: (a := sources(frame)) and (b := targets(frame)) and (wiring, a, b), *ends
        )

    def _axes(self, call: Call, scope: Scope) -> list[CompiledTerm]:
        """The taps along the rows and, if they are given, along the columns."""
        terms = [term for term in call.args[2:4] if not (isinstance(term, Call) and term.text == "against")]
        axes = list(takewhile(lambda value: value.type == "taps", (self.lower(term, scope) for term in terms)))
        if not axes or len(call.args) == 2 + len(axes):
            raise error(call.place, f"'{call.text}' takes two sets, taps, then signals: {call.text}(a, b, taps(3), A).")
        return axes


def name_hint(text: str, known: Iterable[str]) -> str:
    owner, dot, _ = text.partition(".")
    known = list(known)
    if dot:
        return suggestion(text, [name for name in known if name.startswith(f"{owner}.")] or known)
    if owned := [name for name in known if name.partition(".")[2] == text]:
        return f" Did you mean '{owned[0]}'?"
    return suggestion(text, [name for name in known if "." not in name])


def occurrence_hint(text: str, known: Iterable[str]) -> str:
    """For a name that starts with that of a symbol, node or gene."""
    owner, dot, _ = text.partition(".")
    if not any(name.startswith(f"{owner}.") for name in known):
        return f" The production needs exactly one '{owner}' without a label. Or use a label, as in 'first:{owner}'."
    return "" if dot else f" A symbol has no value: name an attribute, as in '{owner}.name'."
