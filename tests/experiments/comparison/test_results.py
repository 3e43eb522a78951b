"""A comparison that release 0.1.0 stored, stopped after three of its four runs. Never make it again: migrate it."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

from syntapse import InputError, compare, open_comparison, open_run, resume_comparison

STORED = Path(__file__).parents[2] / "stored" / "format_1_comparison"
SUMMARY = json.loads((STORED / "summary.json").read_text(encoding="utf-8"))


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED, tmp_path / "comparison")


def test_format_1_opens_whole_and_says_how_it_was_scored(folder, syntapse):
    comparison = open_comparison(folder)
    summary = comparison.summary()
    assert all(old.items() <= new.items() for old, new in zip(SUMMARY["scores"], summary["scores"], strict=True))
    assert [arm["test_score"] for arm in SUMMARY["arms"]] == [arm.test_score for arm in comparison.arms]
    assert summary["retrains"] == 0 and list(comparison.arms[1].picks) == ["C"]
    assert comparison.series["iris"][0].outline.scored_rows == 30
    assert syntapse("report", str(folder))[0] == 0
    assert "were not trained again" in (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("by_file", [False, True])
def test_format_1_goes_on_by_its_own_method(folder, by_file):
    keys = tomllib.loads((STORED / "config.toml").read_text(encoding="utf-8"))
    comparison = compare(keys | {"repeats": 3}, folder) if by_file else resume_comparison(folder, {"repeats": 3})
    assert len(comparison.scores) == 6 and "were not trained again" in comparison.notes[0]
    for row in comparison.scores:
        with open_run(folder / row.folder) as run:
            assert (row.test_score, row.retrained_scores) == (run.summary()["test_score"], [])


def test_format_1_cannot_change_its_method(folder):
    with pytest.raises(InputError, match=r"another compare\.retrains"):
        resume_comparison(folder, {"compare.retrains": 5})
