"""Exported headers against `predict`, under strict flags and sanitizers."""

import cortex_m
import pytest
from c_programs import CPP, assert_near, driver, needs_compiler, outputs, parsed
from exporting import deep, episode, grid_specs, predicting, random_trees, window_specs
from random_specs import random_spec

from syntapse import Network, load_grammar
from syntapse.grammar import shipped_grammars
from syntapse.interpreter.export.c import to_c

pytestmark = needs_compiler
needs_board = pytest.mark.skipif(not cortex_m.AVAILABLE, reason="needs arm-none-eabi-gcc and qemu-system-arm")


def cases_of(examples):
    return [(name, network.to_c(name), episode(network)) for name, network, _ in examples]


def check(folder, examples, run=outputs):
    """Returns the headers."""
    cases = cases_of(examples := list(examples))
    for (name, _, expected), found in zip(examples, run(folder, cases), strict=True):
        assert_near(found, expected, name)
    return [text for _, text, _ in cases]


@pytest.fixture(scope="module")
def shipped():
    specs = {name: spec for grammar in shipped_grammars() for name, spec in random_trees(grammar).items()}
    examples = list(predicting(specs | grid_specs()))
    assert len(examples) == len(specs | grid_specs())
    return examples


def test_random_trees_of_every_shipped_grammar(shipped, tmp_path):
    check(tmp_path, shipped)


def test_a_header_is_also_cpp(shipped, tmp_path):
    check(tmp_path, shipped[1::2], lambda *arguments: outputs(*arguments, CPP))


@needs_board
def test_a_cortex_m_gives_the_same_answers(shipped, tmp_path):
    def on_the_board(folder, cases):
        return parsed(cortex_m.run([driver(folder, cases)], "-Os", "-Wall", "-Wextra", "-Werror"), cases)

    check(tmp_path, shipped[1::2], on_the_board)


def test_random_programs(tmp_path):
    seeds = [*range(14), 35, 39, 49, 78, 92, 110]
    specs = {f"p{seed}": random_spec(seed, wide=[6] * (seed % 2), remembers=seed % 3 > 0) for seed in seeds}
    headers = check(tmp_path, predicting(specs))
    assert sum("cycle++" in each for each in headers) > 3 < sum("state->memory" in each for each in headers)


def test_random_windows(tmp_path):
    headers = check(tmp_path, predicting(window_specs()))
    assert all(any(part in each for each in headers) for part in ("p++", "p--", "_dense(", "offsets["))


def test_layers_stay_loops_and_share_scratch():
    def body(layers, width):
        return f"n({width}, relu)" if layers == 1 else f"seq(n({width}, relu), {body(layers - 1, width)})"

    narrow, wide, long = (to_c(Network(deep(body(*each))).planned(), "m") for each in [(3, 8), (3, 128), (12, 128)])
    assert narrow.code_bytes == wide.code_bytes
    assert wide.ram == long.ram < 4 * 3 * 128


def test_a_softmax_takes_each_exponential_once():
    assert Network(deep("direct")).to_c("m").count("expf(") == 1


def test_what_only_learning_needs_is_left_out():
    grammar = load_grammar("online")
    tree = grammar.parse("i o f adam(0.01) train(16, cosine) phased(s t z_a) cells(8, 30, dense, traces) direct")
    network = Network(grammar.specify(tree, inputs=3, outputs=1, classification=False))
    header = to_c(network.planned(), "m")
    assert header.state_bytes <= 4 * 2 * 8 and header.constant_bytes <= 4 * (network.weights + 8)


def test_eight_bits_give_what_their_rounded_weights_predict(tmp_path):
    network = Network(deep("seq(n(22, tanh), unit(tanh))", inputs=40))
    before, (full, small) = network.state(), (to_c(network.planned(), "m", int8) for int8 in (False, True))
    [found] = outputs(tmp_path, [("m", small.text(), episode(network))])
    assert_near(found, network.load_state(small.state).predict(episode(network)))
    assert 0 < abs(small.state["n.weight"] - before["n.weight"]).max() <= abs(before["n.weight"]).max() / 253
    assert small.constant_bytes < 0.32 * full.constant_bytes


@pytest.mark.parametrize(("given", "name"), [("My Model-2", "my_model_2"), ("2d", "model_2d"), ("_", "model")])
def test_a_name_becomes_an_identifier(given, name):
    assert f"void {name}_predict(const float *x, float *y)" in Network(deep("direct")).to_c(given)
