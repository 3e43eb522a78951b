"""A tree and its network as picture files, or whole as GraphML."""

from pathlib import Path

from ....grammar import Tree
from ....grammar.errors import InputError
from ....grammar.trees.drawing import printable, rendered, tree_picture
from ....interpreter import Network
from ....interpreter.drawing.outline import is_control
from ....interpreter.drawing.picture import network_picture
from .subject import Subject

FORMATS = {".svg": "svg", ".png": "png", ".pdf": "pdf", ".dot": "dot", ".gv": "dot", ".graphml": "graphml"}
MOST_GRAPHML_CONNECTIONS = 500_000


def format_of(path: Path) -> str:
    if (suffix := path.suffix.lower()) not in FORMATS:
        raise InputError(f"--out {path}: the name must end in one of {', '.join(FORMATS)}.")
    return FORMATS[suffix]


def write_drawings(subject: Subject, path: Path) -> str:
    """The network goes to `path`, and the tree beside it, as NAME.tree.svg. Returns what to tell the user."""
    format, beside = format_of(path), path.with_suffix(f".tree{path.suffix}")
    if format == "graphml" and (size := sum(block.size for block in subject.spec.blocks)) > MOST_GRAPHML_CONNECTIONS:
        raise InputError(f"The network has {size:,} connections, and GraphML's limit is {MOST_GRAPHML_CONNECTIONS:,}.")
    network, weights = subject.network()
    path.parent.mkdir(parents=True, exist_ok=True)
    if format == "graphml":
        _write_network(network, subject.names, path)
        _write_tree(subject.tree, beside)
    else:
        trained = network if subject.run and weights == "trained weights" else None
        path.write_bytes(rendered(network_picture(subject.spec, trained, subject.names).graph, format))
        beside.write_bytes(rendered(tree_picture(subject.tree), format))
    said = f", with {weights}," if format == "graphml" or subject.run else ""
    return f"Wrote the network{said} to {path}, and the tree to {beside}."


def _write_network(network: Network, names: dict[int, str], path: Path) -> None:
    import networkx as nx

    graph = network.to_networkx()
    nx.set_node_attributes(graph, {node: printable(name) for node, name in names.items()}, "name")
    for _, data in graph.nodes(data=True):
        data["control"] = is_control(network.spec.programs[data["kind"]])
    for *_, data in graph.edges(data=True):
        data.update({key: " ".join(value) for key, value in data.items() if isinstance(value, tuple)})
    nx.write_graphml(graph, path)


def _write_tree(tree: Tree, path: Path) -> None:
    import networkx as nx

    graph = nx.DiGraph()
    for position, children in enumerate(tree.children()):
        written = tree[position].format(*(tree[child].symbol for child in children))
        graph.add_node(position, symbol=tree[position].symbol, production=tree[position].name, text=written)
        graph.add_edges_from((position, child, {"order": order}) for order, child in enumerate(children))
    nx.write_graphml(graph, path)
