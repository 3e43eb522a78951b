"""A trace as the lanes of a timing diagram, and in words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from syntapse.experiments.inspection.facts import Namer, counted, ranges_of
from syntapse.grammar import Spec
from syntapse.interpreter.outline import Group
from syntapse.interpreter.trace import Moment, Trace

NEW, SAME, PULSE, CHANGED, ADDED, IDLE = "■─●▲△·"
MEANINGS = {
    NEW: "new value",
    SAME: "sent again",
    PULSE: "control signal",
    CHANGED: "weights change",
    ADDED: "adds, no change yet",
}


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
    namer = Namer(spec)
    return [
        Row(namer.nodes(ranges_of(node for each in numbers for node in groups[each].nodes), 2), numbers, lanes)
        for (_, lanes), numbers in alike.items()
    ]


def _lanes(spec: Spec, group: Group, recorded: Trace) -> Iterator[Lane]:
    program = spec.programs[group.kind]
    nodes = {id(recorded.before[node]): node for node in group.nodes}.values()  # one for each stand-in
    cycles = [[moments[node] for node in nodes] for moments in recorded.cycles]
    wired = set().union(*(recorded.outlets[node] for node in nodes))
    for signal, valued in {send.signal: bool(send.value) for send in program.sends if send.signal in wired}.items():
        yield Lane(signal, "".join(_sending(moments, signal, valued) for moments in cycles))
    if any(memory.role == "learned" for memory in program.memories):
        yield Lane(None, "".join(map(_learning, cycles)))


def _sending(moments: list[Moment], signal: str, valued: bool) -> str:
    if any(signal in moment.news for moment in moments):
        return NEW if valued else PULSE
    return SAME if any(signal in moment.sent for moment in moments) else IDLE


def _learning(moments: list[Moment]) -> str:
    if any(moment.changed for moment in moments):
        return CHANGED
    return ADDED if any(moment.added for moment in moments) else IDLE


def outcome(spec: Spec, recorded: Trace) -> list[str]:
    """Why the presentation ended, and what was learned when."""
    length = len(recorded.cycles)
    sentences = [
        {
            "rest": f"It ended after cycle {length}, in which nothing changed (the budget is {recorded.budget}).",
            "budget": f"It ended at its budget of {counted(length, 'cycle')}, without coming to rest.",
            "cut": f"The trace stops after cycle {length} of at most {recorded.budget:,}, as the network is so large.",
        }[recorded.ending]
    ]
    if recorded.ending != "cut":
        sentences.append(_learned(spec, recorded))
    if recorded.miniature:
        sentences.append(
            "Wide layers were narrowed to a few nodes with fresh weights. The timing is the network's own, "
            "except where it depends on values."
        )
    return sentences


def _learned(spec: Spec, recorded: Trace) -> str:
    if not any(memory.role == "learned" for program in spec.programs.values() for memory in program.memories):
        return "No node of this network has learned memory."
    if not recorded.learned:
        return "No weight changed."
    busy = [k for k, moments in enumerate(recorded.cycles, 1) if any(moment.added for moment in moments)]
    runs = [str(run[0]) if len(run) == 1 else f"{run[0]}–{run[-1]}" for run in ranges_of(busy)]
    when = f"cycle{'s' * (len(busy) > 1)} {', '.join(runs[:6])}{', …' * (len(runs) > 6)}"
    who = Namer(spec).nodes(ranges_of(recorded.learned))
    if recorded.batched:
        return f"The weights of {who} were added to in {when}, and change when the batch ends."
    return f"The weights of {who} changed in {when}."
