"""C's syntax: names, literals, comments and expressions. Users' text stays text in each."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...grammar.ir.expression import ONE, ZERO, Expr, call, constant, leaf, substitute, walk

WIDTH = 120
_INFIX = {"multiply": "*", "divide": "/", "add": "+", "subtract": "-"}
_INFIX |= {"less": "<", "at_most": "<=", "equal": "==", "and": "&&", "or": "||"}
_PRECEDENCE = {"negate": 5, "not": 5, "multiply": 4, "divide": 4, "add": 3, "subtract": 3}
_PRECEDENCE |= {"less": 2, "at_most": 2, "equal": 2, "and": 1, "or": 1, "select": 0}
FUNCTIONS = {op: f"{op}f" for op in ("sqrt", "exp", "log", "sin", "cos", "floor")} | {"abs": "fabsf", "power": "powf"}


def identifier(text: str) -> str:
    """Lower-case words, so that it is no reserved name once a suffix follows."""
    name = "_".join(re.findall(r"[a-z0-9]+", text.lower()))
    return name if name[:1].isalpha() else f"model_{name}".rstrip("_")


def number(value: float) -> str:
    with np.errstate(over="ignore"):
        single = np.float32(value)
    return f"{single!s}f" if np.isfinite(single) else "NAN" if np.isnan(single) else "-" * bool(single < 0) + "INFINITY"


def string(text: str) -> str:
    """A question mark could begin a trigraph, and a slash end the comment that the string is quoted in."""
    plain = (chr(byte) if 32 <= byte < 127 and byte not in b'"\\?/' else f"\\{byte:03o}" for byte in _utf8(text))
    return f'"{"".join(plain)}"'


def _utf8(text: str) -> bytes:
    return text.encode(errors="replace")


def remark(text: str) -> str:
    """Text that is safe on one line of a block comment."""
    printable = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)|(?<=\\)(?= *$)", " ", printable).rstrip()


def comment(lines: Iterable[str]) -> list[str]:
    """A line that is too long goes on further in than it began."""

    def wrapped(line: str) -> list[str]:
        indent = " " * (len(line) - len(line.lstrip()) + 4)
        return textwrap.wrap(remark(line), WIDTH - 3, subsequent_indent=indent, break_on_hyphens=False) or [""]

    return ["/*", *(f" * {part}".rstrip() for line in lines for part in wrapped(line)), " */"]


def indented(lines: Iterable[str]) -> list[str]:
    return [line and f"    {line}" for line in lines]


def block(head: str, body: Iterable[str]) -> list[str]:
    return [f"{head} {{", *indented(body), "}"]


def loop(index: str, count: int, body: list[str]) -> list[str]:
    """With a count of 1 there is no index, so the body must not use it."""
    head = f"for (int {index} = 0; {index} < {count}; {index}++)"
    if count == 1:
        return body if len(body) == 1 else ["{", *indented(body), "}"]
    return [f"{head} {body[0]}"] if len(body) == 1 and len(head + body[0]) < WIDTH - 8 else block(head, body)


def plus(*terms: str | int) -> str:
    """A sum of indexes, of which "" is 0."""
    return " + ".join(str(term) for term in terms if term).replace("+ -", "- ")


def times(index: str, factor: int) -> str:
    if not index or factor < 2:
        return index * factor
    return f"({index}) * {factor}" if re.search("[-+]", index) else f"{index} * {factor}"


def array(declaration: str, values: NDArray[Any]) -> Iterator[str]:
    """Of floats or of whole numbers. They are written out only once the lines are read."""
    floats = values.dtype.kind == "f"
    items, count = [number(each) if floats else str(each) for each in values.ravel().tolist()], 6 if floats else 18
    yield f"static const {declaration} = {{"
    yield from (f"    {', '.join(items[start : start + count])}," for start in range(0, len(items), count))
    yield "};"


def variable(text: str, type: str = "number") -> Expr:
    """A float in C, as an expression. A flag is stored as 0 or 1."""
    value = leaf("local", text)
    return call("less", ZERO, value) if type == "flag" else value


def assignments(targets: Sequence[str], values: Sequence[Expr]) -> list[str]:
    """Statements that set all the targets at once. A part that is used twice is computed once."""
    roots = [substitute(each, {}, _lowered) for each in values]
    roots = [call("select", each, ONE, ZERO) if each.type == "flag" else each for each in roots]
    uses = Counter([*roots * min(len(roots), 2), *(arg for part in walk(roots) for arg in part.args)])
    texts: dict[Expr, tuple[str, int]] = {}
    lines: list[str] = []
    for part in walk(roots):
        texts[part] = _written(part, texts)
        if uses[part] > 1 and (part.args or (len(roots) > 1 and part in roots)):
            name = f"t{len(lines)}"
            lines.append(f"const {'int' if part.type == 'flag' else 'float'} {name} = {texts[part][0]};")
            texts[part] = name, 6
    return [*lines, *map(_assignment, targets, (texts[root][0] for root in roots), roots)]


def _assignment(target: str, text: str, value: Expr) -> str:
    adds = value.op == "add" and value.args[0] is variable(target)
    return f"{target} += {text.removeprefix(f'{target} + ')};" if adds else f"{target} = {text};"


def _lowered(op: str, *args: Expr) -> Expr:
    """In the operators that C has. Its own `fmaxf` would drop NaN, and is a call on most devices."""

    def is_nan(value: Expr) -> Expr:
        return call("not", call("equal", value, value))

    if op in ("maximum", "minimum"):
        one, other = sorted(args, key=lambda each: each.op == "constant")
        beaten = call("less", one, other) if op == "maximum" else call("less", other, one)
        return call("select", beaten if other.op == "constant" else call("or", beaten, is_nan(other)), other, one)
    if op == "differs":
        now, before, tolerance = args
        near = call("at_most", call("abs", call("subtract", now, before)), tolerance)
        same = call("or", call("equal", now, before), call("and", is_nan(now), is_nan(before)))
        return call("not", call("or", near, same))
    if op == "power" and args[1] is constant(2):
        return call("multiply", args[0], args[0])
    if op == "equal" and args[0].type == "flag":  # compilers warn of a flag compared with itself or a constant
        return call("select", args[0], args[1], call("not", args[1]))
    return call(op, *args)


def _written(expr: Expr, texts: dict[Expr, tuple[str, int]]) -> tuple[str, int]:
    """Its text, and how tightly that binds."""
    op = expr.op
    if op == "constant":
        text = str(int(expr.name)) if expr.type == "flag" else number(expr.name)
        return text, 5 if text.startswith("-") else 6
    if not expr.args:
        return expr.name, 6
    if op in FUNCTIONS:
        return f"{FUNCTIONS[op]}({', '.join(texts[arg][0] for arg in expr.args)})", 6
    precedence = _PRECEDENCE[op]

    def operands() -> Iterator[str]:
        for position, arg in enumerate(expr.args):
            text, binding = texts[arg]
            chained = position == 0 and binding == precedence and (precedence in (3, 4) or arg.op == op == "and")
            yield text if binding > precedence or chained else f"({text})"

    if op in _INFIX:
        return f" {_INFIX[op]} ".join(operands()), precedence
    return {"negate": "-{}", "not": "!{}", "select": "{} ? {} : {}"}[op].format(*operands()), precedence
