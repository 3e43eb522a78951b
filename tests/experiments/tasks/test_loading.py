import dataclasses
import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from sklearn import datasets
from sklearn.preprocessing import StandardScaler
from table_files import animals, columns_of, save, task_of

from syntapse.experiments.tasks import Data, Encoding, TaskConfig, load_task
from syntapse.experiments.tasks.builtin import BUILT_IN
from syntapse.grammar.errors import InputError


@pytest.mark.parametrize("name", ["breast_cancer", "digits", "iris", "wine", "diabetes"])
def test_bundled_sets_are_scikit_learns(name):
    theirs = getattr(datasets, f"load_{name}")(**({"scaled": False} if name == "diabetes" else {}))
    ours = BUILT_IN[name](0)
    assert np.array_equal(ours.inputs, theirs.data)
    assert np.array_equal(ours.truth, theirs.target)
    assert list(ours.labels or []) == list(map(str, theirs.get("target_names", [])))


def test_a_bundled_set_is_scaled_by_its_training_rows():
    task = load_task(TaskConfig(name="breast_cancer"), 3)
    inputs = task.problem.train.inputs
    assert inputs.dtype == np.float32 and inputs.flags.c_contiguous
    assert np.allclose(inputs, StandardScaler().fit_transform(inputs), atol=1e-5)
    assert task.split == "341 training, 114 validation, 114 test rows, stratified by seed 3"
    assert (task.scored_on, task.problem.metric) == ("test", "accuracy")
    assert task.baseline == (task.test.truth == 1).mean()


def test_parity_has_every_pattern_and_only_a_training_score():
    task = load_task(TaskConfig(name="parity", bits=5), 0)
    rows = task.problem.train
    assert len(np.unique(rows.inputs, axis=0)) == 32
    assert np.array_equal((rows.inputs > 0).sum(1) % 2, rows.truth)
    assert (task.scored_on, task.baseline, task.final_rows) == ("training", 0.5, rows)


def test_two_spirals():
    points, truth, *_ = BUILT_IN["two_spirals"](0)
    assert points.shape == (194, 2)
    assert np.allclose(points[[0, 8, 96]], [[0, 6.5], [6, 0], [0, 0.5]])
    assert np.array_equal(points[truth == 0], -points[truth == 1])


def test_built_in_tasks_import_nothing_heavy():
    code = (
        "import sys; from syntapse.experiments.tasks import *; load_task(TaskConfig(name='iris'), 0);"
        "print({'sklearn', 'pandas', 'duckdb', 'scipy.stats'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_what_workers_are_sent_holds_no_test_row():
    task = load_task(TaskConfig(name="wine"), 0)
    sent = pickle.dumps(task.problem)
    assert all(row.tobytes() in sent for row in task.problem.validation.inputs)
    assert not any(row.tobytes() in sent for row in task.test.inputs)


def test_an_encoding_is_plain_json(tmp_path):
    encoding = task_of(tmp_path, animals()).encoding
    assert Encoding.from_data(json.loads(json.dumps(encoding.to_data(), allow_nan=False))) == encoding


def test_a_data_frame_gives_the_task_that_its_file_does(tmp_path):
    frame = pd.read_csv(save(tmp_path, animals()), parse_dates=["born"])
    expected = task_of(tmp_path, animals()).digest
    assert load_task(TaskConfig(target="label"), 0, Data(frame)).digest == expected
    assert load_task(TaskConfig(), 0, Data(frame.drop(columns="label"), frame["label"])).digest == expected
    assert load_task(TaskConfig(target="label"), 0, Data(frame.convert_dtypes())).digest == expected


def test_arrays_keep_every_column_and_the_users_own_parts():
    X, y = np.column_stack([np.arange(60) * 7 % 60, np.arange(60) % 7]), np.arange(60) % 2
    task = load_task(TaskConfig(), 0, Data(X[:30], y[:30], Data(X[30:50], y[30:50]), Data(X[50:], y[50:])))
    scaled = StandardScaler().fit(X[:30]).transform(X)
    for rows, part in (
        (task.problem.train, slice(30)),
        (task.problem.validation, slice(30, 50)),
        (task.test, slice(50, 60)),
    ):
        assert np.allclose(rows.inputs, scaled[part], atol=1e-6)
        assert np.array_equal(rows.truth, y[part])


def test_a_frames_categorical_numbers_are_categories():
    frame = pd.DataFrame({"zone": pd.Categorical([10, 20, 30] * 10)})
    task = load_task(TaskConfig(test=0), 0, Data(frame, np.arange(30.0)))
    assert columns_of(task)["zone"].categories == ("10", "20", "30")
    assert (task.scored_on, task.test) == ("validation", None)


def test_a_task_from_a_function_in_a_file(tmp_path):
    code = """
import numpy as np
def line(seed):
    x = np.random.default_rng(seed).random((40, 2))
    return x, x.sum(1)
"""
    save(tmp_path, code, "random.py")
    config = TaskConfig(function="random.py:line").anchored(tmp_path)
    task = load_task(config, 1)
    assert (task.name, task.problem.metric, task.problem.inputs) == ("line", "r2", 2)
    assert load_task(config, 1).digest == task.digest != load_task(config, 2).digest
    with pytest.raises(InputError, match="Did you mean 'line'"):
        load_task(TaskConfig(function="random.py:lin").anchored(tmp_path), 1)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("nowhere.py:f", "no file"),
        ("nowhere:f", "Can't import"),
        ("f", "module:function"),
        ("os:getcwd", "a data frame or Data, not str"),
    ],
)
def test_bad_functions(function, message):
    with pytest.raises(InputError, match=message):
        load_task(TaskConfig(function=function), 0)


def test_targets_of_another_length():
    data = Data(np.zeros((20, 2)), np.zeros(20))
    with pytest.raises(InputError, match="each of the 20 rows"):
        load_task(TaskConfig(), 0, dataclasses.replace(data, targets=np.zeros(19)))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"name": "breast-cancer"}, "Did you mean 'breast_cancer'"),
        ({"metric": "auc"}, "roc_auc"),
        ({"name": "xor", "table": "a.csv"}, "only one"),
        ({"name": "iris", "drop": ["x"]}, "built-in task takes only"),
        ({"validation": 0.5, "test": "0.5"}, "sum to under 1"),
        ({"encoding": "klingon"}, "no encoding"),
    ],
)
def test_bad_configs(keys, message):
    with pytest.raises(ValidationError, match=message):
        TaskConfig(**keys)


def test_with_no_guessing_a_frame_of_numbers_is_its_array():
    frame = pd.DataFrame({"time": np.arange(60.0), "patient_id": np.arange(60) // 2, "a": np.arange(60) % 7})
    digests = {
        load_task(TaskConfig(guess=False), 0, Data(inputs, np.arange(60) % 2)).digest
        for inputs in (frame, frame.to_numpy())
    }
    assert len(digests) == 1
