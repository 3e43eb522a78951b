"""The operator table in LLVM IR, on vectors. The only liberty taken is fusing a multiplication with an addition."""

import math
from decimal import Decimal
from typing import Any

import numpy as np
from llvmlite import ir

from syntapse.interpreter.engine.target import Target
from syntapse.interpreter.engine.vectors import IR, intrinsic, suffix

_FUSE = ["contract"]
_INSTRUCTIONS = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv", "negate": "fneg"}
_LOGIC = {"and": "and_", "or": "or_", "not": "not_", "select": "select"}
_COMPARISONS = {"less": "<", "at_most": "<=", "equal": "=="}
_INTRINSICS = {"abs": "fabs", "power": "pow"}
_SHORT_LOG_2 = round(math.log(2) * 2**12) / 2**12  # short enough for its product with an exponent to be exact
_LOG_2_IN_PARTS = [_SHORT_LOG_2, float(Decimal(2).ln() - Decimal(_SHORT_LOG_2))]


def filled(vector: IR, value: Any) -> IR:
    if isinstance(vector.element, ir.FloatType):
        with np.errstate(over="ignore"):
            value = float(np.float32(value))
    return ir.Constant(vector, [ir.Constant(vector.element, value)] * vector.count)


def operate(builder: IR, target: Target, op: str, *args: IR) -> IR:
    first = args[0]
    if op in _INSTRUCTIONS:
        return getattr(builder, _INSTRUCTIONS[op])(*args, flags=_FUSE)
    if op in _LOGIC:
        return getattr(builder, _LOGIC[op])(*args)
    if op in _COMPARISONS:
        compare = builder.icmp_unsigned if isinstance(first.type.element, ir.IntType) else builder.fcmp_ordered
        return compare(_COMPARISONS[op], *args)
    if op in ("maximum", "minimum"):
        return _extreme(builder, ">" if op == "maximum" else "<", *args)
    if op == "differs":
        return _differs(builder, target, *args)
    if op == "exp":
        return _exp(builder, target, first)
    return intrinsic(builder, f"llvm.{_INTRINSICS.get(op, op)}.{suffix(first.type)}", first.type, *args)


def _is_nan(builder: IR, value: IR) -> IR:
    return builder.fcmp_unordered("uno", value, value)


def _extreme(builder: IR, beats: str, one: IR, other: IR) -> IR:
    """Keeps NaN, as NumPy does, in one instruction if either is a constant."""
    if isinstance(one, ir.Constant):
        one, other = other, one
    chosen = builder.select(builder.fcmp_ordered(beats, other, one), other, one)
    return builder.select(_is_nan(builder, other), other, chosen)


def _differs(builder: IR, target: Target, now: IR, before: IR, tolerance: IR) -> IR:
    distance = operate(builder, target, "abs", builder.fsub(now, before))
    near = builder.or_(builder.fcmp_ordered("==", now, before), builder.fcmp_ordered("<=", distance, tolerance))
    return builder.not_(builder.or_(near, builder.and_(_is_nan(builder, now), _is_nan(builder, before))))


def _exp(builder: IR, target: Target, x: IR) -> IR:
    """e^x = 2^n e^r, with a Taylor series for |r| ≤ ln 2 / 2. Results at the edge of underflow become 0."""
    facts = np.finfo(f"f{target.itemsize}")

    def number(value: float) -> IR:
        return filled(x.type, value)

    def multiply_add(one: IR, other: IR, addend: IR) -> IR:
        return builder.fadd(builder.fmul(one, other, flags=_FUSE), addend, flags=_FUSE)

    x = _extreme(builder, ">", x, number(facts.minexp * math.log(2)))
    x = _extreme(builder, "<", x, number((facts.maxexp + 1) * math.log(2)))
    # Adding this rounds to a whole number and leaves the exponent field of 2^(n-1) in the low bits.
    rounder = 1.5 * 2.0**facts.nmant - facts.minexp
    shifted = multiply_add(x, number(1 / math.log(2)), number(rounder))
    n = builder.fsub(shifted, number(rounder))
    log_parts = [math.log(2)] if target.fuses and target.itemsize == 4 else _LOG_2_IN_PARTS
    r = x
    for part in log_parts:
        r = multiply_add(n, number(-part), r)
    terms = [number(2 / math.factorial(power)) for power in range(8 if target.itemsize == 4 else 16)]
    while len(terms) > 1:  # Estrin's scheme, whose chain of dependencies is the shortest
        terms = [multiply_add(odd, r, even) for even, odd in zip(terms[::2], terms[1::2], strict=True)]
        r = builder.fmul(r, r)
    bits = ir.VectorType(ir.IntType(8 * target.itemsize), x.type.count)
    scale = builder.shl(builder.bitcast(shifted, bits), filled(bits, facts.nmant))
    return builder.fmul(terms[0], builder.bitcast(scale, x.type), flags=_FUSE)
