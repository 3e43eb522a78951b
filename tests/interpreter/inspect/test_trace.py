import numpy as np
import pytest
from inspecting import layered, network

from syntapse import Network, load_grammar
from syntapse.grammar.errors import InputError
from syntapse.interpreter.inspect.trace import trace, trace_steps


def sent(life, signal):
    return [cycle for cycle, moment in enumerate(life.moments, 1) if signal in moment.sent]


def changed(life):
    return [cycle for cycle, moment in enumerate(life.moments, 1) if moment.changed]


def first_of(net, kind):
    return next(each.nodes.start for each in net.spec.populations if each.kind == kind)


@pytest.mark.parametrize("depth", [1, 2, 4])
def test_back_propagation_keeps_the_timetable_that_its_depth_implies(depth):
    net = network(f"i o f s t z_a {layered(*[2] * depth)}")
    traced = trace(net)
    starts = [
        sent(traced.nodes[first_of(net, kind)], signal)[0] for kind, signal in [("s", "S"), ("t", "T"), ("z_a", "Z")]
    ]
    assert starts == [depth + 4, 2 * depth + 7, 2 * depth + 8]
    assert [changed(life) for life in traced.nodes if life.before] == [[2 * depth + 9]] * (2 * depth + 1)
    assert (traced.ending, traced.updates, traced.findings) == ("rest", 1, [])


def test_continuous_learning_runs_to_the_budget():
    net = network("i o f z_b seq(n, n)")
    traced = trace(net)
    assert (traced.ending, len(traced.cycles), traced.updates) == ("budget", net.spec.budget, 2 + 9)
    assert changed(traced.nodes[first_of(net, "o")]) == list(range(2 + 4, net.spec.budget + 1))


@pytest.mark.parametrize("batch", [1, 4])
@pytest.mark.parametrize("control", ["s t z_a", "s z_b"])
def test_a_trace_learns_what_training_would_and_leaves_the_network_alone(control, batch):
    net = network(f"i o f {control} seq(par(n, n), n)").train([[1, 1]], [[0]])
    before = net.state()
    traced = trace(net, [0.3, -1], [1], batch=batch)
    assert all(np.array_equal(values, net.state()[name]) for name, values in before.items())
    net.train([[0.3, -1]], [[1]], batch=batch)
    assert [life.after["bias"][0] for life in traced.nodes[first_of(net, "n") :]] == net.state()["n.bias"].tolist()
    assert any(map(changed, traced.nodes)) == (batch == 1) and traced.nodes[-1].learned


def test_predicting_gives_the_output_and_learns_nothing():
    net = network("i o f s t z_a par(n, n)")
    traced = trace(net, [0.3, -1], [1], training=False)
    assert traced.nodes[first_of(net, "o")].output == net.predict([[0.3, -1]])[0, 0]
    assert (traced.updates, traced.findings) == (0, [])


@pytest.mark.parametrize(("grammar", "control"), [("ffs1", "s t z_a"), ("ffs1", "s z_b"), ("localbp", "s t z_a")])
def test_a_miniature_has_the_timing_of_the_whole(grammar, control):
    net = network(f"i o f {control} {layered(5, 1) if grammar == 'ffs1' else 'n'}", grammar, inputs=9, outputs=4)
    whole, narrow = trace(net), trace(net, effort=1500)
    assert (whole.miniature, narrow.miniature, narrow.ending) == (False, True, "rest")
    for one, other in zip(whole.nodes, narrow.nodes, strict=True):
        assert [(set(m.sent), set(m.added)) for m in one.moments] == [
            (set(m.sent), set(m.added)) for m in other.moments
        ]


def test_effort_cuts_a_trace_short_and_then_nothing_is_blamed():
    net = network(f"i o f s t z_a {layered(*[1] * 40)}")
    cut, refused = trace(net, effort=1000), trace(net, effort=10)
    assert (cut.ending, cut.findings) == ("cut", []) and 0 < len(cut.cycles) < 10
    assert (refused.ending, len(refused.cycles), refused.updates) == ("cut", 0, 0)


@pytest.mark.parametrize(("inputs", "message"), [([1], "each input of the network: 2, not 1"), ([1, np.nan], "finite")])
def test_a_bad_pattern_is_refused(inputs, message):
    with pytest.raises(InputError, match=message):
        trace(network("i o f z_b n"), inputs, [1])


@pytest.mark.parametrize(("batch", "first"), [(1, 0), (1, 2), (4, 0)])
def test_traced_steps_end_where_training_on_the_episode_does(batch, first):
    tree = "i o f sgd(0.1, 0) train(1, constant) phased(s t z_a) cells(2, 9, gated, traces) direct"
    network = Network(load_grammar("online").specify(tree, inputs=2, outputs=1), dtype="float64")
    X, Y = np.random.default_rng(0).random((4, 2)), np.array([[np.nan], [1], [np.nan], [0]])
    steps = trace_steps(network, X, Y, first=first, batch=batch)
    assert [each.step for each in steps] == list(range(first, 4)) and not steps[-1].findings
    assert all(one.handed_on == other.received for one, other in zip(steps[-2].nodes, steps[-1].nodes, strict=True))
    traced = [weight for life in steps[-1].nodes for weight in life.after.get("weight", [])]
    trained = network.train([X], [Y], batch=batch).state()
    assert traced == pytest.approx(np.concatenate([trained[f"{kind}.weight"] for kind in ("o", "candidate", "update")]))
