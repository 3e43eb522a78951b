"""A specification as JSON. Reading trusts nothing, since compiled code will index memory by what it says."""

import json
from itertools import pairwise
from typing import Any

from ..errors import InputError
from .expression import LEAVES, MAX_DEPTH, NOISE, Expr, call, constant, leaf, walk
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
from .spec import Block, Population, Ranges, Spec

FORMAT = 2

_ON_LINKS = ("signal", "previous", "present", "was_present")
_OF_A_PRESENTATION = (*_ON_LINKS, "local", "input", "target", *NOISE)
_FLAGS = ("present", "was_present", "training", "supervised")
_NAMES = dict.fromkeys(("parameter", "local", "memory", "pending", "count"), str) | dict.fromkeys(NOISE, int)
_DRAWN = ("parameter", "count", "uniform", "normal")
_STARTS_FROM = {"transient": ("parameter",), "carried": (*_DRAWN, "memory", *REDUCTIONS)}
_STARTS_FROM |= dict.fromkeys(("learned", "kept"), (*_DRAWN, "index"))


def write_spec(spec: Spec) -> str:
    def spans(ranges: Ranges) -> list[tuple[int, int]]:
        return [(each.start, each.stop) for each in ranges]

    return json.dumps(
        {
            "format": FORMAT,
            "programs": {name: _write_program(program) for name, program in spec.programs.items()},
            "populations": [each._asdict() | {"nodes": len(each.nodes)} for each in spec.populations],
            "blocks": [
                block._asdict() | {"sources": spans(block.sources), "targets": spans(block.targets)}
                for block in spec.blocks
            ],
            "budget": spec.budget,
            "batch": spec.batch,
            "bounded": spec.bounded,
        }
    )


def _write_program(program: Program) -> dict[str, Any]:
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


def read_spec(text: str) -> Spec:
    try:
        data = json.loads(text)
        if _whole(data["format"], "the format", 1) > FORMAT:
            raise InputError(f"The specification has format {data['format']}, which needs a newer Syntapse.")
        return _read_spec(data)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"The specification is damaged: {error!r}.") from error


def _require(condition: object, what: str) -> None:
    if not condition:
        raise InputError(f"The specification is damaged: {what}.")


def _read_spec(data: dict[str, Any]) -> Spec:
    programs = {name: _read_program(name, each) for name, each in data["programs"].items()}
    populations, size = [], 0
    for each in data["populations"]:
        nodes, parameters = range(size, size + _whole(each["nodes"], "a number of nodes", 1)), tuple(each["parameters"])
        identity, position = (
            _whole(each["identity"], "an identity", limit=2**64),
            _whole(each["position"], "a position"),
        )
        _check_parameters(programs[each["kind"]], parameters)
        populations.append(Population(each["kind"], nodes, parameters, identity, position))
        size = nodes.stop

    def ranges(spans: list[list[int]]) -> Ranges:
        found = tuple(range(start, stop) for start, stop in spans)
        ordered = all(one.stop <= other.start for one, other in pairwise(found))
        _require(all(found) and ordered and found[0].start >= 0 and found[-1].stop <= size, "a block's nodes")
        return found

    blocks = []
    for each in data["blocks"]:
        sources, targets = ranges(each["sources"]), ranges(each["targets"])
        along, against = (tuple(map(_text, each[way])) for way in ("along", "against"))
        block = Block(sources, targets, along, against, _flag(each["paired"]))
        _require(not block.paired or block.size == sum(map(len, targets)), "paired sets differ in size")
        blocks.append(block)
    budget, batch = _whole(data["budget"], "the budget"), _whole(data["batch"], "the batch size")
    bounded = _flag(data["bounded"])
    return Spec(programs, tuple(populations), tuple(blocks), budget, batch, bounded)


def _check_parameters(program: Program, values: tuple[Any, ...]) -> None:
    types = {name: constant(value).type for name, value in zip(program.parameters, values, strict=True)}
    for expr in walk([*program.expressions, *(memory.initial for memory in program.memories)]):
        _require(expr.op != "parameter" or types[expr.name] == expr.type, f"the parameter {expr.name!r}")


def _text(value: Any) -> str:
    _require(isinstance(value, str), f"{value!r} stands where a name should")
    return str(value)


def _whole(value: Any, what: str, least: int = 0, limit: int = 2**63) -> int:
    _require(type(value) in (int, float) and least <= value < limit and value == int(value), f"{what} is {value!r}")
    return int(value)


def _flag(value: Any) -> bool:
    _require(isinstance(value, bool), f"{value!r} stands where true or false should")
    return bool(value)


def _optional_text(value: Any) -> str | None:
    _require(value != "", "a signal has no name")
    return None if value is None else _text(value)


