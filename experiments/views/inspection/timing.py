"""A trace as the lanes of a timing diagram, and in words."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ....grammar import Spec
from ....interpreter.drawing.outline import Group
from ....interpreter.inspect.diagnosis import Finding
from ....interpreter.inspect.trace import Life, Moment, Trace
from ...tables.text import counted
from .facts import Namer, ranges_of

NEW, SAME, PULSE, CHANGED, ADDED, IDLE = "■─●▲△·"
MEANINGS = {
    NEW: "new value",
    SAME: "sent again",
    PULSE: "control signal",
    CHANGED: "weights change",
    ADDED: "adds, no change yet",
}
MOST_NAMED = 4


class Lane(NamedTuple):
    signal: str | None
    """None for the lane that shows learning."""
    marks: str
    """One for each cycle."""


class Row(NamedTuple):
    name: str
    groups: list[int]
    lanes: tuple[Lane, ...]


def timing_rows(spec: Spec, groups: Sequence[Group], recorded: Trace) -> list[Row]:
    """Groups of one kind that act in the same cycles share a row."""
    alike: dict[tuple[str, tuple[Lane, ...]], list[int]] = {}
    for number, group in enumerate(groups):
        alike.setdefault((group.kind, tuple(_lanes(spec, group, recorded))), []).append(number)
    return [Row(_row_name([groups[k] for k in numbers]), numbers, lanes) for (_, lanes), numbers in alike.items()]


def _row_name(groups: Sequence[Group]) -> str:
    """It lists the groups as a picture names them. Consecutive single nodes make one range."""
    singles = ranges_of(group.nodes[0] for group in groups if len(group.nodes) == 1)
    parts = [groups[0]._replace(nodes=list(run)) for run in singles] + [each for each in groups if each.nodes[1:]]
    numbers = [part.numbers for part in sorted(parts, key=lambda part: part.nodes[0])]
    return f"{groups[0].kind} {', '.join(numbers[:MOST_NAMED])}{', …' * (len(numbers) > MOST_NAMED)}"


def lives_of(nodes: Iterable[int], recorded: Trace) -> list[Life]:
    """Each once, though in a miniature many nodes share it."""
    return list(dict.fromkeys(recorded.nodes[node] for node in nodes))


def _lanes(spec: Spec, group: Group, recorded: Trace) -> Iterator[Lane]:
    program = spec.programs[group.kind]
    lives = lives_of(group.nodes, recorded)
    cycles = list(zip(*(life.moments for life in lives), strict=True))
    for signal in dict.fromkeys(signal for life in lives for signal in life.outlets):
        yield Lane(signal, "".join(_sending(moments, signal) for moments in cycles))
    if any(memory.role == "learned" for memory in program.memories):
        yield Lane(None, "".join(map(_learning, cycles)))


def _sending(moments: Sequence[Moment], signal: str) -> str:
    if news := [moment.sent[signal] for moment in moments if signal in moment.news]:
        return NEW if news[0] else PULSE
    return SAME if any(signal in moment.sent for moment in moments) else IDLE


def _learning(moments: Sequence[Moment]) -> str:
    if any(moment.changed for moment in moments):
        return CHANGED
    return ADDED if any(moment.added for moment in moments) else IDLE


def outcome(spec: Spec, recorded: Trace, several: bool = False) -> list[str]:
    """Why the presentation ended, and what was learned when. It may be one of `several` steps."""
    if not (length := len(recorded.cycles)):
        return ["The network has too many connections to trace."]
    sentences = [
        {
            "rest": f"It ended after cycle {length}, in which nothing changed (the budget is {spec.budget}).",
            "budget": f"It ended at its budget of {counted(length, 'cycle')}, without coming to rest.",
            "cut": f"The trace stops after cycle {length} of at most {spec.budget:,}, as the network is so large.",
        }[recorded.ending]
    ]
    if recorded.ending != "cut":
        sentences.append(_learned(spec, recorded, several))
    if recorded.miniature:
        sentences.append(
            "Wide layers were narrowed to a few nodes with fresh weights. The timing is the network's own, "
            "except where it depends on values."
        )
    return sentences


def explanations(spec: Spec, findings: Iterable[Finding]) -> list[tuple[str, Sequence[tuple[int, str]]]]:
    """Each finding as a heading, with its reasons."""
    namer = Namer(spec)
    return [(f"{namer.nodes(ranges_of(nodes))} {fault}", reasons) for nodes, fault, reasons in findings]


def _learned(spec: Spec, recorded: Trace, several: bool) -> str:
    if not any(memory.role == "learned" for program in spec.programs.values() for memory in program.memories):
        return "No node of this network has learned memory."
    learned = [node for node, life in enumerate(recorded.nodes) if life.learned]
    if deferred := several and recorded.batched:  # what changes as the batch ends may have been added in another step
        learned = [node for node, life in enumerate(recorded.nodes) if any(moment.added for moment in life.moments)]
    if not learned:
        return "No weight was added to." if deferred else "No weight changed."
    marks = (ADDED, CHANGED) if recorded.batched or recorded.miniature else (CHANGED,)
    cycles = zip(*(life.moments for life in lives_of(learned, recorded)), strict=True)
    busy = [cycle for cycle, moments in enumerate(cycles, 1) if _learning(moments) in marks]
    runs = [str(run[0]) if len(run) == 1 else f"{run[0]}–{run[-1]}" for run in ranges_of(busy)]
    when = f"cycle{'s' * (len(busy) > 1)} {', '.join(runs[:6])}{', …' * (len(runs) > 6)}"
    who = Namer(spec).nodes(ranges_of(learned))
    if recorded.batched:
        return f"The weights of {who} were added to in {when}, and change when the batch ends."
    return f"The weights of {who} changed in {when}."
