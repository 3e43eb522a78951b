"""Types the expressions of one node and lowers them to `Expr`."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ...diagnostics import Diagnostic, GrammarError, Place, error
from ...errors import suggestion
from ...ir.expression import ZERO, Expr, call, changed, constant, fold, leaf
from ...ir.operators import OPERATORS, REDUCTIONS, Type
from ...ir.program import Memory
from ..lowering import Context, Lowering, check_arity, mismatch, type_of
from ..reading.linker import lookup
from ..reading.syntax import Call, Constant, Def, Name, Term
from .members import Members

Scope = Mapping[str, Expr | None]

VALUES: dict[str, Type] = {"input": "number", "target": "number", "training": "flag", "supervised": "flag"}
VALUES |= {"sampling": "flag", "progress": "number", "patterns": "number", "index": "number", "tap": "number"}
BUILTINS = (*REDUCTIONS, "present", "changed", "count", "pending", "uniform", "normal", "fresh")
INDEX = Memory("index", "kept", leaf("index"))
"""A node that reads its `index` after it has started keeps it as memory, like any other constant of its own."""
_SET_SIGNS = ("|", "&", "{}", "against")


class Setting(NamedTuple):
    """A part of a node, and what may be read there besides constants and parameters."""

    name: str
    reads: tuple[str, ...]
    advice: str


TRANSIENT = Setting("the initial value of transient memory", (), "Use constants and parameters.")
LASTING = Setting(
    "the initial value of lasting memory",
    ("count", "index", "tap", "uniform", "normal"),
    "Use constants, parameters, count, index, uniform and normal.",
)
CARRIED = Setting(
    "the initial value of carried memory",
    (*LASTING.reads, "lasting"),
    "Use constants, parameters, count, index, uniform, normal and lasting memory.",
)
RULES = Setting(
    "a rule",
    (
        *CARRIED.reads,
        "fresh",
        "signal",
        "transient",
        "carried",
        "input",
        "target",
        "training",
        "supervised",
        "sampling",
        "progress",
    ),
    "It belongs in 'apply'.",
)
APPLY = Setting(
    "'apply'",
    ("count", "index", "lasting", "pending", "patterns", "progress"),
    "It runs between presentations: add what it needs to learned memory, and read that with pending(...).",
)


class NodeLowering(Lowering[Expr]):
    def __init__(self, context: Context, members: Members) -> None:
        super().__init__(context)
        self.members = members
        self.setting = TRANSIENT
        self.memory: dict[str, Expr | None] = {}
        """What each memory's name stands for now."""
        self.params_read: dict[str, None] = {}
        self.signals_read: dict[str, Place] = {}
        self.keeps_index = False
        self._draws, self._fresh = 0, False
        self._all_defs = {**self.defs, **members.defs}
        self._calls: list[Place] = []
        """Where each def that is being expanded was called."""
        self._first_drawn: dict[Place, list[Place]] = {}
        """For each draw in a def, the calls through which the rules first reached it."""

    def typed(self, term: Term, scope: Scope, type: Type, user: str) -> Expr:
        return self._coerced(self.lower(term, scope), type, term.place, user)

    def _coerced(self, value: Expr, type: Type, place: Place, user: str) -> Expr:
        if type == "flag" and value.op == "signal":
            return leaf("present", signal=value.signal, type="flag")
        if value.type != type:
            raise mismatch(place, user, type, value.type)
        return value

    def _in_global_def(self) -> bool:
        return bool(self.expanding) and self.defs.get(self.expanding[-1].name.text) is self.expanding[-1]

    def visible_defs(self) -> Mapping[str, Def]:
        return self.defs if self._in_global_def() else self._all_defs

    def builtins(self) -> Iterable[str]:
        return BUILTINS

    def _allow(self, what: str, term: Name | Call) -> None:
        if what not in self.setting.reads:
            raise error(term.place, f"'{term.text}' can't be used in {self.setting.name}. {self.setting.advice}")

    def constant(self, term: Constant) -> Expr:
        return constant(term.value)

    def name(self, term: Name, scope: Scope) -> Expr:
        text, definitions = term.text, self.context.definitions
        memories = {} if self._in_global_def() else self.members.memories
        if text in memories:
            role = memories[text].role
            self._allow(role if role in ("transient", "carried") else "lasting", term)
            if (value := self.memory[text]) is None:
                raise GrammarError
            return value
        if text in self.members.parameters:
            return leaf("parameter", text, type=self.members.parameters[text].type)
        if text in definitions.params:
            self.params_read[text] = None
            self.context.params_read.add(text)
            return leaf("parameter", text, type=type_of(definitions.params[text].values[0].value))
        if text in definitions.signals:
            self._allow("signal", term)
            self.signals_read.setdefault(text, term.place)
            control = definitions.signals[text].control
            return leaf("present", signal=text, type="flag") if control else leaf("signal", signal=text)
        if text == "tap" and self.setting is not LASTING:
            raise error(term.place, "'tap' can only start link memory. Keep it there: 'kept place[A] = tap'.")
        if text in VALUES and not (text == INDEX.name and text in self.members.memories):
            self._allow(text, term)
            if text == INDEX.name and self.setting is not LASTING:
                self.keeps_index = True
                return INDEX.value
            return leaf(text, type=VALUES[text])
        known = [*scope, *memories, *self.members.parameters, *definitions.params, *definitions.signals, *VALUES]
        raise error(term.place, f"Unknown name '{text}'.{self._hint(text) or suggestion(text, known)}")

    def _hint(self, text: str) -> str:
        genes = self.context.definitions.genes
        if text in genes or "." in text:
            return " A node sees the tree only through its parameters: declare one, and set it in a production."
        if any(choice.value == text for gene in genes.values() for choice in gene.values):
            return f' A word goes in quotes: "{text}".'
        return " A def outside the node can't see its memory: pass it in." if text in self.members.memories else ""

    def operator(self, op: str, call: Call, args: list[Expr]) -> Expr:
        takes = OPERATORS[op].takes
        free = [arg for arg, type in zip(args, takes, strict=True) if type is None]
        shared: Type = "flag" if any(arg.type == "flag" for arg in free) else free[0].type if free else "number"
        args = [
            self._coerced(arg, type or shared, term.place, call.text)
            for arg, type, term in zip(args, takes, call.args, strict=True)
        ]
        if shared == "word":
            self._note_words(op, call, args)
        if op == "power" and args[1] in (constant(2), constant(3)):
            square = fold("multiply", args[0], args[0])
            return square if args[1].name == 2 else fold("multiply", square, args[0])
        return fold(op, *args)

    def _note_words(self, op: str, call: Call, args: list[Expr]) -> None:
        if op == "select":
            raise error(call.place, "In a node, 'if' can't give a word. Choose the word in a production.")
        for word, other, term in zip(args, args[::-1], call.args, strict=True):
            if word.op == "constant" and other.op == "parameter":
                owner = self.members.name if other.name in self.members.parameters else "param"
                self.context.words.compare(term.place, word.name, [(owner, other.name)])

    def measure(self, value: Expr) -> tuple[int, int]:
        return value.depth, 1  # shared parts are computed once

    def builtin(self, call: Call, scope: Scope) -> Expr | None:
        if call.text in _SET_SIGNS:
            hint = " For flags, write 'or' and 'and'." if call.text in "|&" else ""
            raise error(call.place, f"'{call.text}' belongs in productions: a node has no sets.{hint}")
        if call.text not in BUILTINS or (call.text in ("max", "min") and len(call.args) != 1):
            return None
        if call.text in ("uniform", "normal"):
            return self._draw(call, scope)
        check_arity(call, *((1, 2) if call.text == "changed" else (1,)))
        if call.text in REDUCTIONS:
            return self._reduction(call, scope)
        if call.text == "fresh":
            return self._drawn_afresh(call, scope)
        if call.text == "pending":
            return self._pending(call, scope)
        return self._about_signal(call, scope)

    def _draw(self, call: Call, scope: Scope) -> Expr:
        self._allow(call.text, call)
        check_arity(call, 2)
        offset, scale = (self.typed(arg, scope, "number", call.text) for arg in call.args)
        if call.text == "uniform":
            scale = fold("subtract", scale, offset)
        self._draws += 1
        if self._calls and self.setting is RULES and not self._fresh:
            self._warn_if_drawn_twice(call)
        noise = leaf(f"fresh_{call.text}" if self._fresh else call.text, self._draws - 1)
        return fold("add", offset, fold("multiply", scale, noise))

    def _drawn_afresh(self, call: Call, scope: Scope) -> Expr:
        self._allow("fresh", call)
        outer, draws, self._fresh = self._fresh, self._draws, True
        try:
            value = self.lower(call.args[0], scope)
        finally:
            self._fresh = outer
        if self._draws == draws:
            raise error(call.place, "'fresh' needs noise that is drawn inside it, as in fresh(uniform(0, 1)).")
        return value

    def _expand(self, function: Def, call: Call, args: list[Expr]) -> Expr:
        self._calls.append(call.place)
        try:
            return super()._expand(function, call, args)
        finally:
            self._calls.pop()

    def _warn_if_drawn_twice(self, draw: Call) -> None:
        """Each call of a def draws anew, which surprises a user who wants one dropout mask forward and backward."""
        first = self._first_drawn.setdefault(draw.place, list(self._calls))
        # Going outwards from the draw, the first calls that differ are two calls of one def.
        for earlier, now, function in zip(first[::-1], self._calls[::-1], self.expanding[::-1], strict=False):
            if earlier != now:
                message = (
                    f"'{function.name.text}' draws noise, and the same node calls it at {earlier} too. Each call "
                    "draws another number. To use one number, call it once and keep the value with 'let'."
                )
                self.context.report.warnings.add(Diagnostic(now, message))
                return

    def _reduction(self, term: Call, scope: Scope) -> Expr:
        body = self.typed(term.args[0], scope, type_of(REDUCTIONS[term.text].empty), term.text)
        if not body.links:
            message = f"'{term.text}' runs over links, but this is one of the node's own values."
            raise error(term.args[0].place, f"{message} Use a signal or link memory in it.")
        return call(term.text, body)

    def _pending(self, call: Call, scope: Scope) -> Expr:
        self._allow("pending", call)
        term = call.args[0]
        value = self.lower(term, scope)
        # By name where there is one, since apply may have given the memory a new value by now.
        name = term.text if isinstance(term, Name) and term.text not in scope else value.op == "memory" and value.name
        memory = self.members.memories.get(name or "")
        if not memory or memory.role != "learned":
            raise error(term.place, "'pending' needs the name of learned memory: only that is added to.")
        return leaf("pending", memory.name.text, memory.signal.text if memory.signal else None)

    def _about_signal(self, call: Call, scope: Scope) -> Expr:
        self._allow("count" if call.text == "count" else "signal", call)
        signal = self._signal(call, scope)
        if call.text == "count":
            return leaf("count", signal)
        self.signals_read.setdefault(signal, call.args[0].place)
        now, before = (leaf(op, signal=signal, type="flag") for op in ("present", "was_present"))
        if call.text == "present":
            return now
        if not self.context.definitions.signals[signal].control:
            return changed(signal, self.typed(call.args[1], scope, "number", "changed") if call.args[1:] else ZERO)
        if call.args[1:]:
            raise error(call.args[1].place, f"The control signal '{signal}' has no value. Remove the tolerance.")
        return fold("not", fold("equal", now, before))

    def _signal(self, call: Call, scope: Scope) -> str:
        term = call.args[0]
        if isinstance(term, Name) and term.text not in scope:
            return lookup(self.context.definitions.signals, term, "signal").name.text
        value = self.lower(term, scope)
        if value.op not in ("signal", "present") or not value.signal:
            raise error(term.place, f"'{call.text}' needs the name of a signal.")
        return value.signal
