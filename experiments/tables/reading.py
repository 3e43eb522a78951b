"""Opening a table: delimited text, a workbook, Parquet, ARFF, a data frame or an array."""

import csv
import glob
import gzip
import re
import shutil
from collections.abc import Iterable, Sized
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import numpy as np
from scipy.sparse import issparse

from ...grammar.errors import InputError, suggestion
from .file_format import Expected, Format
from .frame_table import FrameTable, holds_numbers
from .sql_table import SqlTable, connect, decimal_evidence
from .table import NumberTable, Table, numbered
from .text import as_numbers, fold, fold_name
from .trimming import TOP_ROWS, RawRows, as_table, distinct_names

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_UNREAD = (
    *(".zip", ".bz2", ".xz", ".zst", ".7z", ".json", ".jsonl", ".feather", ".arrow", ".npy", ".npz", ".pkl", ".h5"),
    *(".mat", ".rds", ".rda", ".rdata", ".dta", ".sav", ".sas7bdat", ".numbers", ".sqlite"),
)

# Every row is kept, however short, and only a cell that a row lacks is NULL. Left to itself, the sniffer may
# take '#' for a comment, an apostrophe for a quote, or all the rows above a long one for a title.
_EVERY_ROW = """
    quote = $quote, escape = $quote, comment = '', null_padding = true, parallel = false, hive_partitioning = false
"""
_PARQUET = re.compile(r"\.(parquet|parq|pq)(\.(gzip|gz|snappy|zstd|zst|brotli|lz4))?$", re.IGNORECASE)
_SINGLE_QUOTED = re.compile(r"(?<![^,;|\s])'(?:[^'\n]|'')*'(?![^,;|\s])")
_END = "\x02"
_UNDIVIDED = "its rows don't divide into columns. Look for a quote that is never closed, or set the option 'separator'."


def read_file(path: Path, written: Format, expected: Expected) -> Table:
    if path.is_dir() or (path.suffix.lower() in _UNREAD and not _PARQUET.search(path.name)):
        kind = "folder" if path.is_dir() else f"{path.suffix} file"
        raise InputError(f"{path} is a {kind}. Give a table as CSV or TSV (also .gz), Parquet, ARFF or a workbook.")
    if not path.is_file():
        nearby = (each.name for each in path.parent.glob("*") if each.is_file())
        raise InputError(f"There is no file {path}.{suggestion(path.name, nearby)}")
    try:
        if _PARQUET.search(path.name):
            return _read_parquet(path, written.decimal, expected.decimal or ("." if expected.predicting else None))
        if path.name.lower().endswith((".arff", ".arff.gz")):
            return _read_arff(path, written)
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


def _open_text(path: Path, written: Format) -> Any:
    opener: Any = gzip.open if path.suffix.lower() in (".gz", ".gzip") else open
    return opener(path, "rt", encoding=written.encoding or "utf-8-sig")


def _read_text(path: Path, written: Format, expected: Expected, scratch: Path) -> RawRows:
    with _open_text(path, written) as text, scratch.open("w", encoding="utf-8") as copy:
        shutil.copyfileobj(text, copy)
    if written.skip and written.skip >= len(scratch.read_bytes().splitlines()):
        raise InputError(f"{path.name} has no lines left after the {written.skip:,} that the option 'skip' leaves out.")
    if expected.predicting and len(expected.names) == 1:
        _keep_empty_cells(scratch, expected.names[0])
    spaced = written.separator == " " if written.separator else _starts_with_spaced_names(scratch)
    if not spaced:
        raw = _read_delimited(scratch, path.name, written.separator, written.skip, _quote(scratch))
        if raw.width > 1 or written.separator or (expected.predicting and len(expected.names) == 1):
            return raw
    # The sniffer tries every common separator but spaces.
    lines = [line.strip().replace('\\"', '""') for line in scratch.read_text("utf-8-sig").split("\n")[written.skip :]]
    if not spaced and not set("".join(lines[:2])).isdisjoint(",;|\t"):
        raise InputError(f"Can't read {path}: {_UNDIVIDED}")
    _write_rows(csv.reader(lines, delimiter=" ", skipinitialspace=True), scratch)
    return _read_delimited(scratch, path.name, ",", 0)


def _keep_empty_cells(path: Path, name: str) -> None:
    """In a table of one column, a blank line between rows is an empty cell. DuckDB would pass over it."""
    text = path.read_text("utf-8").rstrip("\n")
    if fold_name(text.partition("\n")[0].strip('"')) == fold_name(name):
        path.write_text(re.sub(r"(?<=\n)(?=\n)", '""', text), "utf-8")


def _starts_with_spaced_names(path: Path) -> bool:
    """As R's write.table does by default. Its quotes within text have a backslash before them."""
    with path.open(encoding="utf-8-sig") as file:
        return bool(re.fullmatch(r'"[^"]*"( +"[^"]*")+\s*', file.readline()))


