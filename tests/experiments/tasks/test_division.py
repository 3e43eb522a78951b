"""Which columns are inputs, and which rows stay together."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier
from table_files import columns_of

from syntapse.experiments.tasks import Data, TaskConfig, load_task

NOISE = np.random.default_rng(0).normal(size=(240, 3))
SUBJECTS = np.arange(240) // 6
COINS = np.random.default_rng(1).integers(2, size=240)


def task_of(columns, targets, **options):
    return load_task(TaskConfig(**options), 0, Data(pd.DataFrame(columns), targets))


def parts(task):
    return task.problem.train, task.problem.validation, task.test


def assert_no_row_is_seen_before_it_is_scored(task):
    def distinct(rows):
        return {row.tobytes() for row in rows.inputs}

    divided = task.problem.folds(9)
    assert len(divided) > 2
    for fold in divided:
        assert distinct(fold.train).isdisjoint(distinct(fold.validation))
        assert distinct(task.test).isdisjoint(distinct(fold.train) | distinct(fold.validation))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("cure_time", np.sort(np.exp(NOISE[:, 0]))),
        ("time", np.sort(np.exp(NOISE[:, 0]))),
        ("angle", np.arange(240)),
        ("atomic_number", np.arange(240) + 1),
        ("price_index", np.arange(240) + 90),
        ("number", np.arange(240) ** 2),
        ("hour", np.arange(240) % 24),
        ("day", np.arange(240) // 24),
        ("population", np.arange(240) * 10**6 + 10**9),
        ("region_id", np.arange(240) % 6),
        ("patient_age", SUBJECTS),
        ("subject", np.array(["art", "maths", "music", "latin", "greek", "law"])[np.arange(240) % 6]),
    ],
)
def test_a_column_is_an_input_whatever_its_name_and_order(name, values):
    task = task_of({name: values, "x": NOISE[:, 1]}, NOISE[:, 2])
    assert name in columns_of(task)
    assert task.split.endswith("at random by seed 0")


@pytest.mark.parametrize("name", ["id", "Row", "S.No", "#", "index", "case_number", "PassengerId"])
def test_a_column_that_numbers_the_rows_is_no_input(name):
    assert list(columns_of(task_of({name: np.arange(240) + 1, "x": NOISE[:, 0]}, COINS))) == ["x"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("patient_id", 1000 + SUBJECTS),
        ("case_no", SUBJECTS),
        ("subject#", SUBJECTS // 5),
        ("Participant", [f"P{number:03}" for number in SUBJECTS]),
        ("deviceID", [f"box-{number}" for number in SUBJECTS]),
    ],
)
def test_a_subject_stays_in_one_part_and_fold_and_out_of_the_model(name, values):
    task = task_of({name: values, "x": NOISE[SUBJECTS, 0], "nick": [f"n{n}" for n in SUBJECTS]}, COINS[SUBJECTS])
    assert list(columns_of(task)) == ["x"]
    assert f"keeping each '{name}' together" in task.split
    assert_no_row_is_seen_before_it_is_scored(task)
    assert name in columns_of(task_of({name: values, "x": NOISE[:, 0]}, COINS, categories=name))


def test_crossed_identifiers_cant_both_stay_together():
    task = task_of({"user_id": SUBJECTS, "film_id": np.arange(240) % 41, "x": NOISE[:, 0]}, COINS)
    assert task.split.endswith("keeping each 'user_id' together")
    assert "Rows of one 'film_id' are in several parts" in " ".join(task.notes)


@pytest.mark.parametrize("inputs", [NOISE, np.random.default_rng(2).integers(2, size=(240, 10))])
def test_copies_stay_in_one_part_and_fold_though_their_numbers_differ(inputs):
    rows = np.random.default_rng(0).permutation(240) % 60
    columns = {f"x{number}": column[rows] for number, column in enumerate(inputs.T)}
    assert_no_row_is_seen_before_it_is_scored(task_of(columns | {"id": np.arange(240)}, COINS[rows]))


def test_where_inputs_have_few_combinations_all_are_learned():
    task = task_of({"a": np.arange(240) % 4, "b": np.arange(240) // 40}, np.arange(240) % 2)
    assert len(np.unique(task.problem.train.inputs, axis=0)) == 24


@pytest.mark.parametrize("name", ["timestamp", "t"])
@pytest.mark.parametrize("labels", [np.arange(240) // 48, np.arange(240) // 24 % 5])
def test_the_end_of_each_class_is_held_out_when_classes_come_in_stretches(name, labels):
    task = task_of({name: np.arange(240) * 20, "x": 1000 * labels + np.arange(240)}, labels)
    train, validation, test = parts(task)
    assert list(columns_of(task)) == ["x"]
    for label in range(5):
        early, middle, late = (rows.inputs[rows.truth == label] for rows in (train, validation, test))
        assert early.max() < middle.min() <= middle.max() < late.min()


def test_a_class_that_only_comes_late_or_in_one_group_is_learned():
    late = np.where(np.arange(240) > 200, 2 * COINS, COINS)
    assert task_of({"timestamp": np.arange(240), "x": NOISE[:, 0]}, late).problem.outputs == 3
    for row in range(1, 240, 24):
        rare = np.where(np.arange(240) == row, 2, COINS)
        assert task_of({"patient": SUBJECTS, "x": NOISE[:, 0]}, rare).problem.outputs == 3


@pytest.mark.parametrize(
    ("step", "label", "unix"),
    [
        ("1h", lambda when: when.hour // 12, False),
        ("1h", lambda when: when.hour // 12, True),
        ("1D", lambda when: when.day_of_week // 5, False),
        ("11D", lambda when: when.month // 7, False),
    ],
)
def test_a_date_gives_the_hour_weekday_and_season(step, label, unix):
    when = pd.date_range("2020-01-01", periods=240, freq=step)
    train, _, test = parts(task_of({"timestamp": when.as_unit("ms").asi8 if unix else when}, np.asarray(label(when))))
    assert KNeighborsClassifier(1).fit(train.inputs, train.truth).score(test.inputs, test.truth) > 0.85


@pytest.mark.parametrize("values", [[f"K{number:03}" for number in SUBJECTS], 1000 + 13 * SUBJECTS])
def test_subjects_are_found_under_any_name(values):
    columns = {"cow": values, "x": NOISE[SUBJECTS, 0] + NOISE[:, 1] / 20}
    task = task_of(columns, COINS[SUBJECTS])
    assert task.split.endswith("keeping each 'cow' together")
    assert [len(rows) % 6 for rows in parts(task)] == [0, 0, 0]
    assert set(task.problem.train.groups).isdisjoint(task.test.groups)
    assert ("cow" in columns_of(task)) == isinstance(values, np.ndarray)
    assert task_of(columns, COINS[SUBJECTS], categories="cow").split.endswith("by seed 0")


@pytest.mark.parametrize(
    ("values", "x", "labels"),
    [
        ([f"town {number}" for number in SUBJECTS], NOISE[:, 0], COINS[SUBJECTS]),
        ([f"town {number}" for number in SUBJECTS], SUBJECTS + NOISE[:, 0], COINS),
        ([f"kind {number}" for number in SUBJECTS], SUBJECTS + NOISE[:, 0], SUBJECTS),
        (SUBJECTS, SUBJECTS + NOISE[:, 0], SUBJECTS > 15),
    ],
)
def test_a_category_or_a_measurement_is_not_taken_for_a_subject(values, x, labels):
    task = task_of({"a": values, "x": x}, labels, kind="classification")
    assert task.split.endswith("by seed 0") and "a" in columns_of(task)


@pytest.mark.parametrize(("width", "rows"), [(1, np.arange(240) % 60), (3, np.maximum(np.arange(240), 30))])
def test_copies_of_a_measurement_stay_together_however_narrow_or_common(width, rows):
    assert_no_row_is_seen_before_it_is_scored(task_of(NOISE[rows, :width], COINS[rows]))
