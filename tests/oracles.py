"""Networks of the `deep` family in plain NumPy, sharing no arithmetic with the product."""

from itertools import pairwise

import networkx as nx
import numpy as np
import pytest

from syntapse import Network, load_grammar

SHAPES = {
    "relu": lambda x: np.maximum(x, 0),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "tanh": np.tanh,
    "gaussian": lambda x: np.exp(-(x**2)),
    "sine": np.sin,
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "linear": lambda x: x,
    "softmax": lambda x: x,  # normalised once all outputs are known
}


def network(grammar, text, inputs=3, outputs=2, engine="compiled", **given):
    grammar = load_grammar(grammar)
    spec = grammar.specify(grammar.parse(text), inputs=inputs, outputs=outputs, **given)
    return Network(spec, seed=1, engine=engine, dtype="float64")


def patterns(rows, inputs=3, outputs=2, seed=0):
    """Inputs, and targets that are one of the classes, or 0 or 1 for a single output."""
    rng, classes = np.random.default_rng(seed), max(2, outputs)
    return rng.uniform(-1, 1, (rows, inputs)), np.eye(classes)[rng.integers(classes, size=rows), :outputs]


def nodes_of(graph, kind, position=None):
    return [node for node, data in graph.nodes.items() if data["kind"] == kind and position in (None, data["position"])]


def layers_of(graph):
    """The inputs, each hidden layer in the order of the tree, and the outputs."""
    positions = sorted({graph.nodes[node]["position"] for node in nodes_of(graph, "n")})
    return [nodes_of(graph, "i"), *(nodes_of(graph, "n", each) for each in positions), nodes_of(graph, "o")]


def matrix(graph, sources, targets, memory="weight"):
    return np.array([[graph.edges[source, target][memory] for target in targets] for source in sources])


def layered_weights(net):
    """A matrix for each layer, with the biases as its last row."""
    graph = net.to_networkx()
    layers = layers_of(graph)
    return [
        np.vstack([matrix(graph, before, layer), [graph.nodes[node]["bias"] for node in layer]])
        for before, layer in pairwise(layers)
    ]


def with_ones(activations):
    return np.column_stack([activations, np.ones(len(activations))])


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)


def finite_differences(function, point, step=1e-6):
    return np.array([function(point + each) - function(point - each) for each in step * np.eye(len(point))]) / (
        2 * step
    )


class Model:
    """Any acyclic network, as a function of one vector: its weights and then its biases."""

    def __init__(self, net):
        graph, spec = net.to_networkx(), net.spec
        self.edges = list(nx.get_edge_attributes(graph, "weight"))
        self.units = [node for node in nx.topological_sort(nx.DiGraph(self.edges)) if "bias" in graph.nodes[node]]
        self.inputs, self.outputs, self.size = nodes_of(graph, "i"), nodes_of(graph, "o"), len(graph)
        self.shapes = {
            node: each.parameters[spec.programs[each.kind].parameters.index("shape")]
            for each in spec.populations
            for node in each.nodes
            if node in self.units
        }
        self.is_weight = np.arange(len(self.edges) + len(self.units)) < len(self.edges)

    def vector(self, net):
        graph = net.to_networkx()
        return np.array([graph.edges[e]["weight"] for e in self.edges] + [graph.nodes[n]["bias"] for n in self.units])

    def predict(self, vector, X):
        weights, activations = np.zeros((self.size, self.size)), np.zeros((len(X), self.size))
        weights[tuple(np.transpose(self.edges))] = vector[self.is_weight]
        activations[:, self.inputs] = X
        for node, bias in zip(self.units, vector[~self.is_weight], strict=True):
            activations[:, node] = SHAPES[self.shapes[node]](activations @ weights[:, node] + bias)
        outputs = activations[:, self.outputs]
        return softmax(outputs) if self.shapes[self.outputs[0]] == "softmax" else outputs

    def loss(self, vector, X, Y):
        outputs = self.predict(vector, X)
        match self.shapes[self.outputs[0]]:
            case "softmax":
                return -(Y * np.log(outputs)).sum() / len(X)
            case "logistic":
                return -(Y * np.log(outputs) + (1 - Y) * np.log(1 - outputs)).sum() / len(X)
        return ((Y - outputs) ** 2).sum() / 2 / len(X)

    def gradient(self, vector, X, Y):
        return finite_differences(lambda moved: self.loss(moved, X, Y), vector)


def onnx_session(model):
    """Skips the test on a Python that ONNX Runtime doesn't support."""
    onnxruntime = pytest.importorskip("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options)
