"""A specification as JSON. Reading trusts nothing, since compiled code will index memory by what it says."""

import json
from itertools import pairwise
from typing import Any

from syntapse.grammar.errors import InputError
from syntapse.grammar.expression import LEAVES, MAX_DEPTH, Expr, call, constant, leaf, walk
from syntapse.grammar.operators import OPERATORS, REDUCTIONS
from syntapse.grammar.program import (
    Add,
    Assign,
    Let,
    Memory,
    Program,
    Rule,
    Send,
    Statement,
    expression_of,
    statements,
)
from syntapse.grammar.spec import Block, Population, Ranges, Spec

FORMAT = 1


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
        if data["format"] != FORMAT:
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
        nodes, parameters = range(size, size + each["nodes"]), tuple(each["parameters"])
        _require(nodes and 0 <= each["identity"] < 2**64, "a population has no nodes or no identity")
        _check_parameters(programs[each["kind"]], parameters)
        populations.append(Population(each["kind"], nodes, parameters, int(each["identity"]), int(each["position"])))
        size = nodes.stop

    def ranges(spans: list[list[int]]) -> Ranges:
        found = tuple(range(start, stop) for start, stop in spans)
        ordered = all(one.stop <= other.start for one, other in pairwise(found))
        _require(all(found) and ordered and found[0].start >= 0 and found[-1].stop <= size, "a block's nodes")
        return found

    blocks = []
    for each in data["blocks"]:
        sources, targets = ranges(each["sources"]), ranges(each["targets"])
        block = Block(sources, targets, tuple(each["along"]), tuple(each["against"]), bool(each["paired"]))
        _require(not block.paired or block.size == sum(map(len, targets)), "paired sets differ in size")
        blocks.append(block)
    budget, batch, bounded = int(data["budget"]), int(data["batch"]), bool(data["bounded"])
    return Spec(programs, tuple(populations), tuple(blocks), budget, batch, bounded)


def _check_parameters(program: Program, values: tuple[Any, ...]) -> None:
    types = {name: constant(value).type for name, value in zip(program.parameters, values, strict=True)}
    for expr in walk([*program.expressions, *(memory.initial for memory in program.memories)]):
        _require(expr.op != "parameter" or types[expr.name] == expr.type, f"the parameter {expr.name!r}")


def _read_expression(table: list[Expr], op: str, *fields: Any) -> Expr:
    if op == "constant":
        return constant(float(fields[1]) if fields[0] == "number" else fields[1])
    if op in LEAVES - {"slot"}:
        _require(fields[0] in ("number", "flag", "word"), "an unknown type")
        return leaf(op, fields[1], fields[2], fields[0])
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
        word, subject, index, *rest = fields
        if word == "when":
            return Rule(table[index], tuple(map(statement, rest[0])), subject)
        if word in ("send", "reply"):
            return Send(subject, None if index is None else table[index], word == "reply")
        kinds: dict[str, type[Let | Assign | Add]] = {"let": Let, "assign": Assign, "add": Add}
        return kinds[word](subject, table[index])

    memories = tuple(Memory(word, role, table[index], signal) for word, role, index, signal in data["memories"])
    apply = tuple(Assign(memory, table[index]) for memory, index in data["apply"])
    body = tuple(map(statement, data["body"]))
    program = Program(name, tuple(data["parameters"]), memories, body, apply, data["output"])
    _check_program(program)
    return program


def _check_program(program: Program) -> None:
    """A value for each link must never stand where a node's own is meant: kernels would read out of bounds."""
    lets = {each.name for each in statements(program.body) if isinstance(each, Let)}
    for expr in program.expressions:
        if expr.op in ("memory", "pending"):
            _require(program.memory[expr.name].signal == expr.signal, f"the memory {expr.name!r}")
        _require(expr.op != "local" or expr.name in lets, f"the name {expr.name!r}")
    for each in statements(program.body):
        if isinstance(each, Add | Assign):
            role = "learned" if isinstance(each, Add) else "transient"
            _require(program.memory[each.memory].role == role, f"a rule writes {each.memory!r}")
    for each in [*statements(program.body), *program.apply]:
        per_link = isinstance(each, Send) or (isinstance(each, Add | Assign) and program.memory[each.memory].signal)
        value = expression_of(each)
        _require(per_link or (value and not value.links), f"a value for each link in '{program.name}'")
