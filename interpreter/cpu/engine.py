"""The compiled engine, as a `Network` sees it."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from ...grammar.ir.spec import Spec
from ..contract import Array, Lanes, NetworkFailure, Patterns, TrainingCall
from ..jit import entry_point
from ..noise import Indexes, Keys
from ..plan.arrangement import PREDICTING, Arrangement
from ..plan.structure import Mode
from . import driver, loops
from .executable import Executable
from .schedule import Schedule, make_schedule
from .target import host

_ALL_ALIKE = np.empty(0, np.bool_)
_FAILURES = {loops.NO_OUTPUT: NetworkFailure.NO_OUTPUT, loops.NOT_FINITE: NetworkFailure.NOT_FINITE}
_SECONDS_BETWEEN_PAUSES = 0.05
_NARROW = 2
"""Up to this width a step costs more than its arithmetic, so a group's steps are fused as far as they can be."""


class Compiled:
    def __init__(self, spec: Spec, keys: Keys, dtype: np.dtype[Any]) -> None:
        self.spec, self.keys, self.target = spec, keys, host(dtype.itemsize)
        self._lock = threading.Lock()
        self._adopt(Arrangement(spec))
        self._memory: Array = np.zeros(self.arrangement.storage.size, dtype)
        self._lasting = self.cells[-1].span.stop if self.cells else 0
        self._outputs = len(spec.ports("output"))
        self._stepper: _Stepper | None = None
        """Between steps, the memory stays in this one's arena."""

    def _adopt(self, arrangement: Arrangement) -> None:
        self.arrangement, self.cells, self.carried = arrangement, arrangement.storage.cells, arrangement.storage.carried
        self._executables: dict[tuple[Mode, int], Executable] = {}
        self._steppers: dict[tuple[bool, bool], _Stepper] = {}

    @property
    def memory(self) -> Array:
        if self._stepper is not None:
            self._stepper.executable.transfer(self._memory, False, len(self._memory))
            self._stepper = None
        return self._memory

    def schedule(self, mode: Mode) -> Schedule:
        def scheduled(arrangement: Arrangement) -> Schedule:
            tiled = (number for number, width in enumerate(arrangement.groups.widths) if width > _NARROW)
            return make_schedule(arrangement.structure, mode, frozenset(tiled if mode.lanes else ()))

        arrangement, schedule = self.arrangement.planned(scheduled)
        if arrangement is not self.arrangement:
            state = {cells.name: self.memory[cells.order] for cells in (*self.cells, *self.carried)}
            self._adopt(arrangement)
            for cells in (*self.cells, *self.carried):
                self.memory[cells.order] = state[cells.name]
        return schedule

    def executable(self, mode: Mode, batch: float = math.inf) -> Executable:
        target = self.target
        lanes = 1 if not mode.lanes else target.width if batch <= target.width else target.lanes
        if (mode, lanes) not in self._executables:
            schedule = self.schedule(mode)
            self._executables[mode, lanes] = Executable(schedule, self.arrangement.storage, self.keys, target, lanes)
        return self._executables[mode, lanes]

    def count(self, signal: str) -> Indexes:
        counts, storage = np.zeros(self.spec.size, np.int64), self.arrangement.storage
        by_group = [storage.count(group, signal) for group in range(len(storage.groups.nodes))]
        counts[storage.members] = np.repeat(by_group, storage.groups.widths)
        return counts

    def train(self, call: TrainingCall) -> Iterator[None]:
        inputs, targets, starts, supervised = patterns = call.patterns
        if starts is None and self.carried:
            starts = np.arange(len(inputs) + 1)
        batch = min(call.batch, patterns.episodes)
        mode = Mode(True, targets is not None if supervised is None else None, batch > 1, call.batch > 1)
        executable = self.executable(mode, batch)
        executable.clear()  # an interrupted batch leaves pending sums
        executable.read_from(input=inputs, target=targets)
        executable.transfer(self.memory, True, self._lasting)
        order, position, pace = np.arange(patterns.episodes, dtype=np.int64), (0, 0, 0), _Pace(executable)
        while position[0] < call.epochs:
            position = loops.train(
                executable.arena,
                executable.code,
                starts,
                _ALL_ALIKE if supervised is None else supervised,
                order,
                call.seed,
                call.shuffle,
                batch,
                (float(call.progress[0]), call.progress_step),
                (call.epochs_before, call.episodes_before),
                position,
                call.epochs,
                pace.turns(),
            )
            executable.transfer(self.memory, False, self._lasting)
            yield

    def predict(self, patterns: Patterns, first_episode: int | None = None) -> Array:
        with self._lock:  # threads may share a trained network, but not its arena
            executable = self.executable(PREDICTING if first_episode is None else PREDICTING._replace(sampling=True))
            executable.read_from(input=patterns.inputs)
            executable.transfer(self.memory, True, self._lasting)
            outputs = np.empty((len(patterns.inputs), self._outputs), self._memory.dtype)
            episode, step, pace = 0, 0, _Pace(executable)
            while episode < patterns.episodes:
                episode, step, arrived = loops.predict(
                    *(executable.arena, executable.code, patterns.starts, first_episode or 0),
                    *(outputs.view(np.uint32), (episode, step), pace.turns()),
                )
                if not arrived:
                    raise NetworkFailure(NetworkFailure.NO_OUTPUT)
        return outputs

    def advance(self, row: Array, supervised: bool, learn: bool, sample: bool, episode: int, step: int) -> Array | None:
        stepper = self._stepper
        if stepper is None or stepper.learns is not learn or stepper.samples is not sample:
            stepper = self._begin_stepping(row, learn, sample)
        if not (status := stepper.calls[supervised](episode, step)):
            return stepper.outputs.copy()
        if status == loops.BAD_ROW:
            return None
        raise NetworkFailure(_FAILURES[status])

    def _begin_stepping(self, row: Array, learn: bool, sample: bool) -> _Stepper:
        if (learn, sample) not in self._steppers:
            executable = self.executable(Mode(learn, None, sampling=sample, stepping=True))
            self._steppers[learn, sample] = _Stepper(executable, self.spec, row, learn, sample)
        stepper = self._steppers[learn, sample]
        stepper.executable.transfer(self.memory, True, len(self._memory))
        self._stepper = stepper
        return stepper

    def copies(self, usual: float) -> Lanes:
        mode = PREDICTING._replace(sampling=True, copies=True)
        return _CopiesInLanes(self.executable(mode, usual), self._outputs)


