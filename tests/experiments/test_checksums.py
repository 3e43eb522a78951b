import json
import math
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from searching import small

from syntapse import InputError, Model, load_model, open_run, resume, run
from syntapse.experiments.checksums import Damaged
from syntapse.experiments.search.scoring import Rating

STORED = Path(__file__).parents[1] / "stored" / "format_1"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with run(small(search__members=2, search__generations=2), tmp_path_factory.mktemp("run")) as finished:
        return finished.folder


def execute(folder, query, *values):
    with closing(sqlite3.connect(folder / "run.sqlite")) as connection, connection:
        return connection.execute(query, values).fetchall()


def flip_a_bit(folder, table, column, condition):
    rowid, value = execute(folder, f"SELECT rowid, {column} FROM {table} WHERE {condition} ORDER BY 1 DESC")[0]
    if isinstance(value, bytes):
        value = value[:-1] + bytes([value[-1] ^ 0x80])
    elif isinstance(value, str):
        value = value[:-1] + chr(ord(value[-1]) ^ 1)
    else:
        value = -value
    execute(folder, f"UPDATE {table} SET {column} = ? WHERE rowid = ?", value, rowid)


@pytest.mark.parametrize(
    ("table", "column", "condition"),
    [
        ("model", "data", "length(data)"),
        ("model", "dtype", "true"),
        ("states", "data", "length(data)"),
        ("facts", "value", "name = 'task'"),
        ("individuals", "tree", "id = (SELECT best_id FROM generations WHERE number = 2)"),
        ("evaluations", "fitness", "fitness"),
        ("generations", "best_id", "true"),
    ],
)
def test_damage_to_any_table_is_noticed(folder, tmp_path, table, column, condition):
    copy = shutil.copytree(folder, tmp_path / "copy")
    flip_a_bit(copy, table, column, condition)
    with pytest.raises(Damaged, match=f"'{table}'.*checksum"), open_run(copy) as damaged:
        damaged.model()
        for generation in damaged.history:
            damaged.model(generation.best_id)


def test_numbers_that_sqlite_changes_are_no_damage():
    with run(small(search__generations=1), fitness=lambda candidate: Rating(-0.0, math.nan, math.inf)) as finished:
        assert {each[::3] for each in finished.evaluations().values()} == {(0, None)}


@pytest.mark.parametrize("crashed", [False, True])
def test_format_1_is_left_alone_until_it_is_resumed(tmp_path, crashed):
    folder = shutil.copytree(STORED / "run", tmp_path / "run")
    if crashed:
        with closing(sqlite3.connect(folder / "run.sqlite")) as writer:
            writer.executescript("PRAGMA journal_mode = WAL; INSERT INTO facts VALUES ('late', '1')")
            folder = shutil.copytree(folder, tmp_path / "crashed")

    def files():
        return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.endswith("-shm")}

    before, winner = files(), json.loads((folder / "summary.json").read_text())["winner"]
    model = load_model(folder, winner).to_json()
    assert files() == before
    resume(folder, source=pd.read_csv(STORED / "leaves.csv")).store.close()
    assert (execute(folder, "PRAGMA user_version"), load_model(folder, winner).to_json()) == ([(2,)], model)
    flip_a_bit(folder, "model", "data", "length(data)")
    with pytest.raises(Damaged):
        load_model(folder)


def test_a_changed_digit_in_an_exported_model_is_noticed(folder):
    text, rng = load_model(folder).to_json(), random.Random(0)
    decimals = [at + 1 for at in range(text.index('"checksum"')) if text[at] == "." and text[at + 1].isdigit()]
    for at in rng.sample(decimals, 30):
        with pytest.raises(InputError, match="damaged"):
            Model.from_json(f"{text[:at]}{int(text[at]) ^ 1}{text[at + 1 :]}")


def test_a_model_may_be_saved_another_way_or_edited_on_purpose(folder):
    text = load_model(folder).to_json()
    data = json.loads(text, parse_float=lambda number: int(float(number)) if number.endswith(".0") else float(number))
    resaved = Model.from_json(json.dumps(data, indent=2, sort_keys=True))
    assert json.loads(resaved.to_json())["checksum"] == data.pop("checksum")
    assert Model.from_json(json.dumps(data | {"seed": 7})).seed == 7
