"""Several networks as one ordinary network, whose outputs are the means of theirs.

The members stand side by side. New nodes take over their ports: some pass the pattern on, one averages each output.
"""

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
    """The members come from one grammar, for one task."""
    first = members[0]
    if len(members) == 1:
        return first
    *starts, size = accumulate((member.size for member in members), initial=0)
    programs = {kind: _as_member(program) for member in members for kind, program in member.programs.items()}
    populations: list[Population] = []
    blocks: list[Block] = []
    for member, start in zip(members, starts, strict=True):
        populations += [each._replace(nodes=_moved((each.nodes,), start)[0]) for each in member.populations]
        blocks += [
            each._replace(sources=_moved(each.sources, start), targets=_moved(each.targets, start))
            for each in member.blocks
        ]
    for identity, (port, program) in enumerate(_PORTS.items()):
        if nodes := range(size, size := size + len(first.ports(port))):
            programs[program.name] = program
            extent = next(each.extent for each in first.populations if port in first.programs[each.kind].ports)
            populations.append(Population(program.name, nodes, (), identity, 0, extent))
            for member, start in zip(members, starts, strict=True):
                blocks += windowed(_link(port, nodes, member, start), populations)
    budget = max(member.budget for member in members) + 2  # a cycle to hand the pattern on, and one to average
    return Spec(programs, tuple(populations), tuple(blocks), budget, first.batch, first.bounded)


def joined_state(states: Sequence[Mapping[str, NDArray[Any]]]) -> dict[str, NDArray[Any]]:
    """A state is in the order of its nodes, and the new nodes have no memory."""
    names = dict.fromkeys(chain(*states))
    return {name: np.concatenate([state[name] for state in states if name in state]) for name in names}


def _moved(ranges: Ranges, start: int) -> Ranges:
    return tuple(range(each.start + start, each.stop + start) for each in ranges)


def _link(port: str, nodes: range, member: Spec, start: int) -> Block:
    theirs = _moved(tuple(each.nodes for each in member.populations if port in member.programs[each.kind].ports), start)
    sources, targets = (theirs, (nodes,)) if port == "output" else ((nodes,), theirs)
    return Block(sources, targets, (SIGNALS[port],), paired=True)


@lru_cache(maxsize=256)  # the engine's plans are cached by program
def _as_member(program: Program) -> Program:
    if not program.ports:
        return program
    body = tuple(_rewired(program.body, program.output))
    return replace(program, body=(Rule(_ARRIVED["input"], body),) if "input" in program.ports else body, output=None)


def _rewired(body: Sequence[Statement], output: str | None) -> Iterator[Statement]:
    """Hears the pattern where it read it, and sends its output on to be averaged."""
    heard = {leaf(port): _HEARD[port] for port in ("input", "target")}
    for each in body:
        if isinstance(each, Rule):
            yield Rule(substitute(each.guard, heard, call), tuple(_rewired(each.body, output)), each.name)
        elif each.value is None:
            yield each
        else:
            value = substitute(each.value, heard, call)
            yield replace(each, value=value)
            if isinstance(each, Send) and each.signal == output:
                yield Send(SIGNALS["output"], value)
