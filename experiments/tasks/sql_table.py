"""A table held in DuckDB, which turns text into numbers far faster than Python can.

Its columns are c0, c1 and so on, and users' text reaches a query only as a parameter.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import duckdb
import numpy as np

from syntapse.experiments.tasks.metrics import Array
from syntapse.experiments.tasks.table import Parsed, Table
from syntapse.experiments.tasks.text import Text

_CURRENCY = "$€£¥₹"
_GAPS = " \u00a0\u202f'’"
_DIGITS = {
    ".": rf"(?:\d*|[1-9]\d{{0,2}}(?:(?:,\d\d)*[,{_GAPS}]\d{{3}})+)(?:\.\d*)?",
    ",": rf"(?:\d*|[1-9]\d{{0,2}}(?:[.{_GAPS}]\d{{3}})+)(?:,\d*)?",
}
"""For each decimal mark, a number's digits, with or without marks between the thousands."""
_AROUND = f"[ \t\u00a0\u202f{_CURRENCY}]*"
_DIGITS_IN_CELL = re.compile(rf"[-−+( {_CURRENCY}]*([\d.,{_GAPS}]*\d)(?:[eE][-+]?\d+)?[^\d.,]{{0,9}}")

_PLAIN = {
    ".": "CASE WHEN NOT contains({0}, '_') THEN try_cast({0} AS DOUBLE) END",
    ",": "CASE WHEN NOT (contains({0}, '_') OR contains({0}, '.')) THEN try_cast(replace({0}, ',', '.') AS DOUBLE) END",
}
_FORMATTED = """
    CASE WHEN regexp_full_match(bare, $pattern) THEN
        try_cast(replace(regexp_replace(bare, $ornament, '', 'g'), ',', '.') AS DOUBLE)
        * if(regexp_matches(bare, '[-−(]'), -1, 1) / if(contains(bare, '%'), 100, 1)
    WHEN lower(trim(bare)) = 'true' THEN 1 WHEN lower(trim(bare)) = 'false' THEN 0 END
"""


def connect() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
    database.execute("SET enable_progress_bar = false")
    return database


def decimal_evidence(cells: Iterable[str]) -> tuple[str | None, list[str]]:
    """The decimal mark that most cells call for, and the cells, like 1,234, whose value depends on it."""
    votes: Counter[str] = Counter()
    doubtful = []
    for cell in cells:
        if ("." in cell or "," in cell) and (found := _DIGITS_IN_CELL.fullmatch(cell.strip())):
            marks = [mark for mark, digits in _DIGITS.items() if re.fullmatch(digits, found[1])]
            if len(marks) == 2:
                doubtful.append(cell)
            else:
                votes.update(marks)
    return max(votes, key=votes.__getitem__, default=None), doubtful


@dataclass(eq=False, kw_only=True)
class SqlTable(Table):
    database: duckdb.DuckDBPyConnection
    """Holds the table `cells`."""

    def numbers(self, name: str, unit: str = "") -> Parsed:
        column = self._column(name)
        if not np.ma.is_masked(plain := self._plain_numbers[column]):
            return Parsed(np.asarray(plain))
        mark = self.decimal or "."
        signed = rf"[-−+]?{_AROUND}{_DIGITS[mark]}{_AROUND}%?|{_DIGITS[mark]}-|\({_AROUND}{_DIGITS[mark]}{_AROUND}\)"
        bare = "CASE WHEN $unit = '' THEN cell ELSE replace(cell, $unit, '') END"
        self.database.execute(
            f"""CREATE OR REPLACE TABLE parsed AS
            SELECT coalesce({_PLAIN[mark].format("cell")}, {_FORMATTED}) AS value, if(value IS NULL, cell, '') AS unread
            FROM (SELECT {column}::VARCHAR AS cell, {bare} AS bare FROM cells)""",
            {"pattern": f"{_AROUND}(?:{signed}){_AROUND}", "ornament": f"[^0-9{mark}]", "unit": unit},
        )
        values = self.database.sql("SELECT coalesce(value, 'nan') AS value FROM parsed").fetchnumpy()["value"]
        return Parsed(np.asarray(values), self._text("unread", "parsed"))

    def text(self, name: str) -> Text:
        return self._text(self._column(name), "cells")

    def _column(self, name: str) -> str:
        return f"c{self.names.index(name)}"

    def _text(self, column: str, table: str) -> Text:
        cell = f"coalesce({column}::VARCHAR, '')"
        self.database.execute(f"CREATE OR REPLACE TYPE known AS ENUM (SELECT DISTINCT {cell} FROM {table})")
        [(values,)] = self.database.sql("SELECT enum_range(NULL::known)").fetchall()
        codes = self.database.sql(f"SELECT enum_code({cell}::known) AS code FROM {table}").fetchnumpy()["code"]
        return Text(values, np.asarray(codes))

    @cached_property
    def _plain_numbers(self) -> dict[str, Array]:
        """Every column in one pass, masked where a cell is neither a plain number nor plainly missing."""
        cells = self.database.table("cells")
        selected = []
        for column, kind in zip(cells.columns, cells.types, strict=True):
            number = f"try_cast({column} AS DOUBLE), if({column} IS NULL, 'nan'::DOUBLE, NULL)"
            if kind.id in ("varchar", "enum"):
                plain = _PLAIN[self.decimal or "."].format(f"{column}::VARCHAR")
                number = f"{plain}, if(coalesce({column}::VARCHAR, '') = '', 'nan'::DOUBLE, NULL)"
            selected.append(f"coalesce({number}) AS {column}")
        return dict(self.database.sql(f"SELECT {', '.join(selected)} FROM cells").fetchnumpy())
