"""Comparisons that release 0.1.0 stored, and that were stopped early. Never make them again: migrate them."""

import json
import shutil
import tomllib
from pathlib import Path

import pandas as pd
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


def test_format_1_on_a_table_goes_on_with_the_rows_that_its_repeats_began_with(tmp_path):
    folder = shutil.copytree(STORED.with_name("format_1_table_comparison"), tmp_path / "comparison")
    leaves = pd.read_csv(STORED.with_name("format_1") / "leaves.csv")
    first, *_ = open_comparison(folder).series["data"][0].outline.digests
    with pytest.raises(InputError, match="has changed"):
        resume_comparison(folder, source=leaves.assign(width=leaves["width"] + leaves.index % 2))
    resume_comparison(folder, source=leaves)
    comparison = resume_comparison(folder, {"repeats": 3}, source=leaves)
    backprop, free = (arm.outline.digests for arm in comparison.series["data"])
    assert len(comparison.scores) == 6 and backprop == free and backprop[0] == first


def test_format_1_cannot_change_its_method(folder):
    with pytest.raises(InputError, match=r"another compare\.retrains"):
        resume_comparison(folder, {"compare.retrains": 5})
