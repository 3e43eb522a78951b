"""Random grammars, whose equations need any number of visits, against evaluation on demand."""

import random
from functools import cache

from grammar_texts import ROOT, grammar_of

from syntapse.grammar import GrammarError

INHERITED, SYNTHESIZED = ["i", "j", "k"], ["u", "v", "w"]
SHAPES = {"root": ["a"], "leaf": [], "one": ["a"], "two": ["a", "b"]}


def random_equations(shape, rng):
    """Each target, with the attributes and the constant that it is the sum of."""
    children = SHAPES[shape]
    targets = [("X", name) for name in SYNTHESIZED if shape != "root"]
    targets += [(child, name) for child in children for name in INHERITED]
    sources = [("X", name) for name in INHERITED if shape != "root"]
    sources += [(child, name) for child in children for name in SYNTHESIZED]
    return {target: (rng.sample(sources, rng.choice([0, 1, 1])), rng.randrange(100)) for target in targets}


def grammar_text(equations):
    text = f"{ROOT} symbol X {{ inherited i, j, k: number  synthesized u, v, w: number }}\n"
    for shape, children in SHAPES.items():
        items = ", ".join(f"{child}:X" for child in children)
        text += f"X -> {shape}({items}) {{" if shape != "root" else "S -> root(a:X) { S.budget = 1 S.connections = {}"
        for target, (sources, constant) in equations[shape].items():
            text += f" {'.'.join(target)} = {' + '.join([*map('.'.join, sources), str(constant)])}"
        text += " }\n"
    return text


def on_demand(tree, equations):
    children = tree.children()
    parents = {child: (parent, "ab"[k]) for parent, each in enumerate(children) for k, child in enumerate(each)}

    @cache
    def value(position, name):
        owner, label = parents[position] if name in INHERITED else (position, "X")
        sources, constant = equations[tree[owner].layout[0]][label, name]
        places = dict(zip("Xab", [owner, *children[owner]], strict=False))
        return constant + sum(value(places[label], name) for label, name in sources)

    return [{name: value(at, name) for name in INHERITED + SYNTHESIZED} for at in range(1, len(tree))]


def test_visits_give_what_demand_does():
    accepted = 0
    for seed in range(200):
        rng = random.Random(seed)
        equations = {shape: random_equations(shape, rng) for shape in SHAPES}
        try:
            grammar = grammar_of(grammar_text(equations))
        except GrammarError as failure:
            assert all("Circular" in problem.message for problem in failure.problems)
            continue
        accepted += 1
        for _ in range(5):
            tree = grammar.derive(rng=rng, max_size=15)
            values = grammar.attributes(tree, inputs=1, outputs=1)[1:]
            assert [each.inherited | each.synthesized for each in values] == on_demand(tree, equations)
    assert accepted >= 10
