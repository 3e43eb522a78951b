"""A network's picture. Graphviz lays out the flow from left to right, and control nodes go in a row below it."""

from __future__ import annotations

import textwrap
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import cycle
from math import hypot
from statistics import fmean, mode
from typing import TYPE_CHECKING, NamedTuple, Protocol

from ...grammar.ir.spec import Spec
from ...grammar.trees.drawing import FAINT, abbreviated, label, lay_out, new_graph
from .outline import Group, NetworkOutline, outline

if TYPE_CHECKING:
    from networkx import DiGraph
    from pygraphviz import AGraph

PALETTE = ("#2563eb", "#d9480f", "#0f8a5f", "#9333ea", "#be185d", "#0e7490", "#a16207", "#4338ca")
WIRE, POSITIVE, NEGATIVE = "#8895a4", "#3b6fb6", "#c8553d"
CONTROL_DROP, CONTROL_GAP, ARROW = 76, 84, 7
"""These distances are in points."""
MOST_WEIGHTS_SHOWN = 5000
LONGEST_NAME = 22


class Weighted(Protocol):
    """What a picture needs of a `Network`."""

    def to_networkx(self) -> DiGraph: ...


class DrawnEdge(NamedTuple):
    """One edge of the picture. That of a control node leads to the box around all the groups that it treats alike."""

    sources: list[int]
    targets: list[int]
    along: tuple[str, ...]
    against: tuple[str, ...]
    connections: int

    @property
    def text(self) -> str:
        return signals_text(self.along, self.against)


class Picture(NamedTuple):
    graph: AGraph
    """Its nodes have the ids g0, g1, ... and its edges e0, e1, ..., by their places in the lists below."""
    groups: list[Group]
    edges: list[DrawnEdge]
    legend: list[str]
    """The sentences that are the graph's label."""


def signals_text(along: tuple[str, ...], against: tuple[str, ...]) -> str:
    """A connection's signals in words."""
    return "; ".join(filter(None, [", ".join(along), f"{', '.join(against)} back" if against else ""]))


def signal_colours(spec: Spec) -> dict[str, str]:
    """A colour for each signal in use. Those that ports send come first, so that they look the same in every tree."""
    wired = {signal for block in spec.blocks for signal in (*block.along, *block.against)}
    places = sorted(
        ("input" not in program.ports, "target" not in program.ports, bool(send.value), send.signal)
        for program in spec.programs.values()
        for send in program.sends
    )
    signals = dict.fromkeys([*(place[-1] for place in places if place[-1] in wired), *sorted(wired)])
    return dict(zip(signals, cycle(PALETTE)))


def _caption(spec: Spec, group: Group, names: Mapping[int, str]) -> list[str]:
    """The group's name; then a port's name, or the group's size or shape and its first parameter if that is a word."""
    if len(group.nodes) == 1 and (name := names.get(group.nodes[0])):
        return [group.name, name]
    members = set(group.nodes)
    first, *others = {each.parameters[:1] for each in spec.populations if not members.isdisjoint(each.nodes)}
    size = "×".join(map(str, group.shape)) or f"×{len(members):,}" * (len(members) > 1)
    details = " ".join([size, *(word for word in first if isinstance(word, str) and not others)]).strip()
    return [group.name, details] if details else [group.name]


