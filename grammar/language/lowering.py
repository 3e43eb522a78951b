"""What the attribute language and the node language share: scalar operators, and the expansion of defs."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ..diagnostics import GrammarError, Place, Report, error
from ..errors import suggestion
from ..ir.operators import Scalar, Type
from ..limits import MAX_TERM_DEPTH, MAX_TERMS
from .reading.linker import Definitions
from .reading.syntax import Call, Constant, Def, Name, Term
from .words import WordFlow

V = TypeVar("V")

SIGNS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "^": "power"}
SIGNS |= {"<": "less", "<=": "at_most", "==": "equal", "and": "and", "or": "or", "not": "not", "if": "select"}
FUNCTIONS = {name: name for name in ("abs", "sqrt", "exp", "log", "sin", "cos", "floor")}
FUNCTIONS |= {"max": "maximum", "min": "minimum"}
_SWAPPED = {">": "less", ">=": "at_most"}
_SCALAR_OPERATORS = SIGNS | FUNCTIONS | _SWAPPED | {"!=": "equal"}


def type_of(value: Scalar) -> Type:
    return "flag" if isinstance(value, bool) else "word" if isinstance(value, str) else "number"


def check_arity(call: Call, *counts: int) -> None:
    if len(call.args) not in counts:
        wanted = f"{' or '.join(map(str, counts))} argument{'s' * (counts != (1,))}"
        raise error(call.place, f"'{call.text}' takes {wanted}, not {len(call.args)}.")


def described(type: str) -> str:
    return {"nodes": "a set of nodes", "connections": "a set of connections", "empty": "'{}'", "taps": "taps"}.get(
        type, f"a {type}"
    )


def mismatch(place: Place, user: str, wanted: str, found: str) -> GrammarError:
    hints = {
        ("number", "flag"): " Write 'if ... then 1 else 0'.",
        ("number", "nodes"): " Write 'size(...)' for the number of nodes.",
        ("flag", "number"): " Compare it, as in 'x > 0'.",
        ("connections", "nodes"): " Join nodes with 'connect(...)'.",
    }
    hint = hints.get((wanted, found), "")
    return error(place, f"'{user}' needs {described(wanted)}, but this is {described(found)}.{hint}")


@dataclass
class Context:
    """What all the checks of one grammar share."""

    definitions: Definitions
    report: Report
    words: WordFlow = field(default_factory=WordFlow)
    expanded: set[Def] = field(default_factory=set)
    params_read: set[str] = field(default_factory=set)
    terms: int = 0


class Lowering(ABC, Generic[V]):
    """Turns terms into one language's values. In a scope, `None` is a name whose definition has an error."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.defs: Mapping[str, Def] = context.definitions.defs
        self.expanding: list[Def] = []
        self._places: list[Place] = []

    @abstractmethod
    def constant(self, term: Constant) -> V: ...

    @abstractmethod
    def name(self, term: Name, scope: Mapping[str, V | None]) -> V:
        """A name that is not in the scope."""

    @abstractmethod
    def operator(self, op: str, call: Call, args: list[V]) -> V:
        """One of `OPERATORS`. The call has the arguments' terms in the same order."""

    @abstractmethod
    def builtin(self, call: Call, scope: Mapping[str, V | None]) -> V | None:
        """A call that only this language has, if it is one."""

    @abstractmethod
    def builtins(self) -> Iterable[str]: ...

    @abstractmethod
    def measure(self, value: V) -> tuple[int, int]:
        """Its depth and the cost of computing it. Arguments and lets make these larger than the term's."""

    def lower(self, term: Term, scope: Mapping[str, V | None]) -> V:
        self._places.append(term.place)
        try:
            self.context.terms += 1
            if self.context.terms > MAX_TERMS + 1:
                raise GrammarError
            self._check_limits(len(self._places), self.context.terms)
            if isinstance(term, Constant):
                return self.constant(term)
            if isinstance(term, Call):
                result = self._call(term, scope)
                self._check_limits(*self.measure(result))
                return result
            if (value := scope[term.text] if term.text in scope else self.name(term, scope)) is None:
                raise GrammarError
            return value
        finally:
            self._places.pop()

    def _check_limits(self, depth: int, terms: int) -> None:
        if depth > MAX_TERM_DEPTH or terms > MAX_TERMS:
            limit = f"{MAX_TERMS:,} terms" if terms > MAX_TERMS else f"{MAX_TERM_DEPTH} levels"
            message = f"Written out in full, this passes the limit of {limit}. Name its parts with 'let'."
            raise error(self._places[0], message)

    def visible_defs(self) -> Mapping[str, Def]:
        return self.defs

    def _call(self, call: Call, scope: Mapping[str, V | None]) -> V:
        if function := self.visible_defs().get(call.text):
            owns = self.context.definitions.owns
            if len(call.args) != len(function.parameters) and owns(function.name) and not owns(call):
                message = f"'{call.text}' must take as many arguments as {call.place} gives it: {len(call.args)}."
                raise error(function.name.place, message)
            check_arity(call, len(function.parameters))
            return self._expand(function, call, [self.lower(arg, scope) for arg in call.args])
        if (value := self.builtin(call, scope)) is not None:
            return value
        if call.text not in _SCALAR_OPERATORS:
            known = [*self.visible_defs(), *FUNCTIONS, *self.builtins()]
            raise error(call.place, f"Unknown function '{call.text}'.{suggestion(call.text, known)}")
        if call.text in FUNCTIONS:
            check_arity(call, 2 if call.text in ("max", "min") else 1)
        if call.text in _SWAPPED:
            call = call._replace(args=call.args[::-1])
        op = "negate" if call.text == "-" and len(call.args) == 1 else _SCALAR_OPERATORS[call.text]
        value = self.operator(op, call, [self.lower(arg, scope) for arg in call.args])
        return self.operator("not", call._replace(args=(call,)), [value]) if call.text == "!=" else value

    def _expand(self, function: Def, call: Call, args: list[V]) -> V:
        if function in self.expanding:
            cycle = [each.name.text for each in self.expanding[self.expanding.index(function) :]]
            raise recursive(function, [*cycle, call.text])
        self.context.expanded.add(function)
        self.expanding.append(function)
        try:
            return self.lower(function.body, dict(zip((name.text for name in function.parameters), args, strict=True)))
        except GrammarError as inner:
            # An error inside a def from another file is reported at the call, which is the likelier mistake.
            for place, message in inner.problems:
                if place.file == function.name.place.file not in (call.place.file, self.context.definitions.main):
                    raise error(call.place, f"In '{call.text}', at {place}: {message}") from None
            raise
        finally:
            self.expanding.pop()


def recursive(function: Def, cycle: list[str]) -> GrammarError:
    return error(function.name.place, f"A def can't call itself: {' -> '.join(cycle)}. Give one a new name.")
