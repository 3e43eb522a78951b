"""The compiled loops over epochs, episodes and steps. A row with no episode around it is an episode of one step."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..jit import jit
from ..noise import Indexes, presentation_number, shuffle
from .driver import (
    AFTER_BATCH,
    PRESENTATION,
    START,
    SUPERVISED,
    Code,
    Words,
    call_all,
    get,
    inlined,
    put,
    read_outputs,
    run,
    set_float_mode,
)

Flags = NDArray[np.bool_]

DONE, BAD_ROW, NO_OUTPUT, NOT_FINITE = range(4)

_LOOKAHEAD = 6
_FLUSH_TO_ZERO = 0x8000
"""An optimiser's averages fade into subnormal numbers when a node falls silent, and x86 is slow on those."""


@inlined
def _number_lanes(code: Code, first: int, count: int, step: int) -> None:
    """The lanes hold `count` episodes, of which `first` have come before."""
    for lane in range(code.lanes if len(code.draws) else 0):
        code.numbers[lane] = presentation_number(first + min(lane, count - 1), step)


@inlined
def _choose_rows(
    arena: Words, code: Code, episodes: Indexes, starts: Indexes, step: int, supervised: Flags, wanted: bool
) -> bool:
    """Gives the lanes their rows for a step, and says if any has one.

    If only some rows are `supervised`, it takes the `wanted` kind.
    A lane with no row repeats another's, so that it computes nothing wild, and is masked.
    """
    some = -1
    for lane in range(code.lanes):
        code.rows[lane] = -1
        if lane < len(episodes):
            row = starts[np.uint64(episodes[lane])] + step
            if row < starts[np.uint64(episodes[lane] + 1)] and (len(supervised) == 0 or supervised[row] == wanted):
                code.rows[lane] = some = row
    for lane in range(code.lanes if some >= 0 else 0):
        put(arena, code, code.live + lane, 1.0 if code.rows[lane] >= 0 else 0.0)
        code.rows[lane] = code.rows[lane] if code.rows[lane] >= 0 else some
    return some >= 0


@inlined
def _longest(episodes: Indexes, starts: Indexes) -> int:
    longest = 0
    for episode in episodes:
        longest = max(longest, starts[episode + 1] - starts[episode])
    return longest


@jit
def train(
    arena: Words,
    code: Code,
    starts: Indexes | None,
    supervised: Flags,
    order: Indexes,
    seed: Any,
    shuffled: bool,
    batch: int,
    progress: tuple[float, float],
    before: tuple[int, int],
    position: tuple[int, int, int],
    epochs: int,
    turns: int,
) -> tuple[int, int, int]:
    """Presents up to `turns` times from `position`, and returns the position reached.

    A position is an epoch, a place in its order of episodes, and a step. `before` counts earlier epochs and episodes.
    With no `starts`, each row is an episode.
    """
    (epoch, place, step), size, lanes, live = position, len(order), code.lanes, -1
    batch_start, mode = place - place % batch, set_float_mode(_FLUSH_TO_ZERO, -1)
    presentation, after_batch = code.routines[PRESENTATION], code.routines[AFTER_BATCH]
    once, end, applying, applied = presentation["once"], presentation["end"], after_batch["once"], after_batch["end"]
    straight = not (len(code.draws) or presentation["cycles"])
    while turns > 0 and epoch < epochs:
        if place == 0 and step == 0:
            put(arena, code, code.progress, progress[0] + epoch * progress[1])
            if shuffled:
                shuffle(order, seed, before[0] + epoch)
        batch_stop = min(batch_start + batch, size)
        count, first = min(lanes, batch_stop - place), before[1] + epoch * size + place
        if starts is not None:
            episodes = order[place : place + count]
            longest = _longest(episodes, starts)
            stop = min(longest, step + turns)
            _train_steps(arena, code, episodes, starts, supervised, first, step, stop)
            turns, step = turns - (stop - step), stop % longest
            if step:
                break
        else:
            if lanes == 1:
                code.rows[0], code.rows[1] = order[place], order[min(place + _LOOKAHEAD, size - 1)]
            else:
                for lane in range(lanes):
                    code.rows[lane] = order[np.uint64(place + min(lane, count - 1))]  # spare lanes repeat the last row
                for lane in range(lanes if count != live else 0):
                    put(arena, code, code.live + lane, 1.0 if lane < count else 0.0)
                live = count
            if straight:  # a small network would spend a tenth of its time in `run`
                call_all(arena, code.calls, once, end)
            else:
                _number_lanes(code, first, count, 0)
                run(arena, code, PRESENTATION)
            turns -= 1
        place += count
        if place == batch_stop:
            if applying < applied:
                put(arena, code, code.patterns, float(batch_stop - batch_start))
                call_all(arena, code.calls, applying, applied)
            epoch, place = (epoch + 1, 0) if place == size else (epoch, place)
            batch_start = place
    set_float_mode(mode, 0)
    return epoch, place, step


@jit
def _train_steps(
    arena: Words, code: Code, episodes: Indexes, starts: Indexes, supervised: Flags, first: int, start: int, stop: int
) -> None:
    for step in range(start, stop):
        _number_lanes(code, first, len(episodes), step)
        for routine in range(START if step == 0 else PRESENTATION, len(code.routines)):
            wanted = routine == SUPERVISED
            if routine == START or (
                routine != AFTER_BATCH and _choose_rows(arena, code, episodes, starts, step, supervised, wanted)
            ):
                run(arena, code, routine)


