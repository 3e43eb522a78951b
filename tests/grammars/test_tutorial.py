"""Follows docs/tutorial.md: saves its files, runs its commands, and looks for the output that it shows."""

import re
import shlex
from pathlib import Path

import pytest

from syntapse import open_run

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text(encoding="utf-8")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for text, name in re.findall(r"```(?:ag|toml)\n(# (\S+)\n.*?)```", PAGE, re.DOTALL):
        Path(name).write_text(text, encoding="utf-8")


def score(name):
    with open_run(name) as run:
        return run.verdict.score


def test_every_command_prints_what_the_page_shows(folder, syntapse):
    steps = re.findall(r"^\$ (.*)\n((?:[^$`\n].*\n)*)", PAGE, re.MULTILINE)
    assert len(steps) == PAGE.count("$ syntapse")
    for line, shown in steps:
        code, out, err = syntapse(*shlex.split(line)[1:], *["--set", "search.workers=1"] * ("syntapse run" in line))
        assert code == 0, err
        assert set(shown.splitlines()) - {"..."} <= {each.rstrip() for each in out.splitlines()}, out
    assert score("plain") < 0.65 and min(score("radial"), score("guided")) > 0.7


def test_the_suggested_mistake_is_reported(folder, syntapse):
    path = Path("radial.ag")
    path.write_text(path.read_text().replace("M.depth = 1", ""))
    code, _, err = syntapse("check", "radial.ag")
    assert code == 2 and "radial.ag:7:1" in err and "M.depth" in err
