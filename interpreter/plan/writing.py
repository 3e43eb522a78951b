"""Plans the writes to memory that outlives a presentation: carried values, pending sums and apply rules."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from ...grammar.ir.expression import Expr, call, constant, leaf
from ...grammar.ir.program import Add, Memory
from .analysis import GUARD, guarded
from .evaluation import Evaluator
from .state import GroupState
from .values import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Effect,
    Graph,
    Map,
    Stored,
    Value,
    Version,
    slot,
)

LIVE = leaf("local", "live", type="flag")
"""A column that is false in the lanes that have no pattern of their own, as at the end of a short batch."""
FIRED = leaf("pending", "")
"""A pending sum that counts how often a node added anything, where that isn't known ahead."""
_POSITIVE = call("less", constant(0), slot(0))


class MemoryWriter:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, self.mode = evaluator, evaluator.mode
        self.learners: dict[int, bool] = {}
        """The groups that add to pending sums in a batch, and whether they surely do."""

    @property
    def graph(self) -> Graph:
        return self._evaluator.graph

    def carry(self, group: GroupState, memory: Memory, expr: Expr, guard: Value) -> None:
        """No rule reads the new value in this presentation, so even an unknown guard lets the cycles unroll."""
        for port in group.holders(memory, expr):
            old = group.following.get((memory, port)) or self._evaluator.memory(group, memory.value, port)
            group.following[memory, port] = self.graph.choose(guard, self._evaluator.value(group, expr, port), old)

    def set_aside(self, group: GroupState) -> None:
        """Stores the next values of carried memory. Those on links are formulas, whose operands may soon change."""
        memory = partial(self.graph.memory, group=group.number)
        places = {key: memory(key[0].pending, port=key[1], version=group.aside) for key in group.following}
        if writes := [(places[key], value) for key, value in group.following.items() if value is not places[key]]:
            self.graph.record(effect := Effect(group.number, writes, TRUE, summed=False))
            group.aside.expires = effect.time
        self.take_from_aside(group)

    def take_from_aside(self, group: GroupState) -> None:
        group.aside = Version(self._evaluator.looping, carried=True, by_lane=self.mode.lanes)
        for memory, port in group.following:
            group.following[memory, port] = self.graph.memory(memory.pending, group.number, port, group.aside)

    def hand_on(self, masked: bool) -> None:
        """Writes what carried memory holds from now on. If `masked`, lanes with no pattern keep what they have."""
        live = self._live(TRUE) if masked else TRUE
        for group in (group for group in self._evaluator.groups if group.following):
            olds = [self._evaluator.memory(group, memory.value, port) for memory, port in group.following]
            pairs = zip(olds, group.following.values(), strict=True)
            writes = [(old, self.graph.choose(live, new, old)) for old, new in pairs]
            self.graph.record(effect := Effect(group.number, writes, TRUE, summed=False))
            group.carried.expires = effect.time

    def add(self, group: GroupState, add: Add, guard: Value) -> None:
        memory, expr = group.program.memory[add.memory], guarded(add.value, guard is TRUE)
        group.names[GUARD] = self._live(guard)
        for port in group.holders(memory, add.value):
            amount, key = self._evaluator.value(group, expr, port), (memory.pending, port)
            group.added[key] = self.graph.add(group.added[key], amount) if key in group.added else amount
            group.fired = self.graph.either(group.fired, guard)

    def _live(self, guard: Value) -> Value:
        return self.graph.both(guard, self.graph.column(LIVE)) if self.mode.lanes and self.mode.training else guard

    def learn(self, group: GroupState) -> None:
        if any(map(_reads_lasting_memory, group.following.values())) and not self.mode.deferred:
            self.set_aside(group)
        if self.mode.deferred or group.shares:
            surely = group.fired is TRUE and not (self.mode.deferred and self.mode.supervised is None)
            if not surely and group.program.apply:
                group.added[FIRED, None] = self.graph.choose(self._live(group.fired), ONE, ZERO)
            writes = [(self._evaluator.memory(group, *key), amount) for key, amount in group.added.items()]
            self.graph.record(Effect(group.number, writes, group.fired, summed=True, grid=group.grid))
            if self.mode.deferred:
                self.learners[group.number] = self.learners.get(group.number, False) or surely
            else:
                self.apply_pending(group, surely or not group.program.apply)
        else:
            self.apply(group, group.fired)
        group.added, group.fired = {}, FALSE

    def apply_pending(self, group: GroupState, surely: bool) -> None:
        """Runs a group's apply rule on its stored sums, and clears them. Unless it `surely` added, `FIRED` says."""
        group.added = {
            (memory.pending, port): self._evaluator.memory(group, memory.pending, port)
            for memory in group.program.lasting
            if memory.role == "learned"
            for port in group.holders(memory, memory.pending)
        }
        group.forget()  # these reductions ran over the links of a position, or belong to an earlier routine
        sums, guard = list(group.added.values()), TRUE
        if not surely:
            sums.append(self._evaluator.memory(group, FIRED, None))
            guard = self.graph.map(_POSITIVE, sums[-1:])
        self._evaluator.applying = True
        self.apply(group, guard, also=[(each, ZERO) for each in sums])
        self._evaluator.applying = False

    def apply(self, group: GroupState, guard: Value, also: Iterable[tuple[Value, Value]] = ()) -> None:
        """Runs a group's apply rule on `added`."""
        writes = list(also)
        for memory, update in group.program.updates.items():
            for port in group.holders(memory, update):
                old, new = self._evaluator.memory(group, memory.value, port), self._evaluator.value(group, update, port)
                # An update that the parameters make a mere copy would still cost a pass over the memory.
                if not (writes and isinstance(new, Map) and new.template.op == "slot" and new.operands == (old,)):
                    writes.append((old, self.graph.choose(guard, new, old)))
        effect = Effect(group.number, writes, guard, summed=False)
        self.graph.record(effect)
        group.version.expires = effect.time
        group.version = Version(group.version.looped)
        group.forget()


def _reads_lasting_memory(value: Value) -> bool:
    """Whether a value on links would be another after its group's apply rule."""
    if isinstance(value, Stored):
        return not value.version.carried
    return value.per_link and any(map(_reads_lasting_memory, value.operands))
