"""Prints an `Expr` as the text of the node language, with as few brackets as its meaning allows."""

from collections.abc import Mapping
from typing import NamedTuple

from .ir.expression import FRESH_NOISE, ZERO, Expr, changed, constant, fold, substitute, walk
from .ir.operators import Scalar
from .language.lowering import FUNCTIONS, SIGNS

_IF, _OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGNED, _POWER, _ATOM = range(10)
_LEVELS = {"or": _OR, "and": _AND, "add": _SUM, "subtract": _SUM, "multiply": _PRODUCT, "divide": _PRODUCT}
_COMPARISONS = ("less", "at_most", "equal")
_SPELLINGS = {op: spelling for spelling, op in (SIGNS | FUNCTIONS).items()}
_LONGEST = 2000
"""Shared parts are printed each time, which can multiply the length. A longer part is cut."""


class _Text(NamedTuple):
    text: str
    level: int = _ATOM

    def at(self, level: int) -> str:
        return self.text if self.level >= level else f"({self.text})"


def formula(expr: Expr, parameters: Mapping[str, Scalar] | None = None) -> str:
    """With `parameters`, their values stand in their place, and the terms that they make zero are dropped."""
    if parameters is not None:
        named = (each for each in walk([expr]) if each.op == "parameter" and each.name in parameters)
        expr = substitute(expr, {each: constant(parameters[each.name]) for each in named}, _tidy)
    texts: dict[Expr, _Text] = {}
    for part in walk([expr]):
        text = _change(part, texts) or (_operation(part, texts) if part.args else _leaf(part))
        texts[part] = text if len(text.text) <= _LONGEST else _Text(f"({text.text[:_LONGEST]} ...)")
    return texts[expr].text


def _is(expr: Expr, number: float) -> bool:
    return expr.op == "constant" and expr.name == number


def _tidy(op: str, *args: Expr) -> Expr:
    """Simplifies further than `fold`, which must keep `0 * x` because x may be NaN."""
    first, last = args[0], args[-1]
    if (op in ("multiply", "divide", "sum") and _is(first, 0)) or (op == "multiply" and _is(last, 0)):
        return ZERO
    if op == "multiply" and (_is(first, -1) or _is(last, -1)):
        return _tidy("negate", last if _is(first, -1) else first)
    if op == "subtract" and _is(first, 0):
        return _tidy("negate", last)
    if op in ("add", "subtract") and (positive := _without_minus(last)) and not _is(first, 0):
        return fold("subtract" if op == "add" else "add", first, positive)
    if op == "negate" and first.op == "negate":
        return first.args[0]
    result = fold(op, *args)
    return ZERO if result.type == "number" and _is(result, 0) else result


def _without_minus(expr: Expr) -> Expr | None:
    """The negative of a term that would be printed with a leading minus."""
    if expr.op == "constant":
        return constant(-expr.name) if expr.name < 0 else None
    if expr.op == "negate":
        return expr.args[0]
    if expr.op in ("multiply", "divide") and (positive := _without_minus(expr.args[0])):
        return fold(expr.op, positive, expr.args[1])
    return None


def _leaf(expr: Expr) -> _Text:
    if expr.op == "constant":
        text = {"number": "{:.12g}", "word": '"{}"', "flag": "true" if expr.name else "false"}[expr.type].format(
            expr.name
        )
        return _Text(text, _SIGNED if text.startswith("-") else _ATOM)
    if expr.op in FRESH_NOISE:
        return _Text(f"fresh({expr.op.removeprefix('fresh_')}(0, 1))")
    if expr.op in ("uniform", "normal"):
        return _Text(f"{expr.op}(0, 1)")
    subject = expr.signal if expr.name is None else expr.name
    if expr.op in ("parameter", "local", "memory", "signal"):
        return _Text(str(subject))
    return _Text(expr.op if subject is None else f"{expr.op}({subject})")


def _change(expr: Expr, texts: Mapping[Expr, _Text]) -> _Text | None:
    """Recognises what `changed` was lowered to."""
    if expr.op == "equal" and [arg.op for arg in expr.args] == ["present", "was_present"]:
        return _Text(f"not changed({expr.args[0].signal})", _NOT)
    if expr.op == "not" and expr.args[0].op == "equal" and _change(expr.args[0], texts):
        return _Text(f"changed({expr.args[0].args[0].signal})")
    if expr.op == "or" and expr.args[1].op == "differs":
        now, _, tolerance = expr.args[1].args
        if now.signal and expr is changed(now.signal, tolerance):
            return _Text(f"changed({now.signal}{'' if tolerance is ZERO else f', {texts[tolerance].text}'})")
    return None


def _operation(expr: Expr, texts: Mapping[Expr, _Text]) -> _Text:
    op, args = expr.op, [texts[arg] for arg in expr.args]
    sign = _SPELLINGS.get(op, op)
    if op in _LEVELS:
        return _Text(f"{args[0].at(_LEVELS[op])} {sign} {args[1].at(_LEVELS[op] + 1)}", _LEVELS[op])
    if op in _COMPARISONS:
        if expr.args[0].op == "constant" and op != "equal":
            args, sign = args[::-1], sign.replace("<", ">")
        return _Text(f"{args[0].at(_SUM)} {sign} {args[1].at(_SUM)}", _COMPARISON)
    if op == "not" and expr.args[0].op == "equal":
        return _Text(" != ".join(texts[arg].at(_SUM) for arg in expr.args[0].args), _COMPARISON)
    if op == "not":
        return _Text(f"not {args[0].at(_NOT)}", _NOT)
    if op == "negate":
        return _Text(f"-{args[0].at(_SIGNED)}", _SIGNED)
    if op == "power":
        return _Text(f"{args[0].at(_ATOM)} ^ {args[1].at(_SIGNED)}", _POWER)
    if op == "select":
        return _Text("if {} then {} else {}".format(*(arg.text for arg in args)), _IF)
    return _Text(f"{sign}({', '.join(arg.text for arg in args)})")
