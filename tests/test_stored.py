"""What users have stored must open in every later version. Never make a released format's files again."""

import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from stored_tasks import answers, source

from syntapse import load_model, open_comparison, open_run, resume

STORED = Path(__file__).parent / "stored" / "format_1"
LEAVES = STORED / "leaves.csv"  # made-up measurements
SUMMARY = json.loads((STORED / "run" / "summary.json").read_text(encoding="utf-8"))
PREDICTIONS = pd.read_csv(STORED / "predictions.csv")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED / "run", tmp_path / "run")


def test_a_run_of_format_1_opens_whole(folder):
    with open_run(folder) as run:
        summary = run.summary()
        for key in ("tree", "metric", "test_score", "weights", "evaluations", "history", "members"):
            assert summary[key] == SUMMARY[key]
        assert [each.id for each in run.individuals()] == list(range(1, 21))
        assert run.lineage()[-1].generation == 1


def test_it_predicts_as_it_did(folder, syntapse):
    printed = pd.read_csv(io.StringIO(syntapse("predict", str(folder), str(LEAVES))[1]))
    pd.testing.assert_frame_equal(printed, PREDICTIONS, atol=1e-5)
    assert list(load_model(STORED / "model.json").predict(LEAVES)) == list(PREDICTIONS["prediction"])


@pytest.mark.parametrize("command", ["show", "trace", "report"])
def test_it_can_be_inspected(folder, syntapse, command):
    assert syntapse(command, str(folder))[0] == 0


def test_it_can_be_extended(folder):
    with resume(folder, {"search.generations": 4}, source=pd.read_csv(LEAVES)) as run:
        history = run.summary()["history"]
    assert (history[:3], len(history)) == (SUMMARY["history"], 4)


FORMAT_2 = STORED.with_name("format_2")


@pytest.mark.parametrize("kind", ["table", "episodes", "series", "agent"])
def test_a_run_of_format_2_opens_answers_as_it_did_and_goes_on(kind, tmp_path, syntapse):
    folder = shutil.copytree(FORMAT_2 / kind, tmp_path / kind)
    stored = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
    expected = json.loads((FORMAT_2 / "answers.json").read_text(encoding="utf-8"))[kind]
    for model in (folder, FORMAT_2 / f"{kind}.json"):
        assert answers(kind, load_model(model)) == pytest.approx(expected, abs=1e-4)
    shown = json.loads(syntapse("show", str(folder), "--json")[1])
    assert stored["tree"] in json.dumps(shown)
    with resume(folder, {"search.generations": 3}, source=source(kind)) as run:
        assert run.summary()["history"][:-1] == stored["history"]


def test_a_comparison_of_format_2_opens_whole(tmp_path):
    folder = shutil.copytree(FORMAT_2 / "comparison", tmp_path / "comparison")
    stored = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
    assert json.loads(json.dumps(open_comparison(folder).summary())) | {"folder": None} == stored | {"folder": None}
