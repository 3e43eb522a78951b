"""Back-propagation as a textbook has it, on any acyclic graph, sharing no code with the product."""

import math

import networkx as nx

CONTROLS = ["z_a", "s z_a", "t z_a", "s t z_a", "z_b", "t z_b", "s z_b", "s t z_b"]


def logistic(net):
    return 1 / (1 + math.exp(-net))


def random_body(rng, leaves):
    if leaves == 1:
        return "n"
    left = rng.randint(1, leaves - 1)
    return f"{rng.choice(['seq', 'par'])}({random_body(rng, left)}, {random_body(rng, leaves - left)})"


def layered_body(*widths):
    def layer(width):
        return "n" if width == 1 else f"par({layer(width // 2)}, {layer(width - width // 2)})"

    return layer(widths[0]) if len(widths) == 1 else f"seq({layer(widths[0])}, {layered_body(*widths[1:])})"


def weights_of(network):
    """Each weight by (source, target), and each bias by (None, node)."""
    graph = network.to_networkx()
    biases = {(None, node): bias for node, bias in nx.get_node_attributes(graph, "bias").items()}
    return nx.get_edge_attributes(graph, "weight") | biases


class Textbook:
    """Starts from a network's weights, as `to_networkx` shows them."""

    def __init__(self, network, activation=logistic, slope=lambda a: a * (1 - a)):
        graph = network.to_networkx()
        self.weights, self.activation, self.slope = weights_of(network), activation, slope
        self.flow = nx.DiGraph([edge for edge in self.weights if edge[0] is not None])
        self.order = list(nx.topological_sort(self.flow))
        ports = sorted((graph.nodes[node]["index"], node) for node in self.flow if "index" in graph.nodes[node])
        self.inputs = [node for _, node in ports if self.flow.in_degree(node) == 0]
        self.outputs = [node for _, node in ports if self.flow.out_degree(node) == 0]

    def activations(self, x):
        a = {None: 1.0, **dict(zip(self.inputs, x, strict=True))}
        for node in (node for node in self.order if node not in self.inputs):
            a[node] = self.activation(sum(self.weights[u, node] * a[u] for u in [None, *self.flow.pred[node]]))
        return a

    def predict(self, X):
        return [[a[node] for node in self.outputs] for a in map(self.activations, X)]

    def descent(self, x, y):
        """Minus the gradient of half the squared error."""
        a, delta = self.activations(x), {}
        errors = {node: target - a[node] for node, target in zip(self.outputs, y, strict=True)}
        for node in reversed(self.order):
            error = errors.get(node, 0) + sum(delta[v] * self.weights[node, v] for v in self.flow[node])
            delta[node] = self.slope(a[node]) * error
        return {(u, v): delta[v] * a[u] for u, v in self.weights}

    def train(self, X, Y, rate, batch=1, epochs=1, decay=0.0):
        for start in list(range(0, len(X), batch)) * epochs:
            steps = [
                self.descent(x, y) for x, y in zip(X[start : start + batch], Y[start : start + batch], strict=True)
            ]
            for edge, weight in self.weights.items():
                self.weights[edge] += sum(rate * step[edge] - decay * weight * (edge[0] is not None) for step in steps)
        return self
