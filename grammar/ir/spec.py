"""A network specification: what a tree evaluates to, and all that the interpreter is given."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise, product
from typing import Any, NamedTuple

from ..errors import InputError
from .json_fields import as_flag, as_name, as_whole, require
from .operators import Scalar
from .program import Program
from .program_json import check_parameters, read_program, write_program

FORMAT = 2
MAX_NODES = 200_000
MAX_CONNECTIONS = 20_000_000
MAX_BUDGET = 100_000

Ranges = tuple[range, ...]
"""A set of node numbers: ascending ranges that are not empty and don't overlap."""


class Population(NamedTuple):
    """The nodes that one occurrence of a terminal stands for."""

    kind: str
    nodes: range
    parameters: tuple[Scalar, ...]
    """In the order of the program's `parameters`."""
    identity: int
    """64 bits that follow from the path to the terminal from the root of the tree, and from nothing else."""
    position: int
    """The index in the tree of the production that made it."""


class Block(NamedTuple):
    """Connections from every source to every target or, if `paired`, from the k-th to the k-th.

    Two blocks that join the same two nodes the same way round make one connection with the signals of both.
    """

    sources: Ranges
    targets: Ranges
    along: tuple[str, ...]
    against: tuple[str, ...] = ()
    paired: bool = False

    @property
    def size(self) -> int:
        sources = sum(map(len, self.sources))
        return sources if self.paired else sources * sum(map(len, self.targets))

    def pairs(self) -> Iterator[tuple[int, int]]:
        sources, targets = chain(*self.sources), chain(*self.targets)
        return zip(sources, targets, strict=True) if self.paired else product(sources, targets)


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
        connections = sum(block.size for block in self.blocks)
        for what, amount, limit in (
            ("nodes", self.size, MAX_NODES),
            ("connections", connections, MAX_CONNECTIONS),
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
                for sender in self.populations if _overlap(receivers, reader.nodes) else ():
                    if (signal, against) in self.programs[sender.kind].messages and _overlap(senders, sender.nodes):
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

    def connections(self) -> dict[tuple[int, int], tuple[frozenset[str], frozenset[str]]]:
        """Every pair of joined nodes, with the signals along and against. It is slow for large networks."""
        found: dict[tuple[int, int], tuple[frozenset[str], frozenset[str]]] = {}
        for block in self.blocks:
            for pair in block.pairs():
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


def _overlap(ranges: Ranges, nodes: range) -> bool:
    return any(each.start < nodes.stop and nodes.start < each.stop for each in ranges)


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


def _read_spec(data: dict[str, Any]) -> Spec:
    programs = {name: read_program(name, each) for name, each in data["programs"].items()}
    populations, size = [], 0
    for each in data["populations"]:
        nodes = range(size, size + as_whole(each["nodes"], "a number of nodes", 1))
        parameters = tuple(each["parameters"])
        identity = as_whole(each["identity"], "an identity", limit=2**64)
        position = as_whole(each["position"], "a position")
        check_parameters(programs[each["kind"]], parameters)
        populations.append(Population(each["kind"], nodes, parameters, identity, position))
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
        block = Block(sources, targets, along, against, as_flag(each["paired"]))
        require(not block.paired or block.size == sum(map(len, targets)), "paired sets differ in size")
        blocks.append(block)
    budget, batch = as_whole(data["budget"], "the budget"), as_whole(data["batch"], "the batch size")
    bounded = as_flag(data["bounded"])
    return Spec(programs, tuple(populations), tuple(blocks), budget, batch, bounded)
