"""Each kind of report on a wide and a narrow screen, and beside what the terminal prints."""

import re
from pathlib import Path

import numpy as np
import pytest
from searching import small

from syntapse import compare
from syntapse.experiments.comparison import formats
from syntapse.experiments.comparison.results import open_comparison
from syntapse.experiments.runs.reader import open_run
from syntapse.experiments.runs.runner import run
from syntapse.experiments.search.config import load_config
from syntapse.experiments.views.report.page import write_report
from syntapse.experiments.views.summary import describe

LAYOUT = (Path(__file__).parent / "layout.js").read_text(encoding="utf-8")
TEXT = "() => [...document.querySelectorAll('details')].map((each) => (each.open = true)) && document.body.innerText"
ROWS = "() => [...document.querySelectorAll('%s')].map((row) => [...row.cells].map((cell) => cell.textContent))"
RUNS = ["ffs1", "joined", "agent", "grid"]
DEEP = "i o f adam(0.02) train(32, cosine, 0.0001, 0.0003, gated(0.003)) phased(s t z_a) n({}, relu)"
GRID = "i o f adam(0.003) train(32, constant) phased(s t z_a) conv(2, 3, 2, relu)"
LONG = "an arm with a very long name, which differs from another only at its end: "


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("reports"), np.random.default_rng(0)
    rows, series = rng.normal(size=(60, 3)), rng.normal(size=(40, 8, 2))
    one = {"search__evaluations": 1, "task__name": None}
    joined = {"search__start": [DEEP.format(width) for width in (2, 3, 12)], "search__evaluations": 3}
    joined |= {"task__name": None, "task__metric": "rmse", "search__members": 3, "search__refit": True}
    agent = {"search.evaluations": 1, "search.workers": 1, "search.target": 20}
    for name, config, source in [
        ("ffs1", small(search__generations=2, search__population=4), None),
        ("joined", small(grammar="deep", **joined), (rows, 45_170 * rows.sum(axis=1))),
        ("agent", load_config("cartpole", agent), None),
        ("grid", small(grammar="grid", search__start=[GRID], **one), (series, series[:, 0, 0] > 0)),
    ]:
        run(config, folder / name, source=source).store.close()
    arms = {LONG + control: {"search": {"fix": {"C": control}}} for control in ("z_a", "s t z_a")}
    keys = {"task": {"name": "iris"}, "repeats": 2, "training": {"epochs": 2}, "search": {"workers": 1}, "arms": arms}
    settings = {"tree": "i o f z_a n", "tune": {}, "retrains": 1, "baseline": LONG + "z_a", "figures": "none"}
    compare(keys | {"compare": settings}, folder / "comparison")
    return {name: write_report(folder / name) for name in [*RUNS, "comparison"]}


@pytest.mark.parametrize(("program", "widths"), [("chromium", (1280, 390)), ("firefox", (390,))])
def test_nothing_overlaps_or_overflows(request, reports, program, widths):
    evaluate = request.getfixturevalue(program)
    faults = {(name, px): evaluate(path.as_uri(), px, LAYOUT) for px in widths for name, path in reports.items()}
    assert {page: found for page, found in faults.items() if found} == {}


def numbers(text):
    return set(re.findall(r"-?\d(?:[\d,.]*\d)?(?:e[-+]\d+)?", text))


@pytest.mark.parametrize("name", RUNS)
def test_a_runs_figures_are_the_terminals(syntapse, chromium, reports, name):
    folder, address = reports[name].parent, reports[name].as_uri()
    with open_run(folder) as stored:
        printed = describe(stored.summary() | {"folder": None})
    text, entries = chromium(address, 1280, f"() => [({TEXT})(), ({ROWS % '.entry'})()]")
    assert numbers(printed) <= numbers(text) and "e+0" not in printed
    front = syntapse("show", str(folder))[1].partition("\nFront")[2]
    rows = [list(row) for row in re.findall(r"^ +(\d+) +([\d,]+) +(\S+) +(\S+) +i o", front, re.MULTILINE)]
    assert [row[:4] for row in entries] == rows
    assert ('id="episode"' in reports[name].read_text(encoding="utf-8")) == (name == "agent")


def test_the_command_on_the_page_exports_the_model(syntapse, reports, monkeypatch):
    pytest.importorskip("onnx")
    monkeypatch.chdir(reports["ffs1"].parent)
    commands = re.findall(r'"command">syntapse (.*?)<', reports["ffs1"].read_text(encoding="utf-8"))
    assert len(commands) > 1 and [syntapse(*command.split())[0] for command in commands] == [0] * len(commands)


def test_a_comparisons_figures_are_the_terminals(chromium, reports):
    printed = formats.describe(open_comparison(reports["comparison"].parent).summary())
    lines = [re.split(r"  +", line) for line in printed.splitlines() if line.startswith(LONG)]
    rows = chromium(reports["comparison"].as_uri(), 390, ROWS % ".results tbody tr")
    assert len(rows) >= 3 and [list(filter(None, row)) for row in rows] == lines
