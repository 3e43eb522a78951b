from random import Random

import numpy as np
import pytest
from agreement import assert_engines_agree
from scipy.signal import correlate
from scipy.special import expit

from syntapse import Network, load_grammar

PLAIN = "i o f sgd(0.1, 0) train(8, constant) phased(s t z_a) "
FLAT, SERIES, IMAGE = (3,), (7, 2), (5, 4, 2)
FIRST = "conv(2, 2, 1, tanh)"


def network(body, shape, head=PLAIN):
    spec = load_grammar("grid").specify(head + body, inputs=shape, outputs=2, classification=False)
    return Network(spec, dtype="float64")


def patterns(shape, rows=3):
    rng = np.random.default_rng(0)
    return rng.normal(size=(rows, np.prod(shape))), rng.normal(size=(rows, 2))


def readout(net, features):
    state = net.state()
    return features.reshape(len(features), -1) @ state["o.weight"].reshape(2, -1).T + state["o.bias"]


def assert_follows_the_gradient(net, outputs, train, Y):
    """Compares a step of SGD with finite differences, along a random direction in each learned memory."""
    start, rng = net.checkpoint(), np.random.default_rng(1)
    before = net.state()
    after = train(net).state()
    learned = [cells.name for cells in net.engine.cells if cells.memory.role == "learned"]
    for name in (name for name in learned if not name.startswith("norm.")):
        direction, losses = rng.normal(size=before[name].shape), []
        for step in (1e-6, -1e-6):
            net.restore(start)
            net.load_state(before | {name: before[name] + step * direction})
            losses.append(((Y - outputs(net)) ** 2).sum() / 2 / len(Y))
        descent = (losses[1] - losses[0]) / 2e-6
        assert (after[name] - before[name]) @ direction / 0.1 == pytest.approx(descent, abs=1e-6), name


@pytest.mark.parametrize(
    ("body", "shape"),
    [
        ("seq(conv(3, 3, 2, silu), n(2, tanh))", IMAGE),
        ("seq(conv(2, 3, 1, 2, tanh), depthwise(4, 2, tanh))", SERIES),
        ("seq(conv(3, 1, 1, relu), seq(pool(max, 2), pool(mean, 2)))", IMAGE),
        ("par(global(max), global(mean))", IMAGE),
        ("seq(difference(2), norm)", SERIES),
        ("par(conv(3, 2, 2, tanh), direct)", SERIES),
        ("seq(residual(conv(2, 3, 1, tanh)), residual(conv(3, 3, 2, tanh)))", IMAGE),
        ("gru(3)", IMAGE),
        ("seq(states(lstm(2)), lstm(3))", SERIES),
        ("seq(par(direct, gru(2)), residual(pool(max, 2)))", FLAT),
    ],
)
def test_each_layer_follows_the_gradient(body, shape):
    X, Y = patterns(shape)
    X[0] = 0  # Like an image's background, this makes the links of a maximum tie.
    net = network(f"seq({FIRST}, {body})", shape)
    assert_follows_the_gradient(net, lambda net: net.predict(X), lambda net: net.train(X, Y, batch=3), Y)


@pytest.mark.parametrize("body", ["dropout(0.4)", "shift(2)"])
def test_a_random_layer_follows_the_gradient_and_rests_when_predicting(body):
    (X, Y), net = patterns(IMAGE, rows=1), network(f"seq({FIRST}, {body})", IMAGE)
    assert_follows_the_gradient(
        net, lambda net: net.step(X[0], Y[0], learn=True), lambda net: net.train(X, Y, batch=1), Y
    )
    net = network(body, IMAGE)
    np.testing.assert_allclose(net.predict(X), readout(net, X))


def seen_in_training(body, x, times):
    """What the layer hands on, read from the change in the first output's weights."""
    net = network(body, x.shape)
    silent = {name: 0 * net.state()[name] for name in ("o.weight", "o.bias")}
    for _ in range(times):
        net.load_state(net.state() | silent).step(x.ravel(), [10, 0], learn=True)
        yield net.state()["o.weight"][: x.size].reshape(x.shape)


def test_a_shift_moves_the_whole_pattern_every_way():
    x = np.arange(1.0, 41).reshape(IMAGE)
    padded = np.pad(x, [(1, 1), (1, 1), (0, 0)])
    expected = {padded[down : down + 5, right : right + 4].tobytes() for down in range(3) for right in range(3)}
    assert {seen.round().tobytes() for seen in seen_in_training("shift(1)", x, 80)} == expected


