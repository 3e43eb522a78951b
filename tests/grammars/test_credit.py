from itertools import pairwise

import numpy as np
import pytest
from oracles import layered_weights, layers_of, matrix, network, nodes_of, patterns, softmax, with_ones

TREE = "credit({}) i o f sgd(0.2, 0) train(8, constant) phased(s t z_a) seq(n(4, tanh), seq(n(3, tanh), n(5, tanh)))"


def published_step(route, weights, feedback, X, Y):
    """One step of the route in matrix form, for tanh layers. `feedback` has a matrix for each hidden layer."""
    activations = [X]
    for layer in weights[:-1]:
        activations.append(np.tanh(with_ones(activations[-1]) @ layer))
    error = softmax(with_ones(activations[-1]) @ weights[-1]) - Y
    deltas = [error]
    for k in reversed(range(len(feedback))):
        back = weights[k + 1][:-1] if route == "bp" else feedback[k]
        deltas.insert(0, (error if route == "dfa" else deltas[0]) @ back.T * (1 - activations[k + 1] ** 2))
    return [w - 0.2 * with_ones(a).T @ delta / len(X) for w, a, delta in zip(weights, activations, deltas, strict=True)]


def feedback_of(route, net):
    graph = net.to_networkx()
    layers = layers_of(graph)[1:]
    if route == "dfa":
        return [matrix(graph, layer, nodes_of(graph, "f"), "direct") for layer in layers[:-1]]
    return [matrix(graph, layer, above, "feedback") for layer, above in pairwise(layers)]


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("route", ["bp", "fa", "dfa"])
def test_each_route_matches_its_published_update(route, batch):
    net, (X, Y) = network("credit", TREE.format(route), classification=True), patterns(6)
    weights, feedback = layered_weights(net), feedback_of(route, net)
    assert all(np.unique(each).size == each.size for each in feedback)
    for start in range(0, len(X), batch):
        weights = published_step(route, weights, feedback, X[start : start + batch], Y[start : start + batch])
    net.train(X, Y, batch=batch, shuffle=False)
    for found, expected in zip(layered_weights(net) + feedback_of(route, net), weights + feedback, strict=True):
        assert found == pytest.approx(expected, abs=1e-12)


def test_the_routes_start_alike_and_count_no_feedback_as_weights():
    nets = [network("credit", TREE.format(route)) for route in ("bp", "fa", "dfa")]
    assert len({net.predict(patterns(2)[0]).tobytes() for net in nets}) == 1
    assert {net.weights for net in nets} == {4 * 4 + 5 * 3 + 4 * 5 + 6 * 2}
