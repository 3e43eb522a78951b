"""Several networks as one ordinary network: side by side, one after another, or in a closed loop."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .expression import TRUE, call, leaf, substitute
from .grids import windowed
from .program import Program, Rule, Send, Statement
from .spec import Block, Population, Ranges, Spec

# No grammar can declare a name with a space in it.
SIGNALS = {port: f"joined {port}" for port in ("input", "target", "output")}
_HEARD = {port: call("sum", leaf("signal", signal=signal)) for port, signal in SIGNALS.items()}
_ARRIVED = {port: call("all", leaf("present", signal=signal, type="flag")) for port, signal in SIGNALS.items()}
_GUARDS = {"input": TRUE, "target": leaf("supervised", type="flag"), "output": _ARRIVED["output"]}
_VALUES = {
    "input": leaf("input"),
    "target": leaf("target"),
    "output": call("divide", _HEARD["output"], leaf("count", SIGNALS["output"])),
}
_PORTS = {
    port: Program(
        name=signal,
        parameters=(),
        memories=(),
        body=(Rule(_GUARDS[port], (Send(signal, _VALUES[port]),)),),
        output=signal if port == "output" else None,
    )
    for port, signal in SIGNALS.items()
}


def joined_spec(members: Sequence[Spec]) -> Spec:
    """Gives the means of the members' outputs. They come from one grammar, for one task.

    New nodes take over their ports: some pass the pattern on, and one averages each output.
    """
    first = members[0]
    if len(members) == 1:
        return first
    populations, blocks, (*starts, size) = _renumbered(members)
    programs = {kind: _as_member(program) for member in members for kind, program in member.programs.items()}
    for identity, (port, program) in enumerate(_PORTS.items()):
        if nodes := range(size, size := size + len(first.ports(port))):
            programs[program.name] = program
            extent = next(each.extent for each in first.populations if port in first.programs[each.kind].ports)
            populations.append(Population(program.name, nodes, (), identity, 0, extent))
            for member, start in zip(members, starts, strict=True):
                blocks += windowed(_link(port, nodes, member, start), populations)
    budget = max(member.budget for member in members) + 2  # a cycle to hand the pattern on, and one to average
    return Spec(programs, tuple(populations), tuple(blocks), budget, first.batch, first.bounded)


def chained_spec(members: Sequence[Spec], closed: bool = False) -> Spec:
    """Each member's inputs are the first outputs of the one before. No two members may have a kind in common.

    If `closed`, the first hears the last, so the network has no inputs, and the outputs of all stay outputs.
    """
    populations, blocks, starts = _renumbered(members)
    programs: dict[str, Program] = {}
    for number, member in enumerate(members):
        hears, tells = closed or number > 0, closed or number < len(members) - 1
        programs |= {kind: _as_link(each, hears, tells, closed) for kind, each in member.programs.items()}
        if hears:
            before = (number - 1) % len(members)
            inputs = _port_nodes("input", member, starts[number])
            outputs = _first(_port_nodes("output", members[before], starts[before]), sum(map(len, inputs)))
            blocks.append(Block(outputs, inputs, (SIGNALS["input"],), paired=True))
    budget = sum(member.budget for member in members)
    return Spec(programs, tuple(populations), tuple(blocks), budget, bounded=members[-1].bounded)


def joined_state(states: Sequence[Mapping[str, NDArray[Any]]]) -> dict[str, NDArray[Any]]:
    """A state is in the order of its nodes, and the new nodes have no memory."""
    names = dict.fromkeys(chain(*states))
    return {name: np.concatenate([state[name] for state in states if name in state]) for name in names}


def _renumbered(members: Sequence[Spec]) -> tuple[list[Population], list[Block], list[int]]:
    """All their populations and blocks in one numbering, with where each member starts and where the last ends."""
    starts = list(accumulate((member.size for member in members), initial=0))
    populations: list[Population] = []
    blocks: list[Block] = []
    for member, start in zip(members, starts, strict=False):
        populations += [each._replace(nodes=_moved((each.nodes,), start)[0]) for each in member.populations]
        blocks += [
            each._replace(sources=_moved(each.sources, start), targets=_moved(each.targets, start))
            for each in member.blocks
        ]
    return populations, blocks, starts


def _moved(ranges: Ranges, start: int) -> Ranges:
    return tuple(range(each.start + start, each.stop + start) for each in ranges)


def _first(ranges: Ranges, count: int) -> Ranges:
    before = accumulate(map(len, ranges), initial=0)
    return tuple(each[: count - taken] for each, taken in zip(ranges, before, strict=False) if taken < count)


def _port_nodes(port: str, member: Spec, start: int) -> Ranges:
    return _moved(tuple(each.nodes for each in member.populations if port in member.programs[each.kind].ports), start)


def _link(port: str, nodes: range, member: Spec, start: int) -> Block:
    theirs = _port_nodes(port, member, start)
    sources, targets = (theirs, (nodes,)) if port == "output" else ((nodes,), theirs)
    return Block(sources, targets, (SIGNALS[port],), paired=True)


@lru_cache(maxsize=256)  # the engine's plans are cached by program
def _as_member(program: Program) -> Program:
    return _rewired(program, ("input", "target"), SIGNALS["output"], None)


@lru_cache(maxsize=256)
def _as_link(program: Program, hears: bool, tells: bool, closed: bool) -> Program:
    output = program.output if closed or not tells else None
    return _rewired(program, ("input",) if hears else (), SIGNALS["input"] if tells else None, output)


def _rewired(program: Program, ports: Sequence[str], onward: str | None, output: str | None) -> Program:
    """Hears the `ports` that it read from the pattern, and sends its output as `onward` too."""
    heard = {leaf(port): _HEARD[port] for port in ports}

    def rewrite(body: Sequence[Statement]) -> Iterator[Statement]:
        for each in body:
            if isinstance(each, Rule):
                yield Rule(substitute(each.guard, heard, call), tuple(rewrite(each.body)), each.name)
            elif each.value is None:
                yield each
            else:
                value = substitute(each.value, heard, call)
                yield replace(each, value=value)
                if onward and isinstance(each, Send) and each.signal == program.output:
                    yield Send(onward, value)

    if not program.ports:
        return program
    body = tuple(rewrite(program.body))
    waits = "input" in ports and "input" in program.ports
    return replace(program, body=(Rule(_ARRIVED["input"], body),) if waits else body, output=output)
