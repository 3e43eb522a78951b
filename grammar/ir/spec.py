"""A network specification: what a tree evaluates to, and all that the interpreter is given."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from typing import Any

from ..errors import InputError
from .blocks import Block as Block
from .blocks import Population as Population
from .blocks import Ranges as Ranges
from .blocks import overlap
from .grids import check_grids
from .json_fields import as_flag, as_name, as_whole, require
from .program import Program
from .program_json import check_parameters, read_program, write_program
from .windows import POINT, Axis, Taps, Window

FORMAT = 2
MAX_NODES = 200_000
MAX_CONNECTIONS = 20_000_000
"""On grids, these count the nodes of a channel once, and the connections of a tap."""
MAX_BUDGET = 100_000


@dataclass(frozen=True, eq=False)
class Spec:
    programs: Mapping[str, Program]
    populations: tuple[Population, ...]
    """None is empty, and in order they number the nodes from 0. Ports take their columns in that order."""
    blocks: tuple[Block, ...]
    budget: int
    """The most cycles that a presentation may take."""
    batch: int = 1
    """The batch size to train with, unless the user gives one."""
    bounded: bool = True
    """Whether the outputs lie between 0 and 1, so that regression targets must be scaled to fit."""

    def __post_init__(self) -> None:
        grids = [each for each in self.populations if each.extent != POINT]
        if grids or any(block.window for block in self.blocks):
            check_grids(self.programs, self.populations, self.blocks)
        for what, amount, limit in (
            ("nodes", self.size - sum(len(each.nodes) - each.channels for each in grids), MAX_NODES),
            ("connections", sum(block.distinct for block in self.blocks), MAX_CONNECTIONS),
        ):
            if amount > limit:
                raise InputError(f"The network has {amount:,} {what}, and the limit is {limit:,}.")
        if not 1 <= self.budget <= MAX_BUDGET:
            raise InputError(f"The network's budget is {self.budget} cycles, but must be from 1 to {MAX_BUDGET:,}.")
        if self.batch < 1:
            raise InputError(f"The network's batch size is {self.batch}, but must be at least 1.")
        self._check_messages()

    def _check_messages(self) -> None:
        """No engine stores a value for each link, so such values can reach their receiver only as a sum."""
        for signal, against in sorted({each for program in self.programs.values() for each in program.messages}):
            readers = [each for each in self.populations if signal in self.programs[each.kind].inspects]
            for block, reader in product(self.blocks, readers):
                if signal not in (block.against if against else block.along):
                    continue
                senders, receivers = (block.targets, block.sources) if against else (block.sources, block.targets)
                for sender in self.populations if overlap(receivers, reader.nodes) else ():
                    if (signal, against) in self.programs[sender.kind].messages and overlap(senders, sender.nodes):
                        raise InputError(
                            f"'{sender.kind}' sends a different {signal} on each connection, so '{reader.kind}' can "
                            f"read it only as sum({signal}). Send one value to all, or use another signal."
                        )

    @property
    def size(self) -> int:
        return self.populations[-1].nodes.stop if self.populations else 0

    @cached_property
    def remembers(self) -> bool:
        """Whether anything is carried from one step of an episode to the next."""
        return any(program.carried for program in self.programs.values())

    @cached_property
    def multiply_adds(self) -> int:
        """Those of one prediction: each connection counts once for each weight that it has, shared or not."""

        def weights(side: Ranges, signals: tuple[str, ...]) -> float:
            """The mean number on a link that brings these signals to that side."""
            counts = (
                len(range(max(run.start, each.nodes.start), min(run.stop, each.nodes.stop)))
                * sum(learned[each.kind][signal] for signal in signals)
                for run in side
                for each in self.populations
            )
            return sum(counts) / sum(map(len, side))

        learned = {
            kind: Counter(memory.signal for memory in program.memories if memory.role == "learned")
            for kind, program in self.programs.items()
        }
        blocks = (block for block in self.blocks if block.size)
        return round(sum(b.size * (weights(b.targets, b.along) + weights(b.sources, b.against)) for b in blocks))

    def ports(self, port: str) -> list[int]:
        """The nodes bound to `input`, `target` or `output`, by column."""
        return self._ports[port].copy()

    @cached_property
    def _ports(self) -> dict[str, list[int]]:
        bound: dict[str, list[int]] = {"input": [], "target": [], "output": []}
        ports = {kind: program.ports for kind, program in self.programs.items()}
        for population in self.populations:
            for port in ports[population.kind]:
                bound[port] += population.nodes
        return bound

    def connections(self, windows: bool = True) -> dict[tuple[int, int], tuple[frozenset[str], frozenset[str]]]:
        """Every pair of joined nodes, with the signals along and against. It is slow for large networks."""
        found: dict[tuple[int, int], tuple[frozenset[str], frozenset[str]]] = {}
        for block in self.blocks:
            for pair in block.pairs() if windows or not block.window else ():
                along, against = found.get(pair, (frozenset(), frozenset()))
                found[pair] = along.union(block.along), against.union(block.against)
        return found

    def to_json(self) -> str:
        return _write_spec(self)

    @staticmethod
    def from_json(text: str) -> Spec:
        """Checks every field, since compiled code will index memory by what it says."""
        try:
            data = json.loads(text)
            if as_whole(data["format"], "the format", 1) > FORMAT:
                raise InputError(f"The specification has format {data['format']}, which needs a newer Syntapse.")
            return _read_spec(data)
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise InputError(f"The specification is damaged: {error!r}.") from error


def _write_spec(spec: Spec) -> str:
    def spans(ranges: Ranges) -> list[tuple[int, int]]:
        return [(each.start, each.stop) for each in ranges]

    return json.dumps(
        {
            "format": FORMAT,
            "programs": {name: write_program(program) for name, program in spec.programs.items()},
            "populations": [each._asdict() | {"nodes": len(each.nodes)} for each in spec.populations],
            "blocks": [
                block._asdict() | {"sources": spans(block.sources), "targets": spans(block.targets)}
                for block in spec.blocks
            ],
            "budget": spec.budget,
            "batch": spec.batch,
            "bounded": spec.bounded,
        }
    )


def _read_window(axes: list[Any] | None) -> Window | None:
    def axis(taps: list[Any], *sizes: Any) -> Axis:
        numbers = (as_whole(each, "a window's number", -(2**31)) for each in taps)
        return Axis(Taps(*numbers), *(as_whole(each, "the extent of a grid", 1) for each in sizes))

    return None if axes is None else Window(*(axis(*each) for each in axes))


def _read_spec(data: dict[str, Any]) -> Spec:
    programs = {name: read_program(name, each) for name, each in data["programs"].items()}
    populations, size = [], 0
    for each in data["populations"]:
        nodes = range(size, size + as_whole(each["nodes"], "a number of nodes", 1))
        parameters = tuple(each["parameters"])
        identity = as_whole(each["identity"], "an identity", limit=2**64)
        position = as_whole(each["position"], "a position")
        check_parameters(programs[each["kind"]], parameters)
        rows, columns = (as_whole(size, "the extent of a grid", 1) for size in each.get("extent", POINT))
        populations.append(Population(each["kind"], nodes, parameters, identity, position, (rows, columns)))
        size = nodes.stop

    def ranges(spans: list[list[int]]) -> Ranges:
        found = tuple(range(start, stop) for start, stop in spans)
        ordered = all(one.stop <= other.start for one, other in pairwise(found))
        require(all(found) and ordered and found[0].start >= 0 and found[-1].stop <= size, "a block's nodes")
        return found

    blocks = []
    for each in data["blocks"]:
        sources, targets = ranges(each["sources"]), ranges(each["targets"])
        along, against = (tuple(map(as_name, each[way])) for way in ("along", "against"))
        block = Block(sources, targets, along, against, as_flag(each["paired"]), _read_window(each.get("window")))
        require(block.window or not block.paired or block.size == sum(map(len, targets)), "paired sets differ in size")
        blocks.append(block)
    budget, batch = as_whole(data["budget"], "the budget"), as_whole(data["batch"], "the batch size")
    bounded = as_flag(data["bounded"])
    return Spec(programs, tuple(populations), tuple(blocks), budget, batch, bounded)
