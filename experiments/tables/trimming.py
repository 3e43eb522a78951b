"""Which rows of a file are the table: the header is the row that names the columns we were told to expect."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import duckdb

from ...grammar.errors import InputError
from .file_format import Expected, Format
from .sql_table import SqlTable
from .table import Table, numbered, position
from .text import MISSING, NO_NUMBER, counted, fold, fold_name, listed

TOP_ROWS = 50
"""How far down the header may stand."""
MOST_UNIT_ROWS = 3
SAMPLED_CELLS = 20_000
FEWEST_ROW_NAMES = 10
"""Fewer cells may all differ by chance."""
TOTALS = ("total", "totals", "grand total", "sum", "average", "mean", "median", "count")

_NUMBER = re.compile(r"[-+]?[\d.,]*\d")
Row = list[str]


class RawRows(NamedTuple):
    """Every row of a file as text, in the database's table `cells`, with what the sniffer made of it."""

    database: duckdb.DuckDBPyConnection
    source: str
    separator: str
    headed: bool
    width: int
    decimals: dict[str, str] | None = None
    """The columns whose decimal mark is known for certain."""


def as_table(raw: RawRows, written: Format, expected: Expected) -> Table:
    database, source = raw.database, raw.source
    sample = database.sql(f"FROM cells LIMIT {max(TOP_ROWS, SAMPLED_CELLS // raw.width)}").fetchall()
    rows = [[cell.strip() for cell in row if cell is not None] for row in sample]
    if not any(map(any, rows[:TOP_ROWS])):
        raise InputError(f"{source} is empty.")
    start, headed = _start(rows[:TOP_ROWS], raw, written.header, expected)
    if written.separator is None:
        _check_separator(rows[start:TOP_ROWS], raw)
    corner, notes = _corner(rows[start], rows[start + 1 :], source) if headed else ([], [])
    names = _names(corner + rows[start], source, expected) if headed else numbered(_used_width(rows[start:], expected))

    above = sum(map(any, rows[:start]))
    notes += [f"Skipped {counted(above, 'row')} above the table in {source}."] if above else []
    database.execute("DELETE FROM cells WHERE rowid < ?", [start])
    notes += _drop_remarks(raw, len(names), expected.predicting)
    if headed:
        _drop_header(raw, start)
        notes += _drop_units(raw, rows, start, written.missing, expected.predicting)
    else:
        notes.append(f"{source} has no header, so its columns are column1 to {names[-1]}.")
    if not expected.predicting:
        notes += _drop_empty_and_totals(raw, rows)
    notes += _check_lengths(raw, len(names))
    [(count,)] = database.sql("SELECT count(*) FROM cells").fetchall()
    table = SqlTable(source=source, names=names, rows=count, headed=headed, notes=notes, database=database)
    # Points between thousands go with semicolons between cells. Elsewhere 1.234 is what it seems.
    table.find_decimals(written.decimal, expected.decimal, ".," if raw.separator == ";" else ",", raw.decimals)
    return table


def _corner(header: Row, rows: list[Row], source: str) -> tuple[Row, list[str]]:
    """The cell to put before the header, and a note. R's write.table gives its column of row names no name."""
    rows = [row for row in rows if any(row)]
    named = max((number for number, cell in enumerate(header, 1) if cell), default=0)
    if not any(any(row[named:]) for row in rows) or not _are_row_names([row[0] for row in rows]):
        return [], []
    if all(len(row) == len(header) + 1 for row in rows):
        return [""], [f"The header of {source} is one cell short, so the first column is taken for row names."]
    doubt = f"The last column of {source} has no name. If the first holds row names, move the header one to the right."
    return [], [doubt]


def _are_row_names(cells: list[str]) -> bool:
    if len(cells) < FEWEST_ROW_NAMES:
        return len(cells) > 1 and cells == [str(number + 1) for number in range(len(cells))]
    return len(set(cells)) == len(cells) and all(cell.isdecimal() or not _NUMBER.fullmatch(cell) for cell in cells)


def _used_width(rows: list[Row], expected: Expected) -> int:
    """Without a header, a separator that ends every row makes no column. A model knows which columns it needs."""
    ends_empty = not expected.predicting and not any(any(row[len(rows[0]) - 1 :]) for row in rows)
    return len(rows[0]) - ends_empty


