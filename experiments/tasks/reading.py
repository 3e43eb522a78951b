"""Opening a table: delimited text, a workbook, Parquet, a data frame or an array."""

import csv
import glob
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import numpy as np

from syntapse.experiments.tasks.config import Format
from syntapse.experiments.tasks.layout import Expected, Grid, as_table, distinct_names
from syntapse.experiments.tasks.sql_table import SqlTable, connect
from syntapse.experiments.tasks.table import NumberTable, Table, numbered
from syntapse.grammar.errors import InputError, suggestion

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

# Every row is kept, however short, and only a cell that a row lacks is NULL. Left to itself, the sniffer may
# take '#' for a comment, an apostrophe for a quote, or all the rows above a long one for a title.
_EVERY_ROW = """
    quote = '"', escape = '"', comment = '', null_padding = true, strict_mode = false, parallel = false,
    hive_partitioning = false, sample_size = 2048
"""
_UNDIVIDED = "its rows don't divide into columns. Look for a quote that is never closed, or set the option 'separator'."


def read_file(path: Path, written: Format, expected: Expected) -> Table:
    if not path.is_file():
        nearby = (each.name for each in path.parent.glob("*") if each.is_file())
        raise InputError(f"There is no file {path}.{suggestion(path.name, nearby)}")
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            return _read_parquet(path)
        with TemporaryDirectory() as folder:
            grid = _read_grid(path, written, written.separator, Path(folder))
            if grid.width == 1 and (not expected.predicting or len(expected.names) > 1):
                top = "".join(cell for (cell,) in grid.database.sql("SELECT c0 FROM cells LIMIT 2").fetchall())
                if not set(top).isdisjoint(",;|"):
                    raise InputError(f"Can't read {path}: {_UNDIVIDED}")
                # The sniffer tries every common separator but the space.
                grid = _read_grid(path, written, written.separator or " ", Path(folder))
        return as_table(grid, written, expected)
    except (duckdb.Error, OSError, UnicodeError, csv.Error) as error:
        cause = _UNDIVIDED if "when sniffing" in str(error) else str(error).partition("\n")[0]
        if isinstance(error, UnicodeError) or "Invalid unicode" in str(error):
            cause = f"it isn't {written.encoding or 'UTF-8'} text. Set the option 'encoding', as to cp1252 or utf-16."
        raise InputError(f"Can't read {path}: {cause}") from error


def _read_grid(path: Path, written: Format, separator: str | None, folder: Path) -> Grid:
    """Workbooks and other encodings are rewritten in `folder`, so that one reader serves all."""
    source, scratch = path.name, folder / "cells.csv"
    if path.suffix.lower() in WORKBOOKS:
        rows, source = _read_sheet(path, written.sheet)
        path, separator = _write_rows(rows, scratch), ","
    elif separator == " ":
        lines = (line.strip() for line in path.read_text(written.encoding or "utf-8-sig").splitlines())
        path, separator = _write_rows(csv.reader(lines, delimiter=" ", skipinitialspace=True), scratch), ","
    elif written.encoding is not None:
        scratch.write_text(path.read_text(written.encoding), "utf-8")
        path = scratch
    return _read_delimited(path, source, separator, written.skip)


def _read_delimited(path: Path, source: str, separator: str | None, skip: int) -> Grid:
    database = connect()
    file = glob.escape(str(path.absolute()))
    given = {key: value for key, value in {"delim": separator, "skip": skip}.items() if value}
    options = "".join(f", {key} = ${key}" for key in given)
    [(separator, headed, width)] = database.execute(
        f"SELECT Delimiter, HasHeader, len(Columns) FROM sniff_csv($file, {_EVERY_ROW}{options})",
        {"file": file, **given},
    ).fetchall()
    # One column to spare shows up rows that are too long.
    columns = {f"c{number}": "VARCHAR" for number in range(width + 1)}
    database.execute(
        f"""CREATE TABLE cells AS FROM read_csv($file, {_EVERY_ROW}, delim = $delim, skip = $skip,
        columns = $columns, auto_detect = false, header = false, nullstr = '\x01')""",
        {"file": file, "delim": separator, "skip": skip, "columns": columns},
    )
    return Grid(database, source, str(separator), headed, width)


def _read_sheet(path: Path, name: str | None) -> tuple[list[list[Any]], str]:
    """The rows of the named sheet, or else of the first with any cells, and what to call them."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        if name is not None and name not in book.sheet_names:
            raise InputError(f"{path.name} has no sheet '{name}'.{suggestion(name, book.sheet_names)}")
        sheets = [
            book.get_sheet_by_name(each, load_merged_cells=False) for each in book.sheet_names if name in (None, each)
        ]
    except CalamineError as error:
        raise InputError(f"Can't read {path} as a workbook: {error}") from error
    filled = [sheet for sheet in sheets if sheet.height] or sheets
    rows = [[_cell_text(cell) for cell in row] for row in filled[0].to_python(skip_empty_area=False)]
    return rows, path.name if len(filled) == 1 else f"{path.name} (sheet '{filled[0].name}')"


def _cell_text(cell: object) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _write_rows(rows: Iterable[Iterable[str]], path: Path) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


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
    """A data frame, a dict of columns, or anything that NumPy takes for rows. A flat array is one column."""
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