def network_picture(spec: Spec, network: Weighted | None = None, names: Mapping[int, str] | None = None) -> Picture:
    """With a `network`, single connections show their weights. `names` are those of ports, by node."""
    shape = outline(spec)
    groups, (boxes, edges) = shape.groups, _bundled(shape)
    colours, weights = signal_colours(spec), _weights(spec, network, groups, edges)
    flowing = {k: each for k, each in enumerate(edges) if not _controls(each, groups)}
    usual = mode([each.text for each in flowing.values()] or [""])
    graph = new_graph("network", rankdir="LR", compound="true", newrank="true", nodesep=0.16, ranksep=0.5)
    graph.edge_attr.update(arrowsize=0.6, color=WIRE)
    brief = abbreviated((names or {}).values(), LONGEST_NAME)
    names = {node: brief[name] for node, name in (names or {}).items()}

    def add_nodes(control: bool) -> None:
        for number, group in enumerate(groups):
            if group.control == control:
                graph.add_node(f"g{number}", id=f"g{number}", **_node_style(spec, group, names))

    add_nodes(control=False)
    for number, box in enumerate(boxes):
        style = {"style": "rounded,filled", "fillcolor": "#f5f7fa", "color": "#cbd2d9", "margin": 12, "tooltip": " "}
        graph.add_subgraph([f"g{each}" for each in box], f"cluster{number}", label="", **style)
    for number, edge in flowing.items():
        style = _flow_style(edge, weights.get(number), colours, edge.text != usual)
        graph.add_edge(f"g{edge.sources[0]}", f"g{edge.targets[0]}", id=f"e{number}", **style)
    lay_out(graph)
    _straighten(graph)
    add_nodes(control=True)
    _place_controls(graph, groups, boxes, {k: each for k, each in enumerate(edges) if k not in flowing}, colours)
    legend = _legend(usual, bool(weights), bool(boxes), edges, groups)
    graph.graph_attr.update(label=label(" ", *legend), fontcolor=FAINT, fontsize=10, bb="", outputorder="edgesfirst")
    return Picture(graph, groups, edges, legend)


def _controls(edge: DrawnEdge, groups: list[Group]) -> list[int]:
    return [end for end in (edge.sources[0], edge.targets[0]) if groups[end].control]


def _bundled(shape: NetworkOutline) -> tuple[list[list[int]], list[DrawnEdge]]:
    """Puts groups that are joined alike to the control nodes in one box, with one edge for each of those nodes."""
    edges: list[DrawnEdge] = []
    controls: dict[int, dict[tuple[int, bool, tuple[str, ...], tuple[str, ...]], int]] = defaultdict(dict)
    for edge in shape.edges:
        from_control, to_control = shape.groups[edge.source].control, shape.groups[edge.target].control
        if from_control == to_control:
            edges.append(DrawnEdge([edge.source], [edge.target], *edge[2:]))
        else:
            control, other = edge[:2] if from_control else edge[1::-1]
            controls[other][control, from_control, edge.along, edge.against] = edge.connections
    boxes: dict[frozenset[object], list[int]] = defaultdict(list)
    for group, its_controls in sorted(controls.items()):
        boxes[frozenset(its_controls)].append(group)
    for box in boxes.values():
        for key in controls[box[0]]:
            control, from_control, along, against = key
            sources, targets = ([control], box) if from_control else (box, [control])
            edges.append(DrawnEdge(sources, targets, along, against, sum(controls[group][key] for group in box)))
    return list(boxes.values()), edges


def _weights(
    spec: Spec, network: Weighted | None, groups: list[Group], edges: list[DrawnEdge]
) -> dict[int, tuple[float, float]]:
    """For edges that are one connection with a learned value: the value, and its share of the largest."""
    if network is None or sum(edge.connections for edge in edges) > MOST_WEIGHTS_SHOWN:
        return {}
    joined = network.to_networkx().edges
    learned = [each.name for kind in spec.programs.values() for each in kind.lasting if each.role == "learned"]
    found: dict[int, float] = {}
    for number, edge in enumerate(edges):
        ends = [node for end in (*edge.sources, *edge.targets) for node in groups[end].nodes]
        if len(ends) == 2 and (values := [joined[ends][name] for name in learned if name in joined[ends]]):
            found[number] = values[0]
    largest = max(map(abs, found.values()), default=0) or 1
    return {number: (value, abs(value) / largest) for number, value in found.items()}


def _node_style(spec: Spec, group: Group, names: Mapping[int, str]) -> dict[str, object]:
    program, lines = spec.programs[group.kind], _caption(spec, group, names)
    learns = any(memory.role == "learned" for memory in program.memories)
    fill, line = ("#fef3c7", "#b7791f") if group.control else ("#dbeafe", POSITIVE) if learns else ("white", FAINT)
    single = len(group.nodes) == 1
    style: dict[str, object] = {"shape": "box", "style": "filled,rounded", "margin": "0.09,0.04", "width": 0.5}
    style |= {"height": 0.3, "fontsize": 11} if single else {"height": 0.56, "penwidth": 2}
    if group.control:
        lines, width = lines[:1], round(max(0.66, 0.26 + 0.085 * len(lines[0])), 2)
        style |= {"shape": "hexagon", "style": "filled", "fixedsize": "true", "width": width, "height": 0.44}
    return style | {"label": label(*lines), "fillcolor": fill, "color": line}


