import dataclasses
import random

import numpy as np
import onnx
import onnxruntime
import pytest
from random_specs import random_spec
from textbook import Textbook, layered_body, random_body

from syntapse import InputError, Network, NetworkFailure, load_grammar
from syntapse.interpreter.export.onnx import to_onnx

FFS1 = load_grammar("ffs1")


def run_exported(network, X):
    model = to_onnx(network.planned())
    onnx.checker.check_model(model, full_check=True)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(["output"], {"input": X})[0]


def rows(network):
    return np.random.default_rng(0).uniform(-1, 1, (6, len(network.spec.ports("input")))).astype(np.float32)


@pytest.mark.parametrize("body", [random_body(random.Random(1), 12), layered_body(5, 1, 20)])
def test_onnx_runtime_agrees_with_the_textbook(body):
    network = Network(FFS1.specify(FFS1.parse(f"i o f s t z_a {body}"), inputs=4, outputs=3))
    X = rows(network)
    np.testing.assert_allclose(run_exported(network, X), Textbook(network).predict(X), rtol=1e-5)
    assert {node.op_type for node in to_onnx(network.planned()).graph.node} & {"MatMul", "ReduceSum"} == {"MatMul"}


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