def _names(header: Row, source: str, expected: Expected) -> list[str]:
    folded = Counter(map(fold_name, header))
    for name in expected.names:
        if folded[fold_name(name)] > 1 and header.count(name) != 1 and f"{name} (2)" not in expected.names:
            raise InputError(f"{source} has two columns named '{name}'. Rename or remove one.")
    return distinct_names(header)


def distinct_names(header: Iterable[str]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for number, cell in enumerate(header, 1):
        name = cell.strip() or f"column{number}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _start(rows: list[Row], raw: RawRows, header: bool | None, expected: Expected) -> tuple[int, bool]:
    """The table's first row, and whether it is a header."""
    sizes = [len(row) if expected.predicting else sum(map(bool, row)) for row in rows]
    first = next(number for number, size in enumerate(sizes) if 2 * size > max(sizes))
    if header is False:
        return first, False
    wanted = set(map(fold_name, expected.names))
    numbers = set(filter(_NUMBER.fullmatch, wanted))
    if header is None and not raw.headed and wanted == numbers and not numbers.isdisjoint(rows[first]):
        raise InputError(
            f"{listed(sorted(numbers))} may be a name in the first row of {raw.source}, or just a value. "
            "Set the option 'header' to say whether that row is a header."
        )
    if (naming := _naming_row(rows, wanted, max(sizes))) is not None:
        return naming, True
    row, below = rows[first], rows[first + 1 :]
    columns = [index for name in expected.names if (index := position(name, len(row))) is not None]
    # The sniffer assumes a header if it sees only text, but a model that numbers its columns was fitted without one.
    if columns and expected.predicting and not any(_NUMBER.fullmatch(cell) for each in below for cell in each):
        return first, bool(header)
    return first, header or (raw.headed and not _is_data(row, below, columns))


def _naming_row(rows: list[Row], wanted: set[str], width: int) -> int | None:
    """The row that has most of the wanted names. A title may mention one too, so the fuller row wins a tie."""
    first_full = next((number for number, row in enumerate(rows) if len(row) >= width and all(row[1:])), len(rows))
    merits = {
        number: (named, sum(map(bool, row)))
        for number, row in enumerate(rows)
        if (named := len(wanted.intersection(map(fold_name, row))))
        # Below a full row, a cell that equals a name may be a value.
        and (number <= first_full or not _is_data(row, [each for each in rows if each != row]))
    }
    return max(merits, key=merits.__getitem__, default=None)


def _is_data(row: Row, others: list[Row], columns: Iterable[int] | None = None) -> bool:
    """Unlike a name or a unit, a value is a number or recurs in its column."""
    values = {cell for other in others for cell in enumerate(other)}
    cells = enumerate(row) if columns is None else ((index, row[index]) for index in columns)
    return any(_NUMBER.fullmatch(cell) or (index, cell) in values for index, cell in cells if cell)


def _check_separator(rows: list[Row], raw: RawRows) -> None:
    lines = ["".join(row) for row in rows if any(row)]
    for other, called in {";": ";", "\t": "tab"}.items():
        if other != raw.separator and len(lines) > 1 and all(other in line for line in lines):
            raise InputError(
                f"Every row of {raw.source} holds {other!r}. "
                f"Set the option 'separator' to '{called}' or {raw.separator!r}, whichever separates the columns."
            )


def _joined(raw: RawRows, first: int = 0) -> str:
    """SQL for the text of a row's cells from `first` on."""
    return f"trim(concat(''{''.join(f', c{number}' for number in range(first, raw.width + 1))}))"


def _drop_remarks(raw: RawRows, width: int, predicting: bool) -> list[str]:
    """Lines with no separator in them, such as a footer. In a narrow table they may be short rows."""
    remark = "true"
    if predicting:
        # Each row needs its prediction, so only comments, rules and words below the table go.
        footer = "contains(trim(c0), ' ') AND rowid > (SELECT max(rowid) FROM cells WHERE c1 IS NOT NULL)"
        remark = rf"regexp_matches(c0, '^#|^[^\pL\pN]*$') OR {footer}"
    lone = f"c1 IS NULL AND ($width > 1 AND trim(c0) = '' OR $width > 2 AND ({remark}))"
    dropped = raw.database.execute(f"DELETE FROM cells WHERE {lone} RETURNING trim(c0)", {"width": width}).fetchall()
    remarks = [text for (text,) in dropped if text]
    return [f"Skipped {counted(len(remarks), 'line')} with only one cell: {listed(remarks, 3)}."] if remarks else []


def _drop_header(raw: RawRows, start: int) -> None:
    """With it go its repeats, which joining files leaves."""
    raw.database.execute(
        f"""DELETE FROM cells WHERE CASE WHEN c0 = (SELECT c0 FROM cells WHERE rowid = $start)
        THEN {_joined(raw)} = (SELECT {_joined(raw)} FROM cells WHERE rowid = $start) END""",
        {"start": start},
    )


def _drop_units(raw: RawRows, rows: list[Row], start: int, marks: tuple[str, ...], predicting: bool) -> list[str]:
    """Loggers and surveys put rows of units or questions below the header, with text unlike the rest of its column."""
    missing = NO_NUMBER.union(marks)
    below = [["" if fold(cell) in missing else cell for cell in row] for row in rows[start + 1 :][:MOST_UNIT_ROWS]]
    for count in range(len(below), 0, -1):
        top, data = below[:count], rows[start + 1 + count :]
        if not any(top[-1]) or any(_is_data(row, data) for row in top):
            continue
        columns = enumerate(zip(*filter(any, data), strict=False))
        # A row to predict may well have new categories.
        regular = [at for at, cells in columns if _are_numbers(cells) or (not predicting and _are_categories(cells))]
        # Dashes may stand for no unit or for no value. A row that is to be predicted gets the benefit of the doubt.
        cells = [row[at] for row in (top if predicting else rows[start + 1 :][:count]) for at in regular if row[at:]]
        units = [cell for cell in cells if fold(cell) not in MISSING.union(marks)]
        if len(units) >= 2 * count and not any(re.match(r"(?i)\W*\d|-?inf", unit) for unit in units):
            raw.database.execute("DELETE FROM cells WHERE rowid <= ?", [start + count])
            return [f"Skipped {counted(count, 'row')} of units or questions below the header: {listed(units, 3)}."]
    return []


def _are_numbers(cells: tuple[str, ...]) -> bool:
    return all(map(_NUMBER.fullmatch, cells[:4]))


def _are_categories(cells: tuple[str, ...]) -> bool:
    return 5 * len(set(cells)) <= len(cells)


def _drop_empty_and_totals(raw: RawRows, rows: list[Row]) -> list[str]:
    database = raw.database
    database.execute(f"DELETE FROM cells WHERE CASE WHEN trim(c0) = '' THEN {_joined(raw)} = '' END")
    last_rows = database.sql(f"SELECT rowid, * FROM cells ORDER BY rowid DESC LIMIT {len(TOTALS)}")
    totals: list[str] = []
    for last, *cells in last_rows.fetchall():
        label = next((cell.strip() for cell in cells if cell and cell.strip()), "")
        if fold(label).rstrip(":") not in TOTALS or any(label in row for row in rows[:last]):
            break
        database.execute("DELETE FROM cells WHERE rowid = ?", [last])
        totals.insert(0, label)
    return [f"Skipped {counted(len(totals), 'row')} at the end: {listed(totals)}."] if totals else []


def _check_lengths(raw: RawRows, width: int) -> list[str]:
    """A row that is too long has had its cells shifted. A short one is taken to end in empty cells."""
    counts = f"min(rowid) FILTER ({_joined(raw, width)} != ''), count(*) FILTER (c{width - 1} IS NULL)"
    [(long, short)] = raw.database.sql(f"SELECT {counts} FROM cells").fetchall()
    if long is not None:
        [(number,)] = raw.database.execute("SELECT count(*) FROM cells WHERE rowid <= ?", [long]).fetchall()
        raise InputError(
            f"{raw.source}, data row {number:,}: there are more cells than the {width} of the first row. "
            "Name every column, put quotes around any cell that holds the separator, "
            "or set the option 'skip' or 'separator'."
        )
    return [f"{raw.source} has {counted(short, 'short row')}, whose last cells count as empty."] if short else []
