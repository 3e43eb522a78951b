"""A table held in DuckDB, which turns text into numbers far faster than Python can.

Its columns are c0, c1 and so on, and users' text reaches a query only as a parameter.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import duckdb
import numpy as np

from syntapse.experiments.tasks.table import Parsed, Table
from syntapse.experiments.tasks.text import CURRENCY, Array, Text

_CURRENCY = "$€£¥₹"
_GAPS = " \u00a0\u202f'’"
_DIGITS = {
    ".": rf"(?:\d*|[1-9]\d{{0,2}}(?:(?:,\d\d)*[,{_GAPS}]\d{{3}})+)(?:\.\d*)?",
    ",": rf"(?:\d*|[1-9]\d{{0,2}}(?:[.{_GAPS}]\d{{3}})+)(?:,\d*)?",
}
"""For each decimal mark, a number's digits, with or without marks between the thousands."""
_AROUND = f"[ \t\u00a0\u202f{_CURRENCY}]*"
_DIGITS_IN_CELL = re.compile(rf"[-−+(\s]*(?:(?:{CURRENCY})[-−+(\s]*)?([\d.,{_GAPS}]*\d)(?:[eE][-+]?\d+)?[^\d.,]{{0,9}}")
_MARKS = {mark: re.compile(digits) for mark, digits in _DIGITS.items()}
_COLUMNS_AT_ONCE = 500
"""DuckDB's time to plan a query grows with the square of its columns."""

_PLAIN = {
    ".": "CASE WHEN NOT contains({0}, '_') THEN try_cast({0} AS DOUBLE) END",
    ",": "CASE WHEN NOT (contains({0}, '_') OR contains({0}, '.')) THEN try_cast(replace({0}, ',', '.') AS DOUBLE) END",
}
_FORMATTED = """
    CASE WHEN regexp_full_match({0}, $pattern) THEN
        try_cast(replace(regexp_replace({0}, $ornament, '', 'g'), ',', '.') AS DOUBLE)
        * if(regexp_matches({0}, '[-−(]'), -1, 1) / if(contains({0}, '%'), 100, 1)
    WHEN lower(trim({0})) = 'true' THEN 1 WHEN lower(trim({0})) = 'false' THEN 0 END
""".format("replace(cell, $unit, '')")


_THREADS: ContextVar[int] = ContextVar("threads", default=0)


@contextmanager
def limit_threads(count: int | None) -> Iterator[None]:
    """Tables opened within use at most this many threads. None, or a count below 1, allows one for each core."""
    token = _THREADS.set(count or 0)
    try:
        yield
    finally:
        _THREADS.reset(token)


def connect() -> duckdb.DuckDBPyConnection:
    config: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    database = duckdb.connect(config=config | ({"threads": _THREADS.get()} if _THREADS.get() > 0 else {}))
    database.execute("SET enable_progress_bar = false")
    return database


def decimal_evidence(cells: Iterable[str]) -> tuple[Counter[str], list[str]]:
    """How many cells call for each decimal mark, and the cells, like 1,234, whose value depends on it."""
    votes: Counter[str] = Counter()
    doubtful = []
    for cell in cells:
        if ("." in cell or "," in cell) and (found := _DIGITS_IN_CELL.fullmatch(cell.strip())):
            marks = [mark for mark, digits in _MARKS.items() if digits.fullmatch(found[1])]
            if len(marks) == 2:
                doubtful.append(cell)
            elif marks:
                votes[marks[0]] += 1
    return votes, doubtful


