import json
import pickle
import re

import pytest
from grammar_texts import grammar_of

from syntapse.grammar import Grammar, Tree, load_grammar, shipped_grammars
from syntapse.grammar.errors import InputError

FFS1 = load_grammar("ffs1")
TREE = FFS1.parse("i o f z_b n")


@pytest.mark.parametrize("name", shipped_grammars())
def test_shipped_grammars_load_once_and_give_networks(name):
    grammar = load_grammar(name)
    assert grammar is load_grammar(name) is pickle.loads(pickle.dumps(grammar))
    assert grammar is Grammar.from_sources(json.loads(json.dumps(grammar.sources)))
    for seed in range(5):
        assert len(grammar.specify(grammar.derive(seed), inputs=3, outputs=2).ports("input")) == 3


def test_a_chain_of_2000_parses_evaluates_and_prints():
    text = "i o f " + "s " * 2000 + "z_a n"
    tree = FFS1.parse(text)
    assert str(tree) == text
    assert FFS1.specify(tree, inputs=1, outputs=1).size == 2005
    assert FFS1.attributes(tree, inputs=1, outputs=1)[-2].inherited["existing_controls"] == (range(3, 2003),)
    assert str(FFS1.canonical(tree)) == "i o f s z_a n"


def test_parameters_reach_the_nodes_that_read_them():
    spec = FFS1.specify(TREE, inputs=1, outputs=1, rate=2)
    found = {each.kind: each.parameters for each in spec.populations if each.parameters}
    assert found == dict.fromkeys("on", (1, 2, "after_feedback"))
    assert FFS1.parameters == {"rate": 0.5, "init_scale": 1, "z_closes": "after_feedback"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rte": 1}, "Did you mean 'rate'?"),
        ({"rate": "1"}, "must be a finite number"),
        ({"rate": True}, "must be a finite number"),
        ({"rate": float("nan")}, "must be a finite number"),
        ({"fast": 1}, "must be true or false"),
        ({"mode": "slwo"}, "Did you mean 'slow'?"),
        ({"style": "plian"}, "Did you mean 'plain'?"),
        ({"inputs": 1.5}, "'inputs' must be a whole number"),
        ({"inputs": 10**9}, "'i.count' is 1,000,000,000 in this tree, and the limit is 200,000 nodes"),
        ({"inputs": 200_000}, "200,004 nodes, and the limit is"),
    ],
)
def test_parameters_are_checked(given, message):
    grammar = grammar_of("""use "ffs1"  param fast = true  param mode = "quick" | "slow"  param style = "bold"
        override M -> n { M.depth = if style == "plain" and mode == "slow" and not fast then 1 else 2 }""")
    assert grammar.specify(TREE, inputs=1, outputs=1, fast=False, mode="slow", style="plain").budget == 14
    with pytest.raises(InputError, match=re.escape(message)):
        grammar.specify(TREE, **{"inputs": 1, "outputs": 1} | given)


@pytest.mark.parametrize("tree", [TREE[:-1], TREE[1:], TREE + TREE[-1:], (), (*TREE[:2], *[TREE[2]] * 10_000)])
def test_a_malformed_tree_is_refused(tree):
    with pytest.raises(InputError, match="The tree"):
        FFS1.specify(Tree(tree), inputs=1, outputs=1)


def test_a_param_that_an_override_leaves_unread_cannot_be_set():
    grammar = grammar_of("""use "ffs1"  param cycles = 30
        override S -> i o f N { S.budget = cycles }
        extend node n { override learned bias = 0  override learned weight[A] = 0 }""")
    assert grammar.parameters == {"rate": 0.5, "z_closes": "after_feedback", "cycles": 30}
    assert grammar.specify("i o f z_b n", inputs=1, outputs=1, cycles=9).budget == 9
    with pytest.raises(InputError, match="reads the parameter 'init_scale'"):
        grammar.specify("i o f z_b n", inputs=1, outputs=1, init_scale=2)
