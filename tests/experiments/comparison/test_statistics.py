import math
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from syntapse.experiments.comparison.statistics import estimate, holm, paired_test


@pytest.mark.parametrize("count", [2, 3, 10, 200])
def test_without_resplits_it_is_the_paired_t_test(count):
    a, b = np.random.default_rng(count).normal(size=(2, count))
    ours, theirs = estimate((a - b).tolist()), stats.ttest_rel(a, b)
    assert ours.p == pytest.approx(theirs.pvalue)
    assert ours.interval == pytest.approx(tuple(theirs.confidence_interval()))


def test_the_correction_widens_the_error_as_worked_by_hand():
    # Mean 3 and variance 2.5, so the error is √(2.5 × (1/5 + 1/4)) = 1.0607. Tables give t(4) = 2.776 at 95%.
    ours = estimate([1, 2, 3, 4, 5], overlap=1 / 4)
    assert ours.interval == pytest.approx((3 - 2.776 * 1.0607, 3 + 2.776 * 1.0607), abs=1e-3)
    sine = math.sin(math.atan(3 / math.sqrt(1.125) / 2))  # at 4 degrees of freedom, t has a closed form
    assert ours.p == pytest.approx(1 - sine * (3 - sine**2) / 2)


def test_resplits_of_one_table_need_the_correction():
    """Two rules that are equally good, each right on its own random rows of a table of 100."""
    rng, alarms = np.random.default_rng(0), np.zeros(2)
    for _ in range(400):
        gain = np.subtract(*(rng.random((2, 100)) < 0.8).astype(float))
        differences = [rng.choice(gain, 20, replace=False).mean() for _ in range(10)]
        alarms += [estimate(differences, overlap).p < 0.05 for overlap in (0, 20 / 80)]
    plain, corrected = alarms / 400
    assert plain > 0.15 and 0.02 < corrected < 0.08


def test_differences_with_no_spread():
    assert estimate([0.0] * 7) == (0, (0, 0), 1) and estimate([0.0]) == (0, None, 1)
    assert estimate([0.3]) == (0.3, None, None) and estimate([]) == (None, None, None)
    rounded_apart = [0.3 - 0.2, 0.8 - 0.7, 0.1]
    assert estimate(rounded_apart).p is None
    assert paired_test(rounded_apart).p == pytest.approx(2 * stats.t.sf(math.sqrt(3), 2))
    assert paired_test([0.0] * 7, 1 / 4, 1 / 30) == (0, (0, 0), 1) and paired_test([]) == (None, None, None)


@pytest.mark.parametrize("step", [1 / 30, None])
def test_one_more_row_in_each_of_six_resplits_is_no_evidence(step):
    equal, improved = (paired_test([1 / 30] * 5 + [last / 30], 1 / 4, step) for last in (1, 5))
    assert equal.p == pytest.approx(2 * stats.t.sf(1 / math.sqrt(1 / 6 + 1 / 4), 5))
    assert equal.p > improved.p > 0.05 and equal.interval[0] < 0


@pytest.mark.parametrize("overlap", [0, 1 / 4])
def test_a_larger_lead_a_smaller_spread_or_more_repeats_never_raise_p(overlap):
    rng = np.random.default_rng(0)
    for _ in range(100):
        spread = rng.integers(0, rng.integers(1, 6), 6) / 30
        lead, spread = spread.mean() + rng.integers(3) / 30, spread - spread.mean()
        stronger = [lead + spread + 1 / 30, lead + spread / 2, lead + 0 * spread, np.tile(lead + spread, 2)]
        p = paired_test((lead + spread).tolist(), overlap, 1 / 30).p
        assert all(paired_test(each.tolist(), overlap, 1 / 30).p <= p + 1e-12 for each in stronger)


def test_equally_good_rules_that_seldom_disagree_are_seldom_told_apart():
    rng, alarms = np.random.default_rng(1), 0
    for _ in range(400):
        gain = rng.choice([-1, 0, 1], 150, p=[0.02, 0.96, 0.02])
        alarms += paired_test([rng.choice(gain, 30, replace=False).mean() for _ in range(6)], 1 / 4, 1 / 30).p < 0.05
    assert alarms <= 20


@pytest.mark.parametrize("seed", range(20))
def test_holm_is_the_closed_test_of_bonferroni(seed):
    ps = (np.random.default_rng(seed).random(5) ** 3).round(2).tolist()
    subsets = [each for size in range(1, 6) for each in combinations(range(5), size)]
    closed = [max(min(1, len(each) * min(ps[i] for i in each)) for each in subsets if own in each) for own in range(5)]
    assert holm(ps) == pytest.approx(closed)


def test_a_missing_test_does_not_count():
    assert holm([0.01, None, 0.5]) == [0.02, None, 0.5]