def test_dropout_keeps_the_mean_and_draws_for_each_node():
    seen = np.array(list(seen_in_training("dropout(0.2)", np.ones((200, 2)), 5)))
    assert set(seen.round(6).ravel()) == {0, 1.25}
    assert seen.mean(axis=1) == pytest.approx(np.ones((5, 2)), abs=0.15)


def test_a_convolution_is_centred_and_pooling_reduces_it():
    net, (X, _) = network("seq(conv(2, 3, 2, 2, tanh), pool(max, 2))", SERIES), patterns(SERIES)
    state, kernels = net.state(), np.zeros((2, 5, 2))
    kernels[:, ::2] = state["conv.weight"].reshape(2, 3, 2)
    padded = np.pad(X.reshape(3, *SERIES), [(0, 0), (2, 2), (0, 0)])
    maps = np.concatenate([correlate(padded, kernel[None], "valid") for kernel in kernels], axis=-1)[:, ::2]
    pooled = np.tanh(maps + state["conv.bias"]).reshape(3, 2, 2, 2).max(axis=2)
    np.testing.assert_allclose(net.predict(X), readout(net, pooled), atol=1e-12)


def test_differences_are_standardised_by_channel():
    net, (X, Y) = network("seq(difference(2), norm)", SERIES, PLAIN.replace("0.1", "0.003")), patterns(SERIES, rows=8)
    X = (X.reshape(8, *SERIES) + np.arange(7)[:, None]) * [1, 5]
    changes = X[:, :-2] - X[:, 2:]
    standardised = (changes - changes.mean(axis=(0, 1))) / np.sqrt(changes.var(axis=(0, 1)) + 0.001)
    net.train(X.reshape(8, -1), Y, epochs=200)
    np.testing.assert_allclose(net.predict(X.reshape(8, -1)), readout(net, standardised), atol=1e-6)


@pytest.mark.parametrize("kind", ["gru", "lstm"])
def test_recurrent_layers_have_the_usual_equations(kind):
    net, (X, _) = network(f"{kind}(3)", SERIES), patterns(SERIES)
    state = {name.removeprefix(f"{kind}."): value for name, value in net.state().items()}
    h = cell = np.zeros((3, 3))

    def product(values, name):
        return values @ state[name].reshape(3, -1).T

    def gate(name):
        return expit(product(x, name) + product(h, f"{name}_h") + state[f"{name}_bias"])

    for x in X.reshape(3, *SERIES).swapaxes(0, 1):
        drive, recalled = product(x, "weight") + state["bias"], product(h, "weight_h")
        if kind == "gru":
            h = gate("keep") * h + (1 - gate("keep")) * np.tanh(drive + gate("show") * (recalled + state["bias_h"]))
        else:
            cell = gate("keep") * cell + gate("admit") * np.tanh(drive + recalled)
            h = gate("show") * np.tanh(cell)
    np.testing.assert_allclose(net.predict(X), readout(net, h), atol=1e-12)


def small(tree):
    """The reference interpreter is slow on wide layers."""
    for production in tree:
        values = zip(production.genes, production.values, strict=True)
        yield production.with_values([2 if gene.name in ("width", "filters") else value for gene, value in values])


@pytest.mark.parametrize(("seed", "shape", "batch"), [(0, SERIES, 1), (1, SERIES, 2), (2, IMAGE, 1), (3, IMAGE, 2)])
def test_the_engines_agree_on_random_trees(seed, shape, batch):
    grammar = load_grammar("grid")
    spec = grammar.specify(list(small(grammar.derive(seed, max_size=18))), inputs=shape, outputs=2)
    assert_engines_agree(spec, batch, rows=2, seed=seed, tolerance=1e-7)


def test_every_tree_builds_for_every_shape():
    grammar, rng = load_grammar("grid"), Random(0)
    for seed in range(150):
        shape = [*(rng.randint(1, 12) for _ in range(seed % 3)), rng.randint(1, 3)]
        spec = grammar.specify(grammar.derive(seed, max_size=40), inputs=shape, outputs=3)
        assert (len(spec.ports("input")), len(spec.ports("target"))) == (np.prod(shape), 3)
