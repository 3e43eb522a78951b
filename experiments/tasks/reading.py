"""Opening a table: delimited text, a workbook, Parquet, a data frame or an array."""

import csv
import glob
import gzip
import re
import shutil
from collections.abc import Iterable, Sized
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import numpy as np

from syntapse.experiments.tasks.file_format import Expected, Format
from syntapse.experiments.tasks.sql_table import SqlTable, connect
from syntapse.experiments.tasks.table import NumberTable, Table, numbered
from syntapse.experiments.tasks.text import fold, fold_name
from syntapse.experiments.tasks.trimming import TOP_ROWS, RawRows, as_table, distinct_names
from syntapse.grammar.errors import InputError, suggestion

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_UNREAD = (
    *(".zip", ".bz2", ".xz", ".zst", ".7z", ".json", ".jsonl", ".feather", ".arrow", ".npy", ".npz", ".pkl", ".h5"),
    *(".mat", ".rds", ".rda", ".rdata", ".dta", ".sav", ".sas7bdat", ".numbers", ".sqlite"),
)

# Every row is kept, however short, and only a cell that a row lacks is NULL. Left to itself, the sniffer may
# take '#' for a comment, an apostrophe for a quote, or all the rows above a long one for a title.
_EVERY_ROW = """
    quote = '"', escape = '"', comment = '', null_padding = true, parallel = false, hive_partitioning = false
"""
_END = "\x02"
_UNDIVIDED = "its rows don't divide into columns. Look for a quote that is never closed, or set the option 'separator'."


def read_file(path: Path, written: Format, expected: Expected) -> Table:
    if path.is_dir() or path.suffix.lower() in _UNREAD:
        kind = "folder" if path.is_dir() else f"{path.suffix} file"
        raise InputError(f"{path} is a {kind}. Give one table as CSV or TSV (plain or .gz), Parquet or a workbook.")
    if not path.is_file():
        nearby = (each.name for each in path.parent.glob("*") if each.is_file())
        raise InputError(f"There is no file {path}.{suggestion(path.name, nearby)}")
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            return _read_parquet(path)
        # Workbooks and text are rewritten as UTF-8 with one kind of line end, so that one reader serves all.
        with TemporaryDirectory() as folder:
            read = _read_workbook if path.suffix.lower() in WORKBOOKS else _read_text
            raw = read(path, written, expected, Path(folder) / "cells.csv")
        return as_table(raw, written, expected)
    except UnicodeError as error:
        fix = "Set the option 'encoding', as to cp1252 or utf-16."
        raise InputError(f"{path} isn't {written.encoding or 'UTF-8'} text. {fix}") from error
    except (duckdb.Error, OSError, EOFError, csv.Error) as error:
        raise InputError(f"Can't read {path}: {_cause(str(error))}") from error


def _cause(error: str) -> str:
    """DuckDB's messages advise options that our users don't have."""
    if line := re.search(r"CSV Error on Line: (\d+)", error):
        fault = "a quote opens a cell and doesn't end it" if "unterminated" in error else "the row is too long"
        return f"in line {int(line[1]):,}, {fault}."
    return _UNDIVIDED if "when sniffing" in error else error.partition("\n")[0]


def _read_text(path: Path, written: Format, expected: Expected, scratch: Path) -> RawRows:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding=written.encoding or "utf-8") as text, scratch.open("w", encoding="utf-8") as copy:
        shutil.copyfileobj(text, copy)
    if written.skip and written.skip >= len(scratch.read_bytes().splitlines()):
        raise InputError(f"{path.name} has no lines left after the {written.skip:,} that the option 'skip' leaves out.")
    spaced = written.separator == " " if written.separator else _starts_with_spaced_names(scratch)
    if not spaced:
        raw = _read_delimited(scratch, path.name, written.separator, written.skip)
        if raw.width > 1 or written.separator or (expected.predicting and len(expected.names) == 1):
            return raw
    # The sniffer tries every common separator but spaces.
    lines = [line.strip().replace('\\"', '""') for line in scratch.read_text("utf-8-sig").split("\n")[written.skip :]]
    if not spaced and not set("".join(lines[:2])).isdisjoint(",;|\t"):
        raise InputError(f"Can't read {path}: {_UNDIVIDED}")
    _write_rows(csv.reader(lines, delimiter=" ", skipinitialspace=True), scratch)
    return _read_delimited(scratch, path.name, ",", 0)


def _starts_with_spaced_names(path: Path) -> bool:
    """As R's write.table does by default. Its quotes within text have a backslash before them."""
    with path.open(encoding="utf-8-sig") as file:
        return bool(re.fullmatch(r'"[^"]*"( +"[^"]*")+\s*', file.readline()))


