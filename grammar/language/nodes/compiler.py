"""Checks a node's memory, rules and apply block, and builds its `Program`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ...diagnostics import GrammarError, Place, error
from ...ir.expression import TRUE, Expr, leaf, substitute, walk
from ...ir.program import Add, Assign, Let, Memory, Program, Rule, Send, Statement
from ..lowering import Context
from ..reading import syntax
from ..reading.linker import duplicate, lookup
from .expressions import APPLY, CARRIED, INDEX, LASTING, RULES, TRANSIENT, NodeLowering
from .members import Members, Parameter, gather

Lets = dict[str, Expr | None]


@dataclass(frozen=True)
class Kind:
    """A compiled node, as productions see it."""

    program: Program
    parameters: dict[str, Parameter]
    """The node's own parameters. The program's parameters are these, then the grammar's params that it reads."""
    signals_read: dict[str, Place]


def compile_node(name: str, context: Context) -> Kind:
    return _NodeCompiler(gather(name, context.definitions, context.report), context).kind()


def _require_own(value: Expr, place: Place, what: str) -> None:
    if value.links:
        fix = "all(...) or any(...)" if value.type == "flag" else "sum(...) or max(...)"
        raise error(place, f"{what} needs one value, but this has one for each link. Reduce it with {fix}.")


def _require_on_its_links(memory: Memory, value: Expr, place: Place) -> None:
    if not memory.signal:
        _require_own(value, place, f"'{memory.name}'")
    if foreign := sorted(value.links - {memory.signal}):
        message = f"'{memory.name}' is on the links of {memory.signal}, but this is on those of {foreign[0]}."
        raise error(place, f"{message} Reduce it with sum(...) or max(...).")


