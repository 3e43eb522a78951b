"""A tree folded to a readable size, its picture, and what every Graphviz picture needs."""

from __future__ import annotations

import os
import textwrap
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby, takewhile
from typing import TYPE_CHECKING

from .production import Production, child_positions, subtree_ends

if TYPE_CHECKING:
    from pygraphviz import AGraph

FONT, INK, FAINT = "Helvetica", "#1f2933", "#7b8794"
MOST_UNFOLDED = 40
"""A tree of up to this many productions is shown exactly as it is."""
MOST_BRANCHES = 70
MOST_LEVELS = 14
MOST_LEAVES = 10
"""A tree with more leaves is drawn on its side."""
CONTEXT = 6
"""An abbreviation keeps at most so many characters of a word before the first one that tells it from others."""


@dataclass
class Branch:
    """A production as it is shown. It may also stand for copies nested in it, or for equal siblings beside it."""

    position: int
    text: str
    """The right-hand side, with its genes' values."""
    spans: list[range]
    """The positions of its subtree, and of each equal sibling."""
    nested: int = 1
    """How many productions of the same kind, each directly inside another, it stands for."""
    hidden: int = 0
    """How many productions below it are left out."""
    children: list[Branch] = field(default_factory=list)

    @property
    def remarks(self) -> str:
        said = (
            (self.nested > 1, f"{self.nested:,} nested"),
            (len(self.spans) > 1, f"×{len(self.spans):,}"),
            (self.hidden > 0, f"{self.hidden:,} more below"),
        )
        return ", ".join(remark for applies, remark in said if applies)

    def walk(self) -> Iterator[tuple[int, Branch]]:
        """Yields this branch and all below it in prefix order, with their depths."""
        waiting = [(0, self)]
        while waiting:
            depth, branch = waiting.pop()
            yield depth, branch
            waiting += [(depth + 1, child) for child in reversed(branch.children)]


def branches(tree: Sequence[Production], root: int = 0, fold: bool = True) -> Branch:
    """The subtree at `root`. A large one has its repeats folded, and is then shown breadth first as far as fits."""
    children = child_positions(tree)
    ends = subtree_ends(children)
    fold = fold and ends[root] - root > MOST_UNFOLDED

    def branch(equals: list[int]) -> Branch:
        text = tree[equals[0]].format(*(tree[child].symbol for child in children[equals[0]]))
        return Branch(equals[0], text, [range(each, ends[each]) for each in equals])

    top, shown = branch([root]), 1
    waiting = deque([(top, 0)])
    while waiting:
        parent, depth = waiting.popleft()
        nested, runs = _folded(tree, children, ends, parent.position) if fold else (1, [])
        runs = runs or [[child] for child in children[parent.position]]
        if fold and runs and (shown + min(len(runs), 3) > MOST_BRANCHES or depth == MOST_LEVELS):
            parent.hidden = len(parent.spans[0]) - 1
            continue
        room = max(3, (MOST_BRANCHES - shown) // 2) if fold else len(runs)
        parent.nested, parent.children = nested, [branch(run) for run in runs[:room]]
        parent.hidden = sum(ends[child] - child for run in runs[room:] for child in run)
        shown += len(parent.children)
        waiting += [(child, depth + 1) for child in parent.children]
    return top


def _folded(
    tree: Sequence[Production], children: list[list[int]], ends: list[int], position: int
) -> tuple[int, list[list[int]]]:
    """How many copies of a production are nested at a position, and their other children, in runs of equal ones."""
    nested, below, waiting = 0, [], [position]
    while waiting:
        if tree[at := waiting.pop()] == tree[position]:
            nested += 1
            waiting += reversed(children[at])
        else:
            below.append(at)
    return nested, [list(run) for _, run in groupby(below, lambda child: tree[child : ends[child]])]


def tree_picture(tree: Sequence[Production]) -> AGraph:
    shown = [branch for _, branch in branches(tree).walk()]
    wide = sum(not branch.children for branch in shown) > MOST_LEAVES
    graph = new_graph("tree", ordering="out", rankdir="LR" if wide else "TB", ranksep=0.28, nodesep=0.1)
    graph.node_attr.update(shape="box", style="rounded,filled", height=0.3, width=0.4, margin="0.1,0.05")
    graph.edge_attr.update(arrowhead="none", color="#9aa5b1")
    for branch in shown:
        lines = [*textwrap.wrap(f"{tree[branch.position].symbol} → {branch.text}", 44), branch.remarks]
        leaf = not tree[branch.position].args
        graph.add_node(
            branch.position,
            label=label(*filter(None, lines)),
            tooltip=f"position {branch.position}",
            fillcolor="#dbeafe" if leaf else "#f5f7fa",
            color="#3b6fb6" if leaf else "#9aa5b1",
            style="rounded,filled,dashed" if branch.hidden else "rounded,filled",
        )
        graph.add_edges_from((branch.position, child.position) for child in branch.children)
    lay_out(graph)
    return graph


def printable(text: str) -> str:
    """Escapes the characters that a terminal would obey or that XML can't hold."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1].rstrip()}…"


def abbreviated(names: Iterable[str], most: int) -> dict[str, str]:
    """Shortens each name to about `most` characters. Those that would look alike keep the part in which they differ."""
    found = {name: shortened(name, most) for name in names}
    alike: dict[str, list[str]] = {}
    for name, short in found.items():
        alike.setdefault(short, []).append(name)
    for group in (each for each in alike.values() if len(each) > 1):
        agreeing = takewhile(lambda letters: len(set(letters)) == 1, zip(*group, strict=False))
        head, shared = most // 3, "".join(letters[0] for letters in agreeing)
        start = max(head, shared.rfind(" ") + 1, len(shared) - CONTEXT)
        rests = abbreviated((name[start:] for name in group), max(most - head - 1, 2 * CONTEXT))
        found |= {name: f"{name[:head].rstrip()}…{rests[name[start:]]}" for name in group}
    return found


def label(*lines: str) -> str:
    """Text that Graphviz shows as it is, whatever escapes, entities or markup it seems to hold."""
    escapes = str.maketrans({"\\": "\\\\", "&": "&amp;", "<": "&lt;", ">": "&gt;"})
    return "\\n".join(printable(line).translate(escapes) for line in lines)


def new_graph(name: str, **attributes: object) -> AGraph:
    from pygraphviz import AGraph

    graph = AGraph(name=name, directed=True, strict=False, pad=0.2, fontname=FONT, fontsize=11, **attributes)
    graph.node_attr.update(fontname=FONT, fontsize=12, fontcolor=INK)
    graph.edge_attr.update(fontname=FONT, fontsize=11, fontcolor=INK)
    return graph


def lay_out(graph: AGraph) -> None:
    with _stderr_silenced():
        graph.layout("dot")


def rendered(graph: AGraph, format: str) -> bytes:
    """A graph that has been laid out, as `svg`, `png`, `pdf` or `dot`."""
    if format == "dot":
        return str(graph.string()).encode()
    graph.graph_attr["dpi"] = 144 if format == "png" else 72
    with _stderr_silenced():
        return bytes(graph.draw(format=format, prog="nop2"))


@contextmanager
def _stderr_silenced() -> Iterator[None]:
    """The font library in Graphviz's wheel prints warnings from C about the font settings of newer systems."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
