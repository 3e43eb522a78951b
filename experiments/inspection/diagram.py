"""What `trace` prints: the timing diagram, the values, and why nodes didn't learn."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from syntapse.experiments.inspection.facts import Namer, ranges_of, scalar
from syntapse.experiments.inspection.patterns import Chosen
from syntapse.experiments.inspection.terminal import grid, heading, text
from syntapse.experiments.inspection.timing import IDLE, MEANINGS, SAME, Lane, Row, outcome, timing_rows
from syntapse.grammar import Spec
from syntapse.grammar.errors import InputError
from syntapse.interpreter.drawing import signal_colours
from syntapse.interpreter.outline import Group, outline
from syntapse.interpreter.trace import Moment, Trace

MOST_PAGES = 3
MOST_VALUES = 4
"""More than this many values are given as a range."""

Column = int | None
"""A cycle's index, or None for cycles that are left out as they repeat their neighbours."""


def chosen_groups(spec: Spec, nodes: Sequence[int]) -> list[Group]:
    """The nodes that the user named, one by one, or else the network's outline."""
    if strays := [node for node in nodes if not 0 <= node < spec.size]:
        raise InputError(f"The network has no node {strays[0]}. Its nodes go from 0 to {spec.size - 1}.")
    kinds = [each.kind for each in spec.populations for _ in each.nodes]
    return [Group(kinds[node], [node], False) for node in dict.fromkeys(nodes)] or outline(spec).groups


def as_data(spec: Spec, groups: list[Group], recorded: Trace) -> dict[str, Any]:
    """What `--json` prints."""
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
        "budget": recorded.budget,
        "ending": recorded.ending,
        "updates": recorded.updates,
        "miniature": recorded.miniature,
        "outputs": [each if each is not None and abs(each) < float("inf") else None for each in recorded.outputs],
        "rows": rows,
        "findings": [
            {"subject": each.subject, "reasons": [words for _, words in each.reasons]} for each in recorded.findings
        ],
    }


def _busy(lane: Lane) -> list[int]:
    return [cycle for cycle, mark in enumerate(lane.marks, 1) if mark != IDLE]


def setting(pattern: Chosen, weights: str, recorded: Trace, predicting: bool) -> Iterator[RenderableType]:
    yield heading("Predicting" if predicting else "Training", f"on {pattern.origin}, with {weights}")
    ports = {"input": pattern.inputs.tolist(), "target": [] if predicting else pattern.targets.tolist()}
    ports["output"] = [] if recorded.miniature or recorded.ending == "cut" else recorded.outputs
    yield grid([text(port, "dim"), listed(numbers, 10)] for port, numbers in ports.items() if numbers)


def diagram(spec: Spec, groups: list[Group], recorded: Trace, width: int, everything: bool) -> Iterator[Text]:
    """In pages as wide as the terminal. If that makes too many, the middle is left out."""
    rows, colours, length = timing_rows(spec, groups, recorded), signal_colours(spec), len(recorded.cycles)
    names = max(len("cycle"), *(len(row.name) for row in rows))
    signals = max([len(lane.signal or "weights") for row in rows for lane in row.lanes], default=0)
    cell = max(3, len(str(length)) + 1)
    across = max(8, (width - names - signals - 4) // cell)
    columns: list[Column] = list(range(length) if everything or length <= across else _without_repeats(rows, length))
    pages = [columns[start : start + across] for start in range(0, len(columns), across)]
    for number, page in enumerate(pages):
        if not everything and MOST_PAGES - 1 <= number < len(pages) - 1:
            yield from [text("  … (--all prints every cycle)", "dim")] if number == MOST_PAGES - 1 else []
            continue
        numbers = "".join(f"{'…' if column is None else column + 1:>{cell}}" for column in page)
        yield Text(f"\n  {'cycle':{names + 2 + signals}}{numbers}", "dim")
        for row in rows:
            if number == 0 and not row.lanes:
                yield text(f"  {row.name:{names}}  ") + Text("no connection carries what it sends", "dim")
            lanes = [lane for lane in row.lanes if number == 0 or any(_mark(lane, each) != IDLE for each in page)]
            for place, lane in enumerate(lanes):
                colour = colours.get(lane.signal or "", "bold")
                start = text(f"  {'' if place else row.name:{names}}  ") + text(
                    f"{lane.signal or 'weights':{signals}}", colour
                )
                yield start + _marks([_mark(lane, column) for column in page], cell, colour)
    used = {mark for row in rows for lane in row.lanes for mark in lane.marks}
    yield Text("\n  " + "   ".join(f"{mark} {meaning}" for mark, meaning in MEANINGS.items() if mark in used), "dim")


def _without_repeats(rows: list[Row], length: int) -> Iterator[Column]:
    for _, same in groupby(range(length), lambda cycle: [lane.marks[cycle] for row in rows for lane in row.lanes]):
        cycles = list(same)
        yield from cycles if len(cycles) <= 3 else (cycles[0], None, cycles[-1])


def _mark(lane: Lane, column: Column) -> str:
    return IDLE if column is None else lane.marks[column]


def _marks(marks: list[str], cell: int, colour: str) -> Text:
    cells = ((mark.rjust(cell, SAME if mark == SAME else " "), "dim" if mark == IDLE else colour) for mark in marks)
    return Text.assemble(*cells)


def verdict(spec: Spec, recorded: Trace) -> Iterator[RenderableType]:
    yield Text()
    yield from map(text, outcome(spec, recorded))
    if recorded.miniature or recorded.ending == "cut":
        yield text("--full traces the whole network to the end, which takes longer.", "dim")
    for finding in recorded.findings:
        yield heading(finding.subject)
        for depth, sentence in finding.reasons:
            yield Padding.indent(text(sentence), 2 + 2 * min(depth, 12))


def values(spec: Spec, groups: list[Group], recorded: Trace) -> Iterator[RenderableType]:
    """What each group did, and had not done in the cycle before; then its lasting memory."""
    namer = Namer(spec)
    names = [namer.nodes(ranges_of(group.nodes), 2) for group in groups]
    rows: list[list[str | Text]] = []
    last: list[list[str]] = [[]] * len(groups)
    for cycle, moments in enumerate(recorded.cycles, 1):
        now = [_doings([moments[node] for node in group.nodes]) for group in groups]
        news = [[part for part in parts if part not in before] for parts, before in zip(now, last, strict=True)]
        lines = [(name, "   ".join(parts)) for name, parts in zip(names, news, strict=True) if parts]
        rows += [["" if place else text(str(cycle), "dim"), *line] for place, line in enumerate(lines)]
        last = now
    yield heading("Values", "what is new in each cycle; rules that start to fire are in brackets")
    yield grid(rows, [0])
    rows = []
    for name, group in zip(names, groups, strict=True):
        for place, memory in enumerate(recorded.before[group.nodes[0]]):
            before, after = (
                [v for node in group.nodes for v in when[node].get(memory, [])]
                for when in (recorded.before, recorded.after)
            )
            rows.append(
                ["" if place else name, memory, listed(before), "" if before == after else f"⇒  {listed(after)}"]
            )
    yield heading("Lasting memory", "before and after")
    yield grid(rows)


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