def _quote(path: Path) -> str:
    """Apostrophes are quotes if they only ever enclose whole cells, and the file has no other quotes."""
    with path.open(encoding="utf-8-sig") as file:
        rest, quoted = _SINGLE_QUOTED.subn("", "".join(file.readlines(2**16)))
    return "'" if quoted and "'" not in rest and '"' not in rest else '"'


def _read_delimited(path: Path, source: str, separator: str | None, skip: int, quote: str = '"') -> RawRows:
    database = connect()
    given = {key: value for key, value in {"delim": separator, "skip": skip}.items() if value}
    options = "".join(f", {key} = ${key}" for key in given)
    [(separator, headed, width)] = database.execute(
        f"SELECT Delimiter, HasHeader, len(Columns) FROM sniff_csv($file, {_EVERY_ROW}, sample_size = 2048{options})",
        {"file": str(path), "quote": quote, **given},
    ).fetchall()
    # DuckDB lets a quote that is never closed swallow the rest of the file. Then this line goes too.
    with path.open("a", encoding="utf-8") as file:
        file.write(f"\n{_END}\n")
    # One column to spare shows up rows that are too long.
    columns = {f"c{number}": "VARCHAR" for number in range(width + 1)}
    database.execute(
        f"""CREATE TABLE cells AS FROM read_csv($file, {_EVERY_ROW}, delim = $delim, skip = $skip,
        columns = $columns, auto_detect = false, header = false, nullstr = '\x01')""",
        {"file": str(path), "quote": quote, "delim": separator, "skip": skip, "columns": columns},
    )
    if not database.execute("DELETE FROM cells WHERE c0 = ? RETURNING c0", [_END]).fetchall():
        [(rows,)] = database.sql("SELECT count(*) FROM cells").fetchall()
        raise InputError(f"Can't read {source}: near line {rows:,}, a quote opens a cell and doesn't end it.")
    return RawRows(database, source, str(separator), headed, width)


def _read_workbook(path: Path, written: Format, expected: Expected, scratch: Path) -> RawRows:
    """The named sheet, or else the first visible one that mentions the expected columns or has any cells."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_path(path)
        names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        if written.sheet is not None:
            names = [name for name in book.sheet_names if fold(name) == fold(written.sheet)]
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
    rows = sheet.to_python(skip_empty_area=False)
    marks = [_mark_for_numbers(column, written.decimal) for column in zip(*rows, strict=True)]
    _write_rows((map(_cell_text, row, marks) for row in rows), scratch)
    source = path.name if len(book.sheet_names) == 1 else f"{path.name} (sheet '{sheet.name}')"
    decimals = {f"c{number}": mark for number, mark in enumerate(marks) if mark}
    return _read_delimited(scratch, source, ",", written.skip)._replace(decimals=decimals)


def _mark_for_numbers(column: tuple[object, ...], given: str | None) -> str | None:
    """A column's real fractions are written with the decimal mark of its text cells, and read back with the same."""
    if not any(isinstance(cell, timedelta) or (isinstance(cell, float) and cell % 1) for cell in column):
        return None
    votes, _ = decimal_evidence(cell for cell in column if isinstance(cell, str))
    return given or ("," if votes[","] > votes["."] else ".")


def _cell_text(cell: object, mark: str | None) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    return str(cell).removesuffix(".0").replace(".", mark or ".") if isinstance(cell, float) else str(cell)


