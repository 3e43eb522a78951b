import numpy as np
import pandas as pd
import pytest
from signals import parts_of, sensor_log, task_of

from syntapse.grammar.errors import InputError

WINDOW = 8
SIGNALS = np.random.default_rng(0).permutation(400)
ONE_SUBJECT = [("s1", "walk"), ("s1", "run"), ("s1", "fall")]
MANY = [(f"s{number}", activity) for number in range(6) for activity in ("walk", "run")]


def numbered(log):
    """Each row has a signal of its own, so a window shows which rows it holds."""
    return log.assign(x=SIGNALS[: len(log)] + 0.5)


def windowed(log, **keys):
    return task_of(log, **{"target": "activity", "window": WINDOW} | keys)


def rows_in(task, rows):
    (column,) = task.encoding.columns
    return SIGNALS.argsort()[np.floor(rows.inputs * column.scale + column.centre).astype(int)]


def alternating():
    return sensor_log([("s1", activity) for activity in ("walk", "run") * 10], 20)


@pytest.mark.parametrize(
    ("log", "keys", "manner"),
    [
        (sensor_log(ONE_SUBJECT), {}, "in order within each class"),
        (alternating(), {"validation": 0.1, "test": 0.1}, "in order"),
        (sensor_log(MANY, 30), {}, "keeping each 'subject' together"),
        (sensor_log(MANY, 30).rename(columns={"subject": "take"}), {"episode": "take"}, "keeping each 'take' together"),
        (sensor_log(MANY[:6], 30), {"group": "subject"}, "keeping each 'subject' together"),
    ],
)
def test_no_row_is_in_two_parts_or_folds_and_every_class_is_in_each(log, keys, manner):
    task = windowed(numbered(log), **keys)
    assert task.split.endswith(manner)
    test = set(rows_in(task, task.test).ravel())
    for fold in task.problem.folds(5):
        train, validation = (set(rows_in(task, rows).ravel()) for rows in (fold.train, fold.validation))
        assert not (train & validation or train & test or validation & test)
    for rows in parts_of(task):
        labels, held = np.array(task.encoding.target.labels)[rows.truth], rows_in(task, rows)
        assert labels.tolist() == log.activity[held[:, -1]].tolist()
        assert set(labels) == set(log.activity)
        assert np.isin(np.diff(held), (0, 1)).all()


@pytest.mark.parametrize(
    "times",
    [np.tile(np.arange(50), 4) / 50, np.arange(200) / 50 + 60 * (np.arange(200) // 50)],
    ids=["restart", "pause"],
)
def test_no_window_crosses_a_break_in_time(times):
    log = numbered(sensor_log([("s1", "walk"), ("s1", "run")] * 4, 25)).assign(time=times)
    task = windowed(log, validation=0, test=0)
    ends = np.arange(200)[:, None]
    assert rows_in(task, task.problem.train).tolist() == np.maximum(ends + np.arange(-7, 1), ends // 50 * 50).tolist()


@pytest.mark.parametrize("column", ["subject", "Session", "device_id"])
def test_no_window_crosses_from_one_of_a_few_recordings_to_the_next(column):
    log = numbered(sensor_log(MANY[:4], 25)).rename(columns={"subject": column})
    task = windowed(log.assign(sample_id=np.arange(100) % 50), validation=0, test=0)
    ends = np.arange(100)[:, None]
    assert rows_in(task, task.problem.train).tolist() == np.maximum(ends + np.arange(-7, 1), ends // 50 * 50).tolist()
    with pytest.raises(InputError, match="longest recording of the data has 50"):
        windowed(log, window=64)


def test_the_order_in_which_a_log_is_saved_changes_nothing():
    log = sensor_log(MANY, 30)
    interleaved = log.iloc[np.argsort(np.arange(len(log)) % 60, kind="stable")]
    assert windowed(interleaved).test.inputs == pytest.approx(windowed(log).test.inputs, abs=1e-6)
    log = sensor_log(ONE_SUBJECT)
    for saved, keys in ((log[::-1], {}), (log.sample(frac=1, random_state=0), {"time": "time"})):
        assert windowed(saved, **keys).test.inputs == pytest.approx(windowed(log).test.inputs, abs=1e-6)


def test_a_class_shorter_than_the_window_is_learned_and_survives_thinning(monkeypatch):
    monkeypatch.setattr("syntapse.experiments.tasks.windowed.MOST_VALUES", 32 * 100)
    log = pd.concat([sensor_log([stretch], rows) for stretch, rows in zip(ONE_SUBJECT, (900, 900, 20), strict=True)])
    task = windowed(log.drop(columns="time"), window=32)
    assert all(set(rows.truth) == {0, 1, 2} for rows in parts_of(task))
    assert len(task.problem.train) < 300


def test_rows_with_no_target_are_still_steps():
    log = numbered(alternating())
    task = windowed(log.assign(activity=log.activity.where(log.index % 10 == 9)), validation=0, test=0)
    assert rows_in(task, task.problem.train).tolist() == np.arange(400).reshape(40, 10)[:, 2:].tolist()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"window": 400}, "longest recording of the data has 300"),
        ({"shuffle": True}, "flatter"),
        ({"shape": 4}, "no 'window'"),
    ],
)
def test_what_cant_work_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        windowed(sensor_log(ONE_SUBJECT), **keys)
