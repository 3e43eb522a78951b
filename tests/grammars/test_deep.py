from random import Random

import numpy as np
import pytest
from agreement import assert_engines_agree
from oracles import Model, network, patterns

from syntapse import load_grammar

PLAIN = "i o f sgd(0.1, 0) train(8, constant) phased(s t z_a) "
BODY = "seq(n(3, tanh), skip(n(2, silu)))"
SCHEDULES = {"constant": lambda p: 1, "linear": lambda p: 1 - p, "cosine": lambda p: (1 + np.cos(np.pi * p)) / 2}


def random_body(rng, leaves):
    if leaves == 1:
        shape = rng.choice(["relu", "silu", "tanh", "gaussian", "sine", "logistic"])
        return rng.choice([f"n(2, {shape})", f"n(3, {shape})", f"unit({shape})", f"skip(n(2, {shape}))", "direct"])
    left = rng.randint(1, leaves - 1)
    return f"{rng.choice(['seq', 'par', 'cascade'])}({random_body(rng, left)}, {random_body(rng, leaves - left)})"


@pytest.mark.parametrize("seed", range(12))
def test_gradients_match_finite_differences(seed):
    outputs, classification = [(3, True), (1, True), (2, False)][seed % 3]
    net = network("deep", PLAIN + random_body(Random(seed), 1 + seed // 2), 3, outputs, classification=classification)
    model, (X, Y) = Model(net), patterns(1 + 4 * (seed % 2), outputs=outputs)
    before = model.vector(net)
    assert net.predict(X) == pytest.approx(model.predict(before, X))
    net.train(X, Y, batch=len(X))
    assert (before - model.vector(net)) / 0.1 == pytest.approx(model.gradient(before, X, Y), abs=1e-7)


@pytest.mark.parametrize(("schedule", "batch"), [("constant", 1), ("linear", 4), ("cosine", 4)])
@pytest.mark.parametrize("optimiser", ["adam(0.05)", "sgd(0.05, 0.8)"])
def test_steps_match_an_independent_optimiser(optimiser, schedule, batch):
    net = network("deep", f"i o f {optimiser} train(8, {schedule}, 0.01) s t z_a {BODY}", classification=True)
    model, (X, Y), epochs, steps = Model(net), patterns(6), 3, 0
    weights, first, second = model.vector(net), 0, 0
    for epoch in range(epochs):
        rate = 0.05 * SCHEDULES[schedule](epoch / epochs)
        for rows in (slice(start, start + batch) for start in range(0, len(X), batch)):
            gradient = model.gradient(weights, X[rows], Y[rows]) + 0.01 * weights * model.is_weight
            if optimiser.startswith("sgd"):
                first = 0.8 * first + gradient
                weights = weights - rate * first
            else:
                first, second, steps = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2, steps + 1
                weights = weights - rate * first / (1 - 0.9**steps) / (np.sqrt(second / (1 - 0.999**steps)) + 1e-8)
    net.train(X, Y, epochs=epochs, batch=batch, shuffle=False)
    assert model.vector(net) == pytest.approx(weights, abs=1e-6)


@pytest.mark.parametrize(
    ("body", "weights"),
    [
        ("direct", 4 * 2),
        ("skip(n(5, relu))", 4 * 5 + 9 * 2),
        ("par(direct, n(5, relu))", 4 * 5 + 9 * 2),
        ("seq(n(5, relu), skip(n(2, relu)))", 4 * 5 + 6 * 2 + 8 * 2),
        ("cascade(unit(tanh), cascade(unit(tanh), unit(tanh)))", 4 + 5 + 6 + 7 * 2),
        ("seq(skip(unit(tanh)), seq(skip(unit(tanh)), skip(unit(tanh))))", 4 + 5 + 6 + 7 * 2),
    ],
)
def test_skips_make_the_connections_that_they_say(body, weights):
    assert network("deep", PLAIN + body).weights == weights


def test_softmax_takes_huge_outputs():
    net = network("deep", PLAIN + "direct", classification=True)
    assert net.predict(1e6 * patterns(5)[0]).sum(axis=1) == pytest.approx(1)


def test_the_tree_sets_the_batch_and_the_task_the_bounds():
    specs = [network("deep", PLAIN + BODY, classification=each).spec for each in (True, False)]
    assert [(spec.batch, spec.bounded) for spec in specs] == [(8, True), (8, False)]


def test_a_random_tree_nearly_always_learns_by_back_propagation():
    grammar = load_grammar("deep")
    assert sum("phased" in str(grammar.derive(seed)) for seed in range(200)) >= 195


def sparse(lasso, inputs):
    return network("deep", f"i o f sgd(0.1, 0) train(8, constant, 0.001, {lasso}, {inputs}) s t z_a direct", 3, 2)


def test_a_step_with_gates_and_lasso_matches_numpy():
    net, (X, Y) = sparse(0.01, "gated(0.02)"), patterns(5, outputs=2)
    net.train(X, Y)  # so that the gates are no longer all 1
    gates, shifts, weights, biases = (net.state()[key] for key in ("gate.weight", "gate.bias", "o.weight", "o.bias"))
    weights, gated = weights.reshape(2, 3), X * gates + shifts
    error = (Y - gated @ weights.T - biases) / len(X)
    penalty = 0.001 * weights + 0.01 * np.sign(weights)
    after = net.train(X, Y).state()
    assert after["o.weight"] == pytest.approx((weights + 0.1 * (error.T @ gated - penalty)).ravel())
    assert after["gate.weight"] == pytest.approx(gates + 0.1 * ((error @ weights * X).sum(axis=0) - 0.02))


@pytest.mark.parametrize("shape", ["tanh", "gaussian", "relu"])
def test_curved_inputs_learn_by_the_gradient_less_their_toll(shape):
    text = f"i o f sgd(0.1, 0) train(8, constant, 1e-6, 1e-6, curved(0.02, 2, {shape})) s t z_a {BODY}"
    net, (X, Y) = network("deep", text), patterns(5)
    model, graph = Model(net), net.to_networkx()
    before, tolled = model.vector(net), np.zeros(net.weights)
    tolled[: len(model.edges)] = [graph.nodes[source]["kind"] == "i" for source, _ in model.edges]
    assert tolled.sum() == 4 * 3 and net.predict(X) == pytest.approx(model.predict(before, X))
    expected = model.gradient(before, X, Y) + 0.02 * np.sign(before) * tolled
    assert (before - model.vector(net.train(X, Y))) / 0.1 == pytest.approx(expected, abs=1e-5)


def test_inputs_are_noisy_in_training_only():
    plain, noisy, (X, Y) = sparse(0.01, "plain"), sparse(0.01, "noisy(0.5)"), patterns(5, outputs=2)
    assert np.array_equal(noisy.predict(X), plain.predict(X))
    assert not np.allclose(noisy.train(X, Y).predict(X), plain.train(X, Y).predict(X))


def test_noisy_inputs_draw_the_same_numbers_in_both_engines_in_float32():
    tree = "i o f sgd(0.1, 0.5) train(32, constant, 0.001, 0.001, noisy(0.5)) phased(s t z_a) n(2, tanh)"
    spec = load_grammar("deep").specify(tree, inputs=2, outputs=1)
    assert "predictions" in assert_engines_agree(spec, 20, rows=23, epochs=2, dtype="float32", tolerance=1e-5)