def _write_rows(rows: Iterable[Iterable[str]], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def _read_parquet(path: Path, decimal: str | None, assumed: str | None) -> Table:
    import pyarrow as pa
    from pyarrow.parquet import read_schema

    database = connect()
    stored = database.read_parquet(glob.escape(str(path.absolute())), hive_partitioning=False)
    # DuckDB renames columns that differ only in case, and knows neither durations nor categories.
    with path.open("rb") as file:
        schema = read_schema(file)
    cells = [
        f"#{number} / {np.timedelta64(1, 's') / np.timedelta64(1, kind.unit)}"
        if pa.types.is_duration(kind)
        else f"#{number}"
        for number, kind in enumerate(schema.types, 1)
    ]
    table = _from_relation(stored.select(", ".join(cells)), database, path.name, schema.names)
    table.find_decimals(decimal, assumed)
    described = (schema.pandas_metadata or {}).get("columns", [])
    categorical = {each.get("field_name") for each in described if each["pandas_type"] == "categorical"}
    for name, field in zip(table.names, schema, strict=True):
        if pa.types.is_dictionary(field.type) or field.name in categorical:
            table.declared[name] = "categories"
    return table


def _read_arff(path: Path, written: Format) -> Table:
    import arff

    # The library refuses dates, and cuts the fraction off an integer attribute, which Weka allows.
    name = r"""(?im)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)"""
    with _open_text(path, written) as file:
        text = re.sub(name + r"(?:date|integer)\b.*", r"\1string", file.read())
    try:
        content = arff.loads(text)
    except arff.ArffException as error:
        # The library's own wording fails on a value that holds a percent sign.
        raise InputError(f"Can't read {path} as ARFF: {error.message.replace('%d', str(error.line))}") from error
    except ValueError as error:
        raise InputError(f"Can't read {path} as ARFF: {error}") from error
    if not content["data"]:
        raise InputError(f"{path.name} has no rows of data.")
    table = _read_frame(content["data"], [name for name, _ in content["attributes"]], path.name, written.decimal)
    for name, (_, kind) in zip(table.names, content["attributes"], strict=True):
        if isinstance(kind, list) and len(as_numbers(map(str, kind))) == len(kind):
            table.declared[name] = "categories"
    return table


def _from_relation(
    relation: duckdb.DuckDBPyRelation, database: duckdb.DuckDBPyConnection, source: str, names: list[str]
) -> SqlTable:
    relation.select(", ".join(f"#{number + 1} AS c{number}" for number in range(len(names)))).create("cells")
    [(rows,)] = database.sql("SELECT count(*) FROM cells").fetchall()
    return SqlTable(source=source, names=distinct_names(names), rows=rows, database=database)


def collected(values: Any) -> Any:
    """The rows of a lazy Polars frame. Anything else stays as it is."""
    return values.collect() if type(values).__name__ == "LazyFrame" else values


def as_pandas(values: Any) -> Any:
    """A pandas frame with dense columns, from any library's frame or anything else that pandas takes for one."""
    import pandas as pd

    if hasattr(values, "__arrow_c_stream__") and not isinstance(values, pd.DataFrame | pd.Series):
        import pyarrow as pa

        values = pa.table(values).to_pandas(integer_object_nulls=True, ignore_metadata=True)
    frame = pd.DataFrame(values.toarray() if issparse(values) else values).copy(deep=False)
    for number, kind in enumerate(frame.dtypes):
        if isinstance(kind, pd.SparseDtype):
            frame.isetitem(number, frame.iloc[:, number].sparse.to_dense())
    return frame


def read_memory(
    values: Any, source: str, decimal: str | None = None, assumed: str | None = None, predicting: bool = False
) -> Table:
    """A data frame, a dict of columns, records, or anything that NumPy takes for rows. A flat array is one column.

    Numbers written as text have the `decimal` mark, or the one that they show, or the `assumed` one, or a point.
    """
    values = collected(values)
    if isinstance(values, dict) and all(
        isinstance(each, str) or not isinstance(each, Sized) for each in values.values()
    ):
        values = [values]
    records = isinstance(values, list) and values and all(isinstance(each, dict) for each in values)
    if records or isinstance(values, dict) or hasattr(values, "columns"):
        frame = as_pandas(values)
        return _read_frame(frame, list(frame.columns), source, decimal, assumed, predicting)
    array = np.asarray(values.toarray() if issparse(values) else values)
    if array.ndim not in (1, 2):
        raise InputError(f"{source} must be rows of values, but has the shape {array.shape}.")
    array = array[:, None] if array.ndim == 1 else array
    if array.dtype.kind not in "biuf":
        return _read_frame(array, list(range(array.shape[1])), source, decimal, assumed, predicting)
    names = numbered(array.shape[1])
    declared = dict.fromkeys(names, "numbers")
    return NumberTable(
        source=source, names=names, rows=len(array), headed=False, declared=declared, columns=list(array.T)
    )


def _read_frame(
    values: Any,
    labels: list[Any],
    source: str,
    decimal: str | None,
    assumed: str | None = None,
    predicting: bool = False,
) -> Table:
    import pandas as pd

    frame = pd.DataFrame(values)
    headed = all(isinstance(label, str) for label in labels)
    names = distinct_names(labels) if headed else numbered(len(labels))
    columns = [column for _, column in frame.items()]
    columns = [each.dt.total_seconds() if each.dtype.kind == "m" else each for each in columns]
    table: Table
    if all(map(holds_numbers, columns)):
        table = NumberTable(source=source, names=names, rows=len(frame), columns=[each.to_numpy() for each in columns])
    elif predicting:
        load = partial(_from_columns, columns, source, names, decimal, assumed)
        table = FrameTable(source=source, names=names, rows=len(frame), columns=columns, load=load)
    else:
        table = _from_columns(columns, source, names, decimal, assumed)
    table.headed = headed
    table.declared = {name: "categories" for name, each in zip(names, columns, strict=True) if each.dtype == "category"}
    return table


def _from_columns(
    columns: list[Any], source: str, names: list[str], decimal: str | None, assumed: str | None
) -> SqlTable:
    import pandas as pd

    held = [pd.api.types.infer_dtype(each) for each in columns]
    columns = [each.map(repr) if kind == "bytes" else each for each, kind in zip(columns, held, strict=True)]
    typed = (each if each.dtype.kind in "biuf" else each.astype("string") for each in columns)
    database = connect()
    table = _from_relation(database.from_df(pd.concat(typed, axis=1, ignore_index=True)), database, source, names)
    # Numbers held as Python objects have become text, with a point.
    real = {f"c{at}": "." for at, kind in enumerate(held) if kind in ("floating", "decimal", "mixed-integer-float")}
    table.find_decimals(decimal, assumed or ".", known=real)
    return table
