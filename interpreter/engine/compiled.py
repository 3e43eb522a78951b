"""The compiled engine, as a `Network` sees it."""

import math
import threading
from collections.abc import Iterator
from time import perf_counter
from typing import Any

import numpy as np

from syntapse.grammar.spec import Spec
from syntapse.interpreter.chance import Indexes, Keys
from syntapse.interpreter.contract import Array, Lesson, NetworkFailure
from syntapse.interpreter.engine import driver
from syntapse.interpreter.engine.analysis import facts
from syntapse.interpreter.engine.groups import group
from syntapse.interpreter.engine.layout import Layout
from syntapse.interpreter.engine.machine import Mode, NodesDisagree, Structure
from syntapse.interpreter.engine.schedule import Plan, plan
from syntapse.interpreter.engine.storage import Storage
from syntapse.interpreter.engine.target import host

PREDICTING = Mode(training=False, supervised=False, batched=True)
_SECONDS_BETWEEN_PAUSES = 0.05
_NARROW = 2
"""Up to this width a step costs more than its arithmetic, so a group's steps are fused as far as they can be."""


class Compiled:
    def __init__(self, spec: Spec, keys: Keys, dtype: np.dtype[Any]) -> None:
        self.spec, self.keys, self.target = spec, keys, host(dtype.itemsize)
        self._lock = threading.Lock()
        self._arrange(frozenset())
        self.memory: Array = np.zeros(self.storage.size, dtype)

    def _arrange(self, apart: frozenset[int]) -> None:
        self.groups = groups = group(self.spec, apart)
        self.storage = Storage(self.spec, groups)
        self.cells, programs = self.storage.cells, self.storage.programs
        settings = tuple(
            [
                tuple([(read, sample.parameters[position]) for read, position in facts(program).deciding])
                for program, sample in zip(programs, groups.samples, strict=True)
            ]
        )
        single = frozenset(number for number, nodes in enumerate(groups.nodes) if nodes[0].start in groups.apart)
        self.structure = Structure(programs, settings, groups.edges, self.spec.budget, single)
        self._layouts: dict[tuple[Mode, int], Layout] = {}

    def plan(self, mode: Mode) -> Plan:
        while True:
            try:
                tiled = (number for number, width in enumerate(self.groups.widths) if width > _NARROW)
                return plan(self.structure, mode, frozenset(tiled if mode.batched else ()))
            except NodesDisagree as conflict:
                self._set_apart(conflict.group)

    def layout(self, mode: Mode, batch: float = math.inf) -> Layout:
        target = self.target
        lanes = 1 if not mode.batched else target.width if batch <= target.width else target.lanes
        if (mode, lanes) not in self._layouts:
            found = self.plan(mode)
            self._layouts[mode, lanes] = Layout(found, self.storage, target, lanes)
        return self._layouts[mode, lanes]

    def _set_apart(self, group: int) -> None:
        before = {(cells.program, cells.memory): self.memory[cells.order] for cells in self.cells}
        self._arrange(self.groups.apart.union(*self.groups.nodes[group]))
        for cells in self.cells:
            self.memory[cells.order] = before[cells.program, cells.memory]

    def count(self, signal: str) -> Indexes:
        counts = np.empty(self.spec.size, np.int64)
        by_group = [self.storage.count(group, signal) for group in range(len(self.groups.nodes))]
        counts[self.storage.members] = np.repeat(by_group, self.groups.widths)
        return counts

    def _transfer(self, layout: Layout, inwards: bool) -> None:
        driver.transfer(self.memory.view(np.uint32), layout.arena, layout.matrices, layout.words, inwards)

    def train(self, lesson: Lesson) -> Iterator[None]:
        batch = min(lesson.batch, len(lesson.inputs))
        layout = self.layout(Mode(True, lesson.targets is not None, lesson.batch > 1), batch)
        layout.reset()  # an interrupted batch leaves pending sums
        layout.bind(input=lesson.inputs, target=lesson.targets)
        self._transfer(layout, inwards=True)
        order, position, pace = np.arange(len(lesson.inputs), dtype=np.int64), (0, 0), _Pace(layout)
        while position[0] < lesson.epochs:
            position = driver.train(
                *(*layout.program, layout.rows, layout.noise, self.keys, order),
                *(lesson.seed, lesson.shuffle, batch),
                (float(lesson.progress[0]), lesson.progress_step),
                (lesson.epochs_before, lesson.patterns_before),
                *(position, lesson.epochs, pace.turns()),
            )
            self._transfer(layout, inwards=False)
            yield

    def predict(self, inputs: Array) -> Array:
        with self._lock:  # threads may share a trained network, but not its arena
            layout = self.layout(PREDICTING)
            places, outputs = layout.results()
            layout.bind(input=inputs)
            self._transfer(layout, inwards=True)
            results = np.empty((len(inputs), len(places) // layout.words), self.memory.dtype)
            start, pace = 0, _Pace(layout)
            while start < len(inputs):
                part = results[start : start + pace.turns() * layout.lanes].view(np.uint32)
                driver.predict(*layout.program, layout.rows, places, part, start)
                start += len(part)
        if not results[:, outputs:].all() or (len(inputs) and layout.plan.silent):
            raise NetworkFailure(NetworkFailure.NO_OUTPUT)
        return np.ascontiguousarray(results[:, :outputs])


class _Pace:
    """How many turns the driver may take before Python gets to see Ctrl-C. Results don't depend on it."""

    def __init__(self, layout: Layout) -> None:
        nanoseconds = (len(layout.arena) // 4 + len(layout.plan.arguments)) * (1 + layout.plan.cycles)
        self._turns = 1 + int(_SECONDS_BETWEEN_PAUSES * 1e9 / nanoseconds)
        self._started: float | None = None

    def turns(self) -> int:
        now = perf_counter()
        if self._started is not None:
            self._turns = 1 + int(self._turns * min(8, _SECONDS_BETWEEN_PAUSES / (now - self._started + 1e-9)))
        self._started = now
        return self._turns
