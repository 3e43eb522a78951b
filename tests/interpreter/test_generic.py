"""The interpreter knows no grammar: it runs whatever the text says."""

import math
import re
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from agreement import assert_engines_agree
from textbook import Textbook, layered_body, weights_of

from syntapse import Network, interpreter, load_grammar
from syntapse.interpreter.plan.structure import Mode

TEXT = files("syntapse.grammar").joinpath("shipped/ffs1.ag").read_text(encoding="utf-8")
BODY = "seq(par(n, seq(n, n)), par(n, n))"
RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(6, 3)), RNG.random((6, 2))
NAMES = {"A": "Up", "F": "Down", "S": "Calm", "T": "Still", "Z": "Now", "i": "eye", "o": "mouth", "f": "critic"}
NAMES |= {"n": "cell", "s": "watcher", "t": "listener", "z_a": "gate", "z_b": "tap"}


def renamed(text):
    return re.sub(r"\w+", lambda word: NAMES.get(word[0], word[0]), text)


def network(tmp_path, text, tree, engine):
    path = tmp_path / "changed.ag"
    path.write_text(text, encoding="utf-8")
    grammar = load_grammar(path)
    return Network(grammar.specify(grammar.parse(tree), inputs=3, outputs=2, rate=0.3), 1, engine, "float64")


@pytest.mark.parametrize("engine", ["reference", "compiled"])
@pytest.mark.parametrize("control", ["s t z_a", "s z_b"])
def test_renaming_every_signal_and_terminal_changes_no_number(tmp_path, control, engine):
    tree = f"i o f {control} {BODY}"
    original, other = (
        network(tmp_path, rename(TEXT), rename(tree), engine).train(X, Y, epochs=2) for rename in (str, renamed)
    )
    assert set(other.spec.programs) >= {"cell", "mouth", "watcher"}
    assert weights_of(other) == weights_of(original)
    np.testing.assert_array_equal(other.predict(X), original.predict(X))


def test_a_renamed_grammar_runs_the_same_kernels(tmp_path):
    tree = f"i o f s t z_a {BODY}"
    engines = [network(tmp_path, rename(TEXT), rename(tree), "compiled").engine for rename in (str, renamed)]
    one, other = (engine.executable(Mode(True, True, False)).code.calls["kernel"] for engine in engines)
    np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize("batch", [1, 4])
@pytest.mark.parametrize("engine", ["reference", "compiled"])
def test_another_activation_and_learning_rule(tmp_path, engine, batch):
    text = TEXT
    for old, new in {
        "logistic(net)": "tanh(net)",
        "a * (1 - a)": "1 - a * a",
        "weight += rate * delta * A": "weight += rate * delta * A - 0.01 * weight",
    }.items():
        assert text.count(old) == 1
        text = text.replace(old, new)
    changed = network(tmp_path, text, f"i o f s t z_a {BODY}", engine)
    textbook = Textbook(changed, math.tanh, lambda a: 1 - a * a).train(X, Y, 0.3, batch, decay=0.01)
    assert weights_of(changed.train(X, Y, batch=batch, shuffle=False)) == pytest.approx(textbook.weights, abs=1e-9)


def test_the_interpreters_source_names_nothing_of_a_grammar():
    sources = list(Path(interpreter.__file__).parent.rglob("*.py"))
    assert len(sources) > 20
    for source in (source for source in sources if source.name != "refinement.py"):
        text = source.read_text(encoding="utf-8")
        assert not re.search(r"""(["'])([AFSTZnst]|z_[ab]|weight|bias)\1|(?i:ffs1)|interpreter\.refinement""", text), (
            source
        )


@pytest.mark.parametrize(
    "amount",
    ["rate * delta * A - 0.01 * weight + 0.002", "(delta * A - a * weight) * rate", "weight * (A * delta) - A"],
)
def test_a_rule_of_several_terms_in_a_wide_layer_and_a_short_batch(tmp_path, amount):
    """There the terms are summed over the patterns one by one, without the factors that all patterns share."""
    text = TEXT.replace("weight += rate * delta * A", f"weight += {amount}")
    spec = network(tmp_path, text, f"i o f s t z_a {layered_body(8)}", "compiled").spec
    assert "predictions" in assert_engines_agree(spec, batch=11, rows=14)


def test_a_rule_that_doubles_a_term_forty_times_compiles(tmp_path):
    lets = "let d0 = rate / 2 ^ 40 * delta * A  " + "".join(f"let d{k + 1} = d{k} + d{k}  " for k in range(40))
    text = TEXT.replace("weight += rate * delta * A", f"{lets} weight += d40")
    doubled, plain = (network(tmp_path, each, f"i o f s t z_a {layered_body(8)}", "compiled") for each in (text, TEXT))
    assert weights_of(doubled.train(X, Y, batch=6)) == pytest.approx(weights_of(plain.train(X, Y, batch=6)))


def test_a_signal_that_a_block_names_twice_arrives_once(tmp_path):
    spec = network(tmp_path, TEXT, f"i o f s t z_a {BODY}", "compiled").spec
    twice = tuple(block._replace(along=block.along * 2, against=block.against * 2) for block in spec.blocks)
    assert "predictions" in assert_engines_agree(replace(spec, blocks=twice), batch=1)
