"""Runs the examples of docs/language.md."""

import re
from pathlib import Path

import numpy as np
import pytest
from grammar_texts import grammar_of

from syntapse.grammar import GrammarError, limits
from syntapse.grammar.ir import spec
from syntapse.interpreter import Network

PAGE = (Path(__file__).parents[2] / "docs/language.md").read_text(encoding="utf-8")
GRAMMARS = re.findall(r"```ag\n(.*?)```", PAGE, re.DOTALL)
DELTA, MOMENTUM, LAYERS = (next(each for each in GRAMMARS if word in each) for word in ("teacher", "momentum", "decay"))
X, Y = np.array([[1.0, 2.0], [-1.0, 0.5]]), np.array([[0.9], [0.2]])


def network(text, tree, **parameters):
    grammar = grammar_of(text)
    built = grammar.specify(grammar.parse(tree), inputs=2, outputs=1, **parameters)
    return Network(built, seed=0, engine="reference", dtype="float64")


def test_the_first_grammar_is_the_delta_rule():
    net, weights = network(DELTA, "sensor unit teacher"), np.zeros(2)
    net.train(X, Y, epochs=3, shuffle=False)
    for x, y in [*zip(X, Y, strict=True)] * 3:
        weights += 0.1 * (y - weights @ x) * x
    assert net.predict(np.eye(2))[:, 0] == pytest.approx(weights)


def test_momentum_changes_the_second_step_only():
    nets = [network(text, "i o f s t z_a n", rate=0.1) for text in (MOMENTUM, 'use "ffs1"')]
    for same in (True, False):
        for net in nets:
            net.train(X[:1], Y[:1])
        assert np.allclose(*(net.predict(X) for net in nets), rtol=1e-12, atol=0) == same


def test_layers_learn():
    net = network(LAYERS, "i o f s t z_a layer(3, tanh)", rate=2)
    before = np.abs(net.predict(X) - Y).sum()
    net.train(X, Y, epochs=15)
    assert np.abs(net.predict(X) - Y).sum() < before / 2


def test_the_messages_and_limits_are_the_real_ones():
    with pytest.raises(GrammarError) as caught:
        grammar_of('use "ffs1"\noverride M -> n weight 0 { M.dept = 1 }')
    assert str(caught.value).replace("main.ag", "mine.ag") in PAGE
    for name, value in (vars(limits) | vars(spec)).items():
        assert not name.startswith("MAX_") or f" {value:,}" in PAGE.partition("| limit |")[2]


def test_the_reserved_words_are_those_of_the_syntax():
    listed = re.search(r"are reserved: `(.*?)`", PAGE, re.DOTALL)[1].split()
    syntax = (Path(limits.__file__).parent / "language/language.lark").read_text()
    assert listed == sorted({*re.findall(r'"([a-z]+)"', syntax), "true", "false"})