def _read_delimited(path: Path, source: str, separator: str | None, skip: int) -> RawRows:
    database = connect()
    given = {key: value for key, value in {"delim": separator, "skip": skip}.items() if value}
    options = "".join(f", {key} = ${key}" for key in given)
    [(separator, headed, width)] = database.execute(
        f"SELECT Delimiter, HasHeader, len(Columns) FROM sniff_csv($file, {_EVERY_ROW}, sample_size = 2048{options})",
        {"file": str(path), **given},
    ).fetchall()
    # DuckDB lets a quote that is never closed swallow the rest of the file. Then this line goes too.
    with path.open("a", encoding="utf-8") as file:
        file.write(f"\n{_END}\n")
    # One column to spare shows up rows that are too long.
    columns = {f"c{number}": "VARCHAR" for number in range(width + 1)}
    database.execute(
        f"""CREATE TABLE cells AS FROM read_csv($file, {_EVERY_ROW}, delim = $delim, skip = $skip,
        columns = $columns, auto_detect = false, header = false, nullstr = '\x01')""",
        {"file": str(path), "delim": separator, "skip": skip, "columns": columns},
    )
    if not database.execute("DELETE FROM cells WHERE c0 = ? RETURNING c0", [_END]).fetchall():
        [(rows,)] = database.sql("SELECT count(*) FROM cells").fetchall()
        raise InputError(f"Can't read {source}: near line {rows:,}, a quote opens a cell and doesn't end it.")
    return RawRows(database, source, str(separator), headed, width)


def _read_workbook(path: Path, written: Format, expected: Expected, scratch: Path) -> RawRows:
    """The named sheet, or else the first that mentions the expected columns, or else the first with any cells."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        names = [name for name in book.sheet_names if written.sheet is None or fold(name) == fold(written.sheet)]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except CalamineError as error:
        raise InputError(f"Can't read {path} as a workbook: {error}") from error
    if not sheets:
        raise InputError(
            f"{path.name} has no sheet '{written.sheet}'.{suggestion(str(written.sheet), book.sheet_names)}"
        )

    def suitability(sheet: Any) -> tuple[int, bool]:
        top = {fold_name(str(cell)) for row in sheet.to_python(nrows=TOP_ROWS) for cell in row}
        return len(top.intersection(map(fold_name, expected.names))), sheet.width > 1

    sheet = max(sheets, key=suitability)
    _write_rows((map(_cell_text, row) for row in sheet.to_python(skip_empty_area=False)), scratch)
    source = path.name if len(book.sheet_names) == 1 else f"{path.name} (sheet '{sheet.name}')"
    return _read_delimited(scratch, source, ",", written.skip)


def _cell_text(cell: object) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _write_rows(rows: Iterable[Iterable[str]], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def _read_parquet(path: Path) -> Table:
    database = connect()
    stored = database.read_parquet(glob.escape(str(path.absolute())), hive_partitioning=False)
    return _from_relation(database, stored, path.name, stored.columns)


def _from_relation(
    database: duckdb.DuckDBPyConnection, relation: duckdb.DuckDBPyRelation, source: str, names: list[str]
) -> Table:
    relation.select(", ".join(f"#{number + 1} AS c{number}" for number in range(len(names)))).create("cells")
    [(rows,)] = database.sql("SELECT count(*) FROM cells").fetchall()
    return SqlTable(source=source, names=distinct_names(names), rows=rows, database=database)


def read_memory(values: Any, source: str) -> Table:
    """A data frame, a dict of columns, records, or anything that NumPy takes for rows. A flat array is one column."""
    if isinstance(values, dict) and all(
        isinstance(each, str) or not isinstance(each, Sized) for each in values.values()
    ):
        values = [values]
    if isinstance(values, list) and values and all(isinstance(each, dict) for each in values):
        return _read_frame(values, list(dict.fromkeys(key for record in values for key in record)), source)
    if isinstance(values, dict):
        return _read_frame(values, list(values), source)
    if hasattr(values, "columns"):
        return _read_frame(values, list(values.columns), source)
    array = np.asarray(values)
    if array.ndim not in (1, 2):
        raise InputError(f"{source} must be rows of values, but has the shape {array.shape}.")
    array = array[:, None] if array.ndim == 1 else array
    if array.dtype.kind not in "biuf":
        return _read_frame(array, list(range(array.shape[1])), source)
    names = numbered(array.shape[1])
    declared = dict.fromkeys(names, "numbers")
    return NumberTable(
        source=source, names=names, rows=len(array), headed=False, declared=declared, columns=list(array.T)
    )


def _read_frame(values: Any, labels: list[Any], source: str) -> Table:
    import pandas as pd

    frame = pd.DataFrame(values)
    headed = all(isinstance(label, str) for label in labels)
    names = distinct_names(labels) if headed else numbered(len(labels))
    columns = [frame.iloc[:, number] for number in range(len(names))]
    columns = [each.dt.total_seconds() if each.dtype.kind == "m" else each for each in columns]
    table: Table
    if all(isinstance(each.dtype, np.dtype) and each.dtype.kind in "biuf" for each in columns):
        table = NumberTable(source=source, names=names, rows=len(frame), columns=[each.to_numpy() for each in columns])
    else:
        typed = (each if each.dtype.kind in "biuf" else each.astype("string") for each in columns)
        database = connect()
        table = _from_relation(database, database.from_df(pd.concat(typed, axis=1, ignore_index=True)), source, names)
    table.headed = headed
    table.declared = {name: "categories" for name, each in zip(names, columns, strict=True) if each.dtype == "category"}
    return table
