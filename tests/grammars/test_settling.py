import numpy as np
import pytest
from oracles import Model, layered_weights, network, patterns, softmax, with_ones
from scipy.optimize import minimize

from syntapse import Network, load_grammar
from syntapse.experiments.tasks import TaskConfig, load_task
from syntapse.interpreter.inspect.trace import trace

TREE = "relax({}, {}) i o f sgd(0.1, 0) train(8, constant) phased(s t z_a) {}"
BODY = "seq(n(3, tanh), n(2, tanh))"
EXACTLY = {"tolerance": 1e-9, "patience": 500, "classification": True}


@pytest.mark.parametrize("batch", [1, 8])
def test_it_learns_locally_at_the_minimum_of_the_energy(batch):
    net, (X, Y), nudge = network("settling", TREE.format(0.6, 0.1, BODY), **EXACTLY), patterns(1), 0.1
    weights = layered_weights(net)

    def errors(states):
        layers = states[None, :3], states[None, 3:]
        activations = [with_ones(each) for each in (X, *map(np.tanh, layers))]
        *predictions, logits = (a @ w for a, w in zip(activations, weights, strict=True))
        return activations, [state - each for state, each in zip(layers, predictions, strict=True)], softmax(logits)

    def energy(states):
        _, hidden, outputs = errors(states)
        return sum(np.square(each).sum() for each in hidden) / 2 - nudge * (Y * np.log(outputs)).sum()

    activations, hidden, outputs = errors(minimize(energy, np.zeros(5), jac="3-point", tol=1e-10).x)
    local = [
        a.T @ error for a, error in zip(activations, [*(each / nudge for each in hidden), Y - outputs], strict=True)
    ]
    net.train(X, Y, batch=batch)
    for after, before, expected in zip(layered_weights(net), weights, local, strict=True):
        assert (after - before) / 0.1 == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("body", [BODY, "cascade(n(2, silu), seq(n(2, sine), n(2, logistic)))"])
def test_the_update_approaches_the_gradient_in_proportion_to_the_nudge(body):
    def distance(nudge):
        net, (X, Y) = network("settling", TREE.format(0.6, nudge, body), **EXACTLY), patterns(4)
        model = Model(net)
        before = model.vector(net)
        gradient, step = model.gradient(before, X, Y), (before - model.vector(net.train(X, Y))) / 0.1
        return np.linalg.norm(step - gradient) / np.linalg.norm(gradient)

    distances = np.array([distance(nudge) for nudge in (0.1, 0.01, 0.001, 0.0001)])
    assert distances[:-1] / distances[1:] == pytest.approx(10, rel=0.2) and distances[-1] < 1e-3


def test_a_tighter_tolerance_takes_more_cycles():
    (x,), (y,) = patterns(1)
    traces = [trace(network("settling", TREE.format(0.6, 0.05, BODY), tolerance=each), x, y) for each in (0.1, 1e-4)]
    assert [(each.ending, each.updates) for each in traces] == [("rest", 1)] * 2
    assert len(traces[0].cycles) + 3 < len(traces[1].cycles)


@pytest.mark.parametrize("batch", [1, 4])
def test_an_oscillating_network_ends_at_its_budget_and_learns_nothing(batch):
    net = network("settling", TREE.format(1, 0.1, "unit(tanh)"), 1, 1)
    start = {name: np.zeros_like(values) for name, values in net.state().items()} | {"o.weight": np.array([5.0])}
    X, Y = np.zeros((1, 1)), np.ones((1, 1))
    traced = trace(net.load_state(start), X[0], Y[0], batch=batch)
    assert (traced.ending, len(traced.cycles), traced.updates) == ("budget", net.spec.budget, 0)
    assert all((values == start[name]).all() for name, values in net.train(X, Y, batch=batch).state().items())


def test_it_learns_digits():
    grammar, task = load_grammar("settling"), load_task(TaskConfig(name="digits"), 0)
    tree = grammar.parse("relax(0.7, 0.02) i o f adam(0.01) train(32, cosine) phased(s t z_a) n(32, tanh)")
    net = Network(grammar.specify(tree, inputs=64, outputs=10, classification=True))
    first = net.state()["n.weight"]
    net.train(task.problem.train.inputs, task.problem.targets(True), epochs=10)
    assert task.final_score(net.predict(task.final_rows.inputs), True).value >= 0.9
    assert np.abs(net.state()["n.weight"] - first).mean() > 0.03