@jit
def predict(
    arena: Words, code: Code, starts: Indexes | None, first: int, outputs: Words, position: tuple[int, int], turns: int
) -> tuple[int, int, bool]:
    """Presents up to `turns` times from an episode and a step. Returns those reached, and if all outputs arrived."""
    (episode, step), size, arrived = position, len(outputs) if starts is None else len(starts) - 1, True
    while turns > 0 and episode < size:
        count, ended = min(code.lanes, size - episode), True
        _number_lanes(code, first + episode, count, step)
        for lane in range(code.lanes):
            own = episode + min(lane, count - 1)
            code.rows[lane] = own if starts is None else min(starts[own] + step, starts[own + 1] - 1)
        if step == 0:
            run(arena, code, START)
        run(arena, code, PRESENTATION)
        for lane in range(count):
            left = 1 if starts is None else starts[episode + lane + 1] - starts[episode + lane] - step
            if left > 0:
                arrived &= read_outputs(arena, code, PRESENTATION, lane, outputs, code.rows[lane])
            ended &= left <= 1
        episode, step, turns = episode + count * ended, 0 if ended else step + 1, turns - 1
    return episode, step, arrived


@jit
def advance(
    arena: Words, code: Code, row: Words, outputs: Words, columns: int, routine: int, episode: int, step: int
) -> int:
    """One presentation of the first `columns` numbers of `row`. Returns `DONE`, or what went wrong."""
    for column in range(columns):
        if not math.isfinite(get(row, code, column)):
            return BAD_ROW
    _number_lanes(code, episode, 1, step)
    mode = set_float_mode(_FLUSH_TO_ZERO, -1)
    for number in (START, routine):
        if number != START or step == 0:
            run(arena, code, number)
    set_float_mode(mode, 0)
    if not read_outputs(arena, code, routine, 0, outputs, 0):
        return NO_OUTPUT
    for column in range(outputs.shape[1] // code.words):
        if not math.isfinite(get(outputs[0], code, column)):
            return NOT_FINITE
    return DONE


@inlined
def _any_may_end(arena: Words, code: Code, place: int, ended: Flags) -> bool:
    """A test with no branch, which runs in vectors. In float64 it leaves the question to the caller."""
    found = np.uint32(0)
    if code.words == 1:
        for lane in range(np.uint64(len(ended))):
            found = np.uint32(found | arena[np.uint64(place) + lane] * np.uint32(not ended[lane]))
        return bool(found)
    return True


@jit
def run_copies(
    arenas: Words, code: Code, episodes: Indexes, start: int, stop: int, until: int, outputs: Words, ended: Flags
) -> bool:
    """Presents steps to each arena's copies, and says if all outputs arrived.

    A copy has `ended` once its output `until`, if there is one, is not 0. Its `outputs` then stay as they were.
    """
    arrived, routine, mode = True, code.routines[PRESENTATION], set_float_mode(_FLUSH_TO_ZERO, -1)
    place = code.results[routine["outputs"] + until] if until >= 0 else -1
    for first in range(0, len(episodes), code.lanes):
        arena, count = arenas[first // code.lanes], min(code.lanes, len(episodes) - first)
        running = 0
        for lane in range(code.lanes):
            running += lane < count and not ended[first + lane]
            code.rows[lane] = first + min(lane, count - 1)
        for step in range(start, stop):
            if not running:
                break
            for lane in range(code.lanes if step == 0 or routine["draws"] < routine["draws_end"] else 0):
                code.numbers[lane] = presentation_number(episodes[code.rows[lane]], step)
            for number in (START, PRESENTATION):
                if number != START or step == 0:
                    run(arena, code, number)
            if step < stop - 1 and (place < 0 or not _any_may_end(arena, code, place, ended[first : first + count])):
                continue
            for lane in range(count):
                ends = place >= 0 and get(arena, code, place + lane) != 0
                if (ends or step == stop - 1) and not ended[first + lane]:
                    arrived &= read_outputs(arena, code, PRESENTATION, lane, outputs, first + lane)
                    ended[first + lane], running = ends, running - ends
    set_float_mode(mode, 0)
    return arrived


@jit
def transfer(memory: Words, arena: Words, matrices: Indexes, words: int, inwards: bool) -> None:
    """Copies between storage and the arena. Each row of `matrices` is an arena's `Matrix`."""
    for matrix in range(len(matrices)):
        offset, place, rows, width, row_stride, _ = matrices[matrix]
        for row in range(rows):
            one, other = np.uint64((offset + row * width) * words), np.uint64((place + row * row_stride) * words)
            for word in range(np.uint64(width * words)):
                if inwards:
                    arena[other + word] = memory[one + word]
                else:
                    memory[one + word] = arena[other + word]


@jit
def fill_lanes(memories: Words, arenas: Words, matrices: Indexes, words: int, lanes: int) -> None:
    """Gives each lane of each arena the next of `memories`. Spare lanes repeat the last."""
    for number in range(len(arenas)):
        arena = arenas[number]
        for matrix in range(len(matrices)):
            offset, place, rows, width, row_stride, column_stride = matrices[matrix]
            for cell in range(rows * width):
                start = place + cell // width * row_stride + cell % width * column_stride
                for word in range(words):
                    source = np.uint64((offset + cell) * words + word)
                    for lane in range(lanes):
                        copy = np.uint64(min(number * lanes + lane, len(memories) - 1))
                        arena[np.uint64((start + lane) * words + word)] = memories[copy, source]
