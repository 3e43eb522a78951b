"""`fit`, and `predict` and `export` on what it saves."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from table_files import animals, as_csv, changed, save

from syntapse.experiments.runs.reader import open_run

QUICK = ["--generations", "2", "--workers", "1", "--set", "search.population=8", "--out", "run", "--json"]
SETTLING = """
use "ffs1"
extend node n { memory state = 0  relax: when all(A) { state = (state + sum(A)) / 2  send A = state } }
extend node o { memory delay = 0  wait: when any(changed(A, 0.1)) { delay = delay + 0.01  send A = delay } }
"""


@pytest.fixture
def syntapse(syntapse, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path, animals(100), "zoo.csv")
    save(tmp_path, animals(40, seed=1), "new.csv")

    def call(*arguments, status=0):
        code, out, err = syntapse(*arguments)
        assert code == status, err
        return err if status else out

    return call


def frame(text):
    return pd.read_csv(io.StringIO(text))


@pytest.mark.parametrize(("target", "measure"), [("label", metrics.accuracy_score), ("length", metrics.r2_score)])
def test_a_reloaded_winner_reproduces_its_test_score(target, measure, syntapse, tmp_path):
    summary = json.loads(syntapse("fit", "zoo.csv", "--target", target.upper(), "--test", "new.csv", *QUICK))
    assert summary["grammar"] == "deep"
    assert summary["test_score"] > summary["baseline"] + 0.2
    (tmp_path / "zoo.csv").unlink()
    predicted = frame(syntapse("predict", "run", "new.csv"))
    assert measure(pd.read_csv("new.csv")[target], predicted["prediction"]) == pytest.approx(
        summary["test_score"], rel=1e-12
    )

    save(tmp_path, syntapse("export", "run", "--json"), "model.json")
    assert frame(syntapse("predict", "model.json", "new.csv")).equals(predicted)
    as_json = json.loads(syntapse("predict", "run", "new.csv", "--json"))
    assert as_json["prediction"] == pytest.approx(predicted["prediction"].tolist())


def test_labels_come_back_as_written_with_probabilities(syntapse, tmp_path):
    save(tmp_path, changed(animals(100), "label", {"cat": "Chat gris", "dog": "=DOG()", "horse": "馬"}.get), "zoo.csv")
    syntapse("fit", "zoo.csv", "--target", "label", *QUICK)
    predicted = frame(syntapse("predict", "run", "new.csv")).set_index("prediction")
    assert list(predicted) == ["probability_=DOG()", "probability_Chat gris", "probability_馬"]
    assert list(predicted.index) == list(np.array(["'=DOG()", "Chat gris", "馬"])[predicted.to_numpy().argmax(1)])
    assert np.allclose(predicted.sum(axis=1), np.ones(40))


def test_any_individual_predicts_as_it_was_scored(syntapse):
    syntapse("fit", "zoo.csv", "--target", "length", "--validation", "new.csv", *QUICK)
    with open_run("run") as run:
        worst = min(
            (each for each in run.individuals() if not each.evaluation.failure), key=lambda each: each.evaluation.score
        )
        assert worst.id != run.winner.id
    predicted = frame(syntapse("predict", "run", "new.csv", "--individual", str(worst.id)))["prediction"]
    assert metrics.r2_score(pd.read_csv("new.csv")["length"], predicted) == pytest.approx(worst.evaluation.score)
    exported = json.loads(syntapse("export", "run", "--json", "--individual", str(worst.id)))
    assert exported["seed"] == worst.seed


def test_flags_reach_the_task(syntapse, tmp_path):
    save(
        tmp_path,
        as_csv(changed(animals(100), "weight", lambda _: "-1", only=range(30)), ";").encode("cp1252"),
        "zoo.csv",
    )
    flags = "--encoding cp1252 --drop tame --drop colour --time id --metric f1 --missing -1 --validation 0.1 --seed 4"
    summary = json.loads(syntapse("fit", "zoo.csv", "--target", "last", *flags.split(), *QUICK))
    assert summary["split"] == "70 training, 10 validation, 20 test rows, in order of 'id'"
    assert (summary["metric"], summary["seed"]) == ("f1", 4)
    columns = json.loads(syntapse("export", "run", "--json"))["encoding"]["columns"]
    assert {each["name"]: each["flagged"] for each in columns} == {"born": False, "length": False, "weight": True}


def test_bad_input_exits_with_2_and_leaves_nothing(syntapse, tmp_path):
    assert "Did you mean 'label'" in syntapse("fit", "zoo.csv", "--target", "lable", status=2)
    assert "'id', 'length'" in syntapse("fit", "zoo.csv", status=2)
    assert "holds no run" in syntapse("predict", "nowhere", "new.csv", status=2)
    assert "not a model" in syntapse("predict", "zoo.csv", "new.csv", status=2)
    assert "syntapse predict . new.csv" in syntapse("predict", "new.csv", ".", status=2)
    assert "--onnx FILE" in syntapse("export", "run", status=2)
    assert "left alone" in syntapse("export", "run", "--onnx", "zoo.csv", status=2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new.csv", "zoo.csv"]


def test_onnx_runtime_agrees_with_predict(syntapse):
    runtime = pytest.importorskip("onnxruntime")
    syntapse("fit", "zoo.csv", "--target", "length", "--drop", "born", *QUICK)
    syntapse("export", "run", "--onnx", "out/model.onnx")
    new = pd.read_csv("new.csv")
    feed = {name: new[name].to_numpy(float) for name in ("tame", "weight")}
    feed |= {name: new[name].to_numpy(object) for name in ("colour", "label")}
    [predicted] = runtime.InferenceSession("out/model.onnx").run(["prediction"], feed)
    assert predicted == pytest.approx(frame(syntapse("predict", "run", "new.csv"))["prediction"], rel=1e-4, abs=1e-5)


def test_a_network_whose_timing_depends_on_values_predicts_but_is_refused_by_onnx(syntapse, tmp_path):
    pytest.importorskip("onnx")
    save(tmp_path, SETTLING, "late.ag")
    syntapse("fit", "zoo.csv", "--target", "label", "--grammar", "late.ag", "--set", "training.epochs=1", *QUICK)
    assert len(frame(syntapse("predict", "run", "new.csv"))) == 40
    assert "schedule" in syntapse("export", "run", "--onnx", "model.onnx", status=2)
    assert not (tmp_path / "model.onnx").exists()
