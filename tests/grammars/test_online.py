import numpy as np
import pytest
from agreement import assert_engines_agree
from oracles import finite_differences, matrix, network, nodes_of

from syntapse import Network, load_config, load_grammar, run
from syntapse.interpreter.copies import learned_places
from syntapse.interpreter.plan.structure import Mode

PLAIN = "i o f sgd(0.1, 0) train(4, constant) phased(s t z_a) "


def episodes(outputs, lengths=(7, 4)):
    """The first two steps of each have no target."""
    rng, classes = np.random.default_rng(0), max(2, outputs)
    X = [rng.uniform(-1, 1, (length, 3)) for length in lengths]
    Y = [np.eye(classes)[rng.integers(classes, size=length), :outputs] for length in lengths]
    for y in Y:
        y[:2] = np.nan
    return X, Y


def update_and_descent(body, outputs, classification):
    net, (X, Y) = network("online", PLAIN + body, 3, outputs, classification=classification), episodes(outputs)
    places, wanted = learned_places(net), np.vstack(Y)
    before = net.engine.memory[places]

    def loss(weights):
        net.engine.memory[places] = weights
        given = np.vstack(net.predict(X))
        return np.nansum(-wanted * np.log(given) if classification else (wanted - given) ** 2 / 2) / len(X)

    descent = -finite_differences(loss, before)
    net.engine.memory[places] = before
    return (net.train(X, Y).engine.memory[places] - before) / 0.1, descent


@pytest.mark.parametrize(
    ("body", "outputs", "classification"),
    [("cells(3, 9, gated, traces) direct", 2, False), ("cells(4, 5, gated, traces) skip(n(3, tanh))", 3, True)],
)
def test_gated_traces_give_the_gradient_of_whole_episodes(body, outputs, classification):
    update, descent = update_and_descent(body, outputs, classification)
    assert update == pytest.approx(descent, abs=1e-7)


@pytest.mark.parametrize("cells", ["gated, one_step", "dense, traces"])
def test_the_other_rules_only_approximate_it(cells):
    update, descent = update_and_descent(f"cells(3, 9, {cells}) direct", 2, False)
    assert np.abs(update - descent).max() > 0.01 and update @ descent > 0


def matrices(net):
    """The dense layer's weights and the readout's, with the biases last."""
    graph = net.to_networkx()
    inputs, context, layer, cells, outputs = (
        nodes_of(graph, kind) for kind in ("i", "context", "candidate", "cell", "o")
    )
    return [
        np.vstack([matrix(graph, inputs + sources, targets), [graph.nodes[node]["bias"] for node in targets]])
        for sources, targets in ((context, layer), (cells, outputs))
    ]


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize("credit", ["fixed", "one_step", "traces"])
def test_dense_cells_learn_as_in_numpy(credit, batch):
    net, (X, Y) = network("online", PLAIN + f"cells(4, 6, dense, {credit}) direct"), episodes(2)
    (W, V), share = matrices(net), 1 / (1 + net.state()["cell.lag"])
    W_sum, V_sum = 0, 0
    for xs, ys in zip(X, Y, strict=True):
        h, trace = np.zeros(4), 0
        for x, y in zip(xs, ys, strict=True):
            heard = np.r_[x, h, 1]
            value = np.tanh(heard @ W)
            h = h + share * (value - h)
            trace = (credit == "traces") * (1 - share) * trace + np.outer(heard, share * (1 - value**2))
            error = np.nan_to_num(y - np.r_[x, h, 1] @ V)
            W_step, V_step = (credit != "fixed") * trace * (V[3:-1] @ error), np.outer(np.r_[x, h, 1], error)
            if batch == 1:
                W, V = W + 0.1 * W_step, V + 0.1 * V_step
            else:
                W_sum, V_sum = W_sum + W_step, V_sum + V_step
    layer, readout = matrices(net.train(X, Y, batch=batch, shuffle=False))
    assert layer == pytest.approx(W + 0.1 * W_sum / 2) and readout == pytest.approx(V + 0.1 * V_sum / 2)


@pytest.mark.parametrize("batch", [1, 3])
def test_the_engines_agree_on_stacked_layers(batch):
    body = "cells(2, 5, gated, traces) cascade(cells(2, 3, dense, traces), cells(2, 4, gated, one_step))"
    spec = network("online", PLAIN + body, 2, 2, classification=True).spec
    assert "predictions" in assert_engines_agree(spec, batch, rows=3, steps=3)


@pytest.mark.parametrize("seed", range(6))
def test_random_trees_learn_with_no_loop_in_the_plan(seed):
    grammar = load_grammar("online")
    tree = next(each for k in range(99) if len(each := grammar.derive(100 * seed + k, max_size=24)) > 11)
    net = Network(grammar.specify(tree, inputs=3, outputs=2, classification=seed % 2 == 0))
    schedule = net.engine.schedule(Mode(True, None, net.spec.batch > 1, net.spec.batch > 1))
    assert not any(each.looped for each in schedule.presentations)
    before, after = net.state(), net.train(*episodes(2)).state()
    assert "fixed" in str(tree) or (before["candidate.bias"] != after["candidate.bias"]).all()
    assert (before["o.bias"] != after["o.bias"]).all()


@pytest.mark.parametrize(("name", "gain"), [("delayed_xor", 0.4), ("adding", 0.1), ("reber", 1)])
def test_the_configs_beat_ignoring_the_inputs(name, gain):
    fix = {"R": "cells(8, 50, gated, traces)", "M": "n(8, silu)", "Optimiser": "adam(0.02)"}
    search = {"search.fix": fix | {"Training": "train(4, cosine)"}, "search.generations": 1, "search.workers": 1}
    with run(load_config(name, search | {"task.episodes": 1000})) as finished:
        sign = 1 if finished.verdict.metric == "accuracy" else -1
        assert sign * (finished.verdict.score - finished.verdict.baseline) > gain
