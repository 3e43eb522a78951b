"""A node program as JSON. Reading trusts nothing, since compiled code will index memory by what it says."""

from typing import Any

from .expression import LEAVES, MAX_DEPTH, NOISE, Expr, call, constant, leaf, walk
from .json_fields import as_name, as_optional_name, require
from .operators import OPERATORS, REDUCTIONS
from .program import (
    Add,
    Assign,
    Let,
    Memory,
    Program,
    Rule,
    Send,
    Statement,
    expression_of,
)

_ON_LINKS = ("signal", "previous", "present", "was_present")
_OF_A_PRESENTATION = (*_ON_LINKS, "local", "input", "target", *NOISE)
_FLAGS = ("present", "was_present", "training", "supervised", "sampling")
_NAMES = dict.fromkeys(("parameter", "local", "memory", "pending", "count"), str) | dict.fromkeys(NOISE, int)
_DRAWN = ("parameter", "count", "uniform", "normal")
_STARTS_FROM = {"transient": ("parameter",), "carried": (*_DRAWN, "memory", *REDUCTIONS)}
_STARTS_FROM |= dict.fromkeys(("learned", "kept"), (*_DRAWN, "index", "tap"))


def write_program(program: Program) -> dict[str, Any]:
    table = list(walk([*(memory.initial for memory in program.memories), *program.expressions]))
    index = {expr: position for position, expr in enumerate(table)}

    def expression(expr: Expr) -> list[Any]:
        if expr.op == "constant":
            # JSON has no infinity, so numbers go as text.
            return [expr.op, expr.type, repr(expr.name) if expr.type == "number" else expr.name]
        if expr.op in LEAVES:
            return [expr.op, expr.type, expr.name, expr.signal]
        return [expr.op, *(index[arg] for arg in expr.args)]

    def statement(each: Statement) -> list[Any]:
        match each:
            case Rule(guard, body, name):
                return ["when", name, index[guard], list(map(statement, body))]
            case Send(signal, value, against):
                return ["reply" if against else "send", signal, None if value is None else index[value]]
            case Let(name, value) | Assign(name, value) | Add(name, value):
                return [type(each).__name__.lower(), name, index[value]]

    return {
        "parameters": program.parameters,
        "expressions": list(map(expression, table)),
        "memories": [[each.name, each.role, index[each.initial], each.signal] for each in program.memories],
        "body": list(map(statement, program.body)),
        "apply": [[each.memory, index[each.value]] for each in program.apply],
        "output": program.output,
    }


def check_parameters(program: Program, values: tuple[Any, ...]) -> None:
    types = {name: constant(value).type for name, value in zip(program.parameters, values, strict=True)}
    for expr in walk([*program.expressions, *(memory.initial for memory in program.memories)]):
        require(expr.op != "parameter" or types[expr.name] == expr.type, f"the parameter {expr.name!r}")


def _read_leaf(op: str, type_: Any, name: Any, signal: Any) -> Expr:
    types = (
        ("number", "flag", "word") if op in ("parameter", "local", "memory") else ["flag" if op in _FLAGS else "number"]
    )
    placed = op in ("memory", "pending") or (signal is not None) == (op in _ON_LINKS)
    named = isinstance(name, _NAMES.get(op, type(None))) and not (isinstance(name, int) and abs(name) >= 2**31)
    require(type_ in types and placed and named, f"a use of {op}")
    return leaf(op, name, as_optional_name(signal), type_)


def _read_expression(table: list[Expr], op: str, *fields: Any) -> Expr:
    if op == "constant":
        return constant(float(fields[1]) if fields[0] == "number" else fields[1])
    if op in LEAVES - {"slot"}:
        return _read_leaf(op, *fields)
    args = [table[index] for index in fields]
    takes = (constant(REDUCTIONS[op].empty).type,) if op in REDUCTIONS else OPERATORS[op].takes
    typed = list(zip(takes, args, strict=True))
    alike = len({arg.type for wanted, arg in typed if wanted is None}) <= 1
    require(alike and all(wanted in (None, arg.type) for wanted, arg in typed), f"the arguments of {op}")
    require(op not in REDUCTIONS or args[0].links, f"{op} of a node's own value")
    require(all(arg.depth <= MAX_DEPTH for arg in args), "an expression is too deep")
    return call(op, *args)


