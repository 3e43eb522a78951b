"""The kernel that brings rows of a table to the nodes that are bound to its columns.

Its arguments are the number of columns, the offset of their buffer, where to find the table's address, and the
address of the numbers of the rows. For a single pattern the second of those is a later row, to fetch into the cache.
"""

from llvmlite import ir

from .shapes import Kernel
from .target import Target
from .vectors import IR, LANE, POINTER, Function, filled, index, intrinsic, suffix, transpose


def emit_rows(name: str, kernel: Kernel, target: Target) -> str:
    function = Function(name, target)
    builder, width = function.builder, target.width
    vector = ir.VectorType(function.number, width)
    columns, buffer = function.argument(function.arguments, 0), function.operand(function.arguments, 1)
    holder, rows = (builder.inttoptr(function.argument(function.arguments, position), POINTER) for position in (2, 3))
    table = builder.load(holder, typ=POINTER)

    def cell(lane: IR, column: IR) -> IR:
        return function.at(function.at(table, builder.mul(function.argument(rows, lane), columns)), column)

    def load(lane: IR, column: IR, mask: IR) -> IR:
        masked_load = f"llvm.masked.load.{suffix(vector)}.p0"
        return intrinsic(builder, masked_load, vector, cell(lane, column), LANE(1), mask, filled(vector, 0.0))

    def copy(column: IR, _: list[IR]) -> None:
        function.store(load(0, column, function.lanes_below(builder.sub(columns, column))), function.at(buffer, column))
        intrinsic(builder, "llvm.prefetch.p0", ir.VoidType(), cell(1, column), LANE(0), LANE(3), LANE(1))

    def turn(column: IR, first_lane: IR) -> None:
        mask = function.lanes_below(builder.sub(columns, column))
        square = [load(builder.add(first_lane, index(lane)), column, mask) for lane in range(width)]
        corner = function.at(function.at(buffer, builder.mul(column, index(target.lanes))), first_lane)
        for row, values in enumerate(transpose(builder, square, kernel.tile)):
            function.store(values, function.at(corner, row * target.lanes))

    def turn_all(column: IR, _: list[IR]) -> None:
        function.loop(0, target.lanes, width, lambda first_lane, _: turn(column, first_lane))

    function.loop(0, columns, width, turn_all if kernel.batched else copy)
    return function.finish()
