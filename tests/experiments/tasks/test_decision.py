import io

import numpy as np
import pandas as pd
import pytest
from oracles import onnx_session
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, f1_score

from syntapse import load_model, run
from syntapse.experiments.models.model import Model
from syntapse.experiments.search.fit_defaults import fit_config
from syntapse.experiments.tasks import Data
from syntapse.experiments.tasks.decision import fitted_factors

ORACLES = {"balanced_accuracy": balanced_accuracy_score, "f1": lambda *both: f1_score(*both, average="macro")}


def faults(rows, seed):
    """One row in 25 is a fault, and overlaps the others."""
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < 0.04).astype(int)
    return pd.DataFrame(rng.normal(size=(rows, 2)) + y[:, None], columns=["a", "b"]), y


def fitted(metric, test, out=None, **keys):
    search = {"generations": 1, "population": 3, "workers": 1}
    config = fit_config({"metric": metric}, search, None, 0, {})
    return run(config, out, source=Data(*faults(1500, 0), test=test), **keys)


@pytest.mark.parametrize("bias", [0.2, 1, 3])
def test_enough_rows_find_the_bayes_rule_though_the_probabilities_are_biased(bias):
    X, y = faults(50_000, 0)
    odds = bias * np.exp(X.sum(axis=1).to_numpy() - 1) / 24
    common, rare = fitted_factors("balanced_accuracy", y, y, np.c_[np.ones(len(y)), odds] / (1 + odds[:, None]))
    assert rare / common == pytest.approx(24 / bias, rel=0.3)


@pytest.mark.parametrize("metric", ORACLES)
def test_the_score_and_every_way_to_predict_follow_one_rule(metric, tmp_path, syntapse):
    X, y = faults(5000, 1)
    summary = fitted(metric, Data(X, y), tmp_path / "run").summary()
    model = load_model(tmp_path / "run")
    predicted = model.predict(X).astype(int)
    assert summary["test_score"] == pytest.approx(ORACLES[metric](y, predicted))
    assert summary["baseline"] == pytest.approx(ORACLES[metric](y, 0 * y))
    peers = [LogisticRegression(class_weight={0: 1, 1: weight}).fit(*faults(1500, 0)) for weight in (1, 5, 24)]
    best = max(ORACLES[metric](y, peer.predict(X)) for peer in peers)
    assert summary["test_score"] > best - 0.02
    assert summary["validation_score"] > best - 0.05

    X.to_csv(tmp_path / "new.csv", index=False)
    _, out, _ = syntapse("predict", str(tmp_path / "run"), str(tmp_path / "new.csv"))
    session = onnx_session(model.to_onnx().SerializeToString())
    [exported] = session.run(["prediction"], {name: X[name].to_numpy() for name in X})
    for other in (pd.read_csv(io.StringIO(out))["prediction"], Model.from_json(model.to_json()).predict(X), exported):
        assert np.array_equal(np.array(other, int), predicted)


def test_test_rows_do_not_change_the_rule():
    X, y = faults(300, 1)
    first, second = (fitted("f1", Data(X, labels)).model().encoding.target.factors for labels in (y, 1 - y))
    assert first == second != ()


def test_an_interrupted_run_has_a_rule_too(tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fitted("balanced_accuracy", None, tmp_path / "run", final=interrupt)
    X, y = faults(5000, 1)
    assert balanced_accuracy_score(y, load_model(tmp_path / "run").predict(X).astype(int)) > 0.7
