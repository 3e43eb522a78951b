import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exporting import grid_specs
from table_files import animals, changed, model_of, save, task_of, with_column

from syntapse import Network
from syntapse.experiments.models.model import Model
from syntapse.experiments.tasks.encoding import Encoding, NumberColumn, Quantities, Quantity

onnx = pytest.importorskip("onnx")
runtime = pytest.importorskip("onnxruntime")

pytestmark = pytest.mark.filterwarnings("ignore:.*in data row")
ROWS = changed(animals(), "length", lambda _: "", only=range(9))
ROWS = changed(changed(ROWS, "colour", lambda _: "?", only=range(9, 18)), "colour", lambda _: " rEd", only=[20, 21])


def session_of(model):
    exported = model.to_onnx()
    onnx.checker.check_model(exported, full_check=True)
    return runtime.InferenceSession(exported.SerializeToString())


@pytest.mark.parametrize("target", ["label", "weight", "legs"])
def test_the_graph_takes_raw_columns_and_agrees_with_the_model(target, tmp_path):
    model = model_of(task_of(tmp_path, with_column(ROWS, "legs", [2, 4, 10] * 20), target, missing=["-999"]))
    new = pd.read_csv(save(tmp_path, with_column(animals(9, 1), "legs", [2, 4, 10] * 3)), parse_dates=["born"])
    new["colour"] = ["red", "RED", " rEd", "Dark Green", "CAFÉ", "unseen", "", "NA", "-999"]
    new.loc[:2, "length"] = [np.nan, -999, 1e30]
    session = session_of(model)
    raw = new.assign(born=(new["born"] - pd.Timestamp(0)).dt.total_seconds())
    feed = {
        each.name: raw[each.name].to_numpy(object if "string" in each.type else float) for each in session.get_inputs()
    }
    assert set(feed) == set(new) - {"id", target}
    prediction, *probabilities = session.run(None, feed)
    if target == "weight":
        assert prediction == pytest.approx(model.predict(new), rel=1e-4)
    else:
        assert prediction.tolist() == list(map(int if target == "legs" else str, model.predict(new)))
        assert probabilities[0] == pytest.approx(model.probabilities(new), rel=1e-4)


def test_the_manuals_example_with_dates_and_a_skewed_target(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    when = pd.Timestamp("1969-01-01") + pd.to_timedelta(rng.integers(10**8, size=80), "s")
    frame = pd.DataFrame({"when": when, "x": (x := rng.normal(size=80)), "cost": np.exp(2 * x)})
    model = model_of(task_of(tmp_path, frame.to_csv(index=False), "cost"))
    assert model.encoding.target.knee and len(model.encoding.columns[0].cycles) == 3
    frame.loc[:2, "when"] = [pd.NaT, pd.Timestamp("2040-05-06 07:08"), pd.Timestamp("1900-01-02")]
    frame.loc[3:4, "x"] = [-1e9, 1e9]
    manual = (Path(__file__).parents[3] / "docs" / "models.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    onnx.save(model.to_onnx(), "penguins.onnx")
    exec(re.search(r"```python\n([^`]*InferenceSession[^`]*)```", manual)[1], names := {"frame": frame})
    assert names["predictions"] == pytest.approx(model.predict(frame), rel=1e-4)


def test_columns_may_have_the_graphs_own_names(tmp_path):
    names = ["prediction", "prediction_", "input", "_0", "__network/output", "größe (m)"]
    values = np.random.default_rng(0).normal(size=(30, 7)).round(2)
    model = model_of(task_of(tmp_path, [[*names, "y"], *values.tolist()], "y"))
    [prediction] = session_of(model).run(None, dict(zip(["prediction__", *names[1:]], values.T.copy(), strict=False)))
    assert prediction == pytest.approx(model.predict(tmp_path / "table.csv"), rel=1e-4, abs=1e-6)


def test_a_recurrent_layer_sees_the_names_around_it():
    channels = tuple(NumberColumn(name, 0.0, 1.0, 2.0) for name in "ab")
    encoding, spec = (
        Encoding(channels, Quantities("y", (Quantity("y", 5.0, 2.0, 0.0, 9.0),) * 2), shape=(4, 2)),
        grid_specs()["lstm"],
    )
    model, X = Model(encoding, spec, Network(spec).state()), np.random.default_rng(0).normal(size=(3, 4, 2))
    assert session_of(model).run(None, {"input": X.astype(np.float32)})[0] == pytest.approx(model.predict(X), rel=1e-5)
