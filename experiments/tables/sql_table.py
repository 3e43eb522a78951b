"""A table held in DuckDB, which turns text into numbers far faster than Python can.

Its columns are c0, c1 and so on, and users' text reaches a query only as a parameter.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import duckdb
import numpy as np

from .table import Parsed, Table
from .text import CURRENCY, Array, Text, listed
from .threads import THREADS

_SAMPLED_CELLS = 20_000
_SAME_CURRENCY = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "INR": "₹", "JPY": "¥"}
_GAPS = " \u00a0\u202f'’"
_DIGITS = {
    ".": rf"(?:\d*|[1-9]\d{{0,2}}(?:(?:,\d\d)*[,{_GAPS}]\d{{3}})+)(?:\.\d*)?",
    ",": rf"(?:\d*|[1-9]\d{{0,2}}(?:[.{_GAPS}]\d{{3}})+)(?:,\d*)?",
}
"""For each decimal mark, a number's digits, with or without marks between the thousands."""
_AROUND = f"(?:[ \t\u00a0\u202f]|{CURRENCY})*"
_BEFORE = rf"(?:[-−+(<>=≤≥\s]|{CURRENCY})*+"
_DIGITS_IN_CELL = re.compile(rf"{_BEFORE}([\d.,{_GAPS}]*\d)(?:[eE][-+]?\d+)?[^\d.,]{{0,9}}")
_MARKS = {mark: re.compile(digits) for mark, digits in _DIGITS.items()}
_COLUMNS_AT_ONCE = 500
"""DuckDB's time to plan a query grows with the square of its columns."""

_PLAIN = {
    ".": "CASE WHEN NOT contains({0}, '_') THEN try_cast({0} AS DOUBLE) END",
    ",": "CASE WHEN NOT (contains({0}, '_') OR contains({0}, '.')) THEN try_cast(replace({0}, ',', '.') AS DOUBLE) END",
}
_FULL_WIDTH = "".join(chr(ord(each) + 0xFEE0) for each in "0123456789.,+-")
_NARROWED = f"if(strlen(cell) > length(cell), translate(cell, '{_FULL_WIDTH}', '0123456789.,+-'), NULL)"
_FORMATTED = """
    CASE WHEN regexp_full_match({0}, $pattern) THEN
        try_cast(replace(regexp_replace({0}, $currency || '|' || $ornament, '', 'g'), ',', '.') AS DOUBLE)
        * if(regexp_matches({0}, '[-−(]'), -1, 1) / if(contains({0}, '%'), 100, 1)
    WHEN regexp_matches(cell, '^-?[0-9]+ days?,? [+]?[0-9]+:')
        THEN epoch(try_cast(translate(cell, ',+', '') AS INTERVAL))
    WHEN lower(trim({0})) = 'true' THEN 1 WHEN lower(trim({0})) = 'false' THEN 0 END
""".format("replace(cell, if(regexp_full_match($unit, $currency), '', $unit), '')")
_SIGNS = """
    SELECT regexp_extract(cell, $currency || '|%') AS sign, arg_min(cell, rowid) FROM parsed
    WHERE value IS NOT NULL AND (sign != '' OR abs(value) > 1 AND abs(value) <= 100) GROUP BY sign ORDER BY min(rowid)
"""
"""A cell for each currency, one for percentages, and under '' a bare number that looks like a percentage."""


def connect() -> duckdb.DuckDBPyConnection:
    config: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    database = duckdb.connect(config=config | ({"threads": THREADS.get()} if THREADS.get() > 0 else {}))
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


def _with_signs(parsed: Parsed, examples: dict[str, str], unit: str) -> Parsed:
    """Notes a column's currency, or a doubt if its cells aren't on one scale. `examples` has a cell for each sign."""
    if "%" in examples and "" in examples:
        mixed = listed([examples["%"], examples[""]])
        return parsed._replace(doubt=f"percentages are mixed with bare numbers ({mixed}). Write all of them one way.")
    signs = [sign for sign in (unit, *examples) if re.fullmatch(CURRENCY, sign)]
    if len({_SAME_CURRENCY.get(sign, sign.casefold().rstrip(".")) for sign in signs}) > 1:
        mixed = listed(dict.fromkeys(signs))
        return parsed._replace(doubt=f"amounts in different currencies ({mixed}) can't be compared. Convert them.")
    return parsed._replace(currency=signs[0] if signs else "")


