import contextlib
import dataclasses
import random

import numpy as np
import onnx
import pytest
from exporting import episode, grid_specs, predicting, window_specs
from oracles import onnx_session
from random_specs import random_spec
from textbook import Textbook, layered_body, random_body

from syntapse import InputError, Network, NetworkFailure, load_grammar

FFS1 = load_grammar("ffs1")


def run_exported(network, X):
    model = network.to_onnx()
    onnx.checker.check_model(model, full_check=True)
    session = onnx_session(model.SerializeToString())
    if not network.spec.remembers:
        return session.run(["output"], {"input": X})[0]
    state, outputs = np.zeros((2, session.get_inputs()[1].shape[1]), np.float32), []
    for x in X:  # beside another episode, which must not disturb it
        y, state = session.run(["output", "next_state"], {"input": np.stack([-x, x]), "state": state})
        outputs.append(y[1])
    return np.array(outputs)


def operators(graph):
    inner = (operators(each.g) for node in graph.node for each in node.attribute if each.name == "body")
    return {node.op_type for node in graph.node}.union(*inner)


def rows(network):
    return np.random.default_rng(0).uniform(-1, 1, (6, len(network.spec.ports("input")))).astype(np.float32)


@pytest.mark.parametrize("body", [random_body(random.Random(1), 12), layered_body(5, 1, 20)])
def test_onnx_runtime_agrees_with_the_textbook(body):
    network = Network(FFS1.specify(FFS1.parse(f"i o f s t z_a {body}"), inputs=4, outputs=3))
    X = rows(network)
    np.testing.assert_allclose(run_exported(network, X), Textbook(network).predict(X), rtol=1e-5)
    assert {node.op_type for node in network.to_onnx().graph.node} & {"MatMul", "ReduceSum"} == {"MatMul"}


def test_random_programs_are_exported_rightly_or_refused():
    exported = refused = 0
    for seed in range(80):
        network = Network(dataclasses.replace(random_spec(seed), budget=4), engine="reference")
        X = rows(network)
        try:
            found = run_exported(network, X)
        except InputError as error:
            assert "no fixed schedule" in str(error) or NetworkFailure.NO_OUTPUT in str(error)
            refused += 1
        else:
            np.testing.assert_allclose(found, network.predict(X), rtol=1e-4, atol=1e-6, err_msg=str(seed))
            exported += 1
    assert exported > 20
    assert refused > 0


def test_carried_memory_is_a_state_that_goes_in_and_comes_out():
    specs = {seed: dataclasses.replace(random_spec(seed, remembers=True, timed=True), budget=3) for seed in range(25)}
    sizes = []
    for seed, network, expected in predicting(specs):
        with contextlib.suppress(InputError):
            found = run_exported(network, episode(network))
            np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6, err_msg=str(seed))
            sizes.append(network.to_onnx().graph.input[1].type.tensor_type.shape.dim[1].dim_value)
    assert sum(size > 1 for size in sizes) > 5


def test_windows_are_convolutions_pooling_and_scans():
    used = set()
    for seed, network, expected in predicting(window_specs() | grid_specs()):
        np.testing.assert_allclose(run_exported(network, episode(network)), expected, atol=1e-5, err_msg=str(seed))
        used |= operators(network.to_onnx().graph)
    assert used >= {"Conv", "MaxPool", "AveragePool", "Scan"}
