"""Reading the columns that an encoding needs from a table."""

from collections import Counter
from difflib import get_close_matches

import numpy as np

from syntapse.experiments.tasks.config import Format
from syntapse.experiments.tasks.dates import read_dates
from syntapse.experiments.tasks.encoding import CategoryColumn, Columns, Encoding, NumberColumn
from syntapse.experiments.tasks.metrics import Array
from syntapse.experiments.tasks.table import Parsed, Table
from syntapse.experiments.tasks.text import MISSING, NO_NUMBER, Text, as_numbers, fold, listed
from syntapse.grammar.errors import InputError

LARGEST = 1e150
"""Past this, a column's variance overflows."""


def read_columns(table: Table, encoding: Encoding, written: Format) -> Columns:
    """The encoding's columns, found by name, or by position if it was made from a table with no header."""
    if encoding.unnamed and not table.headed:
        table.names = _aligned(table, encoding)
    found = {column.name: table.match(column.name) for column in encoding.columns}
    if absent := [name for name, match in found.items() if match is None]:
        near = get_close_matches(absent[0], set(table.names) - {*found.values(), encoding.target.name}, n=1)
        cause = (f" Is it '{near[0]}'?" if near else "") if table.headed else " It has no header."
        raise InputError(f"{table.source} lacks {listed(absent)}, which the model needs.{cause}")
    missing = (*encoding.missing, *written.missing)
    columns: dict[str, Array | Text] = {}
    for column in encoding.columns:
        name = str(found[column.name])
        if isinstance(column, CategoryColumn):
            columns[column.name] = table.text(name).folded(MISSING.union(missing))
        else:
            columns[column.name] = _read_numbers(table, name, column, missing, written.date_format)
    return columns


def _aligned(table: Table, encoding: Encoding) -> list[str]:
    without_target = [name for name in encoding.unnamed if name != encoding.target.name]
    for names in (list(encoding.unnamed), without_target):
        if len(names) == len(table.names):
            return names
    if len(table.names) == len(encoding.unnamed) + 1 and table.text(table.names[-1]).folded().values == [""]:
        return [*encoding.unnamed, ""]
    raise InputError(
        f"{table.source} has {len(table.names)} columns and no header, but the model was fitted on "
        f"{len(without_target)} besides the target."
    )


def _read_numbers(
    table: Table, name: str, column: NumberColumn, missing: tuple[str, ...], date_format: str | None
) -> Array:
    if column.kind == "number":
        parsed = table.numbers(name, column.unit)
    elif dates := read_dates(table, name, date_format or column.date_format):
        parsed = dates.parsed
    else:
        parsed = Parsed(np.full(table.rows, np.nan), table.text(name))
    for stray in strays(parsed, (*missing, *column.strays)):
        assert parsed.unread is not None
        raise InputError(
            f"{table.place(name, parsed.unread.first_row(stray))}: {listed([stray])} is not a {column.kind}. "
            "Correct it, or name it in the option 'missing'."
        )
    return finite(table, name, parsed, missing)


def strays(parsed: Parsed, missing: tuple[str, ...], rows: Array | slice = slice(None)) -> Counter[str]:
    """The cells that could not be read and aren't a way to write 'missing'."""
    if parsed.unread is None:
        return Counter()
    nothing = NO_NUMBER.union(missing)
    return Counter({cell: count for cell, count in parsed.unread[rows].counts().items() if fold(cell) not in nothing})


def finite(table: Table, name: str, parsed: Parsed, missing: tuple[str, ...]) -> Array:
    """The values, with NaN for all that are missing."""
    if parsed.doubt:
        raise InputError(f"In {table.source}, column '{name}', {parsed.doubt}")
    values = parsed.values
    if marks := as_numbers(missing):
        values = np.where(np.isin(values, marks), np.nan, values)
    for row in np.flatnonzero(abs(values) > LARGEST)[:1]:
        raise InputError(
            f"{table.place(name, row + 1)}: the value is infinite or too large ({values[row]}). "
            f"Correct it, or name '{values[row]}' in the option 'missing'."
        )
    return values