def read_program(name: str, data: dict[str, Any]) -> Program:
    table: list[Expr] = []
    for fields in data["expressions"]:
        table.append(_read_expression(table, *fields))

    def statement(fields: list[Any]) -> Statement:
        word, subject, index, *rest = fields[0], as_name(fields[1]), *fields[2:]
        if word == "when":
            return Rule(table[index], tuple(map(statement, rest[0])), subject)
        if word in ("send", "reply"):
            return Send(subject, None if index is None else table[index], word == "reply")
        kinds: dict[str, type[Let | Assign | Add]] = {"let": Let, "assign": Assign, "add": Add}
        return kinds[word](subject, table[index])

    memories = tuple(
        Memory(as_name(word), role, table[index], as_optional_name(signal))
        for word, role, index, signal in data["memories"]
    )
    apply = tuple(Assign(memory, table[index]) for memory, index in data["apply"])
    body = tuple(map(statement, data["body"]))
    program = Program(name, tuple(data["parameters"]), memories, body, apply, as_optional_name(data["output"]))
    _check_program(program)
    return program


def _check_program(program: Program) -> None:
    lasting = {memory.value for memory in program.lasting}
    for memory in program.memories:
        on_links = memory.initial.links <= {memory.signal} and not (memory.role == "transient" and memory.signal)
        require(memory.role in _STARTS_FROM and on_links, f"the memory {memory.name!r}")
        for part in walk([memory.initial]):
            allowed = part.op in (*_STARTS_FROM[memory.role], *OPERATORS, "constant")
            require(allowed and (part.op != "memory" or part in lasting), f"the first value of {memory.name!r}")
    for expr in program.expressions:
        require(expr.op not in ("index", "tap"), f"a rule reads {expr.op}")
        if expr.op in ("memory", "pending"):
            memory = program.memory[expr.name]
            readable = (memory.value,) if memory.role == "carried" else (memory.value, memory.pending)
            require(expr in readable, f"the memory {expr.name!r}")
    carried = {memory.value for memory in program.carried}
    for assign in program.apply:
        _check_write(program, assign, ("learned", "kept"))
        read = walk([assign.value])
        require(not any(expr.op in _OF_A_PRESENTATION or expr in carried for expr in read), "the apply rule")
    _check_body(program, program.body, set())


def _check_write(program: Program, write: Assign | Add, roles: tuple[str, ...]) -> None:
    memory = program.memory[write.memory]
    fits = write.value.type == memory.initial.type and (memory.signal or not write.value.links)
    require(fits and memory.role in roles, f"a rule writes {write.memory!r}")


def _check_body(program: Program, body: tuple[Statement, ...], names: set[Expr]) -> None:
    """A value for each link must never stand where a node's own is meant: kernels would read out of bounds."""
    for each in body:
        used = walk(filter(None, [expression_of(each)]))
        require(all(expr in names for expr in used if expr.op == "local"), "a name is used before its `let`")
        match each:
            case Add() | Assign():
                _check_write(program, each, ("learned",) if isinstance(each, Add) else ("transient", "carried"))
            case Let(name, value):
                require(not value.links, f"the value of {name!r}")
                names = names | {leaf("local", name, type=value.type)}
            case Rule(guard, inner):
                require(guard.type == "flag" and not guard.links, "a guard")
                _check_body(program, inner, names)
            case Send(signal, value):
                alike = all(
                    (other.value is None) == (value is None) for other in program.sends if other.signal == signal
                )
                require(alike and (value is None or value.type == "number"), f"the signal {signal!r}")