def _flow_style(
    edge: DrawnEdge, weight: tuple[float, float] | None, colours: Mapping[str, str], unusual: bool
) -> dict[str, object]:
    style: dict[str, object] = {"tooltip": label(f"{edge.connections:,} × {edge.text}")}
    if edge.connections > 1:
        style |= {"penwidth": 1.8}
    if unusual and edge.text:
        colour = colours[(*edge.along, *edge.against)[0]]
        style |= {"label": label(*textwrap.wrap(edge.text, LONGEST_NAME)), "color": colour, "fontcolor": colour}
    if weight:
        value, share = weight
        colour = f"{POSITIVE if value >= 0 else NEGATIVE}{round(110 + 145 * share):02x}"
        style |= {"color": colour, "penwidth": round(0.6 + 2.4 * share, 2), "tooltip": f"{value:.4g}"}
    return style


def _numbers(text: str) -> list[float]:
    return [float(each) for each in text.split(",")]


def _straighten(graph: AGraph) -> None:
    """Redraws as a line each edge that has no label, and no box in its way. Graphviz bends dense ones into loops."""
    frames = {}
    for node in graph:
        (x, y), width, height = _numbers(node.attr["pos"]), float(node.attr["width"]), float(node.attr["height"])
        frames[node] = x - 36 * width, x + 36 * width, y, 36 * height  # Sizes are in inches, of 72 points.
    for edge in graph.edges():
        (_, x0, y0, _), (x1, _, y1, _) = frames[edge[0]], frames[edge[1]]
        if edge.attr["label"] or x1 <= x0:
            continue
        slope = (y1 - y0) / (x1 - x0)
        between = (frame for frame in frames.values() if x0 < frame[0] and frame[1] < x1)
        if all(
            abs(y0 + slope * ((left + right) / 2 - x0) - y) > reach + ARROW + abs(slope) * (right - left) / 2
            for left, right, y, reach in between
        ):
            span = x1 - x0 - ARROW / hypot(1, slope)
            points = [(x0 + span * k / 3, y0 + slope * span * k / 3) for k in range(4)]
            edge.attr["pos"] = _spline(points, (x1, y1), (x1, y1))["pos"]


def _place_controls(
    graph: AGraph,
    groups: list[Group],
    boxes: list[list[int]],
    edges: Mapping[int, DrawnEdge],
    colours: Mapping[str, str],
) -> None:
    """Puts each control node below the boxes that it is joined to, and draws its edges."""
    frames = {box[0]: _numbers(graph.get_subgraph(f"cluster{k}").graph_attr["bb"]) for k, box in enumerate(boxes)}
    places, y = _control_places(groups, frames, list(edges.values())), _lowest(graph) - CONTROL_DROP
    for control, x in places.items():
        graph.get_node(f"g{control}").attr["pos"] = f"{x},{y}"
    fan = Counter(ends[0] for each in edges.values() if len(ends := _controls(each, groups)) == 1)
    drawn: Counter[int] = Counter()
    for number, edge in edges.items():
        source, target = edge.sources[0], edge.targets[0]
        style: dict[str, object] = {"constraint": "false"}
        if source in places and target in places:
            style |= _arc(places[source], places[target], y - 16)
        else:
            control, box = (source, target) if source in places else (target, source)
            offset = (drawn[control] - (fan[control] - 1) / 2) * min(18, 30 / fan[control] + 3)
            drawn[control] += 1
            style |= _vertical_edge(places[control], y + 16, offset, frames[box], upwards=control == source)
            style["lhead" if control == source else "ltail"] = f"cluster{list(frames).index(box)}"
        colour = colours.get(next(iter((*edge.along, *edge.against)), ""), WIRE)
        style |= {"color": colour, "fontcolor": colour, "style": "dashed" if source in places else "dotted"}
        tooltip = label(f"{edge.connections:,} × {edge.text}")
        graph.add_edge(f"g{source}", f"g{target}", id=f"e{number}", label=label(edge.text), tooltip=tooltip, **style)


