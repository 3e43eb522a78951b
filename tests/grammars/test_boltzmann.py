from itertools import product

import numpy as np
import pytest
from oracles import matrix, network, nodes_of

STATES = np.array(list(product([0, 1], repeat=3)))


def machine(sweeps, inputs, hidden=2, training="sgd(0.1, 0) train(8, constant)", **given):
    return network("boltzmann", f"i v h({hidden}) {training} go {'up down ' * sweeps}stop", inputs, 3, **given)


def enumerated(net, x):
    """The probability of each visible state, from the energy of every joint state."""
    graph = net.to_networkx()
    inputs, visible, hidden = (nodes_of(graph, kind) for kind in "ivh")

    def field(nodes):
        return x @ matrix(graph, inputs, nodes) + np.array([graph.nodes[node]["bias"] for node in nodes])

    H = np.array(list(product([0, 1], repeat=len(hidden))))
    energy = -(STATES @ field(visible))[:, None] - H @ field(hidden) - STATES @ matrix(graph, visible, hidden) @ H.T
    return np.exp(-energy).sum(axis=1) / np.exp(-energy).sum()


def distance(net, x):
    """The total variation between 40,000 samples and the machine's distribution."""
    samples = net.predict(np.tile(x, (40_000, 1)), sample=True)
    shares = (samples[:, None] == STATES).all(axis=2).mean(axis=0)
    return np.abs(shares - enumerated(net, x)).sum() / 2


@pytest.mark.parametrize("x", [np.empty(0), np.array([0.5, -1])], ids=["free", "clamped"])
def test_a_long_chain_samples_the_enumerated_distribution_and_a_short_one_does_not(x):
    long, short = (machine(sweeps, len(x), init_scale=3) for sweeps in (12, 1))
    assert distance(long, x) < 0.01 < distance(short.load_state(long.state()), x)


def test_it_learns_a_distribution_that_independent_bits_cannot_hold():
    net = machine(3, 0, hidden=4, training="adam(0.03) train(32, cosine)")
    data = np.repeat([[1, 1, 0], [0, 0, 1]], [96, 32], axis=0)
    learned = enumerated(net.train(np.empty((128, 0)), data, epochs=150), np.empty(0))
    assert learned[[6, 1]].sum() > 0.9 and learned[6] > learned[1] > 0.1
