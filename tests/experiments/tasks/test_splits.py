import numpy as np
import pytest

from syntapse.experiments.tasks.splits import divide
from syntapse.grammar.errors import InputError

SHARES = (0.2, 0.2)


@pytest.mark.parametrize("seed", range(10))
def test_every_class_trains_and_each_part_has_its_share(seed):
    rng = np.random.default_rng(seed)
    sizes = np.array([1, 2, 5, *rng.integers(10, 300, 3)])
    strata = rng.permutation(np.repeat(np.arange(6), sizes))
    split = divide(len(strata), SHARES, seed, strata)
    counts = np.array([np.bincount(strata[split == part], minlength=6) for part in range(3)])
    assert counts[0].all()
    assert abs(counts - np.outer([0.6, 0.2, 0.2], sizes)).max() < 2.5
    assert abs(counts.sum(1) - np.array([0.6, 0.2, 0.2]) * sizes.sum()).max() <= 1


def test_the_seed_decides():
    assert (divide(50, SHARES, 1) == divide(50, SHARES, 1)).all()
    assert (divide(50, SHARES, 1) != divide(50, SHARES, 2)).any()


@pytest.mark.parametrize("seed", range(10))
def test_groups_never_straddle_and_no_part_is_empty(seed):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(3 + seed), rng.integers(1, 10, 3 + seed) ** 3))
    times = rng.random(len(groups)) if seed % 2 else None
    split = divide(len(groups), SHARES, seed, rng.integers(2, size=len(groups)), groups, times)
    assert set(split) == {0, 1, 2}
    assert len(set(zip(groups, split, strict=True))) == 3 + seed


def test_later_rows_are_held_out_and_equal_times_stay_together():
    times = np.random.default_rng(0).integers(20, size=200).astype(float)
    split = divide(200, SHARES, 0, times=times)
    assert times[split == 0].max() < times[split == 1].min() <= times[split == 1].max() < times[split == 2].min()


def test_too_few_groups():
    with pytest.raises(InputError, match="only 2 different groups"):
        divide(20, SHARES, 0, groups=np.arange(20) % 2)