class _NodeCompiler:
    def __init__(self, members: Members, context: Context) -> None:
        self.members, self.report, self.signals = members, context.report, context.definitions.signals
        self.lowering = NodeLowering(context, members)
        self.memories: dict[str, Memory] = {}
        self.names = Counter(list(members.memories))

    def kind(self) -> Kind:
        members, lowering = self.members, self.lowering
        # Carried memory comes last, since it may start from the other kinds.
        for name, declared in sorted(members.memories.items(), key=lambda each: each[1].role == "carried"):
            lowering.memory[name] = None
            with self.report.catching():
                self.memories[name] = self._memory(declared)
                lowering.memory[name] = self.memories[name].value
        lowering.setting = RULES
        body = self._block(members.body, {})
        lowering.setting = APPLY
        apply = self._apply(members.blocks["apply"].body) if "apply" in members.blocks else ()
        parameters = (*members.parameters, *lowering.params_read)
        memories = (*self.memories.values(), *[INDEX] * lowering.keeps_index)
        program = Program(members.name, parameters, memories, body, apply, self._output())
        return Kind(program, members.parameters, lowering.signals_read)

    def _memory(self, declared: syntax.Memory) -> Memory:
        name, term = declared.name.text, declared.initial
        if declared.signal and declared.role == "transient":
            raise error(declared.signal.place, "Only 'learned', 'kept' and 'carried' memory can be per link.")
        signal = lookup(self.signals, declared.signal, "signal").name.text if declared.signal else None
        if declared.role in ("learned", "kept"):
            self.lowering.setting = LASTING
            return Memory(name, declared.role, self.lowering.typed(term, {}, "number", name), signal)
        self.lowering.setting = TRANSIENT if declared.role == "transient" else CARRIED
        memory = Memory(name, declared.role, self.lowering.lower(term, {}), signal)
        if memory.initial.type == "word":
            raise error(term.place, "Memory holds a number or a flag. Make a word a parameter of the node.")
        _require_on_its_links(memory, memory.initial, term.place)
        return memory

    def _output(self) -> str | None:
        if "output" not in self.members.blocks:
            return None
        name: syntax.Name = self.members.blocks["output"].signal
        sends = (each for each in syntax.nested(self.members.body) if isinstance(each, syntax.Send))
        with self.report.catching():
            if lookup(self.signals, name, "signal").control:
                raise error(name.place, f"The control signal '{name.text}' has no value to output.")
            if all(send.name.text != name.text for send in sends):
                raise error(name.place, f"The node never sends its output. Add 'send {name.text} = ...'.")
        return name.text

    def _block(self, body: Iterable[syntax.Statement], outer: Lets) -> tuple[Statement, ...]:
        lets = dict(outer)
        compiled: list[Statement] = []
        for statement in body:
            with self.report.catching():
                if isinstance(statement, syntax.Let):
                    compiled += self._let(statement, lets)
                elif isinstance(statement, syntax.Write):
                    compiled.append(self._write(statement, lets))
                elif isinstance(statement, syntax.Send):
                    compiled.append(self._send(statement, lets))
                else:
                    guard = self._guard(statement.guard, lets)
                    compiled.append(Rule(guard, self._block(statement.body, lets), statement.name.text))
        return tuple(compiled)

    def _guard(self, term: syntax.Term, lets: Lets) -> Expr:
        guard = TRUE
        with self.report.catching():
            guard = self.lowering.typed(term, lets, "flag", "when")
            _require_own(guard, term.place, "A guard")
        return guard

    def _bind(self, let: syntax.Let, lets: Lets) -> Expr:
        name = let.name.text
        if taken := self.members.memories.get(name) or self.signals.get(name):
            raise duplicate(let.name, taken.name.place, "Choose another name.")
        value = None
        try:
            value = self.lowering.lower(let.value, lets)
        finally:
            lets[name] = value
        return value

    def _let(self, let: syntax.Let, lets: Lets) -> Iterator[Let]:
        value = self._bind(let, lets)
        if value.links:
            # A per-link let is computed where it is used, and transient memory may have changed by then.
            read = (each for each in walk([value]) if each.op == "memory" and each.name in self.memories)
            transient = [each for each in read if self.memories[each.name].role == "transient"]
            snapshots = {each: self._local(each.name, each) for each in transient}
            yield from (Let(local.name, memory) for memory, local in snapshots.items())
            lets[let.name.text] = substitute(value, snapshots)
        elif value.type != "word":
            local = lets[let.name.text] = self._local(let.name.text, value)
            yield Let(local.name, value)

    def _local(self, name: str, value: Expr) -> Expr:
        self.names[name] += 1
        return leaf("local", name if self.names[name] == 1 else f"{name}'{self.names[name]}", type=value.type)

    def _written(self, write: syntax.Write, lets: Lets) -> Memory:
        if write.name.text in lets:
            raise error(write.name.place, f"'{write.name.text}' is a let, which can't change. Declare it as memory.")
        lookup(self.members.memories, write.name, "memory")
        if write.name.text not in self.memories:
            raise GrammarError
        return self.memories[write.name.text]

    def _value_for(self, memory: Memory, term: syntax.Term, lets: Lets) -> Expr:
        value = self.lowering.typed(term, lets, memory.initial.type, memory.name)
        if not memory.signal:
            _require_own(value, term.place, f"'{memory.name}'")
        return value

    def _write(self, write: syntax.Write, lets: Lets) -> Statement:
        memory = self._written(write, lets)
        name, place = write.name
        if memory.role == "kept":
            raise error(place, f"Only 'apply' writes kept memory. To add to '{name}' here, declare it 'learned'.")
        if memory.role == "learned" and not write.adds:
            raise error(place, f"Rules only add to learned memory. Write '{name} += ...'.")
        if memory.role != "learned" and write.adds:
            raise error(place, f"'+=' is for learned memory. Write '{name} = {name} + ...'.")
        return (Add if write.adds else Assign)(name, self._value_for(memory, write.value, lets))

    def _send(self, send: syntax.Send, lets: Lets) -> Send:
        name, place = send.name
        control = lookup(self.signals, send.name, "signal").control
        if control and send.value:
            raise error(place, f"The control signal '{name}' has no value. Remove it, or declare 'signal {name}'.")
        if not control and not send.value:
            raise error(place, f"The signal '{name}' needs a value: '{name} = ...'. Or declare 'control {name}'.")
        value = self.lowering.typed(send.value, lets, "number", name) if send.value else None
        if value and "output" in self.members.blocks and self.members.blocks["output"].signal.text == name:
            _require_own(value, place, "An output")
        return Send(name, value, send.against)

    def _apply(self, body: Iterable[syntax.Statement]) -> tuple[Assign, ...]:
        """Substitutes earlier assignments into later ones, so that the engines can make them all at once."""
        lets: Lets = {}
        written: dict[str, Expr] = {}
        for statement in body:
            with self.report.catching():
                if isinstance(statement, syntax.Let):
                    self._bind(statement, lets)
                elif isinstance(statement, syntax.Write) and not statement.adds:
                    name = statement.name.text
                    written[name] = self.lowering.memory[name] = self._applied(statement, lets)
                else:
                    raise error(statement.name.place, "'apply' holds only 'let' and 'memory = value'.")
        return tuple(Assign(name, value) for name, value in written.items())

    def _applied(self, write: syntax.Write, lets: Lets) -> Expr:
        memory = self._written(write, lets)
        if memory.role in ("transient", "carried"):
            raise error(write.name.place, f"'apply' writes lasting memory only. Declare '{memory.name}' as 'kept'.")
        value = self._value_for(memory, write.value, lets)
        _require_on_its_links(memory, value, write.value.place)
        return value
