import json
import pickle

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from table_files import animals, changed, save

from syntapse.api.estimators import EvolvedClassifier, EvolvedRegressor

QUICK = {"generations": 2, "random_state": 0, "options": {"search.population": 8}}


@parametrize_with_checks([each(**QUICK | {"generations": 1}) for each in (EvolvedClassifier, EvolvedRegressor)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture
def zoo(tmp_path):
    return pd.read_csv(
        save(tmp_path, changed(animals(100), "weight", lambda _: "", only=range(9))), parse_dates=["born"]
    )


def test_a_data_frame_with_text_dates_and_gaps(zoo):
    X, y = zoo.drop(columns="label"), zoo["label"]
    model = EvolvedClassifier(**QUICK).fit(X, y)
    assert list(model.feature_names_in_) == list(X)
    assert model.score(X, y) > 0.7
    assert model.n_weights_ == model.model_.network().weights
    assert list(model.model_.predict(X)) == list(model.predict(X))
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X))
    with pytest.warns(UserWarning, match="feature names"):
        assert np.array_equal(model.predict_proba(X.to_numpy()), model.predict_proba(X))


def test_the_command_line_finds_the_same_network(zoo, tmp_path, syntapse):
    model = EvolvedRegressor(**QUICK).fit(zoo.drop(columns="length"), zoo["length"])
    flags = "--target length --test 0 --generations 2 --set search.population=8 --workers 1 --json"
    flags += " --set task.guess=false"
    _, out, _ = syntapse("fit", str(tmp_path / "table.csv"), "--out", str(tmp_path / "run"), *flags.split())
    summary = json.loads(out)
    assert (summary["tree"], summary["history"]) == (model.tree_, model.summary_["history"])


def test_in_a_pipeline_and_cross_validation():
    pipeline = make_pipeline(PCA(2), EvolvedClassifier(**QUICK))
    assert cross_val_score(pipeline, *load_iris(return_X_y=True), cv=3).mean() > 0.8


def test_labels_that_a_table_would_merge_or_skip_stay_apart():
    labels = np.array(["a", "A", "NA", ""] * 10)
    model = EvolvedClassifier(**QUICK).fit(np.eye(4)[np.arange(40) % 4], labels)
    assert model.model_.labels == tuple(model.classes_) == ("", "A", "NA", "a")


def test_every_class_is_learned_though_they_come_in_stretches_of_time():
    y = np.repeat(list("bca"), 30)
    X = pd.DataFrame({"timestamp": np.arange(90), "x": np.repeat([0, 1, 2], 30) + np.tile(np.arange(30), 3) / 100})
    assert EvolvedClassifier(**QUICK).fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize("weights", [None, np.linspace(0.5, 3, 60)])
def test_numbers_give_one_model_whatever_holds_them_and_whatever_they_are_called(weights):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"time": np.sort(rng.random(60)), "id": np.arange(60), "a": rng.integers(3, size=60)})
    y = frame["time"] + frame["a"]
    array = frame.to_numpy()
    expected = EvolvedRegressor(**QUICK).fit(array, y, weights).predict(array)
    assert np.corrcoef(expected, y)[0, 1] > 0.99
    for X in (frame, pl.from_pandas(frame), pa.table(frame), csr_array(array), frame.astype(pd.SparseDtype(float, 0))):
        assert np.array_equal(EvolvedRegressor(**QUICK).fit(X, y, weights).predict(X), expected)


@pytest.mark.parametrize("convert", [pl.from_pandas, pl.LazyFrame, pa.table])
def test_polars_and_arrow_frames_with_text_dates_and_gaps(zoo, convert):
    X, y = zoo.drop(columns="label"), zoo["label"]
    model = EvolvedClassifier(**QUICK).fit(convert(X), pl.Series(y))
    assert np.array_equal(model.predict_proba(convert(X)), EvolvedClassifier(**QUICK).fit(X, y).predict_proba(X))


def test_columns_that_are_left_out_are_warned_of():
    X = pd.DataFrame({"x": np.arange(40.0), "remark": [f"note {n}" for n in range(40)], "same": 1.0})
    with pytest.warns(UserWarning) as caught:
        EvolvedRegressor(**QUICK).fit(X, X["x"])
    text = " ".join(str(each.message) for each in caught)
    assert "'remark'" in text and "'same'" in text and "'x'" not in text


def test_weights_give_the_weighted_mean():
    rng = np.random.default_rng(0)
    X, high = rng.normal(size=(600, 1)), np.arange(600) % 2
    model = EvolvedRegressor(**QUICK).fit(X, X[:, 0] + high, sample_weight=np.where(high, 0.7, 0.2))
    assert np.mean(model.predict(X) - X[:, 0]) == pytest.approx(7 / 9, abs=0.06)


@pytest.mark.parametrize("rare", [5, 50])
def test_weights_do_not_flatter_the_validation_score(rare):
    X, y = np.random.default_rng(1).normal(size=(200, 30)), np.arange(200) < rare
    model = EvolvedClassifier(**QUICK, class_weight="balanced").fit(X, y)
    assert model.summary_["validation_score"] < 0.75


@pytest.mark.parametrize("keys", [{"class_weight": "balanced"}, {"metric": "balanced_accuracy"}])
def test_a_rare_class_is_found(keys):
    y = np.arange(1000) % 20 == 0
    X = np.random.default_rng(0).normal(size=(1000, 2)) + y[:, None]
    predicted = EvolvedClassifier(**QUICK, **keys).fit(X, y).predict(X)
    assert predicted[y].mean() > 0.6 and predicted[~y].mean() < 0.4


def test_a_class_of_no_weight_is_never_predicted():
    X, y = load_iris(return_X_y=True)
    probabilities = EvolvedClassifier(**QUICK, class_weight={0: 0}).fit(X, y).predict_proba(X)
    assert not probabilities[:, 0].any() and np.mean(probabilities.argmax(axis=1)[50:] == y[50:]) > 0.9


def test_several_targets_and_then_one():
    X = np.random.default_rng(0).normal(size=(80, 2))
    Y = X @ [[1, 0, 500], [0, -2, 500]]
    model = EvolvedRegressor(**QUICK).fit(X, Y)
    assert model.score(X, Y) > 0.95
    assert np.array_equal(model.predict(X)[:, 1], model.fit(X, Y[:, 1]).predict(X))


def test_n_jobs_bounds_the_threads_that_read_a_frame(zoo, monkeypatch):
    opened, connect = [], duckdb.connect
    monkeypatch.setattr(duckdb, "connect", lambda **keys: opened.append(connect(**keys)) or opened[-1])
    EvolvedClassifier(**QUICK, n_jobs=1).fit(zoo.drop(columns="label"), zoo["label"]).predict(zoo.drop(columns="label"))
    assert {each.sql("SELECT current_setting('threads')").fetchall()[0] for each in opened} == {(1,)}


def test_sparse_input_that_is_too_large_to_make_dense_is_refused():
    with pytest.raises(ValueError, match="made dense"):
        EvolvedRegressor(**QUICK).fit(csr_array((1000, 10**6)), np.arange(1000))
