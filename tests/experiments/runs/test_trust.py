"""A folder may come from anyone, so only `resume` and --trust-code run what it names."""

import pytest
from searching import small, write

from syntapse import InputError, load_model, open_run, resume, run
from syntapse.evolve.population import Job
from syntapse.experiments.search.scoring import Candidate
from syntapse.experiments.tasks import functions

CODE = """
import numpy as np
open(__file__ + ".ran", "w").close()
def data():
    X = np.random.default_rng(0).normal(size=(40, 2))
    return X, (X[:, 0] > 0).astype(int)
"""


def untouched(candidate):
    return candidate.seed % 100


@pytest.fixture
def received(tmp_path, monkeypatch):
    """Makes a run whose fitness trains nothing, and forgets that its file was ever loaded."""
    monkeypatch.chdir(tmp_path)
    write("mine.py", CODE)
    write("new.csv", "1,2\n3,4\n")

    def make(**overrides):
        config = small(task__name=None, task__function="mine.py:data", search__generations=1, **overrides)
        with run(config, "run", fitness=untouched) as finished:
            functions._run_file.cache_clear()
            (tmp_path / "mine.py.ran").unlink()
            return str(1 + finished.winner.id % 10), tmp_path / "mine.py.ran"

    return make


@pytest.mark.parametrize("overrides", [{}, {"search__pick": "compact", "search__refit": True}])
def test_the_winner_is_used_without_running_anything(received, syntapse, overrides):
    _, mark = received(**overrides)
    for command in ["predict run new.csv", "export run --json", "show run --out a.dot", "trace run"]:
        code, out, error = syntapse(*command.split())
        assert (code, "initial weights" in out + error) == (0, False)
    with open_run("run") as opened:
        assert load_model("run", opened.winner.id).state
    assert overrides or syntapse("report", "run")[0] == 0
    assert not mark.exists()


def test_what_needs_the_rows_is_refused_until_the_code_is_trusted(received, syntapse):
    other, mark = received()
    commands = ["predict run new.csv", "export run --json", "show run --out a.dot", "trace run --row 1"]
    for command in commands:
        assert "--trust-code" in syntapse(*command.split(), "--individual", other)[2]
    with pytest.raises(InputError, match="trust_code=True"):
        open_run("run").task()
    assert not mark.exists()
    for command in commands:
        code, out, error = syntapse(*command.split(), "--individual", other, "--trust-code")
        assert (code, "trust" in out + error) == (0, False)
    assert mark.exists()


def test_the_stored_winner_is_what_training_gives_and_survives_an_extension(tmp_path):
    with run(small(search__generations=1), tmp_path, fitness=untouched) as finished:
        candidate = Candidate(Job(finished.tree(), finished.winner.seed), finished.factory, finished.problem)
        stored = finished.store.state(finished.winner.seed)
        assert {k: v.tolist() for k, v in stored.items()} == {
            k: v.tolist() for k, v in candidate.network.state().items()
        }
    with resume(tmp_path, {"search.generations": 3}, fitness=untouched) as extended:
        assert extended.store.state(extended.winner.seed) is not None
