"""What `trace` prints: the timing diagram, the values, and why nodes did or didn't learn."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from ....grammar import Spec
from ....grammar.errors import InputError
from ....interpreter.drawing.outline import Group, outline
from ....interpreter.drawing.picture import signal_colours
from ....interpreter.inspect.trace import Lasting, Life, Moment, Trace
from .facts import scalar
from .patterns import Chosen
from .terminal import grid, heading, text
from .timing import (
    IDLE,
    MEANINGS,
    SAME,
    Lane,
    Row,
    explanations,
    lives_of,
    outcome,
    timing_rows,
)

MOST_PAGES = 4
MOST_VALUES = 4
"""More than this many values are given as a range."""

Column = tuple[int, str]
"""A cycle's index and its heading, which is "…" if it stands for a run of equal cycles."""


class View(NamedTuple):
    width: int
    everything: bool
    values: bool


def chosen_groups(spec: Spec, nodes: Sequence[int]) -> list[Group]:
    """The nodes that the user named, one by one, or else the network's outline."""
    if strays := [node for node in nodes if not 0 <= node < spec.size]:
        raise InputError(f"The network has no node {strays[0]}. Its nodes go from 0 to {spec.size - 1}.")
    kinds = [each.kind for each in spec.populations for _ in each.nodes]
    return [Group(kinds[node], [node], False) for node in dict.fromkeys(nodes)] or outline(spec).groups


def as_data(spec: Spec, groups: list[Group], steps: Sequence[Trace]) -> dict[str, Any]:
    """What `--json` prints: the last step and, if there are several or memory is carried, a list of them all."""
    each_step = [
        {"step": recorded.step, **_step_data(spec, groups, recorded), "carried": list(_carried_data(groups, recorded))}
        for recorded in (steps if len(steps) > 1 or spec.remembers else ())
    ]
    return _step_data(spec, groups, steps[-1]) | ({"steps": each_step} if each_step else {})


def _carried_data(groups: list[Group], recorded: Trace) -> Iterator[dict[str, Any]]:
    for node in (node for group in groups for node in group.nodes if not recorded.miniature):
        for memory, values in recorded.nodes[node].handed_on.items():
            yield {"node": node, "memory": memory, "next": list(map(_finite, values))}


def _finite(number: float | None) -> float | None:
    return number if number is not None and math.isfinite(number) else None


def _step_data(spec: Spec, groups: list[Group], recorded: Trace) -> dict[str, Any]:
    rows = [
        {
            "nodes": [node for each in row.groups for node in groups[each].nodes],
            "kind": groups[row.groups[0]].kind,
            "sent": {lane.signal: _busy(lane) for lane in row.lanes if lane.signal},
            "added": [cycle for lane in row.lanes if not lane.signal for cycle in _busy(lane)],
        }
        for row in timing_rows(spec, groups, recorded)
    ]
    return {
        "cycles": len(recorded.cycles),
        "budget": spec.budget,
        "ending": recorded.ending,
        "updates": recorded.updates,
        "miniature": recorded.miniature,
        "outputs": list(map(_finite, _outputs(spec, recorded))),
        "rows": rows,
        "causes": [{"nodes": each.nodes, "reasons": [words for _, words in each.reasons]} for each in recorded.causes],
        "findings": [
            {"nodes": each.nodes, "fault": each.fault, "reasons": [words for _, words in each.reasons]}
            for each in recorded.findings
        ],
    }


def _outputs(spec: Spec, recorded: Trace) -> list[float | None]:
    """Empty unless they are the network's own."""
    own = not recorded.miniature and recorded.ending != "cut"
    return [recorded.nodes[node].output for node in spec.ports("output") if own]


def _busy(lane: Lane) -> list[int]:
    return [cycle for cycle, mark in enumerate(lane.marks, 1) if mark != IDLE]


def setting(episode: Chosen, weights: str, recorded: Trace, predicting: bool) -> Iterator[RenderableType]:
    how = "in miniature" if recorded.miniature else f"with {weights}"
    yield heading("Predicting" if predicting else "Training", f"on {episode.origin}, {how}")


def step_by_step(
    spec: Spec, groups: list[Group], episode: Chosen, steps: Sequence[Trace], view: View
) -> Iterator[RenderableType]:
    """A diagram is drawn once, however many steps have it."""
    drawn: dict[tuple[tuple[Lane, ...], ...], int] = {}
    for recorded in steps:
        if len(episode.inputs) > 1:
            yield heading(f"Step {recorded.step}")
        target = episode.targets[recorded.step]
        ports = {"input": episode.inputs[recorded.step].tolist(), "target": [] if target is None else target.tolist()}
        ports["output"] = _outputs(spec, recorded)
        yield grid([text(port, "dim"), listed(numbers, 10)] for port, numbers in ports.items() if numbers)
        like = drawn.setdefault(tuple(row.lanes for row in timing_rows(spec, groups, recorded)), recorded.step)
        if is_new := like == recorded.step:
            yield from diagram(spec, groups, recorded, view.width, view.everything)
        if view.values:
            yield from values(groups, recorded)
        if spec.remembers and recorded.ending != "cut":
            yield heading("Carried memory", "in this step and the next")
            yield _memory(groups, recorded, lambda life: (life.received, life.handed_on))
        yield Text()
        sentences = outcome(spec, recorded, len(steps) > 1) if is_new else [f"The timing is that of step {like}."]
        yield from map(text, sentences)
    yield from verdict(spec, steps[-1])


