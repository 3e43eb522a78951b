import numpy as np
import pytest
from scipy.optimize import rosen

from syntapse.evolve.strategy import MOST_CORRELATED, Strategy


def minimised(function, size, generations, sigma=0.5):
    strategy = Strategy(np.zeros(size), sigma, 16, np.random.default_rng(0))
    for _ in range(generations):
        strategy.tell(-function(strategy.ask()))
    return strategy.mean


def test_it_follows_rosenbrocks_valley_in_the_published_number_of_evaluations():
    """Hansen's CMA-ES takes about 6,000 in ten dimensions."""
    assert minimised(lambda vectors: rosen(vectors.T), 10, 480) == pytest.approx(np.ones(10), abs=1e-4)


def test_many_weights_adapt_their_own_scales():
    scales = np.logspace(0, 2, size := MOST_CORRELATED + 1)
    found = minimised(lambda vectors: np.square(scales * (vectors - 1)).sum(axis=1), size, 2000)
    assert found == pytest.approx(np.ones(size), abs=1e-2)


def test_it_leaves_a_plateau_and_avoids_nan():
    def function(vectors):
        distance = np.minimum(np.abs(vectors[:, 0] - 3), 2.5)
        return np.where(vectors[:, 1] > 0.05, np.nan, distance)

    assert minimised(function, 2, 60, sigma=0.001)[0] == pytest.approx(3, abs=0.01)


@pytest.mark.parametrize("size", [1, 3])
def test_it_stays_finite_long_after_it_has_converged(size):
    for function in (lambda x: np.abs(x.astype(np.float32) - 1).sum(axis=1), lambda x: 0 * x[:, 0]):
        assert np.isfinite(minimised(function, size, 2500)).all()
