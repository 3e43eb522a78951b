"""What users have stored must open in every later version. Never make `stored/format_1` again: migrate it."""

import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from syntapse import load_model, open_run, resume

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
