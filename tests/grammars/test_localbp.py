from random import Random

import networkx as nx
import pytest
from oracles import network, nodes_of, patterns
from textbook import Textbook, random_body


class Collapsed:
    """A network as the textbook sees it: each planet is the weight of one connection, or a sun's bias."""

    def __init__(self, net):
        self.net = net

    def to_networkx(self):
        graph, collapsed = self.net.to_networkx(), nx.DiGraph()
        collapsed.add_nodes_from((node, graph.nodes[node]) for kind in "ino" for node in nodes_of(graph, kind))
        for planet, weight in nx.get_node_attributes(graph, "weight").items():
            (sun,) = (node for node in graph.succ[planet] if node in collapsed)
            if graph.nodes[planet]["kind"] == "bias":
                collapsed.nodes[sun]["bias"] = weight
            else:
                (source,) = (node for node in graph.pred[planet] if node in collapsed)
                collapsed.add_edge(source, sun, weight=weight)
        return collapsed


@pytest.mark.parametrize("seed", range(8))
def test_weights_equal_textbook_back_propagation(seed):
    tree, batch = f"i o f s t z_a {random_body(Random(seed), 1 + seed)}", [1, 3][seed % 2]
    net, (X, Y) = network("localbp", tree, rate=0.7), patterns(7)
    expected = Textbook(Collapsed(net)).train(X, Y, 0.7, batch, epochs=2)
    net.train(X, Y, epochs=2, batch=batch, shuffle=False)
    assert Textbook(Collapsed(net)).weights == pytest.approx(expected.weights, abs=1e-12)
    assert net.weights == len(expected.weights) == network("ffs1", tree).weights


def test_no_connection_holds_a_weight():
    graph = network("localbp", "i o f s t z_a seq(par(n, n), n)").to_networkx()
    assert {name for *_, data in graph.edges(data=True) for name in data} == {"signals", "along", "against"}
