"""One table gives one task, from any kind of file or frame."""

from decimal import Decimal

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_array
from table_files import animals, as_csv, columns_of, save, task_of

from syntapse.experiments.tables.file_format import Expected, Format
from syntapse.experiments.tables.reading import read_file, read_memory
from syntapse.experiments.tables.sql_table import connect
from syntapse.experiments.tables.threads import limit_threads
from syntapse.experiments.tasks import TaskConfig, load_task
from syntapse.grammar.errors import InputError

ROWS = animals()
FRAME = pd.DataFrame(ROWS[1:], columns=ROWS[0]).assign(
    t=lambda frame: frame.length.astype(float),
    T=lambda frame: frame.weight.astype(int),
    wait=lambda frame: pd.to_timedelta(frame["T"] * 7, unit="s"),
    born=lambda frame: pd.to_datetime(frame.born),
    price=lambda frame: frame.length.str.replace(".", ","),
)[["t", "T", "wait", "born", "price", "colour", "label"]]


def task_from(source, **options):
    if isinstance(source, str):
        return load_task(TaskConfig(table=source, target="label", **options), 0)
    return load_task(TaskConfig(target="label", **options), 0, source)


def written(write, name):
    def source(folder):
        write(folder / name)
        return str(folder / name)

    return source


SOURCES = {
    "Polars": lambda _: pl.from_pandas(FRAME),
    "Arrow": lambda _: pa.table(FRAME),
    "sparse columns": lambda _: FRAME.astype({"T": pd.SparseDtype(int, 0)}),
    "CSV": written(lambda path: FRAME.to_csv(path, index=False), "a.csv"),
    "Parquet": written(lambda path: FRAME.to_parquet(path, compression="gzip"), "a.parquet.gzip"),
    "Parquet from Polars": written(lambda path: pl.from_pandas(FRAME).write_parquet(path), "a.pq"),
}


@pytest.fixture(scope="module")
def of_frame():
    return task_from(FRAME)


@pytest.mark.parametrize("way", SOURCES)
def test_the_same_task_as_from_pandas(way, of_frame, tmp_path):
    task = task_from(SOURCES[way](tmp_path))
    assert (task.digest, columns_of(task)) == (of_frame.digest, columns_of(of_frame))
    assert {columns_of(task)[name].kind for name in ("t", "T", "wait", "price")} == {"number"}


def test_parquet_keeps_categories_that_are_numbers(tmp_path):
    FRAME.assign(T=(FRAME["T"] % 3).astype("category")).to_parquet(tmp_path / "a.parquet")
    assert columns_of(task_from(str(tmp_path / "a.parquet")))["T"].categories == ("0", "1", "2")


def test_sparse_dummies_and_matrices():
    dummies = pd.get_dummies(pd.DataFrame({"c": list("aba"), "name": list("xyz")}), columns=["c"], sparse=True)
    assert read_memory(dummies, "x").numbers("c_b").values.tolist() == [0, 1, 0]
    assert read_memory(csr_array([[0, 2], [3, 0]]), "x").numbers("column2").values.tolist() == [2, 0]


def test_a_frame_keeps_its_real_numbers():
    frame = pl.DataFrame({"real": [Decimal("1.234")], "text": ["1.234"], "picture": [b"\xff"]})
    table = read_memory(frame, "x", decimal=",")
    assert [table.numbers(name).values[0] for name in ("real", "text")] == [1.234, 1234]


ARFF = """% one, two, three
@RELATION zoo
@attribute id integer
@attribute 'length' integer
@attribute weight numeric
@attribute colour {red, 'dark green', café}
@attribute tame string
@attribute born date "yyyy-MM-dd"
@attribute label {cat,dog,horse}
@data
"""


def test_arff(tmp_path):
    rows = as_csv(ROWS[1:]).replace("dark green", "'dark green'")
    assert task_from(save(tmp_path, ARFF + rows, "a.arff")).digest == task_of(tmp_path, ROWS).digest
    with pytest.raises(InputError, match=r"50%.* line 11"):
        task_from(save(tmp_path, ARFF + "1,2,3,50%,true,2020-01-01,cat\n", "a.arff"))


def test_sparse_arff_with_codes_and_gaps(tmp_path):
    save(tmp_path, "@relation r\n@attribute x real\n@attribute c {1,2}\n@data\n{0 2.5}\n{0 ?, 1 2}\n{1 2}\n", "a.arff")
    table = read_file(tmp_path / "a.arff", Format(), Expected(()))
    assert table.numbers("x").values == pytest.approx([2.5, float("nan"), 0], nan_ok=True)
    assert table.declared == {"c": "categories"}


@pytest.mark.parametrize(("given", "assumed"), [(",", None), (None, ","), (None, None)])
def test_a_workbook_keeps_its_real_numbers_and_its_hidden_sheet(given, assumed, tmp_path):
    book = openpyxl.Workbook()
    for row in (["real", "mixed", "text"], [9, 9, 9]):
        book.active.append(row)
    sheet = book.create_sheet("Shown")
    book.active.sheet_state = "hidden"
    for row in (["real", "mixed", "text"], [1.234, 1.234, "1.234"], [2.125, "2,5", "2,5"]):
        sheet.append(row)
    book.active = 1
    book.save(tmp_path / "a.xlsx")
    table = read_file(tmp_path / "a.xlsx", Format(decimal=given), Expected(("real",), assumed))
    assert [table.numbers(name).values.tolist() for name in table.names] == [[1.234, 2.125], [1.234, 2.5], [1234, 2.5]]
    assert read_file(tmp_path / "a.xlsx", Format(sheet="sheet"), Expected(("real",))).rows == 1


def test_threads_can_be_bounded():
    def threads():
        return connect().sql("SELECT current_setting('threads')").fetchall()

    usual = threads()
    for count in (1, 3):
        with limit_threads(count):
            assert threads() == [(count,)]
    assert threads() == usual
