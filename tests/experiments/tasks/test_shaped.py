import tracemalloc

import numpy as np
import pandas as pd
import pytest
from signals import bumps, parts_of, task_of

from syntapse.experiments.tasks import Data
from syntapse.grammar.errors import InputError


@pytest.mark.parametrize("shape", [(12, 2), (5, 4, 3)])
def test_each_channel_is_scaled_as_one_by_the_training_rows(shape):
    (X, y), (X_test, y_test) = bumps(60, shape), bumps(20, shape, seed=1)
    X[:, 0] += 0.5
    task = task_of(Data(X, y, test=Data(X_test, y_test)), validation=0)
    axes = tuple(range(X.ndim - 1))
    assert (task.problem.shape, task.grammar, len(task.encoding.columns)) == (shape, "grid", shape[-1])
    assert task.test.inputs == pytest.approx(((X_test - X.mean(axes)) / X.std(axes)).reshape(20, -1), abs=1e-5)


def test_a_missing_value_is_its_channels_mean():
    X, y = bumps()
    X[::2, 3:5, 1] = np.nan
    task = task_of((X, y), validation=0, test=0)
    assert not task.problem.train.inputs.reshape(X.shape)[::2, 3:5, 1].any()
    assert task_of((np.nan_to_num(X, nan=-9), y), validation=0, test=0, missing="-9").digest == task.digest


def test_a_list_or_a_target_for_each_step_makes_episodes():
    X, y = bumps()
    assert task_of((X, X[..., :1])).grammar == task_of((list(X), y)).grammar == "online"
    assert task_of((X, list(y))).digest == task_of((X, y[:, None])).digest == task_of((X, y)).digest


def test_every_way_to_save_images_gives_the_same_task(tmp_path):
    X, y = bumps(40, (4, 3, 1))
    X = (20 * X).astype(np.uint8)
    pixels = pd.DataFrame(X.reshape(40, -1)).add_prefix("pixel")
    pixels.assign(label=y, id=np.arange(40)).to_csv(tmp_path / "a.csv", index=False)
    pixels.assign(label=y).to_csv(tmp_path / "b.csv", index=False, header=False)
    np.savez(tmp_path / "c.npz", X, y)
    np.savez_compressed(tmp_path / "d.npz", images=X[..., 0], digit=y, label=y[::-1])
    targets = {"a.csv": "label", "b.csv": "last", "c.npz": None, "d.npz": "digit"}
    tasks = [task_of(table=str(tmp_path / file), target=target, shape="4x3") for file, target in targets.items()]
    assert {task.digest for task in tasks} == {task_of((X, y)).digest}
    assert {task.problem.shape for task in tasks} == {(4, 3, 1)}


def test_an_archives_own_test_rows_are_kept(tmp_path):
    X, y = bumps()
    np.savez(tmp_path / "data.npz", x_train=X[:100], y_train=y[:100], x_test=X[100:], y_test=y[100:])
    assert task_of(table=str(tmp_path / "data.npz")).test.truth.tolist() == (y[100:] == "up").tolist()


@pytest.mark.parametrize(
    ("option", "shape"),
    [(24, (24, 2)), ("24x2", (24, 2)), ("8 × 6", (8, 6, 1)), ("4x4", (4, 4, 3)), ([2, 6, 4], (2, 6, 4))],
)
def test_the_option_may_leave_the_channels_out(option, shape):
    X, y = bumps(20, (48, 1))
    assert task_of((X[..., 0], y), shape=option).problem.shape == shape


@pytest.mark.parametrize(
    ("shape", "keys", "message"),
    [
        ((3, 40), {}, r"order must be \(rows, steps, channels\).*'shape' to 3\."),
        ((3, 8, 8), {}, r"order must be \(rows, height, width, channels\)"),
        ((192,), {"shape": "3x8x8"}, "Order the columns by position"),
        ((50,), {"shape": "7x7"}, "50 columns of inputs, which the shape 7x7 doesn't fit"),
        ((2, 12), {"shape": "12x2"}, "Channels come last"),
        ((4, 4, 4, 1), {}, r"must be \(rows, steps, channels\) or"),
        ((12, 2), {"group": "subject"}, "is an array"),
        ((12, 2), {"shape": "12 by 2"}, "as in 64 or 64x3"),
        ((12, 2), {"window": 4}, "in series already"),
    ],
)
def test_a_wrong_shape_is_refused(shape, keys, message):
    with pytest.raises(InputError, match=message):
        task_of((np.random.default_rng(0).random((20, *shape)), np.arange(20) % 2), **keys)


def test_the_option_confirms_an_order_that_looks_wrong():
    X = np.random.default_rng(0).random((20, 3, 40))
    assert task_of((X, np.arange(20) % 2), shape=3).problem.shape == (3, 40)


def test_bad_values_and_files_are_refused(tmp_path):
    X, y = bumps()
    np.savez(tmp_path / "names.npz", a=X, b=y)
    np.savez(tmp_path / "objects.npz", X=X, y=y.astype(object))
    (tmp_path / "cut.npz").write_bytes((tmp_path / "names.npz").read_bytes()[:500])
    for file, message in {"names": "'a', 'b', but needs", "objects": "Python objects", "cut": "can't be read"}.items():
        with pytest.raises(InputError, match=message):
            task_of(table=str(tmp_path / f"{file}.npz"))
    with pytest.raises(InputError, match="each of the 120 rows"):
        task_of((X, y[1:]))
    with pytest.raises(InputError, match="must be one column"):
        task_of((X, np.eye(2)[np.arange(120) % 2]))
    X[7, 2, 1] = np.inf
    with pytest.raises(InputError, match=r"\[7, 2, 1\] is infinite"):
        task_of((X, y))


def values_by_part(task):
    return [set(rows.inputs.ravel().tolist()) for rows in parts_of(task)]


def test_copies_stay_in_one_part_and_one_fold():
    X, y = bumps(40, (6, 1))
    task = task_of((np.tile(X, (3, 1, 1)), np.tile(y, 3)))
    train, validation, test = values_by_part(task)
    assert not (train & validation or train & test or validation & test)
    for fold in task.problem.folds(4):
        assert set(fold.train.inputs.ravel()).isdisjoint(fold.validation.inputs.ravel())


@pytest.mark.parametrize(("hop", "repeats"), [(1, 1), (5, 1), (8, 2)])
def test_windows_that_the_user_slid_share_no_step_between_parts(hop, repeats):
    X = np.lib.stride_tricks.sliding_window_view(np.random.default_rng(0).random(1500), 16)[::hop, :, None]
    task = task_of((X.repeat(repeats, 0), (3 * np.arange(len(X)) // len(X)).repeat(repeats)))
    train, validation, test = values_by_part(task)
    assert not (train & validation or train & test or validation & test)
    assert task.problem.most_folds == 1
    assert all(set(rows.truth) == {0, 1, 2} for rows in parts_of(task))


def test_a_large_array_is_never_held_as_float64(monkeypatch):
    monkeypatch.setattr("syntapse.experiments.tasks.channels.VALUES_AT_ONCE", 2**14)
    X = np.random.default_rng(0).integers(256, size=(1000, 28, 28, 1), dtype=np.uint8)
    task_of((X[:20], np.arange(20) % 2))
    tracemalloc.start()
    task_of((X, np.arange(1000) % 2))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * 4 * X.size
