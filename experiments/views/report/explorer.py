"""All that the page needs in order to explore one individual: its tree, its network and one presentation."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from ....grammar import Tree
from ....grammar.errors import InputError
from ....grammar.trees.drawing import Branch, branches, rendered, shortened
from ....interpreter.drawing.picture import Picture, network_picture, signal_colours
from ....interpreter.inspect.trace import trace_steps
from ...tables.text import counted
from ..inspection.facts import LearningRule, LineageStep, attributes_at, built_by, learning_rules, lineage
from ..inspection.patterns import choose_episode
from ..inspection.subject import Subject
from ..inspection.timing import explanations, outcome, timing_rows

MOST_BLOCKS, MOST_RULES, MOST_STEPS = 5, 4, 8
ALTERNATIVES = 8
"""A subtree that builds no nodes is compared with so many random ones, to see which nodes depend on it."""


class Exploration(NamedTuple):
    tree: str
    branches: list[tuple[int, str, Branch]]
    """Each branch of the tree, after its depth and its symbol."""
    svg: bytes
    legend: list[str]
    outcome: list[str]
    causes: list[tuple[str, Sequence[tuple[int, str]]]]
    findings: list[tuple[str, Sequence[tuple[int, str]]]]
    rules: list[LearningRule]
    steps: list[LineageStep]
    data: dict[str, Any]
    """The data that the page's script reads."""


def explore(subject: Subject) -> Exploration:
    """The presentation is the one that `trace` follows. Only its timing goes on the page, and none of its values."""
    spec, (network, weights) = subject.spec, subject.network()
    picture = network_picture(spec, network if weights == "trained weights" else None, subject.names)
    picture.graph.graph_attr["label"] = ""
    episode = choose_episode(subject, None, None, None, None, None)
    steps = trace_steps(network, episode.inputs, episode.targets, first=episode.first, batch=subject.batch)
    recorded = steps[-1]
    # A reason in brackets may name a folder.
    origin, weights = (each.partition(" (")[0] for each in (episode.origin, weights))
    setting = f"step {recorded.step} of {origin}" if len(episode.inputs) > 1 else origin
    evolved = bool(subject.run and subject.run.config.training.method == "evolution")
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
        picture.legend,
        [
            f"This is {setting}, {'in miniature' if recorded.miniature else f'with {weights}'}.",
            *outcome(spec, recorded, len(steps) > 1),
            *["The weights were found by an evolution strategy."] * evolved,
        ],
        explanations(spec, recorded.causes[:MOST_RULES]),
        explanations(spec, recorded.findings[:MOST_RULES]),
        learning_rules(spec)[:MOST_RULES],
        lineage(subject, MOST_STEPS),
        data,
    )


def _selection(subject: Subject, picture: Picture, branch: Branch) -> dict[str, Any]:
    """What to show when a subtree is selected: how many nodes of each group it accounts for, and its attributes."""
    built = set(built_by(subject.spec, branch.spans))
    lit = built or set(decided_by(subject, branch.position))
    place = f"{subject.tree[branch.position].symbol} at position {branch.position}"
    title = f"{place} built {counted(len(built), 'node')}."
    if not built:
        title = f"{place} builds no nodes{f', but decides {len(lit):,} that are built elsewhere' * bool(lit)}."
    elif (copies := len(branch.spans)) > 1:
        title = (
            f"{copies:,} equal subtrees built {counted(len(built), 'node')}. These are the attributes of the first, "
            f"{place}, which built {len(built_by(subject.spec, branch.spans[:1])):,}."
        )
    types = subject.attributes[branch.position].types
    return {
        "title": title,
        "built": [len(lit.intersection(group.nodes)) for group in picture.groups],
        "attributes": [
            {"role": role, "name": name, "lines": lines, "folded": role == "local" or types[name] == "connections"}
            for role, attributes in attributes_at(subject, branch.position, MOST_BLOCKS).items()
            for name, lines in attributes.items()
        ],
    }


def decided_by(subject: Subject, position: int) -> list[int]:
    """The nodes that most often vanish or change when another subtree takes the place of this one."""
    tree, changes = subject.tree, Counter[range]()
    for seed in range(ALTERNATIVES):
        with suppress(InputError):  # Not every alternative gives a network.
            other = subject.grammar.derive(seed, symbol=tree[position].symbol)
            spec = replace(subject, tree=Tree((*tree[:position], *other, *tree[tree.end(position) :]))).spec
            kept = {(each.identity, len(each.nodes), each.parameters) for each in spec.populations}
            own = subject.spec.populations
            changes.update(each.nodes for each in own if (each.identity, len(each.nodes), each.parameters) not in kept)
    most = max(changes.values(), default=0)
    return [node for nodes, count in changes.items() if count == most for node in nodes]
