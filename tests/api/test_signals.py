"""Series, images and logs, from the data to the model and its views."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from oracles import onnx_session
from searching import course
from signals import QUICK, TREES, bumps, sensor_log

from syntapse import EvolvedClassifier, EvolvedRegressor, compare, load_model, resume, run
from syntapse.experiments.models.model import Model
from syntapse.grammar.errors import InputError

FLAGS = ["--generations", "1", "--out", "run", "--json"]
FLAGS += [each for key, value in QUICK.items() for each in ("--set", f"{key}={json.dumps(value)}")]


@pytest.fixture
def command(syntapse, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        code, out, err = syntapse(*arguments)
        assert code == 0, err
        return out

    return call


def onnx_probabilities(model, inputs):
    return onnx_session(model.to_onnx().SerializeToString()).run(["probabilities"], inputs)[0]


@pytest.mark.parametrize("shape", [(12, 2), (4, 4, 1)])
def test_a_classifier_learns_and_its_exports_agree(shape):
    (X, y), (new, truth) = bumps(shape=shape), bumps(40, shape, seed=1)
    fitted = EvolvedClassifier(generations=1, random_state=0, options=QUICK).fit(X, y)
    assert fitted.score(new, truth) == 1
    new[0, 1] = np.nan
    expected = fitted.predict_proba(new)
    assert Model.from_json(fitted.model_.to_json()).probabilities(new.reshape(40, -1)).tolist() == expected.tolist()
    assert onnx_probabilities(fitted.model_, {"input": new.astype(np.float32)}) == pytest.approx(expected, abs=1e-4)
    for wrong, message in (
        (np.moveaxis(new, -1, 1), "channels come first"),
        (new[0], r"X\[None\]"),
        (new[:, 1:], "takes"),
    ):
        with pytest.raises(InputError, match=message):
            fitted.predict(wrong)
    with pytest.warns(UserWarning, match="far outside the training range"):
        fitted.predict(255 * new)


def test_a_regressor_takes_series_and_weights():
    X, y = bumps()
    values = 10.0 * (y == "up")
    fitted = EvolvedRegressor(generations=1, random_state=0, options=QUICK).fit(X, values, 1 + np.arange(120) % 3)
    assert fitted.score(X, values) > 0.8


def test_an_estimator_keeps_the_order_of_a_log_whose_readings_repeat():
    log = sensor_log([("s1", "walk"), ("s1", "run")] * 3, 50).round(1)
    estimator = EvolvedClassifier(generations=1, random_state=0, options=QUICK | {"task.window": 6})
    assert estimator.fit(log[["x"]], log.activity).score(log[["x"]], log.activity) > 0.9
    with pytest.raises(InputError, match="Weights repeat rows"):
        estimator.fit(log[["x"]], log.activity, np.arange(300))


def test_an_archive_is_fitted_joined_and_shown(command):
    X, y = bumps()
    np.savez("data.npz", X=X, y=y)
    summary = json.loads(command("fit", "data.npz", *FLAGS, "--set", "search.members=2"))
    assert summary["test_score"] == 1
    assert pd.read_csv(io.StringIO(command("predict", "run", "data.npz"))).prediction.tolist() == y.tolist()
    shown = " ".join(command("show", "run", "--individual", "2").split())
    assert "12 steps of 2 channels" in shown and "6 steps of 4 channels" in shown and "3 taps, stride 2" in shown
    assert f"{(6 * 3 - 1) * 2 * 4 + 6 * 4 * 2} multiply-adds" in shown
    assert "conv" in command("trace", "run", "--individual", "2")
    assert "3 × 3 taps" in command("show", "grid", TREES[1], "--inputs", "8x8x1")
    command("report", "run")


def test_pixels_are_found_by_name(command):
    X, y = bumps(shape=(4, 4, 1))
    table = pd.DataFrame(X.reshape(120, -1)).add_prefix("p").assign(label=y)
    table.to_csv("pixels.csv", index=False)
    command("fit", "pixels.csv", "--target", "label", "--shape", "4x4", *FLAGS)
    model = load_model("run")
    for rows in ("pixels.csv", table[table.columns[::-1]], X[..., 0]):
        assert model.probabilities(rows) == pytest.approx(model.probabilities(X), abs=1e-5)
    with pytest.raises(InputError, match="lacks 'p3'"):
        model.predict(table.drop(columns="p3"))


def test_a_log_gets_a_prediction_for_each_row(command):
    stretches = [(f"s{number}", activity) for number in range(5) for activity in ("walk", "run")]
    sensor_log(stretches, 40).assign(side=["left", "right"] * 200).to_csv("log.csv", index=False)
    assert json.loads(command("fit", "log.csv", "--target", "activity", "--window", "6", *FLAGS))["test_score"] > 0.9
    model, new = load_model("run"), sensor_log(stretches[1:4], 40, seed=1).assign(side="left")
    new.drop(columns="activity").to_csv("new.csv", index=False)
    assert (pd.read_csv(io.StringIO(command("predict", "run", "new.csv"))).prediction == new.activity).mean() > 0.9
    expected = model.probabilities(new)
    assert model.probabilities(new[40:]) == pytest.approx(expected[40:], abs=1e-6)
    assert model.probabilities(new[::-1])[::-1] == pytest.approx(expected, abs=1e-6)
    assert model.predict(new[:0]).shape == (0,) and model.predict(new[:1]).shape == (1,)
    places = np.arange(35)[:, None] + np.arange(6)
    windows = {name: new[name].to_numpy()[places] for name in ("x", "side")}
    assert onnx_probabilities(model, windows) == pytest.approx(expected[5:40], abs=1e-4)


def config(**search):
    search = {"start": TREES, "population": 3, "workers": 1, "max_size": 16, "generations": 2} | search
    return {"training": {"epochs": 50, "work": 2e6}, "search": search}


def test_a_resumed_run_with_workers_equals_an_unbroken_one(tmp_path):
    final = {"members": 2, "refit": True}
    run(config(generations=1, **final), tmp_path, source=bumps())
    resumed = resume(tmp_path, {"search.generations": 2, "search.workers": 2}, source=bumps())
    assert course(resumed) == course(run(config(**final), source=bumps()))
    assert len(resumed.ensemble.members) == 2


def test_arms_are_compared_on_series():
    arms = {"convolution": {"search.start": TREES[:2]}, "linear": {"search.start": TREES[1:]}}
    keys = config(generations=1, population=2, start=[]) | {"grammar": "grid", "arms": arms, "repeats": 2}
    scores = compare(keys | {"compare": {"retrains": 1}}, source=bumps()).scores
    assert min(each.test_score for each in scores if each.arm == "convolution") == 1
    assert len(scores) == 4
