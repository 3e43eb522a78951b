"""The operator table in LLVM IR, on vectors.

Each operator rounds its own result, so an expression has one value in every kernel and `x == max(x)` holds for some
link. Only `accumulate`, which adds a term to a sum over links or patterns, may fuse with the product before it.
"""

import math

from llvmlite import ir

from . import elementary
from .target import Target
from .vectors import IR, extreme, intrinsic, is_nan, suffix

_FUSIBLE = {"multiply": "fmul", "accumulate": "fadd"}
_INSTRUCTIONS = {"add": "fadd", "subtract": "fsub", "divide": "fdiv", "negate": "fneg"}
_LOGIC = {"and": "and_", "or": "or_", "not": "not_", "select": "select"}
_COMPARISONS = {"less": "<", "at_most": "<=", "equal": "=="}
_INTRINSICS = {"abs": "fabs", "power": "pow"}


def operate(builder: IR, target: Target, op: str, *args: IR) -> IR:
    first = args[0]
    if op in _FUSIBLE:  # LLVM fuses two instructions only if both allow it
        return getattr(builder, _FUSIBLE[op])(*args, flags=elementary.FUSE)
    if op in _INSTRUCTIONS:
        return getattr(builder, _INSTRUCTIONS[op])(*args)
    if op in _LOGIC:
        return getattr(builder, _LOGIC[op])(*args)
    if op in _COMPARISONS:
        compare = builder.icmp_unsigned if isinstance(first.type.element, ir.IntType) else builder.fcmp_ordered
        return compare(_COMPARISONS[op], *args)
    if op in ("maximum", "minimum"):
        return extreme(builder, ">" if op == "maximum" else "<", *args)
    if op == "differs":
        return _differs(builder, target, *args)
    if op == "exp":
        return elementary.exp(builder, target, first)
    if op == "log" and target.itemsize == 4:
        return elementary.log(builder, first)
    if op in ("sin", "cos") and target.itemsize == 4:
        return elementary.sine(builder, first, math.pi / 2 if op == "cos" else 0)
    return intrinsic(builder, f"llvm.{_INTRINSICS.get(op, op)}.{suffix(first.type)}", first.type, *args)


def _differs(builder: IR, target: Target, now: IR, before: IR, tolerance: IR) -> IR:
    distance = operate(builder, target, "abs", builder.fsub(now, before))
    near = builder.or_(builder.fcmp_ordered("==", now, before), builder.fcmp_ordered("<=", distance, tolerance))
    return builder.not_(builder.or_(near, builder.and_(is_nan(builder, now), is_nan(builder, before))))
