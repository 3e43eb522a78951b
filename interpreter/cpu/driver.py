"""Runs one routine of a schedule, calling kernels by address. It is compiled once, and serves every grammar."""

from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from ..noise import Indexes, Keys, draw, fresh_site, mix

Words = NDArray[np.uint32]
"""Numbers of either type as 32-bit words, so that one compiled driver serves both."""
Records = NDArray[np.void]


def _record(fields: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.int64) for name in fields.split()])


CALL = _record("kernel arguments guard guard_words learns")
"""The addresses of a kernel and its arguments. The call is skipped if it has a guard whose words are all 0."""
VARIABLE = _record("now following words")
DRAW = _record("place node nodes positions stride site cycle normal")
"""Noise for a run of nodes, and for their like at the following positions of a grid."""
ROUTINE = _record(
    "once looped swapped finish end cycles variables variables_end draws looped_draws draws_end outputs flags flags_end"
)
"""Where its parts begin and end in the tables of a `Code`.

Odd cycles of the loop run `swapped`, in which each variable has changed places with its next value. That saves a copy.
"""
START, AFTER_BATCH, PRESENTATION, SUPERVISED = range(4)
"""The routines in order. The last exists only if some presentations have targets and others don't."""


class Code(NamedTuple):
    """Places are offsets in the arena, counted in numbers. A number has `words` words."""

    routines: Records
    calls: Records
    variables: Records
    draws: Records
    results: Indexes
    """The places of outputs in lane 0, and of the flags that say if they arrived."""
    keys: Keys
    rows: Indexes
    """For each lane, its row of the table."""
    numbers: Keys
    """For each lane, the number from which its noise follows."""
    words: int
    lanes: int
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
def set_float_mode(context: Any, bits: Any, keeping: Any) -> Any:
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


def inlined(function: Any) -> Any:
    return register_jitable(forceinline=True, _nrt=False)(function)


@inlined
def put(arena: Words, code: Code, place: int, value: float) -> None:
    if code.words == 1:
        arena[np.uint64(place)] = np.float32(value).view(np.uint32)
    else:
        bits = np.float64(value).view(np.uint64)
        arena[2 * place], arena[2 * place + 1] = bits & np.uint64(0xFFFFFFFF), bits >> np.uint64(32)


@inlined
def get(arena: Words, code: Code, place: int) -> float:
    if code.words == 1:
        return float(np.uint32(arena[np.uint64(place)]).view(np.float32))
    return float(
        np.uint64(np.uint64(arena[2 * place + 1]) << np.uint64(32) | np.uint64(arena[2 * place])).view(np.float64)
    )


@register_jitable(_nrt=False)  # type: ignore[untyped-decorator]
def _draw(arena: Words, code: Code, noise: Any, cycles_on: int) -> None:
    site = np.uint64(fresh_site(noise["site"], noise["cycle"] + cycles_on))
    for position in range(noise["positions"]):
        for node in range(noise["nodes"]):
            key = mix(code.keys[noise["node"] + position * noise["nodes"] + node], site)
            place = noise["place"] + position * noise["stride"] + node * code.lanes
            if noise["normal"] or code.words != 1:
                for lane in range(code.lanes):
                    put(arena, code, place + lane, draw(mix(key, code.numbers[lane]), noise["normal"] != 0))
                continue
            for lane in range(np.uint64(code.lanes)):  # with no branch in it, this loop runs in vectors
                number = np.float32(draw(mix(key, code.numbers[lane]), False))
                arena[np.uint64(place) + lane] = number.view(np.uint32)


@inlined
def _draw_noise(arena: Words, code: Code, start: int, stop: int, cycles_on: int) -> None:
    for source in range(start, stop):
        _draw(arena, code, code.draws[source], cycles_on)


@inlined
def call_all(arena: Words, calls: Records, start: int, stop: int) -> bool:
    """Whether any step that ran learns."""
    learned, base = 0, np.int64(arena.ctypes.data)
    for number in range(np.uint64(start), np.uint64(stop)):
        call = calls[number]
        if call["guard_words"]:
            holds = 0
            for word in range(call["guard"], call["guard"] + call["guard_words"]):
                holds |= arena[np.uint64(word)]
            if not holds:
                continue
        _call(call["kernel"], base, call["arguments"])
        learned |= call["learns"]
    return learned != 0


@inlined
def _changed(arena: Words, variables: Records) -> bool:
    for variable in variables:
        now, following, changes = np.uint64(variable["now"]), np.uint64(variable["following"]), np.uint32(0)
        for word in range(np.uint64(variable["words"])):
            changes = np.uint32(changes | (arena[now + word] ^ arena[following + word]))
        if changes:
            return True
    return False


@register_jitable(_nrt=False)  # type: ignore[untyped-decorator]
def _loop(arena: Words, code: Code, routine: Any) -> None:
    variables = code.variables[routine["variables"] : routine["variables_end"]]
    size, draws = routine["swapped"] - routine["looped"], routine["looped_draws"] < routine["draws_end"]
    for cycle in range(routine["cycles"]):
        _draw_noise(arena, code, routine["looped_draws"], routine["draws_end"], cycle)
        start = routine["looped"] + cycle % 2 * size
        if call_all(arena, code.calls, start, start + size) or draws or _changed(arena, variables):
            continue
        return
    for variable in variables[: len(variables) if routine["cycles"] % 2 else 0]:
        for word in range(variable["words"]):
            arena[variable["now"] + word] = arena[variable["following"] + word]


@register_jitable(_nrt=False)  # type: ignore[untyped-decorator]
def run(arena: Words, code: Code, number: int) -> None:
    routine = code.routines[np.uint64(number)]
    _draw_noise(arena, code, routine["draws"], routine["looped_draws"], 0)
    call_all(arena, code.calls, routine["once"], routine["looped"])
    if routine["cycles"]:
        _loop(arena, code, routine)
    call_all(arena, code.calls, routine["finish"], routine["end"])


@inlined
def read_outputs(arena: Words, code: Code, number: int, lane: int, outputs: Words, row: int) -> bool:
    """Copies one lane's outputs to a row of `outputs`, and says whether they have all arrived."""
    routine, words, arrived = code.routines[np.uint64(number)], np.uint64(code.words), True
    for column in range(np.uint64(routine["flags"] - routine["outputs"])):
        place = np.uint64(code.results[np.uint64(routine["outputs"]) + column] + lane) * words
        outputs[np.uint64(row), column * words] = arena[place]
        if words == 2:
            outputs[np.uint64(row), column * words + np.uint64(1)] = arena[place + np.uint64(1)]
    for flag in range(routine["flags"], routine["flags_end"]):
        arrived &= get(arena, code, code.results[flag] + lane) != 0
    return arrived