def _read_leaf(op: str, type_: Any, name: Any, signal: Any) -> Expr:
    types = (
        ("number", "flag", "word") if op in ("parameter", "local", "memory") else ["flag" if op in _FLAGS else "number"]
    )
    placed = op in ("memory", "pending") or (signal is not None) == (op in _ON_LINKS)
    named = isinstance(name, _NAMES.get(op, type(None))) and not (isinstance(name, int) and abs(name) >= 2**31)
    _require(type_ in types and placed and named, f"a use of {op}")
    return leaf(op, name, _optional_text(signal), type_)


def _read_expression(table: list[Expr], op: str, *fields: Any) -> Expr:
    if op == "constant":
        return constant(float(fields[1]) if fields[0] == "number" else fields[1])
    if op in LEAVES - {"slot"}:
        return _read_leaf(op, *fields)
    args = [table[index] for index in fields]
    takes = (constant(REDUCTIONS[op].empty).type,) if op in REDUCTIONS else OPERATORS[op].takes
    typed = list(zip(takes, args, strict=True))
    alike = len({arg.type for wanted, arg in typed if wanted is None}) <= 1
    _require(alike and all(wanted in (None, arg.type) for wanted, arg in typed), f"the arguments of {op}")
    _require(op not in REDUCTIONS or args[0].links, f"{op} of a node's own value")
    _require(all(arg.depth <= MAX_DEPTH for arg in args), "an expression is too deep")
    return call(op, *args)


def _read_program(name: str, data: dict[str, Any]) -> Program:
    table: list[Expr] = []
    for fields in data["expressions"]:
        table.append(_read_expression(table, *fields))

    def statement(fields: list[Any]) -> Statement:
        word, subject, index, *rest = fields[0], _text(fields[1]), *fields[2:]
        if word == "when":
            return Rule(table[index], tuple(map(statement, rest[0])), subject)
        if word in ("send", "reply"):
            return Send(subject, None if index is None else table[index], word == "reply")
        kinds: dict[str, type[Let | Assign | Add]] = {"let": Let, "assign": Assign, "add": Add}
        return kinds[word](subject, table[index])

    memories = tuple(
        Memory(_text(word), role, table[index], _optional_text(signal))
        for word, role, index, signal in data["memories"]
    )
    apply = tuple(Assign(memory, table[index]) for memory, index in data["apply"])
    body = tuple(map(statement, data["body"]))
    program = Program(name, tuple(data["parameters"]), memories, body, apply, _optional_text(data["output"]))
    _check_program(program)
    return program


def _check_program(program: Program) -> None:
    lasting = {memory.value for memory in program.lasting}
    for memory in program.memories:
        on_links = memory.initial.links <= {memory.signal} and not (memory.role == "transient" and memory.signal)
        _require(memory.role in _STARTS_FROM and on_links, f"the memory {memory.name!r}")
        for part in walk([memory.initial]):
            allowed = part.op in (*_STARTS_FROM[memory.role], *OPERATORS, "constant")
            _require(allowed and (part.op != "memory" or part in lasting), f"the first value of {memory.name!r}")
    for expr in program.expressions:
        _require(expr.op != "index", "a rule reads index")
        if expr.op in ("memory", "pending"):
            memory = program.memory[expr.name]
            readable = (memory.value,) if memory.role == "carried" else (memory.value, memory.pending)
            _require(expr in readable, f"the memory {expr.name!r}")
    carried = {memory.value for memory in program.carried}
    for assign in program.apply:
        _check_write(program, assign, ("learned", "kept"))
        read = walk([assign.value])
        _require(not any(expr.op in _OF_A_PRESENTATION or expr in carried for expr in read), "the apply rule")
    _check_body(program, program.body, set())


def _check_write(program: Program, write: Assign | Add, roles: tuple[str, ...]) -> None:
    memory = program.memory[write.memory]
    fits = write.value.type == memory.initial.type and (memory.signal or not write.value.links)
    _require(fits and memory.role in roles, f"a rule writes {write.memory!r}")


def _check_body(program: Program, body: tuple[Statement, ...], names: set[Expr]) -> None:
    """A value for each link must never stand where a node's own is meant: kernels would read out of bounds."""
    for each in body:
        used = walk(filter(None, [expression_of(each)]))
        _require(all(expr in names for expr in used if expr.op == "local"), "a name is used before its `let`")
        match each:
            case Add() | Assign():
                _check_write(program, each, ("learned",) if isinstance(each, Add) else ("transient", "carried"))
            case Let(name, value):
                _require(not value.links, f"the value of {name!r}")
                names = names | {leaf("local", name, type=value.type)}
            case Rule(guard, inner):
                _require(guard.type == "flag" and not guard.links, "a guard")
                _check_body(program, inner, names)
            case Send(signal, value):
                alike = all(
                    (other.value is None) == (value is None) for other in program.sends if other.signal == signal
                )
                _require(alike and (value is None or value.type == "number"), f"the signal {signal!r}")
