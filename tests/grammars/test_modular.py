import pytest
from oracles import network, patterns
from textbook import Textbook, weights_of

LEARNS, FROZEN, BLOCKS = "s t z_a seq(par(n, n), par(n, n))", "s z_a par(n, n)", "t z_a par(n, n)"


def modules_of(net):
    """The hidden nodes of each module, in the order of the tree. A module's z_a comes just before them."""
    modules = []
    for node, kind in net.to_networkx().nodes(data="kind"):
        if kind == "z_a":
            modules.append([])
        elif kind == "n":
            modules[-1].append(node)
    return modules


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize(
    ("body", "still"),
    [
        (f"seq({LEARNS}, seq({FROZEN}, {LEARNS}))", [1]),
        (f"seq({FROZEN}, {LEARNS})", [0]),
        (f"par({FROZEN}, {LEARNS})", [0]),
        (f"seq({LEARNS}, par({LEARNS}, seq({FROZEN}, {FROZEN})))", [2, 3]),
        (f"seq({LEARNS}, seq({BLOCKS}, {LEARNS}))", [0, 1]),
    ],
)
def test_frozen_modules_stay_while_the_rest_get_exact_gradients(body, still, batch):
    net, (X, Y) = network("modular", f"i o f {body}"), patterns(6)
    frozen, oracle = {node for index in still for node in modules_of(net)[index]}, Textbook(net)
    fixed = {edge: weight for edge, weight in oracle.weights.items() if edge[1] in frozen}
    for start in range(0, len(X), batch):
        oracle.train(X[start : start + batch], Y[start : start + batch], 0.5, batch).weights.update(fixed)
    weights = weights_of(net.train(X, Y, batch=batch, shuffle=False))
    assert fixed and fixed.items() <= weights.items()
    assert weights == pytest.approx(oracle.weights, abs=1e-12)
