"""The loops over epochs, patterns, cycles and steps: the same for every grammar, calling kernels by address."""

from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from syntapse.interpreter.jit import jit
from syntapse.interpreter.noise import Indexes, Keys, draw, mix, shuffle

Words = NDArray[np.uint32]
"""Numbers of either type as 32-bit words, so that one compiled driver serves both."""

KERNEL, ARGUMENTS, GUARD, GUARD_WORDS, LEARNS = range(5)
"""The columns of the table of calls."""

_LOOKAHEAD = 6
_FLUSH_TO_ZERO = 0x8000
"""An optimiser's averages fade into subnormal numbers when a node falls silent, and x86 is slow on those."""


class Header(NamedTuple):
    """Places are offsets in the arena, counted in numbers. A number has `words` words."""

    words: int
    lanes: int
    once: int
    looped: int
    """The calls that run once a presentation come first, then those of the loop twice, then those after a batch.

    The second time, each variable has changed places with its next value, which saves copying it in each cycle.
    """
    cycles: int
    progress: int
    patterns: int
    live: int


@intrinsic  # type: ignore[untyped-decorator]
def _call(context: Any, kernel: Any, arena: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * 2)
        builder.call(builder.inttoptr(values[0], function.as_pointer()), values[1:])
        return context.get_dummy_value()

    return types.void(types.int64, types.int64, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _set_float_mode(context: Any, bits: Any, keeping: Any) -> Any:
    """Sets x86's control word to `bits` and those of its own that are in `keeping`, and returns the old one."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not llvm.get_process_triple().startswith("x86_64"):
            return values[0]
        word = cgutils.alloca_once(builder, ir.IntType(32))
        access = ir.FunctionType(ir.VoidType(), [word.type])
        builder.call(cgutils.get_or_insert_function(builder.module, access, "llvm.x86.sse.stmxcsr"), [word])
        old = builder.load(word)
        builder.store(builder.or_(values[0], builder.and_(old, values[1])), word)
        builder.call(cgutils.get_or_insert_function(builder.module, access, "llvm.x86.sse.ldmxcsr"), [word])
        return old

    return types.int32(types.int32, types.int32), generate


def _inlined(function: Any) -> Any:
    return register_jitable(forceinline=True, _nrt=False)(function)


@_inlined
def _put(arena: Words, header: Header, place: int, value: float) -> None:
    if header.words == 1:
        arena[place] = np.float32(value).view(np.uint32)
    else:
        bits = np.float64(value).view(np.uint64)
        arena[2 * place], arena[2 * place + 1] = bits & np.uint64(0xFFFFFFFF), bits >> np.uint64(32)


@_inlined
def _draw_noise(arena: Words, header: Header, noise: Indexes, keys: Keys, first: int, count: int) -> None:
    """For `count` patterns, of which `first` have come before."""
    for source in range(len(noise)):
        place, node, site, normal = noise[source, 0], noise[source, 1], noise[source, 2], noise[source, 3]
        key = mix(keys[node], np.uint64(site))
        if normal or header.words != 1:
            for lane in range(header.lanes):
                _put(arena, header, place + lane, draw(mix(key, np.uint64(first + min(lane, count - 1))), normal != 0))
            continue
        for lane in range(header.lanes):  # with no branch in it, this loop runs in vectors
            number = np.float32(draw(mix(key, np.uint64(first + min(lane, count - 1))), False))
            arena[np.uint64(place + lane)] = number.view(np.uint32)


@_inlined
def _run(arena: Words, calls: Indexes, start: int, stop: int) -> bool:
    """Whether any step that ran learns."""
    learned, base = 0, np.int64(arena.ctypes.data)
    for call in range(np.uint64(start), np.uint64(stop)):
        if calls[call, GUARD_WORDS]:
            holds = 0
            for word in range(calls[call, GUARD], calls[call, GUARD] + calls[call, GUARD_WORDS]):
                holds |= arena[np.uint64(word)]
            if not holds:
                continue
        _call(calls[call, KERNEL], base, calls[call, ARGUMENTS])
        learned |= calls[call, LEARNS]
    return learned != 0


@_inlined
def _changed(arena: Words, variables: Indexes) -> bool:
    """Each variable is its first word, its number of words, and the first word of its next value."""
    for variable in range(len(variables)):
        now, following, changes = np.uint64(variables[variable, 0]), np.uint64(variables[variable, 2]), np.uint32(0)
        for word in range(np.uint64(variables[variable, 1])):
            changes = np.uint32(changes | (arena[now + word] ^ arena[following + word]))
        if changes:
            return True
    return False


@_inlined
def _present(arena: Words, calls: Indexes, variables: Indexes, header: Header) -> None:
    _run(arena, calls, 0, header.once)
    for cycle in range(header.cycles):
        start = header.once + cycle % 2 * header.looped
        if not (_run(arena, calls, start, start + header.looped) or _changed(arena, variables)):
            return
    for variable in range(len(variables) if header.cycles % 2 else 0):
        for word in range(variables[variable, 1]):
            arena[variables[variable, 0] + word] = arena[variables[variable, 2] + word]


@jit
def train(
    arena: Words,
    calls: Indexes,
    variables: Indexes,
    header: Header,
    rows: Indexes,
    noise: Indexes,
    keys: Keys,
    order: Indexes,
    seed: Any,
    shuffled: bool,
    batch: int,
    progress: tuple[float, float],
    before: tuple[int, int],
    position: tuple[int, int],
    epochs: int,
    turns: int,
) -> tuple[int, int]:
    """Runs the steps up to `turns` times from `position`, an epoch and a row, and returns the position reached."""
    (epoch, row), size, lanes, live = position, len(order), header.lanes, -1
    batch_start, mode = row - row % batch, _set_float_mode(_FLUSH_TO_ZERO, -1)
    while turns and epoch < epochs:
        if row == 0:
            _put(arena, header, header.progress, progress[0] + epoch * progress[1])
            if shuffled:
                shuffle(order, seed, before[0] + epoch)
        batch_stop = min(batch_start + batch, size)
        count = min(lanes, batch_stop - row)
        if lanes == 1:
            rows[0], rows[1] = order[row], order[min(row + _LOOKAHEAD, size - 1)]
        else:
            for lane in range(lanes):
                rows[lane] = order[np.uint64(row + min(lane, count - 1))]  # spare lanes repeat the last pattern
            for lane in range(lanes if count != live else 0):
                _put(arena, header, header.live + lane, 1.0 if lane < count else 0.0)
            live = count
        _draw_noise(arena, header, noise, keys, before[1] + epoch * size + row, count)
        _present(arena, calls, variables, header)
        row, turns = row + count, turns - 1
        if row == batch_stop:
            if lanes > 1:
                _put(arena, header, header.patterns, float(batch_stop - batch_start))
                _run(arena, calls, header.once + 2 * header.looped, len(calls))
            epoch, row = (epoch + 1, 0) if row == size else (epoch, row)
            batch_start = row
    _set_float_mode(mode, 0)
    return epoch, row


@jit
def predict(
    arena: Words,
    calls: Indexes,
    variables: Indexes,
    header: Header,
    rows: Indexes,
    places: Indexes,
    results: Words,
    start: int,
) -> None:
    """Fills `results` for the table's rows from `start`. `places` has the offset of each of its words in lane 0."""
    for first in range(0, len(results), header.lanes):
        count = min(header.lanes, len(results) - first)
        for lane in range(header.lanes):
            rows[lane] = start + first + min(lane, count - 1)
        _present(arena, calls, variables, header)
        for lane in range(count):
            for word in range(len(places)):
                results[first + lane, word] = arena[np.uint64(places[word] + lane * header.words)]


@jit
def transfer(memory: Words, arena: Words, matrices: Indexes, words: int, inwards: bool) -> None:
    """Copies matrices, each given as: offset in `memory`, offset in `arena`, rows, width, pitch."""
    for matrix in range(len(matrices)):
        dense, padded, rows, width, pitch = matrices[matrix]
        for row in range(rows):
            one, other = np.uint64((dense + row * width) * words), np.uint64((padded + row * pitch) * words)
            for word in range(np.uint64(width * words)):
                if inwards:
                    arena[other + word] = memory[one + word]
                else:
                    memory[one + word] = arena[other + word]