def _lowest(graph: AGraph) -> float:
    """The y of the lowest node or bend. The graph's own bottom may have kept room for edges that are now straight."""
    points = (point for each in (*graph, *graph.edges()) for point in (each.attr["pos"] or "").split())
    return min((float(point.rpartition(",")[2]) for point in points), default=0) - 14


def _control_places(groups: list[Group], frames: Mapping[int, list[float]], edges: list[DrawnEdge]) -> dict[int, float]:
    """The x of each control node, as near the middle of its boxes as the other control nodes allow."""
    middles: dict[int, list[float]] = {number: [] for number, group in enumerate(groups) if group.control}
    for edge in edges:
        for control, box in ((edge.sources[0], edge.targets[0]), (edge.targets[0], edge.sources[0])):
            if control in middles and box in frames:
                middles[control].append(fmean(frames[box][::2]))
    wanted = dict(sorted(((each, fmean(xs or [0])) for each, xs in middles.items()), key=lambda pair: pair[1]))
    places, x = {}, -float("inf")
    for control, middle in wanted.items():
        places[control] = x = max(middle, x + CONTROL_GAP)
    shift = fmean([places[each] - wanted[each] for each in places] or [0])
    return {control: round(x - shift, 1) for control, x in places.items()}


def _vertical_edge(x: float, y: float, offset: float, frame: list[float], upwards: bool) -> dict[str, str]:
    """An edge between a control node and the bottom of a box."""
    left, bottom, right, _ = frame
    low, high = (x + offset, y), (min(max(x, left + 24), right - 24) + offset, bottom)
    (x0, y0), (x1, y1) = (low, high) if upwards else (high, low)
    bend = CONTROL_DROP * (0.4 if upwards else -0.4)
    points = [(x0, y0), (x0, y0 + bend), (x1, y1 - bend), (x1, y1 - (ARROW if upwards else -ARROW))]
    style = _spline(points, (x1, y1), (low[0] + (8 if offset >= 0 else -8), low[1] + 17))
    dot = {"pos": f"s,{x0:.1f},{y0 + 4:.1f} {style['pos']}", "dir": "both", "arrowtail": "dot"}  # A dot marks the box.
    return style if upwards else style | dot


def _arc(start: float, end: float, y: float) -> dict[str, str]:
    """An edge between two control nodes, which passes below any that lie between them."""
    span = abs(end - start)
    depth = min(22 + span / 8, 70)
    end += (span / CONTROL_GAP - 1.5) * (8 if start < end else -8) if 0 < span < 4 * CONTROL_GAP else 8
    points = [(start, y), (start, y - depth), (end, y - depth), (end, y - ARROW)]
    return _spline(points, (end, y), ((start + end) / 2, y - 0.75 * depth + 6))


def _spline(points: list[tuple[float, float]], tip: tuple[float, float], text: tuple[float, float]) -> dict[str, str]:
    tip_at, text_at, *curve = (f"{x:.1f},{y:.1f}" for x, y in (tip, text, *points))
    return {"pos": " ".join([f"e,{tip_at}", *curve]), "lp": text_at}


def _legend(usual: str, weighed: bool, controlled: bool, edges: list[DrawnEdge], groups: list[Group]) -> list[str]:
    lines = (
        (usual, f"Unlabelled edges carry {usual.replace(';', ', and')}."),
        (weighed, "Blue weights are positive and red ones negative; thicker is larger."),
        (any(each.shape for each in groups), "A box with a shape is a grid, with its channels last."),
        (any(each.sources == each.targets for each in edges), "A loop stands for connections within a group."),
        (controlled, "Hexagons are control nodes. An edge to a grey box reaches every node in it."),
    )
    return [line for applies, line in lines if applies]
