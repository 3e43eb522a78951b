import random
import re

import pytest
from grammar_texts import DONE, ROOT, grammar_of

from syntapse.grammar import load_grammar
from syntapse.grammar.errors import InputError

GENES = grammar_of(f"""{ROOT} symbol L
gene width = integer 2 to 256 log  gene rate = real 1e-7 to 1 log  gene act = relu | tanh  gene shift = -1 | 0.5 | 16
S -> "net" [rate, shift] L {{ {DONE} }}
L -> layer(width, act)  L -> stack(L, L)  L -> "δ" act (L)
""")


def test_genes_and_keywords_print_as_written():
    text = "net [0.123456789, -1] stack(layer(32, relu), δ tanh(layer(2, tanh)))"
    tree = GENES.parse(text)
    assert str(tree) == text
    assert [each.values for each in tree] == [(0.123456789, -1), (), (32, "relu"), ("tanh",), (2, "tanh")]
    assert GENES.parse(" net[ 1.23456789e-1,-1.0 ]\r\nstack ( layer(32.0,relu),δ tanh(layer(+2,tanh)) )") == tree


def test_random_trees_parse_back():
    for seed in range(200):
        tree = GENES.derive(seed)
        assert GENES.parse(str(tree)) == tree


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "column 1: expected 'i', but found the end"),
        ("i o f z_a seq(n, z_b)", "column 18: expected 'seq', 'par' or 'n', but found 'z_b'. What fits here: M -> seq"),
        ("i o f s t n", "column 11: expected 's', 't', 'z_a' or 'z_b', but found 'n'"),
        ("i o f z_a sqe(n, n)", "Did you mean 'seq'?"),
        ("i o f z_a seq(n n)", "column 17: expected ',', but found 'n'. Add ','"),
        ("i o f z_a seq(n, n", "Add ')'"),
        ("i o f z_a\n n n", "line 2, column 4: expected the end"),
        ("seq(n, n)", "A whole tree is S -> i o f N"),
    ],
)
def test_ill_typed_text_gets_the_place_and_a_fix(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_grammar("ffs1").parse(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "net [1, 16] layer(300, relu)",
            "column 19: 'width' can't be 300: .* integer 2 to 256 log. The nearest is 256",
        ),
        ("net [1, 16] layer(2.5, relu)", "'width' can't be 2.5"),
        ("net [1e999, 16] layer(2, relu)", "'rate' can't be 1e999"),
        ("net [1, 3] layer(2, relu)", r"declared as -1 \| 0.5 \| 16"),
        ("net [1, 16] layer(2, rleu)", "Did you mean 'relu'"),
        ("net [1, 16] layer(relu, 2)", "expected a number"),
    ],
)
def test_gene_values_are_checked(text, message):
    with pytest.raises(InputError, match=message):
        GENES.parse(text)


def test_a_subtree_parses_under_its_symbol():
    grammar = load_grammar("ffs1")
    assert [each.name for each in grammar.parse("s z_a", "C")] == ["C -> s C", "C -> z_a"]
    with pytest.raises(InputError, match="Did you mean 'C'"):
        grammar.parse("s z_a", "c")


def test_any_text_parses_or_gives_a_place():
    rng, grammar = random.Random(0), load_grammar("ffs1")
    for seed in range(300):
        text = str(grammar.derive(seed))
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(["", "(", "n", " ", "1", "\0", "é"]) + text[at + 1 :]
        try:
            assert re.findall(r"\w+|\S", str(grammar.parse(text))) == re.findall(r"\w+|\S", text)
        except InputError as failure:
            assert "at column" in str(failure)


@pytest.mark.parametrize("length", [9_997, 10**6])
def test_a_tree_past_the_limit_is_refused(length):
    with pytest.raises(InputError, match="limit of 10,000"):
        load_grammar("ffs1").parse("i o f " + "s " * length + "z_a n")
