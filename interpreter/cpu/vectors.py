"""LLVM IR for loops, vectors in memory, and moving numbers between lanes."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from llvmlite import ir

from .target import Target

IR = Any
INDEX, LANE, FLAG, POINTER = ir.IntType(64), ir.IntType(32), ir.IntType(1), ir.PointerType()


def index(value: IR) -> IR:
    return INDEX(value) if isinstance(value, int) else value


def filled(vector: IR, value: Any) -> IR:
    return _filled(vector, value, repr(value))  # 0.0 equals -0.0, and NaN nothing


@lru_cache(maxsize=1024)
def _filled(vector: IR, value: Any, _: str) -> IR:
    if isinstance(vector.element, ir.FloatType):
        with np.errstate(over="ignore"):
            value = float(np.float32(value))
    return ir.Constant(vector, [ir.Constant(vector.element, value)] * vector.count)


def is_nan(builder: IR, value: IR) -> IR:
    return builder.fcmp_unordered("uno", value, value)


def extreme(builder: IR, beats: str, one: IR, other: IR) -> IR:
    """Keeps NaN, as NumPy does, in one instruction if either is a constant."""
    if isinstance(one, ir.Constant):
        one, other = other, one
    chosen = builder.select(builder.fcmp_ordered(beats, other, one), other, one)
    return builder.select(is_nan(builder, other), other, chosen)


def splat(builder: IR, scalar: IR, count: int) -> IR:
    empty = ir.Constant(ir.VectorType(scalar.type, count), ir.Undefined)
    return shuffle(builder, builder.insert_element(empty, scalar, LANE(0)), empty, [0] * count)


def shuffle(builder: IR, one: IR, other: IR, lanes: Sequence[int]) -> IR:
    return builder.shuffle_vector(one, other, ir.Constant(ir.VectorType(LANE, len(lanes)), list(lanes)))


def exchange(builder: IR, one: IR, other: IR, stride: int) -> tuple[IR, IR]:
    """One stage of a transposition: swaps the odd runs of `stride` lanes in one for the even runs in the other."""
    count = one.type.count
    low = [count + (lane ^ stride) if lane & stride else lane for lane in range(count)]
    high = [count + lane if lane & stride else lane ^ stride for lane in range(count)]
    return shuffle(builder, one, other, low), shuffle(builder, one, other, high)


def transpose(builder: IR, square: list[IR], wanted: int) -> list[IR]:
    """The first `wanted` columns of a square whose rows are given. That must be a power of two."""
    stride = len(square) // 2
    while stride:
        for low in (low for low in range(len(square)) if not low & stride):
            square[low], square[low + stride] = exchange(builder, square[low], square[low + stride], stride)
        square, stride = square[: max(stride, wanted)], stride // 2
    return square


def gather_totals(builder: IR, vectors: list[IR], combine: Callable[[IR, IR], IR]) -> IR:
    """A vector whose k-th lane is the total of the k-th vector, for far less than totalling each would cost."""
    count, stride = vectors[0].type.count, 1
    while stride < count:
        if len(vectors) > 1:
            pairs = zip(vectors[::2], vectors[1::2], strict=True)
            vectors = [combine(*exchange(builder, one, other, stride)) for one, other in pairs]
        else:
            swapped = shuffle(builder, vectors[0], vectors[0], [lane ^ stride for lane in range(count)])
            vectors = [combine(vectors[0], swapped)]
        stride *= 2
    return vectors[0]


def intrinsic(builder: IR, name: str, result: IR, *args: IR) -> IR:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(builder.module.globals.get(name) or ir.Function(builder.module, signature, name), args)


def suffix(vector: IR) -> str:
    return f"v{vector.count}{vector.element.intrinsic_name}"


class Function:
    """A kernel under construction. All have the C signature `void (number *arena, int64 *arguments)`."""

    def __init__(self, name: str, target: Target) -> None:
        self.module = ir.Module(name)
        self.module.triple = target.triple
        # This makes the loader reserve a writable page. It would abort with none for the C library's addresses.
        ir.GlobalVariable(self.module, INDEX, f"{name}_room").initializer = INDEX(0)
        self.target = target
        self.number = ir.FloatType() if target.itemsize == 4 else ir.DoubleType()
        function = ir.Function(self.module, ir.FunctionType(ir.VoidType(), [POINTER, POINTER]), name)
        function.attributes.add("nounwind")
        self.arena, self.arguments = function.args
        self.builder = ir.IRBuilder(function.append_basic_block())

    def at(self, pointer: IR, offset: IR, element: IR = None, builder: IR = None) -> IR:
        return (builder or self.builder).gep(pointer, [index(offset)], source_etype=element or self.number)

    def argument(self, pointer: IR, position: IR) -> IR:
        return self.builder.load(self.at(pointer, position, INDEX), typ=INDEX)

    def operand(self, pointer: IR, position: int) -> IR:
        return self.at(self.arena, self.argument(pointer, position))

    def load(self, pointer: IR, count: int, builder: IR = None) -> IR:
        return (builder or self.builder).load(
            pointer, typ=ir.VectorType(self.number, count), align=self.target.itemsize
        )

    def store(self, value: IR, pointer: IR) -> None:
        self.builder.store(value, pointer, align=self.target.itemsize)

    def lanes_below(self, count: IR) -> IR:
        builder, width = self.builder, self.target.width
        lanes = ir.Constant(ir.VectorType(LANE, width), list(range(width)))
        return builder.icmp_signed("<", lanes, splat(builder, builder.trunc(count, LANE), width))

    def pause(self) -> IR:
        """A second builder that stays here, for what later proves not to depend on the loops that follow."""
        staying, following = ir.IRBuilder(self.builder.block), self.builder.append_basic_block()
        staying.position_before(self.builder.branch(following))
        self.builder.position_at_end(following)
        return staying

    def loop(
        self,
        start: IR,
        stop: IR,
        step: int,
        body: Callable[[IR, list[IR]], list[IR] | None],
        carried: Sequence[IR] = (),
        may_be_empty: bool = False,
    ) -> list[IR]:
        """`for position in range(start, stop, step): carried = body(position, carried)`."""
        builder, start, stop = self.builder, index(start), index(stop)
        before, inside, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
        if may_be_empty:
            builder.cbranch(builder.icmp_signed("<", start, stop), inside, after)
        else:
            builder.branch(inside)
        builder.position_at_end(inside)
        phis = [builder.phi(value.type) for value in (start, *carried)]
        results = body(phis[0], phis[1:]) or []
        following, last = builder.add(phis[0], index(step), flags=["nsw"]), builder.block
        builder.cbranch(builder.icmp_signed("<", following, stop), inside, after)
        for phi, first, then in zip(phis, (start, *carried), (following, *results), strict=True):
            phi.add_incoming(first, before)
            phi.add_incoming(then, last)
        builder.position_at_end(after)
        if not may_be_empty:
            return results
        merged = [builder.phi(value.type) for value in carried]
        for phi, first, then in zip(merged, carried, results, strict=True):
            phi.add_incoming(first, before)
            phi.add_incoming(then, last)
        return merged

    def chain(self, body: Callable[[IR], None]) -> None:
        """Runs `body` on each of a chain of argument lists. Before each stands the distance to the next, or 0."""
        builder = self.builder
        before, inside, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
        builder.branch(inside)
        builder.position_at_end(inside)
        link = builder.phi(POINTER)
        link.add_incoming(self.arguments, before)
        body(self.at(link, 1, INDEX))
        onward = self.argument(link, 0)
        link.add_incoming(self.at(link, onward, INDEX), builder.block)
        builder.cbranch(builder.icmp_signed("!=", onward, index(0)), inside, after)
        builder.position_at_end(after)

    def finish(self) -> str:
        self.builder.ret_void()
        return str(self.module)
