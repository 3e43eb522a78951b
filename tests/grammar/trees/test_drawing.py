from random import Random
from xml.etree import ElementTree

import pytest
from inspecting import layered, tangled

from syntapse.grammar import load_grammar
from syntapse.grammar.trees.drawing import MOST_BRANCHES, abbreviated, branches


def tree_of(body):
    return load_grammar("ffs1").parse(f"i o f s t z_a {body}")


def accounted(branch):
    return len(branch.spans) * (branch.nested + branch.hidden + sum(map(accounted, branch.children)))


def test_a_small_tree_is_shown_as_it_is():
    tree = tree_of("par(n, par(n, n))")
    shown = [branch for _, branch in branches(tree).walk()]
    assert [branch.spans for branch in shown] == [[range(k, tree.end(k))] for k in range(len(tree))]
    labels = [each.text for each in ElementTree.fromstring(tree._repr_svg_()).iterfind(".//{*}text")]
    assert sorted(labels) == sorted(production.name.replace("->", "→") for production in tree)


def test_repeats_are_folded():
    shown = [(branch.text, branch.remarks) for _, branch in branches(tree_of(layered(300, 50)), root=5).walk()]
    assert shown[1:] == [("par(M, M)", "299 nested"), ("n", "×300"), ("par(M, M)", "49 nested"), ("n", "×50")]


ALTERNATING = "par(n, seq(n, " * 1500 + "n" + "))" * 1500


@pytest.mark.parametrize("body", [ALTERNATING, *(tangled(400, Random(seed)) for seed in range(5))], ids=range(6))
def test_a_large_tree_is_cut_to_size_with_every_production_accounted_for(body):
    tree = tree_of(body)
    top = branches(tree)
    assert len(list(top.walk())) <= MOST_BRANCHES and accounted(top) == len(tree)
    assert len(list(branches(tree, fold=False).walk())) == len(tree)


def test_abbreviations_are_short_and_tell_all_names_apart():
    rng = Random(0)
    for _ in range(200):
        names = {"".join(rng.choice(["a long word ", "x" * 30, "y", " "]) for _ in range(5)) for _ in range(8)}
        brief = abbreviated(names, 24)
        assert len(set(brief.values())) == len(names) and all(brief[name] == name for name in names if len(name) < 24)
    brief = abbreviated([f"{'wide ' * 9}first", f"{'wide ' * 9}last"], 24)
    assert list(brief.values()) == [
        "wide wid…first",
        "wide wid…last",
    ]
