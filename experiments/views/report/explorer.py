"""All that the page needs in order to explore one individual: its tree, its network and one presentation."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ....grammar.trees.drawing import Branch, branches, rendered, shortened
from ....interpreter.drawing.picture import Picture, network_picture, signal_colours
from ....interpreter.inspect.trace import trace
from ..inspection.facts import LearningRule, LineageStep, attributes_at, built_by, learning_rules, lineage
from ..inspection.subject import Subject
from ..inspection.timing import findings, outcome, timing_rows

MOST_BLOCKS, MOST_RULES, MOST_STEPS = 5, 4, 8


class Exploration(NamedTuple):
    tree: str
    branches: list[tuple[int, str, Branch]]
    """Each branch of the tree, after its depth and its symbol."""
    svg: bytes
    outcome: list[str]
    findings: list[tuple[str, Sequence[tuple[int, str]]]]
    rules: list[LearningRule]
    steps: list[LineageStep]
    data: dict[str, Any]
    """The data that the page's script reads."""


def explore(subject: Subject, effort: float) -> Exploration:
    """The pattern is made up and nothing is retrained, so a report needs no table and shows none of its rows."""
    spec, stored = subject.spec, subject.stored()
    picture = network_picture(spec, stored, subject.names)
    recorded = trace(stored or subject.untrained(), batch=subject.batch, effort=effort)
    weights = "trained" if stored and not recorded.miniature else "initial"
    shown = [(depth, subject.tree[each.position].symbol, each) for depth, each in branches(subject.tree).walk()]
    data = {
        "branches": [_selection(subject, picture, branch) for *_, branch in shown],
        "sizes": [len(group.nodes) for group in picture.groups],
        "edges": [edge[:4] for edge in picture.edges],
        "rows": [row._asdict() for row in timing_rows(spec, picture.groups, recorded)],
        "cycles": len(recorded.cycles),
        "colours": signal_colours(spec),
    }
    return Exploration(
        shortened(str(subject.tree), 1000),
        shown,
        rendered(picture.graph, "svg"),
        [f"One presentation of a made-up pattern, with {weights} weights.", *outcome(spec, recorded)],
        findings(spec, recorded)[:MOST_RULES],
        learning_rules(spec)[:MOST_RULES],
        lineage(subject, MOST_STEPS),
        data,
    )


def _selection(subject: Subject, picture: Picture, branch: Branch) -> dict[str, Any]:
    """What to show when a subtree is selected: how many nodes of each group it built, and its attributes."""
    built = set(built_by(subject.spec, branch.spans))
    return {
        "title": f"{subject.tree[branch.position].symbol} at position {branch.position}",
        "built": [len(built.intersection(group.nodes)) for group in picture.groups],
        "attributes": [
            (role, name, lines)
            for role, attributes in attributes_at(subject, branch.position, MOST_BLOCKS).items()
            for name, lines in attributes.items()
        ],
    }
