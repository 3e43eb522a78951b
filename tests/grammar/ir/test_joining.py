import numpy as np
import pytest
from oracles import onnx_session

from syntapse import Network, load_grammar
from syntapse.grammar import Spec
from syntapse.grammar.ir.joining import joined_spec, joined_state
from syntapse.interpreter.export.onnx import to_onnx

X = np.random.default_rng(0).normal(size=(6, 3))
Y = np.eye(2)[(X[:, 0] > 0).astype(int)]
DEEP = "i o f adam(0.05) train(8, cosine, 0.001, 0.001, {}) phased(s t z_a) {}"
TREES = {
    "deep": [DEEP.format("gated(0.01)", "skip(n(3, relu))"), DEEP.format("noisy(0.3)", "seq(n(2, tanh), n(4, silu))")]
    * 2,
    "ffs1": ["i o f s t z_a n", "i o f s t z_a seq(par(n, n), n)"],
}


def trained(name):
    grammar = load_grammar(name)
    specs = [grammar.specify(grammar.parse(tree), inputs=3, outputs=2, classification=True) for tree in TREES[name]]
    members = [Network(spec, seed, dtype="float64").train(X, Y, epochs=2) for seed, spec in enumerate(specs)]
    spec = Spec.from_json(joined_spec(specs).to_json())
    return members, spec, joined_state([each.state() for each in members])


def mean(members):
    return np.mean([each.predict(X) for each in members], axis=0)


@pytest.mark.parametrize("engine", ["compiled", "reference"])
@pytest.mark.parametrize("name", TREES)
def test_a_joined_network_gives_the_mean_of_its_members(name, engine):
    members, spec, state = trained(name)
    joined = Network(spec, engine=engine, dtype="float64").load_state(state)
    assert joined.predict(X) == pytest.approx(mean(members), abs=1e-12)
    assert joined.weights == sum(each.weights for each in members)


def test_onnx_runtime_agrees_on_a_joined_network():
    members, spec, state = trained("deep")
    session = onnx_session(to_onnx(Network(spec).load_state(state).planned()).SerializeToString())
    assert session.run(None, {"input": X.astype(np.float32)})[0] == pytest.approx(mean(members), rel=1e-4)


def test_training_a_joined_network_trains_each_member_as_if_alone():
    members, spec, state = trained("ffs1")
    joined = Network(spec, dtype="float64").load_state(state)
    before = joined.predict(X)
    for each in (joined, *members):
        each.train(X, Y, epochs=3, shuffle=False)
    assert joined.predict(X) == pytest.approx(mean(members), abs=1e-12)
    assert abs(joined.predict(X) - before).max() > 0.01
