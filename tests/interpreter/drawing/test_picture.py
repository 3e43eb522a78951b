from collections import Counter
from random import Random
from xml.etree import ElementTree

import numpy as np
import pytest
from inspecting import AWKWARD, layered, network, tangled
from pygraphviz import AGraph

from syntapse.grammar import load_grammar, shipped_grammars
from syntapse.grammar.trees.drawing import printable, rendered
from syntapse.interpreter.drawing.outline import MOST_GROUPS, outline
from syntapse.interpreter.drawing.picture import network_picture


def spec_of(body, inputs=30):
    grammar = load_grammar("ffs1")
    return grammar.specify(grammar.parse(f"i o f s t z_a {body}"), inputs=inputs, outputs=2)


def texts(svg):
    return [each.text for each in ElementTree.fromstring(svg).iterfind(".//{*}text")]


@pytest.mark.parametrize("name", shipped_grammars())
def test_a_picture_has_every_node_once_and_exactly_the_networks_connections(name):
    grammar = load_grammar(name)
    for seed in range(3):
        spec = grammar.specify(grammar.derive(seed, max_size=16), inputs=3 + 5 * seed, outputs=2, classification=True)
        picture = network_picture(spec)
        group_of = {node: k for k, group in enumerate(picture.groups) for node in group.nodes}
        assert sorted(node for group in picture.groups for node in group.nodes) == list(range(spec.size))
        real = {
            (group_of[source], group_of[target], direction, signal)
            for (source, target), sides in spec.connections().items()
            for direction, signals in enumerate(sides)
            for signal in signals
        }
        drawn = {
            (source, target, direction, signal)
            for edge in picture.edges
            for source in edge.sources
            for target in edge.targets
            for direction, signals in enumerate((edge.along, edge.against))
            for signal in signals
        }
        assert drawn == real
        ids = {each.get("id") for each in ElementTree.fromstring(rendered(picture.graph, "svg")).iter()}
        assert ids >= {f"g{k}" for k in range(len(picture.groups))} | {f"e{k}" for k in range(len(picture.edges))}


def test_wide_layers_collapse_and_control_nodes_stand_apart():
    picture = network_picture(spec_of(layered(300, 150, 50)))
    assert [(group.kind, len(group.nodes)) for group in picture.groups if not group.control] == [
        ("i", 30), ("n", 300), ("n", 150), ("n", 50), ("o", 2), ("f", 2)
    ]  # fmt: skip
    assert [each.connections for each in picture.edges[:4]] == [9000, 45_000, 7500, 100]
    graph = AGraph(string=rendered(picture.graph, "dot").decode())
    assert Counter(node.attr["shape"] for node in graph) == {"box": 6, "hexagon": 3}
    labels = {(edge.attr["label"], edge.attr["style"]) for edge in graph.edges() if edge.attr["label"]}
    assert labels == {("A", "dotted"), ("F", "dotted"), ("S", "dashed"), ("T", "dashed"), ("Z", "dashed")}


@pytest.mark.parametrize("body", [tangled(500, Random(1)), layered(*[1] * 1500)], ids=["tangled", "deep"])
def test_any_shape_gives_a_small_outline(body):
    assert 8 < len(outline(spec_of(body)).groups) <= MOST_GROUPS


def test_weights_are_drawn_with_their_signs():
    net = network("i o f s t z_a n")
    net.load_state(net.state() | {"n.weight": [2.0, -0.5]})
    graph = network_picture(net.spec, net).graph
    edges = {edge.attr["tooltip"]: edge.attr for edge in graph.edges()}
    assert edges["2"]["color"][:7] != edges["-0.5"]["color"][:7]
    assert float(edges["2"]["penwidth"]) > float(edges["-0.5"]["penwidth"])
    assert "n 7" in texts(net._repr_svg_())


def test_a_small_dense_network_has_straight_edges_and_each_bias_lies_beside_its_layer():
    tree = "i o f adam(0.01) train(32, cosine) phased(s t z_a) n(6, tanh)"
    graph = network_picture(network(tree, "deep", 5, 3, classification=True).spec).graph
    plain = [edge.attr["pos"].split()[1:] for edge in graph.edges() if not edge.attr["label"]]
    curves = [np.array([point.split(",") for point in points], float) for points in plain]
    assert sum(np.allclose(np.diff(each, 2, axis=0), 0, atol=0.3) for each in curves) >= 5 * 6 + 6 * 3
    groups = outline(network(f"i o f s t z_a {layered(5, 6, 3)}", "localbp", 9, 2).spec).groups
    assert [len(group.nodes) for group in groups if group.kind == "bias"] == [5, 6, 3, 2]


def test_names_stay_text_in_svg_and_through_dot():
    names = ["<b>x</b>", 'a"&amp;\\N\\', AWKWARD[2]]
    graph = network_picture(spec_of("n", inputs=3), None, dict(enumerate(names))).graph
    for each in (graph, AGraph(string=rendered(graph, "dot").decode())):
        assert set(map(printable, names)) <= set(texts(rendered(each, "svg")))
