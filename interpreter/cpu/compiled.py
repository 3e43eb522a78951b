"""The compiled engine, as a `Network` sees it."""

import math
import threading
from collections.abc import Iterator
from time import perf_counter
from typing import Any

import numpy as np

from syntapse.grammar.spec import Spec
from syntapse.interpreter.contract import Array, NetworkFailure, TrainingCall
from syntapse.interpreter.cpu import driver
from syntapse.interpreter.cpu.executable import Executable
from syntapse.interpreter.cpu.schedule import Schedule, make_schedule
from syntapse.interpreter.cpu.target import host
from syntapse.interpreter.noise import Indexes, Keys
from syntapse.interpreter.plan.arrangement import PREDICTING, Arrangement
from syntapse.interpreter.plan.machine import Mode

_SECONDS_BETWEEN_PAUSES = 0.05
_NARROW = 2
"""Up to this width a step costs more than its arithmetic, so a group's steps are fused as far as they can be."""


class Compiled:
    def __init__(self, spec: Spec, keys: Keys, dtype: np.dtype[Any]) -> None:
        self.spec, self.keys, self.target = spec, keys, host(dtype.itemsize)
        self._lock = threading.Lock()
        self.arrangement = Arrangement(spec)
        self.cells = self.arrangement.storage.cells
        self.memory: Array = np.zeros(self.arrangement.storage.size, dtype)
        self._executables: dict[tuple[Mode, int], Executable] = {}

    def schedule(self, mode: Mode) -> Schedule:
        def scheduled(arrangement: Arrangement) -> Schedule:
            tiled = (number for number, width in enumerate(arrangement.groups.widths) if width > _NARROW)
            return make_schedule(arrangement.structure, mode, frozenset(tiled if mode.batched else ()))

        arrangement, schedule = self.arrangement.planned(scheduled)
        if arrangement is not self.arrangement:
            state = {cells.name: self.memory[cells.order] for cells in self.cells}
            self.arrangement, self.cells, self._executables = arrangement, arrangement.storage.cells, {}
            for cells in self.cells:
                self.memory[cells.order] = state[cells.name]
        return schedule

    def executable(self, mode: Mode, batch: float = math.inf) -> Executable:
        target = self.target
        lanes = 1 if not mode.batched else target.width if batch <= target.width else target.lanes
        if (mode, lanes) not in self._executables:
            schedule = self.schedule(mode)
            self._executables[mode, lanes] = Executable(schedule, self.arrangement.storage, target, lanes)
        return self._executables[mode, lanes]

    def count(self, signal: str) -> Indexes:
        counts, storage = np.empty(self.spec.size, np.int64), self.arrangement.storage
        by_group = [storage.count(group, signal) for group in range(len(storage.groups.nodes))]
        counts[storage.members] = np.repeat(by_group, storage.groups.widths)
        return counts

    def _transfer(self, executable: Executable, inwards: bool) -> None:
        driver.transfer(self.memory.view(np.uint32), executable.arena, executable.matrices, executable.words, inwards)

    def train(self, call: TrainingCall) -> Iterator[None]:
        batch = min(call.batch, len(call.inputs))
        executable = self.executable(Mode(True, call.targets is not None, call.batch > 1), batch)
        executable.reset()  # an interrupted batch leaves pending sums
        executable.bind(input=call.inputs, target=call.targets)
        self._transfer(executable, inwards=True)
        order, position, pace = np.arange(len(call.inputs), dtype=np.int64), (0, 0), _Pace(executable)
        while position[0] < call.epochs:
            position = driver.train(
                *(*executable.program, executable.rows, executable.noise, self.keys, order),
                *(call.seed, call.shuffle, batch),
                (float(call.progress[0]), call.progress_step),
                (call.epochs_before, call.patterns_before),
                *(position, call.epochs, pace.turns()),
            )
            self._transfer(executable, inwards=False)
            yield

    def predict(self, inputs: Array) -> Array:
        with self._lock:  # threads may share a trained network, but not its arena
            executable = self.executable(PREDICTING)
            places, outputs = executable.results()
            executable.bind(input=inputs)
            self._transfer(executable, inwards=True)
            results = np.empty((len(inputs), len(places) // executable.words), self.memory.dtype)
            start, pace = 0, _Pace(executable)
            while start < len(inputs):
                part = results[start : start + pace.turns() * executable.lanes].view(np.uint32)
                driver.predict(*executable.program, executable.rows, places, part, start)
                start += len(part)
        if not results[:, outputs:].all() or (len(inputs) and executable.schedule.silent):
            raise NetworkFailure(NetworkFailure.NO_OUTPUT)
        return np.ascontiguousarray(results[:, :outputs])


class _Pace:
    """How many turns the driver may take before Python gets to see Ctrl-C. Results don't depend on it."""

    def __init__(self, executable: Executable) -> None:
        nanoseconds = (len(executable.arena) // 4 + len(executable.schedule.arguments)) * (
            1 + executable.schedule.cycles
        )
        self._turns = 1 + int(_SECONDS_BETWEEN_PAUSES * 1e9 / nanoseconds)
        self._started: float | None = None

    def turns(self) -> int:
        now = perf_counter()
        if self._started is not None:
            self._turns = 1 + int(self._turns * min(8, _SECONDS_BETWEEN_PAUSES / (now - self._started + 1e-9)))
        self._started = now
        return self._turns