class _Stepper:
    """Calls of the compiled step with all but the episode and the step bound, since each microsecond counts here."""

    def __init__(self, executable: Executable, spec: Spec, row: Array, learns: bool, samples: bool) -> None:
        self.executable, self.learns, self.samples = executable, learns, samples
        inputs, self.outputs = len(spec.ports("input")), np.zeros(len(spec.ports("output")), row.dtype)
        executable.read_from(input=row, target=row[inputs:])
        bound = executable.arena, executable.code, row.view(np.uint32), self.outputs.view(np.uint32)[None]
        advance = entry_point(loops.advance, *bound, 0, 0, 0, 0)
        self.calls = (
            partial(advance, *bound, inputs, driver.PRESENTATION),
            partial(advance, *bound, len(row), driver.SUPERVISED),
        )


class _CopiesInLanes:
    def __init__(self, executable: Executable, outputs: int) -> None:
        self._executable, self._columns = executable, outputs
        self._arenas = executable.new_arenas(1)

    def begin(self, memories: Array, episodes: Indexes) -> None:
        executable = self._executable
        if len(self._arenas) != (needed := -(-len(memories) // executable.lanes)):
            self._arenas = executable.new_arenas(needed)
        loops.fill_lanes(
            memories.view(np.uint32), self._arenas, executable.matrices, executable.words, executable.lanes
        )
        self._episodes, self._step, self._ended = episodes, 0, np.zeros(len(memories), np.bool_)
        self._outputs: Array = np.empty((len(memories), self._columns), memories.dtype)

    def step(self, inputs: Array) -> Array:
        self._executable.read_from(input=inputs)
        self._present(1, -1)
        return self._outputs.copy()

    def run(self, steps: int, until: int) -> Array:
        pace = _Pace(self._executable)
        while self._step < steps and not self._ended.all():
            self._present(min(steps - self._step, 1 + pace.turns() // len(self._arenas)), until)
        return self._outputs

    def _present(self, steps: int, until: int) -> None:
        start, self._step = self._step, self._step + steps
        outputs, code = self._outputs.view(np.uint32), self._executable.code
        if not loops.run_copies(self._arenas, code, self._episodes, start, self._step, until, outputs, self._ended):
            raise NetworkFailure(NetworkFailure.NO_OUTPUT)


class _Pace:
    """How many turns the driver may take before Python gets to see Ctrl-C. Results don't depend on it."""

    def __init__(self, executable: Executable) -> None:
        schedule = executable.schedule
        nanoseconds = (len(executable.arena) // 4 + len(schedule.arguments)) * (1 + schedule.presentations[-1].cycles)
        self._turns = 1 + int(_SECONDS_BETWEEN_PAUSES * 1e9 / nanoseconds)
        self._started: float | None = None

    def turns(self) -> int:
        now = perf_counter()
        if self._started is not None:
            self._turns = 1 + int(self._turns * min(8, _SECONDS_BETWEEN_PAUSES / (now - self._started + 1e-9)))
        self._started = now
        return self._turns