@dataclass(eq=False, kw_only=True)
class SqlTable(Table):
    database: duckdb.DuckDBPyConnection
    """Holds the table `cells`."""
    own_decimals: dict[str, str | None] = field(default_factory=dict)
    """For each column, the decimal mark that its own cells show. It overrules the table's."""
    _parsed: dict[tuple[str, ...], Parsed] = field(default_factory=dict, init=False)
    """Columns that were read once, unless they are free text, which would fill the memory."""

    def numbers(self, name: str, unit: str = "") -> Parsed:
        if not np.ma.is_masked(plain := self._plain_numbers[self._column(name)]):
            return Parsed(np.asarray(plain))
        mark = self._decimal(self._column(name))
        digits = f"{_AROUND}{_DIGITS[mark]}{_AROUND}"
        pattern = rf"{_AROUND}(?:[-−+]?{digits}%?|{digits}-|\({digits}\)){_AROUND}"
        number = f"coalesce({_PLAIN[mark].format('cell')}, {_FORMATTED})"
        return self.parse(name, number, pattern=pattern, ornament=f"[^0-9{mark}]", unit=unit)

    def text(self, name: str) -> Text:
        return self._text(self._column(name), "cells")

    def parse(self, name: str, expression: str, **parameters: str) -> Parsed:
        """`expression` is SQL for the value of `cell`, or NULL."""
        if (key := (self._column(name), expression, *parameters.values())) in self._parsed:
            return self._parsed[key]
        self.database.execute(
            f"""CREATE OR REPLACE TABLE parsed AS SELECT {expression} AS value, if(value IS NULL, cell, '') AS unread
            FROM (SELECT {self._column(name)}::VARCHAR AS cell FROM cells)""",
            parameters,
        )
        unread = self._text("unread", "parsed")
        parsed = Parsed(self._fetch("SELECT coalesce(value, 'nan') FROM parsed"), unread)
        if 10 * len(unread.values) < self.rows:
            self._parsed[key] = parsed
        return parsed

    def sample(self, name: str) -> list[str]:
        """Some of a column's distinct values, always the same. They stay in the table `sampled`, as `cell`."""
        self.database.execute(
            f"""CREATE OR REPLACE TABLE sampled AS SELECT DISTINCT {self._column(name)}::VARCHAR AS cell
            FROM cells WHERE cell != '' ORDER BY hash(cell) LIMIT 1000"""
        )
        return list(self._fetch("FROM sampled"))

    def _column(self, name: str) -> str:
        return f"c{self.names.index(name)}"

    def _decimal(self, column: str) -> str:
        return self.own_decimals.get(column) or self.decimal or "."

    def _fetch(self, query: str) -> Array:
        [column] = self.database.execute(query).fetchnumpy().values()
        return np.asarray(column)

    def _text(self, column: str, table: str) -> Text:
        cell = f"coalesce({column}::VARCHAR, '')"
        self.database.execute(
            f"CREATE OR REPLACE TABLE known AS SELECT DISTINCT {cell} AS text FROM {table} ORDER BY 1"
        )
        codes = self._fetch(f"SELECT known.rowid FROM {table} JOIN known ON text = {cell} ORDER BY {table}.rowid")
        return Text(list(self._fetch("FROM known")), codes)

    @cached_property
    def _plain_numbers(self) -> dict[str, Array]:
        """Every column, masked where a cell is neither a plain number nor plainly missing."""
        cells = self.database.table("cells")
        selected = []
        for column, kind in zip(cells.columns, cells.types, strict=True):
            number = f"try_cast({column} AS DOUBLE), if({column} IS NULL, 'nan'::DOUBLE, NULL)"
            if kind.id in ("varchar", "enum"):
                plain = _PLAIN[self._decimal(column)].format(f"{column}::VARCHAR")
                number = f"{plain}, if(coalesce({column}::VARCHAR, '') = '', 'nan'::DOUBLE, NULL)"
            selected.append(f"coalesce({number}) AS {column}")
        numbers: dict[str, Array] = {}
        for start in range(0, len(selected), _COLUMNS_AT_ONCE):
            some = ", ".join(selected[start : start + _COLUMNS_AT_ONCE])
            numbers |= self.database.execute(f"SELECT {some} FROM cells").fetchnumpy()
        return numbers
