"""Elementary functions as vector polynomials. LLVM would call the C library for each lane, at many times the cost.

They keep NaN and infinities, and are within a few roundings of the true value.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, reduce
from typing import Any

import numpy as np
from llvmlite import ir

from .target import Target
from .vectors import IR, extreme, filled

FUSE = ["contract"]
_SHORT_LOG_2 = round(math.log(2) * 2**12) / 2**12  # short enough for its product with an exponent to be exact
_LOG_2_IN_PARTS = [_SHORT_LOG_2, float(Decimal(2).ln() - Decimal(_SHORT_LOG_2))]


@dataclass(frozen=True)
class _Numbers:
    """Arithmetic on one type of vector, with Python's numbers as constants."""

    builder: IR
    vector: IR

    @property
    def facts(self) -> Any:
        return np.finfo(np.float32 if isinstance(self.vector.element, ir.FloatType) else np.float64)

    @property
    def bits(self) -> IR:
        return ir.VectorType(ir.IntType(self.facts.bits), self.vector.count)

    def of(self, value: IR) -> IR:
        return filled(self.vector, value) if isinstance(value, int | float) else value

    def multiply_add(self, one: IR, other: IR, addend: IR) -> IR:
        return self.builder.fadd(
            self.builder.fmul(self.of(one), self.of(other), flags=FUSE), self.of(addend), flags=FUSE
        )

    def clip(self, x: IR, low: float, high: float) -> IR:
        return extreme(self.builder, "<", extreme(self.builder, ">", x, self.of(low)), self.of(high))

    def nearest_whole(self, x: IR, factor: float, low_bits: int = 0) -> tuple[IR, IR]:
        """The whole number nearest to `factor * x`, and an integer whose low bits are that number plus `low_bits`."""
        rounder = 1.5 * 2.0**self.facts.nmant + low_bits
        shifted = self.multiply_add(x, factor, rounder)
        return self.builder.fsub(shifted, self.of(rounder)), self.builder.bitcast(shifted, self.bits)

    def polynomial(self, x: IR, coefficients: Sequence[float]) -> IR:
        """By Estrin's scheme, whose chain of dependencies is the shortest. Horner's is as short for three terms."""
        terms = [self.of(each) for each in coefficients]
        while len(terms) > 3:
            pairs = zip(terms[::2], terms[1::2], strict=False)
            terms = [*(self.multiply_add(odd, x, even) for even, odd in pairs), *terms[len(terms) & ~1 :]]
            x = self.builder.fmul(x, x)
        return reduce(lambda total, term: self.multiply_add(total, x, term), reversed(terms))


@cache
def _exp_series(single: bool) -> Sequence[float]:
    """Taylor's series for float64. For float32, a fit at Chebyshev's points does with two terms fewer."""
    if not single:
        return [1 / math.factorial(power) for power in range(14)]
    r = np.cos(np.pi * (np.arange(32) + 0.5) / 32) * math.log(2) / 2
    powers = np.vander(r, 6, increasing=True)[:, 1:] / np.exp(r)[:, None]
    return [1.0, *np.linalg.lstsq(powers, -np.expm1(-r))[0].round(9).tolist()]


def exp(builder: IR, target: Target, x: IR) -> IR:
    """2^n e^r with |r| ≤ ln 2 / 2. Results at the edge of underflow become 0."""
    numbers = _Numbers(builder, x.type)
    facts, single = numbers.facts, target.itemsize == 4
    r = numbers.clip(x, facts.minexp * math.log(2), (facts.maxexp + 1) * math.log(2))
    n, exponent = numbers.nearest_whole(r, 1 / math.log(2), -facts.minexp)
    for part in [math.log(2)] if target.fuses and single else _LOG_2_IN_PARTS:
        r = numbers.multiply_add(n, -part, r)
    # The scale is 2^(n-1) and the series is doubled, so that the largest finite results don't overflow early.
    series = numbers.polynomial(r, [2 * each for each in _exp_series(single)])
    scale = builder.bitcast(builder.shl(exponent, filled(numbers.bits, facts.nmant)), x.type)
    return builder.fmul(series, scale)


def log(builder: IR, x: IR) -> IR:
    """n ln 2 + 2 artanh((m - 1) / (m + 1)) with x = 2^n m and √½ ≤ m < √2, in float32."""
    numbers, mantissa = _Numbers(builder, x.type), 23
    tiny = builder.fcmp_ordered("<", x, numbers.of(2.0**-126))
    bits = builder.bitcast(builder.select(tiny, builder.fmul(x, numbers.of(2.0**mantissa)), x), numbers.bits)
    shift, least = filled(numbers.bits, mantissa), filled(numbers.bits, int(np.float32(0.5**0.5).view(np.int32)))
    exponent = builder.ashr(builder.sub(bits, least), shift)
    m = builder.bitcast(builder.sub(bits, builder.shl(exponent, shift)), x.type)
    n = builder.fsub(builder.sitofp(exponent, x.type), builder.select(tiny, numbers.of(mantissa), numbers.of(0)))
    s = builder.fdiv(builder.fsub(m, numbers.of(1)), builder.fadd(m, numbers.of(1)))
    series = numbers.polynomial(builder.fmul(s, s), [2 / odd for odd in range(1, 11, 2)])
    result = numbers.multiply_add(n, math.log(2), builder.fmul(s, series))
    for relation, bound, special in (("==", math.inf, math.inf), ("==", 0, -math.inf)):
        result = builder.select(builder.fcmp_ordered(relation, x, numbers.of(bound)), numbers.of(special), result)
    return builder.select(builder.fcmp_ordered(">=", x, numbers.of(0)), result, numbers.of(math.nan))


def sine(builder: IR, x: IR, phase: float) -> IR:
    """±sin r with x + phase = nπ + r, in float32. Finding r in float64 keeps it right for |x| up to 10^8."""
    numbers, wide = _Numbers(builder, x.type), _Numbers(builder, ir.VectorType(ir.DoubleType(), x.type.count))
    angle = builder.fpext(x, wide.vector)
    angle = builder.fadd(angle, wide.of(phase)) if phase else angle
    n, parity = wide.nearest_whole(angle, 1 / math.pi)
    r = numbers.clip(builder.fptrunc(wide.multiply_add(n, -math.pi, angle), x.type), -math.pi / 2, math.pi / 2)
    series = numbers.polynomial(builder.fmul(r, r), [(-1) ** k / math.factorial(2 * k + 1) for k in range(7)])
    sign = builder.shl(builder.trunc(parity, numbers.bits), filled(numbers.bits, 31))
    return builder.bitcast(builder.xor(builder.bitcast(builder.fmul(r, series), numbers.bits), sign), x.type)
