import json
import shutil

import numpy as np
import pytest
from searching import course, small, write

from syntapse.experiments.runs.reader import open_run
from syntapse.experiments.runs.runner import resume, run
from syntapse.experiments.search.config import load_config
from syntapse.experiments.search.executors import Executor
from syntapse.experiments.tasks import Data
from syntapse.grammar.errors import InputError


def table(path, shift=0.0):
    rows = np.random.default_rng(0).normal(size=(60, 2))
    return write(path, "a,b,label\n" + "".join(f"{a + shift * a * a},{b},{'xy'[int(a > b)]}\n" for a, b in rows))


def test_an_extended_run_equals_an_unbroken_one_and_one_kept_in_memory(tmp_path):
    run(small(search__generations=2), tmp_path)
    assert course(resume(tmp_path, {"search.generations": 4})) == course(run(small()))
    assert course(run(small(seed=2))) != course(run(small()))


def test_the_readable_files_say_what_the_database_does(tmp_path):
    with run(small(search__fix={"C": "s t z_a"}), tmp_path) as result:
        assert json.loads((tmp_path / "summary.json").read_text()) == result.summary()
        assert load_config(tmp_path / "config.toml") == result.config
    assert {path.name for path in tmp_path.iterdir()} == {"run.sqlite", "writer.lock", "config.toml", "summary.json"}


def test_resuming_a_finished_run_scores_nothing_again(tmp_path):
    calls = []

    def final(candidate, task):
        return calls.append(candidate.tree) or 0.25

    before = run(small(), tmp_path, final=final).summary()
    assert resume(tmp_path, final=final).summary() == before
    assert (len(calls), before["test_score"]) == (1, 0.25)


def test_a_run_needs_neither_its_grammar_file_nor_its_place(tmp_path):
    (first := tmp_path / "first").mkdir()
    grammar = write(first / "mine.ag", 'use "ffs1"\noverride param rate = 0.3')
    config = small(grammar=grammar, task={"table": table(first / "t.csv"), "target": "label"})
    expected = course(run(load_config(config, {"search.generations": 5})))
    run(config, first / "run")
    moved = first.rename(tmp_path / "with spaces?#%")
    (moved / "mine.ag").unlink()
    assert open_run(moved / "run").network().weights == open_run(moved / "run").winner.evaluation.weights
    assert course(resume(moved / "run", {"task.table": str(moved / "t.csv"), "search.generations": 5})) == expected


def test_resuming_on_changed_data_or_settings_is_refused(tmp_path):
    run(small(task={"table": table(tmp_path / "t.csv"), "target": "label"}), tmp_path / "run")
    with pytest.raises(InputError, match=r"'training\.epochs' can't change"):
        resume(tmp_path / "run", {"training.epochs": 9})
    table(tmp_path / "t.csv", shift=0.01)
    with pytest.raises(InputError, match="has changed since the run began"):
        resume(tmp_path / "run", {"search.generations": 9})
    assert open_run(tmp_path / "run").config.search.generations == 4
    with pytest.raises(InputError, match="has changed since the run began"):
        open_run(tmp_path / "run").task()


def test_fewer_rows_get_more_epochs_unless_the_config_says():
    epochs = [run(small(task__name=name, training__epochs=None)).config.training.epochs for name in ("xor", "iris")]
    assert epochs == [2000, 223]


def test_rows_may_come_from_memory():
    inputs = np.random.default_rng(0).normal(size=(100, 2))
    result = run(small(task={}, training__epochs=20), source=Data(inputs, inputs[:, 0] > 0))
    assert result.folder is None and result.verdict.score > 0.85


def test_a_run_can_be_read_and_copied_but_not_written_while_it_goes_on(tmp_path):
    seen = []

    def look(generation, share):
        with open_run(tmp_path / "run") as live:
            seen.append((live.history[-1] == generation, live.winner.id == generation.best_id, live.verdict, share))
        if generation.number == 2:
            with pytest.raises(InputError, match="Another process is writing"):
                resume(tmp_path / "run")
            shutil.copytree(tmp_path / "run", tmp_path / "copy")

    finished = run(small(), tmp_path / "run", progress=look)
    assert seen == [(True, True, None, share) for share in (0.25, 0.5, 0.75, 1)]
    assert course(resume(tmp_path / "copy")) == course(finished)


def test_a_search_ends_at_its_target_or_its_budget():
    summary = run(small(search__generations=50, search__target=0.5, training__epochs=10)).summary()
    assert summary["ending"] == "target" and summary["history"][-1] >= 0.5 > max([0, *summary["history"][:-1]])
    summary = run(small(search__evaluations=25)).summary()
    assert (summary["ending"], summary["evaluations"]) == ("evaluations", 25)
    summary = run(small(search__seconds=1e-9)).summary()
    assert (summary["ending"], summary["evaluations"]) == ("seconds", 1)
    summary = run(small(search__evaluations=99, search__fix={"N": "z_b n"})).summary()
    assert (summary["ending"], summary["evaluations"]) == ("exhausted", 1)


def test_a_run_resumed_with_other_libraries_says_so(tmp_path, monkeypatch):
    run(small(), tmp_path)
    (environment,) = open_run(tmp_path).store.fact("environments")
    monkeypatch.setattr("syntapse.experiments.runs.circumstances.environment", lambda: environment | {"numpy": "9"})
    assert "another numpy" in resume(tmp_path, {"search.generations": 5}).summary()["notes"][-1]


def test_a_run_resumed_with_an_edited_fitness_file_says_so(tmp_path):
    file = write(tmp_path / "mine.py", "def size(candidate): return len(candidate.tree)")
    assert not run(small(fitness=f"{file}:size"), tmp_path / "run", executor=Executor()).summary()["notes"]
    write(file, "def size(candidate): return -len(candidate.tree)")
    assert "another fitness file" in resume(tmp_path / "run", executor=Executor()).summary()["notes"][-1]
