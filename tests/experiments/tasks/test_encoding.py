import numpy as np
import pandas as pd
import pytest

from syntapse.experiments.tasks import Data, TaskConfig, load_task
from syntapse.experiments.tasks.encoding import NumberColumn, Quantity, encode
from syntapse.grammar.errors import InputError

X = np.random.default_rng(0).normal(size=60)


def test_a_far_input_is_held_near_the_training_range():
    column = NumberColumn.of("x", np.array([0.0, 10.0]))
    inputs = encode([column], {"x": np.array([-1e9, 12, 1e9])}, slice(None))
    assert (5 + 5 * inputs[:, 0]).tolist() == pytest.approx([-5, 12, 15])


def test_years_later_a_date_is_encoded_as_the_last_of_its_weekday():
    days = pd.date_range("2024-03-01", periods=60)
    encoding = load_task(TaskConfig(validation=0, test=0), 0, Data(pd.DataFrame({"sold": days}), X)).encoding
    last, later = encoding.encode({"sold": days[-1].timestamp() + np.array([0, 170 * 7 * 86400])})
    assert len(last) == 3 and np.array_equal(last, later)


@pytest.mark.parametrize("knee", [None, 0.1])
def test_a_positive_target_is_never_predicted_below_zero_nor_absurdly(knee):
    target = Quantity.of("cost", np.array([1.0, 2.0, 101.0]), knee)
    assert target.decode(np.array([[-1e9], [1e9]]), bounded=False).tolist() == [0, 201]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("input_scale", "target_scale"), [(1e-200, 1e-100), (1e140, 1e140)])
def test_the_scale_of_a_column_changes_nothing(input_scale, target_scale):
    plain, scaled = (
        load_task(TaskConfig(), 0, Data(X * first, np.exp(X) * second)).problem
        for first, second in ((1, 1), (input_scale, target_scale))
    )
    assert np.allclose(scaled.train.inputs, plain.train.inputs)
    assert np.allclose(scaled.targets(False), plain.targets(False))
    assert scaled.baseline(scaled.validation) == pytest.approx(plain.baseline(plain.validation))


def test_a_target_too_small_to_square_is_refused():
    with pytest.raises(InputError, match="smaller unit"):
        load_task(TaskConfig(), 0, Data(X, X * 1e-200))
