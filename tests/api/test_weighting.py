import numpy as np
import pytest

from syntapse.api.weighting import repeated_rows

X, Y = np.random.default_rng(0).normal(size=(500, 2)), np.arange(500) % 3


@pytest.mark.parametrize("weight", [1, 0.1, 1e300])
def test_equal_weights_leave_the_rows_as_they_are(weight):
    assert np.array_equal(repeated_rows(X, Y, np.full(500, float(weight))), np.arange(500))


def test_whole_weights_are_exact():
    weights = np.arange(500.0) % 30
    assert np.array_equal(np.bincount(repeated_rows(X, Y, weights)), weights)


@pytest.mark.parametrize("spread", [0.1, 1, 5])
def test_other_weights_are_met_to_within_a_row_for_each_row_and_class(spread):
    weights = np.random.default_rng(1).lognormal(0, spread, 500)
    counts = np.bincount(repeated_rows(X, Y, weights), minlength=500)
    excess = counts - weights * counts.sum() / weights.sum()
    assert 500 <= counts.sum() <= 2000
    assert abs(excess).max() < 1.1 and abs(np.bincount(Y, excess)).max() < 1.5


def test_a_class_of_little_weight_keeps_a_row():
    assert set(Y[repeated_rows(X, Y, np.where(Y, 1, 1e-9))]) == {0, 1, 2}
