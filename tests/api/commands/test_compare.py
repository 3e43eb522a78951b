import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from comparing import outcome
from launching import launcher
from searching import wait_until, write

from syntapse import compare, open_comparison, resume_comparison

CONFIG = """
seed = 1
repeats = 2
task.name = "xor"
training.epochs = 10
search = {population = 3, generations = 3, workers = 1, max_size = 10}
compare = {tune.parameters.rate = [0.5, 2], figures = "none"}

[arms.backprop]
search.fix = { C = "s t z_a" }
[arms."[bold]"]
search.fix = { C = "z_b" }
"""


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("small.toml", CONFIG)


def done():
    return len(open_comparison("out").scores) if os.path.exists("out/config.toml") else 0


def test_compare_prints_json_and_resume_extends_it(syntapse):
    code, out, err = syntapse("compare", "small.toml", "--json")
    summary, folder = json.loads(out), Path("runs/small-1")
    assert code == 0 and "4 of 4 runs" in err and summary == json.loads((folder / "summary.json").read_text())
    assert [(row["task"], row["arm"], row["repeat"]) for row in summary["scores"]] == [
        ("xor", arm, repeat) for arm in ("backprop", "[bold]") for repeat in (1, 2)
    ]
    (pair,), (a1, a2, b1, b2) = summary["pairs"], (row["test_score"] for row in summary["scores"])
    assert (pair["a"], pair["b"], pair["difference"]) == ("backprop", "[bold]", (a1 + a2 - b1 - b2) / 2)
    assert pair["interval"][0] <= pair["difference"] <= pair["interval"][1] and 0 < pair["p"] <= 1

    code, out, _ = syntapse("resume", str(folder), "--set", "repeats=3", "--set", "compare.figures=pdf")
    assert code == 0 and "means of 3 repeats" in out and "[bold]" in out and "Too few repeats" in out
    assert sorted(os.listdir(folder / "figures")) == ["learning.pdf", "scores.pdf", "search.pdf"]
    assert all("3 repeats" in (folder / name).read_text() for name in ("tables.md", "tables.tex"))

    code, out, err = syntapse("resume", str(folder), "--generations", "9")
    assert (code, out) == (2, "") and "can only gain repeats, arms and tasks" in err


def test_bad_input_exits_with_2_and_leaves_nothing_behind(syntapse):
    code, out, err = syntapse("compare", "xor")
    assert (code, out, os.listdir()) == (2, "", ["small.toml"]) and "nothing to compare" in err


def test_kills_at_random_moments_change_nothing():
    rng, reached = random.Random(0), 0
    with launcher("compare") as killed:
        for _ in range(8):
            start = "resume out" if reached else "compare small.toml --out out"
            with killed(f"{start} --set repeats={reached // 2 + 3}"):
                wait_until(lambda before=reached: done() > before)
                time.sleep(rng.uniform(0, 0.04))
            reached = done()
    resumed = resume_comparison("out")
    assert outcome(resumed) == outcome(compare(resumed.config))


def test_ctrl_c_keeps_what_is_done_and_says_how_to_go_on():
    arguments = ["compare", "small.toml", "--out", "out", "--json", "--set", "repeats=200", "--set", "search.workers=2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-m", "syntapse", *arguments], text=True, process_group=0, **pipes)
    try:
        wait_until(lambda: done() >= 4)
    finally:
        os.killpg(process.pid, signal.SIGINT)
    out, err = process.communicate(timeout=30)
    summary = json.loads(out)
    assert process.returncode == 130 and "Go on with: syntapse resume out" in err and "Traceback" not in err
    assert not summary["finished"] and len(Path("out/scores.csv").read_text().splitlines()) == 1 + done()
    unbroken = outcome(compare("small.toml"))
    early = [row for row in outcome(open_comparison("out")) if row.repeat <= 2]
    assert early and all(row in unbroken for row in early)