@dataclass(eq=False, kw_only=True)
class SqlTable(Table):
    database: duckdb.DuckDBPyConnection
    """Holds the table `cells`."""
    _decimals: dict[str, str] = field(default_factory=dict, init=False)
    """For each column, the decimal mark that its own cells show. It overrules the table's."""
    _doubtful: dict[str, str] = field(default_factory=dict, init=False)
    """For each column whose decimal mark is open, a cell whose value depends on it."""
    _parsed: dict[tuple[str, ...], Parsed] = field(default_factory=dict, init=False)
    """Columns that were read once, unless they are free text, which would fill the memory."""

    def find_decimals(
        self, given: str | None, assumed: str | None, groupers: str = ",", known: dict[str, str] | None = None
    ) -> None:
        """`assumed` holds if no cell shows the mark. `groupers` are the marks that may set off thousands here."""
        self.decimal, self._decimals = given, dict(known or {})
        if given:
            return
        cells = self.database.table("cells")
        sample = cells.limit(max(50, _SAMPLED_CELLS // len(cells.columns))).select("COLUMNS(*)::VARCHAR").fetchall()
        votes: Counter[str] = Counter()
        for number, (column, kind) in enumerate(zip(cells.columns, cells.types, strict=True)):
            own, doubtful = decimal_evidence(row[number] or "" for row in sample)
            votes += own
            if kind.id != "varchar" or column in self._decimals:
                self._decimals.setdefault(column, ".")
            elif own:
                self._decimals[column] = own.most_common(1)[0][0]
            elif cell := next((cell for cell in doubtful if not set(groupers).isdisjoint(cell)), None):
                self._doubtful[column] = cell
        self.decimal = max(votes, key=votes.__getitem__, default=assumed if self._doubtful else None)

    def numbers(self, name: str, unit: str = "", bounds: bool = False) -> Parsed:
        column = self._column(name)
        if np.ma.is_masked(plain := self._plain_numbers[column]):
            mark = self._decimal(column)
            digits = f"{_AROUND}{_DIGITS[mark]}{_AROUND}"
            bound = "(?: *(?:[<>]=?|[≤≥]))?" if bounds else ""
            pattern = rf"{bound}{_AROUND}(?:[-−+]?{digits}%?|{digits}-|\({digits}\)){_AROUND}"
            number = f"coalesce({_PLAIN[mark].format('cell')}, {_FORMATTED})"
            if bounds:
                number = f"coalesce({number}, {_PLAIN[mark].format(_NARROWED)})"
            parsed = self.parse(name, number, pattern=pattern, ornament=f"[^0-9{mark}]", unit=unit, currency=CURRENCY)
        else:
            parsed = Parsed(np.asarray(plain))
        if self.decimal is None and column in self._doubtful:
            return parsed._replace(
                doubt=f"the mark in '{self._doubtful[column]}' may set off decimals or thousands. "
                "Set the option 'decimal' to the decimal mark, '.' or ','."
            )
        return parsed

    def text(self, name: str) -> Text:
        return self._text(self._column(name), "cells")

    def extract(self, name: str, pattern: str, group: int) -> Text:
        """What a group of the pattern matches in each cell."""
        query = f"SELECT regexp_extract(trim({self._column(name)}::VARCHAR), ?, {group}) AS part FROM cells"
        self.database.execute(f"CREATE OR REPLACE TABLE extracted AS {query}", [pattern])
        return self._text("part", "extracted")

    def parse(self, name: str, expression: str, **parameters: str) -> Parsed:
        """`expression` is SQL for the value of `cell`, or NULL."""
        if (key := (self._column(name), expression, *parameters.values())) in self._parsed:
            return self._parsed[key]
        self.database.execute(
            f"""CREATE OR REPLACE TABLE parsed AS SELECT cell, {expression} AS value
            FROM (SELECT {self._column(name)}::VARCHAR AS cell FROM cells)""",
            parameters,
        )
        unread = self._text("if(value IS NULL, cell, '')", "parsed")
        parsed = Parsed(self._fetch("SELECT coalesce(value, 'nan') FROM parsed"), unread)
        if "currency" in parameters:
            signs = dict(self.database.execute(_SIGNS, {"currency": CURRENCY}).fetchall())
            parsed = _with_signs(parsed, signs, parameters["unit"])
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
        return self._decimals.get(column) or self.decimal or "."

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
