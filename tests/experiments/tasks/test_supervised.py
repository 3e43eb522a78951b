import numpy as np
import pandas as pd
import pytest

from syntapse.experiments.tasks import Data, TaskConfig, load_task

FRAME = pd.DataFrame({"x": np.random.default_rng(0).normal(size=100), "team": np.arange(100) % 20})
LABELS = np.arange(100) < 25


def problem(source=None, **keys):
    return load_task(TaskConfig(**keys), 0, source or Data(FRAME, LABELS)).problem


def named(rows):
    return sorted(map(tuple, rows.inputs.tolist()))


def test_every_row_validates_once_and_never_where_it_trains():
    everything, divided = named(problem().whole().train), problem().folds(99)
    assert len(divided) == 4 and len(everything) == 80
    assert sorted(row for each in divided for row in named(each.validation)) == everything
    for each in divided:
        assert sorted(named(each.train) + named(each.validation)) == everything
        assert each.validation.truth.mean() == 0.25


@pytest.mark.parametrize("keys", [{"time": "team"}, {"validation": 0}])
def test_a_split_that_was_not_drawn_at_random_is_kept(keys):
    assert len(problem(**keys).folds(4)) == 1


def test_a_users_own_validation_rows_are_kept():
    assert len(problem(Data(FRAME[::2], LABELS[::2], validation=Data(FRAME[1::2], LABELS[1::2]))).folds(4)) == 1


def test_thinning_keeps_the_shares_of_the_classes():
    thin = problem().thinned(20)
    assert (len(set(named(thin.train))), thin.train.truth.mean()) == (20, 0.25)
    assert named(thin.validation) == named(problem().validation)
