"""Checks that the compiled engine does what the reference does."""

import numpy as np

from syntapse import Network, NetworkFailure


def outcome(network, X, Y, batch, epochs):
    """The lasting memory and the predictions after training, or the reason that there are none."""
    try:
        network.train(X, Y, epochs=epochs, batch=batch)
        return network.state() | {"predictions": network.predict(X)}
    except NetworkFailure as failure:
        return failure.reason


def assert_engines_agree(spec, batch, *, rows=5, epochs=1, seed=0, supervised=True, dtype="float64", tolerance=1e-9):
    """Returns the outcome that they agree on."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, len(spec.ports("input"))))
    Y = rng.uniform(0, 1, (rows, len(spec.ports("target")))) if supervised else None
    networks = [Network(spec, seed, engine, dtype) for engine in ("compiled", "reference")]
    compiled, reference = (outcome(network, X, Y, batch, epochs) for network in networks)
    if isinstance(compiled, str) or isinstance(reference, str):
        assert compiled == reference
        if reference != NetworkFailure.DIVERGED:  # it can't predict, but it has learned
            _assert_close(*(network.state() for network in networks), tolerance)
    else:
        _assert_close(compiled, reference, tolerance)
    return reference


def _assert_close(compiled, reference, tolerance):
    assert compiled.keys() == reference.keys()
    for name, expected in reference.items():
        np.testing.assert_allclose(compiled[name], expected, rtol=tolerance, atol=tolerance, err_msg=name)
