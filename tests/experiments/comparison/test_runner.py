import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from comparing import controls, outcome, tiny

from syntapse import InputError, compare, load_config, open_comparison, open_run, resume_comparison, run


def table(path, shift=0):
    path.write_text("x,y\n" + "".join(f"{(7 * row) % 23 + shift * (row == 3)},{'ab'[row % 2]}\n" for row in range(30)))
    return {"table": str(path), "target": "y"}


def stop(*_):
    raise KeyboardInterrupt


def test_adding_repeats_and_arms_reruns_nothing(tmp_path):
    first, fresh = compare(tiny(repeats=1), tmp_path), []
    resume_comparison(tmp_path, {"repeats": 2}, progress=lambda row, *_: fresh.append((row.arm, row.repeat)))
    larger = tiny(arms=controls("z_a", "s t z_a", "z_b"), compare__baseline="z_a")
    last = compare(larger, tmp_path, progress=lambda row, *_: fresh.append((row.arm, row.repeat)))
    assert fresh == [("s t z_a", 2), ("z_b", 2), ("z_a", 1), ("z_a", 2)]
    assert all(row in last.scores for row in first.scores)
    assert outcome(open_comparison(tmp_path)) == outcome(compare(larger))
    assert len((tmp_path / "scores.csv").read_text().splitlines()) == 1 + 6
    assert load_config(tmp_path / "config.toml").arms == larger.arms


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({}, "already holds this comparison"),
        ({"repeats": 1}, "from 2 repeats to 1"),
        ({"arms": controls("z_b")}, "'s t z_a' on 'xor' would be dropped"),
        ({"training__epochs": 11}, "another training.epochs"),
        ({"compare__retrains": 0, "repeats": 3}, "another compare.retrains"),
        ({"seed": 2, "repeats": 3}, "another seed"),
        ({"compare__tune": {"parameters.rate": [1, 2]}}, "another compare.tune"),
    ],
)
def test_nothing_that_is_done_can_be_overwritten(tmp_path, overrides, message):
    with pytest.raises(KeyboardInterrupt):
        compare(tiny(), tmp_path, progress=stop)
    before = open_comparison(tmp_path).summary()
    with pytest.raises(InputError, match=message):
        compare(tiny(**overrides), tmp_path)
    assert open_comparison(tmp_path).summary() == before and before["notes"] == ["Unfinished: 1 of 4 runs are done."]


def test_runs_comparisons_and_users_files_keep_out_of_each_others_way(tmp_path):
    run(tiny(), tmp_path / "run")
    compare(tiny(repeats=1), tmp_path / "comparison")
    (tmp_path / "scores.csv").write_text("mine")
    for attempt, message in [
        (lambda: compare(tiny(), tmp_path / "run"), "already holds a run"),
        (lambda: run(tiny(), tmp_path / "comparison"), "already holds"),
        (lambda: open_run(tmp_path / "comparison"), "holds a comparison"),
        (lambda: resume_comparison(tmp_path / "run"), "holds no comparison"),
        (lambda: compare(tiny(), tmp_path), "would overwrite .*scores.csv"),
    ]:
        with pytest.raises(InputError, match=message):
            attempt()
    assert (tmp_path / "scores.csv").read_text() == "mine"


def test_a_second_writer_is_refused_and_a_reader_is_not(tmp_path):
    def intrude(_, done, planned):
        assert len(open_comparison(tmp_path).scores) == done
        with pytest.raises(InputError, match="Another process is writing"):
            resume_comparison(tmp_path)

    assert len(compare(tiny(repeats=1), tmp_path, progress=intrude).scores) == 2


def test_a_newer_format_is_refused(tmp_path):
    compare(tiny(repeats=1), tmp_path)
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 999")
    with pytest.raises(InputError, match="Upgrade Syntapse"):
        resume_comparison(tmp_path)


def test_data_that_changes_is_refused_midway_and_on_resuming(tmp_path):
    config, out = tiny(task=table(tmp_path / "t.csv")), tmp_path / "out"
    with pytest.raises(InputError, match=r"data of 't\.csv' has changed"):
        compare(config, out, progress=lambda *_: table(tmp_path / "t.csv", shift=1))
    with pytest.raises(InputError, match="has changed"):
        resume_comparison(out, {"repeats": 3})
    table(tmp_path / "t.csv")
    assert outcome(resume_comparison(out)) == outcome(compare(config))


def test_it_goes_on_elsewhere_with_the_grammar_that_it_began_with(tmp_path):
    (here := tmp_path / "here").mkdir()
    (here / "mine.ag").write_text('use "ffs1"\n')
    config = tiny(task=table(here / "t.csv"), grammar=str(here / "mine.ag"))
    expected = outcome(compare(config))
    with pytest.raises(KeyboardInterrupt):
        compare(config, here / "out", progress=stop)
    (here / "mine.ag").write_text('use "ffs1"\nparam extra = 1\n')
    with pytest.raises(InputError, match="another grammar"):
        compare(load_config(config, {"repeats": 3}), here / "out")
    shutil.move(here, there := tmp_path / "there")
    assert outcome(resume_comparison(there / "out", {"task.table": str(there / "t.csv")})) == expected


def test_looking_at_a_comparison_runs_none_of_the_code_that_it_names(tmp_path):
    (code := tmp_path / "mine.py").write_text(
        "from pathlib import Path\n"
        "Path(__file__).with_name('ran').touch()\n"
        "def rows(): return [[0, 0], [0, 1], [1, 0], [1, 1]] * 5, [0, 1, 1, 0] * 5\n"
        "def size(candidate, task): return len(candidate.tree)\n"
    )
    compare(tiny(repeats=1, task={"function": f"{code}:rows"}, final=f"{code}:size"), tmp_path / "out")
    (tmp_path / "ran").unlink()
    looking = (
        "import contextlib, syntapse, syntapse.api.cli\n"
        "assert len(syntapse.open_comparison('out').summary()['scores']) == 2\n"
        "for command in ('show', 'report'):\n"
        "    with contextlib.suppress(SystemExit): syntapse.api.cli.main([command, 'out'])\n"
    )
    subprocess.run([sys.executable, "-c", looking], cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "out" / "report.html").exists() and not (tmp_path / "ran").exists()


def test_arms_with_different_metrics_are_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="can't be compared"):
        compare(tiny(arms={"a": {}, "b": {"task.metric": "f1"}}), tmp_path / "out")
    assert not (tmp_path / "out").exists()
