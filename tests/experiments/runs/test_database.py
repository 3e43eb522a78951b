import os
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import PureWindowsPath

import pytest
from searching import course, small

from syntapse.experiments.runs.database import address
from syntapse.experiments.runs.reader import open_run
from syntapse.experiments.runs.runner import resume, run
from syntapse.grammar.errors import InputError


def test_nothing_is_overwritten(tmp_path):
    before = course(run(small(), tmp_path / "run"))
    with pytest.raises(InputError, match=r"already holds a run.*syntapse resume"):
        run(small(seed=2), tmp_path / "run")
    assert course(open_run(tmp_path / "run")) == before
    (tmp_path / "config.toml").write_text("mine")
    for out, message in [(tmp_path, "would overwrite"), (tmp_path / "config.toml", "is a file")]:
        with pytest.raises(InputError, match=message):
            run(small(), out)
    assert (tmp_path / "config.toml").read_text() == "mine"


def test_a_run_killed_before_its_first_transaction_can_start_again(tmp_path):
    (tmp_path / "run.sqlite").touch()
    with pytest.raises(InputError, match="holds no run"):
        resume(tmp_path)
    assert len(run(small(), tmp_path).history) == 4


@pytest.mark.parametrize(
    ("pragma", "message"), [("user_version = 3", "format 3.*Upgrade"), ("application_id = 7", "other program")]
)
def test_a_newer_or_foreign_database_gets_a_clear_message(tmp_path, pragma, message):
    run(small(), tmp_path).store.close()
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as connection:
        connection.execute(f"PRAGMA {pragma}")
    for use in (open_run, resume):
        with pytest.raises(InputError, match=message):
            use(tmp_path)


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    (tmp_path / "run.sqlite").write_text("precious " * 99)
    for use in (open_run, resume, lambda out: run(small(), out)):
        with pytest.raises(InputError, match="not a database"):
            use(tmp_path)
    assert (tmp_path / "run.sqlite").read_text() == "precious " * 99


def test_a_torn_write_leaves_the_generation_before(tmp_path):
    log_sizes = []

    def snapshot(generation, _):
        log_sizes.append((tmp_path / "run/run.sqlite-wal").stat().st_size)
        if generation.number == 3:
            shutil.copytree(tmp_path / "run", tmp_path / "crashed")

    expected, rng = course(run(small(), tmp_path / "run", progress=snapshot)), random.Random(0)
    for trial in range(6):
        torn = shutil.copytree(tmp_path / "crashed", tmp_path / f"torn{trial}")
        log, cut = (torn / "run.sqlite-wal").read_bytes(), rng.randrange(*log_sizes[1:3])
        (torn / "run.sqlite-wal").write_bytes(log[:cut] + rng.randbytes(len(log) - cut) * (trial % 2))
        assert len(open_run(torn).history) == 2
        assert course(resume(torn)) == expected


def test_a_folder_near_a_run_leads_to_it(tmp_path):
    run(small(), tmp_path / "penguins")
    for folder, hint in [(tmp_path / "pengins", "Did you mean 'penguins'"), (tmp_path, "such as .*penguins")]:
        with pytest.raises(InputError, match=hint):
            open_run(folder)


def test_an_empty_database_is_named_as_the_cause(tmp_path):
    (tmp_path / "run.sqlite").touch()
    with pytest.raises(InputError, match=r"run\.sqlite is empty"):
        open_run(tmp_path)


@pytest.mark.skipif(os.name == "nt", reason="it needs backslashes to be plain characters")
def test_sqlite_is_given_a_windows_unc_path_as_it_stands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = PureWindowsPath(r"\\server\share\50% é#\run.sqlite")
    with closing(sqlite3.connect(address(path, "rwc"), uri=True)):
        assert [each.name for each in tmp_path.iterdir()] == [str(path)]
