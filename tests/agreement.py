"""Checks that the compiled engine does what the reference does."""

import numpy as np

from syntapse import Network, NetworkFailure


def outcome(network, X, Y, batch, epochs):
    """The lasting memory and the predictions after training, or the reason that there are none."""
    try:
        network.train(X, Y, epochs=epochs, batch=batch)
        samples = {"samples": np.vstack(network.predict(X, sample=True))} if network.spec.remembers else {}
        return network.state() | {"predictions": np.vstack(network.predict(X))} | samples
    except NetworkFailure as failure:
        return failure.reason


def random_episodes(spec, count, steps, seed=0):
    """Of 1 to `steps` steps, about half of which have targets."""
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, steps + 1, count)
    X, Y = ([rng.random((length, len(spec.ports(port)))) for length in lengths] for port in ("input", "target"))
    return [2 * x - 1 for x in X], [np.where(rng.random((len(y), 1)) < 0.5, y, np.nan) for y in Y]


def assert_engines_agree(
    spec, batch, *, rows=5, steps=None, epochs=1, seed=0, supervised=True, dtype="float64", tolerance=1e-9
):
    """Returns the outcome that they agree on. With `steps`, the rows are episodes of at most so many."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, len(spec.ports("input"))))
    Y = rng.uniform(0, 1, (rows, len(spec.ports("target"))))
    X, Y = random_episodes(spec, rows, steps, seed) if steps else (X, Y)
    Y = Y if supervised else None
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