def diagram(spec: Spec, groups: list[Group], recorded: Trace, width: int, everything: bool) -> Iterator[Text]:
    """In pages as wide as the terminal. If that makes too many, the middle is left out."""
    rows, colours, length = timing_rows(spec, groups, recorded), signal_colours(spec), len(recorded.cycles)
    if not length:
        return
    names = max(len(name) for name in ("cycle", *(row.name for row in rows)))
    signals = max([len(lane.signal or "weights") for row in rows for lane in row.lanes], default=0)
    cell = max(3, len(str(length)) + 1)
    across = max(8, (width - names - signals - 4) // cell)
    columns = list(_columns(rows, length, fold=length > across and not everything))
    pages = [columns[start : start + across] for start in range(0, len(columns), across)]
    for number, page in enumerate(pages):
        if not everything and MOST_PAGES - 1 <= number < len(pages) - 1:
            yield from [text("  … (--all prints every cycle)", "dim")] if number == MOST_PAGES - 1 else []
            continue
        numbers = "".join(name.rjust(cell) for _, name in page)
        yield Text(f"\n  {'cycle':{names + 2 + signals}}{numbers}", "dim")
        for row in rows:
            if number == 0 and not row.lanes:
                yield text(f"  {row.name:{names}}  ") + Text("no connection carries what it sends", "dim")
            lanes = [lane for lane in row.lanes if number == 0 or any(lane.marks[k] != IDLE for k, _ in page)]
            for place, lane in enumerate(lanes):
                colour = colours.get(lane.signal or "", "bold")
                start = text(f"  {'' if place else row.name:{names}}  ") + text(
                    f"{lane.signal or 'weights':{signals}}", colour
                )
                yield start + _marks([lane.marks[k] for k, _ in page], cell, colour)
    used = {mark for row in rows for lane in row.lanes for mark in lane.marks}
    yield Text("\n  " + "   ".join(f"{mark} {meaning}" for mark, meaning in MEANINGS.items() if mark in used), "dim")


def _columns(rows: list[Row], length: int, fold: bool) -> Iterator[Column]:
    for _, same in groupby(range(length), lambda cycle: [lane.marks[cycle] for row in rows for lane in row.lanes]):
        run = [(cycle, str(cycle + 1)) for cycle in same]
        yield from [run[0], (run[0][0], "…"), run[-1]] if fold and len(run) > 3 else run


def _marks(marks: list[str], cell: int, colour: str) -> Text:
    cells = ((mark.rjust(cell, SAME if mark == SAME else " "), "dim" if mark == IDLE else colour) for mark in marks)
    return Text.assemble(*cells)


def verdict(spec: Spec, recorded: Trace) -> Iterator[RenderableType]:
    if recorded.miniature or recorded.ending == "cut":
        yield text("--full traces the whole network to the end, which takes longer.", "dim")
    for fault, reasons in explanations(spec, [*recorded.causes, *recorded.findings]):
        yield heading(fault)
        for depth, sentence in reasons:
            yield Padding.indent(text(sentence), 2 + 2 * min(depth, 12))


def values(groups: list[Group], recorded: Trace) -> Iterator[RenderableType]:
    named = [(group.name, lives_of(group.nodes, recorded)) for group in groups]
    yield heading("Values", "what is new in each cycle; rules that start to fire are in brackets")
    yield grid(_value_rows(named, recorded.cycles), [0])
    yield heading("Lasting memory", "before and after")
    yield _memory(groups, recorded, lambda life: (life.before, life.after))


def _value_rows(named: list[tuple[str, list[Life]]], cycles: range) -> Iterator[list[str | Text]]:
    last: list[list[str]] = [[]] * len(named)
    for cycle in cycles:
        now = [_doings([life.moments[cycle - 1] for life in lives]) for _, lives in named]
        news = [[part for part in parts if part not in before] for parts, before in zip(now, last, strict=True)]
        lines = [(name, "   ".join(parts)) for (name, _), parts in zip(named, news, strict=True) if parts]
        yield from (["" if place else text(str(cycle), "dim"), *line] for place, line in enumerate(lines))
        last = now


def _memory(groups: list[Group], recorded: Trace, read: Callable[[Life], tuple[Lasting, Lasting]]) -> RenderableType:
    """A table of the memory that `read` gives, before and after."""
    rows = []
    for group in groups:
        sides = list(zip(*map(read, lives_of(group.nodes, recorded)), strict=True))
        for place, memory in enumerate(sides[0][0]):
            before, after = ([value for held in side for value in held.get(memory, [])] for side in sides)
            change = "" if before == after else f"⇒  {listed(after)}"
            rows.append(["" if place else group.name, memory, listed(before), change])
    return grid(rows)


def listed(numbers: Sequence[Any], most: int = MOST_VALUES) -> str:
    def short(number: Any) -> str:
        return f"{number:.4g}" if isinstance(number, float) else "none" if number is None else scalar(number)

    if len(numbers) <= most:
        return ", ".join(map(short, numbers))
    return " to ".join(dict.fromkeys(short(pick(numbers, key=lambda each: each or 0)) for pick in (min, max)))


def _doings(moments: list[Moment]) -> list[str]:
    def gathered(pairs: Iterable[tuple[str, Any]]) -> dict[str, str]:
        found: dict[str, dict[Any, None]] = {}
        for name, each in pairs:
            found.setdefault(name, {}).update(dict.fromkeys(each if isinstance(each, list) else [each]))
        return {name: listed(list(distinct)) for name, distinct in found.items()}

    parts = [f"[{rule}]" for rule in dict.fromkeys(rule for moment in moments for rule in moment.rules)]
    parts += [f"{name} = {each}" for name, each in gathered(p for m in moments for p in m.memory.items()).items()]
    sent = gathered(pair for moment in moments for pair in moment.sent.items())
    parts += [f"sends {signal} = {each}" if each else f"sends {signal}" for signal, each in sent.items()]
    parts += [f"{name} += {each}" for name, each in gathered(p for m in moments for p in m.added.items()).items()]
    return parts
