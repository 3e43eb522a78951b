from pathlib import Path

import numpy as np
import pytest
from agreement import assert_engines_agree
from oracles import network, patterns
from textbook import Textbook, weights_of

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
PERTURBATION, OJA = EXAMPLES / "perturbation.ag", EXAMPLES / "oja.ag"


def test_node_perturbation_follows_the_gradient_on_average_only():
    def distance(repeats):
        net, (X, Y) = network(PERTURBATION, "i o f s t z_a seq(par(n, n), par(n, n))"), patterns(1)
        oracle = Textbook(net)
        after = weights_of(net.train(X.repeat(repeats, 0), Y.repeat(repeats, 0), batch=repeats))
        steps = [(after[edge] - weight) / 0.5 / repeats for edge, weight in oracle.weights.items()]
        descent = np.array(list(oracle.descent(X[0], Y[0]).values()))
        return np.linalg.norm(steps - descent) / np.linalg.norm(descent)

    assert distance(1) > 0.3 and distance(40_000) < 0.04


def test_node_perturbation_learns_xor_with_nothing_sent_back_through_a_weight():
    net = network(PERTURBATION, "i o f s t z_a par(par(n, n), par(n, n))", 2, 1)
    X, Y = [[-1, -1], [-1, 1], [1, -1], [1, 1]], [[0], [1], [1], [0]]
    assert net.train(X, Y, epochs=3000).predict(X) == pytest.approx(np.array(Y), abs=0.15)
    assert {against for *_, against in net.to_networkx().edges(data="against")} == {(), ("R",)}


def test_oja_finds_the_first_principal_component_without_targets():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 4)) * [2, 1, 0.5, 0.5] @ np.linalg.qr(rng.normal(size=(4, 4)))[0]
    weights = network(OJA, "i o", 4, 1).train(X, epochs=10).predict(np.eye(4))[:, 0]
    assert np.linalg.norm(weights) == pytest.approx(1, abs=0.02)
    assert abs(weights @ np.linalg.eigh(X.T @ X)[1][:, -1]) > 0.99


@pytest.mark.parametrize("batch", [1, 2])
def test_the_engines_agree_on_oja(batch):
    assert_engines_agree(network(OJA, "i o").spec, batch, supervised=False)


@pytest.mark.parametrize("engine", ["compiled", "reference"])
def test_a_kohonen_map_learns_as_in_numpy(engine):
    net, X = network(EXAMPLES / "kohonen.ag", "i o judge", 2, 6, engine, side=3), np.abs(patterns(5, inputs=2)[0])
    weights, places = net.state()["o.weight"].reshape(6, 2), np.array(np.divmod(np.arange(6), 3)).T
    for left in (1, 0.5):
        for x in X:
            apart = np.square(places - places[np.square(x - weights).sum(axis=1).argmin()]).sum(axis=1)
            weights = weights + 0.2 * left * np.exp(-apart / (2 * (0.3 + 1.5 * left) ** 2))[:, None] * (x - weights)
    assert net.train(X, epochs=2, shuffle=False).state()["o.weight"] == pytest.approx(weights.ravel())


def test_a_kohonen_map_puts_near_points_on_neighbouring_units():
    X = np.random.default_rng(0).random((300, 2))
    distances = network(EXAMPLES / "kohonen.ag", "i o judge", 2, 25).train(X, epochs=20).predict(X)
    best, second = (np.array(np.divmod(each, 5)) for each in distances.argsort(axis=1).T[:2])
    assert (np.abs(best - second).max(axis=0) == 1).mean() > 0.97 and distances.min(axis=1).mean() < 0.015
