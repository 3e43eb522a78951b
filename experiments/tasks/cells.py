"""Reading the columns that an encoding needs from a table."""

from collections import Counter
from difflib import get_close_matches

import numpy as np

from ...grammar.errors import InputError
from ..tables.dates import read_dates
from ..tables.table import Parsed, Table
from ..tables.text import MISSING, NO_NUMBER, Text, as_numbers, counted, fold, listed
from .config import Format
from .encoding import CategoryColumn, Columns, Encoding, NumberColumn
from .metrics import Array

LARGEST = 1e150
"""Past this, a column's variance overflows."""


def read_columns(table: Table, encoding: Encoding, written: Format) -> tuple[Columns, list[str]]:
    """The encoding's columns, and a sentence on each kind of odd cell.

    They are found by name, or by position if the encoding was made from a table with no header.
    """
    if encoding.unnamed and not table.headed:
        table.names = _aligned(table, encoding)
    found = {column.name: table.match(column.name) for column in encoding.columns}
    if absent := [name for name, match in found.items() if match is None]:
        near = get_close_matches(absent[0], set(table.names) - {*found.values(), encoding.target.name}, n=1)
        cause = (f" Is it '{near[0]}'?" if near else "") if table.headed else " It has no header."
        if encoding.unnamed and table.headed:
            cause += " The model was fitted without names, so it also takes columns by position, with no header."
        elif not table.headed:
            cause += " Give the columns their names."
        raise InputError(f"{table.source} lacks {listed(absent)}, which the model needs.{cause}")
    missing = (*encoding.missing, *written.missing)
    columns: dict[str, Array | Text] = {}
    notes = []
    for column in encoding.columns:
        name = str(found[column.name])
        if isinstance(column, CategoryColumn):
            columns[column.name] = text = table.text(name).folded(MISSING.union(missing))
            unseen = text.positions((*column.categories, "")) < 0
            if column.complete and table.rows > 1 and unseen.mean() > 0.5:
                raise InputError(
                    f"{table.source}: most of '{name}' is unknown to the model, such as "
                    f"{listed(table.text(name)[unseen].counts(), 3)}. It knows {listed(column.categories)}."
                )
            odd = {"with a category that the model doesn't know": unseen}
        else:
            columns[column.name], odd = _read_numbers(table, name, column, missing, written.date_format)
        notes += [_note(table, name, kind, np.flatnonzero(rows)) for kind, rows in odd.items() if rows.any()]
    return columns, notes


def _note(table: Table, name: str, kind: str, rows: Array) -> str:
    text = table.text(name)
    first = f"{listed([text.values[text.codes[rows[0]]]])} in data row {rows[0] + 1:,}"
    return f"{table.source}, column '{name}': {counted(len(rows), 'cell')} {kind}, such as {first}."


def _aligned(table: Table, encoding: Encoding) -> list[str]:
    without_target = [name for name in encoding.unnamed if name != encoding.target.name]
    for names in (list(encoding.unnamed), without_target):
        if len(names) == len(table.names):
            return names
    if len(table.names) == len(encoding.unnamed) + 1 and table.text(table.names[-1]).folded().values == [""]:
        return [*encoding.unnamed, ""]
    raise InputError(
        f"{table.source} has {counted(len(table.names), 'column')} and no header, but the model was fitted on "
        f"{len(without_target)} besides the target."
    )


def _read_numbers(
    table: Table, name: str, column: NumberColumn, missing: tuple[str, ...], date_format: str | None
) -> tuple[Array, dict[str, Array]]:
    """The values and, for each way to be odd, which are."""
    # Models of format 1, which have no limits, were fitted without reading bounds or the names of time zones.
    current = column.limits is not None
    if column.kind == "number":
        parsed = table.numbers(name, column.unit, bounds=current)
    elif dates := read_dates(table, name, date_format or column.date_format, zones=current):
        parsed = dates.parsed
    else:
        parsed = Parsed(np.full(table.rows, np.nan), table.text(name))
    unread = np.zeros(table.rows, bool)
    if parsed.unread is not None and (words := strays(parsed, (*missing, *column.strays))):
        unread = parsed.unread.positions(words) >= 0
        if unread.sum() > np.isfinite(parsed.values).sum():
            stray = next(iter(words))
            raise InputError(
                f"{table.place(name, parsed.unread.first_row(stray))}: {listed([stray])} is not a {column.kind}, nor "
                "is most of the column. Correct it, or name it in the option 'missing'."
            )
    values = finite(table, name, parsed, missing)
    low, high = column.limits or (-np.inf, np.inf)
    slack = high - low if column.kind == "date" or column.cycles else 0  # Later dates are to be expected.
    return values, {
        f"with no {column.kind}, taken as missing": unread,
        "missing, where no training row was": np.isnan(values) & ~unread & (not column.flagged),
        "far outside the training range, and held near it": (values < low - slack) | (values > high + slack),
    }


def strays(parsed: Parsed, missing: tuple[str, ...], rows: Array | slice = slice(None)) -> Counter[str]:
    """The cells that could not be read and aren't a way to write 'missing'."""
    if parsed.unread is None:
        return Counter()
    nothing = NO_NUMBER.union(missing)
    return Counter({cell: count for cell, count in parsed.unread[rows].counts().items() if fold(cell) not in nothing})


def check_na_label(table: Table, name: str) -> None:
    """Refuse labels among which NA may be one, as for North America: it is common, or spelled like the others."""
    text = table.text(name)
    counts = text.renamed(map(str.strip, text.values)).counts()
    others = [label for label in counts if fold(label) not in MISSING | {"true", "false"} and not as_numbers([label])]
    if counts["NA"] and others and (10 * counts["NA"] > table.rows or all(map(str.isupper, others))):
        raise InputError(
            f"{table.source}, column '{name}': 'NA' may be a label or a missing value. To keep it as a label, name "
            f"'{name}' in the option 'categories'. To skip its rows, name 'NA' in the option 'missing'."
        )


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
