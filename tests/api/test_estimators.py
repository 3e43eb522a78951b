import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from table_files import animals, changed, save

from syntapse.estimators import EvolvedClassifier, EvolvedRegressor

QUICK = {"generations": 2, "random_state": 0, "options": {"search.population": 8}}


@parametrize_with_checks([EvolvedClassifier(**QUICK), EvolvedRegressor(**QUICK)])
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


def test_a_class_that_only_the_latest_rows_have():
    X = pd.DataFrame({"timestamp": np.arange(50), "x": np.arange(50) % 2})
    model = EvolvedClassifier(**QUICK).fit(X, ["b", "c"] * 24 + ["a", "a"])
    assert not model.predict_proba(X)[:, 0].any()
    assert list(model.predict(X[:2])) == ["b", "c"]
